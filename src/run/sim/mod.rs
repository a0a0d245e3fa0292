//! Runs a profile in virtual time, by jumping from one deadline or arrival to the next.
//! The same profile gives the same events on every platform.

mod node;
#[cfg(test)]
pub mod tests;

use crate::analysis::{Analysis, Summary};
use crate::engine::link::{Network, TcpModel};
use crate::engine::transport::{ENVELOPE_BYTES, envelope_bytes};
use crate::formats::capture::{Device, Header, Source};
use crate::formats::profile::Profile;
use crate::model::event::{EndReason, Event, Hash, Kind};
use crate::model::settings::Transport;
use crate::model::units::{HOST, PeerId, Span, Tick, Time, WithPeerIds};
use node::Node;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

/// The length of a simulated run whose profile gives no `duration`.
const DEFAULT_DURATION: Span = Span::secs(60);
/// The number of recent ticks whose state hashes are kept. It is more than the number of ticks by which one peer can be
/// ahead of another under the strict protocol.
const HASHES_KEPT: usize = 2_048;
/// The limit on the memory that packets in flight may take. Beyond it, new datagrams are lost, as in a full queue.
const MAX_BYTES_IN_FLIGHT: usize = 128 << 20;
/// The memory that a packet in flight is assumed to take beyond its payload.
const PACKET_OVERHEAD_BYTES: usize = 96;
const MAX_SPARE_BUFFERS: usize = 64;
/// The size of the buffers that are used again. Most packets fit in one, and a larger packet gets a buffer of its own.
const SPARE_BUFFER_BYTES: usize = 64;

/// Runs `profile` in virtual time, and returns the summary of the run.
///
/// The run covers the profile's `duration`, or 60 s if it has none, and never sleeps. The same profile always gives the
/// same summary. If the profile's game fails, the run ends there and [`Summary::failure`] says why. Later runs of the
/// same game are not affected.
///
/// # Examples
///
/// ```
/// let profile = stepgauge::Profile::from_toml(r#"
///     duration = "10s"
///     link = { delay = "20ms" }
/// "#)?;
/// let summary = stepgauge::simulate(&profile);
/// assert!(summary.is_complete() && !summary.has_finding());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn simulate(profile: &Profile) -> Summary {
    let profile = Profile { games: profile.games.for_a_new_run(), ..profile.clone() };
    analyse(Analysis::new(header(profile))).summary()
}

/// Simulates `profile`, or returns `None` soon after `is_cancelled` returns true.
///
/// This is for commands that simulate many runs. Unlike [`simulate`], it leaves a failure of the game recorded in the
/// profile's `games`, where the command can find it. It also records no single packets.
pub fn simulate_cancellable(profile: Profile, is_cancelled: impl Fn() -> bool) -> Option<Summary> {
    simulate_unless(profile, &|_| is_cancelled())
}

/// Does as [`simulate_cancellable`], but `gives_up` is shown the analysis of the run so far.
pub fn simulate_unless(profile: Profile, gives_up: &dyn Fn(&Analysis) -> bool) -> Option<Summary> {
    let header = header(profile);
    summarise_unless(Sim::new(&header).without_packets(), header, gives_up)
}

/// Does as [`simulate_cancellable`], but records every packet, from which the link is diagnosed.
pub fn simulate_with_packets(profile: Profile, is_cancelled: &dyn Fn() -> bool) -> Option<Summary> {
    let header = header(profile);
    summarise_unless(Sim::new(&header), header, &|_| is_cancelled())
}

/// Runs `sim`, which was set up from `header`, and returns its summary. Returns `None` soon after `gives_up` is true.
fn summarise_unless(sim: Sim, header: Header, gives_up: &dyn Fn(&Analysis) -> bool) -> Option<Summary> {
    let mut analysis = Analysis::new(header);
    let mut was_cancelled = false;
    let reason = sim.run(|event| {
        analysis.add(event);
        was_cancelled |= event.seq.is_multiple_of(256) && gives_up(&analysis);
        if was_cancelled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    analysis.end(reason);
    (!was_cancelled).then(|| analysis.summary())
}

/// Simulates the run that the header of `analysis` describes, and returns `analysis` with all the run's events added.
/// It must have no events yet.
pub fn analyse(mut analysis: Analysis) -> Analysis {
    let reason = Sim::new(analysis.header()).run(|event| {
        analysis.add(event);
        ControlFlow::Continue(())
    });
    analysis.end(reason);
    analysis
}

/// Returns the capture header for a simulated run of `profile`, with the default duration if the profile has none.
pub fn header(mut profile: Profile) -> Header {
    profile.duration.get_or_insert(DEFAULT_DURATION);
    let profile = profile.with_classes_drawn();
    let devices = profile.peers.iter().map(Device::simulated).collect();
    Header::new(Source::Simulated, profile, devices)
}

/// What a message between two simulated peers carries.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// A packet's payload, and its number among those from its sender to its receiver.
    Packet(Vec<u8>, u64),
    /// Notice that the sender has ended its run. In a live run, the pairing connection carries this.
    Goodbye(EndReason),
}

impl Content {
    /// Returns how much the message counts towards `MAX_BYTES_IN_FLIGHT`.
    fn bytes(&self) -> usize {
        if let Self::Packet(payload, _) = self { payload.len() + PACKET_OVERHEAD_BYTES } else { 0 }
    }
}

/// A message that has been sent and has not arrived. Messages sort by arrival time, so the order of the fields matters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlight {
    arrives: Time,
    /// A serial number, which keeps messages that arrive at the same instant in the order sent.
    order: u64,
    from: PeerId,
    to: PeerId,
    content: Content,
}

/// A message that a peer has written to a modelled TCP connection.
struct Written {
    at: Time,
    from: PeerId,
    to: PeerId,
    number: u64,
    payload: Vec<u8>,
}

/// One simulated run: the peers, the network between them and the virtual clock.
pub struct Sim {
    nodes: Vec<Node>,
    network: Network,
    /// Whether the protocol has a connection of its own, in place of a choice of transport.
    in_order: bool,
    /// The connections under `transport = "tcp"`.
    tcp: Option<TcpModel<Written>>,
    /// The messages in flight, with the earliest arrival on top.
    in_flight: BinaryHeap<Reverse<InFlight>>,
    bytes_in_flight: usize,
    /// The number of messages sent so far.
    sent: u64,
    /// Whether each packet's departure and arrival are events of the run.
    records_packets: bool,
    /// The current true time, as opposed to what any peer's clock shows.
    now: Time,
    end: Time,
    /// The buffer that peers write outgoing packets to.
    buffer: Vec<u8>,
    /// The buffers of a few packets that have been delivered, for later packets to use.
    spare_buffers: Vec<Vec<u8>>,
    /// The hash of each recent tick, from the first peer that ran it. Indexed by tick modulo the length.
    hashes: Vec<Option<(Tick, Hash)>>,
}

impl Sim {
    /// Sets up the run that `header` describes.
    pub fn new(header: &Header) -> Self {
        let profile = &header.profile;
        Self {
            nodes: PeerId::all(profile.peers.len()).map(|id| Node::new(header, id)).collect(),
            network: profile.network(),
            in_order: profile.settings.protocol.description().has_its_own_connection(),
            tcp: (profile.settings.transport == Transport::Tcp).then(TcpModel::default),
            in_flight: BinaryHeap::new(),
            bytes_in_flight: 0,
            sent: 0,
            records_packets: true,
            now: Time::ZERO,
            end: Time::after_start(profile.duration.unwrap_or(DEFAULT_DURATION)),
            buffer: Vec::new(),
            spare_buffers: Vec::new(),
            hashes: vec![None; HASHES_KEPT],
        }
    }

    /// Leaves out the events for each packet's departure and arrival, which saves time. The summary then has no one-way
    /// delays, and of the diagnoses of a link only that of its MTU.
    pub fn without_packets(self) -> Self {
        Self { records_packets: false, ..self }
    }

    /// Runs the simulation, passes every event to `sink`, and returns why the run ended. `sink` can stop the run early
    /// by returning `Break`.
    pub fn run(mut self, mut sink: impl FnMut(&Event) -> ControlFlow<()>) -> EndReason {
        let mut stopped = false;
        for peer in PeerId::all(self.nodes.len()) {
            let kind = Kind::Clock { common_ns: Time::ZERO, round_trip_ns: Span::ZERO };
            stopped |= sink(&Event { peer, seq: 0, time: Time::ZERO, kind }).is_break();
        }
        while !stopped && let Some(id) = self.step() {
            stopped = self.drain(id, &mut sink);
        }
        let (end, reason) =
            if stopped { (self.now, EndReason::Stopped) } else { (self.end, EndReason::Duration) };
        for node in &mut self.nodes {
            node.peer.stop(node.local_time(end), reason);
        }
        // Deliver the packets that are still in flight, so that they are not counted as lost.
        while let Some(Reverse(message)) = self.in_flight.pop() {
            // A stream also holds what an outage has kept back, and that has not arrived.
            let longest_delay = self.network.impairment(message.from, message.to).longest_delay();
            let is_held_up = self.in_order && message.arrives > end + longest_delay;
            if matches!(message.content, Content::Packet(..)) && !is_held_up {
                self.deliver(message);
            }
        }
        for id in PeerId::all(self.nodes.len()) {
            self.nodes[id].peer.finish();
            self.drain(id, &mut sink);
        }
        self.nodes[HOST].peer.ended().unwrap_or(reason)
    }

    /// Advances to the next arrival or wake-up, and handles it. Returns the peer concerned, or `None` at the end of the
    /// run.
    fn step(&mut self) -> Option<PeerId> {
        let (deadline, first_due) =
            self.nodes.iter().with_peer_ids().map(|(id, node)| (node.deadline, id)).min()?;
        self.advance_tcp(deadline.min(self.end));
        let arrival = self.in_flight.peek().map_or(Time::NEVER, |Reverse(message)| message.arrives);
        let next = deadline.min(arrival).max(self.now);
        if next >= self.end {
            return None;
        }
        self.now = next;
        let message = if arrival <= next { self.in_flight.pop() } else { None };
        let id = message.as_ref().map_or(first_due, |Reverse(message)| message.to);
        let local_now = self.nodes[id].local_time(next);
        match message {
            Some(Reverse(message)) => self.deliver(message),
            None => self.nodes[id].wake(next, local_now),
        }
        self.send(id, local_now);
        self.nodes[id].schedule_wake(next);
        Some(id)
    }

    /// Runs the modelled TCP connections up to `until`, or up to the next arrival if that is earlier.
    fn advance_tcp(&mut self, until: Time) {
        while let Some(tcp) = &mut self.tcp
            && let deadline = tcp.deadline()
            && deadline <= self.in_flight.peek().map_or(until, |Reverse(message)| message.arrives.min(until))
        {
            let mut delivered = Vec::new();
            tcp.advance(deadline, &mut self.network, |arrives, message| delivered.push((arrives, message)));
            self.post_written(delivered);
        }
    }

    /// Schedules messages whose time of arrival over TCP has become known.
    fn post_written(&mut self, messages: Vec<(Time, Written)>) {
        for (arrives, Written { at, from, to, number, payload }) in messages {
            self.post(arrives - self.now, from, to, Content::Packet(payload, number));
            self.record_departure(
                self.nodes[from].local_time(at),
                from,
                Kind::Departed { other: to, number, added_ns: arrives - at, bytes: None },
            );
        }
    }

    /// Adds a packet's departure to the events of its sender, whose clock showed `local_time` then.
    fn record_departure(&mut self, local_time: Time, from: PeerId, departed: Kind) {
        if self.records_packets || matches!(departed, Kind::TooLarge { .. }) {
            self.nodes[from].peer.handle_event(local_time, departed);
        }
    }

    /// Hands a message to its receiver.
    fn deliver(&mut self, message: InFlight) {
        self.bytes_in_flight -= message.content.bytes();
        let node = &mut self.nodes[message.to];
        let arrived = node.local_time(message.arrives);
        match message.content {
            Content::Packet(payload, number) => {
                node.peer.handle_packet(arrived, message.from, &payload);
                if self.records_packets {
                    node.peer
                        .handle_event(arrived, Kind::Arrived { other: message.from, number, waited: false });
                }
                if payload.capacity() == SPARE_BUFFER_BYTES && self.spare_buffers.len() < MAX_SPARE_BUFFERS {
                    self.spare_buffers.push(payload);
                }
            }
            Content::Goodbye(reason) => node.peer.handle_departure(arrived, message.from, reason),
        }
    }

    /// Puts the outgoing packets of the peer `from`, whose clock shows `local_now`, on the network. Once that peer's run has ended, also sends notice
    /// of that to the peers that it talks to directly.
    fn send(&mut self, from: PeerId, local_now: Time) {
        while let Some(to) = self.nodes[from].peer.poll_send(local_now, &mut self.buffer) {
            let number = self.nodes[from].packets_sent[to];
            self.nodes[from].packets_sent[to] += 1;
            if let Some(tcp) = &mut self.tcp {
                let message = Written { at: self.now, from, to, number, payload: self.buffer.clone() };
                let bytes = self.buffer.len() + envelope_bytes(Transport::Tcp);
                let mut delivered = Vec::new();
                let deliver = |arrives, message| delivered.push((arrives, message));
                tcp.send(self.now, (from, to), (message, bytes), &mut self.network, deliver);
                self.post_written(delivered);
            } else if let Some(departure) = self.carry(from, to, number) {
                self.record_departure(local_now, from, departure);
            }
        }
        if let Some(reason) = self.nodes[from].peer.ended()
            && !self.nodes[from].said_goodbye
        {
            self.nodes[from].said_goodbye = true;
            for to in PeerId::all(self.nodes.len()).filter(|&to| (to == HOST) != (from == HOST)) {
                self.post(self.network.impairment(from, to).delay(), from, to, Content::Goodbye(reason));
            }
        }
    }

    /// Puts the packet in `buffer` on the link, and returns the event that records this. A packet that is lost has none,
    /// unless it was too large.
    fn carry(&mut self, from: PeerId, to: PeerId, number: u64) -> Option<Kind> {
        let bytes = self.buffer.len() + ENVELOPE_BYTES;
        if self.in_order {
            let delay = self.network.carry_in_order(self.now, from, to, bytes) - self.now;
            self.post(delay, from, to, Content::Packet(self.buffer.clone(), number));
            return Some(Kind::Departed { other: to, number, added_ns: delay, bytes: None });
        }
        if self.network.is_too_large(self.now, from, to, bytes) {
            return Some(Kind::TooLarge { other: to, number, bytes: bytes as u32 });
        }
        let has_space = self.bytes_in_flight < MAX_BYTES_IN_FLIGHT;
        let delays = self.network.carry(self.now, from, to, bytes).filter(move |_| has_space);
        for delay in delays.clone() {
            let payload = self.copy_of_buffer();
            self.post(delay, from, to, Content::Packet(payload, number));
        }
        delays.min().map(|delay| Kind::departed(to, number, delay, bytes))
    }

    fn copy_of_buffer(&mut self) -> Vec<u8> {
        if self.buffer.len() > SPARE_BUFFER_BYTES {
            return self.buffer.clone();
        }
        let mut copy = self.spare_buffers.pop().unwrap_or_else(|| Vec::with_capacity(SPARE_BUFFER_BYTES));
        copy.clear();
        copy.extend_from_slice(&self.buffer);
        copy
    }

    /// Schedules a message to arrive after `delay`.
    fn post(&mut self, delay: Span, from: PeerId, to: PeerId, content: Content) {
        self.sent += 1;
        self.bytes_in_flight += content.bytes();
        self.in_flight.push(Reverse(InFlight {
            arrives: self.now + delay,
            order: self.sent,
            from,
            to,
            content,
        }));
    }

    /// Passes a peer's pending events to `sink`, and returns whether `sink` asked to stop.
    fn drain(&mut self, peer: PeerId, sink: &mut impl FnMut(&Event) -> ControlFlow<()>) -> bool {
        let mut stop = false;
        while let Some((time, kind)) = self.nodes[peer].peer.poll_event() {
            if let Kind::Tick { tick, hash: Some(hash), .. } | Kind::Confirmed { tick, hash: Some(hash) } =
                kind
            {
                self.compare_hash(tick, hash);
            }
            stop |= sink(&Event { peer, seq: self.nodes[peer].next_seq, time, kind }).is_break();
            self.nodes[peer].next_seq += 1;
        }
        stop
    }

    /// Compares a peer's state hash for `tick` with that of the first peer to run the tick, and tells every peer if
    /// they differ. In a live run, the peers' recorder threads do this with each other's events.
    fn compare_hash(&mut self, tick: Tick, hash: Hash) {
        match &mut self.hashes[tick.0 as usize % HASHES_KEPT] {
            Some((at, first)) if *at == tick && *first != hash => {
                for node in &mut self.nodes {
                    node.peer.handle_divergence(tick);
                }
            }
            Some((at, _)) if *at >= tick => {}
            slot => *slot = Some((tick, hash)),
        }
    }
}
