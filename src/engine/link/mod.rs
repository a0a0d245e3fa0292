//! A model of the links between the host and its joiners, which decides each packet's delay, loss and duplication.

mod presets;
mod recorded;
mod tcp;

pub use presets::{PRESETS, Preset};
pub use recorded::{CHANCE_BYTES, LinkRecording, Recorded};

pub use tcp::TcpModel;

use crate::model::random::{Purpose, Random};
use crate::model::settings::Impairment;
use crate::model::units::{HOST, PeerId, Span, Time};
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
    pub link: Impairment,
}

/// The state of the link from one peer to another.
struct Direction {
    random: Random,
    /// Whether the previous packet was lost, which makes another loss likelier on a bursty link.
    lost_the_last: bool,
    /// When the most recently sent TCP message arrives. No later message may arrive before it.
    last_stream_arrival: Time,
    /// The recorded links that a packet passes through, in order, after the modelled delay and loss.
    recorded: Vec<RecordedLink>,
    /// The modelled access links of the two ends, which a packet crosses as well.
    access: Vec<AccessLink>,
}

/// One direction of the link between a player and the internet.
struct AccessLink {
    link: Impairment,
    lost_the_last: bool,
}

impl Direction {
    /// Draws at random whether the next packet is lost.
    fn loses(&mut self, link: &Impairment) -> bool {
        self.lost_the_last = self.random.uniform() < chance_of_loss(link, self.lost_the_last);
        self.lost_the_last
    }

    /// Passes a packet through the access links and the recorded links, starting at `time`. Returns when it arrives, or
    /// `None` if it is lost.
    fn through_other_links(&mut self, time: Time, bytes: usize) -> Option<Time> {
        let random = &mut self.random;
        let time = self.access.iter_mut().try_fold(time, |time, AccessLink { link, lost_the_last }| {
            *lost_the_last = random.uniform() < chance_of_loss(link, *lost_the_last);
            (!*lost_the_last).then(|| time + link.delay() + link.jitter().scaled(random.uniform()))
        })?;
        self.recorded.iter_mut().try_fold(time, |time, link| Some(time + link.carry(time, bytes, random)?))
    }
}

/// The simulated links between all peers. The same seed and the same packets always give the same results.
pub struct Network {
    /// The link settings that apply wherever a peer has none of its own.
    shared: Impairment,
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
        shared: Impairment,
        ends: Vec<PeerLink>,
        outages: Vec<Outage>,
        mut shifts: Vec<LinkChange>,
    ) -> Self {
        shifts.sort_by_key(|shift| shift.at);
        shifts.reverse();
        let peers = ends.len();
        let direction = |index: usize| Direction {
            random: Random::new(
                seed,
                Purpose::Link { from: PeerId(index / peers), to: PeerId(index % peers) },
            ),
            lost_the_last: false,
            last_stream_arrival: Time::ZERO,
            recorded: Vec::new(),
            access: Vec::new(),
        };
        Self { shared, ends, outages, shifts, directions: (0..peers * peers).map(direction).collect() }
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
                self.directions[index].access.push(AccessLink { link, lost_the_last: false });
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

    /// Changes the settings of one peer's link in both directions, or the shared settings if `peer` is `None`.
    pub fn change(&mut self, peer: Option<PeerId>, link: Impairment) {
        match peer.map(|peer| &mut self.ends[peer]) {
            Some(ends) => *ends = PeerLink { up: link.over(ends.up), down: link.over(ends.down) },
            None => self.shared = link.over(self.shared),
        }
    }

    /// The settings in force from one peer to another. The sender's own override the receiver's, and both override the
    /// shared settings.
    pub fn impairment(&self, from: PeerId, to: PeerId) -> Impairment {
        self.ends[from].up.over(self.ends[to].down).over(self.shared)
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
        let link = self.impairment(from, to);
        let index = self.direction_index(from, to);
        let mut leaves = now;
        let mut timeout = MIN_RETRANSMISSION + link.delay() + self.impairment(to, from).delay();
        let mut arrives = None;
        // The retransmission timeout doubles each time, so this loop ends even if every packet is lost.
        while arrives.is_none() && leaves < Time::NEVER {
            if let Some(outage) = self.outage(leaves, from, to) {
                leaves = outage.during.end;
                continue;
            }
            let direction = &mut self.directions[index];
            if !direction.loses(&link) {
                let delay = link.delay() + link.jitter().scaled(direction.random.uniform());
                arrives = direction.through_other_links(leaves + delay, bytes);
            }
            leaves = leaves + timeout;
            timeout = timeout * 2;
        }
        let last_arrival = &mut self.directions[index].last_stream_arrival;
        *last_arrival = arrives.unwrap_or(Time::NEVER).max(*last_arrival);
        *last_arrival
    }

    /// Sends a datagram now, and returns the delay of each copy that arrives: none if it is lost, and two if it is
    /// duplicated.
    pub fn carry(
        &mut self,
        now: Time,
        from: PeerId,
        to: PeerId,
        bytes: usize,
    ) -> impl Iterator<Item = Span> + Clone + use<> {
        self.follow_shifts(now);
        let link = self.impairment(from, to);
        let in_outage = self.outage(now, from, to).is_some();
        let index = self.direction_index(from, to);
        let direction = &mut self.directions[index];
        let lost = direction.loses(&link);
        let random = &mut direction.random;
        let of_access_links = direction.access.iter().map(|access| access.link.duplicates);
        let doubled = [link.duplicates]
            .into_iter()
            .chain(of_access_links)
            .flatten()
            .any(|share| random.uniform() < share.fraction());
        let mut delay = || link.delay() + link.jitter().scaled(random.uniform());
        let copies = [Some(delay()), doubled.then(delay)];
        let copies = if in_outage || lost { [None; 2] } else { copies };
        copies
            .map(|delay| Some(direction.through_other_links(now + delay?, bytes)? - now))
            .into_iter()
            .flatten()
    }
}

/// The probability that the next packet is lost. It follows Gilbert's two-state model, tuned to give the link's mean
/// loss and mean burst length.
fn chance_of_loss(link: &Impairment, lost_the_last: bool) -> f64 {
    let loss = link.loss().fraction();
    let Some(burst) = link.burst.filter(|_| loss > 0.0 && loss < 1.0) else { return loss };
    // Heavy loss is impossible with short bursts, so keep the loss rate and lengthen the bursts.
    let burst = burst.max(loss / (1.0 - loss));
    if lost_the_last { 1.0 - 1.0 / burst } else { loss / (burst * (1.0 - loss)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(text: &str) -> Impairment {
        toml::from_str(text).unwrap()
    }

    fn delays_of_copies(text: &str) -> Vec<Vec<Span>> {
        let mut network = Network::new(1, link(text), vec![PeerLink::default(); 2], vec![], vec![]);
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

    #[test]
    fn a_senders_up_wins_over_a_receivers_down() {
        let host = PeerLink { down: link("delay = '2ms'\nloss = '1%'"), ..PeerLink::default() };
        let joiner = PeerLink { up: link("delay = '3ms'"), ..PeerLink::default() };
        let network =
            Network::new(1, link("delay = '1ms'\njitter = '9ms'"), vec![host, joiner], vec![], vec![]);
        assert_eq!(network.impairment(PeerId(1), HOST), link("delay = '3ms'\njitter = '9ms'\nloss = '1%'"));
        assert_eq!(network.impairment(HOST, PeerId(1)), link("delay = '1ms'\njitter = '9ms'"));
    }
}
