//! The figures of one peer. The field names are the JSON keys, which scripts rely on.

use crate::analysis::conditions::Conditions;
use crate::analysis::distribution::Stats;
use crate::analysis::hitch::Cause;
use crate::analysis::metrics::Quantity;
use crate::analysis::smoothness::Smoothness;
use crate::formats::capture::PacerIs;
use crate::model::event::{Hash, Refused, Stamps};
use crate::model::settings::{Named, PacerKind, named};
use serde::{Serialize, Serializer, ser::Error as _};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// One peer's figures for a run or a segment. docs/figures.md defines each key, and `None` means not measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct PeerSummary {
    /// The fields that hold only a placeholder, because nothing was measured. JSON shows them as `null`.
    #[serde(skip)]
    pub(super) unmeasured: BTreeSet<Field>,
    pub name: String,
    /// False for a dedicated host, which gets no verdict.
    pub plays: bool,
    /// The class of the profile's population that the peer belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    pub platform: String,
    /// A phone's model, with the version of its system.
    pub model: Option<String>,
    /// The resolution of a Windows PC's system timer, measured at pairing.
    pub timer_resolution_ms: Option<f64>,
    /// How late a sleep may end on this device, as a share of the time that was asked for. It is the estimate at the
    /// end of a live run.
    pub sleep_late_share: Option<f64>,
    /// How long before each deadline the peer stopped sleeping and began to busy-wait, because sleeps end late. It is
    /// the value at the end of a live run.
    pub spin_margin_ms: Option<f64>,
    /// A phone's refresh rate, thermal state and power saving.
    pub conditions: Option<Conditions>,
    pub pacer: PacerKind,
    pub pacer_is: PacerIs,
    /// The artificial loads, delays, clock errors and faults that the profile gave to this peer, such as `work 2.5ms`.
    pub planted: Vec<String>,
    /// The tick rate that the settings ask for, which is the inverse of the tick interval.
    pub rate_asked_hz: f64,
    /// The tick rate that a `cocos-*` pacer gives. For other pacers, the nearest rate at which ticks are evenly spaced.
    pub rate_reachable_hz: f64,
    /// Whether play was smooth on this peer. `None` if too little was measured to say.
    pub smooth: Option<bool>,
    pub ticks: u64,
    pub mean_work_ms: Option<f64>,
    /// Game time divided by the real time that passed, as measured on the clock that all peers share.
    pub speed: Option<f64>,
    /// The share of the gaps between ticks that were hitches.
    pub hitch_share: Option<f64>,
    /// The share of the time that was lost to hitches.
    pub hitch_time_share: Option<f64>,
    pub longest_gap_ms: Option<f64>,
    /// The time from the peer's last tick to the end of its record, if that is long enough to be a hitch.
    pub unfinished_gap_ms: Option<f64>,
    /// The share of the time that was spent waiting for another peer.
    pub stall_share: Option<f64>,
    /// The share of the ticks that ran in a burst, to catch up with a server. Only a server's clients have it.
    pub fast_forward_share: Option<f64>,
    /// How often the peer went back to run ticks again. `None` unless it runs ticks on a guess.
    pub rollbacks_per_second: Option<f64>,
    /// The number of hitches with each cause, including those of the warm-up.
    pub hitch_causes: BTreeMap<Cause, u64>,
    /// The milliseconds lost to hitches, by cause. They include a hitch that was still going on when the run ended, and
    /// leave out the warm-up.
    pub hitch_ms: BTreeMap<Cause, f64>,
    /// The cause of hitches that cost the most time.
    pub main_cause: Option<Cause>,
    /// This segment's smoothness figures without the stalls, catching up and drift correction that the previous segment
    /// caused. `None` for the first segment and for a whole run.
    pub on_its_own: Option<Smoothness>,
    /// The share of the time lost to hitches, as used to decide whether play was smooth. Unlike `hitch_time_share`, it
    /// includes a hitch that was still going on when the run ended.
    #[serde(skip)]
    pub lost_time_share: f64,
    /// Whether the peer waited for the others' packets, and not one arrived.
    #[serde(skip)]
    pub heard_nothing: bool,
    /// Whether the peer's record ended properly without a single tick.
    #[serde(skip)]
    pub never_started: bool,
    /// How many times drift control slowed the peer down.
    pub slowdowns: u64,
    /// How many times drift control sped the peer up.
    pub speedups: u64,
    /// How many times the peer paused because it had stopped hearing from another.
    pub pauses: u64,
    pub background_ms: f64,
    pub packets_sent: u64,
    pub bytes_sent: u64,
    /// The share of the datagrams sent to this peer that did not arrive.
    pub loss_share: Option<f64>,

    // The fields from here to `final_hash` cover the whole run, even in a segment's summary.
    /// The bytes that stepgauge sent during a paired run, besides the game's traffic.
    pub telemetry_bytes_sent: Option<u64>,
    pub refused_datagrams: Refused,
    /// The first error that the peer's system gave for sending or receiving a datagram, with its remedy.
    pub socket_error: Option<String>,
    /// The largest possible error in converting this peer's times to the clock that all peers share.
    pub clock_uncertainty_ms: Option<f64>,
    /// What took the time stamps of the packets that arrived at this peer, in a live run.
    pub arrival_stamps: Option<Stamps>,
    /// The number of events that are missing from the peer's record.
    pub dropped_events: u64,
    /// The calls that a game's recorder could not record, counted by what was wrong with them.
    pub wrong_calls: BTreeMap<String, u64>,
    /// Whether the peer's record ended properly, and did not just break off.
    pub record_complete: bool,
    /// The hash of the peer's state after the last tick that every peer ran.
    pub final_hash: Option<Hash>,
    /// The statistics of every metric that has a distribution. In JSON each is a key of the peer, which is `null` if
    /// there were no values.
    #[serde(flatten)]
    pub(super) distributions: BTreeMap<Quantity, Option<Stats>>,
}

impl PeerSummary {
    /// The statistics of one metric. `None` if this peer has no values of it.
    pub fn stats(&self, quantity: Quantity) -> Option<Stats> {
        self.distributions.get(&quantity).copied().flatten()
    }

    /// The smoothness figures as measured, with nothing left out.
    pub fn measured(&self) -> Smoothness {
        let Self { speed, hitch_share, hitch_time_share, stall_share, fast_forward_share, .. } = *self;
        Smoothness { speed, hitch_share, hitch_time_share, stall_share, fast_forward_share }
    }

    /// The smoothness figures that the verdict rests on. In a segment they leave out what the previous one caused.
    pub fn judged(&self) -> Smoothness {
        self.on_its_own.unwrap_or(self.measured())
    }

    /// Whether `field` holds a measurement, and not a placeholder.
    pub fn has(&self, field: Field) -> bool {
        !self.unmeasured.contains(&field)
    }
}

impl Serialize for PeerSummary {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        // This calls the derived code, which `serde(remote = "Self")` turns into an inherent function.
        let mut whole = Self::serialize(self, serde_json::value::Serializer).map_err(S::Error::custom)?;
        null_keys(&mut whole, |key| self.unmeasured.iter().any(|field| field.name() == key));
        whole.serialize(out)
    }
}

named!(
    /// A field of [`PeerSummary`] that is not an `Option`, and so holds a placeholder when nothing was measured. Each
    /// variant's name as text is the field's JSON key.
    Field {
        Pacer = "pacer",
        RateReachableHz = "rate_reachable_hz",
        Pauses = "pauses",
        BackgroundMs = "background_ms",
        PacketsSent = "packets_sent",
        BytesSent = "bytes_sent",
        RefusedDatagrams = "refused_datagrams",
        Slowdowns = "slowdowns",
        Speedups = "speedups",
        Platform = "platform",
        PacerIs = "pacer_is",
        Ticks = "ticks",
        HitchCauses = "hitch_causes",
        HitchMs = "hitch_ms",
        DroppedEvents = "dropped_events",
    }
);

/// Sets to `null` each value of a JSON object for whose key `is_unknown` returns true.
pub(super) fn null_keys(object: &mut Value, is_unknown: impl Fn(&str) -> bool) {
    for (key, value) in object.as_object_mut().into_iter().flatten() {
        if is_unknown(key) {
            *value = Value::Null;
        }
    }
}
