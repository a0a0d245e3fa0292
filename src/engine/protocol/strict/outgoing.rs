//! The progress of sending to one neighbour. One *send* carries everything unacknowledged, in one or more datagrams.

use crate::engine::protocol::checks::SentCheck;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Tick, Time};

/// The most datagrams that are sent to one neighbour in one burst. Commands that do not fit wait until earlier ones
/// have been acknowledged.
const MAX_BACKLOG_DATAGRAMS: u32 = 64;

/// The progress of the current send to one neighbour, and what earlier sends have told it. A send is one burst of
/// datagrams that carries everything unacknowledged.
#[derive(Default)]
pub struct Outgoing {
    /// How many more datagrams the current send may use. 0 when no send is in progress.
    pub datagrams_left: u32,
    /// The peer with whose commands the next datagram of the current send begins.
    pub issuer: PeerId,
    /// For each peer, the number of the next of its commands and other stream entries to send.
    pub next_entry: [u64; MAX_PEERS],
    /// The delivery state of our newest state hash.
    pub check: Option<SentCheck>,
    /// The earliest time at which a datagram may again carry what is sent only once a tick: the measurements for drift
    /// control, and a repeat of an unconfirmed state hash.
    pub next_pace_at: Time,
    /// The tick before which the neighbour has been sent every other joiner's commands.
    pub relayed: Tick,
}

impl Outgoing {
    /// Starts a new burst of datagrams. `first` is the number of the first entry to send from each peer's stream.
    /// `relayed` is the tick before which this burst covers every other joiner's commands.
    pub fn begin(&mut self, first: [u64; MAX_PEERS], relayed: Tick) {
        self.datagrams_left = MAX_BACKLOG_DATAGRAMS;
        self.issuer = HOST;
        self.next_entry = first;
        self.relayed = relayed;
    }
}
