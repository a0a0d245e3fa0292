//! One direction of a link that was recorded, and not described by a few figures.

use crate::random::Random;
use crate::trace::{Beats, Trace};
use crate::units::{Share, Span, Time};
use serde::{Deserialize, Serialize};

/// What one chance to deliver carries, as in Mahimahi.
pub const CHANCE_BYTES: usize = 1_500;
/// Of UDP and IPv4.
const HEADER_BYTES: usize = 28;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recorded {
    /// Independent losses, for a record that is too sparse to show their bursts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Share>,
    /// A missing one is a loss. All that is sent while one holds shares its fate, since nothing is known
    /// of what would have become of a second datagram.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delays: Option<Trace>,
    /// The gaps between chances to deliver. Datagrams queue for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chances: Option<Trace>,
}

impl Recorded {
    pub fn traces(&mut self) -> impl Iterator<Item = &mut Trace> {
        self.delays.iter_mut().chain(&mut self.chances)
    }

    /// The share of datagrams that it loses.
    pub fn loss_share(&self) -> f64 {
        let kept = self
            .delays
            .as_ref()
            .map_or(1.0, |delays| delays.values().flatten().count() as f64 / delays.values().len() as f64);
        1.0 - kept * (1.0 - self.loss.unwrap_or_default().fraction())
    }
}

/// Both directions of a joiner's link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TwoWay {
    #[serde(default)]
    pub to_host: Recorded,
    #[serde(default)]
    pub from_host: Recorded,
}

impl TwoWay {
    /// Of its longest trace.
    pub fn length(&self) -> Span {
        let traces = [&self.to_host, &self.from_host]
            .into_iter()
            .flat_map(|way| way.delays.iter().chain(&way.chances));
        traces.map(Trace::length).max().unwrap_or_default()
    }

    /// From round trips that are evenly spread over `length`, and the share of them that are lost besides.
    /// They cannot say which way a packet was held up, so each direction gets half.
    pub fn from_round_trips(length: Span, times: &[Option<Span>], loss: f64) -> Option<Self> {
        let halves: Vec<_> = times.iter().map(|time| time.map(|time| time / 2)).collect();
        let percent = ((1.0 - (1.0 - loss).sqrt()) * 1e5).round() / 1e3;
        let way = Recorded {
            loss: (percent > 0.0).then(|| Share::from_percent(percent)),
            delays: Some(Trace::fitted(length, Span::micros(10), &halves)?),
            chances: None,
        };
        Some(Self { to_host: way.clone(), from_host: way })
    }
}

pub struct Playback {
    recorded: Recorded,
    seed: u64,
    chances: Option<Beats>,
    /// The chance that the last datagram took, and the bytes of it that are used.
    queue: (u64, usize),
}

impl Playback {
    pub fn new(recorded: &Recorded, seed: u64) -> Self {
        let chances = recorded.chances.as_ref().map(|gaps| Beats::new(gaps, seed));
        Self { recorded: recorded.clone(), seed, chances, queue: (0, 0) }
    }

    /// The delay of a packet that enters at `now`, unless it is lost.
    pub fn carry(&mut self, now: Time, bytes: usize, random: &mut Random) -> Option<Span> {
        if self.recorded.loss.is_some_and(|loss| random.uniform() < loss.fraction()) {
            return None;
        }
        let delay =
            self.recorded.delays.as_ref().map_or(Some(Span::ZERO), |delays| delays.at(self.seed, now))?;
        let Some(chances) = &self.chances else { return Some(delay) };
        let (chance, used) = self.queue.max((chances.first_from(now), 0));
        let filled = used + bytes + HEADER_BYTES - 1;
        self.queue = (chance + (filled / CHANCE_BYTES) as u64, filled % CHANCE_BYTES + 1);
        Some(chances.time_of(self.queue.0) - now + delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Purpose;

    #[test]
    fn small_packets_share_a_chance_and_an_unused_one_is_gone() {
        let chances = Trace::new(Span::millis(10), Span::millis(1), [Some(Span::millis(10))]);
        let mut link = Playback::new(&Recorded { chances, ..Recorded::default() }, 1);
        let mut random = Random::new(1, Purpose::Commands(0));
        let waits = [(1, 700), (2, 700), (3, 700), (95, 1_200), (96, 1_200)]
            .map(|(ms, bytes)| link.carry(Time(ms * 1_000_000), bytes, &mut random).unwrap().as_ms());
        assert_eq!(waits, [9.0, 8.0, 17.0, 5.0, 14.0]);
    }
}
