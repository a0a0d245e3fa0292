//! What wakes a pacer: a display or a coarse timer, modelled, recorded or real.

use crate::trace::Beats;
use crate::units::{Interval, Span, Time};
use std::collections::VecDeque;

/// More than the refreshes that `cocos-ios` counts in the longest interval.
const CALLBACKS_KEPT: usize = 1_024;

pub trait Source: Send {
    /// The first callback at or after `time`, or [`Time::NEVER`] if a real source has not made it yet.
    fn callback_from(&mut self, time: Time) -> Time;

    /// When Windows' `Sleep(1)` returns, if it is called at `now`.
    fn sleep_1ms(&mut self, now: Time) -> Time {
        self.callback_from(now + Span::millis(1))
    }

    fn handle_callback(&mut self, _time: Time) {}

    fn is_real(&self) -> bool {
        false
    }
}

/// A display that refreshes at an exact rate.
pub struct SteadyDisplay {
    first: Time,
    refresh: Interval,
}

impl SteadyDisplay {
    pub fn new(first: Time, refresh: Interval) -> Self {
        Self { first, refresh }
    }
}

impl Source for SteadyDisplay {
    fn callback_from(&mut self, time: Time) -> Time {
        let mut count = ((time - self.first).as_secs() * self.refresh.hz()) as u64;
        loop {
            let callback = self.first + self.refresh.exact().times(count).rounded();
            if callback >= time {
                return callback;
            }
            count += 1;
        }
    }
}

/// A system timer that ticks at an exact rate.
pub struct SteadyTimer {
    pub first: Time,
    pub resolution: Span,
}

impl Source for SteadyTimer {
    fn callback_from(&mut self, time: Time) -> Time {
        self.first + self.resolution * (((time - self.first).0 + self.resolution.0 - 1) / self.resolution.0)
    }
}

/// The frames of a log.
pub struct RecordedDisplay(pub Beats);

impl Source for RecordedDisplay {
    fn callback_from(&mut self, time: Time) -> Time {
        self.0.time_of(self.0.first_from(time))
    }
}

/// A real display or timer. It knows only the callbacks that have come, so a pacer plans again after each.
pub struct Real(VecDeque<Time>);

impl Default for Real {
    fn default() -> Self {
        Self(VecDeque::with_capacity(CALLBACKS_KEPT))
    }
}

impl Source for Real {
    fn callback_from(&mut self, time: Time) -> Time {
        self.0.get(self.0.partition_point(|&callback| callback < time)).copied().unwrap_or(Time::NEVER)
    }

    /// The real one may return early.
    fn sleep_1ms(&mut self, now: Time) -> Time {
        self.callback_from(now + Span(1))
    }

    fn handle_callback(&mut self, time: Time) {
        if self.0.back().is_none_or(|&last| last < time) {
            if self.0.len() == CALLBACKS_KEPT {
                self.0.pop_front();
            }
            self.0.push_back(time);
        }
    }

    fn is_real(&self) -> bool {
        true
    }
}
