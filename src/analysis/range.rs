//! The figures of a range of time.
//!
//! A measurement belongs to the range in which it was made, which is the time that `export` gives it. So a gap between
//! two ticks counts, whole, where it ends. Only a stall is cut at the ends of the range.

use super::distribution::{Distribution, Stats};
use super::hitch::Cause;
use super::metrics::Quantity;
use super::sample::{Fact, Sample};
use super::smoothness::{MAX_HITCH_SHARE, Smoothness};
use super::stream::Analysis;
use crate::model::settings::Named;
use crate::model::units::{HOST, PeerId, Span, Time, WithPeerIds};
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;

/// The figures of a range of time. The field names are JSON keys, and mean what they do in a whole run's summary.
#[derive(Clone, Debug, Serialize)]
pub struct RangeFigures {
    #[serde(skip)]
    pub during: Range<Time>,
    pub from_ms: f64,
    pub to_ms: f64,
    pub duration_ms: f64,
    pub smooth: Option<bool>,
    pub peers: Vec<PeerInRange>,
}

/// One peer's figures for a range of time.
#[derive(Clone, Debug, Serialize)]
pub struct PeerInRange {
    pub name: String,
    pub smooth: Option<bool>,
    /// `None` for a player whose device recorded nothing.
    pub ticks: Option<u64>,
    #[serde(flatten)]
    pub smoothness: Smoothness,
    pub longest_gap_ms: Option<f64>,
    /// How much of the end of the range lies in a hitch that ends after it.
    pub unfinished_gap_ms: Option<f64>,
    pub hitch_causes: BTreeMap<Cause, u64>,
    pub hitch_ms: BTreeMap<Cause, f64>,
    pub main_cause: Option<Cause>,
    pub loss_share: Option<f64>,
    #[serde(flatten)]
    pub stats: BTreeMap<Quantity, Option<Stats>>,
    /// The values behind `stats`, for drawing histograms.
    #[serde(skip)]
    pub distributions: BTreeMap<Quantity, Distribution>,
}

/// The sums of one peer's measurements in a range of time.
#[derive(Default)]
struct PeerSums {
    /// Indexed by `Quantity as usize`.
    distributions: [Distribution; Quantity::ALL.len()],
    /// The sum of the gaps between ticks, on the peer's own clock.
    time: Span,
    /// The sum of the nominal lengths of those gaps.
    game_time: Span,
    hitches: BTreeMap<Cause, u64>,
    time_lost: BTreeMap<Cause, Span>,
    /// The parts of stalls that lie inside the range.
    stalled: Span,
    fast_forwards: u64,
    packets_due: i64,
    packets_lost: i64,
    /// The last tick before the end of the range, even if it was before the start: its time and its segment.
    last_tick: Option<(Time, usize)>,
}

/// Adds up the measurements that fall in a range of time.
pub struct RangeSums {
    during: Range<Time>,
    peers: Vec<PeerSums>,
}

impl RangeSums {
    pub fn new(analysis: &Analysis, during: Range<Time>) -> Self {
        Self { during, peers: analysis.records.iter().map(|_| PeerSums::default()).collect() }
    }

    /// Takes one of the measurements that `analysis` has made, whether or not it is in the range.
    pub fn add(&mut self, analysis: &Analysis, Sample { peer, segment, time, fact, .. }: Sample) {
        let sums = &mut self.peers[peer];
        // Every tick records one adjustment, even if that is zero.
        if matches!(fact, Fact::Value(Quantity::Adjustment, _)) && time < self.during.end {
            sums.last_tick = Some((time, segment));
        }
        if let Fact::Stall { length, .. } = fact {
            sums.stalled +=
                ((time + length).min(self.during.end) - time.max(self.during.start)).max(Span::ZERO);
        }
        if !self.during.contains(&time) {
            return;
        }
        match fact {
            Fact::Value(quantity, value) => {
                sums.distributions[quantity as usize].record(value);
                if quantity == Quantity::TickInterval {
                    sums.time += Span(value);
                    sums.game_time += analysis.segments[segment].settings.interval.span();
                }
            }
            Fact::Hitch { gap, cause, .. } => {
                *sums.hitches.entry(cause).or_default() += 1;
                *sums.time_lost.entry(cause).or_default() +=
                    gap - analysis.segments[segment].settings.interval.span();
            }
            Fact::FastForward { .. } => sums.fast_forwards += 1,
            Fact::Stall { .. } => {}
            Fact::Loss { due, lost } => {
                sums.packets_due = sums.packets_due.saturating_add(due);
                sums.packets_lost = sums.packets_lost.saturating_add(lost);
            }
        }
    }

    /// Works out the figures. The range is cut off where the run ends.
    pub fn figures(self, analysis: &Analysis) -> RangeFigures {
        let run_end = analysis.reached().max(Time::after_start(analysis.duration()));
        let during = self.during.start..self.during.end.min(run_end).max(self.during.start);
        let peers = self.peers.into_iter().with_peer_ids();
        let peers: Vec<_> = peers.map(|(peer, sums)| sums.figures(analysis, peer, &during)).collect();
        RangeFigures {
            from_ms: during.start.since_start().as_ms(),
            to_ms: during.end.since_start().as_ms(),
            duration_ms: (during.end - during.start).as_ms(),
            during,
            smooth: peers.iter().filter_map(|peer| peer.smooth).min(),
            peers,
        }
    }
}

impl PeerSums {
    /// How much of the end of the range the peer spent in a hitch that had not ended yet.
    fn unfinished_gap(&self, analysis: &Analysis, peer: PeerId, during: &Range<Time>) -> Option<Span> {
        let (last_tick, segment) = self.last_tick?;
        let interval = analysis.segments[segment].settings.interval;
        let end = during.end.min(analysis.records[peer].reached);
        (end - last_tick > interval.hitch_threshold() && end > during.start)
            .then(|| end - last_tick.max(during.start))
    }

    fn figures(self, analysis: &Analysis, peer: PeerId, during: &Range<Time>) -> PeerInRange {
        let header = analysis.header();
        let record = &analysis.records[peer];
        let gaps = self.distributions[Quantity::TickInterval as usize].stats();
        let ticks = self.distributions[Quantity::Adjustment as usize].count();
        let time_lost = self.time_lost.values().fold(Span::ZERO, |sum, &lost| sum + lost);
        let unfinished = self.unfinished_gap(analysis, peer, during);
        let real_time = header.profile.skew(peer).reaches(Time::after_start(self.time)).since_start();
        // A game that never marks a stall or an adjustment looks the same as one that never has any.
        let marks_stalls = !header.has_own_netcode() || record.has_stalled;
        let marks_adjustments = !header.has_own_netcode()
            || record.tallies.iter().any(|tally| tally.slowdowns + tally.speedups > 0);
        let is_a_client = peer != HOST && header.profile.settings.protocol.description().is_server_paced();
        let smoothness = Smoothness {
            speed: self.game_time.share_of(real_time),
            hitch_share: gaps.map(|gaps| self.hitches.values().sum::<u64>() as f64 / gaps.count as f64),
            hitch_time_share: time_lost.share_of(self.time),
            stall_share: self
                .stalled
                .share_of(during.end.min(record.reached) - during.start)
                .filter(|_| marks_stalls)
                .map(|share| share.min(1.0)),
            fast_forward_share: (is_a_client && ticks > 0).then(|| self.fast_forwards as f64 / ticks as f64),
        };
        let ends_in_a_long_hitch =
            unfinished.and_then(|gap| (time_lost + gap).share_of(self.time + gap)) > Some(MAX_HITCH_SHARE);
        let smooth = if !header.profile.peers[peer].plays {
            None
        } else if ends_in_a_long_hitch {
            Some(false)
        } else {
            gaps.map(|_| smoothness.is_smooth())
        };
        let mut distributions: BTreeMap<_, _> =
            Quantity::ALL.iter().copied().zip(self.distributions).collect();
        distributions.retain(|&quantity, values| {
            values.count() > 0 && (quantity != Quantity::Adjustment || marks_adjustments)
        });
        PeerInRange {
            name: header.profile.peers[peer].name.clone(),
            smooth,
            ticks: header.has_events_of(peer).then_some(ticks),
            smoothness,
            longest_gap_ms: gaps.map(|gaps| gaps.max),
            unfinished_gap_ms: unfinished.map(Span::as_ms),
            hitch_ms: self.time_lost.iter().map(|(&cause, lost)| (cause, lost.as_ms())).collect(),
            main_cause: self.time_lost.iter().max_by_key(|(_, lost)| **lost).map(|(&cause, _)| cause),
            hitch_causes: self.hitches,
            loss_share: (self.packets_due > 0)
                .then(|| (self.packets_lost as f64 / self.packets_due as f64).clamp(0.0, 1.0)),
            stats: Quantity::of_a_run()
                .map(|quantity| {
                    (
                        quantity,
                        distributions
                            .get(&quantity)
                            .and_then(Distribution::stats)
                            .map(|stats| stats.of(quantity)),
                    )
                })
                .collect(),
            distributions,
        }
    }
}

impl Analysis {
    /// Works out the figures of a range of time, whose ends should be whole milliseconds. Returns `None` unless the
    /// analysis was made by [`Self::with_history`] and still has all the measurements of that range.
    pub fn range(&self, during: Range<Time>) -> Option<RangeFigures> {
        let mut sums = RangeSums::new(self, during.clone());
        for (peer, record) in self.records.iter().with_peer_ids() {
            let history =
                record.history.as_ref().filter(|history| history.dropped_until < Some(during.start))?;
            for sample in history.samples(peer) {
                sums.add(self, sample);
            }
        }
        Some(sums.figures(self))
    }
}
