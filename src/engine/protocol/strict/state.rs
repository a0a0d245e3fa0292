//! One peer's state under the strict protocol. `send` and `receive` add the methods that write and read datagrams.

use super::drift::Reading;
use super::neighbour::Neighbour;
use super::stream::{Body, CommandStream, Entry};
use crate::engine::protocol::auto::AutoDelay;
use crate::engine::protocol::checks::{Checks, Mismatch, short_hash};
use crate::engine::protocol::traffic::{PAUSE_AFTER, report_link, send_period, timeout};
use crate::engine::stepper::Setup;
use crate::model::event::{Bytes, EndReason, Hash, Kind, Log, QUEUE_CAPACITY};
use crate::model::settings::{Change, DriftControl, Settings};
use crate::model::units::{HOST, PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// How far ahead of its only joiner a host that does not play seals its own ticks. Only a round trip longer than this
/// makes the joiner wait for it.
const DEDICATED_HOSTS_LEAD: Span = Span::secs(2);

/// One peer's state under the strict protocol: every peer's commands, and its links to its neighbours.
pub struct Strict {
    pub(super) me: PeerId,
    pub(super) settings: Settings,
    /// The time between sends under `settings`. It is kept because every wake-up and every datagram needs it.
    send_period: Span,
    /// How long a neighbour may be silent under `settings`.
    timeout: Span,
    /// Each peer's stream of commands, this peer's included, indexed by issuer.
    pub(super) streams: Vec<CommandStream>,
    pub(super) neighbours: Vec<Neighbour>,
    pub(super) checks: Checks,
    /// The commands and changes of settings that this peer has issued and `seal` has not yet assigned to a tick.
    unsealed: Vec<Body>,
    /// This peer's commands that some peer may still lack, oldest first.
    pub(super) undelivered: VecDeque<SentCommand>,
    commands_issued: u64,
    /// This peer's game time when a neighbour's state hash arrived, less the game time at which that was sent: the
    /// largest such gap since the last tick.
    pub(super) check_gap: Option<Span>,
    pub(super) auto: AutoDelay,
    /// Whether the host has issued a change of the automatic delay that has yet to take effect.
    delay_change_pending: bool,
    /// Whether this peer is a host that does not play.
    is_dedicated_host: bool,
}

/// One of this peer's commands whose delivery is being timed.
pub(super) struct SentCommand {
    /// The command's position among the entries of this peer's stream, which include changes of settings.
    pub entry: u64,
    /// The command's position among this peer's commands.
    pub number: u64,
    /// When the command was assigned to a tick and first sent.
    pub sent: Time,
}

impl Strict {
    pub fn new(setup: &Setup) -> Self {
        let Setup { me, ref starts, settings, .. } = *setup;
        Self {
            me,
            settings,
            send_period: send_period(&settings),
            timeout: timeout(&settings),
            streams: starts.iter().map(|_| CommandStream::new(settings.delay_ticks.into())).collect(),
            neighbours: PeerId::all(starts.len())
                .filter(|&id| (id == HOST) != (me == HOST))
                .map(|id| Neighbour::new(id, starts[id].max(starts[me])))
                .collect(),
            checks: Checks::default(),
            unsealed: Vec::with_capacity(QUEUE_CAPACITY),
            undelivered: VecDeque::with_capacity(QUEUE_CAPACITY),
            commands_issued: 0,
            check_gap: None,
            auto: AutoDelay::default(),
            delay_change_pending: false,
            is_dedicated_host: !setup.plays(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Applies a change of settings. Call this after the tick that carried the change, and before the next tick.
    pub fn apply(&mut self, change: &Change) {
        self.settings.apply(change);
        self.send_period = send_period(&self.settings);
        self.timeout = timeout(&self.settings);
        self.delay_change_pending &= !change.is_automatic();
        if !self.settings.auto_delay {
            self.auto.forget();
            for other in &mut self.neighbours {
                other.requested_delay_ticks = None;
            }
        }
    }

    /// If the command delay is automatic, tells its estimator for which ticks every peer's commands have arrived by
    /// `now`.
    pub(super) fn measure_need(&mut self, now: Time) {
        if self.settings.auto_delay {
            let end = self.streams.iter().map(CommandStream::sealed).min().unwrap_or(Tick::ZERO);
            let lead = if self.drifts_freely() { self.lead_over_slowest(self.me) } else { Span::ZERO };
            self.auto.complete(now, end, lead, self.settings.interval.span(), self.settings.delay_ticks);
        }
    }

    /// Whether the delay is automatic while drift control is off. A fast peer then runs ahead until it has used up any
    /// delay, and an automatic delay that mistook this for a slower link would rise for ever.
    pub(super) fn drifts_freely(&self) -> bool {
        self.settings.auto_delay && self.settings.drift_control == DriftControl::Off
    }

    /// How far this peer is ahead of the peer that is furthest behind, ignoring `except`. Never negative.
    pub(super) fn lead_over_slowest(&self, except: PeerId) -> Span {
        let others = self.present().filter(|other| other.id != except);
        others.map(|other| other.lead.lead() + other.lead_over_others).fold(Span::ZERO, Span::max)
    }

    /// On the host, changes the automatic delay to the largest that any peer has asked for.
    fn follow_delay_requests(&mut self) {
        let Settings { interval, delay_ticks, .. } = self.settings;
        let requests = self
            .present()
            .map(|other| other.requested_delay_ticks)
            .chain([self.auto.requested_ticks(interval.span())]);
        let wanted = requests.map(|request| request.unwrap_or(delay_ticks)).max();
        if self.me == HOST && !self.delay_change_pending && wanted != Some(delay_ticks) {
            self.delay_change_pending = true;
            self.issue_change(Change { delay_ticks: wanted, auto_delay: Some(true), ..Change::default() });
        }
    }

    /// The neighbours that have not left.
    pub(super) fn present(&self) -> impl Iterator<Item = &Neighbour> + Clone {
        self.neighbours.iter().filter(|neighbour| !neighbour.gone)
    }

    /// Whether this peer relays commands between others, which a host with two or more joiners does.
    pub fn relays(&self) -> bool {
        self.present().count() > 1
    }

    /// The time between sends. It is at most a second however long a tick is, so that the peer is known to be alive.
    pub fn send_period(&self) -> Span {
        self.send_period
    }

    /// How many of this peer's own commands and changes of settings are still held, because they have yet to run or be
    /// acknowledged.
    pub fn backlog(&self) -> usize {
        self.unsealed.len() + self.streams[self.me].held()
    }

    /// Queues a command that was issued at time `at`. The next call of `seal` decides on which tick it runs.
    pub fn issue_command(&mut self, at: Time, bytes: Bytes) {
        self.unsealed.push(Body::Command { issued_tick: Tick::ZERO, issued_at: Some(at), bytes });
    }

    /// Queues a change of settings, which travels to the other peers like a command.
    pub fn issue_change(&mut self, change: Change) {
        self.unsealed.push(Body::change(change));
    }

    /// Schedules everything issued since the last call to run on `tick` + the command delay. It then seals that later
    /// tick, which promises that this peer will add nothing to it, and starts sending. Call this when `tick` is due.
    pub fn seal(&mut self, now: Time, tick: Tick, log: &mut Log) {
        let meant_for = tick + u64::from(self.settings.delay_ticks);
        if self.settings.auto_delay {
            self.follow_delay_requests();
            self.auto.sealed(now, meant_for);
        }
        let stream = &mut self.streams[self.me];
        // Just after the delay has been shortened, that tick is already sealed, so use the first open one.
        let target_tick = meant_for.max(stream.sealed());
        for mut body in self.unsealed.drain(..) {
            if let Body::Command { issued_tick, .. } = &mut body {
                *issued_tick = tick;
                self.undelivered.push_back(SentCommand {
                    entry: stream.count(),
                    number: self.commands_issued,
                    sent: now,
                });
                log.push_back((
                    now,
                    Kind::Issued { number: self.commands_issued, tick, target_tick: Some(target_tick) },
                ));
                self.commands_issued += 1;
            }
            stream.push(Entry { tick: target_tick, body });
        }
        stream.seal(meant_for + 1);
        self.seal_ahead_of_joiners();
        self.measure_need(now);
        self.send_to_all();
    }

    /// On a host that does not play, seals every tick that any joiner has, so that nobody waits for the host's input.
    /// It cannot seal every tick for good, since it still has to issue changes of settings.
    fn seal_ahead_of_joiners(&mut self) {
        if !self.is_dedicated_host {
            return;
        }
        let furthest =
            self.present().map(|other| self.streams[other.id].sealed()).max().unwrap_or(Tick::ZERO);
        // With several joiners, the seal travels with the commands that each of them is waiting for anyway.
        let lead =
            if self.relays() { 0 } else { DEDICATED_HOSTS_LEAD.0 / self.settings.interval.span().0 + 1 };
        self.streams[HOST].seal(furthest.saturating_add(lead as u64).min(Tick::LIMIT));
    }

    /// Starts a send to every neighbour. `poll_send` then produces the datagrams.
    pub fn send_to_all(&mut self) {
        for index in 0..self.neighbours.len() {
            self.begin_send(index);
        }
    }

    /// On the host, starts sending to each joiner for which the other joiners' commands for another tick have all
    /// arrived. Waiting for the host's own next tick would add as much as one tick interval of delay between joiners.
    pub(super) fn relay(&mut self) {
        self.seal_ahead_of_joiners();
        for index in 0..self.neighbours.len() {
            if self.relayable(index) > self.neighbours[index].outgoing.relayed {
                self.begin_send(index);
            }
        }
    }

    /// The tick before which this peer has all the commands of every neighbour but the one at `index`, and so can relay
    /// them to it. 0 if there is no other neighbour.
    fn relayable(&self, index: usize) -> Tick {
        let to = self.neighbours[index].id;
        self.present()
            .filter(|other| other.id != to)
            .map(|other| self.streams[other.id].sealed())
            .min()
            .unwrap_or(Tick::ZERO)
    }

    fn begin_send(&mut self, index: usize) {
        let relayed = self.relayable(index);
        let other = &mut self.neighbours[index];
        if !other.gone {
            let is_sent_once = self.settings.transport.is_reliable();
            let first = if is_sent_once { other.outgoing.next_entry } else { other.acked };
            other.outgoing.begin(first, relayed);
        }
    }

    /// A peer whose commands for `tick` have not all arrived, or `None` if the tick can run. A joiner is named in
    /// preference to the host that relays it.
    pub fn missing(&self, tick: Tick) -> Option<PeerId> {
        self.streams.iter().rposition(|stream| stream.sealed() <= tick).map(PeerId)
    }

    /// Calls `each` for every command, change of settings and departure that is scheduled for `tick`, in order of peer
    /// and then of issue. Every peer's commands for the tick must have arrived.
    pub fn run(&mut self, tick: Tick, mut each: impl FnMut(PeerId, &Body)) {
        for issuer in PeerId::all(self.streams.len()) {
            while let Some(entry) = self.streams[issuer].run_next(tick) {
                each(issuer, &entry.body);
            }
            let acknowledged = self.acknowledged_by_all(issuer);
            self.streams[issuer].trim(acknowledged.unwrap_or(u64::MAX));
        }
    }

    /// Iterates over what has arrived for the ticks up to `last` that `run` has not been called for, in order of peer
    /// and then of issue. Each entry comes with its issuer and its number in that peer's stream.
    pub fn waiting(&self, last: Tick) -> impl Iterator<Item = (PeerId, u64, &Entry)> {
        PeerId::all(self.streams.len()).flat_map(move |issuer| {
            let entries = self.streams[issuer].waiting().take_while(move |(_, entry)| entry.tick <= last);
            entries.map(move |(number, entry)| (issuer, number, entry))
        })
    }

    /// Whether this peer sends the commands of peer `issuer` to peer `other`, either because they are its own or
    /// because it is the host and relays them.
    pub(super) fn passes(&self, issuer: PeerId, other: PeerId) -> bool {
        issuer == self.me || (self.me == HOST && issuer != other)
    }

    /// How many of the commands and other stream entries of peer `issuer` have been acknowledged by every neighbour
    /// that we send them to. `None` if we send them to nobody.
    pub(super) fn acknowledged_by_all(&self, issuer: PeerId) -> Option<u64> {
        self.present().filter(|other| self.passes(issuer, other.id)).map(|other| other.acked[issuer]).min()
    }

    /// Adds the hash of this peer's state after `tick`, to be sent to its neighbours and compared with theirs.
    pub fn check(&mut self, tick: Tick, hash: Hash) {
        self.checks.add_ours(tick, short_hash(hash));
    }

    pub fn mismatch(&self) -> Option<Mismatch> {
        self.checks.mismatch
    }

    /// The latest tick on which this peer's state is known to match every neighbour's, or 0 if there is none.
    pub fn agreed(&self) -> Tick {
        self.neighbours.iter().map(|other| self.checks.agreed_with(other.id)).min().unwrap_or(Tick::ZERO)
    }

    /// Gathers the measurements that drift control needs for one tick, and clears `check_gap` so that it is acted on
    /// only once.
    pub fn take_reading(&mut self) -> Reading {
        let total = self.present().fold(Span::ZERO, |total, other| total + other.lead.lead());
        Reading {
            lead: total / self.present().count().max(1) as i64,
            work: self.present().fold(Span::ZERO, |most, other| most.max(other.work)),
            check_gap: self.check_gap.take(),
        }
    }

    /// Handles the departure of `other`, and returns whether the remaining peers can play on. They drop it from the
    /// game starting at the first tick for which the host lacks its commands, since nobody else can have run that tick.
    pub fn play_on_without(&mut self, other: PeerId, reason: EndReason) -> bool {
        let relays = self.relays();
        let Some(leaver) = self.neighbours.iter_mut().find(|each| each.id == other && !each.gone) else {
            return true;
        };
        if relays {
            leaver.gone = true;
            self.checks.forget(other);
            let stream = &mut self.streams[other];
            stream.push(Entry { tick: stream.sealed(), body: Body::Leave(reason) });
            self.send_to_all();
        }
        relays
    }

    /// How long a silence or a stall has to last for the run to count as paused.
    pub fn pause_after(&self) -> Span {
        self.send_period() + PAUSE_AFTER
    }

    /// The earliest time at which a neighbour's silence becomes a pause or a timeout, for `watch_silence` to notice.
    pub fn silence_deadline(&self) -> Time {
        let pause = self.pause_after();
        let timeout = self.timeout;
        let deadline =
            |other: &Neighbour| other.last_heard + if other.paused { timeout } else { pause.min(timeout) };
        self.present().map(deadline).min().unwrap_or(Time::NEVER)
    }

    /// Records a pause for each neighbour that has newly fallen silent, and returns one that has timed out, if any.
    pub fn watch_silence(&mut self, now: Time, log: &mut Log) -> Option<PeerId> {
        let pause = self.pause_after();
        let timeout = self.timeout;
        let mut timed_out = None;
        for other in self.neighbours.iter_mut().filter(|other| !other.gone) {
            let silence = now - other.last_heard;
            if !other.paused && silence >= pause {
                other.paused = true;
                log.push_back((now, Kind::Pause { other: other.id }));
            }
            if silence >= timeout {
                timed_out.get_or_insert(other.id);
            }
        }
        timed_out
    }

    /// Extends the timeouts by `span`, a time in which this process did not run and so could not have heard anyone.
    pub fn excuse_silence(&mut self, now: Time, span: Span) {
        for other in &mut self.neighbours {
            other.last_heard = other.last_heard.max((other.last_heard + span).min(now));
        }
    }

    /// Starts new counts of packet loss for the datagrams from now on. `segment` is the index of the period between
    /// changes of settings that the counts are for.
    pub fn count_loss_for(&mut self, segment: usize) {
        for other in &mut self.neighbours {
            other.arrivals.count_for(segment);
        }
    }

    /// Records the counts of datagrams sent to and received from each neighbour.
    pub fn report_traffic(&mut self, now: Time, log: &mut Log) {
        for other in &mut self.neighbours {
            let packets = other.echoes.next_number();
            let sent = Kind::Sent { other: other.id, packets, bytes: other.bytes_sent };
            report_link(self.settings.transport, now, other.id, sent, &mut other.arrivals, log);
        }
    }
}
