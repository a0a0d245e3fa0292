//! Estimates one metric of one peer from a side's runs, together with the uncertainty of that estimate.

use super::measures::{Measure, Statistic};
use super::noise::{Reading, ShareError, Uncertainty, Z_DIFFERENCE};
use super::side::Side;
use crate::analysis::Quantity;
use crate::analysis::metrics::Figure;
use crate::analysis::timing_profile::{Estimate, Spread, TimingProfile};

/// How much play time one burst (a random incident, such as a short outage) is assumed to cost. Assuming a size caps
/// the variance of the worse side of a comparison; otherwise a run that went badly enough would pass as merely noisy.
const BURST_SECONDS: f64 = 0.25;
/// The number of hitches, and the largest number of lost packets, that one random burst is assumed to cause.
const BURST_EVENTS: f64 = 30.0;
/// The time that one random freeze is assumed to last. It is far shorter than a network burst, because a thread that
/// stops for long points to a fault and not to chance.
const BURST_FREEZE_SECONDS: f64 = 0.03;
/// How many bursts of lost play time the worse side of a comparison may have by chance, on top of what the better
/// side's variance explains. With fewer, reruns on links with long bursts give false positives.
const MAX_TIME_BURSTS: f64 = 5.0;
/// How many bursts of hitches the worse side of a comparison may have by chance, on top of what the better side's
/// variance explains.
const MAX_HITCH_BURSTS: f64 = 2.0;
/// The same for bursts of lost packets. It is higher because redundancy hides most of them, so they are more common.
const MAX_LOSS_BURSTS: f64 = 3.0;
/// How long one burst is assumed to affect the values from which a percentile is taken.
const PERCENTILE_BURST_SECONDS: f64 = 0.5;

/// Pools a share or rate over a side's runs. The value is the mean weighted by each run's denominator, and the standard
/// error is that of a weighted mean of independent runs.
fn figure(side: &Side, peer: &str, figure: Figure) -> Option<Reading> {
    let runs: Vec<&Estimate> = side.runs_of(peer).filter_map(|(_, peer)| peer.figures.get(&figure)).collect();
    let weight = |run: &Estimate| run.out_of.max(1e-9);
    let out_of: f64 = runs.iter().map(|run| weight(run)).sum();
    let value = match runs[..] {
        [] => return None,
        [only] => only.value,
        _ => runs.iter().map(|run| run.value * weight(run)).sum::<f64>() / out_of,
    };
    let standard_error =
        runs.iter().map(|run| (run.noise * weight(run)).powi(2)).sum::<f64>().sqrt() / out_of;
    let badness = |value: f64| figure.row().better.badness(value);
    let burst = match figure {
        // Capacity does not come in bursts, so its standard error is not capped.
        Figure::Capacity => f64::MAX,
        Figure::HitchShare => BURST_EVENTS,
        // Half a second's worth of packets. A fixed 30 would be half a minute of a ping log.
        Figure::LossShare => {
            (2.0 * BURST_SECONDS * out_of * 1e3 / side.describe().duration_ms).clamp(2.0, BURST_EVENTS)
        }
        Figure::FreezeShare => BURST_FREEZE_SECONDS,
        _ => BURST_SECONDS,
    };
    let burst_budget = burst
        * match figure {
            Figure::HitchShare => MAX_HITCH_BURSTS,
            Figure::LossShare => MAX_LOSS_BURSTS,
            _ => MAX_TIME_BURSTS,
        };
    Some(Reading {
        value,
        badness: badness(value),
        uncertainty: Uncertainty::Share(ShareError { standard_error, out_of, burst, burst_budget }),
        runs: runs.iter().map(|run| badness(run.value)).collect(),
    })
}

/// Whether all of `peer`'s runs on this side were captured by the recorder in a game's own loop, and the game never
/// reported a stall (a wait for another peer) to the recorder.
pub fn marked_no_stall(side: &Side, peer: &str) -> bool {
    side.runs_of(peer)
        .all(|(run, peer)| run.is_of_a_recording() && !peer.figures.contains_key(&Figure::StallShare))
}

/// Returns a reading of zero for the share of time that `peer` was stalled, for a game that reported no stall to the
/// recorder. The game may simply not report its stalls, so the standard error is widened until the margin for noise
/// reaches the share of time lost to hitches.
fn no_stall(side: &Side, peer: &str) -> Option<Reading> {
    let hitches = figure(side, peer, Figure::HitchTimeShare)?;
    let Uncertainty::Share(error) = hitches.uncertainty else { return None };
    let standard_error = error.standard_error.max(hitches.value / Z_DIFFERENCE);
    let uncertainty = Uncertainty::Share(ShareError { standard_error, ..error });
    Some(Reading { value: 0.0, badness: 0.0, uncertainty, runs: Vec::new() })
}

fn statistic_of(spread: &Spread, statistic: Statistic) -> f64 {
    let stats = spread.stats();
    match statistic {
        Statistic::Mean => stats.mean,
        Statistic::Min => stats.min,
        Statistic::P50 => stats.p50,
        Statistic::P95 => stats.p95,
        Statistic::P99 => stats.p99,
        Statistic::Max => stats.max,
    }
}

/// Estimates one statistic of a quantity from the pooled values of a side's runs. A signed quantity, such as drift, is
/// tested by its absolute values.
fn distribution(side: &Side, peer: &str, quantity: Quantity, statistic: Statistic) -> Option<Reading> {
    let pooled = side.spread(peer, quantity)?;
    let magnitudes = |spread: &Spread| match quantity.is_signed() {
        true => Spread { distribution: spread.distribution.sizes(), ..*spread },
        false => spread.clone(),
    };
    let runs = side.runs_of(peer).filter_map(|(_, peer)| peer.distributions.get(&quantity));
    let value = statistic_of(&pooled, statistic);
    let spread = Box::new(magnitudes(&pooled));
    let badness = statistic_of(&spread, statistic);
    let duration_ms = side.describe().duration_ms;
    let burst_fraction = PERCENTILE_BURST_SECONDS * 1e3 / duration_ms;
    let uncertainty = match statistic {
        Statistic::P50 => Uncertainty::Percentile { spread, quantile: 0.5, burst_fraction },
        Statistic::P95 => Uncertainty::Percentile { spread, quantile: 0.95, burst_fraction },
        Statistic::P99 => Uncertainty::Percentile { spread, quantile: 0.99, burst_fraction },
        Statistic::Max => Uncertainty::Maximum { spread, duration_ms },
        Statistic::Mean | Statistic::Min => Uncertainty::None,
    };
    Some(Reading {
        value,
        badness,
        uncertainty,
        runs: runs.map(|run| statistic_of(&magnitudes(run), statistic)).collect(),
    })
}

/// Returns a run's configured command delay, averaged over the time that each setting held. Returns `None` if the run
/// chose its delay automatically, or has no settings.
fn mean_delay_ms(run: &TimingProfile) -> Option<f64> {
    let mut settings = run.results.settings.filter(|settings| !settings.has_automatic_margin())?;
    let mut events: Vec<_> = run.profile.events.iter().collect();
    events.sort_by_key(|event| event.at);
    let mut mean = settings.margin().as_ms();
    for event in events {
        let before = settings.margin();
        settings.apply(&event.change);
        let share_of_run = (1.0 - event.at.as_ms() / run.results.duration_ms.max(1.0)).max(0.0);
        mean += (settings.margin() - before).as_ms() * share_of_run;
    }
    (!settings.has_automatic_margin()).then_some(mean)
}

/// Estimates one measure of `peer` from a side's runs. Returns `None` if the side has no data for the measure.
pub fn reading(side: &Side, peer: &str, measure: Measure) -> Option<Reading> {
    let exact =
        |value: f64| Reading { value, badness: value, uncertainty: Uncertainty::None, runs: Vec::new() };
    match measure {
        Measure::Figure(Figure::StallShare) if marked_no_stall(side, peer) => no_stall(side, peer),
        Measure::Figure(which) => figure(side, peer, which),
        Measure::Of(quantity, statistic) => distribution(side, peer, quantity, statistic),
        Measure::CommandDelay => {
            let only_hosts = side.first().profile.peers.iter().any(|each| each.name == peer && !each.plays);
            mean_delay_ms(side.first()).filter(|_| !only_hosts).map(exact)
        }
        Measure::DriftSize => distribution(side, peer, Quantity::Drift, Statistic::P95)
            .map(|drift| Reading { value: drift.badness, ..drift }),
        Measure::LongestGap => {
            let ended = distribution(side, peer, Quantity::TickInterval, Statistic::Max);
            // A run that ends stuck has an unfinished gap, which is not in the distribution.
            let stuck = side.runs_of(peer).filter_map(|(_, peer)| peer.unfinished_gap_ms).reduce(f64::max);
            match stuck.filter(|&gap| ended.as_ref().is_none_or(|ended| gap > ended.value * 2.0)) {
                Some(gap) => Some(Reading {
                    uncertainty: Uncertainty::Between { low: gap / 4.0, high: gap },
                    ..exact(gap)
                }),
                None => ended,
            }
        }
    }
}
