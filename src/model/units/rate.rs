//! The rate at which a link carries data.

use super::time::Span;
use std::fmt;
use std::num::NonZeroU64;

/// The rate at which a link carries data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rate {
    #[default]
    Unlimited,
    BitsPerSecond(NonZeroU64),
}

impl Rate {
    /// Makes a rate from kilobits a second. A rate that rounds to less than one bit a second stands for no limit.
    pub fn from_kbit(kbit_per_second: f64) -> Self {
        NonZeroU64::new((kbit_per_second * 1e3).round() as u64).map_or(Self::Unlimited, Self::BitsPerSecond)
    }

    /// The rate in kilobits a second, or `None` if there is no limit.
    pub fn kbit(self) -> Option<f64> {
        match self {
            Self::Unlimited => None,
            Self::BitsPerSecond(bits) => Some(bits.get() as f64 / 1e3),
        }
    }

    /// How long it takes to send `bytes` at this rate.
    pub fn time_to_send(self, bytes: usize) -> Span {
        match self {
            Self::Unlimited => Span::ZERO,
            Self::BitsPerSecond(bits) => Span((bytes as u64 * 8 * 1_000_000_000 / bits) as i64),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unlimited => out.write_str("none"),
            Self::BitsPerSecond(bits) if bits.get() >= 1_000_000 => {
                write!(out, "{}Mbit/s", bits.get() as f64 / 1e6)
            }
            Self::BitsPerSecond(bits) => write!(out, "{}kbit/s", bits.get() as f64 / 1e3),
        }
    }
}
