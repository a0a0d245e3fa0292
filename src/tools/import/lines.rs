//! Splitting a log into lines.

use super::error::{Parsed, Problem};
use std::io::{BufRead, BufReader, Read};

/// How much of the start of a file is examined to recognise its format.
pub(super) const HEAD_BYTES: u64 = 256 << 10;
const MAX_LINE_BYTES: usize = 1 << 20;

/// A reader of numbered lines that accepts LF, CRLF and CR. A line that is not UTF-8 is decoded as Windows-1252.
pub(super) struct Lines<'a> {
    input: Box<dyn BufRead + 'a>,
    /// The number of the line that was read last, from 1.
    pub(super) number: u64,
    max_lines: u64,
    max_line_bytes: usize,
    /// Whether the line that was read last ended in a line break. A line without one may have been cut short.
    pub(super) had_line_break: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn new(input: impl Read + 'a) -> Self {
        Self {
            input: Box::new(BufReader::with_capacity(1 << 16, input)),
            number: 0,
            max_lines: u64::MAX,
            max_line_bytes: MAX_LINE_BYTES,
            had_line_break: true,
        }
    }

    /// Creates a line reader that fails if the input has more than `max_lines` lines.
    pub(super) fn at_most(max_lines: u64, input: impl Read + 'a) -> Self {
        Self { max_lines, ..Self::new(input) }
    }

    /// Allows lines of up to `max_line_bytes`, which is a whole number of MiB.
    pub(super) fn with_longest_line(self, max_line_bytes: usize) -> Self {
        Self { max_line_bytes, ..self }
    }

    /// Splits `bytes` into all of their lines.
    pub(super) fn all(bytes: &'a [u8]) -> Parsed<Vec<String>> {
        let mut lines = Self::new(bytes);
        std::iter::from_fn(|| lines.next().transpose()).collect()
    }

    /// Reads the next line, without its line break. Returns `None` at the end of the input.
    pub(super) fn next(&mut self) -> Parsed<Option<String>> {
        let mut bytes = Vec::new();
        self.number += 1;
        self.had_line_break = false;
        while !self.had_line_break {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let end = buffer.iter().position(|byte| b"\r\n".contains(byte));
            let length = end.unwrap_or(buffer.len());
            let is_return = end.is_some_and(|end| buffer[end] == b'\r');
            bytes.extend(&buffer[..length]);
            self.had_line_break = end.is_some();
            self.input.consume(length + usize::from(self.had_line_break));
            // A carriage return may be followed by a line feed, and Windows' ping writes a second return before that.
            for byte in [b'\r', b'\n'].into_iter().filter(|_| is_return) {
                if self.input.fill_buf()?.first() == Some(&byte) {
                    self.input.consume(1);
                }
            }
            if bytes.len() > self.max_line_bytes {
                return Err(Problem::too_large(
                    self.number,
                    format!(
                        "the line is longer than {} MiB; check that this is a log",
                        self.max_line_bytes >> 20
                    ),
                ));
            }
        }
        if self.number > self.max_lines && (self.had_line_break || !bytes.is_empty()) {
            return Err(Problem::too_large(
                self.number,
                format!("such a log has at most {} lines; cut it here", self.max_lines),
            ));
        }
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned());
        Ok((self.had_line_break || !text.is_empty()).then_some(text))
    }
}
