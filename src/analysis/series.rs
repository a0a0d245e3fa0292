//! A plotted quantity, kept at several resolutions so that any view costs about the same to draw.
//! Every resolution keeps minima and maxima, never means: a spike has to survive zooming out.

use std::collections::VecDeque;
use std::ops::Range;

/// The number of resolutions at which a series is kept.
const LEVELS: usize = 6;
/// How many buckets of one level make up a bucket of the next coarser level.
const FAN_IN: u64 = 8;
/// The most buckets that each level keeps. At 60 values a second, the finest level then reaches back 18 minutes, and
/// the next one 2 hours.
const MAX_BUCKETS: usize = 1 << 16;

/// The smallest and largest value of a series, from `time` (in seconds) until the next bucket begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    pub time: f64,
    pub min: f32,
    pub max: f32,
}

impl Bucket {
    fn widen(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// The values of one plotted line over time.
#[derive(Default)]
pub struct Series {
    /// The buckets at each resolution, finest first. The finest level has one bucket for each value.
    levels: [VecDeque<Bucket>; LEVELS],
    /// The number of values pushed so far.
    count: u64,
}

impl Series {
    /// Appends a value at `time`, in seconds. A time before the previous value's is moved up to it.
    pub fn push(&mut self, time: f64, value: f64) {
        let time = self.last().map_or(time, |last| last.time.max(time));
        let new = Bucket { time, min: value as f32, max: value as f32 };
        // The value begins a new bucket on each level whose bucket size divides the count. `FAN_IN` is a power of two.
        let highest_to_begin = (self.count.trailing_zeros() / FAN_IN.ilog2()) as usize;
        for (level, buckets) in self.levels.iter_mut().enumerate() {
            match buckets.back_mut() {
                Some(last) if level > highest_to_begin => last.widen(new),
                _ => {
                    if buckets.len() == MAX_BUCKETS {
                        buckets.pop_front();
                    }
                    buckets.push_back(new);
                }
            }
        }
        self.count += 1;
    }

    /// The newest value of the series.
    pub fn last(&self) -> Option<Bucket> {
        self.levels[0].back().copied()
    }

    /// Returns the buckets to draw for the time `range`, in seconds, on a plot that is `columns` columns wide. There is
    /// at most about one for each column, and one more on each side so that the line reaches the edges.
    pub fn view(&self, range: Range<f64>, columns: usize) -> Vec<Bucket> {
        let within = |buckets: &VecDeque<Bucket>| {
            let before = |time: f64| buckets.partition_point(|bucket| bucket.time < time);
            before(range.start).saturating_sub(1)..(before(range.end) + 1).min(buckets.len())
        };
        let covers_range_cheaply = |buckets: &&VecDeque<Bucket>| {
            (buckets.len() < MAX_BUCKETS || buckets[0].time <= range.start)
                && within(buckets).len() <= columns * FAN_IN as usize
        };
        let buckets = self.levels.iter().find(covers_range_cheaply).unwrap_or(&self.levels[LEVELS - 1]);
        // Columns are fixed in time, or the line would shimmer as it scrolls.
        let column = |bucket: &Bucket| (bucket.time * columns as f64 / (range.end - range.start)).floor();
        let mut view: Vec<Bucket> = Vec::new();
        for bucket in buckets.range(within(buckets)) {
            match view.last_mut() {
                Some(last) if column(last) == column(bucket) => last.widen(*bucket),
                _ => view.push(*bucket),
            }
        }
        view
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_spike_in_three_hours_shows_at_every_zoom() {
        let mut series = Series::default();
        (0..648_000).for_each(|n| series.push(f64::from(n) / 60.0, if n == 60_001 { 99.0 } else { 16.0 }));
        for range in [0.0..10_800.0, 900.0..1_100.0, 999.0..1_001.0] {
            let view = series.view(range, 500);
            assert!(view.len() <= 503);
            assert_eq!(view.iter().filter(|bucket| bucket.max == 99.0).count(), 1);
        }
        assert_eq!(series.view(10_000.0..10_001.0, 500).len(), 62);
    }
}
