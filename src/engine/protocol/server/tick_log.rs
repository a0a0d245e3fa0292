//! The server's record of what it has put in every tick, from which any client can fetch what it missed.
//!
//! All clients share one log, so an absent client costs the server no memory of its own.

use super::link::Draft;
use super::runner::Entry;
use super::wire::Item;
use crate::model::units::Tick;
use std::collections::VecDeque;
use std::ops::Range;

/// The most memory that the log takes. Beyond it the oldest ticks are forgotten, and a client that still needs them is
/// dropped.
pub const MAX_LOG_BYTES: usize = 64 << 20;
/// About how many bytes an entry takes in a packet, besides its contents.
const ITEM_BYTES: usize = 5;

/// An entry with its place in the log.
struct Logged {
    entry: Entry,
    tick: Tick,
    position: u64,
    /// About how many bytes all the earlier entries take in packets.
    bytes_before: u64,
}

impl Logged {
    fn to_item(&self) -> Item<'_> {
        match &self.entry {
            Entry::Command { issuer, issued_tick, bytes } => Item::Command {
                issuer: issuer.0 as u8,
                lead: self.tick.since(*issued_tick).try_into().unwrap_or(u32::MAX),
                bytes: &bytes.0,
            },
            Entry::Change { json, .. } => Item::Change { json },
            Entry::Leave { peer, reason } => Item::Leave { peer: peer.0 as u8, reason: *reason },
        }
    }

    /// The length of the entry's contents, and the memory that it takes in all.
    fn sizes(&self) -> (usize, usize) {
        let (contents, allocated) = match &self.entry {
            Entry::Command { bytes, .. } => {
                (bytes.0.len(), if bytes.0.spilled() { bytes.0.capacity() } else { 0 })
            }
            Entry::Change { change, json } => (json.len(), json.capacity() + size_of_val(&**change)),
            Entry::Leave { .. } => (0, 0),
        };
        (contents, size_of::<Self>() + allocated)
    }
}

/// The entries of every tick so far, up to a limit on memory.
pub struct TickLog {
    entries: VecDeque<Logged>,
    /// The tick that is taking entries. All earlier ones are sealed.
    open_tick: Tick,
    /// The positions that can be sent: from the oldest that is remembered, up to the end of the last sealed tick.
    sendable: Range<u64>,
    next_position: u64,
    /// About how many bytes all the entries so far take in packets.
    packet_bytes: u64,
    memory: usize,
    most_memory: usize,
}

impl TickLog {
    /// Creates a log that keeps within `most_memory` bytes. It reserves that space at once, so that the timing thread
    /// never has to move it. The system commits only the pages that get used.
    pub fn new(most_memory: usize) -> Self {
        Self {
            entries: VecDeque::with_capacity(most_memory / size_of::<Logged>() + 1),
            open_tick: Tick::ZERO,
            sendable: 0..0,
            next_position: 0,
            packet_bytes: 0,
            memory: 0,
            most_memory,
        }
    }

    /// How many ticks have been sealed.
    pub fn sealed(&self) -> u64 {
        self.open_tick.0
    }

    /// The positions that can be sent: from the oldest that is remembered, up to the end of the last sealed tick.
    pub fn sendable(&self) -> Range<u64> {
        self.sendable.clone()
    }

    /// Puts `entry` in the next tick that is sealed.
    pub fn push(&mut self, entry: Entry) {
        let logged = Logged {
            entry,
            tick: self.open_tick,
            position: self.next_position,
            bytes_before: self.packet_bytes,
        };
        let (contents, memory) = logged.sizes();
        self.next_position += 1;
        self.packet_bytes += (contents + ITEM_BYTES) as u64;
        self.memory += memory;
        // The server itself may not have run the last sealed tick yet.
        let oldest_needed = self.open_tick.saturating_sub(1);
        while self.memory > self.most_memory
            && let Some(oldest) = self.entries.pop_front_if(|oldest| oldest.tick < oldest_needed)
        {
            self.memory -= oldest.sizes().1;
            self.sendable.start = oldest.position + 1;
        }
        self.entries.push_back(logged);
    }

    /// Seals the open tick, and opens the next.
    pub fn seal(&mut self) {
        self.open_tick += 1;
        self.next_position += 1;
        self.sendable.end = self.next_position;
    }

    /// The index of the first entry for which `is_before` is false. What is wanted is nearly always among the newest
    /// entries, so the search begins there.
    fn first_index(&self, is_before: impl Fn(&Logged) -> bool) -> usize {
        const NEAR: usize = 32;
        let after = self.entries.iter().rev().take(NEAR).take_while(|logged| !is_before(logged)).count();
        if after < NEAR { self.entries.len() - after } else { self.entries.partition_point(is_before) }
    }

    pub fn entries_of(&self, tick: Tick) -> impl Iterator<Item = &Entry> {
        let from_there = self.entries.range(self.first_index(|logged| logged.tick < tick)..);
        from_there.take_while(move |logged| logged.tick == tick).map(|logged| &logged.entry)
    }

    /// The position at which the newest `ticks` sealed ticks begin.
    pub fn start_of_newest(&self, ticks: u64) -> u64 {
        let first_tick = self.open_tick.saturating_sub(ticks);
        let entries = self.entries.len() - self.first_index(|logged| logged.tick < first_tick);
        self.next_position - entries as u64 - (self.open_tick - first_tick)
    }

    /// The earliest position from which everything takes no more than about `bytes` in packets.
    pub fn start_of_newest_bytes(&self, bytes: usize) -> u64 {
        let index =
            self.entries.partition_point(|logged| self.packet_bytes - logged.bytes_before > bytes as u64);
        index.checked_sub(1).map_or(self.sendable.start, |before| self.entries[before].position + 1)
    }

    /// The end of what takes about `bytes` in packets, counting from the position `start`.
    pub fn end_of_bytes_from(&self, start: u64, bytes: usize) -> u64 {
        let first = self.entries.get(self.first_index(|logged| logged.position < start));
        let limit = first.map_or(self.packet_bytes, |logged| logged.bytes_before) + bytes as u64;
        let beyond = self.entries.get(self.first_index(|logged| logged.bytes_before < limit));
        beyond.map_or(self.sendable.end, |logged| logged.position.min(self.sendable.end))
    }

    /// Appends as much of `range` as fits to the packet in `out`, and moves the range's start past what was written.
    pub fn write(&self, range: &mut Range<u64>, out: &mut Draft<'_>) {
        range.start = range.start.max(self.sendable.start);
        if range.is_empty() || !out.put(Item::From { position: range.start }) {
            return;
        }
        let mut index = self.first_index(|logged| logged.position < range.start);
        while !range.is_empty() {
            let item = match self.entries.get(index) {
                Some(logged) if logged.position == range.start => {
                    index += 1;
                    logged.to_item()
                }
                // Every position between two entries is the seal of a tick.
                next => {
                    let end = next.map_or(range.end, |logged| logged.position.min(range.end));
                    Item::Seal { ticks: (end - range.start).try_into().unwrap_or(u32::MAX) }
                }
            };
            if !out.put(item) {
                return;
            }
            range.start += item.length();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::units::PeerId;

    #[test]
    fn the_log_keeps_within_its_memory_by_forgetting_the_oldest_ticks() {
        const LIMIT: usize = 100_000;
        for command_bytes in [8, 1_024] {
            let mut log = TickLog::new(LIMIT);
            let capacity = log.entries.capacity();
            for tick in Tick::ZERO.until(Tick(5_000)) {
                let bytes = vec![0; command_bytes].as_slice().into();
                log.push(Entry::Command { issuer: PeerId(1), issued_tick: tick, bytes });
                log.seal();
                assert_eq!(log.entries_of(tick).count(), 1);
            }
            let memory: usize = log.entries.iter().map(|logged| logged.sizes().1).sum();
            assert!((LIMIT * 9 / 10..=LIMIT).contains(&memory), "{memory}");
            assert_eq!(log.entries.capacity(), capacity);
            assert_eq!(log.sendable(), 2 * (5_000 - log.entries.len() as u64) - 1..10_000);
        }
    }
}
