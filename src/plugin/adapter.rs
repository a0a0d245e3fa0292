//! From the public trait to the engine's.

use super::{Failure, Fields, Game, Plugin};
use crate::demo::Demo;
use crate::game::Rules;
use crate::settings::COMMAND_BYTES;
use crate::units::{Interval, PeerId, Tick};

pub struct Plugged<G: ?Sized> {
    /// With the seed and the number of players: the way to make a copy that a snapshot can be read in.
    origin: Option<(Plugin, u64, usize)>,
    failure: Failure,
    pub game: Box<G>,
}

impl<G: Game> Plugged<G> {
    /// Its snapshots have no fields.
    pub fn alone(game: G) -> Self {
        Self { origin: None, failure: Failure::default(), game: Box::new(game) }
    }
}

impl Plugin {
    pub(crate) fn plug(&self, seed: u64, players: usize) -> Result<Plugged<dyn Game>, String> {
        let (game, failure) = (self.make(seed, players)?, self.failure.clone());
        Ok(Plugged { origin: Some((self.clone(), seed, players)), failure, game })
    }

    /// A copy that cannot be made is a failure, which ends the run at its first frame.
    pub(crate) fn play(&self, seed: u64, players: usize) -> AnyGame {
        self.plug(seed, players).map_or_else(
            |problem| {
                let _ = self.failure.set(problem);
                AnyGame::Failed
            },
            AnyGame::Plugged,
        )
    }
}

impl<G: Game + ?Sized> Plugged<G> {
    pub fn fields_now(&self) -> Vec<(String, String)> {
        let mut fields = Fields::default();
        self.game.fields(&mut fields);
        fields.finish()
    }
}

impl<G: Game + ?Sized> Rules for Plugged<G> {
    fn check(&mut self, _: Tick) {}

    fn command(&mut self, issuer: PeerId, bytes: &[u8]) {
        self.game.command(issuer, bytes);
    }

    fn step(&mut self, tick: Tick, interval: Interval) {
        self.game.step(tick, interval.span().to_duration());
    }

    fn save(&self, out: &mut Vec<u8>) {
        self.game.save(out);
    }

    fn fields(&self, saved: &[u8]) -> Vec<(String, String)> {
        let copy = self.origin.as_ref().and_then(|(plugin, seed, players)| plugin.plug(*seed, *players).ok());
        copy.map_or_else(Vec::new, |mut copy| {
            copy.game.load(saved);
            copy.fields_now()
        })
    }

    fn own_hash(&self) -> Option<u64> {
        self.game.hash()
    }

    fn bot_command(&self, issuer: PeerId, bytes: &mut Vec<u8>) {
        self.game.bot_command(issuer, xxhash_rust::xxh3::xxh3_64(bytes), bytes);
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

/// What a driver runs.
pub enum AnyGame {
    Demo(Demo),
    Plugged(Plugged<dyn Game>),
    Failed,
}

macro_rules! either {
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
        either!(self, game => game.check(tick))
    }

    fn command(&mut self, issuer: PeerId, bytes: &[u8]) {
        either!(self, game => game.command(issuer, bytes))
    }

    fn step(&mut self, tick: Tick, interval: Interval) {
        either!(self, game => game.step(tick, interval))
    }

    fn save(&self, out: &mut Vec<u8>) {
        either!(self, game => game.save(out))
    }

    fn fields(&self, saved: &[u8]) -> Vec<(String, String)> {
        either!(self, game => game.fields(saved))
    }

    fn own_hash(&self) -> Option<u64> {
        either!(self, game => game.own_hash())
    }

    fn bot_command(&self, issuer: PeerId, bytes: &mut Vec<u8>) {
        either!(self, game => game.bot_command(issuer, bytes))
    }

    fn has_failed(&self) -> bool {
        matches!(self, Self::Failed) || either!(self, game => game.has_failed())
    }
}
