//! Checks the simulation against the measured run that it was modelled on, before any advice relies on it.
//!
//! The run is simulated with the settings that it had. If the simulation goes clearly better than the run did, the
//! model lacks something, and would be just as wrong about other settings.

use super::bench::Bench;
use super::condense::condensed;
use super::progress::{Cancelled, Progress};
use super::trial::Tried;
use super::work;
use crate::analysis::metrics::Figure;
use crate::analysis::timing_profile::{PeerResults, TimingProfile};
use crate::analysis::{Cause, PeerSummary, Quantity, Smoothness, Summary};
use crate::formats::capture::Source;
use crate::formats::profile::Profile;
use serde::Serialize;

/// The most simulated runs that a measured run is compared with.
const SEEDS: usize = 8;
/// The first seed of the simulations that are compared with the measured run. It is well apart from the seeds of the
/// search for settings and of its final check.
const FIRST_SEED: u64 = 3_000_000;

/// A measured run's figures beside those of its simulation. Each figure is that of the worst peer.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    pub measured: Figures,
    /// The mean of the simulated runs on several seeds.
    pub simulated: Figures,
    /// False if every simulated run went clearly better than the measured one.
    pub agrees: bool,
    /// What the model seems to lack, if the simulation does not agree with the measurement.
    #[serde(skip)]
    pub omission: Option<Omission>,
}

/// The figures on which a measured run and its simulation are compared.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Figures {
    #[serde(flatten)]
    pub smoothness: Smoothness,
    pub command_round_trip_p99_ms: Option<f64>,
    /// The mean depth of rollbacks. It is 0 for a simulation under rollback that had none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_ticks_mean: Option<f64>,
}

/// The part of a measured run that its simulation fails to reproduce, as far as the figures show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Omission {
    /// A game with its own netcode waited longer for commands than the simulated protocol does on the same round trips.
    Netcode,
    /// A game whose delivery times were recorded lost more time to them than the simulated protocol does.
    Waiting,
    /// A run between paired devices went clearly worse than its simulation, and the network caused most of its hitches.
    /// So the model of the link lacks something.
    Link,
    /// The devices hitched or ran at the wrong speed for reasons other than the network.
    Devices,
}

impl Figures {
    fn measured(peer: &PeerResults) -> Self {
        let figure = |which: Figure| peer.figures.get(&which).map(|estimate| estimate.value);
        let round_trips = peer.distributions.get(&Quantity::CommandRoundTrip);
        Self {
            smoothness: Smoothness {
                speed: figure(Figure::Speed),
                hitch_share: figure(Figure::HitchShare),
                hitch_time_share: figure(Figure::HitchTimeShare),
                stall_share: figure(Figure::StallShare),
                fast_forward_share: figure(Figure::FastForwardShare),
            },
            command_round_trip_p99_ms: round_trips.map(|spread| spread.stats().p99),
            rollback_ticks_mean: peer
                .distributions
                .get(&Quantity::RollbackTicks)
                .map(|spread| spread.stats().mean),
        }
    }

    fn simulated(peer: &PeerSummary) -> Self {
        let command_round_trip_p99_ms = peer.stats(Quantity::CommandRoundTrip).map(|stats| stats.p99);
        let depth = peer.stats(Quantity::RollbackTicks).map_or(0.0, |stats| stats.mean);
        let rollback_ticks_mean = peer.rollbacks_per_second.map(|_| depth);
        Self { smoothness: peer.measured(), command_round_trip_p99_ms, rollback_ticks_mean }
    }

    /// Combines several sets of figures into one, by applying `pool` to the values of each figure.
    fn pooled(all: &[Self], pool: fn(Vec<f64>) -> Option<f64>) -> Self {
        let one = |figure: fn(&Self) -> Option<f64>| pool(all.iter().filter_map(figure).collect());
        Self {
            smoothness: Smoothness {
                speed: one(|each| each.smoothness.speed),
                hitch_share: one(|each| each.smoothness.hitch_share),
                hitch_time_share: one(|each| each.smoothness.hitch_time_share),
                stall_share: one(|each| each.smoothness.stall_share),
                fast_forward_share: one(|each| each.smoothness.fast_forward_share),
            },
            command_round_trip_p99_ms: one(|each| each.command_round_trip_p99_ms),
            rollback_ticks_mean: one(|each| each.rollback_ticks_mean),
        }
    }

    /// Takes the worst value of each figure: the highest, or for speed the furthest from 1.
    fn worst(all: &[Self]) -> Self {
        let mut worst = Self::pooled(all, |values| values.into_iter().reduce(f64::max));
        let speeds = all.iter().filter_map(|each| each.smoothness.speed);
        worst.smoothness.speed = speeds.max_by(|a, b| (a - 1.0).abs().total_cmp(&(b - 1.0).abs()));
        worst
    }

    fn mean(all: &[Self]) -> Self {
        Self::pooled(all, |values| {
            (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
        })
    }
}

/// Whether `measured` is greater than `simulated * factor + margin`. False if either is unknown.
fn exceeds(measured: Option<f64>, simulated: Option<f64>, factor: f64, margin: f64) -> bool {
    measured.zip(simulated).is_some_and(|(measured, simulated)| measured > simulated * factor + margin)
}

/// Decides what the simulation's model lacks, or returns `None` unless the measured run went clearly worse than
/// `simulated`, the worst figures of the simulated runs.
///
/// A figure is clearly worse if it exceeds the simulated one times a factor, plus a margin. The factors roughly cover
/// the model's error on links with known figures. The margins are too small a share of a run to decide whether it is
/// smooth.
fn omission(
    run: &TimingProfile,
    measured: Figures,
    simulated: Figures,
    interval_ms: f64,
) -> Option<Omission> {
    let results = &run.results;
    let real = measured.smoothness;
    let model = simulated.smoothness;
    // Under rollback, late commands show as deeper rollbacks long before they stall anyone.
    let stalled_more = exceeds(real.stall_share, model.stall_share, 1.5, 0.005)
        || exceeds(measured.rollback_ticks_mean, simulated.rollback_ticks_mean, 1.25, 1.0);
    // The simulated pacer makes up the time that it loses to stalls, which a game's own loop need not do.
    let not_made_up =
        model.hitch_time_share.filter(|_| run.profile.observed.plays_deliveries()).unwrap_or(0.0);
    let went_worse = stalled_more
        || exceeds(real.fast_forward_share, model.fast_forward_share, 1.5, 0.005)
        || exceeds(real.hitch_share, model.hitch_share, 1.5, 0.003)
        || exceeds(real.hitch_time_share, model.hitch_time_share, 1.5, 0.003)
        || exceeds(real.speed_error(), model.speed_error().map(|error| error + not_made_up), 1.3, 0.005);
    let hitches = |is_counted: fn(&Cause) -> bool| -> u64 {
        let causes = results.peers.iter().flat_map(|peer| &peer.hitch_causes);
        causes.filter(|(cause, _)| is_counted(cause)).map(|(_, count)| count).sum()
    };
    let is_from_the_network = hitches(|cause| *cause == Cause::Network) * 2 > hitches(|_| true);
    // A generous delay hides slow resends from the smoothness figures, but a shorter delay would expose them.
    let delivered_later =
        exceeds(measured.command_round_trip_p99_ms, simulated.command_round_trip_p99_ms, 1.25, interval_ms);
    if run.profile.observed.plays_deliveries() {
        let is_from_waiting = stalled_more || is_from_the_network;
        went_worse.then_some(if is_from_waiting { Omission::Waiting } else { Omission::Devices })
    } else if results.is_of_a_recording()
        && (delivered_later || stalled_more || (went_worse && is_from_the_network))
    {
        Some(Omission::Netcode)
    } else if went_worse && is_from_the_network {
        Some(Omission::Link)
    } else {
        went_worse.then_some(Omission::Devices)
    }
}

/// Simulates a measured run with its own settings, and compares the two. Returns `None` for a simulated run or one
/// without ticks to compare, such as a network log.
pub fn calibrate(run: &TimingProfile, progress: &Progress) -> Result<Option<Calibration>, Cancelled> {
    let results = &run.results;
    let plays = |name: &str| run.profile.peers.iter().any(|peer| peer.plays && peer.name == name);
    let measured = Figures::worst(
        &results.peers.iter().filter(|peer| plays(&peer.name)).map(Figures::measured).collect::<Vec<_>>(),
    );
    if results.source != Source::Measured || measured.smoothness.hitch_share.is_none() {
        return Ok(None);
    }
    let settings = results.settings.unwrap_or(run.profile.settings);
    let longest = work::play_within(work::FOR_ONE_RUN / 4, work::per_second(&run.profile, &settings));
    let mut as_run = condensed(&Profile { faults: Vec::new(), ..run.profile.clone() }, longest);
    if measured.rollback_ticks_mean.is_some() {
        // A recorded game may have rolled back without recording the commands that caused it.
        super::space::give_commands(&mut as_run);
    }
    let bench = Bench::with_even_split(&as_run, progress);
    let mut tried = Tried::new(settings);
    bench.fill(&mut tried, FIRST_SEED, bench.runs_within(work::FOR_ONE_RUN, &settings, 2..=SEEDS))?;

    let worst_peer = |run: &Summary| {
        let recorded = run.peers.iter().filter(|peer| peer.plays && results.peer(&peer.name).is_some());
        Figures::worst(&recorded.map(Figures::simulated).collect::<Vec<_>>())
    };
    let runs: Vec<_> = tried.runs.iter().map(worst_peer).collect();
    let omission = omission(run, measured, Figures::worst(&runs), settings.interval.span().as_ms());
    Ok(Some(Calibration { measured, simulated: Figures::mean(&runs), agrees: omission.is_none(), omission }))
}
