//! What the packets of every protocol share: the wire version, the limits on size, and the encoding.

mod arrivals;
pub mod kcp;

pub use arrivals::Arrivals;

use crate::model::settings::{Change, DATAGRAM_BYTES, Transport};
use serde::{Deserialize, Serialize};

/// The version of the wire format. Raise it on any change to datagrams or pairing messages.
pub const WIRE_VERSION: u16 = 6;
/// The largest datagram that a peer can be set to send, in bytes, without UDP and IP headers.
pub const MAX_DATAGRAM: usize = *DATAGRAM_BYTES.end() as usize;
/// The length of the message authentication code that ends each packet.
pub const MAC_BYTES: usize = 8;
/// The bytes that a run over real sockets adds around a datagram's payload: one that identifies the link between the
/// two peers, and the message authentication code.
pub const ENVELOPE_BYTES: usize = 1 + MAC_BYTES;
/// The most bytes that a protocol may put in one datagram of the largest size.
pub const MAX_PAYLOAD: usize = MAX_DATAGRAM - ENVELOPE_BYTES;
/// The most bytes that a packet's header and status items take before its first command, apart from echoes.
const STATUS_BYTES: usize = 139;

/// The bytes that a run over real sockets adds around one message. On a TCP connection they are its length and the
/// message authentication code.
pub fn envelope_bytes(transport: Transport) -> usize {
    if transport == Transport::Tcp { size_of::<u32>() + MAC_BYTES } else { ENVELOPE_BYTES }
}

/// The bytes of a datagram or message, as passed between threads. Up to 256 bytes need no allocation.
pub type Packet = smallvec::SmallVec<[u8; 256]>;

/// Encodes a change of settings for the wire. It uses JSON because a change omits its unset fields, which postcard
/// cannot represent.
pub fn encode_change(change: &Change) -> Vec<u8> {
    serde_json::to_vec(change).expect("a change is plain data")
}

/// Decodes a change of settings from the wire. Returns `None` if the JSON is malformed or a value is out of range.
pub fn decode_change(json: &[u8]) -> Option<Change> {
    serde_json::from_slice(json).ok().filter(Change::is_within_limits)
}

/// Appends `value` to `out` in postcard's encoding, unless that would make `out` longer than `limit` bytes. Returns
/// whether the value was appended.
pub fn put(out: &mut Vec<u8>, limit: usize, value: &impl Serialize) -> bool {
    let before = out.len();
    let fits = postcard::to_io(value, &mut *out).is_ok() && out.len() <= limit;
    if !fits {
        out.truncate(before);
    }
    fits
}

/// Appends a command or a change of settings as [`put`] does. These are never split, so one that is too large even for
/// a packet with nothing else in it may exceed `limit`. It could otherwise never be sent.
pub fn put_entry(out: &mut Vec<u8>, limit: usize, entry: &impl Serialize) -> bool {
    put(out, limit, entry) || (out.len() <= STATUS_BYTES && put(out, MAX_PAYLOAD, entry))
}

/// Decodes a packet into its header and an iterator over its items, all in postcard's encoding. Returns `None` if the
/// header is malformed. A malformed item is yielded as `None`, and ends the iteration.
pub fn read<'a, Head: Deserialize<'a>, Item: Deserialize<'a>>(
    payload: &'a [u8],
) -> Option<(Head, impl Iterator<Item = Option<Item>> + Clone)> {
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
