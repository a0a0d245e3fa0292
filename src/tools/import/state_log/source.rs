//! The lines of a state log, and the interface of the parsers that read them.

use super::row::Row;
use crate::model::units::Tick;
use crate::tools::import::error::Parsed;
use crate::tools::import::lines::Lines;
use crate::tools::import::log::Skipped;

/// The lines of a state log, with a count of those that held no state.
pub(super) struct Source<'a> {
    pub(super) lines: Lines<'a>,
    pub(super) passed_over: Skipped,
    /// The number of the last line, if it was cut short and is left out.
    pub(super) torn_line: Option<u64>,
    /// The number of the last line that was not blank.
    pub(super) last_line: u64,
    /// Whether that line ended in a line break.
    pub(super) is_last_line_whole: bool,
    /// Whether the ticks in text are hexadecimal.
    pub(super) has_hex_ticks: bool,
}

/// A parser of one kind of state log.
pub(super) trait Parser {
    /// Reads the next row and its tick. Returns `None` at the end of the log.
    fn next_row(&mut self, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>>;

    /// Returns what the log calls its tick, or `None` if it is one state without a tick.
    fn tick_name(&self) -> Option<&str>;
}

/// Removes the escape codes with which a console colours its text.
pub(super) fn without_colours(line: String) -> String {
    if !line.contains('\x1b') {
        return line;
    }
    let mut parts = line.split("\x1b[");
    let start = parts.next().unwrap_or_default();
    let after_codes =
        parts.map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, text)| text));
    std::iter::once(start).chain(after_codes).collect()
}

pub(super) fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("//")
}

impl Source<'_> {
    /// Reads the next line that is not blank.
    pub(super) fn next_line(&mut self) -> Parsed<Option<String>> {
        while let Some(line) = self.lines.next()? {
            if !line.trim_start().is_empty() {
                self.last_line = self.lines.number;
                self.is_last_line_whole = self.lines.had_line_break;
                return Ok(Some(without_colours(line)));
            }
        }
        Ok(None)
    }

    /// Counts the line that was read last as one without state.
    pub(super) fn pass_over(&mut self) {
        self.passed_over.add(self.last_line);
    }
}
