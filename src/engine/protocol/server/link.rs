//! What both ends of the link between the server and a client do: they number packets, time round trips, and exchange
//! state hashes.

use super::wire::{self, Head, Item, MAX_COUNT};
use crate::engine::protocol::checks::{Checks, Mismatch, SentCheck};
use crate::engine::protocol::echoes::Echoes;
use crate::engine::protocol::main_loop::Reception;
use crate::engine::protocol::traffic::report_link;
use crate::engine::transport::{self, Arrivals, envelope_bytes};
use crate::model::event::{Hash, Kind, Log};
use crate::model::settings::Transport;
use crate::model::units::{HOST, PeerId, Span, Time};

/// A packet that has come from the other end of a link.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub payload: &'a [u8],
    pub at: Time,
    /// Whether `at` is good for measuring the link. False if the packet may have waited in the socket.
    pub timed: bool,
}

/// One end of the link between the server and a client.
pub struct Link {
    pub other: PeerId,
    /// When the latest packet arrived, from which the timeout is counted.
    pub last_heard: Time,
    /// The position in this end's sequence up to which the other end has acknowledged everything.
    pub acknowledged: u64,
    pub transport: Transport,
    peers: usize,
    arrivals: Arrivals,
    echoes: Echoes,
    /// The delivery state of our newest state hash.
    check: Option<SentCheck>,
    bytes_sent: u64,
}

/// A packet that is being written.
pub struct Draft<'a> {
    pub bytes: &'a mut Vec<u8>,
    /// The most bytes that the packet may have.
    pub limit: usize,
}

impl Draft<'_> {
    /// Appends `item`, and returns whether it fitted.
    pub fn put(&mut self, item: Item<'_>) -> bool {
        transport::put_entry(self.bytes, self.limit, &item)
    }
}

impl Link {
    /// Creates the link to `other`, whose silence is counted from `start`, in a run of `peers` peers.
    pub fn new(other: PeerId, peers: usize, transport: Transport, start: Time) -> Self {
        Self {
            other,
            last_heard: start,
            acknowledged: 0,
            transport,
            peers,
            arrivals: Arrivals::new(),
            echoes: Echoes::default(),
            check: None,
            bytes_sent: 0,
        }
    }

    /// Returns a link to the same peer on which nothing has happened yet.
    pub fn restarted(&self, now: Time) -> Self {
        Self::new(self.other, self.peers, self.transport, now)
    }

    /// Validates a packet whole, so that a malformed one changes nothing, and applies the items that both ends read.
    /// `end` is the end of this end's own sequence. Returns whether the packet is the newest so far, and its items,
    /// each with its position. The error says why the packet was refused.
    pub fn receive<'a>(
        &mut self,
        arrival: Arrival<'a>,
        end: u64,
        checks: &mut Checks,
        log: &mut Log,
    ) -> Result<(bool, impl Iterator<Item = (u64, Item<'a>)> + use<'a>), Reception> {
        let (head, items) = wire::read(arrival.payload).ok_or(Reception::Malformed)?;
        if head.number > MAX_COUNT || !self.is_well_formed(items.clone(), end) {
            return Err(Reception::Malformed);
        }
        if !self.arrivals.admit(head.number) {
            return Err(Reception::Replayed);
        }
        self.last_heard = self.last_heard.max(arrival.at);
        if arrival.timed {
            self.echoes.arrived(head.number, arrival.at);
        }
        for item in items.clone().flatten() {
            self.read_item(arrival, head, item, checks, log);
        }
        let placed = items.flatten().scan(0, |next, item| {
            if let Item::From { position } = item {
                *next = position;
            }
            let position = *next;
            *next += item.length();
            Some((position, item))
        });
        Ok((self.arrivals.is_newest(head.number), placed))
    }

    fn is_well_formed<'a>(&self, mut items: impl Iterator<Item = Option<Item<'a>>>, end: u64) -> bool {
        let mut has_position = false;
        items.all(|item| match item {
            Some(item) if !item.is_valid(self.other == HOST, self.peers) => false,
            Some(Item::Have { position }) => position <= end,
            Some(item) => {
                has_position |= matches!(item, Item::From { .. });
                has_position || item.length() == 0
            }
            None => false,
        })
    }

    fn read_item(
        &mut self,
        arrival: Arrival<'_>,
        head: Head,
        item: Item<'_>,
        checks: &mut Checks,
        log: &mut Log,
    ) {
        match item {
            Item::Echo { behind, held_us } => {
                let number = head.number.wrapping_sub(behind as u64);
                if let Some(check) = &mut self.check {
                    check.hear_echo(number);
                }
                if arrival.timed
                    && let Some(span_ns) = self.echoes.round_trip(number, held_us, arrival.at)
                {
                    log.push_back((arrival.at, Kind::RoundTrip { other: self.other, span_ns }));
                }
            }
            Item::Check { tick, hash } => {
                checks.add_theirs(self.other, tick, Hash(u32::from_le_bytes(hash).into()));
            }
            Item::Mismatch { from, to } => {
                checks.mismatch.get_or_insert(Mismatch { from, to });
            }
            Item::Have { position } => self.acknowledged = self.acknowledged.max(position),
            _ => {}
        }
    }

    /// Begins a packet in `out`, with the items that both ends send. `have` is the position up to which this end has
    /// everything of the other's sequence.
    pub fn begin_packet(&mut self, now: Time, have: u64, checks: &Checks, out: &mut Draft<'_>) {
        let number = self.echoes.next_number();
        out.bytes.clear();
        transport::put(out.bytes, out.limit, &Head { number });
        out.put(Item::Have { position: have });
        if let Some(Mismatch { from, to }) = checks.mismatch {
            out.put(Item::Mismatch { from, to });
        }
        if let Some((tick, hash)) = checks.newest() {
            self.check.take_if(|sent| sent.tick != tick);
            let sent =
                self.check.get_or_insert(SentCheck { tick, carriers: 0, first: number, has_arrived: false });
            if !sent.has_arrived {
                sent.mark_sent_in(number);
                sent.has_arrived = self.transport.is_reliable();
                out.put(Item::Check { tick, hash: (hash.0 as u32).to_le_bytes() });
            }
        }
        // Echoes get at most half of a packet, so that they cannot crowd out the ticks and commands.
        for (echoed, held_us) in self.echoes.take(now) {
            let echo = Item::Echo { behind: number.wrapping_sub(echoed) as i64, held_us };
            transport::put(out.bytes, out.limit / 2, &echo);
        }
    }

    /// Notes that `packet`, which `begin_packet` began, is sent at `now`.
    pub fn end_packet(&mut self, now: Time, packet: &[u8]) {
        self.echoes.sent(now);
        self.bytes_sent += (packet.len() + envelope_bytes(self.transport)) as u64;
    }

    /// Extends the timeout by `span`, a time in which this process did not run and so could not have heard anything.
    pub fn excuse_silence(&mut self, now: Time, span: Span) {
        self.last_heard = self.last_heard.max((self.last_heard + span).min(now));
    }

    /// Starts a new count of lost packets, for the segment of the run with this index.
    pub fn count_loss_for(&mut self, segment: usize) {
        self.arrivals.count_for(segment);
    }

    pub fn report_traffic(&mut self, now: Time, log: &mut Log) {
        let sent =
            Kind::Sent { other: self.other, packets: self.echoes.next_number(), bytes: self.bytes_sent };
        report_link(self.transport, now, self.other, sent, &mut self.arrivals, log);
    }
}
