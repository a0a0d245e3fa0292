//! What the engine needs from a game.

use crate::event::Hash;
use crate::units::{Interval, PeerId, Tick};

/// A deterministic game: the same commands on the same ticks give the same saved bytes everywhere.
pub trait Game {
    /// `tick` is a check, and its commands have yet to run. This is where a game would log.
    fn check(&mut self, tick: Tick);

    /// Applies one of the commands of the tick that is about to be stepped.
    fn command(&mut self, issuer: PeerId, bytes: &[u8]);

    /// Runs `tick`, which always stands for the nominal `interval` however it is paced.
    fn step(&mut self, tick: Tick, interval: Interval);

    /// Appends the whole state. The engine hashes these bytes, and keeps them as a snapshot.
    fn save(&self, out: &mut Vec<u8>);

    /// The named fields of a state that `save` wrote, with their exact values.
    fn fields(&self, saved: &[u8]) -> Vec<(String, String)>;
}

/// Saves the state into `saved`, in place of what that held, and returns its hash.
pub fn state_hash(game: &impl Game, saved: &mut Vec<u8>) -> Hash {
    saved.clear();
    game.save(saved);
    Hash(xxhash_rust::xxh3::xxh3_64(saved))
}
