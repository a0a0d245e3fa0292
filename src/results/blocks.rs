//! A fair sample of a long record, in whole blocks of time, so that bursts and short periods stay intact.

use crate::units::{Span, Time};
use std::collections::BTreeMap;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

const BLOCK: Span = Span::secs(5);

/// It keeps the blocks whose numbers have the least hashes. That does not depend on the order in which they
/// come, and cannot fall in step with anything periodic.
pub struct Blocks<T> {
    most: usize,
    by_hash: BTreeMap<(u64, i64), T>,
}

impl<T: Default> Blocks<T> {
    pub fn keeping(time: Span) -> Self {
        // One more, for a record that does not begin on a boundary.
        Self { most: (time.0 / BLOCK.0) as usize + 1, by_hash: BTreeMap::new() }
    }

    fn key(time: Time) -> (u64, i64) {
        let number = time.0.max(0) / BLOCK.0;
        (xxh3_64(&number.to_le_bytes()), number)
    }

    /// The block of `time`, unless it is left out.
    pub fn at(&mut self, time: Time) -> Option<&mut T> {
        let key = Self::key(time);
        self.by_hash.entry(key).or_default();
        if self.by_hash.len() > self.most {
            self.by_hash.pop_last();
        }
        self.by_hash.get_mut(&key)
    }

    pub fn before(&mut self, time: Time) -> Option<&mut T> {
        self.by_hash.get_mut(&Self::key(time - BLOCK)).filter(|_| time.since_start() >= BLOCK)
    }

    pub fn in_order(&self) -> Vec<(Range<Time>, &T)> {
        let during = |number: i64| Time::after_start(BLOCK * number)..Time::after_start(BLOCK * (number + 1));
        let mut blocks: Vec<_> = self.by_hash.iter().map(|(key, block)| (during(key.1), block)).collect();
        blocks.sort_by_key(|block| block.0.start);
        blocks
    }
}
