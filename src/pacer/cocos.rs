//! How cocos2d-x 3.3 triggers frames on Windows, Android and iOS, flaws included.
//!
//! Each asks one thing of the system, a coarse timer or a display, which is its [`Source`].
//! Their own times count from the first frame.

use super::{Frame, Pacer, Schedule, Source};
use crate::units::{Exact, Interval, Span, Time};

/// The rule by which one platform places its next frame.
pub trait Platform: Send {
    /// `frame` is when the last one began, and `free_at` when its work ended.
    fn next_frame(&self, source: &mut impl Source, frame: Time, free_at: Time, interval: Exact) -> Time;

    fn begin_frame(&mut self, _now: Time, _interval: Exact) {}

    fn polls_input_after_frames(&self) -> bool {
        false
    }
}

/// A cocos2d-x main loop: one tick a frame, wherever the platform puts the frames.
pub struct Cocos<P, S> {
    platform: P,
    source: S,
    planned: Option<Time>,
    frame: Option<Time>,
}

impl<P, S> Cocos<P, S> {
    pub fn new(platform: P, source: S) -> Self {
        Self { platform, source, planned: None, frame: None }
    }
}

impl<P: Platform, S: Source> Pacer for Cocos<P, S> {
    fn next_frame(&mut self, schedule: &Schedule, free_at: Time) -> Time {
        let after = |frame| self.platform.next_frame(&mut self.source, frame, free_at, schedule.asked());
        *self.planned.insert(self.frame.map_or(free_at, after))
    }

    fn handle_callback(&mut self, time: Time) {
        self.source.handle_callback(time);
    }

    fn begin_frame(&mut self, now: Time, schedule: &Schedule) -> Span {
        // The microseconds by which an emulation wakes late are no part of what it emulates.
        let is_noise = |planned: &Time| !self.source.is_real() && now - *planned < Span::micros(500);
        let now = self.planned.filter(is_noise).unwrap_or(now);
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
pub struct Win32 {
    start: Time,
    mark: Exact,
}

impl Win32 {
    pub fn new(start: Time) -> Self {
        Self { start, mark: Exact::default() }
    }
}

impl Platform for Win32 {
    fn next_frame(&self, timer: &mut impl Source, _: Time, mut now: Time, interval: Exact) -> Time {
        let mut until = self.mark;
        until += interval;
        while now != Time::NEVER && Exact::from(now - self.start).is_at_most(until) {
            now = timer.sleep_1ms(now);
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
pub struct Android {
    pub mark: Time,
}

impl Platform for Android {
    fn next_frame(&self, display: &mut impl Source, _: Time, free_at: Time, interval: Exact) -> Time {
        let callback = display.callback_from(free_at + Span(1));
        if callback == Time::NEVER || interval.is_at_most(sixtieth()) {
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
pub struct Ios;

impl Platform for Ios {
    fn next_frame(&self, display: &mut impl Source, frame: Time, free_at: Time, interval: Exact) -> Time {
        let mut next = frame;
        for _ in 0..interval.holds(sixtieth()).max(1) {
            next = display.callback_from(next + Span(1));
        }
        if next > free_at { next } else { display.callback_from(free_at + Span(1)) }
    }
}
