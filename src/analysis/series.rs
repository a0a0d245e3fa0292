//! A plotted quantity, kept at several resolutions so that any view costs about the same to draw.
//! Every resolution keeps minima and maxima, never means: a spike has to survive zooming out.

use std::collections::VecDeque;
use std::ops::Range;

const LEVELS: usize = 6;
/// A bucket holds this many of the level below.
const FAN: u64 = 8;
/// For each level. At 60 values a second the finest reaches back 18 minutes, and the next 2 hours.
const KEPT: usize = 1 << 16;

/// The least and the greatest value from `time` to the next bucket. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    pub time: f64,
    pub min: f32,
    pub max: f32,
}

impl Bucket {
    fn widen(&mut self, other: Self) {
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
    }
}

#[derive(Default)]
pub struct Series {
    levels: [VecDeque<Bucket>; LEVELS],
    count: u64,
}

impl Series {
    pub fn push(&mut self, time: f64, value: f64) {
        let time = self.last().map_or(time, |last| last.time.max(time));
        let new = Bucket { time, min: value as f32, max: value as f32 };
        for (level, buckets) in self.levels.iter_mut().enumerate() {
            match buckets.back_mut() {
                Some(last) if !self.count.is_multiple_of(FAN.pow(level as u32)) => last.widen(new),
                _ => {
                    if buckets.len() == KEPT {
                        buckets.pop_front();
                    }
                    buckets.push_back(new);
                }
            }
        }
        self.count += 1;
    }

    pub fn last(&self) -> Option<Bucket> {
        self.levels[0].back().copied()
    }

    /// At most about `columns` buckets for this range, with one more on each side to draw lines to.
    pub fn view(&self, range: Range<f64>, columns: usize) -> Vec<Bucket> {
        let within = |buckets: &VecDeque<Bucket>| {
            let before = |time: f64| buckets.partition_point(|bucket| bucket.time < time);
            before(range.start).saturating_sub(1)..(before(range.end) + 1).min(buckets.len())
        };
        let serves = |buckets: &&VecDeque<Bucket>| {
            (buckets.len() < KEPT || buckets[0].time <= range.start)
                && within(buckets).len() <= columns * FAN as usize
        };
        let buckets = self.levels.iter().find(serves).unwrap_or(&self.levels[LEVELS - 1]);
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
