//! The recorder's background thread, which turns queued marks into the events of a capture.

use super::error::RecorderError;
use super::mark::{Entry, Mark, Marks};
use super::outputs::Outputs;
use crate::formats::capture::{FLUSH_EVERY, hash_of_fields};
use crate::game::Fields;
use crate::model::event::{EndReason, Event, Hash, Kind};
use crate::model::settings::Settings;
use crate::model::units::{PeerId, Time};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant, SystemTime};

/// How long the writer thread sleeps between reads of the queue.
const POLL_EVERY: Duration = Duration::from_millis(20);

/// Returns the system's time of day, in microseconds since 1970.
pub fn time_of_day() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64)
}

/// Turns one player's queued recorder calls into events, and writes them to a capture.
struct EventWriter {
    outputs: Outputs,
    peer: PeerId,
    /// The settings that the match began with.
    settings: Settings,
    /// The sequence number of the next event.
    seq: u64,
    /// The fields of game state that have been listed so far for the current tick. It is `None` if some may have been
    /// dropped, because the hash of an incomplete list would look like a desync.
    fields: Option<Fields>,
    /// The game's invalid recorder calls that have not been written yet, counted by what was wrong. They are batched
    /// because a game may make one on every frame.
    wrong_calls: BTreeMap<String, u64>,
}

impl EventWriter {
    fn write(&mut self, time: Time, kind: Kind) {
        self.outputs.write(&Event { peer: self.peer, seq: self.seq, time, kind });
        self.seq += 1;
    }

    /// Writes that the time of day was `unix_us` at `time` on the recorder's clock, so that several players' captures
    /// can be lined up. Then writes the counts of any invalid recorder calls, and flushes the file.
    fn write_clocks(&mut self, (time, unix_us): (Time, i64)) {
        self.write(time, Kind::WallClock { unix_us });
        self.write_wrong_calls(time);
        self.outputs.flush_file();
    }

    fn write_wrong_calls(&mut self, time: Time) {
        for (problem, count) in std::mem::take(&mut self.wrong_calls) {
            self.write(time, Kind::WrongCalls { problem, count });
        }
    }

    /// Handles one entry from the queue. Returns `Break` if it was the end of the recording.
    fn write_entry(&mut self, entry: Entry<'_>) -> ControlFlow<()> {
        let Entry { dropped, time, mark } = entry;
        if dropped > 0 {
            self.fields = None;
            self.write(time, Kind::Dropped { count: dropped });
        }
        let kind = match mark {
            Mark::Frame => Kind::Frame { late_ns: Default::default() },
            Mark::Field(name, value) => {
                if let Some(fields) = &mut self.fields {
                    fields.add(name, value);
                }
                return ControlFlow::Continue(());
            }
            Mark::Rollback { tick, ticks } => Kind::Rollback { tick, ticks, work_ns: Default::default() },
            Mark::Confirmed { tick } => Kind::Confirmed { tick, hash: None },
            Mark::Tick { tick, hash, work, adjust_ppm, is_repeated } => {
                let fields = self
                    .fields
                    .replace(Fields::default())
                    .map(Fields::finish)
                    .filter(|list| !list.is_empty());
                let hash = hash.map(Hash).or_else(|| fields.as_deref().map(hash_of_fields));
                if let Some(fields) = fields {
                    self.write(time, Kind::Snapshot { tick, fields });
                }
                match is_repeated {
                    true => Kind::RanAgain { tick, hash, work_ns: work },
                    false => Kind::Tick { tick, hash, work_ns: work, adjust_ppm, catch_up_ppm: 0 },
                }
            }
            Mark::Stall { tick, waiting_for, span } => {
                Kind::Stall { tick, waiting_for, stall_ns: span, held_ns: span }
            }
            Mark::Issued { number, tick, target_tick } => {
                let is_known = !self.settings.protocol.description().is_server_paced();
                Kind::Issued { number, tick, target_tick: is_known.then_some(target_tick) }
            }
            Mark::Delivered { number, round_trip } => Kind::Delivered { number, round_trip_ns: round_trip },
            Mark::Command { issuer, number, issued_tick, tick, bytes, latency } => Kind::Command {
                issuer,
                number,
                issued_tick,
                tick,
                data: bytes[..].into(),
                latency_ns: latency,
            },
            Mark::RoundTrip { other, span } => Kind::RoundTrip { other, span_ns: span },
            Mark::HostClock { host, round_trip } => {
                Kind::HostClock { host_ns: host, round_trip_ns: round_trip }
            }
            Mark::CommandsSent { tick } => Kind::CommandsSent { tick },
            Mark::CommandsArrived { other, tick } => Kind::CommandsArrived { other, tick },
            Mark::PacketSent { other, number, bytes } => Kind::PacketSent { other, number, bytes },
            Mark::PacketArrived { other, number, bytes } => Kind::PacketArrived { other, number, bytes },
            Mark::Note(text) => Kind::Mark { text: text.into() },
            Mark::Settings { from_tick, settings } => {
                Kind::Settings { from_tick, changes: vec![settings.change(&self.settings)] }
            }
            Mark::Json(json) => serde_json::from_slice(json).expect("the recorder wrote this JSON itself"),
            Mark::WrongCall { call, problem } => {
                *self.wrong_calls.entry(format!("{call}: {problem}")).or_default() += 1;
                return ControlFlow::Continue(());
            }
            Mark::End => {
                self.write_wrong_calls(time);
                self.write(time, Kind::Finished { reason: EndReason::Stopped });
                return ControlFlow::Break(());
            }
        };
        self.write(time, kind);
        ControlFlow::Continue(())
    }

    /// Drains the queue into the outputs until the recording ends, or until events have nowhere to go.
    fn run(mut self, mut marks: Marks, clocks: impl Fn() -> (Time, i64)) -> Result<(), RecorderError> {
        let mut last_flush = Instant::now();
        while !self.outputs.have_failed() {
            if marks.take().try_for_each(|entry| self.write_entry(entry)).is_break() {
                break;
            }
            if last_flush.elapsed() >= FLUSH_EVERY {
                last_flush = Instant::now();
                self.write_clocks(clocks());
            }
            self.outputs.stream_if_due();
            std::thread::park_timeout(POLL_EVERY);
        }
        self.outputs.finish()
    }
}

/// Writes the start of the capture and gives its file the final name. Returns the function for the writer thread to
/// run.
///
/// `clocks` reads the recorder's clock and the time of day together.
pub fn begin(
    outputs: Outputs,
    peer: PeerId,
    settings: Settings,
    marks: Marks,
    clocks: impl Fn() -> (Time, i64) + Send + 'static,
) -> Result<impl FnOnce() -> Result<(), RecorderError> + Send + 'static, RecorderError> {
    let mut writer = EventWriter {
        outputs,
        peer,
        settings,
        seq: 0,
        fields: Some(Fields::default()),
        wrong_calls: BTreeMap::new(),
    };
    writer.write_clocks(clocks());
    writer.outputs.commit()?;
    Ok(move || writer.run(marks, clocks))
}
