//! The recorder's thread: from marks to the lines of a capture.

use super::RecorderError;
use super::mark::{Mark, Marks};
use crate::capture::{FLUSH_EVERY, Header, Writer, hash_of_fields};
use crate::event::{EndReason, Event, Hash, Kind};
use crate::platform::Output;
use crate::plugin::Fields;
use crate::units::{PeerId, Time};
use std::fs::File;
use std::io;
use std::time::{Duration, Instant, SystemTime};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// In microseconds since 1970.
pub fn time_of_day() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64)
}

struct Lines {
    file: Writer<File>,
    peer: PeerId,
    seq: u64,
    /// Of the tick that is open. `None` if some may have been dropped, since their hash would be a false desync.
    fields: Option<Fields>,
}

impl Lines {
    fn write(&mut self, time: Time, kind: Kind) -> io::Result<()> {
        self.seq += 1;
        self.file.event(&Event { peer: self.peer, seq: self.seq - 1, time, kind })
    }

    fn write_clocks(&mut self, (time, unix_us): (Time, i64)) -> io::Result<()> {
        self.write(time, Kind::WallClock { unix_us })?;
        self.file.flush()
    }

    /// Says whether that was the end.
    fn take(&mut self, dropped: u64, time: Time, mark: Mark<'_>) -> io::Result<bool> {
        if dropped > 0 {
            self.fields = None;
            self.write(time, Kind::Dropped { count: dropped })?;
        }
        let kind = match mark {
            Mark::Frame => Kind::Frame { late_ns: Default::default() },
            Mark::Field(name, value) => {
                self.fields.iter_mut().for_each(|fields| fields.add(name, value));
                return Ok(false);
            }
            Mark::Tick { tick, hash, work, adjust_ppm } => {
                let fields = self
                    .fields
                    .replace(Fields::default())
                    .map(Fields::finish)
                    .filter(|list| !list.is_empty());
                let hash = hash.map(Hash).or_else(|| fields.as_deref().map(hash_of_fields));
                fields.map_or(Ok(()), |fields| self.write(time, Kind::Snapshot { tick, fields }))?;
                Kind::Tick { tick, hash, work_ns: work, adjust_ppm, catch_up_ppm: 0 }
            }
            Mark::Stall { tick, waiting_for, span } => {
                Kind::Stall { tick, waiting_for, stall_ns: span, held_ns: span }
            }
            Mark::Issued { number, tick, target_tick } => Kind::Issued { number, tick, target_tick },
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
            Mark::End => {
                return self.write(time, Kind::Finished { reason: EndReason::Stopped }).map(|()| true);
            }
        };
        self.write(time, kind).map(|()| false)
    }

    fn run(mut self, mut marks: Marks, clocks: impl Fn() -> (Time, i64)) -> io::Result<()> {
        let mut last_flush = Instant::now();
        loop {
            for (dropped, time, mark) in marks.take() {
                if self.take(dropped, time, mark)? {
                    return self.file.finish(EndReason::Stopped);
                }
            }
            if last_flush.elapsed() >= FLUSH_EVERY {
                last_flush = Instant::now();
                self.write_clocks(clocks())?;
            }
            std::thread::park_timeout(LOOK_EVERY);
        }
    }
}

/// Writes the first lines and gives the file its name, so that a crash leaves a capture. Returns the rest of the job.
pub fn begin(
    mut out: Output,
    header: &Header,
    peer: PeerId,
    marks: Marks,
    clocks: impl Fn() -> (Time, i64) + Send + 'static,
) -> Result<impl FnOnce() -> Result<(), RecorderError> + Send + 'static, RecorderError> {
    let failed = |out: &Output, cause: io::Error| RecorderError(out.error(&cause).to_string());
    let mut open = || {
        let mut lines = Lines { file: out.capture(header)?, peer, seq: 0, fields: Some(Fields::default()) };
        lines.write_clocks(clocks())?;
        out.commit().map(|()| lines)
    };
    let lines = open().map_err(|cause| failed(&out, cause))?;
    Ok(move || lines.run(marks, clocks).map_err(|cause| failed(&out, cause)))
}
