//! CapFrameX's JSON: `Info`, and `Runs` that each hold parallel arrays with an entry for each frame.

use super::{Format, Log, Parsed, Problem, millis, table};
use crate::units::Span;
use crate::units::text::{JSON_MARKS, has_more_marks, shortened};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

const COLUMN: &str = "MsBetweenPresents";
const MAX_VALUES: usize = 16_000_000;
/// `Info` has a few dozen short texts, and a frame one number. What is longer is passed over.
const MAX_PART_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File<'a> {
    #[serde(borrow, alias = "info")]
    info: Option<&'a RawValue>,
    #[serde(borrow, alias = "runs")]
    runs: Vec<Option<Run<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Run<'a> {
    #[serde(borrow, alias = "captureData")]
    capture_data: Option<Frames<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Frames<'a> {
    #[serde(borrow, alias = "msBetweenPresents")]
    ms_between_presents: Option<Vec<&'a RawValue>>,
}

fn parsed(part: &RawValue) -> Option<Value> {
    serde_json::from_str(Some(part.get()).filter(|text| text.len() <= MAX_PART_BYTES)?).ok()
}

pub fn is_json(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head).to_lowercase();
    text.contains("\"capturedata\"") || (text.trim_start().starts_with('{') && text.contains("\"runs\""))
}

pub fn hardware(parts: [Option<&str>; 3]) -> Option<String> {
    let parts: Vec<_> = parts.into_iter().flatten().map(str::trim).filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| shortened(&parts.join(", "), 400))
}

pub fn read_json(text: &[u8], wanted: Option<&str>) -> Parsed<Log> {
    if has_more_marks(text, JSON_MARKS, MAX_VALUES) {
        return Err(Problem::new(
            None,
            format!("it has more than {MAX_VALUES} values; capture for less long"),
        ));
    }
    let File { info, runs } = serde_json::from_slice(text).map_err(|error| {
        Problem::of_json(error.line() as u64, &error, "save the capture again from CapFrameX")
    })?;
    let info = info.and_then(parsed).unwrap_or_default();
    let runs: Vec<_> = runs
        .into_iter()
        .map(|run| run.and_then(|run| run.capture_data?.ms_between_presents).unwrap_or_default())
        .collect();
    let run = match wanted {
        None => (0..runs.len()).rev().max_by_key(|&run| runs[run].len()),
        Some(wanted) => {
            Some(wanted.parse().ok().filter(|&run: &usize| run < runs.len()).ok_or_else(|| {
                Problem::new(
                    None,
                    format!(
                        "it has no run {wanted:?}; give --stream from 0 to {}",
                        runs.len().saturating_sub(1)
                    ),
                )
            })?)
        }
    };
    let entries = run.map_or(&[][..], |run| &runs[run]);
    let interval = |entry: &Value| millis(entry.as_f64().or_else(|| table::number(entry.as_str()?))?);
    let intervals: Vec<_> = entries
        .iter()
        .filter_map(|entry| interval(&parsed(entry)?))
        .filter(|&interval| interval > Span::ZERO)
        .collect();
    if intervals.is_empty() {
        return Err(Problem::new(
            None,
            format!("the run has no frames in CaptureData.{COLUMN}; capture again"),
        ));
    }
    let skipped = entries.len() - intervals.len();
    let mut log = Log::of_frames(Format::CapFrameXJson, COLUMN, intervals);
    (log.run, log.runs, log.skipped_rows) = (run, Some(runs.len()), skipped as u64);
    log.stream.process =
        info["ProcessName"].as_str().or(info["GameName"].as_str()).map(|name| shortened(name, 200));
    log.hardware = hardware(["Processor", "GPU", "OS"].map(|key| info[key].as_str()));
    log.warnings
        .extend((skipped > 0).then(|| format!("{skipped} frames were skipped: no positive {COLUMN}")));
    if let Some(run) = run.filter(|_| runs.len() > 1 && wanted.is_none()) {
        log.warnings.push(format!(
            "of runs 0 to {}, this is run {run}, the longest. `import --stream` chooses another",
            runs.len() - 1
        ));
    }
    Ok(log)
}
