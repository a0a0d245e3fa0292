//! Reading the strict protocol's datagrams. Each is validated whole first, so a malformed datagram changes nothing.

use super::state::Strict;
use super::wire::{self, Head, Item};
use crate::engine::protocol::checks::Mismatch;
use crate::engine::protocol::main_loop::Reception;
use crate::engine::transport::decode_change;
use crate::model::event::{Hash, Kind, Log};
use crate::model::settings::{COMMAND_BYTES, DELAY_TICKS};
use crate::model::units::{HOST, PeerId, Span, Time};

/// The largest counter that a datagram may carry. No real run gets near it, and the sum of two cannot overflow.
const MAX_COUNT: u64 = 1 << 60;
/// How many of a datagram's items are decoded only once.
const ITEMS_KEPT: usize = 12;

/// Who sent a datagram, and when it arrived.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub from: PeerId,
    pub at: Time,
    /// Whether `at` is good for measuring the link. False if the datagram may have waited in the socket.
    pub timed: bool,
    /// This peer's game time when the datagram arrived. `None` if this peer had not started.
    pub position: Option<Span>,
}

impl Strict {
    /// Validates a received datagram and, if it is well formed and not a replay, applies all of its items.
    pub fn handle_datagram(&mut self, arrival: Arrival, payload: &[u8], log: &mut Log) -> Reception {
        let Some(index) = self.neighbours.iter().position(|other| other.id == arrival.from && !other.gone)
        else {
            return Reception::Ignored;
        };
        let Some((head, mut rest)) = wire::read(payload) else { return Reception::Malformed };
        // The items are needed twice. Most datagrams have so few that all of them can be kept after one decoding.
        let mut first = [None; ITEMS_KEPT];
        let mut count = 0;
        while count < ITEMS_KEPT
            && let Some(item) = rest.next()
        {
            first[count] = item;
            count += 1;
        }
        let items = first[..count].iter().copied().chain(rest);
        if head.number.max(head.position_us) > MAX_COUNT || !self.is_well_formed(arrival.from, items.clone())
        {
            return Reception::Malformed;
        }
        if !self.neighbours[index].arrivals.admit(head.number) {
            return Reception::Replayed;
        }
        let earliness = self.read_head(index, arrival, head, log);
        let newest = self.neighbours[index].arrivals.is_newest(head.number);
        self.read_items(index, arrival, head, earliness, items.flatten(), log);
        self.measure_need(arrival.at);
        self.relay();
        Reception::Taken { newest }
    }

    /// Whether every item can be decoded, is within its limits, and is one that peer `from` may send.
    fn is_well_formed<'a>(&self, from: PeerId, mut items: impl Iterator<Item = Option<Item<'a>>>) -> bool {
        let count_of = |issuer: u8| self.streams.get(usize::from(issuer)).map(|stream| stream.count());
        let mut in_stream = false;
        items.all(|item| match item {
            None => false,
            Some(Item::Pace { .. } | Item::Echo { .. } | Item::Check { .. } | Item::Mismatch { .. }) => true,
            Some(Item::Quiet { issuer, count, .. }) => {
                !self.passes(issuer.into(), from) && count_of(issuer) >= Some(count)
            }
            Some(Item::DelayRequest { delay_ticks }) => DELAY_TICKS.contains(&u32::from(delay_ticks)),
            Some(Item::HostLead { .. }) => from == HOST,
            Some(Item::Ack { issuer, count }) => {
                self.passes(issuer.into(), from) && count_of(issuer) >= Some(count)
            }
            Some(Item::Delivered { count }) => from == HOST && count <= self.streams[self.me].count(),
            Some(Item::Stream { issuer, first }) => {
                in_stream = true;
                count_of(issuer).is_some() && !self.passes(issuer.into(), from) && first <= MAX_COUNT
            }
            Some(Item::Command { bytes, .. }) => in_stream && bytes.len() <= *COMMAND_BYTES.end() as usize,
            Some(Item::Change { json, .. }) => in_stream && decode_change(json).is_some(),
            Some(Item::Leave { .. }) => in_stream && from == HOST,
            Some(Item::Sealed { .. }) => std::mem::take(&mut in_stream),
        })
    }

    /// Notes that the neighbour at `index` was heard from, and measures drift. Returns the datagram's earliness (the
    /// sender's game time less ours on arrival), if it could be measured.
    fn read_head(&mut self, index: usize, arrival: Arrival, head: Head, log: &mut Log) -> Option<Span> {
        let period = self.send_period();
        let other = &mut self.neighbours[index];
        other.last_heard = other.last_heard.max(arrival.at);
        if std::mem::take(&mut other.paused) {
            log.push_back((arrival.at, Kind::Resume { other: other.id }));
        }
        if !arrival.timed {
            return None;
        }
        other.echoes.arrived(head.number, arrival.at);
        // Both times are in whole microseconds, or rounding would make level peers seem to differ.
        let earliness = Span::micros((head.position_us as i64).saturating_sub(arrival.position?.as_micros()));
        other.lead.measure(earliness, period);
        Some(earliness)
    }

    /// Applies the items of a well-formed datagram from the neighbour at `index`.
    fn read_items<'a>(
        &mut self,
        index: usize,
        arrival: Arrival,
        head: Head,
        earliness: Option<Span>,
        items: impl Iterator<Item = Item<'a>>,
        log: &mut Log,
    ) {
        // The stream that the entries being read belong to, and the number of the next entry.
        let (mut issuer, mut number) = (HOST, 0);
        let mut delivered = 0;
        let other = &mut self.neighbours[index];
        let is_newest = other.arrivals.is_newest(head.number);
        for item in items {
            match item {
                Item::Pace { earliness_us, work_us } if head.number >= other.newest_pace => {
                    other.newest_pace = head.number;
                    other.lead.hear(earliness_us.map(Span::micros));
                    other.work = Span::micros(work_us.into());
                }
                Item::Echo { behind, held_us } => {
                    let number = head.number.wrapping_sub(behind as u64);
                    if let Some(check) = &mut other.outgoing.check {
                        check.hear_echo(number);
                    }
                    if arrival.timed
                        && let Some(span_ns) = other.echoes.round_trip(number, held_us, arrival.at)
                    {
                        log.push_back((arrival.at, Kind::RoundTrip { other: other.id, span_ns }));
                    }
                }
                Item::Ack { issuer, count } => {
                    let acked = &mut other.acked[PeerId::from(issuer)];
                    *acked = count.max(*acked);
                }
                Item::Delivered { count } => delivered = count,
                Item::DelayRequest { delay_ticks } if is_newest && self.settings.auto_delay => {
                    other.requested_delay_ticks = Some(delay_ticks.into())
                }
                Item::HostLead { lead_us } if is_newest => {
                    other.lead_over_others = Span::micros(lead_us.into())
                }
                Item::Pace { .. } | Item::DelayRequest { .. } | Item::HostLead { .. } => {}
                Item::Check { tick, hash } => {
                    if self.checks.add_theirs(other.id, tick, Hash(u32::from_le_bytes(hash).into())) {
                        self.check_gap = self.check_gap.max(earliness.map(|early| -early));
                    }
                }
                Item::Mismatch { from, to } => {
                    self.checks.mismatch.get_or_insert(Mismatch { from, to });
                }
                Item::Stream { issuer: whose, first } => (issuer, number) = (PeerId::from(whose), first),
                Item::Command { .. } | Item::Change { .. } | Item::Leave { .. } => {
                    self.streams[issuer].receive(number, item);
                    number += 1;
                }
                Item::Sealed { tick } => self.streams[issuer].receive_seal(number, tick),
                Item::Quiet { issuer, count, sealed } => {
                    let settled = &mut other.settled[PeerId::from(issuer)];
                    *settled = count.max(*settled);
                    self.streams[PeerId::from(issuer)].receive_seal(count, sealed);
                }
            }
        }
        self.report_delivered(arrival.at, delivered, log);
    }

    /// Records the round trip of each of this peer's commands that has newly reached every peer. A joiner among several
    /// cannot see that for itself. It relies on `reported_by_host`, which is how many entries of this peer's stream the
    /// host says that every peer has.
    fn report_delivered(&mut self, now: Time, reported_by_host: u64, log: &mut Log) {
        let delivered = if self.me == HOST || self.streams.len() == 2 {
            self.acknowledged_by_all(self.me).unwrap_or(0)
        } else {
            reported_by_host
        };
        while let Some(command) = self.undelivered.pop_front_if(|command| command.entry < delivered) {
            log.push_back((
                now,
                Kind::Delivered { number: command.number, round_trip_ns: now - command.sent },
            ));
        }
    }
}
