//! Finds the cause of a hitch, which is a gap between two ticks that is long enough for a player to notice.

use crate::model::settings::named;
use crate::model::units::Span;

named!(
    /// The main cause of a hitch: whatever took the largest part of the time by which the gap between two ticks
    /// exceeded the tick interval. docs/figures.md gives the rule for each cause.
    Cause {
    Network = "network",
    Peer = "peer",
    Work = "work",
    Pacer = "pacer",
    Freeze = "freeze",
    Adjustment = "adjustment",
    Rollback = "rollback",
});

impl Cause {
    /// The cause in words that complete the sentence "It hitched because ...".
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Network => "commands were held up on the network",
            Self::Peer => "another peer was late with its commands",
            Self::Work => "a frame's work took longer than the interval",
            Self::Pacer => "the timer or display gave no frame in time",
            Self::Freeze => "the thread was not running",
            Self::Adjustment => "drift control asked for a longer interval",
            Self::Rollback => "running ticks again took longer than the frame had",
        }
    }
}

/// What happened between the beginnings of two consecutive ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gap {
    /// The time between the two ticks, on the peer's own clock.
    pub length: Span,
    /// The nominal length of the gap.
    pub interval: Span,
    /// The length that drift control asked for.
    pub requested: Span,
    /// The time that drift control has added to all gaps since the last hitch. With a pacer that follows a display,
    /// this time shows all at once, as a skipped frame.
    pub adjusted: Span,
    /// The time spent running ticks in the frame in which the gap began, up to and including the tick that began it.
    pub work: Span,
    /// The part of `work` that went into running earlier ticks again.
    pub rollback_work: Span,
    /// How late the most recent frame woke.
    pub late: Span,
    /// The time for which the peer's thread did not run at all.
    pub away: Span,
    /// The time for which a stall held up the next tick.
    pub held: Span,
}

impl Gap {
    /// How much longer than the interval the gap was.
    pub fn excess(&self) -> Span {
        self.length - self.interval
    }

    /// Returns the cause that took the largest part of the time by which this gap exceeded the tick interval.
    ///
    /// A stall is always blamed on the network here, because only the other peer's events can show that the peer itself
    /// was late.
    pub fn cause(&self) -> Cause {
        let stalled = (self.held - self.away).max(Span::ZERO);
        let rest = self.excess() - self.away - stalled;
        let time_for_work = self.interval.max(self.requested * 9 / 10);
        if self.away > stalled.max(rest) {
            Cause::Freeze
        } else if stalled > Span::ZERO && stalled >= rest {
            Cause::Network
        } else if self.work - self.rollback_work > time_for_work {
            Cause::Work
        } else if self.work > time_for_work {
            Cause::Rollback
        } else if self.late <= rest / 2 && self.adjusted.max(self.requested - self.interval) >= rest / 2 {
            Cause::Adjustment
        } else {
            Cause::Pacer
        }
    }
}
