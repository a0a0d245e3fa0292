//! This machine: its clock, its scheduler and its files.

mod clock;
mod input;
mod output;

pub use clock::{Clock, SPIN_MARGIN, prefer_this_thread};
pub use input::{InputError, open_capture, profile_source};
pub use output::{Output, OutputError};

use crate::capture::{BUILD, Device, PacerIs};
use crate::profile::Player;
use crate::settings::PacerKind;
use serde::{Deserialize, Serialize};

/// What a device says of itself when it pairs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    platform: String,
    arch: String,
    build: String,
    monitor_hz: Option<f64>,
}

impl Machine {
    pub fn this(monitor_hz: Option<f64>) -> Self {
        let (platform, arch) = (std::env::consts::OS.into(), std::env::consts::ARCH.into());
        Self { platform, arch, build: BUILD.into(), monitor_hz }
    }

    pub fn playing(&self, player: &Player) -> Device {
        let (pacer_is, refresh_hz) = match player.pacer {
            PacerKind::Precise => (PacerIs::Native, None),
            PacerKind::Vsync => (
                PacerIs::Emulated,
                Some(player.refresh_hz(self.monitor_hz.filter(|hz| (1.0..=1_000.0).contains(hz)))),
            ),
        };
        Device {
            platform: self.platform.clone(),
            arch: Some(self.arch.clone()),
            build: self.build.clone(),
            pacer_is,
            refresh_hz,
        }
    }
}
