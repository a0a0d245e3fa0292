//! Times single packets, by matching one peer's record of a departure with another's record of the arrival.
//!
//! A one-way delay compares two devices' times, so it needs their clocks' offset. For our engine on real devices that
//! comes from the datagrams themselves, and otherwise from the common clock.
//!
//! A game with its own netcode also gets its round trips from here. They need no offset: a round trip is the time from
//! sending a packet until the arrival of the first packet that the other player sent after receiving it, less the time
//! that the other player let pass between the two.
//!
//! An arrival is looked at only when the sender's record has passed it, so the results do not depend on the order in
//! which the peers' events came.

use super::clock::DatagramClock;
use super::watch::{Fate, Watch};
use super::way::{Departure, LONGEST_TRANSIT, Outbound, Stamp};
use crate::formats::capture::{Header, Source};
use crate::model::event::{Event, Kind};
use crate::model::units::{HOST, PeerId, Skew, Span, Time, WithPeerIds};
use std::collections::VecDeque;

/// The times of one packet that arrived.
pub struct TimedPacket {
    pub sender: PeerId,
    pub receiver: PeerId,
    pub segment: usize,
    /// When the packet arrived, on the common clock.
    pub arrived: Time,
    /// `None` if the offset between the two devices' clocks is not known.
    pub one_way: Option<Span>,
    pub round_trip: Option<Span>,
}

/// A packet that has arrived, and has not yet been matched with its departure.
#[derive(Clone, Copy)]
struct Arrival {
    sender: PeerId,
    number: u64,
    at: Stamp,
    /// How far the receiver's record had got. Unlike the time of arrival, this never goes back.
    place: Time,
    segment: usize,
    /// Whether the packet may have waited in the socket, so that its time is too late.
    waited: bool,
    /// Whether this is the first arrival since one of the two peers was started again, with a new clock.
    follows_a_restart: bool,
    /// Whether the peer had already recorded round trips of its own. The two kinds are not mixed.
    peer_times_round_trips: bool,
}

/// What is kept for each peer.
#[derive(Default)]
struct End {
    /// The unmatched arrivals, in the order in which they were recorded.
    arrivals: VecDeque<Arrival>,
    /// The latest time on the common clock among the peer's events. [`Time::NEVER`] once no more will come.
    reached: Time,
    segment: usize,
    /// The index of the segment in which the link was last changed.
    link_segment: usize,
    /// The error that the profile gave to the peer's clock, which is known and so is taken out.
    skew: Skew,
    times_round_trips: bool,
    /// The peers whose link to this one has begun anew, and from which nothing has arrived since.
    restarted: Vec<PeerId>,
    /// A joiner's clock against the host's.
    clock: DatagramClock,
}

impl End {
    /// The time before which all of this peer's arrivals have been matched.
    fn heard_until(&self) -> Time {
        self.arrivals.front().map_or(self.reached, |arrival| arrival.place)
    }
}

/// The packets that are waiting to be timed, and what has been seen of each direction.
pub struct Transits {
    ends: Vec<End>,
    /// For each sender, what it has sent to each receiver.
    outbound: Vec<Vec<Outbound>>,
    has_own_netcode: bool,
    uses_datagram_clocks: bool,
    /// Whether the common clock is good enough for a one-way delay. It is not if it comes from the time of day.
    has_common_clock: bool,
    /// The number of departures and arrivals that are buffered.
    held: usize,
}

impl Transits {
    pub fn new(header: &Header) -> Self {
        let peers = &header.profile.peers;
        // Our engine's simulated packets are timed on the common clock alone, which saves converting their times twice.
        let needs_own_times = header.has_own_netcode() || header.source != Source::Simulated;
        let skew_of = |skew: Skew| if needs_own_times { skew } else { Skew::default() };
        Self {
            ends: peers.iter().map(|peer| End { skew: skew_of(peer.skew), ..End::default() }).collect(),
            outbound: peers.iter().map(|_| peers.iter().map(|_| Outbound::default()).collect()).collect(),
            has_own_netcode: header.has_own_netcode(),
            uses_datagram_clocks: !header.has_own_netcode() && header.source != Source::Simulated,
            has_common_clock: !header.own_loop.as_ref().is_some_and(|own| own.by_wall_clocks),
            held: 0,
        }
    }

    /// The number of departures and arrivals that are buffered.
    pub fn held(&self) -> usize {
        self.held
    }

    /// What has been seen of the packets from one peer to another.
    pub fn watch(&self, sender: PeerId, receiver: PeerId) -> &Watch {
        &self.outbound[sender][receiver].watch
    }

    /// Takes an event whose time on the common clock is `common`. Returns whether more packets may be ready to be timed.
    pub fn add(&mut self, event: &Event, common: Time) -> bool {
        let end = &mut self.ends[event.peer];
        end.reached = end.reached.max(common);
        match event.kind {
            Kind::RoundTrip { .. } => end.times_round_trips = true,
            Kind::Rejoined { other } if !end.restarted.contains(&other) => end.restarted.push(other),
            Kind::Settings { ref changes, .. } => {
                end.segment += 1;
                if changes.iter().any(|change| change.link.is_some()) {
                    end.link_segment = end.segment;
                }
            }
            Kind::PacketSent { other, number, bytes } => {
                self.add_departure(event, common, (other, number), Span::ZERO, Some(bytes));
            }
            Kind::Departed { other, number, added_ns, bytes } => {
                self.add_departure(event, common, (other, number), added_ns, bytes);
            }
            Kind::TooLarge { other, bytes, .. } => {
                self.outbound[event.peer][other].watch.add_too_large(bytes, end.link_segment);
            }
            Kind::PacketArrived { other, number, .. } => {
                self.add_arrival(event, common, (other, number), false)
            }
            Kind::Arrived { other, number, waited } => {
                self.add_arrival(event, common, (other, number), waited)
            }
            Kind::Finished { .. } => end.reached = Time::NEVER,
            _ => {}
        }
        let is_a_milestone = matches!(
            event.kind,
            Kind::Tick { .. }
                | Kind::Sent { .. }
                | Kind::PacketSent { .. }
                | Kind::PacketArrived { .. }
                | Kind::Finished { .. }
        );
        is_a_milestone && self.held > 0
    }

    /// Notes that no more events of `peer` will come.
    pub fn end(&mut self, peer: PeerId) {
        self.ends[peer].reached = Time::NEVER;
    }

    fn add_departure(
        &mut self,
        event: &Event,
        common: Time,
        (receiver, number): (PeerId, u64),
        added: Span,
        bytes: Option<u32>,
    ) {
        let end = &self.ends[event.peer];
        let at = Stamp { own: end.skew.reaches(event.time), common };
        let outbound = &mut self.outbound[event.peer][receiver];
        let answers = outbound.unanswered.map(|(answered, arrived)| (answered, at.own - arrived));
        let added = added.clamp(Span::ZERO, Span::YEAR);
        if outbound.add(Departure {
            number,
            at,
            added,
            bytes,
            link_segment: end.link_segment,
            answers,
            fate: None,
        }) {
            outbound.unanswered = None;
            self.held += 1;
        }
        self.retire(event.peer, receiver, common);
    }

    fn add_arrival(&mut self, event: &Event, common: Time, (sender, number): (PeerId, u64), waited: bool) {
        let end = &mut self.ends[event.peer];
        let at = Stamp { own: end.skew.reaches(event.time), common };
        if self.has_own_netcode {
            self.outbound[event.peer][sender].unanswered = Some((number, at.own));
        }
        let follows_a_restart = end.restarted.contains(&sender);
        end.restarted.retain(|&other| other != sender);
        self.held += 1;
        end.arrivals.push_back(Arrival {
            sender,
            number,
            at,
            place: end.reached,
            segment: end.segment,
            waited,
            follows_a_restart,
            peer_times_round_trips: end.times_round_trips,
        });
    }

    /// Passes on the packets of one direction whose fate is known, and forgets those that nothing can refer to any more.
    fn retire(&mut self, sender: PeerId, receiver: PeerId, now: Time) {
        let heard_until = self.ends[receiver].heard_until();
        let outbound = &mut self.outbound[sender][receiver];
        outbound.watch_known_fates(heard_until, !self.has_own_netcode);
        // A round trip looks a departure up again when its answer arrives at the sender.
        let needed_from = match self.has_own_netcode {
            true => heard_until.min(self.ends[sender].heard_until()).min(now) - LONGEST_TRANSIT * 2,
            false => Time::NEVER,
        };
        self.held -= outbound.forget_before(needed_from);
    }

    /// Passes on the last packets of every direction. Call it once every record has ended and every packet is timed.
    pub fn finish(&mut self) {
        for outbound in self.outbound.iter_mut().flatten() {
            outbound.watch_known_fates(Time::NEVER, !self.has_own_netcode);
            outbound.watch.finish();
        }
    }

    /// Takes the times of the next packet for which the peers' records have got far enough.
    pub fn next_timed(&mut self) -> Option<TimedPacket> {
        loop {
            let receiver = self.next_receiver()?;
            let arrival = self.ends[receiver].arrivals.pop_front()?;
            self.held -= 1;
            if let Some(timed) = self.time(receiver, arrival) {
                return Some(timed);
            }
        }
    }

    /// Returns the peer whose oldest unmatched arrival is to be timed next.
    fn next_receiver(&self) -> Option<PeerId> {
        let is_ready = |&(peer, end): &(PeerId, &End)| {
            end.arrivals.front().is_some_and(|arrival| self.is_decided(peer, arrival))
        };
        let mut ends = self.ends.iter().with_peer_ids();
        // A datagram clock learns from both directions, so every device has to give it the arrivals in the same order.
        let next = match self.uses_datagram_clocks {
            true => ends
                .min_by_key(|(_, end)| {
                    (end.heard_until(), end.arrivals.is_empty() && end.reached == Time::NEVER)
                })
                .filter(is_ready),
            false => ends.find(is_ready),
        };
        next.map(|(peer, _)| peer)
    }

    /// Whether the departure that belongs to `arrival` has been seen, or is known never to come.
    fn is_decided(&self, receiver: PeerId, arrival: &Arrival) -> bool {
        self.outbound[arrival.sender][receiver].newest >= Some(arrival.number)
            || self.ends[arrival.sender].reached > arrival.at.common + LONGEST_TRANSIT * 2
            || self.ends[arrival.sender].reached == Time::NEVER
    }

    fn time(&mut self, receiver: PeerId, arrival: Arrival) -> Option<TimedPacket> {
        let sender = arrival.sender;
        let joiner = sender.max(receiver);
        if arrival.follows_a_restart {
            self.ends[joiner].clock = DatagramClock::default();
        }
        let departure = self.outbound[sender][receiver].departure(arrival.number)?;
        let by_common_clock = arrival.at.common - departure.at.common;
        let is_the_first_copy = departure.fate.is_none();
        let is_in_time =
            arrival.place <= departure.given_up_at() && by_common_clock >= Span::ZERO - LONGEST_TRANSIT;
        if !is_in_time || !(is_the_first_copy || self.has_own_netcode) {
            return None;
        }
        if arrival.waited {
            departure.fate = Some(Fate::ArrivedUntimed);
            return None;
        }
        let by_datagrams = (self.uses_datagram_clocks && sender.min(receiver) == HOST)
            .then(|| {
                self.ends[joiner].clock.delay(
                    receiver == HOST,
                    departure.at.own + departure.added,
                    arrival.at.own,
                )
            })
            .flatten()
            .map(|on_the_network| departure.added + on_the_network.max(Span::ZERO));
        // An error of the common clock can make a quick packet seem to arrive before it left.
        let one_way = by_datagrams.or(self.has_common_clock.then(|| by_common_clock.max(Span::ZERO)));
        // Clocks that are lined up only roughly still show how the delay varies.
        let watched = one_way.or((!self.uses_datagram_clocks).then_some(by_common_clock));
        departure.fate.get_or_insert(watched.map_or(Fate::ArrivedUntimed, Fate::Took));
        let answers = departure.answers.filter(|_| !arrival.peer_times_round_trips);
        let round_trip = answers.and_then(|(asked, held)| {
            let there_and_back = arrival.at.own - self.outbound[receiver][sender].departure(asked)?.at.own;
            (Span::ZERO..=LONGEST_TRANSIT)
                .contains(&there_and_back)
                .then(|| (there_and_back - held).max(Span::ZERO))
        });
        Some(TimedPacket {
            sender,
            receiver,
            segment: arrival.segment,
            arrived: arrival.at.common,
            one_way,
            round_trip,
        })
    }
}
