//! What a segment inherits from the one before it, so that each segment can be judged on its own.
//!
//! Three things outlast a change of settings. The first ticks wait for commands that were sent under the old delay,
//! over the old link. Time that was lost earlier is made up by running fast. Drift that built up earlier is corrected.
//! A segment's figures include all three, since they happened. Its verdict leaves them out, as it does the wait or the
//! burst with which a server's client resizes its buffer.

use super::hitch::{Cause, Gap};
use crate::engine::pacer::Pace;
use crate::model::settings::Settings;
use crate::model::units::{Span, Tick};

/// How many ticks the grace period at the start of a segment lasts beyond the command delay. They are needed because a
/// profile asks for a change of link two ticks before the link changes.
const EXTRA_TICKS: u64 = 3;
/// The longest gap between ticks that can be excused as resembling those of the previous segment. A longer one is an
/// outage or a freeze, whatever that segment was like.
const LONGEST_INHERITED_GAP: Span = Span::secs(1);

/// The grace period just after a change of the settings or of the link. Stalls in this period are blamed on the segment
/// of the run before the change.
#[derive(Clone, Copy, Default)]
pub struct Grace {
    /// The last tick of the grace period.
    last_tick: Tick,
    /// The longest gap between ticks that can be blamed on the previous segment.
    longest_gap: Span,
    /// Whether clients resize their buffers in this period, so that none of its gaps is typical of the segment.
    pub resizes_buffer: bool,
}

impl Grace {
    /// Works out the grace period for a change from `old` to `new` settings at `from_tick`. `longest_before` is the
    /// longest gap of the previous segment.
    pub fn new(from_tick: Tick, old: &Settings, new: &Settings, longest_before: Span) -> Self {
        // A longer delay in the segment before cannot make this one wait for longer.
        let mut ticks =
            u64::from(old.margin_ticks().min(new.margin_ticks()) + new.guessed_ticks()) + EXTRA_TICKS;
        let resizes_buffer = new.protocol.description().is_server_paced() && old.margin() != new.margin();
        if resizes_buffer {
            ticks += ((old.margin() - new.margin()).max(Span::ZERO).0 / new.interval.span().0) as u64;
        }
        // The wait is either like those before it, or is for a slower link that the new delay covers.
        let like_before = (longest_before * 2).min(LONGEST_INHERITED_GAP);
        Self {
            last_tick: from_tick.saturating_add(ticks),
            longest_gap: like_before
                .max(new.margin() + new.interval.span() * (1 + i64::from(resizes_buffer))),
            resizes_buffer,
        }
    }

    /// Whether the grace period can excuse a gap between ticks that lasted `length` and ended when `tick` began. The
    /// gap must end within the period, and be short enough to blame on the previous segment.
    pub fn covers(&self, tick: Tick, length: Span) -> bool {
        tick <= self.last_tick && length <= self.longest_gap
    }
}

/// Running totals for one peer in one segment of a run. They let the segment's smoothness be judged without the stalls,
/// catching up and drift correction that the previous segment caused.
#[derive(Clone, Copy, Default)]
pub struct Changeover {
    /// The gaps of the grace period in which the peer stalled. The segment's verdict leaves them out.
    pub stalled_gaps: StalledGaps,
    /// The ticks of the grace period that ran in a burst. The verdict leaves them out too.
    pub fast_forwards: u64,
    /// Whether the segment has had a gap that the grace period does not cover.
    is_over: bool,
    /// The time gained by running fast to make up for lost time.
    pub made_up: Span,
    /// The time that the segment lost by its own stalls and hitches.
    pub lost: Span,
    /// The peer's drift on the segment's first tick and on its latest. `None` until drift has been measured.
    drift: Option<Drifts>,
}

/// A peer's drift at the two ends of a segment.
#[derive(Clone, Copy, Default)]
struct Drifts {
    first: Span,
    latest: Span,
}

/// Totals over the gaps between ticks in which a peer stalled during a segment's [`Grace`] period. These gaps are left
/// out when the segment's smoothness is judged.
#[derive(Clone, Copy, Default)]
pub struct StalledGaps {
    pub count: u64,
    pub hitches: u64,
    pub hitch_time: Span,
    pub stall_time: Span,
    pub time: Span,
    pub game_time: Span,
}

impl Changeover {
    /// Adds one gap between ticks to the totals. `pace` is the change of tick rate that the peer asked for during the
    /// gap, `stall` is how long it waited for another peer, and `hitch` is the cause if the gap was a hitch.
    /// `grace` is the segment's [`Grace`] if that covers the gap.
    pub fn add_gap(
        &mut self,
        gap: &Gap,
        pace: Pace,
        stall: Option<Span>,
        hitch: Option<Cause>,
        grace: Option<Grace>,
    ) {
        let hitch_time = if hitch.is_some() { gap.excess() } else { Span::ZERO };
        self.is_over |= grace.is_none();
        let excused_stall = match grace {
            Some(grace) if grace.resizes_buffer => Some(stall.unwrap_or_default()),
            Some(_) if hitch.is_none_or(|cause| cause == Cause::Network) => stall,
            _ => None,
        };
        match excused_stall {
            Some(stall) => {
                let gaps = &mut self.stalled_gaps;
                gaps.count += 1;
                gaps.hitches += u64::from(hitch.is_some());
                gaps.hitch_time += hitch_time;
                gaps.stall_time += stall;
                gaps.time += gap.length;
                gaps.game_time += gap.interval;
            }
            None => {
                self.made_up += gap.requested - gap.interval.scaled(1.0 / pace.rate());
                self.lost += hitch_time.max(gap.held);
            }
        }
    }

    /// Notes the peer's drift on the segment's latest tick.
    pub fn add_drift(&mut self, drift: Span) {
        self.drift.get_or_insert(Drifts { first: drift, latest: drift }).latest = drift;
    }

    /// Whether the segment was so short that its hitches cannot be told from those of the segment before.
    pub fn hides_the_segment(&self) -> bool {
        !self.is_over && self.stalled_gaps.hitches > 0
    }

    /// How much of the peer's drift at the start of the segment has since been corrected. It is positive for a peer
    /// that began ahead of the others, and negative for one that began behind.
    pub fn drift_corrected(&self) -> Span {
        let Drifts { first, latest } = self.drift.unwrap_or_default();
        (first - latest).clamp(first.min(Span::ZERO), first.max(Span::ZERO))
    }
}
