//! A model of the links between the host and its joiners, which decides each packet's delay, loss and duplication.

mod hop;
mod presets;
mod recorded;
mod tcp;

pub use presets::{PRESETS, Preset};
pub use recorded::{CHANCE_BYTES, LinkRecording, Recorded};

pub use tcp::{SEGMENT_BYTES, TcpModel};

use crate::model::random::{Purpose, Random};
use crate::model::settings::{Impairment, LinkSettings};
use crate::model::units::{HOST, PeerId, Span, Time};
use hop::Hop;
use recorded::RecordedLink;
use std::ops::Range;

/// The classic protocol's connection first retransmits a lost packet after this time plus a round trip, much as Linux does.
const MIN_RETRANSMISSION: Span = Span::millis(200);

/// One peer's own link settings, which override the settings that all links share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PeerLink {
    /// The settings for packets that this peer sends. They override the receiver's `down`.
    pub up: Impairment,
    /// The settings for packets that this peer receives.
    pub down: Impairment,
}

impl PeerLink {
    /// Returns this peer's link after `change` has been made to it.
    pub fn changed_by(self, change: &LinkSettings) -> Self {
        Self { up: change.way_up().over(self.up), down: change.way_down().over(self.down) }
    }
}

/// A period in which a link delivers nothing. Datagrams sent during it are lost, and TCP messages wait for its end.
#[derive(Clone, Debug)]
pub struct Outage {
    pub during: Range<Time>,
    /// The sender that is affected, or `None` for every sender.
    pub from: Option<PeerId>,
    /// The receiver that is affected, or `None` for every receiver.
    pub to: Option<PeerId>,
}

/// A planned change of link settings during a run.
#[derive(Clone, Debug)]
pub struct LinkChange {
    pub at: Time,
    /// The peer whose own link changes, in both directions. `None` changes the shared settings.
    pub peer: Option<PeerId>,
    /// The new settings. Any that are unset keep their current values.
    pub link: LinkSettings,
}

/// The state of the link from one peer to another.
struct Direction {
    random: Random,
    /// The modelled link between the two peers.
    hop: Hop,
    /// When the most recently sent TCP message arrives. No later message may arrive before it.
    last_stream_arrival: Time,
    /// The recorded links that a packet passes through, in order, after the modelled ones.
    recorded: Vec<RecordedLink>,
    /// The modelled links between each end and the internet, which a packet crosses as well.
    access: Vec<Hop>,
}

impl Direction {
    /// Passes a packet through the access links and the recorded links, starting at `time`. Returns when it arrives, or
    /// `None` if it is lost.
    fn through_other_links(&mut self, time: Time, bytes: usize) -> Option<Time> {
        let random = &mut self.random;
        let time = self.access.iter_mut().try_fold(time, |time, hop| {
            if hop.loses(random) {
                return None;
            }
            Some(hop.send_unless_full(time, bytes)? + hop.travel_time(random))
        })?;
        self.recorded.iter_mut().try_fold(time, |time, link| Some(time + link.carry(time, bytes, random)?))
    }
}

/// How far into the period of a hold the radio of `peer` is when the run begins, from 0 to 1. Both directions of a link
/// share one radio, and the golden ratio keeps different peers' radios out of step.
fn hold_phase(peer: PeerId) -> f64 {
    ((peer.0 as f64 - 1.0) * 0.618_034).rem_euclid(1.0)
}

/// The simulated links between all peers. The same seed and the same packets always give the same results.
pub struct Network {
    /// The link settings that apply wherever a peer has none of its own.
    shared: LinkSettings,
    /// Each peer's own link settings, indexed by peer.
    ends: Vec<PeerLink>,
    outages: Vec<Outage>,
    /// The planned changes that have yet to happen, latest first, so that the next can be popped.
    shifts: Vec<LinkChange>,
    /// The state for each pair of sender and receiver. See `direction_index`.
    directions: Vec<Direction>,
}

impl Network {
    pub fn new(
        seed: u64,
        shared: LinkSettings,
        ends: Vec<PeerLink>,
        outages: Vec<Outage>,
        mut shifts: Vec<LinkChange>,
    ) -> Self {
        shifts.sort_by_key(|shift| shift.at);
        shifts.reverse();
        let peers = ends.len();
        let direction = |index: usize| {
            let (from, to) = (PeerId(index / peers), PeerId(index % peers));
            Direction {
                random: Random::new(seed, Purpose::Link { from, to }),
                hop: Hop::new(Impairment::default(), hold_phase(from.max(to))),
                last_stream_arrival: Time::ZERO,
                recorded: Vec::new(),
                access: Vec::new(),
            }
        };
        let directions = (0..peers * peers).map(direction).collect();
        let mut network = Self { shared, ends, outages, shifts, directions };
        network.resolve_settings();
        network
    }

    /// Works out the settings of every direction. The sender's own override the receiver's, and both override the shared
    /// settings.
    fn resolve_settings(&mut self) {
        let peers = self.peers();
        for (index, direction) in self.directions.iter_mut().enumerate() {
            let (from, to) = (PeerId(index / peers), PeerId(index % peers));
            let shared = if from == HOST { self.shared.way_down() } else { self.shared.way_up() };
            direction.hop.link = self.ends[from].up.over(self.ends[to].down).over(shared);
        }
    }

    /// Adds a recorded link between `joiner` and the host. Packets pass through it after any that were added before.
    pub fn add_recorded(&mut self, joiner: PeerId, link: &LinkRecording, seed: u64) {
        for (from, to, recorded) in [(joiner, HOST, &link.to_host), (HOST, joiner, &link.from_host)] {
            let index = self.direction_index(from, to);
            self.directions[index].recorded.push(RecordedLink::new(recorded, seed));
        }
    }

    /// Gives `peer` a link of its own to the internet, which every packet to or from it crosses besides the rest. A
    /// `recording` of that link has the peer at the joiner's end.
    pub fn add_access(&mut self, peer: PeerId, link: PeerLink, recording: Option<&LinkRecording>, seed: u64) {
        for other in PeerId::all(self.peers()).filter(|&other| (other == HOST) != (peer == HOST)) {
            let up = (peer, other, link.up, recording.map(|both| &both.to_host));
            let down = (other, peer, link.down, recording.map(|both| &both.from_host));
            for (from, to, link, recorded) in [up, down] {
                let index = self.direction_index(from, to);
                self.directions[index].access.push(Hop::new(link, hold_phase(peer)));
                self.directions[index].recorded.extend(recorded.map(|way| RecordedLink::new(way, seed)));
            }
        }
    }

    /// The index in `directions` of the link from one peer to another.
    fn direction_index(&self, from: PeerId, to: PeerId) -> usize {
        from.0 * self.ends.len() + to.0
    }

    pub fn peers(&self) -> usize {
        self.ends.len()
    }

    /// Changes the settings of one peer's link, or the shared settings if `peer` is `None`.
    pub fn change(&mut self, peer: Option<PeerId>, link: LinkSettings) {
        match peer {
            Some(peer) => self.ends[peer] = self.ends[peer].changed_by(&link),
            None => self.shared = link.over(self.shared),
        }
        self.resolve_settings();
    }

    /// The settings in force from one peer to another.
    pub fn impairment(&self, from: PeerId, to: PeerId) -> &Impairment {
        &self.directions[self.direction_index(from, to)].hop.link
    }

    /// Whether the model could delay or lose a packet from one peer to another that is sent at `now`.
    pub fn affects(&mut self, now: Time, from: PeerId, to: PeerId) -> bool {
        self.follow_shifts(now);
        let direction = &self.directions[self.direction_index(from, to)];
        self.impairment(from, to).affects_packets()
            || self.outage(now, from, to).is_some()
            || !direction.recorded.is_empty()
            || !direction.access.is_empty()
    }

    fn follow_shifts(&mut self, now: Time) {
        while let Some(shift) = self.shifts.pop_if(|shift| shift.at <= now) {
            self.change(shift.peer, shift.link);
        }
    }

    fn outage(&self, time: Time, from: PeerId, to: PeerId) -> Option<&Outage> {
        self.outages.iter().find(|outage| {
            outage.during.contains(&time)
                && outage.from.is_none_or(|peer| peer == from)
                && outage.to.is_none_or(|peer| peer == to)
        })
    }

    /// Returns when a message sent now on the classic protocol's connection arrives. An outage delays the message until it
    /// ends, a loss costs a retransmission, and either holds up all later messages.
    pub fn carry_in_order(&mut self, now: Time, from: PeerId, to: PeerId, bytes: usize) -> Time {
        self.follow_shifts(now);
        let index = self.direction_index(from, to);
        let mut leaves = now;
        let mut timeout =
            MIN_RETRANSMISSION + self.impairment(from, to).delay() + self.impairment(to, from).delay();
        let mut arrives = None;
        // The retransmission timeout doubles each time, so this loop ends even if every packet is lost.
        while arrives.is_none() && leaves < Time::NEVER {
            if let Some(outage) = self.outage(leaves, from, to) {
                leaves = outage.during.end;
                continue;
            }
            let direction = &mut self.directions[index];
            if !direction.hop.loses(&mut direction.random) {
                let sent = direction.hop.send(leaves, bytes);
                let delay = direction.hop.travel_time(&mut direction.random);
                arrives = direction.through_other_links(sent + delay, bytes);
            }
            leaves = leaves + timeout;
            timeout = timeout * 2;
        }
        let last_arrival = &mut self.directions[index].last_stream_arrival;
        *last_arrival = arrives.unwrap_or(Time::NEVER).max(*last_arrival);
        *last_arrival
    }

    /// Whether a datagram with a payload of `bytes` that is sent at `now` exceeds an MTU on its way.
    pub fn is_too_large(&mut self, now: Time, from: PeerId, to: PeerId, bytes: usize) -> bool {
        self.follow_shifts(now);
        let direction = &self.directions[self.direction_index(from, to)];
        direction.hop.is_too_large(bytes) || direction.access.iter().any(|hop| hop.is_too_large(bytes))
    }

    /// Sends a packet now, and returns the delay of each copy that arrives: none if it is lost, and two if it is
    /// duplicated. The caller has to check a datagram with [`Self::is_too_large`] first. TCP needs no such check, since
    /// it fits its segments to the path.
    pub fn carry(
        &mut self,
        now: Time,
        from: PeerId,
        to: PeerId,
        bytes: usize,
    ) -> impl Iterator<Item = Span> + Clone + use<> {
        self.follow_shifts(now);
        let in_outage = self.outage(now, from, to).is_some();
        let index = self.direction_index(from, to);
        let direction = &mut self.directions[index];
        let Direction { hop, random, access, .. } = direction;
        let lost = hop.loses(random);
        let mut duplicates = std::iter::once(&*hop).chain(&*access).filter_map(|hop| hop.link.duplicates);
        let doubled = duplicates.any(|share| random.uniform() < share.fraction());
        let travel_times = [Some(hop.travel_time(random)), doubled.then(|| hop.travel_time(random))];
        let sent = if in_outage || lost { None } else { hop.send_unless_full(now, bytes) };
        travel_times
            .map(|travel| Some(direction.through_other_links(sent? + travel?, bytes)? - now))
            .into_iter()
            .flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(text: &str) -> Impairment {
        toml::from_str(text).unwrap()
    }

    fn delays_of_copies(text: &str) -> Vec<Vec<Span>> {
        let mut network = Network::new(1, link(text).into(), vec![PeerLink::default(); 2], vec![], vec![]);
        (0..200_000).map(|_| network.carry(Time::ZERO, HOST, PeerId(1), 50).collect()).collect()
    }

    fn loss_and_burst(text: &str) -> (f64, f64) {
        let packets = delays_of_copies(text);
        let lost = packets.iter().filter(|copies| copies.is_empty()).count() as f64;
        let bursts = packets.windows(2).filter(|pair| !pair[0].is_empty() && pair[1].is_empty()).count();
        (lost / packets.len() as f64, lost / bursts as f64)
    }

    #[test]
    fn losses_have_the_mean_and_the_burst_length_asked_for() {
        let (loss, burst) = loss_and_burst("loss = '5%'\nburst = 3.0");
        assert!((loss - 0.05).abs() < 0.004 && (burst - 3.0).abs() < 0.15, "{loss} {burst}");
        let (loss, burst) = loss_and_burst("loss = '5%'");
        assert!((loss - 0.05).abs() < 0.002 && (burst - 1.0 / 0.95).abs() < 0.02, "{loss} {burst}");
        assert!((loss_and_burst("loss = '80%'\nburst = 1.0").0 - 0.8).abs() < 0.01);
    }

    #[test]
    fn jitter_is_uniform_and_added_to_every_copy() {
        let delays = delays_of_copies("delay = '10ms'\njitter = '4ms'\nduplicates = '10%'").concat();
        assert!((219_000..221_000).contains(&delays.len()));
        assert!(delays.iter().all(|delay| (10.0..=14.0).contains(&delay.as_ms())));
        let below_11 = delays.iter().filter(|delay| delay.as_ms() < 11.0).count() as f64;
        assert!((below_11 / delays.len() as f64 - 0.25).abs() < 0.005);
    }

    /// Sends a datagram of `bytes` at each of the times, and returns the delay of each, or -1 if it is lost.
    fn delays_ms(text: &str, bytes: usize, times_ms: &[i64]) -> Vec<f64> {
        let mut network = Network::new(1, link(text).into(), vec![PeerLink::default(); 2], vec![], vec![]);
        let carry = |&ms: &i64| network.carry(Time(ms * 1_000_000), HOST, PeerId(1), bytes).next();
        times_ms.iter().map(carry).map(|delay| delay.map_or(-1.0, Span::as_ms)).collect()
    }

    #[test]
    fn a_bottleneck_counts_headers_and_drops_what_would_wait_too_long() {
        // With its headers, each datagram takes 10 ms.
        let delays =
            delays_ms("rate = '80kbit/s'\nqueue = '20ms'\ndelay = '1ms'", 72, &[0, 0, 0, 0, 15, 100]);
        assert_eq!(delays, [11.0, 21.0, 31.0, -1.0, 26.0, 11.0]);
    }

    #[test]
    fn packets_wait_for_the_end_of_a_hold_and_do_not_count_it_as_queue() {
        let hold = "hold = { every = '500ms', for = '90ms' }";
        assert_eq!(delays_ms(hold, 72, &[0, 409, 410, 499, 500, 950]), [0.0, 0.0, 90.0, 1.0, 0.0, 50.0]);
        let with_a_bottleneck = format!("{hold}\nrate = '80kbit/s'\nqueue = '15ms'");
        assert_eq!(delays_ms(&with_a_bottleneck, 72, &[420, 430, 440]), [90.0, 90.0, -1.0]);
    }

    #[test]
    fn the_mtu_counts_headers() {
        let mut network =
            Network::new(1, link("mtu = 900").into(), vec![PeerLink::default(); 2], vec![], vec![]);
        assert_eq!(
            [872, 873].map(|bytes| network.is_too_large(Time::ZERO, HOST, PeerId(1), bytes)),
            [false, true]
        );
    }

    #[test]
    fn a_senders_up_wins_over_a_receivers_down() {
        let host = PeerLink { down: link("delay = '2ms'\nloss = '1%'"), ..PeerLink::default() };
        let joiner = PeerLink { up: link("delay = '3ms'"), ..PeerLink::default() };
        let network =
            Network::new(1, link("delay = '1ms'\njitter = '9ms'").into(), vec![host, joiner], vec![], vec![]);
        assert_eq!(*network.impairment(PeerId(1), HOST), link("delay = '3ms'\njitter = '9ms'\nloss = '1%'"));
        assert_eq!(*network.impairment(HOST, PeerId(1)), link("delay = '1ms'\njitter = '9ms'"));
    }
}
