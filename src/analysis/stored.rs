//! A distribution as a timing profile holds it: figures to read, and the histograms that they come from.

use super::distribution::{Distribution, PER_UNIT, Stats};
use crate::packed;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use serde::{Deserialize, Serialize};

/// The cookie and the length, before a compressed histogram and again inside it.
const HEAD_BYTES: usize = 8;
const MAX_COUNT: u64 = 1 << 48;

/// The histograms are in HdrHistogram's compressed V2 encoding, and count millionths of the unit.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    #[serde(flatten)]
    stats: Stats,
    histogram: String,
    histogram_below_zero: Option<String>,
}

fn encode(histogram: &Histogram<u64>) -> String {
    let mut bytes = Vec::new();
    V2DeflateSerializer::new().serialize(histogram, &mut bytes).expect("counts fit, and memory takes all");
    packed::to_text(&bytes)
}

fn decode(text: &str) -> Option<Histogram<u64>> {
    // Inflated here, because the library would trust the length inside with its memory.
    let bytes = packed::inflate(packed::from_text(text)?.get(HEAD_BYTES..)?)?;
    let length = u32::from_be_bytes(*bytes.get(4..)?.first_chunk()?);
    let is_plain = bytes[3] & 0x0f == 3 && length as usize <= bytes.len();
    let histogram: Histogram<u64> =
        Deserializer::new().deserialize(&mut is_plain.then_some(&bytes[..])?).ok()?;
    (histogram.len() <= MAX_COUNT && histogram.max() <= 1 << 59).then_some(histogram)
}

impl From<Distribution> for Stored {
    fn from(distribution: Distribution) -> Self {
        let [rest, negative] = distribution.histograms();
        Self {
            stats: distribution.stats().unwrap_or_default(),
            histogram: encode(rest),
            histogram_below_zero: (!negative.is_empty()).then(|| encode(negative)),
        }
    }
}

impl TryFrom<Stored> for Distribution {
    type Error = &'static str;

    fn try_from(Stored { stats, histogram, histogram_below_zero }: Stored) -> Result<Self, Self::Error> {
        const DAMAGED: &str = "a histogram is damaged";
        let negative = histogram_below_zero.map(|text| decode(&text).ok_or(DAMAGED)).transpose()?;
        let whole = |value: f64| (value * PER_UNIT).round() as i64;
        let distribution = Self::from_histograms(
            &decode(&histogram).ok_or(DAMAGED)?,
            negative.as_ref(),
            (stats.mean * PER_UNIT * stats.count as f64).round() as i128,
            whole(stats.min)..=whole(stats.max),
        );
        let agrees = |found: Stats| {
            let near = |a: f64, b: f64| (a - b).abs() <= stats.max.abs().max(stats.min.abs()) * 1e-3 + 1e-6;
            let [min, mean, max] =
                distribution.as_ref().map_or([f64::NAN; 3], Self::min_mean_max_of_histograms);
            let pairs = [
                (found.p50, stats.p50),
                (found.p95, stats.p95),
                (found.p99, stats.p99),
                (min, stats.min),
                (mean, stats.mean),
                (max, stats.max),
            ];
            found.count == stats.count && pairs.iter().all(|&(a, b)| near(a, b))
        };
        let is_sound = distribution.as_ref().and_then(Self::stats).is_some_and(agrees);
        distribution.filter(|_| is_sound).ok_or("these figures are not those of their histogram")
    }
}
