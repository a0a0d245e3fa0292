//! Filling datagrams. Each send repeats all that is unacknowledged, so a loss costs one send period
//! and no round trip.

use super::{Mismatch, Strict};
use crate::lockstep::wire::{self, ENVELOPE_BYTES, Head, Item, MAX_PAYLOAD};
use crate::units::{HOST, MAX_PEERS, PeerId, Span, Tick, Time};

/// One send to one neighbour is at most this many datagrams. The rest waits for acknowledgements.
const MAX_BACKLOG_DATAGRAMS: u32 = 64;
/// Room for a `Stream` or a `Sealed` item at its largest.
const MARKER_BYTES: usize = 12;

/// How far the current send to one neighbour has got.
#[derive(Default)]
pub struct Outgoing {
    datagrams_left: u32,
    issuer: PeerId,
    next_entry: [u64; MAX_PEERS],
    pub check: Option<SentCheck>,
    /// From when a datagram carries what goes only once a tick.
    next_news: Time,
    /// The tick below which we have sent it every other joiner's commands.
    relayed: Tick,
}

/// Our newest check, which is repeated until a datagram that carried it has been echoed.
#[derive(Clone, Copy)]
pub struct SentCheck {
    tick: Tick,
    /// Bit n is set if datagram `first` + n carried it.
    carriers: u128,
    first: u64,
    has_arrived: bool,
}

impl SentCheck {
    fn bit(&self, number: u64) -> Option<u128> {
        1_u128.checked_shl(number.checked_sub(self.first)?.try_into().ok()?)
    }

    fn goes_in(&mut self, number: u64) {
        (self.first, self.carriers) =
            self.bit(number).map_or((number, 1), |bit| (self.first, self.carriers | bit));
    }

    pub fn hear_echo(&mut self, number: u64) {
        self.has_arrived |= self.bit(number).is_some_and(|bit| self.carriers & bit != 0);
    }
}

impl Strict {
    pub fn send_to_all(&mut self) {
        (0..self.neighbours.len()).for_each(|index| self.begin_send(index));
    }

    /// Sends at once to each joiner for whom another tick has become complete. Waiting for the host's
    /// own tick would add up to an interval between joiners.
    pub(super) fn relay(&mut self) {
        for index in 0..self.neighbours.len() {
            if self.relayable(index) > self.neighbours[index].outgoing.relayed {
                self.begin_send(index);
            }
        }
    }

    fn relayable(&self, index: usize) -> Tick {
        let to = self.neighbours[index].id;
        self.present()
            .filter(|other| other.id != to)
            .map(|other| self.streams[other.id].sealed())
            .min()
            .unwrap_or(0)
    }

    fn begin_send(&mut self, index: usize) {
        let relayed = self.relayable(index);
        let other = &mut self.neighbours[index];
        if !other.gone {
            let (datagrams_left, next_entry) = (MAX_BACKLOG_DATAGRAMS, other.acked);
            other.outgoing = Outgoing { datagrams_left, issuer: 0, next_entry, relayed, ..other.outgoing };
        }
    }

    pub fn has_datagram(&self) -> bool {
        self.present().any(|other| other.outgoing.datagrams_left > 0)
    }

    /// Writes the next datagram into `out` and says whom it is for.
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
        self.write_news(index, now, position, own_work, out);
        let done = self.write_streams(index, out);
        let other = &mut self.neighbours[index];
        other.outgoing.datagrams_left = if done { 0 } else { other.outgoing.datagrams_left - 1 };
        other.echoes.sent(now);
        other.bytes_sent += (out.len() + ENVELOPE_BYTES) as u64;
        Some(other.id)
    }

    /// Everything but the commands. It always fits.
    fn write_news(&mut self, index: usize, now: Time, position: Span, own_work: Span, out: &mut Vec<u8>) {
        let to = self.neighbours[index].id;
        let work =
            self.present().filter(|other| other.id != to).fold(own_work, |most, other| most.max(other.work));
        let number = self.neighbours[index].echoes.next_number();
        wire::put(out, MAX_PAYLOAD, &Head { number, position_us: position.as_micros().max(0) as u64 });
        let mut put = |item: Item<'_>| wire::put(out, MAX_PAYLOAD, &item);

        for (issuer, stream) in self.streams.iter().enumerate() {
            if !self.passes(issuer, to) && stream.count() > self.neighbours[index].settled[issuer] {
                put(Item::Ack { issuer: issuer as u8, count: stream.count() });
            }
        }
        if self.me == HOST && self.streams.len() > 2 {
            put(Item::Delivered { count: self.acknowledged_by_all(to).unwrap_or(self.streams[to].count()) });
        }
        if let Some(wish) = self.auto.wish(self.settings.interval.span()).filter(|_| self.me != HOST) {
            put(Item::Wish { delay_ticks: wish as u16 });
        }
        if let Some(Mismatch { from, to }) = self.checks.mismatch {
            put(Item::Mismatch { from, to });
        }
        let until_next_news = self.settings.interval.span().min(Span::secs(1)) - self.send_period() / 2;
        let other = &mut self.neighbours[index];
        let has_news = now >= other.outgoing.next_news;
        if has_news {
            other.outgoing.next_news = now + until_next_news;
            put(Item::Pace {
                earliness_us: other.lead.to_report().map(Span::as_micros),
                work_us: work.as_micros().try_into().unwrap_or(u32::MAX),
            });
        }
        if let Some((tick, hash)) = self.checks.newest() {
            other.outgoing.check.take_if(|sent| sent.tick != tick);
            let unsent = SentCheck { tick, carriers: 0, first: number, has_arrived: false };
            let sent = other.outgoing.check.get_or_insert(unsent);
            if sent.carriers == 0 || (has_news && !sent.has_arrived) {
                sent.goes_in(number);
                put(Item::Check { tick, hash: (hash.0 as u32).to_le_bytes() });
            }
        }
        for (echoed, held_us) in other.echoes.take(now) {
            put(Item::Echo { behind: number.wrapping_sub(echoed) as i64, held_us });
        }
    }

    /// As many entries as fit, oldest first. Says whether that was all of them.
    fn write_streams(&mut self, index: usize, out: &mut Vec<u8>) -> bool {
        let to = self.neighbours[index].id;
        for issuer in self.neighbours[index].outgoing.issuer..self.streams.len() {
            if !self.passes(issuer, to) {
                continue;
            }
            let (stream, other) = (&self.streams[issuer], &mut self.neighbours[index]);
            other.outgoing.issuer = issuer;
            if other.acked[issuer] == stream.count() {
                let quiet =
                    Item::Quiet { issuer: issuer as u8, count: stream.count(), sealed: stream.sealed() };
                if !stream.has_ended() && !wire::put(out, MAX_PAYLOAD, &quiet) {
                    return false;
                }
                continue;
            }
            let next = &mut other.outgoing.next_entry[issuer];
            *next = other.acked[issuer].max(*next);
            let limit = MAX_PAYLOAD - MARKER_BYTES;
            if !wire::put(out, limit, &Item::Stream { issuer: issuer as u8, first: *next }) {
                return false;
            }
            while stream.get(*next).is_some_and(|entry| wire::put(out, limit, &entry.to_item())) {
                *next += 1;
            }
            let left_out = stream.get(*next);
            wire::put(
                out,
                MAX_PAYLOAD,
                &Item::Sealed { tick: left_out.map_or(stream.sealed(), |entry| entry.tick) },
            );
            if left_out.is_some() {
                return false;
            }
        }
        true
    }
}
