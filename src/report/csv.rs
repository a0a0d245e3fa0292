//! One series of a capture as CSV.

use crate::analysis::Analysis;
use crate::capture::{CaptureError, Header, Reader};
use crate::event::Kind;
use crate::settings::named;
use crate::units::text::printable;
use std::io::{self, Write};

named!(Series { Ticks = "ticks", Commands = "commands" });

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Read(#[from] CaptureError),
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// A spreadsheet would run a cell that begins like a formula. An apostrophe keeps it text.
fn as_text(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(name))
}

/// Rows are in the capture's order, so each peer's are in the order run. Times are on the common clock.
pub fn export(
    header: Header,
    reader: &mut Reader<'_>,
    series: Series,
    out: impl Write,
) -> Result<(), ExportError> {
    let names: Vec<_> = header.profile.peers.iter().map(|peer| as_text(&peer.name)).collect();
    let (mut analysis, mut csv) = (Analysis::new(header), csv::Writer::from_writer(out));
    let mut row = |cells: &[&str]| {
        csv.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })
    };
    row(match series {
        Series::Ticks => &["peer", "tick", "time_ns"],
        Series::Commands => &["peer", "issuer", "issued_tick", "ran_tick"],
    })?;
    while let Some(event) = reader.next_event()? {
        let (time, peer) = (analysis.add(&event), &names[event.peer]);
        match (series, event.kind) {
            (Series::Ticks, Kind::Tick { tick, .. }) => row(&[peer, &tick.to_string(), &time.0.to_string()])?,
            (Series::Commands, Kind::Command { issuer, issued_tick, tick, .. }) => {
                row(&[peer, &names[issuer], &issued_tick.to_string(), &tick.to_string()])?;
            }
            _ => {}
        }
    }
    Ok(csv.flush()?)
}
