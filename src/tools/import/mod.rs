//! Imports the frame and network logs of other tools. A log's format is recognised by its content, not its name.
//!
//! [`read`] decompresses the input, picks an importer, and returns a [`Log`]. [`Log::timing_profile`] turns that into
//! figures to compare, and a device or link to simulate. [`state_log`] is separate: it reads a game's state for `diff`.
//!
//! # Adding an importer
//!
//! 1. Add a variant to `Format` in `log.rs`, and name the format in [`KNOWN_LOGS`].
//! 2. Write a module with two functions: one that recognises the format from the start of a file, and a `read` that
//!    returns a `Log`. `fraps.rs` is the smallest example. If a frame log has both intervals and a clock, check one
//!    against the other with `clock.rs`, as `mangohud.rs` does.
//! 3. Add a branch to `read_known` below. The first match wins, so put a loose test after the strict ones.
//! 4. If the log holds something other than frame intervals, probes or link capacity, add a variant to `Data` in
//!    `log.rs`, and say in `model.rs` how to simulate it.
//! 5. Add a test to `frame_tests.rs` or `tests.rs`, and a sample to `LOGS` in `src/frontends/fuzz/files.rs`.
//! 6. Name the format in the help of `import` in `src/frontends/cli/args/`, in docs/import.md and in the README.
//! 7. If it has a size limit of its own, add that to docs/limits.md and tools/check_limits.py.

mod capframex;
mod clock;
mod column;
mod dumps;
pub mod error;
#[cfg(test)]
mod frame_tests;
mod fraps;
mod gfxinfo;
mod irtt;
mod lines;
mod log;
mod mahimahi;
mod mangohud;
mod model;
mod ping;
mod presentmon;
mod stamp;
pub mod state_log;
mod streams;
mod surfaceflinger;
mod table;
#[cfg(test)]
mod tests;
mod times;
mod unpack;
mod unreal;

pub use column::Column;
pub use error::ImportError;
pub use log::{Holds, Log, TimeUnit};
pub use stamp::time_of_day;

use crate::model::units::text::printable;
use error::{Parsed, Problem};
use lines::{HEAD_BYTES, Lines};
use std::io::Read;
use table::Head;
use unpack::unpack;

/// The most lines in a log that is parsed line by line. Its values are all kept, so this bounds memory.
const MAX_LINES: u64 = 8_000_000;
/// The largest log that may be read whole into memory before it is parsed.
const MAX_WHOLE_BYTES: u64 = 128 << 20;
/// The formats that can be imported, as a phrase for help and error messages.
pub const KNOWN_LOGS: &str = "PresentMon CSV, CapFrameX CSV or JSON, a log of MangoHud, FRAPS or Unreal's CSV profiler, \
     Android's gfxinfo or SurfaceFlinger dump, the output of ping or fping, irtt's JSON, or a Mahimahi trace";

/// Reads a log of any known format, or returns `None` if the format is not recognised.
///
/// `label` names the log in errors and warnings. Where a log holds several series, `stream` chooses one by process
/// name, process id, swap chain, run number, window or host.
pub fn read(label: &str, input: impl Read, stream: Option<&str>) -> Result<Option<Log>, ImportError> {
    let log = read_known(input, stream).map_err(|problem| problem.in_file(label))?;
    Ok(log.map(|log| labelled(label, log)))
}

/// Reads one column of any table. `label` and `stream` are as for [`read`].
pub fn read_column(
    label: &str,
    input: impl Read,
    column: &Column,
    stream: Option<&str>,
) -> Result<Log, ImportError> {
    let log = read_table(input, column, stream).map_err(|problem| problem.in_file(label))?;
    Ok(labelled(label, log))
}

/// Puts the name of the log before each of its warnings.
fn labelled(label: &str, mut log: Log) -> Log {
    for warning in &mut log.warnings {
        *warning = printable(&format!("{label}: {warning}"));
    }
    log
}

/// Appends the rest of a log to the `head` that was already read, and fails if the total is over the size limit.
fn read_whole(mut head: Vec<u8>, rest: impl Read) -> Parsed<Vec<u8>> {
    rest.take(MAX_WHOLE_BYTES + 1 - head.len() as u64).read_to_end(&mut head)?;
    if head.len() as u64 > MAX_WHOLE_BYTES {
        return Err(Problem::too_large(
            None,
            "such a log is at most 128 MiB; cut it, or record for less long",
        ));
    }
    Ok(head)
}

/// Returns the start of the text in `input`, and a reader of the rest.
fn head_and_rest<'a>(input: impl Read + 'a) -> Parsed<(Vec<u8>, impl Read + 'a)> {
    let mut text = unpack(input)?;
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head, text))
}

/// Fails if a stream was asked for, of a log that has only one.
fn single_stream(log: Log, stream: Option<&str>) -> Parsed<Log> {
    match stream {
        Some(_) => Err(Problem::no_such_stream("it has only one stream; leave out --stream")),
        None => Ok(log),
    }
}

/// Returns the advice for a file that a known tool writes beside its log, or in place of it.
fn wrong_file(first_lines: &[String]) -> Option<Problem> {
    if let Some(line) = mangohud::summary_line(first_lines) {
        let message =
            "this is MangoHud's summary, with no frames; give the file without _summary in its name";
        Some(Problem::missing_data(line, message))
    } else if Head::find(first_lines, fraps::is_summary_head).is_some() {
        let message = "this is a summary by FRAPS, with no frames; give the file with frametimes in its name";
        Some(Problem::missing_data(None, message))
    } else if first_lines.iter().any(|line| irtt::is_text(line)) {
        Some(Problem::missing_data(
            None,
            "this is irtt's text; run `irtt client -o FILE.json`, and give that file",
        ))
    } else {
        None
    }
}

/// Tries each importer's test on the start of the input, and reads the log with the first importer that matches.
fn read_known(input: impl Read, stream: Option<&str>) -> Parsed<Option<Log>> {
    let (head, text) = head_and_rest(input)?;
    if irtt::is_json(&head) {
        return single_stream(irtt::read_json(head.as_slice().chain(text))?, stream).map(Some);
    } else if capframex::is_json(&head) {
        return capframex::read_json(&read_whole(head, text)?, stream).map(Some);
    }
    let first_lines = Lines::all(&head)?;
    let whole = head.as_slice().chain(text);
    let lines = |whole| Lines::at_most(MAX_LINES, whole);
    let log = if let Some(head) = Head::find(&first_lines, presentmon::is_head) {
        presentmon::read(&first_lines[..head.index], head.open(lines(whole))?, stream, None)?
    } else if let Some(head) = Head::find(&first_lines, unreal::is_head) {
        single_stream(unreal::read(&head, lines(whole))?, stream)?
    } else if let Some(head) = Head::find(&first_lines, mangohud::is_head) {
        single_stream(mangohud::read(&first_lines[..head.index], head.open(lines(whole))?)?, stream)?
    } else if let Some(head) = Head::find(&first_lines, fraps::is_head) {
        single_stream(fraps::read(head.open(lines(whole))?)?, stream)?
    } else if first_lines.iter().any(|line| gfxinfo::recognises(line)) {
        gfxinfo::read(lines(whole), stream)?
    } else if let Some(problem) = wrong_file(&first_lines) {
        return Err(problem);
    } else if ping::recognises(&first_lines) {
        ping::read(Lines::at_most(ping::MAX_LINES, whole), stream)?
    } else if surfaceflinger::recognises(&first_lines) {
        single_stream(surfaceflinger::read(lines(whole))?, stream)?
    } else if mahimahi::recognises(&first_lines) {
        single_stream(mahimahi::read(lines(whole))?, stream)?
    } else {
        return Ok(None);
    };
    Ok(Some(log))
}

fn read_table(input: impl Read, wanted: &Column, stream: Option<&str>) -> Parsed<Log> {
    let (start, text) = head_and_rest(input)?;
    let first_lines = Lines::all(&start)?;
    let lines = Lines::at_most(MAX_LINES, start.as_slice().chain(text));
    let (head, column) = column::find(&first_lines, &wanted.name)?;
    if !presentmon::is_head(&head) {
        return single_stream(column::read(head, column, lines, wanted)?, stream);
    }
    // PresentMon's rows are of several programs, which only its own importer keeps apart.
    let is_of_intervals =
        wanted.holds.is_none_or(|holds| holds == Holds::Intervals) && !presentmon::is_a_clock(&head, column);
    if !is_of_intervals || wanted.unit.is_some_and(|unit| unit != TimeUnit::Ms) {
        let message = "in PresentMon's table, --column must name a column of intervals in ms; give another, or leave it out";
        return Err(Problem::missing_data(None, message));
    }
    presentmon::read(&first_lines[..head.index], head.open(lines)?, stream, Some(column))
}
