//! A capture: everything that happened in one run, as JSON Lines.
//!
//! Line 1 is the [`Header`], each further line is an event, and `{"kind":"end",...}` marks a clean end.
//! One peer's events are in order. Different peers' may be interleaved in any way.

mod balance;
mod read;
#[cfg(test)]
pub mod tests;
mod write;

pub use balance::Reader;
pub use read::{CaptureError, text_of};
pub use write::{Writer, write_event};

use crate::demo;
use crate::event::EndReason;
use crate::pacer::Spec;
use crate::profile::{Player, Profile};
use crate::settings::{REFRESH_HZ, named};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "stepgauge-capture";
const VERSION: u64 = 1;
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameId {
    pub name: String,
    pub version: String,
}

impl GameId {
    pub fn demo() -> Self {
        Self { name: demo::NAME.into(), version: demo::VERSION.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub platform: String,
    pub arch: Option<String>,
    pub build: String,
    pub pacer_is: PacerIs,
    /// The rate of the display that paces it, if one does.
    pub refresh_hz: Option<f64>,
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
        }
    }
}

impl Header {
    pub fn new(source: Source, profile: Profile, devices: Vec<Device>) -> Self {
        let (format, build) = (FORMAT.into(), BUILD.into());
        Self {
            format,
            version: VERSION,
            build,
            game: GameId::demo(),
            source,
            seed: profile.seed,
            devices,
            profile,
        }
    }

    pub fn has_a_device_for_each_peer(&self) -> bool {
        let is_possible = |device: &Device| device.refresh_hz.is_none_or(|hz| REFRESH_HZ.contains(&hz));
        self.devices.len() == self.profile.peers.len() && self.devices.iter().all(is_possible)
    }

    /// Every peer's pacer, as its device has it.
    pub fn pacers(&self) -> Vec<Spec> {
        self.profile
            .peers
            .iter()
            .zip(&self.devices)
            .map(|(player, device)| player.pacer(device.refresh_hz))
            .collect()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum LastLine {
    End { reason: EndReason },
}
