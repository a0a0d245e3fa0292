//! Finds the Pareto frontier of a search: the settings that no other beats on latency, smoothness and packet rate at
//! once.

use super::search::{Found, packets_per_second};
use super::space::Space;
use super::trial::Tried;
use crate::model::settings::{CatchUp, Redundancy, Settings};
use crate::model::units::Interval;
use serde::Serialize;

/// How much less smooth than the recommended settings others may be, and still be listed among the best trade-offs. It
/// is a difference in `Tried::strain`, on whose scale 1 is the limit of smooth play.
const MOST_STRAIN: f64 = 10.0;

/// One combination of settings that was simulated, with its figures. Most figures are the worst peer's in each run,
/// averaged over the runs.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub interval: Interval,
    pub delay_ticks: u32,
    pub check_ticks: u32,
    pub sends_per_tick: u32,
    /// The next three are present only where a server sets the pace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer_ticks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redundancy: Option<Redundancy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catch_up: Option<CatchUp>,
    pub command_latency_ms: Option<f64>,
    pub command_latency_p95_ms: Option<f64>,
    pub hitch_share: Option<f64>,
    pub hitch_time_share: Option<f64>,
    pub fast_forward_share: Option<f64>,
    /// The next four are present only under rollback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollbacks_per_second: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_ticks_p95: Option<f64>,
    /// How much of a frame a tick takes together with a rollback of the 95th percentile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_frame_share: Option<f64>,
    /// How many of the runs had rollbacks that went deeper than the budget allows, or did not fit in a frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs_past_rollback_limits: Option<usize>,
    pub packets_per_second: f64,
    /// What one link carries, in both directions together.
    pub bytes_per_second: f64,
    pub desync_detection_ms: f64,
    pub runs: usize,
    /// How many of the runs were smooth, ran to their end and had no failure such as a desync.
    pub smooth_runs: usize,
    pub within_budget: bool,
    /// Whether these settings send packets faster than the link was measured at, or use a different tick interval from
    /// the one that the devices were measured at.
    pub extrapolated: bool,
    pub recommended: bool,
}

impl Point {
    pub(super) fn of(tried: &Tried, space: &Space, recommended: bool) -> Self {
        let settings = tried.settings;
        let is_server_paced = settings.protocol.description().is_server_paced();
        Self {
            interval: settings.interval,
            delay_ticks: settings.delay_ticks,
            check_ticks: settings.check_ticks,
            sends_per_tick: settings.sends_per_tick,
            buffer_ticks: is_server_paced.then(|| settings.margin_ticks()),
            redundancy: is_server_paced.then_some(settings.redundancy),
            catch_up: is_server_paced.then_some(settings.catch_up),
            command_latency_ms: tried.latency_ms(),
            command_latency_p95_ms: tried.latency_p95_ms(),
            hitch_share: tried.mean(|peer| peer.hitch_share),
            hitch_time_share: tried.mean(|peer| peer.hitch_time_share),
            fast_forward_share: tried.mean(|peer| peer.fast_forward_share),
            rollbacks_per_second: tried.mean(|peer| peer.rollbacks_per_second),
            rollback_ticks_p95: tried.rollback_ticks_p95(),
            rollback_frame_share: tried.rollback_load(),
            runs_past_rollback_limits: tried
                .rollback_ticks_p95()
                .map(|_| tried.runs_that_roll_back_too_far(&space.profile.budget)),
            packets_per_second: tried.packets_per_second(),
            bytes_per_second: tried.bytes_per_second(),
            desync_detection_ms: tried.desync_detection_ms(),
            runs: tried.runs.len(),
            smooth_runs: tried.runs.len() - tried.rough_runs(),
            within_budget: tried.excesses(&space.profile.budget).is_empty(),
            extrapolated: !super::evidence::beyond_the_data(space, settings).is_empty(),
            recommended,
        }
    }
}

/// Returns the Pareto frontier of the search, in order of command latency: the settings that no others beat on latency,
/// smoothness and packet rate at once. The recommended settings are always included.
pub fn frontier(found: &Found<'_>, space: &Space) -> Vec<Point> {
    let others = found
        .cells
        .iter()
        .flat_map(|cell| cell.shown())
        .filter(|tried| tried.settings != found.check.settings);
    // Settings that are far from smooth are left out, except the one that shows what one tick less delay would cost.
    let chosen = found.check.settings;
    let is_one_fewer = |other: Settings| {
        Settings { check_ticks: chosen.check_ticks, ..other.with_margin_ticks(other.margin_ticks() + 1) }
            == chosen
    };
    let others = others
        .filter(|tried| tried.strain() < found.check.strain() + MOST_STRAIN || is_one_fewer(tried.settings));
    let all: Vec<_> = [&found.check].into_iter().chain(others).collect();
    // Smooth settings count as equally smooth. Otherwise the noise in their hitches would keep them all on the
    // frontier.
    let costs = |tried: &Tried| {
        let roughness =
            if tried.is_smooth() || tried.settings == found.check.settings { 0.0 } else { tried.strain() };
        // Less redundancy saves bytes and no packets. It counts only if it saves a tenth or more.
        let saves_bytes = tried.settings.redundancy != chosen.redundancy
            && tried.bytes_per_second() < 0.9 * found.check.bytes_per_second();
        let is_unsupported = !space.supports(&tried.settings);
        let depth = tried.rollback_ticks_p95().unwrap_or(0.0);
        [
            roughness,
            packets_per_second(&tried.settings),
            f64::from(!saves_bytes),
            f64::from(is_unsupported),
            depth,
        ]
    };
    let latency = |index: usize| all[index].ranking_latency_ms();
    let is_as_good = |one: usize, other: usize| {
        all[one].is_as_quick_as(all[other])
            && costs(all[one]).iter().zip(costs(all[other])).all(|(one, other)| *one <= other)
    };
    // Of two settings that are equally good, the earlier is kept.
    let beats = |one: usize, other: usize| is_as_good(one, other) && (one < other || !is_as_good(other, one));
    let is_beaten = |index: usize| index > 0 && (0..all.len()).any(|other| beats(other, index));
    let mut kept: Vec<_> = (0..all.len()).filter(|&index| !is_beaten(index)).collect();
    kept.sort_by(|&a, &b| latency(a).total_cmp(&latency(b)));
    kept.into_iter().map(|index| Point::of(all[index], space, index == 0)).collect()
}
