//! A tick's life: due, sealed, perhaps stalled, run.

use super::Peer;
use crate::event::{Bytes, Kind};
use crate::game::Game;
use crate::lockstep::strict::Body;
use crate::settings::{Change, DriftControl};
use crate::units::{PeerId, Span, Time};

/// A bot holds back while this many of its commands are waiting, as a player would.
const MAX_BACKLOG: usize = 100_000;

#[derive(Clone, Copy)]
pub enum Phase {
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
pub struct Stall {
    since: Time,
    waiting_for: PeerId,
    /// When the last of the commands came.
    over: Option<Time>,
    /// For a pacer that has to wait for one.
    next_frame: Option<Time>,
}

impl<G: Game> Peer<G> {
    pub(super) fn phase_deadline(&self) -> Time {
        match self.phase {
            Phase::Idle { next_frame } => next_frame,
            Phase::Sealed | Phase::Working => self.free_at,
            Phase::Stalled(stall) => stall.next_frame.or(stall.over).unwrap_or(Time::NEVER),
        }
    }

    /// Moves on to the next phase if it is time. Says whether a tick was sealed.
    pub(super) fn advance(&mut self, now: Time, clock: impl Fn() -> Time) -> bool {
        if now < self.phase_deadline() {
            return false;
        }
        match self.phase {
            Phase::Idle { next_frame } => {
                let slip = self.begin_frame(now, next_frame);
                self.schedule.slip(slip);
                return self.take_tick(now);
            }
            Phase::Working => return self.take_tick(now),
            Phase::Sealed => match self.strict.missing(self.tick) {
                None => self.run_tick(now, clock),
                Some(waiting_for) => {
                    self.wait(now, Stall { since: now, waiting_for, over: None, next_frame: None })
                }
            },
            Phase::Stalled(stall) => {
                if let Some(next_frame) = stall.next_frame {
                    self.begin_frame(now, next_frame);
                    self.last_taken = Some(now);
                }
                if stall.over.is_some() {
                    self.report_open_stall(now);
                    self.schedule.slip(now - stall.since);
                    self.run_tick(now, clock);
                } else {
                    self.wait(now, stall);
                }
            }
        }
        false
    }

    fn begin_frame(&mut self, now: Time, planned: Time) -> Span {
        self.frame = now;
        self.log.push_back((now, Kind::Frame { late_ns: now - planned }));
        self.pacer.begin_frame(now, &self.schedule)
    }

    /// Seals the next tick if this frame takes it, or else ends the frame.
    fn take_tick(&mut self, now: Time) -> bool {
        if !self.pacer.takes_tick(self.frame, self.last_taken, &self.schedule) {
            self.phase = Phase::Idle { next_frame: self.pacer.next_frame(&self.schedule, now) };
            return false;
        }
        self.last_taken = Some(self.frame);
        while let Some((at, bytes)) = self.bot.poll(now, self.tick) {
            if self.strict.backlog() < MAX_BACKLOG {
                self.strict.issue_command(at, bytes);
            }
        }
        self.strict.seal(now, self.tick, &mut self.log);
        self.phase = Phase::Sealed;
        true
    }

    fn wait(&mut self, now: Time, stall: Stall) {
        let next_frame = (!self.pacer.runs_on_arrival()).then(|| self.pacer.next_frame(&self.schedule, now));
        self.phase = Phase::Stalled(Stall { next_frame, ..stall });
    }

    /// Commands may have come at `arrived`.
    pub(super) fn notice_commands(&mut self, arrived: Time) {
        if let Phase::Stalled(stall @ Stall { over: None, .. }) = &mut self.phase {
            match self.strict.missing(self.tick) {
                Some(other) => stall.waiting_for = other,
                None => stall.over = Some(arrived.max(stall.since)),
            }
        }
    }

    /// Records the stall that the peer is in, up to `now`.
    pub(super) fn report_open_stall(&mut self, now: Time) {
        if let Phase::Stalled(Stall { since, waiting_for, over, .. }) = self.phase
            && now > since
        {
            let stall_ns = over.unwrap_or(now).min(now) - since;
            self.log.push_back((
                since,
                Kind::Stall { tick: self.tick, waiting_for, stall_ns, held_ns: now - since },
            ));
        }
    }

    fn run_tick(&mut self, now: Time, clock: impl Fn() -> Time) {
        let (tick, settings) = (self.tick, *self.strict.settings());
        let changes = self.run_entries(now);
        self.game.step(tick, settings.interval);
        let hash = self.history.record(&self.game);
        let mut work_ns = self.work;
        if self.strict.is_check(tick) {
            self.strict.check(tick, hash);
            work_ns += self.check_work;
        }
        work_ns += clock() - now;
        self.work_meter.record(work_ns);
        self.free_at = now + work_ns;

        let reading = self.strict.take_reading(self.work_meter.mean());
        if settings.drift_control == DriftControl::Smooth && reading.cap(&settings).is_some() {
            // The slowest peer has no time to spare, so hurrying would only end in another stall.
            self.schedule.write_off_debt();
        }
        let pace =
            self.schedule.advance(settings.interval, self.controller.adjust_ppm(tick, &settings, reading));
        let (adjust_ppm, catch_up_ppm) = (pace.adjust_ppm, pace.catch_up_ppm);
        self.log.push_back((now, Kind::Tick { tick, hash, work_ns, adjust_ppm, catch_up_ppm }));
        self.tick += 1;
        self.phase = Phase::Working;
        if !changes.is_empty() {
            self.begin_segment(now, changes);
        }
    }

    /// Runs this tick's commands, and returns its changes of settings.
    fn run_entries(&mut self, now: Time) -> Vec<Change> {
        let (tick, mut changes) = (self.tick, Vec::new());
        self.strict.run(tick, |issuer, body| match *body {
            Body::Command { issued_tick, issued_at, ref bytes } => {
                self.game.command(issuer, bytes);
                let (data, latency_ns) = (Bytes(bytes.clone()), issued_at.map(|at| now - at));
                self.log.push_back((now, Kind::Command { issuer, issued_tick, tick, data, latency_ns }));
            }
            Body::Change { ref change, .. } => changes.push(**change),
            Body::Leave(reason) => self.log.push_back((now, Kind::Left { other: issuer, tick, reason })),
        });
        changes
    }

    fn begin_segment(&mut self, now: Time, changes: Vec<Change>) {
        self.report_traffic(now);
        changes.iter().for_each(|change| self.strict.apply(change));
        self.log.push_back((now, Kind::Settings { from_tick: self.tick, changes }));
        self.segment += 1;
        if self.warm.is_none() {
            self.strict.count_loss_for(self.segment);
        }
    }
}
