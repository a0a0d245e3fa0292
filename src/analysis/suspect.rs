//! The likely kind of bug, from how two states first differ. It knows fields only by their names and values,
//! and nothing of what was planted.

use crate::demo::FaultKind;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

pub type Fields = Vec<(String, String)>;

/// Less than this, beside the values themselves, is a few bits of a float.
const ROUNDING: f64 = 1e-6;
/// A frame that ran long or short is within this of the interval, and a time scale is not.
const FRAME_NOISE: f64 = 0.2;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    /// As a planted fault is called, or `commands`.
    pub kind: String,
    pub why: String,
}

pub struct Evidence<'a> {
    /// The last state that they had in common.
    pub before: Option<&'a Fields>,
    pub first: [&'a Fields; 2],
    /// A pair from as late as there is one.
    pub later: [&'a Fields; 2],
    pub is_check: bool,
}

/// A field that differs: its value before, and on each side.
struct Moved {
    before: Option<f64>,
    now: [f64; 2],
}

fn is_about(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

/// Of two fields with one name, it has the first.
pub fn by_name(fields: &Fields) -> BTreeMap<&str, &str> {
    fields.iter().rev().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

/// How many random numbers it has drawn, if it counts them.
pub fn draws(fields: &Fields) -> Option<u64> {
    fields.iter().find(|field| is_about(&field.0, &["draws"]))?.1.parse().ok()
}

pub fn differing<'a>(ours: &'a Fields, theirs: &'a Fields) -> Vec<&'a str> {
    let only = |a: &'a Fields, b: &'a Fields| {
        // Nearly every field is in the same place on both sides.
        let moved = |a: &'a Fields, b: &'a Fields| {
            a.iter().enumerate().filter(move |&(place, field)| b.get(place) != Some(field)).map(|each| each.1)
        };
        let others: BTreeSet<_> = moved(b, a).collect();
        moved(a, b).filter(move |field| !others.contains(field)).map(|field| field.0.as_str())
    };
    let mut names: Vec<_> = only(ours, theirs).collect();
    let known: BTreeSet<_> = names.iter().copied().collect();
    names.extend(only(theirs, ours).filter(|name| !known.contains(name)));
    names
}

impl Evidence<'_> {
    pub fn suspect(&self) -> Option<Suspect> {
        let names = differing(self.first[0], self.first[1]);
        let has = |words: &[&str]| names.iter().any(|name| is_about(name, words));
        let gap = |pair: [&Fields; 2]| Some(draws(pair[0])?.abs_diff(draws(pair[1])?));
        let (kind, why) = if has(&["command"]) {
            let why = "the peers ran different commands, or in another order".into();
            return Some(Suspect { kind: "commands".into(), why });
        } else if let Some(first) = gap(self.first).filter(|&gap| gap > 0) {
            if self.is_check
                && (gap(self.later) > Some(first) || names.iter().any(|name| !is_about(name, RANDOM)))
            {
                (
                    FaultKind::LogDraw,
                    "the counts of random draws part on a check, so code that only logs may be drawing"
                        .into(),
                )
            } else {
                (FaultKind::ExtraDraw, format!("the counts of random draws differ by {first}"))
            }
        } else if has(RANDOM) {
            (
                FaultKind::PlatformRandom,
                "as many random numbers were drawn, and the generators' states differ".into(),
            )
        } else {
            let (first, before) = (self.first.map(by_name), self.before.map(by_name));
            let moved = |name: &&str| {
                let number = |state: &BTreeMap<&str, &str>| state.get(name)?.parse().ok();
                Some(Moved {
                    before: before.as_ref().and_then(number),
                    now: [number(&first[0])?, number(&first[1])?],
                })
            };
            by_values(&names.iter().map(moved).collect::<Option<Vec<_>>>()?)?
        };
        Some(Suspect { kind: kind.to_string(), why })
    }
}

const RANDOM: &[&str] = &["random", "rng", "seed", "draws"];

fn by_values(fields: &[Moved]) -> Option<(FaultKind, String)> {
    let is_tiny = |Moved { now: [a, b], .. }: &Moved| (a - b).abs() <= ROUNDING * a.abs().max(b.abs());
    if !fields.is_empty() && fields.iter().all(is_tiny) {
        return Some((FaultKind::FloatRounding, "the values differ only in their last digits".into()));
    }
    if let [_] = fields {
        return Some((FaultKind::Uninitialised, "one field alone differs, and by more than rounding".into()));
    }
    let steps: Vec<_> = fields
        .iter()
        .map(|field| field.before.map(|before| field.now.map(|now| now - before)))
        .collect::<Option<_>>()?;
    let stood = [0, 1].map(|side| steps.iter().filter(|step| step[side] == 0.0).count());
    if !steps.is_empty() && stood.contains(&steps.len()) {
        return Some((FaultKind::ZeroStep, "on one peer nothing moved".into()));
    }
    if stood != [0, 0] {
        return Some((
            FaultKind::UnorderedIteration,
            "some things changed on one peer and not on the other".into(),
        ));
    }
    let mut ratios: Vec<_> =
        steps.iter().map(|step| (step[1] / step[0]).abs()).map(|ratio| ratio.min(1.0 / ratio)).collect();
    ratios.sort_by(f64::total_cmp);
    let ratio = *ratios.get(ratios.len() / 2)?;
    let why = format!("things moved {:.0}% as far on one peer as on the other", ratio * 100.0);
    Some((if ratio > 1.0 - FRAME_NOISE { FaultKind::WallClock } else { FaultKind::TimeScale }, why))
}
