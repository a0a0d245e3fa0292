//! What carries a peer's packets, through the profile's link model: datagrams, or classic's stream.

use super::keys::{KeyPair, Keys};
use super::stream::Stream;
use super::udp::{Inbox, LinkKeys, Outbox};
use crate::event::Kind;
use crate::link::Network;
use crate::lockstep::{Verdict, wire};
use crate::peer::Peer;
use crate::platform::Clock;
use crate::plugin::AnyGame;
use crate::units::{HOST, MAX_PEERS, PeerId, Skew, Span, Time};
use std::io;
use std::net::{SocketAddr, TcpStream, UdpSocket};

/// A peer's place in the network.
pub struct Wiring {
    pub me: PeerId,
    pub sockets: Sockets,
}

pub enum Sockets {
    /// A joiner knows where the host is.
    Datagrams {
        socket: UdpSocket,
        keys: Box<LinkKeys>,
        host: Option<SocketAddr>,
    },
    Stream(TcpStream, Box<KeyPair>),
}

impl Sockets {
    /// Takes a connection that has just paired away from tokio.
    pub fn stream(stream: tokio::net::TcpStream, keys: Keys) -> Option<Self> {
        Some(Self::Stream(stream.into_std().ok()?, Box::new(keys.stream)))
    }
}

enum Carrier {
    Datagrams {
        inbox: Inbox,
        outbox: Box<Outbox>,
        /// Whether a neighbour's address comes from a numbered datagram, which cannot be replayed.
        located: [bool; MAX_PEERS],
    },
    Stream {
        stream: Stream,
        received: u64,
    },
}

pub struct Transport {
    pub network: Network,
    me: PeerId,
    carrier: Carrier,
    /// Packets so far, by receiver.
    sent: [u64; MAX_PEERS],
}

impl Transport {
    /// Call this on the thread that is to be woken by arrivals.
    pub fn open(Wiring { me, sockets }: Wiring, network: Network, clock: Clock) -> io::Result<Self> {
        let carrier = match sockets {
            Sockets::Datagrams { socket, keys, host } => {
                let mut outbox = Box::new(Outbox::open(socket.try_clone()?, me, (*keys).clone(), clock)?);
                outbox.addresses[HOST] = host;
                Carrier::Datagrams {
                    inbox: Inbox::open(socket, me, *keys, clock)?,
                    outbox,
                    located: [false; MAX_PEERS],
                }
            }
            Sockets::Stream(socket, keys) => {
                Carrier::Stream { stream: Stream::open(socket, *keys, clock)?, received: 0 }
            }
        };
        Ok(Self { network, me, carrier, sent: [0; MAX_PEERS] })
    }

    /// Hands `peer` what has arrived, and says whether anything had.
    pub fn deliver(&mut self, peer: &mut Peer<AnyGame>, skew: Skew) -> bool {
        let mut any = false;
        match &mut self.carrier {
            Carrier::Datagrams { inbox, outbox, located } => {
                while let Some(datagram) = inbox.pop() {
                    any = true;
                    let from = datagram.from;
                    let is_there = if datagram.payload.is_empty() {
                        !located[from]
                    } else {
                        let number = wire::read(&datagram.payload).map_or(0, |(head, _)| head.number);
                        let newest =
                            hand_over(peer, skew.shown_at(datagram.arrived), from, number, &datagram.payload)
                                == Verdict::Taken { newest: true };
                        located[from] |= newest;
                        newest
                    };
                    // Replies go where the newest datagram came from. A joiner keeps to the address it was given.
                    if is_there && self.me == HOST {
                        outbox.addresses[from] = Some(datagram.source);
                    }
                }
                let (malformed, stranger) = inbox.take_refusals();
                peer.handle_refused(malformed, stranger);
            }
            Carrier::Stream { stream, received } => {
                while let Some((arrived, message)) = stream.pop() {
                    any = true;
                    match message {
                        Some(message) => {
                            hand_over(peer, skew.shown_at(arrived), 1 - self.me, *received, &message);
                            *received += 1;
                        }
                        None => peer.handle_broken_connection(skew.shown_at(arrived)),
                    }
                }
            }
        }
        any
    }

    /// Returns the event that records it, unless the profile's link lost it.
    pub fn send(&mut self, now: Time, to: PeerId, payload: &[u8]) -> Option<Kind> {
        let (number, bytes) = (self.sent[to], payload.len() + wire::ENVELOPE_BYTES);
        self.sent[to] += 1;
        let added_ns: Span = match &mut self.carrier {
            Carrier::Datagrams { outbox, .. } => {
                let delays = self.network.carry(now, self.me, to, bytes);
                outbox.send(now, to, payload, delays.clone());
                delays.min().filter(|_| outbox.addresses[to].is_some())?
            }
            Carrier::Stream { stream, .. } => {
                let leaves = self.network.carry_in_order(now, self.me, to, bytes);
                stream.send(leaves, payload);
                leaves - now
            }
        };
        Some(Kind::Departed { other: to, number, added_ns })
    }

    /// Before its first tick, a joiner tells the host where it is.
    pub fn introduce(&mut self) {
        if let (Carrier::Datagrams { outbox, .. }, true) = (&mut self.carrier, self.me != HOST) {
            outbox.introduce();
        }
    }
}

fn hand_over(peer: &mut Peer<AnyGame>, arrived: Time, other: PeerId, number: u64, payload: &[u8]) -> Verdict {
    let verdict = peer.handle_packet(arrived, other, payload);
    if matches!(verdict, Verdict::Taken { .. }) {
        peer.handle_event(arrived, Kind::Arrived { other, number, waited: peer.may_have_waited(arrived) });
    }
    verdict
}
