//! Tunes for a whole population of players: one setting for most of their matches, and a table of settings by ping.
//!
//! `sample` chooses matches, and `needs` finds the least delay for each. That gives the curve and the table. The
//! recommended delay is then checked on a larger sample of fresh matches.

mod needs;
mod sample;
#[cfg(test)]
mod tests;

pub use sample::Uncertain;

use super::directions;
use super::progress::{Cancelled, Progress};
use super::space::Space;
use super::trial::{Tried, is_good};
use crate::analysis::Limit;
use crate::formats::profile::Profile;
use crate::model::settings::Settings;
use needs::{Matches, Need, RUNS_FOR_A_NEED, delay_for, share_at};
use rayon::prelude::*;
use sample::{Drawn, estimate, sample};
use serde::Serialize;
use std::ops::RangeInclusive;

/// The share of matches that have to be smooth, unless the budget says otherwise.
const USUAL_SMOOTH_MATCHES: f64 = 0.95;
/// How many times the delay is raised after it has failed its check.
const MOST_RAISES: u64 = 2;
/// The table by ping has at most one row between two of these round trips, in milliseconds.
const ROUND_TRIP_STEPS: [f64; 14] =
    [20.0, 40.0, 60.0, 80.0, 100.0, 125.0, 150.0, 175.0, 200.0, 250.0, 300.0, 400.0, 600.0, 1_000.0];

/// One stage of the search: how much it may simulate, in the unit of [`super::work`], and on how many matches.
struct Stage {
    work: u64,
    matches: RangeInclusive<usize>,
    first_seed: u64,
}

const PILOT: Stage = Stage { work: 300_000, matches: 20..=40, first_seed: 3_000_000 };
const CURVE: Stage = Stage { work: 2_000_000, matches: 40..=200, first_seed: 4_000_000 };
const CHECK: Stage = Stage { work: 2_200_000, matches: 100..=500, first_seed: 5_000_000 };

/// How the matches of a population fare. The field names are JSON keys.
#[derive(Clone, Debug, Serialize)]
pub struct Population {
    /// The share of matches that are smooth with the recommended settings, among `matches` fresh ones.
    #[serde(flatten)]
    pub share: Uncertain,
    pub matches: usize,
    /// Under rollback, the share that is smooth and also within the limits on rollbacks. The verdict goes by this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_within_limits: Option<f64>,
    /// The share that has to be smooth.
    pub smooth_matches: f64,
    pub classes: Vec<ClassShare>,
    /// The share of smooth matches at each delay, with the other settings as recommended.
    pub curve: Vec<CurvePoint>,
    /// The table that a game looks its ping up in.
    pub by_round_trip: Vec<PingRow>,
}

/// How the matches fare that a player of one class plays.
#[derive(Clone, Debug, Serialize)]
pub struct ClassShare {
    pub name: String,
    /// The class's share of all players.
    pub share: f64,
    /// `None` if no player of the class was drawn.
    #[serde(flatten)]
    pub smooth: Option<Uncertain>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CurvePoint {
    /// The command delay or the buffer.
    pub ticks: u32,
    pub smooth_share: f64,
}

/// The settings for the matches whose round trip is at most `up_to_ms`, and more than that of the row before.
#[derive(Clone, Debug, Serialize)]
pub struct PingRow {
    pub up_to_ms: f64,
    /// The share of all matches that fall in this row.
    pub share: f64,
    /// The share of this row's matches that are smooth with its settings.
    pub smooth_share: f64,
    /// How many simulated matches the row rests on.
    pub matches: usize,
    pub settings: Settings,
}

fn wanted_share(profile: &Profile) -> f64 {
    profile.budget.smooth_matches.map_or(USUAL_SMOOTH_MATCHES, |share| (share.fraction() * 1e6).round() / 1e6)
}

impl Stage {
    /// Chooses this stage's matches, each of which will be run `runs` times with `settings`.
    fn sample(&self, matches: &Matches<'_>, profile: &Profile, settings: &Settings, runs: u64) -> Vec<Drawn> {
        let count = matches.runs_within(self.work / runs, settings);
        sample(profile, count.clamp(*self.matches.start(), *self.matches.end()), self.first_seed)
    }
}

/// Returns the profile of the hardest kind of match that has to be smooth, judging by a few short ones.
pub fn deciding_match(space: &Space, progress: &Progress) -> Result<Profile, Cancelled> {
    let matches = Matches::new(space, &space.trial_profile, progress);
    let cell = space.cells[0];
    let needs = matches.needs(&PILOT.sample(&matches, &space.profile, &cell, RUNS_FOR_A_NEED), cell)?;
    let delay = delay_for(needs.iter(), wanted_share(&space.profile));
    let deciding = needs.iter().find(|need| need.delay == Some(delay)).unwrap_or(&needs[0]);
    Ok(deciding.drawn.applied_to(&space.profile).with_classes_drawn())
}

/// Finds the delay for the population of `space`, with the other settings of `cell`. Also returns the runs of its
/// check, and the limits that it misses.
pub fn search(
    space: &Space,
    cell: Settings,
    progress: &Progress,
) -> Result<(Population, Tried, Vec<Limit>), Cancelled> {
    let (profile, wanted) = (&space.profile, wanted_share(&space.profile));
    let matches = Matches::new(space, &space.whole_profile, progress);
    let needs = matches.needs(&CURVE.sample(&matches, profile, &cell, RUNS_FOR_A_NEED), cell)?;
    let most_needed = delay_for(needs.iter(), 1.0);
    let mut delay = delay_for(needs.iter(), wanted);
    let mut raises = 0;
    let (fresh, check, good_share) = loop {
        let settings = space.with_delay(&cell, delay);
        let stage = Stage { first_seed: CHECK.first_seed + raises * 100_000, ..CHECK };
        let fresh = stage.sample(&matches, profile, &settings, 1);
        progress.expect_more(fresh.len());
        let runs =
            fresh.par_iter().map(|drawn| matches.run(drawn, settings)).collect::<Result<Vec<_>, _>>()?;
        let good = estimate(fresh.iter().zip(&runs).map(|(drawn, run)| (drawn, 1, matches.is_good(run))));
        let good_share = good.map_or(0.0, |good| good.smooth_share);
        let could_do = share_at(needs.iter(), most_needed) >= wanted && delay < space.longest_delay(&cell);
        if good_share >= wanted || !could_do || raises == MOST_RAISES {
            break (fresh, Tried { settings, runs }, good_share);
        }
        raises += 1;
        delay = delay_for(needs.iter(), wanted + (wanted - good_share)).max(delay + 1);
    };

    let smooth_among = |times: &dyn Fn(&Drawn) -> usize| {
        estimate(fresh.iter().zip(&check.runs).map(|(drawn, run)| (drawn, times(drawn), is_good(run))))
    };
    let classes = profile.population.iter().enumerate().map(|(index, class)| ClassShare {
        name: class.name.clone(),
        share: class.share.fraction(),
        smooth: smooth_among(&|drawn| drawn.classes.iter().filter(|&&(_, drawn)| drawn == index).count()),
    });
    let share = smooth_among(&|_| 1).expect("a sample has matches");
    let point = |ticks: u32| CurvePoint { ticks, smooth_share: share_at(needs.iter(), ticks) };
    let population = Population {
        share,
        matches: fresh.len(),
        share_within_limits: cell.protocol.description().rolls_back.then_some(good_share),
        smooth_matches: wanted,
        classes: classes.collect(),
        curve: (0..=most_needed.max(delay)).map(point).collect(),
        by_round_trip: by_round_trip(&needs, wanted, |delay| space.with_delay(&cell, delay)),
    };
    // The limits on rollbacks are judged match by match, together with smoothness.
    let is_of_rollbacks = |limit: &Limit| matches!(limit, Limit::RollbackTicks | Limit::RollbackWork);
    let mut limits: Vec<_> = check.excesses(&profile.budget).into_iter().map(|(limit, _)| limit).collect();
    limits.retain(|limit| !is_of_rollbacks(limit) || good_share < wanted);
    if good_share < wanted && (share.smooth_share < wanted || !limits.iter().any(is_of_rollbacks)) {
        limits.insert(0, Limit::Smoothness);
    }
    Ok((population, check, limits))
}

/// Groups `needs` by their round trips, and finds for each group the delay that makes the share `wanted` of it smooth.
///
/// A row ends at the longest round trip that was seen in it, so that a ping between two rows gets the safer one.
fn by_round_trip(needs: &[Need], wanted: f64, settings_at: impl Fn(u32) -> Settings) -> Vec<PingRow> {
    let mut timed: Vec<_> =
        needs.iter().filter_map(|need| Some((need.round_trip_ms?.round(), need))).collect();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let step = |round_trip_ms: f64| ROUND_TRIP_STEPS.partition_point(|&end| end < round_trip_ms);
    let mut groups: Vec<(u32, Vec<(f64, &Need)>)> = Vec::new();
    for group in timed.chunk_by(|a, b| step(a.0) == step(b.0)) {
        let delay = delay_for(group.iter().map(|&(_, need)| need), wanted);
        match groups.last_mut() {
            // A longer round trip never gets a shorter delay.
            Some((before, members)) if *before >= delay => members.extend(group),
            _ => groups.push((delay, group.to_vec())),
        }
    }
    let row = |(delay, members): (u32, Vec<(f64, &Need)>)| PingRow {
        up_to_ms: members.iter().map(|&(round_trip_ms, _)| round_trip_ms).fold(0.0, f64::max),
        share: (members.iter().map(|(_, need)| need.drawn.weight).sum::<f64>() * 1e6).round() / 1e6,
        smooth_share: share_at(members.iter().map(|&(_, need)| need), delay),
        matches: members.len(),
        settings: settings_at(delay),
    };
    groups.into_iter().map(row).collect()
}

/// Says in sentences what the shares of a population's matches assume.
pub fn notes(space: &Space) -> Vec<String> {
    let mut notes = Vec::new();
    if space.profile.settings.protocol.description().rolls_back {
        notes.push("In the curve and the table, a match counts as smooth only if its rollbacks are within the limits too.");
    }
    if directions::has_round_trips_only(&space.profile) {
        notes.push(
            "Round trips do not show which direction held a packet, so this plans for either taking all of the excess. \
             `sim --matches` splits them evenly, and finds more matches smooth.",
        );
    }
    notes.into_iter().map(String::from).collect()
}
