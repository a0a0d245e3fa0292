//! The `stepgauge` program.

mod args;
mod console;
mod files;
mod paired;
mod probe;
mod simulate;

use crate::platform::{self, Output};
use crate::profile::{Override, Profile, Source};
use args::{Cli, Command, RunArgs};
use clap::Parser;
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
    let outcome = match cli.command {
        None => paired::demo(&mut console),
        Some(Command::Sim(args)) => simulate::run(&args, &mut console),
        Some(Command::Host(args)) => paired::host(&args, &mut console),
        Some(Command::Join(args)) => paired::join(&args, &mut console),
        Some(Command::Open { .. }) if cli.json => {
            Err("open shows a window; for JSON use `stepgauge report --json`".into())
        }
        Some(Command::Open { file }) => paired::open(file),
        Some(Command::Report { capture }) => files::report(&capture, &mut console),
        Some(Command::Export(args)) => files::export(&args, &mut console),
        Some(Command::Probe { intervals }) => probe::run(&intervals, &mut console),
        Some(Command::Profiles { name }) => files::profiles(name.as_deref(), &mut console),
    };
    let outcome = outcome.unwrap_or_else(|error| {
        console.note(&format!("error: {error}"));
        Outcome::Failed
    });
    ExitCode::from(outcome as u8)
}

impl RunArgs {
    fn load(&self) -> Result<Profile> {
        let source = self
            .profile
            .as_deref()
            .map_or(Ok(Source::from_text("the default profile", "")), platform::profile_source)?;
        let mut overrides =
            self.set.iter().map(|set| Override::set(set)).collect::<std::result::Result<Vec<_>, _>>()?;
        for (key, value) in [("duration", &self.duration), ("seed", &self.seed)] {
            overrides.extend(value.as_ref().map(|value| Override::flag(key, value)));
        }
        Ok(source.parse(&overrides)?)
    }

    fn output(&self) -> Result<Option<Output>> {
        self.out.as_deref().map(|out| files::output(out, self.profile.as_deref())).transpose()
    }
}
