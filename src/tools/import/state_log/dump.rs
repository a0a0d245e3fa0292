//! Reads whole states that a game has dumped as text. A heading names the tick, and the lines below it are the state.
//! A line's field is named after the less indented lines above it, as in `Units.4 tank.reload`.

use super::finder::{Finder, Found};
use super::names::is_an_identity;
use super::pairs::{add_pairs, is_a_value};
use super::row::{Fields, MAX_BYTES_PER_TICK, Row, field_bytes, too_large};
use super::source::{Parser, Source};
use crate::model::units::Tick;
use crate::model::units::text::shortened;
use crate::tools::import::error::Parsed;
use crate::tools::import::stamp::split_stamp;

/// The value of a line that has only a name. In the other log the line is there or is missing.
const PRESENT: &str = "(present)";
/// How many levels of indentation go into a field's name.
const MAX_DEPTH: usize = 32;
/// The most characters that one line adds to the names of the fields below it.
const MAX_LABEL_CHARS: usize = 200;

/// What the lines that begin a state look like. Other lines may have a `frame` or `step` of their own.
pub(super) struct Heading {
    pub(super) finder: Finder,
    pub(super) indent: usize,
    /// The word before the tick's name.
    pub(super) lead: String,
    /// Whether the state is indented below its heading, so that any line which is not is other output.
    pub(super) has_an_indented_body: bool,
    /// Whether the line with the tick is merely one of the fields of a single state, which begins above it.
    pub(super) is_inside_the_state: bool,
}

pub(super) struct DumpParser {
    /// `None` if the log is one state without a tick.
    heading: Option<Heading>,
    /// Whether the lines begin with time stamps.
    has_stamps: bool,
    /// The state that is being read. Its tick is `None` while no line has given one.
    state: Option<(Option<Tick>, Fields)>,
    bytes: usize,
    /// The indentation and the label of each line that the next may be nested in.
    parents: Vec<(usize, String)>,
}

/// Returns the width of a line's indentation.
pub(super) fn indent_of(line: &str) -> usize {
    line.bytes().take_while(|byte| b" \t".contains(byte)).map(|byte| if byte == b'\t' { 4 } else { 1 }).sum()
}

/// Returns a line without its time stamp, if the log has those.
pub(super) fn body_of(line: &str, has_stamps: bool) -> &str {
    if has_stamps { split_stamp(line).1 } else { line }
}

/// Returns the word before the name of a line's tick.
pub(super) fn lead_of(found: &Found<'_>) -> String {
    let word = found.before.split_whitespace().next_back().unwrap_or_default();
    word.chars().take_while(|c| c.is_alphabetic()).collect()
}

/// Splits a line without any sign into a label and a value. In `4 tank (9917)` and `pos 1 2`, the numbers at the end
/// are the value.
fn split_plain_line(text: &str) -> (&str, Option<&str>) {
    let bracketed = text.strip_suffix(')').and_then(|text| text.rsplit_once(" ("));
    if let Some((label, value)) = bracketed.filter(|(_, value)| is_a_value(value)) {
        return (label, Some(value));
    }
    match text.split_once([' ', '\t']) {
        Some((name, value)) if !is_a_value(name) && value.split_whitespace().all(is_a_value) => {
            (if is_an_identity(name) { text } else { name }, Some(value.trim()))
        }
        _ => (text, text.contains(|c: char| c.is_ascii_digit()).then_some(PRESENT)),
    }
}

/// Returns the label of a line, which names the lines nested in it, and its own fields.
fn split_line(text: &str) -> (String, Fields) {
    let text =
        text.trim_start_matches("- ").trim_end_matches([',', ';', '{', '[', ' ']).trim_start_matches('"');
    let Some(sign) = text.find([':', '=']) else {
        let (label, value) = split_plain_line(text);
        return (label.into(), value.map(|value| (label.into(), value.into())).into_iter().collect());
    };
    let head = text[..sign].trim_end_matches([' ', '"']);
    let mut more = Fields::new();
    let value = add_pairs(&text[sign + 1..], true, &mut more).trim_matches([' ', '\t', ',', ';', '|', '"']);
    // In `4 tank hp=30` the words before the name say whose it is. In `Game ID: 7` they are part of the name.
    let owner = head.rsplit_once(' ').filter(|_| text[sign..].starts_with('='));
    let (label, own_name, has_parts) = match owner {
        Some((owner, name)) => (owner.trim().to_owned(), format!("{}.{name}", owner.trim()), true),
        None if is_an_identity(head) && !value.is_empty() => {
            (format!("{head} {value}"), format!("{head} {value}"), true)
        }
        // The further pairs may be parts of this field, as in `pos: x=1 y=2`.
        None => (head.to_owned(), head.to_owned(), value.is_empty()),
    };
    let label = shortened(&label, MAX_LABEL_CHARS);
    let own = (!value.is_empty()).then(|| (own_name.into(), value.into()));
    let more = more
        .into_iter()
        .map(|(name, value)| (if has_parts { format!("{label}.{name}").into() } else { name }, value));
    let fields = own.into_iter().chain(more).collect();
    (label, fields)
}

impl DumpParser {
    pub(super) fn new(heading: Option<Heading>, has_stamps: bool) -> Self {
        let begins_at_once = heading.as_ref().is_none_or(|heading| heading.is_inside_the_state);
        let state = begins_at_once.then(|| (None, Fields::new()));
        Self { heading, has_stamps, state, bytes: 0, parents: Vec::new() }
    }

    /// Returns the tick and the fields of `line` if it is a heading.
    fn as_heading(&self, line: &str, has_hex_ticks: bool) -> Option<(Tick, Fields)> {
        let heading = self.heading.as_ref().filter(|heading| heading.indent == indent_of(line))?;
        let found = heading.finder.find(line).filter(|found| lead_of(found) == heading.lead)?;
        Some((found.tick(has_hex_ticks)?, found.fields.fields))
    }

    /// Adds a line to the state. Returns false if it is no part of one.
    fn add_line(&mut self, line: &str) -> bool {
        let indent = indent_of(line);
        let is_outside = self
            .heading
            .as_ref()
            .is_some_and(|heading| heading.has_an_indented_body && indent <= heading.indent);
        let Some((_, state)) = self.state.as_mut().filter(|_| !is_outside) else { return false };
        let text = line.trim();
        // The items of a YAML list may be as far out as its name.
        let indent = indent + usize::from(text.starts_with("- "));
        while self.parents.pop_if(|(parent, _)| *parent >= indent).is_some() {}
        if !text.contains(char::is_alphanumeric) {
            return true;
        }
        let (label, mut fields) = split_line(text);
        // A nested word, such as an item of a list, is state. At the margin it is a title or other output.
        if fields.is_empty() && !self.parents.is_empty() && !text.ends_with([':', '{', '[']) {
            fields.push((label.as_str().into(), PRESENT.into()));
        }
        let path: String = self.parents.iter().map(|(_, label)| format!("{label}.")).collect();
        for (name, value) in fields {
            if self.bytes <= MAX_BYTES_PER_TICK {
                self.bytes += path.len() + field_bytes(&name, &value);
                state.push((format!("{path}{name}").into(), value));
            }
        }
        if self.parents.len() < MAX_DEPTH {
            self.parents.push((indent, shortened(&label, MAX_LABEL_CHARS)));
        }
        true
    }
}

impl Parser for DumpParser {
    fn next_row(&mut self, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>> {
        let as_row = |(tick, fields): (Option<Tick>, Fields)| (tick.unwrap_or(Tick(0)), Row::new(fields));
        while let Some(line) = source.next_line()? {
            let line = body_of(&line, self.has_stamps);
            let Some((tick, fields)) = self.as_heading(line, source.has_hex_ticks) else {
                if !self.add_line(line) {
                    source.pass_over();
                } else if self.bytes > MAX_BYTES_PER_TICK {
                    return Err(too_large(source.last_line));
                }
                continue;
            };
            if let Some((state_tick @ None, _)) = &mut self.state {
                *state_tick = Some(tick);
                continue;
            }
            self.parents.clear();
            self.bytes = 0;
            if let Some(finished) = self.state.replace((Some(tick), fields)) {
                return Ok(Some(as_row(finished)));
            }
        }
        Ok(self.state.take().map(as_row))
    }

    fn tick_name(&self) -> Option<&str> {
        self.heading.as_ref().map(|heading| heading.finder.tick_name())
    }
}
