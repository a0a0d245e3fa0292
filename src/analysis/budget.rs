//! Compares a run's figures with the limits in a profile's `[budget]`. `tune` and `--require` both judge by this.

use super::metrics::Quantity;
use super::summary::{Field, Summary};
use crate::engine::protocol::Scheduling;
use crate::formats::profile::Budget;
use crate::model::settings::{Settings, named};
use crate::model::units::Span;

/// The factor by which the packet rate may exceed its limit. A stalled peer keeps sending, and the first tick sends
/// too, so 60 Hz gives a little over 60 packets a second.
const PACKET_SLACK: f64 = 1.01;

named!(
    /// A requirement that a run can fail: one of the limits in a profile's `[budget]`, or that play is smooth with no
    /// desync, jam or deadlock.
    Limit {
    Smoothness = "smoothness",
    CommandLatency = "command_latency",
    PacketsPerSecond = "packets_per_second",
    DesyncDetection = "desync_detection",
    RollbackTicks = "rollback_ticks",
    /// The ticks that a rollback runs again have to fit in a frame. This is no key of the budget.
    RollbackWork = "rollback_work",
});

/// The figures of a run, or of a choice of settings, that a profile's `[budget]` can limit. A figure that is not known
/// is `None`.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// The 95th percentile of command latency, on the peer where it is highest.
    pub command_latency_p95_ms: Option<f64>,
    /// The packet rate of the player that sends most.
    pub packets_per_second: Option<f64>,
    /// The longest that a desync can go unnoticed.
    pub desync_detection_ms: Option<f64>,
    /// The 95th percentile of the depth of rollbacks, on the player where it is highest.
    pub rollback_ticks_p95: Option<f64>,
}

/// One limit of a budget, beside the figure that it limits.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub limit: Limit,
    /// The highest value that the budget allows.
    pub most: f64,
    /// The run's value, in the same unit as the limit. `None` if it is not known.
    pub figure: Option<f64>,
}

impl Allowance {
    /// The figure as a multiple of its limit. `None` if it is within the limit or is not known.
    pub fn times_over(&self) -> Option<f64> {
        let most = self.most * if self.limit == Limit::PacketsPerSecond { PACKET_SLACK } else { 1.0 };
        self.figure.filter(|&figure| figure > most + 1e-6).map(|figure| figure / most.max(1e-3))
    }
}

impl Costs {
    /// Pairs each limit that `budget` sets with the cost that it limits.
    pub fn against(self, budget: &Budget) -> impl Iterator<Item = Allowance> + use<> {
        let limits = [
            (
                Limit::CommandLatency,
                budget.command_latency.map(|most| most.0.as_ms()),
                self.command_latency_p95_ms,
            ),
            (Limit::PacketsPerSecond, budget.packets_per_second, self.packets_per_second),
            (
                Limit::DesyncDetection,
                budget.desync_detection.map(|most| most.0.as_ms()),
                self.desync_detection_ms,
            ),
            (Limit::RollbackTicks, budget.rollback_ticks.map(f64::from), self.rollback_ticks_p95),
        ];
        limits.into_iter().filter_map(|(limit, most, figure)| Some(Allowance { limit, most: most?, figure }))
    }
}

/// The mean latency of a command that is issued at a random instant, if every tick runs when it is due. Where a server
/// sets the pace, the round trip to it comes on top.
pub fn nominal_latency_ms(settings: &Settings) -> f64 {
    (f64::from(settings.margin_ticks()) + 0.5) * 1e3 / settings.interval.hz()
}

/// The longest that a desync can go unnoticed: the wait for the next check, plus the longest that the check's hash can
/// take to arrive without causing a stall.
pub fn desync_detection(settings: &Settings) -> Span {
    settings.interval.exact().times(u64::from(settings.check_ticks + ticks_for_a_hash(settings))).rounded()
}

/// The most ticks from running a tick until another peer has its hash. A tick that runs on a guess has to be confirmed
/// before its hash is sent, and that hash may then be as late again.
pub fn ticks_for_a_hash(settings: &Settings) -> u32 {
    settings.margin_ticks() + 2 * settings.guessed_ticks() + 1
}

impl Summary {
    /// Returns the figures of this run that a profile's `[budget]` can limit. A figure that is calculated from the
    /// settings, and not measured, is the highest among the segments that were judged smooth or not smooth.
    pub(crate) fn costs(&self) -> Costs {
        let judged = self.segments.iter().filter(|segment| segment.smooth.is_some());
        let worst_setting = |figure: fn(&Settings) -> f64| {
            judged
                .clone()
                .map(|segment| figure(&segment.settings))
                .reduce(f64::max)
                .filter(|_| !self.has_own_netcode())
        };
        let timed =
            self.peers.iter().filter_map(|peer| peer.stats(Quantity::CommandLatency)).map(|stats| stats.p95);
        let players = self.peers.iter().filter(|peer| peer.plays);
        let packets = players.filter(|peer| peer.has(Field::PacketsSent)).map(|peer| peer.packets_sent);
        // Where no command was timed, the delay stands for the latency only if ticks ran when they were due.
        let ran_as_set = self.smooth == Some(true)
            && self.settings.protocol.description().scheduling == Scheduling::AfterExactDelay;
        let untimed = worst_setting(nominal_latency_ms).filter(|_| ran_as_set);
        Costs {
            command_latency_p95_ms: timed.reduce(f64::max).or(untimed),
            packets_per_second: packets.max().map(|most| most as f64 * 1e3 / self.duration_ms.max(1.0)),
            desync_detection_ms: worst_setting(|settings| desync_detection(settings).as_ms()),
            rollback_ticks_p95: self.rollback_ticks_p95(),
        }
    }

    /// The 95th percentile of the depth of rollbacks, on the player where it is highest. It is 0 if nobody rolled back.
    pub(crate) fn rollback_ticks_p95(&self) -> Option<f64> {
        let players = self.peers.iter().filter(|peer| peer.plays && peer.speed.is_some());
        players
            .map(|peer| peer.stats(Quantity::RollbackTicks).map_or(0.0, |stats| stats.p95))
            .reduce(f64::max)
    }
}
