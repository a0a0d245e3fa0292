//! What is wrong with a profile, where, and what to do about it.

use crate::units::text::{printable, shortened};
use std::fmt;

/// A profile that cannot be used. Its text names the file, the key and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", printable(&self.0))]
pub struct ProfileError(pub(super) String);

/// One step from a table or a list to a value in it.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// A wrong value, before it is known which file or flag it came from.
#[derive(Debug)]
pub struct Flaw {
    pub path: Vec<Step>,
    /// The path as `--set` would spell it.
    pub key: String,
    pub problem: String,
    pub remedy: String,
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}; {}", shortened(&self.key, 200), shortened(&self.problem, 400), self.remedy)
    }
}

/// "did you mean ...", with the nearest of `known`, and then all of them.
pub fn suggest(wrong: &str, known: &[&str]) -> String {
    let wrong = shortened(wrong, 64).to_lowercase();
    let likeness = |name: &&&str| {
        strsim::jaro_winkler(&wrong, name) + strsim::normalized_damerau_levenshtein(&wrong, name)
    };
    match known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if known.len() > 1 => {
            format!("did you mean \"{nearest}\"? The choices are {}", known.join(", "))
        }
        Some(only) => format!("the only choice is \"{only}\""),
        None => "remove it".into(),
    }
}
