//! Runs a profile in virtual time, by jumping from one deadline or arrival to the next.
//! The same profile gives the same events on every platform.

mod node;
#[cfg(test)]
pub mod tests;

use crate::analysis::{Analysis, Summary};
use crate::capture::{Device, Header, Source};

use crate::event::{EndReason, Event, Hash, Kind};
use crate::link::Network;
use crate::lockstep::wire::ENVELOPE_BYTES;
use crate::profile::Profile;
use crate::settings::Protocol;
use crate::units::{HOST, PeerId, Span, Tick, Time};
use node::Node;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

const DEFAULT_DURATION: Span = Span::secs(60);
/// More ticks than strict peers can be apart.
const HASHES_KEPT: usize = 2_048;
/// Datagrams beyond this are lost, as in a full queue. Each counts for `PARCEL_BYTES` more than it holds.
const MAX_BYTES_IN_FLIGHT: usize = 128 << 20;
const PARCEL_BYTES: usize = 96;

/// Runs `profile` in virtual time: for its `duration`, or else for 60 s.
pub fn simulate(profile: &Profile) -> Summary {
    analyse(Analysis::new(header(profile.clone()))).summary()
}

/// Fills a new analysis with the run that its header describes.
pub fn analyse(mut analysis: Analysis) -> Analysis {
    let reason = Sim::new(analysis.header()).run(|event| {
        analysis.add(event);
        ControlFlow::Continue(())
    });
    analysis.end(reason);
    analysis
}

/// The header of a simulated run, with the duration filled in.
pub fn header(mut profile: Profile) -> Header {
    profile.duration.get_or_insert(DEFAULT_DURATION);
    let devices = profile.peers.iter().map(Device::simulated).collect();
    Header::new(Source::Simulated, profile, devices)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cargo {
    Packet(Vec<u8>),
    /// What the pairing connection says when a peer has ended.
    Goodbye(EndReason),
}

impl Cargo {
    fn bytes(&self) -> usize {
        if let Self::Packet(payload) = self { payload.len() + PARCEL_BYTES } else { 0 }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlight {
    arrives: Time,
    /// Keeps arrivals of the same instant in the order sent.
    order: u64,
    from: PeerId,
    to: PeerId,
    cargo: Cargo,
}

pub struct Sim {
    nodes: Vec<Node>,
    network: Network,
    /// Classic's messages go over a stream.
    in_order: bool,
    in_flight: BinaryHeap<Reverse<InFlight>>,
    bytes_in_flight: usize,
    sent: u64,
    now: Time,
    end: Time,
    buffer: Vec<u8>,
    /// Of the last ticks, by their place in a ring: the first peer's to have run each.
    hashes: Vec<Option<(Tick, Hash)>>,
}

impl Sim {
    pub fn new(header: &Header) -> Self {
        let profile = &header.profile;
        Self {
            nodes: (0..profile.peers.len()).map(|id| Node::new(header, id)).collect(),
            network: profile.network(),
            in_order: profile.settings.protocol == Protocol::Classic,
            in_flight: BinaryHeap::new(),
            bytes_in_flight: 0,
            sent: 0,
            now: Time::ZERO,
            end: Time::after_start(profile.duration.unwrap_or(DEFAULT_DURATION)),
            buffer: Vec::new(),
            hashes: vec![None; HASHES_KEPT],
        }
    }

    /// Hands every event to `sink`, which stops the run by answering `Break`.
    pub fn run(mut self, mut sink: impl FnMut(&Event) -> ControlFlow<()>) -> EndReason {
        let mut stopped = false;
        for peer in 0..self.nodes.len() {
            let kind = Kind::Clock { common_ns: Time::ZERO, round_trip_ns: Span::ZERO };
            stopped |= sink(&Event { peer, seq: 0, time: Time::ZERO, kind }).is_break();
        }
        while !stopped && let Some(id) = self.step() {
            stopped = self.drain(id, &mut sink);
        }
        let (end, reason) =
            if stopped { (self.now, EndReason::Stopped) } else { (self.end, EndReason::Duration) };
        self.nodes.iter_mut().for_each(|node| node.peer.stop(node.own(end), reason));
        // What is still on its way is not lost.
        while let Some(Reverse(parcel)) = self.in_flight.pop() {
            if matches!(parcel.cargo, Cargo::Packet(_)) {
                self.deliver(parcel);
            }
        }
        for id in 0..self.nodes.len() {
            self.nodes[id].peer.finish();
            self.drain(id, &mut sink);
        }
        self.nodes[HOST].peer.ended().unwrap_or(reason)
    }

    /// Does the next thing, if that is before the end, and says to which peer.
    fn step(&mut self) -> Option<PeerId> {
        let (deadline, waker) = self.nodes.iter().enumerate().map(|(id, node)| (node.deadline, id)).min()?;
        let arrival = self.in_flight.peek().map_or(Time::NEVER, |parcel| parcel.0.arrives);
        let next = deadline.min(arrival).max(self.now);
        if next >= self.end {
            return None;
        }
        self.now = next;
        let id = if arrival <= next {
            let Reverse(parcel) = self.in_flight.pop()?;
            self.deliver(parcel)
        } else {
            self.nodes[waker].wake(next);
            waker
        };
        self.send(id);
        self.nodes[id].plan(next);
        Some(id)
    }

    fn deliver(&mut self, parcel: InFlight) -> PeerId {
        self.bytes_in_flight -= parcel.cargo.bytes();
        let node = &mut self.nodes[parcel.to];
        let (arrived, peer) = (node.own(parcel.arrives), &mut node.peer);
        match parcel.cargo {
            Cargo::Packet(payload) => _ = peer.handle_packet(arrived, parcel.from, &payload),
            Cargo::Goodbye(reason) => peer.handle_departure(arrived, parcel.from, reason),
        }
        parcel.to
    }

    fn send(&mut self, from: PeerId) {
        let own = self.nodes[from].own(self.now);
        while let Some(to) = self.nodes[from].peer.poll_send(own, &mut self.buffer) {
            let bytes = self.buffer.len() + ENVELOPE_BYTES;
            if self.in_order {
                let arrives = self.network.carry_in_order(self.now, from, to, bytes);
                self.post(arrives - self.now, from, to, Cargo::Packet(self.buffer.clone()));
                continue;
            }
            let has_room = self.bytes_in_flight < MAX_BYTES_IN_FLIGHT;
            for delay in self.network.carry(self.now, from, to, bytes).filter(|_| has_room) {
                self.post(delay, from, to, Cargo::Packet(self.buffer.clone()));
            }
        }
        if let Some(reason) = self.nodes[from].peer.ended()
            && !std::mem::replace(&mut self.nodes[from].said_goodbye, true)
        {
            for to in (0..self.nodes.len()).filter(|&to| (to == HOST) != (from == HOST)) {
                self.post(self.network.impairment(from, to).delay(), from, to, Cargo::Goodbye(reason));
            }
        }
    }

    fn post(&mut self, delay: Span, from: PeerId, to: PeerId, cargo: Cargo) {
        self.sent += 1;
        self.bytes_in_flight += cargo.bytes();
        self.in_flight.push(Reverse(InFlight {
            arrives: self.now + delay,
            order: self.sent,
            from,
            to,
            cargo,
        }));
    }

    /// Says whether the sink asked to stop.
    fn drain(&mut self, peer: PeerId, sink: &mut impl FnMut(&Event) -> ControlFlow<()>) -> bool {
        let mut stop = false;
        while let Some((time, kind)) = self.nodes[peer].peer.poll_event() {
            if let Kind::Tick { tick, hash: Some(hash), .. } = kind {
                self.compare(tick, hash);
            }
            stop |= sink(&Event { peer, seq: self.nodes[peer].next_seq, time, kind }).is_break();
            self.nodes[peer].next_seq += 1;
        }
        stop
    }

    /// What a live run's recorders do with each other's events.
    fn compare(&mut self, tick: Tick, hash: Hash) {
        match &mut self.hashes[tick as usize % HASHES_KEPT] {
            Some((at, first)) if *at == tick && *first != hash => {
                self.nodes.iter_mut().for_each(|node| node.peer.handle_split(tick))
            }
            Some((at, _)) if *at >= tick => {}
            place => *place = Some((tick, hash)),
        }
    }
}
