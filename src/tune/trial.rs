//! Simulated runs of one setting, and what they say together.

use super::Limit;
use crate::analysis::{PeerSummary, Summary};
use crate::profile::{Budget, Profile};
use crate::settings::{Protocol, Settings};
use crate::sim::simulate;
use crate::units::Span;
use rayon::prelude::*;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// A stalled peer keeps sending, and the first tick sends too, so 60 Hz is a little over 60 packets a second.
const PACKET_SLACK: f64 = 1.01;

/// Shared with whoever shows it.
#[derive(Default)]
pub struct Progress {
    runs: AtomicU64,
    expected: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    pub fn runs(&self) -> u64 {
        self.runs.load(Relaxed)
    }

    /// From 0 to 1, by an estimate of the runs that are left.
    pub fn share(&self) -> f64 {
        (self.runs() as f64 / self.expected.load(Relaxed).max(1) as f64).min(0.99)
    }

    pub(super) fn expect_more(&self, runs: usize) {
        self.expected.store(self.runs() + runs as u64, Relaxed);
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

pub struct Bench<'a> {
    profile: Profile,
    pub progress: &'a Progress,
}

impl<'a> Bench<'a> {
    pub fn new(profile: Profile, progress: &'a Progress) -> Self {
        Self { profile, progress }
    }

    /// Adds runs until it has `count`, on the seeds from `first_seed`. `None` if the search is cancelled.
    pub fn fill(&self, tried: &mut Tried, first_seed: u64, count: usize) -> Option<()> {
        let run = |index: usize| {
            let profile =
                Profile { settings: tried.settings, seed: first_seed + index as u64, ..self.profile.clone() };
            self.progress.runs.fetch_add(1, Relaxed);
            (!self.progress.is_cancelled()).then(|| simulate(&profile))
        };
        let more: Option<Vec<_>> = (tried.runs.len()..count).into_par_iter().map(run).collect();
        tried.runs.extend(more?);
        Some(())
    }
}

/// One setting with its runs. All but `new` need at least one.
#[derive(Clone)]
pub struct Tried {
    pub settings: Settings,
    pub runs: Vec<Summary>,
}

fn worst(run: &Summary, figure: impl Fn(&PeerSummary) -> Option<f64>) -> Option<f64> {
    run.peers.iter().filter_map(figure).reduce(f64::max)
}

fn is_good(run: &Summary) -> bool {
    run.smooth == Some(true) && run.complete && !run.has_finding()
}

/// How near a run is to rough: 1 is the limit of smooth.
fn strain(run: &Summary) -> f64 {
    let own = worst(run, PeerSummary::strain).unwrap_or(f64::from(u16::MAX));
    if is_good(run) { own } else { own.max(1.0) + if run.has_finding() || !run.complete { 1e3 } else { 0.0 } }
}

impl Tried {
    pub fn new(settings: Settings) -> Self {
        Self { settings, runs: Vec::new() }
    }

    pub fn rough_runs(&self) -> usize {
        self.runs.iter().filter(|run| !is_good(run)).count()
    }

    /// On 19 runs of 20.
    pub fn is_smooth(&self) -> bool {
        self.rough_runs() * 20 <= self.runs.len()
    }

    pub fn strain(&self) -> f64 {
        self.runs.iter().map(strain).sum::<f64>() / self.runs.len() as f64
    }

    /// A count of rough runs in which near misses count too, and so is far less noisy. Strain that most runs
    /// have is not luck, and does not count.
    pub fn danger(&self) -> f64 {
        let mut strains: Vec<_> = self.runs.iter().map(strain).collect();
        strains.sort_by(f64::total_cmp);
        let usual = strains.get(strains.len() / 4).map_or(0.0, |usual| usual.min(0.99));
        strains.iter().map(|strain| ((strain - usual) / (1.0 - usual)).clamp(0.0, 1.0).powi(4)).sum()
    }

    /// Of the runs in order of strain, the middle one; or the middle rough one if the setting is rough.
    pub fn middling(&self) -> &Summary {
        let mut runs: Vec<_> = self.runs.iter().filter(|run| self.is_smooth() || !is_good(run)).collect();
        runs.sort_by(|a, b| strain(a).total_cmp(&strain(b)));
        runs[runs.len() / 2]
    }

    /// The mean over the runs, of the worst peer of each.
    pub fn mean(&self, figure: impl Fn(&PeerSummary) -> Option<f64> + Copy) -> Option<f64> {
        let values: Vec<_> = self.runs.iter().filter_map(|run| worst(run, figure)).collect();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }

    /// Of a command that is issued at a random instant.
    fn nominal_latency_ms(&self) -> f64 {
        (f64::from(self.settings.delay_ticks) + 0.5) * 1e3 / self.settings.interval.hz()
    }

    /// `None` where it would be untrue: commands may have been issued, and never have run.
    fn untimed_latency_ms(&self) -> Option<f64> {
        self.runs.iter().all(|run| !run.has_finding()).then(|| self.nominal_latency_ms())
    }

    pub fn latency_ms(&self) -> Option<f64> {
        self.mean(|peer| peer.command_latency_ms.map(|stats| stats.mean)).or(self.untimed_latency_ms())
    }

    /// A command's p95, on all but the worst twentieth of the runs.
    pub fn latency_p95_ms(&self) -> Option<f64> {
        let mut each: Vec<_> = self
            .runs
            .iter()
            .filter_map(|run| worst(run, |peer| peer.command_latency_ms.map(|stats| stats.p95)))
            .collect();
        each.sort_by(f64::total_cmp);
        each.iter().rev().nth(each.len() / 20).copied().or(self.untimed_latency_ms())
    }

    /// What settings are ranked by, in microseconds. Under strict the delay gives it, free of the runs' noise.
    pub fn rank(&self) -> i64 {
        let ms = if self.settings.protocol == Protocol::Strict {
            Some(self.nominal_latency_ms())
        } else {
            self.latency_ms()
        };
        ms.map_or(i64::MAX, |ms| (ms * 1e3).round() as i64)
    }

    /// Of the peer that sends most.
    pub fn packets_per_second(&self) -> f64 {
        self.mean(|peer| Some(peer.packets_sent as f64)).unwrap_or(0.0) / (self.runs[0].duration_ms / 1e3)
    }

    /// The wait for the next check, and the longest that its hash can take without a stall.
    pub fn desync_detection(&self) -> Span {
        let Settings { interval, check_ticks, delay_ticks, .. } = self.settings;
        interval.exact().times(u64::from(check_ticks + delay_ticks + 1)).rounded()
    }

    /// Each limit that it misses with how many times over it is, the worst first.
    pub fn excesses(&self, budget: &Budget) -> Vec<(Limit, f64)> {
        let over = |figure: f64, limit: Option<f64>| {
            limit.filter(|&limit| figure > limit + 1e-6).map(|limit| figure / limit.max(1e-3))
        };
        let all = [
            (Limit::Smoothness, (!self.is_smooth()).then(|| 1e9 + self.strain())),
            (
                Limit::CommandLatency,
                over(
                    self.latency_p95_ms().unwrap_or(0.0),
                    budget.command_latency.map(|limit| limit.0.as_ms()),
                ),
            ),
            (
                Limit::PacketsPerSecond,
                over(self.packets_per_second(), budget.packets_per_second.map(|limit| limit * PACKET_SLACK)),
            ),
            (
                Limit::DesyncDetection,
                over(self.desync_detection().as_ms(), budget.desync_detection.map(|limit| limit.0.as_ms())),
            ),
        ];
        let mut excesses: Vec<_> =
            all.into_iter().filter_map(|(limit, times)| Some((limit, times?))).collect();
        excesses.sort_by(|a, b| b.1.total_cmp(&a.1));
        excesses
    }

    pub fn limits(&self, budget: &Budget) -> Vec<Limit> {
        self.excesses(budget).into_iter().map(|excess| excess.0).collect()
    }
}
