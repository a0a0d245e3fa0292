//! Finds the least delay that each match of a sample needs.

use super::sample::Drawn;
use crate::analysis::{Quantity, Summary};
use crate::formats::profile::Profile;
use crate::model::settings::Settings;
use crate::run::sim::simulate_cancellable;
use crate::tools::tune::cell::least;
use crate::tools::tune::progress::{Cancelled, Progress};
use crate::tools::tune::space::Space;
use crate::tools::tune::trial::{could_gain_by_delay, is_good, rolls_back_too_far};
use crate::tools::tune::{directions, work};
use rayon::prelude::*;

/// About how many runs it takes to find one match's need.
pub const RUNS_FOR_A_NEED: u64 = 3;
/// The most matches that are searched one after another, each starting from the need of the one before.
const MATCHES_IN_A_ROW: usize = 6;

/// What one match needs.
#[derive(Clone)]
pub struct Need {
    pub drawn: Drawn,
    /// The least delay at which it is good, in ticks. `None` if no delay makes it so.
    pub delay: Option<u32>,
    /// The median round trip of the joiner that is furthest from the host.
    pub round_trip_ms: Option<f64>,
}

/// Simulates the matches of a population.
pub struct Matches<'a> {
    space: &'a Space,
    /// The variants of the profile that the matches use in turn. See [`directions::worst_cases`].
    cases: Vec<Profile>,
    progress: &'a Progress,
}

impl<'a> Matches<'a> {
    /// `profile` is one of those in `space`.
    pub fn new(space: &'a Space, profile: &Profile, progress: &'a Progress) -> Self {
        Self { space, cases: directions::worst_cases(profile), progress }
    }

    /// Returns how many runs with `settings` fit in the budget `work`.
    pub fn runs_within(&self, work: u64, settings: &Settings) -> usize {
        (work / work::of_a_run(&self.cases[0], settings)) as usize
    }

    pub fn run(&self, drawn: &Drawn, settings: Settings) -> Result<Summary, Cancelled> {
        let case = &self.cases[drawn.seed as usize % self.cases.len()];
        self.progress.count_run(work::of_a_run(case, &settings));
        let profile = Profile { settings, ..drawn.applied_to(case) };
        simulate_cancellable(profile, || self.progress.is_cancelled()).ok_or(Cancelled)
    }

    /// Whether a match is good: smooth, and under rollback also within the limits on rollbacks.
    pub fn is_good(&self, run: &Summary) -> bool {
        is_good(run) && !rolls_back_too_far(run, &self.space.profile.budget)
    }

    /// Finds the need of each match of `sample`, with the other settings of `cell`. Its delay is the first guess.
    pub fn needs(&self, sample: &[Drawn], cell: Settings) -> Result<Vec<Need>, Cancelled> {
        self.progress.expect_more(sample.len() * RUNS_FOR_A_NEED as usize * 2);
        let strata = sample.chunk_by(|a, b| a.stratum == b.stratum);
        let rows: Vec<_> = strata.flat_map(|stratum| stratum.chunks(MATCHES_IN_A_ROW)).collect();
        let search_row = |row: &[Drawn]| {
            let mut guess = cell.margin_ticks();
            let next = |drawn: &Drawn| {
                let need = self.need(drawn, cell, guess)?;
                guess = need.delay.unwrap_or(guess);
                Ok(need)
            };
            row.iter().map(next).collect::<Result<Vec<_>, _>>()
        };
        Ok(rows.into_par_iter().map(search_row).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Searches outwards from a delay of `guess` ticks, assuming that more delay never hurts.
    fn need(&self, drawn: &Drawn, cell: Settings, guess: u32) -> Result<Need, Cancelled> {
        let longest = self.space.longest_delay(&cell);
        let guess = guess.min(longest);
        let run = |delay: u32| self.run(drawn, self.space.with_delay(&cell, delay));
        let first = run(guess)?;
        let delay = if self.is_good(&first) {
            let fewer_that_fail = least(1, guess, |fewer| Ok(!self.is_good(&run(guess - fewer)?)))?;
            Some(fewer_that_fail.map_or(0, |fewer| guess - fewer + 1))
        } else {
            // The search also ends at a delay beyond which there is nothing to gain.
            let mut good_from = None;
            let is_enough = |delay: u32| {
                let run = run(delay)?;
                if self.is_good(&run) {
                    good_from = Some(delay);
                }
                Ok(self.is_good(&run) || (!is_good(&run) && !could_gain_by_delay(&run)))
            };
            least(guess + 1, longest, is_enough)?;
            good_from
        };
        let round_trips = first.peers[1..].iter().filter_map(|peer| peer.stats(Quantity::RoundTrip));
        Ok(Need {
            drawn: drawn.clone(),
            delay,
            round_trip_ms: round_trips.map(|stats| stats.p50).reduce(f64::max),
        })
    }
}

/// Returns the share of `needs` that a delay of `delay` ticks is enough for.
pub fn share_at<'a>(needs: impl Iterator<Item = &'a Need> + Clone, delay: u32) -> f64 {
    let weight = |need: &Need| need.drawn.weight;
    let met = needs.clone().filter(|need| need.delay.is_some_and(|needed| needed <= delay));
    (met.map(weight).sum::<f64>() / needs.map(weight).sum::<f64>() * 1e6).round() / 1e6 + 0.0
}

/// Returns the least delay that is enough for the share `wanted` of `needs`, or else for all that any delay is.
pub fn delay_for<'a>(needs: impl Iterator<Item = &'a Need> + Clone, wanted: f64) -> u32 {
    let most = needs.clone().filter_map(|need| need.delay).max().unwrap_or(0);
    (0..most).find(|&delay| share_at(needs.clone(), delay) >= wanted).unwrap_or(most)
}
