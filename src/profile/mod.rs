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
use crate::pacer::Spec;
use crate::peer::Habits;
use crate::settings::{Change, Impairment, PacerKind, Protocol, Settings, named};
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
    /// Left out, it is 60, or for `vsync` the monitor's rate where that is known.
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
    pub fn pacer(&self, monitor_hz: Option<f64>) -> Spec {
        let (refresh_hz, timer_resolution) = (
            self.refresh_hz.or(monitor_hz).unwrap_or(Spec::USUAL_REFRESH_HZ),
            self.timer_resolution.unwrap_or(Spec::USUAL_TIMER),
        );
        Spec { kind: self.pacer, refresh_hz, timer_resolution }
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

    /// The same set-up under `protocol`. If that is the other one, it gets its own drift control. Classic
    /// takes two peers only.
    pub(crate) fn under(&self, protocol: Protocol) -> Option<Self> {
        let mut profile = self.clone();
        if protocol != self.settings.protocol {
            (profile.settings.protocol, profile.settings.drift_control) =
                (protocol, protocol.default_drift_control());
            profile.events.iter_mut().for_each(|event| event.change.drift_control = None);
            profile
                .events
                .retain(|event| event.kind != IncidentKind::Set || event.change != Change::default());
        }
        (protocol == Protocol::Strict || self.peers.len() == 2).then_some(profile)
    }

    /// "freeze of b at 10s for 2s".
    pub(crate) fn describe(&self, event: &Incident) -> String {
        let whose = event.peer.map(|peer| format!(" of {}", self.peers[peer].name)).unwrap_or_default();
        let length = event.span.map(|span| format!(" for {span}")).unwrap_or_default();
        format!("{}{whose} at {}{length}", event.kind, event.at)
    }

    pub(crate) fn peer_named(&self, name: &str) -> Option<PeerId> {
        self.peers.iter().position(|peer| peer.name == name)
    }
}
