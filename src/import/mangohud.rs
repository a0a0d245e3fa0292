//! MangoHud's log: the system's keys and values, and then a table that has `fps`.

use super::table::{Head, MISSHAPEN, Table};
use super::{Format, Log, Parsed, Problem, Skipped, capframex, millis};
use crate::units::Span;

pub fn is_head(head: &Head) -> bool {
    head.column("fps").is_some()
        && ["frametime", "cpu_load", "elapsed"].iter().any(|name| head.column(name).is_some())
}

pub fn summary_line(lines: &[String]) -> Option<u64> {
    let is_summary = |line: &String| line.to_lowercase().contains("0.1% min fps");
    lines.iter().position(is_summary).map(|index| index as u64 + 1)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// `before` are the lines above the table.
pub fn read(before: &[String], mut table: Table<'_>) -> Parsed<Log> {
    let head_line = before.len() as u64 + 1;
    let [fps, frametime, elapsed] = ["fps", "frametime", "elapsed"].map(|name| table.head.column(name));
    let (Some(fps), Some(frametime)) = (fps, frametime) else {
        return Err(Problem::new(
            head_line,
            "there is no frametime column, and fps may be an average; log with MangoHud 0.6.1 or later",
        ));
    };
    let (mut rows, mut products, mut skipped, mut clock) = (Vec::new(), Vec::new(), Skipped::default(), None);
    while let Some(row) = table.next()? {
        let Some(time) = row.number(frametime).filter(|&time| time > 0.0) else {
            skipped.add(row.line);
            continue;
        };
        rows.push((row.line, time));
        products.extend(row.number(fps).filter(|&fps| fps > 0.0).map(|fps| fps * time));
        if let Some(ns) = elapsed.and_then(|column| row.number(column)) {
            clock.get_or_insert((ns, ns)).1 = ns;
        }
    }
    // Versions before 0.6.9 wrote microseconds.
    let per_ms = match median(products) {
        Some(100.0..10_000.0) => 1.0,
        Some(100_000.0..10_000_000.0) => 1e3,
        _ if table.misshapen.count > 0 => {
            return Err(Problem::new(
                table.misshapen.first_line,
                format!("it has {MISSHAPEN}; log again with LC_NUMERIC=C"),
            ));
        }
        _ if rows.is_empty() => {
            return Err(Problem::new(head_line, "no row has a frametime; log while the game is drawing"));
        }
        _ => {
            return Err(Problem::new(
                head_line,
                "fps and frametime do not agree, so the unit is not known; give the log as MangoHud wrote it",
            ));
        }
    };
    let interval = |(line, time): (u64, f64)| {
        let interval = millis(time / per_ms).filter(|&interval| interval > Span::ZERO);
        interval.is_none().then(|| skipped.add(line));
        interval
    };
    let mut log = Log::of_frames(
        Format::MangoHud,
        table.head.name(frametime),
        rows.into_iter().filter_map(interval).collect(),
    );
    if log.frame_interval_ms.is_none() {
        return Err(Problem::new(head_line, "no frametime is possible; give the log as MangoHud wrote it"));
    }
    log.note_skipped(&skipped, "no positive frametime");
    log.note_skipped(&table.misshapen, MISSHAPEN);
    let system: Vec<_> =
        before.iter().map(|line| table.head.split(line)).skip_while(|cells| cells[0] != "os").collect();
    let fact = |key: &str| Some(system.get(1)?.get(system[0].iter().position(|each| each == key)?)?.as_str());
    log.hardware = capframex::hardware(["cpu", "gpu", "os"].map(fact));
    let covered = clock.zip(log.duration_ms).map(|((first, last), sum)| sum / ((last - first) / 1e6));
    if let Some(share) = covered.filter(|share| (0.0..0.8).contains(share)) {
        log.warnings.push(format!(
            "its frames add up to {:.0}% of the time logged, so it is sampled and misses hitches; log with log_interval=0",
            share * 100.0
        ));
    }
    Ok(log)
}
