//! Overrides of single keys of a profile from the command line, as in `--set KEY=VALUE`.

use super::error::{ProfileError, ProfileErrorKind, Step, suggest};
use super::peers::default_name;
use crate::model::settings::{DriftControl, Named, Protocol};
use toml::{Table, Value};

/// Why an override cannot be applied. `list` is always `peer`, `event`, `fault` or `population`.
#[derive(Debug, thiserror::Error)]
enum OverrideError {
    #[error("there is no \"=\"; write it like settings.delay_ticks=4")]
    NoEqualsSign,
    #[error("{list} is not a list in the profile; begin each with [[{list}]]")]
    NotAList { list: String },
    #[error("the profile's {list} list holds no tables")]
    ItemIsNotATable { list: String },
    #[error("{key} has no keys under it; give it a value")]
    NotATable { key: String },
    #[error("{}; mend the value", .0.message())]
    Syntax(toml::de::Error),
    #[error("the profile has no [[{list}]]; add one, or set {list}=[{{...}}]")]
    EmptyList { list: String },
    #[error("the profile has no {list} \"{wanted}\"; {hint}")]
    NoSuchItem { list: String, wanted: String, hint: String },
    #[error("this does not say which {list}; write it like {list}.{first_item}.{key}")]
    NoItemNamed { list: String, first_item: String, key: String },
}

impl OverrideError {
    /// Makes the error that the user sees, which begins with the `flag` that they typed.
    fn for_flag(self, flag: &str) -> ProfileError {
        ProfileError::new(ProfileErrorKind::InvalidOverride, format!("{flag}: {self}"))
    }
}

/// A value from the command line that replaces one key of a profile.
#[derive(Clone, Debug)]
pub struct Override {
    /// The option as the user typed it, which errors quote.
    pub(super) flag: String,
    /// The dotted path of the key, such as `peer.b.work`.
    key: String,
    value: String,
}

impl Override {
    /// Parses the `KEY=VALUE` argument of `--set`.
    pub fn set(text: &str) -> Result<Self, ProfileError> {
        let flag = format!("--set {text}");
        match text.split_once('=') {
            Some((key, value)) => Ok(Self { flag, key: key.trim().into(), value: value.trim().into() }),
            None => Err(OverrideError::NoEqualsSign.for_flag(&flag)),
        }
    }

    /// Makes the override for an option that is named after a top-level key, such as `--seed 3`.
    pub fn flag(key: &str, value: &str) -> Self {
        Self::new(&format!("--{key} {value}"), key, value)
    }

    /// Makes an override of any key. `flag` is the option as the user typed it, which errors quote.
    pub fn new(flag: &str, key: &str, value: &str) -> Self {
        Self { flag: flag.into(), key: key.into(), value: value.into() }
    }

    /// Stores the value in a profile's TOML, and returns the path at which it was stored.
    pub(super) fn apply(&self, root: &mut Table) -> Result<Vec<Step>, ProfileError> {
        self.put(root).map_err(|error| error.for_flag(&self.flag))
    }

    /// Walks down the dotted key from `root`, making any table that is missing, and stores the value at its end.
    fn put(&self, root: &mut Table) -> Result<Vec<Step>, OverrideError> {
        let mut table = root;
        let mut key = self.key.as_str();
        let mut path = Vec::new();
        if let Some((list @ ("peer" | "event" | "fault" | "population"), rest)) = key.split_once('.') {
            // A profile that lists no peers has two.
            let default = if list == "peer" { vec![Value::Table(Table::new()); 2] } else { Vec::new() };
            let items = table.entry(list).or_insert(default.into()).as_array_mut();
            let items = items.ok_or_else(|| OverrideError::NotAList { list: list.into() })?;
            let (index, key_in_item) = find_item(list, items, rest)?;
            key = key_in_item;
            table = items[index]
                .as_table_mut()
                .ok_or_else(|| OverrideError::ItemIsNotATable { list: list.into() })?;
            path.extend([Step::Key(list.into()), Step::Index(index)]);
        }
        // The keys of [tolerance] have dots in them, so the walk stops at that table.
        while let Some((name, rest)) = key.split_once('.')
            && path != [Step::Key("tolerance".into())]
        {
            let inner = table.entry(name).or_insert(Table::new().into()).as_table_mut();
            table = inner.ok_or_else(|| OverrideError::NotATable { key: name.into() })?;
            key = rest;
            path.push(Step::Key(name.into()));
        }
        // Only lists, tables and quoted text are parsed as TOML. Anything else is stored as a string, which the
        // profile's parser also accepts for a number.
        let value = if self.value.starts_with(['[', '{', '"', '\'']) {
            self.value.parse().map_err(OverrideError::Syntax)?
        } else {
            Value::String(self.value.clone())
        };
        let key = key.trim_matches('"');
        table.insert(key.into(), value);
        path.push(Step::Key(key.into()));
        Ok(path)
    }
}

/// If an override sets the protocol, removes the keys of the profile that may not suit the new protocol.
///
/// A `drift_control` that the new protocol lacks is removed, since it would become an error. In a profile that
/// stepgauge wrote, the old protocol's defaults for that and for `timeout` are removed too: the user did not choose
/// them, and they would carry that protocol's flaws over to the new one.
pub(super) fn follow_the_protocol(overrides: &[Override], root: &mut Table) {
    let Some(new) = overrides.iter().rfind(|each| each.key == "settings.protocol") else { return };
    let new =
        Protocol::from_name(&new.value.trim_matches(['"', '\'']).to_lowercase()).map(Protocol::description);
    let was_written_by_stepgauge = root.contains_key("observed");
    let Some(settings) = root.get_mut("settings").and_then(Value::as_table_mut) else { return };
    let text = |key: &str| settings.get(key).and_then(Value::as_str);
    let old = text("protocol").and_then(Protocol::from_name).map(Protocol::description);
    let old = old.filter(|_| was_written_by_stepgauge);
    let has_unsuitable_control =
        text("drift_control").and_then(DriftControl::from_name).is_some_and(|control| {
            new.is_none_or(|new| !new.has_drift_control(control))
                || old.is_some_and(|old| old.default_drift_control == control)
        });
    let has_old_timeout = old.is_some_and(|old| text("timeout") == Some(&old.default_timeout.to_string()));
    if has_unsuitable_control {
        settings.remove("drift_control");
    }
    if has_old_timeout {
        settings.remove("timeout");
    }
}

/// Finds the one of `items` that the dotted key `rest` begins with, by its name or by its position counted from 1.
/// Returns the item's index and the remainder of the key. `list` is the name of the list, such as `peer`.
fn find_item<'a>(list: &str, items: &[Value], rest: &'a str) -> Result<(usize, &'a str), OverrideError> {
    let position = |index: usize| (index + 1).to_string();
    let name = |(index, item): (usize, &Value)| match item.get("name").and_then(Value::as_str) {
        Some(name) => name.to_owned(),
        None if list == "peer" => default_name(index),
        None => position(index),
    };
    let names: Vec<_> = items.iter().enumerate().map(name).collect();
    let strip_label = |index: usize, label: &str| Some((index, rest.strip_prefix(label)?.strip_prefix('.')?));
    // A name may contain dots, so several can match. The longest name wins.
    let by_name = names
        .iter()
        .enumerate()
        .filter_map(|(index, name)| strip_label(index, name))
        .min_by_key(|(_, remainder)| remainder.len());
    let by_position = || (0..items.len()).find_map(|index| strip_label(index, &position(index)));
    if let Some(found) = by_name.or_else(by_position) {
        return Ok(found);
    }
    let list = list.to_owned();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    Err(match rest.split_once('.') {
        _ if names.is_empty() => OverrideError::EmptyList { list },
        Some((wanted, _)) => {
            OverrideError::NoSuchItem { list, wanted: wanted.into(), hint: suggest(wanted, &names) }
        }
        None => OverrideError::NoItemNamed { list, first_item: names[0].into(), key: rest.into() },
    })
}
