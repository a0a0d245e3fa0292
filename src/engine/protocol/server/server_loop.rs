//! The server's main loop. When a tick is due, the loop seals it, sends it to every client, and then runs it itself, as
//! the referee for the clients' state hashes. It never stalls, and after a hitch it seals the overdue ticks at once.

use super::frames::Frames;
use super::link::{Arrival, Draft, Link};
use super::runner::{Entry, Runner};
use super::seat::Seat;
use super::tick_log::{MAX_LOG_BYTES, TickLog};
use crate::engine::protocol::checks::Mismatch;
use crate::engine::protocol::main_loop::{MainLoop, Reception};
use crate::engine::protocol::traffic::{send_period, timeout};
use crate::engine::stepper::{Setup, Stepper};
use crate::game::Rules;
use crate::model::event::{EndReason, Log};
use crate::model::settings::Change;
use crate::model::units::{HOST, PeerId, Span, Tick, Time};

/// Where the server is in the cycle of one tick.
#[derive(Clone, Copy)]
enum Phase {
    /// Waiting for the next frame.
    Idle { next_frame: Time },
    /// The tick is sealed. The loop returns to its caller here, so that it is sent before the game steps.
    Sealed,
    /// A tick has run. When its work is done, the frame may take another tick.
    Working,
}

/// The main loop of the first peer under the server protocol.
pub struct ServerLoop {
    runner: Runner,
    ticks: TickLog,
    /// The game time at which the last sealed tick begins.
    sealed_game_time: Span,
    seats: Vec<Seat>,
    frames: Frames,
    phase: Phase,
    last_send: Time,
}

impl ServerLoop {
    pub fn new<G: Rules>(setup: &Setup, stepper: &mut Stepper<G>) -> Self {
        let peers = setup.starts.len();
        let seat = |client: PeerId| {
            let start = setup.starts[client].max(setup.starts[HOST]);
            Seat::new(Link::new(client, peers, setup.settings.transport, start))
        };
        let mut this = Self {
            runner: Runner::new(setup),
            ticks: TickLog::new(MAX_LOG_BYTES),
            sealed_game_time: Span::ZERO,
            seats: PeerId::joiners(peers).map(seat).collect(),
            frames: Frames::default(),
            phase: Phase::Idle { next_frame: stepper.end_frame(stepper.start) },
            last_send: stepper.start,
        };
        this.count_loss(Time::ZERO, 0);
        this
    }

    /// The seats whose clients have not left for good.
    fn present(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !seat.is_vacated)
    }

    fn count_loss(&mut self, now: Time, segment: usize) {
        if let Some(segment) = self.runner.new_count_of_loss(now, segment) {
            for seat in &mut self.seats {
                seat.link.count_loss_for(segment);
            }
        }
    }

    fn phase_deadline<G>(&self, stepper: &Stepper<G>) -> Time {
        match self.phase {
            Phase::Idle { next_frame } => next_frame,
            Phase::Sealed | Phase::Working => stepper.free_at,
        }
    }

    /// When the next send between two ticks is due. One that would come just before the next tick's own is skipped.
    fn next_send<G>(&self, stepper: &Stepper<G>) -> Time {
        let period = send_period(&self.runner.settings);
        let next = self.last_send + period;
        if next + period / 2 > stepper.schedule.due() { Time::NEVER } else { next }
    }

    fn send_to_all(&mut self, now: Time) {
        self.last_send = now;
        for seat in self.seats.iter_mut().filter(|seat| !seat.is_vacated) {
            seat.begin_send(now, &self.ticks, self.runner.settings.redundancy);
        }
    }

    /// Seals the next tick if it is due in the current frame, and otherwise ends the frame.
    fn continue_frame<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time) {
        if !self.frames.is_tick_due(stepper) {
            self.phase = Phase::Idle { next_frame: stepper.end_frame(now) };
            return;
        }
        self.frames.take_tick(stepper);
        while let Some((_, command)) = self.runner.poll_input(stepper, now) {
            self.ticks.push(command);
        }
        self.ticks.seal();
        self.sealed_game_time = self.runner.game_time();
        for seat in &mut self.seats {
            seat.handle_seal();
        }
        self.send_to_all(now);
        self.phase = Phase::Sealed;
    }

    fn run_tick<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) {
        let ran = self.runner.run(stepper, now, clock, self.ticks.entries_of(stepper.tick));
        let pace = stepper.schedule.advance(self.runner.settings.interval, 0);
        if ran.changes_settings() {
            MainLoop::<G>::report_traffic(self, now, &mut stepper.log);
        }
        self.runner.record(stepper, now, ran, pace);
        self.count_loss(now, stepper.segment);
        self.phase = Phase::Working;
    }

    /// A client that has been silent for the timeout, or that needs ticks which the log has forgotten.
    fn lost_client(&self, now: Time) -> Option<PeerId> {
        let timeout = timeout(&self.runner.settings);
        let oldest_kept = self.ticks.sendable().start;
        let is_lost = |link: &&Link| now - link.last_heard >= timeout || link.acknowledged < oldest_kept;
        self.present().map(|seat| &seat.link).find(is_lost).map(|link| link.other)
    }
}

impl<G: Rules> MainLoop<G> for ServerLoop {
    fn deadline(&self, stepper: &Stepper<G>) -> Time {
        self.phase_deadline(stepper).min(self.next_send(stepper))
    }

    fn frame_deadline(&self, stepper: &Stepper<G>) -> Time {
        self.phase_deadline(stepper)
    }

    fn wake(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason> {
        self.count_loss(now, stepper.segment);
        while let Some(client) = self.lost_client(now) {
            if !self.play_on_without(stepper, now, client, EndReason::Timeout) {
                return Some(EndReason::Timeout);
            }
        }
        if now >= self.phase_deadline(stepper) {
            match self.phase {
                Phase::Idle { next_frame } => {
                    self.frames.begin(stepper, now, next_frame);
                    self.continue_frame(stepper, now);
                }
                Phase::Working => self.continue_frame(stepper, now),
                Phase::Sealed => self.run_tick(stepper, now, clock),
            }
        }
        if now >= self.next_send(stepper) {
            self.send_to_all(now);
        }
        None
    }

    fn awaits_callback(&self) -> bool {
        matches!(self.phase, Phase::Idle { next_frame: Time::NEVER })
    }

    fn set_next_frame(&mut self, time: Time) {
        if let Phase::Idle { next_frame } = &mut self.phase {
            *next_frame = time;
        }
    }

    fn receive(
        &mut self,
        stepper: &mut Stepper<G>,
        arrived: Time,
        timed: bool,
        from: PeerId,
        payload: &[u8],
    ) -> Reception {
        let Some(seat) = self.seats.iter_mut().find(|seat| seat.link.other == from && !seat.is_vacated)
        else {
            return Reception::Ignored;
        };
        seat.receive(
            Arrival { payload, at: arrived, timed },
            &mut self.ticks,
            &mut self.runner.checks,
            &mut stepper.log,
        )
    }

    fn poll_send(&mut self, stepper: &Stepper<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if now < stepper.free_at {
            return None;
        }
        let seat = self.seats.iter_mut().find(|seat| seat.has_packet())?;
        let mut packet = Draft { bytes: out, limit: self.runner.settings.payload_bytes() };
        seat.write_packet(now, &self.ticks, self.sealed_game_time, &self.runner.checks, &mut packet);
        Some(seat.link.other)
    }

    fn has_backlog(&self) -> bool {
        self.seats.iter().any(Seat::has_packet)
    }

    fn wakes_on_packets(&self) -> bool {
        true
    }

    fn want_change(&mut self, change: Change) {
        self.ticks.push(Entry::change(change));
    }

    fn play_on_without(&mut self, _: &Stepper<G>, _: Time, other: PeerId, reason: EndReason) -> bool {
        if self.present().all(|seat| seat.link.other == other) {
            return false;
        }
        if let Some(seat) = self.seats.iter_mut().find(|seat| seat.link.other == other && !seat.is_vacated) {
            seat.is_vacated = true;
            self.ticks.push(Entry::Leave { peer: other, reason });
        }
        true
    }

    fn readmit(&mut self, _: &mut Stepper<G>, now: Time, other: PeerId) -> bool {
        let has_every_tick = self.ticks.sendable().start == 0;
        let seat = self.seats.iter_mut().find(|seat| seat.link.other == other && !seat.is_vacated);
        let Some(seat) = seat.filter(|_| has_every_tick) else { return false };
        seat.restart(now);
        if let Some(segment) = self.runner.counted_segment {
            seat.link.count_loss_for(segment);
        }
        self.runner.checks.forget(other);
        true
    }

    fn excuse_silence(&mut self, now: Time, span: Span) {
        for seat in &mut self.seats {
            seat.link.excuse_silence(now, span);
        }
    }

    fn report_open_stall(&self, _: &mut Stepper<G>, _: Time) {}

    fn report_traffic(&mut self, now: Time, log: &mut Log) {
        for seat in &mut self.seats {
            seat.link.report_traffic(now, log);
        }
    }

    fn mismatch(&self) -> Option<Mismatch> {
        self.runner.checks.mismatch
    }

    fn agreed(&self) -> Tick {
        let agreed = self.seats.iter().map(|seat| self.runner.checks.agreed_with(seat.link.other));
        agreed.min().unwrap_or(Tick::ZERO)
    }
}
