//! One peer's game, played again from that peer's events.

use crate::analysis::Fields;
use crate::event::{Hash, Kind};
use crate::game::{Rules, state_hash};
use crate::plugin::AnyGame;
use crate::settings::Settings;
use crate::units::{PeerId, Tick};

/// Holes in a record are played through until they come to this many ticks.
const MAX_MISSING_TICKS: Tick = 1_000_000;

pub struct Rerun {
    game: AnyGame,
    settings: Settings,
    next_tick: Tick,
    missing: Tick,
    commands: Vec<(PeerId, Vec<u8>)>,
    saved: Vec<u8>,
}

impl Rerun {
    pub fn new(game: AnyGame, settings: Settings) -> Self {
        Self { game, settings, next_tick: 0, missing: 0, commands: Vec::new(), saved: Vec::new() }
    }

    /// For a tick, returns the hash of the state after it.
    pub fn add(&mut self, kind: &Kind) -> Option<Hash> {
        match *kind {
            Kind::Settings { ref changes, .. } => {
                changes.iter().for_each(|change| self.settings.apply(change))
            }
            Kind::Command { issuer, ref data, .. } => self.commands.push((issuer, data.0.to_vec())),
            Kind::Tick { tick, .. }
                if tick
                    .checked_sub(self.next_tick)
                    .is_some_and(|gap| self.missing + gap <= MAX_MISSING_TICKS) =>
            {
                self.missing += tick - self.next_tick;
                for each in self.next_tick..=tick {
                    if self.settings.is_check(each) {
                        self.game.check(each);
                    }
                    if each == tick {
                        self.commands.drain(..).for_each(|(issuer, bytes)| self.game.command(issuer, &bytes));
                    }
                    self.game.step(each, self.settings.interval);
                }
                self.next_tick = tick + 1;
                return Some(state_hash(&self.game, &mut self.saved));
            }
            Kind::Tick { .. } => self.commands.clear(),
            _ => {}
        }
        None
    }

    /// After the last tick that `add` took.
    pub fn fields(&self) -> Fields {
        self.game.fields(&self.saved)
    }
}
