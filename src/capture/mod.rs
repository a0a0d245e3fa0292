//! A capture: everything that happened in one run, as JSON Lines.
//!
//! Line 1 is the [`Header`], each further line is an event, and `{"kind":"end",...}` marks a clean end.
//! One peer's events are in order. Different peers' may be interleaved in any way.

mod balance;
mod limits;
mod read;
#[cfg(test)]
pub mod tests;
mod write;

pub use balance::Reader;
pub use read::{CaptureError, text_of};
pub use write::{FLUSH_EVERY, Writer, write_event};

use crate::event::{EndReason, Hash};
use crate::game::GameId;
use crate::pacer::Spec;
use crate::plugin::Games;
use crate::profile::{Player, Profile};
use crate::settings::{PacerKind, REFRESH_HZ, TIMER_RESOLUTION, named};
use crate::units::{PeerId, Span};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "stepgauge-capture";
/// Version 2 adds `own_loop`. A capture without that is written as version 1, which older releases read too.
const VERSION: u64 = 2;
pub const BUILD: &str = env!("CARGO_PKG_VERSION");

named!(Source { Simulated = "simulated", Measured = "measured", Imported = "imported" });
named!(PacerIs { Native = "native", Emulated = "emulated", Simulated = "simulated" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format: String,
    version: u64,
    pub build: String,
    pub game: GameId,
    pub source: Source,
    pub seed: u64,
    /// One for each peer, in the profile's order.
    pub devices: Vec<Device>,
    pub profile: Profile,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_loop: Option<OwnLoop>,
}

/// Of a game that has recorded itself. Of the settings, only the interval and the delay are the game's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnLoop {
    /// The peers whose events are here.
    pub recorded: Vec<PeerId>,
    /// Whether their times were set side by side by the time of day, whose error is not known.
    pub by_wall_clocks: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub platform: String,
    pub arch: Option<String>,
    pub build: String,
    pub pacer_is: PacerIs,
    /// The rate of the display that paces it, if one does.
    pub refresh_hz: Option<f64>,
    /// Of a phone, with its system's version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// On Windows: the time between the returns of `Sleep(1)`, measured at pairing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer_resolution_ms: Option<f64>,
}

impl Device {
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

    pub fn is_possible(&self) -> bool {
        self.refresh_hz.is_none_or(|hz| REFRESH_HZ.contains(&hz))
            && self.timer_resolution().is_none_or(|span| TIMER_RESOLUTION.contains(&span))
    }

    /// With this device's display and timer in place of the profile's, where those paced it.
    pub fn fit(&self, player: &mut Player) {
        player.refresh_hz = self.refresh_hz.or(player.refresh_hz);
        if (player.pacer, self.pacer_is) == (PacerKind::CocosWin32, PacerIs::Native) {
            player.timer_resolution = self.timer_resolution().or(player.timer_resolution);
        }
    }
}

impl Header {
    pub fn new(source: Source, profile: Profile, devices: Vec<Device>) -> Self {
        let (format, build) = (FORMAT.into(), BUILD.into());
        Self {
            format,
            version: 1,
            build,
            game: profile.games.id(),
            own_loop: None,
            source,
            seed: profile.seed,
            devices,
            profile,
        }
    }

    pub fn of_own_loop(self, game: GameId, own_loop: OwnLoop) -> Self {
        Self { version: VERSION, game, own_loop: Some(own_loop), ..self }
    }

    pub fn has_events_of(&self, peer: PeerId) -> bool {
        self.own_loop.as_ref().is_none_or(|own| own.recorded.contains(&peer))
    }

    pub fn check_game(&self, at_hand: &Games) -> Result<(), String> {
        let (theirs, ours) = (&self.game, at_hand.id());
        if *theirs == ours {
            return Ok(());
        }
        Err(format!(
            "it is of the game {theirs}, and this is {ours}; use the build that made it, with --game if it is a library"
        ))
    }

    /// Ready to be played.
    pub fn with_games(self, games: &Games) -> Result<Self, String> {
        self.check_game(games)?;
        Ok(Self { profile: self.profile.with_games(games).map_err(|error| error.to_string())?, ..self })
    }

    pub fn has_a_device_for_each_peer(&self) -> bool {
        let recorded = self.own_loop.as_ref().map_or(&[0][..], |own| &own.recorded);
        recorded.is_sorted_by(|a, b| a < b)
            && recorded.last().is_some_and(|&last| last < self.devices.len())
            && self.devices.len() == self.profile.peers.len()
            && self.devices.iter().all(Device::is_possible)
    }

    /// Every peer's pacer, as its device has it.
    pub fn pacers(&self) -> Vec<Spec> {
        let pacer = |(mut player, device): (Player, &Device)| {
            device.fit(&mut player);
            player.pacer(None)
        };
        self.profile.peers.iter().cloned().zip(&self.devices).map(pacer).collect()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum LastLine {
    End { reason: EndReason },
}

/// What stands for a tick's hash where a game has given only its fields.
pub fn hash_of_fields(fields: &[(String, String)]) -> Hash {
    Hash(xxhash_rust::xxh3::xxh3_64(&postcard::to_stdvec(fields).expect("text is plain data")))
}
