//! This machine: its clock, its scheduler and its files.

mod clock;
mod input;
mod output;
mod probe;

pub use clock::{Clock, SPIN_MARGIN, defer_this_thread, prefer_this_thread};
pub use input::{
    Document, InputError, Loaded, Scope, file_name, files_in, load_run, must_exist, open_capture,
    open_state_log, profile_source,
};
pub use output::{Output, OutputError, new_path, time_stamp};

pub use probe::{Probe, probe, usual_intervals};

use crate::capture::{BUILD, Device, PacerIs};
use crate::profile::Player;
use crate::settings::{PacerKind, REFRESH_HZ};
use serde::{Deserialize, Serialize};

/// Whether this pacer makes its real system calls here.
pub fn pacer_is(kind: PacerKind) -> PacerIs {
    if kind == PacerKind::Precise { PacerIs::Native } else { PacerIs::Emulated }
}

/// Only `vsync` takes this device's display for its own. The `cocos-*` pacers stand for a phone.
fn monitor_rate_for(kind: PacerKind, monitor_hz: Option<f64>) -> Option<f64> {
    monitor_hz.filter(|hz| kind == PacerKind::Vsync && REFRESH_HZ.contains(hz))
}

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
        let monitor_hz = monitor_rate_for(player.pacer, self.monitor_hz);
        let (pacer_is, refresh_hz) = (
            pacer_is(player.pacer),
            player.pacer.follows_a_display().then(|| player.pacer(monitor_hz).refresh_hz),
        );
        Device {
            platform: self.platform.clone(),
            arch: Some(self.arch.clone()),
            build: self.build.clone(),
            pacer_is,
            refresh_hz,
        }
    }
}
