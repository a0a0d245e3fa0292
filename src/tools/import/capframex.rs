//! Imports CapFrameX's JSON. A file has an `Info` object and a list of `Runs`, and each run holds parallel arrays with
//! one entry per frame.

use super::clock::{Clock, ClockUnit};
use super::error::{Parsed, Problem, json_message};
use super::log::{Format, Log, hardware, millis};
use super::table;
use crate::model::units::Span;
use crate::model::units::text::{JSON_MARKS, has_more_separators, shortened};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

const COLUMN: &str = "MsBetweenPresents";
/// The most JSON values that a file may hold, which bounds the memory for parsing it.
const MAX_VALUES: usize = 16_000_000;
/// The largest `Info` object or frame entry that is parsed; a larger one is ignored. A real `Info` is a few dozen short
/// strings, and a frame entry is one number.
const MAX_PART_BYTES: usize = 1 << 20;

/// The parts of a CapFrameX JSON file that are imported.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File<'a> {
    #[serde(borrow, alias = "info")]
    info: Option<&'a RawValue>,
    #[serde(borrow, alias = "runs")]
    runs: Vec<Option<Run<'a>>>,
}

/// One recording within a CapFrameX file.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Run<'a> {
    #[serde(borrow, alias = "captureData")]
    capture_data: Option<Frames<'a>>,
}

/// The per-frame data of a CapFrameX run.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Frames<'a> {
    #[serde(borrow, alias = "msBetweenPresents")]
    ms_between_presents: Option<Vec<&'a RawValue>>,
    #[serde(borrow, alias = "timeInSeconds")]
    time_in_seconds: Option<Vec<&'a RawValue>>,
}

impl<'a> Frames<'a> {
    fn entries(&self) -> &[&'a RawValue] {
        self.ms_between_presents.as_deref().unwrap_or_default()
    }
}

/// Parses one piece of the JSON file. Returns `None` if the piece is invalid or over `MAX_PART_BYTES`.
fn parse_part(part: &RawValue) -> Option<Value> {
    serde_json::from_str(Some(part.get()).filter(|text| text.len() <= MAX_PART_BYTES)?).ok()
}

/// Whether the start of a file looks like CapFrameX's JSON.
pub(super) fn is_json(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head).to_lowercase();
    text.contains("\"capturedata\"") || (text.trim_start().starts_with('{') && text.contains("\"runs\""))
}

/// Imports one run of a CapFrameX JSON file: the run whose number is `wanted`, or else the one with the most frames.
pub(super) fn read_json(text: &[u8], wanted: Option<&str>) -> Parsed<Log> {
    if has_more_separators(text, JSON_MARKS, MAX_VALUES) {
        return Err(Problem::too_large(
            None,
            format!("it has more than {MAX_VALUES} values; capture for less long"),
        ));
    }
    let File { info, runs } = serde_json::from_slice(text).map_err(|error| {
        Problem::malformed(error.line() as u64, json_message(&error, "save the capture again from CapFrameX"))
    })?;
    let info = info.and_then(parse_part).unwrap_or_default();
    let runs: Vec<_> =
        runs.into_iter().map(|run| run.and_then(|run| run.capture_data).unwrap_or_default()).collect();
    let run = match wanted {
        None => (0..runs.len()).rev().max_by_key(|&run| runs[run].entries().len()),
        Some(wanted) => {
            Some(wanted.parse().ok().filter(|&run: &usize| run < runs.len()).ok_or_else(|| {
                Problem::no_such_stream(format!(
                    "it has no run {wanted:?}; give --stream from 0 to {}",
                    runs.len().saturating_sub(1)
                ))
            })?)
        }
    };
    let entries = run.map_or(&[][..], |run| runs[run].entries());
    let times = run.and_then(|run| runs[run].time_in_seconds.as_deref()).unwrap_or_default();
    let interval = |entry: &Value| millis(entry.as_f64().or_else(|| table::number(entry.as_str()?))?);
    let mut intervals = Vec::new();
    let mut clock = Clock::new("TimeInSeconds", ClockUnit::Ms(1e3));
    for (index, entry) in entries.iter().enumerate() {
        let Some(interval) = parse_part(entry).as_ref().and_then(interval).filter(|&span| span > Span::ZERO)
        else {
            continue;
        };
        intervals.push(interval);
        if let Some(time) = times.get(index) {
            clock.push(Some(time.get().trim_matches('"')));
        }
    }
    if intervals.is_empty() {
        return Err(Problem::missing_data(
            None,
            format!("the run has no frames in CaptureData.{COLUMN}; capture again"),
        ));
    }
    let skipped = entries.len() - intervals.len();
    let mut log = Log::of_frames(Format::CapFrameXJson, COLUMN, intervals);
    log.run = run;
    log.runs = Some(runs.len());
    log.skipped_rows = skipped as u64;
    log.stream.process =
        info["ProcessName"].as_str().or(info["GameName"].as_str()).map(|name| shortened(name, 200));
    log.hardware = hardware(["Processor", "GPU", "OS"].map(|key| info[key].as_str()));
    if skipped > 0 {
        log.warnings.push(format!("{skipped} frames were skipped: no positive {COLUMN}"));
    }
    clock.check(&mut log, "capture again");
    if let Some(run) = run.filter(|_| runs.len() > 1 && wanted.is_none()) {
        log.warnings.push(format!(
            "of runs 0 to {}, this is run {run}, the longest. `import --stream` chooses another",
            runs.len() - 1
        ));
    }
    Ok(log)
}
