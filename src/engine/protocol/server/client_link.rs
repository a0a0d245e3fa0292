//! A client's side of its link to the server: it sends commands until they are acknowledged, and collects ticks.

use super::in_order::InOrder;
use super::link::{Arrival, Draft, Link};
use super::runner::Entry;
use super::wire::Item;
use crate::engine::protocol::checks::Checks;
use crate::engine::protocol::main_loop::Reception;
use crate::engine::transport::decode_change;
use crate::model::event::{Bytes, Kind, Log, QUEUE_CAPACITY};
use crate::model::units::{PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// The most datagrams in one regular send, which repeats every unacknowledged command.
const MAX_BACKLOG_DATAGRAMS: u32 = 64;
/// A new command takes the unacknowledged ones with it, unless they are more than this many bytes.
const REPEATED_WITH_A_COMMAND: usize = 256;

/// A command or change of settings that the server has not acknowledged.
struct Unacknowledged {
    entry: Entry,
    /// A command's number among this peer's commands. `None` for a change of settings.
    number: Option<u64>,
    sent: Time,
}

/// A piece of the server's sequence. Its tick is known only once everything before it has arrived.
enum Piece {
    Command { issuer: PeerId, lead: u32, bytes: Bytes },
    Other(Entry),
    Seals,
}

/// What a packet from the server says besides its ticks.
pub struct Heard {
    /// Whether no later packet has overtaken it.
    pub is_newest: bool,
    /// How many ticks the server had sealed, and the game time at which the last of them begins.
    pub clock: Option<(u64, Span)>,
    /// How many commands this client's seat issued before the client was started again.
    pub earlier_commands: u64,
}

/// A client's link to the server.
pub struct ClientLink {
    pub link: Link,
    /// The entries of the ticks that have yet to run, each with its tick.
    entries: VecDeque<(Tick, Entry)>,
    /// The first tick that has not arrived whole.
    complete: Tick,
    incoming: InOrder<Piece>,
    /// Oldest first. The first is at the position that the server has acknowledged.
    unacknowledged: VecDeque<Unacknowledged>,
    /// How many of `unacknowledged` the current send has passed.
    already_sent: usize,
    /// How many more packets the current send may use. 0 when no send is in progress.
    packets_left: u32,
}

impl Unacknowledged {
    fn to_item(&self) -> Option<Item<'_>> {
        match &self.entry {
            Entry::Command { issued_tick, bytes, .. } => {
                Some(Item::Issue { tick: *issued_tick, bytes: &bytes.0 })
            }
            Entry::Change { json, .. } => Some(Item::Change { json }),
            Entry::Leave { .. } => None,
        }
    }

    fn bytes(&self) -> usize {
        if let Entry::Command { bytes, .. } = &self.entry { bytes.0.len() } else { REPEATED_WITH_A_COMMAND }
    }
}

impl ClientLink {
    pub fn new(link: Link) -> Self {
        Self {
            link,
            entries: VecDeque::with_capacity(QUEUE_CAPACITY),
            complete: Tick::ZERO,
            incoming: InOrder::default(),
            unacknowledged: VecDeque::with_capacity(QUEUE_CAPACITY),
            already_sent: 0,
            packets_left: 0,
        }
    }

    /// The first tick that has not arrived whole.
    pub fn complete(&self) -> Tick {
        self.complete
    }

    /// The entries of `tick`, which must be the oldest tick that has not been forgotten.
    pub fn entries_of(&self, tick: Tick) -> impl Iterator<Item = &Entry> {
        self.entries.iter().take_while(move |(its, _)| *its == tick).map(|(_, entry)| entry)
    }

    /// Frees the entries of `tick`, which has run.
    pub fn forget(&mut self, tick: Tick) {
        while self.entries.pop_front_if(|(its, _)| *its <= tick).is_some() {}
    }

    /// Sends a change of settings, or the command with this `number`, at once.
    pub fn issue(&mut self, now: Time, number: Option<u64>, entry: Entry) {
        let mut repeated_bytes = 0;
        let are_few = self.unacknowledged.iter().all(|earlier| {
            repeated_bytes += earlier.bytes();
            repeated_bytes <= REPEATED_WITH_A_COMMAND
        });
        self.unacknowledged.push_back(Unacknowledged { entry, number, sent: now });
        if are_few {
            self.begin_send();
        }
        self.packets_left = MAX_BACKLOG_DATAGRAMS;
    }

    /// Starts a send, which acknowledges the server's ticks and repeats whatever the transport may have lost.
    pub fn begin_send(&mut self) {
        if !self.link.transport.is_reliable() {
            self.already_sent = 0;
        }
        self.packets_left = MAX_BACKLOG_DATAGRAMS;
    }

    pub fn has_packet(&self) -> bool {
        self.packets_left > 0
    }

    pub fn write_packet(&mut self, now: Time, checks: &Checks, out: &mut Draft<'_>) {
        self.link.begin_packet(now, self.incoming.have(), checks, out);
        if let Some(until) = self.incoming.missing_until() {
            out.put(Item::Missing { until });
        }
        let position = self.link.acknowledged + self.already_sent as u64;
        if self.already_sent < self.unacknowledged.len() && out.put(Item::From { position }) {
            let items = self.unacknowledged.range(self.already_sent..).filter_map(Unacknowledged::to_item);
            self.already_sent += items.take_while(|&item| out.put(item)).count();
        }
        let is_done = self.already_sent == self.unacknowledged.len();
        self.packets_left = if is_done { 0 } else { self.packets_left - 1 };
        self.link.end_packet(now, out.bytes);
    }

    /// Takes a packet from the server. The error says why it was refused.
    pub fn receive(
        &mut self,
        arrival: Arrival<'_>,
        checks: &mut Checks,
        log: &mut Log,
    ) -> Result<Heard, Reception> {
        let acknowledged_before = self.link.acknowledged;
        let end = acknowledged_before + self.unacknowledged.len() as u64;
        let (is_newest, items) = self.link.receive(arrival, end, checks, log)?;
        self.report_delivered(arrival.at, (self.link.acknowledged - acknowledged_before) as usize, log);
        let had_a_gap = self.incoming.missing_until().is_some();
        let mut heard = Heard { is_newest, clock: None, earlier_commands: 0 };
        for (position, item) in items {
            match item {
                Item::Clock { sealed, game_time_us } => {
                    heard.clock = Some((sealed, Span::micros(game_time_us as i64)))
                }
                Item::Earlier { commands } => heard.earlier_commands = commands,
                _ if item.length() > 0 => self.take(position, item),
                _ => {}
            }
        }
        if !had_a_gap && self.incoming.missing_until().is_some() {
            self.begin_send();
        }
        Ok(heard)
    }

    /// Takes an item of the server's sequence.
    fn take(&mut self, position: u64, item: Item<'_>) {
        let make = || match item {
            Item::Command { issuer, lead, bytes } => {
                Piece::Command { issuer: issuer.into(), lead, bytes: bytes.into() }
            }
            Item::Change { json } => Piece::Other(Entry::change(decode_change(json).unwrap_or_default())),
            Item::Leave { peer, reason } => Piece::Other(Entry::Leave { peer: peer.into(), reason }),
            _ => Piece::Seals,
        };
        self.incoming.accept(position, item.length(), make, |piece, new_positions| {
            let tick = self.complete;
            match piece {
                Piece::Command { issuer, lead, bytes } => {
                    let issued_tick = tick.saturating_sub(lead.into());
                    self.entries.push_back((tick, Entry::Command { issuer, issued_tick, bytes }));
                }
                Piece::Other(entry) => self.entries.push_back((tick, entry)),
                Piece::Seals => self.complete += new_positions,
            }
        });
    }

    /// Frees the oldest `count` unacknowledged entries, and records the round trip of each command among them.
    fn report_delivered(&mut self, now: Time, count: usize, log: &mut Log) {
        self.already_sent = self.already_sent.saturating_sub(count);
        for Unacknowledged { number, sent, .. } in self.unacknowledged.drain(..count) {
            if let Some(number) = number {
                log.push_back((now, Kind::Delivered { number, round_trip_ns: now - sent }));
            }
        }
    }
}
