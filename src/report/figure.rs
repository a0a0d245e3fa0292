//! Formats numbers with their units, so that they look the same in the terminal, in HTML and in the app.

use crate::analysis::metrics::Unit;
use crate::analysis::{Cause, Stats};
use std::collections::BTreeMap;

/// The text shown in place of a figure that was not measured.
pub const NO_DATA: &str = "no data";

/// Formats a number with a fixed number of decimals. A value that rounds to zero has no minus sign.
pub fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.bytes().all(|byte| matches!(byte, b'-' | b'0' | b'.')) { text.replace('-', "") } else { text }
}

pub fn ms(value: Option<f64>) -> String {
    value.map_or(NO_DATA.into(), |value| format!("{} ms", fixed(value, 2)))
}

/// Formats a share from 0 to 1 as a percentage. A tiny positive share appears as "<0.01%", never as zero.
pub fn percent(share: Option<f64>) -> String {
    match share {
        None => NO_DATA.into(),
        Some(share) if share > 0.0 && share < 0.000_05 => "<0.01%".into(),
        Some(share) => format!("{}%", fixed(share * 100.0, 2)),
    }
}

pub fn speed(speed: Option<f64>) -> String {
    speed.map_or(NO_DATA.into(), |speed| fixed(speed, 4))
}

pub fn hz(rate: f64) -> String {
    format!("{} Hz", fixed(rate, 2).trim_end_matches('0').trim_end_matches('.'))
}

/// Lists the time lost to each cause of hitches, largest first, as in "network 4983 ms, work 41 ms".
pub fn time_lost(hitch_ms: &BTreeMap<Cause, f64>) -> String {
    let mut causes: Vec<_> = hitch_ms.iter().collect();
    causes.sort_by(|a, b| b.1.total_cmp(a.1));
    let causes: Vec<_> = causes.iter().map(|(cause, ms)| format!("{cause} {ms:.0} ms")).collect();
    if causes.is_empty() { "none".into() } else { causes.join(", ") }
}

/// Lists the number of hitches of each cause, most frequent first, as in "network 3, peer 1".
pub fn causes(counts: &BTreeMap<Cause, u64>) -> String {
    let mut causes: Vec<_> = counts.iter().collect();
    causes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let causes: Vec<_> = causes.iter().map(|(cause, count)| format!("{cause} {count}")).collect();
    if causes.is_empty() { "none".into() } else { causes.join(", ") }
}

/// The column headers for the cells that `stats` returns.
pub const STATS: [&str; 7] = ["count", "mean", "min", "p50", "p95", "p99", "max"];

/// Formats a distribution's statistics as table cells in the order of `STATS`, or as a single "no data" cell.
pub fn stats(stats: Option<Stats>) -> Vec<String> {
    stats.map_or(vec![NO_DATA.into()], |Stats { count, mean, min, p50, p95, p99, max }| {
        [count.to_string()]
            .into_iter()
            .chain([mean, min, p50, p95, p99, max].map(|value| fixed(value, 2)))
            .collect()
    })
}

/// Formats a metric's value as its unit requires.
pub fn in_unit(value: Option<f64>, unit: Unit) -> String {
    match unit {
        Unit::Ms => ms(value),
        Unit::Percent => percent(value.map(|percent| percent / 100.0)),
        Unit::Share => percent(value),
        Unit::Speed => speed(value),
        Unit::Ticks => value.map_or(NO_DATA.into(), |value| format!("{} ticks", fixed(value, 1))),
        Unit::Plain => value.map_or(NO_DATA.into(), |value| fixed(value, 1)),
    }
}
