//! An HdrHistogram interval log: for each second, a histogram for each peer and series, tagged with both.
//!
//! Values are in millionths of the unit, so nanoseconds for times. The warm-up is left out, as in the summary.
//!
//! Readers expect the lines in order of time, and a capture may hold one peer's events long after another's. So the
//! lines are put aside as they are made, and written in order at the end.

use super::exporter::Exporter;
use crate::analysis::{Distribution, Fact, Quantity, Sample};
use crate::formats::capture::Header;
use crate::model::units::PeerId;
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};
use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::time::Duration;
use tempfile::SpooledTempFile;

const LEGEND: &str = r#""StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram""#;

/// How many bytes of lines are put aside in memory, before they move to a temporary file.
const BYTES_IN_MEMORY: usize = 32 << 20;

/// The values of one series during one second of the run.
struct Second {
    /// The number of whole seconds since the run began.
    index: u64,
    values: Distribution,
}

/// The exporter that writes an HdrHistogram interval log.
pub struct Hlog<W> {
    wanted: Vec<Quantity>,
    names: Vec<String>,
    /// The second that is still being collected, for each peer and quantity.
    open: BTreeMap<(PeerId, Quantity), Second>,
    serializer: V2DeflateSerializer,
    /// The lines that have been made so far.
    spool: SpooledTempFile,
    /// The second of each series' lines, and their place in `spool`.
    places: Vec<(u64, Range<u64>)>,
    out: W,
}

/// Percent-encodes a peer's name for use in a tag, because a comma or a space would end the tag.
fn as_tag(name: &str) -> String {
    let escaped = |c: char| match c {
        _ if c.is_whitespace() || c.is_control() || ",%".contains(c) => format!("%{:02X}", u32::from(c)),
        _ => c.into(),
    };
    name.chars().map(escaped).collect()
}

impl<W: Write> Hlog<W> {
    pub fn new(header: &Header, wanted: Vec<Quantity>, mut out: W) -> io::Result<Self> {
        writeln!(out, "#[Histogram log format version 1.3]")?;
        writeln!(out, "#[A {} stepgauge run. Values are millionths of the unit in the tag.]", header.source)?;
        writeln!(
            out,
            "#[StartTime: 0.000 (seconds since epoch)]\n#[BaseTime: 0.000 (seconds since epoch)]\n{LEGEND}"
        )?;
        let names = header.profile.names().into_iter().map(as_tag).collect();
        Ok(Self {
            wanted,
            names,
            open: BTreeMap::new(),
            serializer: V2DeflateSerializer::new(),
            spool: SpooledTempFile::new(BYTES_IN_MEMORY),
            places: Vec::new(),
            out,
        })
    }

    /// Makes the lines for one second of a series, and puts them aside.
    fn put_aside(
        &mut self,
        (peer, quantity): (PeerId, Quantity),
        Second { index, values }: Second,
    ) -> io::Result<()> {
        let mut line = Vec::new();
        let mut log = IntervalLogWriterBuilder::new()
            .with_max_value_divisor(1e6)
            .begin_log_with(&mut line, &mut self.serializer)?;
        for (histogram, sign) in values
            .histograms()
            .into_iter()
            .zip(["", ".below_zero"])
            .filter(|(histogram, _)| !histogram.is_empty())
        {
            let tag = format!("{}.{quantity}{sign}", self.names[peer]);
            let written = log.write_histogram(
                histogram,
                Duration::from_secs(index),
                Duration::from_secs(1),
                Tag::new(&tag),
            );
            written.map_err(|error| io::Error::other(error.to_string()))?;
        }
        // Each new log writer starts with a comment about the divisor, which must not be repeated every second.
        let start = self.places.last().map_or(0, |(_, place)| place.end);
        line.split_inclusive(|&byte| byte == b'\n')
            .filter(|line| !line.starts_with(b"#"))
            .try_for_each(|line| self.spool.write_all(line))?;
        self.places.push((index, start..self.spool.stream_position()?));
        Ok(())
    }
}

impl<W: Write> Exporter for Hlog<W> {
    fn sample(&mut self, Sample { peer, time, counts, fact, .. }: Sample) -> io::Result<()> {
        let (Fact::Value(quantity, value), true) = (fact, counts) else { return Ok(()) };
        if !self.wanted.contains(&quantity) {
            return Ok(());
        }
        let key = (peer, quantity);
        let index = time.as_secs() as u64;
        if self.open.get(&key).is_some_and(|open| open.index < index)
            && let Some(finished) = self.open.remove(&key)
        {
            self.put_aside(key, finished)?;
        }
        self.open
            .entry(key)
            .or_insert_with(|| Second { index, values: Distribution::default() })
            .values
            .record(value);
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        std::mem::take(&mut self.open).into_iter().try_for_each(|(key, last)| self.put_aside(key, last))?;
        self.places.sort_by_key(|(second, _)| *second);
        let mut lines = Vec::new();
        for (_, place) in &self.places {
            lines.resize((place.end - place.start) as usize, 0);
            self.spool.seek(SeekFrom::Start(place.start))?;
            self.spool.read_exact(&mut lines)?;
            self.out.write_all(&lines)?;
        }
        self.out.flush()
    }
}
