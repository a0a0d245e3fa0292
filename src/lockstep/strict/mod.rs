//! The strict protocol: a tick runs only with every peer's commands for it, so timing cannot desync it.
//!
//! Peers form a star. A joiner's only neighbour is the host, which relays the other streams.

mod arrivals;
mod auto;
mod receive;
mod send;
mod stream;

pub use receive::Arrival;
pub use stream::{Body, Entry};

use super::checks::{Checks, Mismatch};
use super::echoes::Echoes;
use super::wire::short_hash;
use crate::drift::{Lead, Reading};
use crate::event::{Bytes, EndReason, Hash, Kind, Log, ROOM};
use crate::settings::{Change, Settings};
use crate::units::{HOST, MAX_PEERS, PeerId, Span, Tick, Time};
use arrivals::Arrivals;
use auto::AutoDelay;
use std::collections::VecDeque;
use stream::Stream;

/// How overdue a neighbour's datagrams are when the run counts as paused.
const PAUSE_AFTER: Span = Span::secs(1);

/// A peer that we exchange datagrams with.
struct Neighbour {
    id: PeerId,
    /// How many entries of each stream it has.
    acked: [u64; MAX_PEERS],
    /// How many entries of each stream it knows us to have.
    settled: [u64; MAX_PEERS],
    arrivals: Arrivals,
    echoes: Echoes,
    lead: Lead,
    work: Span,
    /// The datagram that `lead` and `work` were last told by.
    newest_pace: u64,
    /// The automatic delay that it needs, if it has said.
    wish: Option<u32>,
    last_heard: Time,
    paused: bool,
    gone: bool,
    bytes_sent: u64,
    outgoing: send::Outgoing,
}

pub struct Strict {
    me: PeerId,
    settings: Settings,
    streams: Vec<Stream>,
    neighbours: Vec<Neighbour>,
    checks: Checks,
    /// What was issued since the last seal.
    unsealed: Vec<Body>,
    /// Our commands that someone may still lack: entry number, command number, time sent.
    undelivered: VecDeque<(u64, u64, Time)>,
    commands_issued: u64,
    check_gap: Option<Span>,
    auto: AutoDelay,
    /// The host has moved the automatic delay, and the move has yet to take effect.
    is_moving: bool,
}

impl Strict {
    /// `starts` says when each peer begins, so that nobody counts as silent before then.
    pub fn new(me: PeerId, starts: &[Time], settings: Settings) -> Self {
        let neighbour = |id: PeerId| Neighbour {
            id,
            acked: [0; MAX_PEERS],
            settled: [0; MAX_PEERS],
            arrivals: Arrivals::new(),
            echoes: Echoes::default(),
            lead: Lead::default(),
            work: Span::ZERO,
            newest_pace: 0,
            wish: None,
            last_heard: starts[id].max(starts[me]),
            paused: false,
            gone: false,
            bytes_sent: 0,
            outgoing: send::Outgoing::default(),
        };
        Self {
            me,
            settings,
            streams: starts.iter().map(|_| Stream::new(settings.delay_ticks.into())).collect(),
            neighbours: (0..starts.len()).filter(|&id| (id == HOST) != (me == HOST)).map(neighbour).collect(),
            checks: Checks::default(),
            unsealed: Vec::with_capacity(ROOM),
            undelivered: VecDeque::with_capacity(ROOM),
            commands_issued: 0,
            check_gap: None,
            auto: AutoDelay::default(),
            is_moving: false,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Call this between two ticks, for the changes that the first of them held.
    pub fn apply(&mut self, change: &Change) {
        self.settings.apply(change);
        self.is_moving &= !change.is_automatic();
        if !self.settings.auto_delay {
            self.auto.forget();
            self.neighbours.iter_mut().for_each(|other| other.wish = None);
        }
    }

    /// Takes the need of the ticks that have become complete by `now`.
    fn measure_need(&mut self, now: Time) {
        if self.settings.auto_delay {
            let end = self.streams.iter().map(Stream::sealed).min().unwrap_or(0);
            self.auto.complete(now, end, self.settings.interval.span(), self.settings.delay_ticks);
        }
    }

    /// The host moves the delay to the largest wish.
    fn follow_wishes(&mut self) {
        let Settings { interval, delay_ticks, .. } = self.settings;
        let wishes = self.present().map(|other| other.wish).chain([self.auto.wish(interval.span())]);
        let wanted = wishes.map(|wish| wish.unwrap_or(delay_ticks)).max();
        if self.me == HOST && !self.is_moving && wanted != Some(delay_ticks) {
            self.is_moving = true;
            self.issue_change(Change { delay_ticks: wanted, auto_delay: Some(true), ..Change::default() });
        }
    }

    fn present(&self) -> impl Iterator<Item = &Neighbour> + Clone {
        self.neighbours.iter().filter(|neighbour| !neighbour.gone)
    }

    /// Whether this peer passes commands on between others.
    pub fn relays(&self) -> bool {
        self.present().count() > 1
    }

    /// The time between datagrams. Very long ticks still send every second, as a sign of life.
    pub fn send_period(&self) -> Span {
        (self.settings.interval.span() / self.settings.sends_per_tick.into()).min(Span::secs(1))
    }

    /// How many of our own entries are being held.
    pub fn backlog(&self) -> usize {
        self.unsealed.len() + self.streams[self.me].held()
    }

    pub fn issue_command(&mut self, at: Time, bytes: Bytes) {
        self.unsealed.push(Body::Command { issued_tick: 0, issued_at: Some(at), bytes });
    }

    pub fn issue_change(&mut self, change: Change) {
        self.unsealed.push(Body::change(change));
    }

    /// `tick` is due: seals what was issued for `tick` + delay, and sends it.
    pub fn seal(&mut self, now: Time, tick: Tick, log: &mut Log) {
        let meant_for = tick + Tick::from(self.settings.delay_ticks);
        if self.settings.auto_delay {
            self.follow_wishes();
            self.auto.sealed(now, meant_for);
        }
        let stream = &mut self.streams[self.me];
        // Just after the delay has been cut, that tick is sealed already.
        let target_tick = meant_for.max(stream.sealed());
        for mut body in self.unsealed.drain(..) {
            if let Body::Command { issued_tick, .. } = &mut body {
                *issued_tick = tick;
                self.undelivered.push_back((stream.count(), self.commands_issued, now));
                log.push_back((now, Kind::Issued { number: self.commands_issued, tick, target_tick }));
                self.commands_issued += 1;
            }
            stream.push(Entry { tick: target_tick, body });
        }
        stream.seal(meant_for + 1);
        self.measure_need(now);
        self.send_to_all();
    }

    /// A peer whose commands for `tick` are not here. A joiner is named before the host that relays it.
    pub fn missing(&self, tick: Tick) -> Option<PeerId> {
        self.streams.iter().rposition(|stream| stream.sealed() <= tick)
    }

    /// Hands over the entries of `tick`, in order of peer and then of issue. None may be missing.
    pub fn run(&mut self, tick: Tick, mut each: impl FnMut(PeerId, &Body)) {
        for issuer in 0..self.streams.len() {
            while let Some(entry) = self.streams[issuer].run_next(tick) {
                each(issuer, &entry.body);
            }
            let acknowledged = self.acknowledged_by_all(issuer);
            self.streams[issuer].trim(acknowledged.unwrap_or(u64::MAX));
        }
    }

    /// Whether the entries of `issuer` go from us to `other`.
    fn passes(&self, issuer: PeerId, other: PeerId) -> bool {
        issuer == self.me || (self.me == HOST && issuer != other)
    }

    /// How many of this issuer's entries have reached all whom we pass them to, if there are any.
    fn acknowledged_by_all(&self, issuer: PeerId) -> Option<u64> {
        self.present().filter(|other| self.passes(issuer, other.id)).map(|other| other.acked[issuer]).min()
    }

    /// `hash` is of the state after `tick`, which is a check.
    pub fn check(&mut self, tick: Tick, hash: Hash) {
        self.checks.add_ours(tick, short_hash(hash));
    }

    pub fn mismatch(&self) -> Option<Mismatch> {
        self.checks.mismatch
    }

    /// The last tick known to agree with every neighbour, or 0.
    pub fn agreed(&self) -> Tick {
        self.neighbours.iter().map(|other| self.checks.agreed_with(other.id)).min().unwrap_or(0)
    }

    /// What drift control needs for one tick.
    pub fn take_reading(&mut self) -> Reading {
        let total = self.present().fold(Span::ZERO, |total, other| total + other.lead.lead());
        Reading {
            lead: total / self.present().count().max(1) as i64,
            work: self.present().fold(Span::ZERO, |most, other| most.max(other.work)),
            check_gap: self.check_gap.take(),
        }
    }

    /// `other` has left. Says whether the rest can play on, which they do from the first tick for
    /// which the host lacks its commands: nobody else can have run that one.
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

    /// The silences after which the run is paused, and after which it ends.
    fn patience(&self) -> (Span, Span) {
        (self.send_period() + PAUSE_AFTER, self.settings.timeout.0.max(self.send_period() * 3))
    }

    /// When `watch_silence` next has something to do.
    pub fn silence_deadline(&self) -> Time {
        let (pause, timeout) = self.patience();
        let deadline =
            |other: &Neighbour| other.last_heard + if other.paused { timeout } else { pause.min(timeout) };
        self.present().map(deadline).min().unwrap_or(Time::NEVER)
    }

    /// Records pauses, and names a neighbour that has timed out.
    pub fn watch_silence(&mut self, now: Time, log: &mut Log) -> Option<PeerId> {
        let (pause, timeout) = self.patience();
        for other in self.neighbours.iter_mut().filter(|other| !other.gone) {
            if !other.paused && now - other.last_heard >= pause {
                other.paused = true;
                log.push_back((now, Kind::Pause { other: other.id }));
            }
        }
        self.present().find(|other| now - other.last_heard >= timeout).map(|other| other.id)
    }

    /// This process was not running for `span`, so it cannot say that anyone was silent.
    pub fn excuse_silence(&mut self, now: Time, span: Span) {
        for other in &mut self.neighbours {
            other.last_heard = other.last_heard.max((other.last_heard + span).min(now));
        }
    }

    /// From now on, datagrams count toward the loss of `segment`.
    pub fn count_loss_for(&mut self, segment: usize) {
        self.neighbours.iter_mut().for_each(|other| other.arrivals.count_for(segment));
    }

    pub fn report_traffic(&mut self, now: Time, log: &mut Log) {
        for other in &mut self.neighbours {
            let (packets, bytes) = (other.echoes.next_number(), other.bytes_sent);
            log.push_back((now, Kind::Sent { other: other.id, packets, bytes }));
            other.arrivals.report(other.id, |kind| log.push_back((now, kind)));
        }
    }
}
