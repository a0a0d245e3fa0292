//! Serde support for the quantities that files store as text, such as `"15ms"`, `"60Hz"` and `"1%"`.

use super::interval::Interval;
use super::rate::Rate;
use super::share::Share;
use super::text;
use super::time::Span;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use std::fmt;

/// A [`Span`] that is serialised as text, such as `"15ms"`. A plain `Span` is serialised as nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextSpan(pub Span);

impl fmt::Display for TextSpan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Implements serde's traits for a type through its `Display` text and the given parser.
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
stored_as_text!(Interval, text::parse_interval);
stored_as_text!(Rate, text::parse_rate);
stored_as_text!(Share, text::share);
stored_as_text!(TextSpan, |written| text::parse_span(written).map(TextSpan));

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_span_reads_back_as_written(ns in 0..90_000_000_000_000_i64) {
            prop_assert_eq!(text::parse_span(&Span(ns).to_string()), Ok(Span(ns)));
        }
    }
}
