//! The counts and sums of one peer in one segment.

use super::Cause;
use crate::settings::Named;
use crate::units::{Exact, Span, Tick};

#[derive(Clone, Default)]
pub struct Tally {
    pub ticks: u64,
    pub work: Span,
    pub causes: [u64; Cause::ALL.len()],
    pub slowdowns: u64,
    pub speedups: u64,
    pub pauses: u64,
    pub background: Span,
    pub packets: u64,
    pub bytes: u64,
    /// These two are read for one segment at a time, and so are not added up.
    pub leads: Leads,
    pub waits: Option<Waits>,

    // The rest leave out the warm-up.
    pub gaps: u64,
    pub hitches: u64,
    pub hitch_time: Span,
    pub longest_gap: Option<Span>,
    pub stalled: Span,
    /// The sum of the gaps.
    pub time: Span,

    /// The time from the last tick to the end of a run that ended in a stall.
    pub stalled_after: Span,
    pub game_time: Exact,
    pub common_time: Span,
    pub datagrams_due: u64,
    pub datagrams_received: u64,
}

/// Slowdowns at checks, with the sums of the leads as they seemed and as they were.
#[derive(Clone, Copy, Default)]
pub struct Leads {
    pub count: u64,
    pub seeming: Span,
    pub real: Span,
}

/// A peer's own commands, with the fewest and the most ticks from issue to run.
#[derive(Clone, Copy)]
pub struct Waits {
    pub count: u64,
    pub ticks: (Tick, Tick),
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        let counts = [
            (&mut self.ticks, other.ticks),
            (&mut self.slowdowns, other.slowdowns),
            (&mut self.speedups, other.speedups),
            (&mut self.pauses, other.pauses),
            (&mut self.packets, other.packets),
            (&mut self.bytes, other.bytes),
            (&mut self.gaps, other.gaps),
            (&mut self.hitches, other.hitches),
            (&mut self.datagrams_due, other.datagrams_due),
            (&mut self.datagrams_received, other.datagrams_received),
        ];
        for (sum, more) in counts.into_iter().chain(self.causes.iter_mut().zip(other.causes)) {
            *sum = sum.saturating_add(more);
        }
        self.hitch_time += other.hitch_time;
        self.stalled += other.stalled;
        self.stalled_after += other.stalled_after;
        self.time += other.time;
        self.game_time += other.game_time;
        self.common_time += other.common_time;
        self.longest_gap = self.longest_gap.max(other.longest_gap);
        self.work += other.work;
        self.background += other.background;
    }
}
