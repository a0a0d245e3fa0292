//! Detecting a desync by comparing state hashes between peers. A hash is only ever compared with one of the same tick.

use crate::model::event::{Hash, QUEUE_CAPACITY};
use crate::model::units::{MAX_PEERS, PeerId, Tick};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// How many state hashes are kept for each peer. Under the strict protocol, peers are never further apart than the
/// longest command delay, so the ticks of their kept hashes always overlap.
const KEPT: usize = 4_096;

/// The range of ticks in which two peers' states came to differ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    /// The last tick on which the hashes were known to agree, or 0 if none was.
    pub from: Tick,
    /// The tick on which the hashes were found to differ.
    pub to: Tick,
}

/// Compares this peer's state hashes with those that other peers send, and remembers the first mismatch.
pub struct Checks {
    /// This peer's most recent hashes, oldest first.
    ours: VecDeque<(Tick, Hash)>,
    /// Each other peer's hashes for ticks that this peer has yet to run.
    theirs: [VecDeque<(Tick, Hash)>; MAX_PEERS],
    /// The latest tick for which each peer has sent a hash.
    newest_heard: [Option<Tick>; MAX_PEERS],
    /// The latest tick on which each peer's hash matched ours.
    agreed: [Tick; MAX_PEERS],
    /// The first mismatch, whether this peer found it or another peer reported it.
    pub mismatch: Option<Mismatch>,
}

impl Default for Checks {
    fn default() -> Self {
        Self {
            ours: VecDeque::with_capacity(KEPT),
            theirs: std::array::from_fn(|_| VecDeque::with_capacity(QUEUE_CAPACITY)),
            newest_heard: [None; MAX_PEERS],
            agreed: [Tick::ZERO; MAX_PEERS],
            mismatch: None,
        }
    }
}

impl Checks {
    /// This peer's most recent hash, with its tick.
    pub fn newest(&self) -> Option<(Tick, Hash)> {
        self.ours.back().copied()
    }

    /// The latest tick on which this peer's hash matched that of `other`, or 0 if none has.
    pub fn agreed_with(&self, other: PeerId) -> Tick {
        self.agreed[other]
    }

    /// Adds this peer's hash for `tick`, and compares any hashes from other peers that were waiting for it.
    pub fn add_ours(&mut self, tick: Tick, hash: Hash) {
        if self.ours.len() == KEPT {
            self.ours.pop_front();
        }
        self.ours.push_back((tick, hash));
        for other in PeerId::all(MAX_PEERS) {
            while let Some((tick, hash)) = self.theirs[other].pop_front_if(|(theirs, _)| *theirs <= tick) {
                self.compare(other, tick, hash);
            }
        }
    }

    /// Adds a hash from `other`, to be compared once this peer has run `tick`. Returns false, and ignores the hash, if
    /// `other` has already sent one for this tick or a later one.
    pub fn add_theirs(&mut self, other: PeerId, tick: Tick, hash: Hash) -> bool {
        if self.newest_heard[other] >= Some(tick) {
            return false;
        }
        self.newest_heard[other] = Some(tick);
        if self.newest().is_some_and(|(ours, _)| ours >= tick) {
            self.compare(other, tick, hash);
        } else if self.theirs[other].len() < KEPT {
            self.theirs[other].push_back((tick, hash));
        }
        true
    }

    /// Drops the uncompared hashes of a peer that has left. It may have run its last ticks with commands that never
    /// reached us, so they could differ without a desync.
    pub fn forget(&mut self, other: PeerId) {
        self.theirs[other].clear();
        self.newest_heard[other] = None;
    }

    fn compare(&mut self, other: PeerId, tick: Tick, hash: Hash) {
        let Ok(index) = self.ours.binary_search_by_key(&tick, |&(tick, _)| tick) else { return };
        let (_, our_hash) = self.ours[index];
        if our_hash == hash {
            self.agreed[other] = tick;
        } else {
            self.mismatch.get_or_insert(Mismatch { from: self.agreed[other], to: tick });
        }
    }
}

/// Shortens a state hash to the 32 bits that a check carries. It hashes the value again, because a game's own hash may
/// vary in only a few of its bits.
pub fn short_hash(hash: Hash) -> Hash {
    Hash(xxhash_rust::xxh3::xxh3_64(&hash.0.to_le_bytes()) >> 32)
}

/// Tracks the delivery of our newest state hash, which is repeated until the neighbour confirms a datagram that carried
/// it.
#[derive(Clone, Copy)]
pub struct SentCheck {
    pub tick: Tick,
    /// A bit set of the datagrams that carried the hash: bit n stands for sequence number `first` + n.
    pub carriers: u128,
    /// The sequence number that bit 0 of `carriers` stands for.
    pub first: u64,
    pub has_arrived: bool,
}

impl SentCheck {
    /// The bit of `carriers` for datagram `number`, or `None` if that is outside the 128 that are tracked.
    fn bit(&self, number: u64) -> Option<u128> {
        1_u128.checked_shl(number.checked_sub(self.first)?.try_into().ok()?)
    }

    /// Notes that the datagram with sequence number `number` carries the hash. If that is outside the 128 numbers that
    /// `carriers` tracks, tracking restarts from it.
    pub fn mark_sent_in(&mut self, number: u64) {
        match self.bit(number) {
            Some(bit) => self.carriers |= bit,
            None => {
                self.first = number;
                self.carriers = 1;
            }
        }
    }

    /// Notes that the neighbour echoed datagram `number`, which confirms the hash if that datagram carried it.
    pub fn hear_echo(&mut self, number: u64) {
        self.has_arrived |= self.bit(number).is_some_and(|bit| self.carriers & bit != 0);
    }
}
