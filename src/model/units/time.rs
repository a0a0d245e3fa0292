//! Instants and lengths of time, in whole nanoseconds.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};
use std::time::Duration;

/// A signed length of time in nanoseconds. Arithmetic saturates, because captures and datagrams
/// are outside input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub i64);

/// An instant, as nanoseconds since the run began on one particular clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Span {
    pub const ZERO: Self = Self(0);
    /// A year of 365 days, which is also the longest that a run may last.
    pub const YEAR: Self = Self::secs(365 * 86_400);

    pub const fn micros(count: i64) -> Self {
        Self(count.saturating_mul(1_000))
    }

    pub const fn millis(count: i64) -> Self {
        Self(count.saturating_mul(1_000_000))
    }

    pub const fn secs(count: i64) -> Self {
        Self(count.saturating_mul(1_000_000_000))
    }

    pub fn as_micros(self) -> i64 {
        self.0.div_euclid(1_000)
    }

    pub fn as_ms(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    /// Multiplies this span by `factor`, and rounds to the nearest nanosecond.
    pub fn scaled(self, factor: f64) -> Self {
        // This gives the same result as `f64::round`, which on x86-64 is a call into the maths library. Every packet and
        // tick of a simulation comes through here several times.
        let product = self.0 as f64 * factor;
        Self((product + 0.5_f64.next_down().copysign(product)) as i64)
    }

    /// Returns this span as a fraction of `whole`, or `None` if `whole` is not positive.
    pub fn share_of(self, whole: Self) -> Option<f64> {
        (whole > Self::ZERO).then(|| self.0 as f64 / whole.0 as f64)
    }

    /// Converts this span to a `Duration`. A negative span becomes zero.
    pub fn to_duration(self) -> Duration {
        Duration::from_nanos(self.0.max(0) as u64)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX))
    }
}

impl Time {
    pub const ZERO: Self = Self(0);
    /// An instant later than any other, used as the deadline of something that will not happen.
    pub const NEVER: Self = Self(i64::MAX);

    /// Returns the instant that is `span` after the start of the run.
    pub fn after_start(span: Span) -> Self {
        Self(span.0)
    }

    /// Returns the time from the start of the run to this instant.
    pub fn since_start(self) -> Span {
        Span(self.0)
    }

    pub fn as_secs(self) -> f64 {
        self.since_start().as_secs()
    }
}

/// Implements an arithmetic operator with saturation in place of overflow.
macro_rules! saturating {
    ($trait:ident $method:ident $op:ident: $left:ty, $right:ty => $out:ident) => {
        impl $trait<$right> for $left {
            type Output = $out;
            fn $method(self, other: $right) -> $out {
                $out(self.0.$op(other.0))
            }
        }
    };
}
saturating!(Add add saturating_add: Span, Span => Span);
saturating!(Sub sub saturating_sub: Span, Span => Span);
saturating!(Add add saturating_add: Time, Span => Time);
saturating!(Sub sub saturating_sub: Time, Span => Time);
saturating!(Sub sub saturating_sub: Time, Time => Span);

impl AddAssign for Span {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Span {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Neg for Span {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl Mul<i64> for Span {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl Div<i64> for Span {
    type Output = Self;
    fn div(self, divisor: i64) -> Self {
        Self(self.0 / divisor)
    }
}

/// Writes the span without rounding, in the form that a profile uses, such as `2.5ms` or `10s`.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 % 1_000_000_000 == 0 {
            return write!(out, "{}s", self.0 / 1_000_000_000);
        }
        let sign = if self.0 < 0 { "-" } else { "" };
        let nanos = self.0.unsigned_abs();
        let digits = format!("{}.{:06}", nanos / 1_000_000, nanos % 1_000_000);
        write!(out, "{sign}{}ms", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn scaling_rounds_to_the_nearest_nanosecond(
            ns in prop_oneof![-9..9_i64, any::<i64>()],
            factor in prop_oneof![Just(0.5), Just(0.5_f64.next_down()), -3.0..3.0, any::<f64>()],
        ) {
            // MinGW's own `round` is wrong just below a half, so libm's is the reference.
            prop_assert_eq!(Span(ns).scaled(factor).0, libm::round(ns as f64 * factor) as i64);
        }
    }
}
