//! Imports the output of Android's `dumpsys gfxinfo PACKAGE framestats`.
//!
//! Among other text, each window has a CSV table between two lines of `---PROFILEDATA---`, with a row for each of its
//! last 120 frames. Times are in nanoseconds, and the columns differ between versions of Android. A frame's time is its
//! `IntendedVsync`, the refresh for which it was begun.

use super::dumps::{Dumps, Frame};
use super::error::{Parsed, Problem};
use super::lines::Lines;
use super::log::{Format, FrameSource, Log, Skipped};
use super::streams::{MAX_STREAMS, Streams};
use super::table::{Head, whole_number};
use crate::model::units::text::shortened;

const COLUMN: &str = "IntendedVsync";
const TABLE_MARK: &str = "---PROFILEDATA---";
const PROCESS_MARK: &str = "Graphics info for pid ";
/// The bit of `Flags` for a frame that was begun and never drawn.
const SKIPPED_FRAME: u64 = 8;

fn is_head(head: &Head) -> bool {
    head.width() > 1 && head.column(COLUMN).is_some()
}

fn head_in(line: &str) -> Option<Head> {
    let may_be = line.as_bytes().windows(5).any(|word| word.eq_ignore_ascii_case(b"vsync"));
    may_be.then(|| Head::find(&[line.to_owned()], is_head))?
}

/// Whether a line is one that only `dumpsys gfxinfo` prints.
pub(super) fn recognises(line: &str) -> bool {
    [TABLE_MARK, PROCESS_MARK, "Applications Graphics Acceleration Info"]
        .iter()
        .any(|mark| line.contains(mark))
        || head_in(line).is_some()
}

/// The frames of one window, from every dump in the log.
#[derive(Default)]
struct Window {
    name: String,
    source: FrameSource,
    dumps: Dumps,
    /// How many frames Android says that the window had drawn, at its first dump.
    drawn_by_first_dump: Option<u64>,
    rows_in_first_dump: u64,
    dump_count: u64,
    flagged: Skipped,
    unreadable: Skipped,
}

impl Window {
    fn add_row(&mut self, head: &Head, line: &str, lines: &Lines<'_>) {
        let mut cells = head.split(line);
        if !lines.had_line_break && cells.len() < head.width() {
            cells.pop();
        }
        let cell = |name: &str| whole_number(cells.get(head.column(name)?)?);
        self.rows_in_first_dump += u64::from(self.dump_count == 1);
        let flags = cell("Flags").unwrap_or(0);
        match cell(COLUMN).and_then(|time| i64::try_from(time).ok()).filter(|&time| time > 0) {
            None => self.unreadable.add(lines.number),
            Some(_) if flags & SKIPPED_FRAME != 0 => {}
            Some(time_ns) => {
                self.dumps.push(Frame { time_ns, is_outlier: flags != 0 });
                if flags != 0 {
                    self.flagged.add(lines.number);
                }
            }
        }
    }

    fn into_log(mut self) -> Parsed<Log> {
        // Some ways of drawing flag every frame, and then the flags mark no outliers.
        if self.flagged.count * 2 > self.dumps.frames().count() as u64 {
            self.dumps.frames().for_each(|frame| frame.is_outlier = false);
            self.flagged = Skipped::default();
        }
        let Some(mut log) = self.dumps.into_log(Format::Gfxinfo, COLUMN) else {
            return Err(match self.unreadable.count {
                0 => no_frames(),
                _ => Problem::malformed(
                    self.unreadable.first_line,
                    "IntendedVsync is no whole number of nanoseconds; give the dump as adb wrote it, since a \
                     spreadsheet rounds these",
                ),
            });
        };
        log.note_skipped(&self.flagged, "its Flags mark it as an outlier, such as a window's first frame");
        log.note_skipped(&self.unreadable, "no whole IntendedVsync");
        // The count goes on while the table is printed, so it may be a frame or two ahead.
        let drawn = self.drawn_by_first_dump.filter(|&drawn| drawn > self.rows_in_first_dump + 2);
        if let Some(drawn) = drawn.filter(|_| self.dump_count == 1) {
            log.warnings.push(format!(
                "it has only the last {} of the {drawn} frames that were drawn; for more, append a dump every second",
                self.rows_in_first_dump
            ));
        }
        log.stream = self.source;
        log.window = Some(self.name).filter(|name| !name.is_empty());
        Ok(log)
    }
}

fn no_frames() -> Problem {
    Problem::missing_data(
        None,
        "this gfxinfo dump has no two frames in a row. Add `framestats` to the command, and dump while the app draws. \
         A game that draws with OpenGL or Vulkan has no frames here; use `dumpsys SurfaceFlinger --latency LAYER`",
    )
}

/// Reads the process from the text after `PROCESS_MARK`, which is like `123 [com.example] **`.
fn process_in(text: &str) -> FrameSource {
    let name = text.split(['[', ']']).nth(1).map(|name| shortened(name, 200));
    let id = text.split(' ').next().and_then(|id| id.parse().ok());
    FrameSource { process: name, process_id: id, swap_chain: None }
}

/// Imports the frames of the window that `wanted` names, or else of the one with the most.
pub(super) fn read(mut lines: Lines<'_>, wanted: Option<&str>) -> Parsed<Log> {
    let mut windows = Vec::<Window>::new();
    let mut source = FrameSource::default();
    let mut name = String::new();
    let mut drawn = None;
    // The header of the table that is being read, and the index of its window.
    let mut table: Option<(Head, usize)> = None;
    while let Some(line) = lines.next()? {
        let text = line.trim().trim_matches(['"', ',', ';', '\t']);
        if text.is_empty() {
            continue;
        }
        if let Some((head, window)) =
            table.as_ref().filter(|_| text.starts_with(|c: char| c.is_ascii_digit()))
        {
            windows[*window].add_row(head, &line, &lines);
            continue;
        }
        table = None;
        if let Some(head) = head_in(&line) {
            let known = windows.iter().position(|window| window.name == name && window.source == source);
            let index = known.unwrap_or(windows.len());
            if index == MAX_STREAMS {
                return Err(Problem::too_large(
                    lines.number,
                    "a log has at most 10,000 streams; dump one app",
                ));
            } else if known.is_none() {
                let (name, source) = (name.clone(), source.clone());
                windows.push(Window { name, source, drawn_by_first_dump: drawn, ..Window::default() });
            }
            windows[index].dumps.begin();
            windows[index].dump_count += 1;
            drawn = None;
            table = Some((head, index));
        } else if let Some((_, process)) = text.split_once(PROCESS_MARK) {
            source = process_in(process);
        } else if let Some(window) = text.strip_prefix("Window:") {
            name = shortened(window.trim(), 200);
        } else if let Some((window, _)) = text.split_once("/android.view.ViewRootImpl@") {
            name = shortened(window, 200);
        } else if let Some(count) = text.strip_prefix("Total frames rendered:") {
            drawn = whole_number(count);
        }
    }
    let mut sizes = Vec::new();
    windows.retain_mut(|window| {
        let size = window.dumps.frames().count();
        let is_used = size > 0 || window.unreadable.count > 0;
        let id = window.source.process_id.map(|id| format!(" of process {id}")).unwrap_or_default();
        sizes.extend(is_used.then(|| (format!("{}{id}", window.name), size)));
        is_used
    });
    if windows.is_empty() {
        return Err(no_frames());
    }
    let streams = Streams { kind: "windows", counted: "rows", sizes };
    let chosen = streams.choose(wanted)?;
    let mut log = windows.swap_remove(chosen).into_log()?;
    streams.note(&mut log, chosen, wanted);
    Ok(log)
}
