//! The figures of a whole run and of its segments. The field names are the JSON keys, which scripts rely on.

use super::peer::PeerSummary;
use crate::analysis::flaw::Diagnosis;
use crate::analysis::states::Desync;
use crate::formats::capture::{OwnLoop, Source};
use crate::game::GameId;
use crate::model::event::EndReason;
use crate::model::settings::{LinkSettings, Settings, named};
use crate::model::units::Tick;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

named!(
    /// What carried a run's packets: a real link, a real link with added impairment, or a simulated one.
    LinkIs { Real = "real", Impaired = "impaired", Simulated = "simulated" }
);
named!(
    /// The ways in which a run can break, as opposed to merely playing badly.
    FindingKind { Desync = "desync", Jam = "jam", Deadlock = "deadlock" }
);

/// The results of a run: whether play was smooth, whether the peers agreed, and each peer's figures.
///
/// The methods give the main figures. For all the others, serialise the summary: it gives the same JSON as the
/// program's `--json` option.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
///
/// let profile = stepgauge::Profile::from_toml(r#"
///     duration = "10s"
///     settings = { interval = "60Hz", delay_ticks = 6 }
///     link = { delay = "40ms" }
///     peer = [{ commands_per_second = 3 }, { commands_per_second = 3 }]
/// "#)?;
/// let summary = stepgauge::simulate(&profile);
///
/// assert_eq!(summary.duration(), Duration::from_secs(10));
/// assert_eq!(summary.is_smooth(), Some(true));
/// assert_eq!(summary.desync_tick(), None);
/// for peer in summary.peers() {
///     let latency = peer.command_latency().unwrap();
///     assert!(latency.p95 < Duration::from_millis(150), "{} feels sluggish", peer.name());
/// }
/// # Ok::<(), stepgauge::ProfileError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub(crate) name: Option<String>,
    pub(crate) source: Source,
    pub(crate) link_is: LinkIs,
    /// Why the run ended. `None` while it goes on.
    pub(crate) end_reason: Option<EndReason>,
    /// Whether the run reached its duration or was stopped on purpose, and the game did not fail.
    pub(crate) complete: bool,
    /// What the user's game did wrong, if that ended the run.
    pub(crate) failure: Option<String>,
    pub(crate) duration_ms: f64,
    pub(crate) warmup_ms: f64,
    pub(crate) seed: u64,
    pub(crate) game: GameId,
    /// Which peers were recorded and how their clocks were aligned, if a game recorded itself from its own loop.
    pub(crate) own_loop: Option<OwnLoop>,
    /// The settings at the start of the run.
    #[serde(skip)]
    pub(crate) settings: Settings,
    /// The settings as JSON shows them, with `null` for those that a recorded game does not state.
    #[serde(rename = "settings")]
    pub(super) settings_json: Value,
    /// A description of each scripted event in the profile, such as an outage or a change of settings.
    pub(crate) planted: Vec<String>,
    /// A description of each model that the run used: link presets, link traces, and links and devices that were
    /// measured in an earlier run.
    pub(crate) models: Vec<String>,
    /// The profile's events and faults that the run ended too early to reach, in words.
    pub(crate) never_struck: Vec<String>,
    /// Whether play was smooth on every peer. `None` if too little was measured, or if the game failed.
    pub(crate) smooth: Option<bool>,
    pub(crate) segments: Vec<SegmentSummary>,
    /// Each peer's figures for the whole run.
    pub(crate) peers: Vec<PeerSummary>,
    pub(crate) departures: Vec<Departure>,
    /// The moments that a game or a person marked. The JSON has this key only if there are any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) marks: Vec<Note>,
    /// A sentence on the first change of settings that a recorded game's players did not all make on the same tick. The
    /// JSON has this key only if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uneven_switch: Option<String>,
    /// The desyncs, jams and deadlocks, in order of tick.
    pub(crate) findings: Vec<Finding>,
    pub(crate) desync: Option<Desync>,
    pub(crate) diagnoses: Vec<Diagnosis>,
}

impl Summary {
    /// Whether play was smooth on every peer. `None` if too little was measured to say, or if the game has
    /// [failed](Self::failure).
    pub fn is_smooth(&self) -> Option<bool> {
        self.smooth
    }

    /// Whether the run had a desync, a jam or a deadlock. Hitches alone are not a finding.
    pub fn has_finding(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Whether the run reached its end. It does not if a peer leaves for good or times out, or if the game fails.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// What the game did wrong, if that ended the run: for example, a bot's command that was too long.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// Whether the run is of a game's own netcode, and not of stepgauge's engine.
    pub(crate) fn has_own_netcode(&self) -> bool {
        self.own_loop.as_ref().is_some_and(|own| !own.uses_engine)
    }
}

/// The figures of one segment, which is the part of a run between two changes of the settings or of the link.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SegmentSummary {
    pub from_tick: Tick,
    #[serde(skip)]
    pub settings: Settings,
    /// The settings as JSON shows them, with `null` for those that a recorded game does not state.
    #[serde(rename = "settings")]
    pub(super) settings_json: Value,
    /// The delay, loss and other impairments that applied to every link.
    pub link: LinkSettings,
    /// The impairments (delay, loss and so on) that the profile's scripted events had set on single peers' links when
    /// the segment began, by peer name.
    pub changed_links: BTreeMap<String, LinkSettings>,
    /// Whether every peer was smooth, leaving out what the previous segment caused. `None` if too little was measured.
    pub smooth: Option<bool>,
    pub peers: Vec<PeerSummary>,
}

impl SegmentSummary {
    /// The number of ticks between desync checks. `None` for a game with its own netcode that has not stated it.
    pub fn check_ticks(&self) -> Option<u64> {
        self.settings_json["check_ticks"].as_u64()
    }
}

/// A moment that a game or a person marked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    /// The time since the start of the run.
    pub at_ms: f64,
    pub peer: String,
    pub text: String,
}

/// A joiner that left, and that the other peers played on without.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    pub peer: String,
    /// The first tick that ran without the joiner.
    pub tick: Tick,
    pub reason: EndReason,
}

/// A desync, jam or deadlock, with the tick and the name of the peer on which it happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub tick: Tick,
    pub peer: String,
}
