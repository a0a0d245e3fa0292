//! One recorded event, and the types that carry a sequence of events.

use super::details::{Condition, EndReason};
use super::kind::Kind;
use crate::model::settings::{Change, MAX_SEGMENTS, REFRESH_HZ};
use crate::model::units::{PeerId, Span, Tick, Time};
use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;

/// One thing that happened on one peer during a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The peer that recorded the event.
    pub peer: PeerId,
    /// The event's sequence number among those of its peer, from 0.
    pub seq: u64,
    /// When the event happened, on its peer's own clock.
    #[serde(rename = "time_ns")]
    pub time: Time,
    #[serde(flatten)]
    pub kind: Kind,
}

impl Event {
    /// Returns whether a run of `peers` peers could have produced this event. Events from a file or another device must
    /// pass this check before they are analysed.
    pub fn is_possible(&self, peers: usize) -> bool {
        let values_fit = match &self.kind {
            Kind::Settings { changes, .. } => changes.iter().all(Change::is_within_limits),
            Kind::Received { segment, .. } => *segment < MAX_SEGMENTS,
            Kind::Jam { heads, .. } => heads.iter().all(|command| command.issuer.0 < peers),
            Kind::Tick { tick, adjust_ppm, catch_up_ppm, work_ns, .. } => {
                *tick < Tick::LIMIT && *adjust_ppm.min(catch_up_ppm) > -1_000_000 && *work_ns >= Span::ZERO
            }
            Kind::Stall { stall_ns, held_ns, .. } => *stall_ns.min(held_ns) >= Span::ZERO,
            Kind::Away { span_ns, .. } | Kind::RoundTrip { span_ns, .. } => *span_ns >= Span::ZERO,
            Kind::Condition(Condition { asked_hz, refresh_hz, .. }) => {
                [asked_hz, refresh_hz].into_iter().flatten().all(|hz| REFRESH_HZ.contains(hz))
            }
            Kind::Issued { tick, target_tick, .. } => Some(*tick).max(*target_tick) < Some(Tick::LIMIT),
            Kind::Rollback { tick, work_ns, .. } | Kind::RanAgain { tick, work_ns, .. } => {
                *tick < Tick::LIMIT && *work_ns >= Span::ZERO
            }
            Kind::CommandsSent { tick }
            | Kind::CommandsArrived { tick, .. }
            | Kind::Confirmed { tick, .. } => *tick < Tick::LIMIT,
            _ => true,
        };
        let twice_the_longest_run = Span::YEAR * 2;
        values_fit
            && self.time.since_start().abs() < twice_the_longest_run
            && self.peer.0 < peers
            && self.kind.other_peer().is_none_or(|other| other.0 < peers)
    }
}

/// The initial capacity of a peer's queues of events, commands and messages. It is large enough that the thread that
/// runs the ticks need not allocate at a busy moment.
pub const QUEUE_CAPACITY: usize = 256;

/// The queue of events that a peer has produced, each with its time, before they are given sequence numbers.
pub type Log = std::collections::VecDeque<(Time, Kind)>;

/// A function that reads a run's events, and can be called any number of times. Each call passes the events to a
/// callback, from the first until the callback returns `Break` or none are left, and returns why the run ended.
pub type Events =
    Box<dyn Fn(&mut dyn FnMut(&Event) -> ControlFlow<()>) -> Result<EndReason, EventsError> + Send>;

/// The reason that a run's [`Events`] could not be read. It holds the error of their source, such as a capture's.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct EventsError(Box<dyn std::error::Error + Send + Sync>);

impl EventsError {
    pub fn new(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self(Box::new(cause))
    }
}
