//! The metrics that have many values in a run, and so have a distribution, and the charts that draw them over time.

use super::row::metric_table;
use super::{Better, Tolerance, Unit};
use crate::analysis::distribution::Stats;
use crate::engine::protocol::Description;
use crate::model::settings::{Named, Protocol};
use std::ops::Range;

/// Describes a metric that has many values in a run: how it is labelled and plotted, and how `compare` judges it.
pub struct DistributionRow {
    /// The metric's name as shown to the user, without the unit.
    pub label: &'static str,
    pub unit: Unit,
    /// Which values of the metric are the good ones. It must be `Lower` or `NearZero`, because `compare` looks at the
    /// upper tail of a distribution.
    pub better: Better,
    /// Whether stepgauge's own runs measure this metric. If not, only an imported log can have it, and it is left out
    /// of summaries and exports.
    pub is_measured_in_runs: bool,
    /// The chart that plots this metric over time, if the metric has a chart of its own.
    pub chart: Option<Chart>,
    /// How much worse the median may get, by default, before `compare` reports a regression. With `None`, `compare`
    /// shows the median and does not judge it.
    pub median_tolerance: Option<Tolerance>,
    /// How much worse the 95th and 99th percentiles may get, by default, before `compare` reports a regression.
    pub tail_tolerance: Option<Tolerance>,
    /// How much worse the largest value may get, by default, before `compare` reports a regression.
    pub max_tolerance: Option<Tolerance>,
}

/// One series of values over time. Every peer has its own copy of each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    /// Every value of a metric.
    Of(Quantity),
    /// The rate that the peer asked its pacer for, in percent above the nominal rate. It includes both drift control
    /// and catching up.
    Requested,
    /// The rate at which ticks really ran, in percent above the nominal rate.
    Achieved,
    /// The gaps between ticks that were hitches, in milliseconds.
    Hitch,
    /// The ticks that a client ran in a burst, each at the number of ticks that still waited behind it.
    FastForward,
    /// The one-way delays of the packets that a joiner sent to the host, in a run of more than two peers.
    ToHost,
}

impl Line {
    /// The unit of this line's values.
    pub fn unit(self) -> Unit {
        match self {
            Self::Of(quantity) => quantity.row().unit,
            Self::Requested | Self::Achieved => Unit::Percent,
            Self::Hitch | Self::ToHost => Unit::Ms,
            Self::FastForward => Unit::Ticks,
        }
    }
}

/// One plot on the shared time axis.
pub struct Chart {
    /// Charts are stacked in the order of this number.
    pub position: u8,
    /// Whether a run under the described protocol has this chart.
    pub applies_to: fn(&Description) -> bool,
    pub title: &'static str,
    /// The title in one word, for a phone's tabs.
    pub short_title: &'static str,
    /// What the lines and markers mean.
    pub legend: &'static str,
    /// The series that is drawn as a line for each peer.
    pub line: Line,
    /// A second series that is drawn as markers, and its name in tooltips.
    pub markers: Option<(Line, &'static str)>,
    pub guides: Guides,
    /// The vertical axis always covers this range, so that noise does not look like trouble.
    pub smallest_range: Range<f64>,
    /// What the chart says while it has no data.
    pub waiting_for: &'static str,
}

/// The dashed lines that a chart's values are read against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guides {
    None,
    Zero,
    /// The tick interval and the hitch threshold. Such a chart also marks each hitch.
    IntervalAndHitches,
}

/// The default tolerance for percentiles of the time between frames, ticks or packets: 10% of the baseline's value or 1
/// ms, whichever is larger. Such times vary harmlessly: making up lost time shifts them by 3%, and a display shifts
/// them by a whole refresh.
const GAP_TOLERANCE: Tolerance = Tolerance::units(0.1, 1.0);

metric_table! {
    /// A metric that has many values in a run, and so has a distribution. Its key in JSON and TOML ends in its unit, as
    /// in `round_trip_ms`.
    Quantity: DistributionRow {
        /// The time between the starts of two frames.
        FrameInterval = "frame_interval_ms" => DistributionRow {
            label: "frame interval",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 1,
                applies_to: |_| true,
                title: "Frame interval",
                short_title: "Frames",
                legend: "dashed: interval; red: hitch threshold; ×: a hitch, at its gap between ticks",
                line: Line::Of(Quantity::FrameInterval),
                markers: None,
                guides: Guides::IntervalAndHitches,
                smallest_range: 0.0..1.0,
                waiting_for: "No frames here",
            }),
            median_tolerance: Some(Tolerance::units(0.05, 0.1)),
            tail_tolerance: Some(GAP_TOLERANCE),
            max_tolerance: Some(Tolerance::LONGEST_GAP),
        },
        /// The time between the starts of two ticks.
        TickInterval = "tick_interval_ms" => DistributionRow {
            label: "tick interval",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: None,
            median_tolerance: Some(GAP_TOLERANCE),
            tail_tolerance: Some(GAP_TOLERANCE),
            max_tolerance: None,
        },
        /// How many milliseconds a peer's game time is ahead of the mean of the others', or of the server's. `compare`
        /// judges its absolute value, under the key `drift_size_ms`.
        Drift = "drift_ms" => DistributionRow {
            label: "drift",
            unit: Unit::Ms,
            better: Better::NearZero,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 2,
                applies_to: |_| true,
                title: "Drift",
                short_title: "Drift",
                legend: "+ is ahead of the others",
                line: Line::Of(Quantity::Drift),
                markers: None,
                guides: Guides::Zero,
                smallest_range: -2.0..2.0,
                waiting_for: "Drift needs the ticks of two peers, and they have not come",
            }),
            median_tolerance: None,
            tail_tolerance: None,
            max_tolerance: None,
        },
        /// The percentage by which drift control raised the tick rate for one tick. A slowdown is negative.
        Adjustment = "adjustment_percent" => DistributionRow {
            label: "adjustment",
            unit: Unit::Percent,
            better: Better::NearZero,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 5,
                applies_to: |_| true,
                title: "Adjustments",
                short_title: "Rate",
                legend: "+ is faster; lines: requested, with catching up; markers: achieved",
                line: Line::Requested,
                markers: Some((Line::Achieved, "achieved")),
                guides: Guides::Zero,
                smallest_range: -1.0..1.0,
                waiting_for: "No ticks here",
            }),
            median_tolerance: None,
            tail_tolerance: None,
            max_tolerance: None,
        },
        /// The time for a packet to reach another peer and for the answer to return.
        RoundTrip = "round_trip_ms" => DistributionRow {
            label: "round trip",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 3,
                applies_to: |_| true,
                title: "Round trips",
                short_title: "Trips",
                legend: "lines: packets; markers: commands",
                line: Line::Of(Quantity::RoundTrip),
                markers: Some((Line::Of(Quantity::CommandRoundTrip), "command")),
                guides: Guides::None,
                smallest_range: 0.0..1.0,
                waiting_for: "No round trip has been timed here",
            }),
            median_tolerance: Some(Tolerance::units(0.1, 2.0)),
            tail_tolerance: Some(Tolerance::units(0.1, 2.0)),
            max_tolerance: None,
        },
        /// The time that a packet took to reach this peer.
        OneWay = "one_way_ms" => DistributionRow {
            label: "one-way delay",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 4,
                applies_to: |_| true,
                title: "One-way delay",
                short_title: "Ways",
                legend: "of the packets that reach each peer",
                line: Line::Of(Quantity::OneWay),
                markers: Some((Line::ToHost, "to the host")),
                guides: Guides::None,
                smallest_range: 0.0..1.0,
                waiting_for: "No packet has been timed at both ends here",
            }),
            // It includes the error of the common clock, which differs from run to run.
            median_tolerance: None,
            tail_tolerance: None,
            max_tolerance: None,
        },
        /// The time from issuing a command until its issuer hears that every other peer has it.
        CommandRoundTrip = "command_round_trip_ms" => DistributionRow {
            label: "command round trip",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: None,
            // It depends on the phase between the peers' ticks, which is down to chance.
            median_tolerance: Some(Tolerance::ticks(0.1, 1.0)),
            tail_tolerance: Some(Tolerance::ticks(0.1, 1.0)),
            max_tolerance: None,
        },
        /// The time from issuing a command until it runs on its issuer's device.
        CommandLatency = "command_latency_ms" => DistributionRow {
            label: "command latency",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: None,
            median_tolerance: Some(Tolerance::ticks(0.0, 0.5)),
            tail_tolerance: Some(Tolerance::ticks(0.0, 0.5)),
            max_tolerance: None,
        },
        /// How many of the server's ticks wait on a client behind the one that it runs.
        BufferedTicks = "buffered_ticks" => DistributionRow {
            label: "buffered",
            unit: Unit::Ticks,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 6,
                applies_to: Description::is_server_paced,
                title: "Buffer",
                short_title: "Buffer",
                legend: "lines: ticks in hand; markers: ticks that were fast-forwarded",
                line: Line::Of(Quantity::BufferedTicks),
                markers: Some((Line::FastForward, "fast-forward")),
                guides: Guides::Zero,
                smallest_range: 0.0..3.0,
                waiting_for: "No client has run a tick from its buffer here",
            }),
            // A fuller buffer is smoother and slower, and both of those are judged by other figures.
            median_tolerance: None,
            tail_tolerance: None,
            max_tolerance: None,
        },
        /// How many ticks a rollback runs again.
        RollbackTicks = "rollback_ticks" => DistributionRow {
            label: "rollback depth",
            unit: Unit::Ticks,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 7,
                applies_to: |protocol| protocol.rolls_back,
                title: "Rollback depth",
                short_title: "Depth",
                legend: "markers: the ticks that each rollback ran again",
                line: Line::Of(Quantity::RollbackTicks),
                markers: Some((Line::Of(Quantity::RollbackTicks), "rollback")),
                guides: Guides::Zero,
                smallest_range: 0.0..4.0,
                waiting_for: "No peer has rolled back here",
            }),
            // The phase between the peers' ticks can move it by one.
            median_tolerance: Some(Tolerance::units(0.0, 1.0)),
            tail_tolerance: Some(Tolerance::units(0.0, 1.0)),
            max_tolerance: None,
        },
        /// How long a rollback takes to run its ticks again.
        RollbackWork = "rollback_work_ms" => DistributionRow {
            label: "rollback cost",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: true,
            chart: Some(Chart {
                position: 8,
                applies_to: |protocol| protocol.rolls_back,
                title: "Rollback cost",
                short_title: "Cost",
                legend: "markers: the time that each rollback took",
                line: Line::Of(Quantity::RollbackWork),
                markers: Some((Line::Of(Quantity::RollbackWork), "rollback")),
                guides: Guides::Zero,
                smallest_range: 0.0..1.0,
                waiting_for: "No rollback has been timed here",
            }),
            median_tolerance: Some(Tolerance::ticks(0.25, 0.1)),
            tail_tolerance: Some(Tolerance::ticks(0.25, 0.25)),
            max_tolerance: None,
        },
        /// How long a packet has to wait until the link can next carry one. It comes only from an imported trace of a
        /// link's capacity, such as Mahimahi's.
        LinkWait = "link_wait_ms" => DistributionRow {
            label: "link wait",
            unit: Unit::Ms,
            better: Better::Lower,
            is_measured_in_runs: false,
            chart: None,
            median_tolerance: Some(GAP_TOLERANCE),
            tail_tolerance: Some(GAP_TOLERANCE),
            max_tolerance: Some(Tolerance::LONGEST_GAP),
        },
    }
}

impl Quantity {
    /// The metrics that a run measures, in the order in which they are printed.
    pub fn of_a_run() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|quantity| quantity.row().is_measured_in_runs)
    }

    /// Whether only some kinds of run can have the metric, so that a table need not point out its absence.
    pub fn is_special(self) -> bool {
        matches!(self, Self::OneWay | Self::BufferedTicks | Self::RollbackTicks | Self::RollbackWork)
    }

    /// The metric's key without the unit at its end, such as `round_trip` for `round_trip_ms`.
    pub fn stem(self) -> &'static str {
        self.name().rsplit_once('_').map_or("", |(stem, _unit)| stem)
    }

    /// The symbol of its unit, such as "ms".
    pub fn unit(self) -> &'static str {
        self.row().unit.symbol()
    }

    /// Whether the metric can be negative as well as positive, so that its absolute value is what matters.
    pub fn is_signed(self) -> bool {
        self.row().better == Better::NearZero
    }

    /// The metric's name as shown to the user, with its unit, such as "round trip, ms".
    pub fn label(self) -> String {
        match self.unit() {
            "" => self.row().label.into(),
            unit => format!("{}, {unit}", self.row().label),
        }
    }

    /// Whether some chart draws its values, so that they have to be kept over time.
    pub fn is_plotted(self) -> bool {
        let line = Line::Of(self);
        all_charts()
            .any(|chart| chart.line == line || chart.markers.is_some_and(|(markers, _)| markers == line))
    }
}

impl Stats {
    /// Returns these statistics as those of `quantity`. The percentiles of a count are whole numbers, so the histogram's
    /// small error is rounded away.
    pub fn of(self, quantity: Quantity) -> Self {
        if quantity.row().unit != Unit::Ticks {
            return self;
        }
        Self { p50: self.p50.round(), p95: self.p95.round(), p99: self.p99.round(), ..self }
    }
}

fn all_charts() -> impl Iterator<Item = &'static Chart> {
    Quantity::ALL.iter().filter_map(|quantity| quantity.row().chart.as_ref())
}

/// Returns the charts of a run under `protocol`, in the order in which they are stacked from top to bottom.
pub fn charts(protocol: Protocol) -> Vec<&'static Chart> {
    let mut charts: Vec<_> =
        all_charts().filter(|chart| (chart.applies_to)(protocol.description())).collect();
    charts.sort_by_key(|chart| chart.position);
    charts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_one_that_compare_and_export_can_read() {
        for quantity in Quantity::ALL {
            assert!(matches!(quantity.row().better, Better::Lower | Better::NearZero), "{quantity}");
            assert!(!quantity.stem().is_empty(), "{quantity} does not end in a unit");
        }
    }
}
