//! A recorded sequence of times that a model plays back, round and round: delays, lateness, or the gaps
//! between frames. Playing it in order keeps what a distribution would lose: bursts, runs and periods.

use crate::packed;
use crate::units::{Span, Spelt, Time};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

pub const MAX_VALUES: usize = 4_000_000;

/// Values that are spread evenly over `length`. One may be missing, as for a lost datagram.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Trace {
    length: Span,
    step: Span,
    /// In steps, plus 1. A missing value is 0.
    values: Arc<[u32]>,
}

/// `packed` is the values in postcard's encoding, deflated.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    length: Spelt,
    step: Spelt,
    packed: String,
}

impl From<Trace> for Stored {
    fn from(trace: Trace) -> Self {
        let bytes = postcard::to_stdvec(&trace.values[..]).expect("numbers are plain data");
        let packed = packed::to_text(&packed::deflate(&bytes));
        Self { length: Spelt(trace.length), step: Spelt(trace.step), packed }
    }
}

impl TryFrom<Stored> for Trace {
    type Error = &'static str;

    fn try_from(
        Stored { length: Spelt(length), step: Spelt(step), packed }: Stored,
    ) -> Result<Self, Self::Error> {
        let bytes = packed::from_text(&packed).and_then(|bytes| packed::inflate(&bytes));
        let values: Vec<u32> = bytes
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .ok_or("its packed values are damaged")?;
        let is_possible = (1..=MAX_VALUES).contains(&values.len())
            && (Span::micros(1)..=Span::YEAR).contains(&length)
            && (Span::micros(1)..=Span::secs(60)).contains(&step);
        if is_possible { Ok(Self { length, step, values: values.into() }) } else { Err("it is out of range") }
    }
}

impl Trace {
    /// Values are rounded to a multiple of `step`. `None` if there are none, or too many.
    pub fn new(length: Span, step: Span, values: impl IntoIterator<Item = Option<Span>>) -> Option<Self> {
        let steps =
            |value: Span| ((value + step / 2).0 / step.0).clamp(0, i64::from(u32::MAX) - 1) as u32 + 1;
        let values: Arc<[u32]> = values.into_iter().map(|value| value.map_or(0, steps)).collect();
        let length = length.clamp(Span::micros(1), Span::YEAR);
        (1..=MAX_VALUES).contains(&values.len()).then_some(Self { length, step, values })
    }

    /// With a round step, of at least `least`, that is under a hundredth of the values' spread.
    pub fn fitted(length: Span, least: Span, values: &[Option<Span>]) -> Option<Self> {
        let mut sorted: Vec<_> = values.iter().flatten().copied().collect();
        sorted.sort_unstable();
        let spread = sorted.get(sorted.len() * 9 / 10).map_or(Span::ZERO, |&high| high - sorted[0]);
        let steps = [20, 50, 100, 200, 500, 1_000].map(Span::micros);
        let step = steps.into_iter().rfind(|&step| step * 100 <= spread).unwrap_or(least).max(least);
        Self::new(length, step, values.iter().copied())
    }

    pub fn length(&self) -> Span {
        self.length
    }

    /// How long each value holds.
    pub fn period(&self) -> Span {
        self.length / self.values.len() as i64
    }

    fn value(&self, index: usize) -> Option<Span> {
        self.values[index].checked_sub(1).map(|steps| self.step * steps.into())
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Option<Span>> + Clone {
        (0..self.values.len()).map(|index| self.value(index))
    }

    /// By nearest rank, of the values that are not missing.
    pub fn percentile(&self, percent: usize) -> Option<Span> {
        let mut values: Vec<_> = self.values().flatten().collect();
        let rank = (values.len() * percent).div_ceil(100).checked_sub(1)?;
        Some(*values.select_nth_unstable(rank).1)
    }

    /// The value that holds at `time` of a run with this seed.
    pub fn at(&self, seed: u64, time: Time) -> Option<Span> {
        let place = (time + start(seed, self.length)).0.rem_euclid(self.length.0);
        self.value((i128::from(place) * self.values.len() as i128 / i128::from(self.length.0)) as usize)
    }

    /// A part of it, from 0 to 1. It has at least one value.
    pub fn part(&self, part: Range<f64>) -> Self {
        let count = self.values.len();
        let first = ((count as f64 * part.start) as usize).min(count - 1);
        let values = &self.values[first..((count as f64 * part.end) as usize).clamp(first + 1, count)];
        let length = self.length.scaled(part.end - part.start).max(Span::micros(1));
        Self { length, step: self.step, values: values.into() }
    }
}

/// Where a run with this seed begins. Seed 1 begins at the beginning, and each later one as far from the
/// earlier ones as can be. Traces of one length stay in step, so what struck them together does again.
fn start(seed: u64, length: Span) -> Span {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    Span(((i128::from(seed.wrapping_sub(1).wrapping_mul(GOLDEN)) * i128::from(length.0)) >> 64) as i64)
}

/// The instants that a trace of gaps leads to, without end.
pub struct Beats {
    /// From the start of a round. The last is the length of one.
    ends: Vec<Span>,
    start: Span,
}

impl Beats {
    pub fn new(gaps: &Trace, seed: u64) -> Self {
        let mut sum = Span::ZERO;
        let end = |gap: Option<Span>| {
            sum += gap.unwrap_or_default();
            sum.min(Span::YEAR)
        };
        let mut ends: Vec<_> = gaps.values().map(end).collect();
        let last = ends.len() - 1;
        ends[last] = ends[last].max(Span::micros(1) * ends.len() as i64);
        Self { start: start(seed, ends[last]), ends }
    }

    fn round(&self) -> Span {
        self.ends[self.ends.len() - 1]
    }

    /// The number of the first instant at or after `time`.
    pub fn first_from(&self, time: Time) -> u64 {
        let place = ((time + self.start).0 - 1).max(0);
        let within = self.ends.partition_point(|end| end.0 <= place % self.round().0);
        (place / self.round().0) as u64 * self.ends.len() as u64 + within as u64
    }

    pub fn time_of(&self, number: u64) -> Time {
        let count = self.ends.len() as u64;
        Time::after_start(
            self.round() * (number / count) as i64 + self.ends[(number % count) as usize] - self.start,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(values: &[i64]) -> Trace {
        let values = values.iter().map(|&ms| (ms >= 0).then_some(Span::millis(ms)));
        Trace::new(Span::millis(40), Span::millis(1), values).unwrap()
    }

    #[test]
    fn it_plays_in_order_and_loops_and_reads_back_as_stored() {
        let trace = millis(&[5, -1, 0, 300]);
        let played = [0, 9, 10, 25, 39, 41].map(|ms| trace.at(1, Time(ms * 1_000_000)).map(Span::as_ms));
        assert_eq!(played, [Some(5.0), Some(5.0), None, Some(0.0), Some(300.0), Some(5.0)]);
        assert_eq!(trace.at(2, Time::ZERO), Some(Span::ZERO), "another seed begins elsewhere");
        let text = toml::to_string(&trace).unwrap();
        assert_eq!(toml::from_str::<Trace>(&text).unwrap(), trace);
        assert!(toml::from_str::<Trace>(&text.replace("eN", "eM")).is_err());
    }

    #[test]
    fn instants_may_coincide_and_go_on_past_the_end() {
        let beats = Beats::new(&millis(&[2, 0, 5]), 1);
        let first = beats.first_from(Time(2_000_000));
        let times: Vec<_> = (first..first + 5).map(|number| beats.time_of(number).0 / 1_000_000).collect();
        assert_eq!(times, [2, 2, 7, 9, 9]);
        assert_eq!([7_000_000, 7_000_001].map(|ns| beats.first_from(Time(ns))), [2, 3]);
    }
}
