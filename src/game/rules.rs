//! What the engine needs from a game.

use crate::model::event::Hash;
use crate::model::units::{Interval, PeerId, Tick};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A game's name and version. Peers play together, and a capture is replayed, only if both match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameId {
    pub name: String,
    pub version: String,
}

impl fmt::Display for GameId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\" version {}", self.name, self.version)
    }
}

/// The engine's interface to a deterministic game: the same commands on the same ticks give the same saved bytes
/// everywhere.
///
/// A user's game implements the public `Game` trait, and `plugin` adapts it to this one. This trait can therefore
/// change without breaking users.
pub trait Rules {
    /// Tells the game that `tick` is a check tick, on which peers compare hashes. It is called before the tick's
    /// commands run, at the point where a real game would write its log.
    fn check(&mut self, tick: Tick);

    /// Applies one of the commands of the tick that is about to be stepped.
    fn command(&mut self, issuer: PeerId, bytes: &[u8]);

    /// Advances the game by one tick of the nominal length `interval`, however early or late the tick really runs.
    fn step(&mut self, tick: Tick, interval: Interval);

    /// Appends the whole game state to `out`. The engine hashes these bytes, and keeps them as a snapshot.
    fn save(&self, out: &mut Vec<u8>);

    /// Goes back to `saved`, which `save` wrote just before `tick`. The tick before that had the length `last_interval`.
    fn load(&mut self, saved: &[u8], tick: Tick, last_interval: Interval);

    /// Returns the name and exact value of each field in `saved`, a state that `save` wrote.
    fn fields(&self, saved: &[u8]) -> Vec<(String, String)>;

    /// Returns the game's own hash of its state, or `None` to have the engine hash what `save` writes.
    fn own_hash(&self) -> Option<u64> {
        None
    }

    /// Turns a bot's random bytes into a command, in place. Clearing the bytes issues no command.
    fn bot_command(&self, _issuer: PeerId, _bytes: &mut Vec<u8>) {}

    /// Whether the game has reported an error, which ends the run.
    fn has_failed(&self) -> bool {
        false
    }
}

/// Overwrites `saved` with the game's state, and returns the hash of that state.
pub fn state_hash(game: &impl Rules, saved: &mut Vec<u8>) -> Hash {
    saved.clear();
    game.save(saved);
    Hash(game.own_hash().unwrap_or_else(|| xxhash_rust::xxh3::xxh3_64(saved)))
}
