//! The commands that make a timing profile: `profile` and `import`.

use super::args::{ImportArgs, ProfileArgs};
use super::console::Console;
use super::outcome::{Outcome, Result};
use super::output;
use crate::model::units::text::printable;
use crate::report::timing;
use crate::tools::import::{Column, KNOWN_LOGS, Log};
use crate::tools::open;
use crate::tools::open::{Document, InputError, Scope};

/// Makes a timing profile from a capture, and writes it to `--out` or stdout.
pub fn profile(args: &ProfileArgs, console: &mut Console) -> Result<Outcome> {
    let out = args.out.as_deref().map(|out| output::create(out, [args.capture.as_path()])).transpose()?;
    let mut run = open::load_run(&args.capture, Scope { segment: args.segment, ..Scope::default() })?;
    console.warn(&run.warnings);
    let profile = &mut run.timing.profile;
    profile.name = args.name.clone().or(profile.name.take());
    profile.notes = args.notes.clone().or(profile.notes.take());
    if !run.timing.results.is_complete() {
        console.warn(&["the run is incomplete, so `compare` will give no verdict on it".into()]);
    }
    let text = timing::file(&run.timing);
    let written = out.map(|out| out.write(&text)).transpose()?;
    match args.out.as_ref().filter(|_| written.is_some()) {
        _ if console.json => console.print_json(&run.timing.to_json())?,
        Some(path) => console.print(&printable(&format!(
            "Wrote {}, {:.0} kB.",
            path.display(),
            text.len() as f64 / 1e3
        )))?,
        None => console.print(text.trim_end())?,
    }
    Ok(Outcome::Well)
}

/// Reads the log that `import` was given.
fn read_log(args: &ImportArgs) -> Result<Log> {
    open::must_exist(&args.file)?;
    let stream = args.stream.as_deref();
    if let Some(name) = &args.column {
        let column = Column { name: name.clone(), unit: args.unit, holds: args.holds };
        return Ok(open::import_column(&args.file, &column, stream)?);
    }
    let what = match Document::recognise(&args.file, stream)? {
        Some(Document::Log(log)) => return Ok(*log),
        Some(Document::Capture(..)) => "a capture, which needs no importing",
        _ => "of no known format",
    };
    let problem = format!("this is {what}; give {KNOWN_LOGS}. For any other table, give --column NAME");
    Err(InputError::unfit(&args.file, problem).into())
}

/// Prints the figures of another tool's log, and writes them as a timing profile if `--out` is given.
pub fn import(args: &ImportArgs, console: &mut Console) -> Result<Outcome> {
    let out = args.out.as_deref().map(|out| output::create(out, [args.file.as_path()])).transpose()?;
    let log = read_log(args)?;
    console.warn(&log.warnings);
    if let Some(out) = out {
        out.write(&timing::file(&log.timing_profile(&open::file_name(&args.file), args.name.as_deref())))?;
    }
    if console.json {
        let mut document = serde_json::to_value(&log)?;
        document["source"] = serde_json::to_value(crate::formats::capture::Source::Imported)?;
        console.print_json(&document)?;
    } else {
        console.print(&timing::log(&log))?;
    }
    Ok(Outcome::Well)
}
