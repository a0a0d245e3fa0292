//! The columns that every row of the table of metrics has.

/// Declares an enum of metrics from entries of the form `Variant = "key" => row`, and a method `row` that returns each
/// metric's description. The key is the metric's name in JSON, in timing profiles and in `[tolerance]`, so it cannot
/// change once it is released.
macro_rules! metric_table {
    (
        $(#[$doc:meta])* $type:ident: $row_type:ty {
            $($(#[$each:meta])* $value:ident = $key:literal => $row:expr),+ $(,)?
        }
    ) => {
        $crate::model::settings::named!($(#[$doc])* $type { $($(#[$each])* $value = $key),+ });

        impl $type {
            /// Returns this metric's description, which includes its label, unit and default tolerance.
            pub fn row(self) -> &'static $row_type {
                match self {
                    $(Self::$value => &const { $row }),+
                }
            }
        }
    };
}
pub(super) use metric_table;

/// What a metric is counted in, which also decides how it is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    /// Milliseconds.
    #[default]
    Ms,
    /// A number that is already in percent.
    Percent,
    /// A part of a whole, from 0 to 1. It is printed as a percentage.
    Share,
    /// Game time divided by real time.
    Speed,
    /// A whole number of ticks.
    Ticks,
    /// A count or a rate, whose label says what is counted.
    Plain,
}

impl Unit {
    /// The symbol that follows a number in this unit. It is empty if there is none.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Ms => "ms",
            Self::Percent => "%",
            Self::Ticks => "ticks",
            Self::Share | Self::Speed | Self::Plain => "",
        }
    }
}

/// Which values of a metric are the good ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Better {
    Lower,
    Higher,
    /// The metric is signed, and both signs are equally bad.
    NearZero,
    /// The metric is a ratio that ought to be 1.
    NearOne,
}

impl Better {
    /// Converts a metric's value to a score that is higher the worse the value is.
    pub fn badness(self, value: f64) -> f64 {
        match self {
            Self::Lower => value,
            Self::Higher => -value,
            Self::NearZero => value.abs(),
            Self::NearOne => (value - 1.0).abs(),
        }
    }
}

/// How much worse a metric may get before `compare` calls it a regression, unless the user gives another tolerance. A
/// regression has to exceed both the relative and the absolute allowance.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// How much worse the metric may get, as a share of the baseline's value: 0.1 allows 10%.
    pub relative: f64,
    pub absolute: Margin,
}

/// The absolute part of a [`Tolerance`].
#[derive(Clone, Copy, Debug)]
pub enum Margin {
    /// An amount in the metric's own unit.
    Units(f64),
    /// A number of the baseline's tick intervals.
    Ticks(f64),
}

impl Tolerance {
    /// Creates a tolerance that lets a metric get worse by the share `relative` of the baseline's value, or by the
    /// amount `units` in the metric's own unit, whichever is larger.
    pub const fn units(relative: f64, units: f64) -> Self {
        Self { relative, absolute: Margin::Units(units) }
    }

    /// Creates a tolerance that lets a metric get worse by the share `relative` of the baseline's value, or by `ticks`
    /// of the baseline's tick intervals, whichever is larger.
    pub const fn ticks(relative: f64, ticks: f64) -> Self {
        Self { relative, absolute: Margin::Ticks(ticks) }
    }

    /// The default tolerance for the longest gap between frames or packets in a run. One long gap can happen by chance,
    /// so it must grow by more than both 300% and 200 ms to count as a regression.
    pub const LONGEST_GAP: Self = Self::units(3.0, 200.0);
}
