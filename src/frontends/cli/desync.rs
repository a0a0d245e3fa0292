//! The commands that investigate a desync: `replay`, `shrink` and `diff`.

use super::args::{DiffArgs, ShrinkArgs};
use super::console::{self, Console};
use super::outcome::{Outcome, Result};
use super::output;
use crate::analysis::Analysis;
use crate::formats::capture::Header;
use crate::game::plugin::GameBuilds;
use crate::model::event::Events;
use crate::model::units::text::printable;
use crate::report;
use crate::tools::import::state_log::ReadOptions;
use crate::tools::open::{Document, InputError};
use crate::tools::{desync, open};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Opens a capture whose events will be read several times. It is read through once first, so that errors and warnings
/// appear before any work starts.
pub fn checked_capture(path: &Path, console: &mut Console) -> Result<(Header, Events)> {
    let (header, mut reader) = open::open_capture(path)?;
    if !path.is_file() {
        return Err(InputError::unfit(
            path,
            "a capture is read more than once, so give a file and not a pipe",
        )
        .into());
    }
    Analysis::new(header.clone()).read(&mut reader)?;
    console.warn(&reader.warnings());
    Ok((header, desync::events_of_capture(path.into())))
}

/// Opens a capture like [`checked_capture`], to be run again with `games`. It fails if the capture is of another game.
fn capture(path: &Path, games: &GameBuilds, console: &mut Console) -> Result<(Header, Events)> {
    let (header, events) = checked_capture(path, console)?;
    let header = header
        .with_games(games)
        .map_err(|problem| InputError::unfit(path, printable(&problem.to_string())))?;
    Ok((header, events))
}

/// Runs a search for the smallest repro under a progress bar. `search` is given a function to call with the number of
/// runs that it has simulated, which returns whether Ctrl-C has been pressed.
pub fn with_progress<T: Send>(
    console: &mut Console,
    search: impl FnOnce(&(dyn Fn(u64) -> bool + Sync)) -> T + Send,
) -> T {
    let runs = &AtomicU64::new(0);
    let is_cancelled = |count: u64| {
        runs.store(count, Relaxed);
        console::interrupts() > 0
    };
    let watch = || {
        let count = runs.load(Relaxed);
        // The total is unknown, so the bar approaches its end without reaching it, and is half full at 200 runs.
        (count as f64 / (count + 200) as f64, format!("{count} runs simulated"))
    };
    console.while_working(move || search(&is_cancelled), watch)
}

/// Runs a capture again from its recorded commands, and prints where the states diverge.
pub fn replay(path: &Path, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let (header, events) = capture(path, games, console)?;
    let replay =
        desync::replay(&header, &events).map_err(|error| InputError::unfit(path, error.to_string()))?;
    console.print_result(&replay, || report::desync::replay(&replay))?;
    if !replay.findings.is_empty() {
        Ok(Outcome::Finding)
    } else if replay.record_differs_at.is_empty() {
        Ok(Outcome::Well)
    } else {
        let problem = "the peers agree with each other and not with the rerun; check that the file is whole and \
                       unedited, and that the game is the same build";
        Err(InputError::unfit(path, problem).into())
    }
}

/// Searches for the smallest profile that reproduces a capture's desync, jam or deadlock, and writes it to `--out` or
/// stdout.
pub fn shrink(args: &ShrinkArgs, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let path = &args.capture;
    let out = args.out.as_deref().map(|out| output::create(out, [path.as_path()])).transpose()?;
    let (header, events) = match Document::open(path, None)? {
        Document::Profile(source) => {
            let header = crate::run::sim::header(source.parse(&[])?.with_games(games)?);
            (header.clone(), desync::events_of_simulation(header))
        }
        _ => capture(path, games, console)?,
    };
    let shrunk =
        with_progress(console, move |is_cancelled| desync::shrink(&header, &events, args.kind, is_cancelled));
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

/// Compares state logs, or the peers of one capture, and prints the earliest difference.
pub fn diff(args: &DiffArgs, console: &mut Console) -> Result<Outcome> {
    let paths: Vec<_> = [&args.a].into_iter().chain(&args.others).map(|path| path.as_path()).collect();
    let options = ReadOptions {
        tick: args.tick.clone(),
        pattern: args.pattern.clone(),
        has_hex_ticks: args.hex_ticks,
        repeats: args.repeats,
    };
    let diff = desync::diff(desync::open_logs(&paths, &options)?, &args.ignore)?;
    console.warn(&diff.warnings);
    console.print_result(&diff, || report::desync::diff(&diff))?;
    Ok(if diff.desync.is_some() { Outcome::Finding } else { Outcome::Well })
}
