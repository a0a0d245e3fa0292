//! The quantities that everything else is counted in.

pub mod text;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};
use std::time::Duration;

/// A step of the game, from 0.
pub type Tick = u64;

/// A peer's place in the profile. The host is 0.
pub type PeerId = usize;
pub const HOST: PeerId = 0;
pub const MAX_PEERS: usize = 8;

/// A signed length of time in nanoseconds. Arithmetic saturates, because captures and datagrams
/// are outside input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub i64);

/// Nanoseconds since the run began, on one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Span {
    pub const ZERO: Self = Self(0);
    /// The longest run.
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

    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as i64)
    }

    /// This as a share of `whole`, if there is one.
    pub fn share_of(self, whole: Self) -> Option<f64> {
        (whole > Self::ZERO).then(|| self.0 as f64 / whole.0 as f64)
    }

    /// A negative span becomes zero.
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
    pub const NEVER: Self = Self(i64::MAX);

    pub fn after_start(span: Span) -> Self {
        Self(span.0)
    }

    pub fn since_start(self) -> Span {
        Span(self.0)
    }

    pub fn as_secs(self) -> f64 {
        self.since_start().as_secs()
    }
}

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

/// A sum of intervals in 2^-32 ns, so that 24 hours of them are off by less than a nanosecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exact(i128);

impl Exact {
    /// A 256th of a nanosecond: more than the rounding of a day's intervals, and less than any true difference.
    const TOLERANCE: i128 = 1 << 24;

    /// As the exact fractions would compare.
    pub fn is_at_most(self, other: Self) -> bool {
        self.0 <= other.0 + Self::TOLERANCE
    }

    /// How many whole `parts` fit in this, as the exact fractions would have it.
    pub fn holds(self, part: Self) -> u64 {
        ((self.0 + Self::TOLERANCE) / part.0.max(1)).max(0) as u64
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as i128)
    }

    pub fn rounded(self) -> Span {
        Span(((self.0 + (1 << 31)) >> 32).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    pub fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count.into()).min(i128::from(i64::MAX) << 32))
    }
}

impl From<Span> for Exact {
    fn from(span: Span) -> Self {
        Self(i128::from(span.0) << 32)
    }
}

impl AddAssign for Exact {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// The nominal length of a tick or a display refresh. It remembers whether it was given as a time
/// or as a rate, since 60 Hz is no whole number of nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    exact: Exact,
    microhertz: Option<i64>,
}

impl Interval {
    pub fn from_span(span: Span) -> Self {
        Self { exact: span.into(), microhertz: None }
    }

    pub fn from_hz(hz: f64) -> Self {
        let microhertz = ((hz * 1e6).round() as i64).max(1);
        let divisor = i128::from(microhertz);
        let exact = Exact(((1_000_000_000_000_000 << 32) + divisor / 2) / divisor);
        Self { exact, microhertz: Some(microhertz) }
    }

    /// The shortest usual interval that is a whole number of refreshes of this display.
    pub fn kept_evenly_at(refresh_hz: f64) -> Self {
        Self::from_hz(refresh_hz / (refresh_hz / 75.0).ceil())
    }

    pub fn exact(self) -> Exact {
        self.exact
    }

    pub fn span(self) -> Span {
        self.exact.rounded()
    }

    pub fn hz(self) -> f64 {
        self.microhertz.map_or_else(|| 1.0 / self.span().as_secs(), |microhertz| microhertz as f64 / 1e6)
    }

    pub fn is_rate(self) -> bool {
        self.microhertz.is_some()
    }

    /// A gap between ticks that is longer than this is a hitch.
    pub fn hitch_threshold(self) -> Span {
        self.span() * 3 / 2 + Span::millis(1)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_rate() { write!(out, "{}Hz", self.hz()) } else { self.span().fmt(out) }
    }
}

/// Exact, and as a profile spells it.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 % 1_000_000_000 == 0 {
            return write!(out, "{}s", self.0 / 1_000_000_000);
        }
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs());
        let digits = format!("{}.{:06}", size / 1_000_000, size % 1_000_000);
        write!(out, "{sign}{}ms", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// A part of a whole, in billionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(u64);

impl Share {
    pub fn from_percent(percent: f64) -> Self {
        Self((percent * 1e7).round() as u64)
    }

    pub fn percent(self) -> f64 {
        self.0 as f64 / 1e7
    }

    pub fn fraction(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}%", self.percent())
    }
}

/// A span that is stored as text, such as `"15ms"`, where `Span` is stored as nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spelt(pub Span);

impl fmt::Display for Spelt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

macro_rules! stored_as_text {
    ($type:ty, $parse:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $parse(&String::deserialize(input)?).map_err(D::Error::custom)
            }
        }
    };
}
stored_as_text!(Interval, text::interval);
stored_as_text!(Share, text::share);
stored_as_text!(Spelt, |spelt| text::span(spelt).map(Spelt));

/// A clock that runs fast or slow by a known amount.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Skew {
    pub ppm: f64,
}

impl Skew {
    /// What the skewed clock shows at `true_time`.
    pub fn shown_at(self, true_time: Time) -> Time {
        if self.ppm == 0.0 || true_time == Time::NEVER {
            return true_time;
        }
        true_time + true_time.since_start().scaled(self.ppm / 1e6)
    }

    /// The true time at which the skewed clock has reached `shown`.
    pub fn reaches(self, shown: Time) -> Time {
        if self.ppm == 0.0 || shown == Time::NEVER {
            return shown;
        }
        let guess = shown - shown.since_start().scaled(self.ppm / (1e6 + self.ppm));
        (-1..2)
            .map(|ns| guess + Span(ns))
            .find(|&time| self.shown_at(time) >= shown)
            .unwrap_or(guess + Span(2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_day_at_60_hz_is_a_day() {
        let interval = Interval::from_hz(60.0);
        assert_eq!(interval.exact().times(60 * 86_400).rounded(), Span::secs(86_400));
        assert_ne!(interval.exact(), Interval::from_span(Span(16_666_667)).exact());
    }

    proptest! {
        #[test]
        fn a_skewed_clock_has_reached_a_deadline_when_we_say(ppm in -1e5..1e5, ns in 0..90_000_000_000_000_i64) {
            let skew = Skew { ppm };
            let late = skew.shown_at(skew.reaches(Time(ns))) - Time(ns);
            prop_assert!((0..=2).contains(&late.0));
        }

        #[test]
        fn a_span_reads_back_as_written(ns in 0..90_000_000_000_000_i64) {
            prop_assert_eq!(text::span(&Span(ns).to_string()), Ok(Span(ns)));
        }
    }
}
