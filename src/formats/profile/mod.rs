//! Profiles: the TOML files that give the settings, devices and link of a run. docs/profiles.md lists their keys.
//!
//! A [`Source`] holds the text. Parsing it applies any [`Override`]s from the command line, and gives a checked
//! [`Profile`].

mod built_in;
mod definition;
mod draw;
mod error;
mod links;
mod observed;
mod overrides;
mod parse;
mod peers;
mod plan;
mod population;
mod section;
mod source;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub use built_in::BUILT_IN;
pub use definition::{Budget, Class, Incident, IncidentKind, Player, Profile};
pub use error::{ProfileError, ProfileErrorKind, suggest};
pub use observed::{Behaviour, Observed};
pub use overrides::Override;
pub use source::Source;
pub use text::toml_text;
pub use write::prune;
