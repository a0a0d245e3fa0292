//! A model of the links between the host and its joiners: what becomes of each datagram.

mod presets;
mod recorded;

pub use presets::{PRESETS, Preset};
pub use recorded::{CHANCE_BYTES, Recorded, TwoWay};

use crate::random::{Purpose, Random};
use crate::settings::Impairment;
use crate::units::{HOST, PeerId, Span, Time};
use recorded::Playback;
use std::ops::Range;

/// A stream sends a lost packet again after this and a round trip, much as Linux's TCP does.
const MIN_RETRANSMISSION: Span = Span::millis(200);

/// One peer's own settings, which override the shared ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ends {
    pub up: Impairment,
    pub down: Impairment,
}

/// Datagrams sent during it are lost. `None` stands for every peer.
#[derive(Clone, Debug)]
pub struct Outage {
    pub during: Range<Time>,
    pub from: Option<PeerId>,
    pub to: Option<PeerId>,
}

/// New values for the shared link, or for both directions of one peer's.
#[derive(Clone, Debug)]
pub struct Shift {
    pub at: Time,
    pub peer: Option<PeerId>,
    pub link: Impairment,
}

struct Direction {
    random: Random,
    lost_the_last: bool,
    /// When the last message of a stream arrives.
    stream_clear: Time,
    /// What a packet goes through after the impairment.
    recorded: Vec<Playback>,
}

impl Direction {
    fn loses(&mut self, link: &Impairment) -> bool {
        self.lost_the_last = self.random.uniform() < chance_of_loss(link, self.lost_the_last);
        self.lost_the_last
    }

    /// When a packet that leaves the impairment at `time` arrives, unless it is lost.
    fn play(&mut self, time: Time, bytes: usize) -> Option<Time> {
        let random = &mut self.random;
        self.recorded.iter_mut().try_fold(time, |time, link| Some(time + link.carry(time, bytes, random)?))
    }
}

pub struct Network {
    shared: Impairment,
    ends: Vec<Ends>,
    outages: Vec<Outage>,
    /// The next one is last.
    shifts: Vec<Shift>,
    directions: Vec<Direction>,
}

impl Network {
    pub fn new(
        seed: u64,
        shared: Impairment,
        ends: Vec<Ends>,
        outages: Vec<Outage>,
        mut shifts: Vec<Shift>,
    ) -> Self {
        shifts.sort_by_key(|shift| shift.at);
        shifts.reverse();
        let peers = ends.len();
        let direction = |index: usize| Direction {
            random: Random::new(seed, Purpose::Link { from: index / peers, to: index % peers }),
            lost_the_last: false,
            stream_clear: Time::ZERO,
            recorded: Vec::new(),
        };
        Self { shared, ends, outages, shifts, directions: (0..peers * peers).map(direction).collect() }
    }

    /// Puts a recorded link behind what this joiner's has so far.
    pub fn add_recorded(&mut self, joiner: PeerId, link: &TwoWay, seed: u64) {
        for (from, to, recorded) in [(joiner, HOST, &link.to_host), (HOST, joiner, &link.from_host)] {
            self.directions[from * self.ends.len() + to].recorded.push(Playback::new(recorded, seed));
        }
    }

    pub fn peers(&self) -> usize {
        self.ends.len()
    }

    pub fn change(&mut self, peer: Option<PeerId>, link: Impairment) {
        match peer.map(|peer| &mut self.ends[peer]) {
            Some(ends) => *ends = Ends { up: link.over(ends.up), down: link.over(ends.down) },
            None => self.shared = link.over(self.shared),
        }
    }

    pub fn impairment(&self, from: PeerId, to: PeerId) -> Impairment {
        self.ends[from].up.over(self.ends[to].down).over(self.shared)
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

    /// When a message sent now on a reliable, ordered stream arrives. It waits out an outage, a loss
    /// is a retransmission, and either holds up all that follows.
    pub fn carry_in_order(&mut self, now: Time, from: PeerId, to: PeerId, bytes: usize) -> Time {
        self.follow_shifts(now);
        let link = self.impairment(from, to);
        let (mut leaves, mut wait) =
            (now, MIN_RETRANSMISSION + link.delay() + self.impairment(to, from).delay());
        let (index, mut arrives) = (from * self.ends.len() + to, None);
        // The wait doubles each time, so even total loss ends here.
        while arrives.is_none() && leaves < Time::NEVER {
            if let Some(outage) = self.outage(leaves, from, to) {
                leaves = outage.during.end;
                continue;
            }
            let direction = &mut self.directions[index];
            if !direction.loses(&link) {
                let delay = link.delay() + link.jitter().scaled(direction.random.uniform());
                arrives = direction.play(leaves + delay, bytes);
            }
            (leaves, wait) = (leaves + wait, wait * 2);
        }
        let clear = &mut self.directions[index].stream_clear;
        *clear = arrives.unwrap_or(Time::NEVER).max(*clear);
        *clear
    }

    /// The delay of each copy that arrives of a datagram sent now: none, one or two.
    pub fn carry(
        &mut self,
        now: Time,
        from: PeerId,
        to: PeerId,
        bytes: usize,
    ) -> impl Iterator<Item = Span> + Clone + use<> {
        self.follow_shifts(now);
        let (link, cut) = (self.impairment(from, to), self.outage(now, from, to).is_some());
        let direction = &mut self.directions[from * self.ends.len() + to];
        let (lost, random) = (direction.loses(&link), &mut direction.random);
        let doubled = link.duplicates.is_some_and(|share| random.uniform() < share.fraction());
        let mut delay = || link.delay() + link.jitter().scaled(random.uniform());
        let copies = [Some(delay()), doubled.then(delay)];
        let copies = if cut || lost { [None; 2] } else { copies };
        copies.map(|delay| Some(direction.play(now + delay?, bytes)? - now)).into_iter().flatten()
    }
}

/// Gilbert's two-state model, set so that the mean loss and the mean run of losses are as asked.
fn chance_of_loss(link: &Impairment, lost_the_last: bool) -> f64 {
    let loss = link.loss().fraction();
    let Some(burst) = link.burst.filter(|_| loss > 0.0 && loss < 1.0) else { return loss };
    // Heavy loss cannot come in short bursts. The loss is kept, and the bursts grow.
    let burst = burst.max(loss / (1.0 - loss));
    if lost_the_last { 1.0 - 1.0 / burst } else { loss / (burst * (1.0 - loss)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(text: &str) -> Impairment {
        toml::from_str(text).unwrap()
    }

    fn fates(text: &str) -> Vec<Vec<Span>> {
        let mut network = Network::new(1, link(text), vec![Ends::default(); 2], vec![], vec![]);
        (0..200_000).map(|_| network.carry(Time::ZERO, 0, 1, 50).collect()).collect()
    }

    fn loss_and_burst(text: &str) -> (f64, f64) {
        let fates = fates(text);
        let lost = fates.iter().filter(|fate| fate.is_empty()).count() as f64;
        let bursts = fates.windows(2).filter(|pair| !pair[0].is_empty() && pair[1].is_empty()).count();
        (lost / fates.len() as f64, lost / bursts as f64)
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
        let delays = fates("delay = '10ms'\njitter = '4ms'\nduplicates = '10%'").concat();
        assert!((219_000..221_000).contains(&delays.len()));
        assert!(delays.iter().all(|delay| (10.0..=14.0).contains(&delay.as_ms())));
        let below_11 = delays.iter().filter(|delay| delay.as_ms() < 11.0).count() as f64;
        assert!((below_11 / delays.len() as f64 - 0.25).abs() < 0.005);
    }

    #[test]
    fn a_senders_up_wins_over_a_receivers_down() {
        let host = Ends { down: link("delay = '2ms'\nloss = '1%'"), ..Ends::default() };
        let joiner = Ends { up: link("delay = '3ms'"), ..Ends::default() };
        let network =
            Network::new(1, link("delay = '1ms'\njitter = '9ms'"), vec![host, joiner], vec![], vec![]);
        assert_eq!(network.impairment(1, 0), link("delay = '3ms'\njitter = '9ms'\nloss = '1%'"));
        assert_eq!(network.impairment(0, 1), link("delay = '1ms'\njitter = '9ms'"));
    }
}
