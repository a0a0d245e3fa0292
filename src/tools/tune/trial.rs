//! Statistics over the simulated runs of one setting.

use crate::analysis::Quantity;
use crate::analysis::{
    Cause, Costs, Limit, MAX_HITCH_SHARE, PeerSummary, Summary, desync_detection, nominal_latency_ms,
};
use crate::engine::protocol::Stalls;
use crate::formats::profile::Budget;
use crate::model::settings::Settings;

/// The difference in command latency below which a player cannot tell two settings apart.
const SAME_LATENCY_MS: f64 = 0.5;
/// The share of ticks, and of time, below which waiting for other peers is too slight to be why a run was not smooth.
const TRIFLING_WAITS: f64 = MAX_HITCH_SHARE / 10.0;

/// One combination of settings and the runs that were simulated with it. The statistics need at least one run.
#[derive(Clone)]
pub struct Tried {
    pub settings: Settings,
    pub runs: Vec<Summary>,
}

/// Returns the highest value of `figure` among the peers that play in a run.
fn worst(run: &Summary, figure: impl Fn(&PeerSummary) -> Option<f64>) -> Option<f64> {
    run.peers.iter().filter(|peer| peer.plays).filter_map(figure).reduce(f64::max)
}

/// Whether a run was smooth, ran to its end and had no failure such as a desync.
pub fn is_good(run: &Summary) -> bool {
    run.smooth == Some(true) && run.complete && !run.has_finding()
}

/// Returns a run's strain: its worst peer's hitches or speed error, whichever is worse, as a multiple of the limit for
/// smooth play. Up to 1 is smooth. A run that ended early or had a failure such as a desync scores over 1,000.
fn strain(run: &Summary) -> f64 {
    let own = worst(run, |peer| peer.judged().strain()).unwrap_or(f64::from(u16::MAX));
    if is_good(run) {
        return own;
    }
    let penalty = if run.has_finding() || !run.complete { 1e3 } else { 0.0 };
    own.max(1.0) + penalty
}

/// Whether more command delay could make a run smoother. Under a protocol in which peers stop to wait for each other's
/// commands, it helps only if one of them did wait.
pub fn could_gain_by_delay(run: &Summary) -> bool {
    let has_waited = |peer: &PeerSummary| {
        let waits: u64 = [Cause::Network, Cause::Peer, Cause::Rollback]
            .iter()
            .filter_map(|why| peer.hitch_causes.get(why))
            .sum();
        peer.stall_share.is_none_or(|share| share > TRIFLING_WAITS)
            || peer.fast_forward_share > Some(TRIFLING_WAITS)
            || rollback_load(peer) > Some(1.0)
            || waits as f64 > TRIFLING_WAITS * peer.ticks as f64
    };
    match run.settings.protocol.description().stalls {
        Stalls::ForCommands | Stalls::ForTheServer => run.peers.iter().any(has_waited),
        Stalls::AfterMissedChecks => true,
    }
}

/// Returns how much of a frame a tick takes together with a rollback of the 95th percentile. `None` without rollbacks.
fn rollback_load(peer: &PeerSummary) -> Option<f64> {
    let tick_ms = 1e3 / peer.rate_asked_hz;
    let work_ms = peer.mean_work_ms?;
    // A game whose ticks alone outlast the frames of a fast display has a whole interval for its work.
    let frame_ms =
        peer.stats(Quantity::FrameInterval).map(|stats| stats.p50).filter(|&frame_ms| frame_ms > work_ms);
    Some((peer.stats(Quantity::RollbackWork)?.p95 + work_ms) / frame_ms.unwrap_or(tick_ms).min(tick_ms))
}

/// Whether a run's rollbacks went deeper than `budget` allows, or did not fit in a frame.
pub fn rolls_back_too_far(run: &Summary, budget: &Budget) -> bool {
    let is_too_deep = budget.rollback_ticks.is_some_and(|most| run.rollback_ticks_p95() > Some(most.into()));
    is_too_deep || worst(run, rollback_load) > Some(1.0)
}

/// Returns the value of `figure` that 19 in 20 of the `runs` stay within.
fn nearly_always(runs: &[Summary], figure: impl Fn(&Summary) -> Option<f64>) -> Option<f64> {
    let mut each: Vec<_> = runs.iter().filter_map(figure).collect();
    each.sort_by(f64::total_cmp);
    each.iter().rev().nth(each.len() / 20).copied()
}

/// Returns the standard error of the mean of `values`, or 0 for fewer than two values.
fn standard_error(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / (count * (count - 1.0)).max(1.0)).sqrt()
}

fn mean_latency_ms(peer: &PeerSummary) -> Option<f64> {
    peer.stats(Quantity::CommandLatency).map(|stats| stats.mean)
}

impl Tried {
    pub fn new(settings: Settings) -> Self {
        Self { settings, runs: Vec::new() }
    }

    /// Counts the runs that were not smooth, ended early or had a failure such as a desync.
    pub fn rough_runs(&self) -> usize {
        self.runs.iter().filter(|run| !is_good(run)).count()
    }

    /// Counts the failed runs that more delay might have made smooth.
    pub fn rough_runs_from_waiting(&self) -> usize {
        self.runs.iter().filter(|run| !is_good(run) && could_gain_by_delay(run)).count()
    }

    /// Whether at least 19 in 20 of the runs were smooth, ran to their end and had no failure such as a desync.
    pub fn is_smooth(&self) -> bool {
        self.rough_runs() * 20 <= self.runs.len()
    }

    /// Returns the mean strain of the runs. A run's strain is its worst peer's hitches or speed error as a multiple of
    /// the limit for smooth play, so up to 1 is smooth.
    pub fn strain(&self) -> f64 {
        self.runs.iter().map(strain).sum::<f64>() / self.runs.len() as f64
    }

    /// Returns the standard error of [`Self::strain`], which says how much that mean depends on the choice of seeds.
    pub fn strain_error(&self) -> f64 {
        standard_error(&self.runs.iter().map(strain).collect::<Vec<_>>())
    }

    /// Counts the runs that failed to be smooth, and adds a fraction for each that nearly failed. That is far less
    /// noisy than a plain count.
    ///
    /// Nearness is measured by strain (see [`Self::strain`]). The strain that most runs share is not due to chance, so
    /// it is subtracted first. Runs that more command delay could not help are left out.
    pub fn danger(&self) -> f64 {
        let mut strains: Vec<_> = self.runs.iter().map(strain).collect();
        strains.sort_by(f64::total_cmp);
        let usual = strains.get(strains.len() / 4).map_or(0.0, |usual| usual.min(0.99));
        let nearness = |run: &Summary| ((strain(run) - usual) / (1.0 - usual)).clamp(0.0, 1.0).powi(4);
        self.runs.iter().filter(|run| could_gain_by_delay(run)).map(nearness).sum()
    }

    /// Returns a typical run: the median when the runs are ordered by smoothness. If the settings do not count as
    /// smooth, only their failed runs are considered.
    pub fn middling(&self) -> &Summary {
        let mut runs: Vec<_> = self.runs.iter().filter(|run| self.is_smooth() || !is_good(run)).collect();
        runs.sort_by(|a, b| strain(a).total_cmp(&strain(b)));
        runs[runs.len() / 2]
    }

    /// Averages `figure` over the runs, taking the worst peer of each run.
    pub fn mean(&self, figure: impl Fn(&PeerSummary) -> Option<f64> + Copy) -> Option<f64> {
        let values: Vec<_> = self.runs.iter().filter_map(|run| worst(run, figure)).collect();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }

    /// Returns the command latency that the settings imply, for runs in which no command was timed. It is `None` if a
    /// run had a failure such as a deadlock, since commands may then have been issued and never run.
    fn untimed_latency_ms(&self) -> Option<f64> {
        let round_trip = self.mean(|peer| peer.stats(Quantity::RoundTrip).map(|stats| stats.mean));
        let to_the_server = round_trip.filter(|_| self.settings.protocol.description().is_server_paced());
        let latency = nominal_latency_ms(&self.settings) + to_the_server.unwrap_or(0.0);
        self.runs.iter().all(|run| !run.has_finding()).then_some(latency)
    }

    /// Returns the worst peer's mean command latency, averaged over the runs, or the nominal latency if no command was
    /// timed.
    pub fn latency_ms(&self) -> Option<f64> {
        self.mean(mean_latency_ms).or(self.untimed_latency_ms())
    }

    /// Returns the 95th percentile of command latency in the worst run, after leaving out the worst twentieth of the
    /// runs.
    pub fn latency_p95_ms(&self) -> Option<f64> {
        let p95 = |peer: &PeerSummary| peer.stats(Quantity::CommandLatency).map(|stats| stats.p95);
        nearly_always(&self.runs, |run| worst(run, p95)).or(self.untimed_latency_ms())
    }

    /// Returns the command latency by which settings are ranked: [`Self::latency_ms`], or infinity if that is unknown.
    /// The mean that was timed in the runs can be far from what the command delay suggests, since a command also waits
    /// for its pacer's next frame.
    pub fn ranking_latency_ms(&self) -> f64 {
        self.latency_ms().unwrap_or(f64::INFINITY)
    }

    /// Whether this setting's latency is no higher than `other`'s, allowing for noise and for differences too small to
    /// notice.
    pub fn is_as_quick_as(&self, other: &Self) -> bool {
        let error = |tried: &Self| {
            standard_error(&Vec::from_iter(tried.runs.iter().filter_map(|run| worst(run, mean_latency_ms))))
        };
        let noise = 2.0 * error(self).hypot(error(other));
        self.ranking_latency_ms() <= other.ranking_latency_ms() + SAME_LATENCY_MS + noise
    }

    /// Returns the packet rate of the peer that sends the most, averaged over the runs.
    pub fn packets_per_second(&self) -> f64 {
        self.mean(|peer| Some(peer.packets_sent as f64)).unwrap_or(0.0) / (self.runs[0].duration_ms / 1e3)
    }

    /// Returns the bytes a second that one link carries, in both directions together, averaged over the links and the
    /// runs.
    pub fn bytes_per_second(&self) -> f64 {
        let per_link = |run: &Summary| {
            let bytes: u64 = run.peers.iter().map(|peer| peer.bytes_sent).sum();
            bytes as f64 / (run.peers.len() - 1) as f64 / (run.duration_ms / 1e3)
        };
        self.runs.iter().map(per_link).sum::<f64>() / self.runs.len() as f64
    }

    /// Returns the p95 depth of the worst player's rollbacks, on 19 runs of 20. `None` if the protocol has none.
    pub fn rollback_ticks_p95(&self) -> Option<f64> {
        nearly_always(&self.runs, Summary::rollback_ticks_p95)
            .filter(|_| self.settings.protocol.description().rolls_back)
    }

    /// Returns how much of a frame a tick and a deep rollback take on the worst player, on 19 runs of 20. `None` if
    /// that many runs have no rollback.
    pub fn rollback_load(&self) -> Option<f64> {
        let load = |run: &Summary| Some(worst(run, rollback_load).unwrap_or(0.0));
        nearly_always(&self.runs, load).filter(|_| self.rollback_ticks_p95() > Some(0.0))
    }

    /// Counts the runs whose rollbacks went deeper than `budget` allows, or did not fit in a frame.
    pub fn runs_that_roll_back_too_far(&self, budget: &Budget) -> usize {
        self.runs.iter().filter(|run| rolls_back_too_far(run, budget)).count()
    }

    pub fn desync_detection_ms(&self) -> f64 {
        desync_detection(&self.settings).as_ms()
    }

    /// Lists each limit of the budget that the setting exceeds, with the ratio of its value to the limit. The worst is
    /// first.
    pub fn excesses(&self, budget: &Budget) -> Vec<(Limit, f64)> {
        let costs = Costs {
            command_latency_p95_ms: self.latency_p95_ms(),
            packets_per_second: Some(self.packets_per_second()),
            desync_detection_ms: Some(self.desync_detection_ms()),
            rollback_ticks_p95: self.rollback_ticks_p95(),
        };
        let mut excesses: Vec<_> =
            costs.against(budget).filter_map(|each| Some((each.limit, each.times_over()?))).collect();
        excesses
            .extend(self.rollback_load().filter(|&load| load > 1.0).map(|load| (Limit::RollbackWork, load)));
        excesses.sort_by(|a, b| b.1.total_cmp(&a.1));
        excesses
    }

    /// Lists the limits that these settings fail to meet: smoothness first, and then the limits of `budget`, starting
    /// with the one that is exceeded most.
    pub fn limits(&self, budget: &Budget) -> Vec<Limit> {
        let smoothness = (!self.is_smooth()).then_some(Limit::Smoothness);
        smoothness.into_iter().chain(self.excesses(budget).into_iter().map(|(limit, _)| limit)).collect()
    }
}
