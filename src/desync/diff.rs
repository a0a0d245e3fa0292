//! Two state logs side by side, to the first tick and field that differ.

use super::{DesyncError, value};
use crate::analysis::{Desync, Evidence, Fields};
use crate::import::{ImportError, State, StateLog};
use crate::units::Tick;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const MISSING: &str = "(missing)";

/// The field names are the keys of `diff --json`.
#[derive(Debug, Serialize)]
pub struct Diff {
    pub desync: Option<Desync>,
    /// Up to the first that differs.
    pub ticks_compared: u64,
    pub first_tick: Tick,
    pub last_tick: Tick,
    pub warnings: Vec<String>,
}

impl From<ImportError> for DesyncError {
    fn from(error: ImportError) -> Self {
        Self(error.to_string())
    }
}

/// Which fields count, by their names in lower case.
struct Filter {
    /// Those that every table has. A JSON log's fields may come and go.
    columns: Option<BTreeSet<String>>,
    ignored: Vec<String>,
}

impl Filter {
    fn counts(&self, name: &str) -> bool {
        let is_under = |ignored: &String| {
            name.strip_prefix(ignored).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        self.columns.as_ref().is_none_or(|columns| columns.contains(name))
            && !self.ignored.iter().any(is_under)
    }

    /// Each with a name of its own, also where a tick has several rows or a name is used twice.
    fn fields(&self, state: &State) -> Vec<(String, (String, String))> {
        let (mut fields, mut uses) = (Vec::new(), BTreeMap::<_, u32>::new());
        for (index, row) in state.rows.iter().enumerate() {
            let place = if index == 0 { String::new() } else { format!(" (row {})", index + 1) };
            for (name, value) in row.iter().filter(|field| self.counts(&field.0.to_lowercase())) {
                let key = format!("{}{place}", name.to_lowercase());
                let used = *uses.entry(key.clone()).and_modify(|uses| *uses += 1).or_insert(1);
                let again = if used > 1 { format!(" #{used}") } else { String::new() };
                fields.push((key + &again, (format!("{name}{place}{again}"), value.clone())));
            }
        }
        fields
    }
}

/// Every field by our name for it, with both values.
fn paired(filter: &Filter, ours: &State, theirs: &State) -> Vec<(String, [String; 2])> {
    let mut others: BTreeMap<_, _> = filter.fields(theirs).into_iter().collect();
    let pair = |(key, (name, value))| {
        (name, [value, others.remove(&key).map_or(MISSING.into(), |other: (_, String)| other.1)])
    };
    let mut pairs: Vec<_> = filter.fields(ours).into_iter().map(pair).collect();
    pairs.extend(others.into_values().map(|(name, value)| (name, [MISSING.into(), value])));
    pairs
}

fn filter(logs: &[StateLog<'_>; 2], ignored: &[String], warnings: &mut Vec<String>) -> Filter {
    let sets = logs
        .each_ref()
        .map(|log| log.columns().map(|names| names.map(str::to_lowercase).collect::<BTreeSet<_>>()));
    if let [Some(ours), Some(theirs)] = &sets {
        let lone: Vec<_> = ours.symmetric_difference(theirs).map(String::as_str).collect();
        warnings.extend(
            (!lone.is_empty())
                .then(|| format!("not compared, since only one log has them: {}", lone.join(", "))),
        );
    }
    let columns = sets.into_iter().flatten().reduce(|ours, theirs| &ours & &theirs);
    Filter { columns, ignored: ignored.iter().map(|name| name.to_lowercase()).collect() }
}

/// Only ticks that both have are compared. Fields that are `ignored` are left out, with all that is under them.
pub fn diff(mut logs: [StateLog<'_>; 2], ignored: &[String]) -> Result<Diff, DesyncError> {
    let (mut warnings, mut labels) = (Vec::new(), logs.each_ref().map(|log| log.label.clone()));
    if labels[0] == labels[1] {
        labels[1] += " again";
    }
    let filter = filter(&logs, ignored, &mut warnings);
    let mut states = [logs[0].next_state()?, logs[1].next_state()?];
    let mut spans = states.each_ref().map(|state| state.as_ref().map(|state| (state.tick, state.tick)));
    let (mut first_tick, mut good, mut desync, mut compared, mut lone) =
        (None, None::<State>, None, 0, 0_u64);
    while let ([Some(ours), Some(theirs)], None) = (&states, &desync) {
        let (behind, tick) = (usize::from(theirs.tick < ours.tick), ours.tick);
        let is_shared = tick == theirs.tick;
        // Nearly every tick is spelt alike, and then no names need matching.
        if is_shared && (compared == 0 || ours.rows != theirs.rows) {
            let pairs = paired(&filter, ours, theirs);
            if compared == 0 && pairs.iter().all(|(_, values)| values.iter().any(|value| value == MISSING)) {
                return Err(DesyncError(format!(
                    "{} and {} have no field in common at tick {tick}; log the same fields in both",
                    labels[0], labels[1]
                )));
            }
            desync =
                describe(tick, good.as_ref().map(|good| (good.tick, filter.fields(good))), pairs, &labels);
        }
        (compared, lone) = (compared + u64::from(is_shared), lone + u64::from(!is_shared && compared > 0));
        first_tick = first_tick.or(is_shared.then_some(tick));
        for side in [0, 1].into_iter().filter(|&side| desync.is_none() && (is_shared || side == behind)) {
            let passed = std::mem::replace(&mut states[side], logs[side].next_state()?);
            spans[side] =
                spans[side].map(|span| (span.0, states[side].as_ref().map_or(span.1, |state| state.tick)));
            good = if is_shared && side == 0 { passed } else { good };
        }
    }
    let Some(first_tick) = first_tick else {
        let has = |side: usize| match (spans[side], &states[side]) {
            (None, _) => format!("{} has no rows", labels[side]),
            (Some((first, last)), None) => format!("{} has ticks {first} to {last}", labels[side]),
            (Some((first, _)), Some(_)) => format!("{} begins at tick {first}", labels[side]),
        };
        return Err(DesyncError(format!(
            "the logs have no tick in common: {}, and {}; give logs of the same match",
            has(0),
            has(1)
        )));
    };
    let last_tick = desync
        .as_ref()
        .map(|desync: &Desync| desync.tick)
        .or(good.map(|good| good.tick))
        .unwrap_or(first_tick);
    warnings.extend((lone > 0).then(|| format!("{lone} ticks are in only one log, and were not compared")));
    let longer = (0..2).find(|&side| desync.is_none() && states[side].is_some());
    warnings.extend(
        longer.map(|side| format!("{} goes on after tick {last_tick}, where the other ends", labels[side])),
    );
    if desync
        .iter()
        .flat_map(|desync| desync.values.values())
        .flat_map(BTreeMap::values)
        .any(|text| value::may_be_rounded(text))
    {
        warnings.push(
            "a value looks as if a spreadsheet has rounded it; compare the logs as the game wrote them"
                .into(),
        );
    }
    warnings.extend(logs.into_iter().flat_map(|log| log.warnings));
    Ok(Diff { desync, ticks_compared: compared, first_tick, last_tick, warnings })
}

type Keyed = Vec<(String, (String, String))>;

fn describe(
    tick: Tick,
    good: Option<(Tick, Keyed)>,
    mut pairs: Vec<(String, [String; 2])>,
    labels: &[String; 2],
) -> Option<Desync> {
    pairs.retain(|(_, [ours, theirs])| !value::same(ours, theirs));
    pairs.first()?;
    let last_good_tick = good.as_ref().map(|good| good.0);
    let exact = last_good_tick == tick.checked_sub(1);
    let side = |side: usize| {
        pairs.iter().map(|(name, values)| (name.clone(), values[side].replace(',', "."))).collect::<Fields>()
    };
    let before = good
        .map(|good| good.1.into_iter().map(|(_, (name, value))| (name, value.replace(',', "."))).collect());
    let first = [&side(0), &side(1)];
    Some(Desync {
        tick,
        exact,
        last_good_tick,
        detected_at_tick: None,
        fields: pairs.iter().map(|pair| pair.0.clone()).collect(),
        fields_at_tick: Some(tick),
        // Too many fields are the wake of a desync, and say nothing of its kind.
        likely: (exact && pairs.len() <= 1_000)
            .then(|| Evidence { before: before.as_ref(), first, later: first, is_check: false }.suspect())
            .flatten(),
        values: pairs
            .into_iter()
            .map(|(name, values)| (name, labels.iter().cloned().zip(values).collect()))
            .collect(),
    })
}
