//! Reads a line of ping's text. Every system and language has other words, and a script may put anything before them,
//! so a line is recognised by its shape.

use super::line::{Answer, Line, Probe, Totals};
use crate::tools::import::log::millis;
use crate::tools::import::stamp::leading_digits;
use crate::tools::import::table;
use std::net::IpAddr;

const SPACES: [char; 3] = [' ', '\t', '\u{a0}'];
const COLONS: [char; 2] = [':', '：'];

/// A number after `=` or `<`, as in `time=14 ms` or `Sent = 5`.
struct Value<'a> {
    /// The word before the sign.
    key: &'a str,
    /// Where the sign is in the line.
    at: usize,
    is_upper_bound: bool,
    /// Whether a space follows the sign, as it does only in the statistics.
    is_spaced: bool,
    number: &'a str,
    /// The text after the number, up to the next value's key.
    rest: &'a str,
}

/// Returns the length of the number at the start of `text`, with its fraction.
fn number_length(text: &str) -> usize {
    let whole = leading_digits(text);
    let fraction = text[whole..].strip_prefix(['.', ',']).map_or(0, leading_digits);
    if whole > 0 && fraction > 0 { whole + 1 + fraction } else { whole }
}

/// Splits `text` before its last word.
fn split_last_word(text: &str) -> (&str, &str) {
    let text = text.trim_end_matches(SPACES);
    text.rsplit_once([' ', '\t', '(']).unwrap_or(("", text))
}

fn values(line: &str) -> Vec<Value<'_>> {
    let value = |(at, sign): (usize, &str)| {
        let after = &line[at + 1..];
        let text = after.trim_start_matches(SPACES);
        let (number, rest) = text.split_at(number_length(text));
        (!number.is_empty()).then(|| Value {
            key: split_last_word(&line[..at]).1,
            at,
            is_upper_bound: sign == "<",
            is_spaced: text.len() < after.len(),
            number,
            rest: rest.split_once(['=', '<']).map_or(rest, |(before, _)| split_last_word(before).0),
        })
    };
    line.match_indices(['=', '<']).filter_map(value).collect()
}

impl Value<'_> {
    /// Whether this is a sequence number. Czech translates the key, and Georgian misspells it.
    fn is_sequence_number(&self) -> bool {
        let key = self.key.to_lowercase();
        key.ends_with("seq") || key.starts_with("icmp_") || key == "pořadí"
    }

    fn unit(&self) -> &str {
        self.rest.trim_start_matches(SPACES).split([' ', '\t', ',']).next().unwrap_or_default()
    }

    fn is_in_ms(&self) -> bool {
        self.unit().get(..2).is_some_and(|start| start.eq_ignore_ascii_case("ms")) || self.unit() == "mts"
    }

    /// Whether a translated unit follows. A code page may have garbled it, so any word that is not ASCII will do. After
    /// a line's first value, such a word may also begin an error message.
    fn has_a_foreign_unit(&self, is_first: bool) -> bool {
        let is_short = self.rest.trim().chars().count() <= 4;
        !self.unit().is_ascii()
            && !self.unit().starts_with(['(', '（'])
            && !self.is_sequence_number()
            && !self.key.eq_ignore_ascii_case("ttl")
            && (!is_first || is_short || !self.rest.starts_with(SPACES))
    }

    /// Returns the value as milliseconds. `<1ms` counts as 0, as in ping's own statistics.
    fn ms(&self) -> Option<f64> {
        let per_ms = if ["µs", "μs"].contains(&self.unit()) { 1e3 } else { 1.0 };
        if self.is_upper_bound { Some(0.0) } else { Some(table::number(self.number)? / per_ms) }
    }
}

/// Lists the IP addresses in `text`.
fn addresses(text: &str) -> impl DoubleEndedIterator<Item = String> {
    text.split(|c: char| !c.is_ascii_hexdigit() && !".:".contains(c)).filter(|run| run.len() > 2).filter_map(
        |run| {
            let readings = [run, run.strip_suffix([':', '.']).unwrap_or(run)];
            readings.iter().find_map(|text| text.parse::<IpAddr>().ok()).map(|address| address.to_string())
        },
    )
}

/// Reads a line about one probe: a reply, which has exactly one time, or any other line with a sequence number.
fn probe(line: &str, values: &[Value<'_>]) -> Option<Probe> {
    let mut times: Vec<_> = (0..values.len()).filter(|&index| values[index].is_in_ms()).collect();
    if times.is_empty() {
        times.extend((0..values.len()).filter(|&index| values[index].has_a_foreign_unit(index == 0)));
    }
    let time = times.first().copied().filter(|_| times.len() == 1);
    // On Unix the sequence number and the TTL come before the time, whatever they are called.
    let by_place = time.filter(|time| time + 1 == values.len()).and_then(|time| time.checked_sub(2));
    let by_place = by_place.filter(|&first| values[first + 1].key.eq_ignore_ascii_case("ttl"));
    let numbered =
        values.iter().find(|value| value.is_sequence_number()).or(by_place.map(|index| &values[index]));
    // The time-outs of macOS have no equals sign.
    let after_a_space = || line.split_once("icmp_seq ").map(|(_, rest)| &rest[..leading_digits(rest)]);
    let number = numbered.map(|value| value.number).or_else(after_a_space);
    let number = number.and_then(|digits| digits.parse::<u32>().ok()).map(i64::from);
    let Some(value) = time.map(|time| &values[time]).filter(|_| number.is_some() || line.contains(COLONS))
    else {
        let has_a_ttl = values.iter().any(|value| value.key.eq_ignore_ascii_case("ttl"));
        let answer = if has_a_ttl { Answer::Untimed } else { Answer::Missing };
        return (number.is_some() || has_a_ttl).then_some(Probe { host: None, number, answer });
    };
    // A remark follows a space. After a tab, `ping -R` says that the route is the same.
    let remark = value.rest.split_once(" (").or(value.rest.split_once('（')).map(|(_, remark)| remark);
    let remark = remark.filter(|remark| number.is_some() && !remark.contains(|c: char| c.is_ascii_digit()));
    let answer = match (value.ms().and_then(millis), remark) {
        (None, _) => Answer::Untimed,
        (Some(time), Some(remark)) if remark.starts_with("DUP") => Answer::Duplicate(time),
        (Some(time), Some(remark)) if !remark.contains("ADDRESS") => Answer::Marked(time),
        (Some(time), _) => Answer::Reply(time),
    };
    let host = addresses(&line[..numbered.unwrap_or(value).at]).next_back();
    Some(Probe { host, number, answer })
}

/// Reads a line of Windows' statistics: the counts of probes sent, received and lost, or the least, longest and mean
/// round trip. Italian has the third count on the next line.
fn windows_statistics(values: &[Value<'_>]) -> Option<Line> {
    let spaced: Vec<_> = values.iter().filter(|value| value.is_spaced).collect();
    let numbers = spaced.iter().map(|value| value.number.parse().ok()).collect::<Option<Vec<u64>>>()?;
    let end = spaced.last()?.rest.trim_matches([' ', ',', '\u{a0}']);
    let ends_in_a_unit = !end.is_empty() && !end.contains(['(', '%']);
    let totals =
        |sent, received| Line::Totals(None, Totals { counts_errors: true, ..Totals::new(sent, received) });
    match numbers[..] {
        [_, longest, _] if ends_in_a_unit => Some(Line::Longest(longest as f64)),
        [sent, received, lost] if received.checked_add(lost) == Some(sent) => Some(totals(sent, received)),
        [sent, received] if !ends_in_a_unit && received <= sent => Some(totals(sent, received)),
        _ => None,
    }
}

/// Reads the longest round trip from Unix's `min/avg/max = 1.0/2.0/3.0 ms`.
fn unix_longest(values: &[Value<'_>]) -> Option<f64> {
    let least = values.iter().find(|value| value.is_spaced && value.rest.starts_with('/'))?;
    let longest = least.rest.split('/').nth(2)?;
    table::number(&longest[..number_length(longest)])
}

/// Lists the numbers in `text` that are not part of a word or a date, each with the place where it ends.
fn numbers_in(text: &str) -> Vec<(&str, usize)> {
    let mut numbers = Vec::new();
    let mut at = 0;
    while let Some(skipped) = text[at..].find(|c: char| c.is_ascii_digit()) {
        let start = at + skipped;
        at = start + number_length(&text[start..]);
        if !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || "+-/:.".contains(c)) {
            numbers.push((&text[start..at], at));
        }
    }
    numbers
}

/// Reads Unix's count of the probes sent and received. Languages differ in the order of words and numbers, so these
/// are the first two neighbouring numbers that give the line's percentage of loss.
fn unix_totals(line: &str) -> Option<Totals> {
    let sign = line.rfind('%')?;
    let numbers = numbers_in(line);
    // Turkish puts the sign before its number.
    let touches_the_sign = |&(number, end): &(&str, usize)| {
        end - number.len() == sign + 1 || (end <= sign && line[end..sign].trim().is_empty())
    };
    let place = numbers.iter().position(touches_the_sign)?;
    let percent: f64 = numbers[place].0.replace(',', ".").parse().ok()?;
    let mut totals = numbers[..place].windows(2).find_map(|pair| {
        let (sent, received) = (pair[0].0.parse::<u64>().ok()?, pair[1].0.parse::<u64>().ok()?);
        let is_a_new_clause = line[pair[0].1..pair[1].1].contains(|c: char| c == ',' || !c.is_ascii());
        let lost = 100.0 * sent.checked_sub(received)? as f64 / sent as f64;
        (is_a_new_clause && (lost - percent).abs() <= 1.0).then_some(Totals::new(sent, received))
    })?;
    totals.length_ms = numbers.get(place + 1).and_then(|(ms, _)| ms.parse().ok());
    Some(totals)
}

/// Reads the opening line of Unix's ping, such as `PING name (address) 56(84) bytes of data.`
fn unix_banner(line: &str) -> Option<Line> {
    if let Some((_, target)) = line.split_once("--> ").filter(|_| line.contains("PING6")) {
        return Some(Line::Banner { name: None, address: addresses(target).next() });
    }
    let mut words = line.split(SPACES).skip_while(|word| !["PING", "ПІНГ"].contains(word));
    words.next()?;
    let name = words.next().and_then(|word| word.split('(').next());
    let target = line.split(')').next().unwrap_or(line);
    Some(Line::Banner { name: name.map(Into::into), address: addresses(target).next_back() })
}

/// Reads a line that ends in a colon. On Windows both the opening line and the heading of the statistics do, and only
/// the first has a number of its own, which is the packet's size.
fn windows_banner(line: &str) -> Line {
    let is_a_size = |word: &str| {
        let digits = leading_digits(word);
        (1..=5).contains(&digits) && !word[digits..].starts_with(|c: char| c.is_ascii())
    };
    if !line.split(SPACES).any(is_a_size) {
        return Line::Nothing;
    }
    let named = line.split_once(" [").and_then(|(before, after)| Some((before, addresses(after).next()?)));
    match named {
        Some((before, address)) => {
            Line::Banner { name: Some(split_last_word(before).1.into()), address: Some(address) }
        }
        None => Line::Banner { name: None, address: addresses(line).next() },
    }
}

/// Reads a line from which the time stamp has been removed.
pub(super) fn parse(line: &str) -> Line {
    let values = values(line);
    let is_statistics = values.iter().any(|value| value.is_spaced);
    if let Some(longest) = unix_longest(&values) {
        Line::Longest(longest)
    } else if let Some(statistics) = windows_statistics(&values) {
        statistics
    } else if let Some(probe) = probe(line, &values) {
        Line::Probe(probe)
    } else if let Some(totals) = unix_totals(line) {
        Line::Totals(None, totals)
    } else if let Some(banner) = unix_banner(line) {
        banner
    } else if line.ends_with("--") && line.contains("-- ") {
        Line::Heading(line.split(SPACES).map(Into::into).collect())
    } else if line.ends_with(COLONS) {
        windows_banner(line)
    } else {
        let has_words = line.contains(|c: char| c.is_ascii_alphabetic() || !c.is_ascii());
        let is_of_the_shell = line.ends_with("^C") || line.contains("Control-") || line.contains(":\\");
        if has_words && !is_of_the_shell && !is_statistics { Line::Other } else { Line::Nothing }
    }
}
