//! The single measurements behind the figures, for exports and timing profiles.

use super::hitch::Cause;
use super::metrics::Quantity;
use crate::model::units::{PeerId, Span, Tick, Time};

/// What a [`Sample`] measured.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// One value of a metric, in millionths of the metric's unit: nanoseconds for a metric in milliseconds.
    Value(Quantity, i64),
    /// A gap between ticks that was long enough to be a hitch. It ended when `tick` began.
    Hitch { tick: Tick, gap: Span, cause: Cause },
    /// A wait for another peer that held up `tick`.
    Stall { tick: Tick, waiting_for: PeerId, length: Span },
    /// A server's client ran `tick` in a burst, to catch up.
    FastForward { tick: Tick },
    /// The packet loss from one sender since the previous `Loss` for that sender: `due` datagrams should have arrived,
    /// and `lost` of them did not. `lost` is negative when a reordered datagram arrives after it was counted as lost.
    Loss { due: i64, lost: i64 },
}

/// One measurement, with the peer, segment and time that it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub peer: PeerId,
    pub segment: usize,
    /// When the measurement was made, on the common clock.
    pub time: Time,
    /// Whether the measurement counts towards the figures. Those of the warm-up do not.
    pub counts: bool,
    pub fact: Fact,
}
