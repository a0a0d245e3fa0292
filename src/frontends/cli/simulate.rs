//! The `sim` command, which runs a profile in virtual time.

use super::args::RunArgs;
use super::console::{self, Console};
use super::outcome::{Outcome, Result};
use super::record::record;
use super::soak;
use crate::game::plugin::GameBuilds;
use crate::run::sim;

pub fn run(args: &RunArgs, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let profile = args.load(games, console)?;
    let header = sim::header(profile.clone());
    let out = args.output()?;
    let required = args.require.of(&header.profile)?;
    if args.soak.is_asked_for() {
        return soak::simulated(&profile, &args.soak, &required, console);
    }
    if header.profile.drawn_from.is_some() {
        console.note("This is one match of the population. Add --matches 1000 for the share that is smooth.");
    }
    let duration = header.profile.duration.unwrap_or_default();
    console::catch_interrupts();
    let (analysis, written) = record(header, out, |time| {
        console.status(|| format!("simulated {:.0} s of {:.0} s", time.as_secs(), duration.as_secs()));
        console::interrupts() == 0
    });
    let outcome = required.print(&analysis.summary(), console);
    written.and(outcome)
}
