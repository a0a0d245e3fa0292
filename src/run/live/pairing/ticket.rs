//! Tickets, by which a host recognises a device that has paired before.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The bit that is set in the ticket number sent in a handshake, to say that the connection's purpose is
/// [`Purpose::GameStream`].
const GAME_STREAM_BIT: u64 = 1 << 63;

/// The number that a host gives to each device that pairs, counting from 1. It is not a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Ticket(pub u64);

impl Ticket {
    /// What the packets of a client that rejoins with this ticket are numbered from in the recorded events. It is far
    /// above the numbers of that seat's earlier packets, since their tickets were lower.
    pub fn first_packet_number(self) -> u64 {
        self.0 << 32
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Why a device opens a TCP connection to the host. It says so in the handshake.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// To pair for the first time, with the six-digit code.
    Pair,
    /// To replace a pairing connection that has broken or gone silent.
    Reconnect(Ticket),
    /// To carry the game's own messages, under a protocol that runs over TCP.
    GameStream(Ticket),
}

impl Purpose {
    /// Encodes the purpose for the handshake: 0 to pair, or else the ticket, with its top bit set for a game stream.
    pub fn to_wire(self) -> u64 {
        match self {
            Self::Pair => 0,
            Self::Reconnect(Ticket(number)) => number,
            Self::GameStream(Ticket(number)) => number | GAME_STREAM_BIT,
        }
    }

    pub fn from_wire(number: u64) -> Self {
        match number {
            0 => Self::Pair,
            _ if number & GAME_STREAM_BIT == 0 => Self::Reconnect(Ticket(number)),
            _ => Self::GameStream(Ticket(number & !GAME_STREAM_BIT)),
        }
    }
}
