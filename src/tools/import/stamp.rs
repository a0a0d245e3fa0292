//! Finds the time stamps that shells, loggers and scripts put on a log's lines.

use std::ops::Range;

/// The furthest into a line that its time stamp may begin. That leaves room for a date in words.
const MAX_DATE_BYTES: usize = 40;
const HALF_A_DAY_SECONDS: f64 = 43_200.0;

/// Returns how many bytes at the start of `text` are digits.
pub(super) fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Reads a time of day whose first colon is at `colon`. Returns its place in `text`, and the seconds since midnight.
fn time_of_day_at(text: &str, colon: usize) -> Option<(Range<usize>, f64)> {
    let hour_digits = text[..colon].bytes().rev().take_while(u8::is_ascii_digit).count();
    let start = colon - hour_digits;
    let rest = &text[colon + 1..];
    let is_shaped = (1..=2).contains(&hour_digits)
        && leading_digits(rest) == 2
        && rest[2..].strip_prefix(':').is_some_and(|seconds| leading_digits(seconds) == 2);
    if !is_shaped {
        return None;
    }
    let mut end = colon + 6;
    let part = |range: Range<usize>| text[range].parse::<f64>().ok();
    let mut seconds =
        part(start..colon)? * 3_600.0 + part(colon + 1..colon + 3)? * 60.0 + part(colon + 4..end)?;
    let fraction_digits = text[end..].strip_prefix(['.', ',', ':']).map_or(0, leading_digits);
    if fraction_digits > 0 && (fraction_digits == 3 || !text[end..].starts_with(':')) {
        seconds += format!("0.{}", &text[end + 1..end + 1 + fraction_digits]).parse::<f64>().ok()?;
        end += 1 + fraction_digits;
    }
    // An IPv6 address can hold the same shape, with more groups on either side.
    let is_of_an_address = |c: char| c.is_ascii_hexdigit() || c == ':';
    let goes_on = text[end..].strip_prefix(':').is_some_and(|more| more.starts_with(is_of_an_address));
    (!text[..start].ends_with(is_of_an_address) && !goes_on).then_some((start..end, seconds))
}

/// Finds the first time of day in `text`, such as `9:05:01.25`. Returns its place, and the seconds since midnight.
pub fn time_of_day(text: &str) -> Option<(Range<usize>, f64)> {
    text.match_indices(':').find_map(|(colon, _)| time_of_day_at(text, colon))
}

/// Reads a time since 1970, in seconds or milliseconds, at the start of a line. Returns where it ends, and the seconds.
fn unix_time(line: &str) -> Option<(usize, f64)> {
    let text = line.trim_start_matches(['[', ' ']);
    let per_second = match leading_digits(text) {
        9 | 10 => 1.0,
        13 => 1e3,
        _ => return None,
    };
    let length = text.find(|c: char| !c.is_ascii_digit() && !".,".contains(c)).unwrap_or(text.len());
    let number: f64 = text[..length].trim_end_matches(',').replace(',', ".").parse().ok()?;
    let is_a_count = line[line.len() - text.len() + length..].starts_with(" packets");
    (!is_a_count).then_some((line.len() - text.len() + length, number / per_second))
}

/// Reads the seconds since a program began, such as `16.278`, at the start of a line. Returns where they end, and their
/// number.
fn running_time(line: &str) -> Option<(usize, f64)> {
    let text = line.trim_start_matches(['[', ' ']);
    let whole = leading_digits(text);
    let fraction = leading_digits(text[whole..].strip_prefix('.')?);
    let (number, rest) = text.split_at(whole + 1 + fraction);
    let is_a_stamp = whole > 0 && [3, 6].contains(&fraction) && rest.starts_with([' ', ']']);
    Some((line.len() - rest.len(), number.parse().ok()?)).filter(|_| is_a_stamp)
}

/// Removes what is left of a time stamp after its time of day: AM or PM, a time zone, a year and punctuation.
fn without_the_end_of_a_stamp(text: &str) -> &str {
    let mut rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || "Z+-:])>|,".contains(c));
    let mut follows_a_zone = false;
    while let Some(after_space) = rest.strip_prefix([' ', '\t']) {
        let word = after_space.split([' ', '\t']).next().unwrap_or_default();
        let core = word.trim_end_matches([':', ']', ')', ',']);
        let is_a_zone = (2..=4).contains(&core.len())
            && core.bytes().all(|byte| byte.is_ascii_uppercase())
            && core != "PING";
        let is_a_year = follows_a_zone && core.len() == 4 && core.starts_with("20");
        if !(is_a_zone || is_a_year || ["-", "|", ":", ">"].contains(&word)) {
            return after_space;
        }
        follows_a_zone = is_a_zone;
        rest = &after_space[word.len()..];
    }
    rest
}

/// Removes the label that Android's logcat puts after the time: `123 456 I Tag  : `, or `I/Tag  ( 123): `.
fn without_logcats_label(text: &str) -> Option<&str> {
    let from_level = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    let has_ids = text[..text.len() - from_level.len()].split_whitespace().count() == 2;
    let after_level = from_level.strip_prefix(['V', 'D', 'I', 'W', 'E', 'F'])?;
    let (tag, message) = after_level.split_once(": ")?;
    let is_a_label = if has_ids { tag.starts_with(' ') } else { tag.starts_with('/') && tag.ends_with(')') };
    is_a_label.then_some(message)
}

/// Splits a line into its time stamp in seconds, if it has one, and the text that follows a stamp at its start.
pub(super) fn split_stamp(line: &str) -> (Option<f64>, &str) {
    if let Some((end, seconds)) = unix_time(line).or_else(|| running_time(line)) {
        return (Some(seconds), without_the_end_of_a_stamp(&line[end..]));
    }
    let Some((place, seconds)) = time_of_day(line) else { return (None, line) };
    let before = line[..place.start].trim_end();
    let is_after_the_message =
        before.len() > MAX_DATE_BYTES || before.contains('=') || before.ends_with(['.', '。']);
    if is_after_the_message {
        return (Some(seconds), line);
    }
    let rest = &line[place.end..];
    (Some(seconds), without_logcats_label(rest).unwrap_or_else(|| without_the_end_of_a_stamp(rest)))
}

/// Returns the seconds from one time stamp to the next, also across midnight, or noon on a 12-hour clock.
pub(super) fn seconds_between(earlier: f64, later: f64) -> f64 {
    let step = later - earlier;
    let has_wrapped = step < -3_600.0 && earlier <= 2.0 * HALF_A_DAY_SECONDS;
    if has_wrapped { step.rem_euclid(HALF_A_DAY_SECONDS) } else { step }
}
