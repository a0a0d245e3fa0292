//! Reading a capture, one event at a time.

use super::error::{CaptureError, LineError};
use super::frequent;
use super::header::{FORMAT, Header, VERSION};
use super::limits::{MAX_EVENT_VALUES, MAX_HEADER_VALUES, MAX_LINE_BYTES, Usage};
use super::lines::LastLine;
use crate::model::event::{EndReason, Event, Kind};
use crate::model::units::text::{JSON_MARKS, has_more_separators, printable, shortened};
use crate::model::units::{MAX_PEERS, Time};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use serde_json::Value;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

/// Wraps a file so that gzip is decompressed, and UTF-16 with a byte order mark is converted to UTF-8. Any other bytes
/// pass through unchanged.
pub fn text_of<'a>(input: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut input = BufReader::new(input);
    let bytes: Box<dyn Read> = if input.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(MultiGzDecoder::new(input))
    } else {
        Box::new(input)
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// Reads the events of a capture in the order of its lines, and checks each one.
pub struct Cursor<'a> {
    /// The name of the file in errors and warnings.
    label: String,
    lines: BufReader<Box<dyn Read + 'a>>,
    /// The line that was read last.
    line: Vec<u8>,
    line_number: u64,
    /// The number of peers in the run. It is 0 until the header has been read.
    peers: usize,
    /// The sequence number of each peer's latest event.
    last_seq: [Option<u64>; MAX_PEERS],
    /// The time of each peer's latest frame or tick, which must never go backwards.
    last_paced: [Option<Time>; MAX_PEERS],
    /// How many sequence numbers have been absent so far, over all peers.
    missing: u64,
    /// The reason that the capture's last line gave, once that line has been read.
    end: Option<EndReason>,
    /// How many lines of unknown kinds have been read.
    skipped: u64,
    usage: Usage,
}

impl<'a> Cursor<'a> {
    /// Reads the header, and returns it with a cursor at the first event. `label` names the file in errors.
    pub fn open(label: &str, input: impl Read + 'a) -> Result<(Header, Self), CaptureError> {
        let text = text_of(input).map_err(|cause| CaptureError::Unreadable { label: label.into(), cause })?;
        let mut reader = Self {
            label: label.into(),
            lines: BufReader::with_capacity(1 << 16, Box::new(text)),
            line: Vec::new(),
            line_number: 0,
            peers: 0,
            last_seq: [None; MAX_PEERS],
            last_paced: [None; MAX_PEERS],
            missing: 0,
            end: None,
            skipped: 0,
            usage: Usage::default(),
        };
        let header = reader.read_header()?;
        reader.peers = header.devices.len();
        reader.usage.is_own_loop = header.own_loop.is_some();
        Ok((header, reader))
    }

    /// Describes a problem at the line that was read last.
    fn at_this_line(&self, problem: &str, remedy: &str) -> LineError {
        LineError {
            label: self.label.clone(),
            line_number: self.line_number,
            problem: shortened(problem, 600),
            remedy: remedy.into(),
        }
    }

    /// Makes the error for a limit that was exceeded at the line that was read last.
    pub fn over_limit(&self, problem: &str, remedy: &str) -> CaptureError {
        CaptureError::OverLimit(self.at_this_line(problem, remedy))
    }

    /// Makes the error for a damaged line, with the usual remedy.
    fn damaged(&self, problem: &str) -> CaptureError {
        let remedy = "the file is damaged: get another copy, or cut it before this line to read the start";
        CaptureError::Damaged(self.at_this_line(problem, remedy))
    }

    /// Counts the current line, which is blank or of an unknown kind, against the limit on such lines.
    fn count_as_filler(&mut self) -> Result<(), CaptureError> {
        self.usage
            .add_filler(self.line.len())
            .map_err(|excess| self.over_limit(excess.problem, excess.remedy))
    }

    /// Reads the next line that is not blank into `self.line`. Returns `false` at the end of the file.
    fn read_line(&mut self) -> Result<bool, CaptureError> {
        let most = if self.peers == 0 { MAX_HEADER_VALUES } else { MAX_EVENT_VALUES };
        loop {
            self.line.clear();
            self.line_number += 1;
            match self.lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line) {
                Ok(0) => return Ok(false),
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    return Err(
                        self.over_limit("the line is longer than 16 MiB", "check that this is a capture")
                    );
                }
                Ok(_) if self.line.trim_ascii().is_empty() => self.count_as_filler()?,
                Ok(_) if has_more_separators(&self.line, JSON_MARKS, most) => {
                    let problem = format!("the line has more than {most} values");
                    return Err(self.over_limit(&problem, "check that this is a capture"));
                }
                Ok(_) => return Ok(true),
                // A gzip stream that breaks off is a torn capture, which is not an error.
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(false),
                Err(cause) => return Err(self.damaged(&cause.to_string())),
            }
        }
    }

    fn read_header(&mut self) -> Result<Header, CaptureError> {
        let remedy =
            "give a file that `stepgauge sim`, `host` or `join` wrote with --out, or a recorder wrote";
        if !self.read_line()? {
            return Err(CaptureError::NotACapture(self.at_this_line("the file is empty", remedy)));
        }
        let first: Value = serde_json::from_slice(&self.line).unwrap_or_default();
        if first["format"] != FORMAT {
            let problem = "this is not the first line of a stepgauge capture";
            return Err(CaptureError::NotACapture(self.at_this_line(problem, remedy)));
        }
        if let Some(version) = first["version"].as_u64().filter(|&version| version > VERSION) {
            let problem = format!(
                "format version {version} is newer than this stepgauge, which reads up to version {VERSION}"
            );
            return Err(CaptureError::NewerVersion(self.at_this_line(&problem, "update stepgauge")));
        }
        let damaged = |problem: &str, remedy: &str| CaptureError::Damaged(self.at_this_line(problem, remedy));
        match serde_json::from_value::<Header>(first) {
            Ok(header) if header.is_consistent() => Ok(header),
            Ok(_) => {
                Err(damaged("the devices do not fit the profile's peers", "get another copy of the file"))
            }
            Err(cause) => {
                Err(damaged(&cause.to_string(), "update stepgauge, or get another copy of the file"))
            }
        }
    }

    /// Reads the next event. Returns `None` at the end of the file, even if the file was cut short.
    pub fn next_event(&mut self) -> Result<Option<Event>, CaptureError> {
        while self.read_line()? {
            if self.end.is_some() {
                return Err(CaptureError::Damaged(self.at_this_line(
                    "there is more after the end of the run",
                    "keep each capture in a file of its own",
                )));
            }
            match frequent::parse(&self.line).map_or_else(|| serde_json::from_slice(&self.line), Ok) {
                Ok(event) if !matches!(event.kind, Kind::Unknown) => return self.checked(event).map(Some),
                Ok(event) => {
                    self.skipped += 1;
                    self.count_as_filler()?;
                    // Return the event all the same, so that its sequence number does not look like a gap.
                    if event.peer.0 < self.peers {
                        return Ok(Some(event));
                    }
                }
                Err(cause) => self.read_other_line(&cause)?,
            }
        }
        Ok(None)
    }

    /// Checks an event against the header, the earlier events and the limits, and counts any events missing before it.
    fn checked(&mut self, event: Event) -> Result<Event, CaptureError> {
        if !event.is_possible(self.peers) {
            return Err(self.damaged("this event names a peer or holds a value that the run cannot have had"));
        }
        let paced = matches!(event.kind, Kind::Frame { .. } | Kind::Tick { .. });
        if paced && self.last_paced[event.peer].replace(event.time) > Some(event.time) {
            return Err(self.damaged("this peer's time runs backwards"));
        }
        let last = self.last_seq[event.peer].replace(event.seq);
        let expected_seq = last.map_or(0, |last| last.saturating_add(1));
        self.missing = self.missing.saturating_add(event.seq.saturating_sub(expected_seq));
        if last >= Some(event.seq) {
            return Err(self.damaged("this event is repeated or out of order"));
        }
        self.usage
            .add_event(&event, self.line.len())
            .map_err(|excess| self.over_limit(excess.problem, excess.remedy))?;
        Ok(event)
    }

    /// Handles a line that failed to parse as an event. It may be the end marker, a kind of line from a later release,
    /// or a last line that was cut short. Anything else is reported as damage.
    fn read_other_line(&mut self, cause: &serde_json::Error) -> Result<(), CaptureError> {
        if let Ok(LastLine::End { reason }) = serde_json::from_slice(&self.line) {
            self.end = Some(reason);
        } else if serde_json::from_slice::<Kind>(&self.line).is_ok_and(|kind| kind == Kind::Unknown) {
            self.skipped += 1;
            self.count_as_filler()?;
        } else if self.line.ends_with(b"\n") {
            let problem = cause.to_string();
            let error = self.damaged(problem.split(" at line ").next().unwrap_or_default());
            // An editor may have added a line break to a torn last line. So a line that looks cut off is an error
            // only if another line follows it.
            let looks_cut_off = cause.is_eof() || problem.contains("control character");
            if !looks_cut_off || self.read_line()? {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns why the run ended. The answer is only valid once `next_event` has returned `None`.
    pub fn end_reason(&self) -> EndReason {
        self.end.unwrap_or(EndReason::Torn)
    }

    /// Returns warnings for the user if the file was cut short, or if lines were skipped or are missing. Call this
    /// after the last event.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn = |warning: &str| warnings.push(printable(&format!("{}: {warning}", self.label)));
        if self.end.is_none() {
            warn("the capture is torn, which means that its record breaks off before the end of the run");
        }
        if self.skipped > 0 {
            warn(&format!("{} lines of a kind that this release does not know were skipped", self.skipped));
        }
        // Skipped lines leave gaps in the sequence numbers too, and have a warning of their own.
        let missing = self.missing.saturating_sub(self.skipped);
        if missing > 0 {
            warn(&format!("{missing} lines are missing from it, so the results have holes"));
        }
        warnings
    }
}
