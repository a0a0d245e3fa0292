//! Finds spikes of delay that come with a period, as those of Wi-Fi scans and power saving do.
//!
//! A spike is a group of packets that took far longer than those around them. The spikes have a period if so many of the
//! gaps between them are equal that chance cannot explain it.

use super::loss::evidence;
use crate::model::units::{Span, Time};

/// A packet has to take at least this much longer than the quickest around it to be part of a spike.
const LEAST_HEIGHT: Span = Span::millis(10);
/// The most spikes that are kept. When there are this many, they are judged, and the older half is dropped.
const SPIKES_KEPT: usize = 256;
/// The fewest spikes that can show a period.
const FEWEST_SPIKES: usize = 5;
/// The shares of the height of the tallest spikes from which spikes are looked at. Trying several keeps the small spikes of
/// a noisy link from hiding tall, regular ones.
const HEIGHT_SHARES: [f64; 4] = [0.7, 0.5, 0.25, 0.0];
/// By what share of the period two gaps may differ and still count as equal. A tighter fit is stronger evidence.
const TOLERANCES: [f64; 3] = [0.005, 0.02, 0.1];
/// The share of the gaps that have to equal the period, apart from those that are two or three periods long.
const LEAST_REGULAR_SHARE: f64 = 0.6;
/// The least [`evidence`] for a period. Chance gives this much about once in a million tries.
const LEAST_EVIDENCE: f64 = 14.0;

/// Spikes of delay that come with a period.
#[derive(Clone, Copy, Debug)]
pub struct Spikes {
    pub period: Span,
    /// The median of the spikes' heights above the quickest packets around them.
    pub height: Span,
    /// The usual time between packets. A spike that is shorter can pass unseen, so the true period may be a fraction of
    /// `period`.
    pub packet_gap: Span,
    evidence: f64,
}

#[derive(Clone, Copy)]
struct Spike {
    /// When the slowest packet would have had to be sent to arrive without waiting. For a hold, that is its end.
    ends: Time,
    height: Span,
}

/// Collects the spikes of one direction.
#[derive(Default)]
pub struct SpikeFinder {
    spikes: Vec<Spike>,
    /// Whether the previous packet was part of a spike.
    is_in_a_spike: bool,
    /// The least delay of the previous block, and the delay above which a packet of it was part of a spike.
    previous_levels: Option<(Span, Span)>,
    packet_gap: Span,
    /// The clearest period among the spikes that have been dropped.
    best_so_far: Option<Spikes>,
}

impl SpikeFinder {
    /// Takes the send times and delays of consecutive packets, with the `least` and the lower `quartile` of those delays.
    pub fn add_block(&mut self, packets: &[(Time, Span)], least: Span, quartile: Span) {
        // With uniform jitter, this is one and a half times the jitter.
        let levels = (least, least + ((quartile - least) * 6).max(LEAST_HEIGHT));
        // A long spike raises the levels of its own block, so those of the previous block count too.
        let previous = self.previous_levels.replace(levels).unwrap_or(levels);
        let (least, threshold) = if previous.1 < levels.1 { previous } else { levels };
        self.packet_gap = (packets[packets.len() - 1].0 - packets[0].0) / packets.len() as i64;
        for &(sent, delay) in packets {
            let was_in_a_spike = std::mem::replace(&mut self.is_in_a_spike, delay > threshold);
            if !self.is_in_a_spike {
                continue;
            }
            let spike = Spike { ends: sent + (delay - least), height: delay - least };
            match self.spikes.last_mut() {
                Some(last) if was_in_a_spike || sent < last.ends => {
                    if spike.height > last.height {
                        *last = spike;
                    }
                }
                _ => self.add_spike(spike),
            }
        }
    }

    fn add_spike(&mut self, spike: Spike) {
        if self.spikes.len() == SPIKES_KEPT {
            self.best_so_far = self.found();
            self.spikes.drain(..SPIKES_KEPT / 2);
        }
        self.spikes.push(spike);
    }

    /// Returns the clearest period that the spikes have shown, if they have shown one.
    pub fn found(&self) -> Option<Spikes> {
        if self.spikes.len() < FEWEST_SPIKES {
            return self.best_so_far;
        }
        let mut heights: Vec<_> = self.spikes.iter().map(|spike| spike.height).collect();
        heights.sort_unstable();
        let tall = heights[heights.len() - FEWEST_SPIKES];
        let periods = HEIGHT_SHARES.iter().filter_map(|&share| self.period_of_those_from(tall.scaled(share)));
        periods.chain(self.best_so_far).max_by(|a, b| a.evidence.total_cmp(&b.evidence))
    }

    /// Looks for a period among the spikes that are at least `least_height` tall.
    fn period_of_those_from(&self, least_height: Span) -> Option<Spikes> {
        let mut spikes: Vec<_> = self.spikes.iter().filter(|spike| spike.height >= least_height).collect();
        let mut gaps: Vec<_> =
            spikes.windows(2).map(|pair| (pair[1].ends - pair[0].ends).as_secs()).collect();
        gaps.sort_unstable_by(f64::total_cmp);
        spikes.sort_unstable_by_key(|spike| spike.height);
        let height = spikes[spikes.len() / 2].height;
        // If some spikes passed unseen, the period is among the shorter gaps.
        let candidates = [gaps[gaps.len() / 2], gaps[gaps.len() / 4]];
        let fits = candidates
            .iter()
            .flat_map(|&period| TOLERANCES.map(|tolerance| self.fit(&gaps, period, tolerance)));
        let (evidence, period) = fits.flatten().max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Spikes { period: Span::secs(1).scaled(period), height, packet_gap: self.packet_gap, evidence })
    }

    /// Tests whether `gaps` equal `period`, all in seconds. If so, returns the evidence and the mean of the equal gaps.
    fn fit(&self, gaps: &[f64], period: f64, tolerance: f64) -> Option<(f64, f64)> {
        let is_near = |gap: f64, periods: f64| (gap - periods * period).abs() <= tolerance * period;
        let equal = || gaps.iter().filter(|&&gap| is_near(gap, 1.0));
        let multiples = gaps.iter().filter(|&&gap| is_near(gap, 2.0) || is_near(gap, 3.0)).count();
        // The gap that gave the period is no evidence for it.
        let hits = equal().count().checked_sub(1)? as f64;
        let tries = (gaps.len() - multiples).checked_sub(1)? as f64;
        // Spikes are seen only when a packet is sent, which makes equal gaps likelier.
        let chance = tolerance.max(self.packet_gap.as_secs() / 2.0 / period);
        // Leaving out the multiples raises the share of equal gaps among the rest, even by chance.
        let evidence = evidence(hits, tries, chance * gaps.len() as f64 / (tries + 1.0));
        (hits >= tries * LEAST_REGULAR_SHARE && evidence >= LEAST_EVIDENCE)
            .then(|| (evidence, equal().sum::<f64>() / (hits + 1.0)))
    }
}
