//! Whether two spellings are of exactly the same value. Whole numbers keep all their digits, and other numbers
//! are compared by the bits of a 64-bit float, so `1.50` is `1,5` and `0.0` is not `-0.0`.

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Whole(i128),
    Bits(u64),
}

fn plain(text: &str) -> Option<Number> {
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
        // One that is too long for this is a hash, and is compared as text.
        return whole.parse().ok().map(Number::Whole);
    }
    let float: f64 = text.parse().ok()?;
    // A hash such as 12e4567 is beyond a float, and must not equal every other such.
    let digits = text.split(['e', 'E']).next().unwrap_or_default();
    if (float == 0.0 || float.is_infinite()) && digits.contains(|digit| ('1'..='9').contains(&digit)) {
        return None;
    }
    let is_whole = float.fract() == 0.0 && float.abs() < 1e38 && float.to_bits() != (-0.0_f64).to_bits();
    Some(if is_whole { Number::Whole(float as i128) } else { Number::Bits(float.to_bits()) })
}

/// What it can mean: with a point or a comma for its decimal sign, and the other between thousands.
fn readings(text: &str) -> [Option<Number>; 2] {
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
            plain(&format!(
                "{}{}",
                groups.concat(),
                fraction.map(|digits| format!(".{digits}")).unwrap_or_default()
            ))
        })?
    })
}

pub fn same(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    // What plainly is a number is not also read as 1.234 for 1234, unless the other has a comma.
    if let Some((a, b)) = plain(a).zip(plain(b)) {
        return a == b;
    }
    let is_caseless = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_hexdigit()) && text.len() >= 8
            || ["true", "false"].contains(&&*text.to_lowercase())
    };
    let of = |text: &str| plain(text).map_or_else(|| readings(text), |number| [Some(number), None]);
    (a.eq_ignore_ascii_case(b) && is_caseless(a))
        || of(a).iter().flatten().any(|&number| of(b).contains(&Some(number)))
}

/// Whether it looks like a long whole number that a spreadsheet has rounded.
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
