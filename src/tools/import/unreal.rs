//! Imports a capture of Unreal Engine's CSV profiler.
//!
//! The header begins with `EVENTS`, and each row is a frame, with `FrameTime` in milliseconds. Statistics that first
//! appear during the capture add columns, so later rows may be longer than the header. A finished capture therefore
//! ends with the whole header again, and then a row of facts such as `[platform],Windows`.

use super::clock::Totals;
use super::error::{Parsed, Problem};
use super::lines::Lines;
use super::log::{Format, Log, Skipped, hardware, millis};
use super::table::{Head, MISSHAPEN, number};
use crate::model::units::Span;

const COLUMN: &str = "FrameTime";
/// The most cells that are kept while `FrameTime` has no known column.
const MAX_WAITING_CELLS: usize = 8_000_000;

/// Whether a line of column names is the header of a capture. Most of the profiler's names are like `Category/Name`.
pub(super) fn is_head(head: &Head) -> bool {
    let has_categories = (0..head.width()).any(|column| head.name(column).contains('/'));
    head.column("EVENTS").is_some() && (head.column(COLUMN).is_some() || has_categories)
}

/// The frames and facts that have been read so far.
#[derive(Default)]
struct Capture {
    intervals: Vec<Span>,
    skipped: Skipped,
    /// The line of each row that came before any header named `FrameTime`, with its cells beyond the header's end.
    waiting: Vec<(u64, Vec<Option<f64>>)>,
    waiting_cells: usize,
    /// The cells of the row of facts: names in brackets, each followed by its value.
    facts: Vec<String>,
}

impl Capture {
    fn add(&mut self, line: u64, ms: Option<f64>) {
        match ms.and_then(millis).filter(|&interval| interval > Span::ZERO) {
            Some(interval) => self.intervals.push(interval),
            None => self.skipped.add(line),
        }
    }

    fn fact(&self, name: &str) -> Option<&str> {
        let place =
            self.facts.iter().position(|cell| cell.trim_matches(['[', ']']).eq_ignore_ascii_case(name))?;
        self.facts.get(place + 1).map(String::as_str)
    }

    /// Returns how long the facts say that the capture took, and by how much that may be off, in milliseconds.
    fn stated_length_ms(&self) -> Option<(f64, f64)> {
        let ms = |name: &str| Some(number(self.fact(name)?)? * 1e3);
        let by_stamps = || Some((ms("EndTimestamp")? - ms("StartTimestamp")?, 2_000.0));
        ms("CaptureDuration")
            .map(|length| (length, 0.0))
            .or_else(by_stamps)
            .filter(|(length, _)| *length > 0.0)
    }
}

/// Imports the frames below `head`. `lines` must be at the start of the file.
pub(super) fn read(head: &Head, mut lines: Lines<'_>) -> Parsed<Log> {
    head.skip(&mut lines)?;
    let mut capture = Capture::default();
    let mut column = head.column(COLUMN);
    let mut widest_header = head.width();
    let mut widest_row = (0, 0);
    let mut header_count = 1;
    while let Some(line) = lines.next()? {
        let mut cells = head.split(&line);
        let width = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let is_a_fact = |cell: &String| cell.starts_with('[') && cell.ends_with(']');
        if width == 0 {
            continue;
        } else if cells.iter().any(|cell| cell.eq_ignore_ascii_case("EVENTS")) {
            header_count += 1;
            widest_header = widest_header.max(width);
            column = cells.iter().position(|cell| cell.eq_ignore_ascii_case(COLUMN));
            for (line, late_cells) in std::mem::take(&mut capture.waiting) {
                let place = column.and_then(|column| column.checked_sub(head.width()));
                capture.add(line, place.and_then(|place| *late_cells.get(place)?));
            }
        } else if is_a_fact(&cells[0]) && (width == 2 || cells.get(2).is_some_and(is_a_fact)) {
            capture.facts = cells;
        } else {
            if width > widest_row.0 {
                widest_row = (width, lines.number);
            }
            if !lines.had_line_break && cells.len() < head.width() {
                cells.pop();
            }
            if let Some(column) = column {
                capture.add(lines.number, cells.get(column).and_then(|cell| number(cell)));
                continue;
            }
            let late_cells: Vec<_> = cells.iter().skip(head.width()).map(|cell| number(cell)).collect();
            capture.waiting_cells += late_cells.len() + 2;
            capture.waiting.push((lines.number, late_cells));
            if capture.waiting_cells > MAX_WAITING_CELLS {
                let message = "its first header has no FrameTime; copy the header at its end to its start";
                return Err(Problem::too_large(lines.number, message));
            }
        }
    }
    let (widest_row, widest_line) = widest_row;
    if header_count > 1 && widest_row > widest_header {
        return Err(Problem::malformed(
            widest_line,
            format!("it has {MISSHAPEN}; give the file as Unreal wrote it"),
        ));
    } else if capture.intervals.is_empty() {
        return Err(Problem::missing_data(
            head.index as u64 + 1,
            "no row has a positive FrameTime; end the capture with `CsvProfile Stop`, or name another column with \
             `import --column`",
        ));
    }
    let mut log = Log::of_frames(Format::Unreal, COLUMN, std::mem::take(&mut capture.intervals));
    log.hardware =
        hardware([capture.fact("CPU"), capture.fact("GPU"), capture.fact("OS").or(capture.fact("Platform"))]);
    log.note_skipped(&capture.skipped, "no positive FrameTime");
    if widest_row > widest_header {
        log.warnings.push(format!(
            "line {widest_line} is longer than the header, and no second header ends the file. So the capture was \
             cut short, or its numbers have decimal commas without quotes and are misread"
        ));
    }
    if let Some((length_ms, error_ms)) = capture.stated_length_ms().filter(|_| header_count <= 2) {
        // The frames in which the capture began and ended are partly outside it.
        let allowed_ms = error_ms + 2.0 * log.frame_interval_ms.unwrap_or_default().max + 0.02 * length_ms;
        let frames_ms = log.duration_ms.unwrap_or_default();
        let totals = Totals { frames_ms, clock_ms: length_ms, allowed_ms };
        log.compare_with_clock("the capture's duration", totals, "give the whole capture");
    }
    Ok(log)
}
