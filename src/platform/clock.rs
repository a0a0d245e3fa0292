//! The system's monotonic clock, which goes on through a suspend, and waiting on it.

use super::system;
use crate::pacer::wait::Timer;
use crate::units::{Span, Time};

/// A sleep usually ends less than this late, so the last of a wait is spun.
pub const SPIN_MARGIN: Span = Span::micros(if cfg!(windows) { 1_000 } else { 200 });

#[derive(Clone, Copy)]
pub struct Clock {
    zero: Span,
}

impl Clock {
    pub fn start() -> Self {
        Self { zero: system::now() }
    }

    /// The same clock, counting from the moment when this one shows `zero`.
    pub fn counting_from(self, zero: Time) -> Self {
        Self { zero: self.zero + zero.since_start() }
    }

    pub fn now(&self) -> Time {
        self.shown_at(system::now())
    }

    /// What it showed at a reading of the system's clock.
    pub(super) fn shown_at(&self, reading: Span) -> Time {
        Time::after_start(reading - self.zero)
    }

    /// Sleeps for at most about `span`. Unparking the thread ends it early.
    pub fn doze(&self, span: Span) {
        if cfg!(windows) {
            // There a parked thread wakes on the 15 ms system timer, and only `sleep` has a finer one.
            std::thread::sleep(span.min(Span::micros(500)).to_duration());
        } else {
            std::thread::park_timeout(span.to_duration());
        }
    }
}

impl Timer for Clock {
    fn now(&self) -> Time {
        Self::now(self)
    }

    fn sleep(&mut self, span: Span) {
        std::thread::sleep(span.to_duration());
    }

    fn spin(&mut self) {
        std::hint::spin_loop();
    }
}
