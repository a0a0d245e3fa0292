//! A peer's events in the compact form in which they are sent and spooled.
//!
//! Telemetry shares the link that is being measured, so it has to be small. Each event is split in two:
//!
//! - Its *shape* holds its kind, the peer that it concerns, and how far its number is from the expected one. The same
//!   few shapes recur on every tick, so they compress to almost nothing.
//! - Its *values* are variable-length integers. Times are in microseconds, and most values are the difference from
//!   the last of their kind.
//!
//! Rare kinds of event are stored as JSON. A peer's batches can only be read in order, from its first.

use crate::model::event::{Event, Hash, Kind};
use crate::model::units::{MAX_PEERS, PeerId, Span, Tick, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Consecutive events of one peer, in their compact encoding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub peer: PeerId,
    /// The sequence number of the batch's first event, among all the events of its peer.
    pub first_seq: u64,
    pub count: u64,
    shapes: Vec<u8>,
    values: Vec<u8>,
}

/// The part of an encoded event that tends to repeat from tick to tick. `skipped` is how far the event's tick or packet
/// number is past the one that was expected next.
#[derive(Serialize, Deserialize)]
enum Shape {
    Frame,
    Tick { skipped: i64, has_new_rate: bool, has_hash: bool },
    Confirmed { skipped: i64 },
    Rollback { ticks: u32 },
    Departed { other: PeerId, skipped: i64, has_added: bool, is_large: bool },
    Arrived { other: PeerId, skipped: i64, waited: bool },
    RoundTrip { other: PeerId },
    Stall { waiting_for: PeerId },
    Buffered { ticks: u32, fast_forward: bool },
    Clock,
    Issued,
    Delivered,
    Command { issuer: PeerId },
    Sent { other: PeerId },
    Received { other: PeerId, segment: usize, first: u64 },
    Json,
}

/// What the encoder and the decoder remember of one peer's earlier events, so that the next can be stored as a
/// difference. Arithmetic on it wraps, so that no batch can cause a panic.
#[derive(Clone, Default)]
pub struct Context {
    time_us: i64,
    next_tick: Tick,
    next_confirmed: Tick,
    adjust_ppm: i32,
    catch_up_ppm: i32,
    /// When the last frame was due, in microseconds since the start of the run.
    frame_due_us: i64,
    /// The time between the due times of the last two frames.
    frame_period_us: i64,
    next_departure: [u64; MAX_PEERS],
    next_arrival: [u64; MAX_PEERS],
    round_trip_us: [i64; MAX_PEERS],
}

/// Rounds `span` to the nearest microsecond.
fn micros(span: Span) -> i64 {
    span.0.saturating_add(500).div_euclid(1_000)
}

fn span(micros: i64) -> Span {
    Span(micros.saturating_mul(1_000))
}

/// How far `number` is past `expected`, which is negative if it comes before.
fn offset_from(number: u64, expected: u64) -> i64 {
    number.wrapping_sub(expected) as i64
}

/// Appends `value` to `bytes` in postcard's encoding.
fn put(bytes: &mut Vec<u8>, value: impl Serialize) {
    postcard::to_io(&value, bytes).expect("plain data can be written to memory");
}

/// Decodes a value from the front of `bytes`, and advances past it.
fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

impl Batch {
    pub fn new(peer: PeerId, first_seq: u64) -> Self {
        Self { peer, first_seq, count: 0, shapes: Vec::new(), values: Vec::new() }
    }

    /// The size of the encoded events in bytes, before compression.
    pub fn bytes(&self) -> usize {
        self.shapes.len() + self.values.len()
    }

    /// Appends the peer's next event, encoded relative to the earlier events that `context` remembers, and updates
    /// `context`. The event's times are rounded to a microsecond, except for the readings in a clock sample.
    pub fn push(&mut self, context: &mut Context, time: Time, kind: &Kind) {
        let time_us = micros(time.since_start());
        let shape = context.write(kind, &mut self.values);
        put(&mut self.shapes, shape);
        put(&mut self.values, time_us.wrapping_sub(context.expected_time_us(kind)));
        context.move_past(time_us, kind);
        self.count += 1;
    }

    /// Decodes the batch, and advances `context` past it. Returns `None`, and leaves `context` alone, if the batch is
    /// malformed or has an event that is impossible in a run of `peers` peers.
    pub fn events(&self, context: &mut Context, peers: usize) -> Option<Vec<Event>> {
        let mut shapes = &self.shapes[..];
        let mut values = &self.values[..];
        let mut next = context.clone();
        let mut events = Vec::new();
        for index in 0..self.count {
            let kind = next.read(take(&mut shapes)?, &mut values)?;
            let time_us = next.expected_time_us(&kind).wrapping_add(take(&mut values)?);
            let seq = self.first_seq.checked_add(index)?;
            let time = Time::after_start(span(time_us));
            let event = Event { peer: self.peer, seq, time, kind };
            if !event.is_possible(peers) {
                return None;
            }
            next.move_past(time_us, &event.kind);
            events.push(event);
        }
        if !shapes.is_empty() || !values.is_empty() {
            return None;
        }
        *context = next;
        Some(events)
    }
}

impl Context {
    /// The time of the last event that was encoded or decoded.
    pub fn time(&self) -> Time {
        Time::after_start(span(self.time_us))
    }

    /// Predicts an event's time: a frame is due one period after the last frame, and any other event is expected at the
    /// time of the previous event.
    fn expected_time_us(&self, kind: &Kind) -> i64 {
        match *kind {
            Kind::Frame { late_ns } => {
                self.frame_due_us.wrapping_add(self.frame_period_us).wrapping_add(micros(late_ns))
            }
            _ => self.time_us,
        }
    }

    /// Updates the predictions after an event has been encoded or decoded.
    fn move_past(&mut self, time_us: i64, kind: &Kind) {
        self.time_us = time_us;
        match *kind {
            Kind::Frame { late_ns } => {
                let due_us = time_us.wrapping_sub(micros(late_ns));
                self.frame_period_us = due_us.wrapping_sub(self.frame_due_us);
                self.frame_due_us = due_us;
            }
            Kind::Tick { tick, adjust_ppm, catch_up_ppm, .. } => {
                self.next_tick = Tick(tick.0.wrapping_add(1));
                self.adjust_ppm = adjust_ppm;
                self.catch_up_ppm = catch_up_ppm;
            }
            Kind::Confirmed { tick, .. } => self.next_confirmed = Tick(tick.0.wrapping_add(1)),
            Kind::Departed { other, number, .. } => self.next_departure[other] = number.wrapping_add(1),
            Kind::Arrived { other, number, .. } => self.next_arrival[other] = number.wrapping_add(1),
            Kind::RoundTrip { other, span_ns } => self.round_trip_us[other] = micros(span_ns),
            _ => {}
        }
    }

    /// Encodes the event `kind` in two parts: appends the numbers that vary from event to event to `values`, and
    /// returns the part that tends to repeat.
    fn write(&self, kind: &Kind, values: &mut Vec<u8>) -> Shape {
        let from_now = |tick: Tick| offset_from(tick.0, self.next_tick.0);
        match *kind {
            Kind::Frame { late_ns } => {
                put(values, micros(late_ns));
                Shape::Frame
            }
            Kind::Tick { tick, hash, work_ns, adjust_ppm, catch_up_ppm } => {
                put(values, micros(work_ns));
                if let Some(Hash(hash)) = hash {
                    put(values, hash.to_le_bytes());
                }
                let has_new_rate = (adjust_ppm, catch_up_ppm) != (self.adjust_ppm, self.catch_up_ppm);
                if has_new_rate {
                    put(values, (adjust_ppm.wrapping_sub(self.adjust_ppm), catch_up_ppm));
                }
                Shape::Tick { skipped: from_now(tick), has_new_rate, has_hash: hash.is_some() }
            }
            Kind::Confirmed { tick, hash: Some(Hash(hash)) } => {
                put(values, hash.to_le_bytes());
                Shape::Confirmed { skipped: offset_from(tick.0, self.next_confirmed.0) }
            }
            Kind::Rollback { tick, ticks, work_ns } => {
                put(values, (from_now(tick), micros(work_ns)));
                Shape::Rollback { ticks }
            }
            Kind::Departed { other, number, added_ns, bytes } => {
                let has_added = added_ns != Span::ZERO;
                if has_added {
                    put(values, micros(added_ns));
                }
                if let Some(bytes) = bytes {
                    put(values, bytes);
                }
                let skipped = offset_from(number, self.next_departure[other]);
                Shape::Departed { other, skipped, has_added, is_large: bytes.is_some() }
            }
            Kind::Arrived { other, number, waited } => {
                Shape::Arrived { other, skipped: offset_from(number, self.next_arrival[other]), waited }
            }
            Kind::RoundTrip { other, span_ns } => {
                put(values, micros(span_ns).wrapping_sub(self.round_trip_us[other]));
                Shape::RoundTrip { other }
            }
            Kind::Stall { tick, waiting_for, stall_ns, held_ns } => {
                put(
                    values,
                    (from_now(tick), micros(stall_ns), micros(held_ns).wrapping_sub(micros(stall_ns))),
                );
                Shape::Stall { waiting_for }
            }
            Kind::Buffered { ticks, fast_forward } => Shape::Buffered { ticks, fast_forward },
            // Clock samples keep their nanoseconds: a round trip rounded to zero would claim an exact clock.
            Kind::Clock { common_ns, round_trip_ns } => {
                put(values, (common_ns.0.wrapping_sub(self.time().0), round_trip_ns.0));
                Shape::Clock
            }
            Kind::Issued { number, tick, target_tick } => {
                put(values, (number, from_now(tick), target_tick.map(from_now)));
                Shape::Issued
            }
            Kind::Delivered { number, round_trip_ns } => {
                put(values, (number, micros(round_trip_ns)));
                Shape::Delivered
            }
            Kind::Command { issuer, number, issued_tick, tick, ref data, latency_ns } => {
                put(values, (number, from_now(issued_tick), from_now(tick), data, latency_ns.map(micros)));
                Shape::Command { issuer }
            }
            Kind::Sent { other, packets, bytes } => {
                put(values, (offset_from(packets, self.next_departure[other]), bytes));
                Shape::Sent { other }
            }
            Kind::Received { other, segment, first, end, received } => {
                put(values, (offset_from(end, self.next_arrival[other]), offset_from(end, received)));
                Shape::Received { other, segment, first }
            }
            _ => {
                put(values, serde_json::to_string(kind).expect("an event is plain data"));
                Shape::Json
            }
        }
    }

    /// Decodes an event from its repeating part, `shape`, and the numbers at the front of `values`, and advances past
    /// those. Returns `None` if they are malformed.
    fn read(&self, shape: Shape, values: &mut &[u8]) -> Option<Kind> {
        let tick = |from_now: i64| Tick(self.next_tick.0.wrapping_add_signed(from_now));
        let departure =
            |other: PeerId, by: i64| Some(self.next_departure.get(other.0)?.wrapping_add_signed(by));
        let arrival = |other: PeerId, by: i64| Some(self.next_arrival.get(other.0)?.wrapping_add_signed(by));
        Some(match shape {
            Shape::Frame => Kind::Frame { late_ns: span(take(values)?) },
            Shape::Confirmed { skipped } => Kind::Confirmed {
                tick: Tick(self.next_confirmed.0.wrapping_add_signed(skipped)),
                hash: Some(Hash(u64::from_le_bytes(take(values)?))),
            },
            Shape::Rollback { ticks } => {
                let (from_now, work_us) = take(values)?;
                Kind::Rollback { tick: tick(from_now), ticks, work_ns: span(work_us) }
            }
            Shape::Tick { skipped, has_new_rate, has_hash } => {
                let work_us = take(values)?;
                let hash = if has_hash { Some(Hash(u64::from_le_bytes(take(values)?))) } else { None };
                let (adjusted, catch_up_ppm) =
                    if has_new_rate { take(values)? } else { (0, self.catch_up_ppm) };
                Kind::Tick {
                    tick: tick(skipped),
                    hash,
                    work_ns: span(work_us),
                    adjust_ppm: self.adjust_ppm.wrapping_add(adjusted),
                    catch_up_ppm,
                }
            }
            Shape::Departed { other, skipped, has_added, is_large } => {
                let added_ns = if has_added { span(take(values)?) } else { Span::ZERO };
                let bytes = if is_large { Some(take(values)?) } else { None };
                Kind::Departed { other, number: departure(other, skipped)?, added_ns, bytes }
            }
            Shape::Arrived { other, skipped, waited } => {
                Kind::Arrived { other, number: arrival(other, skipped)?, waited }
            }
            Shape::RoundTrip { other } => Kind::RoundTrip {
                other,
                span_ns: span(self.round_trip_us.get(other.0)?.wrapping_add(take(values)?)),
            },
            Shape::Stall { waiting_for } => {
                let (from_now, stall_us, held_longer_us): (_, i64, _) = take(values)?;
                let held_ns = span(stall_us.wrapping_add(held_longer_us));
                Kind::Stall { tick: tick(from_now), waiting_for, stall_ns: span(stall_us), held_ns }
            }
            Shape::Buffered { ticks, fast_forward } => Kind::Buffered { ticks, fast_forward },
            Shape::Clock => {
                let (ahead_ns, round_trip_ns) = take(values)?;
                let common_ns = Time(self.time().0.wrapping_add(ahead_ns));
                Kind::Clock { common_ns, round_trip_ns: Span(round_trip_ns) }
            }
            Shape::Issued => {
                let (number, issued, target): (_, _, Option<i64>) = take(values)?;
                Kind::Issued { number, tick: tick(issued), target_tick: target.map(tick) }
            }
            Shape::Delivered => {
                let (number, round_trip_us) = take(values)?;
                Kind::Delivered { number, round_trip_ns: span(round_trip_us) }
            }
            Shape::Command { issuer } => {
                let (number, issued, ran, data, latency_us): (_, _, _, _, Option<i64>) = take(values)?;
                let latency_ns = latency_us.map(span);
                Kind::Command { issuer, number, issued_tick: tick(issued), tick: tick(ran), data, latency_ns }
            }
            Shape::Sent { other } => {
                let (unseen, bytes) = take(values)?;
                Kind::Sent { other, packets: departure(other, unseen)?, bytes }
            }
            Shape::Received { other, segment, first } => {
                let (unseen, missing): (_, i64) = take(values)?;
                let end = arrival(other, unseen)?;
                Kind::Received { other, segment, first, end, received: end.wrapping_sub(missing as u64) }
            }
            Shape::Json => serde_json::from_str(&take::<String>(values)?).ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::units::HOST;
    use crate::run::sim::tests::profile;
    use crate::run::sim::{self, Sim};
    use std::ops::ControlFlow;

    #[test]
    fn every_event_reads_back_to_the_microsecond() {
        let keys = "duration=5s \n link={ delay = '90ms', jitter = '60ms', loss = '9%' } \n peer.b.clock_ppm=77 \n \
            peer.b.commands_per_second=9 \n peer.b.work=1ms \n fault=[{ kind = 'extra-draw', tick = 90 }]";
        let mut sent = Vec::new();
        Sim::new(&sim::header(profile(keys))).run(|event| {
            sent.extend((event.peer == PeerId(1)).then(|| (event.time, event.kind.clone())));
            ControlFlow::Continue(())
        });
        for (number, waited) in [(7, false), (5, true), (u64::MAX, false)] {
            sent.push((Time(-1_500), Kind::Arrived { other: HOST, number, waited }));
            sent.push((
                Time(9),
                Kind::departed(HOST, number, Span::micros(waited.into()), number as usize % 400),
            ));
        }
        let (mut writing, mut reading, mut seq) = (Context::default(), Context::default(), 0);
        for chunk in sent.chunks(25) {
            let mut batch = Batch::new(PeerId(1), seq);
            chunk.iter().for_each(|(time, kind)| batch.push(&mut writing, *time, kind));
            assert!(batch.events(&mut reading, 1).is_none(), "a run of one has no peer 1");
            for (event, (time, kind)) in batch.events(&mut reading, 2).unwrap().into_iter().zip(chunk) {
                let original =
                    serde_json::json!(Event { peer: PeerId(1), seq, time: *time, kind: kind.clone() });
                let read = serde_json::json!(event);
                for (key, value) in original.as_object().unwrap() {
                    let nanos = |value: &serde_json::Value| value.as_i64().unwrap_or(0);
                    let is_near = key.ends_with("_ns") && (nanos(value) - nanos(&read[key])).abs() <= 500;
                    assert!(is_near || *value == read[key], "{original} {read}");
                }
                seq += 1;
            }
        }
        assert_eq!(seq, sent.len() as u64);
    }
}
