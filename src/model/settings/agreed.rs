//! The settings that all peers of a run share, with their defaults.

use super::buffering::{Buffer, CatchUp, Redundancy};
use super::choices::{DriftControl, Protocol, Telemetry, Transport};
use crate::model::units::{Exact, Interval, Span, TextSpan};
use serde::{Deserialize, Serialize};

/// The `[settings]` of a profile, which are the same on every peer. docs/profiles.md gives their defaults and ranges.
///
/// The serde traits are implemented beside the protocols, since a key that the protocol lacks is not written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Settings {
    pub protocol: Protocol,
    /// The nominal length of a tick.
    pub interval: Interval,
    /// How many ticks after it is issued a command runs. A longer delay hides a slower link, but makes every command
    /// feel slower.
    pub delay_ticks: u32,
    /// Whether the host adjusts `delay_ticks` to suit the link. A profile writes this as `delay_ticks = "auto"`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_delay: bool,
    /// How many ticks pass between two comparisons of the peers' state hashes. Checking more often finds a desync
    /// sooner, but costs more bytes, and more of the time that a peer's `check_work` adds to each comparison.
    pub check_ticks: u32,
    pub drift_control: DriftControl,
    /// How many times in each tick a peer sends its packets. Sending more often repairs a loss sooner, but costs more
    /// packets.
    pub sends_per_tick: u32,
    /// How many snapshots of recent ticks a peer keeps, so that it can name the fields that differ in a desync.
    pub history_ticks: u32,
    pub telemetry: Telemetry,
    /// How long a peer may be silent before the others treat it as disconnected.
    pub timeout: TextSpan,
    /// How many of the other peer's periodic check messages may be overdue in a row before a peer pauses to wait for
    /// one. Only the classic protocol uses this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_checks: Option<u32>,
    /// The length of a tick while a peer slows down to let the other catch up. Only the classic protocol uses this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_interval: Option<Interval>,
    #[serde(default)]
    pub transport: Transport,
    /// How many ticks a client of a server keeps in hand. A larger buffer hides more jitter and loss, but makes every
    /// command feel slower.
    #[serde(default)]
    pub buffer_ticks: Buffer,
    /// Which ticks a server's datagram carries. Fewer cost fewer bytes, but a longer gap then takes a round trip.
    #[serde(default)]
    pub redundancy: Redundancy,
    #[serde(default)]
    pub catch_up: CatchUp,
    /// How many ticks a peer may run past the last confirmed one before it stalls. Only rollback uses this.
    #[serde(default = "default_window_ticks")]
    pub window_ticks: u32,
    /// The size of a peer's largest datagram, without UDP and IP headers. Smaller datagrams pass a link with a small
    /// MTU, but a backlog then takes more of them.
    #[serde(default = "default_datagram_bytes")]
    pub datagram_bytes: u32,
}

/// The default size of a peer's largest datagram. With its headers, it fits the smallest MTU that IPv6 allows.
pub const DEFAULT_DATAGRAM_BYTES: u32 = 1_200;

fn default_datagram_bytes() -> u32 {
    DEFAULT_DATAGRAM_BYTES
}

fn default_window_ticks() -> u32 {
    8
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            protocol: Protocol::Strict,
            interval: Interval::from_span(Span::millis(20)),
            delay_ticks: 10,
            auto_delay: false,
            check_ticks: 7,
            drift_control: DriftControl::Smooth,
            sends_per_tick: 1,
            history_ticks: 256,
            telemetry: Telemetry::Live,
            timeout: TextSpan(Span::secs(15)),
            missed_checks: None,
            slow_interval: None,
            transport: Transport::default(),
            buffer_ticks: Buffer::default(),
            redundancy: Redundancy::default(),
            catch_up: CatchUp::default(),
            window_ticks: default_window_ticks(),
            datagram_bytes: DEFAULT_DATAGRAM_BYTES,
        }
    }
}

impl Settings {
    /// Returns how many check messages may be overdue in a row before a peer pauses, under the classic protocol. The
    /// default is 3.
    pub fn missed_checks(&self) -> u32 {
        self.missed_checks.unwrap_or(3)
    }

    /// Returns the length of a tick while a peer slows down to let the other catch up, under the classic protocol. The
    /// default is twice the interval.
    pub fn slow_interval(&self) -> Exact {
        self.slow_interval.map_or(self.interval.exact().times(2), Interval::exact)
    }
}

/// Rewrites the JSON of a `Settings` or a `Change` in the form that a profile uses: the key `auto_delay` is removed
/// and, if it was true, `delay_ticks` becomes `"auto"`.
pub fn with_auto_delay_as_text(mut keys: serde_json::Value) -> serde_json::Value {
    let auto_delay = keys.as_object_mut().and_then(|keys| keys.shift_remove("auto_delay"));
    if auto_delay.is_some_and(|auto| auto == true) {
        keys["delay_ticks"] = "auto".into();
    }
    keys
}
