//! `delay_ticks = "auto"`: the delay that one peer wishes for. The host takes the largest wish.
//!
//! A tick's *need* is the time from when this peer sealed it until every other peer's commands for it were here.
//! That does not depend on the delay in force, so it shows how far to rise even while the game stalls. Only the
//! worst need of each quarter second is kept, which makes one outage one event however many ticks it held up.

use crate::event::ROOM;
use crate::settings::DELAY_TICKS;
use crate::units::{Span, Tick, Time};
use std::collections::VecDeque;

const BUCKET: Span = Span::millis(250);
/// It rises to the third worst of this many buckets, so that one outage and its echo are ignored.
const RISE_BUCKETS: usize = 40;
/// The first fall comes after this many, since the delay that a run begins with is only a guess.
const FIRST_FALL_BUCKETS: usize = 8;
/// A fall takes from `RISE_BUCKETS` to this many of calm. Each one that has to be taken back makes that four times as long.
const LONGEST_CALM_BUCKETS: usize = 640;
/// In ticks. A fall leaves this much room.
const SPARE: f64 = 0.25;

pub struct AutoDelay {
    /// Ticks that we have sealed and someone else has not, each with when we did.
    open: VecDeque<(Tick, Time)>,
    /// The newest is first.
    worst: VecDeque<Span>,
    bucket_ends: Time,
    calm: usize,
    /// How many buckets ago it fell, unless it has risen since or that was the first guess being mended.
    fell: Option<usize>,
    has_settled: bool,
    wish: Option<Span>,
}

impl Default for AutoDelay {
    fn default() -> Self {
        let (open, worst) =
            (VecDeque::with_capacity(ROOM), VecDeque::with_capacity(LONGEST_CALM_BUCKETS + 1));
        Self {
            open,
            worst,
            bucket_ends: Time::ZERO,
            calm: RISE_BUCKETS,
            fell: None,
            has_settled: false,
            wish: None,
        }
    }
}

fn ticks(need: Span, interval: Span, room: f64) -> u32 {
    ((need.as_secs() / interval.as_secs() + room).ceil() as u32).clamp(1, *DELAY_TICKS.end())
}

impl AutoDelay {
    /// It has been turned off.
    pub fn forget(&mut self) {
        if !self.open.is_empty() || !self.worst.is_empty() {
            *self = Self::default();
        }
    }

    pub fn sealed(&mut self, now: Time, tick: Tick) {
        if self.open.back().is_none_or(|last| last.0 < tick) {
            self.open.push_back((tick, now));
        }
    }

    /// Every other peer's commands are here for the ticks before `end`.
    pub fn complete(&mut self, now: Time, end: Tick, interval: Span, delay_ticks: u32) {
        while let Some((_, sealed)) = self.open.pop_front_if(|open| open.0 < end) {
            if now >= self.bucket_ends {
                self.judge(interval, delay_ticks);
                self.bucket_ends = now + BUCKET;
                self.worst.truncate(LONGEST_CALM_BUCKETS);
                self.worst.push_front(Span::ZERO);
            }
            self.worst.iter_mut().take(1).for_each(|worst| *worst = (now - sealed).max(*worst));
        }
    }

    /// The three worst of the newest `count` buckets.
    fn three_worst(&self, count: usize) -> [Span; 3] {
        self.worst
            .iter()
            .take(count)
            .fold([Span::ZERO; 3], |[a, b, c], &need| [a.max(need), b.max(need.min(a)), c.max(need.min(b))])
    }

    fn judge(&mut self, interval: Span, delay_ticks: u32) {
        let held = self.wish(interval).unwrap_or(delay_ticks);
        let higher = ticks(self.three_worst(RISE_BUCKETS)[2], interval, 0.0);
        let is_early = self.worst.len() < RISE_BUCKETS;
        let lower = ticks(self.three_worst(self.calm)[usize::from(!is_early)], interval, SPARE);
        self.fell = self.fell.map(|ago| ago + 1);
        if higher > held {
            if self.fell.take().is_some_and(|ago| ago < 4 * self.calm) {
                self.calm = (self.calm * 4).min(LONGEST_CALM_BUCKETS);
            }
            self.wish = Some(interval * higher.into());
        } else if lower < held && self.worst.len() >= FIRST_FALL_BUCKETS {
            (self.wish, self.fell) = (Some(interval * lower.into()), self.has_settled.then_some(0));
        } else if self.fell.take_if(|ago| *ago >= 4 * self.calm).is_some() {
            self.calm = RISE_BUCKETS;
        }
        self.has_settled |= !is_early;
        // Or another peer's passing need would become this one's.
        self.wish = self.wish.or((!is_early).then(|| interval * held.into()));
    }

    /// `None` while the delay that the run began with will do.
    pub fn wish(&self, interval: Span) -> Option<u32> {
        self.wish.map(|wish| ticks(wish, interval, -1e-6))
    }
}
