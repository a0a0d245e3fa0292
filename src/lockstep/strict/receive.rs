//! Reading datagrams. One that is wrong anywhere changes nothing.

use super::{Mismatch, Strict};
use crate::event::{Hash, Kind, Log};
use crate::lockstep::Verdict;
use crate::lockstep::wire::{self, Head, Item, change_in};
use crate::settings::{COMMAND_BYTES, DELAY_TICKS};
use crate::units::{HOST, PeerId, Span, Time};

/// No counter gets here in a million years, and sums of two cannot overflow.
const MAX_COUNT: u64 = 1 << 60;

#[derive(Clone, Copy)]
pub struct Arrival {
    pub from: PeerId,
    pub at: Time,
    /// False when the datagram may have waited in the socket, so that `at` is too late to time it by.
    pub timed: bool,
    /// Our game time at `at`, if we had started.
    pub position: Option<Span>,
}

impl Strict {
    pub fn handle_datagram(&mut self, arrival: Arrival, payload: &[u8], log: &mut Log) -> Verdict {
        let Some(index) = self.neighbours.iter().position(|other| other.id == arrival.from && !other.gone)
        else {
            return Verdict::Ignored;
        };
        let Some((head, items)) = wire::read(payload) else { return Verdict::Malformed };
        if head.number.max(head.position_us) > MAX_COUNT || !self.is_well_formed(arrival.from, items.clone())
        {
            return Verdict::Malformed;
        }
        if !self.neighbours[index].arrivals.admit(head.number) {
            return Verdict::Replayed;
        }
        let earliness = self.read_head(index, arrival, head, log);
        let newest = self.neighbours[index].arrivals.is_newest(head.number);
        self.read_items(index, arrival, head, earliness, items.flatten(), log);
        self.measure_need(arrival.at);
        self.relay();
        Verdict::Taken { newest }
    }

    fn is_well_formed<'a>(&self, from: PeerId, mut items: impl Iterator<Item = Option<Item<'a>>>) -> bool {
        let count_of = |issuer: u8| self.streams.get(usize::from(issuer)).map(|stream| stream.count());
        let mut in_stream = false;
        items.all(|item| match item {
            None => false,
            Some(Item::Pace { .. } | Item::Echo { .. } | Item::Check { .. } | Item::Mismatch { .. }) => true,
            Some(Item::Quiet { issuer, count, .. }) => {
                !self.passes(issuer.into(), from) && count_of(issuer) >= Some(count)
            }
            Some(Item::Wish { delay_ticks }) => DELAY_TICKS.contains(&u32::from(delay_ticks)),
            Some(Item::Ack { issuer, count }) => {
                self.passes(issuer.into(), from) && count_of(issuer) >= Some(count)
            }
            Some(Item::Delivered { count }) => from == HOST && count <= self.streams[self.me].count(),
            Some(Item::Stream { issuer, first }) => {
                in_stream = true;
                count_of(issuer).is_some() && !self.passes(issuer.into(), from) && first <= MAX_COUNT
            }
            Some(Item::Command { bytes, .. }) => in_stream && bytes.len() <= *COMMAND_BYTES.end() as usize,
            Some(Item::Change { json, .. }) => in_stream && change_in(json).is_some(),
            Some(Item::Leave { .. }) => in_stream && from == HOST,
            Some(Item::Sealed { .. }) => std::mem::take(&mut in_stream),
        })
    }

    /// Returns the datagram's earliness, if it could be measured.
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
        // Both in whole microseconds, or equal peers would differ by the rounding.
        let earliness = Span::micros((head.position_us as i64).saturating_sub(arrival.position?.as_micros()));
        other.lead.measure(earliness, period);
        Some(earliness)
    }

    fn read_items<'a>(
        &mut self,
        index: usize,
        arrival: Arrival,
        head: Head,
        earliness: Option<Span>,
        items: impl Iterator<Item = Item<'a>>,
        log: &mut Log,
    ) {
        let (mut issuer, mut number, mut delivered) = (0, 0, 0);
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
                    other.outgoing.check.iter_mut().for_each(|check| check.hear_echo(number));
                    if let Some(span_ns) =
                        other.echoes.round_trip(number, held_us, arrival.at).filter(|_| arrival.timed)
                    {
                        log.push_back((arrival.at, Kind::RoundTrip { other: other.id, span_ns }));
                    }
                }
                Item::Ack { issuer, count } => {
                    let acked = &mut other.acked[usize::from(issuer)];
                    *acked = count.max(*acked);
                }
                Item::Delivered { count } => delivered = count,
                Item::Wish { delay_ticks } if is_newest && self.settings.auto_delay => {
                    other.wish = Some(delay_ticks.into())
                }
                Item::Pace { .. } | Item::Wish { .. } => {}
                Item::Check { tick, hash } => {
                    if self.checks.add_theirs(other.id, tick, Hash(u32::from_le_bytes(hash).into())) {
                        self.check_gap = self.check_gap.max(earliness.map(|early| -early));
                    }
                }
                Item::Mismatch { from, to } => {
                    self.checks.mismatch.get_or_insert(Mismatch { from, to });
                }
                Item::Stream { issuer: whose, first } => (issuer, number) = (usize::from(whose), first),
                Item::Command { .. } | Item::Change { .. } | Item::Leave { .. } => {
                    self.streams[issuer].receive(number, item);
                    number += 1;
                }
                Item::Sealed { tick } => self.streams[issuer].receive_seal(number, tick),
                Item::Quiet { issuer, count, sealed } => {
                    let settled = &mut other.settled[usize::from(issuer)];
                    *settled = count.max(*settled);
                    self.streams[usize::from(issuer)].receive_seal(count, sealed);
                }
            }
        }
        if self.me == HOST || self.streams.len() == 2 {
            delivered = self.acknowledged_by_all(self.me).unwrap_or(0);
        }
        while let Some((_, number, sent)) = self.undelivered.pop_front_if(|command| command.0 < delivered) {
            log.push_back((arrival.at, Kind::Delivered { number, round_trip_ns: arrival.at - sent }));
        }
    }
}
