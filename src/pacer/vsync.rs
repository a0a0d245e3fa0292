//! Frames come from the display, and ticks are counted against the clock.

use super::{Frame, Pacer, Schedule, Source};
use crate::units::{Span, Time};

pub struct Vsync<D> {
    display: D,
    last_frame: Option<Time>,
    /// A running estimate, since a display may change its rate at any time.
    period: Span,
    /// Whether the last frame ended so soon that the next callback was surely not missed.
    idle: bool,
}

impl<D> Vsync<D> {
    pub fn new(display: D, expected_period: Span) -> Self {
        Self { display, last_frame: None, period: expected_period, idle: false }
    }
}

impl<D: Source> Pacer for Vsync<D> {
    fn handle_callback(&mut self, time: Time) {
        self.display.handle_callback(time);
    }

    fn stamp(&self, now: Time, planned: Time) -> Time {
        if self.display.is_real() { planned } else { now }
    }

    fn next_frame(&mut self, _: &Schedule, free_at: Time) -> Time {
        let Some(last) = self.last_frame else { return self.display.callback_from(free_at) };
        self.idle = free_at - last < self.period / 2;
        self.display.callback_from(free_at.max(last + Span(1)))
    }

    fn begin_frame(&mut self, now: Time, schedule: &Schedule) -> Span {
        if let Some(last) = self.last_frame.replace(now).filter(|_| self.idle) {
            self.period += ((now - last).clamp(Span::micros(100), self.period * 3) - self.period) / 8;
        }
        // A missed frame or two is made up at once, as games do. More would be a burst.
        let late = now - schedule.due();
        if late > self.period.max(schedule.interval()) * 5 / 2 { late } else { Span::ZERO }
    }

    fn takes_tick(&self, frame: Frame, schedule: &Schedule) -> bool {
        // A tick goes to the nearest frame. Near the boundary it goes to the one that keeps the
        // cadence, so that noise does not give frames of no ticks and of two in turn.
        let (interval, step) = (schedule.interval(), self.period.min(schedule.interval()));
        let give = (interval / 8).min(step / 3);
        let in_cadence = frame.last_taken.is_none_or(|last| frame.began - last >= interval - step / 2);
        schedule.due() - frame.began <= step / 2 + if in_cadence { give } else { -give }
    }

    fn runs_on_arrival(&self) -> bool {
        false
    }

    fn slack(&self) -> Span {
        self.period
    }
}
