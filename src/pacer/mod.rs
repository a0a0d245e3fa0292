//! When frames come, and how many ticks each may run.

mod cocos;
mod schedule;
mod source;
mod spec;
mod vsync;
pub mod wait;

pub use schedule::{Pace, Schedule};
pub use source::{Real, RecordedDisplay, Source, SteadyDisplay};
pub use spec::{Reach, Spec, Woke, solo};
pub use vsync::Vsync;

use crate::units::{Span, Time};

/// The current frame. Two can begin at the same instant, so its time does not tell it from the last.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub began: Time,
    has_taken: bool,
    /// When the last frame that took a tick began.
    last_taken: Option<Time>,
}

impl Frame {
    pub fn begin(&mut self, now: Time) {
        (self.began, self.has_taken) = (now, false);
    }

    pub fn take_tick(&mut self) {
        (self.last_taken, self.has_taken) = (Some(self.began), true);
    }
}

pub trait Pacer: Send {
    /// When to wake next, given that the thread is free from `free_at`. A native pacer says [`Time::NEVER`]
    /// while it waits for a callback, and is asked again after each.
    fn next_frame(&mut self, schedule: &Schedule, free_at: Time) -> Time;

    /// A real display has refreshed, or a real `Sleep(1)` has returned.
    fn handle_callback(&mut self, _time: Time) {}

    /// The time by which to pace a frame that was `planned`, and begins `now`.
    fn stamp(&self, now: Time, _planned: Time) -> Time {
        now
    }

    /// A frame begins. Returns how far the schedule has to move, because the frame is so late that
    /// catching up would be a burst.
    fn begin_frame(&mut self, now: Time, schedule: &Schedule) -> Span;

    /// Whether `frame` takes the next tick.
    fn takes_tick(&self, frame: Frame, schedule: &Schedule) -> bool;

    /// Whether a stalled tick can run the moment that its commands arrive, or needs a new frame.
    fn runs_on_arrival(&self) -> bool;

    /// How long after it is due a tick may wait for its frame and still be on time.
    fn slack(&self) -> Span;

    /// Whether frames come by the interval asked for alone, and not by when a tick is due.
    fn runs_free(&self) -> bool {
        false
    }

    /// Whether input that comes between two frames is seen only once the second is over.
    fn polls_input_after_frames(&self) -> bool {
        false
    }
}

/// One frame for each tick, at its absolute deadline.
pub struct Precise;

impl Pacer for Precise {
    fn next_frame(&mut self, schedule: &Schedule, free_at: Time) -> Time {
        schedule.due().max(free_at)
    }

    fn begin_frame(&mut self, now: Time, schedule: &Schedule) -> Span {
        // Ordinary oversleep leaves the deadlines alone, or it would add up.
        let late = now - schedule.due();
        if late > (schedule.interval() / 2).max(Span::millis(4)) { late } else { Span::ZERO }
    }

    fn takes_tick(&self, frame: Frame, _: &Schedule) -> bool {
        !frame.has_taken
    }

    fn runs_on_arrival(&self) -> bool {
        true
    }

    fn slack(&self) -> Span {
        Span::ZERO
    }
}
