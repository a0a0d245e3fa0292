//! One metric on two sides: whether the difference is more than noise, and more than is tolerated.

use super::measures::{Measure, Statistic, Tolerance};
use super::{Row, Side, Tolerances, Verdict};
use crate::analysis::Quantity;
use crate::results::{Estimate, Figure, Spread};

/// Standard errors of a difference. It is high because some forty metrics are judged at once.
const SIGMAS: f64 = 4.0;
/// For each side alone, where the two sides' ranges must not touch.
const SIGMAS_EACH: f64 = 3.0;
/// Times the spread of the baseline's runs.
const RUN_SPREADS: f64 = 3.0;
/// The most that one stroke of bad luck is taken to cost on the worse side, unless the better side has
/// seen the like. Without a limit, a run that went badly enough would excuse itself as noisy.
const LUCK_SECONDS: f64 = 0.25;
const LUCK_EVENTS: f64 = 30.0;
/// A link has bad luck. A thread that stops for long has a fault.
const LUCK_FROZEN_SECONDS: f64 = 0.03;

/// What one side knows of a metric.
struct Reading {
    value: f64,
    /// What is judged: more is worse.
    badness: f64,
    doubt: Doubt,
    /// The badness of each run.
    runs: Vec<f64>,
}

enum Doubt {
    None,
    /// `luck` is in the unit of `out_of`.
    Share {
        noise: f64,
        out_of: f64,
        luck: f64,
    },
    /// It could as well have been anywhere in here.
    Between(f64, f64),
    /// The longest of many gaps, with all of them, and how many seconds they took.
    Longest(Box<Spread>, f64),
}

fn figure(side: &Side, peer: &str, figure: Figure) -> Option<Reading> {
    let runs: Vec<&Estimate> = side.runs_of(peer).filter_map(|(_, peer)| peer.figures.get(&figure)).collect();
    let weight = |run: &Estimate| run.out_of.max(1e-9);
    let out_of: f64 = runs.iter().map(|run| weight(run)).sum();
    let value = match runs[..] {
        [] => return None,
        [only] => only.value,
        _ => runs.iter().map(|run| run.value * weight(run)).sum::<f64>() / out_of,
    };
    let noise = runs.iter().map(|run| (run.noise * weight(run)).powi(2)).sum::<f64>().sqrt() / out_of;
    let (badness, luck): (fn(f64) -> f64, _) = match figure {
        Figure::Speed => (|speed| (speed - 1.0).abs(), LUCK_SECONDS),
        Figure::Capacity => (|capacity| -capacity, f64::MAX),
        Figure::HitchShare => (|share| share, LUCK_EVENTS),
        // Thirty of ping's probes would be half a minute.
        Figure::LossShare => (
            |share| share,
            (2.0 * LUCK_SECONDS * out_of * 1e3 / side.describe().duration_ms).clamp(2.0, LUCK_EVENTS),
        ),
        Figure::FreezeShare => (|share| share, LUCK_FROZEN_SECONDS),
        _ => (|share| share, LUCK_SECONDS),
    };
    let runs = runs.iter().map(|run| badness(run.value)).collect();
    Some(Reading { value, badness: badness(value), doubt: Doubt::Share { noise, out_of, luck }, runs })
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

/// The values between which a percentile lies, by Wilson's interval for its rank. That holds for any shape
/// of distribution, also where a percentile jumps from one refresh to two.
fn percentile_range(spread: &Spread, share: f64) -> Doubt {
    let (count, squared) = (spread.independent.max(1) as f64, SIGMAS_EACH * SIGMAS_EACH);
    let middle = (share * count + squared / 2.0) / (count + squared);
    let reach = SIGMAS_EACH * (share * (1.0 - share) * count + squared / 4.0).sqrt() / (count + squared);
    Doubt::Between(spread.distribution.quantile(middle - reach), spread.distribution.quantile(middle + reach))
}

fn distribution(side: &Side, peer: &str, quantity: Quantity, statistic: Statistic) -> Option<Reading> {
    let pooled = side.spread(peer, quantity)?;

    let sizes = |spread: &Spread| match quantity.is_signed() {
        true => Spread { distribution: spread.distribution.sizes(), ..*spread },
        false => spread.clone(),
    };
    let runs = side.runs_of(peer).filter_map(|(_, peer)| peer.distributions.get(&quantity));
    let (value, pooled) = (statistic_of(&pooled, statistic), sizes(&pooled));
    let badness = statistic_of(&pooled, statistic);
    let doubt = match statistic {
        Statistic::P50 => percentile_range(&pooled, 0.5),
        Statistic::P95 => percentile_range(&pooled, 0.95),
        Statistic::P99 => percentile_range(&pooled, 0.99),
        Statistic::Max => Doubt::Longest(Box::new(pooled), side.describe().duration_ms),
        Statistic::Mean | Statistic::Min => Doubt::None,
    };
    Some(Reading {
        value,
        badness,
        doubt,
        runs: runs.map(|run| statistic_of(&sizes(run), statistic)).collect(),
    })
}

fn reading(side: &Side, peer: &str, measure: Measure) -> Option<Reading> {
    let exact = |value: f64| Reading { value, badness: value, doubt: Doubt::None, runs: Vec::new() };
    match measure {
        Measure::Figure(which) => figure(side, peer, which),
        Measure::Of(quantity, statistic) => distribution(side, peer, quantity, statistic),
        Measure::CommandDelay => side
            .first()
            .results
            .settings
            .filter(|settings| !settings.auto_delay)
            .map(|settings| exact(settings.delay().as_ms())),
        Measure::DriftSize => distribution(side, peer, Quantity::Drift, Statistic::P95)
            .map(|drift| Reading { value: drift.badness, ..drift }),
        Measure::LongestGap => {
            let ended = distribution(side, peer, Quantity::TickInterval, Statistic::Max);
            // A run that ends stuck has a gap that never ended.
            let stuck = side.runs_of(peer).filter_map(|(_, peer)| peer.unfinished_gap_ms).reduce(f64::max);
            match stuck.filter(|&gap| ended.as_ref().is_none_or(|ended| gap > ended.value * 2.0)) {
                Some(gap) => Some(Reading { doubt: Doubt::Between(gap / 4.0, gap), ..exact(gap) }),
                None => ended,
            }
        }
    }
}

/// By how much `worse` may exceed `better` before it counts.
fn allowed(better: &Reading, worse: &Reading, Tolerance { relative, absolute }: Tolerance) -> f64 {
    let tolerated = |from: f64| (from.abs() * relative).max(absolute);
    let least = match (&worse.doubt, &better.doubt) {
        (Doubt::Between(least, _), _) => *least,
        // One long gap is luck, unless it is very long. A longer run has more chances of one.
        (Doubt::Longest(gaps, time), doubt) => {
            let longer = if let Doubt::Longest(_, other) = doubt { (time / other).max(1.0) } else { 1.0 };
            let count = gaps.distribution.count();
            gaps.distribution.ranked(count.saturating_sub(longer.round() as u64)).max(worse.badness / 4.0)
        }
        _ => worse.badness,
    };
    let most = if let Doubt::Between(_, most) = better.doubt { most } else { better.badness };
    let noise = match (&better.doubt, &worse.doubt) {
        (&Doubt::Share { noise: known, out_of: seen, .. }, &Doubt::Share { noise, out_of, luck }) => {
            let stroke = (3.0 * known * known * seen / better.badness.abs().max(1e-12)).max(luck);
            // A side that had few strokes by luck has also seen too little noise.
            let known = known * (worse.badness / better.badness).abs().clamp(1.0, 2.0).sqrt().max(1.0);
            SIGMAS * known.hypot(noise.min((worse.badness.abs() * stroke / out_of).sqrt()))
        }
        _ => (worse.badness - least) + (most - better.badness),
    };
    noise + tolerated(most)
}

/// What the baseline's runs say of how far another side may lie from them by chance.
fn run_to_run(baseline: &[f64], candidates: usize) -> f64 {
    let count = baseline.len() as f64;
    let mean = baseline.iter().sum::<f64>() / count;
    let variance = baseline.iter().map(|run| (run - mean).powi(2)).sum::<f64>() / (count - 1.0);
    if count < 2.0 {
        0.0
    } else {
        RUN_SPREADS * (variance * (1.0 / count + 1.0 / candidates.max(1) as f64)).sqrt()
    }
}

/// `None` if neither side has it, or it would only repeat another row.
pub fn row(peer: &str, measure: Measure, sides: [&Side; 2], tolerances: &Tolerances) -> Option<Row> {
    let keys = measure.tolerance_keys();
    let given = keys.iter().position(|key| tolerances.contains_key(key));
    let is_asked_for = given == Some(0);
    let repeats = match measure {
        Measure::Of(quantity, Statistic::Min) => !quantity.is_signed(),
        Measure::Of(Quantity::TickInterval, Statistic::Max) => true,
        _ => false,
    };
    let [baseline, candidate] =
        sides.map(|side| reading(side, peer, measure).filter(|_| is_asked_for || !repeats));
    baseline.as_ref().or(candidate.as_ref())?;
    let intervals =
        sides.map(|side| side.first().results.settings.map(|settings| settings.interval.span().as_ms()));
    let is_moot = match measure {
        // A longer interval that was asked for is no regression.
        Measure::Of(Quantity::FrameInterval | Quantity::TickInterval, statistic) => {
            statistic != Statistic::Max && intervals[0].zip(intervals[1]).is_some_and(|(a, b)| a != b)
        }
        Measure::CommandDelay => {
            sides.iter().all(|side| side.spread(peer, Quantity::CommandLatency).is_some())
        }

        _ => false,
    };
    let usual = measure.tolerance(intervals[0]).filter(|_| !is_moot);
    let tolerance = match given.map(|index| tolerances[&keys[index]].fraction()) {
        // A share of a speed's error would be a share of nearly nothing.
        Some(share) if measure == Measure::Figure(Figure::Speed) => {
            Some(Tolerance { relative: 0.0, absolute: share })
        }
        Some(relative) if usual.is_some() || is_asked_for || matches!(measure, Measure::Figure(_)) => {
            // Nor may a baseline of nearly nothing make any trifle a regression.
            let is_of_nothing =
                |usual: &Tolerance| baseline.as_ref().is_some_and(|base| base.badness.abs() < usual.absolute);
            Some(Tolerance {
                relative,
                absolute: usual.filter(is_of_nothing).map_or(0.0, |usual| usual.absolute),
            })
        }
        _ => usual,
    };
    let judged =
        baseline.as_ref().zip(candidate.as_ref()).zip(tolerance).map(|((baseline, candidate), tolerance)| {
            let by_runs = run_to_run(&baseline.runs, candidate.runs.len());
            let (up, down) = (
                allowed(baseline, candidate, tolerance).max(by_runs),
                allowed(candidate, baseline, tolerance).max(by_runs),
            );
            let change = candidate.badness - baseline.badness;
            (
                up,
                if change > up {
                    Verdict::Regression
                } else if -change > down {
                    Verdict::Better
                } else {
                    Verdict::Same
                },
            )
        });
    let (baseline, candidate) =
        (baseline.map(|reading| reading.value), candidate.map(|reading| reading.value));
    let difference = candidate.zip(baseline).map(|(candidate, baseline)| candidate - baseline);
    Some(Row {
        peer: peer.into(),
        metric: measure.key(),
        unit: measure.unit(),
        baseline,
        candidate,
        difference,
        relative: difference
            .zip(baseline)
            .filter(|(_, baseline)| *baseline != 0.0)
            .map(|(change, baseline)| change / baseline.abs()),
        allowed: judged.map(|judged| judged.0),
        verdict: judged.map(|judged| judged.1),
    })
}
