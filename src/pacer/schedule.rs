//! When each tick is due, and how much lost time is still to be made up.

use crate::units::{Exact, Interval, Span, Time};

/// Lost time beyond this is written off: players would rather lose a second than play it in a rush.
const MAX_DEBT: Span = Span::millis(250);
const CATCH_UP_PPM: i32 = 30_000;

/// How much faster than nominal one tick is paced, in millionths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// Asked for by drift control.
    pub adjust_ppm: i32,
    /// On top of that, to make up lost time.
    pub catch_up_ppm: i32,
}

impl Pace {
    pub fn rate(self) -> f64 {
        (1.0 + f64::from(self.adjust_ppm) / 1e6) * (1.0 + f64::from(self.catch_up_ppm) / 1e6)
    }
}

pub struct Schedule {
    due: Exact,
    /// The game time at which the next tick begins.
    game_time: Exact,
    interval: Span,
    asked: Exact,
    rate: f64,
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

    /// The nominal length of the last tick.
    pub fn interval(&self) -> Span {
        self.interval
    }

    /// The interval in force, adjustments included.
    pub fn asked(&self) -> Exact {
        self.asked
    }

    pub fn ask_for(&mut self, interval: Exact) {
        self.asked = interval;
    }

    /// Makes the next tick due at `time`, and forgets how late it was.
    pub fn count_from(&mut self, time: Time) {
        self.due = time.since_start().into();
    }

    /// Classic's rule: the next frame is one `interval` on, or when the work ends if that is later.
    pub fn repeat(&mut self, interval: Exact, free_at: Time) {
        (self.interval, self.asked) = (interval.rounded(), interval);
        self.due += interval;
        self.due = self.due.max(free_at.since_start().into());
    }

    /// The game time at `time`. It stands still once the next tick is `slack` overdue.
    pub fn position(&self, time: Time, slack: Span) -> Span {
        self.game_time.rounded() + (time - self.due()).min(slack).scaled(self.rate)
    }

    /// Moves every later tick by `late`, to be made up gently.
    pub fn slip(&mut self, late: Span) {
        self.due += late.into();
        self.debt = (self.debt + late).min(MAX_DEBT);
    }

    pub fn write_off_debt(&mut self) {
        self.debt = Span::ZERO;
    }

    /// A tick of this `interval` has run: makes the next one due.
    pub fn advance(&mut self, interval: Interval, adjust_ppm: i32) -> Pace {
        let mut pace = Pace { adjust_ppm, catch_up_ppm: 0 };
        if self.debt > Span::ZERO {
            let adjusted = interval.span().scaled(1.0 / pace.rate());
            let to_clear = self.debt.share_of(adjusted - self.debt).map_or(f64::MAX, |share| share * 1e6);
            pace.catch_up_ppm = (to_clear as i32).min(CATCH_UP_PPM);
            self.debt = if pace.catch_up_ppm < CATCH_UP_PPM {
                Span::ZERO
            } else {
                self.debt - (adjusted - interval.span().scaled(1.0 / pace.rate()))
            };
        }
        (self.interval, self.rate) = (interval.span(), pace.rate());
        self.asked =
            if self.rate == 1.0 { interval.exact() } else { interval.exact().scaled(1.0 / self.rate) };
        self.game_time += interval.exact();
        self.due += self.asked;
        pace
    }
}
