//! PresentMon's CSV: a row for each present, of every program at once. CapFrameX's CSV is the same under
//! lines of `//Key=Value`.

use super::table::{Head, MISSHAPEN, Table};
use super::{Format, Log, Parsed, Problem, Skipped, Stream, millis};
use crate::units::{Span, text::shortened};
use std::collections::BTreeMap;
use std::fmt;

const COMPOSITOR: &str = "dwm.exe";
const LISTED: usize = 12;
const MAX_STREAMS: usize = 10_000;

/// The columns whose sum is the interval: the first of these that the file has.
fn interval_columns(head: &Head) -> Option<Vec<usize>> {
    let choices: [&[&str]; 4] =
        [&["MsBetweenPresents"], &["FrameTime"], &["CPUBusy", "CPUWait"], &["MsCPUBusy", "MsCPUWait"]];
    choices.iter().find_map(|names| names.iter().map(|name| head.column(name)).collect())
}

pub fn is_head(head: &Head) -> bool {
    let has = |name: &str| head.column(name).is_some();
    has("MsBetweenPresents") || (has("Application") && (has("ProcessID") || interval_columns(head).is_some()))
}

#[derive(Default)]
struct Frames {
    first_line: u64,
    intervals: Vec<Span>,
    skipped: Skipped,
    process: Option<String>,
}

impl fmt::Display for Stream {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.process.clone(),
            self.process_id.map(|id| format!("process {id}")),
            self.swap_chain.as_ref().map(|chain| format!("swap chain {chain}")),
        ];
        out.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

impl Stream {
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

/// `before` are the lines above the table.
pub fn read(before: &[String], mut table: Table<'_>, wanted: Option<&str>) -> Parsed<Log> {
    let head_line = before.len() as u64 + 1;
    let columns = interval_columns(&table.head).ok_or_else(|| {
        Problem::new(
            head_line,
            "no column holds frame intervals; record MsBetweenPresents, FrameTime, or CPUBusy and CPUWait",
        )
    })?;
    let column = columns.iter().map(|&column| table.head.name(column)).collect::<Vec<_>>().join(" + ");
    let [process, id, chain] =
        ["Application", "ProcessID", "SwapChainAddress"].map(|name| table.head.column(name));
    let (mut streams, mut strays) = (BTreeMap::<Stream, Frames>::new(), Skipped::default());
    while let Some(row) = table.next()? {
        let name = |column: Option<usize>| row.text(column).map(|text| shortened(text, 200));
        let (process, process_id) = (name(process), row.whole(id));
        if id.is_some() && process_id.is_none() {
            strays.add(row.line);
            continue;
        }
        // PresentMon may learn a process's name only after its first rows.
        let key =
            Stream { process: process.clone().filter(|_| id.is_none()), process_id, swap_chain: name(chain) };
        if streams.len() == MAX_STREAMS && !streams.contains_key(&key) {
            return Err(Problem::new(
                row.line,
                "a log has at most 10,000 streams; record only the game's process",
            ));
        }
        let frames =
            streams.entry(key).or_insert_with(|| Frames { first_line: row.line, ..Frames::default() });
        frames.process = frames.process.take().filter(|name| !name.starts_with('<')).or(process);
        let sum: Option<f64> = columns.iter().map(|&column| row.number(column)).sum();
        match sum.and_then(millis).filter(|&interval| interval > Span::ZERO) {
            Some(interval) => frames.intervals.push(interval),
            None => frames.skipped.add(row.line),
        }
    }
    let named =
        |(stream, frames): (Stream, Frames)| (Stream { process: frames.process.clone(), ..stream }, frames);
    let mut streams: Vec<_> = streams.into_iter().map(named).collect();
    streams.sort_by_key(|(stream, frames)| {
        let is_compositor = stream.process.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(COMPOSITOR));
        (frames.intervals.is_empty(), is_compositor, usize::MAX - frames.intervals.len(), frames.first_line)
    });
    let listed: Vec<_> = streams
        .iter()
        .take(LISTED)
        .map(|(stream, frames)| format!("{stream} ({} frames)", frames.intervals.len()))
        .collect();
    let (count, place) =
        (streams.len(), streams.iter().position(|each| wanted.is_none_or(|wanted| each.0.is_called(wanted))));
    if let Some(wanted) = wanted.filter(|_| place.is_none() && count > 0) {
        return Err(Problem::new(
            None,
            format!(
                "it has no stream {wanted:?}; give --stream a name, id or swap chain of these: {}",
                listed.join("; ")
            ),
        ));
    }
    let Some((stream, frames)) =
        place.map(|place| streams.swap_remove(place)).filter(|each| !each.1.intervals.is_empty())
    else {
        return Err(match table.misshapen.count {
            0 => Problem::new(
                head_line,
                format!("no row has a positive {column}; record while the game is drawing"),
            ),
            _ => Problem::new(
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
    (log.stream, log.streams) = (stream, Some(count));
    log.hardware = super::capframex::hardware(["Processor", "GPU", "OS"].map(fact));
    log.note_skipped(&frames.skipped, &format!("no positive {column}"));
    log.note_skipped(&strays, "no process id");
    log.note_skipped(&table.misshapen, MISSHAPEN);
    if count > 1 && wanted.is_none() {
        log.warnings.push(format!(
            "of {count} streams, this is {}. `import --stream` chooses another: {}",
            log.stream,
            listed[1..].join("; ")
        ));
    }
    Ok(log)
}
