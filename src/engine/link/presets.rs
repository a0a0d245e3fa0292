//! Named link settings. They are third parties' estimates, not measurements, so each is shown with its source.
//!
//! The sources give jitter as plus or minus J, whereas our jitter only adds to the delay. So J is subtracted from the
//! source's delay, down to 0, and our jitter is 2J.

use crate::model::settings::Impairment;
use crate::model::units::{Share, Span, TextSpan};
use std::fmt;

/// The delay, jitter and loss of a typical kind of network, which a profile can select by name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    delay_ms: i64,
    jitter_ms: i64,
    loss_percent: f64,
    /// The mean number of packets lost in a row. `None` if losses are independent.
    burst: Option<f64>,
    /// The product or project that published the figures.
    pub source: &'static str,
}

const ENTITIES: &str = "Unity Netcode for Entities";
const TOOLS: &str = "Unity Multiplayer Tools";
const LOADERO: &str = "Loadero";
const FORTRESS: &str = "fortress-rollback";

const fn preset(
    name: &'static str,
    delay_ms: i64,
    jitter_ms: i64,
    loss_percent: f64,
    source: &'static str,
) -> Preset {
    Preset { name, delay_ms, jitter_ms, loss_percent, burst: None, source }
}

/// Every link preset that a profile can name.
pub const PRESETS: [Preset; 16] = [
    preset("lan", 0, 2, 1.0, ENTITIES),
    preset("good-regional-wifi", 10, 12, 2.0, ENTITIES),
    preset("median-regional-wifi", 55, 22, 3.0, ENTITIES),
    preset("median-international-wifi", 110, 22, 3.0, ENTITIES),
    preset("fibre", 9, 2, 0.0, TOOLS),
    preset("cable", 20, 10, 0.0, TOOLS),
    preset("home-broadband", 20, 24, 2.0, TOOLS),
    preset("congested-home", 0, 100, 1.0, TOOLS),
    preset("low-orbit-satellite", 90, 20, 0.0, TOOLS),
    preset("5g", 10, 40, 4.0, TOOLS),
    preset("poor-4g", 80, 40, 4.0, TOOLS),
    preset("good-4g", 30, 30, 0.2, LOADERO),
    preset("3g", 200, 100, 0.5, LOADERO),
    Preset { burst: Some(3.0), ..preset("wifi-with-interference", 0, 40, 6.0, FORTRESS) },
    Preset { burst: Some(4.0), ..preset("bad-mobile", 20, 80, 23.0, FORTRESS) },
    preset("intercontinental", 105, 30, 4.0, FORTRESS),
];

impl Preset {
    /// Finds a preset by name. Case, spaces and punctuation are ignored, so "Good regional Wi-Fi" is found.
    pub fn named(name: &str) -> Option<Self> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let wanted = plain(name).replace("fiber", "fibre");
        PRESETS.into_iter().find(|preset| plain(preset.name) == wanted)
    }

    /// Finds the preset whose figures `link` has, whatever other keys it sets.
    pub fn of(link: &Impairment) -> Option<Self> {
        PRESETS.into_iter().find(|preset| preset.link().over(*link) == *link)
    }

    /// The preset's figures as link settings.
    pub fn link(&self) -> Impairment {
        Impairment {
            delay: Some(TextSpan(Span::millis(self.delay_ms))),
            jitter: Some(TextSpan(Span::millis(self.jitter_ms))),
            loss: Some(Share::from_percent(self.loss_percent)),
            burst: self.burst,
            ..Impairment::default()
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, an estimate from {}", self.name, self.source)
    }
}
