//! Reads states from JSON that is not one object to a line: one whole state, several in a row, a list of them, or an
//! object with such a list under a key like `frames`. Objects at the top, or in a list at the top, are streamed.

use super::flatten::{json_fields, json_problem, rank_as_tick, with_nan};
use super::names::plain;
use super::row::{Fields, MAX_BYTES_PER_TICK, Row, field_bytes, too_large};
use super::source::{Parser, Source};
use super::table::parse_tick;
use crate::model::units::Tick;
use crate::model::units::text::has_more_separators;
use crate::tools::import::error::{Parsed, Problem};
use crate::tools::import::table::whole_number;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, VecDeque};

/// The keys under which an object may list the states of many ticks.
const LIST_KEYS: [&str; 8] =
    ["frames", "ticks", "turns", "steps", "states", "snapshots", "checksums", "hashes"];
/// The most values in an object that is searched for such a list.
const MAX_LISTED_VALUES: usize = 2_000_000;
const REMEDY: &str = "give the JSON as the game wrote it";

/// The text of one JSON object, and the line on which it begins.
struct Object {
    text: String,
    line: u64,
}

#[derive(Default)]
pub(super) struct JsonDocumentsParser {
    wanted: Option<String>,
    /// The key of the tick, once an object has had one.
    key: Option<String>,
    /// The line that is being scanned, and how many of its bytes have been.
    line: String,
    scanned: usize,
    /// Whether the objects are the items of a list at the top of the file.
    is_a_list: bool,
    /// The states of a list inside an object that are still to be read.
    listed: VecDeque<Object>,
    /// The objects without a tick, each with its line. If none has a tick, they are the state.
    without_tick: Vec<(u64, Fields)>,
    bytes_without_tick: usize,
}

/// Whether `line`, which `next` follows, begins JSON that goes on over several lines or is a list.
pub(super) fn opens_a_document(line: &str, next: &str) -> bool {
    let start: String = line.chars().chain(next.chars()).filter(|c| !c.is_whitespace()).take(3).collect();
    let is_at_the_margin = !line.starts_with([' ', '\t']);
    is_at_the_margin
        && (start == "[{\""
            || line.trim_end() == "["
            || (line.trim_end().ends_with('{') && next.trim_start().starts_with('"')))
}

/// Returns the states that an object lists under one of `LIST_KEYS`.
fn listed_states(text: &str) -> serde_json::Result<Vec<String>> {
    let keys: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    let list =
        keys.iter().find(|(key, value)| LIST_KEYS.contains(&&*plain(key)) && value.get().starts_with('['));
    let items: Vec<&RawValue> = list.map_or(Ok(Vec::new()), |(_, list)| serde_json::from_str(list.get()))?;
    Ok(items.into_iter().map(|item| item.get().into()).collect())
}

impl JsonDocumentsParser {
    /// Creates a parser for a log whose tick is called `wanted`, if that is given.
    pub(super) fn new(wanted: Option<&str>) -> Self {
        Self { wanted: wanted.map(Into::into), ..Self::default() }
    }

    /// Goes on to the next opening brace outside any object. Returns false at the end of the log.
    fn find_an_object(&mut self, source: &mut Source<'_>) -> Parsed<bool> {
        loop {
            let rest = &self.line[self.scanned..];
            let brace = rest.find('{');
            self.is_a_list |= self.scanned == 0 && rest[..brace.unwrap_or(rest.len())].trim() == "[";
            if let Some(brace) = brace {
                self.scanned += brace;
                return Ok(true);
            } else if self.scanned == 0 && rest.contains(char::is_alphanumeric) {
                source.pass_over();
            }
            self.scanned = 0;
            self.line.clear();
            let Some(line) = source.next_line()? else { return Ok(false) };
            self.line = line;
        }
    }

    /// Reads the text of the next object, by counting braces.
    fn next_object(&mut self, source: &mut Source<'_>) -> Parsed<Option<Object>> {
        if !self.find_an_object(source)? {
            return Ok(None);
        }
        let mut object = Object { text: String::new(), line: source.last_line };
        let mut depth = 0;
        loop {
            let rest = &self.line[self.scanned..];
            let mut is_in_a_string = false;
            let mut is_escaped = false;
            let end = rest.bytes().position(|byte| {
                match byte {
                    _ if is_escaped => is_escaped = false,
                    b'\\' => is_escaped = true,
                    b'"' => is_in_a_string = !is_in_a_string,
                    b'{' if !is_in_a_string => depth += 1,
                    b'}' if !is_in_a_string => depth -= 1,
                    _ => {}
                }
                depth == 0
            });
            if let Some(end) = end {
                object.text.push_str(&rest[..=end]);
                self.scanned += end + 1;
                return Ok(Some(object));
            }
            object.text.push_str(rest.trim_start());
            object.text.push('\n');
            if object.text.len() > MAX_BYTES_PER_TICK {
                return Err(too_large(object.line));
            }
            self.scanned = 0;
            self.line.clear();
            match source.next_line()? {
                Some(line) => self.line = line,
                // A game that crashed may have written only part of its last state.
                None if self.key.is_some() => {
                    source.torn_line = Some(object.line);
                    return Ok(None);
                }
                None => {
                    return Err(Problem::malformed(
                        object.line,
                        format!("the object is never closed; {REMEDY}"),
                    ));
                }
            }
        }
    }

    /// Returns the place of the tick among `fields`.
    fn tick_place(&self, fields: &Fields) -> Option<usize> {
        let wanted = self.key.as_deref().or(self.wanted.as_deref());
        let numbers = fields
            .iter()
            .enumerate()
            .filter(|(_, (_, value))| wanted.is_some() || whole_number(value).is_some());
        let ranked = numbers.filter_map(|(place, (name, _))| Some((rank_as_tick(name, wanted)?, place)));
        ranked.min().map(|(_, place)| place)
    }

    /// Queues the states that `object` lists, and returns whether it lists any with a tick.
    fn unpack_list(&mut self, object: &Object) -> bool {
        let may_have_one =
            self.key.is_none() && !has_more_separators(object.text.as_bytes(), b",", MAX_LISTED_VALUES);
        let states =
            may_have_one.then(|| with_nan(&object.text, listed_states).ok()).flatten().unwrap_or_default();
        let first = states.first().and_then(|state| json_fields(state).ok());
        if first.is_none_or(|fields| self.tick_place(&fields).is_none()) {
            return false;
        }
        self.listed = states.into_iter().map(|text| Object { text, line: object.line }).collect();
        true
    }

    /// Returns the state of a log in which no object has a tick.
    fn whole_state(&mut self) -> Parsed<Option<(Tick, Row)>> {
        let mut objects = std::mem::take(&mut self.without_tick);
        if let Some(wanted) = self.wanted.as_ref().filter(|_| !objects.is_empty()) {
            return Err(Problem::missing_data(
                None,
                format!("no object has a key {wanted:?}; give --tick another name"),
            ));
        } else if self.is_a_list && !objects.is_empty() {
            let items = objects.into_iter().enumerate().flat_map(|(index, (_, fields))| {
                fields.into_iter().map(move |(name, value)| (format!("[{index}].{name}").into(), value))
            });
            return Ok(Some((Tick(0), Row::new(items.collect()))));
        } else if objects.len() > 1 {
            return Err(no_tick(objects[1].0));
        }
        Ok(objects.pop().map(|(_, fields)| (Tick(0), Row::new(fields))))
    }
}

fn no_tick(line: u64) -> Problem {
    Problem::missing_data(
        line,
        "it has several objects, and none has a tick, frame, turn or step; name the key with --tick NAME",
    )
}

impl Parser for JsonDocumentsParser {
    fn next_row(&mut self, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>> {
        loop {
            let object = match self.listed.pop_front() {
                Some(object) => object,
                None => match self.next_object(source)? {
                    Some(object) if self.unpack_list(&object) => continue,
                    Some(object) => object,
                    None => return self.whole_state(),
                },
            };
            let mut fields =
                json_fields(&object.text).map_err(|error| json_problem(&error, object.line, REMEDY))?;
            if let Some(place) = self.tick_place(&fields) {
                let (key, tick) = fields.remove(place);
                self.key.get_or_insert_with(|| key.to_string());
                self.without_tick.drain(..).for_each(|(line, _)| source.passed_over.add(line));
                return Ok(Some((parse_tick(&tick, object.line)?, Row::new(fields))));
            } else if self.key.is_some() {
                source.passed_over.add(object.line);
                continue;
            }
            self.bytes_without_tick +=
                fields.iter().map(|(name, value)| field_bytes(name, value)).sum::<usize>() + 1_000;
            self.without_tick.push((object.line, fields));
            if self.bytes_without_tick > 2 * MAX_BYTES_PER_TICK {
                return Err(no_tick(object.line));
            }
        }
    }

    fn tick_name(&self) -> Option<&str> {
        self.key.as_deref()
    }
}
