//! Checks a frame log against its own clock. If the intervals do not add up to the time that passed, rows are missing,
//! sampled or repeated, and the log's figures are not those of the game.

use super::log::{Data, Log};
use super::stamp::{seconds_between, time_of_day};
use super::table;

/// How many steps of a clock are examined to find its unit.
const STEPS_FOR_THE_UNIT: usize = 10_000;
/// The ticks in a millisecond of Windows' performance counter on nearly every PC since Windows 10.
const USUAL_COUNTER_TICKS_PER_MS: f64 = 1e4;
/// The share by which intervals and clock may differ without any gap to show for it, since both are rounded.
const ROUNDING_SHARE: f64 = 0.01;

/// What one unit of a log's clock stands for.
#[derive(Clone, Copy)]
pub(super) enum ClockUnit {
    /// This many milliseconds.
    Ms(f64),
    /// A second, millisecond, microsecond or nanosecond. The log does not say which.
    Unstated,
    /// A tick of a performance counter, whose frequency the log does not state.
    Counter,
}

/// The readings of a log's clock, one for each frame interval.
pub(super) struct Clock {
    name: String,
    unit: ClockUnit,
    readings: Vec<Option<f64>>,
    is_time_of_day: bool,
}

/// One step of the clock, from a row to the next.
struct Step {
    /// The length of the step, in the clock's unit.
    length: f64,
    /// The intervals of both rows, in milliseconds. Some tools stamp a frame's start and others its end, so either may
    /// be the one that the step measures.
    intervals_ms: [f64; 2],
}

/// The length of a log by its intervals and by its clock.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub(super) frames_ms: f64,
    pub(super) clock_ms: f64,
    /// How far the two may differ in a log that has every frame.
    pub(super) allowed_ms: f64,
}

/// Parses a cell of a clock column: a number, or a date and time, which gives seconds.
pub(super) fn reading(cell: &str) -> Option<f64> {
    time_of_day(cell).map(|(_, seconds)| seconds).or_else(|| table::number(cell))
}

impl Clock {
    pub(super) fn new(name: &str, unit: ClockUnit) -> Self {
        Self { name: name.into(), unit, readings: Vec::new(), is_time_of_day: false }
    }

    /// Adds the clock's cell in the row of the next interval.
    pub(super) fn push(&mut self, cell: Option<&str>) {
        self.is_time_of_day |= cell.is_some_and(|cell| cell.contains(':'));
        self.readings.push(cell.and_then(reading));
    }

    /// Keeps the readings for which `keep` is true, when the intervals of other rows turn out to be unusable.
    pub(super) fn retain(&mut self, mut keep: impl Iterator<Item = bool>) {
        self.readings.retain(|_| keep.next().unwrap_or(false));
    }

    /// Returns the mean time from one row to the next, if the clock's unit is known.
    pub(super) fn mean_step_ms(&self) -> Option<f64> {
        let ms_per_unit = match self.unit {
            _ if self.is_time_of_day => 1e3,
            ClockUnit::Ms(ms) => ms,
            // The size of a time since 1970 shows its unit.
            ClockUnit::Unstated => {
                let first = self.readings.iter().flatten().next()?;
                [1e3, 1.0, 1e-3, 1e-6].into_iter().find(|ms| (1e12..4e12).contains(&(first * ms)))?
            }
            ClockUnit::Counter => return None,
        };
        let lengths = self.readings.windows(2).filter_map(|readings| self.step_length(readings));
        let mean = lengths.clone().sum::<f64>() * ms_per_unit / lengths.count() as f64;
        (0.01..3.6e6).contains(&mean).then_some(mean)
    }

    /// Returns how far the clock went on between two `readings`.
    fn step_length(&self, readings: &[Option<f64>]) -> Option<f64> {
        let (earlier, later) = readings[0].zip(readings[1])?;
        Some(if self.is_time_of_day { seconds_between(earlier, later) } else { later - earlier })
    }

    fn steps<'a>(&'a self, log: &'a Log) -> impl Iterator<Item = Step> + Clone {
        let intervals = if let Data::Frames(intervals) = &log.data { intervals.as_slice() } else { &[] };
        self.readings.windows(2).zip(intervals.windows(2)).filter_map(|(readings, intervals)| {
            let length = self.step_length(readings)?;
            Some(Step { length, intervals_ms: [intervals[0].as_ms(), intervals[1].as_ms()] })
        })
    }

    /// Returns the clock's units in a millisecond of intervals, if most rows agree on that to 1%.
    fn steady_rate(&self, log: &Log) -> Option<f64> {
        let of_row = |row: usize| {
            let steps = self.steps(log).take(STEPS_FOR_THE_UNIT);
            let mut rates: Vec<_> = steps.map(|step| step.length / step.intervals_ms[row]).collect();
            rates.sort_by(f64::total_cmp);
            let median = *rates.get(rates.len() / 2)?;
            let agreeing = rates.iter().filter(|&rate| (rate / median - 1.0).abs() < 0.01).count();
            (agreeing * 2 > rates.len()).then_some((agreeing, median))
        };
        (0..2).filter_map(of_row).max_by_key(|&(agreeing, _)| agreeing).map(|(_, rate)| rate)
    }

    /// Returns the milliseconds in one unit of the clock. `overall_rate` is its units in a millisecond of intervals.
    fn ms_per_unit(&self, log: &Log, overall_rate: f64) -> f64 {
        match self.unit {
            _ if self.is_time_of_day => 1e3,
            // A column that is off by exactly a thousand has the wrong unit in its name.
            ClockUnit::Ms(stated) => [stated * 1e3, stated / 1e3]
                .into_iter()
                .find(|other| (overall_rate * other - 1.0).abs() < 0.02)
                .unwrap_or(stated),
            ClockUnit::Unstated => {
                [1e-6, 1e-3, 1.0].into_iter().find(|ms| overall_rate * ms >= 0.3).unwrap_or(1e3)
            }
            ClockUnit::Counter => {
                let is_sampled = |rate: &f64| {
                    let rows = rate / USUAL_COUNTER_TICKS_PER_MS;
                    (1.5..100.0).contains(&rows) && (rows - rows.round()).abs() < 0.01
                };
                1.0 / self
                    .steady_rate(log)
                    .filter(|rate| !is_sampled(rate))
                    .unwrap_or(USUAL_COUNTER_TICKS_PER_MS)
            }
        }
    }

    /// Adds up the intervals of `log` and the steps of the clock. Returns `None` if the clock never goes on.
    fn totals(&self, log: &Log) -> Option<Totals> {
        let forward = self.steps(log).filter(|step| step.length >= 0.0);
        let length: f64 = forward.clone().map(|step| step.length).sum();
        if length <= 0.0 || !length.is_finite() {
            return None;
        }
        let sums = [0, 1].map(|row| forward.clone().map(|step| step.intervals_ms[row]).sum::<f64>());
        let ms_per_unit = self.ms_per_unit(log, length / sums[1]);
        let clock_ms = length * ms_per_unit;
        let frames_ms =
            if (sums[0] - clock_ms).abs() < (sums[1] - clock_ms).abs() { sums[0] } else { sums[1] };
        // A clock that stands still between some rows is coarser than a frame, and may be off by its least step.
        let is_coarse = forward.clone().any(|step| step.length == 0.0);
        let lengths = forward.clone().map(|step| step.length).filter(|&length| length > 0.0);
        let resolution_ms = if is_coarse { lengths.fold(length, f64::min) * ms_per_unit } else { 0.0 };
        let noise_ms = 0.6 * log.frame_interval_ms?.p50 + resolution_ms;
        let gaps_ms: f64 = forward
            .map(|step| step.length * ms_per_unit - step.intervals_ms[0].max(step.intervals_ms[1]))
            .filter(|&excess| excess > noise_ms)
            .sum();
        // A late stamp makes one step long and the next short. A gap counts only if the time is never made up.
        let has_gaps = gaps_ms > 0.0 && clock_ms - frames_ms > gaps_ms / 2.0;
        let allowed_ms = if has_gaps { noise_ms } else { noise_ms.max(clock_ms * ROUNDING_SHARE) };
        Some(Totals { frames_ms, clock_ms, allowed_ms })
    }

    /// Compares the intervals of `log` with this clock, and warns if they disagree. `remedy` says how to log every
    /// frame.
    pub(super) fn check(&self, log: &mut Log, remedy: &str) {
        if let Some(totals) = self.totals(log) {
            log.compare_with_clock(&self.name, totals, remedy);
        }
        let steps_back = self.steps(log).filter(|step| step.length < 0.0).count();
        if steps_back > 0 {
            log.warnings.push(format!(
                "its clock, {}, goes back after {steps_back} of its rows, so it holds several recordings or its rows \
                 are out of order",
                self.name
            ));
        }
    }
}

impl Log {
    /// Records how the frames compare with the clock called `name`, and warns if they differ by more than is allowed.
    pub(super) fn compare_with_clock(&mut self, name: &str, totals: Totals, remedy: &str) {
        let Totals { frames_ms, clock_ms, allowed_ms } = totals;
        let share = frames_ms / clock_ms;
        self.clock_share = Some(share);
        let finding = if clock_ms - frames_ms > allowed_ms {
            format!("rows are missing or sampled, and it misses hitches; {remedy}")
        } else if frames_ms - clock_ms > allowed_ms {
            "rows are repeated, or the column is not the time from one frame to the next".into()
        } else {
            return;
        };
        self.warnings.push(format!(
            "its intervals add up to {frames_ms:.0} ms, which is {:.1}% of the {clock_ms:.0} ms on its clock, {name}. \
             So {finding}",
            share * 100.0
        ));
    }
}
