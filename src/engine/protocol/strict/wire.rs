//! The strict protocol's datagram: a [`Head`], then [`Item`]s to the end, each in postcard's encoding.
//!
//! The live driver puts one byte before the payload, which names the link, and a MAC after it.

use crate::engine::transport;
use crate::model::event::EndReason;
use crate::model::units::Tick;
use serde::{Deserialize, Serialize};

/// The header that begins every datagram of the strict protocol.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The datagram's sequence number, from 0 in each direction. It is 64 bits wide, so it never wraps.
    pub number: u64,
    /// The sender's game time when it sent the datagram, in microseconds.
    pub position_us: u64,
}

/// One piece of a datagram after its header. The order of the variants is part of the wire format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item<'a> {
    /// The sender's measurements for drift control, sent once a tick.
    Pace {
        /// How far ahead this item's receiver looks to its sender, in microseconds: the game time in the receiver's
        /// datagrams less the sender's own when they arrive, smoothed. `None` until it has been measured.
        earliness_us: Option<i64>,
        /// The longest mean time spent running one tick, in microseconds, among the sender and the peers whose commands
        /// it relays.
        work_us: u32,
    },
    /// Confirms a datagram from the receiver, which arrived `held_us` microseconds before this datagram left. The
    /// confirmed sequence number is this datagram's own less `behind`. That difference takes few bytes, because both
    /// sides send at much the same rate.
    Echo { behind: i64, held_us: u32 },
    /// Acknowledges that the sender has the first `count` entries (commands and the like) of the stream of peer
    /// `issuer`.
    Ack { issuer: u8, count: u64 },
    /// Tells a joiner that every peer has the first `count` entries of that joiner's stream of commands. Only a host
    /// with several joiners sends this.
    Delivered { count: u64 },
    /// The shortened hash of the sender's state after `tick`.
    Check { tick: Tick, hash: [u8; 4] },
    /// Reports a desync: the states came to differ between ticks `from` and `to`.
    Mismatch { from: Tick, to: Tick },
    /// Begins a list of consecutive entries from the stream of commands of peer `issuer`, numbered from `first`. A
    /// `Sealed` item ends the list.
    Stream { issuer: u8, first: u64 },
    /// A stream entry: a command to run on `tick`, which was issued `lead` ticks earlier.
    Command { tick: Tick, lead: u32, bytes: &'a [u8] },
    /// A stream entry: a change of settings, in JSON, which applies once `tick` has run.
    Change { tick: Tick, json: &'a [u8] },
    /// A stream's last entry: its issuer has left the run. The host adds it on the issuer's behalf.
    Leave { tick: Tick, reason: EndReason },
    /// Ends the list of entries that a `Stream` item began, and promises that no later entry of that stream is for a
    /// tick before `tick`.
    Sealed { tick: Tick },
    /// Replaces `Stream` and `Sealed` when the receiver has acknowledged all `count` entries of the stream of peer
    /// `issuer`. It promises that no later entry is for a tick before `sealed`, and lets the receiver stop
    /// acknowledging those entries.
    Quiet { issuer: u8, count: u64, sealed: Tick },
    /// The command delay that a joiner needs, sent to the host while the delay is automatic.
    DelayRequest { delay_ticks: u16 },
    /// How far the host is ahead of the slowest other joiner. It is sent only while the delay is automatic and drift
    /// control is off.
    HostLead { lead_us: u32 },
}

/// Decodes a datagram into its header and an iterator over its items. Returns `None` if the header is malformed. A
/// malformed item is yielded as `None`, and ends the iteration.
pub fn read(payload: &[u8]) -> Option<(Head, impl Iterator<Item = Option<Item<'_>>> + Clone)> {
    transport::read(payload)
}
