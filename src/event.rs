//! What a peer records. These types are also the lines of a capture, so a released name never changes.

use crate::settings::{Change, MAX_SEGMENTS, REFRESH_HZ, named};
use crate::units::{PeerId, Span, Tick, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use smallvec::SmallVec;
use std::fmt;
use std::ops::ControlFlow;

named!(EndReason {
    Duration = "duration",
    Stopped = "stopped",
    PeerLeft = "peer-left",
    Timeout = "timeout",
    /// The record breaks off without saying why.
    Torn = "torn",
});

impl EndReason {
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Duration | Self::Stopped)
    }
}

named!(Absence {
    Freeze = "freeze",
    Background = "background",
    /// Not in the profile: the system did not run the thread.
    Overslept = "overslept",
});

named!(Thermal {
    Nominal = "nominal",
    Light = "light",
    Moderate = "moderate",
    Severe = "severe",
    Critical = "critical",
});

/// What a phone says of itself. What it has not said is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub background: bool,
    /// The frame rate that the system was asked for.
    pub asked_hz: Option<f64>,
    /// The measured rate of the display's callbacks.
    pub refresh_hz: Option<f64>,
    pub thermal: Option<Thermal>,
    pub low_power: Option<bool>,
    /// Whether Android's low-latency lock is held.
    pub wifi_lock: Option<bool>,
}

named!(
    /// The life of a command. Only classic has the four after `Issued`.
    Stage {
    Issued = "issued",
    Answered = "answered",
    Agreed = "agreed",
    Announced = "announced",
    Scheduled = "scheduled",
    Delivered = "delivered",
    Run = "run",
});

/// A command, and the tick that it is meant for at this point of its life.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandId {
    pub issuer: PeerId,
    pub number: u64,
    pub issued_tick: Tick,
    pub target_tick: Tick,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub peer: PeerId,
    /// Counts this peer's events from 0.
    pub seq: u64,
    /// On this peer's own clock.
    #[serde(rename = "time_ns")]
    pub time: Time,
    #[serde(flatten)]
    pub kind: Kind,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    /// The common clock showed `common_ns` at this event's time, give or take half the round trip.
    Clock {
        common_ns: Time,
        round_trip_ns: Span,
    },
    /// From a recorder, for `merge`: the recorder of player 0 showed `host_ns`, give or take half the round trip.
    HostClock {
        host_ns: Time,
        round_trip_ns: Span,
    },
    /// From a recorder, for `merge`: the time of day, since 1970.
    WallClock {
        unix_us: i64,
    },
    /// The pacer woke, this long after it meant to.
    Frame {
        #[serde(default, skip_serializing_if = "is_default")]
        late_ns: Span,
    },
    /// A tick began. `hash` is of the state after it. The two rates set the time until the next.
    Tick {
        tick: Tick,
        /// Only a game that records itself may have none.
        #[serde(skip_serializing_if = "Option::is_none")]
        hash: Option<Hash>,
        #[serde(default, skip_serializing_if = "is_default")]
        work_ns: Span,
        #[serde(default, skip_serializing_if = "is_default")]
        adjust_ppm: i32,
        #[serde(default, skip_serializing_if = "is_default")]
        catch_up_ppm: i32,
    },
    /// From this event's time `tick` lacked commands for `stall_ns`, and was held up for `held_ns`.
    /// They differ when the pacer cannot run a tick the moment that its commands arrive.
    Stall {
        tick: Tick,
        waiting_for: PeerId,
        stall_ns: Span,
        held_ns: Span,
    },
    /// The peer's thread did nothing from this event's time on.
    Away {
        why: Absence,
        span_ns: Span,
    },
    /// Phones only. It holds from this event's time on.
    Condition(Condition),
    /// This peer sealed and sent its command `number`.
    Issued {
        number: u64,
        tick: Tick,
        target_tick: Tick,
    },
    /// This peer heard that every other has its command `number`.
    Delivered {
        number: u64,
        round_trip_ns: Span,
    },
    /// A command ran. Only its issuer knows the latency.
    Command {
        issuer: PeerId,
        number: u64,
        issued_tick: Tick,
        tick: Tick,
        data: Bytes,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        latency_ns: Option<Span>,
    },
    RoundTrip {
        other: PeerId,
        span_ns: Span,
    },
    /// Live only: this peer's packet `number` for `other` went onto the real link, `added_ns` after this
    /// event's time. One that the profile's link lost has no such event.
    Departed {
        other: PeerId,
        number: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        added_ns: Span,
    },
    /// Live only: packet `number` of `other` came. If it `waited` in the socket, this time is too late.
    Arrived {
        other: PeerId,
        number: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        waited: bool,
    },
    /// Totals so far.
    Sent {
        other: PeerId,
        packets: u64,
        bytes: u64,
    },
    /// Of the datagrams that `other` numbered `first..end` in `segment`, `received` have come so far.
    Received {
        other: PeerId,
        segment: usize,
        first: u64,
        end: u64,
        received: u64,
    },
    /// Totals so far.
    Refused(Refused),
    /// Someone asked this peer for a change.
    Request {
        change: Box<Change>,
    },
    /// These changes hold from `from_tick` on, on every peer. A segment begins.
    Settings {
        from_tick: Tick,
        changes: Vec<Change>,
    },
    /// The datagrams of `other` are more than a second overdue.
    Pause {
        other: PeerId,
    },
    Resume {
        other: PeerId,
    },
    /// From `tick` on, the game goes on without `other`.
    Left {
        other: PeerId,
        tick: Tick,
        reason: EndReason,
    },
    /// The hashes for `tick` differ, as this peer learnt when it had reached `at_tick`.
    Mismatch {
        tick: Tick,
        at_tick: Tick,
    },
    /// The state after `tick`.
    Snapshot {
        tick: Tick,
        fields: Vec<(String, String)>,
    },
    /// Under classic: a command has reached this stage here, on `tick`.
    Handshake {
        stage: Stage,
        tick: Tick,
        command: CommandId,
    },
    /// Under classic: the next of the scheme's own messages arrived.
    Message,
    /// A check from `their_tick` made this peer slow down or speed up.
    Adjust {
        tick: Tick,
        their_tick: Tick,
    },
    /// Under classic: the first command that this peer announced and the first that the other did
    /// have different targets.
    Jam {
        tick: Tick,
        heads: Box<[CommandId; 2]>,
    },
    /// Under classic: the connection has broken, and `tick` is this peer's last.
    Deadlock {
        tick: Tick,
    },
    /// The recorder's queue was full, and this many events are missing here.
    Dropped {
        count: u64,
    },
    /// This peer's last event. The recorder writes it, as `torn`, for a peer whose record broke off.
    Finished {
        reason: EndReason,
    },
    /// From a later release.
    #[serde(other)]
    Unknown,
}

impl Kind {
    /// The peer that this names, apart from the one that recorded it.
    pub fn other_peer(&self) -> Option<PeerId> {
        match *self {
            Self::Stall { waiting_for: other, .. }
            | Self::Command { issuer: other, .. }
            | Self::Handshake { command: CommandId { issuer: other, .. }, .. }
            | Self::RoundTrip { other, .. }
            | Self::Departed { other, .. }
            | Self::Arrived { other, .. }
            | Self::Sent { other, .. }
            | Self::Received { other, .. }
            | Self::Pause { other }
            | Self::Resume { other }
            | Self::Left { other, .. } => Some(other),
            _ => None,
        }
    }
}

impl Event {
    /// Whether this could have come from a run of `peers` peers.
    pub fn is_possible(&self, peers: usize) -> bool {
        let values_fit = match &self.kind {
            Kind::Settings { changes, .. } => changes.iter().all(Change::is_within_limits),
            Kind::Received { segment, .. } => *segment < MAX_SEGMENTS,
            Kind::Jam { heads, .. } => heads.iter().all(|command| command.issuer < peers),
            Kind::Tick { tick, adjust_ppm, catch_up_ppm, work_ns, .. } => {
                *tick < 1 << 53 && *adjust_ppm.min(catch_up_ppm) > -1_000_000 && *work_ns >= Span::ZERO
            }
            Kind::Stall { stall_ns, held_ns, .. } => *stall_ns.min(held_ns) >= Span::ZERO,
            Kind::Away { span_ns, .. } | Kind::RoundTrip { span_ns, .. } => *span_ns >= Span::ZERO,
            Kind::Condition(Condition { asked_hz, refresh_hz, .. }) => {
                [asked_hz, refresh_hz].into_iter().flatten().all(|hz| REFRESH_HZ.contains(hz))
            }
            Kind::Issued { tick, target_tick, .. } => *tick.max(target_tick) < 1 << 53,
            _ => true,
        };
        // Twice the longest run.
        values_fit
            && self.time.since_start().abs() < Span::YEAR * 2
            && self.peer < peers
            && self.kind.other_peer().is_none_or(|other| other < peers)
    }
}

/// Datagrams that were counted and dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refused {
    /// Too short or too long to be ours, or authentic and unreadable.
    pub malformed: u64,
    /// Authentic, and seen before. A link's duplicates count here too.
    pub replayed: u64,
    /// Not signed by a peer of this run.
    pub stranger: u64,
}

impl Refused {
    pub fn total(&self) -> u64 {
        self.malformed.saturating_add(self.replayed).saturating_add(self.stranger)
    }
}

/// Stored as 16 hex digits, since many JSON readers round large numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hash(pub u64);

impl fmt::Display for Hash {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(input)?, 16)
            .map(Self)
            .map_err(|_| D::Error::custom("a hash is up to 16 hex digits"))
    }
}

/// A command, which is stored in hex. A short one takes no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes(pub SmallVec<[u8; 32]>);

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() { hex::serialize(&self.0, out) } else { self.0.serialize(out) }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            hex::deserialize(input).map(|bytes: Vec<u8>| Self(bytes.into()))
        } else {
            SmallVec::deserialize(input).map(Self)
        }
    }
}

/// A peer's queues begin with room for this many, so that a busy moment does not make its thread allocate.
pub const ROOM: usize = 256;

/// Events on their way out of a peer, with their times and not yet numbered.
pub type Log = std::collections::VecDeque<(Time, Kind)>;

/// Goes through a run's events, as often as it is called, and says how the run ended.
pub type Events = Box<dyn Fn(&mut dyn FnMut(&Event) -> ControlFlow<()>) -> Result<EndReason, String> + Send>;
