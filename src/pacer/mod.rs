//! When frames come, and how many ticks each may run.

mod schedule;
mod vsync;
pub mod wait;

pub use schedule::{Pace, Schedule};
#[cfg(test)]
pub use vsync::Display;
pub use vsync::{SteadyDisplay, Vsync};

use crate::settings::PacerKind;
use crate::units::{Interval, Span, Time};

pub trait Pacer: Send {
    /// When to wake next, given that the thread is free from `free_at`.
    fn next_frame(&mut self, schedule: &Schedule, free_at: Time) -> Time;

    /// A frame begins. Returns how far the schedule has to move, because the frame is so late that
    /// catching up would be a burst.
    fn begin_frame(&mut self, now: Time, schedule: &Schedule) -> Span;

    /// Whether the frame that began at `frame` takes the next tick. The last was taken by the frame
    /// at `last_taken`.
    fn takes_tick(&self, frame: Time, last_taken: Option<Time>, schedule: &Schedule) -> bool;

    /// Whether a stalled tick can run the moment that its commands arrive, or needs a new frame.
    fn runs_on_arrival(&self) -> bool;

    /// How long after it is due a tick may wait for its frame and still be on time.
    fn slack(&self) -> Span;
}

/// The pacer of this kind, on a modelled display where it needs one.
pub fn modelled(kind: PacerKind, start: Time, refresh: Interval) -> Box<dyn Pacer> {
    match kind {
        PacerKind::Precise => Box::new(Precise),
        PacerKind::Vsync => Box::new(Vsync::new(SteadyDisplay::new(start, refresh), refresh.span())),
    }
}

/// The rate nearest to `interval` at which this pacer spaces ticks evenly, in Hz. Other rates are
/// reached only on average.
pub fn even_rate(kind: PacerKind, interval: Interval, refresh_hz: f64) -> f64 {
    match kind {
        PacerKind::Precise => interval.hz(),
        PacerKind::Vsync => refresh_hz / (refresh_hz / interval.hz()).round().max(1.0),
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

    fn takes_tick(&self, frame: Time, last_taken: Option<Time>, _: &Schedule) -> bool {
        last_taken != Some(frame)
    }

    fn runs_on_arrival(&self) -> bool {
        true
    }

    fn slack(&self) -> Span {
        Span::ZERO
    }
}
