//! The settings that no other beats in latency, hitches and packets at once.

use super::search::Found;
use super::space::Space;
use super::trial::Tried;
use crate::settings::Settings;
use crate::units::Interval;
use serde::Serialize;

const MOST_STRAIN: f64 = 10.0;

/// One setting. Its figures are means over its runs, of the worst peer of each.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub interval: Interval,
    pub delay_ticks: u32,
    pub check_ticks: u32,
    pub sends_per_tick: u32,
    pub command_latency_ms: Option<f64>,
    pub command_latency_p95_ms: Option<f64>,
    pub hitch_share: Option<f64>,
    pub hitch_time_share: Option<f64>,
    pub packets_per_second: f64,
    pub desync_detection_ms: f64,
    pub runs: usize,
    /// Also complete and without a finding.
    pub smooth_runs: usize,
    pub within_budget: bool,
    pub extrapolated: bool,
    pub recommended: bool,
}

impl Point {
    pub(super) fn of(tried: &Tried, space: &Space, recommended: bool) -> Self {
        let settings = tried.settings;
        Self {
            interval: settings.interval,
            delay_ticks: settings.delay_ticks,
            check_ticks: settings.check_ticks,
            sends_per_tick: settings.sends_per_tick,
            command_latency_ms: tried.latency_ms(),
            command_latency_p95_ms: tried.latency_p95_ms(),
            hitch_share: tried.mean(|peer| peer.hitch_share),
            hitch_time_share: tried.mean(|peer| peer.hitch_time_share),
            packets_per_second: tried.packets_per_second(),
            desync_detection_ms: tried.desync_detection().as_ms(),
            runs: tried.runs.len(),
            smooth_runs: tried.runs.len() - tried.rough_runs(),
            within_budget: tried
                .limits(&space.profile.budget)
                .iter()
                .all(|&limit| limit == super::Limit::Smoothness),
            extrapolated: !super::evidence::beyond_the_data(space, settings).is_empty(),
            recommended,
        }
    }
}

/// In order of latency. The recommended setting is always there.
pub fn frontier(found: &Found, space: &Space) -> Vec<Point> {
    let others = found
        .cells
        .iter()
        .flat_map(|cell| cell.shown())
        .filter(|tried| tried.settings != found.check.settings);
    // Those that are very rough say nothing, except for what one tick fewer would cost.
    let Settings { interval, delay_ticks, sends_per_tick, .. } = found.check.settings;
    let is_one_fewer = |other: Settings| {
        (other.interval, other.delay_ticks + 1, other.sends_per_tick)
            == (interval, delay_ticks, sends_per_tick)
    };
    let others = others
        .filter(|tried| tried.strain() < found.check.strain() + MOST_STRAIN || is_one_fewer(tried.settings));
    let all: Vec<_> = [&found.check].into_iter().chain(others).collect();
    // Among smooth settings a few hitches more or less are noise, and would keep them all.
    let costs = |tried: &Tried| {
        let roughness =
            if tried.is_smooth() || tried.settings == found.check.settings { 0.0 } else { tried.strain() };
        let packets = tried.settings.interval.hz() * f64::from(tried.settings.sends_per_tick);
        [tried.rank() as f64, roughness, packets, f64::from(!space.supports(&tried.settings))]
    };
    let is_beaten = |index: usize| {
        let own = costs(all[index]);
        let beats = |(place, other): (usize, &&Tried)| {
            costs(other).iter().zip(own).all(|(other, own)| *other <= own)
                && (costs(other) != own || place < index)
        };
        index > 0 && all.iter().enumerate().any(beats)
    };
    let mut kept: Vec<_> = (0..all.len()).filter(|&index| !is_beaten(index)).collect();
    kept.sort_by_key(|&index| (all[index].rank(), all[index].settings.sends_per_tick));
    kept.into_iter().map(|index| Point::of(all[index], space, index == 0)).collect()
}
