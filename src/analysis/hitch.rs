//! Why a gap between two ticks was a hitch.

use crate::settings::named;
use crate::units::Span;

named!(Cause {
    Network = "network",
    Peer = "peer",
    Work = "work",
    Pacer = "pacer",
    Freeze = "freeze",
    Adjustment = "adjustment",
});

impl Cause {
    /// Ends the sentence "It hitched because ...".
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Network => "commands were held up on the network",
            Self::Peer => "another peer was late with its commands",
            Self::Work => "a frame's work took longer than the interval",
            Self::Pacer => "the timer or display gave no frame in time",
            Self::Freeze => "the thread was not running",
            Self::Adjustment => "drift control asked for a longer interval",
        }
    }
}

/// What went on in one gap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gap {
    pub length: Span,
    pub interval: Span,
    /// What drift control asked for.
    pub requested: Span,
    /// What drift control has added to all gaps since the last hitch. On a display it comes due
    /// all at once, as a skipped frame.
    pub adjusted: Span,
    /// Of all the ticks of the frame before it.
    pub work: Span,
    /// How late the last frame woke.
    pub late: Span,
    pub away: Span,
    pub held: Span,
}

impl Gap {
    /// Whatever took the largest part of the excess. A stall is put down to the network here; whether
    /// the other peer was late shows only beside that peer's own record.
    pub fn cause(&self) -> Cause {
        let stalled = (self.held - self.away).max(Span::ZERO);
        let rest = self.length - self.interval - self.away - stalled;
        if self.away > stalled.max(rest) {
            Cause::Freeze
        } else if stalled > Span::ZERO && stalled >= rest {
            Cause::Network
        } else if self.work > self.interval.max(self.requested * 9 / 10) {
            Cause::Work
        } else if self.late <= rest / 2 && self.adjusted.max(self.requested - self.interval) >= rest / 2 {
            Cause::Adjustment
        } else {
            Cause::Pacer
        }
    }
}
