//! The text of a profile and where it came from, so that an error can point into it.

use super::error::{Flaw, ProfileError, Step, suggest};
use super::section::Section;
use super::{BUILT_IN, Override, Profile, overrides, parse};
use crate::units::{MAX_PEERS, text::has_more_marks};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use serde::de::DeserializeOwned;
use std::io::Read;
use toml::de::{DeTable, DeValue};

const MAX_VALUES: usize = 500_000;

pub struct Source {
    label: String,
    text: String,
    /// It was made from another kind of file, so its lines would mean nothing to the user.
    is_made: bool,
}

impl Source {
    pub const MAX_BYTES: u64 = 8 << 20;

    pub fn from_text(label: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // Text copied from a web page has no-break spaces where TOML wants plain ones.
        Self { label: label.into(), text: text.replace('\u{a0}', " "), is_made: false }
    }

    /// So that overrides can be put on a profile that came from a capture or a log.
    pub fn of(label: &str, profile: &Profile) -> Self {
        Self { label: label.into(), text: super::toml_text(&[], serde_json::json!(profile)), is_made: true }
    }

    /// Takes UTF-8, UTF-16 with a byte order mark, and what older Windows editors save.
    pub fn read(label: &str, input: impl Read) -> Result<Self, ProfileError> {
        let error = |problem: String| ProfileError(format!("{label}: {problem}"));
        let mut bytes = Vec::new();
        input
            .take(Self::MAX_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| error(format!("{cause}; give a profile's file")))?;
        if bytes.starts_with(&[0x1f, 0x8b]) || bytes.starts_with(b"{") {
            return Err(error(
                "this looks like a capture, not a profile; use `stepgauge report` on it".into(),
            ));
        }
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(error(format!(
                "a profile is at most {} MiB; check that this is one",
                Self::MAX_BYTES >> 20
            )));
        }
        let guess = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
        let (text, _, _) = Encoding::for_bom(&bytes).map_or(guess, |found| found.0).decode(&bytes);
        if text.contains('\0') {
            return Err(error("this is not text; save the profile as UTF-8".into()));
        }
        Ok(Self::from_text(label, &text))
    }

    pub fn built_in(name: &str) -> Result<Self, ProfileError> {
        let found = BUILT_IN.iter().find(|profile| profile.0 == name);
        found.map(|(name, text)| Self::from_text(name, text)).ok_or_else(|| {
            let hint = suggest(name, &BUILT_IN.map(|profile| profile.0));
            ProfileError(format!(
                "{name}: no such file, and no such built-in profile; check the path, or {hint}"
            ))
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn table(&self) -> Result<toml::Table, ProfileError> {
        if has_more_marks(self.text.as_bytes(), b"\n,.[{", MAX_VALUES) {
            return Err(ProfileError(format!(
                "{}: a profile has at most {MAX_VALUES} lines and values; check that this is one",
                self.label
            )));
        }
        self.text.parse().map_err(|error| self.syntax_error(&error))
    }

    /// Whether it is TOML, and not empty.
    pub fn has_keys(&self) -> bool {
        self.table().is_ok_and(|table| !table.is_empty())
    }

    /// What stands under `[observed.run]`.
    pub fn observed_run<T: DeserializeOwned>(&self) -> Result<Option<T>, ProfileError> {
        let table = self.table()?;
        let run = Section::root(&table).section("observed").and_then(|observed| {
            let run = observed.section("run")?;
            // Each one's histograms take memory.
            match run.list("peer")?.len() {
                0..=MAX_PEERS => observed.recorded("run"),
                count => Err(run.flaw("peer", format!("a run cannot have {count}"), "make the file again")),
            }
        });
        run.map_err(|flaw| ProfileError(format!("{}: {flaw}", self.place(self.offset_of(&flaw)))))
    }

    pub fn parse(&self, overrides: &[Override]) -> Result<Profile, ProfileError> {
        let mut table = self.table()?;
        overrides::follow_the_protocol(overrides, &mut table);
        let paths = overrides.iter().map(|each| each.apply(&mut table)).collect::<Result<Vec<_>, _>>()?;
        parse::profile(&table).map_err(|flaw| {
            let offset = self.offset_of(&flaw);
            // An override is to blame for its own key, and for any table that it had to make.
            let is_to_blame = |path: &Vec<Step>| {
                flaw.path.starts_with(path) || (offset.is_none() && path.starts_with(&flaw.path))
            };
            ProfileError(match paths.iter().rposition(is_to_blame) {
                Some(index) => format!("{}: {flaw}", overrides[index].flag),
                None => format!("{}: {flaw}", self.place(offset)),
            })
        })
    }

    fn place(&self, offset: Option<usize>) -> String {
        match offset.and_then(|offset| self.text.get(..offset)).filter(|_| !self.is_made) {
            Some(before) => format!("{}, line {}", self.label, before.matches('\n').count() + 1),
            None => self.label.clone(),
        }
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ProfileError {
        let offset = error.span().map(|span| span.start);
        let line_start = offset
            .and_then(|offset| self.text.get(..offset))
            .map(|before| before.rfind('\n').map_or(0, |at| at + 1));
        let line: String = line_start
            .and_then(|at| self.text[at..].lines().next())
            .unwrap_or_default()
            .chars()
            .take(80)
            .collect();
        ProfileError(format!(
            "{}: `{}` is not TOML: {}; write each key once, and put times, rates, shares \
             and decimal commas in straight quotes, as in delay = \"2,5ms\"",
            self.place(offset),
            line.trim(),
            error.message().trim_end(),
        ))
    }

    /// Where the flawed value is or, if it is missing from an item of a list, that item.
    fn offset_of(&self, flaw: &Flaw) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut offset, mut item) = (&root, None, None);
        for step in &flaw.path {
            let next = match step {
                Step::Key(key) => value.get(key.as_str()),
                Step::Index(index) => value.get(*index).inspect(|found| item = Some(found.span().start)),
            };
            let Some(next) = next else { return item.filter(|_| flaw.problem == "is missing") };
            (value, offset) = (next.get_ref(), Some(next.span().start));
        }
        offset
    }
}
