//! What the engine needs from a game.

use crate::event::Hash;
use crate::units::{Interval, PeerId, Tick};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Peers play together, and a capture is replayed, only if these are equal.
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

/// A deterministic game: the same commands on the same ticks give the same saved bytes everywhere.
/// A user's game gets here through `plugin`, whose public trait can stay as it is when this one changes.
pub trait Rules {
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

    /// In place of the hash of what `save` writes.
    fn own_hash(&self) -> Option<u64> {
        None
    }

    /// Turns a bot's random bytes into a command, or into none by clearing them.
    fn bot_command(&self, _issuer: PeerId, _bytes: &mut Vec<u8>) {}

    fn has_failed(&self) -> bool {
        false
    }
}

/// Saves the state into `saved`, in place of what that held, and returns its hash.
pub fn state_hash(game: &impl Rules, saved: &mut Vec<u8>) -> Hash {
    saved.clear();
    game.save(saved);
    Hash(game.own_hash().unwrap_or_else(|| xxhash_rust::xxh3::xxh3_64(saved)))
}
