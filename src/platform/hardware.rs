//! Which pacers are native on this device, and what it says of itself when it pairs.

use super::{Clock, Handset, system};
use crate::capture::{BUILD, Device, PacerIs};
use crate::profile::Player;
use crate::settings::{Named, PacerKind, REFRESH_HZ, TIMER_RESOLUTION};
use crate::units::Span;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// `cocos-ios` counts sixtieths of a second, and asks for no more.
pub const COCOS_IOS_HZ: f64 = 60.0;

#[derive(Clone)]
pub struct Hardware {
    /// As the system reports it. It is known only where there is a window.
    pub monitor_hz: Option<f64>,
    pub handset: Option<Arc<Handset>>,
    /// Windows' own.
    pub sleep_1ms: Option<fn()>,
}

impl Default for Hardware {
    fn default() -> Self {
        Self { monitor_hz: None, handset: None, sleep_1ms: system::SLEEP_1MS }
    }
}

impl Hardware {
    /// Whether this pacer makes its real system calls here.
    pub fn is_native(&self, kind: PacerKind) -> bool {
        match kind {
            PacerKind::Precise => true,
            PacerKind::Vsync => self.handset.is_some(),
            PacerKind::CocosWin32 => self.sleep_1ms.is_some(),
            _ => self.handset.as_ref().is_some_and(|handset| handset.cocos == kind),
        }
    }

    /// The median time between the returns of `Sleep(1)`. It takes a tenth of a second on a coarse timer.
    fn measure_timer(&self) -> Option<Span> {
        let (sleep, clock) = (self.sleep_1ms?, Clock::start());
        let returns: [_; 8] = std::array::from_fn(|_| {
            sleep();
            clock.now()
        });
        let mut gaps: Vec<_> = returns.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        Some(gaps[gaps.len() / 2].clamp(*TIMER_RESOLUTION.start(), *TIMER_RESOLUTION.end()))
    }

    pub fn machine(&self) -> Machine {
        Machine {
            platform: std::env::consts::OS.into(),
            arch: std::env::consts::ARCH.into(),
            build: BUILD.into(),
            model: self.handset.as_ref().and_then(|handset| handset.model()),
            display_hz: self
                .handset
                .as_ref()
                .map_or(self.monitor_hz, |handset| handset.condition().refresh_hz),
            timer_resolution_ms: self.measure_timer().map(|span| span.as_micros() as f64 / 1e3),
            natives: PacerKind::ALL.iter().copied().filter(|&kind| self.is_native(kind)).collect(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    platform: String,
    arch: String,
    build: String,
    model: Option<String>,
    pub(super) display_hz: Option<f64>,
    pub(super) timer_resolution_ms: Option<f64>,
    natives: Vec<PacerKind>,
}

impl Machine {
    pub fn playing(&self, player: &Player) -> Device {
        let (kind, is_native) = (player.pacer, self.natives.contains(&player.pacer));
        let display_hz = self.display_hz.filter(|hz| REFRESH_HZ.contains(hz));
        let refresh_hz = match kind {
            PacerKind::Precise | PacerKind::CocosWin32 => None,
            PacerKind::CocosIos if is_native => display_hz.map(|hz| hz.min(COCOS_IOS_HZ)),
            _ if is_native => display_hz,
            // An emulated `cocos-*` pacer stands for another device, whose display is not this one.
            _ => Some(player.pacer(display_hz.filter(|_| kind == PacerKind::Vsync)).refresh_hz),
        };
        let device = Device {
            platform: self.platform.clone(),
            arch: Some(self.arch.clone()),
            build: self.build.clone(),
            pacer_is: if is_native { PacerIs::Native } else { PacerIs::Emulated },
            refresh_hz,
            model: self.model.clone(),
            timer_resolution_ms: self.timer_resolution_ms,
        };
        if device.is_possible() { device } else { Device { timer_resolution_ms: None, ..device } }
    }
}
