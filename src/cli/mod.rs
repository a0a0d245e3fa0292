//! The `stepgauge` program.

mod args;
mod compare;
mod console;
mod desync;
mod export;
mod files;
mod own_game;
mod paired;
mod probe;
mod setup;
mod simulate;
mod soak;
mod timing;
mod tune;

use crate::platform::{self, Output};
use crate::plugin::Games;
use crate::profile::{Profile, Source, suggest};
use crate::units::{PeerId, text::printable};
use args::{Cli, Command, RunArgs};
use clap::{CommandFactory, Parser};
use console::Console;
use std::process::ExitCode;

/// How a command went. The numbers are the exit status.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Well = 0,
    Finding = 1,
    Failed = 2,
}

/// Every error is worded where it arises, and is only printed here.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut console = Console::new(cli.json);
    let outcome = load_and_run(cli, &mut console).unwrap_or_else(|error| {
        console.note(&format!("error: {error}"));
        Outcome::Failed
    });
    ExitCode::from(outcome as u8)
}

fn load_and_run(cli: Cli, console: &mut Console) -> Result<Outcome> {
    let games = platform::load_games(&cli.game)?;
    let outcome = run(cli.command, &games, console);
    // Whatever came of a game that has failed is not to be trusted.
    games.failure().map_or(outcome, |failure| Err(failure.into()))
}

fn run(command: Option<Command>, games: &Games, console: &mut Console) -> Result<Outcome> {
    match command {
        None => paired::demo(games, console),
        Some(Command::Sim(args)) => simulate::run(&args, games, console),
        Some(Command::Host(args)) => paired::host(&args, games, console),
        Some(Command::Join(args)) => paired::join(&args, games, console),
        Some(Command::Open { .. }) if console.json => {
            Err("open shows a window; for JSON use `stepgauge report --json`".into())
        }
        Some(Command::Open { files }) => paired::open(&files, games),
        Some(Command::Report { capture, html }) => files::report(&capture, html.as_deref(), console),
        Some(Command::Profile(args)) => timing::profile(&args, console),
        Some(Command::Compare(args)) => compare::run(&args, console),
        Some(Command::Export(args)) => export::run(&args, console),
        Some(Command::Import(args)) => timing::import(&args, console),
        Some(Command::Tune(args)) => tune::run(&args, games, console),
        Some(Command::Replay { capture }) => desync::replay(&capture, games, console),
        Some(Command::Shrink(args)) => desync::shrink(&args, games, console),
        Some(Command::Diff(args)) => desync::diff(&args, console),
        Some(Command::Merge { captures, out }) => own_game::merge(&captures, &out, console),
        Some(Command::SelfTest { ticks, seed }) => own_game::self_test(games, seed, ticks, console),
        Some(Command::Links) => files::links(console),
        Some(Command::Probe { intervals }) => probe::run(&intervals, console),
        Some(Command::Profiles { name }) => files::profiles(name.as_deref(), console),
        Some(Command::Completions { .. }) if console.json => {
            Err("completions prints a script; leave out --json".into())
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "stepgauge", &mut script);
            console.print(String::from_utf8(script)?.trim_end()).map(|()| Outcome::Well)
        }
    }
}

fn find_peer(profile: &Profile, flag: &str, name: &str) -> Result<PeerId> {
    let unknown =
        || printable(&format!("{flag} {name}: there is no such peer; {}", suggest(name, &profile.names())));
    Ok(profile.peer_named(name).ok_or_else(unknown)?)
}

impl RunArgs {
    fn load(&self, games: &Games, console: &mut Console) -> Result<Profile> {
        let default = || Ok(Source::from_text("the default profile", ""));
        let mut warnings = Vec::new();
        let profile = self
            .setup
            .apply(&self.profile.as_deref().map_or_else(default, platform::profile_source)?, &mut warnings);
        console.warn(&warnings);
        Ok(profile?.with_games(games)?)
    }

    fn output(&self) -> Result<Option<Output>> {
        let inputs = self.profile.as_deref().into_iter().chain(self.setup.inputs());
        self.out.as_deref().map(|out| files::output(out, inputs)).transpose()
    }
}
