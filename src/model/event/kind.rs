//! Every kind of event, with its fields. docs/captures.md lists the same kinds for users.

use super::details::{Absence, CommandId, Condition, EndReason, Refused, Stage, Stamps};
use super::encoded::{Bytes, Hash};
use crate::model::settings::Change;
use crate::model::units::{PeerId, Span, Tick, Time};
use serde::{Deserialize, Serialize};

/// Tells serde to leave out a field that is zero or false, which keeps captures small.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What an event records. "This peer" is the peer that recorded it, and `other` is another peer of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    /// A sample of the run's common clock, which is the host's clock in a live run and true time in a simulation. It
    /// showed `common_ns` at this event's time, give or take half of `round_trip_ns`, the time that the query took.
    Clock { common_ns: Time, round_trip_ns: Span },
    /// In a game that records its own loop, a sample of the clock of player 0's recorder. That clock showed `host_ns`
    /// at this event's time, give or take half of `round_trip_ns`, the time that the query took. `merge` uses these
    /// samples to put the players' captures on one time axis.
    HostClock { host_ns: Time, round_trip_ns: Span },
    /// In a game that records its own loop, a sample of the wall clock, in microseconds since 1970. `merge` uses these
    /// samples to put the players' captures on one time axis.
    WallClock { unix_us: i64 },
    /// A frame began: the pacer woke up to run any ticks that are due, `late_ns` later than it meant to.
    Frame {
        #[serde(default, skip_serializing_if = "is_default")]
        late_ns: Span,
    },
    /// A tick began.
    Tick {
        tick: Tick,
        /// The hash of the game's state after the tick. A game that records its own loop may leave it out, and our
        /// rollback protocol gives it in `Confirmed`.
        #[serde(skip_serializing_if = "Option::is_none")]
        hash: Option<Hash>,
        /// How long the tick's work took.
        #[serde(default, skip_serializing_if = "is_default")]
        work_ns: Span,
        /// How much drift control changes the tick rate until the next tick, in parts per million. Positive is faster.
        #[serde(default, skip_serializing_if = "is_default")]
        adjust_ppm: i32,
        /// How much the tick rate is raised until the next tick to make up for lost time, in parts per million.
        #[serde(default, skip_serializing_if = "is_default")]
        catch_up_ppm: i32,
    },
    /// A client of a server is about to run a tick, and holds `ticks` more behind it. `fast_forward` says that the tick
    /// is one of a burst that it runs to catch up.
    Buffered {
        ticks: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        fast_forward: bool,
    },
    /// This peer went back to the state before `tick`, to run `ticks` ticks again. `work_ns` is what that cost. A game
    /// that records its own loop leaves the cost to the `RanAgain` events that follow.
    Rollback {
        tick: Tick,
        ticks: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        work_ns: Span,
    },
    /// A game that records its own loop ran `tick` again after a rollback. The fields are those of `Tick`.
    RanAgain {
        tick: Tick,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hash: Option<Hash>,
        #[serde(default, skip_serializing_if = "is_default")]
        work_ns: Span,
    },
    /// The states after all ticks up to `tick` are final. Our engine records this for every tick, with its `hash`.
    Confirmed {
        tick: Tick,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hash: Option<Hash>,
    },
    /// `tick` was due at this event's time, but the commands of the peer `waiting_for` had not arrived. They arrived
    /// `stall_ns` later, and the tick ran `held_ns` after it was due. The two differ when the pacer cannot run a tick
    /// as soon as its commands arrive.
    Stall { tick: Tick, waiting_for: PeerId, stall_ns: Span, held_ns: Span },
    /// This peer's thread did not run for `span_ns`, starting at this event's time.
    Away { why: Absence, span_ns: Span },
    /// A phone reported its state, which holds from this event's time on.
    Condition(Condition),
    /// This peer issued and sent its command `number` on `tick`, to be run on `target_tick`. That is left out if a
    /// server will choose the tick.
    Issued {
        number: u64,
        tick: Tick,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        target_tick: Option<Tick>,
    },
    /// This peer heard that every other peer has its command `number`, or that the server has, `round_trip_ns` after
    /// sending it.
    Delivered { number: u64, round_trip_ns: Span },
    /// The command `number` of `issuer` ran on this peer, on `tick`. `latency_ns` is the time from issuing the command
    /// to running it, and is known only on the peer that issued it.
    Command {
        issuer: PeerId,
        number: u64,
        issued_tick: Tick,
        tick: Tick,
        data: Bytes,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        latency_ns: Option<Span>,
    },
    /// This peer measured a round trip of `span_ns` to `other` and back.
    RoundTrip { other: PeerId, span_ns: Span },
    /// In a live run, this peer sent its packet `number` to `other`. The packet went onto the real network `added_ns`
    /// after this event's time, which is the delay that the emulated link added. A packet that the emulated link
    /// dropped has no such event. `bytes` is the size of a large datagram; see [`Kind::departed`].
    Departed {
        other: PeerId,
        number: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        added_ns: Span,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bytes: Option<u32>,
    },
    /// The emulated link dropped this peer's datagram `number` to `other`, because its `bytes` and its headers exceed
    /// the link's MTU.
    TooLarge { other: PeerId, number: u64, bytes: u32 },
    /// In a live run, the times of this peer's `Arrived` events were taken `by` this means.
    ArrivalStamps { by: Stamps },
    /// In a live run, packet `number` arrived from `other`. If the packet `waited` in the socket, this event's time is
    /// later than its true arrival.
    Arrived {
        other: PeerId,
        number: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        waited: bool,
    },
    /// A game with its own netcode sent its packet `number`, of `bytes` bytes, to `other`.
    PacketSent { other: PeerId, number: u64, bytes: u32 },
    /// A game with its own netcode received the packet `number`, of `bytes` bytes, from `other`.
    PacketArrived { other: PeerId, number: u64, bytes: u32 },
    /// In a game with its own netcode, this peer's commands for `tick` became final and were sent for the first time.
    CommandsSent { tick: Tick },
    /// In a game with its own netcode, this peer came to hold all the commands of `other` for `tick`.
    CommandsArrived { other: PeerId, tick: Tick },
    /// The game or a person marked this moment with a note, so that it can be found again.
    Mark { text: String },
    /// The total packets and bytes that this peer has sent to `other` so far.
    Sent { other: PeerId, packets: u64, bytes: u64 },
    /// A count for measuring loss: of the datagrams with sequence numbers `first..end` that `other` sent, `received`
    /// have arrived so far. `segment` is the index of the part of the run, between two changes of the settings or the
    /// link, in which they were sent.
    Received { other: PeerId, segment: usize, first: u64, end: u64, received: u64 },
    /// The total numbers of datagrams that this peer has discarded so far.
    Refused(Refused),
    /// In a live run, the total bytes that this device has sent so far besides the game's traffic.
    Telemetry { bytes: u64 },
    /// At the end of a live run, what the thread that runs the ticks had learnt about how far the system oversleeps. A
    /// sleep may end late by `late_ppm` millionths of its length, and the thread busy-waits for the last `margin_ns`
    /// before a deadline.
    Sleeps { late_ppm: u32, margin_ns: Span },
    /// In a live run, the system refused for the first time to send or receive a datagram. `problem` describes the
    /// error and its remedy.
    SocketError { problem: String },
    /// This peer was asked to change the settings or the link.
    Request { change: Box<Change> },
    /// These changes of the settings or the link take effect on every peer at `from_tick`. That tick begins a new
    /// segment, a part of the run that is judged on its own.
    Settings { from_tick: Tick, changes: Vec<Change> },
    /// This peer found the datagrams of `other` more than a second overdue or, under the classic protocol, paused to
    /// wait for `other`.
    Pause { other: PeerId },
    /// The pause that this peer made for `other` has ended.
    Resume { other: PeerId },
    /// The peer `other` left the run, which goes on without it from `tick`.
    Left { other: PeerId, tick: Tick, reason: EndReason },
    /// A client was started again and took its seat back, so the link between this peer and `other` begins anew. The
    /// totals in `Sent` and `Received` count from here. Both the client and the server record it.
    Rejoined { other: PeerId },
    /// A comparison of the peers' state hashes for `tick` showed a desync. This peer had reached `at_tick` when it
    /// found out.
    Mismatch { tick: Tick, at_tick: Tick },
    /// The game's state after `tick`, as the name and value of each field.
    Snapshot { tick: Tick, fields: Vec<(String, String)> },
    /// Under the classic protocol, a command reached `stage` on this peer during `tick`.
    Handshake { stage: Stage, tick: Tick, command: CommandId },
    /// Under the classic protocol, a message arrived from the other peer: a command, the answer to one, or a periodic
    /// check message.
    Message,
    /// On `tick`, this peer slowed down or sped up to correct drift, because of the periodic check message that another
    /// peer had sent on `their_tick`.
    Adjust { tick: Tick, their_tick: Tick },
    /// Under the classic protocol, the command queues jammed: the first command that this peer announced and the first
    /// that the other peer announced have different target ticks. `heads` has the two, in that order.
    Jam { tick: Tick, heads: Box<[CommandId; 2]> },
    /// Under the classic protocol, the connection broke, which leaves this peer waiting for ever. `tick` is the last
    /// that it runs.
    Deadlock { tick: Tick },
    /// The recorder's queue was full, so `count` events are missing at this point.
    Dropped { count: u64 },
    /// A game made `count` more calls to its recorder that could not be recorded, for the reason in `problem`. No other
    /// event is missing.
    WrongCalls { problem: String, count: u64 },
    /// This peer's last event. If a peer's events stop without one, as after a crash, it is added on the peer's behalf
    /// with the reason `torn`.
    Finished { reason: EndReason },
    /// A kind of event from a later release, which readers skip.
    #[serde(other)]
    Unknown,
}

/// A datagram of at most this many bytes passes any real link, so its size is not worth recording.
const SMALL_DATAGRAM_BYTES: usize = 200;

impl Kind {
    /// Makes the event for the departure of a datagram of `bytes` bytes, without UDP and IP headers.
    pub fn departed(other: PeerId, number: u64, added_ns: Span, bytes: usize) -> Self {
        Self::Departed {
            other,
            number,
            added_ns,
            bytes: (bytes > SMALL_DATAGRAM_BYTES).then_some(bytes as u32),
        }
    }

    /// Returns the peer that this event refers to in its fields, if it refers to one.
    pub fn other_peer(&self) -> Option<PeerId> {
        match *self {
            Self::Stall { waiting_for: other, .. }
            | Self::Command { issuer: other, .. }
            | Self::Handshake { command: CommandId { issuer: other, .. }, .. }
            | Self::RoundTrip { other, .. }
            | Self::Departed { other, .. }
            | Self::TooLarge { other, .. }
            | Self::Arrived { other, .. }
            | Self::PacketSent { other, .. }
            | Self::PacketArrived { other, .. }
            | Self::CommandsArrived { other, .. }
            | Self::Sent { other, .. }
            | Self::Received { other, .. }
            | Self::Pause { other }
            | Self::Resume { other }
            | Self::Rejoined { other }
            | Self::Left { other, .. } => Some(other),
            _ => None,
        }
    }
}
