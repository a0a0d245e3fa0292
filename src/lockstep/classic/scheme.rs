//! The classic scheme itself, flaws included. docs/classic.md describes it and them.

use super::message::{Command, Commands, Say};
use crate::event::{CommandId, Kind, Log, ROOM, Stage};
use crate::settings::{DriftControl, Settings};
use crate::units::{Exact, Tick, Time};
use std::collections::VecDeque;

/// Once a queue has jammed nothing leaves it, so what comes after this many need not be kept.
const MAX_QUEUED: usize = 100_000;

impl Command {
    pub fn id(&self) -> CommandId {
        CommandId {
            issuer: self.issuer,
            number: self.number,
            issued_tick: self.issued_tick,
            target_tick: self.target,
        }
    }
}

/// One frame's view of the world.
pub struct Turn<'a> {
    pub time: Time,
    /// The tick being run, or while paused the last that was.
    pub now: Tick,
    pub settings: &'a Settings,
    pub outbox: &'a mut VecDeque<Say>,
    pub log: &'a mut Log,
}

impl Turn<'_> {
    fn note(&mut self, stage: Stage, command: &Command) {
        self.log.push_back((self.time, Kind::Handshake { stage, tick: self.now, command: command.id() }));
    }
}

pub struct Scheme {
    agreed: Commands,
    announced: VecDeque<Command>,
    /// With the tick on which each is due.
    echoed: VecDeque<(Tick, Command)>,
    /// In order of target, and then of scheduling.
    scheduled: VecDeque<Command>,
    heard: Tick,
    missed: u32,
    restore_at: Tick,
    /// The interval in force, when it is not the nominal one.
    pub adjusted: Option<Exact>,
    pub paused: bool,
    jammed: bool,
}

impl Scheme {
    pub fn new(settings: &Settings) -> Self {
        Self {
            agreed: Commands::new(),
            announced: VecDeque::with_capacity(ROOM),
            echoed: VecDeque::with_capacity(ROOM),
            scheduled: VecDeque::with_capacity(ROOM),
            heard: settings.check_ticks.into(),
            missed: 0,
            restore_at: 0,
            adjusted: None,
            paused: false,
            jammed: false,
        }
    }

    pub fn restore_interval(&mut self, tick: Tick) {
        if tick == self.restore_at {
            self.adjusted = None;
        }
    }

    pub fn read(&mut self, say: Say, turn: &mut Turn<'_>) {
        match say {
            Say::New(mut command) => {
                command.target = command.target.max(turn.now + Tick::from(turn.settings.delay_ticks));
                turn.note(Stage::Answered, &command);
                turn.outbox.push_back(Say::Back(command.clone()));
                self.agreed.push(command);
            }
            Say::Back(command) => {
                turn.note(Stage::Agreed, &command);
                self.agreed.push(command);
            }
            Say::Check { tick, commands } => {
                self.adjust(tick, turn);
                self.heard = tick + Tick::from(turn.settings.check_ticks);
                let room = MAX_QUEUED.saturating_sub(self.echoed.len());
                self.echoed.extend(commands.into_iter().take(room).map(|command| (self.heard, command)));
                (self.missed, self.paused) = (0, false);
            }
            Say::Beside(_) => {}
        }
    }

    /// Compares the tick on which a check was sent with the tick on which it is read, and so takes its
    /// time in transit for drift.
    fn adjust(&mut self, their_tick: Tick, turn: &mut Turn<'_>) {
        let (now, settings) = (turn.now, turn.settings);
        if their_tick < now && settings.drift_control != DriftControl::Off {
            self.adjusted = Some(settings.slow_interval());
            self.restore_at = now + (now - their_tick);
        } else if their_tick > now && settings.drift_control == DriftControl::SlowAndFast {
            let hz = settings.interval.hz();
            self.adjusted = Some(settings.interval.exact().scaled(hz / (hz + (their_tick - now) as f64)));
            self.restore_at = their_tick;
        } else {
            return;
        }
        turn.log.push_back((turn.time, Kind::Adjust { tick: now, their_tick }));
    }

    pub fn check(&mut self, turn: &mut Turn<'_>) {
        let (tick, cadence) = (turn.now, Tick::from(turn.settings.check_ticks));
        while let Some((ours, (_, theirs))) =
            self.announced.front().zip(self.echoed.front().filter(|echoed| echoed.0 <= tick))
        {
            if ours.target != theirs.target {
                if !std::mem::replace(&mut self.jammed, true) {
                    turn.log.push_back((
                        turn.time,
                        Kind::Jam { tick, heads: Box::new([ours.id(), theirs.id()]) },
                    ));
                }
                break;
            }
            self.echoed.pop_front();
            let Some(mut command) = self.announced.pop_front() else { break };
            if command.target < tick + cadence {
                command.target = tick + cadence + 1;
            }
            turn.note(Stage::Scheduled, &command);
            self.scheduled
                .insert(self.scheduled.partition_point(|other| other.target <= command.target), command);
        }
        self.missed += u32::from(self.heard < tick);
        self.paused = self.missed > turn.settings.missed_checks();

        self.agreed.iter().for_each(|command| turn.note(Stage::Announced, command));
        let room = MAX_QUEUED.saturating_sub(self.announced.len());
        self.announced.extend(self.agreed.iter().take(room).cloned());
        turn.outbox.push_back(Say::Check { tick, commands: std::mem::take(&mut self.agreed) });
        self.heard = 0;
    }

    /// The commands to run on `tick`, in the order in which they were scheduled.
    pub fn take_scheduled(&mut self, tick: Tick) -> Commands {
        std::iter::from_fn(|| self.scheduled.pop_front_if(|command| command.target == tick)).collect()
    }
}
