//! How much a figure would differ in another run of the same set-up, judged from one run.
//!
//! Neighbouring values are alike: losses come in bursts, and one stall makes many fast ticks. So the run is cut
//! into stretches, and the noise is read from how much those differ (the method of batch means).

use crate::analysis::{Distribution, Stats};
use crate::units::{Span, Time};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

/// There are from half this many stretches to this many.
const STRETCHES: usize = 40;
const VALUES_KEPT: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    #[serde(deserialize_with = "amount")]
    pub value: f64,
    /// Its standard error.
    #[serde(deserialize_with = "amount")]
    pub noise: f64,
    /// What it is a share of: gaps, datagrams or seconds.
    #[serde(deserialize_with = "amount")]
    pub out_of: f64,
}

/// With `nan` or `inf` here, any run would pass the gate.
fn amount<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let value = f64::deserialize(input)?;
    (value.is_finite() && value >= 0.0)
        .then_some(value)
        .ok_or_else(|| D::Error::custom(format!("{value} is not a figure that a run can give")))
}

/// Parts and wholes, added up by stretch.
pub struct Windows {
    start: Option<Time>,
    width: Span,
    sums: Vec<[f64; 2]>,
}

impl Default for Windows {
    fn default() -> Self {
        Self { start: None, width: Span::millis(100), sums: Vec::new() }
    }
}

impl Windows {
    pub fn add(&mut self, time: Time, part: f64, whole: f64) {
        let since = (time - *self.start.get_or_insert(time)).max(Span::ZERO);
        while since.0 / self.width.0 >= STRETCHES as i64 {
            self.width = self.width * 2;
            let join = |pair: &[[f64; 2]]| [0, 1].map(|index| pair.iter().map(|sums| sums[index]).sum());
            self.sums = self.sums.chunks(2).map(join).collect();
        }
        let index = (since.0 / self.width.0) as usize;
        self.sums.resize(self.sums.len().max(index + 1), [0.0; 2]);
        self.sums[index] = [self.sums[index][0] + part, self.sums[index][1] + whole];
    }

    fn totals(&self) -> [f64; 2] {
        [0, 1].map(|index| self.sums.iter().map(|sums| sums[index]).sum())
    }

    pub fn share(&self) -> Option<f64> {
        let [part, whole] = self.totals();
        (whole > 0.0).then(|| part / whole)
    }

    /// `value` with the noise of these parts over these wholes.
    pub fn estimate(&self, value: f64) -> Estimate {
        let [part, out_of] = self.totals();
        if out_of <= 0.0 {
            return Estimate { value, noise: 0.0, out_of: 0.0 };
        }
        let squares: f64 = self.sums.iter().map(|sums| (sums[0] - sums[1] * part / out_of).powi(2)).sum();
        let count = self.sums.len().max(2) as f64;
        let noise = (squares * count / (count - 1.0)).sqrt() / out_of;
        Estimate { value, noise: (noise * 1e6).round() / 1e6, out_of: (out_of * 1e3).round() / 1e3 }
    }
}

/// A distribution, and how far it can be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// How many independent values would say as much.
    pub independent: u64,
    #[serde(flatten)]
    pub distribution: Distribution,
}

impl Spread {
    /// Of values in millionths, in the order that they came.
    pub fn of(values: impl IntoIterator<Item = i64>) -> Option<Self> {
        let mut sequence = Sequence::default();
        values.into_iter().for_each(|value| sequence.add(value));
        sequence.finish()
    }

    pub fn stats(&self) -> Stats {
        self.distribution.stats().unwrap_or_default()
    }

    /// Takes in another run.
    pub fn add(&mut self, other: &Self) {
        self.independent = self.independent.saturating_add(other.independent);
        self.distribution.add(&other.distribution);
    }
}

/// A distribution in the making, with every nth of its values in order.
#[derive(Default)]
pub struct Sequence {
    distribution: Distribution,
    kept: Vec<i64>,
    /// Of `kept`.
    halvings: u32,
}

impl Sequence {
    pub fn add(&mut self, value: i64) {
        if self.kept.len() == VALUES_KEPT {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        if self.distribution.count().trailing_zeros() >= self.halvings {
            self.kept.push(value);
        }
        self.distribution.record(value);
    }

    /// The count of independent values is the least that the median or either tail gives.
    pub fn finish(self) -> Option<Spread> {
        let (count, mut sorted) = (self.kept.len(), self.kept.clone());
        sorted.sort_unstable();
        let worth = |percent: usize| {
            let limit = *sorted.get(count * percent / 100)?;
            let is_beyond = |value: &&i64| if percent < 50 { **value < limit } else { **value > limit };
            let share = self.kept.iter().filter(is_beyond).count() as f64 / count as f64;
            let excess = |stretch: &[i64]| {
                stretch.iter().filter(is_beyond).count() as f64 - share * stretch.len() as f64
            };
            let squares: f64 =
                self.kept.chunks(count.div_ceil(STRETCHES / 2)).map(|each| excess(each).powi(2)).sum();
            (squares > 0.0).then(|| (share * (1.0 - share) * (count * count) as f64 / squares) as u64)
        };
        let independent = [1, 50, 95, 99].into_iter().filter_map(worth).fold(count as u64, u64::min).max(1);
        (count > 0).then_some(Spread { independent, distribution: self.distribution })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, Random};

    #[test]
    fn values_that_come_in_runs_count_for_fewer() {
        let mut random = Random::new(1, Purpose::Commands(0));
        let values: Vec<_> = (0..4_000).map(|_| (random.uniform() * 1e7) as i64).collect();
        let in_runs = values[..200].iter().flat_map(|&value| [value; 20]);
        assert!((1_500..=4_000).contains(&Spread::of(values.iter().copied()).unwrap().independent));
        assert!((75..=300).contains(&Spread::of(in_runs).unwrap().independent));
    }

    #[test]
    fn the_noise_of_independent_losses_is_the_binomial_one() {
        let (mut random, mut windows) = (Random::new(1, Purpose::Commands(0)), Windows::default());
        (0..10_000).for_each(|n| windows.add(Time(n * 20_000_000), f64::from(random.uniform() < 0.1), 1.0));
        assert!((windows.estimate(0.1).noise / 0.003 - 1.0).abs() < 0.3);
    }
}
