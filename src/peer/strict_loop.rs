//! The strict main loop. A tick is due, then sealed, perhaps stalled, and run.

use super::machine::{Due, Machine};
use super::main_loop::MainLoop;
use super::pacing::Pacing;
use super::setup::Setup;
use crate::event::{EndReason, Kind, Log};
use crate::game::Rules;
use crate::lockstep::strict::{Arrival, Body, Strict};
use crate::lockstep::{Mismatch, Verdict};
use crate::settings::{Change, MAX_SEGMENTS};
use crate::units::{MAX_PEERS, PeerId, Span, Tick, Time};

/// A bot holds back while this many of its commands are waiting, as a player would.
const MAX_BACKLOG: usize = 100_000;
/// And sooner if they are large, since a simulation holds every peer's commands once for each peer.
const MAX_BACKLOG_BYTES: usize = 128 << 20;
const ENTRY_BYTES: usize = 96;

#[derive(Clone, Copy)]
enum Phase {
    Idle {
        next_frame: Time,
    },
    /// The driver gets a turn here, so that the commands leave before the game is stepped.
    Sealed,
    Stalled(Stall),
    /// A tick has run. When its work is done, the frame may take another.
    Working,
}

#[derive(Clone, Copy)]
struct Stall {
    since: Time,
    waiting_for: PeerId,
    /// When the last of the commands came.
    over: Option<Time>,
    /// For a pacer that has to wait for one.
    next_frame: Option<Time>,
}

pub struct StrictLoop {
    strict: Strict,
    pacing: Pacing,
    phase: Phase,
    last_send: Time,
    commands_run: [u64; MAX_PEERS],
    max_backlog: usize,
    /// When loss starts to count, until it has.
    warm: Option<Time>,
    segment: usize,
}

impl StrictLoop {
    pub fn new<G: Rules>(setup: &Setup, machine: &mut Machine<G>) -> Self {
        let each = (ENTRY_BYTES + machine.bot.command_bytes()) * setup.starts.len().pow(2);
        let mut this = Self {
            max_backlog: if machine.bot.plays() {
                MAX_BACKLOG.min(MAX_BACKLOG_BYTES / each)
            } else {
                MAX_BACKLOG
            },
            strict: Strict::new(setup.me, &setup.starts, setup.settings),
            pacing: Pacing::new(setup),
            phase: Phase::Idle { next_frame: machine.end_frame(machine.start) },
            last_send: machine.start,
            commands_run: [0; MAX_PEERS],
            warm: Some(setup.warm),
            segment: 0,
        };
        this.warm_up(Time::ZERO);
        this
    }

    fn warm_up(&mut self, now: Time) {
        if self.warm.take_if(|warm| now >= *warm).is_some() {
            self.strict.count_loss_for(self.segment);
        }
    }

    fn is_stalled(&self) -> bool {
        matches!(self.phase, Phase::Stalled(_))
    }

    fn position<G>(&self, machine: &Machine<G>, time: Time) -> Span {
        let slack = if self.is_stalled() { Span::ZERO } else { machine.pacer.slack() };
        machine.schedule.position(time, slack) + self.pacing.owed(self.strict.settings())
    }

    fn phase_deadline<G>(&self, machine: &Machine<G>) -> Time {
        match self.phase {
            Phase::Idle { next_frame } => next_frame,
            Phase::Sealed | Phase::Working => machine.free_at,
            Phase::Stalled(stall) => stall.next_frame.or(stall.over).unwrap_or(Time::NEVER),
        }
    }

    /// Between seals, sends are evenly spread, and a stalled peer keeps sending at the full rate.
    fn next_send<G>(&self, machine: &Machine<G>) -> Time {
        let period = self.strict.send_period();
        let next = self.last_send + period;
        if !self.is_stalled() && next + period / 2 > machine.schedule.due() { Time::NEVER } else { next }
    }

    /// Moves on to the next phase. Says whether a tick was sealed.
    fn advance<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) -> bool {
        match self.phase {
            Phase::Idle { next_frame } => {
                let late = machine.begin_frame(now, next_frame);
                machine.schedule.slip(late);
                return self.take_tick(machine, now);
            }
            Phase::Working => return self.take_tick(machine, now),
            Phase::Sealed => match self.strict.missing(machine.tick) {
                None => self.run_tick(machine, now, clock),
                Some(waiting_for) => {
                    self.wait(machine, now, Stall { since: now, waiting_for, over: None, next_frame: None })
                }
            },
            Phase::Stalled(stall) => {
                if let Some(next_frame) = stall.next_frame {
                    machine.begin_frame(now, next_frame);
                    machine.frame.take_tick();
                }
                if stall.over.is_some() {
                    self.report_open_stall(machine, now);
                    machine.schedule.slip(now - stall.since);
                    self.run_tick(machine, now, clock);
                } else {
                    self.wait(machine, now, stall);
                }
            }
        }
        false
    }

    /// Seals the next tick if this frame takes it, or else ends the frame.
    fn take_tick<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time) -> bool {
        if !self.pacing.takes_tick(machine) {
            self.phase = Phase::Idle { next_frame: machine.end_frame(now) };
            return false;
        }
        machine.frame.take_tick();
        while let Some((at, bytes)) = machine.poll_input(now) {
            if self.strict.backlog() < self.max_backlog {
                self.strict.issue_command(at, bytes);
            }
        }
        self.strict.seal(now, machine.tick, &mut machine.log);
        self.phase = Phase::Sealed;
        true
    }

    fn wait<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time, stall: Stall) {
        let next_frame = (!machine.pacer.runs_on_arrival()).then(|| machine.end_frame(now));
        self.phase = Phase::Stalled(Stall { next_frame, ..stall });
    }

    /// Commands for the stalled tick may have come at `arrived`.
    fn notice_commands(&mut self, tick: Tick, arrived: Time) {
        if let Phase::Stalled(stall @ Stall { over: None, .. }) = &mut self.phase {
            match self.strict.missing(tick) {
                Some(other) => stall.waiting_for = other,
                None => stall.over = Some(arrived.max(stall.since)),
            }
        }
    }

    fn run_tick<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) {
        let (tick, settings, mut changes) = (machine.tick, *self.strict.settings(), Vec::new());
        let is_check = settings.is_check(tick);
        if is_check {
            machine.game.check(tick);
        }
        self.strict.run(tick, |issuer, body| match *body {
            Body::Command { issued_tick, issued_at, ref bytes } => {
                machine.run_command(
                    now,
                    Due {
                        issuer,
                        number: self.commands_run[issuer],
                        issued_tick,
                        issued_at,
                        bytes: &bytes.0,
                    },
                );
                self.commands_run[issuer] += 1;
            }
            Body::Change { ref change, .. } => changes.push(**change),
            Body::Leave(reason) => machine.log.push_back((now, Kind::Left { other: issuer, tick, reason })),
        });
        let (hash, work_ns) = machine.step(now, settings.interval, is_check, clock);
        if is_check {
            self.strict.check(tick, hash);
        }
        let pace = self.pacing.pace_next(machine, now, &settings, work_ns, self.strict.take_reading());
        let (adjust_ppm, catch_up_ppm) = (pace.adjust_ppm, pace.catch_up_ppm);
        machine
            .log
            .push_back((now, Kind::Tick { tick, hash: Some(hash), work_ns, adjust_ppm, catch_up_ppm }));
        self.phase = Phase::Working;
        if !changes.is_empty() && self.segment + 1 < MAX_SEGMENTS {
            self.begin_segment(machine, now, changes);
        }
    }

    fn begin_segment<G>(&mut self, machine: &mut Machine<G>, now: Time, changes: Vec<Change>) {
        self.strict.report_traffic(now, &mut machine.log);
        changes.iter().for_each(|change| self.strict.apply(change));
        // This runs a model of every peer's pacer, which the timing thread is spared if it can be.
        if changes.iter().any(|change| change.interval.is_some()) {
            self.pacing.set_interval(self.strict.settings().interval);
        }
        machine.log.push_back((now, Kind::Settings { from_tick: machine.tick, changes }));
        self.segment += 1;
        if self.warm.is_none() {
            self.strict.count_loss_for(self.segment);
        }
    }
}

impl<G: Rules> MainLoop<G> for StrictLoop {
    fn deadline(&self, machine: &Machine<G>) -> Time {
        self.phase_deadline(machine).min(self.next_send(machine)).min(self.strict.silence_deadline())
    }

    fn frame_deadline(&self, machine: &Machine<G>) -> Time {
        self.phase_deadline(machine)
    }

    fn wake(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason> {
        self.warm_up(now);
        while let Some(silent) = self.strict.watch_silence(now, &mut machine.log) {
            if !self.play_on_without(machine, now, silent, EndReason::Timeout) {
                return Some(EndReason::Timeout);
            }
        }
        let sealed = now >= self.phase_deadline(machine) && self.advance(machine, now, clock);
        if sealed || now >= self.next_send(machine) {
            self.strict.send_to_all();
            self.last_send = now;
        }
        None
    }

    fn awaits_callback(&self) -> bool {
        matches!(
            self.phase,
            Phase::Idle { next_frame: Time::NEVER }
                | Phase::Stalled(Stall { next_frame: Some(Time::NEVER), .. })
        )
    }

    fn set_next_frame(&mut self, time: Time) {
        if let Phase::Idle { next_frame } | Phase::Stalled(Stall { next_frame: Some(next_frame), .. }) =
            &mut self.phase
        {
            *next_frame = time;
        }
    }

    fn receive(
        &mut self,
        machine: &mut Machine<G>,
        arrived: Time,
        timed: bool,
        from: PeerId,
        payload: &[u8],
    ) -> Verdict {
        let position = (arrived >= machine.start).then(|| self.position(machine, arrived));
        let verdict = self.strict.handle_datagram(
            Arrival { from, at: arrived, timed, position },
            payload,
            &mut machine.log,
        );
        self.notice_commands(machine.tick, arrived);
        verdict
    }

    fn poll_send(&mut self, machine: &Machine<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if now < machine.free_at || !self.strict.has_datagram() {
            return None;
        }
        self.strict.poll_send(now, self.position(machine, now), self.pacing.work(), out)
    }

    fn has_backlog(&self) -> bool {
        self.strict.has_datagram()
    }

    fn is_listening(&self) -> bool {
        self.strict.relays() || self.is_stalled()
    }

    fn want_change(&mut self, change: Change) {
        self.strict.issue_change(change);
    }

    fn play_on_without(&mut self, machine: &Machine<G>, now: Time, other: PeerId, reason: EndReason) -> bool {
        let plays_on = self.strict.play_on_without(other, reason);
        self.notice_commands(machine.tick, now);
        plays_on
    }

    fn excuse_silence(&mut self, now: Time, span: Span) {
        self.strict.excuse_silence(now, span);
    }

    fn report_open_stall(&self, machine: &mut Machine<G>, now: Time) {
        if let Phase::Stalled(Stall { since, waiting_for, over, .. }) = self.phase
            && now > since
        {
            let (tick, stall_ns) = (machine.tick, over.unwrap_or(now).min(now) - since);
            machine.log.push_back((since, Kind::Stall { tick, waiting_for, stall_ns, held_ns: now - since }));
        }
    }

    fn report_traffic(&mut self, now: Time, log: &mut Log) {
        self.strict.report_traffic(now, log);
    }

    fn mismatch(&self) -> Option<Mismatch> {
        self.strict.mismatch()
    }

    fn agreed(&self) -> Tick {
        self.strict.agreed()
    }
}
