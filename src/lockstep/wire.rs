//! The strict protocol's datagram: a [`Head`], then [`Item`]s to the end, each in postcard's encoding.
//!
//! The live driver puts one byte before it, which names the link, and a MAC after it.

use crate::event::{EndReason, Hash};
use crate::settings::Change;
use crate::units::Tick;
use serde::{Deserialize, Serialize};

/// Raise this on any change to datagrams or pairing messages.
pub const VERSION: u16 = 2;
pub const MAX_DATAGRAM: usize = 1_200;
pub const MAC_BYTES: usize = 8;
pub const ENVELOPE_BYTES: usize = 1 + MAC_BYTES;
pub const MAX_PAYLOAD: usize = MAX_DATAGRAM - ENVELOPE_BYTES;

/// A datagram or a message on its way between two threads. An ordinary one takes no allocation.
pub type Packet = smallvec::SmallVec<[u8; 256]>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// Counts the datagrams of this direction from 0. It is 64 bits wide, like every counter here.
    pub number: u64,
    /// The sender's game time.
    pub position_us: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item<'a> {
    /// Once a tick, for drift control.
    Pace {
        /// How early the receiver's datagrams have been arriving.
        earliness_us: Option<i64>,
        /// The largest mean work per tick of the sender and the peers that it relays.
        work_us: u32,
    },
    /// A datagram of the receiver arrived this long before this one left. Its number is this one's less `behind`,
    /// which is short since both sides send at much the same rate.
    Echo {
        behind: i64,
        held_us: u32,
    },
    /// The sender has the first `count` entries of this issuer.
    Ack {
        issuer: u8,
        count: u64,
    },
    /// Every peer has the first `count` of the receiver's entries. Only a relaying host says so.
    Delivered {
        count: u64,
    },
    Check {
        tick: Tick,
        hash: [u8; 4],
    },
    /// The states came to differ somewhere in these ticks.
    Mismatch {
        from: Tick,
        to: Tick,
    },
    /// The entries that follow are this issuer's, numbered from `first`.
    Stream {
        issuer: u8,
        first: u64,
    },
    /// An entry: a command to run on `tick`, which was issued `lead` ticks before.
    Command {
        tick: Tick,
        lead: u32,
        bytes: &'a [u8],
    },
    /// An entry: a change of settings in JSON, which holds once `tick` has run.
    Change {
        tick: Tick,
        json: &'a [u8],
    },
    /// An entry, and the last of its stream. The host adds it.
    Leave {
        tick: Tick,
        reason: EndReason,
    },
    /// No later entry of this stream is for a tick before `tick`.
    Sealed {
        tick: Tick,
    },
    /// In place of `Stream` and `Sealed`: the receiver has acknowledged all `count` entries, and can stop doing so.
    Quiet {
        issuer: u8,
        count: u64,
        sealed: Tick,
    },
    /// Under an automatic delay: the one that the sender needs.
    Wish {
        delay_ticks: u16,
    },
}

/// What a check carries of a state's hash. It is hashed again, since a game's own hash may vary in any few bits.
pub fn short_hash(hash: Hash) -> Hash {
    Hash(xxhash_rust::xxh3::xxh3_64(&hash.0.to_le_bytes()) >> 32)
}

/// A change leaves out what it does not change, which postcard cannot.
pub fn change_json(change: &Change) -> Vec<u8> {
    serde_json::to_vec(change).expect("a change is plain data")
}

pub fn change_in(json: &[u8]) -> Option<Change> {
    serde_json::from_slice(json).ok().filter(Change::is_within_limits)
}

/// Appends `value` if `out` then holds at most `limit` bytes, and says whether it did.
pub fn put(out: &mut Vec<u8>, limit: usize, value: &impl Serialize) -> bool {
    let before = out.len();
    let fits = postcard::to_io(value, &mut *out).is_ok() && out.len() <= limit;
    if !fits {
        out.truncate(before);
    }
    fits
}

/// The head, and the items one by one; `None` stands for one that cannot be read.
pub fn read(payload: &[u8]) -> Option<(Head, impl Iterator<Item = Option<Item<'_>>> + Clone)> {
    let (head, mut rest) = postcard::take_from_bytes(payload).ok()?;
    let items = std::iter::from_fn(move || {
        (!rest.is_empty()).then(|| {
            let (item, after) = postcard::take_from_bytes(std::mem::take(&mut rest)).ok()?;
            rest = after;
            Some(item)
        })
    });
    Some((head, items))
}
