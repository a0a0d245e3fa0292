//! What is said on a paired connection.
//!
//! A frame is its length in 4 bytes, a body, and 16 bytes of MAC over the body and the frame's number.
//! A body is 0 and a [`Message`] in JSON, or 1 and a [`Batch`] in postcard's encoding.

use super::keys::Key;
use super::spool::{Batch, Have};
use crate::capture::Header;
use crate::event::EndReason;
use crate::game::GameId;
use crate::platform::Machine;
use crate::settings::{Change, Protocol};
use crate::units::text::{JSON_MARKS, has_more_marks};
use crate::units::{PeerId, Span, Time};
use serde::{Deserialize, Serialize};
use std::io;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

const MAX_FRAME: u32 = 32 << 20;
const MAX_VALUES: usize = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    /// The peer of this name, or else the first that is free.
    Play(Option<String>),
    Watch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub name: String,
    pub taken: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    // To the host.
    Join {
        role: Role,
        game: GameId,
        machine: Machine,
    },
    /// The clocks have been compared.
    Ready {
        round_trip: Span,
    },
    Ping {
        sent: Time,
    },
    /// From a watcher, who has no stream of ticks to put it in.
    Request(Change),

    // From the host.
    /// A player under classic has to make a second connection.
    Welcome {
        ticket: u64,
        peer: Option<PeerId>,
        protocol: Protocol,
    },
    Refuse(String),
    Seats(Vec<Seat>),
    /// The run begins when the host's clock shows `at`.
    Start {
        header: Box<Header>,
        at: Time,
    },
    Pong {
        sent: Time,
        arrived: Time,
        answered: Time,
    },
    /// Every event that the host will ever have for this device has been sent.
    Done(EndReason),

    // Both ways.
    /// Asks for the events after these.
    Have(Have),
    /// The sender's part in the run is over, or the host says that the receiver's is.
    Stop(EndReason),
    #[serde(skip)]
    Events(Batch),
}

impl Message {
    pub fn body(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Events(batch) => postcard::to_io(batch, vec![1]).map_err(io::Error::other),
            _ => Ok([vec![0], serde_json::to_vec(self)?].concat()),
        }
    }

    pub fn read(body: &[u8]) -> io::Result<Self> {
        match body.split_first() {
            Some((0, json)) if has_more_marks(json, JSON_MARKS, MAX_VALUES) => {
                Err(io::Error::other("a message has too many values"))
            }
            Some((0, json)) => Ok(serde_json::from_slice(json)?),
            Some((1, batch)) => postcard::from_bytes(batch).map(Self::Events).map_err(io::Error::other),
            _ => Err(io::Error::other("a message is of no known kind")),
        }
    }
}

pub struct Sender {
    stream: OwnedWriteHalf,
    key: Key,
    number: u64,
}

impl Sender {
    pub fn new(stream: OwnedWriteHalf, key: Key) -> Self {
        Self { stream, key, number: 0 }
    }

    pub async fn send(&mut self, message: &Message) -> io::Result<()> {
        let body = message.body()?;
        let tag = self.key.sign::<16>(&[&self.number.to_be_bytes(), &body]);
        self.number += 1;
        self.stream.write_all(&[&(body.len() as u32).to_be_bytes()[..], &body, &tag].concat()).await
    }
}

pub struct Receiver {
    stream: BufReader<OwnedReadHalf>,
    key: Key,
    number: u64,
}

impl Receiver {
    pub fn new(stream: OwnedReadHalf, key: Key) -> Self {
        Self { stream: BufReader::new(stream), key, number: 0 }
    }

    pub async fn receive(&mut self) -> io::Result<Message> {
        let length = self.stream.read_u32().await?;
        if length > MAX_FRAME {
            return Err(io::Error::other("a message is too long"));
        }
        let (mut body, mut tag) = (Vec::new(), [0; 16]);
        (&mut self.stream).take(length.into()).read_to_end(&mut body).await?;
        self.stream.read_exact(&mut tag).await?;
        if !self.key.verify(&[&self.number.to_be_bytes(), &body], &tag) {
            return Err(io::Error::other("a message is not authentic"));
        }
        self.number += 1;
        Message::read(&body)
    }
}
