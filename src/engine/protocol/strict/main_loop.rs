//! The strict protocol's main loop. When a tick is due, the loop seals this peer's commands and sends them, stalls
//! until the commands that the tick has to wait for have arrived, and then runs it. Rollback uses this loop too.

use super::pacing::Pacing;
use super::receive::Arrival;
use super::runner::{Ran, TickRunner};
use super::state::Strict;
use crate::engine::pacer::Pace;
use crate::engine::protocol::checks::Mismatch;
use crate::engine::protocol::main_loop::{MainLoop, Reception};
use crate::engine::stepper::{Setup, Stepper};
use crate::game::Rules;
use crate::model::event::{EndReason, Kind, Log};
use crate::model::settings::{Change, MAX_SEGMENTS};
use crate::model::units::{PeerId, Span, Tick, Time};

/// New commands are dropped while this many of the peer's own have yet to run or be acknowledged, much as a player
/// would stop issuing them.
const MAX_BACKLOG: usize = 100_000;
/// The memory budget for the commands of all bots together that have yet to run or be acknowledged. When commands are
/// large, it lowers the limit on their number below `MAX_BACKLOG`, since a simulation holds every peer's commands once
/// for each peer.
const MAX_BACKLOG_BYTES: usize = 128 << 20;
/// The approximate memory that one waiting command takes besides its payload.
const ENTRY_BYTES: usize = 96;
/// How often a stalled peer sends over a reliable transport.
const KEEP_ALIVE: Span = Span::millis(500);

/// Where the strict main loop is in the cycle of one tick.
#[derive(Clone, Copy)]
enum Phase {
    /// Waiting for the next frame.
    Idle { next_frame: Time },
    /// This peer has finalised the commands that it issues on this tick. The loop returns to its caller here, so that
    /// they are sent before the game steps.
    Sealed,
    /// The tick is due, but lacked another peer's commands.
    Stalled(Stall),
    /// A tick has run. When its work is done, the frame may take another tick.
    Working,
}

/// A wait for another peer's commands.
#[derive(Clone, Copy)]
struct Stall {
    since: Time,
    waiting_for: PeerId,
    /// When the last of the missing commands arrived. `None` while some are still missing.
    ended: Option<Time>,
    /// The next frame in which the tick could run. `None` if the pacer runs it as soon as the commands arrive.
    next_frame: Option<Time>,
}

/// The main loop of a peer whose commands travel as under the strict protocol.
pub struct StrictLoop<R> {
    strict: Strict,
    runner: R,
    pacing: Pacing,
    phase: Phase,
    last_send: Time,
    /// New commands are dropped while this many of the peer's own have yet to run or be acknowledged.
    max_backlog: usize,
    /// The end of the warm-up, from which packet loss is counted. `None` once that time has passed.
    warm: Option<Time>,
}

impl<R: TickRunner> StrictLoop<R> {
    pub fn new<G: Rules>(setup: &Setup, stepper: &mut Stepper<G>, runner: R) -> Self {
        let bytes_per_command = (ENTRY_BYTES + stepper.bot.command_bytes()) * setup.starts.len().pow(2);
        let mut this = Self {
            max_backlog: if stepper.bot.issues_at_random() {
                MAX_BACKLOG.min(MAX_BACKLOG_BYTES / bytes_per_command)
            } else {
                MAX_BACKLOG
            },
            strict: Strict::new(setup),
            pacing: Pacing::new(setup),
            phase: Phase::Idle { next_frame: stepper.end_frame(stepper.start) },
            last_send: stepper.start,
            runner,
            warm: Some(setup.warm),
        };
        this.warm_up(Time::ZERO, 0);
        this
    }

    /// Starts counting packet loss if the warm-up has just ended.
    fn warm_up(&mut self, now: Time, segment: usize) {
        if self.warm.take_if(|warm| now >= *warm).is_some() {
            self.strict.count_loss_for(segment);
        }
    }

    fn is_stalled(&self) -> bool {
        matches!(self.phase, Phase::Stalled(_))
    }

    /// This peer's game time at clock time `time`, as drift control sees it.
    fn position<G>(&self, stepper: &Stepper<G>, time: Time) -> Span {
        let slack = if self.is_stalled() { Span::ZERO } else { stepper.pacer.slack() };
        stepper.schedule.position(time, slack) + self.pacing.owed(self.strict.settings())
    }

    /// When the current phase has something to do.
    fn phase_deadline<G>(&self, stepper: &Stepper<G>) -> Time {
        match self.phase {
            Phase::Idle { next_frame } => next_frame,
            Phase::Sealed | Phase::Working => stepper.free_at,
            Phase::Stalled(stall) => stall.next_frame.or(stall.ended).unwrap_or(Time::NEVER),
        }
    }

    /// When the next send between two ticks is due, or [`Time::NEVER`] if none is. Sends are spread evenly, and one
    /// that would come just before the next tick's own send is skipped. A stalled peer keeps sending at the full rate.
    /// Over a reliable transport nothing has to be repeated, so a peer sends between ticks only to show that it is alive.
    fn next_send<G>(&self, stepper: &Stepper<G>) -> Time {
        let mut period = self.strict.send_period();
        if self.strict.settings().transport.is_reliable() {
            period = period.max(KEEP_ALIVE);
        }
        let next = self.last_send + period;
        if !self.is_stalled() && next + period / 2 > stepper.schedule.due() { Time::NEVER } else { next }
    }

    /// Moves on to the next [`Phase`] of the tick. Returns whether this finalised the peer's commands for a tick, which
    /// then have to be sent.
    fn advance<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) -> bool {
        match self.phase {
            Phase::Idle { next_frame } => {
                let late = stepper.begin_frame(now, next_frame);
                stepper.schedule.slip(late);
                return self.take_tick(stepper, now);
            }
            Phase::Working => return self.take_tick(stepper, now),
            Phase::Sealed => match self.missing(stepper.tick) {
                None => self.run_tick(stepper, now, clock),
                Some(waiting_for) => {
                    self.wait(stepper, now, Stall { since: now, waiting_for, ended: None, next_frame: None })
                }
            },
            Phase::Stalled(stall) => {
                if let Some(next_frame) = stall.next_frame {
                    stepper.begin_frame(now, next_frame);
                    stepper.frame.take_tick();
                }
                if stall.ended.is_some() {
                    self.report_open_stall(stepper, now);
                    stepper.schedule.slip(now - stall.since);
                    self.run_tick(stepper, now, clock);
                } else {
                    self.wait(stepper, now, stall);
                }
            }
        }
        false
    }

    /// Starts the next tick if it is to run in the current frame, by reading input and finalising this peer's new
    /// commands. Otherwise ends the frame. Returns whether it started a tick.
    fn take_tick<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time) -> bool {
        if !self.pacing.takes_tick(stepper) {
            self.phase = Phase::Idle { next_frame: stepper.end_frame(now) };
            return false;
        }
        stepper.frame.take_tick();
        while let Some((at, bytes)) = stepper.poll_input(now) {
            if self.strict.backlog() < self.max_backlog {
                self.strict.issue_command(at, bytes);
            }
        }
        self.strict.seal(now, stepper.tick, &mut stepper.log);
        self.phase = Phase::Sealed;
        true
    }

    /// Begins or continues a stall. Ends the frame too, unless the pacer can run the tick as soon as commands arrive.
    fn wait<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, stall: Stall) {
        let next_frame = (!stepper.pacer.runs_on_arrival()).then(|| stepper.end_frame(now));
        self.phase = Phase::Stalled(Stall { next_frame, ..stall });
    }

    /// Updates the current stall, if any, after commands for `tick` may have arrived at time `arrived`.
    fn notice_commands(&mut self, tick: Tick, arrived: Time) {
        if let Phase::Stalled(stall @ Stall { ended: None, .. }) = self.phase {
            self.phase = Phase::Stalled(match self.missing(tick) {
                Some(waiting_for) => Stall { waiting_for, ..stall },
                None => Stall { ended: Some(arrived.max(stall.since)), ..stall },
            });
        }
    }

    /// A peer whose commands `tick` has to wait for, or `None` if it can run.
    fn missing(&self, tick: Tick) -> Option<PeerId> {
        self.strict.missing(self.runner.awaited(tick)?)
    }

    fn run_tick<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) {
        let tick = stepper.tick;
        let settings = *self.strict.settings();
        let Ran { hash, work: work_ns } = self.runner.run(&mut self.strict, stepper, now, clock);
        let reading = self.strict.take_reading();
        let all_work = stepper.free_at - now;
        let Pace { adjust_ppm, catch_up_ppm } =
            self.pacing.pace_next(stepper, now, &settings, all_work, reading);
        stepper.log.push_back((now, Kind::Tick { tick, hash, work_ns, adjust_ppm, catch_up_ppm }));
        let changes = self.runner.finish(&mut self.strict, stepper, now);
        self.phase = Phase::Working;
        if !changes.is_empty() && stepper.segment + 1 < MAX_SEGMENTS {
            self.begin_segment(stepper, now, changes);
        }
    }

    /// Applies the changes of settings that were scheduled for the tick that has just run. It records them, and starts
    /// new counts of packet loss for the period under the new settings.
    fn begin_segment<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, changes: Vec<Change>) {
        self.strict.report_traffic(now, &mut stepper.log);
        for change in &changes {
            self.strict.apply(change);
        }
        // This simulates every peer's pacer, so spare the timing thread unless the interval has changed.
        if changes.iter().any(|change| change.interval.is_some()) {
            self.pacing.set_interval(self.strict.settings().interval);
        }
        stepper.begin_segment(now, changes);
        if self.warm.is_none() {
            self.strict.count_loss_for(stepper.segment);
        }
    }
}

impl<G: Rules, R: TickRunner> MainLoop<G> for StrictLoop<R> {
    fn deadline(&self, stepper: &Stepper<G>) -> Time {
        self.phase_deadline(stepper).min(self.next_send(stepper)).min(self.strict.silence_deadline())
    }

    fn frame_deadline(&self, stepper: &Stepper<G>) -> Time {
        self.phase_deadline(stepper)
    }

    fn wake(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason> {
        self.warm_up(now, stepper.segment);
        while let Some(silent) = self.strict.watch_silence(now, &mut stepper.log) {
            if !self.play_on_without(stepper, now, silent, EndReason::Timeout) {
                return Some(EndReason::Timeout);
            }
        }
        let sealed = now >= self.phase_deadline(stepper) && self.advance(stepper, now, clock);
        if sealed || now >= self.next_send(stepper) {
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
        stepper: &mut Stepper<G>,
        arrived: Time,
        timed: bool,
        from: PeerId,
        payload: &[u8],
    ) -> Reception {
        let position = (arrived >= stepper.start).then(|| self.position(stepper, arrived));
        let arrival = Arrival { from, at: arrived, timed, position };
        let reception = self.strict.handle_datagram(arrival, payload, &mut stepper.log);
        self.notice_commands(stepper.tick, arrived);
        reception
    }

    fn poll_send(&mut self, stepper: &Stepper<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if now < stepper.free_at || !self.strict.has_datagram() {
            return None;
        }
        self.strict.poll_send(now, self.position(stepper, now), self.pacing.work(), out)
    }

    fn has_backlog(&self) -> bool {
        self.strict.has_datagram()
    }

    fn wakes_on_packets(&self) -> bool {
        self.strict.relays() || self.is_stalled()
    }

    fn long_overdue(&self, now: Time) -> Option<PeerId> {
        match self.phase {
            Phase::Stalled(Stall { since, waiting_for, ended: None, .. }) => {
                (now - since >= self.strict.pause_after()).then_some(waiting_for)
            }
            _ => None,
        }
    }

    fn want_change(&mut self, change: Change) {
        self.strict.issue_change(change);
    }

    fn play_on_without(&mut self, stepper: &Stepper<G>, now: Time, other: PeerId, reason: EndReason) -> bool {
        let plays_on = self.strict.play_on_without(other, reason);
        self.notice_commands(stepper.tick, now);
        plays_on
    }

    fn excuse_silence(&mut self, now: Time, span: Span) {
        self.strict.excuse_silence(now, span);
    }

    fn report_open_stall(&self, stepper: &mut Stepper<G>, now: Time) {
        if let Phase::Stalled(Stall { since, waiting_for, ended, .. }) = self.phase
            && now > since
        {
            let tick = stepper.tick;
            let stall_ns = ended.unwrap_or(now).min(now) - since;
            stepper.log.push_back((since, Kind::Stall { tick, waiting_for, stall_ns, held_ns: now - since }));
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
