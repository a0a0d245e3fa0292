//! Reading a capture, one event at a time.

use super::limits::{Excess, MAX_EVENT_VALUES, MAX_HEADER_VALUES, MAX_LINE_BYTES, Usage};
use super::{FORMAT, Header, LastLine, VERSION};
use crate::event::{EndReason, Event, Kind};
use crate::units::text::{JSON_MARKS, has_more_marks, printable, shortened};
use crate::units::{MAX_PEERS, Time};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use serde_json::Value;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

#[derive(Debug, thiserror::Error)]
#[error("{}", printable(&self.0))]
pub struct CaptureError(String);

/// The text of a file that may be gzipped, or be UTF-16 with a byte order mark. Other bytes pass as they are.
pub fn text_of<'a>(input: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut input = BufReader::new(input);
    let bytes: Box<dyn Read> = if input.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(MultiGzDecoder::new(input))
    } else {
        Box::new(input)
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// A place in a capture.
pub struct Cursor<'a> {
    label: String,
    lines: Box<dyn BufRead + 'a>,
    line: Vec<u8>,
    line_number: u64,
    peers: usize,
    last_seq: [Option<u64>; MAX_PEERS],
    /// Of each peer's last frame or tick.
    last_paced: [Option<Time>; MAX_PEERS],
    missing: u64,
    end: Option<EndReason>,
    skipped: u64,
    usage: Usage,
}

impl<'a> Cursor<'a> {
    pub fn open(label: &str, input: impl Read + 'a) -> Result<(Header, Self), CaptureError> {
        let text = text_of(input)
            .map_err(|cause| CaptureError(format!("{label}: {cause}; give a capture's file")))?;
        let mut reader = Self {
            label: label.into(),
            lines: Box::new(BufReader::with_capacity(1 << 16, text)),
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
        (reader.peers, reader.usage.is_own_loop) = (header.devices.len(), header.own_loop.is_some());
        Ok((header, reader))
    }

    pub fn error(&self, problem: &str, remedy: &str) -> CaptureError {
        let problem = shortened(problem, 600);
        CaptureError(format!("{}, line {}: {problem}; {remedy}", self.label, self.line_number))
    }

    fn within(&self, usage: Result<(), Excess>) -> Result<(), CaptureError> {
        usage.map_err(|(problem, remedy)| self.error(problem, remedy))
    }

    fn pass_over(&mut self) -> Result<(), CaptureError> {
        let usage = self.usage.add_filler(self.line.len());
        self.within(usage)
    }

    fn damaged(&self, problem: &str) -> CaptureError {
        self.error(
            problem,
            "the file is damaged: get another copy, or cut it before this line to read the start",
        )
    }

    /// Reads the next line that is not blank, and says whether there was one.
    fn read_line(&mut self) -> Result<bool, CaptureError> {
        let most = if self.peers == 0 { MAX_HEADER_VALUES } else { MAX_EVENT_VALUES };
        loop {
            self.line.clear();
            self.line_number += 1;
            match self.lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line) {
                Ok(0) => return Ok(false),
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    return Err(self.error("the line is longer than 16 MiB", "check that this is a capture"));
                }
                Ok(_) if self.line.trim_ascii().is_empty() => self.pass_over()?,
                Ok(_) if has_more_marks(&self.line, JSON_MARKS, most) => {
                    let problem = format!("the line has more than {most} values");
                    return Err(self.error(&problem, "check that this is a capture"));
                }
                Ok(_) => return Ok(true),
                // A gzip stream that breaks off.
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(false),
                Err(cause) => return Err(self.damaged(&cause.to_string())),
            }
        }
    }

    fn read_header(&mut self) -> Result<Header, CaptureError> {
        let remedy =
            "give a file that `stepgauge sim`, `host` or `join` wrote with --out, or a recorder wrote";
        if !self.read_line()? {
            return Err(self.error("the file is empty", remedy));
        }
        let first: Value = serde_json::from_slice(&self.line).unwrap_or_default();
        if first["format"] != FORMAT {
            return Err(self.error("this is not the first line of a stepgauge capture", remedy));
        }
        if let Some(version) = first["version"].as_u64().filter(|&version| version > VERSION) {
            let problem = format!(
                "format version {version} is newer than this stepgauge, which reads up to version {VERSION}"
            );
            return Err(self.error(&problem, "update stepgauge"));
        }
        match serde_json::from_value::<Header>(first) {
            Ok(header) if header.has_a_device_for_each_peer() => Ok(header),
            Ok(_) => {
                Err(self.error("the devices do not fit the profile's peers", "get another copy of the file"))
            }
            Err(cause) => {
                Err(self.error(&cause.to_string(), "update stepgauge, or get another copy of the file"))
            }
        }
    }

    /// `None` at the end of the file, torn or not.
    pub fn next_event(&mut self) -> Result<Option<Event>, CaptureError> {
        while self.read_line()? {
            if self.end.is_some() {
                return Err(self.error(
                    "there is more after the end of the run",
                    "keep each capture in a file of its own",
                ));
            }
            match serde_json::from_slice::<Event>(&self.line) {
                Ok(event) if event.kind != Kind::Unknown => return self.checked(event).map(Some),
                Ok(event) => {
                    self.skipped += 1;
                    self.pass_over()?;
                    // It still has its place in the count of its peer's events.
                    if event.peer < self.peers {
                        return Ok(Some(event));
                    }
                }
                Err(cause) => self.read_other_line(&cause)?,
            }
        }
        Ok(None)
    }

    fn checked(&mut self, event: Event) -> Result<Event, CaptureError> {
        if !event.is_possible(self.peers) {
            return Err(self.damaged("this event names a peer or holds a value that the run cannot have had"));
        }
        let paced = matches!(event.kind, Kind::Frame { .. } | Kind::Tick { .. });
        if paced && self.last_paced[event.peer].replace(event.time) > Some(event.time) {
            return Err(self.damaged("this peer's time runs backwards"));
        }
        let last = self.last_seq[event.peer].replace(event.seq);
        self.missing = self
            .missing
            .saturating_add(event.seq.saturating_sub(last.map_or(0, |last| last.saturating_add(1))));
        if last >= Some(event.seq) {
            return Err(self.damaged("this event is repeated or out of order"));
        }
        let usage = self.usage.add_event(&event, self.line.len());
        self.within(usage).map(|()| event)
    }

    /// A line that is no event is the last line, a line from a later release, the torn end, or damage.
    fn read_other_line(&mut self, cause: &serde_json::Error) -> Result<(), CaptureError> {
        if let Ok(LastLine::End { reason }) = serde_json::from_slice(&self.line) {
            self.end = Some(reason);
        } else if serde_json::from_slice::<Kind>(&self.line).is_ok_and(|kind| kind == Kind::Unknown) {
            self.skipped += 1;
            self.pass_over()?;
        } else if self.line.ends_with(b"\n") {
            let problem = cause.to_string();
            let error = self.damaged(problem.split(" at line ").next().unwrap_or_default());
            // An editor may have added the line break to a torn end.
            if !cause.is_eof() && !problem.contains("control character") || self.read_line()? {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Call this once `next_event` has given `None`.
    pub fn end_reason(&self) -> EndReason {
        self.end.unwrap_or(EndReason::Torn)
    }

    /// What the reader of the results should know, once the file has been read.
    pub fn warnings(&self) -> Vec<String> {
        let torn = self
            .end
            .is_none()
            .then(|| "the capture is torn: it breaks off before the end of the run".to_owned());
        let skipped = (self.skipped > 0).then(|| {
            format!("{} lines of a kind that this release does not know were skipped", self.skipped)
        });
        let missing = self.missing.saturating_sub(self.skipped);
        let missing =
            (missing > 0).then(|| format!("{missing} lines are missing from it, so the results have holes"));
        [torn, skipped, missing]
            .into_iter()
            .flatten()
            .map(|warning| printable(&format!("{}: {warning}", self.label)))
            .collect()
    }
}
