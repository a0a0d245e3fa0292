//! The `stepgauge` command-line program: parses the arguments and runs the chosen command.

mod args;
mod bug_report;
mod changes;
mod compare;
mod console;
mod desync;
mod explain;
mod export;
mod listen;
mod lists;
mod outcome;
mod output;
mod own_game;
mod paired;
mod play;
mod probe;
mod proxy;
mod record;
mod report;
mod require;
mod set;
mod setup;
mod simulate;
mod soak;
mod timing;
mod tune;

use crate::game::plugin::GameBuilds;
use args::{Cli, Command};
use clap::FromArgMatches;
use console::Console;
use outcome::{Outcome, Result};
use std::process::ExitCode;

/// Runs the program with the process's arguments, and returns its exit status.
pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&args::command().get_matches()).unwrap_or_else(|error| error.exit());
    console::handle_interrupts();
    let mut console = Console::new(cli.json);
    let outcome = load_and_run(cli, &mut console).unwrap_or_else(|error| {
        console.note(&format!("error: {error}"));
        Outcome::Failed
    });
    ExitCode::from(outcome as u8)
}

/// Starts logging, loads the game libraries given with `--game`, and runs the command.
fn load_and_run(cli: Cli, console: &mut Console) -> Result<Outcome> {
    console.start_log(cli.verbose);
    let games = crate::tools::game_library::load_games(&cli.game)?;
    let outcome = run(cli.command, &games, console);
    // If the user's game failed, the command's result cannot be trusted, so the failure is reported in its place.
    games.failure().map_or(outcome, |failure| Err(failure.into()))
}

fn run(command: Option<Command>, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    match command {
        None => paired::demo(games, console),
        Some(Command::Sim(args)) => simulate::run(&args, games, console),
        Some(Command::Host(args)) => paired::host(&args, games, console),
        Some(Command::Join(args)) => paired::join(&args, games, console),
        Some(Command::Listen(args)) => listen::run(&args, games, console),
        Some(Command::Proxy(args)) => proxy::run(&args, console),
        Some(Command::Set(args)) => set::run(&args, console),
        Some(Command::Open { .. }) if console.json => {
            Err("open shows a window; for JSON use `stepgauge report --json`".into())
        }
        Some(Command::Open { files }) => paired::open(&files, games),
        Some(Command::Report(args)) => report::run(&args, console),
        Some(Command::Explain { capture, at }) => explain::run(&capture, at, console),
        Some(Command::BugReport { capture, out, note }) => {
            bug_report::run(&capture, &out, note.as_deref(), games, console)
        }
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
        Some(Command::Links) => lists::links(console),
        Some(Command::Probe { intervals }) => probe::run(&intervals, console),
        Some(Command::Profiles { name }) => lists::profiles(name.as_deref(), console),
        Some(Command::Completions { .. }) if console.json => {
            Err("completions prints a script; leave out --json".into())
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut args::command(), "stepgauge", &mut script);
            console.print(String::from_utf8(script)?.trim_end()).map(|()| Outcome::Well)
        }
    }
}
