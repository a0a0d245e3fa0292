//! Whether the peers' states agree and, if not, from which tick and in which fields.

use super::suspect::{Evidence, Fields, Suspect, differing};
use crate::event::Hash;
use crate::settings::HISTORY_TICKS;
use crate::units::{MAX_PEERS, PeerId, Tick};
use serde::Serialize;
use std::collections::BTreeMap;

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
}

impl States {
    pub fn peer_left(&mut self, peer: PeerId, from_tick: Tick) {
        self.left_from[peer] = Some(from_tick);
    }

    pub fn detected(&mut self, at_tick: Tick) {
        self.detected_at = Some(self.detected_at.map_or(at_tick, |earlier| earlier.min(at_tick)));
    }

    pub fn add_snapshot(&mut self, peer: PeerId, tick: Tick, fields: &Fields) {
        if self.snapshots[peer].len() <= *HISTORY_TICKS.end() as usize {
            self.snapshots[peer].insert(tick, fields.clone());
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
        for snapshots in self.snapshots.iter_mut().filter(|_| self.split.is_none()) {
            while snapshots.keys().nth(1).is_some_and(|&second| second <= tick) {
                snapshots.pop_first();
            }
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
        let values_of = |field: &String| {
            let value = |snapshots: &BTreeMap<Tick, Fields>| {
                Some(snapshots.get(&fields_at_tick?)?.iter().find(|each| each.0 == *field)?.1.clone())
            };
            names
                .iter()
                .zip(&self.snapshots)
                .filter_map(|(name, each)| Some((name.to_string(), value(each)?)))
                .collect()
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
