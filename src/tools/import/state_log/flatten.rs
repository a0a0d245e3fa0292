//! Turns a JSON value into fields with names such as `units[1].x`.

use super::names::tick_rank;
use super::row::{FIELD_BYTES, Fields, MAX_BYTES_PER_TICK, TOO_LARGE};
use crate::model::units::text::has_more_separators;
use crate::tools::import::error::{Problem, json_message};
use regex_lite::Regex;
use serde::de::Error;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// How many levels of nested JSON are split into fields. Anything deeper is kept as one text value.
const MAX_DEPTH: usize = 32;
/// More values than this cannot fit in a tick, so they are refused before they are parsed.
const MAX_COMMAS: usize = 500_000;

/// Adds a JSON value to `fields` under `name`. `depth` is how deeply the value is itself nested. Fails once the fields
/// have used up the memory allowance `bytes_left`.
fn flatten(
    name: String,
    value: &RawValue,
    depth: usize,
    fields: &mut Fields,
    bytes_left: &mut usize,
) -> serde_json::Result<()> {
    let text = value.get();
    *bytes_left = bytes_left.checked_sub(name.len() + FIELD_BYTES).ok_or_else(|| Error::custom(TOO_LARGE))?;
    match text.as_bytes()[0] {
        b'{' if depth < MAX_DEPTH => {
            let dot = if name.is_empty() { "" } else { "." };
            let keys: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
            for (key, value) in keys {
                flatten(format!("{name}{dot}{key}"), value, depth + 1, fields, bytes_left)?;
            }
        }
        b'[' if depth < MAX_DEPTH => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            for (index, item) in items.into_iter().enumerate() {
                flatten(format!("{name}[{index}]"), item, depth + 1, fields, bytes_left)?;
            }
        }
        b'"' => fields.push((name.into(), serde_json::from_str(text)?)),
        _ => fields.push((name.into(), if text == "null" { "" } else { text }.into())),
    }
    Ok(())
}

/// Applies `parse` to a JSON text. Python writes NaN and Infinity without quotes, which is not valid JSON. They are
/// quoted and kept, since such a value is often the very cause of a desync.
pub(super) fn with_nan<T>(
    text: &str,
    parse: impl Fn(&str) -> serde_json::Result<T>,
) -> serde_json::Result<T> {
    static NOT_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)([:,\[]\s*)(-?(?:nan|infinity|inf))\b").expect("the pattern is valid")
    });
    parse(text).or_else(|error| {
        let lower = text.to_ascii_lowercase();
        if error.is_data() || !(lower.contains("nan") || lower.contains("inf")) {
            return Err(error);
        }
        parse(&NOT_A_NUMBER.replace_all(text, "$1\"$2\"")).map_err(|_| error)
    })
}

/// Parses a JSON text into its fields, which still include the tick.
pub(super) fn json_fields(text: &str) -> serde_json::Result<Fields> {
    if has_more_separators(text.as_bytes(), b",", MAX_COMMAS) {
        return Err(Error::custom(TOO_LARGE));
    }
    with_nan(text, |text| {
        let mut fields = Fields::new();
        let mut bytes_left = MAX_BYTES_PER_TICK;
        flatten(String::new(), serde_json::from_str(text)?, 0, &mut fields, &mut bytes_left)?;
        Ok(fields)
    })
}

/// Words the error in a JSON text that begins on `first_line`.
pub(super) fn json_problem(error: &serde_json::Error, first_line: u64, remedy: &str) -> Problem {
    if error.is_data() {
        Problem::too_large(first_line, json_message(error, "log fewer"))
    } else {
        Problem::malformed(first_line + (error.line() as u64).saturating_sub(1), json_message(error, remedy))
    }
}

/// Says how likely it is that the field `name` is the tick, where less is likelier. `wanted` is the name that the user
/// gave, which may be the last part of a nested one.
pub(super) fn rank_as_tick(name: &str, wanted: Option<&str>) -> Option<usize> {
    let Some(wanted) = wanted else { return tick_rank(name) };
    let is_last_part =
        !name.contains('[') && name.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case(wanted));
    if name.eq_ignore_ascii_case(wanted) { Some(0) } else { is_last_part.then_some(name.len()) }
}
