//! Typed, range-checked access to one table of a profile.

use super::error::{Flaw, ProfileErrorKind, Step, suggest};
use crate::model::settings::{Named, WordOrNumber};
use crate::model::units::text::{self, QuantityError};
use crate::model::units::{Interval, Share, Span};
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::ops::RangeInclusive;
use toml::{Table, Value};

/// The range of a time that may be anything from zero to the length of the longest run.
pub const ANY_TIME: RangeInclusive<Span> = Span::ZERO..=Span::YEAR;
/// The largest number of tables in one list, such as `[[event]]`.
const MAX_TABLES: usize = 20_000;

/// The result of reading part of a profile: the value, or the first flaw that was found.
pub type Checked<T> = Result<T, Flaw>;

/// What is wrong with one value. The message is written to be printed after the value, as in `"120%" is out of range`.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error(transparent)]
    Quantity(#[from] QuantityError),
    /// The value is neither a string nor a number. The field is the name of its TOML type.
    #[error("is the wrong kind of value ({0})")]
    WrongType(&'static str),
    #[error("is not a whole number")]
    NotWhole,
    #[error("is out of range")]
    OutOfRange,
    /// The value is none of the names that the key allows.
    #[error("is unknown")]
    UnknownName,
}

/// One table of a profile, together with its path for use in errors.
///
/// The methods that read a key return `Ok(None)` if the key is left out, and a [`Flaw`] if its value is wrong.
#[derive(Clone)]
pub struct Section<'a> {
    /// The table, or `None` if the profile leaves it out.
    table: Option<&'a Table>,
    path: Vec<Step>,
    /// The table's dotted name as users write it, with a dot at the end. It is empty at the top level.
    prefix: String,
}

/// Formats a value for an error message as it would be written in the file, truncated if it is long.
fn quoted(value: &Value) -> String {
    let text = match value {
        Value::String(text) => format!("{text:?}"),
        other => other.to_string(),
    };
    text::shortened(&text, 60)
}

/// Returns the text of a string or a number. The two are treated alike, since people put numbers in quotes and leave
/// numeric names bare.
fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

fn in_range<T: PartialOrd>(value: T, range: &RangeInclusive<T>) -> Result<T, ValueError> {
    if range.contains(&value) { Ok(value) } else { Err(ValueError::OutOfRange) }
}

fn parse_whole<T: TryFrom<i128> + PartialOrd>(
    text: &str,
    range: &RangeInclusive<T>,
) -> Result<T, ValueError> {
    let number: i128 = text.trim().parse().map_err(|_| ValueError::NotWhole)?;
    in_range(T::try_from(number).map_err(|_| ValueError::OutOfRange)?, range)
}

impl<'a> Section<'a> {
    /// Wraps the top-level table of a profile.
    pub fn root(table: &'a Table) -> Self {
        Self { table: Some(table), path: Vec::new(), prefix: String::new() }
    }

    pub fn value(&self, key: &str) -> Option<&'a Value> {
        self.table?.get(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.table.into_iter().flat_map(|table| table.keys().map(String::as_str))
    }

    /// Returns the dotted path of `key` from the top of the profile, such as `peer.b.work`.
    pub fn full_key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    /// Makes a flaw that points at `key` in this table.
    pub fn flaw(&self, key: &str, problem: impl Into<String>, remedy: impl Into<String>) -> Flaw {
        let path = [self.path.as_slice(), &[Step::Key(key.into())]].concat();
        Flaw {
            kind: ProfileErrorKind::InvalidValue,
            path,
            key: self.full_key(key),
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }

    /// Makes the flaw for a required `key` that was left out, and whose value has to be one of `choices`.
    pub fn missing(&self, key: &str, choices: &[&str]) -> Flaw {
        let remedy = format!("give one of {}", choices.join(", "));
        self.flaw(key, "is missing", remedy).with_kind(ProfileErrorKind::MissingKey)
    }

    /// Checks that the table has no keys other than those in `known`.
    pub fn allow_only(&self, known: &[&str]) -> Checked<()> {
        match self.keys().find(|key| !known.contains(key)) {
            Some(key) => Err(self
                .flaw(key, "unknown key", suggest(key, known))
                .with_kind(ProfileErrorKind::UnknownKey)),
            None => Ok(()),
        }
    }

    /// Returns the table under `key`. A table that is left out reads as empty.
    pub fn section(&self, key: &str) -> Checked<Self> {
        let wrong_type =
            self.flaw(key, "is not a table", format!("write it as [{key}] or as {key} = {{ ... }}"));
        let path = wrong_type.path.clone();
        let prefix = format!("{}.", wrong_type.key);
        let table = self.value(key).map(|value| value.as_table().ok_or(wrong_type)).transpose()?;
        Ok(Self { table, path, prefix })
    }

    /// Returns the tables of the list `[[key]]`. Errors refer to each by its `name`, or else by its position from 1.
    pub fn list(&self, key: &str) -> Checked<Vec<Self>> {
        let wrong_type =
            || self.flaw(key, "is not a list of tables", format!("begin each one with [[{key}]]"));
        let Some(value) = self.value(key) else { return Ok(Vec::new()) };
        let item = |(index, item): (usize, &'a Value)| {
            let table = item.as_table().ok_or_else(wrong_type)?;
            let label = table.get("name").and_then(as_text).unwrap_or_else(|| (index + 1).to_string());
            let label = text::shortened(&label, 64);
            let path = [self.path.as_slice(), &[Step::Key(key.into()), Step::Index(index)]].concat();
            Ok(Self { table: Some(table), path, prefix: format!("{}{key}.{label}.", self.prefix) })
        };
        let items = value.as_array().ok_or_else(wrong_type)?;
        if items.len() > MAX_TABLES {
            let problem = format!("there are {} of these", items.len());
            return Err(self.flaw(key, problem, format!("give at most {MAX_TABLES}")));
        }
        items.iter().enumerate().map(item).collect()
    }

    /// Parses one value with `read`, and turns a failure into a flaw at `key`.
    fn check<T>(
        &self,
        key: &str,
        value: &Value,
        remedy: &str,
        read: impl Fn(&str) -> Result<T, ValueError>,
    ) -> Checked<T> {
        as_text(value)
            .ok_or_else(|| ValueError::WrongType(value.type_str()))
            .and_then(|text| read(&text))
            .map_err(|problem| self.flaw(key, format!("{} {problem}", quoted(value)), remedy))
    }

    /// Reads the string or number under `key` with the parser `read`. `remedy` tells the user what is allowed.
    pub fn read<T>(
        &self,
        key: &str,
        remedy: &str,
        read: impl Fn(&str) -> Result<T, ValueError>,
    ) -> Checked<Option<T>> {
        self.value(key).map(|value| self.check(key, value, remedy, read)).transpose()
    }

    /// Deserialises the value under `key`. This is for values that stepgauge itself wrote and that people do not edit,
    /// such as a recording of packet delays.
    pub fn recorded<T: DeserializeOwned>(&self, key: &str) -> Checked<Option<T>> {
        let remedy = "restore it, or make the file again with `stepgauge profile` or `stepgauge import`";
        let read = |value: &Value| {
            value.clone().try_into().map_err(|error: toml::de::Error| {
                self.flaw(key, error.to_string().trim().replace('\n', " "), remedy)
            })
        };
        self.value(key).map(read).transpose()
    }

    /// Reads a length of time, such as `"15ms"`.
    pub fn span(&self, key: &str, range: RangeInclusive<Span>) -> Checked<Option<Span>> {
        let remedy = format!("give a time from \"{}\" to \"{}\"", range.start(), range.end());
        self.read(key, &remedy, |written| in_range(text::parse_span(written)?, &range))
    }

    /// Reads an interval, given as a time or as a rate such as `"60Hz"`.
    pub fn interval(&self, key: &str, range: RangeInclusive<Span>) -> Checked<Option<Interval>> {
        let (least, most) = (range.start(), range.end());
        let remedy = format!("give a time from \"{least}\" to \"{most}\", or a rate such as \"60Hz\"");
        self.read(key, &remedy, |written| {
            let interval = text::parse_interval(written)?;
            in_range(interval.span(), &range).map(|_| interval)
        })
    }

    /// Reads a percentage from 0 to `most_percent`.
    pub fn share(&self, key: &str, most_percent: f64) -> Checked<Option<Share>> {
        let range = Share::default()..=Share::from_percent(most_percent);
        let remedy = format!("give a share from \"0%\" to \"{}\"", range.end());
        self.read(key, &remedy, |written| in_range(text::share(written)?, &range))
    }

    /// Reads a number, which may have a fraction.
    pub fn number(&self, key: &str, range: RangeInclusive<f64>) -> Checked<Option<f64>> {
        let remedy = format!("give a number from {} to {}", range.start(), range.end());
        self.read(key, &remedy, |written| in_range(text::number(written)?, &range))
    }

    /// Reads a whole number.
    pub fn whole<T>(&self, key: &str, range: RangeInclusive<T>) -> Checked<Option<T>>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let remedy = format!("give a whole number from {} to {}", range.start(), range.end());
        self.read(key, &remedy, |written| parse_whole(written, &range))
    }

    /// Reads `true` or `false`.
    pub fn flag(&self, key: &str) -> Checked<Option<bool>> {
        match self.value(key) {
            Some(&Value::Boolean(flag)) => Ok(Some(flag)),
            _ => self.read(key, "give true or false", |written| {
                written.trim().to_lowercase().parse().map_err(|_| ValueError::UnknownName)
            }),
        }
    }

    /// Reads a setting that is either a word or a whole number, such as `"auto"` or 2.
    pub fn word_or_number<T: WordOrNumber>(&self, key: &str) -> Checked<Option<T>> {
        self.read(key, &format!("give {}", T::choices()), |written| {
            let is_a_number = text::number(written).is_ok();
            T::parse(written).ok_or(if is_a_number {
                ValueError::OutOfRange
            } else {
                ValueError::UnknownName
            })
        })
    }

    /// Reads a list of whole numbers. A single number counts as a list of one, and a missing key as an empty list.
    pub fn wholes(&self, key: &str, range: RangeInclusive<u64>) -> Checked<Vec<u64>> {
        let remedy = format!(
            "give a list such as [20, 21], of whole numbers from {} to {}",
            range.start(),
            range.end()
        );
        let values = match self.value(key) {
            Some(Value::Array(values)) => values.iter().collect(),
            one => Vec::from_iter(one),
        };
        values
            .into_iter()
            .map(|value| self.check(key, value, &remedy, |written| parse_whole(written, &range)))
            .collect()
    }

    /// Reads one of `names`, and returns its index. An exact match is preferred to one that differs in case.
    pub fn one_of(&self, key: &str, names: &[&str]) -> Checked<Option<usize>> {
        let remedy = suggest(&self.value(key).and_then(as_text).unwrap_or_default(), names);
        self.read(key, &remedy, |written| {
            let position =
                |same: fn(&str, &str) -> bool| names.iter().position(|name| same(name, written.trim()));
            position(str::eq).or(position(str::eq_ignore_ascii_case)).ok_or(ValueError::UnknownName)
        })
    }

    /// Reads the name of one of the values of the enum `T`.
    pub fn choice<T: Named>(&self, key: &str) -> Checked<Option<T>> {
        let names: Vec<_> = T::ALL.iter().map(|value| value.name()).collect();
        Ok(self.one_of(key, &names)?.map(|index| T::ALL[index]))
    }

    /// Reads the name of one of the values of the enum `T`, from a key that must be present.
    pub fn required_choice<T: Named>(&self, key: &str) -> Checked<T> {
        let names: Vec<_> = T::ALL.iter().map(|value| value.name()).collect();
        self.choice(key)?.ok_or_else(|| self.missing(key, &names))
    }

    /// Reads a text of 1 to `most_characters` characters, after trimming the whitespace around it.
    pub fn text(&self, key: &str, most_characters: usize) -> Checked<Option<String>> {
        let remedy = format!("give a text of 1 to {most_characters} characters");
        self.read(key, &remedy, |written| {
            in_range(written.trim().chars().count(), &(1..=most_characters))
                .map(|_| written.trim().to_owned())
        })
    }
}
