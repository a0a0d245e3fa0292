//! `--matches`: one match after another, simulated or live.

use super::args::SoakArgs;
use super::console::{self, Console};
use super::{Outcome, Result, paired, simulate};
use crate::desync::{Soak, simulate_matches};
use crate::live::{Options, Plan, Stage};
use crate::platform::{self, Output};
use crate::plugin::Games;
use crate::profile::Profile;
use crate::report;
use crate::sim;
use std::ops::ControlFlow;
use std::path::Path;

const LAST_SEED: u64 = i64::MAX as u64;

impl SoakArgs {
    pub fn is_asked_for(&self) -> bool {
        self.matches.is_some() || self.until_desync || self.out_dir.is_some()
    }

    fn count(&self) -> u64 {
        self.matches.unwrap_or(if self.until_desync { u64::MAX } else { 1 })
    }

    /// Fails now if it would fail after a night of matches.
    fn prepare(&self) -> Result<()> {
        if let Some(folder) = &self.out_dir {
            // If the folder cannot be made, making the file says so.
            let _ = std::fs::create_dir_all(folder);
            Output::create(&folder.join("a capture"))?;
        }
        Ok(())
    }
}

fn conclude(soak: &Soak, console: &mut Console) -> Result<Outcome> {
    if console.json {
        console.print_json(soak)?
    } else {
        console.print(&report::desync::soak(soak))?
    }
    Ok(if soak.failed > 0 { Outcome::Finding } else { Outcome::Well })
}

pub fn simulated(profile: &Profile, args: &SoakArgs, console: &mut Console) -> Result<Outcome> {
    args.prepare()?;
    console::catch_interrupts();
    let mut soak = Soak::default();
    let seeds = profile.seed..=profile.seed.saturating_add(args.count() - 1).min(LAST_SEED);
    let ended = simulate_matches(profile, seeds, |run| {
        // Few matches fail, and the same seed gives the same run, so only those are recorded.
        let keep = |name: &str| -> Result<_> {
            let Some(path) = args.out_dir.as_ref().map(|folder| folder.join(format!("{name}.jsonl.gz")))
            else {
                return Ok(None);
            };
            simulate::record(
                sim::header(Profile { seed: run.seed, ..profile.clone() }),
                Some(Output::create(&path)?),
                |_| true,
            )
            .1?;
            Ok(Some(path.display().to_string()))
        };
        let added = soak.add(&run, keep);
        console.progress(args.matches.map(|count| soak.matches as f64 / count as f64), || {
            format!("{} matches, {} failed", soak.matches, soak.failed)
        });
        let is_over = added.is_err()
            || profile.games.failure().is_some()
            || console::interrupts() > 0
            || (args.until_desync && run.desync.is_some());
        if is_over { ControlFlow::Break(added) } else { ControlFlow::Continue(()) }
    });
    let outcome = conclude(&soak, console)?;
    ended.break_value().transpose().map(|_| outcome)
}

/// `plan` gives each match, counted from 0. A match that cannot begin ends the soak.
pub fn live(
    mut plan: impl FnMut(u64) -> Result<Plan>,
    args: &SoakArgs,
    games: &Games,
    console: &mut Console,
) -> Result<Outcome> {
    args.prepare()?;
    let (mut soak, mut trouble) = (Soak::default(), None);
    for index in 0..args.count() {
        let session = paired::play(
            plan(index)?,
            Options { games: games.clone(), ..Options::default() },
            index == 0,
            console,
        )?;
        let run = match (session.status().stage, session.summary()) {
            (Stage::Over, Some(run)) => run,
            (Stage::Failed(error), _) if index == 0 => return Err(error.into()),
            (stage, _) => {
                trouble = if let Stage::Failed(error) = stage {
                    Some(error).filter(|_| console::interrupts() == 0)
                } else {
                    None
                };
                break;
            }
        };
        let keep = |name: &str| -> Result<_> {
            // A live match cannot be had again, so it is kept even if no folder was named.
            let me = session.status().me.map_or("watcher", |me| &run.peers[me].name);
            let path = platform::new_path(
                args.out_dir.as_deref().unwrap_or(Path::new(".")),
                &format!("{name} {me}"),
                "jsonl.gz",
            );
            session.save(Output::create(&path)?).map_or(Ok(()), |write| write())?;
            Ok(Some(path.display().to_string()))
        };
        soak.add(&run, keep)?;
        console.note(&format!("Match {} is over. Failed so far: {}.", soak.matches, soak.failed));
        if console::interrupts() > 0
            || games.failure().is_some()
            || run.end_reason == Some(crate::event::EndReason::Stopped)
            || (args.until_desync && run.desync.is_some())
        {
            break;
        }
    }
    match (conclude(&soak, console)?, trouble) {
        (Outcome::Well, Some(error)) => {
            Err(format!("match {} could not begin: {error}", soak.matches + 1).into())
        }
        (Outcome::Well, None) if soak.incomplete > 0 => {
            Err(format!("{} matches ended early; check the devices and the link", soak.incomplete).into())
        }
        (outcome, _) => Ok(outcome),
    }
}
