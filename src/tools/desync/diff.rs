//! Compares state logs, to find the first tick and the fields on which they differ, and the log that is the odd one out.

use super::error::DesyncError;
use super::fields::{FieldPair, Filter, MISSING};
use super::judge::Judge;
use super::logs::HASH_FIELD;
use super::scan::{Progress, Scan, Split};
use super::value;
use crate::analysis::{Desync, Evidence, Fields};
use crate::model::units::Tick;
use crate::tools::import::state_log::{LogFormat, Reading, StateLog, names};
use serde::Serialize;
use std::collections::BTreeMap;

/// When more fields than this differ, they are the after-effects of a desync and say nothing about its kind.
const MOST_TELLING_FIELDS: usize = 1_000;

/// The result of comparing state logs. The field names are the keys of `diff --json`.
#[derive(Debug, Serialize)]
pub struct Diff {
    /// The first difference, or `None` if the logs agree on every tick that two or more have.
    pub desync: Option<Desync>,
    /// The logs that have the tick of the desync, in groups that agree with each other. The largest is first.
    pub groups: Vec<Vec<String>>,
    /// The logs outside the largest group, if there is one of at least two logs that is larger than any other.
    pub odd_ones_out: Vec<String>,
    /// False if each log is one state without a tick. Every tick here is then 0.
    pub has_ticks: bool,
    /// How many ticks were compared, up to and including the first that differs.
    pub ticks_compared: u64,
    /// The first tick that was compared.
    pub first_tick: Tick,
    /// The last tick that was compared.
    pub last_tick: Tick,
    /// How each log was read.
    pub logs: Vec<Reading>,
    pub warnings: Vec<String>,
}

/// Compares two or more state logs on the ticks that at least two have, and stops at the first difference. The
/// `ignored` fields are left out, along with everything nested in them.
pub fn diff(mut logs: Vec<StateLog<'_>>, ignored: &[String]) -> Result<Diff, DesyncError> {
    for index in 1..logs.len() {
        while logs[..index].iter().any(|earlier| earlier.label == logs[index].label) {
            logs[index].label += " again";
        }
    }
    let mut warnings = Vec::new();
    let filter = Filter::new(&logs, ignored, &mut warnings);
    let mut scan = Scan::new(logs, Judge::new(filter))?;
    let has_ticks = check_for_ticks(&scan)?;
    let split = scan.run()?;
    let uncompared = (0..scan.logs.len()).find(|&index| scan.progress[index].last_good.is_none());
    let Some((first_tick, last_tick)) = scan.compared.filter(|_| split.is_some() || uncompared.is_none())
    else {
        return Err(nothing_in_common(&scan, uncompared.unwrap_or(0)));
    };
    if scan.unshared_ticks > 0 {
        warnings.push(format!("{} ticks are in only one log, and were not compared", scan.unshared_ticks));
    }
    warnings.extend(scan.judge.warnings());
    let desync = match &split {
        Some(split) => Some(describe(&mut scan, split, &mut warnings)?),
        None => {
            warnings.extend(uneven_ends(&scan, last_tick));
            None
        }
    };
    let labels = |group: &Vec<usize>| group.iter().map(|&index| scan.logs[index].label.clone()).collect();
    let groups: Vec<Vec<String>> = split.iter().flat_map(|split| &split.groups).map(labels).collect();
    let has_a_majority = groups.len() > 1 && groups[0].len() > groups[1].len();
    Ok(Diff {
        desync,
        odd_ones_out: if has_a_majority { groups[1..].concat() } else { Vec::new() },
        groups,
        has_ticks,
        ticks_compared: scan.ticks_compared,
        first_tick,
        last_tick,
        logs: scan.logs.into_iter().map(|log| log.finish(&mut warnings)).collect(),
        warnings,
    })
}

/// Returns whether the logs have ticks, and fails if only some have.
fn check_for_ticks(scan: &Scan<'_>) -> Result<bool, DesyncError> {
    let with = |has_ticks: bool| {
        scan.logs.iter().find(|log| log.has_ticks() == has_ticks).map(|log| log.label.clone())
    };
    match (with(true), with(false)) {
        (Some(with), Some(without)) => Err(DesyncError::NoTick { with, without }),
        (with, _) => Ok(with.is_some()),
    }
}

/// Says why the log with this index could not be compared with any other.
fn nothing_in_common(scan: &Scan<'_>, index: usize) -> DesyncError {
    if let Some((tick, indices)) = scan.without_fields.filter(|(_, indices)| indices.contains(&index)) {
        return DesyncError::NoCommonField {
            labels: indices.map(|index| scan.logs[index].label.clone()),
            tick,
        };
    }
    let ticks = |index: usize| {
        let label = &scan.logs[index].label;
        match (scan.progress[index].ticks_read, &scan.progress[index].state) {
            (None, _) => format!("{label} has no rows"),
            (Some((first, last)), None) => format!("{label} has ticks {first} to {last}"),
            (Some((first, _)), Some(_)) => format!("{label} begins at tick {first}"),
        }
    };
    DesyncError::NoCommonTick(ticks(0), ticks(index.max(1)))
}

/// Words the warnings for logs that agree and are not equally long.
fn uneven_ends(scan: &Scan<'_>, last_tick: Tick) -> Vec<String> {
    let others = if scan.logs.len() == 2 { "the other ends" } else { "the others have ended" };
    let warning = |(log, progress): (&StateLog<'_>, &Progress)| {
        let (_, last_read) = progress.ticks_read?;
        if progress.state.is_some() {
            (last_read > last_tick)
                .then(|| format!("{} goes on after tick {last_tick}, where {others}", log.label))
        } else {
            (last_read < last_tick)
                .then(|| format!("{} ends at tick {last_read}, before the others", log.label))
        }
    };
    scan.logs.iter().zip(&scan.progress).filter_map(warning).collect()
}

/// Describes the desync on the tick of `split`, and warns of anything that may make it a false one.
fn describe(scan: &mut Scan<'_>, split: &Split, warnings: &mut Vec<String>) -> Result<Desync, DesyncError> {
    let Split { tick, groups } = split;
    let last_good =
        |group: &Vec<usize>| group.iter().filter_map(|&index| scan.progress[index].last_good).max();
    let last_good_tick = groups.iter().map(last_good).min().flatten();
    let mut desync = Desync {
        tick: *tick,
        exact: last_good_tick == tick.checked_sub(1),
        last_good_tick,
        detected_at_tick: None,
        is_of_a_recording: true,
        fields: Vec::new(),
        fields_at_tick: Some(*tick),
        likely: None,
        values: BTreeMap::new(),
    };
    let first_two = [groups[0][0], groups[1][0]];
    for group in &groups[1..] {
        let pairs = scan.differences([first_two[0], group[0]])?;
        if group[0] == first_two[1] {
            warnings.extend(doubts(scan, first_two, &pairs));
            guess_the_kind(&mut desync, scan, &pairs);
        }
        add_values(&mut desync, scan, pairs, groups, group);
    }
    if desync.fields == [HASH_FIELD]
        && let Some((later, pairs)) = first_named_difference(scan, first_two)?
    {
        desync = Desync {
            fields: Vec::new(),
            values: BTreeMap::new(),
            fields_at_tick: Some(later),
            likely: None,
            ..desync
        };
        add_values(&mut desync, scan, pairs, &first_two.map(|index| vec![index]), &[first_two[1]]);
    }
    Ok(desync)
}

/// Adds to `desync` the fields in which the logs of `group` differ from the first of `groups`. Any other group has the
/// first's value until it is added too.
fn add_values(
    desync: &mut Desync,
    scan: &Scan<'_>,
    pairs: Vec<FieldPair>,
    groups: &[Vec<usize>],
    group: &[usize],
) {
    let with_value = |index: &usize, value: &String| (scan.logs[*index].label.clone(), value.clone());
    for FieldPair { name, values: [usual, own], .. } in pairs {
        let values = desync.values.entry(name.clone()).or_insert_with(|| {
            desync.fields.push(name);
            groups.iter().flatten().map(|index| with_value(index, &usual)).collect()
        });
        values.extend(group.iter().map(|index| with_value(index, &own)));
    }
}

/// Guesses the kind of bug from the fields that differ, and from the last state on which the logs agreed.
fn guess_the_kind(desync: &mut Desync, scan: &Scan<'_>, pairs: &[FieldPair]) {
    // A hash that differs says nothing about why.
    let pairs: Vec<_> = pairs.iter().filter(|pair| !names::is_a_hash(&pair.name)).collect();
    if !desync.exact || !scan.logs[0].has_ticks() || !(1..=MOST_TELLING_FIELDS).contains(&pairs.len()) {
        return;
    }
    // The guess takes numbers, so decimal commas become points.
    let side = |side: usize| -> Fields {
        pairs.iter().map(|pair| (pair.name.clone(), pair.values[side].replace(',', "."))).collect()
    };
    let before: Option<Fields> = scan.last_good.as_ref().map(|state| {
        let fields =
            scan.judge.filter.fields(&Vec::from_iter(&state.rows), scan.logs[0].format != LogFormat::Text);
        fields.into_iter().map(|field| (field.name, field.value.replace(',', "."))).collect()
    });
    let first = [&side(0), &side(1)];
    desync.likely = Evidence { before: before.as_ref(), first, later: first, is_check: false }.suspect();
}

/// Lists the reasons why the difference in `pairs`, between the logs with these indices, may be no desync.
fn doubts(scan: &Scan<'_>, indices: [usize; 2], pairs: &[FieldPair]) -> Vec<String> {
    let sides = scan.sides(indices);
    let tick = sides[0].state.tick;
    let mut doubts = Vec::new();
    if pairs.iter().flat_map(|pair| &pair.values).any(|text| value::may_be_rounded(text)) {
        doubts.push(
            "a value looks as if a spreadsheet has rounded it; compare the logs as the game wrote them"
                .into(),
        );
    }
    let are_logs = sides.iter().all(|side| side.log.format != LogFormat::Capture);
    let is_the_first_of_many =
        !scan.judge.has_agreed && sides.iter().all(|side| side.log.ticks_after(tick) != Some(0));
    let is_suspect = |name: &&str| {
        names::may_be_of_the_machine(name)
            || (is_the_first_of_many && pairs.len() <= 3 && !names::is_a_hash(name))
    };
    let suspects: Vec<_> = pairs.iter().map(FieldPair::logged_name).filter(is_suspect).take(10).collect();
    if are_logs && !suspects.is_empty() {
        let names = suspects.join(",");
        doubts.push(format!("if {names} is a time or a fact about the machine, and not the game's state, give --ignore {names}"));
    }
    if scan.judge.has_compared_repeats(sides) {
        doubts.push(format!("all rows of tick {tick} were compared; if it was logged again after a rollback, give --repeats last"));
    }
    for (index, side) in sides.iter().enumerate() {
        let ticks_after = side.log.ticks_after(tick);
        if ticks_after.is_some_and(|ticks| ticks < side.log.deepest_rollback()) {
            doubts.push(format!("{} rolls back, and ends so soon after tick {tick} that this may be a guess which was never corrected", side.log.label));
        } else if ticks_after == Some(0)
            && scan.judge.has_agreed
            && pairs.iter().all(|pair| pair.values[index] == MISSING)
        {
            doubts.push(format!(
                "{} ends in tick {tick}, so the fields that it lacks may only be cut off",
                side.log.label
            ));
        }
    }
    doubts
}

/// Reads two logs on to the next tick on which both list fields and those fields differ. This names the fields when
/// only the hashes differed at first: a game may record a hash on every tick, and its fields only now and then.
fn first_named_difference(
    scan: &mut Scan<'_>,
    indices: [usize; 2],
) -> Result<Option<(Tick, Vec<FieldPair>)>, DesyncError> {
    while let [Some(ours), Some(theirs)] = indices.map(|index| scan.tick_of(index)) {
        let lists_fields = scan.sides(indices).map(|side| {
            side.state.rows.iter().flat_map(|row| &row.fields).any(|(name, _)| &**name != HASH_FIELD)
        });
        if ours == theirs && lists_fields == [true; 2] {
            let mut pairs = scan.differences(indices)?;
            pairs.retain(|pair| pair.name != HASH_FIELD);
            if !pairs.is_empty() {
                return Ok(Some((ours, pairs)));
            }
        }
        scan.advance(indices[usize::from(theirs < ours)])?;
    }
    Ok(None)
}
