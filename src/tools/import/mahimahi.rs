//! Imports a Mahimahi link trace. Each line is a time in milliseconds at which the link can deliver 1,500 bytes. The
//! trace repeats, so its last time is its period.

use super::error::{Parsed, Problem};
use super::lines::Lines;
use super::log::{Data, Format, Log};
use crate::engine::link::CHANCE_BYTES;
use crate::model::playback::MAX_VALUES;
use crate::model::units::Span;

/// The latest time that a trace may contain: one day.
const LONGEST_MS: u32 = 86_400_000;

/// Whether a file looks like a Mahimahi trace: its first two lines that are not blank hold only digits.
pub(super) fn recognises(lines: &[String]) -> bool {
    let mut first = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).take(2).peekable();
    first.peek().is_some() && first.all(|line| line.bytes().all(|byte| byte.is_ascii_digit()))
}

pub(super) fn read(mut lines: Lines<'_>) -> Parsed<Log> {
    let mut gaps = Vec::new();
    let mut last = 0;
    let mut first_blank_line = None;
    while let Some(line) = lines.next()? {
        if line.trim().is_empty() {
            // Blank lines are allowed only at the end of the trace.
            first_blank_line.get_or_insert(lines.number);
            continue;
        }
        let problem = |text: &str| Problem::malformed(first_blank_line.unwrap_or(lines.number), text);
        let time =
            line.trim().parse().ok().filter(|&time: &u32| time <= LONGEST_MS && first_blank_line.is_none());
        let time = time.ok_or_else(|| {
            problem("this is no time; give each line of a Mahimahi trace a whole number of ms, up to a day")
        })?;
        let gap = time
            .checked_sub(last)
            .ok_or_else(|| problem("the time goes back; a Mahimahi trace's never do, so sort it. If these are frame intervals, give `import` --column 1"))?;
        if gaps.len() == MAX_VALUES {
            return Err(Problem::too_large(lines.number, "a trace has at most 4,000,000 lines; cut it here"));
        }
        gaps.push(Span::millis(gap.into()));
        last = time;
    }
    if last == 0 {
        return Err(Problem::malformed(
            gaps.len() as u64,
            "the last time of a Mahimahi trace is its period; make it more than 0",
        ));
    }
    Ok(Log {
        format: Some(Format::Mahimahi),
        duration_ms: Some(last.into()),
        capacity_mbit_per_second: Some((gaps.len() * CHANCE_BYTES * 8) as f64 / f64::from(last) / 1e3),
        longest_gap_ms: gaps.iter().max().map(|gap| gap.as_ms()),
        data: Data::DeliveryGaps(gaps),
        ..Log::default()
    })
}
