//! A capture for other tools. Each format is written as the capture is read, on the common clock.

mod csv;
mod hlog;
mod trace;

use crate::analysis::{Analysis, Quantity, Sample};
use crate::capture::{CaptureError, Header, Reader};
use crate::event::Event;
use crate::units::{PeerId, Time};
use std::io::{self, BufWriter, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Series {
    Ticks,
    Commands,
    Hitches,
    Stalls,
    Of(Quantity),
}

impl Series {
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let lists = [
            ("ticks", Self::Ticks),
            ("commands", Self::Commands),
            ("hitches", Self::Hitches),
            ("stalls", Self::Stalls),
        ];
        lists.into_iter().chain(Quantity::OF_A_RUN.map(|quantity| (quantity.stem(), Self::Of(quantity))))
    }

    /// Also by its key in the summary, with hyphens, or in the plural.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace('-', "_").replace("frames", "frame_interval");
        let stem = name.trim_end_matches("_ms").trim_end_matches("_percent");
        Self::all()
            .find(|(known, _)| [Some(stem), stem.strip_suffix('s')].contains(&Some(known)))
            .map(|found| found.1)
    }
}

pub enum Export {
    Csv(Series),
    Trace,
    Hlog(Vec<Quantity>),
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Read(#[from] CaptureError),
    #[error(transparent)]
    Write(#[from] io::Error),
}

trait Exporter {
    fn event(&mut self, _event: &Event, _time: Time) -> io::Result<()> {
        Ok(())
    }

    fn sample(&mut self, sample: Sample) -> io::Result<()>;

    fn finish(&mut self) -> io::Result<()>;
}

/// `only` leaves the other peers out.
pub fn export(
    header: Header,
    reader: &mut Reader<'_>,
    what: Export,
    only: Option<PeerId>,
    out: impl Write,
) -> Result<(), ExportError> {
    let out = BufWriter::with_capacity(1 << 16, out);
    let mut exporter: Box<dyn Exporter> = match what {
        Export::Csv(series) => Box::new(csv::Csv::new(&header, series, out)?),
        Export::Trace => Box::new(trace::Trace::new(&header, out)?),
        Export::Hlog(quantities) => Box::new(hlog::Hlog::new(&header, quantities, out)?),
    };
    let (mut analysis, wanted) =
        (Analysis::new(header).with_samples(), |peer| only.is_none_or(|only| only == peer));
    while analysis.end_reason().is_none() {
        match analysis.next_of(reader)?.map(|event| (analysis.add(&event), event)) {
            Some((time, event)) if wanted(event.peer) => exporter.event(&event, time)?,
            Some(_) => {}
            None => analysis.end(reader.end_reason()),
        }
        std::iter::from_fn(|| analysis.next_sample())
            .filter(|sample| wanted(sample.peer))
            .try_for_each(|sample| exporter.sample(sample))?;
    }
    Ok(exporter.finish()?)
}
