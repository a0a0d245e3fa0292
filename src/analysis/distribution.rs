//! Distributions of signed values, and their statistics.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

/// The factor from a metric's displayed unit to the integers that are recorded. Values are recorded in millionths, so a
/// metric in milliseconds is recorded in nanoseconds.
pub const PER_UNIT: f64 = 1e6;
/// Nine years in nanoseconds. Values are limited to this, which keeps a histogram within the range that it can grow to.
const LARGEST: i64 = 1 << 58;

/// The statistics of a distribution, in the metric's displayed unit. Percentiles are by nearest rank and accurate to
/// 0.1%; the other fields are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub count: u64,
    pub mean: f64,
    pub min: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

/// A histogram of signed values, which are in millionths of a unit. `stored.rs` implements its serialisation.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// The absolute values of the negative values, kept apart because a histogram is unsigned.
    negative: Histogram<u64>,
    non_negative: Histogram<u64>,
    sum: i128,
    min: i64,
    max: i64,
}

impl Default for Distribution {
    fn default() -> Self {
        let empty = Histogram::new(3).expect("3 digits is a valid precision");
        Self { negative: empty.clone(), non_negative: empty, sum: 0, min: i64::MAX, max: i64::MIN }
    }
}

impl Distribution {
    /// Adds one value, in millionths of the unit.
    pub fn record(&mut self, value: i64) {
        let value = value.clamp(-LARGEST, LARGEST);
        let side = if value < 0 { &mut self.negative } else { &mut self.non_negative };
        side.record(value.unsigned_abs()).expect("the histogram grows to fit");
        self.sum += i128::from(value);
        self.min = self.min.min(value);
        self.max = self.max.max(value);
    }

    /// Adds all the values of another distribution.
    pub fn add(&mut self, other: &Self) {
        for (side, more) in
            [(&mut self.negative, &other.negative), (&mut self.non_negative, &other.non_negative)]
        {
            side.add(more).expect("the histogram grows to fit");
        }
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub fn count(&self) -> u64 {
        self.negative.len().saturating_add(self.non_negative.len())
    }

    /// The histogram of the values from zero up, and the histogram of the absolute values of those below zero.
    pub fn histograms(&self) -> [&Histogram<u64>; 2] {
        [&self.non_negative, &self.negative]
    }

    /// Rebuilds a distribution from its stored parts. `range` runs from its smallest value to its largest. Returns
    /// `None` if the range is empty or a histogram does not fit.
    pub(super) fn from_histograms(
        non_negative: &Histogram<u64>,
        negative: Option<&Histogram<u64>>,
        sum: i128,
        range: RangeInclusive<i64>,
    ) -> Option<Self> {
        let mut this = Self {
            sum: sum.clamp(-1 << 110, 1 << 110),
            min: *range.start(),
            max: *range.end(),
            ..Self::default()
        };
        this.non_negative.add(non_negative).ok()?;
        if let Some(negative) = negative {
            this.negative.add(negative).ok()?;
        }
        (!range.is_empty()).then_some(this)
    }

    /// Estimates the minimum, mean and maximum from the histograms alone, so that stored figures can be checked against
    /// them.
    pub(super) fn min_mean_max_of_histograms(&self) -> [f64; 3] {
        let sum = |side: &Histogram<u64>| side.mean() * side.len() as f64;
        let mean = (sum(&self.non_negative) - sum(&self.negative)) / self.count() as f64;
        [self.bucket(1) as f64, mean, self.bucket(self.count()) as f64].map(|value| value / PER_UNIT)
    }

    /// The distribution of the absolute values.
    pub fn sizes(&self) -> Self {
        let mut sizes = Self { non_negative: self.non_negative.clone(), ..Self::default() };
        sizes.non_negative.add(&self.negative).expect("the histogram grows to fit");
        sizes.sum = (sizes.non_negative.mean() * sizes.non_negative.len() as f64) as i128;
        sizes.max = self.max.saturating_abs().max(self.min.saturating_abs());
        sizes.min = (sizes.non_negative.min() as i64).min(sizes.max);
        sizes
    }

    /// The middle of the bucket that holds the value of this rank, in millionths. The smallest value has rank 1.
    fn bucket(&self, rank: u64) -> i64 {
        match rank.checked_sub(self.negative.len() + 1) {
            Some(above) => at_rank(&self.non_negative, above + 1),
            None => -at_rank(&self.negative, self.negative.len() + 1 - rank),
        }
    }

    /// The value of this rank, in the displayed unit. The smallest value has rank 1. The distribution must not be
    /// empty.
    pub fn ranked(&self, rank: u64) -> f64 {
        self.bucket(rank.clamp(1, self.count())).clamp(self.min, self.max) as f64 / PER_UNIT
    }

    /// The value that `share` of all values do not exceed, by nearest rank. `share` is from 0 to 1.
    pub fn quantile(&self, share: f64) -> f64 {
        self.ranked((self.count() as f64 * share - 1e-9).ceil() as u64)
    }

    /// Counts the values in each of `count` equal parts of `range`, which is in the displayed unit. A value outside the
    /// range counts in the nearest part.
    pub fn bins(&self, range: &RangeInclusive<f64>, count: usize) -> Vec<u64> {
        let mut bins = vec![0; count];
        for (side, sign) in [(&self.non_negative, 1.0), (&self.negative, -1.0)] {
            for bucket in side.iter_recorded() {
                let value = sign * side.median_equivalent(bucket.value_iterated_to()) as f64 / PER_UNIT;
                let place = (value - range.start()) / (range.end() - range.start()) * count as f64;
                bins[(place as usize).min(count - 1)] += bucket.count_at_value();
            }
        }
        bins
    }

    /// The distribution's statistics. `None` if it has no values.
    pub fn stats(&self) -> Option<Stats> {
        let count = self.count();
        let percentile = |percent: u64| self.ranked(count.saturating_mul(percent).div_ceil(100));
        (count > 0).then(|| Stats {
            count,
            mean: self.sum as f64 / count as f64 / PER_UNIT,
            min: self.min as f64 / PER_UNIT,
            p50: percentile(50),
            p95: percentile(95),
            p99: percentile(99),
            max: self.max as f64 / PER_UNIT,
        })
    }
}

/// Returns the midpoint of the histogram bucket that holds the `rank`th smallest value. The smallest value has rank 1.
fn at_rank(histogram: &Histogram<u64>, rank: u64) -> i64 {
    let quantile = (rank as f64 - 0.5) / histogram.len() as f64;
    histogram.median_equivalent(histogram.value_at_quantile(quantile)) as i64
}

/// Returns the statistics that a [`Distribution`] of `values` would have, without making one.
pub fn stats_of(values: &[i64]) -> Option<Stats> {
    static BUCKETS: LazyLock<Distribution> = LazyLock::new(Distribution::default);
    let mut values: Vec<_> = values.iter().map(|&value| value.clamp(-LARGEST, LARGEST)).collect();
    let (min, max) = (*values.iter().min()?, *values.iter().max()?);
    let count = values.len();
    let sum: i128 = values.iter().map(|&value| i128::from(value)).sum();
    // Each selection leaves the larger values behind its own place, so the next one need look only there.
    let mut start = 0;
    let [p50, p95, p99] = [50, 95, 99].map(|percent| {
        let place = (count * percent).div_ceil(100) - 1;
        let value = *values[start..].select_nth_unstable(place - start).1;
        start = place;
        let middle_of_bucket = BUCKETS.non_negative.median_equivalent(value.unsigned_abs()) as i64;
        (middle_of_bucket * value.signum()).clamp(min, max) as f64 / PER_UNIT
    });
    let mean = sum as f64 / count as f64 / PER_UNIT;
    Some(Stats {
        count: count as u64,
        mean,
        min: min as f64 / PER_UNIT,
        p50,
        p95,
        p99,
        max: max as f64 / PER_UNIT,
    })
}
