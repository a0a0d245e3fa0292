//! Packs a run into one zip file for a ticket: its capture, its HTML report, its smallest repro and a page of text.

use super::export::write_capture;
use super::incidents::{self, IncidentSummary};
use super::{desync, html, verdict, words};
use crate::analysis::timing_profile::NoSuchSegment;
use crate::analysis::{Analysis, Summary};
use crate::formats::capture::{self, BUILD, Header};
use crate::game::plugin::GameBuilds;
use crate::model::event::{Events, EventsError};
use crate::model::units::text::printable;
use crate::platform::{Output, OutputError};
use crate::tools::archive::CAPTURE_NAME;
use crate::tools::compare::Side;
use crate::tools::desync::{DesyncError, Shrunk};
use crate::tools::open::{self, InputError, Scope};
use flate2::write::GzEncoder;
use serde::Serialize;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const TICKET_NAME: &str = "ticket.txt";
const HTML_NAME: &str = "report.html";
const REPRO_NAME: &str = "repro.toml";

/// Why a bug report could not be made.
#[derive(Debug, thiserror::Error)]
pub enum BugReportError {
    #[error("{}", printable(&.0.to_string()))]
    Events(EventsError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Segment(#[from] NoSuchSegment),
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// The run to report, and what the reporter has to say about it.
pub struct Request<'a> {
    pub header: &'a Header,
    pub events: &'a Events,
    /// The run's capture, if it has one. It is packed as it is, with any lines that this release does not know.
    pub file: Option<&'a Path>,
    pub note: Option<&'a str>,
    /// The games with which to look for the smallest repro.
    pub games: &'a GameBuilds,
}

/// What a bug report holds. The field names are the JSON keys.
#[derive(Serialize)]
pub struct BugReport {
    pub out: String,
    /// The names of the files in the zip.
    pub files: Vec<&'static str>,
    /// Why a run with a desync, jam or deadlock has no repro.
    pub no_repro_because: Option<String>,
    /// The page of text for the ticket.
    pub text: String,
}

/// Writes the bug report to `out`. The search for the smallest repro calls `is_cancelled` with the number of runs that
/// it has simulated, and stops with the best so far when that returns true.
pub fn write(
    request: &Request<'_>,
    mut out: Output,
    is_cancelled: &(dyn Fn(u64) -> bool + Sync),
) -> Result<BugReport, BugReportError> {
    let mut gatherer = Scope { plots: true, ..Scope::default() }.gatherer(request.header.clone());
    let reason = (request.events)(&mut |event| {
        gatherer.add(event);
        ControlFlow::Continue(())
    });
    let (timing, analysis) = gatherer.finish(reason.map_err(BugReportError::Events)?)?;
    let summary = analysis.summary();
    let repro = summary.has_finding().then(|| shrink(request, is_cancelled));
    let zip_name = open::file_name(out.path());
    let text = ticket(&analysis, &summary, request.note, repro.as_ref(), &zip_name);
    let mut pages = vec![
        (TICKET_NAME, text.clone()),
        (HTML_NAME, html::report(&Side::of(zip_name, timing), &analysis, &[])),
    ];
    pages.extend(repro.iter().flatten().map(|shrunk| (REPRO_NAME, desync::repro(shrunk))));
    let original = request.file.map(open::open).transpose()?.map(|(_, bytes)| bytes);
    let pack = || {
        let mut zip = ZipWriter::new(out.file()?);
        for (name, text) in &pages {
            zip.start_file(*name, SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        let stored =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        zip.start_file(CAPTURE_NAME, stored)?;
        match original {
            Some(bytes) => copy_capture(bytes, &mut zip)?,
            None => write_capture(request.header, request.events, true, &mut zip)?,
        }
        zip.finish()?;
        out.commit()
    };
    pack().map_err(|cause| out.error(&cause))?;
    Ok(BugReport {
        out: out.path().display().to_string(),
        files: pages.iter().map(|(name, _)| *name).chain([CAPTURE_NAME]).collect(),
        no_repro_because: repro.and_then(Result::err).map(|error| error.to_string()),
        text,
    })
}

fn shrink(request: &Request<'_>, is_cancelled: &(dyn Fn(u64) -> bool + Sync)) -> Result<Shrunk, DesyncError> {
    let header = request.header.clone().with_games(request.games).map_err(DesyncError::WrongGame)?;
    crate::tools::desync::shrink(&header, request.events, None, is_cancelled)
}

/// Copies a capture's text to `out`, gzipped.
fn copy_capture(bytes: impl io::Read, out: impl Write) -> io::Result<()> {
    let mut gzip = GzEncoder::new(out, flate2::Compression::default());
    match io::copy(&mut capture::text_of(bytes)?, &mut gzip) {
        // A capture that a crash has torn is worth reporting too.
        Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => Err(cause),
        _ => gzip.finish().map(drop),
    }
}

/// Writes the page of text for the ticket: what went wrong, on what, and how to look at it.
fn ticket(
    analysis: &Analysis,
    summary: &Summary,
    note: Option<&str>,
    repro: Option<&Result<Shrunk, DesyncError>>,
    zip_name: &str,
) -> String {
    let mut headlines: Vec<_> = verdict::headlines(summary).into_iter().map(|(_, text)| text).collect();
    if let Some(desync) = &summary.desync {
        headlines.splice(..1, words::desync_with_values(desync, 12));
    }
    let devices = summary.peers.iter().map(|peer| {
        let model = peer.model.as_ref().map(|model| format!(", {model}")).unwrap_or_default();
        format!("Device of {}: {}{model}.", peer.name, peer.platform)
    });
    let mut incidents = analysis.incidents();
    incidents.retain(|incident| !incident.is_in_warmup);
    let incidents: Vec<_> =
        incidents.iter().map(|incident| IncidentSummary::of(analysis, incident)).collect();
    let cannot_run_the_game = matches!(repro, Some(Err(DesyncError::WrongGame(_))));
    let command = match summary.has_finding() {
        true if cannot_run_the_game => "diff",
        true => "replay",
        false => "explain",
    };
    let mut steps = vec![
        format!("To look at it, with stepgauge {BUILD} or later:"),
        format!("  stepgauge open {zip_name}"),
        format!("  stepgauge {command} {zip_name}"),
        format!("{HTML_NAME} has the plots, and opens in any browser."),
    ];
    steps.extend(repro.map(|repro| match repro {
        Ok(shrunk) => {
            format!("`stepgauge sim {REPRO_NAME}` runs the smallest repro. {}", desync::shrunk(shrunk))
        }
        Err(_) if cannot_run_the_game => {
            "There is no smaller repro, because stepgauge cannot run this game. If it is a plug-in, give it with --game.".into()
        }
        Err(error) => format!("There is no smaller repro, because {error}."),
    }));
    let paragraphs = [
        headlines,
        note.map(|note| format!("Note: {note}").lines().map(String::from).collect()).unwrap_or_default(),
        summary.name.iter().cloned().chain(words::facts(summary)).chain(devices).collect(),
        summary
            .diagnoses
            .iter()
            .map(|diagnosis| format!("{} Cure: {}", diagnosis.text, diagnosis.cure))
            .collect(),
        incidents::listed(&incidents),
        words::caveats(summary),
        steps,
    ];
    let text = |lines: &Vec<String>| lines.iter().map(|line| printable(line) + "\n").collect::<String>();
    paragraphs.iter().filter(|lines| !lines.is_empty()).map(text).collect::<Vec<_>>().join("\n")
}
