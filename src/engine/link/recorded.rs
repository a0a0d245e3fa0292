//! Links that replay a recording, in place of being modelled by a few figures such as delay and loss.

use crate::model::playback::{Instants, Playback};
use crate::model::random::Random;
use crate::model::settings::UDP_HEADER_BYTES;
use crate::model::units::{Share, Span, Time};
use serde::{Deserialize, Serialize};

/// The bytes that a link can carry at one delivery opportunity. As in the Mahimahi network emulator, a recorded link's
/// bandwidth is a list of such opportunities: the instants at which it can deliver data.
pub const CHANCE_BYTES: usize = 1_500;

/// A recording of one direction of a link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recorded {
    /// The share of packets lost independently at random, for a recording too sparse to show bursts of loss.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Share>,
    /// The one-way delay over time, where a missing value means loss. All packets sent during one sample get the same
    /// delay or are all lost, since the recording cannot tell them apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delays: Option<Playback>,
    /// The gaps between delivery opportunities, the instants at which the link can deliver [`CHANCE_BYTES`] bytes. They
    /// limit the bandwidth, since datagrams queue for the next opportunity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chances: Option<Playback>,
}

impl Recorded {
    /// The time series that this recording has: its delays, the gaps between the instants at which it can deliver data,
    /// or both.
    pub fn traces(&mut self) -> impl Iterator<Item = &mut Playback> {
        self.delays.iter_mut().chain(&mut self.chances)
    }

    /// The share of datagrams that this direction loses, from 0 to 1, counting both random and recorded losses.
    pub fn loss_share(&self) -> f64 {
        let kept = self
            .delays
            .as_ref()
            .map_or(1.0, |delays| delays.values().flatten().count() as f64 / delays.values().len() as f64);
        1.0 - kept * (1.0 - self.loss.unwrap_or_default().fraction())
    }
}

/// A recording of both directions of the link between a joiner and the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinkRecording {
    #[serde(default)]
    pub to_host: Recorded,
    #[serde(default)]
    pub from_host: Recorded,
}

impl LinkRecording {
    /// The duration of the longest recorded time series in either direction.
    pub fn length(&self) -> Span {
        let traces = [&self.to_host, &self.from_host]
            .into_iter()
            .flat_map(|way| way.delays.iter().chain(&way.chances));
        traces.map(Playback::length).max().unwrap_or_default()
    }

    /// Builds a recording from round-trip `times` that are evenly spread over `length`, where `None` is a lost packet.
    /// `loss` is a further share of round trips, from 0 to 1, that are lost at random. A round trip does not show which
    /// way it was held up, so each direction gets half.
    pub fn from_round_trips(length: Span, times: &[Option<Span>], loss: f64) -> Option<Self> {
        let halves: Vec<_> = times.iter().map(|time| time.map(|time| time / 2)).collect();
        let percent = ((1.0 - (1.0 - loss).sqrt()) * 1e5).round() / 1e3;
        let way = Recorded {
            loss: (percent > 0.0).then(|| Share::from_percent(percent)),
            delays: Some(Playback::fitted(length, Span::micros(10), &halves)?),
            chances: None,
        };
        Some(Self { to_host: way.clone(), from_host: way })
    }
}

/// Plays back one direction of a recorded link, and tracks the queue of packets on it.
pub struct RecordedLink {
    recorded: Recorded,
    seed: u64,
    /// The instants at which the link can deliver data. `None` if the bandwidth is unlimited.
    chances: Option<Instants>,
    /// The delivery opportunity that carries the last byte of the most recent packet, and how full it is. The next
    /// packet queues behind that.
    queue: QueuePosition,
}

/// A position in a link's sequence of delivery opportunities, the instants at which it can deliver [`CHANCE_BYTES`]
/// bytes. Later positions compare greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct QueuePosition {
    /// The index of the delivery opportunity.
    chance: u64,
    /// How many of that opportunity's bytes are taken.
    used_bytes: usize,
}

impl RecordedLink {
    pub fn new(recorded: &Recorded, seed: u64) -> Self {
        let chances = recorded.chances.as_ref().map(|gaps| Instants::new(gaps, seed));
        Self { recorded: recorded.clone(), seed, chances, queue: QueuePosition::default() }
    }

    /// Returns the delay of a packet that enters the link at `now`, or `None` if it is lost.
    pub fn carry(&mut self, now: Time, bytes: usize, random: &mut Random) -> Option<Span> {
        if self.recorded.loss.is_some_and(|loss| random.uniform() < loss.fraction()) {
            return None;
        }
        let delay =
            self.recorded.delays.as_ref().map_or(Some(Span::ZERO), |delays| delays.at(self.seed, now))?;
        let Some(chances) = &self.chances else { return Some(delay) };
        let start = self.queue.max(QueuePosition { chance: chances.first_from(now), used_bytes: 0 });
        let last_byte = start.used_bytes + bytes + UDP_HEADER_BYTES - 1;
        self.queue = QueuePosition {
            chance: start.chance + (last_byte / CHANCE_BYTES) as u64,
            used_bytes: last_byte % CHANCE_BYTES + 1,
        };
        Some(chances.time_of(self.queue.chance) - now + delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::random::Purpose;
    use crate::model::units::HOST;

    #[test]
    fn small_packets_share_a_chance_and_an_unused_one_is_gone() {
        let chances = Playback::new(Span::millis(10), Span::millis(1), [Some(Span::millis(10))]);
        let mut link = RecordedLink::new(&Recorded { chances, ..Recorded::default() }, 1);
        let mut random = Random::new(1, Purpose::Commands(HOST));
        let waits = [(1, 700), (2, 700), (3, 700), (95, 1_200), (96, 1_200)]
            .map(|(ms, bytes)| link.carry(Time(ms * 1_000_000), bytes, &mut random).unwrap().as_ms());
        assert_eq!(waits, [9.0, 8.0, 17.0, 5.0, 14.0]);
    }
}
