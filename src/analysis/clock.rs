//! Converts times from one peer's own clock to the common clock.
//!
//! Only that peer's earlier clock samples are used, so every device and every later reading of the capture works out
//! the same times.

use crate::model::units::{Skew, Span, Time};

/// The fastest that two real clocks are assumed to drift apart, in seconds per second: two crystals, each 100 ppm off.
pub const WANDER: f64 = 200e-6;
/// How fast a correction of the clock's offset is applied, in seconds per second. A sudden step would show as a change
/// of speed.
const SLEW: f64 = 1e-3;

/// One measurement of the offset between the peer's clock and the common clock.
#[derive(Clone, Copy)]
struct Sample {
    /// When the sample was taken, on the peer's clock with the profile's skew removed.
    at: Time,
    /// How far the common clock is ahead of the peer's clock.
    offset: Span,
    /// The most by which the offset can be wrong, which is half the round trip.
    error: Span,
}

impl Sample {
    /// The sample's error bound at `time`, which grows with its age as the clocks drift apart. A sample without a round
    /// trip defines the common clock, so its error stays zero.
    fn error_at(&self, time: Time) -> Span {
        if self.error == Span::ZERO { Span::ZERO } else { self.error + (time - self.at).abs().scaled(WANDER) }
    }
}

/// Converts one peer's times to the common clock, on which all peers are compared. That is the host's clock in a live
/// run, and true time in a simulation.
pub struct CommonClock {
    /// The clock error that the profile added to this peer. It is known, and so is removed exactly.
    skew: Skew,
    /// The sample with the smallest error bound so far.
    best: Option<Sample>,
    /// The offset that was in use when the best sample was chosen. The offset slews from there to that sample's.
    blending_from: Span,
    /// The time that was converted last, with and without the skew. Several events in a row often have the same time.
    latest: (Time, Time),
}

impl CommonClock {
    pub fn new(skew: Skew) -> Self {
        Self { skew, best: None, blending_from: Span::ZERO, latest: (Time::NEVER, Time::NEVER) }
    }

    /// Adds a measurement that the common clock showed `common` when the peer's clock showed `own`. `round_trip` is how
    /// long the exchange of packets that measured it took.
    ///
    /// The measurement replaces the best one so far if its error bound is no larger, allowing for age. The shortest
    /// round trip is the most trustworthy, because queues only ever lengthen one.
    pub fn add_sample(&mut self, own: Time, common: Time, round_trip: Span) {
        let at = self.skew.reaches(own);
        let sample = Sample { at, offset: common - at, error: round_trip.abs() / 2 };
        let agrees = |best: &Sample| {
            (sample.offset - best.offset).abs() <= sample.error + best.error_at(at) + Span::millis(5)
        };
        self.blending_from = match self.best.filter(agrees) {
            Some(best) if sample.error > best.error_at(at) => return,
            Some(_) => self.offset_at(at),
            // This is the first sample, or one of the clocks has jumped, or has stood still during a suspend.
            None => sample.offset,
        };
        self.best = Some(sample);
    }

    fn without_skew(&mut self, own: Time) -> Time {
        if own != self.latest.0 {
            self.latest = (own, self.skew.reaches(own));
        }
        self.latest.1
    }

    fn offset_at(&self, time: Time) -> Span {
        self.best.filter(|best| best.offset != self.blending_from).map_or(self.blending_from, |best| {
            let max_step = (time - best.at).max(Span::ZERO).scaled(SLEW);
            self.blending_from + (best.offset - self.blending_from).clamp(-max_step, max_step)
        })
    }

    /// Converts a time on the peer's own clock to the common clock.
    pub fn common(&mut self, own: Time) -> Time {
        let time = self.without_skew(own);
        time + self.offset_at(time)
    }

    /// The largest possible error in converting the peer's time `own` with [`Self::common`], however the round trip was
    /// split between the two directions. `None` before the first measurement of the clock.
    pub fn uncertainty(&mut self, own: Time) -> Option<Span> {
        let time = self.without_skew(own);
        self.best.map(|best| best.error_at(time) + (self.offset_at(time) - best.offset).abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::random::{Purpose, Random};
    use crate::model::units::HOST;

    #[test]
    fn the_true_time_is_always_within_the_stated_uncertainty() {
        let mut random = Random::new(1, Purpose::Commands(HOST));
        let mut clock = CommonClock::new(Skew::default());
        // 80 ppm fast, and ten seconds lost in a suspend half way.
        let own = |time: Time| {
            time + time.since_start().scaled(80e-6) - Span::secs(if time.as_secs() > 30.0 { 10 } else { 0 })
        };
        for step in 0..240 {
            let sent = Time::after_start(Span::millis(250 * step + 1));
            let [out, back] =
                [(); 2].map(|()| Span::millis(2) + Span::millis(5).scaled(random.exponential()));
            clock.add_sample(own(sent + (out + back) / 2), sent + out, out + back);
            let now = sent + Span::millis(200);
            let (error, bound) = ((clock.common(own(now)) - now).abs(), clock.uncertainty(own(now)).unwrap());
            assert!(error <= bound, "step {step}: {error} against {bound}");
            assert!(step % 120 < 60 || bound < Span::millis(7), "step {step}: {bound}");
        }
    }
}
