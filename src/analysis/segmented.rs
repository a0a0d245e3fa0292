//! The values of one metric on one peer, for the whole run and for each of its segments.

use super::distribution::{Distribution, Stats, stats_of};

/// The most values that are kept in a plain list. A short run then needs no histogram, which takes longer to set up and
/// to search than the run takes to simulate.
const MOST_LISTED: usize = 16_384;

/// The values of one metric on one peer, divided into segments. A finished segment keeps only its statistics, so a run
/// with many changes of settings takes little memory.
#[derive(Default)]
pub struct SegmentedDistribution {
    /// The statistics of each finished segment. `None` for a segment without values.
    finished: Vec<Option<Stats>>,
    /// The values of all finished segments, for the statistics of the whole run.
    finished_together: Option<Distribution>,
    /// The values of the current segment, until they are too many.
    listed: Vec<i64>,
    /// The values of the current segment, once they are too many for `listed`.
    current: Option<Distribution>,
}

impl SegmentedDistribution {
    /// Adds a value to `segment`, which finishes all earlier segments. A value for a segment that is already finished
    /// goes to the current one.
    pub fn record(&mut self, segment: usize, millionths: i64) {
        if segment > self.finished.len() {
            self.finish_segments_before(segment);
        }
        match &mut self.current {
            Some(current) => current.record(millionths),
            None => {
                self.listed.push(millionths);
                if self.listed.len() == MOST_LISTED {
                    self.current = Some(self.with_current(Distribution::default()));
                    self.listed = Vec::new();
                }
            }
        }
    }

    fn finish_segments_before(&mut self, segment: usize) {
        self.finished.push(self.current_stats());
        self.finished.resize(segment, None);
        let earlier = self.finished_together.take().unwrap_or_default();
        self.finished_together = Some(self.with_current(earlier));
        self.listed.clear();
        self.current = None;
    }

    /// Adds the values of the current segment to `others`.
    fn with_current(&self, mut others: Distribution) -> Distribution {
        self.listed.iter().for_each(|&value| others.record(value));
        if let Some(current) = &self.current {
            others.add(current);
        }
        others
    }

    fn current_stats(&self) -> Option<Stats> {
        self.current.as_ref().map_or_else(|| stats_of(&self.listed), Distribution::stats)
    }

    /// The statistics of `segment`, or of the whole run if that is `None`. Returns `None` if there are no values.
    pub fn stats(&self, segment: Option<usize>) -> Option<Stats> {
        match (segment, &self.finished_together) {
            (Some(segment), _) if segment != self.finished.len() => *self.finished.get(segment)?,
            (None, Some(finished)) => self.with_current(finished.clone()).stats(),
            _ => self.current_stats(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn percentiles_are_the_nearest_rank_within_a_thousandth(
            mut values in prop::collection::vec(
                (-1000..1000_i64, 0..8_u32).prop_map(|(n, e)| n * 11_i64.pow(e)),
                1..300,
            ),
        ) {
            let mut metric = SegmentedDistribution::default();
            values.iter().enumerate().for_each(|(index, &value)| metric.record(index / 100, value));
            let mut plain = Distribution::default();
            values.iter().for_each(|&value| plain.record(value));
            prop_assert_eq!((stats_of(&values), metric.stats(None)), (plain.stats(), plain.stats()));
            values.sort();
            let stats = metric.stats(None).unwrap();
            prop_assert_eq!((stats.count, stats.min), (values.len() as u64, values[0] as f64 / 1e6));
            for (percent, found) in [(50, stats.p50), (95, stats.p95), (99, stats.p99), (100, stats.max)] {
                let exact = values[(values.len() * percent).div_ceil(100) - 1] as f64 / 1e6;
                prop_assert!((found - exact).abs() <= exact.abs() * 0.001, "p{percent}: {found} for {exact}");
            }
        }
    }

    #[test]
    fn no_value_is_lost_when_the_list_becomes_a_histogram() {
        let mut metric = SegmentedDistribution::default();
        let values: Vec<_> = (0..3 * MOST_LISTED as i64 + 7).map(|index| index * 977).collect();
        values.iter().for_each(|&value| metric.record(0, value));
        assert_eq!([metric.stats(Some(0)), metric.stats(None)], [stats_of(&values); 2]);
    }

    #[test]
    fn a_segment_without_values_has_no_figures() {
        let mut metric = SegmentedDistribution::default();
        metric.record(0, 1_000_000);
        metric.record(2, 3_000_000);
        let means = [0, 1, 2, 3].map(|segment| metric.stats(Some(segment)).map(|stats| stats.mean));
        assert_eq!(means, [Some(1.0), None, Some(3.0), None]);
    }
}
