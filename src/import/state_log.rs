//! A state log from any engine: CSV or JSON Lines, with a `tick` or `frame` field and any others.
//! Values are kept as they are spelt, so that no digit is lost.

use super::table::Head;
use super::unpack::unpack;
use super::{HEAD_BYTES, ImportError, Lines, Parsed, Problem};
use crate::units::Tick;
use regex_lite::Regex;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::rc::Rc;
use std::sync::LazyLock;

const KEYS: [&str; 2] = ["tick", "frame"];
const MAX_DEPTH: usize = 32;
/// Of names and values. Each field and row counts for `FIELD_BYTES` more.
const MAX_BYTES_A_TICK: usize = 32 << 20;
const FIELD_BYTES: usize = 128;
const TOO_LARGE: &str = "a tick holds at most 32 MiB, or about 200,000 values";

/// Names and values, without the tick.
pub type Row = Vec<(Rc<str>, String)>;

/// All that a log has for one tick. Some logs have a row for each entity.
pub struct State {
    pub tick: Tick,
    pub rows: Vec<Row>,
}

struct Columns {
    head: Head,
    key: usize,
    names: Vec<Rc<str>>,
}

pub struct StateLog<'a> {
    pub label: String,
    lines: Lines<'a>,
    /// `None` for JSON.
    columns: Option<Columns>,
    next: Option<(Tick, Row)>,
    pub warnings: Vec<String>,
}

fn key_column(head: &Head) -> Option<usize> {
    KEYS.iter().find_map(|key| head.column(key))
}

/// "1200", or as a spreadsheet has it: "1,200", "1.200", "1200.0".
fn tick_in(text: &str) -> Option<Tick> {
    let text = text.trim();
    text.parse().ok().or_else(|| {
        let groups: Vec<_> = text.split(|c: char| ",.'’".contains(c) || c.is_whitespace()).collect();
        let (last, whole) = groups.split_last()?;
        let is_a_fraction = last.len() != 3 && last.bytes().all(|digit| digit == b'0');
        let groups = if is_a_fraction { whole } else { &groups };
        groups.get(1..)?.iter().all(|group| group.len() == 3).then(|| groups.concat().parse().ok())?
    })
}

fn bytes_of(row: &Row) -> usize {
    row.iter().map(|(name, value)| name.len() + value.len() + FIELD_BYTES).sum::<usize>() + FIELD_BYTES
}

/// `room` is how many more bytes the row may take.
fn flatten(
    name: String,
    value: &RawValue,
    depth: usize,
    row: &mut Row,
    room: &mut usize,
) -> serde_json::Result<()> {
    let text = value.get();
    *room = room.checked_sub(name.len() + FIELD_BYTES).ok_or_else(|| serde::de::Error::custom(TOO_LARGE))?;
    match text.as_bytes()[0] {
        b'{' if depth < MAX_DEPTH => {
            let dot = if name.is_empty() { "" } else { "." };
            let keys: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
            keys.into_iter().try_for_each(|(key, value)| {
                flatten(format!("{name}{dot}{key}"), value, depth + 1, row, room)
            })?;
        }
        b'[' if depth < MAX_DEPTH => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            (0..).zip(items).try_for_each(|(index, item): (usize, _)| {
                flatten(format!("{name}[{index}]"), item, depth + 1, row, room)
            })?;
        }
        b'"' => row.push((name.into(), serde_json::from_str(text)?)),
        _ => row.push((name.into(), if text == "null" { "" } else { text }.into())),
    }
    Ok(())
}

fn json_row(line: &str) -> serde_json::Result<Row> {
    // Python writes these bare, and a float that has blown up is just what a desync hunt is after.
    static NOT_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)([:,\[]\s*)(-?(?:nan|infinity|inf))\b").expect("the pattern is valid")
    });
    let read = |line: &str| {
        let (mut row, mut room) = (Row::new(), MAX_BYTES_A_TICK);
        flatten(String::new(), serde_json::from_str(line)?, 0, &mut row, &mut room).map(|()| row)
    };
    read(line).or_else(|error| read(&NOT_A_NUMBER.replace_all(line, "$1\"$2\"")).map_err(|_| error))
}

impl<'a> StateLog<'a> {
    pub fn open(label: &str, input: impl Read + 'a) -> Result<Self, ImportError> {
        let mut log = Self::begin(label, input).map_err(|problem| problem.of(label))?;
        log.next = log.row().map_err(|problem| problem.of(label))?;
        Ok(log)
    }

    fn begin(label: &str, input: impl Read + 'a) -> Parsed<Self> {
        let (mut text, mut start) = (unpack(input)?, Vec::new());
        text.by_ref().take(HEAD_BYTES * 4).read_to_end(&mut start)?;
        let first = Lines::all(&start)?;
        let mut lines = Lines::new(Cursor::new(start).chain(text));
        let opening =
            first.iter().map(|line| line.trim()).find(|line| !line.is_empty() && !is_a_comment(line));
        if opening.is_some_and(|line| line.contains("\"stepgauge-capture\"")) {
            return Err(Problem::new(
                None,
                "this is a capture that is damaged, or is not in a file; `stepgauge report` says which",
            ));
        }
        let columns = if opening.is_some_and(|line| line.starts_with('{')) {
            None
        } else {
            let missing = || {
                Problem::new(
                    None,
                    "no column is called tick or frame; give CSV with such a column, or JSON Lines with such a key",
                )
            };
            let head = Head::find(&first, |head| key_column(head).is_some()).ok_or_else(missing)?;
            (0..=head.index).try_for_each(|_| lines.next().map(drop))?;
            let names = (0..head.width()).map(|column| head.name(column).into()).collect();
            Some(Columns { key: key_column(&head).ok_or_else(missing)?, names, head })
        };
        Ok(Self { label: label.into(), lines, columns, next: None, warnings: Vec::new() })
    }

    /// The names of its fields, if it is a table.
    pub fn columns(&self) -> Option<impl Iterator<Item = &str>> {
        let Columns { key, names, .. } = self.columns.as_ref()?;
        Some(
            names
                .iter()
                .enumerate()
                .filter(move |(column, name)| column != key && !name.is_empty())
                .map(|(_, name)| &**name),
        )
    }

    /// With the spelling of its tick. `None` for a row that holds nothing.
    fn split(&mut self, mut line: String) -> Parsed<Option<(Option<String>, Row)>> {
        let number = self.lines.number;
        let Some(Columns { head, key, names }) = &self.columns else {
            let mut row = json_row(&line).map_err(|error| {
                let remedy = if error.is_data() { "log fewer" } else { "give one JSON object on each line" };
                Problem::of_json(number, &error, remedy)
            })?;
            let place =
                KEYS.iter().find_map(|key| row.iter().position(|field| field.0.eq_ignore_ascii_case(key)));
            return Ok(Some((place.map(|place| row.remove(place).1), row)));
        };
        // A line break inside quotes.
        while head.opens_a_quote(&line) {
            let unclosed = || Problem::new(number, "a quote is not closed; close it");
            line = format!(
                "{line}\n{}",
                self.lines.next()?.filter(|_| line.len() < 1 << 16).ok_or_else(unclosed)?
            );
        }
        let mut cells = head.split(&line);
        if cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
            return Err(Problem::new(
                number,
                format!("it has {}; put them in quotes, or use semicolons", super::table::MISSHAPEN),
            ));
        } else if cells.len() < names.len() && !self.lines.was_ended {
            return Err(Problem::new(number, "the row is cut short"));
        }
        cells.resize(names.len(), String::new());
        // A log that was begun again repeats its header.
        if cells.iter().all(String::is_empty) || cells[*key] == *names[*key] {
            return Ok(None);
        }
        let tick = std::mem::take(&mut cells[*key]);
        let fields = names
            .iter()
            .zip(cells)
            .enumerate()
            .filter(|(column, (name, _))| column != key && !name.is_empty());
        Ok(Some((Some(tick), fields.map(|(_, (name, cell))| (Rc::clone(name), cell)).collect())))
    }

    fn row(&mut self) -> Parsed<Option<(Tick, Row)>> {
        while let Some(line) = self.lines.next()? {
            let number = self.lines.number;
            if line.trim().is_empty() || is_a_comment(&line) {
                continue;
            }
            match self.split(line) {
                Ok(None) => {}
                Ok(Some((spelt, row))) => {
                    let problem = |what: String| {
                        Problem::new(
                            number,
                            format!("{what}; give each row a tick or frame, as a whole number from 0"),
                        )
                    };
                    let spelt = spelt.ok_or_else(|| problem("there is no tick".into()))?;
                    let tick = tick_in(&spelt).ok_or_else(|| {
                        problem(format!("{:?} is no tick", spelt.chars().take(40).collect::<String>()))
                    })?;
                    return Ok(Some((tick, row)));
                }
                // What a crash leaves.
                Err(_) if !self.lines.was_ended && self.lines.number == number => {
                    self.warnings.push(format!(
                        "{}, line {number}: the last line is not whole, and is left out",
                        self.label
                    ));
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(None)
    }

    pub fn next_state(&mut self) -> Result<Option<State>, ImportError> {
        self.state().map_err(|problem| problem.of(&self.label))
    }

    fn state(&mut self) -> Parsed<Option<State>> {
        let Some((tick, first)) = self.next.take() else { return Ok(None) };
        let (mut bytes, mut rows) = (bytes_of(&first), vec![first]);
        loop {
            if bytes > MAX_BYTES_A_TICK {
                let problem =
                    format!("{TOO_LARGE}, and tick {tick} has more; check that this column is the tick");
                return Err(Problem::new(self.lines.number, problem));
            }
            self.next = self.row()?;
            if let Some((later, _)) = self.next.as_ref().filter(|next| next.0 < tick) {
                return Err(Problem::new(
                    self.lines.number,
                    format!(
                        "tick {later} comes after tick {tick}; sort the log, and keep each match in a file of its own"
                    ),
                ));
            }
            let Some((_, row)) = self.next.take_if(|next| next.0 == tick) else {
                return Ok(Some(State { tick, rows }));
            };
            bytes += bytes_of(&row);
            rows.push(row);
        }
    }
}

fn is_a_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("//")
}
