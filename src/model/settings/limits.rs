//! The range that each setting may have, whether it comes from a profile, a capture or another peer.

use crate::model::units::Span;
use std::ops::RangeInclusive;

/// The allowed length of a tick.
pub const INTERVAL: RangeInclusive<Span> = Span::micros(250)..=Span::secs(10);
/// The allowed command delay, in ticks.
pub const DELAY_TICKS: RangeInclusive<u32> = 0..=1_000;
/// How many ticks a peer may be allowed to run on a guess.
pub const WINDOW_TICKS: RangeInclusive<u32> = 1..=250;
/// The allowed size of a client's buffer, in ticks.
pub const BUFFER_TICKS: RangeInclusive<u32> = 0..=1_000;
/// How many of the newest ticks a server's datagram may be set to carry.
pub const REDUNDANT_TICKS: RangeInclusive<u32> = 1..=1_000;
/// How many ticks a frame a client may be set to run while it catches up.
pub const CATCH_UP_TICKS: RangeInclusive<u32> = 1..=1_000;
/// The allowed number of ticks between two comparisons of the peers' states.
pub const CHECK_TICKS: RangeInclusive<u32> = 1..=10_000;
/// The allowed number of times in each tick that a peer sends its packets.
pub const SENDS_PER_TICK: RangeInclusive<u32> = 1..=32;
/// How many snapshots of recent ticks a peer may be set to keep.
pub const HISTORY_TICKS: RangeInclusive<u32> = 1..=20_000;
/// The largest number of segments in a run. Each change of the settings or the link begins a new segment, so once a run
/// has this many, its settings no longer change.
pub const MAX_SEGMENTS: usize = 10_000;
/// The allowed length of the silence after which a peer is treated as disconnected.
pub const TIMEOUT: RangeInclusive<Span> = Span::millis(100)..=Span::secs(86_400);
/// The allowed delay, jitter and queue of a link, and the allowed length of a hold.
pub const LINK_TIME: RangeInclusive<Span> = Span::ZERO..=Span::secs(60);
/// The allowed rate of a link's bottleneck, in kilobits a second.
pub const RATE_KBIT: RangeInclusive<f64> = 1.0..=100e6;
/// The allowed time from the start of one hold of a link to the start of the next.
pub const HOLD_PERIOD: RangeInclusive<Span> = Span::millis(1)..=Span::secs(3_600);
/// The allowed size of the largest IP packet that a link carries. These are the limits of IPv4.
pub const MTU: RangeInclusive<u32> = 68..=65_535;
/// The allowed size of a peer's largest datagram, without UDP and IP headers. The upper limit fills an Ethernet frame.
pub const DATAGRAM_BYTES: RangeInclusive<u32> = 256..=1_472;
/// The allowed mean number of packets that a link loses in a row.
pub const BURST: RangeInclusive<f64> = 1.0..=10_000.0;
/// The allowed refresh rate of a display.
pub const REFRESH_HZ: RangeInclusive<f64> = 1.0..=1_000.0;
/// The allowed resolution of the Windows system timer, which `cocos-win32` sleeps on.
pub const TIMER_RESOLUTION: RangeInclusive<Span> = Span::micros(1)..=Span::secs(1);
/// The allowed size of a command in bytes. A command has to fit in one datagram of the default size.
pub const COMMAND_BYTES: RangeInclusive<u32> = 1..=1_024;

/// Returns whether an optional value is either absent or in `range`.
pub(super) fn within<T: PartialOrd>(value: Option<T>, range: RangeInclusive<T>) -> bool {
    value.is_none_or(|value| range.contains(&value))
}
