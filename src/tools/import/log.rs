//! What every importer returns, and the helpers that importers share to build it.

use crate::analysis::Stats;
use crate::model::settings::named;
use crate::model::units::Span;
use crate::model::units::text::shortened;
use serde::Serialize;
use std::fmt;

/// The longest believable frame or round trip: an hour. A larger value must have been misread.
const MAX_MS: f64 = 3.6e6;

named!(
    /// The formats of log that can be imported.
    Format {
        PresentMon = "presentmon",
        CapFrameXCsv = "capframex-csv",
        CapFrameXJson = "capframex-json",
        MangoHud = "mangohud",
        Gfxinfo = "gfxinfo",
        SurfaceFlinger = "surfaceflinger",
        Unreal = "unreal",
        Fraps = "fraps",
        Table = "table",
        Ping = "ping",
        PingJson = "ping-json",
        Fping = "fping",
        Irtt = "irtt",
        Mahimahi = "mahimahi",
    }
);

named!(
    /// What a column of a table holds.
    Holds {
        /// The time from one frame to the next.
        Intervals = "intervals",
        /// The time of each frame on a clock.
        Times = "times",
        /// The round trip of each probe.
        RoundTrips = "round-trips",
    }
);

named!(
    /// The unit of a column of a table.
    TimeUnit {
        Ns = "ns",
        Us = "us",
        Ms = "ms",
        Seconds = "s",
        /// Frames a second, the inverse of an interval.
        Fps = "fps",
    }
);

/// An imported log and its summary figures. The field names are the keys of `import --json`, and a figure that the
/// format does not have is null.
#[derive(Debug, Default, Serialize)]
pub struct Log {
    pub format: Option<Format>,
    /// The program whose frames were imported.
    #[serde(flatten)]
    pub stream: FrameSource,
    /// The Android window whose frames were imported.
    pub window: Option<String>,
    /// The host whose probes were imported.
    pub host: Option<String>,
    /// How many streams there were to choose from: pairs of process and swap chain, windows, or hosts.
    pub streams: Option<usize>,
    /// Which run of a CapFrameX JSON file was imported, from 0.
    pub run: Option<usize>,
    /// How many runs a CapFrameX JSON file holds.
    pub runs: Option<usize>,
    /// The name of the column that the values came from.
    pub column: Option<String>,
    pub column_holds: Option<Holds>,
    /// The unit in which a column that the user named was read.
    pub column_unit: Option<TimeUnit>,
    /// The processor, graphics card and operating system that the log names.
    pub hardware: Option<String>,
    pub duration_ms: Option<f64>,
    pub frame_interval_ms: Option<Stats>,
    /// The sum of the frame intervals as a share of the time on the log's own clock. It is 1 if no row is missing.
    pub clock_share: Option<f64>,
    /// How many rows were left out because a driver had generated their frames.
    pub generated_frames: Option<u64>,
    /// How many probes ping sent.
    pub sent: Option<u64>,
    /// How many ping replies were for a probe that had already been answered.
    pub duplicates: Option<u64>,
    /// The share of ping's probes that got no reply, from 0 to 1.
    pub loss_share: Option<f64>,
    pub round_trip_ms: Option<Stats>,
    /// The delay from irtt's client to its server, including any offset between their clocks.
    pub send_delay_ms: Option<Stats>,
    /// The delay from irtt's server to its client, including any offset between their clocks.
    pub receive_delay_ms: Option<Stats>,
    /// The share of irtt's probes that did not reach the server.
    pub send_loss_share: Option<f64>,
    /// The share of the server's replies that did not reach irtt's client.
    pub receive_loss_share: Option<f64>,
    /// The mean capacity of the link that a Mahimahi trace describes.
    pub capacity_mbit_per_second: Option<f64>,
    /// The longest time for which the link of a Mahimahi trace can deliver no packet.
    pub longest_gap_ms: Option<f64>,
    /// How many rows were left out as unusable. `warnings` says why.
    pub skipped_rows: u64,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) data: Data,
}

/// The process and swap chain that presented a series of frames, as far as the log says.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FrameSource {
    pub process: Option<String>,
    pub process_id: Option<u64>,
    pub swap_chain: Option<String>,
}

impl fmt::Display for FrameSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.process.clone(),
            self.process_id.map(|id| format!("process {id}")),
            self.swap_chain.as_ref().map(|chain| format!("swap chain {chain}")),
        ];
        out.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// The raw measurements of a log, from which a device or a link is modelled.
#[derive(Debug, Default)]
pub(super) enum Data {
    #[default]
    Nothing,
    /// The interval of each frame, in order.
    Frames(Vec<Span>),
    /// The round trip of each ping probe, in order, or `None` for a probe that was lost.
    Probes(Vec<Option<Span>>),
    /// Probes of which each direction is known as well: the delays to the host and from it, with `None` for a loss.
    DirectedProbes { round_trips: Vec<Option<Span>>, directions: [Vec<Option<Span>>; 2] },
    /// The gaps between the moments at which a link can deliver a packet.
    DeliveryGaps(Vec<Span>),
}

/// A count of the rows that were skipped for one reason, and the line number of the earliest.
#[derive(Default)]
pub(super) struct Skipped {
    pub(super) count: u64,
    pub(super) first_line: u64,
}

impl Skipped {
    pub(super) fn add(&mut self, line: u64) {
        self.first_line = if self.count == 0 { line } else { self.first_line.min(line) };
        self.count += 1;
    }
}

impl Log {
    /// Creates a frame log from the frame intervals that were read from `column`.
    pub(super) fn of_frames(format: Format, column: &str, intervals: Vec<Span>) -> Self {
        Self {
            format: Some(format),
            column: Some(column.into()),
            column_holds: Some(Holds::Intervals),
            duration_ms: Some(intervals.iter().map(|interval| interval.as_ms()).sum()),
            frame_interval_ms: exact_stats(intervals.iter().copied()),
            data: Data::Frames(intervals),
            ..Self::default()
        }
    }

    /// Creates a log of probes from their round trips, of which there is at least one. `None` is a lost probe.
    pub(super) fn of_probes(format: Format, round_trips: Vec<Option<Span>>) -> Self {
        let lost = round_trips.iter().filter(|round_trip| round_trip.is_none()).count();
        Self {
            format: Some(format),
            sent: Some(round_trips.len() as u64),
            loss_share: Some(lost as f64 / round_trips.len() as f64),
            round_trip_ms: exact_stats(round_trips.iter().flatten().copied()),
            data: Data::Probes(round_trips),
            ..Self::default()
        }
    }

    /// Counts skipped rows and, if there are any, adds a warning that gives `why` as the reason.
    pub(super) fn note_skipped(&mut self, Skipped { count, first_line }: &Skipped, why: &str) {
        self.skipped_rows += count;
        match count {
            0 => {}
            1 => self.warnings.push(format!("1 row was skipped, on line {first_line}: {why}")),
            _ => self
                .warnings
                .push(format!("{count} rows were skipped, the first on line {first_line}: {why}")),
        }
    }
}

/// Computes statistics in milliseconds from all the values, with nearest-rank percentiles. `None` if there are no
/// values.
pub(super) fn exact_stats(values: impl Iterator<Item = Span>) -> Option<Stats> {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_unstable();
    let count = sorted.len();
    let max = sorted.last()?.as_ms();
    let percentile = |percent: usize| sorted[(count * percent).div_ceil(100) - 1].as_ms();
    Some(Stats {
        count: count as u64,
        mean: sorted.iter().map(|value| i128::from(value.0)).sum::<i128>() as f64 / count as f64 / 1e6,
        min: sorted[0].as_ms(),
        p50: percentile(50),
        p95: percentile(95),
        p99: percentile(99),
        max,
    })
}

/// Converts milliseconds from a log to a `Span`. Returns `None` if the number is negative or longer than an hour.
pub(super) fn millis(ms: f64) -> Option<Span> {
    (0.0..=MAX_MS).contains(&ms).then(|| Span::millis(1).scaled(ms))
}

/// Joins the names of the processor, graphics card and operating system into one line. `None` if all are missing.
pub(super) fn hardware(parts: [Option<&str>; 3]) -> Option<String> {
    let parts: Vec<_> = parts.into_iter().flatten().map(str::trim).filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| shortened(&parts.join(", "), 400))
}
