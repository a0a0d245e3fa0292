//! A client's main loop. It sends each command at once, and runs the server's ticks in order from its buffer. When the
//! next tick has not arrived, it stalls, and nobody else does.

use super::client_link::ClientLink;
use super::frames::Frames;
use super::link::{Arrival, Draft, Link};
use super::playout::{NextTick, Playout, Step};
use super::runner::{Entry, Runner};
use crate::engine::protocol::checks::Mismatch;
use crate::engine::protocol::main_loop::{MainLoop, Reception};
use crate::engine::protocol::traffic::{PAUSE_AFTER, send_period, timeout};
use crate::engine::stepper::{Setup, Stepper};
use crate::game::Rules;
use crate::model::event::{EndReason, Kind, Log};
use crate::model::settings::Change;
use crate::model::units::{HOST, PeerId, Span, Tick, Time};

/// Where a client is in the cycle of one tick.
#[derive(Clone, Copy)]
enum Phase {
    /// Too few ticks have arrived to begin. `has_news` says that a packet has come since that was last checked.
    Starting {
        has_news: bool,
    },
    /// Waiting for the next frame.
    Idle {
        next_frame: Time,
    },
    Stalled(Stall),
    /// A tick has run. When its work is done, the frame may take another tick.
    Working,
}

/// A wait for a tick that is due and has not arrived.
#[derive(Clone, Copy)]
struct Stall {
    since: Time,
    /// When the tick arrived. `None` while it is still missing.
    ended: Option<Time>,
    /// The next frame in which the tick could run. `None` if the pacer runs it as soon as it arrives.
    next_frame: Option<Time>,
}

/// The main loop of every peer but the first under the server protocol.
pub struct ClientLoop {
    runner: Runner,
    server: ClientLink,
    playout: Playout,
    frames: Frames,
    phase: Phase,
    last_send: Time,
    /// Whether any packet has come from the server. Until then, the client does not know the number of its next
    /// command, and issues none.
    has_heard: bool,
    /// Whether the server has been silent for long enough that a pause was recorded.
    is_paused: bool,
}

impl ClientLoop {
    pub fn new(setup: &Setup) -> Self {
        let start = setup.starts[setup.me];
        let link =
            Link::new(HOST, setup.starts.len(), setup.settings.transport, start.max(setup.starts[HOST]));
        let mut this = Self {
            runner: Runner::new(setup),
            server: ClientLink::new(link),
            playout: Playout::default(),
            frames: Frames::default(),
            phase: Phase::Starting { has_news: false },
            last_send: start - send_period(&setup.settings),
            has_heard: false,
            is_paused: false,
        };
        this.count_loss(Time::ZERO, 0);
        this
    }

    fn count_loss(&mut self, now: Time, segment: usize) {
        if let Some(segment) = self.runner.new_count_of_loss(now, segment) {
            self.server.link.count_loss_for(segment);
        }
    }

    fn phase_deadline<G>(&self, stepper: &Stepper<G>) -> Time {
        match self.phase {
            Phase::Starting { has_news: false } => Time::NEVER,
            Phase::Starting { has_news: true } => self.server.link.last_heard,
            Phase::Idle { next_frame } => next_frame,
            Phase::Stalled(stall) => stall.next_frame.or(stall.ended).unwrap_or(Time::NEVER),
            Phase::Working => stepper.free_at,
        }
    }

    /// When the player's next command has to be read. A pacer that reads input only after a frame leaves it until then.
    fn input_deadline<G>(&self, stepper: &Stepper<G>) -> Time {
        let issued = stepper.bot.next_command_at();
        let is_read = !stepper.pacer.polls_input_after_frames() || issued <= stepper.idle_since;
        if self.has_heard && self.runner.takes_input() && is_read { issued } else { Time::NEVER }
    }

    fn next_send(&self) -> Time {
        self.last_send + send_period(&self.runner.settings)
    }

    fn pause_after(&self) -> Span {
        send_period(&self.runner.settings) + PAUSE_AFTER
    }

    /// Begins to play, if enough ticks have arrived.
    fn try_to_start<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time) {
        self.phase =
            match self.playout.first_due(stepper, now, next_tick(&self.runner, &self.server, stepper.tick)) {
                Some(due) => {
                    stepper.schedule.count_from(due);
                    Phase::Idle { next_frame: stepper.end_frame(now) }
                }
                None => Phase::Starting { has_news: false },
            };
    }

    /// Moves on to the next [`Phase`].
    fn advance<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) {
        match self.phase {
            Phase::Starting { .. } => self.try_to_start(stepper, now),
            Phase::Idle { next_frame } => {
                let late = self.frames.begin(stepper, now, next_frame);
                stepper.schedule.postpone(late);
                self.continue_frame(stepper, now, clock, self.frames.is_tick_due(stepper));
            }
            Phase::Working => self.continue_frame(stepper, now, clock, self.frames.is_tick_due(stepper)),
            Phase::Stalled(stall) => {
                match stall.next_frame {
                    Some(next_frame) => drop(self.frames.begin(stepper, now, next_frame)),
                    None => self.frames.resume(stepper, now),
                }
                if stall.ended.is_some() {
                    self.report_open_stall(stepper, now);
                    stepper.schedule.postpone(now - stall.since);
                    self.continue_frame(stepper, now, clock, true);
                } else {
                    self.wait(stepper, now, stall);
                }
            }
        }
    }

    /// Runs a tick, stalls or ends the frame. `is_due` says whether the next tick is due in the current frame.
    fn continue_frame<G: Rules>(
        &mut self,
        stepper: &mut Stepper<G>,
        now: Time,
        clock: &dyn Fn() -> Time,
        is_due: bool,
    ) {
        let next = next_tick(&self.runner, &self.server, stepper.tick);
        match self.playout.next_step(stepper, now, &self.frames, is_due, next) {
            Step::EndFrame => self.phase = Phase::Idle { next_frame: stepper.end_frame(now) },
            _ if next.waiting == 0 => {
                self.wait(stepper, now, Stall { since: now, ended: None, next_frame: None })
            }
            step => self.run_tick(stepper, now, clock, step),
        }
    }

    /// Begins or continues a stall. Ends the frame too, unless the pacer can run the tick as soon as it arrives.
    fn wait<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, stall: Stall) {
        let next_frame = (!stepper.pacer.runs_on_arrival()).then(|| stepper.end_frame(now));
        self.phase = Phase::Stalled(Stall { next_frame, ..stall });
    }

    fn run_tick<G: Rules>(
        &mut self,
        stepper: &mut Stepper<G>,
        now: Time,
        clock: &dyn Fn() -> Time,
        step: Step,
    ) {
        let tick = stepper.tick;
        self.frames.take_tick(stepper);
        let ticks = (self.server.complete() - tick - 1).try_into().unwrap_or(u32::MAX);
        stepper.log.push_back((now, Kind::Buffered { ticks, fast_forward: step == Step::FastForward }));
        let ran = self.runner.run(stepper, now, clock, self.server.entries_of(tick));
        self.server.forget(tick);
        let next = next_tick(&self.runner, &self.server, stepper.tick);
        let pace = self.playout.schedule(stepper, now, step, ran.work, next);
        if ran.changes_settings() {
            self.server.link.report_traffic(now, &mut stepper.log);
        }
        self.runner.record(stepper, now, ran, pace);
        self.count_loss(now, stepper.segment);
        self.phase = Phase::Working;
    }

    /// Updates the phase after a packet has arrived.
    fn notice_ticks(&mut self, tick: Tick, arrived: Time) {
        match &mut self.phase {
            Phase::Starting { has_news } => *has_news = true,
            Phase::Stalled(stall @ Stall { ended: None, .. }) if self.server.complete() > tick => {
                stall.ended = Some(arrived.max(stall.since));
            }
            _ => {}
        }
    }
}

fn next_tick<'a>(runner: &'a Runner, server: &ClientLink, tick: Tick) -> NextTick<'a> {
    NextTick { settings: &runner.settings, game_time: runner.game_time(), waiting: server.complete() - tick }
}

impl<G: Rules> MainLoop<G> for ClientLoop {
    fn deadline(&self, stepper: &Stepper<G>) -> Time {
        self.phase_deadline(stepper).min(self.next_send()).min(self.input_deadline(stepper))
    }

    fn frame_deadline(&self, stepper: &Stepper<G>) -> Time {
        self.phase_deadline(stepper)
    }

    fn wake(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason> {
        self.count_loss(now, stepper.segment);
        let silence = now - self.server.link.last_heard;
        if silence >= self.pause_after() && !std::mem::replace(&mut self.is_paused, true) {
            stepper.log.push_back((now, Kind::Pause { other: HOST }));
        }
        if silence >= timeout(&self.runner.settings) {
            return Some(EndReason::Timeout);
        }
        while self.has_heard
            && let Some((number, command)) = self.runner.poll_input(stepper, now)
        {
            self.server.issue(now, Some(number), command);
        }
        if now >= self.next_send() {
            self.server.begin_send();
            self.last_send = now;
        }
        // Packets go out first, so that a tick's work does not hold them up.
        if now >= self.phase_deadline(stepper) && !self.server.has_packet() {
            self.advance(stepper, now, clock);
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
        stepper: &mut Stepper<G>,
        arrived: Time,
        timed: bool,
        _: PeerId,
        payload: &[u8],
    ) -> Reception {
        let first_missing = self.server.complete();
        let arrival = Arrival { payload, at: arrived, timed };
        let heard = match self.server.receive(arrival, &mut self.runner.checks, &mut stepper.log) {
            Ok(heard) => heard,
            Err(refusal) => return refusal,
        };
        if !std::mem::replace(&mut self.has_heard, true) {
            self.runner.follow_earlier_commands(heard.earlier_commands);
            stepper.bot.skip_to(arrived);
        }
        if std::mem::take(&mut self.is_paused) {
            stepper.log.push_back((arrived, Kind::Resume { other: HOST }));
        }
        if let Some((sealed @ 1.., game_time)) = heard.clock {
            self.playout.add_arrival(arrived, game_time);
            if timed && self.server.complete() > first_missing {
                let settings = &self.runner.settings;
                let age = settings.interval.span() * Tick(sealed - 1).since(first_missing) as i64;
                self.playout.add_ready_tick(arrived, game_time - age, settings);
            }
        }
        self.notice_ticks(stepper.tick, arrived);
        Reception::Taken { newest: heard.is_newest }
    }

    fn poll_send(&mut self, stepper: &Stepper<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if now < stepper.free_at || !self.server.has_packet() {
            return None;
        }
        let mut packet = Draft { bytes: out, limit: self.runner.settings.payload_bytes() };
        self.server.write_packet(now, &self.runner.checks, &mut packet);
        Some(HOST)
    }

    fn has_backlog(&self) -> bool {
        self.server.has_packet()
    }

    fn wakes_on_packets(&self) -> bool {
        true
    }

    fn long_overdue(&self, now: Time) -> Option<PeerId> {
        match self.phase {
            Phase::Stalled(Stall { since, ended: None, .. }) => {
                (now - since >= self.pause_after()).then_some(HOST)
            }
            _ => None,
        }
    }

    fn want_change(&mut self, change: Change) {
        self.server.issue(self.last_send, None, Entry::change(change));
    }

    fn excuse_silence(&mut self, now: Time, span: Span) {
        self.server.link.excuse_silence(now, span);
    }

    fn report_open_stall(&self, stepper: &mut Stepper<G>, now: Time) {
        let (since, ended) = match self.phase {
            Phase::Stalled(stall) => (stall.since, stall.ended),
            Phase::Starting { .. } => (stepper.start, None),
            Phase::Idle { .. } | Phase::Working => return,
        };
        if now > since {
            let stall_ns = ended.unwrap_or(now).min(now) - since;
            let stall = Kind::Stall { tick: stepper.tick, waiting_for: HOST, stall_ns, held_ns: now - since };
            stepper.log.push_back((since, stall));
        }
    }

    fn report_traffic(&mut self, now: Time, log: &mut Log) {
        self.server.link.report_traffic(now, log);
    }

    fn mismatch(&self) -> Option<Mismatch> {
        self.runner.checks.mismatch
    }

    fn agreed(&self) -> Tick {
        self.runner.checks.agreed_with(HOST)
    }
}
