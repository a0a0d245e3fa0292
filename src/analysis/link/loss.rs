//! Finds patterns in the losses of one direction: bursts, and a size above which no datagram arrives.

use crate::model::units::{Span, Time};
use std::collections::BTreeMap;

/// A run of losses that lasts longer than this is an outage, which says nothing of the link's usual loss.
const LONGEST_BURST: Span = Span::secs(1);
/// The fewest bursts, each at least [`LONGEST_BURST`] after the one before, that make a pattern.
const FEWEST_BURSTS: u64 = 3;
/// How much likelier a loss has to be after another loss than in general.
const LEAST_CLUSTERING: f64 = 0.2;
/// The fewest large datagrams that have to be lost to show a limit on size.
const FEWEST_LARGE: u64 = 10;
/// No real link refuses a datagram of this size or less.
const ALWAYS_FITS_BYTES: u32 = 200;
/// The least [`evidence`] for either pattern.
const LEAST_EVIDENCE: f64 = 14.0;

/// How strongly `hits` out of `tries` speak against each try being a hit with the probability `chance`. Chance gives
/// this many hits with a probability of at most e to the power of minus the result (Chernoff's bound).
pub fn evidence(hits: f64, tries: f64, chance: f64) -> f64 {
    if hits <= tries * chance {
        return 0.0;
    }
    let term =
        |count: f64, expected: f64| if count > 0.0 { count * libm::log(count / expected) } else { 0.0 };
    term(hits, tries * chance) + term(tries - hits, tries * (1.0 - chance))
}

/// Losses that come in bursts.
#[derive(Clone, Copy, Debug)]
pub struct Bursts {
    /// The mean number of packets that were lost in a row.
    pub mean_length: f64,
    pub longest: u64,
}

/// A size above which no datagram arrived.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    /// The largest datagram that arrived. `None` if only small ones did, whose sizes are not recorded.
    pub largest_arrived_bytes: Option<u32>,
    pub smallest_lost_bytes: u32,
    pub lost: u64,
}

/// The losses of datagrams of one size.
#[derive(Clone, Copy, Default)]
struct OfOneSize {
    lost: u64,
    /// Whether one of them was the first of a run of losses.
    began_a_run: bool,
}

/// Counts the losses of one direction.
#[derive(Default)]
pub struct Losses {
    arrived: u64,
    last_arrived: Time,
    /// How many packets have been lost since the last one that arrived.
    open_run: u64,
    /// The number of runs of losses that have ended and were no outage, and the packets that were lost in them.
    runs: u64,
    lost: u64,
    longest_run: u64,
    /// The number of runs of two or more losses that were well apart, and when the last of them ended.
    bursts: u64,
    last_burst: Option<Time>,
    largest_arrived_bytes: Option<u32>,
    /// The lost datagrams that are larger than any that has arrived, by size.
    larger: BTreeMap<u32, OfOneSize>,
}

impl Losses {
    pub fn add_arrived(&mut self, sent: Time, bytes: Option<u32>) {
        let run = std::mem::take(&mut self.open_run);
        // With packets far apart, even one loss leaves a long gap.
        let is_an_outage = run > 10 && sent - self.last_arrived > LONGEST_BURST;
        if run > 0 && self.arrived > 0 && !is_an_outage {
            self.runs += 1;
            self.lost += run;
            self.longest_run = self.longest_run.max(run);
            if run > 1 && self.last_burst.is_none_or(|last| sent - last >= LONGEST_BURST) {
                self.bursts += 1;
                self.last_burst = Some(sent);
            }
        }
        self.arrived += 1;
        self.last_arrived = sent;
        if bytes > self.largest_arrived_bytes {
            self.largest_arrived_bytes = bytes;
            self.larger.retain(|&size, _| Some(size) > bytes);
        }
    }

    /// Takes `count` lost packets in a row, of `bytes` each.
    pub fn add_lost(&mut self, bytes: Option<u32>, count: u64) {
        if let Some(size) =
            bytes.filter(|&size| size > ALWAYS_FITS_BYTES && bytes > self.largest_arrived_bytes)
        {
            // No datagram is larger than this, so the map stays small whatever a capture claims.
            let of_this_size = self.larger.entry(size.min(u16::MAX.into())).or_default();
            of_this_size.lost += count;
            of_this_size.began_a_run |= self.open_run == 0;
        }
        self.open_run += count;
    }

    /// The number of packets so far, leaving out those of outages.
    pub fn packets(&self) -> u64 {
        self.arrived + self.lost
    }

    /// The share of those packets that were lost.
    pub fn share(&self) -> f64 {
        self.lost as f64 / self.packets().max(1) as f64
    }

    pub fn runs(&self) -> u64 {
        self.runs
    }

    pub fn bursts(&self) -> Option<Bursts> {
        let (after_a_loss, lost) = ((self.lost - self.runs) as f64, self.lost as f64);
        let is_clustered = self.bursts >= FEWEST_BURSTS
            && after_a_loss / lost >= self.share() + LEAST_CLUSTERING
            && evidence(after_a_loss, lost, self.share()) >= LEAST_EVIDENCE;
        is_clustered.then(|| Bursts { mean_length: lost / self.runs as f64, longest: self.longest_run })
    }

    pub fn size_limit(&self) -> Option<SizeLimit> {
        let lost: u64 = self.larger.values().map(|size| size.lost).sum();
        // During an outage, datagrams grow because their contents are repeated. Then the first to be lost is a small one.
        let size_came_first = self.larger.values().any(|size| size.began_a_run);
        let others_lost = self.lost.saturating_sub(lost) as f64;
        let usual_loss = (others_lost + 1.0) / (others_lost + self.arrived as f64 + 2.0);
        let is_clear = size_came_first
            && lost >= FEWEST_LARGE
            && evidence(lost as f64, lost as f64, usual_loss) >= LEAST_EVIDENCE;
        let (&smallest_lost_bytes, _) = self.larger.first_key_value().filter(|_| is_clear)?;
        Some(SizeLimit { largest_arrived_bytes: self.largest_arrived_bytes, smallest_lost_bytes, lost })
    }
}
