//! The `tune` command, which searches for the smooth settings with the lowest command latency.

use super::args::TuneArgs;
use super::console::{self, Console};
use super::outcome::{Outcome, Result};
use super::output;
use crate::analysis::timing_profile::TimingProfile;
use crate::formats::profile::{Profile, Source, toml_text};
use crate::game::plugin::GameBuilds;
use crate::model::units::Span;
use crate::report::{html, population, timing, tuning};
use crate::tools::open;
use crate::tools::open::{Document, InputError, Scope};
use crate::tools::tune::{self, Choices, Progress, Verdict};

/// The longest stretch of a capture's measured link and device timings that is kept for the search to simulate. A
/// timing profile keeps less, to stay small.
const TRACE_KEPT: Span = Span::secs(300);

/// Loads the profile to tune, together with the run that it was made from, if there is one.
fn source(args: &TuneArgs, warnings: &mut Vec<String>) -> Result<(Source, Option<TimingProfile>)> {
    let path = &args.input;
    let scope = Scope { segment: args.segment, keep: TRACE_KEPT, plots: false };
    match Document::open(path, None)? {
        Document::Profile(source) if args.segment.is_none() => {
            let measured = TimingProfile::parse(&source)?;
            Ok((source, measured))
        }
        document => {
            let no_run = || {
                InputError::unfit(
                    path,
                    "this profile has not been run, so it has no segments; leave out --segment",
                )
            };
            let run = document.load(path, scope)?.ok_or_else(no_run)?;
            warnings.extend(run.warnings);
            if run.timing.results.is_of_a_recording() && run.timing.profile.observed.loss_unmeasured {
                warnings.push(format!(
                    "{}: this recording shows no lost packets, so none are simulated; if you know the link's loss, \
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
            Ok((Source::of(&path.display().to_string(), &run.timing.profile), Some(run.timing)))
        }
    }
}

/// Whether `--out` asks for the table of settings by ping, and not for a profile.
fn wants_the_table(args: &TuneArgs) -> bool {
    args.out.as_ref().and_then(|out| out.extension()).is_some_and(|end| end.eq_ignore_ascii_case("json"))
}

/// Refuses flags that ask for something which `profile` cannot give.
fn check_flags(args: &TuneArgs, profile: &Profile) -> Result<()> {
    let protocol = profile.settings.protocol;
    if !args.transports.is_empty()
        && args.protocols.is_empty()
        && protocol.description().has_its_own_connection()
    {
        let remedy = "leave it out, or add --set settings.protocol=strict";
        return Err(
            format!("--transports: {protocol} always runs over its own TCP connection; {remedy}").into()
        );
    }
    if let Some(unfit) = args.protocols.iter().find(|&&protocol| profile.with_protocol(protocol).is_none()) {
        return Err(format!("--protocols: {unfit} is for two peers that both play; leave it out").into());
    }
    Ok(())
}

pub fn run(args: &TuneArgs, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let output = |out: &Option<std::path::PathBuf>| {
        out.as_deref()
            .map(|out| output::create(out, args.setup.inputs().chain([args.input.as_path()])))
            .transpose()
    };
    let out = output(&args.out)?;
    let page = output(&args.html)?;
    let mut warnings = Vec::new();
    let (source, measured) = source(args, &mut warnings)?;
    let profile = args.setup.apply(&source, &mut warnings)?.with_games(games)?;
    check_flags(args, &profile)?;
    if wants_the_table(args) && profile.peers_to_draw().is_empty() {
        warnings
            .push("only a profile with a [[population]] has a table by ping, so --out writes TOML".into());
    }
    console.warn(&warnings);
    let progress = Progress::default();
    let watch = || {
        if console::interrupts() > 0 {
            progress.cancel();
        }
        (progress.share(), format!("{} runs simulated", progress.runs()))
    };
    let choices =
        Choices { intervals: &args.intervals, protocols: &args.protocols, transports: &args.transports };
    let result = console
        .while_working(
            || tune::tune_with_alternatives(&profile, measured.as_ref(), choices, &progress),
            watch,
        )
        .ok_or("it was stopped before it had an answer")?;
    if let Some(failure) = games.failure() {
        return Err(failure.into());
    }
    if let Some(out) = out {
        let comment = [
            vec![format!("From `stepgauge tune`. {}", tuning::verdict(&result))],
            timing::observed(&result.profile),
        ]
        .concat();
        out.write(&match result.population.as_ref().filter(|_| wants_the_table(args)) {
            Some(population) => format!("{:#}\n", population::table_for_a_game(&result, population)),
            None => toml_text(&comment, serde_json::json!(result.profile)),
        })?;
    }
    if let Some(page) = page {
        page.write(&html::tuning(&result, &open::file_name(&args.input)))?;
    }
    if console.json {
        console.print_json(&tuning::json(&result))?
    } else {
        console.print(&tuning::text(&result))?
    }
    match result.verdict {
        Verdict::Meets => Ok(Outcome::Well),
        Verdict::Fails => Ok(Outcome::Finding),
        Verdict::Inconclusive => Err(crate::model::units::text::printable(&format!(
            "{}: {}",
            args.input.display(),
            tuning::reason(&result).unwrap_or_default()
        ))
        .into()),
    }
}
