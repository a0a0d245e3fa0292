//! Guesses the kind of bug behind a desync from how two states first differ. It sees only the fields' names and values,
//! and never the faults that a profile planted.

use crate::game::demo::FaultKind;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A game's state as the name and value of each field, both as text.
pub type Fields = Vec<(String, String)>;

/// The largest relative difference between two values that is put down to floating-point rounding.
const ROUNDING: f64 = 1e-6;
/// The largest share by which a frame is assumed to run long or short. If two peers' values moved by amounts that
/// differ by less, the suspected bug is a time step read from the wall clock. A larger difference suggests that the
/// peers scale time differently.
const FRAME_NOISE: f64 = 0.2;

/// A guess at the kind of bug that caused a desync.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    /// The name of the [`FaultKind`] that looks like this bug, or `commands` if the peers ran different commands.
    pub kind: String,
    /// The evidence for the guess, in words.
    pub why: String,
}

/// The states of two peers around a desync.
pub struct Evidence<'a> {
    /// The last state that both peers had in common, if it is known.
    pub before: Option<&'a Fields>,
    /// Each peer's state after the first tick that differs.
    pub first: [&'a Fields; 2],
    /// Each peer's state after the latest tick for which both are known.
    pub later: [&'a Fields; 2],
    /// Whether the first tick that differs is one on which the peers exchange hashes to check for a desync.
    pub is_check: bool,
}

/// A numeric field that differs between two peers.
struct Moved {
    /// The field's value in the last state that the peers had in common.
    before: Option<f64>,
    /// The field's value on each peer after the first tick that differs.
    now: [f64; 2],
}

/// Whether a field's name contains any of `words`, ignoring case.
fn is_about(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

/// Indexes a state's values by the names of their fields. If two fields share a name, the first wins.
pub fn by_name(fields: &Fields) -> BTreeMap<&str, &str> {
    fields.iter().rev().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

/// How many random numbers a game has drawn, if its state has a field with "draws" in its name.
pub fn draws(fields: &Fields) -> Option<u64> {
    let (_, count) = fields.iter().find(|(name, _)| is_about(name, &["draws"]))?;
    count.parse().ok()
}

/// The names of the fields whose values differ between two states, or that only one of the states has.
pub fn differing<'a>(ours: &'a Fields, theirs: &'a Fields) -> Vec<&'a str> {
    let mut names: Vec<_> = only_in(ours, theirs).collect();
    let known: BTreeSet<_> = names.iter().copied().collect();
    names.extend(only_in(theirs, ours).filter(|name| !known.contains(name)));
    names
}

/// The names of the fields of `state` that `other` does not have with the same value.
fn only_in<'a>(state: &'a Fields, other: &'a Fields) -> impl Iterator<Item = &'a str> {
    // Nearly every field is at the same index on both sides, so only the rest need to be looked up.
    let unmatched = |a: &'a Fields, b: &'a Fields| {
        a.iter()
            .enumerate()
            .filter(move |&(index, field)| b.get(index) != Some(field))
            .map(|(_, field)| field)
    };
    let others: BTreeSet<_> = unmatched(other, state).collect();
    unmatched(state, other).filter(move |field| !others.contains(field)).map(|(name, _)| name.as_str())
}

impl Suspect {
    fn new(kind: FaultKind, why: impl Into<String>) -> Self {
        Self { kind: kind.to_string(), why: why.into() }
    }
}

impl Evidence<'_> {
    /// Guesses the kind of bug. `None` if the differences fit no known pattern.
    pub fn suspect(&self) -> Option<Suspect> {
        let names = differing(self.first[0], self.first[1]);
        let any_is_about = |words: &[&str]| names.iter().any(|name| is_about(name, words));
        if any_is_about(&["command"]) {
            let why = "the peers ran different commands, or in another order".into();
            return Some(Suspect { kind: "commands".into(), why });
        }
        let draws_apart = |pair: [&Fields; 2]| Some(draws(pair[0])?.abs_diff(draws(pair[1])?));
        if let Some(apart) = draws_apart(self.first).filter(|&apart| apart > 0) {
            let keeps_growing = draws_apart(self.later) > Some(apart);
            if self.is_check && (keeps_growing || names.iter().any(|name| !is_about(name, RANDOM))) {
                let why = "the counts of random draws part on a check, so code that only logs may be drawing";
                return Some(Suspect::new(FaultKind::LogDraw, why));
            }
            let why = format!("the counts of random draws differ by {apart}");
            return Some(Suspect::new(FaultKind::ExtraDraw, why));
        }
        if any_is_about(RANDOM) {
            let why = "as many random numbers were drawn, and the generators' states differ";
            return Some(Suspect::new(FaultKind::PlatformRandom, why));
        }
        by_values(&self.as_numbers(&names)?)
    }

    /// The values of the named fields as numbers. `None` if any of them is not a number on both peers.
    fn as_numbers(&self, names: &[&str]) -> Option<Vec<Moved>> {
        let first = self.first.map(by_name);
        let before = self.before.map(by_name);
        let moved = |name: &&str| {
            let number = |state: &BTreeMap<&str, &str>| state.get(name)?.parse().ok();
            Some(Moved {
                before: before.as_ref().and_then(number),
                now: [number(&first[0])?, number(&first[1])?],
            })
        };
        names.iter().map(moved).collect()
    }
}

/// Words in a field's name that suggest that it belongs to a random number generator.
const RANDOM: &[&str] = &["random", "rng", "seed", "draws"];

/// Guesses the kind of bug from how far the numeric fields moved on each peer.
fn by_values(fields: &[Moved]) -> Option<Suspect> {
    let is_tiny = |Moved { now: [a, b], .. }: &Moved| (a - b).abs() <= ROUNDING * a.abs().max(b.abs());
    if !fields.is_empty() && fields.iter().all(is_tiny) {
        return Some(Suspect::new(FaultKind::FloatRounding, "the values differ only in their last digits"));
    }
    if let [_] = fields {
        return Some(Suspect::new(
            FaultKind::Uninitialised,
            "one field alone differs, and by more than rounding. Logic that runs on only one peer looks the same",
        ));
    }
    let steps: Vec<_> = fields
        .iter()
        .map(|field| field.before.map(|before| field.now.map(|now| now - before)))
        .collect::<Option<_>>()?;
    let unmoved = [0, 1].map(|side| steps.iter().filter(|step| step[side] == 0.0).count());
    if !steps.is_empty() && unmoved.contains(&steps.len()) {
        return Some(Suspect::new(FaultKind::ZeroStep, "on one peer nothing moved"));
    }
    if unmoved != [0, 0] {
        return Some(Suspect::new(
            FaultKind::UnorderedIteration,
            "some things changed on one peer and not on the other",
        ));
    }
    let mut ratios: Vec<_> =
        steps.iter().map(|step| (step[1] / step[0]).abs()).map(|ratio| ratio.min(1.0 / ratio)).collect();
    ratios.sort_by(f64::total_cmp);
    let ratio = *ratios.get(ratios.len() / 2)?;
    let why = format!("things moved {:.0}% as far on one peer as on the other", ratio * 100.0);
    let kind = if ratio > 1.0 - FRAME_NOISE { FaultKind::WallClock } else { FaultKind::TimeScale };
    Some(Suspect::new(kind, why))
}
