//! Recommends the settings to ship: those with the lowest command latency that are smooth and within the budget,
//! found by running the profile in `sim`.
//!
//! `space` lists the combinations of settings to try, `cell` finds the least delay for each, and `search` picks the
//! winner. `calibration` and `evidence` then judge whether the measurements can support that advice.
//!
//! Words used throughout:
//!
//! - A run is *rough* if it is not smooth, ends early or has a finding.
//! - *Strain* is how near a run is to being rough, where 1 is the limit of smooth.
//! - The *cadence* is `check_ticks`, the number of ticks between desync checks.
//! - The *delay* is the command delay or, where a server sets the pace, the clients' buffer.
//! - A *cell* is one combination of all the other settings that are searched: the interval, the cadence, and either
//!   the sends per tick or the server's redundancy and the clients' catch-up.

mod alternatives;
mod bench;
mod calibration;
mod cell;
mod condense;
mod directions;
mod evidence;
mod frontier;
mod population;
mod progress;
#[cfg(test)]
mod random_profiles;
#[cfg(test)]
mod rollback_tests;
mod search;
#[cfg(test)]
mod server_tests;
mod space;
#[cfg(test)]
mod tests;
mod trial;
mod work;

pub use alternatives::{Alternative, Choices, tune_with_alternatives};
pub use calibration::{Calibration, Figures};
pub use evidence::{InconclusiveKind, InconclusiveReason};
pub use frontier::Point;
pub use population::{ClassShare, Population, Uncertain};
pub use progress::Progress;
pub use search::Rejected;

use crate::analysis::timing_profile::TimingProfile;
use crate::analysis::{Limit, Summary};
use crate::formats::profile::Profile;
use crate::model::settings::{Change, Settings, named};
use crate::model::units::Interval;
use bench::Bench;
use progress::Cancelled;
use search::{Ending, Found};
use serde::Serialize;
use space::Space;

named!(
    /// Whether the recommended settings are smooth and within the budget, or the evidence is too weak to say.
    Verdict { Meets = "meets", Fails = "fails", Inconclusive = "inconclusive" }
);

named!(
    /// Whose netcode a tuning answers for.
    Netcode {
        /// The protocol of stepgauge's engine that the profile names.
        Engine = "engine",
        /// A game's own, whose recorded delivery times were played back.
        Recorded = "recorded",
    }
);

/// The result of tuning a profile. The field names are the keys of `tune --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    pub verdict: Verdict,
    pub netcode: Netcode,
    /// Whether the measured run is of a game with its own netcode, which has only an interval and a delay to set.
    #[serde(skip)]
    pub is_of_a_recording: bool,
    /// The settings to ship. If the verdict is not `meets`, they are those that came nearest to meeting the limits, or
    /// the best guess from weak evidence.
    pub recommended: Settings,
    /// The limits that the recommended settings miss, the worst first.
    pub limits: Vec<Limit>,
    /// The reason for an inconclusive verdict.
    pub lack: Option<InconclusiveReason>,
    /// A comparison of the measured run with its simulation. Null unless the input is a measured run.
    pub calibration: Option<Calibration>,
    /// The figures of the recommended settings, on seeds that the search did not use.
    pub check: Point,
    /// The command delay that the first and the second half of the measured link traces each need on their own, or null
    /// for a half that no delay makes smooth. Null as a whole if the halves were not tested.
    pub halves_need_ticks: Option<[Option<u32>; 2]>,
    /// For a link of which only round trips are known, the delay that would be enough if each direction took half of
    /// every round trip.
    pub even_split_delay_ticks: Option<u32>,
    /// Sentences that say where the recommendation goes beyond what was measured.
    pub extrapolated: Vec<String>,
    /// Sentences that say how the search was run, and what it left out of the profile.
    pub notes: Vec<String>,
    /// The tick intervals at which none of the settings that were tried gave smooth play.
    pub rejected: Vec<Rejected>,
    /// A typical simulated run with the recommended settings, from their final check on fresh seeds.
    pub predicted: Summary,
    /// The best trade-offs among the settings that were tried, in order of latency.
    pub frontier: Vec<Point>,
    /// How the matches of the profile's population fare. Null for a profile of one fixed match.
    pub population: Option<Population>,
    /// The best settings for each protocol and transport that was asked for.
    pub alternatives: Vec<Alternative>,
    /// How many runs were simulated.
    pub runs: u64,
    /// The tuned profile, with the recommended settings in place.
    #[serde(skip)]
    pub profile: Profile,
}

impl Tuning {
    /// Returns the change that switches a live run to the recommended settings.
    pub fn change(&self) -> Change {
        let Settings { interval, check_ticks, sends_per_tick, redundancy, catch_up, .. } = self.recommended;
        let sets_the_server =
            self.recommended.protocol.description().is_server_paced() && !self.is_of_a_recording;
        Change {
            interval: Some(interval),
            redundancy: sets_the_server.then_some(redundancy),
            catch_up: sets_the_server.then_some(catch_up),
            check_ticks: (!self.is_of_a_recording).then_some(check_ticks),
            sends_per_tick: (!self.is_of_a_recording).then_some(sends_per_tick),
            ..self.recommended.change_of_margin(self.recommended.margin_ticks())
        }
    }
}

/// Finds the settings to ship for `profile`. If the profile comes from a run, `measured` is that run, and the
/// simulation is checked against it. `intervals` are the tick intervals to try. If it is empty, they are the profile's
/// own, 60 Hz, 30 Hz and one that suits each peer's display.
///
/// The search uses the current rayon pool, and its result does not depend on the number of threads. A cancelled search
/// returns the best result so far, or `None` if no run had finished.
pub fn tune(
    profile: &Profile,
    measured: Option<&TimingProfile>,
    intervals: &[Interval],
    progress: &Progress,
) -> Option<Tuning> {
    if profile.peers_to_draw().is_empty() {
        tune_one_match(profile, measured, intervals, progress)
    } else {
        tune_for_population(profile, measured, intervals, progress).ok()
    }
}

/// Does what [`tune`] does, for a profile whose matches are drawn from a population.
///
/// The hardest match that has to be smooth chooses the interval and the other settings. Many matches then choose the delay.
fn tune_for_population(
    profile: &Profile,
    measured: Option<&TimingProfile>,
    intervals: &[Interval],
    progress: &Progress,
) -> Result<Tuning, Cancelled> {
    let space = Space::new(profile, intervals, false);
    let deciding = population::deciding_match(&space, progress)?;
    let one = tune_one_match(&deciding, measured, intervals, progress).ok_or(Cancelled)?;
    let (population, check, limits) = population::search(&space, one.recommended, progress)?;
    let recommended = check.settings;
    let point = Point::of(&check, &space, true);
    Ok(Tuning {
        verdict: verdict(one.lack.as_ref(), &limits),
        recommended,
        limits,
        frontier: vec![point.clone()],
        check: point,
        halves_need_ticks: None,
        even_split_delay_ticks: None,
        notes: [space.notes.clone(), population::notes(&space)].concat(),
        rejected: Vec::new(),
        predicted: check.middling().clone(),
        population: Some(population),
        runs: progress.runs(),
        profile: Profile { settings: recommended, ..space.profile },
        ..one
    })
}

fn verdict(lack: Option<&InconclusiveReason>, limits: &[Limit]) -> Verdict {
    match (lack, limits.is_empty()) {
        (Some(_), _) => Verdict::Inconclusive,
        (None, true) => Verdict::Meets,
        (None, false) => Verdict::Fails,
    }
}

/// Does what [`tune`] does, for a profile in which every match has the same peers.
fn tune_one_match(
    profile: &Profile,
    measured: Option<&TimingProfile>,
    intervals: &[Interval],
    progress: &Progress,
) -> Option<Tuning> {
    let is_of_a_recording = measured.is_some_and(|run| run.results.is_of_a_recording());
    let space = Space::new(profile, intervals, is_of_a_recording);
    progress.begin_search();
    let calibration = match measured {
        Some(run) => calibration::calibrate(run, progress).ok()?,
        None => None,
    };
    let whole = Bench::new(&space.whole_profile, progress);
    let condensed = (space.trial_profile.duration != space.whole_profile.duration)
        .then(|| Bench::new(&space.trial_profile, progress));
    let found = search::search(condensed.as_ref().unwrap_or(&whole), &whole, &space)?;
    let recommended = found.check.settings;

    let cross_checks = if found.check.is_smooth() {
        evidence::halves(&space, recommended, progress)
            .and_then(|halves| Ok((halves, evidence::even_split(&space, recommended, progress)?)))
    } else {
        Ok((None, None))
    };
    let was_stopped = found.ending == Ending::Cancelled || matches!(cross_checks, Err(Cancelled));
    let (halves, even_split_delay_ticks) = cross_checks.unwrap_or_default();

    let omission = calibration.as_ref().and_then(|calibration| calibration.omission);
    // Missing delivery times come first, since a longer run would not make up for them.
    let lack = measured
        .and_then(|run| evidence::untimed_deliveries(run, recommended))
        .or_else(|| measured.and_then(|run| evidence::another_transport(run, recommended)))
        .or_else(|| evidence::too_little_data(profile, halves, recommended))
        .or_else(|| omission.map(|omission| InconclusiveReason::of_model(omission, profile)))
        .or_else(|| evidence::beyond_the_deliveries(profile, recommended))
        .or_else(|| was_stopped.then(|| InconclusiveReason::stopped(profile)));
    let limits = found.check.limits(&space.profile.budget);
    Some(Tuning {
        verdict: verdict(lack.as_ref(), &limits),
        netcode: if profile.observed.plays_deliveries() { Netcode::Recorded } else { Netcode::Engine },
        is_of_a_recording,
        recommended,
        limits,
        lack,
        calibration,
        check: Point::of(&found.check, &space, true),
        halves_need_ticks: halves,
        even_split_delay_ticks,
        extrapolated: evidence::extrapolated(&space, recommended),
        notes: [evidence::about_the_netcode(profile, is_of_a_recording), notes(&space, &found)].concat(),
        rejected: found.rejected(&space),
        predicted: predicted(&found, &whole),
        frontier: frontier::frontier(&found, &space),
        population: None,
        alternatives: Vec::new(),
        runs: progress.runs(),
        profile: Profile { settings: recommended, ..space.profile.clone() },
    })
}

/// Returns a typical run of the recommended settings. If they are not smooth, it has the diagnoses of the link too.
fn predicted(found: &Found<'_>, whole: &Bench<'_>) -> Summary {
    let mut run = found.check.middling().clone();
    if !found.check.is_smooth()
        && let Ok(diagnoses) = whole.diagnoses(found.check.settings, run.seed)
    {
        run.diagnoses = diagnoses;
    }
    run
}

/// Collects the notes for the user: how the profile was adapted, and any limit that the search reached.
fn notes(space: &Space, found: &Found<'_>) -> Vec<String> {
    let mut notes = space.notes.clone();
    match found.ending {
        Ending::Finished if !found.check.is_smooth() => notes.push(format!(
            "A {} of up to {} ticks was tried: 5 s, or a quarter of the run.",
            found.check.settings.margin_setting().name(),
            space.longest_delay(&found.check.settings)
        )),
        Ending::OutOfWork => notes.push(
            "The search reached its limit of work, so another interval or number of sends may be a little quicker. To \
             search more closely, give one of --intervals."
                .into(),
        ),
        Ending::Finished | Ending::Cancelled => {}
    }
    notes
}
