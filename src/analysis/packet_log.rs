//! What became of each packet between two peers, for the timeline and for explaining incidents.

use crate::formats::capture::Header;
use crate::model::event::{Event, Kind};
use crate::model::settings::Settings;
use crate::model::units::{HOST, PeerId, Span, Time};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// The most packets that are kept, over all directions. That is seven hours of two peers at 60 packets a second.
const PACKETS_KEPT: usize = 3_000_000;
/// The longest jump in the packets' numbers that is taken for lost packets. A longer one means a damaged capture.
const LONGEST_JUMP: u64 = 1_000_000;
/// How long the receiver's record must go on without a packet, or any later one, before that packet counts as lost.
const LOST_AFTER: Span = Span::secs(2);
/// How far back among the arrivals a reordered packet is put in its place. An older one is left out.
const REORDER_DEPTH: usize = 4_096;

/// What became of a packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Arrived(Time),
    /// It arrived, but the time that it took is not known.
    ArrivedUntimed,
    Lost,
    /// It may still be on its way, or the receiver's record does not say.
    Unknown,
}

/// One packet. Its times are on the common clock.
#[derive(Clone, Copy, Debug)]
pub struct Packet {
    /// When it was sent. For a packet that the emulated link dropped, this is interpolated between its neighbours.
    /// Without the sender's record, it is the time of arrival.
    pub sent: Time,
    pub fate: Fate,
}

impl Packet {
    /// How long the packet took, if that is known.
    pub fn transit(&self) -> Option<Span> {
        if let Fate::Arrived(arrived) = self.fate { Some(arrived - self.sent) } else { None }
    }

    /// Whether the packet took so long that nothing in it could have been in time: longer than the command delay, or
    /// longer than a client's buffer beyond the `quickest` packet on its way.
    pub fn is_late(&self, settings: &Settings, quickest: Span) -> bool {
        let unavoidable =
            if settings.protocol.description().is_server_paced() { quickest } else { Span::ZERO };
        self.transit() > Some(unavoidable + settings.slack())
    }
}

/// Follows the shortest recent transit of the packets of one direction, which are given to it in order.
#[derive(Default)]
pub struct QuickestTransit {
    /// The shortest transit in the current period and in the one before it.
    periods: [Option<Span>; 2],
    period_ends: Time,
}

impl QuickestTransit {
    const PERIOD: Span = Span::secs(10);

    /// Takes the next packet, and returns the shortest transit among it and those shortly before it.
    pub fn after(&mut self, packet: &Packet) -> Span {
        if packet.sent >= self.period_ends {
            self.periods = [None, self.periods[0]];
            self.period_ends = packet.sent + Self::PERIOD;
        }
        self.periods[0] = self.periods[0].into_iter().chain(packet.transit()).min();
        self.periods.into_iter().flatten().min().unwrap_or_default()
    }
}

/// A packet's number, and when it was sent or arrived.
#[derive(Clone, Copy)]
struct Entry {
    number: u64,
    time: Time,
}

/// The packets that one peer sent to one other.
#[derive(Default)]
pub struct Direction {
    /// The packets that went onto the link, in order of number. A gap in the numbers is a loss on the emulated link.
    departures: VecDeque<Entry>,
    /// The packets that arrived, in order of number. One that waited in the socket has the time `Time::NEVER`.
    arrivals: VecDeque<Entry>,
    /// The last packet that the sender has counted as sent.
    last_counted: Option<Entry>,
    /// The running total of lost packets at each of the receiver's reports. It is all that older captures have.
    loss_reports: VecDeque<(Time, i64)>,
    /// The segment of the latest report, and the packets that were lost in it.
    latest_loss: (usize, i64),
    /// Whether the oldest packets have been dropped to save memory.
    is_cut: bool,
}

impl Direction {
    /// Whether the capture has single packets of this direction, and they reach back to `time`.
    pub fn has_packets_from(&self, time: Time) -> bool {
        self.known().front().is_some_and(|first| !self.is_cut || first.time <= time)
    }

    /// The list that says which packets there were: the sender's, or else the receiver's.
    fn known(&self) -> &VecDeque<Entry> {
        if self.departures.is_empty() { &self.arrivals } else { &self.departures }
    }

    /// Lists the packets that were sent `during` a time, in order. `heard_until` is how far the receiver's record goes.
    pub fn packets(&self, during: Range<Time>, heard_until: Time) -> impl Iterator<Item = Packet> {
        let known = self.known();
        let first = known.partition_point(|entry| entry.time < during.start);
        let mut previous = first.checked_sub(1).map(|index| known[index]);
        let mut next_arrival = known
            .get(first)
            .map_or(0, |entry| self.arrivals.partition_point(|other| other.number < entry.number));
        let listed = known.range(first..).flat_map(move |&entry| {
            while self.arrivals.get(next_arrival).is_some_and(|arrival| arrival.number < entry.number) {
                next_arrival += 1;
            }
            let fate = match self.arrivals.get(next_arrival) {
                Some(arrival) if arrival.number > entry.number => Fate::Lost,
                Some(arrival) if arrival.time == Time::NEVER || self.departures.is_empty() => {
                    Fate::ArrivedUntimed
                }
                Some(arrival) => Fate::Arrived(arrival.time),
                None if heard_until > entry.time + LOST_AFTER => Fate::Lost,
                None => Fate::Unknown,
            };
            let skipped =
                previous.replace(entry).into_iter().flat_map(move |before| lost_between(before, entry));
            skipped.chain([Packet { sent: entry.time, fate }])
        });
        // If the emulated link drops everything from some time on, only the sender's count shows those packets.
        let dropped_since = self.departures.back().zip(self.last_counted);
        let dropped_since =
            dropped_since.into_iter().flat_map(|(&last, counted)| lost_between(last, counted));
        listed
            .chain(dropped_since)
            .skip_while(move |packet| packet.sent < during.start)
            .take_while(move |packet| packet.sent < during.end)
    }

    /// The most packets that can have been lost `during` a time, judging by the reports just before and after it.
    pub fn lost_at_most(&self, during: Range<Time>) -> Option<u64> {
        let reports = &self.loss_reports;
        let before = reports.partition_point(|&(time, _)| time <= during.start).checked_sub(1);
        if before.is_none() && self.is_cut {
            return None;
        }
        let (_, after) = reports.get(reports.partition_point(|&(time, _)| time < during.end))?;
        Some(after.saturating_sub(before.map_or(0, |index| reports[index].1)).max(0) as u64)
    }

    fn add_departure(&mut self, number: u64, time: Time) {
        match self.departures.back() {
            Some(last) if last.number >= number => {}
            last => {
                let time = last.map_or(time, |last| last.time.max(time));
                self.departures.push_back(Entry { number, time });
            }
        }
    }

    fn add_arrival(&mut self, number: u64, time: Time) {
        let later =
            self.arrivals.iter().rev().take(REORDER_DEPTH).take_while(|entry| entry.number > number).count();
        let index = self.arrivals.len() - later;
        if index == 0 || self.arrivals[index - 1].number < number {
            self.arrivals.insert(index, Entry { number, time });
        }
    }

    /// Takes the receiver's report that `lost` packets of `segment` have not arrived.
    fn add_loss_report(&mut self, time: Time, segment: usize, lost: i64) {
        let (latest_segment, latest_lost) = self.latest_loss;
        if segment >= latest_segment {
            let newly_lost = if segment == latest_segment { lost.saturating_sub(latest_lost) } else { lost };
            let total = self.loss_reports.back().map_or(0, |&(_, total)| total).saturating_add(newly_lost);
            self.loss_reports.push_back((time, total));
            self.latest_loss = (segment, lost);
        }
    }

    fn keep_newest(&mut self, count: usize) {
        if self.departures.len() > count {
            self.departures.pop_front();
            self.is_cut = true;
        }
        // The receiver's events may be read ahead of the sender's, so an arrival is kept as long as its departure.
        let oldest_departure = self.departures.front().map_or(u64::MAX, |entry| entry.number);
        while self.arrivals.len() > count
            && (self.arrivals[0].number < oldest_departure || self.arrivals.len() > 2 * count)
        {
            let dropped = self.arrivals.pop_front().map_or(0, |entry| entry.number);
            while self.departures.pop_front_if(|entry| entry.number <= dropped).is_some() {}
            self.is_cut = true;
        }
        if self.loss_reports.len() > count {
            self.loss_reports.pop_front();
            self.is_cut = true;
        }
    }
}

/// Lists the packets whose numbers lie between two known ones, as lost and as evenly spread over the time between.
fn lost_between(before: Entry, after: Entry) -> impl Iterator<Item = Packet> {
    let steps =
        Some(after.number.saturating_sub(before.number)).filter(|&steps| steps <= LONGEST_JUMP).unwrap_or(0);
    (1..steps).map(move |step| Packet {
        sent: before.time + (after.time - before.time).scaled(step as f64 / steps as f64),
        fate: Fate::Lost,
    })
}

/// The packets of a run, for each direction between two peers.
pub struct PacketLog {
    /// Keyed by sender and receiver.
    directions: BTreeMap<(PeerId, PeerId), Direction>,
    kept_per_direction: usize,
}

impl PacketLog {
    pub fn new(header: &Header) -> Self {
        let peers = header.devices.len().max(2);
        // Our engine's joiners talk only to the host. In a game's own netcode every player may talk to every other.
        let directions = (peers - 1) * if header.has_own_netcode() { peers } else { 2 };
        Self { directions: BTreeMap::new(), kept_per_direction: PACKETS_KEPT / directions }
    }

    /// Takes an event whose time on the common clock is `time`.
    pub fn add(&mut self, event: &Event, time: Time) {
        let ends = match event.kind {
            Kind::Departed { other, .. } | Kind::PacketSent { other, .. } | Kind::Sent { other, .. } => {
                (event.peer, other)
            }
            Kind::Arrived { other, .. }
            | Kind::PacketArrived { other, .. }
            | Kind::Rejoined { other }
            | Kind::Received { other, .. } => (other, event.peer),
            _ => return,
        };
        let direction = self.directions.entry(ends).or_default();
        match event.kind {
            Kind::Departed { number, .. } | Kind::PacketSent { number, .. } => {
                direction.add_departure(number, time)
            }
            Kind::Arrived { number, waited: true, .. } => direction.add_arrival(number, Time::NEVER),
            Kind::Arrived { number, .. } | Kind::PacketArrived { number, .. } => {
                direction.add_arrival(number, time)
            }
            Kind::Rejoined { .. } => direction.latest_loss = (0, 0),
            Kind::Sent { packets, .. } => {
                direction.last_counted = packets.checked_sub(1).map(|number| Entry { number, time });
            }
            Kind::Received { segment, first, end, received, .. } => {
                direction.add_loss_report(
                    time,
                    segment,
                    end.saturating_sub(first).saturating_sub(received) as i64,
                );
            }
            _ => {}
        }
        direction.keep_newest(self.kept_per_direction);
    }

    pub fn direction(&self, from: PeerId, to: PeerId) -> Option<&Direction> {
        self.directions.get(&(from, to))
    }

    /// The sender and the receiver of every direction of which single packets are known.
    pub fn directions(&self) -> impl Iterator<Item = (PeerId, PeerId)> {
        self.directions.iter().filter(|(_, direction)| !direction.known().is_empty()).map(|(&ends, _)| ends)
    }

    /// The directions over which the commands of `issuer` reach `receiver`: straight there, or else through the host.
    pub fn path(&self, issuer: PeerId, receiver: PeerId) -> Vec<(PeerId, PeerId)> {
        if issuer == HOST || receiver == HOST || self.directions.contains_key(&(issuer, receiver)) {
            vec![(issuer, receiver)]
        } else {
            vec![(issuer, HOST), (HOST, receiver)]
        }
    }
}
