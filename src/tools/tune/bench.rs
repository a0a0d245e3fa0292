//! Simulates one profile with different settings and seeds.

use super::progress::{Cancelled, Progress};
use super::trial::Tried;
use super::{directions, work};
use crate::analysis::{Analysis, Diagnosis, MAX_HITCH_SHARE, Summary};
use crate::formats::profile::Profile;
use crate::model::settings::Settings;
use crate::model::units::Time;
use crate::run::sim::{simulate_cancellable, simulate_unless, simulate_with_packets};
use rayon::prelude::*;
use std::ops::RangeInclusive;

/// Simulates one profile with any settings and seeds, and counts each run in the search's progress.
pub struct Bench<'a> {
    /// The variants of the profile, which successive runs use in turn. They differ only in which direction of each link
    /// gets the jitter and loss, where only round trips were measured.
    cases: Vec<Profile>,
    pub progress: &'a Progress,
}

impl<'a> Bench<'a> {
    /// Creates a bench that simulates `profile`. For a link of which only round trips are known, the runs alternate
    /// which direction gets all of the jitter and loss.
    pub fn new(profile: &Profile, progress: &'a Progress) -> Self {
        Self { cases: directions::worst_cases(profile), progress }
    }

    /// Creates a bench that simulates the links as `profile` stores them. A link of which only round trips are known
    /// then has half of each round trip in each direction.
    pub fn with_even_split(profile: &Profile, progress: &'a Progress) -> Self {
        Self { cases: vec![profile.clone()], progress }
    }

    /// Returns how many runs with `settings` fit in the budget `work`, clamped to `range`. Work is counted in simulated
    /// ticks on one joiner's link.
    pub fn runs_within(&self, work: u64, settings: &Settings, range: RangeInclusive<usize>) -> usize {
        ((work / work::of_a_run(&self.cases[0], settings)) as usize).clamp(*range.start(), *range.end())
    }

    /// Simulates the first run with `settings`, which has the seed `first_seed`. Returns `None` if a player lost so much
    /// time to waiting, early in the run, that it can no longer be smooth. The run then stops there.
    pub fn first_run(&self, settings: Settings, first_seed: u64) -> Result<Option<Summary>, Cancelled> {
        let profile = Profile { settings, seed: first_seed, ..self.cases[0].clone() };
        let duration = profile.duration.unwrap_or_default();
        // Twice the limit leaves room for clocks that run fast.
        let hopeless = duration.scaled(2.0 * MAX_HITCH_SHARE);
        // A run that fails later is near the edge of smooth. It goes on, since the report will probably show its figures.
        let early = Time::after_start(duration / 4);
        self.progress.count_run(work::of_a_run(&profile, &settings));
        let run = simulate_unless(profile, &|so_far: &Analysis| {
            self.progress.is_cancelled()
                || (so_far.reached() < early && so_far.most_time_lost_waiting() > hopeless)
        });
        if run.is_none() && self.progress.is_cancelled() { Err(Cancelled) } else { Ok(run) }
    }

    /// Simulates one run with all its single packets, which a search leaves out, and returns what is diagnosed in it.
    pub fn diagnoses(&self, settings: Settings, seed: u64) -> Result<Vec<Diagnosis>, Cancelled> {
        let case = &self.cases[seed as usize % self.cases.len()];
        let profile = Profile { settings, seed, ..case.clone() };
        let run = simulate_with_packets(profile, &|| self.progress.is_cancelled());
        run.map(|run| run.diagnoses).ok_or(Cancelled)
    }

    /// Simulates more runs with the settings of `tried`, in parallel, until it holds `count` runs. The run with index
    /// `n` uses the seed `first_seed + n`.
    pub fn fill(&self, tried: &mut Tried, first_seed: u64, count: usize) -> Result<(), Cancelled> {
        let run = |index: usize| {
            if self.progress.is_cancelled() {
                return Err(Cancelled);
            }
            let case = &self.cases[index % self.cases.len()];
            let profile =
                Profile { settings: tried.settings, seed: first_seed + index as u64, ..case.clone() };
            self.progress.count_run(work::of_a_run(case, &tried.settings));
            simulate_cancellable(profile, || self.progress.is_cancelled()).ok_or(Cancelled)
        };
        let more: Result<Vec<_>, _> = (tried.runs.len()..count).into_par_iter().map(run).collect();
        tried.runs.extend(more?);
        Ok(())
    }
}
