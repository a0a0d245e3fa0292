//! The queue from a game's thread to the writer. It holds bytes, so that names and commands need no allocation.

use super::Refusal;
use crate::plugin::Value;
use crate::units::{PeerId, Span, Tick, Time};
use rtrb::{Consumer, Producer, RingBuffer};
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::time::Duration;

/// Minutes of marks, or some 200,000 fields.
const QUEUE_BYTES: usize = 8 << 20;
const MAX_MARK_BYTES: usize = 1 << 17;

#[derive(Serialize, Deserialize)]
pub enum Mark<'a> {
    Frame,
    /// Of the tick that comes next in the queue.
    Field(&'a str, Value<'a>),
    Tick {
        tick: Tick,
        hash: Option<u64>,
        work: Span,
        adjust_ppm: i32,
    },
    Stall {
        tick: Tick,
        waiting_for: PeerId,
        span: Span,
    },
    Issued {
        number: u64,
        tick: Tick,
        target_tick: Tick,
    },
    Delivered {
        number: u64,
        round_trip: Span,
    },
    Command {
        issuer: PeerId,
        number: u64,
        issued_tick: Tick,
        tick: Tick,
        bytes: &'a [u8],
        latency: Option<Span>,
    },
    RoundTrip {
        other: PeerId,
        span: Span,
    },
    HostClock {
        host: Time,
        round_trip: Span,
    },
    End,
}

/// Each comes with how many were dropped just before it.
type Entry<'a> = (u64, Time, Mark<'a>);

pub struct Queue {
    bytes: Producer<u8>,
    scratch: Box<[u8]>,
    dropped: u64,
}

pub struct Marks {
    bytes: Consumer<u8>,
    taken: Vec<u8>,
}

pub fn queue() -> (Queue, Marks) {
    let (producer, consumer) = RingBuffer::new(QUEUE_BYTES);
    (
        Queue { bytes: producer, scratch: vec![0; MAX_MARK_BYTES].into(), dropped: 0 },
        Marks { bytes: consumer, taken: Vec::new() },
    )
}

impl Queue {
    /// One that is refused is counted.
    pub fn put(&mut self, time: Time, mark: Result<Mark<'_>, Refusal>) -> Result<(), Refusal> {
        let outcome = mark.and_then(|mark| self.write((self.dropped, time, mark)));
        self.dropped = if outcome.is_ok() { 0 } else { self.dropped + 1 };
        outcome
    }

    /// It goes in whole or not at all, so the reader never sees a part of one.
    fn write(&mut self, entry: Entry<'_>) -> Result<(), Refusal> {
        let bytes = postcard::to_slice(&entry, &mut self.scratch).map_err(|_| Refusal::TooLong)?;
        (self.bytes.slots() >= bytes.len() && self.bytes.write_all(bytes).is_ok())
            .then_some(())
            .ok_or(Refusal::Full)
    }

    /// This one waits for room.
    pub fn close(mut self, time: Time) {
        while self.write((self.dropped, time, Mark::End)).is_err() && !self.bytes.is_abandoned() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Marks {
    /// All that are waiting.
    pub fn take(&mut self) -> impl Iterator<Item = Entry<'_>> {
        self.taken.resize(self.bytes.slots(), 0);
        self.bytes.read_exact(&mut self.taken).expect("they are there");
        let mut rest = &self.taken[..];
        std::iter::from_fn(move || {
            let entry;
            (entry, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(entry)
        })
    }
}
