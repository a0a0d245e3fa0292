//! Parses quantities as people type them: `15ms`, `2,5 ms`, `1m30s`, `59.94Hz`, `1%`.
//!
//! An error says only what is wrong with the text. The caller adds where the text came from, and what is allowed.

use crate::model::units::{Interval, Rate, Share, Span};

/// Why a text could not be parsed as a quantity. The message is written to be printed after the text, as in `"15" has
/// no unit`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// The comma in a number such as `1,000` could be a decimal comma or a thousands separator.
    #[error("could mean {as_decimal} or {as_thousands}, so write one of those")]
    AmbiguousComma { as_decimal: String, as_thousands: String },
    #[error("is not a number")]
    NotANumber,
    /// A number that takes no unit is followed by other text.
    #[error("is not a plain number")]
    UnexpectedUnit,
    #[error("has no unit")]
    MissingUnit,
    #[error("is not a time")]
    NotATime,
    #[error("is out of range")]
    NegativeShare,
    #[error("is not a rate in bits a second")]
    NotARate,
    #[error("has no % sign")]
    MissingPercentSign,
}

/// Splits a text such as `2,5 ms` into its number, 2.5, and its unit in lower case, `ms`.
fn number_and_unit(text: &str) -> Result<(f64, String), QuantityError> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && !"+-.,".contains(c)).unwrap_or(text.len());
    let (digits, unit) = text.split_at(end);
    if let Some((whole, rest)) = digits.split_once(',') {
        let whole = whole.trim_start_matches(['+', '-']);
        if rest.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
            return Err(QuantityError::AmbiguousComma {
                as_decimal: digits.replace(',', "."),
                as_thousands: digits.replace(',', ""),
            });
        }
    }
    let number = digits.replace(',', ".").parse().map_err(|_| QuantityError::NotANumber)?;
    Ok((number, unit.trim().to_lowercase()))
}

/// Parses a number that has no unit. A decimal comma is accepted.
pub fn number(text: &str) -> Result<f64, QuantityError> {
    match number_and_unit(text)? {
        (number, unit) if unit.is_empty() => Ok(number),
        _ => Err(QuantityError::UnexpectedUnit),
    }
}

/// Parses a length of time, such as `15ms` or `1m30s`. Only zero may be written without a unit.
pub fn parse_span(text: &str) -> Result<Span, QuantityError> {
    let (number, unit) = number_and_unit(text)?;
    let unit_ns = match unit.as_str() {
        "" if number == 0.0 => 0.0,
        "" => return Err(QuantityError::MissingUnit),
        "ns" => 1.0,
        "us" | "µs" | "μs" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        _ => {
            return humantime::parse_duration(&text.trim().replace(',', ".").to_lowercase())
                .map(Span::from)
                .map_err(|_| QuantityError::NotATime);
        }
    };
    Ok(Span((number * unit_ns).round() as i64))
}

/// Parses an interval, given either as a time or as a rate in `Hz` or `fps`.
pub fn parse_interval(text: &str) -> Result<Interval, QuantityError> {
    match number_and_unit(text)? {
        (hz, unit) if unit == "hz" || unit == "fps" => Ok(Interval::from_hz(hz)),
        _ => parse_span(text).map(Interval::from_span),
    }
}

/// Parses a link's rate, such as `256kbit/s` or `2 Mbps`, or `none` for no limit. A unit such as `kb/s` is refused,
/// since people write it for both bits and bytes.
pub fn parse_rate(text: &str) -> Result<Rate, QuantityError> {
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Rate::Unlimited);
    }
    let (number, unit) = number_and_unit(text)?;
    let kbit = match unit.trim_end_matches("/s") {
        "" => return Err(QuantityError::MissingUnit),
        _ if text.contains("Bps") => return Err(QuantityError::NotARate),
        "bit" | "bps" => number / 1e3,
        "kbit" | "kbps" => number,
        "mbit" | "mbps" => number * 1e3,
        "gbit" | "gbps" => number * 1e6,
        _ => return Err(QuantityError::NotARate),
    };
    Some(Rate::from_kbit(kbit)).filter(|&rate| rate != Rate::Unlimited).ok_or(QuantityError::NotARate)
}

/// Parses a percentage, such as `1.5%`. Only zero may be written without the % sign.
pub fn share(text: &str) -> Result<Share, QuantityError> {
    match number_and_unit(text)? {
        (percent, _) if percent < 0.0 => Err(QuantityError::NegativeShare),
        (percent, unit) if unit == "%" || (unit.is_empty() && percent == 0.0) => {
            Ok(Share::from_percent(percent))
        }
        _ => Err(QuantityError::MissingPercentSign),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        for text in ["2.5ms", "2,5 ms", " 2500us ", "2500µs", "0,0025s", "2.5MS", "2,5\u{a0}ms"] {
            assert_eq!(parse_span(text), Ok(Span::micros(2500)), "{text}");
        }
        assert_eq!(parse_span("1m30s"), Ok(Span::secs(90)));
        assert_eq!(parse_span("1,5h"), Ok(Span::secs(5400)));
        assert_eq!(parse_span("0"), Ok(Span::ZERO));
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        assert!(parse_span("1,000ms").unwrap_err().to_string().contains("1.000 or 1000"));
        for text in ["15", "", "ms", "1.2.3ms", "1e3ms", "NaN", "5 parsecs"] {
            assert!(parse_span(text).is_err(), "{text}");
        }
        assert_eq!(share("0.5"), Err(QuantityError::MissingPercentSign));
        assert_eq!(share("-1%"), Err(QuantityError::NegativeShare));
    }

    #[test]
    fn a_links_rate_is_in_bits_and_never_in_bytes() {
        for text in ["1500kbit/s", "1,5 Mbit/s", "1.5Mbps", "1500 kbit", "1500000bps"] {
            assert_eq!(parse_rate(text).unwrap().to_string(), "1.5Mbit/s", "{text}");
        }
        assert_eq!(parse_rate("None"), Ok(Rate::Unlimited));
        for text in ["256", "32kB/s", "32kb/s", "32KBps", "0kbit/s", "-1kbit/s", "fast"] {
            assert!(parse_rate(text).is_err(), "{text}");
        }
    }

    #[test]
    fn rates_and_shares_keep_their_spelling() {
        for text in ["60Hz", "59.94Hz", "16.667ms", "10s"] {
            assert_eq!(parse_interval(text).unwrap().to_string(), text);
        }
        assert_eq!(share("0,2 %").unwrap().to_string(), "0.2%");
    }
}
