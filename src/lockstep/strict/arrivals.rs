//! Which of a neighbour's datagrams have come: for refusing replays, and for counting loss.

use crate::event::Kind;
use crate::units::PeerId;
use std::collections::VecDeque;

/// A datagram that is this many behind the newest cannot be told from a replay.
const WINDOW: u64 = 1 << 16;

/// The datagrams from number `first` on belong to this segment, however late they come.
struct Stretch {
    segment: usize,
    first: u64,
    received: u64,
    /// The end and the count that were last reported.
    reported: (u64, u64),
}

pub struct Arrivals {
    /// One past the highest number seen.
    end: u64,
    seen: Vec<u64>,
    stretches: VecDeque<Stretch>,
}

impl Arrivals {
    pub fn new() -> Self {
        Self { end: 0, seen: vec![0; WINDOW as usize / 64], stretches: VecDeque::new() }
    }

    fn bit(&mut self, number: u64) -> (&mut u64, u64) {
        (&mut self.seen[(number % WINDOW / 64) as usize], 1 << (number % 64))
    }

    pub fn is_newest(&self, number: u64) -> bool {
        number + 1 == self.end
    }

    /// Says whether this is the first time that `number` has come. It must be below `u64::MAX`.
    pub fn admit(&mut self, number: u64) -> bool {
        for fresh in self.end.max(number.saturating_sub(WINDOW))..=number {
            let (word, bit) = self.bit(fresh);
            *word &= !bit;
        }
        self.end = self.end.max(number + 1);
        let too_old = self.end - number > WINDOW;
        let (word, bit) = self.bit(number);
        if too_old || *word & bit != 0 {
            return false;
        }
        *word |= bit;
        if let Some(stretch) = self.stretches.iter_mut().rfind(|stretch| stretch.first <= number) {
            stretch.received += 1;
        }
        true
    }

    /// Counts the datagrams after the newest for `segment`. Those before the first call are not counted.
    pub fn count_for(&mut self, segment: usize) {
        let first = self.end;
        self.stretches.push_back(Stretch { segment, first, received: 0, reported: (u64::MAX, 0) });
    }

    /// The counts that have changed since the last report.
    pub fn report(&mut self, other: PeerId, mut emit: impl FnMut(Kind)) {
        for index in 0..self.stretches.len() {
            let end = self.stretches.get(index + 1).map_or(self.end, |next| next.first);
            let Stretch { segment, first, received, ref mut reported } = self.stretches[index];
            if std::mem::replace(reported, (end, received)) != (end, received) {
                emit(Kind::Received { other, segment, first, end, received });
            }
        }
        while self.stretches.get(1).is_some_and(|next| self.end - next.first > WINDOW) {
            self.stretches.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_is_admitted_once_in_any_order() {
        let mut arrivals = Arrivals::new();
        let admitted = [5, 3, 5, 4, 3, WINDOW + 5, 5, WINDOW + 3, 6, 6].map(|number| arrivals.admit(number));
        assert_eq!(admitted, [true, true, false, true, false, true, false, true, true, false]);
    }

    #[test]
    fn a_straggler_counts_for_the_segment_that_it_was_sent_in() {
        let mut arrivals = Arrivals::new();
        arrivals.count_for(0);
        assert!(arrivals.admit(1));
        arrivals.count_for(1);
        assert!(arrivals.admit(0) && arrivals.admit(3));
        let mut reports = vec![];
        arrivals.report(1, |kind| reports.push(kind));
        let received =
            |segment, first, end, received| Kind::Received { other: 1, segment, first, end, received };
        assert_eq!(reports, [received(0, 0, 2, 2), received(1, 2, 4, 1)]);
    }
}
