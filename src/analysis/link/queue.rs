//! Finds a queue that fills: a delay that climbs packet by packet, and that even the quickest packets have.
//!
//! Jitter leaves the quickest packets as quick as before. A radio that is away, or a change of route, raises the delay in
//! one step. Only a queue raises the least of the recent delays gradually.

use crate::model::units::Span;

/// Of how many recent delays the least is followed.
const RECENT: usize = 8;
/// The least climb that counts as a queue.
const LEAST_DEPTH: Span = Span::millis(40);
/// A climb has to be this many times the mean change of delay from one packet to the next.
const DEPTH_OVER_JITTER: i64 = 5;
/// A climb has to be at least this many times its largest step.
const FEWEST_STEPS: i64 = 3;
/// The fewest delays, and the most, from which the mean change of delay is taken.
const JITTER_SAMPLES: (u64, u64) = (16, 256);

/// A queue that filled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Queue {
    /// The most that it added to the delay of the quickest packets.
    pub depth: Span,
    /// How many packets arrived while it stood, and how many were lost then.
    pub arrived: u64,
    pub lost: u64,
}

/// Follows the delays of one direction.
#[derive(Default)]
pub struct QueueFinder {
    /// The recent delays, indexed by their count modulo the length.
    recent: [Span; RECENT],
    count: u64,
    /// The least delay so far.
    base: Span,
    /// The least of the recent delays.
    floor: Span,
    /// The mean change of delay from one packet to the next.
    jitter: Span,
    /// The largest step by which `floor` has risen since it was last near `base`.
    largest_step: Span,
    is_standing: bool,
    found: Option<Queue>,
}

impl QueueFinder {
    pub fn add(&mut self, delay: Span) {
        if self.count == 0 {
            *self = Self { recent: [delay; RECENT], base: delay, floor: delay, ..Self::default() };
        }
        let previous = self.recent[self.count as usize % RECENT];
        self.count += 1;
        self.recent[self.count as usize % RECENT] = delay;
        self.jitter += ((delay - previous).abs() - self.jitter) / self.count.min(JITTER_SAMPLES.1) as i64;
        self.base = self.base.min(delay);
        let floor = self.recent.iter().copied().fold(delay, Span::min);
        let step = floor - std::mem::replace(&mut self.floor, floor);
        let depth = floor - self.base;
        self.largest_step = if depth < LEAST_DEPTH / 8 { Span::ZERO } else { self.largest_step.max(step) };
        self.is_standing = self.count >= JITTER_SAMPLES.0
            && depth >= LEAST_DEPTH.max(self.jitter * DEPTH_OVER_JITTER)
            && depth >= self.largest_step * FEWEST_STEPS;
        if self.is_standing {
            let queue = self.found.get_or_insert_default();
            queue.depth = queue.depth.max(depth);
            queue.arrived += 1;
        }
    }

    pub fn add_lost(&mut self, count: u64) {
        if let Some(queue) = self.found.as_mut().filter(|_| self.is_standing) {
            queue.lost += count;
        }
    }

    pub fn found(&self) -> Option<Queue> {
        self.found
    }
}
