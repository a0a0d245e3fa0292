//! Imports the output of Android's `dumpsys SurfaceFlinger --latency LAYER`.
//!
//! The first line is the display's refresh period. Each further line is one of the layer's last 127 frames, with three
//! times: when it was to be shown, when it was shown, and when it was ready. All are in nanoseconds. An unused slot has
//! zeros, and a time that is not known yet is the largest 64-bit number. A frame's time is when it was shown.

use super::dumps::{Dumps, Frame};
use super::error::{Parsed, Problem};
use super::lines::Lines;
use super::log::{Format, Log, Skipped};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The refresh periods of displays from 1,000 Hz down to 1 Hz.
const PERIODS_NS: RangeInclusive<f64> = 1e6..=1e9;
/// The times from here on stand for "not known yet", also after a spreadsheet has rounded them.
const PENDING_NS: f64 = 9e18;

enum Line {
    Blank,
    Period,
    /// A frame, with the time at which it was shown if it has been.
    Frame(Option<i64>),
    /// Three numbers, of which the time is not whole.
    Rounded,
    Other,
}

fn parse(line: &str) -> Line {
    let cells =
        line.split(|c: char| c.is_whitespace() || ",;|\"".contains(c)).filter(|cell| !cell.is_empty());
    let cells: Vec<_> = cells.take(4).collect();
    let Ok(numbers) = cells.iter().map(|cell| cell.parse()).collect::<Result<Vec<f64>, _>>() else {
        return Line::Other;
    };
    match numbers[..] {
        [] => Line::Blank,
        [period] if PERIODS_NS.contains(&period) => Line::Period,
        [_, shown, _] if shown <= 0.0 || shown >= PENDING_NS => Line::Frame(None),
        [_, _, _] => cells[1].parse().map_or(Line::Rounded, |shown| Line::Frame(Some(shown))),
        _ => Line::Other,
    }
}

/// Whether the first lines of a file are a refresh period with frames below it, or nothing but refresh periods.
pub(super) fn recognises(lines: &[String]) -> bool {
    let parsed: Vec<_> =
        lines.iter().map(|line| parse(line)).filter(|line| !matches!(line, Line::Blank)).collect();
    let has_frames =
        parsed.windows(2).any(|pair| matches!(pair, [Line::Period, Line::Frame(_) | Line::Rounded]));
    // A display has only a few refresh periods, while a column of intervals in nanoseconds has many values.
    let is_only_periods = !parsed.is_empty()
        && parsed.iter().all(|line| matches!(line, Line::Period))
        && lines.iter().map(|line| line.trim()).collect::<BTreeSet<_>>().len() <= 3;
    has_frames || is_only_periods
}

pub(super) fn read(mut lines: Lines<'_>) -> Parsed<Log> {
    let mut dumps = Dumps::default();
    let mut damaged = Skipped::default();
    while let Some(line) = lines.next()? {
        match parse(&line) {
            Line::Period => dumps.begin(),
            Line::Frame(Some(time_ns)) => dumps.push(Frame { time_ns, is_outlier: false }),
            Line::Rounded => {
                return Err(Problem::malformed(
                    lines.number,
                    "the time is no whole number of nanoseconds; give the dump as adb wrote it, since a spreadsheet \
                     rounds these",
                ));
            }
            Line::Other if line.split_whitespace().all(|word| word.parse::<u64>().is_ok()) => {
                // The frame on this line is lost, so no interval may span it.
                dumps.begin();
                damaged.add(lines.number);
            }
            Line::Blank | Line::Frame(None) | Line::Other => {}
        }
    }
    let mut log = dumps.into_log(Format::SurfaceFlinger, "actual present time").ok_or_else(|| {
        Problem::missing_data(
            None,
            "this dump of SurfaceFlinger has a refresh period and no two frames, as when the layer's name is wrong; \
             take the name from `adb shell dumpsys SurfaceFlinger --list`, and dump while the game draws",
        )
    })?;
    log.note_skipped(&damaged, "not three times");
    Ok(log)
}
