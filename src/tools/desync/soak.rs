//! Soak testing: runs many matches and groups their failures by cause.

use crate::analysis::{FindingKind, Summary};
use crate::formats::capture::Source;
use crate::formats::profile::Profile;
use crate::model::units::Tick;
use crate::run::sim::simulate_cancellable;
use crate::tools::compare::Gate;
use rayon::prelude::*;
use serde::Serialize;
use std::ops::{ControlFlow, RangeInclusive};

/// The most failures of one cause that are listed and saved. More would fill the disk and show nothing new.
const FAILURES_KEPT: usize = 1_000;

/// The tally of a soak test. The field names are the keys of its JSON output.
#[derive(Debug, Default, Serialize)]
pub struct Soak {
    pub source: Option<Source>,
    pub matches: u64,
    pub first_seed: Option<u64>,
    pub last_seed: Option<u64>,
    /// How many matches failed: they had a desync, a jammed command queue or a deadlock.
    pub failed: u64,
    /// How many matches ended early without counting as `failed`.
    pub incomplete: u64,
    /// How many matches ran to their end without counting as `failed`, but were not smooth.
    pub not_smooth: u64,
    /// How many matches missed `--require`, or had too little data to show that they met it. `None` if that option was
    /// not given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_requirements: Option<u64>,
    /// The share of all the matches that ran to their end, were smooth and did not fail.
    pub smooth_share: Option<f64>,
    /// For each class of the profile's population that was drawn, how its players fared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<ClassTally>,
    #[serde(skip)]
    smooth: u64,
    /// The failures grouped by cause, in the order in which the causes first occurred.
    pub causes: Vec<Cause>,
}

/// How the players of one class fared. A match counts once for each such player in it.
#[derive(Debug, Serialize)]
pub struct ClassTally {
    pub name: String,
    pub players: u64,
    /// The share of those players whose match was smooth for everyone.
    pub smooth_share: f64,
}

/// A group of failed matches that have the same cause.
#[derive(Debug, Serialize)]
pub struct Cause {
    /// The kind of failure, such as `desync` or `deadlock`, followed for a desync by the likely kind of bug.
    pub cause: String,
    pub count: u64,
    pub failures: Vec<Failure>,
}

/// One failed match: its seed, the tick on which it failed, and the path of its capture if one was saved.
#[derive(Debug, Serialize)]
pub struct Failure {
    pub seed: u64,
    pub tick: Tick,
    pub capture: Option<String>,
}

/// Returns the cause and the tick of a run's failure, or `None` if the run did not fail. A desync takes priority over
/// other failures, such as a jammed command queue that came with it.
fn cause(run: &Summary) -> Option<(String, Tick)> {
    let first =
        run.findings.iter().find(|finding| finding.kind == FindingKind::Desync).or(run.findings.first())?;
    let likely = run
        .desync
        .as_ref()
        .and_then(|desync| desync.likely.as_ref())
        .map(|likely| format!("-{}", likely.kind));
    Some((format!("{}{}", first.kind, likely.unwrap_or_default()), first.tick))
}

/// Returns the file name for a failed match's capture, without a folder or an extension.
fn capture_name(cause: &str, seed: u64) -> String {
    format!("{cause}-seed-{seed}")
}

impl Soak {
    /// Counts how a match fared against `--require`, if that was given.
    pub fn add_gate(&mut self, gate: Option<Gate>) {
        if let Some(gate) = gate {
            *self.missed_requirements.get_or_insert(0) += u64::from(gate.met != Some(true));
        }
    }

    fn count_smoothness(&mut self, run: &Summary) {
        let is_smooth = run.complete && run.smooth == Some(true) && !run.has_finding();
        self.smooth += u64::from(is_smooth);
        self.smooth_share = Some(self.smooth as f64 / self.matches as f64);
        for name in run.peers.iter().filter_map(|peer| peer.class.as_ref()) {
            let place = self.classes.binary_search_by(|class| class.name.cmp(name)).unwrap_or_else(|place| {
                self.classes.insert(place, ClassTally { name: name.clone(), players: 0, smooth_share: 0.0 });
                place
            });
            let class = &mut self.classes[place];
            class.players += 1;
            class.smooth_share += (f64::from(is_smooth) - class.smooth_share) / class.players as f64;
        }
    }

    /// Adds a finished match to the tally. If the match failed and is among the first `FAILURES_KEPT` with its cause,
    /// `keep` is called with a file name for its capture. `keep` returns the path where it saved the capture, if it
    /// did.
    pub fn add<E>(
        &mut self,
        run: &Summary,
        keep: impl FnOnce(&str) -> Result<Option<String>, E>,
    ) -> Result<(), E> {
        self.source = Some(run.source);
        self.matches += 1;
        self.last_seed = Some(run.seed);
        self.first_seed.get_or_insert(run.seed);
        self.count_smoothness(run);
        let Some((cause, tick)) = cause(run) else {
            self.incomplete += u64::from(!run.complete);
            self.not_smooth += u64::from(run.complete && run.smooth == Some(false));
            return Ok(());
        };
        let place = self.causes.iter().position(|known| known.cause == cause).unwrap_or(self.causes.len());
        if place == self.causes.len() {
            self.causes.push(Cause { cause, count: 0, failures: Vec::new() });
        }
        let group = &mut self.causes[place];
        self.failed += 1;
        group.count += 1;
        if group.failures.len() < FAILURES_KEPT {
            group.failures.push(Failure {
                seed: run.seed,
                tick,
                capture: keep(&capture_name(&group.cause, run.seed))?,
            });
        }
        Ok(())
    }
}

/// Simulates `profile` once for each seed, on all cores, and passes the summaries to `each` in order of seed. Once
/// `is_cancelled` returns true, unfinished runs are abandoned.
pub fn simulate_matches<B>(
    profile: &Profile,
    seeds: RangeInclusive<u64>,
    is_cancelled: impl Fn() -> bool + Sync,
    mut each: impl FnMut(Summary) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut seeds = seeds.peekable();
    while seeds.peek().is_some() && !is_cancelled() {
        let batch: Vec<_> = seeds.by_ref().take(rayon::current_num_threads() * 4).collect();
        let runs: Vec<_> = batch
            .into_par_iter()
            .map(|seed| simulate_cancellable(Profile { seed, ..profile.clone() }, &is_cancelled))
            .collect();
        runs.into_iter().map_while(|run| run).try_for_each(&mut each)?;
    }
    ControlFlow::Continue(())
}
