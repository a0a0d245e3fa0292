//! The queue from a game's thread to the recorder's writer thread. Entries are serialised into a ring of bytes, so that
//! names and commands of any length need no allocation.

use super::settings::NewSettings;
use crate::game::Value;
use crate::model::units::{PeerId, Span, Tick, Time};
use rtrb::{Consumer, Producer, RingBuffer};
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::time::Duration;

/// The size in bytes of the queue to the writer thread: enough for minutes of ordinary recorder calls, or for about
/// 200,000 fields of game state.
const QUEUE_BYTES: usize = 8 << 20;
/// The largest size of one serialised queue entry, in bytes.
const MAX_MARK_BYTES: usize = 1 << 17;

/// Why a call of a [`Recorder`](crate::Recorder) method was not recorded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// The queue to the writer thread is full.
    Full,
    /// A field or a command is longer than the limit.
    TooLong,
    /// The call had an invalid value or came in the wrong order, as the text explains.
    Wrong(&'static str),
}

/// Something that the game has told the recorder, on its way to the writer thread. Most marks become one event of the
/// capture.
#[derive(Serialize, Deserialize)]
pub enum Mark<'a> {
    Frame,
    /// The name and value of a field of the game state. It belongs to the next `Tick` in the queue.
    Field(&'a str, Value<'a>),
    Tick {
        tick: Tick,
        hash: Option<u64>,
        work: Span,
        adjust_ppm: i32,
        /// Whether the tick has run before, and runs again after a rollback.
        is_repeated: bool,
    },
    Rollback {
        tick: Tick,
        ticks: u32,
    },
    Confirmed {
        tick: Tick,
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
    CommandsSent {
        tick: Tick,
    },
    CommandsArrived {
        other: PeerId,
        tick: Tick,
    },
    PacketSent {
        other: PeerId,
        number: u64,
        bytes: u32,
    },
    PacketArrived {
        other: PeerId,
        number: u64,
        bytes: u32,
    },
    /// The text with which the game marked a moment.
    Note(&'a str),
    Settings {
        from_tick: Tick,
        #[serde(with = "super::settings::Fields")]
        settings: NewSettings,
    },
    /// An event that stepgauge's own engine made, as JSON. The queue's encoding cannot hold a `Kind` directly.
    Json(&'a [u8]),
    /// A call of the recorder that was left out, with the method's name and what was wrong.
    WrongCall {
        call: &'a str,
        problem: &'a str,
    },
    /// The end of the recording.
    End,
}

/// One item in the queue to the writer thread: something that the game told the recorder, and when.
#[derive(Serialize, Deserialize)]
pub struct Entry<'a> {
    /// How many entries were dropped just before this one, because the queue was full.
    pub dropped: u64,
    pub time: Time,
    #[serde(borrow)]
    pub mark: Mark<'a>,
}

/// The game thread's end of the queue.
pub struct Queue {
    bytes: Producer<u8>,
    /// The buffer in which an entry is serialised before it is copied into the queue.
    scratch: Box<[u8]>,
    /// How many entries have been dropped since the last one that fitted in the queue.
    dropped: u64,
}

/// The writer thread's end of the queue.
pub struct Marks {
    bytes: Consumer<u8>,
    /// The bytes that were last read from the queue. The entries that `take` yields borrow from them.
    taken: Vec<u8>,
}

/// Creates the queue, and returns its two ends.
pub fn queue() -> (Queue, Marks) {
    let (producer, consumer) = RingBuffer::new(QUEUE_BYTES);
    (
        Queue { bytes: producer, scratch: vec![0; MAX_MARK_BYTES].into(), dropped: 0 },
        Marks { bytes: consumer, taken: Vec::new() },
    )
}

impl Queue {
    /// Adds a mark to the queue without blocking. If the queue is full, the mark is dropped and counted.
    pub fn put(&mut self, time: Time, mark: Mark<'_>) -> Result<(), Refusal> {
        let outcome = self.write(Entry { dropped: self.dropped, time, mark });
        match outcome {
            Ok(()) => self.dropped = 0,
            Err(Refusal::Full) => self.dropped += 1,
            Err(Refusal::TooLong | Refusal::Wrong(_)) => {}
        }
        outcome
    }

    /// Writes an entry whole or not at all, so that the reader never sees part of one.
    fn write(&mut self, entry: Entry<'_>) -> Result<(), Refusal> {
        let bytes = postcard::to_slice(&entry, &mut self.scratch).map_err(|_| Refusal::TooLong)?;
        if self.bytes.slots() < bytes.len() {
            return Err(Refusal::Full);
        }
        self.bytes.write_all(bytes).map_err(|_| Refusal::Full)
    }

    /// Adds the `End` mark. Unlike `put`, this waits for space, for as long as the writer thread is running.
    pub fn close(mut self, time: Time) {
        while self.write(Entry { dropped: self.dropped, time, mark: Mark::End }).is_err()
            && !self.bytes.is_abandoned()
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Marks {
    /// Removes all the entries that are in the queue, and yields them in order.
    pub fn take(&mut self) -> impl Iterator<Item = Entry<'_>> {
        self.taken.resize(self.bytes.slots(), 0);
        self.bytes.read_exact(&mut self.taken).expect("they are there");
        let mut rest = &self.taken[..];
        std::iter::from_fn(move || {
            let (entry, after) = postcard::take_from_bytes(rest).ok()?;
            rest = after;
            Some(entry)
        })
    }
}
