//! From one peer's own clock to the common one.
//!
//! Only that peer's earlier samples are used, so every device and every later reading of the
//! capture works out the same times.

use crate::units::{Skew, Span, Time};

/// How fast two real clocks are assumed to part at most: two crystals, each 100 ppm off.
pub const WANDER: f64 = 200e-6;
/// How fast a correction is blended in. A step would show as a change of speed.
const SLEW: f64 = 1e-3;

#[derive(Clone, Copy)]
struct Sample {
    at: Time,
    offset: Span,
    error: Span,
}

impl Sample {
    /// A sample without a round trip was not measured but defines the clock, and does not age.
    fn error_at(&self, time: Time) -> Span {
        if self.error == Span::ZERO { Span::ZERO } else { self.error + (time - self.at).abs().scaled(WANDER) }
    }
}

pub struct CommonClock {
    /// The error that the profile planted, which is known and so is taken out exactly.
    skew: Skew,
    best: Option<Sample>,
    /// The offset in use when `best` was chosen.
    blending_from: Span,
}

impl CommonClock {
    pub fn new(skew: Skew) -> Self {
        Self { skew, best: None, blending_from: Span::ZERO }
    }

    /// Keeps the sample with the least error, counting age: queues only ever lengthen a round trip.
    pub fn add_sample(&mut self, own: Time, common: Time, round_trip: Span) {
        let at = self.skew.reaches(own);
        let sample = Sample { at, offset: common - at, error: round_trip.abs() / 2 };
        match self.best {
            Some(best)
                if (sample.offset - best.offset).abs()
                    <= sample.error + best.error_at(at) + Span::millis(5) =>
            {
                if sample.error > best.error_at(at) {
                    return;
                }
                self.blending_from = self.offset_at(at);
            }
            // The first sample, or one clock has jumped or stood still in a suspend.
            _ => self.blending_from = sample.offset,
        }
        self.best = Some(sample);
    }

    fn offset_at(&self, time: Time) -> Span {
        self.best.map_or(Span::ZERO, |best| {
            let reach = (time - best.at).max(Span::ZERO).scaled(SLEW);
            self.blending_from + (best.offset - self.blending_from).clamp(-reach, reach)
        })
    }

    pub fn common(&self, own: Time) -> Time {
        let time = self.skew.reaches(own);
        time + self.offset_at(time)
    }

    /// How wrong `common` can be, however the round trip was split between the two directions.
    pub fn uncertainty(&self, own: Time) -> Option<Span> {
        let time = self.skew.reaches(own);
        self.best.map(|best| best.error_at(time) + (self.offset_at(time) - best.offset).abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, Random};

    #[test]
    fn the_true_time_is_always_within_the_stated_uncertainty() {
        let mut random = Random::new(1, Purpose::Commands(0));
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
