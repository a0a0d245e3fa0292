//! The `proxy` command, which puts a modelled or recorded link in front of any game.

use super::args::{ProxyArgs, SetupArgs};
use super::console::{self, Console};
use super::outcome::{Outcome, Result};
use crate::formats::profile::{Profile, Source};
use crate::model::units::Span;
use crate::report;
use crate::run::proxy::{DEFAULT_IDLE, Proxy, Route};
use crate::tools::open::Document;
use std::path::Path;

/// How often the command checks whether it is time to stop.
const POLL_EVERY: Span = Span::millis(20);
/// The tables and keys of a profile that matter to a proxy.
const KEYS_THAT_APPLY: [&str; 6] = ["link", "peer", "event", "population", "seed", "duration"];

/// Reads the profile at `path`, or makes the one that repeats the capture or the log that is there.
fn source(path: &Path, warnings: &mut Vec<String>) -> Result<Source> {
    match Document::open(path, None)? {
        Document::Profile(source) => Ok(source),
        other => Ok(Source::of(&path.display().to_string(), &other.profile_of_its_run(path, warnings)?)),
    }
}

/// Loads the profile whose links the clients get. It has a duration only if the flags give one, since a profile's own is
/// meant for a match and would cut a game off.
fn load(args: &ProxyArgs, warnings: &mut Vec<String>) -> Result<Profile> {
    let table_of = |set: &str| set.split(['.', '=']).next().unwrap_or_default().trim().to_owned();
    let default = || Ok(Source::from_text("the default profile", ""));
    let source = args.profile.as_deref().map_or_else(default, |path| source(path, warnings))?;
    let setup = SetupArgs {
        duration: args.duration.clone(),
        seed: args.seed.clone(),
        set: args.set.clone(),
        link: args.link.clone(),
        device: Vec::new(),
    };
    let mut profile = setup.apply(&source, warnings)?;
    if args.duration.is_none() && !args.set.iter().any(|set| table_of(set) == "duration") {
        profile.duration = None;
    }
    for set in args.set.iter().filter(|set| !KEYS_THAT_APPLY.contains(&table_of(set).as_str())) {
        warnings.push(format!("--set {set} does nothing here, since a proxy has only a link"));
    }
    for event in profile.events.iter().filter(|event| !event.is_about_the_link()) {
        warnings.push(format!("the {} is left out, since a proxy has only a link", profile.describe(event)));
    }
    if profile.observed.plays_deliveries() {
        warnings.push(
            "this run has a game's own delivery times, so the link will seem slower than it was".into(),
        );
    }
    Ok(profile)
}

pub fn run(args: &ProxyArgs, console: &mut Console) -> Result<Outcome> {
    let route = Route::parse(&args.listen, &args.target)?;
    let idle = args.idle.unwrap_or(DEFAULT_IDLE);
    if idle < Span::millis(100) {
        return Err("--idle is too short; give 100ms or more".into());
    }
    let mut warnings = Vec::new();
    let profile = load(args, &mut warnings);
    console.warn(&warnings);
    let profile = profile?;
    let duration = profile.duration;
    console::catch_interrupts();
    let proxy = Proxy::start(route, profile, idle)?;
    let Route { listen, target } = proxy.route;
    console.note(&format!("Forwarding UDP and TCP from {listen} to {target}. Ctrl-C ends it."));
    console.note(&report::proxy::link(&proxy.figures()));
    while console::interrupts() == 0 && duration.is_none_or(|duration| proxy.age() < duration) {
        std::thread::sleep(POLL_EVERY.to_duration());
        console.status(|| report::proxy::status_line(&proxy.figures()));
    }
    let figures = proxy.figures();
    drop(proxy);
    console.print_result(&figures, || report::proxy::summary(&figures))?;
    Ok(Outcome::Well)
}
