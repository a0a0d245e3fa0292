//! Imports a MangoHud log: two CSV lines that describe the system, and then a table of frames with an `fps` column.

use super::clock::{Clock, ClockUnit};
use super::error::{Parsed, Problem};
use super::log::{Format, Log, Skipped, hardware, millis};
use super::table::{Head, MISSHAPEN, Table};
use crate::model::units::Span;

/// Whether a line of column names is the header of MangoHud's table of frames.
pub(super) fn is_head(head: &Head) -> bool {
    head.column("fps").is_some()
        && ["frametime", "cpu_load", "elapsed"].iter().any(|name| head.column(name).is_some())
}

/// Returns the number of the line that marks a file as MangoHud's summary, which has no frames to import.
pub(super) fn summary_line(lines: &[String]) -> Option<u64> {
    let is_summary = |line: &String| line.to_lowercase().contains("0.1% min fps");
    lines.iter().position(is_summary).map(|index| index as u64 + 1)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// Infers the unit of `frametime` from each row's product of `fps` and `frametime`, which is about one second.
/// MangoHud wrote microseconds before version 0.6.9, and milliseconds since. Returns `None` if neither unit fits.
fn frametime_units_per_ms(products: Vec<f64>) -> Option<f64> {
    match median(products)? {
        100.0..10_000.0 => Some(1.0),
        100_000.0..10_000_000.0 => Some(1e3),
        _ => None,
    }
}

/// Imports the frames of a MangoHud log. `before` holds the lines above the table, which describe the system.
pub(super) fn read(before: &[String], mut table: Table<'_>) -> Parsed<Log> {
    let head_line = before.len() as u64 + 1;
    let [fps, frametime, elapsed] = ["fps", "frametime", "elapsed"].map(|name| table.head.column(name));
    let (Some(fps), Some(frametime)) = (fps, frametime) else {
        return Err(Problem::missing_data(
            head_line,
            "there is no frametime column, and fps may be an average; log with MangoHud 0.6.1 or later",
        ));
    };
    let mut rows = Vec::new();
    let mut products = Vec::new();
    let mut skipped = Skipped::default();
    let mut clock = Clock::new("elapsed", ClockUnit::Ms(1e-6));
    while let Some(row) = table.next()? {
        let Some(time) = row.number(frametime).filter(|&time| time > 0.0) else {
            skipped.add(row.line);
            continue;
        };
        rows.push((row.line, time));
        if let Some(fps) = row.number(fps).filter(|&fps| fps > 0.0) {
            products.push(fps * time);
        }
        if elapsed.is_some() {
            clock.push(row.text(elapsed));
        }
    }
    let Some(units_per_ms) = frametime_units_per_ms(products) else {
        return Err(if table.misshapen.count > 0 {
            Problem::malformed(
                table.misshapen.first_line,
                format!("it has {MISSHAPEN}; log again with LC_NUMERIC=C"),
            )
        } else if rows.is_empty() {
            Problem::missing_data(head_line, "no row has a frametime; log while the game is drawing")
        } else {
            Problem::malformed(
                head_line,
                "fps and frametime do not agree, so the unit is not known; give the log as MangoHud wrote it",
            )
        });
    };
    let mut intervals = Vec::new();
    let interval = |time: f64| millis(time / units_per_ms).filter(|&interval| interval > Span::ZERO);
    clock.retain(rows.iter().map(|&(_, time)| interval(time).is_some()));
    for (line, time) in rows {
        match interval(time) {
            Some(interval) => intervals.push(interval),
            None => skipped.add(line),
        }
    }
    let mut log = Log::of_frames(Format::MangoHud, table.head.name(frametime), intervals);
    if log.frame_interval_ms.is_none() {
        return Err(Problem::malformed(
            head_line,
            "no frametime is possible; give the log as MangoHud wrote it",
        ));
    }
    log.note_skipped(&skipped, "no positive frametime");
    log.note_skipped(&table.misshapen, MISSHAPEN);
    let system: Vec<_> =
        before.iter().map(|line| table.head.split(line)).skip_while(|cells| cells[0] != "os").collect();
    let fact = |key: &str| Some(system.get(1)?.get(system[0].iter().position(|each| each == key)?)?.as_str());
    log.hardware = hardware(["cpu", "gpu", "os"].map(fact));
    clock.check(&mut log, "log with log_interval=0");
    Ok(log)
}
