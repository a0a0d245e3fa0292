//! Other tools' frame and network logs, recognised by their content.

mod capframex;
mod mahimahi;
mod mangohud;
mod model;
mod ping;
mod presentmon;
mod state_log;
mod table;
#[cfg(test)]
mod tests;
mod unpack;

pub use state_log::{State, StateLog};

use crate::analysis::Stats;
use crate::settings::named;
use crate::units::Span;
use crate::units::text::{printable, shortened};
use serde::Serialize;
use std::io::{self, BufRead, BufReader, Read};
use unpack::unpack;

/// A format shows within this much of a file.
const HEAD_BYTES: u64 = 256 << 10;
const MAX_LINE_BYTES: u64 = 1 << 20;
/// Of a log whose values are all kept.
const MAX_LINES: u64 = 8_000_000;
/// Of a log that is read whole before it is parsed.
const MAX_WHOLE_BYTES: u64 = 128 << 20;
/// An hour. A longer frame or round trip is a misread.
const MAX_MS: f64 = 3.6e6;
pub const KNOWN_LOGS: &str =
    "PresentMon CSV, CapFrameX CSV or JSON, a MangoHud log, the output of ping, or a Mahimahi trace";

named!(Format {
    PresentMon = "presentmon",
    CapFrameXCsv = "capframex-csv",
    CapFrameXJson = "capframex-json",
    MangoHud = "mangohud",
    Ping = "ping",
    Mahimahi = "mahimahi",
});

#[derive(Debug, thiserror::Error)]
#[error("{}", printable(&self.0))]
pub struct ImportError(String);

/// What is wrong, before it is known in which file.
struct Problem {
    line: Option<u64>,
    /// With its remedy.
    text: String,
}

type Parsed<T> = Result<T, Problem>;

impl Problem {
    fn new(line: impl Into<Option<u64>>, text: impl Into<String>) -> Self {
        Self { line: line.into(), text: text.into() }
    }

    fn of_json(line: u64, error: &serde_json::Error, remedy: &str) -> Self {
        Self::new(
            line,
            format!(
                "{}; {remedy}",
                shortened(error.to_string().split(" at line ").next().unwrap_or_default(), 200)
            ),
        )
    }

    fn of(self, label: &str) -> ImportError {
        ImportError(format!(
            "{label}{}: {}",
            self.line.map(|line| format!(", line {line}")).unwrap_or_default(),
            self.text
        ))
    }
}

impl From<io::Error> for Problem {
    fn from(cause: io::Error) -> Self {
        Self::new(None, format!("{cause}; check the file, or get another copy"))
    }
}

/// The field names are the keys of `import --json`. What a format does not have is null.
#[derive(Debug, Default, Serialize)]
pub struct Log {
    pub format: Option<Format>,
    #[serde(flatten)]
    pub stream: Stream,
    /// How many there were to choose from.
    pub streams: Option<usize>,
    /// Of CapFrameX's JSON, from 0.
    pub run: Option<usize>,
    pub runs: Option<usize>,
    pub column: Option<String>,
    pub hardware: Option<String>,
    pub duration_ms: Option<f64>,
    pub frame_interval_ms: Option<Stats>,
    pub sent: Option<u64>,
    pub duplicates: Option<u64>,
    pub loss_share: Option<f64>,
    pub round_trip_ms: Option<Stats>,
    pub capacity_mbit_per_second: Option<f64>,
    pub longest_gap_ms: Option<f64>,
    pub skipped_rows: u64,
    pub warnings: Vec<String>,
    #[serde(skip)]
    data: Data,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Stream {
    pub process: Option<String>,
    pub process_id: Option<u64>,
    pub swap_chain: Option<String>,
}

#[derive(Debug, Default)]
enum Data {
    #[default]
    Nothing,
    Frames(Vec<Span>),
    /// A lost probe is `None`.
    Probes(Vec<Option<Span>>),
    /// The gaps between chances to deliver.
    Chances(Vec<Span>),
}

/// Rows that were passed over.
#[derive(Default)]
struct Skipped {
    count: u64,
    first_line: u64,
}

impl Skipped {
    fn add(&mut self, line: u64) {
        self.first_line = if self.count == 0 { line } else { self.first_line.min(line) };
        self.count += 1;
    }
}

impl Log {
    fn of_frames(format: Format, column: &str, intervals: Vec<Span>) -> Self {
        Self {
            format: Some(format),
            column: Some(column.into()),
            duration_ms: Some(intervals.iter().map(|interval| interval.as_ms()).sum()),
            frame_interval_ms: exact_stats(intervals.iter().copied()),
            data: Data::Frames(intervals),
            ..Self::default()
        }
    }

    /// `why` ends the sentence "... were skipped:".
    fn note_skipped(&mut self, Skipped { count, first_line }: &Skipped, why: &str) {
        self.skipped_rows += count;
        match count {
            0 => {}
            1 => self.warnings.push(format!("1 row was skipped, on line {first_line}: {why}")),
            _ => self
                .warnings
                .push(format!("{count} rows were skipped, the first on line {first_line}: {why}")),
        }
    }
}

fn exact_stats(values: impl Iterator<Item = Span>) -> Option<Stats> {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_unstable();
    let (count, max) = (sorted.len(), sorted.last()?.as_ms());
    let percentile = |percent: usize| sorted[(count * percent).div_ceil(100) - 1].as_ms();
    Some(Stats {
        count: count as u64,
        mean: sorted.iter().map(|value| i128::from(value.0)).sum::<i128>() as f64 / count as f64 / 1e6,
        min: sorted[0].as_ms(),
        p50: percentile(50),
        p95: percentile(95),
        p99: percentile(99),
        max,
    })
}

fn millis(ms: f64) -> Option<Span> {
    (0.0..=MAX_MS).contains(&ms).then(|| Span::millis(1).scaled(ms))
}

/// A log's lines with their numbers, whatever ends them. Bytes that are not UTF-8 are read as Windows-1252.
struct Lines<'a> {
    input: Box<dyn BufRead + 'a>,
    number: u64,
    most: u64,
    /// Whether the last one had its line break, and so is whole.
    was_ended: bool,
}

impl<'a> Lines<'a> {
    fn new(input: impl Read + 'a) -> Self {
        Self {
            input: Box::new(BufReader::with_capacity(1 << 16, input)),
            number: 0,
            most: u64::MAX,
            was_ended: true,
        }
    }

    fn all(bytes: &'a [u8]) -> Parsed<Vec<String>> {
        let mut lines = Self::new(bytes);
        std::iter::from_fn(|| lines.next().transpose()).collect()
    }

    fn next(&mut self) -> Parsed<Option<String>> {
        let mut bytes = Vec::new();
        (self.number, self.was_ended) = (self.number + 1, false);
        while !self.was_ended {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let end = buffer.iter().position(|byte| b"\r\n".contains(byte));
            let (length, is_return) =
                (end.unwrap_or(buffer.len()), end.is_some_and(|end| buffer[end] == b'\r'));
            bytes.extend(&buffer[..length]);
            self.was_ended = end.is_some();
            self.input.consume(length + usize::from(self.was_ended));
            // Windows' ping ends lines with two returns.
            for byte in [b'\r', b'\n'].into_iter().filter(|_| is_return) {
                if self.input.fill_buf()?.first() == Some(&byte) {
                    self.input.consume(1);
                }
            }
            if bytes.len() as u64 > MAX_LINE_BYTES {
                return Err(Problem::new(
                    self.number,
                    "the line is longer than 1 MiB; check that this is a log",
                ));
            }
        }
        if self.number > self.most && (self.was_ended || !bytes.is_empty()) {
            return Err(Problem::new(
                self.number,
                format!("such a log has at most {} lines; cut it here", self.most),
            ));
        }
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned());
        Ok((self.was_ended || !text.is_empty()).then_some(text))
    }
}

/// `stream` chooses among several: by process name or id, swap chain, or number of the run.
/// `None` if the format is not known.
pub fn read(label: &str, input: impl Read, stream: Option<&str>) -> Result<Option<Log>, ImportError> {
    let mut log = recognise(input, stream).map_err(|problem| problem.of(label))?;
    for warning in log.iter_mut().flat_map(|log| &mut log.warnings) {
        *warning = printable(&format!("{label}: {warning}"));
    }
    Ok(log)
}

fn whole(mut head: Vec<u8>, rest: impl Read) -> Parsed<Vec<u8>> {
    rest.take(MAX_WHOLE_BYTES + 1 - head.len() as u64).read_to_end(&mut head)?;
    if head.len() as u64 > MAX_WHOLE_BYTES {
        return Err(Problem::new(None, "such a log is at most 128 MiB; cut it, or record for less long"));
    }
    Ok(head)
}

fn recognise(input: impl Read, stream: Option<&str>) -> Parsed<Option<Log>> {
    let (mut text, mut head) = (unpack(input)?, Vec::new());
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    if capframex::is_json(&head) {
        return capframex::read_json(&whole(head, text)?, stream).map(Some);
    }
    let first = Lines::all(&head)?;
    let lines = |text| Lines { most: MAX_LINES, ..Lines::new(head.as_slice().chain(text)) };
    let log = if let Some(head) = table::Head::find(&first, presentmon::is_head) {
        return presentmon::read(&first[..head.index], head.open(lines(text))?, stream).map(Some);
    } else if let Some(head) = table::Head::find(&first, mangohud::is_head) {
        mangohud::read(&first[..head.index], head.open(lines(text))?)?
    } else if let Some(line) = mangohud::summary_line(&first) {
        return Err(Problem::new(
            line,
            "this is MangoHud's summary, with no frames; give the file without _summary in its name",
        ));
    } else if first.iter().any(|line| ping::recognises(line)) {
        ping::read(&whole(head, text)?)?
    } else if mahimahi::recognises(&first) {
        mahimahi::read(lines(text))?
    } else {
        return Ok(None);
    };
    match stream {
        Some(_) => Err(Problem::new(None, "it has only one stream; leave out --stream")),
        None => Ok(Some(log)),
    }
}
