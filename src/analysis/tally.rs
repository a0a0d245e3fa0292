//! The counts and sums of one peer in one segment.

use super::changeover::Changeover;
use super::hitch::Cause;
use super::smoothness::Smoothness;
use crate::model::settings::Named;
use crate::model::units::{Exact, Span};

/// One peer's running totals of ticks, hitches, stalls and traffic, for one segment of a run or added up over several.
#[derive(Clone, Default)]
pub struct Tally {
    pub ticks: u64,
    /// The total time that ticks took to run.
    pub work: Span,
    /// The number of hitches with each cause, indexed by `Cause as usize`.
    pub causes: [u64; Cause::ALL.len()],
    pub slowdowns: u64,
    pub speedups: u64,
    pub pauses: u64,
    /// The time that the app spent in the background.
    pub background: Span,
    /// The number of the game's packets that were sent.
    pub packets: u64,
    /// The number of bytes in the packets that were sent.
    pub bytes: u64,

    // The next three fields describe a single segment, so `add` leaves them alone.
    pub changeover: Changeover,
    pub leads: Leads,
    pub waits: Option<Waits>,

    // The times and gaps from here on leave out the warm-up.
    pub gaps: u64,
    pub hitches: u64,
    /// The number of ticks that a client ran from its buffer, and how many of those ran in a burst.
    pub client_ticks: u64,
    pub fast_forwards: u64,
    pub rollbacks: u64,
    /// The time by which hitches exceeded the interval.
    pub hitch_time: Span,
    /// The hitch time of each cause, indexed by `Cause as usize`.
    pub time_lost: [Span; Cause::ALL.len()],
    pub longest_gap: Option<Span>,
    pub stalled: Span,
    /// The sum of all gaps, on the peer's own clock.
    pub time: Span,

    /// The time from the last tick to the end of a run that ended in a stall.
    pub stalled_after: Span,
    /// The sum of the intervals of the ticks that ran.
    pub game_time: Exact,
    /// The time that the ticks took on the common clock. Speed is game time divided by this time.
    pub common_time: Span,
    /// The number of datagrams that other peers sent to this one, judging by their sequence numbers.
    pub datagrams_due: u64,
    pub datagrams_received: u64,
}

/// Totals over the times that a peer slowed down because a check from another peer made it seem to be ahead.
#[derive(Clone, Copy, Default)]
pub struct Leads {
    pub count: u64,
    /// The sum of the leads that the peer believed it had.
    pub apparent: Span,
    /// The sum of the leads that the peer really had.
    pub real: Span,
}

/// How long a peer's own commands waited between being issued and being run.
#[derive(Clone, Copy)]
pub struct Waits {
    pub count: u64,
    pub fewest_ticks: u64,
    pub most_ticks: u64,
}

impl Tally {
    /// Adds the counts and sums of `other` to this tally.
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
            (&mut self.client_ticks, other.client_ticks),
            (&mut self.fast_forwards, other.fast_forwards),
            (&mut self.rollbacks, other.rollbacks),
            (&mut self.datagrams_due, other.datagrams_due),
            (&mut self.datagrams_received, other.datagrams_received),
        ];
        for (sum, more) in counts.into_iter().chain(self.causes.iter_mut().zip(other.causes)) {
            *sum = sum.saturating_add(more);
        }
        for (sum, more) in self.time_lost.iter_mut().zip(other.time_lost) {
            *sum += more;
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

    /// Works out a segment's smoothness figures without the stalls, catching up and drift correction that the previous
    /// segment caused. This tally and `changeover` must be those of the same segment.
    pub fn own_figures(&self, changeover: &Changeover) -> Smoothness {
        let left_out = changeover.stalled_gaps;
        let time = self.time - left_out.time;
        let gaps = self.gaps - left_out.count;
        let game_time = self.game_time.rounded() - left_out.game_time;
        let made_up_for_others = (changeover.made_up - changeover.lost).max(Span::ZERO);
        let real_time = self.common_time - left_out.time + made_up_for_others;
        // Correcting drift may excuse a speed that is off, and never makes one worse.
        let behind = real_time - game_time;
        let excused = changeover.drift_corrected().clamp(behind.min(Span::ZERO), behind.max(Span::ZERO));
        Smoothness {
            speed: game_time.share_of(real_time - excused).filter(|_| gaps > 0),
            hitch_share: (gaps > 0).then(|| (self.hitches - left_out.hitches) as f64 / gaps as f64),
            hitch_time_share: (self.hitch_time - left_out.hitch_time).share_of(time),
            stall_share: (self.stalled - left_out.stall_time).share_of(time + self.stalled_after),
            fast_forward_share: (self.client_ticks > 0)
                .then(|| (self.fast_forwards - changeover.fast_forwards) as f64 / self.client_ticks as f64),
        }
    }
}
