//! Writing a capture.

use super::{Header, LastLine};
use crate::event::{EndReason, Event};
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

/// So that a crash costs less than a second.
pub const FLUSH_EVERY: Duration = Duration::from_millis(500);

fn write_line(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut out, value)?;
    out.write_all(b"\n")
}

pub fn write_event(out: impl Write, event: &Event) -> io::Result<()> {
    write_line(out, event)
}

enum Encoding<W: Write> {
    Plain(W),
    Gzip(Box<GzEncoder<W>>),
}

impl<W: Write> Write for Encoding<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(out) => out.write(bytes),
            Self::Gzip(out) => out.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(out) => out.flush(),
            Self::Gzip(out) => out.flush(),
        }
    }
}

pub struct Writer<W: Write>(BufWriter<Encoding<W>>);

impl<W: Write> Writer<W> {
    pub fn new(out: W, gzip: bool, header: &Header) -> io::Result<Self> {
        let encoding = if gzip {
            Encoding::Gzip(Box::new(GzEncoder::new(out, Compression::new(3))))
        } else {
            Encoding::Plain(out)
        };
        let mut out = BufWriter::with_capacity(1 << 16, encoding);
        write_line(&mut out, header)?;
        Ok(Self(out))
    }

    pub fn event(&mut self, event: &Event) -> io::Result<()> {
        write_event(&mut self.0, event)
    }

    /// Whole lines from `write_event`.
    pub fn lines(&mut self, lines: &[u8]) -> io::Result<()> {
        self.0.write_all(lines)
    }

    /// After this, what has been written can be read, gzipped or not.
    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    pub fn finish(mut self, reason: EndReason) -> io::Result<()> {
        write_line(&mut self.0, &LastLine::End { reason })?;
        match self.0.into_inner()? {
            Encoding::Plain(mut out) => out.flush(),
            Encoding::Gzip(out) => out.finish()?.flush(),
        }
    }
}
