//! One peer: a pacer, a protocol and a game.
//!
//! A driver feeds it through `handle_*`, drains it through `poll_*`, and does the waiting. `sim` and
//! `live` run this same code, so a prediction is about the code that was measured.

mod bot;
mod history;
mod setup;
mod tick;

pub use bot::Habits;
pub use setup::{Cue, Setup};

use crate::drift::{Controller, WorkMeter};
use crate::event::{Absence, EndReason, Kind, Log, Refused};
use crate::game::Game;
use crate::lockstep::strict::{Arrival, Strict, Verdict};
use crate::pacer::{Pacer, Schedule};
use crate::settings::Change;
use crate::units::{PeerId, Span, Tick, Time};
use bot::Bot;
use history::History;
use tick::Phase;

const REPORT_EVERY: Span = Span::millis(500);
/// Waking this late is a freeze. Less is the timer's doing.
const OVERSLEEP: Span = Span::millis(50);
/// For this long after a freeze, arrivals may have been waiting in the socket.
const THAW: Span = Span::millis(20);

pub struct Peer<G> {
    game: G,
    strict: Strict,
    pacer: Box<dyn Pacer>,
    schedule: Schedule,
    controller: Controller,
    work_meter: WorkMeter,
    history: History,
    bot: Bot,
    log: Log,

    start: Time,
    work: Span,
    check_work: Span,
    /// The next cue is last.
    script: Vec<(Time, Cue)>,

    /// The next tick to run.
    tick: Tick,
    phase: Phase,
    frame: Time,
    last_taken: Option<Time>,
    /// The thread is busy or frozen until then.
    free_at: Time,
    last_send: Time,
    next_report: Time,
    thawed: Option<Time>,
    /// When loss starts to count, until it has.
    warm: Option<Time>,
    segment: usize,
    refused: Refused,
    mismatch_reported: bool,
    ended: Option<(Time, EndReason)>,
}

impl<G: Game> Peer<G> {
    pub fn new(setup: Setup, mut pacer: Box<dyn Pacer>, game: G) -> Self {
        let Setup { me, starts, seed, settings, warm, work, check_work, habits, mut script } = setup;
        script.sort_by_key(|cue| cue.0);
        script.reverse();
        let start = starts[me];
        let schedule = Schedule::new(start, settings.interval);
        let mut peer = Self {
            game,
            strict: Strict::new(me, &starts, settings),
            phase: Phase::Idle { next_frame: pacer.next_frame(&schedule, start) },
            pacer,
            schedule,
            controller: Controller::default(),
            work_meter: WorkMeter::default(),
            history: History::new(settings.history_ticks),
            bot: Bot::new(habits, seed, me, start),
            log: Log::new(),
            start,
            work,
            check_work,
            script,
            tick: 0,
            frame: start,
            last_taken: None,
            free_at: start,
            last_send: start,
            next_report: start + REPORT_EVERY,
            thawed: None,
            warm: Some(warm),
            segment: 0,
            refused: Refused::default(),
            mismatch_reported: false,
            ended: None,
        };
        peer.warm_up(Time::ZERO);
        peer
    }

    pub fn game(&self) -> &G {
        &self.game
    }

    /// How many ticks have run.
    pub fn ticks(&self) -> Tick {
        self.tick
    }

    pub fn ended(&self) -> Option<EndReason> {
        self.ended.map(|(_, reason)| reason)
    }

    /// Whether a datagram could bring the deadline forward, so that the driver has to wake for one.
    pub fn is_listening(&self) -> bool {
        self.strict.relays() || matches!(self.phase, Phase::Stalled(_))
    }

    /// When `handle_wake` is next needed. It may be in the past.
    pub fn poll_deadline(&self) -> Time {
        if self.ended.is_none() && self.strict.has_datagram() { self.free_at } else { self.next_timer() }
    }

    fn next_timer(&self) -> Time {
        if self.ended.is_some() {
            return Time::NEVER;
        }
        let cue = self.script.last().map_or(Time::NEVER, |cue| cue.0);
        self.phase_deadline()
            .min(self.next_send())
            .min(cue)
            .min(self.strict.silence_deadline())
            .max(self.free_at)
    }

    /// Between seals, sends are evenly spread, and a stalled peer keeps sending at the full rate.
    fn next_send(&self) -> Time {
        let period = self.strict.send_period();
        let next = self.last_send + period;
        let seal_is_near =
            !matches!(self.phase, Phase::Stalled(_)) && next + period / 2 > self.schedule.due();
        if seal_is_near { Time::NEVER } else { next }
    }

    /// Does what is due, which is at most one tick. `clock` is read again after a tick, to measure it.
    pub fn handle_wake(&mut self, clock: impl Fn() -> Time) {
        let now = clock();
        self.notice_oversleep(now);
        self.follow_script(now);
        if self.ended.is_some() || now < self.free_at {
            return;
        }
        self.free_at = now;
        self.warm_up(now);
        while let Some(silent) = self.strict.watch_silence(now, &mut self.log) {
            self.handle_departure(now, silent, EndReason::Timeout);
            if self.ended.is_some() {
                return;
            }
        }
        if now >= self.next_report {
            self.report_traffic(now);
        }
        let sealed = self.advance(now, clock);
        if sealed || now >= self.next_send() {
            self.strict.send_to_all();
            self.last_send = now;
        }
        self.report_mismatch(now);
    }

    /// `arrived` is when the datagram came, not when we got to it.
    pub fn handle_datagram(&mut self, arrived: Time, from: PeerId, payload: &[u8]) -> Verdict {
        self.notice_oversleep(arrived);
        let timed = self.thawed.is_none_or(|thawed| !(thawed - THAW..thawed + THAW).contains(&arrived));
        let position = (arrived >= self.start).then(|| self.position(arrived));
        let logged = self.log.len();
        let verdict = self.strict.handle_datagram(
            Arrival { from, at: arrived, timed, position },
            payload,
            &mut self.log,
        );
        match verdict {
            Verdict::Replayed => self.refused.replayed += 1,
            Verdict::Malformed => self.refused.malformed += 1,
            Verdict::Taken { .. } | Verdict::Ignored => {}
        }
        if self.ended.is_some() {
            // Stragglers count as received, and for nothing else.
            self.log.truncate(logged);
        } else {
            self.notice_commands(arrived);
        }
        verdict
    }

    /// Datagrams that the driver refused before they got here.
    pub fn handle_refused(&mut self, malformed: u64, stranger: u64) {
        self.refused.malformed += malformed;
        self.refused.stranger += stranger;
    }

    pub fn handle_command(&mut self, issued: Time, bytes: Vec<u8>) {
        self.strict.issue_command(issued, bytes);
    }

    pub fn handle_change(&mut self, now: Time, change: Change) {
        if self.ended.is_none() {
            self.log.push_back((now, Kind::Request { change: Box::new(change) }));
            self.strict.issue_change(change);
        }
    }

    /// A neighbour has gone for good.
    pub fn handle_departure(&mut self, now: Time, other: PeerId, reason: EndReason) {
        if self.strict.play_on_without(other, reason) {
            self.notice_commands(now);
        } else {
            self.stop(now, reason);
        }
    }

    /// Runs and sends nothing more. Datagrams in flight are still counted until `finish`.
    pub fn stop(&mut self, now: Time, reason: EndReason) {
        if self.ended.is_none() {
            self.ended = Some((now, reason));
            self.report_open_stall(now);
        }
    }

    /// Records the last events of a peer that has stopped.
    pub fn finish(&mut self) {
        let Some((end, reason)) = self.ended else { return };
        self.report_traffic(end);
        self.report_mismatch(end);
        if !self.mismatch_reported {
            // No check has vouched for these, and the analysis may yet find that they differ.
            self.report_snapshots(end, self.strict.agreed());
        }
        self.log.push_back((end, Kind::Finished { reason }));
    }

    /// Writes the next datagram into `out` and says whom it is for.
    pub fn poll_send(&mut self, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if self.ended.is_some() || now < self.free_at {
            return None;
        }
        self.strict.poll_send(now, self.position(now), self.work_meter.mean(), out)
    }

    pub fn poll_event(&mut self) -> Option<(Time, Kind)> {
        self.log.pop_front()
    }

    fn position(&self, time: Time) -> Span {
        let stalled = matches!(self.phase, Phase::Stalled(_));
        self.schedule.position(time, if stalled { Span::ZERO } else { self.pacer.slack() })
    }

    fn follow_script(&mut self, now: Time) {
        while let Some((at, cue)) = self.script.pop_if(|cue| cue.0 <= now) {
            match cue {
                Cue::Away { why, until } => {
                    let from = at.max(self.free_at);
                    if until > from && self.ended.is_none() {
                        self.log.push_back((from, Kind::Away { why, span_ns: until - from }));
                        self.free_at = until;
                    }
                }
                Cue::Change(change) => self.handle_change(now, change),
                Cue::Leave => self.stop(now, EndReason::PeerLeft),
            }
        }
    }

    fn notice_oversleep(&mut self, now: Time) {
        if now - self.free_at <= OVERSLEEP {
            return;
        }
        let deadline = self.next_timer();
        let span_ns = now - deadline;
        if span_ns > OVERSLEEP {
            self.log.push_back((deadline, Kind::Away { why: Absence::Overslept, span_ns }));
            self.strict.excuse_silence(now, span_ns);
            self.bot.skip_to(now);
            self.thawed = Some(now);
            self.free_at = now;
        }
    }

    fn warm_up(&mut self, now: Time) {
        if self.warm.take_if(|warm| now >= *warm).is_some() {
            self.strict.count_loss_for(self.segment);
        }
    }

    fn report_traffic(&mut self, now: Time) {
        self.next_report = now + REPORT_EVERY;
        self.strict.report_traffic(now, &mut self.log);
        if self.refused.total() > 0 {
            self.log.push_back((now, Kind::Refused(self.refused)));
        }
    }

    /// Once this peer has run the ticks in question, records their states.
    fn report_mismatch(&mut self, now: Time) {
        let Some(mismatch) = self.strict.mismatch().filter(|found| found.to < self.tick) else { return };
        if !std::mem::replace(&mut self.mismatch_reported, true) {
            self.log.push_back((now, Kind::Mismatch { tick: mismatch.to, at_tick: self.tick - 1 }));
            // Later states too: the other side may have learnt of it later, and have no others left.
            self.report_snapshots(now, mismatch.from);
        }
    }

    fn report_snapshots(&mut self, now: Time, from: Tick) {
        for (tick, state) in self.history.kept_from(from) {
            self.log.push_back((now, Kind::Snapshot { tick, fields: self.game.fields(state) }));
        }
    }
}
