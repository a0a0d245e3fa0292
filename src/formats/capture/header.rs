//! The first line of a capture, which says what was run and on which devices.

use crate::engine::pacer::PacerSpec;
use crate::formats::profile::{Player, Profile, ProfileError};
use crate::game::GameId;
use crate::game::plugin::GameBuilds;
use crate::model::settings::{PacerKind, REFRESH_HZ, TIMER_RESOLUTION, named};
use crate::model::units::{HOST, PeerId, Span};
use serde::{Deserialize, Serialize};

/// The value of a header's `format` key, by which a capture is recognised.
pub(super) const FORMAT: &str = "stepgauge-capture";
/// The newest version of the capture format. Version 2 adds `own_loop`. A capture without that key is written as
/// version 1, so that older releases can read it.
pub(super) const VERSION: u64 = 2;
/// The version number of this release of stepgauge.
pub const BUILD: &str = env!("CARGO_PKG_VERSION");

named! {
    /// Where the data of a run came from.
    Source {
        /// The simulator produced the data.
        Simulated = "simulated",
        /// The data was measured on real devices.
        Measured = "measured",
        /// The data was converted from another tool's log.
        Imported = "imported",
    }
}

named! {
    /// Whether a peer's pacer ran natively, was emulated or was simulated.
    PacerIs {
        /// The pacer ran on the device's own display callbacks or timer.
        Native = "native",
        /// The pacer ran in real time, but on a model of the display or timer that it needs.
        Emulated = "emulated",
        /// The pacer ran in the simulator, in virtual time.
        Simulated = "simulated",
    }
}

/// The first line of a capture, which says what was run and on which devices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format: String,
    version: u64,
    /// The version of stepgauge that wrote the capture.
    pub build: String,
    pub game: GameId,
    pub source: Source,
    pub seed: u64,
    /// The device of each peer, in the order of the profile's peers.
    pub devices: Vec<Device>,
    pub profile: Profile,
    /// Present if a game recorded the run from its own loop, and did not run under stepgauge's engine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_loop: Option<OwnLoop>,
}

/// The details of a capture that a game recorded from its own loop. In such a capture, the interval, the delay and
/// what it declares about a server are the only settings that describe the game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnLoop {
    /// The peers whose events are in the capture, in ascending order.
    pub recorded: Vec<PeerId>,
    /// Whether the peers' times were lined up by their wall clocks, whose error is unknown.
    pub by_wall_clocks: bool,
    /// Whether the game's netcode is stepgauge's engine, through `Match`. All the settings then describe the game.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_engine: bool,
}

/// The device that one peer ran on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// The operating system, such as `linux`, or else `simulated`.
    pub platform: String,
    /// The processor's architecture, such as `aarch64`.
    pub arch: Option<String>,
    /// The version of stepgauge that the device ran.
    pub build: String,
    pub pacer_is: PacerIs,
    /// The refresh rate of the display that paced the peer, if a display did.
    pub refresh_hz: Option<f64>,
    /// A phone's model, with the version of its operating system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// On Windows, the time between two returns of `Sleep(1)`, as measured during pairing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer_resolution_ms: Option<f64>,
}

impl Device {
    /// Returns the device description for a simulated peer. `player` is that peer's entry in the profile.
    pub fn simulated(player: &Player) -> Self {
        let refresh_hz = player.pacer.follows_a_display().then(|| player.pacer(None).refresh_hz);
        Self {
            platform: "simulated".into(),
            arch: None,
            build: BUILD.into(),
            pacer_is: PacerIs::Simulated,
            refresh_hz,
            model: None,
            timer_resolution_ms: None,
        }
    }

    fn timer_resolution(&self) -> Option<Span> {
        self.timer_resolution_ms.map(|ms| Span::micros((ms * 1e3).round().clamp(0.0, 1e9) as i64))
    }

    /// Returns whether the refresh rate and the timer resolution are in their allowed ranges.
    pub fn is_possible(&self) -> bool {
        self.refresh_hz.is_none_or(|hz| REFRESH_HZ.contains(&hz))
            && self.timer_resolution().is_none_or(|span| TIMER_RESOLUTION.contains(&span))
    }

    /// Updates `player`, a peer's entry in the profile, with this device's refresh rate and timer resolution. Each is
    /// copied only if it is what paced the peer's frames.
    pub fn fit(&self, player: &mut Player) {
        player.refresh_hz = self.refresh_hz.or(player.refresh_hz);
        if (player.pacer, self.pacer_is) == (PacerKind::CocosWin32, PacerIs::Native) {
            player.timer_resolution = self.timer_resolution().or(player.timer_resolution);
        }
    }
}

/// The reason that a capture cannot be replayed with the game that is currently loaded.
#[derive(Debug, thiserror::Error)]
pub enum WrongGame {
    /// The capture was made with another game, or with another version of this game.
    #[error(
        "it is of the game {recorded}, and this is {at_hand}; use the build that made it, with --game if it is a library. For a game that only records itself, use `stepgauge diff`"
    )]
    Differs { recorded: GameId, at_hand: GameId },
    /// The game is the right one, but it cannot run the capture's profile.
    #[error(transparent)]
    CannotRun(#[from] ProfileError),
}

impl Header {
    /// Makes the header of a run under stepgauge's engine. `devices` has one device for each peer.
    pub fn new(source: Source, profile: Profile, devices: Vec<Device>) -> Self {
        Self {
            format: FORMAT.into(),
            version: 1,
            build: BUILD.into(),
            game: profile.games.id(),
            own_loop: None,
            source,
            seed: profile.seed,
            devices,
            profile,
        }
    }

    /// Marks the header as belonging to a capture that `game` recorded from its own loop, and not under stepgauge's
    /// engine.
    pub fn of_own_loop(self, game: GameId, own_loop: OwnLoop) -> Self {
        Self { version: VERSION, game, own_loop: Some(own_loop), ..self }
    }

    /// Returns whether the capture is of a game's own netcode, of which only the recorded events are known.
    pub fn has_own_netcode(&self) -> bool {
        self.own_loop.as_ref().is_some_and(|own| !own.uses_engine)
    }

    /// Returns the peer whose recorder wrote this header. `None` if it is the header of any other capture.
    pub fn only_recorded_peer(&self) -> Option<PeerId> {
        match self.own_loop.as_ref()?.recorded[..] {
            [peer] => Some(peer),
            _ => None,
        }
    }

    /// Describes the players, the tick interval and who sets the pace, which all recordings of one match have in common.
    pub fn shape(&self) -> String {
        let settings = &self.profile.settings;
        let pace = if settings.protocol.description().is_server_paced() { ", paced by a server" } else { "" };
        let host = if self.profile.peers[HOST].plays { "" } else { ", with a dedicated host" };
        format!("{} players at {}{pace}{host}", self.devices.len(), settings.interval)
    }

    /// Combines the headers that the recorders of one match wrote into the header of the whole match. Each part comes
    /// with its peer, in ascending order, and all have the same [`Self::shape`]. Returns `None` if there are no parts.
    pub fn merged(parts: &[(PeerId, &Self)], by_wall_clocks: bool) -> Option<Self> {
        let mut merged = parts.first()?.1.clone();
        for &(peer, part) in parts {
            merged.devices[peer] = part.devices[peer].clone();
            merged.profile.peers[peer] = part.profile.peers[peer].clone();
        }
        merged.own_loop = Some(OwnLoop {
            recorded: parts.iter().map(|&(peer, _)| peer).collect(),
            by_wall_clocks,
            uses_engine: parts.iter().all(|(_, part)| !part.has_own_netcode()),
        });
        Some(merged)
    }

    /// Returns whether the capture includes `peer`. A game that recorded itself may have recorded only some peers.
    pub fn has_events_of(&self, peer: PeerId) -> bool {
        self.own_loop.as_ref().is_none_or(|own| own.recorded.contains(&peer))
    }

    /// Checks that the capture was made with the same game, and version of it, as `at_hand`.
    pub fn check_game(&self, at_hand: &GameBuilds) -> Result<(), WrongGame> {
        let (theirs, ours) = (&self.game, at_hand.id());
        if *theirs == ours {
            return Ok(());
        }
        Err(WrongGame::Differs { recorded: theirs.clone(), at_hand: ours })
    }

    /// Attaches `games` to the header's profile, so that the run can be played again. It fails if the capture is of
    /// another game.
    pub fn with_games(self, games: &GameBuilds) -> Result<Self, WrongGame> {
        self.check_game(games)?;
        Ok(Self { profile: self.profile.with_games(games)?, ..self })
    }

    /// Returns whether the header is consistent: there is one valid device for each peer, and any list of recorded
    /// peers is in order, not empty, and names only peers of the run.
    pub fn is_consistent(&self) -> bool {
        let recorded = self.own_loop.as_ref().map_or(&[HOST][..], |own| &own.recorded);
        recorded.is_sorted_by(|a, b| a < b)
            && recorded.last().is_some_and(|&last| last.0 < self.devices.len())
            && self.devices.len() == self.profile.peers.len()
            && self.devices.iter().all(Device::is_possible)
    }

    /// Returns every peer's pacer, with the refresh rate and timer resolution of the device that it ran on.
    pub fn pacers(&self) -> Vec<PacerSpec> {
        let pacer = |(mut player, device): (Player, &Device)| {
            device.fit(&mut player);
            player.pacer(None)
        };
        self.profile.peers.iter().cloned().zip(&self.devices).map(pacer).collect()
    }
}
