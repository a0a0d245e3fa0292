//! Runs the ticks that the server has sealed. The server and its clients share this, so they cannot run a tick
//! differently.

use crate::engine::pacer::Pace;
use crate::engine::protocol::checks::{Checks, short_hash};
use crate::engine::stepper::{Due, Setup, Stepper};
use crate::engine::transport::encode_change;
use crate::game::Rules;
use crate::model::event::{Bytes, EndReason, Hash, Kind, QUEUE_CAPACITY};
use crate::model::settings::{Change, MAX_SEGMENTS, Settings};
use crate::model::units::{Exact, MAX_PEERS, PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// The most of a peer's own commands that may be waiting to run. It takes no more input until some have.
pub const MAX_WAITING_COMMANDS: usize = 4_096;

/// One thing that the server has put in a tick, for every peer to do.
pub enum Entry {
    Command {
        issuer: PeerId,
        issued_tick: Tick,
        bytes: Bytes,
    },
    /// `json` is the encoded change, kept so that repeated sends need not encode it again.
    Change {
        change: Box<Change>,
        json: Vec<u8>,
    },
    Leave {
        peer: PeerId,
        reason: EndReason,
    },
}

impl Entry {
    pub fn change(change: Change) -> Self {
        Self::Change { json: encode_change(&change), change: Box::new(change) }
    }
}

/// A tick that has run, and has yet to be recorded.
pub struct Ran {
    tick: Tick,
    hash: Hash,
    pub work: Span,
    /// The changes of settings that the tick carried.
    changes: Vec<Change>,
}

impl Ran {
    /// Whether the next tick begins a new segment of the run.
    pub fn changes_settings(&self) -> bool {
        !self.changes.is_empty()
    }
}

/// The state that a peer needs to issue commands and run ticks.
pub struct Runner {
    me: PeerId,
    pub settings: Settings,
    pub checks: Checks,
    /// The game time at which the next tick begins.
    game_time: Exact,
    /// How many commands from each peer have run, which gives each command its number in the recorded events.
    commands_run: [u64; MAX_PEERS],
    /// The number of this peer's next command.
    next_command: u64,
    /// When each of this peer's commands that has yet to run was issued, oldest first.
    issue_times: VecDeque<Time>,
    /// The end of the warm-up, from which loss is counted.
    warm: Time,
    /// The segment of the run for which loss is being counted. `None` during the warm-up.
    pub counted_segment: Option<usize>,
}

impl Runner {
    pub fn new(setup: &Setup) -> Self {
        Self {
            me: setup.me,
            settings: setup.settings,
            checks: Checks::default(),
            game_time: Exact::default(),
            commands_run: [0; MAX_PEERS],
            next_command: 0,
            issue_times: VecDeque::with_capacity(QUEUE_CAPACITY),
            warm: setup.warm,
            counted_segment: None,
        }
    }

    /// The game time at which the next tick begins.
    pub fn game_time(&self) -> Span {
        self.game_time.rounded()
    }

    /// Returns `segment` if a new count of loss has to begin for it, because it is new or the warm-up has just ended.
    pub fn new_count_of_loss(&mut self, now: Time, segment: usize) -> Option<usize> {
        (now >= self.warm && self.counted_segment.replace(segment) != Some(segment)).then_some(segment)
    }

    /// Numbers this peer's commands from `commands`, which its seat issued before this peer was started again.
    pub fn follow_earlier_commands(&mut self, commands: u64) {
        self.next_command = self.next_command.max(commands);
    }

    /// Whether this peer has room for another command.
    pub fn takes_input(&self) -> bool {
        self.issue_times.len() < MAX_WAITING_COMMANDS
    }

    /// Takes this peer's next new command and records its issue. Returns its number, and the command.
    pub fn poll_input<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time) -> Option<(u64, Entry)> {
        if !self.takes_input() {
            stepper.bot.skip_to(now);
            return None;
        }
        let (issued_at, bytes) = stepper.poll_input(now)?;
        let number = self.next_command;
        self.next_command += 1;
        self.issue_times.push_back(issued_at);
        stepper.log.push_back((now, Kind::Issued { number, tick: stepper.tick, target_tick: None }));
        Some((number, Entry::Command { issuer: self.me, issued_tick: stepper.tick, bytes }))
    }

    /// Runs the next tick, which holds `entries`. The caller then chooses the pace, and calls `record`.
    pub fn run<'a, G: Rules>(
        &mut self,
        stepper: &mut Stepper<G>,
        now: Time,
        clock: &dyn Fn() -> Time,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> Ran {
        let tick = stepper.tick;
        let is_check = self.settings.is_check(tick);
        if is_check {
            stepper.game.check(tick);
        }
        let mut changes = Vec::new();
        for entry in entries {
            match *entry {
                Entry::Command { issuer, issued_tick, ref bytes } => {
                    let number = self.commands_run[issuer];
                    self.commands_run[issuer] += 1;
                    let oldest_waiting = self.next_command - self.issue_times.len() as u64;
                    let issued_at =
                        self.issue_times.pop_front_if(|_| issuer == self.me && number >= oldest_waiting);
                    stepper.run_command(now, Due { issuer, number, issued_tick, issued_at, bytes: &bytes.0 });
                }
                Entry::Change { ref change, .. } if stepper.segment + 1 < MAX_SEGMENTS => {
                    changes.push(**change)
                }
                Entry::Change { .. } => {}
                Entry::Leave { peer, reason } => {
                    stepper.log.push_back((now, Kind::Left { other: peer, tick, reason }))
                }
            }
        }
        let (hash, work) = stepper.step(now, self.settings.interval, is_check, clock);
        if is_check {
            self.checks.add_ours(tick, short_hash(hash));
        }
        self.game_time += self.settings.interval.exact();
        Ran { tick, hash, work, changes }
    }

    /// Records the tick that began at `now`, and applies the changes of settings that it carried.
    pub fn record<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, ran: Ran, pace: Pace) {
        let Pace { adjust_ppm, catch_up_ppm } = pace;
        let tick =
            Kind::Tick { tick: ran.tick, hash: Some(ran.hash), work_ns: ran.work, adjust_ppm, catch_up_ppm };
        stepper.log.push_back((now, tick));
        if ran.changes_settings() {
            for change in &ran.changes {
                self.settings.apply(change);
            }
            stepper.begin_segment(now, ran.changes);
        }
        if stepper.pacer.runs_free() {
            // Such a pacer cannot follow a small change of interval. Its frames take whichever ticks are due.
            stepper.schedule.ask_for(self.settings.interval.exact());
        }
    }
}
