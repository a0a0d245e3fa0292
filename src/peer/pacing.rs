//! Under strict: from what drift control wants to what the pacer can do.
//!
//! A `cocos-*` pacer cannot follow a small change of interval: one drops to half the rate, and another
//! loses its phase. So `smooth` leaves its interval alone, adds up what it would have changed, and settles
//! that in whole ticks, by a frame that runs none or two.

use super::machine::Machine;
use super::setup::Setup;
use crate::drift::{Controller, Reading, WorkMeter};
use crate::event::Kind;
use crate::pacer::{Pace, Spec};
use crate::settings::{DriftControl, Settings};
use crate::units::{Interval, PeerId, Span, Time};

/// More than a half, so that settling a tick does not leave one owed the other way.
const SETTLE_AT_TICKS: f64 = 0.625;

pub struct Pacing {
    me: PeerId,
    controller: Controller,
    meter: WorkMeter,
    pacers: Vec<Spec>,
    /// The mean gap that our pacer gives for the interval, and the longest that any peer's does.
    own_period: Span,
    slowest_period: Span,
    /// Ticks that drift control has asked for and a free-running pacer has not given, and how many more each frame adds.
    owed_ticks: f64,
    owed_per_frame: f64,
}

impl Pacing {
    pub fn new(setup: &Setup) -> Self {
        let mut pacing = Self {
            me: setup.me,
            controller: Controller::default(),
            meter: WorkMeter::default(),
            pacers: setup.pacers.clone(),
            own_period: Span::ZERO,
            slowest_period: Span::ZERO,
            owed_ticks: 0.0,
            owed_per_frame: 0.0,
        };
        pacing.set_interval(setup.settings.interval);
        pacing
    }

    pub fn set_interval(&mut self, interval: Interval) {
        let periods: Vec<_> = self.pacers.iter().map(|pacer| pacer.reach(interval).period).collect();
        (self.own_period, self.slowest_period) =
            (periods[self.me], periods.into_iter().max().unwrap_or_default());
    }

    /// The mean work of a tick.
    pub fn work(&self) -> Span {
        self.meter.mean()
    }

    /// Counts toward this peer's position, or drift control would go on asking for it.
    pub fn owed(&self, settings: &Settings) -> Span {
        settings.interval.span().scaled(self.owed_ticks)
    }

    /// Whether the current frame takes another tick.
    pub fn takes_tick<G>(&mut self, machine: &mut Machine<G>) -> bool {
        let offered = machine.pacer.takes_tick(machine.frame, &machine.schedule);
        self.owed_ticks += if offered { self.owed_per_frame } else { 0.0 };
        if offered && self.owed_ticks < -SETTLE_AT_TICKS {
            self.owed_ticks += 1.0;
            machine.schedule.count_from(machine.frame.began + self.own_period);
            false
        } else if !offered && self.owed_ticks > SETTLE_AT_TICKS {
            self.owed_ticks -= 1.0;
            true
        } else {
            offered
        }
    }

    /// A tick has run at `now` and cost `work`: makes the next one due.
    pub fn pace_next<G>(
        &mut self,
        machine: &mut Machine<G>,
        now: Time,
        settings: &Settings,
        work: Span,
        reading: Reading,
    ) -> Pace {
        self.meter.record(work);
        let (tick, runs_free) = (machine.tick - 1, machine.pacer.runs_free());
        let is_smooth = settings.drift_control == DriftControl::Smooth;
        // Overruns slow a free-running pacer by themselves.
        let own = if runs_free { self.own_period.max(self.work()) } else { self.own_period };
        let cap = own.share_of(self.slowest_period.max(self.work()).max(reading.work)).unwrap_or(1.0);
        if runs_free || (is_smooth && cap < 1.0) {
            // The slowest peer has no time to spare, so hurrying would only end in another stall.
            machine.schedule.write_off_debt();
        }
        if let Some(ahead) = reading.ticks_ahead(settings) {
            machine
                .log
                .push_back((now, Kind::Adjust { tick, their_tick: tick.saturating_add_signed(-ahead) }));
        }
        let pace = machine
            .schedule
            .advance(settings.interval, self.controller.adjust_ppm(tick, settings, reading, cap));
        if runs_free {
            self.owed_per_frame = if is_smooth { pace.rate() - 1.0 } else { 0.0 };
            if is_smooth {
                machine.schedule.ask_for(settings.interval.exact());
            }
            machine.schedule.count_from(now + self.own_period);
        }
        pace
    }
}
