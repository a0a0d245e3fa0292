//! Round trips on one link.
//!
//! Every datagram is echoed once. Echoing only the latest would favour the quick ones, and make a
//! jittery link look better than it is.

use crate::units::{Span, Time};
use std::collections::VecDeque;

/// More than this wait only after this peer has been away, and then the oldest are dropped.
const MAX_WAITING: usize = 64;
const MAX_REMEMBERED: usize = 1 << 16;

pub struct Echoes {
    /// When our latest datagrams left; the first of them was number `first_sent`.
    sent: VecDeque<Time>,
    first_sent: u64,
    waiting: VecDeque<(u64, Time)>,
}

impl Default for Echoes {
    /// It never grows from here. The system backs only the pages that get used.
    fn default() -> Self {
        let (sent, waiting) = (VecDeque::with_capacity(MAX_REMEMBERED), VecDeque::with_capacity(MAX_WAITING));
        Self { sent, first_sent: 0, waiting }
    }
}

impl Echoes {
    pub fn next_number(&self) -> u64 {
        self.first_sent + self.sent.len() as u64
    }

    pub fn sent(&mut self, now: Time) {
        // Four minutes cover the longest round trip that a link can be given.
        while self.sent.len() >= MAX_REMEMBERED
            || self.sent.front().is_some_and(|&at| now - at > Span::secs(240))
        {
            self.sent.pop_front();
            self.first_sent += 1;
        }
        self.sent.push_back(now);
    }

    pub fn arrived(&mut self, number: u64, at: Time) {
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back((number, at));
    }

    /// The echoes for a datagram that leaves now: each one's number, and the microseconds held.
    pub fn take(&mut self, now: Time) -> impl Iterator<Item = (u64, u32)> {
        self.waiting.drain(..).filter_map(move |(number, at)| {
            Some((number, (now - at).max(Span::ZERO).as_micros().try_into().ok()?))
        })
    }

    /// In whole microseconds, like the time held.
    pub fn round_trip(&self, number: u64, held_us: u32, arrived: Time) -> Option<Span> {
        let left = *self.sent.get(usize::try_from(number.checked_sub(self.first_sent)?).ok()?)?;
        Some(Span::micros(((arrived - left).as_micros() - i64::from(held_us)).max(0)))
    }
}
