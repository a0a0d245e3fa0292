//! Finds whether the peers' game states agree and, if they do not, from which tick and in which fields.

use super::suspect::{Evidence, Fields, Suspect, by_name, differing};
use crate::formats::capture::hash_of_fields;
use crate::model::event::Hash;
use crate::model::settings::HISTORY_TICKS;
use crate::model::units::{MAX_PEERS, PeerId, Tick};
use serde::Serialize;
use std::collections::BTreeMap;

/// The most memory that the snapshots of all peers may take. Each peer gets an equal share.
const MAX_SNAPSHOT_BYTES: usize = 256 << 20;
/// The memory that a snapshot's field is assumed to take besides the text of its name and value.
const FIELD_BYTES: usize = 96;

/// Each peer's hash for one tick. `None` for a peer that has none.
type Hashes = [Option<Hash>; MAX_PEERS];

/// Where and how the peers' game states first differed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Desync {
    /// The first tick after which the states are known to differ.
    pub tick: Tick,
    /// Whether `tick` is certainly the first tick that differs. It is false if hashes just before it are missing.
    pub exact: bool,
    /// The last tick after which the states are known to agree.
    pub last_good_tick: Option<Tick>,
    /// The earliest tick that any peer had reached when a check showed it the desync. `None` if the run ended first.
    pub detected_at_tick: Option<Tick>,
    /// The names of the fields that differ.
    pub fields: Vec<String>,
    /// The tick of the snapshots that `fields` come from. It is later than `tick` if the peers no longer had that
    /// tick's state.
    pub fields_at_tick: Option<Tick>,
    /// The values of the fields that differ, keyed by the field's name and then by the peer's.
    pub values: BTreeMap<String, BTreeMap<String, String>>,
    /// A guess at the kind of bug, from how the fields differ.
    pub likely: Option<Suspect>,
    /// Whether the states come from a game that recorded itself from its own loop. If so, stepgauge cannot replay the
    /// game to get more fields than were recorded.
    #[serde(skip)]
    pub is_of_a_recording: bool,
}

/// The first tick on which the peers' state hashes differed, and two peers that disagreed on it.
#[derive(Clone, Copy)]
struct Split {
    tick: Tick,
    /// A peer of the majority. In a tie, the side with the lowest-numbered peer counts as the majority.
    usual: PeerId,
    /// The first peer whose hash differs from the majority's.
    odd: PeerId,
}

/// Compares the peers' hashes tick by tick, and keeps the snapshots that can explain a desync.
#[derive(Default)]
pub struct States {
    /// For each peer that has left, the first tick without it. Its hashes are ignored from there on, since it may have
    /// run those ticks with commands that nobody else got.
    left_from: [Option<Tick>; MAX_PEERS],
    /// The hashes of the last tick for which every peer has one.
    pub last_common: Option<Hashes>,
    /// For each pair of peers, the last tick on which their hashes agreed.
    agreed: [[Option<Tick>; MAX_PEERS]; MAX_PEERS],
    split: Option<Split>,
    /// The earliest tick that any peer had reached when it noticed a desync.
    detected_at: Option<Tick>,
    /// For each peer, the fields of its state after each tick that it took a snapshot of.
    snapshots: [BTreeMap<Tick, Fields>; MAX_PEERS],
    /// How many more bytes of snapshots each peer may have.
    free_bytes: [usize; MAX_PEERS],
}

fn bytes_of(fields: &Fields) -> usize {
    fields.iter().map(|(name, value)| name.len() + value.len() + FIELD_BYTES).sum()
}

impl States {
    pub fn new(peers: usize) -> Self {
        Self { free_bytes: [MAX_SNAPSHOT_BYTES / peers; MAX_PEERS], ..Self::default() }
    }

    pub fn peer_left(&mut self, peer: PeerId, from_tick: Tick) {
        self.left_from[peer] = Some(from_tick);
    }

    /// Notes that a peer noticed a desync when it had reached `at_tick`.
    pub fn detected(&mut self, at_tick: Tick) {
        self.detected_at = Some(self.detected_at.map_or(at_tick, |earlier| earlier.min(at_tick)));
    }

    /// Keeps a peer's state after `tick`. If memory is short, snapshots from before the last good tick are dropped
    /// first, and a snapshot that still does not fit is ignored.
    pub fn add_snapshot(&mut self, peer: PeerId, tick: Tick, fields: &Fields) {
        let bytes = bytes_of(fields);
        if let Some(good) = self.agreed[peer][peer].filter(|_| bytes > self.free_bytes[peer]) {
            self.forget_before(peer, good);
        }
        if self.snapshots[peer].len() <= *HISTORY_TICKS.end() as usize && bytes <= self.free_bytes[peer] {
            let replaced = self.snapshots[peer].insert(tick, fields.clone());
            self.free_bytes[peer] = self.free_bytes[peer] - bytes + replaced.as_ref().map_or(0, bytes_of);
        }
    }

    /// Drops a peer's old snapshots, keeping the last one at or before `tick` and all later ones.
    fn forget_before(&mut self, peer: PeerId, tick: Tick) {
        while self.snapshots[peer].keys().nth(1).is_some_and(|&second| second <= tick) {
            if let Some((_, fields)) = self.snapshots[peer].pop_first() {
                self.free_bytes[peer] += bytes_of(&fields);
            }
        }
    }

    /// Compares the peers' state hashes for `tick`, and remembers the first tick on which they differ. `peers` is the
    /// number of peers in the run.
    pub fn compare(&mut self, tick: Tick, mut hashes: Hashes, peers: usize) {
        for (hash, left_from) in hashes[..peers].iter_mut().zip(&self.left_from) {
            if left_from.is_some_and(|from| from <= tick) {
                *hash = None;
            }
        }
        // On nearly every tick all the peers agree, which needs none of the work below.
        if self.split.is_none() && hashes[..peers].iter().all(|hash| hash.is_some() && *hash == hashes[0]) {
            for agreed in &mut self.agreed[..peers] {
                agreed[..peers].fill(Some(tick));
            }
            self.last_common = Some(hashes);
            return;
        }
        self.reconcile_equal_fields(tick, &mut hashes);
        let present = || PeerId::all(peers).filter(|&peer| hashes[peer].is_some());
        if present().count() == peers {
            self.last_common = Some(hashes);
        }
        if self.split.is_some() {
            return;
        }
        let allies = |peer: &PeerId| present().filter(|&other| hashes[other] == hashes[*peer]).count();
        let Some(usual) = present().rev().max_by_key(allies) else { return };
        match present().find(|&peer| hashes[peer] != hashes[usual]) {
            Some(odd) => self.split = Some(Split { tick, usual, odd }),
            None => {
                for a in present() {
                    for b in present() {
                        self.agreed[a][b] = Some(tick);
                    }
                }
            }
        }
    }

    /// Gives a peer whose hash only stands for its fields the hash of another peer that has the same fields. The two
    /// differ if the other lists its fields in another order, or has a hash of its own, and neither is a desync.
    fn reconcile_equal_fields(&self, tick: Tick, hashes: &mut Hashes) {
        let mut known = hashes.iter().flatten();
        let first = known.next();
        if known.all(|hash| Some(hash) == first) {
            return;
        }
        let describe = |peer: PeerId| {
            let (hash, fields) = (hashes[peer]?, self.snapshots[peer].get(&tick)?);
            let mut sorted: Vec<_> = fields.iter().collect();
            sorted.sort_by_key(|(name, _)| name);
            Some((hash == hash_of_fields(fields), peer, hash, sorted))
        };
        let mut states: Vec<_> = PeerId::all(MAX_PEERS).filter_map(describe).collect();
        // A game's own hash is preferred, so that two of those are still compared with each other.
        states.sort_by_key(|&(stands_for_fields, ..)| stands_for_fields);
        for (_, peer, _, fields) in states.iter().filter(|(stands_for_fields, ..)| *stands_for_fields) {
            hashes[*peer] = states.iter().find(|(.., others)| others == fields).map(|&(_, _, hash, _)| hash);
        }
    }

    /// Drops the snapshots before `tick`, unless there is a desync. A game that records itself may list its fields on
    /// every tick, and only the last good state is of any use.
    pub fn forget_good_snapshots(&mut self, tick: Tick) {
        if self.split.is_none() {
            for peer in PeerId::all(MAX_PEERS) {
                self.forget_before(peer, tick);
            }
        }
    }

    /// Whether a desync is known, from the recorded hashes or from a peer's own check.
    pub fn is_known(&self) -> bool {
        self.split.is_some() || self.detected_at.is_some()
    }

    /// The first tick on which the peers' hashes are known to differ.
    pub fn split_tick(&self) -> Option<Tick> {
        self.split.map(|split| split.tick)
    }

    /// Describes the desync, if the hashes show one, and returns the peer that differs from the majority.
    ///
    /// `names` holds the peers' names, and `is_of_a_recording` says whether the game recorded itself from its own loop.
    /// `is_check` says whether the peers exchange hashes on a given tick, and `start` gives the game's state before
    /// tick 0 if that is known.
    pub fn desync(
        &self,
        names: &[&str],
        is_of_a_recording: bool,
        is_check: impl Fn(Tick) -> bool,
        start: impl FnOnce() -> Option<Fields>,
    ) -> Option<(Desync, PeerId)> {
        let Split { tick, usual, odd } = self.split?;
        let last_good_tick = self.agreed[usual][odd];
        let exact = last_good_tick == tick.checked_sub(1);
        let mut pairs = self.snapshots[odd]
            .range(tick..)
            .filter_map(|(&at, odd)| Some((at, [self.snapshots[usual].get(&at)?, odd])))
            .filter(|(_, [usual, odd])| usual != odd);
        let pair = pairs.next();
        let fields: Vec<_> =
            pair.iter().flat_map(|(_, [usual, odd])| differing(usual, odd)).map(String::from).collect();
        let likely = pair.filter(|(at, _)| exact && *at == tick).and_then(|(_, first)| {
            let before = last_good_tick.map_or_else(start, |good| self.snapshots[usual].get(&good).cloned());
            let later = pairs.next_back().map_or(first, |(_, later)| later);
            Evidence { before: before.as_ref(), first, later, is_check: is_check(tick) }.suspect()
        });
        let fields_at_tick = pair.map(|(at, ..)| at);
        let values = fields_at_tick.map(|at| self.values_at(at, &fields, names)).unwrap_or_default();
        Some((
            Desync {
                tick,
                exact,
                last_good_tick,
                detected_at_tick: self.detected_at,
                fields,
                fields_at_tick,
                values,
                likely,
                is_of_a_recording,
            },
            odd,
        ))
    }

    /// The values of `fields` after `tick`, keyed by field and then by the name of each peer that has a snapshot.
    fn values_at(
        &self,
        tick: Tick,
        fields: &[String],
        names: &[&str],
    ) -> BTreeMap<String, BTreeMap<String, String>> {
        let peers = names.iter().zip(&self.snapshots);
        let states: Vec<_> =
            peers.filter_map(|(name, snapshots)| Some((name, by_name(snapshots.get(&tick)?)))).collect();
        let values_of = |field: &str| {
            let values = states.iter().filter_map(|(name, state)| Some((name, state.get(field)?)));
            values.map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        fields.iter().map(|field| (field.clone(), values_of(field))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether tick 0 is a desync, given each peer's fields and its own hash, if it has one.
    fn differs(peers: &[(&str, Option<u64>)]) -> bool {
        let mut states = States::new(peers.len());
        let mut hashes = Hashes::default();
        for (peer, (text, hash)) in PeerId::all(peers.len()).zip(peers) {
            let pairs = text.split(' ').filter_map(|field| field.split_once('='));
            let fields: Fields = pairs.map(|(name, value)| (name.into(), value.into())).collect();
            states.add_snapshot(peer, Tick(0), &fields);
            hashes[peer] = Some(hash.map_or(hash_of_fields(&fields), Hash));
        }
        states.compare(Tick(0), hashes, peers.len());
        states.is_known()
    }

    #[test]
    fn a_tick_without_a_hash_is_judged_by_its_fields_in_any_order() {
        assert!(!differs(&[("x=1 y=2", None), ("y=2 x=1", None)]));
        assert!(!differs(&[("x=1", None), ("x=1", Some(7))]));
        assert!(differs(&[("x=1 y=2", None), ("y=1 x=2", None)]));
        assert!(differs(&[("x=1 x=2", None), ("x=2 x=1", None)]));
        assert!(differs(&[("x=1", None), ("x=2", Some(7))]));
        assert!(differs(&[("x=1", None), ("x=1", Some(7)), ("x=1", Some(8))]));
    }
}
