//! Decides whether two logs have the same state for a tick.
//!
//! A log holds more than state: time stamps, other console output, guesses that a rollback replaced, and half a line at
//! its end. Whatever is set aside as such is reported in a warning, with the flag that overrules it where there is one.

use super::error::DesyncError;
use super::fields::{FieldPair, Filter, MISSING};
use super::value::{self, Match};
use crate::model::units::Tick;
use crate::tools::import::state_log::{LogFormat, Repeats, Row, State, StateLog, names};
use crate::tools::import::time_of_day;
use std::collections::BTreeMap;

/// The most fields that are set aside as time stamps or as facts about the machine.
const MOST_SET_ASIDE: usize = 50;

/// One log, and its state for the tick.
#[derive(Clone, Copy)]
pub(super) struct Side<'a, 'log> {
    pub(super) log: &'a StateLog<'log>,
    pub(super) state: &'a State,
}

pub(super) enum Verdict {
    Same,
    /// The states have nothing that can be compared.
    Unknown,
    Different(Vec<FieldPair>),
}

pub(super) struct Judge {
    pub(super) filter: Filter,
    /// Whether some tick has been found to be the same.
    pub(super) has_agreed: bool,
    /// How many more of the ticks that agreed had one row for each subject than had several.
    single_rows_lead: i64,
    /// The fields that were found not to be state.
    set_aside: Vec<String>,
    /// The ticks whose repeated rows were taken for guesses: the first, and how many.
    guessed: Option<(Tick, u64)>,
    /// The first tick on which occasional lines differed while the hashes agreed, and a field that did.
    occasional: Option<(Tick, String)>,
    /// The first tick on which a log had a line that the other lacked and no hash covered, with that log's label and the
    /// line's kind.
    one_sided: Option<(Tick, String, String)>,
    /// The label of a log whose last tick was left out, since it seems to be cut short.
    cut_short: Option<String>,
}

fn is_text(side: &Side<'_, '_>) -> bool {
    side.log.format == LogFormat::Text
}

/// Returns the rows of each side that can be compared. Of lines of text, those are the kinds that both sides have for
/// this tick, and occasional kinds only if both have equally many.
fn comparable_rows<'a>(sides: [Side<'a, '_>; 2]) -> [Vec<&'a Row>; 2] {
    if !sides.iter().all(is_text) {
        return sides.map(|side| side.state.rows.iter().filter(|row| row.is_regular).collect());
    }
    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for (index, side) in sides.iter().enumerate() {
        side.state.rows.iter().for_each(|row| counts.entry(row.kind()).or_default()[index] += 1);
    }
    sides.map(|side| {
        let is_shared = |row: &&Row| {
            let [ours, theirs] = counts[row.kind()];
            ours.min(theirs) > 0 && (row.is_regular || ours == theirs)
        };
        let mut rows: Vec<_> = side.state.rows.iter().filter(is_shared).collect();
        rows.sort_by_key(|row| (!row.is_regular, row.kind()));
        rows
    })
}

/// Returns where the last run of a tick begins among its rows, if the tick was run again at once: at the last row that
/// is about the same thing as the first. That is 0 if there is no other such row.
fn start_of_the_last_run(state: &State) -> usize {
    let first = state.rows.iter().position(|row| row.is_regular).unwrap_or(0);
    let repeat = (first + 1..state.rows.len())
        .rfind(|&index| state.rows[index].has_the_subject_of(&state.rows[first]));
    repeat.unwrap_or(0)
}

/// Returns the rows of `comparable` that are part of the last run of `state`.
fn last_run<'a>(state: &'a State, comparable: &[&'a Row]) -> Vec<&'a Row> {
    let run = state.rows[start_of_the_last_run(state)..].as_ptr_range();
    comparable.iter().copied().filter(|&row| run.contains(&std::ptr::from_ref(row))).collect()
}

/// Whether a pair's values are times on a wall clock: times of day, or times since 1970 under a name that says so.
fn is_a_time_stamp(pair: &FieldPair) -> bool {
    let name = pair.logged_name().rsplit('.').next().unwrap_or_default();
    let is_since_1970 = |value: &String| {
        value
            .parse::<f64>()
            .is_ok_and(|time| [1.0, 1e3, 1e6, 1e9].iter().any(|per| (1e9..4e9).contains(&(time / per))))
    };
    names::is_a_wall_clock(name)
        || pair.values.iter().all(|value| value.len() <= 40 && time_of_day(value).is_some())
        || (names::may_be_of_the_machine(name) && pair.values.iter().all(is_since_1970))
}

impl Judge {
    pub(super) fn new(filter: Filter) -> Self {
        Self {
            filter,
            has_agreed: false,
            single_rows_lead: 0,
            set_aside: Vec::new(),
            guessed: None,
            occasional: None,
            one_sided: None,
            cut_short: None,
        }
    }

    /// Whether a field that differs is no part of the game's state. Console output says more about its machine than a
    /// table or JSON does, and such a field differs from the very first tick.
    fn is_not_state(&self, pair: &FieldPair, sides: [Side<'_, '_>; 2]) -> bool {
        let formats = sides.map(|side| side.log.format);
        let is_console_output =
            formats.iter().any(|format| matches!(format, LogFormat::Text | LogFormat::Dump));
        let name = pair.logged_name();
        let is_of_the_machine = !name.contains('.')
            && (names::is_a_meter(name) || (!self.has_agreed && names::may_be_of_the_machine(name)));
        !formats.contains(&LogFormat::Capture)
            && (is_a_time_stamp(pair) || (is_console_output && is_of_the_machine))
    }

    /// Compares the given rows of both sides.
    fn compare_rows(&mut self, sides: [Side<'_, '_>; 2], rows: [&[&Row]; 2]) -> Result<Verdict, DesyncError> {
        if rows.iter().all(|rows| rows.is_empty()) {
            return Ok(Verdict::Unknown);
        } else if self.has_agreed && self.filter.are_alike(rows[0].iter().copied(), rows[1].iter().copied()) {
            return Ok(Verdict::Same);
        }
        let signs = sides.map(|side| side.log.decimal_sign());
        let mut different = Vec::new();
        let mut ambiguous = None;
        let mut has_a_common_field = false;
        for pair in self.filter.paired(rows, !sides.iter().all(is_text)) {
            let found = value::compare([&pair.values[0], &pair.values[1]], signs);
            let is_set_aside = self.set_aside.iter().any(|name| name == pair.logged_name());
            if is_set_aside {
                continue;
            } else if found != Match::Same
                && self.set_aside.len() < MOST_SET_ASIDE
                && self.is_not_state(&pair, sides)
            {
                self.filter.ignore(pair.logged_name());
                self.set_aside.push(pair.logged_name().into());
                continue;
            }
            has_a_common_field |= pair.values.iter().all(|value| value != MISSING);
            match found {
                Match::Same => {}
                Match::Ambiguous => ambiguous = ambiguous.or(Some(pair)),
                Match::Different => different.push(pair),
            }
        }
        let labels = || sides.map(|side| side.log.label.clone());
        let tick = sides[0].state.tick;
        match ambiguous {
            _ if !has_a_common_field && different.is_empty() && sides.iter().all(is_text) => {
                Ok(Verdict::Unknown)
            }
            _ if !has_a_common_field && !self.has_agreed => {
                Err(DesyncError::NoCommonField { labels: labels(), tick })
            }
            _ if !different.is_empty() => Ok(Verdict::Different(different)),
            Some(FieldPair { name, values, .. }) => {
                Err(DesyncError::AmbiguousNumber { labels: labels().into(), tick, name, values })
            }
            None => Ok(Verdict::Same),
        }
    }

    /// Whether rows that are repeated for this tick are guesses that the last of them replaces, and not entities.
    fn repeats_are_guesses(&self, sides: [Side<'_, '_>; 2]) -> bool {
        let has_repeats = sides.map(|side| start_of_the_last_run(side.state) > 0);
        if let Some(repeats) = sides[0].log.repeats {
            return repeats == Repeats::Last && has_repeats.contains(&true);
        }
        let shows_rollbacks = |side: &Side<'_, '_>| {
            side.log.deepest_rollback() > 0 || side.state.rows.iter().take(1).any(Row::has_a_hash)
        };
        match has_repeats {
            [false, false] => false,
            [true, true] => self.single_rows_lead > 0 && sides.iter().any(shows_rollbacks),
            _ => self.single_rows_lead >= 0,
        }
    }

    /// Returns the side whose log ends in the middle of this tick's last line, if that explains every difference.
    fn side_cut_short(sides: [Side<'_, '_>; 2], pairs: &[FieldPair]) -> Option<usize> {
        let ends_here = sides
            .map(|side| side.log.ends_within_a_line() && side.log.ticks_after(side.state.tick) == Some(0));
        (0..2).find(|&side| {
            let is_cut = |pair: &FieldPair| {
                pair.values[side] == MISSING || pair.values[1 - side].starts_with(&pair.values[side])
            };
            let is_json = matches!(sides[side].log.format, LogFormat::Json | LogFormat::JsonLines);
            ends_here[side] && !ends_here[1 - side] && !is_json && pairs.iter().all(is_cut)
        })
    }

    /// Compares the states of two logs for one tick.
    pub(super) fn compare(&mut self, sides: [Side<'_, '_>; 2]) -> Result<Verdict, DesyncError> {
        let [ours, theirs] = sides.map(|side| side.state);
        if self.has_agreed && self.filter.are_alike(ours.rows.iter(), theirs.rows.iter()) {
            self.note_agreement(sides);
            return Ok(Verdict::Same);
        }
        let mut rows = comparable_rows(sides);
        let mut verdict = self.compare_rows(sides, [&rows[0], &rows[1]])?;
        if matches!(verdict, Verdict::Same) {
            self.note_agreement(sides);
            self.note_one_sided_lines(sides, &rows);
        } else if matches!(verdict, Verdict::Different(_)) && self.repeats_are_guesses(sides) {
            rows = [last_run(ours, &rows[0]), last_run(theirs, &rows[1])];
            verdict = self.compare_rows(sides, [&rows[0], &rows[1]])?;
            self.single_rows_lead += 1;
            if sides[0].log.repeats.is_none() {
                self.guessed.get_or_insert((ours.tick, 0)).1 += 1;
            }
        }
        let Verdict::Different(pairs) = &verdict else { return Ok(verdict) };
        let regular =
            rows.each_ref().map(|rows| rows.iter().copied().filter(|row| row.is_regular).collect::<Vec<_>>());
        if regular[0].len() < rows[0].len()
            && regular[0].iter().any(|row| row.has_a_hash())
            && matches!(self.compare_rows(sides, [&regular[0], &regular[1]])?, Verdict::Same)
        {
            self.occasional.get_or_insert((ours.tick, pairs[0].name.clone()));
            return Ok(Verdict::Same);
        } else if let Some(side) = Self::side_cut_short(sides, pairs).filter(|_| self.has_agreed) {
            self.cut_short = Some(sides[side].log.label.clone());
            return Ok(Verdict::Unknown);
        }
        Ok(verdict)
    }

    /// Notes a line of either side that is not among the `compared` rows, unless a hash shows that the states agree.
    fn note_one_sided_lines(&mut self, sides: [Side<'_, '_>; 2], compared: &[Vec<&Row>; 2]) {
        if self.one_sided.is_some() || compared[0].iter().any(|row| row.has_a_hash()) {
            return;
        }
        self.one_sided = sides.iter().zip(compared).find_map(|(side, compared)| {
            let row =
                side.state.rows.iter().find(|row| compared.iter().all(|other| other.kind() != row.kind()))?;
            Some((side.state.tick, side.log.label.clone(), row.kind().to_owned()))
        });
    }

    /// Notes whether a tick on which every row agreed had repeated rows, which are then entities.
    fn note_agreement(&mut self, sides: [Side<'_, '_>; 2]) {
        self.single_rows_lead += if start_of_the_last_run(sides[0].state) > 0 { -1 } else { 1 };
    }

    /// Whether a side has repeated rows for this tick, which were all compared although the user did not ask for that.
    pub(super) fn has_compared_repeats(&self, sides: [Side<'_, '_>; 2]) -> bool {
        sides[0].log.repeats.is_none()
            && sides.iter().any(|side| start_of_the_last_run(side.state) > 0)
            && !self.repeats_are_guesses(sides)
    }

    /// Says what was set aside.
    pub(super) fn warnings(&self) -> Vec<String> {
        let set_aside = (!self.set_aside.is_empty()).then(|| {
            format!(
                "not compared, since they differ and seem to be time stamps or facts about the machine: {}",
                self.set_aside.join(", ")
            )
        });
        let guessed = self.guessed.map(|(first, count)| {
            format!(
                "a log repeats a row on {count} of the ticks, first on tick {first}. That is taken for a rollback, so \
                 the last row counts; if each row is of another entity, give --repeats all"
            )
        });
        let occasional = self.occasional.as_ref().map(|(tick, name)| {
            format!(
                "lines that few ticks have differ, first on tick {tick} in {name}. The hashes agree there, so they are \
                 taken for other output; --pattern says which lines are state"
            )
        });
        let cut_short = self
            .cut_short
            .as_ref()
            .map(|label| format!("{label}: the last line is not whole, so its tick is left out"));
        let one_sided = self.one_sided.as_ref().map(|(tick, label, kind)| {
            format!(
                "lines that the other log lacks were not compared, first that of {kind} on tick {tick} in {label}. If \
                 such a line is the game's state, the desync is there"
            )
        });
        [set_aside, guessed, occasional, one_sided, cut_short].into_iter().flatten().collect()
    }
}
