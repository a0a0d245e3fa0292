//! How cocos2d-x 3.3 triggers frames on Windows, Android and iOS, flaws included.
//!
//! Each is generic over the one thing that it asks of the system: a [`CoarseTimer`] or a [`Display`].
//! Their own times count from the first frame.

use super::{Display, Frame, Pacer, Schedule};
use crate::units::{Exact, Interval, Span, Time};

/// Windows' `Sleep(1)`.
pub trait CoarseTimer: Send {
    /// When a `Sleep(1)` that is called at `now` returns.
    fn sleep_1ms(&mut self, now: Time) -> Time;
}

/// A system timer that ticks at an exact rate.
pub struct SteadyTimer {
    pub first: Time,
    pub resolution: Span,
}

impl CoarseTimer for SteadyTimer {
    fn sleep_1ms(&mut self, now: Time) -> Time {
        let earliest = now + Span::millis(1) - self.first;
        self.first + self.resolution * ((earliest.0 + self.resolution.0 - 1) / self.resolution.0)
    }
}

/// The rule by which one platform places its next frame.
pub trait Platform: Send {
    /// `frame` is when the last one began, and `free_at` when its work ended.
    fn next_frame(&mut self, frame: Time, free_at: Time, interval: Exact) -> Time;

    fn begin_frame(&mut self, _now: Time, _interval: Exact) {}

    fn polls_input_after_frames(&self) -> bool {
        false
    }
}

/// A cocos2d-x main loop: one tick a frame, wherever the platform puts the frames.
pub struct Cocos<P> {
    platform: P,
    planned: Option<Time>,
    frame: Option<Time>,
}

impl<P> Cocos<P> {
    pub fn new(platform: P) -> Self {
        Self { platform, planned: None, frame: None }
    }
}

impl<P: Platform> Pacer for Cocos<P> {
    fn next_frame(&mut self, schedule: &Schedule, free_at: Time) -> Time {
        *self.planned.insert(
            self.frame.map_or(free_at, |frame| self.platform.next_frame(frame, free_at, schedule.asked())),
        )
    }

    fn begin_frame(&mut self, now: Time, schedule: &Schedule) -> Span {
        // The microseconds by which an emulation wakes late are no part of what it emulates.
        let now = self.planned.filter(|&planned| now - planned < Span::micros(500)).unwrap_or(now);
        if self.frame.replace(now).is_some() {
            self.platform.begin_frame(now, schedule.asked());
        }
        Span::ZERO
    }

    fn takes_tick(&self, frame: Frame, _: &Schedule) -> bool {
        !frame.has_taken
    }

    fn runs_on_arrival(&self) -> bool {
        false
    }

    fn slack(&self) -> Span {
        Span::ZERO
    }

    fn runs_free(&self) -> bool {
        true
    }

    fn polls_input_after_frames(&self) -> bool {
        self.platform.polls_input_after_frames()
    }
}

/// Sleeps a millisecond at a time until an interval has passed since its mark.
pub struct Win32<T> {
    timer: T,
    start: Time,
    mark: Exact,
}

impl<T> Win32<T> {
    pub fn new(timer: T, start: Time) -> Self {
        Self { timer, start, mark: Exact::default() }
    }
}

impl<T: CoarseTimer> Platform for Win32<T> {
    fn next_frame(&mut self, _: Time, mut now: Time, interval: Exact) -> Time {
        let mut until = self.mark;
        until += interval;
        while Exact::from(now - self.start).is_at_most(until) {
            now = self.timer.sleep_1ms(now);
        }
        now
    }

    fn begin_frame(&mut self, now: Time, interval: Exact) {
        self.mark = interval.times(Exact::from(now - self.start).holds(interval));
    }

    fn polls_input_after_frames(&self) -> bool {
        true
    }
}

fn sixtieth() -> Exact {
    Interval::from_hz(60.0).exact()
}

/// Follows the display at 60 Hz or more, whatever the display's rate, and otherwise sleeps in whole
/// milliseconds.
pub struct Android<D> {
    display: D,
    mark: Time,
}

impl<D> Android<D> {
    pub fn new(display: D, start: Time) -> Self {
        Self { display, mark: start }
    }
}

impl<D: Display> Platform for Android<D> {
    fn next_frame(&mut self, _: Time, free_at: Time, interval: Exact) -> Time {
        let callback = self.display.callback_from(free_at + Span(1));
        if interval.is_at_most(sixtieth()) {
            return callback;
        }
        let mut left = interval;
        left += (self.mark - callback).into();
        callback + Span::millis(left.holds(Span::millis(1).into()) as i64)
    }

    fn begin_frame(&mut self, now: Time, interval: Exact) {
        if !interval.is_at_most(sixtieth()) {
            self.mark = now;
        }
    }
}

/// Takes every nth refresh, where n is the interval in sixtieths of a second, rounded down.
pub struct Ios<D>(pub D);

impl<D: Display> Platform for Ios<D> {
    fn next_frame(&mut self, frame: Time, free_at: Time, interval: Exact) -> Time {
        let mut next = frame;
        for _ in 0..interval.holds(sixtieth()).max(1) {
            next = self.0.callback_from(next + Span(1));
        }
        if next > free_at { next } else { self.0.callback_from(free_at + Span(1)) }
    }
}
