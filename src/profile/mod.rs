//! A profile: the settings, devices and link of a run, as a small TOML file.

mod built_in;
mod error;
mod overrides;
mod parse;
mod plan;
mod section;
mod source;
#[cfg(test)]
mod tests;
mod write;

pub use built_in::BUILT_IN;
pub use error::ProfileError;
pub use overrides::Override;
pub use source::Source;

use crate::demo::Fault;
use crate::link::Ends;
use crate::peer::Habits;
use crate::settings::{Change, Impairment, PacerKind, Settings, named};
use crate::units::{PeerId, Skew, Span};

/// The settings, devices and link of a run, with every value checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub(crate) name: Option<String>,
    pub(crate) duration: Option<Span>,
    pub(crate) warmup: Span,
    pub(crate) seed: u64,
    pub(crate) settings: Settings,
    pub(crate) link: Impairment,
    pub(crate) peers: Vec<Player>,
    pub(crate) events: Vec<Incident>,
    pub(crate) faults: Vec<Fault>,
    /// These two are checked and stored. No run depends on them.
    pub(crate) budget: toml::Table,
    pub(crate) tolerance: toml::Table,
}

/// One `[[peer]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Player {
    pub name: String,
    pub pacer: PacerKind,
    /// Left out, it is the monitor's rate where that is known, or else 60.
    pub refresh_hz: Option<f64>,
    pub timer_resolution: Option<Span>,
    pub work: Span,
    pub check_work: Span,
    pub habits: Habits,
    pub skew: Skew,
    pub start: Span,
    pub ends: Ends,
}

impl Player {
    pub fn refresh_hz(&self, monitor_hz: Option<f64>) -> f64 {
        self.refresh_hz.or(monitor_hz).unwrap_or(60.0)
    }
}

named!(IncidentKind {
    Outage = "outage",
    Freeze = "freeze",
    Background = "background",
    Disconnect = "disconnect",
    Set = "set",
});

/// One `[[event]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub kind: IncidentKind,
    pub at: Span,
    /// Left out, it lasts for the rest of the run.
    pub span: Option<Span>,
    pub peer: Option<PeerId>,
    /// Empty but for `set`.
    pub change: Change,
}

impl Profile {
    /// Reads a profile from TOML text.
    pub fn from_toml(text: &str) -> Result<Self, ProfileError> {
        Source::from_text("profile", text).parse(&[])
    }

    pub(crate) fn peer_named(&self, name: &str) -> Option<PeerId> {
        self.peers.iter().position(|peer| peer.name == name)
    }
}
