//! Reads a log of game state from any engine, for `diff`.
//!
//! `detect` looks at the start of the log and picks a parser: for a table, JSON Lines, other JSON, lines of text, or
//! dumps of whole states. The parser yields rows, and `window` puts those together into one final state for each tick.

mod detect;
mod dump;
mod finder;
mod flatten;
mod json_documents;
mod json_lines;
pub mod names;
mod options;
mod pairs;
mod row;
mod source;
mod survey;
mod table;
mod text;
mod window;

pub use detect::LogFormat;
pub use options::{ReadOptions, Repeats};
pub use row::{Row, State};
pub use table::DecimalSign;

use super::error::{ImportError, Parsed, Problem};
use super::lines::Lines;
use super::unpack::unpack;
use crate::model::units::Tick;
use detect::Layout;
use serde::Serialize;
use source::{Source, without_colours};
use std::io::{Cursor, Read};
use window::{Refusal, Window};

/// How much of a log is examined to find its layout, and how much if that is not enough.
const SAMPLE_BYTES: [u64; 2] = [512 << 10, 16 << 20];
/// The most lines that are examined.
const SAMPLE_LINES: usize = 200_000;
/// The longest line, which may be a whole state in JSON.
const MAX_LINE_BYTES: usize = 8 << 20;
/// A return to the first tick from further on than this is unlikely to be a rollback.
const USUAL_ROLLBACK_TICKS: u64 = 16;

/// How a state log was read. The field names are keys of `diff --json`.
#[derive(Debug, Serialize)]
pub struct Reading {
    pub file: String,
    pub format: LogFormat,
    /// What the log calls its tick, or `None` if it is one state without a tick.
    pub tick_field: Option<String>,
    pub hex_ticks: bool,
    /// How far the log was read. That ends soon after the first difference.
    pub lines_read: u64,
    /// How many of those lines held no state, apart from blank ones.
    pub lines_passed_over: u64,
    pub first_line_passed_over: Option<u64>,
    /// How many times a tick was logged again, and replaced what the log had for it.
    pub ticks_logged_again: u64,
}

/// A reader of a game's state log, which yields one [`State`] for each tick without loading the whole file.
pub struct StateLog<'a> {
    /// The name of the log in messages.
    pub label: String,
    pub format: LogFormat,
    /// What the user has said that repeated rows mean.
    pub repeats: Option<Repeats>,
    pub warnings: Vec<String>,
    layout: Layout,
    source: Source<'a>,
    window: Window,
    has_ended: bool,
    /// The error that ended the log. It is reported once the ticks before it have been compared.
    problem: Option<Problem>,
}

/// Splits the start of a log into lines. Unless that `is_whole`, the last line may be cut and is left out.
fn sample_of(start: &[u8], is_whole: bool) -> Parsed<Vec<String>> {
    let mut lines = Lines::new(start).with_longest_line(MAX_LINE_BYTES);
    let mut sample = Vec::new();
    while let Some(line) = lines.next()?.filter(|_| sample.len() < SAMPLE_LINES) {
        sample.extend((is_whole || lines.had_line_break).then(|| without_colours(line)));
    }
    Ok(sample)
}

/// Reads the start of `text` into `start`, and finds the layout of the log from it.
fn find_layout(text: &mut impl Read, start: &mut Vec<u8>, options: &ReadOptions) -> Parsed<Layout> {
    let mut sample = Vec::new();
    for size in SAMPLE_BYTES {
        text.by_ref().take(size - start.len() as u64).read_to_end(start)?;
        let is_whole = (start.len() as u64) < size;
        sample = sample_of(start, is_whole)?;
        if sample.iter().take(3).any(|line| line.contains("\"stepgauge-capture\"")) {
            return Err(Problem::malformed(
                None,
                "this is a capture that is damaged, or is not in a file; `stepgauge report` says which",
            ));
        }
        let is_last_try = is_whole || size == SAMPLE_BYTES[1];
        match detect::layout(&sample, options) {
            Some(layout) if is_last_try || (!layout.is_doubtful && sample.len() > 2) => return Ok(layout),
            _ if is_last_try => break,
            _ => {}
        }
    }
    Err(detect::refusal(&sample, options))
}

impl<'a> StateLog<'a> {
    /// Opens a state log and works out how to read it. `label` names the log in messages.
    pub fn open(label: &str, input: impl Read + 'a, options: &ReadOptions) -> Result<Self, ImportError> {
        Self::begin(label, input, options).map_err(|problem| problem.in_file(label))
    }

    fn begin(label: &str, input: impl Read + 'a, options: &ReadOptions) -> Parsed<Self> {
        let mut text = unpack(input)?;
        let mut start = Vec::new();
        let layout = find_layout(&mut text, &mut start, options)?;
        let source = Source {
            lines: Lines::new(Cursor::new(start).chain(text)).with_longest_line(MAX_LINE_BYTES),
            passed_over: Default::default(),
            torn_line: None,
            last_line: 0,
            is_last_line_whole: true,
            has_hex_ticks: options.has_hex_ticks || layout.has_hex_ticks,
        };
        Ok(Self {
            label: label.into(),
            format: layout.format,
            repeats: options.repeats,
            warnings: Vec::new(),
            layout,
            source,
            window: Window::default(),
            has_ended: false,
            problem: None,
        })
    }

    /// Makes all `logs` read their ticks as hexadecimal if one does, since another's may have no letters by chance. Call
    /// this before any state is read.
    pub fn agree_on_ticks(logs: &mut [Self]) {
        let has_hex_ticks = logs.iter().any(|log| log.source.has_hex_ticks);
        logs.iter_mut().for_each(|log| log.source.has_hex_ticks = has_hex_ticks);
    }

    /// Returns the names of a table's fields other than the tick, or `None` for a log that has no fixed fields.
    pub fn columns(&self) -> Option<impl Iterator<Item = &str>> {
        Some(self.layout.columns.as_ref()?.iter().map(|name| &**name))
    }

    pub fn decimal_sign(&self) -> DecimalSign {
        self.layout.decimal_sign
    }

    /// Whether the log has ticks, and is not one state without any. This is known once a state has been read.
    pub fn has_ticks(&self) -> bool {
        self.layout.parser.tick_name().is_some()
    }

    /// Returns the most ticks that the log has gone back in a rollback so far.
    pub fn deepest_rollback(&self) -> u64 {
        self.window.deepest
    }

    /// Returns how many ticks the log goes on after `tick`, which was read last, if its end has been seen.
    pub fn ticks_after(&self, tick: Tick) -> Option<u64> {
        self.has_ended.then(|| self.window.last_tick().map_or(0, |last| last.since(tick)))
    }

    /// Whether the log ends without a line break, so that its last value may be cut short.
    pub fn ends_within_a_line(&self) -> bool {
        self.has_ended && !self.source.is_last_line_whole && self.source.torn_line.is_none()
    }

    /// Reads the final state of the next tick. Returns `None` at the end of the log.
    pub fn next_state(&mut self) -> Result<Option<State>, ImportError> {
        while !self.has_ended && !self.window.is_full() {
            match self.read_a_row() {
                Ok(()) => {}
                Err(Refusal::Now(problem)) => return Err(problem.in_file(&self.label)),
                Err(Refusal::Later(problem)) => {
                    self.problem = Some(problem);
                    self.end();
                }
            }
        }
        match self.window.release() {
            None => self.problem.take().map_or(Ok(None), |problem| Err(problem.in_file(&self.label))),
            state => Ok(state),
        }
    }

    fn read_a_row(&mut self) -> Result<(), Refusal> {
        let Some((tick, row)) = self.layout.parser.next_row(&mut self.source).map_err(Refusal::Later)? else {
            self.end();
            return Ok(());
        };
        if !self.window.add(tick, row, self.source.last_line)? {
            self.source.pass_over();
        }
        Ok(())
    }

    fn end(&mut self) {
        self.has_ended = true;
        let dropped = self.window.end();
        if dropped > 0 {
            self.warnings.push(format!(
                "{}: it ends in the middle of a rollback, so the {dropped} later ticks are guesses, and are left out",
                self.label
            ));
        }
    }

    /// Ends the reading. Returns how the log was read, and adds its warnings to `warnings`.
    pub fn finish(mut self, warnings: &mut Vec<String>) -> Reading {
        warnings.append(&mut self.warnings);
        if let Some(line) = self.source.torn_line {
            warnings
                .push(format!("{}, line {line}: the last line is not whole, and is left out", self.label));
        }
        if let Some(from) = self.window.restarted_from.filter(|_| self.window.deepest > USUAL_ROLLBACK_TICKS)
        {
            warnings.push(format!(
                "{}: it goes back from tick {from} to its first tick, which is taken for a rollback. If it holds \
                 several matches, only the last is compared",
                self.label
            ));
        }
        if let Some(problem) = self.problem {
            warnings.push(format!("further on, {}", problem.in_file(&self.label)));
        }
        let passed_over = &self.source.passed_over;
        Reading {
            format: self.format,
            tick_field: self.layout.parser.tick_name().map(Into::into),
            hex_ticks: self.source.has_hex_ticks && matches!(self.format, LogFormat::Text | LogFormat::Dump),
            lines_read: self.source.last_line,
            lines_passed_over: passed_over.count,
            first_line_passed_over: (passed_over.count > 0).then_some(passed_over.first_line),
            ticks_logged_again: self.window.logged_again,
            file: self.label,
        }
    }
}
