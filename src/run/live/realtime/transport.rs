//! Carries a peer's packets over UDP or TCP, adding the delay and loss of the profile's link model.

use super::rejoined::Rejoined;
use super::socket_errors::SocketErrors;
use super::tcp::{GameStream, SealedStream};
use super::udp::{Inbox, LinkKeys, Outbox, RefusalCounts};
use crate::engine::link::{Network, TcpModel};
use crate::engine::peer::Peer;
use crate::engine::protocol::Reception;
use crate::engine::transport::{ENVELOPE_BYTES, Packet, envelope_bytes};
use crate::game::plugin::AnyGame;
use crate::model::event::{Kind, Stamps};
use crate::model::settings::Settings;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Skew, Span, Time, WithPeerIds};
use crate::platform::Clock;
use crate::run::live::keys::KeyPair;
use std::io;
use std::net::{SocketAddr, UdpSocket};

/// Which peer this device plays, and the sockets over which it exchanges the game's packets with other peers.
pub struct Wiring {
    pub me: PeerId,
    pub sockets: Sockets,
    /// Present if this device takes over the seat of a client that was killed.
    pub rejoined: Option<Rejoined>,
}

/// The sockets and keys for the game's packets, before the timing thread takes them over.
pub enum Sockets {
    /// A UDP socket. `host` is the host's address on a joiner, and `None` on the host.
    Datagrams { socket: UdpSocket, keys: Box<LinkKeys>, host: Option<SocketAddr> },
    /// A TCP connection to each peer that this one talks to directly.
    Streams(Vec<(PeerId, GameStream)>),
}

/// What the host needs to reach a client that has been started again.
pub struct NewLink {
    pub keys: KeyPair,
    /// The client's connection, if the game's packets travel over TCP.
    pub stream: Option<GameStream>,
    /// What the numbers of this link's packets are counted from in the recorded events.
    pub first_number: u64,
}

/// A message that waits in the model of TCP until its time of arrival is known.
struct Written {
    at: Time,
    to: PeerId,
    number: u64,
    payload: Packet,
}

/// The open form of [`Sockets`], whose receiving and sending threads are running.
enum Carrier {
    Datagrams {
        inbox: Inbox,
        outbox: Box<Outbox>,
        /// For each peer, whether its address was learnt from a datagram with a sequence number. Unlike an empty
        /// datagram, such a datagram cannot be replayed by an attacker.
        located: [bool; MAX_PEERS],
    },
    Streams {
        streams: Box<[Option<SealedStream>; MAX_PEERS]>,
        /// What the emulated link does to a connection. `None` for a protocol that has a model of its own.
        model: Option<TcpModel<Written>>,
    },
}

/// The counts by which the packets exchanged with one peer are numbered in the recorded events.
#[derive(Clone, Copy, Default)]
struct Numbering {
    /// The number of the link's first packet. It keeps a restarted client's packets apart from its earlier ones.
    first: u64,
    sent: u64,
    /// How many messages have arrived over TCP. A datagram carries its number.
    received: u64,
}

/// What has taken the time stamps of the packets that have arrived so far.
#[derive(Default)]
struct StampsSoFar(Option<Stamps>);

impl StampsSoFar {
    /// Notes what stamped a packet that `arrived`, and makes `peer` record it if that is news.
    fn note(&mut self, peer: &mut Peer<AnyGame>, arrived: Time, stamped_by: Stamps) {
        let by = if self.0.is_some_and(|earlier| earlier != stamped_by) { Stamps::Mixed } else { stamped_by };
        if self.0.replace(by) != Some(by) {
            peer.handle_event(arrived, Kind::ArrivalStamps { by });
        }
    }
}

/// The timing thread's means of sending and receiving the game's packets.
pub struct Transport {
    /// The link model, which decides how much delay and loss is added to each packet that is sent.
    pub network: Network,
    me: PeerId,
    carrier: Carrier,
    /// The settings that the run began with.
    settings: Settings,
    clock: Clock,
    numbering: [Numbering; MAX_PEERS],
    stamps: StampsSoFar,
}

impl Transport {
    /// Starts the threads that receive packets and that delay outgoing ones. Call it on the thread that arriving
    /// packets are to wake. `first_number` is what a joiner numbers its packets from in the recorded events.
    pub fn open(
        (me, sockets): (PeerId, Sockets),
        first_number: u64,
        network: Network,
        settings: Settings,
        clock: Clock,
        errors: &SocketErrors,
    ) -> io::Result<Self> {
        let carrier = match sockets {
            Sockets::Datagrams { socket, keys, host } => {
                let mut outbox = Box::new(Outbox::open(
                    socket.try_clone()?,
                    me,
                    (*keys).clone(),
                    clock,
                    errors.sending.clone(),
                )?);
                outbox.addresses[HOST] = host;
                Carrier::Datagrams {
                    inbox: Inbox::open(socket, me, *keys, clock, errors.receiving.clone())?,
                    outbox,
                    located: [false; MAX_PEERS],
                }
            }
            Sockets::Streams(connections) => {
                let mut streams = Box::<[_; MAX_PEERS]>::default();
                for (peer, stream) in connections {
                    streams[peer] = Some(SealedStream::open(stream, clock)?);
                }
                let has_its_own_model = settings.protocol.description().has_its_own_connection();
                Carrier::Streams { streams, model: (!has_its_own_model).then(TcpModel::default) }
            }
        };
        let numbering = [Numbering { first: first_number, ..Numbering::default() }; MAX_PEERS];
        Ok(Self { network, me, carrier, settings, clock, numbering, stamps: StampsSoFar::default() })
    }

    /// On the host, replaces the link to the client `peer`, which has been started again.
    pub fn replace_link(&mut self, peer: PeerId, link: NewLink) -> io::Result<()> {
        self.numbering[peer] = Numbering { first: link.first_number, ..Numbering::default() };
        match &mut self.carrier {
            Carrier::Datagrams { inbox, outbox, located } => {
                inbox.replace_keys(peer, link.keys.clone());
                outbox.replace_keys(peer, link.keys);
                located[peer] = false;
            }
            Carrier::Streams { streams, model } => {
                if let Some(model) = model {
                    model.close(peer);
                }
                streams[peer] =
                    link.stream.map(|stream| SealedStream::open(stream, self.clock)).transpose()?;
            }
        }
        Ok(())
    }

    /// Hands `peer` every packet that has arrived, and returns whether there was any. Arrival times are converted to
    /// the peer's clock, which runs fast or slow by `skew`.
    pub fn deliver(&mut self, peer: &mut Peer<AnyGame>, skew: Skew) -> bool {
        let mut any = false;
        match &mut self.carrier {
            Carrier::Datagrams { inbox, outbox, located } => {
                while let Some(datagram) = inbox.pop() {
                    any = true;
                    let from = datagram.from;
                    self.stamps.note(peer, skew.shown_at(datagram.arrived), datagram.stamped_by);
                    // An empty datagram could be a replay, so it counts only until a numbered one has come.
                    let shows_current_address = if datagram.payload.is_empty() {
                        !located[from]
                    } else {
                        let number = self.settings.sequence_number(&datagram.payload).unwrap_or(0);
                        let number = self.numbering[from].first.saturating_add(number);
                        let newest =
                            hand_over(peer, skew.shown_at(datagram.arrived), from, number, &datagram.payload)
                                == Reception::Taken { newest: true };
                        located[from] |= newest;
                        newest
                    };
                    // The host replies to wherever the newest datagram came from. A joiner keeps the host's address.
                    if shows_current_address && self.me == HOST {
                        outbox.addresses[from] = Some(datagram.source);
                    }
                }
                let RefusalCounts { malformed, stranger } = inbox.take_refusals();
                peer.handle_refused(malformed, stranger);
            }
            Carrier::Streams { streams, .. } => {
                for (from, stream) in streams.iter_mut().with_peer_ids() {
                    while let Some((arrived, message)) = stream.as_mut().and_then(SealedStream::pop) {
                        any = true;
                        self.stamps.note(peer, skew.shown_at(arrived), Stamps::Program);
                        let Numbering { first, received, .. } = &mut self.numbering[from];
                        match message {
                            Some(message) => {
                                hand_over(peer, skew.shown_at(arrived), from, *first + *received, &message);
                                *received += 1;
                            }
                            None => peer.handle_broken_connection(skew.shown_at(arrived)),
                        }
                    }
                }
            }
        }
        any
    }

    /// Sends `payload` to the peer `to` with the emulated link's delay and loss. `record` is given the `Departed` event
    /// of each packet that goes onto the real network, with its time. There is none if the emulated link lost the
    /// packet, or if the receiver's address is not known yet.
    pub fn send(&mut self, now: Time, to: PeerId, payload: &[u8], mut record: impl FnMut(Time, Kind)) {
        let number = self.numbering[to].first + self.numbering[to].sent;
        self.numbering[to].sent += 1;
        match &mut self.carrier {
            Carrier::Datagrams { outbox, .. } => {
                let bytes = payload.len() + ENVELOPE_BYTES;
                if self.network.is_too_large(now, self.me, to, bytes) {
                    return record(now, Kind::TooLarge { other: to, number, bytes: bytes as u32 });
                }
                let delays = self.network.carry(now, self.me, to, bytes);
                outbox.send(now, to, payload, delays.clone());
                if let Some(added_ns) = delays.min().filter(|_| outbox.addresses[to].is_some()) {
                    record(now, Kind::departed(to, number, added_ns, bytes));
                }
            }
            Carrier::Streams { streams, model } => {
                let message = Written { at: now, to, number, payload: Packet::from_slice(payload) };
                let mut write = |leaves, message| write(streams, leaves, message, &mut record);
                match model {
                    Some(model) => {
                        let bytes = payload.len() + envelope_bytes(self.settings.transport);
                        model.send(now, (self.me, to), (message, bytes), &mut self.network, write);
                    }
                    None => {
                        let leaves =
                            self.network.carry_in_order(now, self.me, to, payload.len() + ENVELOPE_BYTES);
                        write(leaves, message);
                    }
                }
            }
        }
    }

    /// When `advance` next has to be called.
    pub fn deadline(&self) -> Time {
        match &self.carrier {
            Carrier::Streams { model: Some(model), .. } => model.deadline(),
            _ => Time::NEVER,
        }
    }

    /// Sends the messages that the model of TCP has stopped holding back. `record` is as for `send`.
    pub fn advance(&mut self, now: Time, mut record: impl FnMut(Time, Kind)) {
        if let Carrier::Streams { streams, model: Some(model) } = &mut self.carrier {
            model.advance(now, &mut self.network, |leaves, message| {
                write(streams, leaves, message, &mut record)
            });
        }
    }

    /// On a joiner that uses UDP, sends an empty datagram from which the host learns its address.
    pub fn introduce(&mut self) {
        if self.me != HOST
            && let Carrier::Datagrams { outbox, .. } = &mut self.carrier
        {
            outbox.introduce();
        }
    }
}

/// Queues a message on its connection, to be written at the time `leaves`, and records its departure.
fn write(
    streams: &mut [Option<SealedStream>; MAX_PEERS],
    leaves: Time,
    Written { at, to, number, payload }: Written,
    record: &mut impl FnMut(Time, Kind),
) {
    if let Some(stream) = &mut streams[to] {
        stream.send(leaves, &payload);
        record(
            at,
            Kind::Departed { other: to, number, added_ns: (leaves - at).max(Span::ZERO), bytes: None },
        );
    }
}

/// Gives a packet to `peer`, and records its arrival if the peer accepts it.
fn hand_over(
    peer: &mut Peer<AnyGame>,
    arrived: Time,
    other: PeerId,
    number: u64,
    payload: &[u8],
) -> Reception {
    let reception = peer.handle_packet(arrived, other, payload);
    if matches!(reception, Reception::Taken { .. }) {
        peer.handle_event(arrived, Kind::Arrived { other, number, waited: peer.may_have_waited(arrived) });
    }
    reception
}
