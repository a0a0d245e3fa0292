//! When each tick is due, and how much lost time is still to be made up.

use crate::model::units::{Exact, Interval, Span, Time};

/// The most time lost to stalls and late frames that a peer makes up by running fast. Players would rather lose a
/// second than play it in a rush.
const MAX_DEBT: Span = Span::millis(250);
/// How much faster a peer runs to make up lost time, at most, in parts per million.
const CATCH_UP_PPM: i32 = 30_000;

/// How much faster than the nominal rate one tick is paced. Negative values are slower.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// The change of rate that drift control asked for, in parts per million.
    pub adjust_ppm: i32,
    /// The further increase of rate that makes up lost time, in parts per million.
    pub catch_up_ppm: i32,
}

/// Converts a rate, where 1 is nominal, to the offset in parts per million that events record. The result never stands
/// for a rate of zero.
pub fn as_adjust_ppm(rate: f64) -> i32 {
    (((rate - 1.0) * 1e6).round() as i32).max(-999_999)
}

impl Pace {
    /// The combined rate of both adjustments, where 1 is nominal.
    pub fn rate(self) -> f64 {
        (1.0 + f64::from(self.adjust_ppm) / 1e6) * (1.0 + f64::from(self.catch_up_ppm) / 1e6)
    }
}

/// A peer's tick deadlines: when the next tick is due, at what rate ticks run, and how much time is to be made up.
pub struct Schedule {
    /// When the next tick is due, measured from the start of the run.
    due: Exact,
    /// The game time at which the next tick begins.
    game_time: Exact,
    /// The nominal length of the most recent tick.
    interval: Span,
    /// The interval that the pacer is asked for, adjustments included.
    asked: Exact,
    /// The rate of the most recent tick, where 1 is nominal.
    rate: f64,
    /// Lost time that is still to be made up by running fast.
    debt: Span,
}

impl Schedule {
    pub fn new(start: Time, interval: Interval) -> Self {
        Self {
            due: start.since_start().into(),
            game_time: Exact::default(),
            interval: interval.span(),
            asked: interval.exact(),
            rate: 1.0,
            debt: Span::ZERO,
        }
    }

    /// When the next tick is due.
    pub fn due(&self) -> Time {
        Time::after_start(self.due.rounded())
    }

    /// The nominal length of the most recent tick.
    pub fn interval(&self) -> Span {
        self.interval
    }

    /// The interval that the pacer is asked for, including any adjustment for drift or catching up.
    pub fn asked(&self) -> Exact {
        self.asked
    }

    /// Overrides the interval that the pacer is asked for, without moving the next deadline.
    pub fn ask_for(&mut self, interval: Exact) {
        self.asked = interval;
    }

    /// Makes the next tick due at `time`. Unlike `slip`, this does not make later ticks run fast to recover the delay.
    pub fn count_from(&mut self, time: Time) {
        self.due = time.since_start().into();
    }

    /// Makes the next tick due one `interval` after the last was due, or at `free_at`, the end of the current work, if
    /// that is later. This is the classic protocol's rule, which never makes up lost time.
    pub fn repeat(&mut self, interval: Exact, free_at: Time) {
        self.interval = interval.rounded();
        self.asked = interval;
        self.due += interval;
        self.due = self.due.max(free_at.since_start().into());
    }

    /// Returns how much game time this peer has played by clock time `time`, interpolated between ticks. Game time
    /// stands still once the next tick is overdue by `slack`.
    pub fn position(&self, time: Time, slack: Span) -> Span {
        self.game_time.rounded() + (time - self.due()).min(slack).scaled(self.rate)
    }

    /// Postpones all coming ticks by `late`. The lost time is then made up gradually, by running slightly fast.
    pub fn slip(&mut self, late: Span) {
        self.due += late.into();
        self.debt = (self.debt + late).min(MAX_DEBT);
    }

    /// Postpones all coming ticks by `late`, and leaves it to the caller to make up the time.
    pub fn postpone(&mut self, late: Span) {
        self.due += late.into();
    }

    /// Gives up on making up the time that has been lost so far.
    pub fn write_off_debt(&mut self) {
        self.debt = Span::ZERO;
    }

    /// Sets the next deadline after a tick of nominal length `interval` has run. `adjust_ppm` is how much faster drift
    /// control wants the peer to run, in parts per million. Returns that adjustment together with any speedup that was
    /// added to make up lost time.
    pub fn advance(&mut self, interval: Interval, adjust_ppm: i32) -> Pace {
        let mut pace = Pace { adjust_ppm, catch_up_ppm: 0 };
        if self.debt > Span::ZERO {
            let adjusted = interval.span().scaled(1.0 / pace.rate());
            // Run just fast enough to clear the debt in this tick, if the limit allows that.
            pace.catch_up_ppm = match self.debt.share_of(adjusted - self.debt) {
                Some(speedup) => ((speedup * 1e6) as i32).min(CATCH_UP_PPM),
                None => CATCH_UP_PPM,
            };
            self.debt = if pace.catch_up_ppm < CATCH_UP_PPM {
                Span::ZERO
            } else {
                self.debt - (adjusted - interval.span().scaled(1.0 / pace.rate()))
            };
        }
        self.interval = interval.span();
        self.rate = pace.rate();
        self.asked =
            if self.rate == 1.0 { interval.exact() } else { interval.exact().scaled(1.0 / self.rate) };
        self.game_time += interval.exact();
        self.due += self.asked;
        pace
    }
}
