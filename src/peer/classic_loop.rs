//! The classic main loop. A frame does nothing while stopped, only reads messages while paused, and
//! otherwise runs exactly one tick.

use super::machine::{Due, Machine};
use super::main_loop::MainLoop;
use super::setup::Setup;
use crate::drift::as_adjust_ppm;
use crate::event::{Absence, EndReason, Kind, Log};
use crate::game::Rules;
use crate::lockstep::classic::{Classic, Command};
use crate::lockstep::{Mismatch, Verdict};
use crate::settings::Change;
use crate::units::{PeerId, Span, Tick, Time};

pub struct ClassicLoop {
    classic: Classic,
    next_frame: Time,
    /// The app is in the background until then.
    stopped_until: Time,
    /// The first frame that would have run the next tick.
    waiting_since: Option<Time>,
    /// Whether it was planted, once the connection has broken.
    broken: Option<bool>,
    last_heard: Time,
}

impl ClassicLoop {
    pub fn new<G: Rules>(setup: &Setup, machine: &mut Machine<G>) -> Self {
        Self {
            classic: Classic::new(setup.me, setup.settings),
            next_frame: machine.end_frame(machine.start),
            stopped_until: Time::ZERO,
            waiting_since: None,
            broken: None,
            last_heard: setup.starts.iter().copied().max().unwrap_or_default(),
        }
    }

    /// A planted deadlock is left to be looked at. Otherwise three checks at the slow interval are waited for.
    fn timeout_at(&self) -> Time {
        let settings = self.classic.settings();
        let slowest = settings.slow_interval().max(settings.interval.exact());
        let patience = settings.timeout.0.max(slowest.times(3 * u64::from(settings.check_ticks)).rounded());
        if self.broken == Some(true) { Time::NEVER } else { self.last_heard + patience }
    }

    fn frame<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) {
        machine.begin_frame(now, self.next_frame);
        // After a freeze it counts on from here: a frame never makes up lost time.
        if now - self.next_frame > machine.schedule.interval() {
            machine.schedule.count_from(now);
        }
        if machine.pacer.takes_tick(machine.frame, &machine.schedule) {
            machine.frame.take_tick();
            machine.free_at = now + machine.work;
            if now >= self.stopped_until {
                self.play_or_wait(machine, now, clock);
            }
            machine.schedule.repeat(self.classic.interval(), machine.free_at);
        }
        self.next_frame = machine.end_frame(machine.free_at);
    }

    fn play_or_wait<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) {
        let other = self.classic.other();
        if self.broken.is_none() && self.classic.is_paused() {
            self.classic.read_messages(now, machine.tick - 1, &mut machine.log);
            machine.log.extend((!self.classic.is_paused()).then_some((now, Kind::Resume { other })));
        } else if let Some(changes) =
            self.broken.is_none().then(|| self.classic.settle_changes(machine.tick)).flatten()
        {
            self.report_open_stall(machine, now);
            self.waiting_since = None;
            if !changes.is_empty() {
                self.classic.report_traffic(now, &mut machine.log);
                machine.log.push_back((now, Kind::Settings { from_tick: machine.tick, changes }));
            }
            return self.run_tick(machine, now, clock);
        }
        self.waiting_since.get_or_insert(now);
    }

    fn run_tick<G: Rules>(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) {
        let (tick, interval) = (machine.tick, self.classic.settings().interval);
        while let Some((issued, bytes)) = machine.poll_input(now) {
            self.classic.issue(now, tick, issued, bytes, &mut machine.log);
        }
        let (commands, is_check) =
            (self.classic.tick(now, tick, &mut machine.log), self.classic.settings().is_check(tick));
        if is_check {
            machine.game.check(tick);
        }
        for (Command { issuer, number, issued_tick, bytes, .. }, issued_at) in commands {
            machine.run_command(now, Due { issuer, number, issued_tick, issued_at, bytes: &bytes.0 });
        }
        let (hash, work_ns) = machine.step(now, interval, is_check, clock);
        self.classic.checks.add_ours(tick, hash);
        let rate = interval.span().share_of(self.classic.interval().rounded()).unwrap_or(1.0);
        let adjust_ppm = as_adjust_ppm(rate);
        machine
            .log
            .push_back((now, Kind::Tick { tick, hash: Some(hash), work_ns, adjust_ppm, catch_up_ppm: 0 }));
        machine
            .log
            .extend(self.classic.is_paused().then_some((now, Kind::Pause { other: self.classic.other() })));
    }
}

impl<G: Rules> MainLoop<G> for ClassicLoop {
    fn deadline(&self, _: &Machine<G>) -> Time {
        self.next_frame.min(self.timeout_at())
    }

    fn wake(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason> {
        if now >= self.timeout_at() {
            return Some(EndReason::Timeout);
        }
        if now >= self.next_frame {
            self.frame(machine, now, clock);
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
        machine: &mut Machine<G>,
        arrived: Time,
        timed: bool,
        _: PeerId,
        payload: &[u8],
    ) -> Verdict {
        if self.broken.is_some() {
            return Verdict::Ignored;
        }
        self.last_heard = self.last_heard.max(arrived);
        let read = self.classic.handle_message(arrived, timed, payload, machine.tick, &mut machine.log);
        if read { Verdict::Taken { newest: true } } else { Verdict::Malformed }
    }

    /// A frame sends at the instant that it begins, before its work.
    fn poll_send(&mut self, _: &Machine<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        (self.broken.is_none() && self.classic.poll_send(now, out)).then(|| self.classic.other())
    }

    fn want_change(&mut self, change: Change) {
        self.classic.want_change(change);
    }

    fn go_away(&mut self, machine: &mut Machine<G>, why: Absence, until: Time) {
        if why == Absence::Background {
            self.stopped_until = self.stopped_until.max(until);
        } else {
            machine.free_at = until;
        }
    }

    fn break_connection(&mut self, machine: &mut Machine<G>, now: Time, planted: bool) {
        if self.broken.is_none() {
            self.broken = Some(planted);
            machine.log.extend(
                (!self.classic.is_paused()).then_some((now, Kind::Pause { other: self.classic.other() })),
            );
            machine.log.push_back((now, Kind::Deadlock { tick: machine.tick.saturating_sub(1) }));
        }
    }

    fn excuse_silence(&mut self, now: Time, span: Span) {
        self.last_heard = self.last_heard.max((self.last_heard + span).min(now));
    }

    fn report_open_stall(&self, machine: &mut Machine<G>, now: Time) {
        if let Some(since) = self.waiting_since {
            let (tick, waiting_for, span) = (machine.tick, self.classic.other(), now - since);
            machine.log.push_back((since, Kind::Stall { tick, waiting_for, stall_ns: span, held_ns: span }));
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
