//! Imports PresentMon's CSV, which has a row for each frame that any program presented. CapFrameX's CSV is the same
//! table below some lines of `//Key=Value`.

use super::clock::{Clock, ClockUnit};
use super::error::{Parsed, Problem};
use super::log::{Format, FrameSource, Log, Skipped, hardware, millis};
use super::streams::{LISTED, MAX_STREAMS};
use super::table::{Head, MISSHAPEN, Row, Table};
use crate::model::units::Span;
use crate::model::units::text::shortened;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The process of Windows' desktop compositor, which presents frames all the time and is not the game.
const COMPOSITOR: &str = "dwm.exe";
/// The columns that tell when a frame was presented, by version and by option.
const PRESENT_CLOCKS: [(&str, ClockUnit); 5] = [
    ("TimeInSeconds", ClockUnit::Ms(1e3)),
    ("TimeInMs", ClockUnit::Ms(1.0)),
    ("TimeInDateTime", ClockUnit::Ms(1e3)),
    ("TimeInQPC", ClockUnit::Counter),
    ("QPCTime", ClockUnit::Counter),
];
/// The columns that tell when the processor began a frame.
const START_CLOCKS: [(&str, ClockUnit); 7] = [
    ("CPUStartTime", ClockUnit::Ms(1.0)),
    ("CPUStartTimeInMs", ClockUnit::Ms(1.0)),
    ("CPUStartTimeInSeconds", ClockUnit::Ms(1e3)),
    ("CPUStartQPCTime", ClockUnit::Ms(1.0)),
    ("CPUStartQPCTimeInMs", ClockUnit::Ms(1.0)),
    ("CPUStartDateTime", ClockUnit::Ms(1e3)),
    ("CPUStartQPC", ClockUnit::Counter),
];
/// The values of `FrameType` for a frame that the game drew. The others name a driver's frame generation.
const OWN_FRAME_TYPES: [&str; 6] = ["Application", "NotSet", "Unspecified", "Repeated", "Unknown", "NA"];

/// The columns that are read.
struct Columns {
    /// Those whose sum is the frame interval.
    intervals: Vec<usize>,
    /// Whether the interval is the time since the previous present, which may be that of a generated frame.
    is_between_presents: bool,
    clock: Option<(usize, ClockUnit)>,
    /// `None` if the table does not say which frames are generated, or they are to be kept.
    frame_type: Option<usize>,
}

impl Columns {
    /// Finds the columns. `named` is the column of intervals, if the user has chosen one.
    fn find(head: &Head, named: Option<usize>) -> Option<Self> {
        let usual = interval_columns(head);
        let intervals = named.map(|column| vec![column]).or(usual.clone())?;
        let is_between_presents = head.column("MsBetweenPresents") == Some(intervals[0]);
        let mut clocks = [&PRESENT_CLOCKS[..], &START_CLOCKS[..]];
        if !is_between_presents {
            clocks.reverse();
        }
        let clock = clocks.concat().into_iter().find_map(|(name, unit)| Some((head.column(name)?, unit)));
        let frame_type = head.column("FrameType").filter(|_| usual.as_ref() == Some(&intervals));
        Some(Self { intervals, is_between_presents, clock, frame_type })
    }
}

/// Whether a column of a PresentMon table is a clock, and so holds no intervals.
pub(super) fn is_a_clock(head: &Head, column: usize) -> bool {
    PRESENT_CLOCKS.iter().chain(&START_CLOCKS).any(|(name, _)| head.column(name) == Some(column))
}

/// Finds the columns whose sum is the frame interval. Their names differ between versions of PresentMon.
fn interval_columns(head: &Head) -> Option<Vec<usize>> {
    let choices: [&[&str]; 4] =
        [&["MsBetweenPresents"], &["FrameTime"], &["CPUBusy", "CPUWait"], &["MsCPUBusy", "MsCPUWait"]];
    choices.iter().find_map(|names| names.iter().map(|name| head.column(name)).collect())
}

/// Whether a line of column names is the header of a PresentMon table.
pub(super) fn is_head(head: &Head) -> bool {
    let has = |name: &str| head.column(name).is_some();
    has("MsBetweenPresents") || (has("Application") && (has("ProcessID") || interval_columns(head).is_some()))
}

/// The frames that were read for one process and swap chain.
#[derive(Default)]
struct Frames {
    first_line: u64,
    intervals: Vec<Span>,
    skipped: Skipped,
    /// The name of the process. If the first rows have only a placeholder in angle brackets, the name comes from a
    /// later row.
    process: Option<String>,
    clock: Option<Clock>,
    generated: u64,
    /// What tells the last row's present from the next: its time, or else its interval.
    last_present: String,
    /// The time between presents since the game's last frame, in milliseconds.
    since_last_frame_ms: f64,
}

impl Frames {
    fn add(&mut self, row: &Row, columns: &Columns) {
        let clock_cell = row.text(columns.clock.map(|(column, _)| column));
        let mut ms: Option<f64> = columns.intervals.iter().map(|&column| row.number(column)).sum();
        let is_generated = row
            .text(columns.frame_type)
            .is_some_and(|kind| !OWN_FRAME_TYPES.iter().any(|own| own.eq_ignore_ascii_case(kind)));
        // Some drivers show a generated frame within the game's present, whose row is then repeated. Others present it
        // apart, which splits the game's interval in two.
        if columns.frame_type.is_some() && columns.is_between_presents {
            let present = clock_cell.or(row.text(Some(columns.intervals[0]))).unwrap_or_default();
            let follows_a_generated_frame = self.since_last_frame_ms > 0.0;
            if present != self.last_present || !(is_generated || follows_a_generated_frame) {
                self.since_last_frame_ms += ms.unwrap_or(0.0).max(0.0);
            }
            present.clone_into(&mut self.last_present);
            if !is_generated {
                let since_last_frame_ms = std::mem::take(&mut self.since_last_frame_ms);
                ms = ms.map(|_| since_last_frame_ms);
            }
        }
        match ms.and_then(millis).filter(|&interval| interval > Span::ZERO) {
            _ if is_generated => self.generated += 1,
            Some(interval) => {
                self.intervals.push(interval);
                if let Some(clock) = &mut self.clock {
                    clock.push(clock_cell);
                }
            }
            None => self.skipped.add(row.line),
        }
    }
}

impl FrameSource {
    /// Whether `--stream` selects this source: each colon-separated part of `wanted` must be its process name, process
    /// id or swap chain. Case, ".exe", "0x" and leading zeros are ignored.
    fn is_called(&self, wanted: &str) -> bool {
        let plain = |name: &str| {
            name.trim()
                .to_lowercase()
                .trim_end_matches(".exe")
                .trim_start_matches("0x")
                .trim_start_matches('0')
                .to_owned()
        };
        let names = [self.process.clone(), self.process_id.map(|id| id.to_string()), self.swap_chain.clone()];
        wanted.split(':').all(|part| names.iter().flatten().any(|name| plain(name) == plain(part)))
    }
}

/// Groups the table's rows into streams, one for each process and swap chain. Also returns a count of the rows
/// that were skipped for lack of a process id.
fn read_streams(table: &mut Table<'_>, columns: &Columns) -> Parsed<(Vec<(FrameSource, Frames)>, Skipped)> {
    let [process, id, chain] =
        ["Application", "ProcessID", "SwapChainAddress"].map(|name| table.head.column(name));
    let mut streams = BTreeMap::<FrameSource, Frames>::new();
    let mut without_id = Skipped::default();
    while let Some(row) = table.next()? {
        let name = |column: Option<usize>| row.text(column).map(|text| shortened(text, 200));
        let process = name(process);
        let process_id = row.whole(id);
        if id.is_some() && process_id.is_none() {
            without_id.add(row.line);
            continue;
        }
        // PresentMon may learn a process's name only after its first rows, so the id is the key where there is one.
        let key = FrameSource {
            process: process.clone().filter(|_| id.is_none()),
            process_id,
            swap_chain: name(chain),
        };
        if streams.len() == MAX_STREAMS && !streams.contains_key(&key) {
            return Err(Problem::too_large(
                row.line,
                "a log has at most 10,000 streams; record only the game's process",
            ));
        }
        let frames = streams.entry(key).or_insert_with(|| {
            let clock = columns.clock.map(|(column, unit)| Clock::new(table.head.name(column), unit));
            Frames { first_line: row.line, clock, ..Frames::default() }
        });
        frames.process = frames.process.take().filter(|name| !name.starts_with('<')).or(process);
        frames.add(&row, columns);
    }
    let with_name = |(stream, frames): (FrameSource, Frames)| {
        (FrameSource { process: frames.process.clone(), ..stream }, frames)
    };
    Ok((streams.into_iter().map(with_name).collect(), without_id))
}

/// Imports the frames of one process and swap chain from a PresentMon or CapFrameX table: those that `wanted` names, or
/// else the likeliest to be the game's. `before` holds the lines above the table, and `named` is the column of intervals
/// if the user has chosen one.
pub(super) fn read(
    before: &[String],
    mut table: Table<'_>,
    wanted: Option<&str>,
    named: Option<usize>,
) -> Parsed<Log> {
    let head_line = before.len() as u64 + 1;
    let columns = Columns::find(&table.head, named).ok_or_else(|| {
        Problem::missing_data(
            head_line,
            "no column holds frame intervals; record MsBetweenPresents, FrameTime, or CPUBusy and CPUWait",
        )
    })?;
    let column =
        columns.intervals.iter().map(|&column| table.head.name(column)).collect::<Vec<_>>().join(" + ");
    let (mut streams, without_id) = read_streams(&mut table, &columns)?;
    // The game is most likely the stream with the most frames, apart from the compositor.
    streams.sort_by_key(|(stream, frames)| {
        let is_compositor = stream.process.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(COMPOSITOR));
        (frames.intervals.is_empty(), is_compositor, Reverse(frames.intervals.len()), frames.first_line)
    });
    let listed: Vec<_> = streams
        .iter()
        .take(LISTED)
        .map(|(stream, frames)| format!("{stream} ({} frames)", frames.intervals.len()))
        .collect();
    let count = streams.len();
    let place = streams.iter().position(|(stream, _)| wanted.is_none_or(|wanted| stream.is_called(wanted)));
    if let Some(wanted) = wanted.filter(|_| place.is_none() && count > 0) {
        return Err(Problem::no_such_stream(format!(
            "it has no stream {wanted:?}; give --stream a name, id or swap chain of these: {}",
            listed.join("; ")
        )));
    }
    let Some((stream, frames)) =
        place.map(|place| streams.swap_remove(place)).filter(|(_, frames)| !frames.intervals.is_empty())
    else {
        return Err(match table.misshapen.count {
            0 => Problem::missing_data(
                head_line,
                format!("no row has a positive {column}; record while the game is drawing"),
            ),
            _ => Problem::malformed(
                table.misshapen.first_line,
                format!("it has {MISSHAPEN}; give the file as its tool wrote it"),
            ),
        });
    };
    let fact = |key: &str| {
        let value = before.iter().find_map(|line| {
            line.trim_start_matches('"').strip_prefix("//")?.strip_prefix(key)?.strip_prefix('=')
        })?;
        Some(value.trim_end_matches([',', ';', '\t', '"']))
    };
    let is_capframex = before.iter().any(|line| line.trim_start_matches('"').starts_with("//"));
    let mut log = Log::of_frames(
        if is_capframex { Format::CapFrameXCsv } else { Format::PresentMon },
        &column,
        frames.intervals,
    );
    log.stream = stream;
    log.streams = Some(count);
    log.hardware = hardware(["Processor", "GPU", "OS"].map(fact));
    log.note_skipped(&frames.skipped, &format!("no positive {column}"));
    log.note_skipped(&without_id, "no process id");
    log.note_skipped(&table.misshapen, MISSHAPEN);
    log.generated_frames = columns.frame_type.map(|_| frames.generated);
    if let Some(clock) = &frames.clock {
        clock.check(&mut log, "record again without --exclude_dropped, and keep every row");
    }
    if count > 1 && wanted.is_none() {
        log.warnings.push(format!(
            "of {count} streams, this is {}. `import --stream` chooses another: {}",
            log.stream,
            listed[1..].join("; ")
        ));
    }
    Ok(log)
}
