//! One type for the demo game and a user's game, so that the code that runs a peer need not be generic.

use super::adapter::Plugged;
use super::factory::Plugin;
use crate::game::demo::Demo;
use crate::game::{Game, Rules};
use crate::model::units::{Interval, PeerId, Tick};

/// The game that a simulated or live peer runs: the demo or a user's.
pub enum AnyGame {
    Demo(Demo),
    Plugged(Plugged<dyn Game>),
    /// A user's game that could not be created. It does nothing, and reports that it has failed.
    Failed,
}

impl Plugin {
    /// Creates the instance that a peer will run. If that fails, the failure is recorded and the run ends at its first
    /// frame.
    pub(crate) fn play(&self, seed: u64, players: usize) -> AnyGame {
        match self.plug(seed, players) {
            Ok(game) => AnyGame::Plugged(game),
            Err(error) => {
                let _ = self.failure.set(error.to_string());
                AnyGame::Failed
            }
        }
    }
}

/// Forwards a call to the game inside an [`AnyGame`]. For `Failed` it gives the result type's default.
macro_rules! delegate {
    ($any:expr, $game:ident => $call:expr) => {
        match $any {
            AnyGame::Demo($game) => $call,
            AnyGame::Plugged($game) => $call,
            AnyGame::Failed => Default::default(),
        }
    };
}

impl Rules for AnyGame {
    fn check(&mut self, tick: Tick) {
        delegate!(self, game => game.check(tick))
    }

    fn command(&mut self, issuer: PeerId, bytes: &[u8]) {
        delegate!(self, game => game.command(issuer, bytes))
    }

    fn step(&mut self, tick: Tick, interval: Interval) {
        delegate!(self, game => game.step(tick, interval))
    }

    fn save(&self, out: &mut Vec<u8>) {
        delegate!(self, game => game.save(out))
    }

    fn load(&mut self, saved: &[u8], tick: Tick, last_interval: Interval) {
        delegate!(self, game => game.load(saved, tick, last_interval))
    }

    fn fields(&self, saved: &[u8]) -> Vec<(String, String)> {
        delegate!(self, game => game.fields(saved))
    }

    fn own_hash(&self) -> Option<u64> {
        delegate!(self, game => game.own_hash())
    }

    fn bot_command(&self, issuer: PeerId, bytes: &mut Vec<u8>) {
        delegate!(self, game => game.bot_command(issuer, bytes))
    }

    fn has_failed(&self) -> bool {
        matches!(self, Self::Failed) || delegate!(self, game => game.has_failed())
    }
}
