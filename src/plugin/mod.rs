//! A user's game under our engine.

pub mod abi;
mod adapter;
pub mod export;
mod fields;
pub mod foreign;
mod self_test;
#[cfg(test)]
pub mod tests;

pub use adapter::{AnyGame, Plugged};
pub use fields::{Fields, Value};
pub use self_test::{SELF_TEST_TICKS, SelfTestError};

use crate::demo;
use crate::game::GameId;
use crate::units::text::printable;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// A game's logic. The same commands on the same ticks have to give the same state on every device.
///
/// Several copies run in one process, on different threads, so keep all state in `self`.
pub trait Game: Send {
    /// Applies a command of the tick that is about to be stepped. They come in order of player, then of issue.
    /// The bytes are from another device, so check them.
    fn command(&mut self, player: usize, bytes: &[u8]);

    /// Runs `tick`, which always stands for `interval` however it is paced.
    fn step(&mut self, tick: u64, interval: Duration);

    /// Appends the whole state. It is called after every tick.
    fn save(&self, out: &mut Vec<u8>);

    /// Takes the state that `save` wrote.
    fn load(&mut self, saved: &[u8]);

    /// Lists the state, so that a desync can be named.
    fn fields(&self, _fields: &mut Fields) {}

    /// What peers compare. With `None` it is a hash of what `save` writes.
    fn hash(&self) -> Option<u64> {
        None
    }

    /// Makes up a command for a bot, of at most 1,024 bytes, from `random` and the state. `command` comes filled
    /// with random bytes; clear it to issue none.
    fn bot_command(&self, _player: usize, _random: u64, _command: &mut Vec<u8>) {}
}

/// The first thing that went wrong in a game behind the C interface.
pub type Failure = Arc<OnceLock<String>>;
type Make = dyn Fn(u64, usize) -> Option<Box<dyn Game>> + Send + Sync;

/// A [`Game`] with its name, and the way to make a copy of it.
#[derive(Clone)]
pub struct Plugin {
    id: GameId,
    make: Arc<Make>,
    failure: Failure,
}

impl Plugin {
    /// `new` gets the seed and the number of players. Raise `version` when the same commands would give another state.
    pub fn new<G: Game + 'static>(
        name: &str,
        version: &str,
        new: impl Fn(u64, usize) -> G + Send + Sync + 'static,
    ) -> Self {
        Self {
            id: GameId { name: name.into(), version: version.into() },
            make: Arc::new(move |seed, players| Some(Box::new(new(seed, players)))),
            failure: Failure::default(),
        }
    }

    pub(crate) fn id(&self) -> &GameId {
        &self.id
    }

    pub(crate) fn make(&self, seed: u64, players: usize) -> Result<Box<dyn Game>, String> {
        (self.make)(seed, players).ok_or_else(|| {
            format!(
                "the game {} could not be created for {players} players; check its create function",
                self.id
            )
        })
    }

    fn failure(&self) -> Option<String> {
        self.failure.get().map(|what| printable(&format!("the game {} has failed: {what}", self.id)))
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Plugin({})", self.id)
    }
}

impl PartialEq for Plugin {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.make, &other.make)
    }
}

/// The game at hand. It is never written to a file, so no file can make us load code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Games {
    /// `None` is the demo.
    pub usual: Option<Plugin>,
    /// Other builds of it, for the peers of these names.
    pub own_builds: Vec<(String, Plugin)>,
}

impl Games {
    pub fn id(&self) -> GameId {
        self.usual.as_ref().map_or_else(demo::id, |plugin| plugin.id.clone())
    }

    pub fn has_own_build(&self, peer: &str) -> bool {
        self.own_builds.iter().any(|build| build.0 == peer)
    }

    pub fn of(&self, peer: Option<&str>) -> Option<&Plugin> {
        let own = self.own_builds.iter().rfind(|build| Some(build.0.as_str()) == peer);
        own.map(|build| &build.1).or(self.usual.as_ref())
    }

    pub fn all(&self) -> impl Iterator<Item = &Plugin> {
        self.usual.iter().chain(self.own_builds.iter().map(|build| &build.1))
    }

    pub fn failure(&self) -> Option<String> {
        self.all().find_map(Plugin::failure)
    }
}
