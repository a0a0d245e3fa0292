//! What a run or another tool's log showed, in a form that can be stored and compared.
//!
//! A *timing profile* is a profile with these under `[observed.run]`. The field names are its keys.

mod as_run;
mod blocks;
mod file;
mod gather;
mod noise;
mod observe;
#[cfg(test)]
pub mod tests;

pub use blocks::Blocks;
pub use gather::{Gatherer, NoSuchSegment, STORED_TRACE};
pub use noise::{Estimate, Spread, Windows};

use crate::analysis::{Cause, Conditions, Finding, LinkIs, Quantity};
use crate::capture::{Device, Source};
use crate::event::EndReason;
use crate::game::GameId;
use crate::profile::Profile;
use crate::settings::{PacerKind, Settings, named};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct TimingProfile {
    pub profile: Profile,
    pub results: Results,
}

/// What a log does not have is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub source: Source,
    /// For a log: its format, and which part of it was taken.
    pub log: Option<String>,
    pub link_is: Option<LinkIs>,
    /// Of the stepgauge that ran or imported it.
    pub build: String,
    pub game: Option<GameId>,
    pub end_reason: Option<EndReason>,
    /// Counted from 1, if these are of one only.
    pub segment: Option<usize>,
    pub duration_ms: f64,
    pub smooth: Option<bool>,
    /// As they were, whatever has been done to the profile since. A game's own loop has none.
    pub settings: Option<Settings>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(rename = "peer")]
    pub peers: Vec<PeerResults>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerResults {
    pub name: String,
    pub device: Option<Device>,
    /// Of a phone.
    pub conditions: Option<Conditions>,
    /// As a log describes it.
    pub hardware: Option<String>,
    pub pacer: Option<PacerKind>,
    /// Whether its record has holes or breaks off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    pub unfinished_gap_ms: Option<f64>,
    #[serde(default)]
    pub hitch_causes: BTreeMap<Cause, u64>,
    #[serde(default)]
    pub figures: BTreeMap<Figure, Estimate>,
    #[serde(default)]
    pub distributions: BTreeMap<Quantity, Spread>,
}

named!(
    /// What is one number for a run.
    Figure {
    Speed = "speed",
    HitchShare = "hitch_share",
    HitchTimeShare = "hitch_time_share",
    /// The part of the last that came from a thread that was not running.
FreezeShare = "freeze_share",
    StallShare = "stall_share",
    LossShare = "loss_share",
    PacketsPerSecond = "packets_per_second",
    BytesPerSecond = "bytes_per_second",
    Capacity = "capacity_mbit_per_second",
});

impl Results {
    /// Of a log, which has one peer.
    pub fn imported(log: String, duration_ms: f64, peer: PeerResults) -> Self {
        Self {
            source: Source::Imported,
            log: Some(log),
            link_is: None,
            build: crate::capture::BUILD.into(),
            game: None,
            end_reason: None,
            segment: None,
            duration_ms,
            smooth: None,
            settings: None,
            findings: Vec::new(),
            peers: vec![peer],
        }
    }

    pub fn is_complete(&self) -> bool {
        self.end_reason.is_none_or(EndReason::is_complete) && !self.peers.iter().any(|peer| peer.incomplete)
    }

    pub fn peer(&self, name: &str) -> Option<&PeerResults> {
        self.peers.iter().find(|peer| peer.name == name)
    }
}
