//! What carries a peer's packets, through the profile's link model: datagrams, or classic's stream.

use super::keys::{KeyPair, Keys};
use super::stream::Stream;
use super::udp::{Inbox, LinkKeys, Outbox};
use crate::demo::Demo;
use crate::link::Network;
use crate::lockstep::Verdict;
use crate::peer::Peer;
use crate::platform::Clock;
use crate::units::{HOST, MAX_PEERS, PeerId, Skew, Time};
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
    Stream(Stream),
}

pub struct Transport {
    pub network: Network,
    me: PeerId,
    carrier: Carrier,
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
            Sockets::Stream(socket, keys) => Carrier::Stream(Stream::open(socket, *keys, clock)?),
        };
        Ok(Self { network, me, carrier })
    }

    /// Hands `peer` what has arrived, and says whether anything had.
    pub fn deliver(&mut self, peer: &mut Peer<Demo>, skew: Skew) -> bool {
        let mut any = false;
        match &mut self.carrier {
            Carrier::Datagrams { inbox, outbox, located } => {
                while let Some(datagram) = inbox.pop() {
                    any = true;
                    let from = datagram.from;
                    let is_there = if datagram.payload.is_empty() {
                        !located[from]
                    } else {
                        let newest =
                            peer.handle_packet(skew.shown_at(datagram.arrived), from, &datagram.payload)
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
            Carrier::Stream(stream) => {
                while let Some((arrived, message)) = stream.pop() {
                    any = true;
                    match message {
                        Some(message) => {
                            _ = peer.handle_packet(skew.shown_at(arrived), 1 - self.me, &message)
                        }
                        None => peer.handle_broken_connection(skew.shown_at(arrived)),
                    }
                }
            }
        }
        any
    }

    pub fn send(&mut self, now: Time, to: PeerId, payload: &[u8]) {
        match &mut self.carrier {
            Carrier::Datagrams { outbox, .. } => {
                outbox.send(now, to, payload, self.network.carry(now, self.me, to))
            }
            Carrier::Stream(stream) => stream.send(self.network.carry_in_order(now, self.me, to), payload),
        }
    }

    /// Before its first tick, a joiner tells the host where it is.
    pub fn introduce(&mut self) {
        if let (Carrier::Datagrams { outbox, .. }, true) = (&mut self.carrier, self.me != HOST) {
            outbox.introduce();
        }
    }
}
