//! How the loop runs a tick once it may. This is all that strict and rollback do differently.

use super::state::Strict;
use super::stream::Body;
use crate::engine::stepper::{Due, Stepper};
use crate::game::Rules;
use crate::model::event::{Hash, Kind};
use crate::model::settings::Change;
use crate::model::units::{MAX_PEERS, Span, Tick, Time};

/// What running a tick gave.
pub struct Ran {
    /// The hash of the state after the tick. `None` if that state is not final yet.
    pub hash: Option<Hash>,
    /// The cost of the tick itself, without that of any earlier ticks that ran again.
    pub work: Span,
}

/// Runs the ticks of a peer whose commands travel as under strict.
pub trait TickRunner: Send + 'static {
    /// The tick whose commands must all have arrived before `tick` may run. `None` if it may run in any case.
    fn awaited(&self, tick: Tick) -> Option<Tick>;

    /// Runs the next tick, which begins at `now`, and sets the time at which the thread is free again.
    fn run<G: Rules>(
        &mut self,
        strict: &mut Strict,
        stepper: &mut Stepper<G>,
        now: Time,
        clock: &dyn Fn() -> Time,
    ) -> Ran;

    /// Does what is left once the tick has been recorded. Returns the changes of settings that hold from the next tick.
    fn finish<G: Rules>(&mut self, strict: &mut Strict, stepper: &mut Stepper<G>, now: Time) -> Vec<Change>;
}

/// Runs each tick once, with every peer's commands for it.
#[derive(Default)]
pub struct InStep {
    /// How many commands from each peer have run, which gives each command its number in the recorded events.
    commands_run: [u64; MAX_PEERS],
    /// The changes of settings that the latest tick carried.
    changes: Vec<Change>,
}

impl TickRunner for InStep {
    fn awaited(&self, tick: Tick) -> Option<Tick> {
        Some(tick)
    }

    fn run<G: Rules>(
        &mut self,
        strict: &mut Strict,
        stepper: &mut Stepper<G>,
        now: Time,
        clock: &dyn Fn() -> Time,
    ) -> Ran {
        let tick = stepper.tick;
        let settings = *strict.settings();
        let is_check = settings.is_check(tick);
        if is_check {
            stepper.game.check(tick);
        }
        strict.run(tick, |issuer, body| match *body {
            Body::Command { issued_tick, issued_at, ref bytes } => {
                let number = self.commands_run[issuer];
                stepper.run_command(now, Due { issuer, number, issued_tick, issued_at, bytes: &bytes.0 });
                self.commands_run[issuer] += 1;
            }
            Body::Change { ref change, .. } => self.changes.push(**change),
            Body::Leave(reason) => stepper.log.push_back((now, Kind::Left { other: issuer, tick, reason })),
        });
        let (hash, work) = stepper.step(now, settings.interval, is_check, clock);
        if is_check {
            strict.check(tick, hash);
        }
        Ran { hash: Some(hash), work }
    }

    fn finish<G: Rules>(&mut self, _: &mut Strict, _: &mut Stepper<G>, _: Time) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }
}
