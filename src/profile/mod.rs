//! A profile: the settings, devices and link of a run, as a small TOML file.

mod built_in;
mod error;
mod observed;
mod overrides;
mod parse;
mod plan;
mod section;
mod source;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub use built_in::BUILT_IN;
pub use error::{ProfileError, suggest};
pub use observed::{Behaviour, Observed};
pub use overrides::Override;
pub use source::Source;
pub use text::toml_text;
pub use write::prune;

use crate::demo::Fault;
use crate::link::{Ends, Preset, TwoWay};
use crate::pacer::Spec;
use crate::peer::Habits;
use crate::plugin::{Games, Plugin};
use crate::settings::{Change, Impairment, PacerKind, Protocol, Settings, named};
use crate::units::{PeerId, Share, Skew, Span, Spelt};
use serde::Serialize;
use std::collections::BTreeMap;

/// The settings, devices and link of a run, with every value checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub(crate) name: Option<String>,
    pub(crate) notes: Option<String>,
    pub(crate) duration: Option<Span>,
    pub(crate) warmup: Span,
    pub(crate) seed: u64,
    pub(crate) settings: Settings,
    pub(crate) link: Impairment,
    /// What the keys of `link` were filled in from.
    pub(crate) preset: Option<Preset>,
    /// Added to every joiner's link, live too.
    pub(crate) trace: Option<TwoWay>,
    pub(crate) peers: Vec<Player>,
    pub(crate) events: Vec<Incident>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) budget: Budget,
    /// By summary name. `compare` checks the names, so that a profile outlives a change of them.
    pub(crate) tolerance: BTreeMap<String, Share>,
    pub(crate) observed: Observed,
    /// No key stands for this.
    pub(crate) games: Games,
}

/// What `tune` has to stay within.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Budget {
    /// At p95.
    pub command_latency: Option<Spelt>,
    /// Of each peer.
    pub packets_per_second: Option<f64>,
    pub desync_detection: Option<Spelt>,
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

    /// The same, with your game in place of the demo.
    pub fn with_game(self, game: &Plugin) -> Result<Self, ProfileError> {
        self.with_games(&Games { usual: Some(game.clone()), own_builds: Vec::new() })
    }

    pub(crate) fn with_games(self, games: &Games) -> Result<Self, ProfileError> {
        if let Some((name, _)) = games.own_builds.iter().find(|build| self.peer_named(&build.0).is_none()) {
            return Err(ProfileError(format!(
                "--game {name}=...: there is no such peer; {}",
                suggest(name, &self.names())
            )));
        }
        if games.usual.is_some() && !self.faults.is_empty() {
            return Err(ProfileError(
                "a [[fault]] is a bug planted in the demo game; take it out to run your own".into(),
            ));
        }
        games
            .all()
            .try_for_each(|plugin| plugin.make(self.seed, self.peers.len()).map(drop))
            .map_err(ProfileError)?;
        Ok(Self { games: games.clone(), ..self })
    }

    /// Every key at its default.
    pub(crate) fn plain() -> Self {
        Self::from_toml("").expect("the empty profile is valid")
    }

    /// The same set-up under `protocol`. If that is the other one, it gets its own drift control. Classic
    /// takes two peers only.
    pub(crate) fn under(&self, protocol: Protocol) -> Option<Self> {
        let mut profile = self.clone();
        if protocol != self.settings.protocol {
            (profile.settings.protocol, profile.settings.drift_control) =
                (protocol, protocol.default_drift_control());
            profile.settings.auto_delay = false;
            profile
                .events
                .iter_mut()
                .for_each(|event| (event.change.drift_control, event.change.auto_delay) = (None, None));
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

    /// Where the links and devices come from, beyond their keys.
    pub(crate) fn models(&self) -> Vec<String> {
        let preset = self.preset.map(|preset| {
            let changed = if self.link == preset.link() { "" } else { ", changed" };
            format!("link preset {preset}{changed}")
        });
        // A run that is shorter than a trace may miss the worst of it.
        let played = |link: &TwoWay| match (link.length(), self.duration) {
            (length, Some(run)) if length > run.scaled(1.1) => {
                format!(" ({:.0} s of its {:.0} s)", run.as_secs(), length.as_secs())
            }
            _ => String::new(),
        };
        let trace = self.trace.as_ref().map(|link| format!("a link trace{}", played(link)));
        let links =
            self.observed.links.iter().map(|(&peer, link)| {
                format!("the observed link of {}{}", self.peers[peer].name, played(link))
            });
        let devices = self
            .observed
            .devices
            .keys()
            .map(|&peer| format!("the observed device of {}", self.peers[peer].name));
        preset.into_iter().chain(trace).chain(links).chain(devices).collect()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.peers.iter().map(|peer| peer.name.as_str()).collect()
    }

    pub(crate) fn peer_named(&self, name: &str) -> Option<PeerId> {
        self.peers.iter().position(|peer| peer.name == name)
    }
}
