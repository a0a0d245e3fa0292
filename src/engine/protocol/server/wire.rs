//! The server protocol's packet: a [`Head`], then [`Item`]s to the end, each in postcard's encoding.

use crate::engine::transport::{self, decode_change};
use crate::model::event::EndReason;
use crate::model::settings::COMMAND_BYTES;
use crate::model::units::Tick;
use serde::{Deserialize, Serialize};

/// The largest counter that a packet may carry. No real run gets near it, and sums of such counters cannot overflow.
pub const MAX_COUNT: u64 = 1 << 52;

/// The header that begins every packet.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Head {
    /// The packet's sequence number, from 0 in each direction.
    pub number: u64,
}

/// One piece of a packet after its header. The order of the variants is part of the wire format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Item<'a> {
    // Both ways.
    /// Confirms a packet from the receiver, which arrived `held_us` microseconds before this one left. Its sequence
    /// number is this packet's own less `behind`.
    Echo { behind: i64, held_us: u32 },
    /// The shortened hash of the sender's state after `tick`.
    Check { tick: Tick, hash: [u8; 4] },
    /// Reports a desync: the states came to differ between ticks `from` and `to`.
    Mismatch { from: Tick, to: Tick },
    /// Acknowledges everything that the receiver has sent before `position`.
    Have { position: u64 },
    /// Gives the position of the next item. The items after it follow on from there.
    From { position: u64 },
    /// A change of settings, in JSON, which applies once its tick has run.
    Change { json: &'a [u8] },

    // To the server.
    /// A command, which its client issued just before it ran `tick`.
    Issue { tick: Tick, bytes: &'a [u8] },
    /// Asks for what lies between the position that the client has acknowledged and `until`.
    Missing { until: u64 },

    // From the server.
    /// The server has sealed `sealed` ticks, and the last of them begins at this game time.
    Clock { sealed: u64, game_time_us: u64 },
    /// The server has taken this many commands from the client's seat, before the client was started again.
    Earlier { commands: u64 },
    /// A command of peer `issuer`, which was issued `lead` ticks before the tick that it is in.
    Command { issuer: u8, lead: u32, bytes: &'a [u8] },
    /// The client `peer` has left for good.
    Leave { peer: u8, reason: EndReason },
    /// Ends the current tick, and `ticks - 1` empty ones after it.
    Seal { ticks: u32 },
}

impl Item<'_> {
    /// How many positions the item takes in its sender's sequence.
    pub fn length(&self) -> u64 {
        match *self {
            Self::Seal { ticks } => ticks.into(),
            Self::Command { .. } | Self::Issue { .. } | Self::Change { .. } | Self::Leave { .. } => 1,
            _ => 0,
        }
    }

    /// Whether the item's values are within their limits, in a run of `peers` peers, and its sender may send it.
    pub fn is_valid(&self, is_from_the_server: bool, peers: usize) -> bool {
        let fits = |bytes: &[u8]| bytes.len() <= *COMMAND_BYTES.end() as usize;
        match *self {
            Self::Echo { .. } | Self::Check { .. } | Self::Mismatch { .. } => true,
            Self::Have { position } | Self::From { position } => position <= MAX_COUNT,
            Self::Change { json } => decode_change(json).is_some(),
            Self::Issue { bytes, .. } => !is_from_the_server && fits(bytes),
            Self::Missing { until } => !is_from_the_server && until <= MAX_COUNT,
            Self::Clock { sealed, game_time_us } => {
                is_from_the_server && sealed.max(game_time_us) <= MAX_COUNT
            }
            Self::Earlier { commands } => is_from_the_server && commands <= MAX_COUNT,
            Self::Command { issuer, bytes, .. } => {
                is_from_the_server && usize::from(issuer) < peers && fits(bytes)
            }
            Self::Leave { peer, .. } => is_from_the_server && usize::from(peer) < peers,
            Self::Seal { ticks } => is_from_the_server && ticks > 0,
        }
    }
}

/// Decodes a packet into its header and an iterator over its items. See [`transport::read`].
pub fn read(payload: &[u8]) -> Option<(Head, impl Iterator<Item = Option<Item<'_>>> + Clone)> {
    transport::read(payload)
}
