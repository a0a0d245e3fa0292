//! The text of a profile and the name of its origin, so that an error can point to a file and a line.

use super::built_in::BUILT_IN;
use super::definition::Profile;
use super::error::{Flaw, ProfileError, ProfileErrorKind, Step, suggest};
use super::overrides::{self, Override};
use super::parse;
use super::population::ReadFile;
use super::section::Section;
use super::text::toml_text;
use crate::model::units::MAX_PEERS;
use crate::model::units::text::has_more_separators;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use serde::de::DeserializeOwned;
use std::io::Read;
use toml::de::{DeTable, DeValue};

/// The limit on the lines and values in a profile, which bounds the memory that the TOML parser takes.
const MAX_VALUES: usize = 500_000;

impl Profile {
    /// Reads a profile from TOML text, and checks every value.
    ///
    /// A key that is left out takes its default, so the empty string is a valid profile: two peers on a perfect link.
    ///
    /// # Errors
    ///
    /// Returns an error if the text is too large or is not TOML, is for a newer version of the format, has an unknown
    /// key, lacks a required key, or has an invalid value. [`ProfileError::kind`] tells these cases apart.
    pub fn from_toml(text: &str) -> Result<Self, ProfileError> {
        Source::from_text("profile", text).parse(&[])
    }
}

/// Reads a file that a profile names, as a profile. The error has the problem and its remedy.
type FileReader = dyn Fn(&str) -> Result<Profile, String> + Send;

/// The text of a profile, not yet parsed.
pub struct Source {
    /// The name that errors give for the text, which is usually the path of its file.
    label: String,
    text: String,
    /// Whether the text was generated from another kind of file. Errors then give no line number, since the user has
    /// never seen the text.
    is_generated: bool,
    /// Reads the files that the profile names. `None` if the text does not come from a file.
    read_file: Option<Box<FileReader>>,
}

impl Source {
    /// The size of the largest file that is read as a profile.
    pub const MAX_BYTES: u64 = 8 << 20;

    /// Wraps the text of a profile, and normalises its line endings. `label` names the text in errors.
    pub fn from_text(label: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // Text copied from a web page has no-break spaces where TOML wants plain ones.
        Self { label: label.into(), text: text.replace('\u{a0}', " "), is_generated: false, read_file: None }
    }

    /// Turns a profile back into text, so that overrides can be applied to one that came from a capture or a log.
    pub fn of(label: &str, profile: &Profile) -> Self {
        Self {
            label: label.into(),
            text: toml_text(&[], serde_json::json!(profile)),
            is_generated: true,
            read_file: None,
        }
    }

    /// Reads the text of a profile from a file. The encoding may be UTF-8, UTF-16 with a byte order mark, or
    /// Windows-1252, which older Windows editors save.
    pub fn read(label: &str, input: impl Read) -> Result<Self, ProfileError> {
        let error =
            |problem: String| ProfileError::new(ProfileErrorKind::Unreadable, format!("{label}: {problem}"));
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
        let (text, _, _) = Encoding::for_bom(&bytes).map_or(guess, |(encoding, _)| encoding).decode(&bytes);
        if text.contains('\0') {
            return Err(error("this is not text; save the profile as UTF-8".into()));
        }
        Ok(Self::from_text(label, &text))
    }

    /// Returns the built-in profile of this name. The error says that there is no such file either, so look for a file
    /// first.
    pub fn built_in(name: &str) -> Result<Self, ProfileError> {
        let found = BUILT_IN.iter().find(|(built_in, _)| *built_in == name);
        found.map(|(name, text)| Self::from_text(name, text)).ok_or_else(|| {
            let hint = suggest(name, &BUILT_IN.map(|(name, _)| name));
            ProfileError::new(
                ProfileErrorKind::Unreadable,
                format!("{name}: no such file, and no such built-in profile; check the path, or {hint}"),
            )
        })
    }

    /// Lets the profile refer to other files, which `read_file` reads.
    pub fn with_files(self, read_file: impl Fn(&str) -> Result<Profile, String> + Send + 'static) -> Self {
        Self { read_file: Some(Box::new(read_file)), ..self }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Parses the text as TOML, without checking its keys.
    fn table(&self) -> Result<toml::Table, ProfileError> {
        if has_more_separators(self.text.as_bytes(), b"\n,.[{", MAX_VALUES) {
            return Err(ProfileError::new(
                ProfileErrorKind::Unreadable,
                format!(
                    "{}: a profile has at most {MAX_VALUES} lines and values; check that this is one",
                    self.label
                ),
            ));
        }
        self.text.parse().map_err(|error| self.syntax_error(&error))
    }

    /// Returns whether the text is valid TOML with at least one key.
    pub fn has_keys(&self) -> bool {
        self.table().is_ok_and(|table| !table.is_empty())
    }

    /// Deserialises `[observed.run]`, the table in which a file from `stepgauge profile` keeps the results of the run
    /// that it was made from. Returns `None` if there is no such table.
    pub fn observed_run<T: DeserializeOwned>(&self) -> Result<Option<T>, ProfileError> {
        let table = self.table()?;
        let run = Section::root(&table).section("observed").and_then(|observed| {
            let run = observed.section("run")?;
            // Count the peers before deserialising them, since each peer's histograms take memory.
            match run.list("peer")?.len() {
                0..=MAX_PEERS => observed.recorded("run"),
                count => Err(run.flaw("peer", format!("a run cannot have {count}"), "make the file again")),
            }
        });
        run.map_err(|flaw| {
            let location = self.location(self.offset_of(&flaw));
            flaw.into_error(&location)
        })
    }

    /// Parses and checks the profile, after applying `overrides` in order. An error names the line or the override that
    /// caused it.
    pub fn parse(&self, overrides: &[Override]) -> Result<Profile, ProfileError> {
        let mut table = self.table()?;
        overrides::follow_the_protocol(overrides, &mut table);
        let paths = overrides.iter().map(|each| each.apply(&mut table)).collect::<Result<Vec<_>, _>>()?;
        let read_file = self.read_file.as_deref().map(|read| read as ReadFile<'_>);
        parse::profile(&table, read_file).map_err(|flaw| {
            let offset = self.offset_of(&flaw);
            // An override is to blame for its own key, and for any table that it had to create on the way to that key.
            let is_to_blame = |path: &Vec<Step>| {
                flaw.path.starts_with(path) || (offset.is_none() && path.starts_with(&flaw.path))
            };
            match paths.iter().rposition(is_to_blame) {
                Some(index) => flaw.into_error(&overrides[index].flag),
                None => flaw.into_error(&self.location(offset)),
            }
        })
    }

    /// Returns the location to put in an error: the text's label, and the line number of the byte at `offset`. The line
    /// number is left out if there is no offset, or if the text was generated and the user has never seen it.
    fn location(&self, offset: Option<usize>) -> String {
        match offset.and_then(|offset| self.text.get(..offset)).filter(|_| !self.is_generated) {
            Some(before) => format!("{}, line {}", self.label, before.matches('\n').count() + 1),
            None => self.label.clone(),
        }
    }

    /// Returns the line of the text that contains the byte at `offset`.
    fn line_at(&self, offset: usize) -> Option<&str> {
        let line_start = self.text.get(..offset)?.rfind('\n').map_or(0, |at| at + 1);
        self.text[line_start..].lines().next()
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ProfileError {
        let offset = error.span().map(|span| span.start);
        let line = offset.and_then(|offset| self.line_at(offset)).unwrap_or_default();
        let line: String = line.chars().take(80).collect();
        ProfileError::new(
            ProfileErrorKind::Syntax,
            format!(
                "{}: `{}` is not TOML: {}; write each key once, and put times, rates, shares \
             and decimal commas in straight quotes, as in delay = \"2,5ms\"",
                self.location(offset),
                line.trim(),
                error.message().trim_end(),
            ),
        )
    }

    /// Returns the byte offset of a flawed value in the text. For a key that is missing from an item of a list, it
    /// returns the offset of that item.
    fn offset_of(&self, flaw: &Flaw) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let mut value = &root;
        let mut offset = None;
        let mut item_offset = None;
        for step in &flaw.path {
            let next = match step {
                Step::Key(key) => value.get(key.as_str()),
                Step::Index(index) => value.get(*index),
            };
            let Some(next) = next else {
                return item_offset.filter(|_| flaw.kind == ProfileErrorKind::MissingKey);
            };
            value = next.get_ref();
            offset = Some(next.span().start);
            if matches!(step, Step::Index(_)) {
                item_offset = offset;
            }
        }
        offset
    }
}
