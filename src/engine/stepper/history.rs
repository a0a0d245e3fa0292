//! The last few states of the game, kept so that a desync can be traced to its fields.

use crate::game::{Rules, state_hash};
use crate::model::event::Hash;
use crate::model::units::Tick;

/// The most bytes that the history allocates before the first tick. A short run of a large game may never need more.
const MAX_PREALLOCATED_BYTES: usize = 64 << 20;

/// A ring buffer of the game's saved states after its most recent ticks. It holds only states that are final.
pub struct History {
    /// The state after each recent tick, indexed by tick modulo the length. The buffers are reused.
    states: Vec<Vec<u8>>,
    next_tick: Tick,
}

impl History {
    /// Creates a history of `length` states, with buffers sized for the game's current state.
    pub fn new(length: u32, game: &impl Rules) -> Self {
        let mut first = Vec::new();
        game.save(&mut first);
        let capacity = first.len().min(MAX_PREALLOCATED_BYTES / length as usize);
        Self { states: (0..length).map(|_| Vec::with_capacity(capacity)).collect(), next_tick: Tick::ZERO }
    }

    fn slot(&self, tick: Tick) -> usize {
        (tick.0 % self.states.len() as u64) as usize
    }

    /// Saves the game's state after the tick that has just run, and returns the state's hash.
    pub fn record(&mut self, game: &impl Rules) -> Hash {
        let slot = self.slot(self.next_tick);
        self.next_tick += 1;
        state_hash(game, &mut self.states[slot])
    }

    /// Adds the state after the next tick, which the caller has saved earlier.
    pub fn add(&mut self, state: &[u8]) {
        let slot = self.slot(self.next_tick);
        self.next_tick += 1;
        state.clone_into(&mut self.states[slot]);
    }

    /// The first tick whose state has not been added.
    pub fn end(&self) -> Tick {
        self.next_tick
    }

    /// The saved states of tick `first` and later that are still in the history, oldest first.
    pub fn kept_from(&self, first: Tick) -> impl Iterator<Item = (Tick, &[u8])> {
        let oldest = self.next_tick.saturating_sub(self.states.len() as u64);
        oldest.max(first).until(self.next_tick).map(|tick| (tick, self.states[self.slot(tick)].as_slice()))
    }
}
