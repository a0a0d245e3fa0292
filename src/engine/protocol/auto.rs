//! `delay_ticks = "auto"`: works out the command delay that one peer asks for. The host uses the largest request.
//!
//! A tick's *need* is the time from when this peer sealed it until every other peer's commands for it had arrived. That
//! does not depend on the delay in force, so it shows how far to raise the delay even while the game stalls. Only the
//! worst need in each quarter-second *bucket* is kept, so that an outage counts once however many ticks it held up.
//!
//! A client of a server sizes an automatic buffer in the same way, from how late each tick arrives.

use crate::model::event::QUEUE_CAPACITY;
use crate::model::settings::DELAY_TICKS;
use crate::model::units::{Span, Tick, Time};
use std::collections::VecDeque;

/// The length of one bucket, a period from which only the longest wait for other peers' commands is kept.
const BUCKET: Span = Span::millis(250);
/// How many recent buckets decide whether the command delay rises. It rises to cover the third longest of their waits
/// for commands, so that one outage and its aftermath are ignored.
const RISE_BUCKETS: usize = 40;
/// How many buckets of measurements are needed before the command delay may first fall. They are few, since the
/// starting delay is only a guess.
const FIRST_FALL_BUCKETS: usize = 8;
/// The most buckets of short waits for commands that can be required before the command delay falls. The requirement
/// starts at `RISE_BUCKETS`, and grows fourfold each time that a fall has to be reversed.
const LONGEST_CALM_BUCKETS: usize = 640;
/// The margin, in ticks, that a lowered command delay must leave above the measured wait for other peers' commands.
const FALL_MARGIN_TICKS: f64 = 0.25;

/// Measures how long this peer waits for other peers' commands, and chooses the command delay to ask for.
pub struct AutoDelay {
    /// The ticks for which this peer has finalised its own commands and still lacks another peer's, each with the time
    /// at which it finalised them.
    open: VecDeque<(Tick, Time)>,
    /// The longest wait for other peers' commands in each recent period of length `BUCKET`, newest first.
    worst: VecDeque<Span>,
    bucket_ends: Time,
    /// For how many periods of length `BUCKET` the waits for commands have to stay short before the delay falls.
    calm_buckets: usize,
    /// How many periods of length `BUCKET` ago the requested delay was lowered, while a rise would still count as
    /// reversing that fall. A fall that only corrected the starting delay does not count.
    buckets_since_fall: Option<usize>,
    /// Whether `RISE_BUCKETS` periods have been measured. Until then, lowering the delay counts only as correcting the
    /// guess that the run started with.
    has_settled: bool,
    /// The delay that this peer asks for, kept as a time so that it survives a change of interval.
    requested_delay: Option<Span>,
}

impl Default for AutoDelay {
    fn default() -> Self {
        Self {
            open: VecDeque::with_capacity(QUEUE_CAPACITY),
            worst: VecDeque::with_capacity(LONGEST_CALM_BUCKETS + 1),
            bucket_ends: Time::ZERO,
            calm_buckets: RISE_BUCKETS,
            buckets_since_fall: None,
            has_settled: false,
            requested_delay: None,
        }
    }
}

/// Converts `need`, a wait for other peers' commands, to a command delay in whole ticks of length `interval`. It adds
/// `margin` ticks, rounds up, and keeps the result within the allowed range.
fn ticks(need: Span, interval: Span, margin: f64) -> u32 {
    ((need.as_secs() / interval.as_secs() + margin).ceil() as u32).clamp(1, *DELAY_TICKS.end())
}

impl AutoDelay {
    /// Discards all measurements, for when the automatic delay is turned off.
    pub fn forget(&mut self) {
        if !self.open.is_empty() || !self.worst.is_empty() {
            *self = Self::default();
        }
    }

    /// Notes that this peer finalised its own commands for `tick` at `now`, and starts timing the wait for the other
    /// peers' commands for that tick.
    pub fn sealed(&mut self, now: Time, tick: Tick) {
        if self.open.back().is_none_or(|&(last, _)| last < tick) {
            self.open.push_back((tick, now));
        }
    }

    /// Ends the timed wait of each tick before `end`, for which every peer's commands have now arrived. `lead` is the
    /// part of the wait that came from this peer being ahead. It is left out, since more delay would not cure it.
    /// `interval` and `delay_ticks` are the settings in force.
    pub fn complete(&mut self, now: Time, end: Tick, lead: Span, interval: Span, delay_ticks: u32) {
        while let Some((_, sealed)) = self.open.pop_front_if(|(tick, _)| *tick < end) {
            self.add_wait(now, now - sealed - lead, interval, delay_ticks);
        }
    }

    /// Notes a `wait` that ended at `now`, and that the delay should be long enough to hide. `interval` and
    /// `delay_ticks` are the settings in force.
    pub fn add_wait(&mut self, now: Time, wait: Span, interval: Span, delay_ticks: u32) {
        if now >= self.bucket_ends {
            self.update_request(interval, delay_ticks);
            self.bucket_ends = now + BUCKET;
            self.worst.truncate(LONGEST_CALM_BUCKETS);
            self.worst.push_front(Span::ZERO);
        }
        if let Some(worst) = self.worst.front_mut() {
            *worst = wait.max(*worst);
        }
    }

    /// Returns the three largest of the newest `count` values in `worst`, which has the longest wait for commands in
    /// each period. The largest comes first.
    fn three_worst(&self, count: usize) -> [Span; 3] {
        self.worst
            .iter()
            .take(count)
            .fold([Span::ZERO; 3], |[a, b, c], &need| [a.max(need), b.max(need.min(a)), c.max(need.min(b))])
    }

    /// Raises, lowers or keeps the command delay that this peer asks for, at the end of each period of length `BUCKET`.
    /// `delay_ticks` is the delay in force.
    fn update_request(&mut self, interval: Span, delay_ticks: u32) {
        let current = self.requested_ticks(interval).unwrap_or(delay_ticks);
        let [_, _, third_worst] = self.three_worst(RISE_BUCKETS);
        let higher = ticks(third_worst, interval, 0.0);
        let is_early = self.worst.len() < RISE_BUCKETS;
        let [worst, second_worst, _] = self.three_worst(self.calm_buckets);
        let lower = ticks(if is_early { worst } else { second_worst }, interval, FALL_MARGIN_TICKS);
        self.buckets_since_fall = self.buckets_since_fall.map(|ago| ago + 1);
        if higher > current {
            if self.buckets_since_fall.take().is_some_and(|ago| ago < 4 * self.calm_buckets) {
                self.calm_buckets = (self.calm_buckets * 4).min(LONGEST_CALM_BUCKETS);
            }
            self.requested_delay = Some(interval * higher.into());
        } else if lower < current && self.worst.len() >= FIRST_FALL_BUCKETS {
            self.requested_delay = Some(interval * lower.into());
            self.buckets_since_fall = self.has_settled.then_some(0);
        } else if self.buckets_since_fall.take_if(|ago| *ago >= 4 * self.calm_buckets).is_some() {
            self.calm_buckets = RISE_BUCKETS;
        }
        self.has_settled |= !is_early;
        // Once settled, always hold a request. Otherwise another peer's temporary need would raise the delay in force,
        // and this peer would then take that for its own need.
        if !is_early && self.requested_delay.is_none() {
            self.requested_delay = Some(interval * current.into());
        }
    }

    /// The command delay, in ticks, that this peer asks for. `None` early in a run, while the delay in force will do.
    pub fn requested_ticks(&self, interval: Span) -> Option<u32> {
        // The tiny negative margin keeps a whole number of ticks from being rounded up by floating-point error.
        self.requested_delay.map(|delay| ticks(delay, interval, -1e-6))
    }
}
