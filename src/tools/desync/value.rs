//! Decides whether two texts from state logs stand for exactly the same value.
//!
//! Whole numbers keep all their digits, and other numbers are compared by their bits as 64-bit floats. So `1.50` equals
//! `1,5`, and `0.0` does not equal `-0.0`.

use crate::tools::import::state_log::DecimalSign;

/// Whether two texts stand for the same value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    Same,
    Different,
    /// They do if a point or comma stands between thousands, and the log does not show whether it does.
    Ambiguous,
}

/// A number in a form that can be compared exactly: an integer, or the bits of an `f64`.
#[derive(Clone, Copy, PartialEq)]
enum Number {
    Whole(i128),
    Bits(u64),
}

/// Parses a number as a program would write it: decimal or `0x` hexadecimal, without thousands separators.
fn parse_plain(text: &str) -> Option<Number> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i128::from_str_radix(digits, 16).ok().map(Number::Whole);
    }
    let whole = text
        .split_once('.')
        .filter(|(_, zeros)| zeros.bytes().all(|digit| digit == b'0'))
        .map_or(text, |parts| parts.0);
    if whole.trim_start_matches(['-', '+']).bytes().all(|digit| digit.is_ascii_digit())
        && !(whole.starts_with('-') && whole[1..].bytes().all(|digit| digit == b'0'))
    {
        // A number too long for an `i128` is a hash, and is compared as text.
        return whole.parse().ok().map(Number::Whole);
    }
    let float: f64 = text.parse().ok()?;
    // A hash such as 12e4567 overflows or underflows a float, and must not equal every other hash that does.
    let digits = text.split(['e', 'E']).next().unwrap_or_default();
    let has_a_long_exponent = text[digits.len()..].bytes().filter(u8::is_ascii_digit).count() > 3;
    if has_a_long_exponent
        || ((float == 0.0 || float.is_infinite()) && digits.contains(|digit| ('1'..='9').contains(&digit)))
    {
        return None;
    }
    let is_whole = float.fract() == 0.0 && float.abs() < 1e38 && float.to_bits() != (-0.0_f64).to_bits();
    Some(if is_whole { Number::Whole(float as i128) } else { Number::Bits(float.to_bits()) })
}

/// Parses a number in both conventions: with a decimal point and commas between thousands, and the other way round.
fn localised_readings(text: &str) -> [Option<Number>; 2] {
    let text = text.replace('−', "-");
    [('.', ','), (',', '.')].map(|(decimal, thousands)| {
        let (whole, fraction) =
            text.split_once(decimal).map_or((&*text, None), |(whole, fraction)| (whole, Some(fraction)));
        let groups: Vec<_> =
            whole.split(|c: char| c == thousands || "'’".contains(c) || c.is_whitespace()).collect();
        let lead = groups[0].trim_start_matches(['-', '+']);
        let is_grouped = (1..=3).contains(&lead.len())
            && !lead.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        (groups.len() == 1 || is_grouped).then(|| {
            parse_plain(&format!(
                "{}{}",
                groups.concat(),
                fraction.map(|digits| format!(".{digits}")).unwrap_or_default()
            ))
        })?
    })
}

/// Returns `text` as a program would write it, if it is a number like `1.234` or `1,234` and `sign` says which it is.
fn resolved(text: &str, sign: DecimalSign) -> Option<String> {
    let [with_point, with_comma] = localised_readings(text);
    if with_point.is_none() || with_comma.is_none() || with_point == with_comma {
        return None;
    }
    match sign {
        DecimalSign::Point => Some(text.replace(',', "")),
        DecimalSign::Comma => Some(text.replace('.', "").replace(',', ".")),
        DecimalSign::LikelyPoint | DecimalSign::Unknown => None,
    }
}

/// Splits a vector such as `(0.5, 2.0)` or `(0,5, 2,0)` into its parts. Returns `None` for any other text.
fn parts_of_a_vector(text: &str) -> Option<Vec<&str>> {
    let inner = text.strip_prefix(['(', '[', '<'])?.strip_suffix([')', ']', '>'])?;
    inner.contains(", ").then(|| inner.split(", ").collect())
}

/// Compares two texts from logs that have the given decimal signs.
pub fn compare(texts: [&str; 2], signs: [DecimalSign; 2]) -> Match {
    if texts[0] == texts[1] {
        return Match::Same;
    }
    if let [Some(ours), Some(theirs)] = texts.map(parts_of_a_vector) {
        let is_same =
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| same(ours, theirs));
        return if is_same { Match::Same } else { Match::Different };
    }
    // Outside a table, `1,5` and `1,50` are more likely two places on a map than one number written in two ways.
    if signs == [DecimalSign::LikelyPoint; 2]
        && texts.iter().all(|text| text.contains(',') && !text.contains('.'))
    {
        return Match::Different;
    }
    let [a, b] = [0, 1].map(|side| resolved(texts[side], signs[side]).unwrap_or_else(|| texts[side].into()));
    let is_same_with_commas = |text: &str, sign: DecimalSign, other: &str| {
        sign == DecimalSign::Unknown
            && resolved(text, DecimalSign::Comma).is_some_and(|text| same(&text, other))
    };
    if same(&a, &b) {
        Match::Same
    } else if is_same_with_commas(&a, signs[0], &b) || is_same_with_commas(&b, signs[1], &a) {
        Match::Ambiguous
    } else {
        Match::Different
    }
}

/// Whether two texts stand for the same value. The format of a number does not matter, nor does the case of a boolean
/// or a hexadecimal hash.
fn same(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    // Two plain numbers are compared as they stand, so 1.234 is not taken for 1234 with a thousands separator.
    if let Some((a, b)) = parse_plain(a).zip(parse_plain(b)) {
        return a == b;
    }
    let is_caseless = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_hexdigit()) && text.len() >= 8
            || ["true", "false"].contains(&&*text.to_lowercase())
    };
    let readings = |text: &str| {
        parse_plain(text).map_or_else(|| localised_readings(text), |number| [Some(number), None])
    };
    (a.eq_ignore_ascii_case(b) && is_caseless(a))
        || readings(a).iter().flatten().any(|&number| readings(b).contains(&Some(number)))
}

/// Whether `text` looks like a long whole number that a spreadsheet has rounded.
pub fn may_be_rounded(text: &str) -> bool {
    text.contains("E+")
        || (text.len() > 15 && text.ends_with("000") && text.bytes().all(|digit| digit.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn only_spelling_is_forgiven() {
        for (a, b) in [
            ("1.5", "1,50"),
            ("3", "3.0"),
            ("1e3", "1000"),
            ("1234.5", "1.234,5"),
            ("1234567", "1,234,567"),
            ("255", "0xFF"),
            ("0.1", "0.10000000000000001"),
            ("NaN", "nan"),
            ("true", "TRUE"),
            ("DEADBEEF", "deadbeef"),
            ("-0.0", "-0"),
            ("1e-7", "1,0E-07"),
        ] {
            assert!(same(a, b) && same(b, a), "{a} {b}");
        }
        for (a, b) in [
            ("9007199254740993", "9007199254740992"),
            ("18446744073709551615", "18446744073709551614"),
            ("9007199254740993", "9007199254740992.0"),
            ("0.1", "0.10000000000000002"),
            ("0.0", "-0.0"),
            ("0", ""),
            ("1.234", "1234"),
            ("12e4567", "13e4567"),
            ("0e123456", "0e654321"),
            ("1e-999", "2e-999"),
            ("bad", "BAD"),
            ("nan", "-nan"),
            ("1,5", "15"),
            ("0,125", "125"),
            ("1234567890123456789012345678901234567890123", "1234567890123456789012345678901234567890124"),
        ] {
            assert!(!same(a, b) && !same(b, a), "{a} {b}");
        }
    }
}
