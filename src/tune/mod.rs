//! The settings to ship: the lowest command latency that is smooth and inside the budget, found by running
//! the profile in `sim`. The field names are the keys of `tune --json`.

mod evidence;
mod frontier;
mod search;
mod space;
#[cfg(test)]
mod tests;
mod trial;

pub use frontier::Point;
pub use trial::Progress;

use crate::analysis::Summary;
use crate::profile::Profile;
use crate::settings::{Change, Settings, named};
use crate::units::Interval;
use serde::Serialize;
use space::Space;
use trial::Bench;

named!(Verdict { Meets = "meets", Fails = "fails", Inconclusive = "inconclusive" });
named!(
    /// The keys of `[budget]`, and being smooth without a finding.
    Limit {
    Smoothness = "smoothness",
    CommandLatency = "command_latency",
    PacketsPerSecond = "packets_per_second",
    DesyncDetection = "desync_detection",
});

#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    pub verdict: Verdict,
    /// Unless it meets, the nearest setting or the best guess.
    pub recommended: Settings,
    /// What the recommended settings miss, the worst first.
    pub limits: Vec<Limit>,
    /// Why it is inconclusive.
    pub lack: Option<Lack>,
    /// The recommended settings on seeds that the search did not see.
    pub check: Point,
    /// The delay that each half of the observed traces needs by itself. Null where none will do.
    pub halves_need_ticks: Option<[Option<u32>; 2]>,
    pub extrapolated: Vec<String>,
    pub notes: Vec<String>,
    /// The intervals at which nothing was smooth.
    pub rejected: Vec<Rejected>,
    /// A middling run of the check.
    pub predicted: Summary,
    pub frontier: Vec<Point>,
    /// How many were simulated.
    pub runs: u64,
    /// With the recommended settings.
    #[serde(skip)]
    pub profile: Profile,
}

#[derive(Clone, Debug, Serialize)]
pub struct Lack {
    pub why: String,
    pub seen_seconds: f64,
    pub needed_seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rejected {
    pub interval: Interval,
    /// The best run there was.
    #[serde(skip)]
    pub run: Summary,
}

impl Tuning {
    /// What takes a live run to the recommended settings.
    pub fn change(&self) -> Change {
        let Settings { interval, delay_ticks, check_ticks, sends_per_tick, .. } = self.recommended;
        Change {
            interval: Some(interval),
            delay_ticks: Some(delay_ticks),
            check_ticks: Some(check_ticks),
            sends_per_tick: Some(sends_per_tick),
            ..Change::default()
        }
    }
}

/// With no `intervals` it tries the profile's and the usual ones. It uses the current rayon pool, and its result
/// does not depend on how many threads that has. `None` if it was cancelled.
pub fn tune(profile: &Profile, intervals: &[Interval], progress: &Progress) -> Option<Tuning> {
    let space = Space::new(profile, intervals);
    let bench = Bench::new(space.trial_profile.clone(), progress);
    let found = search::search(&bench, &space)?;
    let recommended = found.check.settings;
    let halves = evidence::halves(&space, &found, progress);
    let lack = evidence::lack(profile, halves, recommended);
    let limits = found.check.limits(&profile.budget);
    let tuning = Tuning {
        verdict: match (&lack, limits.is_empty()) {
            (Some(_), _) => Verdict::Inconclusive,
            (None, true) => Verdict::Meets,
            (None, false) => Verdict::Fails,
        },
        recommended,
        limits,
        lack,
        check: Point::of(&found.check, &space, true),
        halves_need_ticks: halves,
        extrapolated: evidence::extrapolated(&space, recommended),
        notes: space
            .notes
            .iter()
            .cloned()
            .chain((!found.check.is_smooth()).then(|| {
                format!(
                    "Delays of up to {} ticks were tried: 5 s, or a quarter of the run.",
                    space.longest_delay(&recommended)
                )
            }))
            .collect(),
        rejected: found.rejected(&space),
        predicted: found.check.middling().clone(),
        frontier: frontier::frontier(&found, &space),
        runs: progress.runs(),
        profile: Profile { settings: recommended, ..space.profile },
    };
    (!progress.is_cancelled()).then_some(tuning)
}
