//! Writing the strict protocol's datagrams. Each send repeats everything that is unacknowledged, so a loss costs one
//! send period and no round trip. Over a reliable transport, each command is sent once.

use super::state::Strict;
use super::wire::{Head, Item};
use crate::engine::protocol::checks::{Mismatch, SentCheck};
use crate::engine::transport;
use crate::engine::transport::{MAX_PAYLOAD, envelope_bytes};
use crate::model::units::{HOST, PeerId, Span, Time, WithPeerIds};

/// The largest encoded size of the `Stream` and `Sealed` items, which open and close a list of commands in a datagram.
/// This much is reserved so that the closing `Sealed` fits.
const MARKER_BYTES: usize = 12;

impl Strict {
    /// Whether a datagram is waiting to be sent to any neighbour.
    pub fn has_datagram(&self) -> bool {
        self.present().any(|other| other.outgoing.datagrams_left > 0)
    }

    /// Writes the next datagram into `out` and returns its recipient, or `None` if there is nothing to send. `position`
    /// is this peer's game time, and `own_work` is the mean time that it spends running one tick.
    pub fn poll_send(
        &mut self,
        now: Time,
        position: Span,
        own_work: Span,
        out: &mut Vec<u8>,
    ) -> Option<PeerId> {
        let index =
            self.neighbours.iter().position(|other| !other.gone && other.outgoing.datagrams_left > 0)?;
        out.clear();
        self.write_status(index, now, position, own_work, out);
        let done = self.write_streams(index, out);
        let other = &mut self.neighbours[index];
        other.outgoing.datagrams_left = if done { 0 } else { other.outgoing.datagrams_left - 1 };
        other.echoes.sent(now);
        other.bytes_sent += (out.len() + envelope_bytes(self.settings.transport)) as u64;
        Some(other.id)
    }

    /// Writes the header and the status items, such as acknowledgements and the state hash, of a datagram for the
    /// neighbour at `index`. That is everything but the streams of commands, and it always fits in one datagram.
    fn write_status(&mut self, index: usize, now: Time, position: Span, own_work: Span, out: &mut Vec<u8>) {
        let to = self.neighbours[index].id;
        let work =
            self.present().filter(|other| other.id != to).fold(own_work, |most, other| most.max(other.work));
        let number = self.neighbours[index].echoes.next_number();
        let limit = self.settings.payload_bytes();
        transport::put(out, limit, &Head { number, position_us: position.as_micros().max(0) as u64 });
        let mut put = |item: Item<'_>| transport::put(out, limit, &item);

        for (issuer, stream) in self.streams.iter().with_peer_ids() {
            if !self.passes(issuer, to) && stream.count() > self.neighbours[index].settled[issuer] {
                put(Item::Ack { issuer: issuer.0 as u8, count: stream.count() });
            }
        }
        if self.me == HOST && self.streams.len() > 2 {
            put(Item::Delivered { count: self.acknowledged_by_all(to).unwrap_or(self.streams[to].count()) });
        }
        if self.me != HOST
            && let Some(delay_ticks) = self.auto.requested_ticks(self.settings.interval.span())
        {
            put(Item::DelayRequest { delay_ticks: delay_ticks as u16 });
        }
        if self.drifts_freely() && self.relays() {
            put(Item::HostLead {
                lead_us: self.lead_over_slowest(to).as_micros().try_into().unwrap_or(u32::MAX),
            });
        }
        if let Some(Mismatch { from, to }) = self.checks.mismatch {
            put(Item::Mismatch { from, to });
        }
        let pace_period = self.settings.interval.span().min(Span::secs(1)) - self.send_period() / 2;
        let other = &mut self.neighbours[index];
        let pace_is_due = now >= other.outgoing.next_pace_at;
        if pace_is_due {
            other.outgoing.next_pace_at = now + pace_period;
            put(Item::Pace {
                earliness_us: other.lead.to_report().map(Span::as_micros),
                work_us: work.as_micros().try_into().unwrap_or(u32::MAX),
            });
        }
        if let Some((tick, hash)) = self.checks.newest() {
            if other.outgoing.check.is_some_and(|sent| sent.tick != tick) {
                other.outgoing.check = None;
            }
            let unsent = SentCheck { tick, carriers: 0, first: number, has_arrived: false };
            let sent = other.outgoing.check.get_or_insert(unsent);
            if sent.carriers == 0 || (pace_is_due && !sent.has_arrived) {
                sent.mark_sent_in(number);
                put(Item::Check { tick, hash: (hash.0 as u32).to_le_bytes() });
            }
        }
        // Echoes get at most half of a datagram, so that they cannot crowd out the commands.
        for (echoed, held_us) in other.echoes.take(now) {
            transport::put(
                out,
                limit / 2,
                &Item::Echo { behind: number.wrapping_sub(echoed) as i64, held_us },
            );
        }
    }

    /// Writes as many as fit of the commands and other stream entries that the neighbour at `index` has not
    /// acknowledged, oldest first. Returns whether all of them fitted.
    fn write_streams(&mut self, index: usize, out: &mut Vec<u8>) -> bool {
        let to = self.neighbours[index].id;
        let payload_bytes = self.settings.payload_bytes();
        for issuer in PeerId::all(self.streams.len()).skip(self.neighbours[index].outgoing.issuer.0) {
            if !self.passes(issuer, to) {
                continue;
            }
            let stream = &self.streams[issuer];
            let other = &mut self.neighbours[index];
            other.outgoing.issuer = issuer;
            if other.acked[issuer] == stream.count() {
                let quiet =
                    Item::Quiet { issuer: issuer.0 as u8, count: stream.count(), sealed: stream.sealed() };
                if !stream.has_ended() && !transport::put(out, payload_bytes, &quiet) {
                    return false;
                }
                continue;
            }
            let next = &mut other.outgoing.next_entry[issuer];
            *next = other.acked[issuer].max(*next);
            let limit = payload_bytes - MARKER_BYTES;
            if !transport::put(out, limit, &Item::Stream { issuer: issuer.0 as u8, first: *next }) {
                return false;
            }
            while stream.get(*next).is_some_and(|entry| transport::put_entry(out, limit, &entry.to_item())) {
                *next += 1;
            }
            let left_out = stream.get(*next);
            let sealed = left_out.map_or(stream.sealed(), |entry| entry.tick);
            transport::put(out, MAX_PAYLOAD, &Item::Sealed { tick: sealed });
            if left_out.is_some() {
                return false;
            }
        }
        true
    }
}
