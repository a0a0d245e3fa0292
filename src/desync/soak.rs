//! Match after match, with the failures grouped by cause. The field names are the keys of a soak's JSON.

use crate::analysis::{FindingKind, Summary};
use crate::capture::Source;
use crate::profile::Profile;
use crate::sim::simulate;
use crate::units::Tick;
use rayon::prelude::*;
use serde::Serialize;
use std::ops::{ControlFlow, RangeInclusive};

/// Of each cause. More would fill the disk and say nothing new.
const FAILURES_KEPT: usize = 1_000;

#[derive(Debug, Default, Serialize)]
pub struct Soak {
    pub source: Option<Source>,
    pub matches: u64,
    pub first_seed: Option<u64>,
    pub last_seed: Option<u64>,
    /// With a finding.
    pub failed: u64,
    /// Of the others: those that ended early, and the complete ones that were not smooth.
    pub incomplete: u64,
    pub not_smooth: u64,
    /// In order of their first failure.
    pub causes: Vec<Cause>,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    /// The kind of finding and, for a desync, its likely kind.
    pub cause: String,
    pub count: u64,
    pub failures: Vec<Failure>,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub seed: u64,
    pub tick: Tick,
    pub capture: Option<String>,
}

/// A desync counts before a jam that came with it. `None` without a finding.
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

/// The name of its capture, without a folder or an ending.
fn capture_name(cause: &str, seed: u64) -> String {
    format!("{cause}-seed-{seed}")
}

impl Soak {
    /// `keep` is given a name for a failing run's capture, and says where it has put it.
    pub fn add<E>(
        &mut self,
        run: &Summary,
        keep: impl FnOnce(&str) -> Result<Option<String>, E>,
    ) -> Result<(), E> {
        (self.source, self.matches, self.last_seed) = (Some(run.source), self.matches + 1, Some(run.seed));
        self.first_seed.get_or_insert(run.seed);
        let Some((cause, tick)) = cause(run) else {
            self.incomplete += u64::from(!run.complete);
            self.not_smooth += u64::from(run.complete && run.smooth == Some(false));
            return Ok(());
        };
        let place = self.causes.iter().position(|known| known.cause == cause).unwrap_or(self.causes.len());
        self.causes.extend((place == self.causes.len()).then(|| Cause {
            cause,
            count: 0,
            failures: Vec::new(),
        }));
        let group = &mut self.causes[place];
        (self.failed, group.count) = (self.failed + 1, group.count + 1);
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

/// Simulates `profile` on each seed, on all cores, and hands the runs to `each` in order of seed.
pub fn simulate_matches<B>(
    profile: &Profile,
    seeds: RangeInclusive<u64>,
    mut each: impl FnMut(Summary) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut seeds = seeds.peekable();
    while seeds.peek().is_some() {
        let batch: Vec<_> = seeds.by_ref().take(rayon::current_num_threads() * 4).collect();
        let runs: Vec<_> =
            batch.into_par_iter().map(|seed| simulate(&Profile { seed, ..profile.clone() })).collect();
        runs.into_iter().try_for_each(&mut each)?;
    }
    ControlFlow::Continue(())
}
