//! Adapts the public `Game` trait to the engine's `Rules` trait.

use super::factory::{CreateError, Failure, Plugin};
use crate::game::{Fields, Game, Rules};
use crate::model::settings::COMMAND_BYTES;
use crate::model::units::{Interval, PeerId, Tick};

/// An instance of a user's [`Game`], wrapped so that it implements [`Rules`].
pub struct Plugged<G: ?Sized> {
    /// What is needed to create a second instance of the game. A snapshot is loaded into such an instance to list its
    /// fields, so that the running one keeps its state.
    origin: Option<Origin>,
    failure: Failure,
    pub game: Box<G>,
}

/// The plug-in and the arguments that an instance of a game was created with.
struct Origin {
    plugin: Plugin,
    seed: u64,
    players: usize,
}

impl<G: Game> Plugged<G> {
    /// Wraps a game that has no [`Plugin`]. No second instance can be created, so its snapshots list no fields.
    pub fn alone(game: G) -> Self {
        Self { origin: None, failure: Failure::default(), game: Box::new(game) }
    }
}

impl Plugin {
    /// Creates an instance of the game, wrapped for the engine.
    pub(crate) fn plug(&self, seed: u64, players: usize) -> Result<Plugged<dyn Game>, CreateError> {
        let game = self.create(seed, players)?;
        let origin = Origin { plugin: self.clone(), seed, players };
        Ok(Plugged { origin: Some(origin), failure: self.failure.clone(), game })
    }
}

impl<G: Game + ?Sized> Plugged<G> {
    /// Returns the name and value of each field of the game's current state.
    pub fn fields_now(&self) -> Vec<(String, String)> {
        let mut fields = Fields::default();
        self.game.fields(&mut fields);
        fields.finish()
    }
}

impl<G: Game + ?Sized> Rules for Plugged<G> {
    fn check(&mut self, _: Tick) {}

    fn command(&mut self, issuer: PeerId, bytes: &[u8]) {
        self.game.command(issuer.0, bytes);
    }

    fn step(&mut self, tick: Tick, interval: Interval) {
        self.game.step(tick.0, interval.span().to_duration());
    }

    fn save(&self, out: &mut Vec<u8>) {
        self.game.save(out);
    }

    fn load(&mut self, saved: &[u8], _: Tick, _: Interval) {
        self.game.load(saved);
    }

    fn fields(&self, saved: &[u8]) -> Vec<(String, String)> {
        // Loading the snapshot into the running instance would overwrite its state.
        let Some(origin) = &self.origin else { return Vec::new() };
        let Ok(mut scratch) = origin.plugin.plug(origin.seed, origin.players) else { return Vec::new() };
        scratch.game.load(saved);
        scratch.fields_now()
    }

    fn own_hash(&self) -> Option<u64> {
        self.game.hash()
    }

    fn bot_command(&self, issuer: PeerId, bytes: &mut Vec<u8>) {
        self.game.bot_command(issuer.0, xxhash_rust::xxh3::xxh3_64(bytes), bytes);
        if bytes.len() > *COMMAND_BYTES.end() as usize {
            let _ = self.failure.set(format!(
                "a bot's command has {} bytes; keep it to {}",
                bytes.len(),
                COMMAND_BYTES.end()
            ));
            bytes.clear();
        }
    }

    fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }
}
