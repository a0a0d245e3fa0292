//! Finds the fields in a piece of text, such as `hash=0x1F pos: (1, 2) hp 9`.
//!
//! A name is a word before `=` or `:`, and its value runs up to the next name. In the words before the first name, a
//! number belongs to the word before it, or has no name.

use super::flatten::json_fields;
use super::json_lines::object_in;
use super::names::{OTHER_WORDS, is_a_hash, may_be_of_the_machine};
use super::row::Fields;
use crate::tools::import::stamp::time_of_day;
use std::ops::Range;

const OPENERS: [char; 6] = ['(', '[', '{', '<', '"', '\''];
const BRACKETS: [char; 10] = ['(', ')', '[', ']', '{', '}', '<', '>', ':', '='];

fn is_a_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b',' | b';' | b'|')
}

/// Lists the places of the words in `text`. Separators between double quotes do not end a word.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while is_a_separator(*bytes.get(at)?) {
            at += 1;
        }
        let start = at;
        while at < bytes.len() && !is_a_separator(bytes[at]) {
            if bytes[at] == b'"' {
                at += text[at + 1..].find('"').map_or(0, |length| length + 1);
            }
            at += 1;
        }
        Some(start..at)
    })
}

/// A name, and where its value is.
struct Pair<'a> {
    name: &'a str,
    value: Range<usize>,
    has_a_colon: bool,
}

/// Reads the word at `place` as the name of a field. The pair's value is then the rest of that word.
fn pair_at(text: &str, place: Range<usize>) -> Option<Pair<'_>> {
    let word = text[place.clone()].trim_start_matches(OPENERS);
    if !word.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return None;
    }
    let start = place.end - word.len();
    let sign = match word.bytes().position(|byte| byte == b'=' || byte == b':') {
        Some(length) => start + length,
        None => place.end + text[place.end..].bytes().take_while(|&byte| byte == b' ').count(),
    };
    let name = text[start..sign].trim_end_matches([' ', '"', '\'']);
    let has_a_colon = match &text.as_bytes()[sign..] {
        [b':', b':' | b'/' | b'\\', ..] | [b'=', b'=' | b'>', ..] => return None,
        [b':', ..] => true,
        [b'=', ..] => false,
        _ => return None,
    };
    Some(Pair { name, value: sign + 1..place.end.max(sign + 1), has_a_colon })
}

/// Whether `word`, which follows a value, is a remark about the line, such as `(again)` or a time stamp.
fn is_a_remark(word: &str, name: &str) -> bool {
    let has_a_digit = word.contains(|c: char| c.is_ascii_digit());
    let is_bracketed = word.starts_with(['(', '[']) && word.ends_with([')', ']']);
    if has_a_digit { time_of_day(word).is_some() } else { is_bracketed || is_a_hash(name) }
}

impl Pair<'_> {
    /// Returns the value, without quotes and without brackets that close something around the pair.
    fn value<'a>(&self, text: &'a str) -> &'a str {
        let mut value = text[self.value.clone()].trim_ascii();
        if value.trim_end_matches('.').ends_with([')', ']', '}']) && !value.contains(['(', '[', '{']) {
            value = value.trim_end_matches([')', ']', '}', ' ', ',', '.']);
        }
        value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value)
    }
}

/// Adds the fields of `text` that have a name and a sign. Returns the text before the first name. With `keeps_remarks`,
/// every word belongs to some value.
pub(super) fn add_pairs<'a>(text: &'a str, keeps_remarks: bool, fields: &mut Fields) -> &'a str {
    let mut lead = None;
    let mut open: Option<Pair<'_>> = None;
    let mut close = |pair: Pair<'_>| {
        let value = pair.value(text);
        // A word with a colon and nothing after it is a label.
        if !(value.is_empty() && pair.has_a_colon) {
            fields.push((pair.name.into(), value.into()));
        }
    };
    for place in words(text) {
        if open.as_ref().is_some_and(|pair| place.start < pair.value.start) {
            // This word begins with the sign of `name = value`.
            open.iter_mut().for_each(|pair| pair.value.end = place.end);
        } else if let Some(pair) = pair_at(text, place.clone()) {
            lead.get_or_insert(&text[..place.start]);
            if let Some(finished) = open.replace(pair) {
                close(finished);
            }
        } else if let Some(pair) = &mut open
            && (keeps_remarks || pair.value.is_empty() || !is_a_remark(&text[place.clone()], pair.name))
        {
            pair.value.end = place.end;
        }
    }
    if let Some(last) = open {
        close(last);
    }
    lead.unwrap_or(text)
}

pub(super) fn is_hex(word: &str) -> bool {
    let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a word is a number or a hash.
pub(super) fn is_a_value(word: &str) -> bool {
    word.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit())
        || (is_hex(word) && (word.len() >= 6 || word.contains(|c: char| c.is_ascii_digit())))
}

/// Whether a word says that a tick is being run again, or for the first time. That is no part of the state.
fn is_about_rollback(word: &str) -> bool {
    let word = word.to_lowercase();
    ["sim", "again"].contains(&&*word)
        || ["resim", "rollback", "rolled", "replay", "rerun", "predict", "confirm", "simulat"]
            .iter()
            .any(|start| word.starts_with(start))
}

/// Lists the fields in words without signs. Values without a name are called `value 1` and so on, and a lone one that
/// is hexadecimal `hash`. If the line `has_pairs` as well, only hashes are kept without a name. Also returns the words
/// that belong to no field.
fn loose_fields(text: &str, has_pairs: bool) -> (Fields, Vec<&str>) {
    // In `crc(123)` the bracket parts the name from its value.
    let words = words(text).flat_map(|place| text[place].split('(')).map(|word| word.trim_matches(BRACKETS));
    let words: Vec<_> = words.filter(|word| !word.is_empty() && time_of_day(word).is_none()).collect();
    let looks_like_a_hash =
        |word: &str| is_hex(word) && (!has_pairs || word.len() >= 8 || word.starts_with("0x"));
    if let [word] = words[..]
        && looks_like_a_hash(word)
    {
        return (vec![("hash".into(), word.into())], Vec::new());
    }
    let mut fields = Fields::new();
    let mut left_over = Vec::new();
    let mut name = None;
    for word in words {
        let is_value = is_a_value(word) || (name.is_some_and(is_a_hash) && is_hex(word));
        if !is_value {
            left_over.extend(name);
            name = Some(word).filter(|word| word.starts_with(char::is_alphabetic));
        } else if let Some(name) = name.take() {
            fields.push((name.into(), word.into()));
        } else if !has_pairs || looks_like_a_hash(word) {
            fields.push((format!("value {}", fields.len() + 1).into(), word.into()));
        } else {
            left_over.push(word);
        }
    }
    left_over.extend(name);
    (fields, left_over)
}

/// Finds a hash that follows its name without a sign, as in `Checksum 4f40fc12 at`.
fn loose_hash(text: &str) -> Option<(&str, &str)> {
    let words = text.split_ascii_whitespace();
    words.clone().zip(words.skip(1)).find(|(name, value)| {
        value.len() >= 4 && is_hex(value) && !name.contains([':', '=']) && is_a_hash(name)
    })
}

/// Reads a line that is nothing but a hash and its name.
pub(super) fn lone_hash(text: &str) -> Option<(&str, &str)> {
    let mut words = text.split([' ', '\t', ':', '=']).filter(|word| !word.is_empty());
    let (name, value) = (words.next()?, words.next()?);
    (words.next().is_none() && is_hex(value) && is_a_hash(name)).then_some((name, value))
}

/// Adds the fields that stand before the tick. That is also where loggers put their own labels, in brackets or with a
/// colon, so a value there is one word, and a name with a colon counts only in a list or for a hash.
fn add_fields_before_the_tick(text: &str, fields: &mut Fields) {
    let mut found = Fields::new();
    let after_labels = text.rsplit_once("] ").map_or(text, |(_, rest)| rest);
    add_pairs(after_labels, false, &mut found);
    for (name, value) in found {
        let word = value.split(' ').next().unwrap_or_default();
        let is_state = after_labels.contains(&format!("{name}="))
            || (is_a_value(word) && (is_a_hash(&name) || after_labels.contains(&format!("{word},"))));
        if is_state && !may_be_of_the_machine(&name) && !["level", "lvl", "logger", "msg"].contains(&&*name) {
            fields.push((name, word.into()));
        }
    }
}

/// The fields of a line.
pub(super) struct LineFields {
    pub(super) fields: Fields,
    /// Whether they are only words and numbers without signs or a hash, as any sentence may have.
    pub(super) may_be_prose: bool,
}

/// Lists the fields of a line, given its text before and after the tick.
pub(super) fn line_fields(before: &str, after: &str) -> LineFields {
    if let Some(fields) = object_in(after).and_then(|object| json_fields(object).ok()) {
        return LineFields { fields, may_be_prose: false };
    }
    let mut fields = Fields::new();
    let lead = add_pairs(after, false, &mut fields);
    if before.len() < 1_000 && (before.contains('=') || before.contains(": ")) {
        add_fields_before_the_tick(before, &mut fields);
    }
    if let Some((name, value)) = loose_hash(before) {
        fields.push((name.into(), value.into()));
    }
    let has_pairs = !fields.is_empty();
    let has_a_hash = |fields: &Fields| fields.iter().any(|(name, _)| is_a_hash(name));
    if lead.bytes().any(|byte| byte.is_ascii_alphanumeric()) {
        let (loose, mut left_over) = loose_fields(lead, has_pairs);
        fields.splice(0..0, loose);
        left_over.retain(|word| !is_about_rollback(word));
        // Words such as `state Idle` may be state too. A hash would cover them, and they may only be a remark.
        if !left_over.is_empty() && !fields.is_empty() && !has_a_hash(&fields) {
            fields.push((OTHER_WORDS.into(), left_over.join(" ")));
        }
    }
    let may_be_prose = !has_pairs && !has_a_hash(&fields);
    LineFields { fields, may_be_prose }
}
