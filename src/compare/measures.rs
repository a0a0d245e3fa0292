//! What is compared, which way is worse, and how much worse is tolerated unless the user says otherwise.

use crate::analysis::Quantity;
use crate::results::Figure;
use crate::settings::{Named, named};

pub const COMMAND_DELAY: &str = "command_delay_ms";

named!(Statistic { Mean = "mean", Min = "min", P50 = "p50", P95 = "p95", P99 = "p99", Max = "max" });

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    #[default]
    Ms,
    Percent,
    /// From 0 to 1.
    Share,
    Speed,
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Figure(Figure),
    LongestGap,
    /// What the settings give. It is judged where no command was timed.
    CommandDelay,
    /// At p95. Being ahead is as bad as being behind.
    DriftSize,
    Of(Quantity, Statistic),
}

/// A change is no regression until it exceeds both.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Measure {
    pub fn all() -> impl Iterator<Item = Self> {
        let statistics = Quantity::ALL
            .iter()
            .flat_map(|&quantity| Statistic::ALL.iter().map(move |&each| Self::Of(quantity, each)));
        Figure::ALL
            .iter()
            .map(|&figure| Self::Figure(figure))
            .chain([Self::LongestGap, Self::CommandDelay, Self::DriftSize])
            .chain(statistics)
    }

    pub fn key(self) -> String {
        match self {
            Self::Figure(figure) => figure.to_string(),
            Self::LongestGap => "longest_gap_ms".into(),
            Self::CommandDelay => COMMAND_DELAY.into(),
            Self::DriftSize => "drift_size_ms.p95".into(),
            Self::Of(quantity, statistic) => format!("{quantity}.{statistic}"),
        }
    }

    /// The keys of `[tolerance]` that apply to it, the most particular first.
    pub fn tolerance_keys(self) -> Vec<String> {
        let wider = match self {
            Self::Figure(Figure::PacketsPerSecond) => vec!["packets_sent".into()],
            Self::Figure(Figure::BytesPerSecond) => vec!["bytes_sent".into()],
            Self::CommandDelay => Self::Of(Quantity::CommandLatency, Statistic::P50).tolerance_keys(),
            Self::DriftSize => Self::Of(Quantity::Drift, Statistic::P95).tolerance_keys(),
            Self::Of(quantity, _) => vec![quantity.to_string()],
            _ => Vec::new(),
        };
        [vec![self.key()], wider].concat()
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Figure(Figure::Speed) => Unit::Speed,
            Self::Figure(Figure::PacketsPerSecond | Figure::BytesPerSecond | Figure::Capacity) => Unit::Plain,
            Self::Figure(_) => Unit::Share,
            Self::Of(Quantity::Adjustment, _) => Unit::Percent,
            _ => Unit::Ms,
        }
    }

    /// `None` for what is only shown, unless the user gives it a tolerance. `interval_ms` is the baseline's.
    pub fn tolerance(self, interval_ms: Option<f64>) -> Option<Tolerance> {
        let (tick, limits) =
            (interval_ms.unwrap_or(0.0), |relative, absolute| Some(Tolerance { relative, absolute }));
        match self {
            // Half of what "smooth" allows.
            Self::Figure(Figure::Speed) => limits(0.0, 0.005),
            Self::Figure(
                Figure::HitchShare
                | Figure::HitchTimeShare
                | Figure::FreezeShare
                | Figure::StallShare
                | Figure::LossShare,
            ) => limits(0.1, 0.0025),
            Self::Figure(Figure::Capacity) => limits(0.1, 0.0),
            Self::Figure(Figure::PacketsPerSecond | Figure::BytesPerSecond) => None,
            Self::LongestGap | Self::Of(Quantity::FrameInterval | Quantity::LinkWait, Statistic::Max) => {
                limits(3.0, 200.0)
            }
            Self::CommandDelay => limits(0.0, tick / 2.0),
            Self::Of(_, Statistic::Mean | Statistic::Min | Statistic::Max)
            | Self::Of(Quantity::Adjustment | Quantity::Drift, _) => None,
            Self::Of(Quantity::FrameInterval, Statistic::P50) => limits(0.05, 0.1),
            // A run that is making up lost time shifts these by 3%, and a display by a whole refresh.
            Self::Of(Quantity::FrameInterval | Quantity::TickInterval | Quantity::LinkWait, _) => {
                limits(0.1, 1.0)
            }
            Self::Of(Quantity::RoundTrip, _) => limits(0.1, 2.0),
            Self::Of(Quantity::CommandLatency, _) => limits(0.0, tick / 2.0),
            // These depend on the peers' phase, which is luck.
            Self::Of(Quantity::CommandRoundTrip, _) => limits(0.1, tick),
            Self::DriftSize => limits(0.5, tick),
        }
    }
}

pub fn tolerance_keys() -> Vec<String> {
    Measure::all().flat_map(Measure::tolerance_keys).collect()
}
