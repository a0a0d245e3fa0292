//! The last few states of the game, kept so that a desync can be traced to its fields.

use crate::event::Hash;
use crate::game::{Rules, state_hash};
use crate::units::Tick;

/// How many bytes are set aside before the first tick. A short run of a large game never needs more.
const MOST_AHEAD: usize = 64 << 20;

pub struct History {
    /// The state after tick t is at t modulo the length. The buffers are used again.
    states: Vec<Vec<u8>>,
    ticks: Tick,
}

impl History {
    pub fn new(length: u32, game: &impl Rules) -> Self {
        let mut first = Vec::new();
        game.save(&mut first);
        let room = first.len().min(MOST_AHEAD / length as usize);
        Self { states: (0..length).map(|_| Vec::with_capacity(room)).collect(), ticks: 0 }
    }

    fn slot(&self, tick: Tick) -> usize {
        (tick % self.states.len() as Tick) as usize
    }

    /// Saves the state after the next tick, and returns its hash.
    pub fn record(&mut self, game: &impl Rules) -> Hash {
        let slot = self.slot(self.ticks);
        self.ticks += 1;
        state_hash(game, &mut self.states[slot])
    }

    /// The states that are still kept, from the one after tick `first` on.
    pub fn kept_from(&self, first: Tick) -> impl Iterator<Item = (Tick, &[u8])> {
        let oldest = self.ticks.saturating_sub(self.states.len() as Tick);
        (oldest.max(first)..self.ticks).map(|tick| (tick, self.states[self.slot(tick)].as_slice()))
    }
}
