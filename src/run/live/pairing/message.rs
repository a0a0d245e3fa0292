//! The messages that the host and another device exchange on a pairing connection.
//!
//! A message is encoded as the byte 0 and a [`Message`] in JSON. The frequent messages have a smaller encoding: the
//! byte 1 and a [`Routine`] in postcard's format.

use super::ticket::Ticket;
use crate::formats::capture::Header;
use crate::game::GameId;
use crate::model::event::EndReason;
use crate::model::settings::Change;
use crate::model::units::text::{JSON_MARKS, has_more_separators};
use crate::model::units::{PeerId, Span, Tick, Time};
use crate::platform::Machine;
use crate::run::live::status::Seat;
use crate::run::live::telemetry::flight::Flight;
use crate::run::live::telemetry::spool::Have;
use serde::{Deserialize, Serialize};
use std::io;

/// The most JSON values that one message may hold, which bounds the memory needed to parse it.
const MAX_VALUES: usize = 1_000_000;

/// What a device that joins a host wants to do in the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    /// Play the peer with this name or, without a name, the first peer that is free.
    Play(Option<String>),
    Watch,
}

/// A message on the TCP connection between the host and a device that has paired with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "few of these exist at a time")]
pub enum Message {
    // To the host.
    /// Asks to play or watch in the run. It is a device's first message after pairing.
    Join { role: Role, game: GameId, machine: Machine },
    /// The sender has compared its clock with the host's, and this was its shortest round trip.
    Ready { round_trip: Span },
    /// The sender shows no plots, so it needs the other peers' events only when the run is over.
    NoLiveCopies,
    /// A watcher asks for a change of settings. A player sends its changes with the game's own packets instead.
    Request(Change),
    /// A watcher marks the moment that was this long ago. It has no events of its own, so the host records the mark.
    Mark { ago: Span, note: String },

    // From the host.
    /// Accepts the device as the player of `peer`, or as a watcher if that is `None`. `ticket` identifies the device
    /// when it connects again. If the game runs `over_tcp`, a player has to open a second connection for it.
    Welcome { ticket: Ticket, peer: Option<PeerId>, over_tcp: bool },
    /// The host has refused this device or has given up on starting the run, for the reason given.
    Refuse(String),
    /// Lists the profile's peers, and whether a device has joined to play each. It is sent whenever that changes before
    /// the run starts.
    Seats(Vec<Seat>),
    /// The run begins when the host's clock shows `at`. If the device `rejoins` a run that has begun, the events that
    /// its peer has recorded so far were sent just before this.
    Start { header: Box<Header>, at: Time, rejoins: bool },
    /// The peers' recorded hashes first differ at this tick. It is sent to devices that do not get the other peers'
    /// events during the run, and so cannot find that out themselves.
    Split(Tick),
    /// Every event that the host will ever have for this device has been sent.
    Done(EndReason),

    // Both ways.
    /// Says how many events of each peer the sender has, and asks for the rest.
    Have(Have),
    /// The sender's part in the run is over, or the host says that the receiver's is.
    Stop(EndReason),
    /// One of the frequent messages, which are not encoded as JSON.
    #[serde(skip)]
    Routine(Routine),
}

/// The messages that are sent several times a second throughout a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Routine {
    /// Asks the host for a reading of its clock. It carries the previous ping's round trip, which the host uses to
    /// decide how fast it may send events.
    Ping {
        sent: Time,
        last_round_trip: Option<Span>,
    },
    /// Answers a ping. `sent` is when the ping was sent, on the joiner's clock. `arrived` and `answered` are when the
    /// host received it and replied, on the host's clock.
    Pong {
        sent: Time,
        arrived: Time,
        answered: Time,
    },
    Events {
        flight: Flight,
        wants_acknowledgement: bool,
    },
    /// Confirms that an `Events` message has arrived, so that its sender can measure the round trip and send the next.
    Acknowledgement,
}

impl Message {
    /// Encodes the message as bytes, without the length prefix and the MAC that are added when it is sent.
    pub fn body(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Routine(routine) => postcard::to_io(routine, vec![1]).map_err(io::Error::other),
            _ => Ok([vec![0], serde_json::to_vec(self)?].concat()),
        }
    }

    /// Decodes a message from the bytes that [`body`](Self::body) produced.
    pub fn read(body: &[u8]) -> io::Result<Self> {
        match body.split_first() {
            Some((0, json)) if has_more_separators(json, JSON_MARKS, MAX_VALUES) => {
                Err(io::Error::other("a message has too many values"))
            }
            Some((0, json)) => Ok(serde_json::from_slice(json)?),
            Some((1, routine)) => postcard::from_bytes(routine).map(Self::Routine).map_err(io::Error::other),
            _ => Err(io::Error::other("a message is of no known kind")),
        }
    }
}
