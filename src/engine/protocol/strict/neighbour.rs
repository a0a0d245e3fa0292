//! What a strict peer knows about each peer that it talks to directly.

use super::drift::Lead;
use super::outgoing::Outgoing;
use crate::engine::protocol::echoes::Echoes;
use crate::engine::transport::Arrivals;
use crate::model::units::{MAX_PEERS, PeerId, Span, Time};

/// A peer that this peer exchanges datagrams with: the host for a joiner, and each joiner for the host.
pub struct Neighbour {
    pub id: PeerId,
    /// For each peer, how many of its commands and other stream entries this neighbour has acknowledged.
    pub acked: [u64; MAX_PEERS],
    /// For each peer, how many of its commands and other stream entries this neighbour knows that we have. We need not
    /// acknowledge those again.
    pub settled: [u64; MAX_PEERS],
    pub arrivals: Arrivals,
    pub echoes: Echoes,
    pub lead: Lead,
    /// The longest mean time spent running one tick that the neighbour reports, among itself and the peers whose
    /// commands it relays.
    pub work: Span,
    /// The sequence number of the newest datagram that carried measurements for drift control (`Item::Pace`). Those in
    /// older datagrams are ignored.
    pub newest_pace: u64,
    /// The command delay, in ticks, that the neighbour has asked for under an automatic delay.
    pub requested_delay_ticks: Option<u32>,
    /// How far the host reports being ahead of the slowest other joiner. Zero if this neighbour is not the host.
    pub lead_over_others: Span,
    /// When the neighbour's latest datagram arrived, from which pauses and the timeout are counted.
    pub last_heard: Time,
    /// Whether the neighbour has been silent for long enough that a pause was recorded.
    pub paused: bool,
    /// Whether the neighbour has left, and the run goes on without it.
    pub gone: bool,
    pub bytes_sent: u64,
    pub outgoing: Outgoing,
}

impl Neighbour {
    /// Creates a neighbour whose silence is counted from `start`.
    pub fn new(id: PeerId, start: Time) -> Self {
        Self {
            id,
            acked: [0; MAX_PEERS],
            settled: [0; MAX_PEERS],
            arrivals: Arrivals::new(),
            echoes: Echoes::default(),
            lead: Lead::default(),
            work: Span::ZERO,
            newest_pace: 0,
            requested_delay_ticks: None,
            lead_over_others: Span::ZERO,
            last_heard: start,
            paused: false,
            gone: false,
            bytes_sent: 0,
            outgoing: Outgoing::default(),
        }
    }
}
