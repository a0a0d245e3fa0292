//! Imports the `frametimes` file of FRAPS. It has two columns: `Frame`, which counts from 1, and `Time (ms)`, the time
//! since the benchmark began.

use super::error::{Parsed, Problem};
use super::log::{Format, Log};
use super::table::{Head, MISSHAPEN, Table};
use super::times::{FrameTimes, TimedRow};

const TIME: &str = "Time (ms)";

pub(super) fn is_head(head: &Head) -> bool {
    head.column("Frame").is_some() && head.column(TIME).is_some()
}

/// Whether a header is that of the `fps` or `minmaxavg` file, which FRAPS writes beside the one with the frames.
pub(super) fn is_summary_head(head: &Head) -> bool {
    let is_fps = head.index == 0 && head.width() == 1 && head.name(0) == "FPS";
    is_fps || ["Frames", TIME, "Avg"].iter().all(|name| head.column(name).is_some())
}

pub(super) fn read(mut table: Table<'_>) -> Parsed<Log> {
    let [frame, time] = ["Frame", TIME].map(|name| table.head.column(name));
    let mut times = FrameTimes::default();
    while let Some(row) = table.next()? {
        let time_ms = time.and_then(|column| row.number(column));
        times.add(TimedRow { line: row.line, frame: row.whole(frame), time_ms });
    }
    let log = times.into_log(Format::Fraps, TIME);
    if log.is_err() && table.misshapen.count > 0 {
        let message = format!("it has {MISSHAPEN}; give the file as FRAPS wrote it");
        return Err(Problem::malformed(table.misshapen.first_line, message));
    }
    let mut log = log?;
    log.note_skipped(&table.misshapen, MISSHAPEN);
    Ok(log)
}
