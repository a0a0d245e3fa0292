//! Puts the pieces of a sequence back in order, when they arrive in any order and any number of times.

use std::collections::BTreeMap;

/// The most pieces that are kept while an earlier one is missing. Any more are dropped, and have to be sent again.
const MAX_EARLY: usize = 16_384;

/// The receiving end of a sequence whose pieces each cover one or more positions.
pub struct InOrder<T> {
    /// The position before which everything has been delivered.
    have: u64,
    /// The pieces that arrived ahead of a missing one, by position, each with its length.
    early: BTreeMap<u64, (u64, T)>,
    /// The start of the latest run of early pieces, before which something is missing.
    missing_until: u64,
    /// The end of the furthest piece that has arrived.
    furthest: u64,
}

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self { have: 0, early: BTreeMap::new(), missing_until: 0, furthest: 0 }
    }
}

impl<T> InOrder<T> {
    /// The position before which everything has been delivered.
    pub fn have(&self) -> u64 {
        self.have
    }

    /// The end of the last gap, if anything is missing before a piece that has arrived.
    pub fn missing_until(&self) -> Option<u64> {
        if self.missing_until > self.have {
            Some(self.missing_until)
        } else {
            (self.furthest > self.have).then_some(self.furthest)
        }
    }

    /// Accepts the piece that covers `length` positions from `position`. `make` builds it, and is not called for a
    /// piece that has arrived before. Each piece that is now in order goes to `deliver`, with the number of its
    /// positions that are new.
    pub fn accept(
        &mut self,
        position: u64,
        length: u64,
        make: impl FnOnce() -> T,
        mut deliver: impl FnMut(T, u64),
    ) {
        let end = position + length;
        if end <= self.have {
            return;
        }
        if position > self.furthest {
            self.missing_until = position;
        }
        self.furthest = self.furthest.max(end);
        if position > self.have {
            let is_new = self.early.get(&position).is_none_or(|&(known, _)| known < length);
            if is_new && self.early.len() < MAX_EARLY {
                self.early.insert(position, (length, make()));
            }
            return;
        }
        deliver(make(), end - self.have);
        self.have = end;
        while let Some(first) = self.early.first_entry().filter(|first| *first.key() <= self.have) {
            let (position, (length, piece)) = first.remove_entry();
            if position + length > self.have {
                deliver(piece, position + length - self.have);
                self.have = position + length;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_pieces_deliver_each_position_once() {
        let mut sequence = InOrder::default();
        let mut delivered = Vec::new();
        let mut gaps = Vec::new();
        for (position, length) in [(0, 2), (5, 1), (5, 3), (6, 4), (0, 2), (1, 4)] {
            sequence.accept(position, length, || position, |piece, new| delivered.push((piece, new)));
            gaps.push(sequence.missing_until());
        }
        assert_eq!(delivered, [(0, 2), (1, 3), (5, 3), (6, 2)]);
        assert_eq!(gaps, [None, Some(5), Some(5), Some(5), Some(5), None]);
    }
}
