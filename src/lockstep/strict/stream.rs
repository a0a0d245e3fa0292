//! One peer's commands, in order, as far as this peer knows them.
//!
//! A stream is numbered entries, each for a tick, and a mark below which every tick is complete.
//! Empty ticks therefore cost nothing, and one tick's commands may span many datagrams.

use crate::event::{Bytes, EndReason, ROOM};
use crate::lockstep::wire::{Item, change_in, change_json};
use crate::settings::Change;
use crate::units::{Tick, Time};
use std::collections::{BTreeMap, VecDeque};

/// Entries further ahead of a gap than this are left for the sender to repeat.
const MAX_EARLY: u64 = 16_384;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub tick: Tick,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// Only the issuer knows `issued_at`.
    Command {
        issued_tick: Tick,
        issued_at: Option<Time>,
        bytes: Bytes,
    },
    Change {
        change: Box<Change>,
        json: Vec<u8>,
    },
    Leave(EndReason),
}

impl Body {
    pub fn change(change: Change) -> Self {
        let json = change_json(&change);
        Self::Change { change: Box::new(change), json }
    }
}

impl Entry {
    pub fn from_item(item: Item<'_>) -> Option<Self> {
        let (tick, body) = match item {
            Item::Command { tick, lead, bytes } => {
                let issued_tick = tick.saturating_sub(lead.into());
                (tick, Body::Command { issued_tick, issued_at: None, bytes: bytes.into() })
            }
            Item::Change { tick, json } => (tick, Body::change(change_in(json)?)),
            Item::Leave { tick, reason } => (tick, Body::Leave(reason)),
            _ => return None,
        };
        Some(Self { tick, body })
    }

    pub fn to_item(&self) -> Item<'_> {
        let tick = self.tick;
        match &self.body {
            Body::Command { issued_tick, bytes, .. } => {
                Item::Command { tick, lead: (tick - issued_tick) as u32, bytes: &bytes.0 }
            }
            Body::Change { json, .. } => Item::Change { tick, json },
            Body::Leave(reason) => Item::Leave { tick, reason: *reason },
        }
    }
}

pub struct Stream {
    /// Those that have yet to run here, or that a neighbour may still lack.
    entries: VecDeque<Entry>,
    first: u64,
    next_to_run: u64,
    sealed: Tick,
    /// Entries that overtook an earlier one.
    early: BTreeMap<u64, Entry>,
    /// A seal that holds once this many entries are here.
    early_seal: Option<(u64, Tick)>,
}

impl Stream {
    /// No command can be for a tick before the first delay is over.
    pub fn new(delay_ticks: Tick) -> Self {
        let (entries, early) = (VecDeque::with_capacity(ROOM), BTreeMap::new());
        Self { entries, first: 0, next_to_run: 0, sealed: delay_ticks, early, early_seal: None }
    }

    /// How many entries there have been, with none missing.
    pub fn count(&self) -> u64 {
        self.first + self.entries.len() as u64
    }

    pub fn held(&self) -> usize {
        self.entries.len()
    }

    /// Every tick before this is complete.
    pub fn sealed(&self) -> Tick {
        self.sealed
    }

    pub fn has_ended(&self) -> bool {
        self.sealed == Tick::MAX
    }

    pub fn get(&self, number: u64) -> Option<&Entry> {
        self.entries.get(usize::try_from(number.checked_sub(self.first)?).ok()?)
    }

    pub fn seal(&mut self, before: Tick) {
        self.sealed = self.sealed.max(before);
    }

    pub fn push(&mut self, entry: Entry) {
        self.seal(if matches!(entry.body, Body::Leave(_)) { Tick::MAX } else { entry.tick });
        self.entries.push_back(entry);
    }

    /// Takes an entry from the network, in any order and any number of times.
    pub fn receive(&mut self, number: u64, item: Item<'_>) {
        let wanted =
            (self.count()..self.count() + MAX_EARLY).contains(&number) && !self.early.contains_key(&number);
        if !wanted {
            return;
        }
        match Entry::from_item(item) {
            Some(entry) if number == self.count() => self.push(entry),
            entry => self.early.extend(entry.map(|entry| (number, entry))),
        }
        while let Some(entry) = self.early.remove(&self.count()) {
            self.push(entry);
        }
        if let Some((count, tick)) = self.early_seal.take() {
            self.receive_seal(count, tick);
        }
    }

    pub fn receive_seal(&mut self, count: u64, before: Tick) {
        if count <= self.count() {
            self.seal(before);
        } else {
            self.early_seal = self.early_seal.max(Some((count, before)));
        }
    }

    /// The next entry to run on `tick`, which must be complete.
    pub fn run_next(&mut self, tick: Tick) -> Option<&Entry> {
        self.get(self.next_to_run).filter(|entry| entry.tick <= tick)?;
        self.next_to_run += 1;
        self.get(self.next_to_run - 1)
    }

    /// Forgets what has run and is among the first `acknowledged`.
    pub fn trim(&mut self, acknowledged: u64) {
        while self.first < acknowledged.min(self.next_to_run) {
            self.entries.pop_front();
            self.first += 1;
        }
    }
}
