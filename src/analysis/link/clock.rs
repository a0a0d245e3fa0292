//! Estimates the offset between a joiner's clock and the host's from the game's own datagrams.
//!
//! A datagram's apparent delay, which is its arrival on one clock minus its departure on the other, is its true delay
//! plus or minus the offset. Queues only ever lengthen a delay, so the least apparent delay in each direction says most
//! about the offset, and half of their difference estimates it. That is done for each second's datagrams. A Kalman filter
//! then follows the offset and its rate of change. It trusts a second less the further its quickest round trip is above
//! the quickest of all, so a queue that stands in one direction is not mistaken for a change of the clocks.
//!
//! No such method can see that one direction is always quicker than the other. The least delays are taken to be equal.

use crate::model::units::{Span, Time};

/// The time over which the least delay in each direction is taken.
const WINDOW: Span = Span::secs(1);
/// The standard deviation of the difference between two clocks' rates, before it has been measured.
const RATE_SPREAD: f64 = 150e-6;
/// The largest difference between two clocks' rates that is believed.
const MAX_RATE: f64 = 1e-3;
/// By how much that difference is expected to wander in one second, as temperatures change.
const RATE_WANDER: f64 = 0.2e-6;
/// The error, in seconds, that even the best time stamps have.
const STAMP_ERROR: f64 = 20e-6;
/// How fast the quickest round trip is forgotten, in seconds per second, so that a longer route is accepted in the end.
const FORGETTING: f64 = 20e-6;
/// If packets seem to arrive this many seconds before they left, one of the clocks has jumped.
const JUMP: f64 = 2e-3;

/// The delays of one direction in the current window, in seconds, going by the estimate from before that window.
#[derive(Clone, Copy)]
struct Delays {
    least: f64,
    sum: f64,
    count: f64,
}

impl Delays {
    const NONE: Self = Self { least: f64::INFINITY, sum: 0.0, count: 0.0 };

    /// About how far the least of these delays is above the least that the link allows, because they are only a sample.
    fn sampling_error(&self) -> f64 {
        (self.sum / self.count - self.least) / self.count
    }
}

/// The state of the Kalman filter. All values are in seconds.
#[derive(Clone, Copy)]
struct Estimate {
    /// The time on the joiner's clock that the estimate is for.
    at: Time,
    /// How far the host's clock is ahead of the joiner's.
    offset: f64,
    /// By how much the offset grows in a second.
    rate: f64,
    offset_variance: f64,
    covariance: f64,
    rate_variance: f64,
    /// The sum of the least delays of the two directions in the best window so far.
    quickest_round_trip: f64,
}

impl Estimate {
    fn offset_at(&self, time: Time) -> f64 {
        self.offset + self.rate * (time - self.at).as_secs()
    }

    /// Moves the estimate on to `time`, which makes it less certain.
    fn advance(&mut self, time: Time) {
        let elapsed = (time - self.at).as_secs();
        self.offset = self.offset_at(time);
        self.at = time;
        self.offset_variance += elapsed * (2.0 * self.covariance + elapsed * self.rate_variance);
        self.covariance += elapsed * self.rate_variance;
        self.rate_variance += elapsed * RATE_WANDER * RATE_WANDER;
        self.quickest_round_trip += elapsed * FORGETTING;
    }

    /// Corrects the estimate with the delays of one window.
    fn correct(&mut self, up: Delays, down: Delays) {
        let round_trip = up.least + down.least;
        let surprise = (up.least - down.least) / 2.0;
        if up.least.min(down.least) < -JUMP {
            self.offset_variance += 100.0 * surprise * surprise;
        }
        if round_trip < self.quickest_round_trip {
            // All the earlier windows had a queue in them, which may have been in one direction.
            let earlier_bias = (self.quickest_round_trip - round_trip) / 2.0;
            self.offset_variance += earlier_bias * earlier_bias;
            self.quickest_round_trip = round_trip;
        }
        let queued = round_trip - self.quickest_round_trip;
        let error = STAMP_ERROR + up.sampling_error() + down.sampling_error() + 2.0 * queued;
        let total_variance = self.offset_variance + error * error;
        let offset_gain = self.offset_variance / total_variance;
        let rate_gain = self.covariance / total_variance;
        self.offset += offset_gain * surprise;
        self.rate = (self.rate + rate_gain * surprise).clamp(-MAX_RATE, MAX_RATE);
        self.rate_variance -= rate_gain * self.covariance;
        self.offset_variance *= 1.0 - offset_gain;
        self.covariance *= 1.0 - offset_gain;
    }
}

/// Relates one joiner's clock to the host's, and so turns apparent delays into true ones.
pub struct DatagramClock {
    estimate: Option<Estimate>,
    /// When the current window began, on the joiner's clock.
    window_began: Option<Time>,
    up: Delays,
    down: Delays,
}

impl Default for DatagramClock {
    fn default() -> Self {
        Self { estimate: None, window_began: None, up: Delays::NONE, down: Delays::NONE }
    }
}

impl DatagramClock {
    /// Takes a datagram that `left` and `arrived` at these times, each on the clock of the device where that happened.
    /// Returns how long it took, or `None` until the first window has ended.
    pub fn delay(&mut self, is_to_host: bool, left: Time, arrived: Time) -> Option<Span> {
        let now = if is_to_host { left } else { arrived };
        if now - *self.window_began.get_or_insert(now) >= WINDOW && self.up.count.min(self.down.count) > 0.0 {
            self.end_window(now);
        }
        let offset = self.estimate.map_or(0.0, |estimate| estimate.offset_at(now));
        let (delays, delay) = match is_to_host {
            true => (&mut self.up, (arrived - left).as_secs() - offset),
            false => (&mut self.down, (arrived - left).as_secs() + offset),
        };
        *delays =
            Delays { least: delays.least.min(delay), sum: delays.sum + delay, count: delays.count + 1.0 };
        self.estimate.map(|_| Span::secs(1).scaled(delay))
    }

    fn end_window(&mut self, now: Time) {
        let up = std::mem::replace(&mut self.up, Delays::NONE);
        let down = std::mem::replace(&mut self.down, Delays::NONE);
        self.window_began = Some(now);
        let round_trip = up.least + down.least;
        // A round trip below zero means that a clock jumped within the window, which is then of no use.
        if round_trip < -JUMP {
            return;
        }
        if let Some(estimate) = &mut self.estimate {
            estimate.advance(now);
            return estimate.correct(up, down);
        }
        let error =
            STAMP_ERROR + up.sampling_error() + down.sampling_error() + RATE_SPREAD * WINDOW.as_secs();
        self.estimate = Some(Estimate {
            at: now,
            offset: (up.least - down.least) / 2.0,
            rate: 0.0,
            offset_variance: error * error,
            covariance: 0.0,
            rate_variance: RATE_SPREAD * RATE_SPREAD,
            quickest_round_trip: round_trip,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::random::{Purpose, Random};
    use crate::model::units::HOST;

    /// Sends 60 datagrams a second each way for five minutes, and returns the worst error in a delay in the `judged`
    /// seconds. `joiners_clock` gives that clock's reading, and `queue_up_ms` an extra delay, at a true time in seconds.
    fn worst_error_ms(
        joiners_clock: impl Fn(f64) -> f64,
        queue_up_ms: impl Fn(f64) -> f64,
        judged: std::ops::Range<f64>,
    ) -> f64 {
        let mut random = Random::new(1, Purpose::Commands(HOST));
        let mut clock = DatagramClock::default();
        let time = |seconds: f64| Time((seconds * 1e9) as i64);
        let mut worst = 0.0_f64;
        for step in 0..18_000 {
            let sent = f64::from(step) / 60.0;
            let up = (20.0 + 3.0 * random.exponential() + queue_up_ms(sent)) / 1e3;
            let down = (20.0 + 3.0 * random.exponential()) / 1e3;
            let measured = [
                (clock.delay(true, time(joiners_clock(sent)), time(sent + up)), up),
                (clock.delay(false, time(sent), time(joiners_clock(sent + down))), down),
            ];
            for (found, truth) in measured.into_iter().filter(|_| judged.contains(&sent)) {
                worst = worst.max((found.unwrap().as_secs() - truth).abs() * 1e3);
            }
        }
        worst
    }

    #[test]
    fn a_queue_that_stands_in_one_direction_for_minutes_is_not_taken_for_the_clocks() {
        let queue = |seconds: f64| ((seconds - 30.0) * 50.0).clamp(0.0, 400.0);
        let error = worst_error_ms(|seconds| 7.0 + seconds * (1.0 + 80e-6), queue, 3.0..300.0);
        assert!(error < 2.0, "{error}");
    }

    #[test]
    fn a_queue_that_stood_at_the_start_is_forgotten_once_it_drains() {
        let error = worst_error_ms(
            |seconds| seconds,
            |seconds| if seconds < 20.0 { 200.0 } else { 0.0 },
            23.0..300.0,
        );
        assert!(error < 0.5, "{error}");
    }

    #[test]
    fn it_recovers_from_a_clock_that_jumps() {
        let error = worst_error_ms(
            |seconds| if seconds < 50.5 { seconds } else { seconds + 4.0 },
            |_| 0.0,
            54.0..300.0,
        );
        assert!(error < 0.5, "{error}");
    }
}
