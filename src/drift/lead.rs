//! The measurements that `smooth` drift control works from.

use crate::units::Span;

const SMOOTHING: Span = Span::millis(250);

/// How far this peer is ahead of one other.
///
/// A datagram's *earliness* is its sender's game time less ours when it arrives: the sender's lead,
/// less the time in transit. Each side smooths it and tells the other. Transit time is in both
/// figures, so half their difference is the lead, plus half of any asymmetry of the link.
#[derive(Default)]
pub struct Lead {
    samples: u64,
    measured: Span,
    reported: Option<Span>,
}

impl Lead {
    /// `period` is the time between the other side's datagrams.
    pub fn measure(&mut self, earliness: Span, period: Span) {
        self.samples += 1;
        let weight = period.as_secs() / (SMOOTHING + period / 2).as_secs();
        self.measured += (earliness - self.measured).scaled(weight.clamp(1.0 / self.samples as f64, 1.0));
    }

    pub fn hear(&mut self, reported: Option<Span>) {
        self.reported = reported;
    }

    pub fn to_report(&self) -> Option<Span> {
        (self.samples > 0).then_some(self.measured)
    }

    /// Zero until both sides have measured: one side alone would take latency for drift.
    pub fn lead(&self) -> Span {
        self.reported.zip(self.to_report()).map_or(Span::ZERO, |(theirs, ours)| (theirs - ours) / 2)
    }
}

/// The mean work of the last 32 ticks.
#[derive(Default)]
pub struct WorkMeter {
    recent: [Span; 32],
    count: usize,
    sum: Span,
}

impl WorkMeter {
    pub fn record(&mut self, work: Span) {
        let oldest = &mut self.recent[self.count % 32];
        self.sum += work - *oldest;
        *oldest = work;
        self.count += 1;
    }

    /// Rounded up to a microsecond, so that the others never run faster than this peer can.
    pub fn mean(&self) -> Span {
        // Ticks before the first count as free, or one slow first tick would slow everybody down.
        Span::micros((self.sum / 32 + Span(999)).as_micros())
    }
}
