//! `tune`.

use super::args::TuneArgs;
use super::console::{self, Console};
use super::{Outcome, Result, files};
use crate::platform::{self, Document, InputError, Scope};
use crate::plugin::Games;
use crate::profile::{Source, toml_text};
use crate::report::{html, timing, tuning};
use crate::tune::{self, Progress, Verdict};
use crate::units::Span;

/// Of a capture. A timing profile keeps less, to stay small.
const TRACE_KEPT: Span = Span::secs(300);

fn source(args: &TuneArgs, warnings: &mut Vec<String>) -> Result<Source> {
    let (path, scope) = (&args.input, Scope { segment: args.segment, keep: TRACE_KEPT, plots: false });
    match Document::open(path, None)? {
        Document::Profile(source) if args.segment.is_none() => Ok(source),
        document => {
            let no_run = || {
                InputError::unfit(
                    path,
                    "this profile has not been run, so it has no segments; leave out --segment",
                )
            };
            let run = document.load(path, scope)?.ok_or_else(no_run)?;
            warnings.extend(run.warnings);
            if run.timing.results.settings.is_none() && run.timing.results.log.is_none() {
                warnings.push(format!(
                    "{}: a recorder sees no loss and no timer, so this is for strict with a precise pacer on its round trips; \
                     add --set link.loss=...",
                    path.display()
                ));
            }
            if !run.timing.results.is_complete() {
                warnings.push(format!(
                    "{}: the run is incomplete, and what ended it is not in the model",
                    path.display()
                ));
            }
            Ok(Source::of(&path.display().to_string(), &run.timing.profile))
        }
    }
}

pub fn run(args: &TuneArgs, games: &Games, console: &mut Console) -> Result<Outcome> {
    let output = |out: &Option<std::path::PathBuf>| {
        out.as_deref()
            .map(|out| files::output(out, args.setup.inputs().chain([args.input.as_path()])))
            .transpose()
    };
    let (out, page, mut warnings) = (output(&args.out)?, output(&args.html)?, Vec::new());
    let profile = args.setup.apply(&source(args, &mut warnings)?, &mut warnings)?.with_games(games)?;
    console.warn(&warnings);
    let progress = Progress::default();
    let watch = || {
        if console::interrupts() > 0 {
            progress.cancel();
        }
        (progress.share(), format!("{} runs simulated", progress.runs()))
    };
    let result = console
        .while_working(|| tune::tune(&profile, &args.intervals, &progress), watch)
        .ok_or("it was stopped before it had an answer")?;
    games.failure().map_or(Ok(()), Err)?;
    if let Some(out) = out {
        let comment = [
            vec![format!("From `stepgauge tune`. {}", tuning::verdict(&result))],
            timing::observed(&result.profile),
        ]
        .concat();
        out.write(&toml_text(&comment, serde_json::json!(result.profile)))?;
    }
    if let Some(page) = page {
        page.write(&html::tuning(&result, &platform::file_name(&args.input)))?;
    }
    if console.json {
        console.print_json(&tuning::json(&result))?
    } else {
        console.print(&tuning::text(&result))?
    }
    match result.verdict {
        Verdict::Meets => Ok(Outcome::Well),
        Verdict::Fails => Ok(Outcome::Finding),
        Verdict::Inconclusive => Err(crate::units::text::printable(&format!(
            "{}: {}",
            args.input.display(),
            tuning::reason(&result).unwrap_or_default()
        ))
        .into()),
    }
}
