//! Finds the tick in a line of text.

use super::pairs::{LineFields, is_a_value, is_hex, line_fields};
use crate::model::units::Tick;
use crate::tools::import::stamp::{leading_digits, split_stamp};
use regex_lite::Regex;

/// A way to find the tick in a line.
#[derive(Clone)]
pub(super) enum Finder {
    /// The tick follows this word, as in `frame 12` or `tick=12`.
    Named(String),
    /// The tick comes first and has no name, as in `12:aa11`. Its values follow a colon, or any separator if
    /// `needs_a_colon` is false.
    Leading { needs_a_colon: bool },
    /// The user's pattern, whose group with this index is the tick.
    Pattern(Regex, usize),
}

/// A line in which the tick was found.
pub(super) struct Found<'a> {
    /// The text before the tick and its name.
    pub(super) before: &'a str,
    pub(super) digits: &'a str,
    pub(super) fields: LineFields,
}

impl Found<'_> {
    /// Parses the tick. Returns `None` if it is no number.
    pub(super) fn tick(&self, is_hex: bool) -> Option<Tick> {
        let prefixed = self.digits.strip_prefix("0x").or(self.digits.strip_prefix("0X"));
        let number = match prefixed.or(is_hex.then_some(self.digits)) {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => self.digits.parse().ok().or_else(|| self.digits.replace(',', "").parse().ok()),
        };
        number.map(Tick)
    }
}

pub(super) fn is_of_a_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Splits the text after a name into a whole number that may be a tick, and the rest.
pub(super) fn number_after_a_name(text: &str) -> Option<(&str, &str)> {
    let start = text.bytes().position(|byte| !b" \t\"'=:#[(".contains(&byte)).filter(|&start| start > 0)?;
    let (signs, text) = text.split_at(start);
    let mut length = text.bytes().take_while(|&byte| is_of_a_name(byte)).count();
    while text[length..].strip_prefix(',').is_some_and(|group| leading_digits(group) == 3)
        && length % 4 != 0
        && leading_digits(text) <= 3
    {
        length += 4;
    }
    let (number, rest) = text.split_at(length);
    let is_a_number = number.contains(',') || is_hex(number);
    let is_a_word = !signs.contains(['=', ':']) && !number.bytes().any(|byte| byte.is_ascii_digit());
    let has_a_fraction = rest.strip_prefix('.').is_some_and(|fraction| leading_digits(fraction) > 0);
    (is_a_number && !is_a_word && !has_a_fraction).then_some((number, rest))
}

fn find_named<'a>(name: &str, line: &'a str) -> Option<Found<'a>> {
    let bytes = line.as_bytes();
    let first = name.bytes().next()?;
    let is_the_name = |&at: &usize| {
        bytes[at].eq_ignore_ascii_case(&first)
            && bytes.get(at..at + name.len()).is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes()))
            && (at == 0 || !(is_of_a_name(bytes[at - 1]) || bytes[at - 1] == b'.'))
    };
    (0..bytes.len()).filter(is_the_name).find_map(|at| {
        let (digits, after) = number_after_a_name(&line[at + name.len()..])?;
        Some(Found { before: &line[..at], digits, fields: line_fields(&line[..at], after) })
    })
}

/// Reads `text` as a tick without a name and its values.
fn leading_tick(text: &str, needs_a_colon: bool) -> Option<Found<'_>> {
    let (digits, rest) = text.split_at(leading_digits(text));
    let after_sign = rest.trim_start_matches(' ').strip_prefix([':', '=']);
    let after = after_sign.or(rest.strip_prefix([' ', '\t', ',', ';', '|']).filter(|_| !needs_a_colon))?;
    let fields = line_fields("", after);
    let mut words = after.split([' ', '\t', ',', ';', '|']).filter(|word| !word.is_empty());
    let has_names = after_sign.is_some() && !fields.may_be_prose && after.contains('=');
    let is_state = has_names || words.all(|word| is_hex(word) || (is_a_value(word) && !word.contains(':')));
    (!digits.is_empty() && is_state && !fields.fields.is_empty()).then_some(Found {
        before: "",
        digits,
        fields,
    })
}

fn find_leading(line: &str, needs_a_colon: bool) -> Option<Found<'_>> {
    let text = split_stamp(line).1.trim_ascii();
    // Any label may stand before `tick:hash` as one word.
    let last_word = || text.rsplit([' ', '\t']).next();
    leading_tick(text, needs_a_colon).or_else(|| leading_tick(last_word()?, true))
}

fn find_pattern<'a>(pattern: &Regex, tick_group: usize, line: &'a str) -> Option<Found<'a>> {
    let groups = pattern.captures(line)?;
    let whole = groups.get(0)?;
    let others = pattern.capture_names().enumerate().skip(1).filter(|&(group, _)| group != tick_group);
    let fields = others.enumerate().filter_map(|(place, (group, name))| {
        let name = name.map_or_else(|| format!("value {}", place + 1).into(), Into::into);
        Some((name, groups.get(group)?.as_str().trim().to_owned()))
    });
    let fields = if pattern.captures_len() > 2 {
        fields.collect()
    } else {
        line_fields("", &line[whole.end()..]).fields
    };
    let fields = LineFields { fields, may_be_prose: false };
    Some(Found { before: &line[..whole.start()], digits: groups.get(tick_group)?.as_str().trim(), fields })
}

impl Finder {
    pub(super) fn of_pattern(pattern: &Regex) -> Self {
        let named = pattern.capture_names().position(|name| name == Some("tick"));
        Self::Pattern(pattern.clone(), named.unwrap_or(1))
    }

    pub(super) fn find<'a>(&self, line: &'a str) -> Option<Found<'a>> {
        match self {
            Self::Named(name) => find_named(name, line),
            Self::Leading { needs_a_colon } => find_leading(line, *needs_a_colon),
            Self::Pattern(pattern, tick_group) => find_pattern(pattern, *tick_group, line),
        }
    }

    /// Says where the tick is, for the user.
    pub(super) fn tick_name(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Leading { .. } => "the first number",
            Self::Pattern(..) => "the pattern's tick",
        }
    }
}
