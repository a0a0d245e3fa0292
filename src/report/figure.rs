//! How figures are written, the same in the terminal and in the app.

use crate::analysis::{Cause, Stats};
use std::collections::BTreeMap;

pub const NO_DATA: &str = "no data";

/// With a fixed number of decimals, and never as "-0.00".
pub fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.bytes().all(|byte| matches!(byte, b'-' | b'0' | b'.')) { text.replace('-', "") } else { text }
}

pub fn ms(value: Option<f64>) -> String {
    value.map_or(NO_DATA.into(), |value| format!("{} ms", fixed(value, 2)))
}

/// A share that is not zero never shows as zero.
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

/// "network 3, peer 1", the commonest first.
pub fn causes(counts: &BTreeMap<Cause, u64>) -> String {
    let mut causes: Vec<_> = counts.iter().collect();
    causes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let causes: Vec<_> = causes.iter().map(|(cause, count)| format!("{cause} {count}")).collect();
    if causes.is_empty() { "none".into() } else { causes.join(", ") }
}

pub const STATS: [&str; 7] = ["count", "mean", "min", "p50", "p95", "p99", "max"];

/// Under `STATS`.
pub fn stats(stats: Option<Stats>) -> Vec<String> {
    stats.map_or(vec![NO_DATA.into()], |Stats { count, mean, min, p50, p95, p99, max }| {
        [count.to_string()]
            .into_iter()
            .chain([mean, min, p50, p95, p99, max].map(|value| fixed(value, 2)))
            .collect()
    })
}
