//! One peer: a pacer, a protocol and a game.
//!
//! A driver feeds it through `handle_*`, drains it through `poll_*`, and does the waiting. `sim` and
//! `live` run this same code, so a prediction is about the code that was measured.

mod bot;
mod classic_loop;
mod history;
mod machine;
mod main_loop;
mod pacing;
mod setup;
mod strict_loop;

pub use bot::Habits;
pub use setup::{Cue, Setup};

use crate::event::{Absence, Bytes, Condition, EndReason, Kind, Log, ROOM, Refused};
use crate::game::Rules;
use crate::lockstep::Verdict;
use crate::pacer::{Frame, Pacer, Schedule};
use crate::settings::{Change, Protocol};
use crate::units::{Exact, PeerId, Span, Tick, Time};
use bot::Bot;
use classic_loop::ClassicLoop;
use history::History;
use machine::Machine;
use main_loop::MainLoop;
use strict_loop::StrictLoop;

const REPORT_EVERY: Span = Span::millis(500);
/// Waking this late is a freeze. Less is the timer's doing.
const OVERSLEEP: Span = Span::millis(50);
/// For this long after a freeze, arrivals may have been waiting in the socket.
const THAW: Span = Span::millis(20);
/// A peer that waits for a callback wakes this often, or a frozen process would pass for a silent display.
const HEARTBEAT: Span = Span::millis(40);

pub struct Peer<G> {
    machine: Machine<G>,
    main_loop: Box<dyn MainLoop<G>>,
    /// The next cue is last.
    script: Vec<(Time, Cue)>,
    next_report: Time,
    thawed: Option<Time>,
    last_callback: Time,
    /// Since when the app has really been in the background.
    in_background: Option<Time>,
    refused: Refused,
    mismatch_reported: bool,
    /// The tick on which the driver has seen the states part, and whether its states are recorded.
    split: Option<(Tick, bool)>,
    ended: Option<(Time, EndReason)>,
}

impl<G: Rules> Peer<G> {
    pub fn new(mut setup: Setup, pacer: Box<dyn Pacer>, game: G) -> Self {
        let start = setup.starts[setup.me];
        let history = History::new(setup.settings.history_ticks, &game);
        let mut machine = Machine {
            game,
            pacer,
            schedule: Schedule::new(start, setup.settings.interval),
            history,
            bot: Bot::new(std::mem::take(&mut setup.habits), setup.seed, setup.me, start),
            log: Log::with_capacity(ROOM),
            start,
            work: setup.work,
            check_work: setup.check_work,
            tick: 0,
            frame: Frame::default(),
            idle_since: start,
            free_at: start,
        };
        let main_loop: Box<dyn MainLoop<G>> = match setup.settings.protocol {
            Protocol::Strict => Box::new(StrictLoop::new(&setup, &mut machine)),
            Protocol::Classic => Box::new(ClassicLoop::new(&setup, &mut machine)),
        };
        let mut script = setup.script;
        script.sort_by_key(|cue| cue.0);
        script.reverse();
        let (next_report, refused) = (start + REPORT_EVERY, Refused::default());
        Self {
            machine,
            main_loop,
            script,
            next_report,
            thawed: None,
            last_callback: start,
            in_background: None,
            refused,
            mismatch_reported: false,
            split: None,
            ended: None,
        }
    }

    pub fn game(&self) -> &G {
        &self.machine.game
    }

    /// How many ticks have run.
    pub fn ticks(&self) -> Tick {
        self.machine.tick
    }

    pub fn ended(&self) -> Option<EndReason> {
        self.ended.map(|(_, reason)| reason)
    }

    /// Whether an arrival could bring the deadline forward, so that the driver has to wake for one.
    pub fn is_listening(&self) -> bool {
        self.main_loop.is_listening()
    }

    /// Whether the next frame depends on a callback that has yet to come.
    pub fn awaits_callback(&self) -> bool {
        self.is_active() && self.main_loop.awaits_callback()
    }

    /// What the pacer is asked for, adjustments included.
    pub fn asked_interval(&self) -> Exact {
        self.machine.schedule.asked()
    }

    fn is_active(&self) -> bool {
        self.ended.is_none() && self.in_background.is_none()
    }

    /// When `handle_wake` is next needed. It may be in the past.
    pub fn poll_deadline(&self) -> Time {
        if self.is_active() && self.main_loop.has_backlog() {
            self.machine.free_at
        } else {
            self.next_timer()
        }
    }

    /// When it would wake for its next frame, if nothing came before that.
    pub fn frame_deadline(&self) -> Time {
        self.main_loop.frame_deadline(&self.machine)
    }

    fn next_timer(&self) -> Time {
        if !self.is_active() {
            return Time::NEVER;
        }
        let mut next = self.script.last().map_or(Time::NEVER, |cue| cue.0);
        if self.main_loop.awaits_callback() {
            next = next.min(self.machine.free_at.max(self.last_callback) + HEARTBEAT);
        }
        self.main_loop.deadline(&self.machine).min(next).max(self.machine.free_at)
    }

    /// Does what is due, which is at most one tick. `clock` is read again after a tick, to measure it.
    pub fn handle_wake(&mut self, clock: impl Fn() -> Time) {
        let now = clock();
        self.notice_oversleep(now);
        self.follow_script(now);
        if !self.is_active() || now < self.machine.free_at {
            return;
        }
        self.machine.free_at = now;
        if now >= self.next_report {
            self.report_traffic(now);
        }
        match self.main_loop.wake(&mut self.machine, now, &clock) {
            Some(reason) => self.stop(now, reason),
            None if self.machine.game.has_failed() => self.stop(now, EndReason::Torn),
            None => self.report_mismatch(now),
        }
    }

    /// For a native pacer: its display refreshed, or its `Sleep(1)` returned, at `time`.
    pub fn handle_callback(&mut self, now: Time, time: Time) {
        self.notice_oversleep(now);
        self.last_callback = now;
        self.machine.pacer.handle_callback(time);
        if self.main_loop.awaits_callback() {
            self.main_loop.set_next_frame(self.machine.end_frame(self.machine.idle_since));
        }
    }

    /// In the background a peer runs and sends nothing, as if the system had suspended it.
    pub fn handle_condition(&mut self, time: Time, condition: Condition) {
        if self.ended.is_some() {
            return;
        }
        if condition.background {
            self.in_background.get_or_insert(time.max(self.machine.free_at));
        } else {
            self.leave_background(time);
        }
        self.machine.log.push_back((time, Kind::Condition(condition)));
    }

    fn leave_background(&mut self, now: Time) {
        if let Some(since) = self.in_background.take().filter(|&since| since < now) {
            self.come_back(Absence::Background, since, now);
        }
    }

    /// A datagram or, under classic, a message. `arrived` is when it came, not when we got to it.
    pub fn handle_packet(&mut self, arrived: Time, from: PeerId, payload: &[u8]) -> Verdict {
        self.notice_oversleep(arrived);
        let timed = !self.may_have_waited(arrived);
        let logged = self.machine.log.len();
        let verdict = self.main_loop.receive(&mut self.machine, arrived, timed, from, payload);
        self.refused.replayed += u64::from(verdict == Verdict::Replayed);
        self.refused.malformed += u64::from(verdict == Verdict::Malformed);
        if self.ended.is_some() {
            // Stragglers count as received, and for nothing else.
            self.machine.log.truncate(logged);
        }
        verdict
    }

    /// Whether a packet may have waited in the socket, so that `arrived` is too late to time it by.
    pub fn may_have_waited(&self, arrived: Time) -> bool {
        self.in_background.is_some()
            || self.thawed.is_some_and(|thawed| (thawed - THAW..thawed + THAW).contains(&arrived))
    }

    /// Something that only the driver saw, for the record.
    pub fn handle_event(&mut self, time: Time, kind: Kind) {
        self.machine.log.push_back((time, kind));
    }

    /// Datagrams that the driver refused before they got here.
    pub fn handle_refused(&mut self, malformed: u64, stranger: u64) {
        self.refused.malformed += malformed;
        self.refused.stranger += stranger;
    }

    pub fn handle_command(&mut self, issued: Time, bytes: Bytes) {
        self.machine.bot.add_players(issued, bytes);
    }

    pub fn handle_change(&mut self, now: Time, change: Change) {
        if self.ended.is_none() {
            self.machine.log.push_back((now, Kind::Request { change: Box::new(change) }));
            self.main_loop.want_change(change);
        }
    }

    /// The recorded hashes differ on `tick`. A check may come too late for the history, or never show a difference
    /// that heals, so the states are recorded now.
    pub fn handle_split(&mut self, tick: Tick) {
        self.split.get_or_insert((tick, false));
    }

    /// The connection that carries the protocol's messages has broken.
    pub fn handle_broken_connection(&mut self, now: Time) {
        if self.ended.is_none() {
            self.main_loop.break_connection(&mut self.machine, now, false);
        }
    }

    /// A neighbour has gone for good.
    pub fn handle_departure(&mut self, now: Time, other: PeerId, reason: EndReason) {
        if !self.main_loop.play_on_without(&self.machine, now, other, reason) {
            self.stop(now, reason);
        }
    }

    /// Runs and sends nothing more. Datagrams in flight are still counted until `finish`.
    pub fn stop(&mut self, now: Time, reason: EndReason) {
        if self.ended.is_none() {
            self.leave_background(now);
            self.ended = Some((now, reason));
            self.main_loop.report_open_stall(&mut self.machine, now);
        }
    }

    /// Records the last events of a peer that has stopped.
    pub fn finish(&mut self) {
        let Some((end, reason)) = self.ended else { return };
        self.report_traffic(end);
        self.report_mismatch(end);
        if !self.mismatch_reported {
            // No check has vouched for these, and the analysis may yet find that they differ.
            self.report_snapshots(end, self.main_loop.agreed());
        }
        self.machine.log.push_back((end, Kind::Finished { reason }));
    }

    /// Writes the next packet into `out` and says whom it is for.
    pub fn poll_send(&mut self, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if self.is_active() { self.main_loop.poll_send(&self.machine, now, out) } else { None }
    }

    pub fn poll_event(&mut self) -> Option<(Time, Kind)> {
        self.machine.log.pop_front()
    }

    fn follow_script(&mut self, now: Time) {
        while let Some((at, cue)) = self.script.pop_if(|cue| cue.0 <= now && self.ended.is_none()) {
            match cue {
                Cue::Away { why, until } => {
                    let from = at.max(self.machine.free_at);
                    if until > from {
                        self.machine.log.push_back((from, Kind::Away { why, span_ns: until - from }));
                        self.main_loop.go_away(&mut self.machine, why, until);
                    }
                }
                Cue::Change(change) => self.handle_change(now, change),
                Cue::Leave => self.stop(now, EndReason::PeerLeft),
                Cue::Break => self.main_loop.break_connection(&mut self.machine, now, true),
            }
        }
    }

    fn notice_oversleep(&mut self, now: Time) {
        if now - self.machine.free_at <= OVERSLEEP {
            return;
        }
        let deadline = self.next_timer();
        if now - deadline > OVERSLEEP {
            self.come_back(Absence::Overslept, deadline, now);
        }
    }

    fn come_back(&mut self, why: Absence, since: Time, now: Time) {
        self.machine.log.push_back((since, Kind::Away { why, span_ns: now - since }));
        self.main_loop.excuse_silence(now, now - since);
        self.machine.bot.skip_to(now);
        self.machine.free_at = self.machine.free_at.max(now);
        self.thawed = Some(now);
    }

    fn report_traffic(&mut self, now: Time) {
        self.next_report = now + REPORT_EVERY;
        self.main_loop.report_traffic(now, &mut self.machine.log);
        if self.refused.total() > 0 {
            self.machine.log.push_back((now, Kind::Refused(self.refused)));
        }
    }

    /// Once this peer has run the ticks in question, records their states.
    fn report_mismatch(&mut self, now: Time) {
        if let Some((tick, false)) = self.split.filter(|split| split.0 < self.machine.tick) {
            self.split = Some((tick, true));
            self.report_snapshots(now, tick.saturating_sub(1));
        }
        let Some(mismatch) = self.main_loop.mismatch().filter(|found| found.to < self.machine.tick) else {
            return;
        };
        if !std::mem::replace(&mut self.mismatch_reported, true) {
            self.machine
                .log
                .push_back((now, Kind::Mismatch { tick: mismatch.to, at_tick: self.machine.tick - 1 }));
            // Later states too: the other side may have learnt of it later, and have no others left.
            self.report_snapshots(now, mismatch.from);
        }
    }

    fn report_snapshots(&mut self, now: Time, from: Tick) {
        let Machine { history, game, log, .. } = &mut self.machine;
        log.extend(
            history
                .kept_from(from)
                .map(|(tick, state)| (now, Kind::Snapshot { tick, fields: game.fields(state) })),
        );
    }
}
