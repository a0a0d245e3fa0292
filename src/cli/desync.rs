//! `replay`, `shrink` and `diff`.

use super::args::{DiffArgs, ShrinkArgs};
use super::console::{self, Console};
use super::{Outcome, Result, files};
use crate::analysis::Analysis;
use crate::capture::Header;
use crate::desync;
use crate::event::Events;
use crate::platform::{self, Document, InputError};
use crate::plugin::Games;
use crate::report;
use crate::units::text::printable;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

fn capture(path: &Path, games: &Games, console: &mut Console) -> Result<(Header, Events)> {
    let (header, mut reader) = platform::open_capture(path)?;
    if !path.is_file() {
        return Err(InputError::unfit(
            path,
            "a capture is read more than once, so give a file and not a pipe",
        )
        .into());
    }
    let header = header.with_games(games).map_err(|problem| InputError::unfit(path, printable(&problem)))?;
    Analysis::new(header.clone()).read(&mut reader)?;
    console.warn(&reader.warnings());
    Ok((header, desync::events_in(path.into())))
}

pub fn replay(path: &Path, games: &Games, console: &mut Console) -> Result<Outcome> {
    let (header, events) = capture(path, games, console)?;
    let replay =
        desync::replay(&header, &events).map_err(|error| InputError::unfit(path, error.to_string()))?;
    if console.json {
        console.print_json(&replay)?
    } else {
        console.print(&report::desync::replay(&replay))?
    }
    if !replay.findings.is_empty() {
        Ok(Outcome::Finding)
    } else if replay.record_differs_at.is_empty() {
        Ok(Outcome::Well)
    } else {
        Err(InputError::unfit(path, "the peers agree with each other and not with the rerun; check that the file is whole and unedited, and that the game is the same build").into())
    }
}

pub fn shrink(args: &ShrinkArgs, games: &Games, console: &mut Console) -> Result<Outcome> {
    let (path, out) = (
        &args.capture,
        args.out.as_deref().map(|out| files::output(out, [args.capture.as_path()])).transpose()?,
    );
    let (header, events) = match Document::open(path, None)? {
        Document::Profile(source) => {
            let header = crate::sim::header(source.parse(&[])?.with_games(games)?);
            (header.clone(), desync::events_of(header))
        }
        _ => capture(path, games, console)?,
    };
    let runs = &AtomicU64::new(0);
    let is_cancelled = |count: u64| {
        runs.store(count, Relaxed);
        console::interrupts() > 0
    };
    let watch = || {
        (
            runs.load(Relaxed) as f64 / (runs.load(Relaxed) + 200) as f64,
            format!("{} runs simulated", runs.load(Relaxed)),
        )
    };
    let shrunk =
        console.while_working(move || desync::shrink(&header, &events, args.kind, &is_cancelled), watch);
    let shrunk = shrunk.map_err(|error| InputError::unfit(path, error.to_string()))?;
    let words = report::desync::shrunk(&shrunk);
    let text = report::desync::repro(&shrunk);
    match out.map(|out| out.write(&text)).transpose()? {
        _ if console.json => console.print_json(&shrunk)?,
        Some(()) => console.print(&words)?,
        None => console.print(text.trim_end())?,
    }
    Ok(Outcome::Well)
}

pub fn diff(args: &DiffArgs, console: &mut Console) -> Result<Outcome> {
    let pairs = desync::pairs(&args.a, args.b.as_deref())?;
    let diffs = pairs
        .into_iter()
        .map(|logs| desync::diff(logs, &args.ignore))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let first_bad = |diff: &desync::Diff| diff.desync.as_ref().map_or(u64::MAX, |desync| desync.tick);
    let diff = diffs.into_iter().min_by_key(first_bad).ok_or("there is nothing to compare")?;
    console.warn(&diff.warnings);
    if console.json {
        console.print_json(&diff)?
    } else {
        console.print(&report::desync::diff(&diff))?
    }
    Ok(if diff.desync.is_some() { Outcome::Finding } else { Outcome::Well })
}
