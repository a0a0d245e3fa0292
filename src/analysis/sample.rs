//! The single values behind the figures, for exports and timing profiles.

use super::Cause;
use crate::settings::named;
use crate::units::{PeerId, Span, Tick, Time};

named!(
    /// What has a distribution, by its key in the summary.
    Quantity {
    FrameInterval = "frame_interval_ms",
    TickInterval = "tick_interval_ms",
    Drift = "drift_ms",
    Adjustment = "adjustment_percent",
    RoundTrip = "round_trip_ms",
    CommandRoundTrip = "command_round_trip_ms",
    CommandLatency = "command_latency_ms",
    /// Only a capacity trace has it: the time until the link can next carry a packet.
    LinkWait = "link_wait_ms",
});

impl Quantity {
    pub const OF_A_RUN: [Self; 7] = [
        Self::FrameInterval,
        Self::TickInterval,
        Self::Drift,
        Self::Adjustment,
        Self::RoundTrip,
        Self::CommandRoundTrip,
        Self::CommandLatency,
    ];

    /// The key without its unit.
    pub fn stem(self) -> &'static str {
        crate::settings::Named::name(self).rsplit_once('_').map_or("", |(stem, _)| stem)
    }

    pub fn unit(self) -> &'static str {
        if self == Self::Adjustment { "%" } else { "ms" }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Drift | Self::Adjustment)
    }

    /// "round trip, ms".
    pub fn label(self) -> String {
        format!("{}, {}", self.stem().replace('_', " "), self.unit())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// In millionths of its unit.
    Value(Quantity, i64),
    /// It ended when `tick` began.
    Hitch {
        tick: Tick,
        gap: Span,
        cause: Cause,
    },
    Stall {
        tick: Tick,
        waiting_for: PeerId,
        length: Span,
    },
    /// Since the last of these. A datagram that was overtaken is lost first, and found later.
    Loss {
        due: i64,
        lost: i64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub peer: PeerId,
    pub segment: usize,
    pub time: Time,
    /// False in the warm-up.
    pub counts: bool,
    pub fact: Fact,
}
