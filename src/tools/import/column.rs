//! Imports one column of any table, which the user names with `--column`.
//!
//! What the column holds and its unit come from flags, or else from its name and values. A guess is reported, and where
//! two readings are both likely the import fails and asks for the flag.

use super::clock::{self, Clock, ClockUnit};
use super::error::{Parsed, Problem};
use super::lines::Lines;
use super::log::{Format, Holds, Log, Skipped, TimeUnit, millis};
use super::stamp::seconds_between;
use super::table::{Head, MISSHAPEN, Table, number};
use super::times::{FrameTimes, TimedRow};
use crate::model::playback::MAX_VALUES;
use crate::model::units::Span;
use crate::model::units::text::shortened;
use std::ops::RangeInclusive;

/// The usual frame intervals of games, in milliseconds. The range is too narrow for two units to fit one value.
const USUAL_FRAME_MS: RangeInclusive<f64> = 1.0..=250.0;
/// The fewest rising values that are taken for a clock. A few intervals may rise by chance.
const FEWEST_TIMES: usize = 8;

/// The column to import, and what the user has said about it.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// Its name in the header, or its number from 1.
    pub name: String,
    pub unit: Option<TimeUnit>,
    pub holds: Option<Holds>,
}

/// Splits a column's name into lower-case words, also where a capital follows a small letter.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced
        .to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

/// Returns the unit that a column's name states, as in `dt_us` or `Time (ms)`.
fn unit_in(name: &str) -> Option<TimeUnit> {
    let spellings: [(TimeUnit, &[&str]); 5] = [
        (TimeUnit::Fps, &["fps", "hz", "framerate"]),
        (TimeUnit::Ms, &["ms", "msec", "millis", "milliseconds"]),
        (TimeUnit::Us, &["us", "µs", "μs", "usec", "micros", "microseconds"]),
        (TimeUnit::Ns, &["ns", "nsec", "nanos", "nanoseconds"]),
        (TimeUnit::Seconds, &["s", "sec", "secs", "seconds"]),
    ];
    spellings.into_iter().find(|(_, words)| has_word(name, words)).map(|(unit, _)| unit)
}

impl TimeUnit {
    fn to_ms(self, value: f64) -> f64 {
        match self {
            Self::Ns => value / 1e6,
            Self::Us => value / 1e3,
            Self::Ms => value,
            Self::Seconds => value * 1e3,
            Self::Fps => 1e3 / value,
        }
    }
}

/// Whether a line is digits on either side of one comma.
fn is_one_number(line: &str) -> bool {
    line.trim().split(',').all(|part| part.parse::<u64>().is_ok())
}

/// Finds the table that has the column, and the column's index. `first_lines` are the start of the file.
pub(super) fn find(first_lines: &[String], name: &str) -> Parsed<(Head, usize)> {
    if let Ok(position) = name.parse::<usize>() {
        let column = position.wrapping_sub(1);
        let head = Head::above_numbers(first_lines, column).ok_or_else(|| {
            Problem::missing_data(
                None,
                format!("no row has a number in column {position}; columns count from 1"),
            )
        })?;
        if !head.is_named() && head.width() == 2 && position == 1 && is_one_number(&first_lines[head.index]) {
            return Err(Problem::malformed(
                head.index as u64 + 1,
                "this may be two columns, or one with a decimal comma; add a line of names above it",
            ));
        }
        return Ok((head, column));
    }
    let has_it = |head: &Head| head.column(name).is_some();
    let head = Head::find(first_lines, has_it).or_else(|| Head::find_aligned(first_lines, has_it));
    let found = head.and_then(|head| Some((head.column(name)?, head)));
    found.map(|(column, head)| (head, column)).ok_or_else(|| {
        let head = (0..3).find_map(|column| Head::above_numbers(first_lines, column));
        let names = head
            .iter()
            .flat_map(|head| (0..head.width().min(40)).map(|column| shortened(head.name(column), 60)));
        let names = names.collect::<Vec<_>>().join(", ");
        let choices =
            if names.is_empty() { "a name in the table's header".into() } else { format!("one of {names}") };
        Problem::missing_data(
            None,
            format!("no column is called {name:?}; give --column {choices}, or a number from 1"),
        )
    })
}

/// The cells of the column, with those of the table's other columns that can show missing rows.
struct Cells {
    /// Each row's value is in `time_ms`, still in the column's own unit.
    rows: Vec<TimedRow>,
    is_time_of_day: bool,
    has_one_column: bool,
    clock: Option<Clock>,
}

fn read_cells(table: &mut Table<'_>, column: usize) -> Parsed<Cells> {
    let head = &table.head;
    let other = |names: &[&str]| {
        (0..head.width()).filter(|&other| other != column).find(|&other| {
            let mut words = words(head.name(other));
            words.retain(|word| unit_in(word).is_none() && word != "in");
            names.contains(&words.concat().as_str())
        })
    };
    let frame = other(&["frame", "frameid", "frameindex", "framenumber"])
        .filter(|&frame| unit_in(head.name(frame)).is_none());
    let time = other(&["time", "t", "timestamp", "elapsed", "elapsedtime", "datetime", "clock"]);
    let clock = time.map(|time| {
        let unit =
            unit_in(head.name(time)).map_or(ClockUnit::Unstated, |unit| ClockUnit::Ms(unit.to_ms(1.0)));
        Clock::new(head.name(time), unit)
    });
    let mut cells =
        Cells { rows: Vec::new(), is_time_of_day: false, has_one_column: head.width() == 1, clock };
    let mut last_time_of_day: Option<(f64, f64)> = None;
    while let Some(row) = table.next()? {
        let text = row.text(Some(column)).unwrap_or_default();
        if text == table.head.name(column) {
            continue;
        }
        let mut value = number(text.strip_suffix("ms").unwrap_or(text));
        if let Some(seconds) = clock::reading(text).filter(|_| text.contains(':')) {
            let elapsed =
                last_time_of_day.map_or(0.0, |(last, elapsed)| elapsed + seconds_between(last, seconds));
            last_time_of_day = Some((seconds, elapsed));
            cells.is_time_of_day = true;
            value = Some(elapsed);
        }
        if cells.rows.len() == MAX_VALUES {
            return Err(Problem::too_large(row.line, "such a table has at most 4,000,000 rows; cut it here"));
        }
        cells.rows.push(TimedRow { line: row.line, frame: row.whole(frame), time_ms: value });
        if let Some(clock) = &mut cells.clock {
            clock.push(row.text(time));
        }
    }
    Ok(cells)
}

/// Works out what a column holds from its name and values.
fn guess_holds(name: &str, values: &[f64]) -> Parsed<Holds> {
    let rises = values.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let is_rising = rises > 0 && rises * 10 >= (values.len() - 1) * 9;
    let unclear = |why: &str| {
        let remedy = "say what it holds with --holds intervals, --holds times or --holds round-trips";
        Err(Problem::missing_data(None, format!("{name} {why}; {remedy}")))
    };
    if has_word(name, &["rtt", "ping", "roundtrip", "trip"]) {
        Ok(Holds::RoundTrips)
    } else if has_word(name, &["latency", "delay", "lag"]) {
        unclear("may be of frames or of a network")
    } else if has_word(name, &["delta", "dt", "interval", "frametime", "duration", "fps"])
        && values.len() < FEWEST_TIMES
    {
        Ok(Holds::Intervals)
    } else if is_rising && (values.len() >= FEWEST_TIMES || values[0] == 0.0) {
        Ok(Holds::Times)
    } else if is_rising {
        unclear("rises, and has too few rows to show whether it is a clock")
    } else if values.is_sorted()
        && values[values.len() - 1] > values[0]
        && has_word(name, &["time", "timestamp", "elapsed"])
    {
        unclear("never falls, so it may be a clock that is coarser than a frame")
    } else {
        Ok(Holds::Intervals)
    }
}

/// Chooses the unit in which `typical`, the median interval or round trip, is a usual one.
fn guess_unit(name: &str, holds: Holds, typical: f64) -> Parsed<TimeUnit> {
    let units = match holds {
        Holds::RoundTrips => &[TimeUnit::Ms][..],
        Holds::Intervals | Holds::Times => &[TimeUnit::Ms, TimeUnit::Seconds, TimeUnit::Us, TimeUnit::Ns],
    };
    let usual = if holds == Holds::RoundTrips { 1.0..=1_000.0 } else { USUAL_FRAME_MS };
    units.iter().copied().find(|unit| usual.contains(&unit.to_ms(typical))).ok_or_else(|| {
        Problem::missing_data(None, format!("the unit of {name} is not known; give --unit ns, us, ms or s"))
    })
}

fn of_intervals(name: &str, unit: TimeUnit, cells: Cells) -> Log {
    let interval =
        |row: &TimedRow| millis(unit.to_ms(row.time_ms?)).filter(|&interval| interval > Span::ZERO);
    let mut log = Log::of_frames(Format::Table, name, cells.rows.iter().filter_map(interval).collect());
    let mut skipped = Skipped::default();
    cells.rows.iter().filter(|row| interval(row).is_none()).for_each(|row| skipped.add(row.line));
    log.note_skipped(&skipped, &format!("no positive {name}"));
    let skips =
        |pair: &&[TimedRow]| pair[0].frame.zip(pair[1].frame).is_some_and(|(a, b)| b.saturating_sub(a) > 1);
    if let Some(mut clock) = cells.clock {
        clock.retain(cells.rows.iter().map(|row| interval(row).is_some()));
        clock.check(&mut log, "log every frame");
    } else if let Some(pair) = cells.rows.windows(2).find(skips) {
        log.warnings.push(format!(
            "the frames' numbers skip, first on line {}, so rows are missing or sampled, and it misses hitches",
            pair[1].line
        ));
    }
    log
}

fn of_round_trips(name: &str, unit: TimeUnit, cells: &Cells) -> Log {
    // In a table of one column an empty cell is a blank line, unless every row is followed by one.
    let blank_lines = cells.rows.windows(2).map(|pair| (pair[1].line - pair[0].line - 1) as usize);
    let has_empty_cells = cells.has_one_column && blank_lines.clone().any(|count| count == 0);
    let mut round_trips = Vec::new();
    for (row, blank_after) in cells.rows.iter().zip(blank_lines.chain([0])) {
        round_trips.push(row.time_ms.and_then(|value| millis(unit.to_ms(value))));
        round_trips.extend(std::iter::repeat_n(None, if has_empty_cells { blank_after } else { 0 }));
    }
    let lost = round_trips.iter().filter(|round_trip| round_trip.is_none()).count();
    let mut log = Log::of_probes(Format::Table, round_trips);
    log.column = Some(name.into());
    if let Some(mean_step_ms) = cells.clock.as_ref().and_then(Clock::mean_step_ms) {
        log.duration_ms = Some(mean_step_ms * cells.rows.len() as f64);
    }
    if lost > 0 {
        log.warnings.push(format!(
            "{name} is empty, negative or no number in {lost} of its rows, which count as lost"
        ));
    }
    log
}

/// Imports the column with the index `column` of the table below `head`. `lines` must be at the start of the file.
pub(super) fn read(head: Head, column: usize, lines: Lines<'_>, wanted: &Column) -> Parsed<Log> {
    let name = shortened(head.name(column), 200);
    let mut table = head.open(lines)?;
    let cells = read_cells(&mut table, column)?;
    let mut values: Vec<_> = cells.rows.iter().filter_map(|row| row.time_ms).collect();
    if table.misshapen.count > values.len() as u64 {
        let message = format!("it has {MISSHAPEN}; put them in quotes, or use semicolons");
        return Err(Problem::malformed(table.misshapen.first_line, message));
    } else if values.is_empty() {
        return Err(Problem::missing_data(
            None,
            format!("no row has a number in {name}; give another --column"),
        ));
    }
    let stated_holds = wanted.holds.or(cells.is_time_of_day.then_some(Holds::Times));
    let holds = stated_holds.map_or_else(|| guess_holds(&name, &values), Ok)?;
    if holds == Holds::Times {
        values = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    }
    values.sort_by(f64::total_cmp);
    let typical = values.get(values.len() / 2).copied().unwrap_or_default();
    let stated_unit = cells.is_time_of_day.then_some(TimeUnit::Seconds).or(wanted.unit).or(unit_in(&name));
    let unit = stated_unit.map_or_else(|| guess_unit(&name, holds, typical), Ok)?;
    let mut log = match holds {
        Holds::Intervals => of_intervals(&name, unit, cells),
        _ if unit == TimeUnit::Fps => {
            return Err(Problem::malformed(None, format!("{holds} cannot be in fps; give another --unit")));
        }
        Holds::RoundTrips => of_round_trips(&name, unit, &cells),
        Holds::Times => {
            let mut times = FrameTimes::default();
            for row in cells.rows {
                times.add(TimedRow { time_ms: row.time_ms.map(|time| unit.to_ms(time)), ..row });
            }
            times.into_log(Format::Table, &name)?
        }
    };
    let Some(stats) = log.frame_interval_ms.or(log.round_trip_ms) else {
        let message =
            format!("in {unit}, no value of {name} is above 0 and under an hour; give another --unit");
        return Err(Problem::missing_data(None, message));
    };
    log.column_holds = Some(holds);
    log.column_unit = Some(unit);
    log.note_skipped(&table.misshapen, MISSHAPEN);
    if stated_unit.is_none() {
        log.warnings.push(format!(
            "{name} does not state its unit, and is taken to be in {unit}; --unit says otherwise"
        ));
    } else if unit == TimeUnit::Fps {
        log.warnings
            .push("a frame rate is often a mean of several frames, and then it misses hitches".into());
    } else if holds != Holds::RoundTrips && !(0.1..=2_000.0).contains(&stats.p50) {
        log.warnings.push(format!(
            "in {unit}, its median frame takes {} ms, which is unlikely; check --unit",
            stats.p50
        ));
    }
    Ok(log)
}
