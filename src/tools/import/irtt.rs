//! Imports the JSON that `irtt client -o FILE` writes.
//!
//! `round_trips` has an entry for each probe, with its round trip and its delay in each direction in nanoseconds, or
//! with the direction in which it was lost. `stats` has irtt's own totals. The file is parsed as it is read, since an
//! entry takes a kilobyte of text.

use super::error::{Parsed, Problem, json_message};
use super::log::{Data, Format, Log, exact_stats};
use crate::model::playback::MAX_VALUES;
use crate::model::units::Span;
use crate::model::units::text::shortened;
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};
use std::fmt;
use std::io::{self, BufReader, Read};

/// The most text between two commas. The parser holds a whole string in memory, so this bounds that.
const MAX_VALUE_BYTES: usize = 1 << 20;
const LONGEST_ROUND_TRIP: Span = Span::secs(3_600);
/// The largest offset between the clocks that arithmetic on delays can bear: about 70 years.
const MAX_OFFSET_NS: i64 = i64::MAX / 4;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    config: Config,
    #[serde(default)]
    stats: Totals,
    #[serde(default, deserialize_with = "bounded_list")]
    round_trips: Vec<Probe>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    remote_address: Option<String>,
    params: Params,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    interval: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Totals {
    packets_sent: Option<u64>,
    /// This is 0 if the server was not asked to count.
    server_packets_received: u64,
    duplicates: u64,
}

#[derive(Deserialize)]
struct Probe {
    lost: Lost,
    #[serde(default)]
    delay: Delay,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Lost {
    #[serde(rename = "false")]
    No,
    #[serde(rename = "true")]
    EitherWay,
    #[serde(rename = "true_up")]
    Up,
    #[serde(rename = "true_down")]
    Down,
}

#[derive(Default, Deserialize)]
struct Delay {
    rtt: Option<i64>,
    send: Option<i64>,
    receive: Option<i64>,
}

fn bounded_list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Probe>, D::Error> {
    struct Probes;
    impl<'de> de::Visitor<'de> for Probes {
        type Value = Vec<Probe>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("a list of round trips")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut probes = Vec::new();
            while let Some(probe) = list.next_element()? {
                if probes.len() == MAX_VALUES {
                    return Err(de::Error::custom("a log has at most 4,000,000 probes"));
                }
                probes.push(probe);
            }
            Ok(probes)
        }
    }
    input.deserialize_any(Probes)
}

/// A reader that fails once `MAX_VALUE_BYTES` have passed without a comma that ends a line or comes before a key.
struct ShortValues<R> {
    input: R,
    since_comma: usize,
}

impl<R: Read> Read for ShortValues<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        let has_comma =
            buffer[..length].windows(2).any(|pair| pair[0] == b',' && b"\"\r\n ".contains(&pair[1]));
        self.since_comma = if has_comma { 0 } else { self.since_comma + length };
        if self.since_comma > MAX_VALUE_BYTES {
            return Err(io::Error::other("a value is longer than 1 MiB"));
        }
        Ok(length)
    }
}

/// Whether the start of a file looks like irtt's JSON.
pub(super) fn is_json(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    text.trim_start().starts_with('{')
        && [["\"irtt\"", "\"json_format\""], ["\"round_trips\"", "\"seqno\""]]
            .iter()
            .any(|keys| keys.iter().all(|key| text.contains(key)))
}

/// Whether a line is of the text that irtt prints, which rounds its times and does not say which way a probe was lost.
pub(super) fn is_text(line: &str) -> bool {
    line.contains("[Connected] connection established") || (line.contains(" rtt=") && line.contains(" ipdv="))
}

impl Probe {
    fn round_trip(&self) -> Option<Span> {
        let time = self.delay.rtt.filter(|_| self.lost == Lost::No).map(Span)?;
        // irtt subtracts the server's processing time, which can take a round trip on loopback just below zero.
        (time <= LONGEST_ROUND_TRIP).then_some(time.max(Span::ZERO))
    }

    /// Returns the delays to the server and back, which both include the offset between the two clocks.
    fn one_way(&self) -> Option<[Span; 2]> {
        self.round_trip()?;
        let delay = |ns: Option<i64>| ns.filter(|ns| (-MAX_OFFSET_NS..MAX_OFFSET_NS).contains(ns)).map(Span);
        Some([delay(self.delay.send)?, delay(self.delay.receive)?])
    }
}

/// Finds how much of the delays to the server is the offset between the clocks. Returns `None` if the directions cannot
/// be told apart. Either way, a warning says what was assumed.
fn clock_offset(probes: &[Probe], warnings: &mut Vec<String>) -> Option<Span> {
    let quickest = probes.iter().filter_map(Probe::round_trip).min()?;
    let least = |way: usize| probes.iter().filter_map(|probe| Some(probe.one_way()?[way])).min();
    let Some((up, down)) = least(0).zip(least(1)) else {
        warnings
            .push("it has no delay for each direction; run irtt with --tstamp=both and --clock=both".into());
        return None;
    };
    // An offset that stays the same cancels out of this sum.
    if up + down < quickest / 2 {
        warnings.push(
            "the two clocks drifted or were set during the run, so the delay in each direction is wrong, and as a link \
             only its round trips are used"
                .into(),
        );
        return None;
    } else if up.min(down) >= quickest / 10 {
        return Some(Span::ZERO);
    }
    let offset = (up - down) / 2;
    warnings.push(format!(
        "the two clocks seem to differ by {:.1} ms, which is part of each direction's delay. As a link, both \
         directions are taken to have the same least delay",
        offset.abs().as_ms()
    ));
    Some(offset)
}

/// Returns each probe's delay to the server and back, with `None` where it was lost. Where a lost probe does not show a
/// direction's delay, the last known one stands in.
fn directions(probes: &[Probe], offset: Span, lost_up: Option<u64>) -> [Vec<Option<Span>>; 2] {
    let delays = |probe: &Probe| {
        let round_trip = probe.round_trip()?;
        let up = (probe.one_way()?[0] - offset).clamp(Span::ZERO, round_trip);
        Some([up, round_trip - up])
    };
    let count = |lost: Lost| probes.iter().filter(|probe| probe.lost == lost).count() as u64;
    // Of the probes that were lost either way, the server's count says how many went missing on the way up.
    let mut unplaced_up =
        lost_up.map_or(count(Lost::EitherWay) / 2, |lost| lost.saturating_sub(count(Lost::Up)));
    let mut last = probes.iter().find_map(delays).unwrap_or_default();
    let mut ways = [Vec::new(), Vec::new()];
    for probe in probes {
        last = delays(probe).unwrap_or(last);
        let mut lost = probe.lost;
        if lost == Lost::EitherWay {
            lost = if unplaced_up > 0 { Lost::Up } else { Lost::Down };
            unplaced_up = unplaced_up.saturating_sub(1);
        }
        ways[0].push((lost != Lost::Up).then_some(last[0]));
        ways[1].push((lost != Lost::Down).then_some(last[1]));
    }
    ways
}

pub(super) fn read_json(input: impl Read) -> Parsed<Log> {
    let input = BufReader::with_capacity(1 << 16, ShortValues { input, since_comma: 0 });
    let File { config, stats, round_trips: probes } = serde_json::from_reader(input).map_err(|error| {
        let line = Some(error.line() as u64).filter(|&line| line > 0);
        Problem::malformed(line, json_message(&error, "give one whole file as `irtt client -o` wrote it"))
    })?;
    if probes.is_empty() {
        return Err(Problem::missing_data(None, "its round_trips has no probe; run irtt again, for longer"));
    }
    let sent = probes.len() as u64;
    let mut log = Log::of_probes(Format::Irtt, probes.iter().map(Probe::round_trip).collect());
    log.host = config.remote_address.map(|address| shortened(&address, 200));
    log.duplicates = Some(stats.duplicates);
    let interval_ms = config.params.interval.map(|ns| ns / 1e6).filter(|ms| (0.001..3.6e6).contains(ms));
    log.duration_ms = interval_ms.map(|ms| ms * sent as f64);
    let delays = |way: usize| exact_stats(probes.iter().filter_map(|probe| Some(probe.one_way()?[way])));
    log.send_delay_ms = delays(0);
    log.receive_delay_ms = delays(1);
    let received = log.round_trip_ms.map_or(0, |stats| stats.count);
    let miscounted = stats.packets_sent.filter(|&counted| counted != sent);
    if let Some(counted) = miscounted {
        log.warnings
            .push(format!("irtt counted {counted} probes and {sent} are here, so the figures are of those"));
    }
    let reached = Some(stats.server_packets_received.min(sent))
        .filter(|&reached| reached >= received.max(1) && miscounted.is_none());
    log.send_loss_share = reached.map(|reached| (sent - reached) as f64 / sent as f64);
    log.receive_loss_share = reached.map(|reached| (reached - received) as f64 / reached as f64);
    if let Some(offset) = clock_offset(&probes, &mut log.warnings)
        && let Data::Probes(round_trips) = std::mem::take(&mut log.data)
    {
        let directions = directions(&probes, offset, reached.map(|reached| sent - reached));
        log.data = Data::DirectedProbes { round_trips, directions };
    }
    Ok(log)
}
