//! Reads a state log with one JSON object on each line. A logger may have put a time stamp or a label before it.

use super::flatten::{json_fields, json_problem, rank_as_tick};
use super::names::likeliest;
use super::row::Row;
use super::source::{Parser, Source, is_comment};
use super::table::parse_tick;
use crate::model::units::Tick;
use crate::tools::import::error::Parsed;
use std::collections::BTreeMap;

/// How many objects are examined to find the key of the tick.
const OBJECTS_FOR_THE_KEY: usize = 500;

pub(super) struct JsonLinesParser {
    key: String,
}

/// Returns the part of a line from its JSON object on, if it seems to have one.
pub(super) fn object_in(line: &str) -> Option<&str> {
    let object = &line[line.find('{').filter(|_| !is_comment(line))?..];
    object[1..].trim_start().starts_with('"').then_some(object)
}

impl JsonLinesParser {
    /// Looks in the first lines of a log for objects with a tick, which is called `wanted` if that is given.
    pub(super) fn find(sample: &[String], wanted: Option<&str>) -> Option<Self> {
        let mut keys = BTreeMap::<String, (usize, usize)>::new();
        let objects = sample.iter().filter_map(|line| object_in(line)).take(OBJECTS_FOR_THE_KEY);
        for fields in objects.filter_map(|object| json_fields(object).ok()) {
            for (name, _) in fields.iter().filter(|(_, value)| value.contains(|c: char| c.is_ascii_digit())) {
                if let Some(rank) = rank_as_tick(name, wanted) {
                    keys.entry(name.to_string()).or_insert((rank, 0)).1 += 1;
                }
            }
        }
        likeliest(keys.into_iter().map(|(key, (rank, count))| (key, rank, count)).collect())
            .map(|key| Self { key })
    }
}

impl Parser for JsonLinesParser {
    fn next_row(&mut self, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>> {
        while let Some(line) = source.next_line()? {
            let number = source.lines.number;
            let Some(object) = object_in(&line) else {
                source.pass_over();
                continue;
            };
            let mut fields = match json_fields(object) {
                Ok(fields) => fields,
                // A game that crashed may have written only part of its last line.
                Err(error) if !source.lines.had_line_break && !error.is_data() => {
                    source.torn_line = Some(number);
                    continue;
                }
                Err(error) if line.starts_with('{') || error.is_data() => {
                    return Err(json_problem(&error, number, "give one JSON object on each line"));
                }
                Err(_) => Vec::new(),
            };
            match fields.iter().position(|(name, _)| name.eq_ignore_ascii_case(&self.key)) {
                Some(place) => {
                    let tick = parse_tick(&fields.remove(place).1, number)?;
                    return Ok(Some((tick, Row::new(fields))));
                }
                None => source.pass_over(),
            }
        }
        Ok(None)
    }

    fn tick_name(&self) -> Option<&str> {
        Some(&self.key)
    }
}
