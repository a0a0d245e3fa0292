//! Whether the peers' states agree and, if not, from which tick and in which fields.

use super::suspect::{Evidence, Fields, Suspect, by_name, differing};
use crate::event::Hash;
use crate::settings::HISTORY_TICKS;
use crate::units::{MAX_PEERS, PeerId, Tick};
use serde::Serialize;
use std::collections::BTreeMap;

/// Of all peers together. A field counts for `FIELD_BYTES` more than its text.
const MAX_SNAPSHOT_BYTES: usize = 256 << 20;
const FIELD_BYTES: usize = 96;

type Hashes = [Option<Hash>; MAX_PEERS];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Desync {
    /// The first tick after which the states are known to differ.
    pub tick: Tick,
    /// False if events were dropped, so that it may have been earlier.
    pub exact: bool,
    pub last_good_tick: Option<Tick>,
    /// Null if the run ended before a check could show it.
    pub detected_at_tick: Option<Tick>,
    pub fields: Vec<String>,
    /// The tick that `fields` are of. It is later than `tick` if that had left the history.
    pub fields_at_tick: Option<Tick>,
    /// For each field, the value on each peer that has a snapshot.
    pub values: BTreeMap<String, BTreeMap<String, String>>,
    /// A guess from how the fields differ.
    pub likely: Option<Suspect>,
}

#[derive(Clone, Copy)]
struct Split {
    tick: Tick,
    /// One of the majority, which in a tie is the earliest peer's side, and the first that differs.
    usual: PeerId,
    odd: PeerId,
}

#[derive(Default)]
pub struct States {
    /// A leaver may have run these ticks with commands that nobody else got.
    left_from: [Option<Tick>; MAX_PEERS],
    /// The last tick that all peers ran.
    pub last_common: Option<Hashes>,
    /// For each pair, the last tick on which they agreed.
    agreed: [[Option<Tick>; MAX_PEERS]; MAX_PEERS],
    split: Option<Split>,
    detected_at: Option<Tick>,
    snapshots: [BTreeMap<Tick, Fields>; MAX_PEERS],
    /// How many more bytes of snapshots each peer may have.
    room: [usize; MAX_PEERS],
}

fn bytes_of(fields: &Fields) -> usize {
    fields.iter().map(|(name, value)| name.len() + value.len() + FIELD_BYTES).sum()
}

impl States {
    pub fn new(peers: usize) -> Self {
        Self { room: [MAX_SNAPSHOT_BYTES / peers; MAX_PEERS], ..Self::default() }
    }

    pub fn peer_left(&mut self, peer: PeerId, from_tick: Tick) {
        self.left_from[peer] = Some(from_tick);
    }

    pub fn detected(&mut self, at_tick: Tick) {
        self.detected_at = Some(self.detected_at.map_or(at_tick, |earlier| earlier.min(at_tick)));
    }

    pub fn add_snapshot(&mut self, peer: PeerId, tick: Tick, fields: &Fields) {
        let bytes = bytes_of(fields);
        if let Some(good) = self.agreed[peer][peer].filter(|_| bytes > self.room[peer]) {
            self.forget_before(peer, good);
        }
        if self.snapshots[peer].len() <= *HISTORY_TICKS.end() as usize && bytes <= self.room[peer] {
            let replaced = self.snapshots[peer].insert(tick, fields.clone());
            self.room[peer] = self.room[peer] - bytes + replaced.as_ref().map_or(0, bytes_of);
        }
    }

    /// Keeps the last snapshot up to `tick`, and all later ones.
    fn forget_before(&mut self, peer: PeerId, tick: Tick) {
        while self.snapshots[peer].keys().nth(1).is_some_and(|&second| second <= tick) {
            self.room[peer] += self.snapshots[peer].pop_first().map_or(0, |first| bytes_of(&first.1));
        }
    }

    pub fn compare(&mut self, tick: Tick, mut hashes: Hashes, peers: usize) {
        for (hash, left_from) in hashes.iter_mut().zip(self.left_from) {
            hash.take_if(|_| left_from.is_some_and(|from| from <= tick));
        }
        let present = || (0..peers).filter(|&peer| hashes[peer].is_some());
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
            None => present().for_each(|a| present().for_each(|b| self.agreed[a][b] = Some(tick))),
        }
    }

    /// A game that records itself may list its fields on every tick. Those before the last good one are of no use.
    pub fn forget_good_snapshots(&mut self, tick: Tick) {
        if self.split.is_none() {
            (0..MAX_PEERS).for_each(|peer| self.forget_before(peer, tick));
        }
    }

    pub fn is_known(&self) -> bool {
        self.split.is_some() || self.detected_at.is_some()
    }

    /// The first tick known to differ.
    pub fn split_tick(&self) -> Option<Tick> {
        self.split.map(|split| split.tick)
    }

    /// The desync, and the peer that differs from most others. `start` gives the state before tick 0.
    pub fn desync(
        &self,
        names: &[&str],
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
        let states = names.iter().zip(&self.snapshots);
        let states: Vec<_> =
            states.filter_map(|(name, each)| Some((name, by_name(each.get(&fields_at_tick?)?)))).collect();
        let values_of = |field: &str| {
            let values = states.iter().filter_map(|(name, state)| Some((name, state.get(field)?)));
            values.map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        let values = fields.iter().map(|field| (field.clone(), values_of(field))).collect();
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
            },
            odd,
        ))
    }
}
