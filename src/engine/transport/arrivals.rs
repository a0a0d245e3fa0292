//! Tracks which of a neighbour's datagrams have arrived, to refuse replays and to count loss.

use crate::model::event::Kind;
use crate::model::units::PeerId;
use std::collections::VecDeque;

/// How many recent sequence numbers are tracked. An older datagram cannot be told from a replay, and is refused.
const WINDOW: u64 = 1 << 16;

/// The count of datagrams received for one segment of the run, the period between two changes of settings. It covers
/// the sequence numbers from `first` up to the next segment's, however late those datagrams arrive.
struct SegmentCount {
    segment: usize,
    first: u64,
    received: u64,
    /// The end of this segment's range of sequence numbers, and the count of datagrams received, as last reported.
    /// `None` before the first report.
    reported: Option<(u64, u64)>,
}

/// The sequence numbers that have arrived from one neighbour.
pub struct Arrivals {
    /// One past the highest sequence number seen.
    end: u64,
    /// A bit for each sequence number in the window, set if it has arrived. Indexed by number modulo `WINDOW`.
    seen: Vec<u64>,
    /// The counts of received datagrams for each period between changes of settings whose datagrams may still arrive,
    /// oldest first.
    segments: VecDeque<SegmentCount>,
}

impl Arrivals {
    pub fn new() -> Self {
        Self { end: 0, seen: vec![0; WINDOW as usize / 64], segments: VecDeque::new() }
    }

    /// The word of `seen` that holds the bit for `number`, and that bit's mask.
    fn bit(&mut self, number: u64) -> (&mut u64, u64) {
        (&mut self.seen[(number % WINDOW / 64) as usize], 1 << (number % 64))
    }

    /// Whether `number` is the highest sequence number seen so far.
    pub fn is_newest(&self, number: u64) -> bool {
        number + 1 == self.end
    }

    /// Notes the arrival of datagram `number`, which must be below `u64::MAX`. Returns false if it has arrived before,
    /// or is too old to tell.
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
        if let Some(count) = self.segments.iter_mut().rfind(|count| count.first <= number) {
            count.received += 1;
        }
        true
    }

    /// Starts a new count of received datagrams, which takes every sequence number above the highest seen so far.
    /// `segment` is the index of the period between changes of settings that it is for. Datagrams from before the first
    /// call are not counted.
    pub fn count_for(&mut self, segment: usize) {
        let first = self.end;
        self.segments.push_back(SegmentCount { segment, first, received: 0, reported: None });
    }

    /// Emits a `Received` event, with the counts of datagrams from peer `other`, for each period between changes of
    /// settings whose counts have changed since the last report.
    pub fn report(&mut self, other: PeerId, mut emit: impl FnMut(Kind)) {
        for index in 0..self.segments.len() {
            let end = self.segments.get(index + 1).map_or(self.end, |next| next.first);
            let SegmentCount { segment, first, received, ref mut reported } = self.segments[index];
            if *reported != Some((end, received)) {
                *reported = Some((end, received));
                emit(Kind::Received { other, segment, first, end, received });
            }
        }
        while self.segments.get(1).is_some_and(|next| self.end - next.first > WINDOW) {
            self.segments.pop_front();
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
        arrivals.report(PeerId(1), |kind| reports.push(kind));
        let received = |segment, first, end, received| Kind::Received {
            other: PeerId(1),
            segment,
            first,
            end,
            received,
        };
        assert_eq!(reports, [received(0, 0, 2, 2), received(1, 2, 4, 1)]);
    }
}
