//! `--set KEY=VALUE`: one key of a profile, from the command line.

use super::error::{ProfileError, Step, suggest};
use super::parse::default_name;
use toml::{Table, Value};

#[derive(Clone, Debug)]
pub struct Override {
    /// What the user typed, for errors.
    pub(super) flag: String,
    key: String,
    value: String,
}

impl Override {
    /// From `--set KEY=VALUE`.
    pub fn set(text: &str) -> Result<Self, ProfileError> {
        let flag = format!("--set {text}");
        match text.split_once('=') {
            Some((key, value)) => Ok(Self { flag, key: key.trim().into(), value: value.trim().into() }),
            None => {
                Err(ProfileError(format!("{flag}: there is no \"=\"; write it like settings.delay_ticks=4")))
            }
        }
    }

    /// From a flag that has the name of a top-level key.
    pub fn flag(key: &str, value: &str) -> Self {
        Self::new(&format!("--{key} {value}"), key, value)
    }

    /// `flag` is what the user typed.
    pub fn new(flag: &str, key: &str, value: &str) -> Self {
        Self { flag: flag.into(), key: key.into(), value: value.into() }
    }

    /// Puts the value in, and says where.
    pub(super) fn apply(&self, root: &mut Table) -> Result<Vec<Step>, ProfileError> {
        self.put(root).map_err(|problem| ProfileError(format!("{}: {problem}", self.flag)))
    }

    fn put(&self, root: &mut Table) -> Result<Vec<Step>, String> {
        let (mut table, mut key, mut path) = (root, self.key.as_str(), Vec::new());
        if let Some((list @ ("peer" | "event" | "fault"), rest)) = key.split_once('.') {
            let default = if list == "peer" { vec![Value::Table(Table::new()); 2] } else { Vec::new() };
            let items = table.entry(list).or_insert(default.into()).as_array_mut();
            let items =
                items.ok_or(format!("{list} is not a list in the profile; begin each with [[{list}]]"))?;
            let index;
            (index, key) = find_item(list, items, rest)?;
            table =
                items[index].as_table_mut().ok_or(format!("the profile's {list} list holds no tables"))?;
            path.extend([Step::Key(list.into()), Step::Index(index)]);
        }
        // The keys of [tolerance] have dots in them.
        while let Some((name, rest)) = key.split_once('.').filter(|_| path != [Step::Key("tolerance".into())])
        {
            let inner = table.entry(name).or_insert(Table::new().into()).as_table_mut();
            (table, key) = (inner.ok_or(format!("{name} has no keys under it; give it a value"))?, rest);
            path.push(Step::Key(name.into()));
        }
        // Only lists, tables and quoted text need TOML's syntax. The rest is read as text is.
        let value = if self.value.starts_with(['[', '{', '"', '\'']) {
            self.value
                .parse()
                .map_err(|error: toml::de::Error| format!("{}; mend the value", error.message()))?
        } else {
            Value::String(self.value.clone())
        };
        let key = key.trim_matches('"');
        table.insert(key.into(), value);
        path.push(Step::Key(key.into()));
        Ok(path)
    }
}

/// A profile that stepgauge wrote spells out its protocol's own drift control. Under the other protocol that
/// would be an error, or would quietly keep classic's flaw.
pub(super) fn follow_the_protocol(overrides: &[Override], root: &mut Table) {
    let was_written = root.contains_key("observed");
    let changes = overrides.iter().any(|each| each.key == "settings.protocol");
    if let Some(settings) = root.get_mut("settings").and_then(Value::as_table_mut).filter(|_| changes) {
        let text = |key: &str| settings.get(key).and_then(Value::as_str);
        if text("drift_control") == Some("smooth")
            || (was_written
                && (text("protocol"), text("drift_control")) == (Some("classic"), Some("slow-only")))
        {
            settings.remove("drift_control");
        }
    }
}

/// Which item `rest` begins with, by name or by place from 1, and the key after that.
fn find_item<'a>(list: &str, items: &[Value], rest: &'a str) -> Result<(usize, &'a str), String> {
    let place = |index: usize| (index + 1).to_string();
    let name = |(index, item): (usize, &Value)| match item.get("name").and_then(Value::as_str) {
        Some(name) => name.to_owned(),
        None if list == "peer" => default_name(index),
        None => place(index),
    };
    let names: Vec<_> = items.iter().enumerate().map(name).collect();
    let after = |index: usize, label: &str| Some((index, rest.strip_prefix(label)?.strip_prefix('.')?));
    let by_name = names
        .iter()
        .enumerate()
        .filter_map(|(index, name)| after(index, name))
        .min_by_key(|found| found.1.len());
    by_name.or_else(|| (0..items.len()).find_map(|index| after(index, &place(index)))).ok_or_else(|| {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        match rest.split_once('.') {
            _ if names.is_empty() => {
                format!("the profile has no [[{list}]]; add one, or set {list}=[{{...}}]")
            }
            Some((wanted, _)) => {
                format!("the profile has no {list} \"{wanted}\"; {}", suggest(wanted, &names))
            }
            None => format!("this does not say which {list}; write it like {list}.{}.{rest}", names[0]),
        }
    })
}
