//! Decides which frame runs each tick, so that ticks keep to real time under every pacer.
//!
//! A `cocos-*` pacer gives frames at its own rate, whatever is due. A server-paced game cannot let that set its speed,
//! so it counts ticks against the clock, and a frame runs none, one or several.

use crate::engine::stepper::Stepper;
use crate::game::Rules;
use crate::model::units::{Span, Time};

/// A tick runs in the first frame that begins no more than this share of a frame before it is due.
const FIRST_TICK_REACH: f64 = 0.625;
/// The same for a frame that has already run a tick. It is less, so that noise does not make frames alternate between
/// no ticks and two.
const FURTHER_TICK_REACH: f64 = 0.375;

/// The progress of the current frame.
#[derive(Default)]
pub struct Frames {
    /// How many ticks the current frame has run.
    pub ticks_run: u32,
    /// The time between the beginnings of the last two frames.
    last_gap: Span,
}

impl Frames {
    /// Begins a frame that was `planned` for some time. Returns how long the coming ticks have to be postponed if they
    /// are not to run in a burst.
    pub fn begin<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, planned: Time) -> Span {
        let previous = stepper.frame.began;
        let postponement = stepper.begin_frame(now, planned);
        self.ticks_run = 0;
        self.last_gap = stepper.frame.began - previous;
        let late = now - stepper.schedule.due();
        if stepper.pacer.runs_free() && late > stepper.schedule.interval() * 5 / 2 {
            late
        } else {
            postponement
        }
    }

    /// Counts the current frame from `now`, after a stall in which the pacer held it open.
    pub fn resume<G>(&mut self, stepper: &mut Stepper<G>, now: Time) {
        stepper.frame.begin(now);
        self.ticks_run = 0;
    }

    /// Whether the next tick is due in the current frame.
    pub fn is_tick_due<G>(&self, stepper: &Stepper<G>) -> bool {
        if !stepper.pacer.runs_free() {
            return stepper.pacer.takes_tick(stepper.frame, &stepper.schedule);
        }
        let reach = if self.ticks_run == 0 { FIRST_TICK_REACH } else { FURTHER_TICK_REACH };
        stepper.schedule.due() - stepper.frame.began
            <= self.last_gap.min(stepper.schedule.interval()).scaled(reach)
    }

    /// Notes that the current frame runs a tick.
    pub fn take_tick<G>(&mut self, stepper: &mut Stepper<G>) {
        stepper.frame.take_tick();
        self.ticks_run += 1;
    }
}

/// How long a frame lasts under the peer's pacer.
pub fn frame_length<G>(stepper: &Stepper<G>) -> Span {
    let refresh = stepper.pacer.slack();
    if refresh > Span::ZERO { refresh } else { stepper.schedule.interval() }
}

/// How long before it is due the peer's pacer may run a tick, because a frame happens to begin then.
pub fn most_early<G>(stepper: &Stepper<G>) -> Span {
    if stepper.pacer.runs_on_arrival() {
        Span::ZERO
    } else {
        frame_length(stepper).min(stepper.schedule.interval()).scaled(FIRST_TICK_REACH)
    }
}
