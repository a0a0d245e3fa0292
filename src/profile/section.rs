//! Typed, range-checked access to one table of a profile.

use super::error::{Flaw, Step, suggest};
use crate::settings::Named;
use crate::units::{Interval, Share, Span, text};
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::ops::RangeInclusive;
use toml::{Table, Value};

const MAX_TABLES: usize = 20_000;

pub type Checked<T> = Result<T, Flaw>;

#[derive(Clone)]
pub struct Section<'a> {
    table: Option<&'a Table>,
    path: Vec<Step>,
    /// The path as people write it, with a dot at the end.
    prefix: String,
}

/// A value as it stood in the file, cut short if it is long.
fn quoted(value: &Value) -> String {
    let text = match value {
        Value::String(text) => format!("{text:?}"),
        other => other.to_string(),
    };
    text::shortened(&text, 60)
}

/// Numbers and strings alike, since people quote numbers and leave names bare.
fn spelling(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

fn inside<T: PartialOrd>(value: T, range: &RangeInclusive<T>) -> Result<T, String> {
    if range.contains(&value) { Ok(value) } else { Err("is out of range".into()) }
}

fn whole<T: TryFrom<i128> + PartialOrd>(text: &str, range: &RangeInclusive<T>) -> Result<T, String> {
    let number: i128 = text.trim().parse().map_err(|_| "is not a whole number")?;
    inside(T::try_from(number).map_err(|_| "is out of range")?, range)
}

impl<'a> Section<'a> {
    pub fn root(table: &'a Table) -> Self {
        Self { table: Some(table), path: Vec::new(), prefix: String::new() }
    }

    pub fn value(&self, key: &str) -> Option<&'a Value> {
        self.table?.get(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.table.into_iter().flat_map(|table| table.keys().map(String::as_str))
    }

    pub fn flaw(&self, key: &str, problem: impl Into<String>, remedy: impl Into<String>) -> Flaw {
        let path = [self.path.as_slice(), &[Step::Key(key.into())]].concat();
        Flaw { path, key: format!("{}{key}", self.prefix), problem: problem.into(), remedy: remedy.into() }
    }

    pub fn allow_only(&self, known: &[&str]) -> Checked<()> {
        match self.keys().find(|key| !known.contains(key)) {
            Some(key) => Err(self.flaw(key, "unknown key", suggest(key, known))),
            None => Ok(()),
        }
    }

    /// The table under `key`. One that is left out reads as empty.
    pub fn section(&self, key: &str) -> Checked<Self> {
        let wrong = self.flaw(key, "is not a table", format!("write it as [{key}] or as {key} = {{ ... }}"));
        let (path, prefix) = (wrong.path.clone(), format!("{}.", wrong.key));
        let table = self.value(key).map(|value| value.as_table().ok_or(wrong)).transpose()?;
        Ok(Self { table, path, prefix })
    }

    /// The tables of `[[key]]`. Each goes by its name, or else by its place, from 1.
    pub fn list(&self, key: &str) -> Checked<Vec<Self>> {
        let wrong = || self.flaw(key, "is not a list of tables", format!("begin each one with [[{key}]]"));
        let Some(value) = self.value(key) else { return Ok(Vec::new()) };
        let item = |(index, item): (usize, &'a Value)| {
            let table = item.as_table().ok_or_else(wrong)?;
            let label = table.get("name").and_then(spelling).unwrap_or_else(|| (index + 1).to_string());
            let label = text::shortened(&label, 64);
            let path = [self.path.as_slice(), &[Step::Key(key.into()), Step::Index(index)]].concat();
            Ok(Self { table: Some(table), path, prefix: format!("{}{key}.{label}.", self.prefix) })
        };
        let items = value.as_array().ok_or_else(wrong)?;
        if items.len() > MAX_TABLES {
            let problem = format!("there are {} of these", items.len());
            return Err(self.flaw(key, problem, format!("give at most {MAX_TABLES}")));
        }
        items.iter().enumerate().map(item).collect()
    }

    fn check<T>(
        &self,
        key: &str,
        value: &Value,
        remedy: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Checked<T> {
        spelling(value)
            .ok_or_else(|| format!("is the wrong kind of value ({})", value.type_str()))
            .and_then(|text| read(&text))
            .map_err(|problem| self.flaw(key, format!("{} {problem}", quoted(value)), remedy))
    }

    pub fn read<T>(
        &self,
        key: &str,
        remedy: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Checked<Option<T>> {
        self.value(key).map(|value| self.check(key, value, remedy, read)).transpose()
    }

    /// What stepgauge itself wrote, and people do not edit.
    pub fn recorded<T: DeserializeOwned>(&self, key: &str) -> Checked<Option<T>> {
        let remedy = "restore it, or make the file again with `stepgauge profile` or `stepgauge import`";
        let read = |value: &Value| {
            value.clone().try_into().map_err(|error: toml::de::Error| {
                self.flaw(key, error.to_string().trim().replace('\n', " "), remedy)
            })
        };
        self.value(key).map(read).transpose()
    }

    pub fn span(&self, key: &str, range: RangeInclusive<Span>) -> Checked<Option<Span>> {
        let remedy = format!("give a time from \"{}\" to \"{}\"", range.start(), range.end());
        self.read(key, &remedy, |spelt| inside(text::span(spelt)?, &range))
    }

    pub fn interval(&self, key: &str, range: RangeInclusive<Span>) -> Checked<Option<Interval>> {
        let (least, most) = (range.start(), range.end());
        let remedy = format!("give a time from \"{least}\" to \"{most}\", or a rate such as \"60Hz\"");
        self.read(key, &remedy, |spelt| {
            let interval = text::interval(spelt)?;
            inside(interval.span(), &range).map(|_| interval)
        })
    }

    pub fn share(&self, key: &str, most_percent: f64) -> Checked<Option<Share>> {
        let range = Share::default()..=Share::from_percent(most_percent);
        let remedy = format!("give a share from \"0%\" to \"{}\"", range.end());
        self.read(key, &remedy, |spelt| inside(text::share(spelt)?, &range))
    }

    pub fn number(&self, key: &str, range: RangeInclusive<f64>) -> Checked<Option<f64>> {
        let remedy = format!("give a number from {} to {}", range.start(), range.end());
        self.read(key, &remedy, |spelt| inside(text::number(spelt)?, &range))
    }

    pub fn whole<T>(&self, key: &str, range: RangeInclusive<T>) -> Checked<Option<T>>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let remedy = format!("give a whole number from {} to {}", range.start(), range.end());
        self.read(key, &remedy, |spelt| whole(spelt, &range))
    }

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
            .map(|value| self.check(key, value, &remedy, |spelt| whole(spelt, &range)))
            .collect()
    }

    /// The place in `names` of the one that `key` holds.
    pub fn one_of(&self, key: &str, names: &[&str]) -> Checked<Option<usize>> {
        let remedy = suggest(&self.value(key).and_then(spelling).unwrap_or_default(), names);
        self.read(key, &remedy, |spelt| {
            let place = |same: fn(&str, &str) -> bool| names.iter().position(|name| same(name, spelt.trim()));
            place(str::eq).or(place(str::eq_ignore_ascii_case)).ok_or_else(|| "is unknown".into())
        })
    }

    pub fn choice<T: Named>(&self, key: &str) -> Checked<Option<T>> {
        let names: Vec<_> = T::ALL.iter().map(|value| value.name()).collect();
        Ok(self.one_of(key, &names)?.map(|index| T::ALL[index]))
    }

    pub fn required_choice<T: Named>(&self, key: &str) -> Checked<T> {
        let names: Vec<_> = T::ALL.iter().map(|value| value.name()).collect();
        self.choice(key)?
            .ok_or_else(|| self.flaw(key, "is missing", format!("give one of {}", names.join(", "))))
    }

    pub fn text(&self, key: &str, most_characters: usize) -> Checked<Option<String>> {
        let remedy = format!("give a text of 1 to {most_characters} characters");
        self.read(key, &remedy, |spelt| {
            inside(spelt.trim().chars().count(), &(1..=most_characters)).map(|_| spelt.trim().to_owned())
        })
    }
}
