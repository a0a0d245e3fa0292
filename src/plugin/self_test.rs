//! Whether a game is deterministic within one process.
//!
//! Two copies play side by side, so that anything they share shows. A third is made anew from a snapshot of the
//! first every so often, so that anything `save` or `load` leaves out shows.

use super::{Game, Plugged, Plugin};
use crate::game::{Rules, state_hash};
use crate::random::{Purpose, Random};
use crate::settings::named;
use crate::units::{Interval, Tick, text::printable};
use serde::Serialize;
use std::fmt;

pub const SELF_TEST_TICKS: Tick = 3_600;
const PLAYERS: usize = 2;
/// A prime, so that it does not keep step with anything in the game.
const SNAPSHOT_EVERY: Tick = 97;
const COMMANDS_PER_TICK: f64 = 0.1;

named!(Rerun { Twice = "twice", FromSnapshot = "from-snapshot" });

/// The field names are the keys of `self-test --json`.
#[derive(Debug, Serialize)]
pub struct Difference {
    pub run: Rerun,
    pub tick: Tick,
    /// `None` if only the hashes differ.
    pub field: Option<String>,
    pub values: [String; 2],
    /// False if peers would not have noticed.
    pub hash_differs: bool,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tick, values: [first, second], .. } = self;
        let (how, remedy) = match self.run {
            Rerun::Twice => {
                ("run twice", "a clock, an address, an unset variable, or state that copies share")
            }
            Rerun::FromSnapshot => ("run again from a snapshot", "state that save or load leaves out"),
        };
        let what = self.field.as_deref().unwrap_or("the hash, though no listed field differs,");
        let unseen =
            if self.hash_differs { "" } else { " The hash does not cover it, so peers would not notice." };
        let text = format!(
            "Not deterministic: {how}, {what} is {first} and {second} after tick {tick}.{unseen} Look for {remedy}."
        );
        out.write_str(&printable(&text))
    }
}

/// Its text names the first field that is not deterministic, or says why the game could not be run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SelfTestError(String);

type Copy = Plugged<dyn Game>;

fn differ(run: Rerun, tick: Tick, pair: [&Copy; 2]) -> Option<Difference> {
    let hashes = pair.map(|copy| state_hash(copy, &mut Vec::new()));
    let ([ours, theirs], hash_differs) = (pair.map(Copy::fields_now), hashes[0] != hashes[1]);
    let Some(place) = (0..ours.len().max(theirs.len())).find(|&place| ours.get(place) != theirs.get(place))
    else {
        let values = hashes.map(|hash| hash.to_string());
        return hash_differs.then_some(Difference { run, tick, field: None, values, hash_differs });
    };
    let name = &ours.get(place).or(theirs.get(place))?.0;
    let value = |list: &Vec<(String, String)>| {
        list.get(place).filter(|field| field.0 == *name).map_or("(missing)".into(), |field| field.1.clone())
    };
    Some(Difference {
        run,
        tick,
        field: Some(name.clone()),
        values: [&ours, &theirs].map(value),
        hash_differs,
    })
}

impl Plugin {
    /// Plays a minute with two bots: twice, and again from snapshots. It cannot see what differs only between
    /// builds or devices.
    pub fn self_test(&self) -> Result<(), SelfTestError> {
        let found = self.first_difference(1, SELF_TEST_TICKS).map_err(SelfTestError)?;
        found.map_or(Ok(()), |difference| Err(SelfTestError(difference.to_string())))
    }

    pub(crate) fn first_difference(&self, seed: u64, ticks: Tick) -> Result<Option<Difference>, String> {
        let (mut random, interval) = (Random::new(seed, Purpose::Commands(0)), Interval::from_hz(60.0));
        let make = || self.plug(seed, PLAYERS);
        let (mut first, mut second, mut restored) = (make()?, make()?, make()?);
        for tick in 0..ticks {
            let command = |player| {
                let mut bytes = vec![0; 8];
                random.fill(&mut bytes);
                (random.uniform() < COMMANDS_PER_TICK).then(|| first.bot_command(player, &mut bytes))?;
                (!bytes.is_empty()).then_some((player, bytes))
            };
            let commands: Vec<_> = (0..PLAYERS).filter_map(command).collect();
            for copy in [&mut first, &mut second, &mut restored] {
                commands.iter().for_each(|(player, bytes)| copy.command(*player, bytes));
                copy.step(tick, interval);
            }
            // Until the first snapshot the third copy is only one more run.
            let third = if tick < SNAPSHOT_EVERY { Rerun::Twice } else { Rerun::FromSnapshot };
            let mut found = differ(Rerun::Twice, tick, [&first, &second])
                .or_else(|| differ(third, tick, [&first, &restored]));
            if found.is_none() && ((tick + 1) % SNAPSHOT_EVERY == 0 || tick + 1 == ticks) {
                let mut saved = Vec::new();
                first.save(&mut saved);
                restored = make()?;
                restored.game.load(&saved);
                found = differ(Rerun::FromSnapshot, tick, [&first, &restored]);
            }
            self.failure().map_or(Ok(()), Err)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
