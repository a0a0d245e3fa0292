//! One peer's commands, in order, as far as this peer has received them.
//!
//! A stream is a sequence of numbered entries, each for a tick, and a seal: a tick before which no more entries will
//! come. Empty ticks therefore cost nothing, and one tick's commands may span many datagrams.

use super::wire::Item;
use crate::engine::transport::{decode_change, encode_change};
use crate::model::event::{Bytes, EndReason, QUEUE_CAPACITY};
use crate::model::settings::Change;
use crate::model::units::{Tick, Time};
use std::collections::{BTreeMap, VecDeque};

/// How many entries beyond a missing one are buffered when they arrive out of order. Any further ahead are dropped, and
/// the sender repeats them.
const MAX_EARLY: u64 = 16_384;

/// One element of the ordered stream of what a peer has issued: a command, a change of settings or a departure, which
/// every peer carries out on `tick`.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub tick: Tick,
    pub body: Body,
}

/// What an entry of a stream tells every peer to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// Run a player's command. `issued_at` is `None` on every peer but its issuer.
    Command { issued_tick: Tick, issued_at: Option<Time>, bytes: Bytes },
    /// Change the settings. `json` is the encoded change, kept so that repeated sends need not encode it again.
    Change { change: Box<Change>, json: Vec<u8> },
    /// Play on without the stream's issuer. This is the stream's last entry.
    Leave(EndReason),
}

impl Body {
    pub fn change(change: Change) -> Self {
        let json = encode_change(&change);
        Self::Change { change: Box::new(change), json }
    }
}

impl Entry {
    /// Converts a datagram's item to an entry. `None` if the item is not an entry, or holds an invalid change.
    pub fn from_item(item: Item<'_>) -> Option<Self> {
        let (tick, body) = match item {
            Item::Command { tick, lead, bytes } => {
                let issued_tick = tick.saturating_sub(lead.into());
                (tick, Body::Command { issued_tick, issued_at: None, bytes: bytes.into() })
            }
            Item::Change { tick, json } => (tick, Body::change(decode_change(json)?)),
            Item::Leave { tick, reason } => (tick, Body::Leave(reason)),
            _ => return None,
        };
        Some(Self { tick, body })
    }

    pub fn to_item(&self) -> Item<'_> {
        let tick = self.tick;
        match &self.body {
            Body::Command { issued_tick, bytes, .. } => {
                Item::Command { tick, lead: (tick - *issued_tick) as u32, bytes: &bytes.0 }
            }
            Body::Change { json, .. } => Item::Change { tick, json },
            Body::Leave(reason) => Item::Leave { tick, reason: *reason },
        }
    }
}

/// The numbered entries (commands, changes of settings and a departure) that one peer has issued. It puts received
/// entries in order, and keeps each until it has run here and been acknowledged by every neighbour that needs it.
pub struct CommandStream {
    /// The entries that have yet to run here, or that a neighbour may still lack, in order.
    entries: VecDeque<Entry>,
    /// The number of the first entry in `entries`.
    first: u64,
    /// The number of the first entry that has not run here.
    next_to_run: u64,
    /// The first tick that may still get more entries. `Tick::MAX` once the issuer has left.
    sealed: Tick,
    /// Entries that arrived ahead of a missing one, by number.
    early: BTreeMap<u64, Entry>,
    /// The issuer's promise that certain ticks will get no more entries, if that arrived before some of their entries
    /// did.
    early_seal: Option<EarlySeal>,
}

/// A promise that the ticks earlier than `before` have all their entries, once the first `count` entries have arrived.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EarlySeal {
    count: u64,
    before: Tick,
}

impl CommandStream {
    /// Creates an empty stream. The first `delay_ticks` ticks count as having all their entries, since no command can
    /// be issued for them.
    pub fn new(delay_ticks: u64) -> Self {
        Self {
            entries: VecDeque::with_capacity(QUEUE_CAPACITY),
            first: 0,
            next_to_run: 0,
            sealed: Tick(delay_ticks),
            early: BTreeMap::new(),
            early_seal: None,
        }
    }

    /// The number of entries received in order since the run began, including those that `trim` has freed.
    pub fn count(&self) -> u64 {
        self.first + self.entries.len() as u64
    }

    /// The number of in-order entries that are still in memory.
    pub fn held(&self) -> usize {
        self.entries.len()
    }

    /// The first tick that may still get more entries. Every entry for an earlier tick has arrived.
    pub fn sealed(&self) -> Tick {
        self.sealed
    }

    /// Whether the stream's issuer has left the run.
    pub fn has_ended(&self) -> bool {
        self.sealed == Tick::MAX
    }

    /// The entry with this number. `None` if `trim` has freed it, or if it or an earlier entry has yet to arrive.
    pub fn get(&self, number: u64) -> Option<&Entry> {
        self.entries.get(usize::try_from(number.checked_sub(self.first)?).ok()?)
    }

    /// Marks every tick earlier than `before` as having all of its entries.
    pub fn seal(&mut self, before: Tick) {
        self.sealed = self.sealed.max(before);
    }

    /// Appends the next entry. Entries come in order of tick, so this marks all earlier ticks as having all their
    /// entries.
    pub fn push(&mut self, entry: Entry) {
        self.seal(if matches!(entry.body, Body::Leave(_)) { Tick::MAX } else { entry.tick });
        self.entries.push_back(entry);
    }

    /// Accepts entry `number` from the network. Entries may arrive in any order and any number of times.
    pub fn receive(&mut self, number: u64, item: Item<'_>) {
        let wanted =
            (self.count()..self.count() + MAX_EARLY).contains(&number) && !self.early.contains_key(&number);
        if !wanted {
            return;
        }
        match Entry::from_item(item) {
            Some(entry) if number == self.count() => self.push(entry),
            Some(entry) => {
                self.early.insert(number, entry);
            }
            None => {}
        }
        while let Some(entry) = self.early.remove(&self.count()) {
            self.push(entry);
        }
        if let Some(EarlySeal { count, before }) = self.early_seal.take() {
            self.receive_seal(count, before);
        }
    }

    /// Accepts the issuer's promise that the ticks earlier than `before` have no entries beyond the stream's first
    /// `count`. It takes effect once those have all arrived.
    pub fn receive_seal(&mut self, count: u64, before: Tick) {
        if count <= self.count() {
            self.seal(before);
        } else {
            self.early_seal = self.early_seal.max(Some(EarlySeal { count, before }));
        }
    }

    /// Takes the next entry to run on `tick`, or `None` if no more are left. All of the tick's entries must have
    /// arrived.
    pub fn run_next(&mut self, tick: Tick) -> Option<&Entry> {
        if self.get(self.next_to_run)?.tick > tick {
            return None;
        }
        self.next_to_run += 1;
        self.get(self.next_to_run - 1)
    }

    /// Iterates over the entries that have arrived and that `run_next` has not returned, each with its number.
    pub fn waiting(&self) -> impl Iterator<Item = (u64, &Entry)> {
        (self.next_to_run..).zip(self.entries.range((self.next_to_run - self.first) as usize..))
    }

    /// Frees the entries that have run here and that no neighbour still needs. `acknowledged` is how many entries, from
    /// the start of the stream, the neighbours have confirmed.
    pub fn trim(&mut self, acknowledged: u64) {
        while self.first < acknowledged.min(self.next_to_run) {
            self.entries.pop_front();
            self.first += 1;
        }
    }
}
