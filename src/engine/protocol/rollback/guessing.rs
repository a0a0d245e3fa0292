//! Runs ticks on a guess, runs them again when a late command arrives, and confirms those that can no longer change.

use crate::engine::protocol::strict::{Body, Entry, Ran, Strict, TickRunner};
use crate::engine::stepper::{Due, Setup, Stepper};
use crate::game::{Rules, state_hash};
use crate::model::event::{Hash, Kind};
use crate::model::settings::Change;
use crate::model::units::{Interval, MAX_PEERS, Span, Tick, Time};
use std::collections::VecDeque;

/// The most bytes that are allocated for saved states before the first tick.
const MAX_PREALLOCATED_BYTES: usize = 64 << 20;

/// The game between two ticks, and how the earlier of them was run.
struct Saved {
    state: Vec<u8>,
    hash: Hash,
    /// The earlier tick's length, which it keeps if it runs again after a change of settings.
    interval: Interval,
    is_check: bool,
}

/// The running of ticks under rollback.
pub struct Guessing {
    window_ticks: u64,
    /// The game before each recent tick, indexed by that tick modulo the length.
    before: Vec<Saved>,
    first_unconfirmed: Tick,
    /// For each peer, the number in its stream of the first entry that has never run here.
    first_unseen: [u64; MAX_PEERS],
    /// How many commands from each peer have run, which gives each command its number in the recorded events.
    commands_run: [u64; MAX_PEERS],
    /// The confirmed changes of settings, each with the tick after which it holds.
    coming_changes: VecDeque<(Tick, Change)>,
}

impl Guessing {
    pub fn new(setup: &Setup, game: &impl Rules) -> Self {
        let window_ticks = setup.settings.window_ticks;
        let mut start = Vec::new();
        game.save(&mut start);
        let length = window_ticks as usize + 2;
        let capacity = start.len().min(MAX_PREALLOCATED_BYTES / length);
        let interval = setup.settings.interval;
        let empty =
            || Saved { state: Vec::with_capacity(capacity), hash: Hash(0), interval, is_check: false };
        let mut before: Vec<_> = std::iter::repeat_with(empty).take(length).collect();
        before[0].state = start;
        Self {
            window_ticks: window_ticks.into(),
            before,
            first_unconfirmed: Tick::ZERO,
            first_unseen: [0; MAX_PEERS],
            commands_run: [0; MAX_PEERS],
            coming_changes: VecDeque::new(),
        }
    }

    fn before(&mut self, tick: Tick) -> &mut Saved {
        let length = self.before.len() as u64;
        &mut self.before[(tick.0 % length) as usize]
    }

    /// The earliest tick before `present` that has run without a command which has arrived since.
    fn first_wrong_guess(&self, strict: &Strict, present: Tick) -> Option<Tick> {
        let unseen =
            strict.waiting(present).filter(|&(issuer, number, _)| number >= self.first_unseen[issuer]);
        let commands = unseen.filter(|(.., entry)| matches!(entry.body, Body::Command { .. }));
        commands
            .map(|(.., entry)| entry.tick)
            .filter(|tick| (self.first_unconfirmed..present).contains(tick))
            .min()
    }

    /// Runs `tick` with the commands that have arrived for it, and saves the state. A command is recorded the first time
    /// that it runs. Returns the simulated part of the tick's cost.
    fn step<G: Rules>(&mut self, strict: &Strict, stepper: &mut Stepper<G>, now: Time, tick: Tick) -> Span {
        let Saved { interval, is_check, .. } = *self.before(tick + 1);
        stepper.tick = tick;
        if is_check {
            stepper.game.check(tick);
        }
        for (issuer, place, Entry { body, .. }) in
            strict.waiting(tick).filter(|(.., entry)| entry.tick == tick)
        {
            let &Body::Command { issued_tick, issued_at, ref bytes } = body else { continue };
            if place < self.first_unseen[issuer] {
                stepper.game.command(issuer, &bytes.0);
                continue;
            }
            let number = self.commands_run[issuer];
            stepper.run_command(now, Due { issuer, number, issued_tick, issued_at, bytes: &bytes.0 });
            self.commands_run[issuer] += 1;
            self.first_unseen[issuer] = place + 1;
        }
        stepper.game.step(tick, interval);
        stepper.tick += 1;
        let after = self.before(tick + 1);
        after.hash = state_hash(&stepper.game, &mut after.state);
        stepper.work + if is_check { stepper.check_work } else { Span::ZERO }
    }

    /// Confirms the oldest tick that is not confirmed yet. It must have run with all of its commands.
    fn confirm<G>(&mut self, strict: &mut Strict, stepper: &mut Stepper<G>, now: Time) {
        let tick = self.first_unconfirmed;
        self.first_unconfirmed += 1;
        strict.run(tick, |issuer, body| match *body {
            Body::Command { .. } => {}
            // No peer can run further than this without having heard of the change, so all switch on the same tick.
            Body::Change { ref change, .. } => {
                self.coming_changes.push_back((tick + self.window_ticks, **change))
            }
            Body::Leave(reason) => stepper.log.push_back((now, Kind::Left { other: issuer, tick, reason })),
        });
        let after = self.before(tick + 1);
        stepper.history.add(&after.state);
        if after.is_check {
            strict.check(tick, after.hash);
        }
        stepper.log.push_back((now, Kind::Confirmed { tick, hash: Some(after.hash) }));
    }
}

impl TickRunner for Guessing {
    fn awaited(&self, tick: Tick) -> Option<Tick> {
        tick.checked_sub(self.window_ticks)
    }

    fn run<G: Rules>(
        &mut self,
        strict: &mut Strict,
        stepper: &mut Stepper<G>,
        now: Time,
        clock: &dyn Fn() -> Time,
    ) -> Ran {
        let present = stepper.tick;
        let mut really_began = now;
        let mut repeated_work = Span::ZERO;
        if let Some(first) = self.first_wrong_guess(strict, present) {
            let saved = self.before(first);
            stepper.game.load(&saved.state, first, saved.interval);
            for tick in first.until(present) {
                repeated_work += self.step(strict, stepper, now, tick);
                really_began = clock();
            }
            repeated_work += really_began - now;
            let ticks = (present - first) as u32;
            stepper.log.push_back((now, Kind::Rollback { tick: first, ticks, work_ns: repeated_work }));
        }
        let after = self.before(present + 1);
        after.interval = strict.settings().interval;
        after.is_check = strict.settings().is_check(present);
        let work = self.step(strict, stepper, now, present) + (clock() - really_began);
        stepper.free_at = now + repeated_work + work;
        Ran { hash: None, work }
    }

    fn finish<G: Rules>(&mut self, strict: &mut Strict, stepper: &mut Stepper<G>, now: Time) -> Vec<Change> {
        while self.first_unconfirmed < stepper.tick && strict.missing(self.first_unconfirmed).is_none() {
            self.confirm(strict, stepper, now);
        }
        let due = || self.coming_changes.pop_front_if(|(after, _)| *after < stepper.tick);
        std::iter::from_fn(due).map(|(_, change)| change).collect()
    }
}
