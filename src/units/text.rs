//! Quantities as people type them: `15ms`, `2,5 ms`, `1m30s`, `59.94Hz`, `1%`.
//!
//! An error says what is wrong with the text. The caller adds where it stood and what is allowed.

use super::{Interval, Share, Span};

/// Splits `2,5 ms` into 2.5 and `ms`.
fn number_and_unit(text: &str) -> Result<(f64, String), String> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && !"+-.,".contains(c)).unwrap_or(text.len());
    let (digits, unit) = text.split_at(end);
    if let Some((whole, rest)) = digits.split_once(',') {
        let whole = whole.trim_start_matches(['+', '-']);
        if rest.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
            let (point, none) = (digits.replace(',', "."), digits.replace(',', ""));
            return Err(format!("could mean {point} or {none}, so write one of those"));
        }
    }
    let number = digits.replace(',', ".").parse().map_err(|_| "is not a number".to_owned())?;
    Ok((number, unit.trim().to_lowercase()))
}

pub fn number(text: &str) -> Result<f64, String> {
    match number_and_unit(text)? {
        (number, unit) if unit.is_empty() => Ok(number),
        _ => Err("is not a plain number".into()),
    }
}

pub fn span(text: &str) -> Result<Span, String> {
    let (number, unit) = number_and_unit(text)?;
    let unit_ns = match unit.as_str() {
        "" if number == 0.0 => 0.0,
        "" => return Err("has no unit".into()),
        "ns" => 1.0,
        "us" | "µs" | "μs" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        _ => {
            return humantime::parse_duration(&text.trim().replace(',', ".").to_lowercase())
                .map(Span::from)
                .map_err(|_| "is not a time".into());
        }
    };
    Ok(Span((number * unit_ns).round() as i64))
}

pub fn interval(text: &str) -> Result<Interval, String> {
    match number_and_unit(text)? {
        (hz, unit) if unit == "hz" || unit == "fps" => Ok(Interval::from_hz(hz)),
        _ => span(text).map(Interval::from_span),
    }
}

pub fn share(text: &str) -> Result<Share, String> {
    match number_and_unit(text)? {
        (percent, _) if percent < 0.0 => Err("is out of range".into()),
        (percent, unit) if unit == "%" || (unit.is_empty() && percent == 0.0) => {
            Ok(Share::from_percent(percent))
        }
        _ => Err("has no % sign".into()),
    }
}

/// Text from a file or another device, safe to print: it cannot move the cursor, recolour a
/// terminal or reverse the line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Cut short after `most` characters, with dots in place of the rest.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// Whether more than `most` of these bytes are `marks`. A parser takes memory for each value, so what stands
/// between values is counted before it runs.
pub fn has_more_marks(text: &[u8], marks: &[u8], most: usize) -> bool {
    text.len() > most && text.iter().filter(|byte| marks.contains(byte)).nth(most).is_some()
}

pub const JSON_MARKS: &[u8] = b",:[{";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        for text in ["2.5ms", "2,5 ms", " 2500us ", "2500µs", "0,0025s", "2.5MS", "2,5\u{a0}ms"] {
            assert_eq!(span(text), Ok(Span::micros(2500)), "{text}");
        }
        assert_eq!(span("1m30s"), Ok(Span::secs(90)));
        assert_eq!(span("1,5h"), Ok(Span::secs(5400)));
        assert_eq!(span("0"), Ok(Span::ZERO));
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        assert!(span("1,000ms").unwrap_err().contains("1.000 or 1000"));
        for text in ["15", "", "ms", "1.2.3ms", "1e3ms", "NaN", "5 parsecs"] {
            assert!(span(text).is_err(), "{text}");
        }
        assert!(share("0.5").is_err());
        assert!(share("-1%").is_err());
    }

    #[test]
    fn rates_and_shares_keep_their_spelling() {
        for text in ["60Hz", "59.94Hz", "16.667ms", "10s"] {
            assert_eq!(interval(text).unwrap().to_string(), text);
        }
        assert_eq!(share("0,2 %").unwrap().to_string(), "0.2%");
    }

    #[test]
    fn escape_codes_are_shown_not_sent() {
        assert_eq!(printable("é\x1b[2J\n"), "é\\u{1b}[2J\\n");
    }
}
