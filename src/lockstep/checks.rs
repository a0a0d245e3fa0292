//! Comparing state hashes. A hash only ever meets one of the same tick.

use crate::event::{Hash, ROOM};
use crate::units::{MAX_PEERS, PeerId, Tick};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Strict peers are never further apart than the longest delay, so this many checks always overlap.
const KEPT: usize = 4_096;

/// The states came to differ after tick `from` or on it, and by tick `to`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub from: Tick,
    pub to: Tick,
}

pub struct Checks {
    ours: VecDeque<(Tick, Hash)>,
    /// Hashes of ticks that we have yet to run.
    theirs: [VecDeque<(Tick, Hash)>; MAX_PEERS],
    newest_heard: [Option<Tick>; MAX_PEERS],
    agreed: [Tick; MAX_PEERS],
    /// The first one, whether we found it or were told.
    pub mismatch: Option<Mismatch>,
}

impl Default for Checks {
    fn default() -> Self {
        Self {
            ours: VecDeque::with_capacity(KEPT),
            theirs: std::array::from_fn(|_| VecDeque::with_capacity(ROOM)),
            newest_heard: [None; MAX_PEERS],
            agreed: [0; MAX_PEERS],
            mismatch: None,
        }
    }
}

impl Checks {
    pub fn newest(&self) -> Option<(Tick, Hash)> {
        self.ours.back().copied()
    }

    /// The last tick known to agree with `other`, or 0.
    pub fn agreed_with(&self, other: PeerId) -> Tick {
        self.agreed[other]
    }

    pub fn add_ours(&mut self, tick: Tick, hash: Hash) {
        if self.ours.len() == KEPT {
            self.ours.pop_front();
        }
        self.ours.push_back((tick, hash));
        for other in 0..MAX_PEERS {
            while let Some((tick, hash)) = self.theirs[other].pop_front_if(|check| check.0 <= tick) {
                self.compare(other, tick, hash);
            }
        }
    }

    /// Says whether this check is news.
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

    /// A peer that has left may have run its last ticks with commands that never reached us.
    pub fn forget(&mut self, other: PeerId) {
        self.theirs[other].clear();
    }

    fn compare(&mut self, other: PeerId, tick: Tick, hash: Hash) {
        let Ok(index) = self.ours.binary_search_by_key(&tick, |check| check.0) else { return };
        if self.ours[index].1 == hash {
            self.agreed[other] = tick;
        } else {
            self.mismatch.get_or_insert(Mismatch { from: self.agreed[other], to: tick });
        }
    }
}
