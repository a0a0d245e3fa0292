//! The types that hold a checked profile.

use super::error::{ProfileError, ProfileErrorKind, suggest};
use super::observed::{Behaviour, Observed};
use crate::engine::link::{LinkRecording, PeerLink, Preset};
use crate::engine::pacer::PacerSpec;
use crate::engine::stepper::BotSettings;
use crate::game::demo::Fault;
use crate::game::plugin::{GameBuilds, Plugin};
use crate::model::settings::{Change, LinkSettings, PacerKind, Protocol, Settings, Transport, named};
use crate::model::units::{HOST, PeerId, Share, Skew, Span, TextSpan};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The description of a run: its settings, its peers and the network link between them.
///
/// Read a profile from TOML with [`from_toml`](Self::from_toml), and run it with [`simulate`](crate::simulate). Every
/// value is checked as it is read. The peers play a built-in demo game, unless you give them your own with
/// [`with_game`](Self::with_game). The keys are listed in `docs/profiles.md` in the repository.
///
/// With serde, a profile has the same keys as its TOML file, with the defaults filled in. The game is not serialised.
///
/// # Examples
///
/// ```
/// use stepgauge::Profile;
///
/// let profile = Profile::from_toml(r#"
///     duration = "10s"
///     settings = { interval = "60Hz", delay_ticks = 6 }
///     link = { delay = "20ms" }
/// "#)?;
/// assert_eq!(stepgauge::simulate(&profile).is_smooth(), Some(true));
/// # Ok::<(), stepgauge::ProfileError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub(crate) name: Option<String>,
    pub(crate) notes: Option<String>,
    /// How long the run lasts. If it is not set, a simulation uses a default and a live run goes on until stopped.
    pub(crate) duration: Option<Span>,
    /// The length of the warm-up at the start of the run, which is left out of the summary's percentages, speed and
    /// distributions.
    pub(crate) warmup: Span,
    pub(crate) seed: u64,
    pub(crate) settings: Settings,
    /// The delay, loss and other impairments of each joiner's link to the host.
    pub(crate) link: LinkSettings,
    /// The built-in link model, such as `poor-4g`, that supplied the keys which `[link]` left out.
    pub(crate) preset: Option<Preset>,
    /// A recording of a real link's behaviour, which is played on top of every joiner's link, in live runs as well as
    /// simulated ones.
    pub(crate) trace: Option<LinkRecording>,
    pub(crate) peers: Vec<Player>,
    pub(crate) events: Vec<Incident>,
    /// The bugs that are planted in the demo game.
    pub(crate) faults: Vec<Fault>,
    /// The classes of player from which each match draws its peers. It is empty for a profile of one fixed match.
    pub(crate) population: Vec<Class>,
    /// For one match that was drawn from a population in this process, the profile that it was drawn from.
    pub(crate) drawn_from: Option<Arc<Profile>>,
    pub(crate) budget: Budget,
    /// How much worse each figure may get before `compare` reports a regression, keyed by the figure's name in the
    /// summary. The names are checked by `compare` and not here, so that a profile still loads after a figure is
    /// renamed.
    pub(crate) tolerance: BTreeMap<String, Share>,
    pub(crate) observed: Observed,
    /// The game that the peers play. It is set by code or by `--game`, never by a key of the file.
    pub(crate) games: GameBuilds,
}

/// The `[budget]` of a profile: the limits within which `tune` has to find its settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Budget {
    /// The limit on the 95th percentile of command latency.
    pub command_latency: Option<TextSpan>,
    /// The limit on the rate at which any one peer sends packets.
    pub packets_per_second: Option<f64>,
    /// The limit on the time from a desync to its detection.
    pub desync_detection: Option<TextSpan>,
    /// The limit on the 95th percentile of the number of ticks that a rollback runs again.
    pub rollback_ticks: Option<u32>,
    /// The share of a population's matches that have to be smooth.
    pub smooth_matches: Option<Share>,
}

/// One `[[population]]` of a profile: a kind of player, with its link and its device.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub name: String,
    /// The share of all players that are of this kind.
    pub share: Share,
    /// The link between such a player and the internet, in each direction.
    pub link: LinkSettings,
    pub preset: Option<Preset>,
    /// A recording of that link, which is played on top.
    pub trace: Option<LinkRecording>,
    pub device: Option<Behaviour>,
    /// The values of the keys of a `[[peer]]` that the class gives. Its `up` and `down` override `link`.
    pub player: Player,
    /// Which of those keys it gives. For the others, a peer keeps its own values.
    pub given_keys: Vec<String>,
}

/// One `[[peer]]` of a profile: the peer's device and how its player behaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Player {
    pub name: String,
    /// False for a dedicated host, which issues no commands and is left out of the verdict.
    pub plays: bool,
    /// The name of the class of the population that this peer belongs to. Without one, each match draws it.
    pub class: Option<String>,
    pub pacer: PacerKind,
    /// The refresh rate of the display. The default is 60 Hz or, for `vsync`, the monitor's rate where that is known.
    pub refresh_hz: Option<f64>,
    /// The resolution of the system timer that `cocos-win32` sleeps on.
    pub timer_resolution: Option<Span>,
    /// The time that is added to the cost of each tick.
    pub work: Span,
    /// The further time that is added to a tick on which states are compared.
    pub check_work: Span,
    /// When the player issues commands, and how large they are.
    pub habits: BotSettings,
    /// How fast or slow the profile makes the peer's clock run.
    pub skew: Skew,
    /// The time of the peer's first frame.
    pub start: Span,
    /// The impairments of the packets that this peer sends (`up`) and receives (`down`). They override those of
    /// `[link]`.
    pub ends: PeerLink,
}

impl Class {
    /// Names the class and says where its link comes from, as in "4G (link preset good-4g, an estimate from Loadero)".
    pub fn describe(&self) -> String {
        let origin = match self.preset {
            _ if self.trace.is_some() => "a recorded link".into(),
            Some(preset) if self.link == preset.link().into() => format!("link preset {preset}"),
            _ if self.link.affects_packets() => self.link.to_string(),
            _ => "no link of its own".into(),
        };
        format!("{} ({origin})", self.name)
    }
}

impl Player {
    /// Returns the description of this peer's pacer, with defaults filled in. `monitor_hz` is used if the profile gives
    /// no refresh rate.
    pub fn pacer(&self, monitor_hz: Option<f64>) -> PacerSpec {
        let refresh_hz = self.refresh_hz.or(monitor_hz).unwrap_or(PacerSpec::USUAL_REFRESH_HZ);
        let timer_resolution = self.timer_resolution.unwrap_or(PacerSpec::USUAL_TIMER);
        PacerSpec { kind: self.pacer, refresh_hz, timer_resolution }
    }
}

named! {
    /// What an `[[event]]` of a profile does. An event that names no peer applies as docs/profiles.md describes.
    IncidentKind {
        /// Every datagram that the peer sends is lost.
        Outage = "outage",
        /// The peer's thread stops running.
        Freeze = "freeze",
        /// The peer's thread stops running, as if its app had gone to the background.
        Background = "background",
        /// The peer leaves the run or, if the event has a length, loses its link for that long.
        Disconnect = "disconnect",
        /// The settings or the link change. This begins a new segment, a part of the run that is judged on its own.
        Set = "set",
    }
}

/// One `[[event]]` of a profile: something that is scripted to happen during the run.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub kind: IncidentKind,
    /// When the event begins, counted from the start of the run.
    pub at: Span,
    /// How long the event lasts. `None` means for the rest of the run.
    pub span: Option<Span>,
    /// The peer that the event applies to, if it names one.
    pub peer: Option<PeerId>,
    /// What a `set` event changes. It is empty for every other kind.
    pub change: Change,
}

impl Profile {
    /// Returns this profile with your game in place of the built-in demo, on every peer.
    ///
    /// The game is created once here, as a check. The [crate's documentation](crate) has an example.
    ///
    /// # Errors
    ///
    /// Returns an error of kind [`ProfileErrorKind::Game`] if the game cannot be created with the profile's seed and
    /// number of peers, or if the profile has a `[[fault]]`, since faults can only be planted in the demo.
    pub fn with_game(self, game: &Plugin) -> Result<Self, ProfileError> {
        self.with_games(&GameBuilds { usual: Some(game.clone()), peer_builds: Vec::new() })
    }

    /// Returns this profile with `games` in place of the demo. Some peers may have builds of their own.
    pub(crate) fn with_games(self, games: &GameBuilds) -> Result<Self, ProfileError> {
        let error = |message: String| ProfileError::new(ProfileErrorKind::Game, message);
        for (name, _) in &games.peer_builds {
            if self.peer_named(name).is_none() {
                let hint = suggest(name, &self.names());
                return Err(error(format!("--game {name}=...: there is no such peer; {hint}")));
            }
        }
        if games.usual.is_some() && !self.faults.is_empty() {
            return Err(error(
                "a [[fault]] is a bug planted in the demo game; take it out to run your own".into(),
            ));
        }
        // Create each game once and discard it, so that a failure is reported before the run begins.
        for plugin in games.all() {
            plugin.create(self.seed, self.peers.len()).map_err(|cause| error(cause.to_string()))?;
        }
        Ok(Self { games: games.clone(), ..self })
    }

    /// Returns a copy of this profile that uses `protocol`, or `None` if that protocol does not allow its peers.
    ///
    /// If the protocol changes, drift control goes back to the new protocol's default, automatic delay is turned off,
    /// and the settings that the new protocol lacks are dropped.
    pub(crate) fn with_protocol(&self, protocol: Protocol) -> Option<Self> {
        let mut profile = self.clone();
        let description = protocol.description();
        if protocol != self.settings.protocol {
            if self.settings.timeout.0 == self.settings.protocol.description().default_timeout {
                profile.settings.timeout = TextSpan(description.default_timeout);
            }
            if self.settings.delay_ticks == self.settings.protocol.description().default_delay_ticks {
                profile.settings.delay_ticks = description.default_delay_ticks;
            }
            if description.has_its_own_connection() {
                profile.settings.transport = Transport::default();
            }
            profile.settings.protocol = protocol;
            profile.settings.drift_control = description.default_drift_control;
            profile.settings.auto_delay = false;
            for event in &mut profile.events {
                event.change.drift_control = None;
                event.change.auto_delay = None;
            }
            // Drop any `set` event that has nothing left to change.
            profile
                .events
                .retain(|event| event.kind != IncidentKind::Set || event.change != Change::default());
        }
        let allows_the_host = self.peers[HOST].plays || description.allows_dedicated_host;
        (self.peers.len() <= description.most_peers && allows_the_host).then_some(profile)
    }

    /// Describes an event for the user, as in "freeze of b at 10s for 2s".
    pub(crate) fn describe(&self, event: &Incident) -> String {
        let whose = event.peer.map(|peer| format!(" of {}", self.peers[peer].name)).unwrap_or_default();
        let length = event.span.map(|span| format!(" for {span}")).unwrap_or_default();
        format!("{}{whose} at {}{length}", event.kind, event.at)
    }

    /// Describes what is done to single peers' links, and the events that act on a link.
    pub(crate) fn planted_on_links(&self) -> Vec<String> {
        let own_links = self.peers.iter().filter(|peer| peer.ends != PeerLink::default()).map(|peer| {
            let PeerLink { up, down } = peer.ends;
            format!("for {}, {}", peer.name, LinkSettings { up, down, ..LinkSettings::default() })
        });
        let events =
            self.events.iter().filter(|event| event.is_about_the_link()).map(|event| self.describe(event));
        own_links.chain(events).collect()
    }

    /// Returns a phrase for the run's summary about each model that the profile uses: a link preset, a link trace, and
    /// each link or device that was recorded in a real run.
    pub(crate) fn models(&self) -> Vec<String> {
        let devices = self
            .observed
            .devices
            .keys()
            .map(|&peer| format!("the observed device of {}", self.peers[peer].name));
        self.link_models().into_iter().chain(devices).collect()
    }

    /// Returns those of [`Self::models`] that are about links.
    pub(crate) fn link_models(&self) -> Vec<String> {
        let preset = self.preset.map(|preset| {
            let changed = if self.link.both == preset.link() { "" } else { ", changed" };
            format!("link preset {preset}{changed}")
        });
        let own_links =
            self.peers.iter().map(|peer| (format!(" of {}", peer.name), peer.ends.up, peer.ends.down));
        let directions = own_links.chain([(String::new(), self.link.up, self.link.down)]);
        let one_way_presets = directions.flat_map(|(whose, up, down)| {
            [("up", up), ("down", down)].into_iter().filter_map(move |(way, link)| {
                Some(format!("for the way {way}{whose}, link preset {}", Preset::of(&link)?))
            })
        });
        // Say how much of a trace is played, since a run that is shorter than the trace may miss its worst part.
        let played = |link: &LinkRecording| match (link.length(), self.duration) {
            (length, Some(run)) if length > run.scaled(1.1) => {
                format!(" ({:.0} s of its {:.0} s)", run.as_secs(), length.as_secs())
            }
            _ => String::new(),
        };
        let trace = self.trace.as_ref().map(|link| format!("a link trace{}", played(link)));
        let links = self.observed.links.iter().map(|(&peer, link)| {
            let loss = if self.observed.loss_unmeasured { ", whose loss was not measured" } else { "" };
            let what = if self.observed.deliveries {
                "the game's own delivery times to and from"
            } else {
                "the observed link of"
            };
            format!("{what} {}{}{loss}", self.peers[peer].name, played(link))
        });
        let is_drawn =
            |class: &&Class| self.peers.iter().any(|peer| peer.class.as_ref() == Some(&class.name));
        let classes =
            self.population.iter().filter(is_drawn).map(|class| format!("class {}", class.describe()));
        preset.into_iter().chain(one_way_presets).chain(trace).chain(classes).chain(links).collect()
    }

    /// Iterates over every recorded link: the shared one, those that a run observed, and those of the population.
    pub(crate) fn recorded_links(&self) -> impl Iterator<Item = &LinkRecording> {
        let of_classes = self.population.iter().flat_map(|class| &class.trace);
        self.observed.links.values().chain(&self.trace).chain(of_classes)
    }

    /// Returns the class that `peer` belongs to, if it has one.
    pub(crate) fn class_of(&self, peer: PeerId) -> Option<&Class> {
        let name = self.peers[peer].class.as_ref()?;
        self.population.iter().find(|class| class.name == *name)
    }

    /// Returns the names of the peers, starting with the host's.
    pub(crate) fn names(&self) -> Vec<&str> {
        self.peers.iter().map(|peer| peer.name.as_str()).collect()
    }

    pub(crate) fn peer_named(&self, name: &str) -> Option<PeerId> {
        self.peers.iter().position(|peer| peer.name == name).map(PeerId)
    }
}
