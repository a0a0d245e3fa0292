//! The classic protocol's main loop. A frame does nothing in the background, only reads messages while paused, and
//! otherwise runs exactly one tick.

use super::message::Command;
use super::state::Classic;
use crate::engine::pacer::as_adjust_ppm;
use crate::engine::protocol::checks::Mismatch;
use crate::engine::protocol::main_loop::{MainLoop, Reception};
use crate::engine::stepper::{Due, Setup, Stepper};
use crate::game::Rules;
use crate::model::event::{Absence, EndReason, Kind, Log};
use crate::model::settings::Change;
use crate::model::units::{PeerId, Span, Tick, Time};

/// The main loop of a peer under the classic protocol.
pub struct ClassicLoop {
    classic: Classic,
    /// When the next frame begins. [`Time::NEVER`] while the pacer waits for a callback.
    next_frame: Time,
    /// The time until which the profile has put this peer in the background. Frames do nothing before then.
    stopped_until: Time,
    /// When the current stall began: the first frame that should have run the next tick and could not.
    waiting_since: Option<Time>,
    /// How the connection broke. `None` while it is intact.
    broken: Option<Breakage>,
    /// When the latest message arrived, from which the timeout is counted.
    last_heard: Time,
}

/// Why a classic peer's connection broke.
#[derive(Clone, Copy, PartialEq)]
enum Breakage {
    /// The profile broke the connection on purpose.
    Planted,
    /// The real connection failed, as reported through `Peer::handle_broken_connection`.
    Reported,
}

impl ClassicLoop {
    pub fn new<G: Rules>(setup: &Setup, stepper: &mut Stepper<G>) -> Self {
        Self {
            classic: Classic::new(setup.me, setup.settings),
            next_frame: stepper.end_frame(stepper.start),
            stopped_until: Time::ZERO,
            waiting_since: None,
            broken: None,
            last_heard: setup.starts.iter().copied().max().unwrap_or_default(),
        }
    }

    /// When the run times out if no more messages arrive. The timeout is long enough for at least three of the periodic
    /// checks, even while drift control has slowed the ticks. A connection that the profile broke on purpose never
    /// times out, so that the deadlock can be observed.
    fn timeout_at(&self) -> Time {
        let settings = self.classic.settings();
        let slowest = settings.slow_interval().max(settings.interval.exact());
        let patience = settings.timeout.0.max(slowest.times(3 * u64::from(settings.check_ticks)).rounded());
        if self.broken == Some(Breakage::Planted) { Time::NEVER } else { self.last_heard + patience }
    }

    fn frame<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) {
        stepper.begin_frame(now, self.next_frame);
        // After a freeze, restart the schedule from now: the scheme never makes up lost time.
        if now - self.next_frame > stepper.schedule.interval() {
            stepper.schedule.count_from(now);
        }
        if stepper.pacer.takes_tick(stepper.frame, &stepper.schedule) {
            stepper.frame.take_tick();
            stepper.free_at = now + stepper.work;
            if now >= self.stopped_until {
                self.play_or_wait(stepper, now, clock);
            }
            stepper.schedule.repeat(self.classic.interval(), stepper.free_at);
        }
        self.next_frame = stepper.end_frame(stepper.free_at);
    }

    /// Runs the next tick, unless the connection is broken, this peer has paused for lack of the other's checks, or a
    /// change of settings awaits agreement.
    fn play_or_wait<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) {
        let other = self.classic.other();
        if self.broken.is_none() && self.classic.is_paused() {
            self.classic.read_messages(now, stepper.tick - 1, &mut stepper.log);
            if !self.classic.is_paused() {
                stepper.log.push_back((now, Kind::Resume { other }));
            }
        } else if self.broken.is_none()
            && let Some(changes) = self.classic.settle_changes(stepper.tick)
        {
            self.report_open_stall(stepper, now);
            self.waiting_since = None;
            if !changes.is_empty() {
                self.classic.report_traffic(now, &mut stepper.log);
                stepper.begin_segment(now, changes);
            }
            return self.run_tick(stepper, now, clock);
        }
        self.waiting_since.get_or_insert(now);
    }

    fn run_tick<G: Rules>(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) {
        let tick = stepper.tick;
        let interval = self.classic.settings().interval;
        while let Some((issued, bytes)) = stepper.poll_input(now) {
            self.classic.issue(now, tick, issued, bytes, &mut stepper.log);
        }
        let commands = self.classic.tick(now, tick, &mut stepper.log);
        let is_check = self.classic.settings().is_check(tick);
        if is_check {
            stepper.game.check(tick);
        }
        for (Command { issuer, number, issued_tick, bytes, .. }, issued_at) in commands {
            stepper.run_command(now, Due { issuer, number, issued_tick, issued_at, bytes: &bytes.0 });
        }
        let (hash, work_ns) = stepper.step(now, interval, is_check, clock);
        self.classic.checks.add_ours(tick, hash);
        let rate = interval.span().share_of(self.classic.interval().rounded()).unwrap_or(1.0);
        let adjust_ppm = as_adjust_ppm(rate);
        stepper
            .log
            .push_back((now, Kind::Tick { tick, hash: Some(hash), work_ns, adjust_ppm, catch_up_ppm: 0 }));
        if self.classic.is_paused() {
            stepper.log.push_back((now, Kind::Pause { other: self.classic.other() }));
        }
    }
}

impl<G: Rules> MainLoop<G> for ClassicLoop {
    fn deadline(&self, _: &Stepper<G>) -> Time {
        self.next_frame.min(self.timeout_at())
    }

    fn wake(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason> {
        if now >= self.timeout_at() {
            return Some(EndReason::Timeout);
        }
        if now >= self.next_frame {
            self.frame(stepper, now, clock);
        }
        None
    }

    fn awaits_callback(&self) -> bool {
        self.next_frame == Time::NEVER
    }

    fn set_next_frame(&mut self, time: Time) {
        self.next_frame = time;
    }

    fn receive(
        &mut self,
        stepper: &mut Stepper<G>,
        arrived: Time,
        timed: bool,
        _: PeerId,
        payload: &[u8],
    ) -> Reception {
        if self.broken.is_some() {
            return Reception::Ignored;
        }
        self.last_heard = self.last_heard.max(arrived);
        let read = self.classic.handle_message(arrived, timed, payload, stepper.tick, &mut stepper.log);
        if read { Reception::Taken { newest: true } } else { Reception::Malformed }
    }

    /// Writes the next message into `out` and returns its recipient. It does not wait for the frame's work to end,
    /// since a classic frame sends before it does its work.
    fn poll_send(&mut self, _: &Stepper<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        (self.broken.is_none() && self.classic.poll_send(now, out)).then(|| self.classic.other())
    }

    fn want_change(&mut self, change: Change) {
        self.classic.want_change(change);
    }

    fn go_away(&mut self, stepper: &mut Stepper<G>, why: Absence, until: Time) {
        if why == Absence::Background {
            self.stopped_until = self.stopped_until.max(until);
        } else {
            stepper.free_at = until;
        }
    }

    fn break_connection(&mut self, stepper: &mut Stepper<G>, now: Time, planted: bool) {
        if self.broken.is_none() {
            self.broken = Some(if planted { Breakage::Planted } else { Breakage::Reported });
            if !self.classic.is_paused() {
                stepper.log.push_back((now, Kind::Pause { other: self.classic.other() }));
            }
            stepper.log.push_back((now, Kind::Deadlock { tick: stepper.tick.saturating_sub(1) }));
        }
    }

    fn excuse_silence(&mut self, now: Time, span: Span) {
        self.last_heard = self.last_heard.max((self.last_heard + span).min(now));
    }

    fn report_open_stall(&self, stepper: &mut Stepper<G>, now: Time) {
        if let Some(since) = self.waiting_since {
            let tick = stepper.tick;
            let waiting_for = self.classic.other();
            let span = now - since;
            stepper.log.push_back((since, Kind::Stall { tick, waiting_for, stall_ns: span, held_ns: span }));
        }
    }

    fn report_traffic(&mut self, now: Time, log: &mut Log) {
        self.classic.report_traffic(now, log);
    }

    fn mismatch(&self) -> Option<Mismatch> {
        self.classic.checks.mismatch
    }

    fn agreed(&self) -> Tick {
        self.classic.checks.agreed_with(self.classic.other())
    }
}
