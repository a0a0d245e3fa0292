//! One participant in a lockstep run: a game, a pacer and a protocol.
//!
//! A driver feeds the peer through `handle_*`, takes its output through `poll_*`, and does the waiting. Simulated and
//! live runs use this same code, so a prediction is about the code that was measured.

use crate::engine::pacer::{Frame, Pacer, Schedule};
use crate::engine::protocol::{self, MainLoop, OverKcp, Reception};
use crate::engine::stepper::{Bot, BotSettings, History, PlannedAction, Setup, Stepper};
use crate::game::Rules;
use crate::model::event::{Absence, Bytes, Condition, EndReason, Kind, Log, QUEUE_CAPACITY, Refused};
use crate::model::settings::{Change, Transport};
use crate::model::units::{Exact, PeerId, Span, Tick, Time};

/// How often a peer records its packet and byte counts.
const REPORT_EVERY: Span = Span::millis(500);
/// A wake-up that is later than this is recorded as a freeze. A shorter delay is blamed on the timer.
const FREEZE_THRESHOLD: Span = Span::millis(50);
/// A packet whose arrival is timestamped within this time of the moment when a frozen peer resumed may really have
/// arrived earlier, and waited in the socket.
const RESUME_MARGIN: Span = Span::millis(20);
/// How often a peer wakes while it waits for a display or timer callback. Without these wake-ups, a frozen process
/// would look the same as a display that has stopped calling.
const HEARTBEAT: Span = Span::millis(40);

/// One participant in a lockstep run, as a state machine that does no I/O. Its caller, the *driver*, does the waiting
/// and carries the packets, in real or simulated time. All times are on the peer's own clock.
pub struct Peer<G> {
    stepper: Stepper<G>,
    main_loop: Box<dyn MainLoop<G>>,
    /// What stands between the main loop and its datagrams under `transport = "kcp"`.
    kcp: Option<OverKcp>,
    /// False on a dedicated host, which issues no commands.
    plays: bool,
    /// The profile's planned actions that have yet to happen, latest first, so that the next can be popped.
    script: Vec<(Time, PlannedAction)>,
    /// When the packet and byte counts are next recorded.
    next_report: Time,
    /// A wake-up that is later than this is recorded as a freeze.
    freeze_threshold: Span,
    /// When the peer last came back from a freeze or from the background.
    resumed_at: Option<Time>,
    /// When the real display or timer last called back.
    last_callback: Time,
    /// When the system moved the app to the background. `None` while it is in the foreground.
    background_since: Option<Time>,
    /// How many datagrams have been refused, by reason.
    refused: Refused,
    /// Whether the desync that the protocol found by comparing state hashes has been recorded. It is recorded only
    /// once.
    mismatch_reported: bool,
    /// The desync that the caller has reported through `handle_divergence`, if any.
    divergence: Option<Divergence>,
    /// When and why the peer stopped. `None` while it is running.
    ended: Option<(Time, EndReason)>,
}

/// A desync that was found outside the protocol, by comparing the state hashes in the peers' recorded events.
#[derive(Clone, Copy)]
struct Divergence {
    /// The tick after which the hashes differ.
    tick: Tick,
    /// Whether this peer has recorded its states from around that tick.
    is_recorded: bool,
}

impl<G: Rules> Peer<G> {
    pub fn new(mut setup: Setup, pacer: Box<dyn Pacer>, game: G) -> Self {
        let start = setup.starts[setup.me];
        let history = History::new(setup.settings.history_ticks, &game);
        let plays = setup.plays();
        let habits = if plays { std::mem::take(&mut setup.habits) } else { BotSettings::default() };
        let mut stepper = Stepper {
            game,
            pacer,
            schedule: Schedule::new(start, setup.settings.interval),
            history,
            bot: Bot::new(habits, setup.seed, setup.me, start),
            log: Log::with_capacity(QUEUE_CAPACITY),
            start,
            work: setup.work,
            check_work: setup.check_work,
            tick: Tick::ZERO,
            segment: 0,
            datagram_bytes: setup.settings.datagram_bytes,
            frame: Frame::default(),
            idle_since: start,
            free_at: start,
        };
        let main_loop = protocol::start(&setup, &mut stepper);
        let kcp = (setup.settings.transport == Transport::Kcp).then(|| OverKcp::new(&setup));
        let mut script = setup.script;
        script.sort_by_key(|&(at, _)| at);
        script.reverse();
        Self {
            stepper,
            main_loop,
            kcp,
            plays,
            script,
            next_report: start + REPORT_EVERY,
            freeze_threshold: FREEZE_THRESHOLD,
            resumed_at: None,
            last_callback: start,
            background_since: None,
            refused: Refused::default(),
            mismatch_reported: false,
            divergence: None,
            ended: None,
        }
    }

    pub fn game(&self) -> &G {
        &self.stepper.game
    }

    /// The number of ticks that this peer has run.
    pub fn ticks(&self) -> u64 {
        self.stepper.tick.0
    }

    /// Why the peer stopped, or `None` if it is still running.
    pub fn ended(&self) -> Option<EndReason> {
        self.ended.map(|(_, reason)| reason)
    }

    /// Whether an arriving packet could make `poll_deadline` earlier. If so, the caller has to stop waiting when a
    /// packet arrives.
    pub fn wakes_on_packets(&self) -> bool {
        self.main_loop.wakes_on_packets() || self.kcp.is_some()
    }

    /// Whether the time of the next frame is unknown until a real display or timer calls back.
    pub fn awaits_callback(&self) -> bool {
        self.is_active() && self.main_loop.awaits_callback()
    }

    /// The tick interval that the pacer is being asked for, including any adjustment for drift or catching up.
    pub fn asked_interval(&self) -> Exact {
        self.stepper.schedule.asked()
    }

    /// Stops wake-ups that are up to `lateness` late from being recorded as freezes, for a caller that cannot wake the
    /// peer on time. The threshold never drops below its default of 50 ms.
    pub fn allow_lateness(&mut self, lateness: Span) {
        self.freeze_threshold = lateness.max(FREEZE_THRESHOLD);
    }

    /// The peer whose commands this peer is stalled on, if the stall has lasted long enough to count as a pause.
    pub fn long_overdue(&self, now: Time) -> Option<PeerId> {
        self.main_loop.long_overdue(now)
    }

    fn is_active(&self) -> bool {
        self.ended.is_none() && self.background_since.is_none()
    }

    /// The time at which `handle_wake` next has to be called. It may be in the past.
    pub fn poll_deadline(&self) -> Time {
        if self.is_active() && self.main_loop.has_backlog() {
            self.stepper.free_at
        } else {
            self.next_timer()
        }
    }

    /// The time at which the peer would wake for its next frame, ignoring any earlier wake-up to send packets.
    pub fn frame_deadline(&self) -> Time {
        self.main_loop.frame_deadline(&self.stepper)
    }

    /// The time of the next timed wake-up: for the protocol, for an action that the profile plans, or for the periodic
    /// wake-up while a callback is awaited. It is never before the thread has finished its current work.
    fn next_timer(&self) -> Time {
        if !self.is_active() {
            return Time::NEVER;
        }
        let mut next = self.script.last().map_or(Time::NEVER, |&(at, _)| at);
        if let Some(kcp) = &self.kcp {
            next = next.min(kcp.deadline());
        }
        if self.main_loop.awaits_callback() {
            next = next.min(self.stepper.free_at.max(self.last_callback) + HEARTBEAT);
        }
        self.main_loop.deadline(&self.stepper).min(next).max(self.stepper.free_at)
    }

    /// Does the work that is due, which is at most one new tick. `clock` is read again after each tick, to measure its cost.
    pub fn handle_wake(&mut self, clock: impl Fn() -> Time) {
        let now = clock();
        self.notice_oversleep(now);
        self.follow_script(now);
        if !self.is_active() || now < self.stepper.free_at {
            return;
        }
        self.stepper.free_at = now;
        if now >= self.next_report {
            self.report_traffic(now);
        }
        match self.main_loop.wake(&mut self.stepper, now, &clock) {
            Some(reason) => self.stop(now, reason),
            None if self.stepper.game.has_failed() => self.stop(now, EndReason::Torn),
            None => self.report_mismatch(now),
        }
        if let Some(kcp) = &mut self.kcp {
            kcp.follow_segments(now, self.stepper.segment, &mut self.stepper.log);
        }
    }

    /// Tells a native pacer that its display refreshed, or that its `Sleep(1)` returned, at `time`.
    pub fn handle_callback(&mut self, now: Time, time: Time) {
        self.notice_oversleep(now);
        self.last_callback = now;
        self.stepper.pacer.handle_callback(time);
        if self.main_loop.awaits_callback() {
            self.main_loop.set_next_frame(self.stepper.end_frame(self.stepper.idle_since));
        }
    }

    /// Records a change in the device's state, such as its temperature or whether the app is in the background. While
    /// the app is in the background, the peer neither runs ticks nor sends, as if the system had suspended it.
    pub fn handle_condition(&mut self, time: Time, condition: Condition) {
        if self.ended.is_some() {
            return;
        }
        if condition.background {
            self.background_since.get_or_insert(time.max(self.stepper.free_at));
        } else {
            self.leave_background(time);
        }
        self.stepper.log.push_back((time, Kind::Condition(condition)));
    }

    fn leave_background(&mut self, now: Time) {
        if let Some(since) = self.background_since.take().filter(|&since| since < now) {
            self.resume_after(Absence::Background, since, now);
        }
    }

    /// Passes a received datagram or TCP message to the protocol. `arrived` is when the packet reached this device, not
    /// when the caller got to it.
    pub fn handle_packet(&mut self, arrived: Time, from: PeerId, payload: &[u8]) -> Reception {
        self.notice_oversleep(arrived);
        let timed = !self.may_have_waited(arrived);
        let logged = self.stepper.log.len();
        let reception = match &mut self.kcp {
            Some(kcp) => kcp.receive(&mut *self.main_loop, &mut self.stepper, arrived, timed, from, payload),
            None => self.main_loop.receive(&mut self.stepper, arrived, timed, from, payload),
        };
        self.refused.replayed += u64::from(reception == Reception::Replayed);
        self.refused.malformed += u64::from(reception == Reception::Malformed);
        if self.ended.is_some() {
            // A packet that arrives after the end still counts as received, but must add no events to the record.
            self.stepper.log.truncate(logged);
        }
        reception
    }

    /// Whether a packet stamped `arrived` may have waited in the socket while the peer was frozen or in the background.
    /// Such a time stamp is too late to measure the link by.
    pub fn may_have_waited(&self, arrived: Time) -> bool {
        self.background_since.is_some()
            || self.resumed_at.is_some_and(|resumed_at| {
                (resumed_at - RESUME_MARGIN..resumed_at + RESUME_MARGIN).contains(&arrived)
            })
    }

    /// Adds to this peer's recorded events one that the caller observed and the peer itself could not.
    pub fn handle_event(&mut self, time: Time, kind: Kind) {
        self.stepper.log.push_back((time, kind));
    }

    /// Adds to the counts of datagrams that the caller refused before they reached the peer: `malformed` ones, and
    /// `stranger` ones, which did not come from a paired device.
    pub fn handle_refused(&mut self, malformed: u64, stranger: u64) {
        self.refused.malformed += malformed;
        self.refused.stranger += stranger;
    }

    /// Queues a command that the player issued at `issued`. The main loop picks it up when it next polls for input.
    /// A host that does not play ignores it.
    pub fn handle_command(&mut self, issued: Time, bytes: Bytes) {
        if self.plays {
            self.stepper.bot.add_player_command(issued, bytes);
        }
    }

    /// Requests a change of settings. The protocol decides the tick on which it takes effect for all peers.
    pub fn handle_change(&mut self, now: Time, change: Change) {
        if self.ended.is_none() {
            self.stepper.log.push_back((now, Kind::Request { change: Box::new(change) }));
            self.main_loop.want_change(change);
        }
    }

    /// Tells the peer that the peers' recorded state hashes differ on `tick`, so that it promptly records the game
    /// states that it has saved from around that tick. The protocol's own comparison of hashes may come after those
    /// states have been overwritten, or miss a difference that later disappears.
    pub fn handle_divergence(&mut self, tick: Tick) {
        self.divergence.get_or_insert(Divergence { tick, is_recorded: false });
    }

    /// Tells the peer that the connection which carries the protocol's messages has broken.
    pub fn handle_broken_connection(&mut self, now: Time) {
        if self.ended.is_none() {
            self.main_loop.break_connection(&mut self.stepper, now, false);
        }
    }

    /// Tells the peer that `other` has left for good. This peer stops too, unless the rest can play on.
    pub fn handle_departure(&mut self, now: Time, other: PeerId, reason: EndReason) {
        if !self.main_loop.play_on_without(&self.stepper, now, other, reason) {
            self.stop(now, reason);
        }
    }

    /// Tells the host that `other` has been started again and takes its seat back. Returns false if the protocol does
    /// not allow that, or if that peer has left for good.
    pub fn handle_return(&mut self, now: Time, other: PeerId) -> bool {
        if self.ended.is_some() {
            return false;
        }
        self.report_traffic(now);
        if !self.main_loop.readmit(&mut self.stepper, now, other) {
            return false;
        }
        if let Some(kcp) = &mut self.kcp {
            kcp.restart(other);
        }
        self.stepper.log.push_back((now, Kind::Rejoined { other }));
        true
    }

    /// Stops the peer from running ticks and sending. Datagrams still in flight are counted until `finish` is called.
    pub fn stop(&mut self, now: Time, reason: EndReason) {
        if self.ended.is_none() {
            self.leave_background(now);
            self.ended = Some((now, reason));
            self.main_loop.report_open_stall(&mut self.stepper, now);
        }
    }

    /// Records the last events of a peer that has stopped.
    pub fn finish(&mut self) {
        let Some((end, reason)) = self.ended else { return };
        self.report_traffic(end);
        self.report_mismatch(end);
        if !self.mismatch_reported {
            // No check has confirmed the latest states, and the analysis may yet find that they differ.
            self.report_snapshots(end, self.main_loop.agreed());
        }
        self.stepper.log.push_back((end, Kind::Finished { reason }));
    }

    /// Writes the next packet to send into `out` and returns its recipient, or `None` if there is nothing to send.
    pub fn poll_send(&mut self, now: Time, out: &mut Vec<u8>) -> Option<PeerId> {
        if !self.is_active() {
            return None;
        }
        match &mut self.kcp {
            Some(kcp) => kcp.poll_send(&mut *self.main_loop, &self.stepper, now, out),
            None => self.main_loop.poll_send(&self.stepper, now, out),
        }
    }

    /// Takes the oldest event that the peer has recorded and the caller has not yet collected.
    pub fn poll_event(&mut self) -> Option<(Time, Kind)> {
        self.stepper.log.pop_front()
    }

    /// Carries out the profile's planned actions that are due by `now`.
    fn follow_script(&mut self, now: Time) {
        while let Some((at, cue)) = self.script.pop_if(|(at, _)| *at <= now && self.ended.is_none()) {
            match cue {
                PlannedAction::Away { why, until } => {
                    let from = at.max(self.stepper.free_at);
                    if until > from {
                        self.stepper.log.push_back((from, Kind::Away { why, span_ns: until - from }));
                        self.main_loop.go_away(&mut self.stepper, why, until);
                    }
                }
                PlannedAction::Change(change) => self.handle_change(now, change),
                PlannedAction::Leave => self.stop(now, EndReason::PeerLeft),
                PlannedAction::Break => self.main_loop.break_connection(&mut self.stepper, now, true),
            }
        }
    }

    /// Records a freeze if `now` is too far past the time at which the peer should have been woken.
    fn notice_oversleep(&mut self, now: Time) {
        if now - self.stepper.free_at <= self.freeze_threshold {
            return;
        }
        let deadline = self.next_timer();
        if now - deadline > self.freeze_threshold {
            self.resume_after(Absence::Overslept, deadline, now);
        }
    }

    /// Records that the peer did not run from `since` until `now`, and keeps that time from counting toward timeouts.
    fn resume_after(&mut self, why: Absence, since: Time, now: Time) {
        self.stepper.log.push_back((since, Kind::Away { why, span_ns: now - since }));
        self.main_loop.excuse_silence(now, now - since);
        self.stepper.bot.skip_to(now);
        self.stepper.free_at = self.stepper.free_at.max(now);
        self.resumed_at = Some(now);
    }

    fn report_traffic(&mut self, now: Time) {
        self.next_report = now + REPORT_EVERY;
        self.main_loop.report_traffic(now, &mut self.stepper.log);
        if let Some(kcp) = &mut self.kcp {
            kcp.report_traffic(now, &mut self.stepper.log);
        }
        if self.refused.total() > 0 {
            self.stepper.log.push_back((now, Kind::Refused(self.refused)));
        }
    }

    /// Records the game's states around a desync, once this peer has the final states of the ticks in question.
    fn report_mismatch(&mut self, now: Time) {
        if let Some(Divergence { tick, is_recorded: false }) = self.divergence
            && tick < self.stepper.history.end()
        {
            self.divergence = Some(Divergence { tick, is_recorded: true });
            self.report_snapshots(now, tick.saturating_sub(1));
        }
        let Some(mismatch) = self.main_loop.mismatch().filter(|found| found.to < self.stepper.history.end())
        else {
            return;
        };
        if !self.mismatch_reported {
            self.mismatch_reported = true;
            let at_tick = self.stepper.tick - 1;
            self.stepper.log.push_back((now, Kind::Mismatch { tick: mismatch.to, at_tick }));
            // Record later states too: the other peer may learn of the mismatch later, and have only those left.
            self.report_snapshots(now, mismatch.from);
        }
    }

    /// Records the fields of every saved state from tick `from` on.
    fn report_snapshots(&mut self, now: Time, from: Tick) {
        let Stepper { history, game, log, .. } = &mut self.stepper;
        for (tick, state) in history.kept_from(from) {
            log.push_back((now, Kind::Snapshot { tick, fields: game.fields(state) }));
        }
    }
}
