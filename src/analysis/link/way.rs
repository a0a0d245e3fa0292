//! The recent packets that one peer has sent to one other, until it is known what became of each.

use super::watch::{Fate, Probe, Watch};
use crate::model::units::{Span, Time};
use std::collections::VecDeque;

/// A packet that took longer than this on the real network counts as lost. It bounds how long one has to be remembered.
pub const LONGEST_TRANSIT: Span = Span::secs(10);
/// The longest jump in the packets' numbers that is taken for lost packets. A longer one is a restart, or damage.
const LONGEST_JUMP: u64 = 100_000;

/// When something happened, on the device's own clock and on the common clock.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub own: Time,
    pub common: Time,
}

/// A packet that a peer has sent.
#[derive(Clone, Copy)]
pub struct Departure {
    pub number: u64,
    pub at: Stamp,
    /// The delay that an emulated link added before the packet went onto the real network.
    pub added: Span,
    pub bytes: Option<u32>,
    /// The index of the segment in which the link was last changed.
    pub link_segment: usize,
    /// The number of the packet that this one answers, and how long after that packet's arrival this one was sent.
    pub answers: Option<(u64, Span)>,
    /// What became of the packet, once that is known.
    pub fate: Option<Fate>,
}

impl Departure {
    /// The time on the common clock after which the packet counts as lost.
    pub fn given_up_at(&self) -> Time {
        self.at.common + self.added + LONGEST_TRANSIT
    }
}

/// What one peer has sent to one other, and has yet to answer.
#[derive(Default)]
pub struct Outbound {
    /// The recent packets, in order of number.
    departures: VecDeque<Departure>,
    /// How many of `departures`, from the front, the watch has been given.
    watched: usize,
    last_watched: Option<u64>,
    /// The number of the newest packet.
    pub newest: Option<u64>,
    /// The number and the arrival time of the latest packet from the other peer, until a packet is sent back.
    pub unanswered: Option<(u64, Time)>,
    pub watch: Watch,
}

impl Outbound {
    /// Adds a packet, and returns whether it was a new one.
    pub fn add(&mut self, departure: Departure) -> bool {
        let is_new = self.newest < Some(departure.number);
        if is_new {
            self.newest = Some(departure.number);
            self.departures.push_back(departure);
        }
        is_new
    }

    pub fn departure(&mut self, number: u64) -> Option<&mut Departure> {
        // Unless a later packet was dropped, the number gives the place.
        let later = usize::try_from(self.newest?.checked_sub(number)?).ok()?;
        let guess = self.departures.len().checked_sub(later.saturating_add(1));
        let index = match guess.filter(|&index| self.departures[index].number == number) {
            Some(index) => index,
            None => self.departures.binary_search_by_key(&number, |departure| departure.number).ok()?,
        };
        self.departures.get_mut(index)
    }

    /// Gives the watch, in order, each packet whose fate is known now that all arrivals before `heard_until` have been
    /// matched. With `gaps_are_losses`, a number that was skipped is a packet that an emulated link dropped.
    pub fn watch_known_fates(&mut self, heard_until: Time, gaps_are_losses: bool) {
        while let Some(departure) = self.departures.get(self.watched)
            && let Some(fate) =
                departure.fate.or((heard_until > departure.given_up_at()).then_some(Fate::Lost))
        {
            let probe = Probe { sent: departure.at.common, bytes: departure.bytes, fate };
            let skipped =
                self.last_watched.replace(departure.number).map_or(0, |last| departure.number - last - 1);
            if gaps_are_losses && (1..=LONGEST_JUMP).contains(&skipped) {
                self.watch.add_dropped(skipped);
            }
            self.watch.add(probe, departure.link_segment);
            self.watched += 1;
        }
    }

    /// Forgets the packets that the watch has had and that were sent before `time`. Returns how many those were.
    pub fn forget_before(&mut self, time: Time) -> usize {
        let before = self.watched;
        while self.watched > 0
            && self.departures.pop_front_if(|departure| departure.at.common < time).is_some()
        {
            self.watched -= 1;
        }
        before - self.watched
    }
}
