//! A game that records itself tells less than our engine does. What it has not told is `null`, and not a 0 or a default.

use super::{Analysis, PeerSummary};
use crate::units::{PeerId, Span};
use serde::{Serialize, Serializer, ser::Error as _};
use serde_json::Value;

const OF_OUR_ENGINE: [&str; 7] = [
    "pacer",
    "rate_reachable_hz",
    "pauses",
    "background_ms",
    "packets_sent",
    "bytes_sent",
    "refused_datagrams",
];
const OF_ADJUSTMENTS: [&str; 2] = ["slowdowns", "speedups"];
const OF_ANY_RECORD: [&str; 5] = ["platform", "pacer_is", "ticks", "hitch_causes", "dropped_events"];
const SETTINGS_TOLD: [&str; 2] = ["interval", "delay_ticks"];

impl Analysis {
    /// A game that never marks a thing cannot be told from one in which it never happens.
    pub(super) fn forget_unmeasured(&self, peer: PeerId, summary: &mut PeerSummary) {
        if self.header.own_loop.is_none() {
            return;
        }
        let tallies = || self.records[peer].tallies.iter();
        summary.unmeasured.extend(OF_OUR_ENGINE);
        if !self.header.has_events_of(peer) {
            summary.unmeasured.extend(OF_ANY_RECORD);
        }
        if tallies().all(|tally| tally.slowdowns == 0 && tally.speedups == 0) {
            summary.unmeasured.extend(OF_ADJUSTMENTS);
            summary.adjustment_percent = None;
        }
        summary.stall_share.take_if(|_| tallies().all(|tally| tally.stalled == Span::ZERO));
        summary.mean_work_ms.take_if(|_| tallies().all(|tally| tally.work == Span::ZERO));
        summary.clock_uncertainty_ms.take_if(|_| self.is_by_wall_clocks());
    }
}

impl PeerSummary {
    /// Whether the field of this name holds a measurement.
    pub fn has(&self, key: &str) -> bool {
        !self.unmeasured.contains(&key)
    }
}

fn forget(object: &mut Value, is_unknown: impl Fn(&str) -> bool) {
    let keys = object.as_object_mut().into_iter().flatten();
    keys.filter(|(key, _)| is_unknown(key)).for_each(|(_, value)| *value = Value::Null);
}

impl Serialize for PeerSummary {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut whole = Self::serialize(self, serde_json::value::Serializer).map_err(S::Error::custom)?;
        forget(&mut whole, |key| !self.has(key));
        whole.serialize(out)
    }
}

impl Analysis {
    pub(super) fn told_of(&self, mut settings: Value) -> Value {
        forget(&mut settings, |key| self.header.own_loop.is_some() && !SETTINGS_TOLD.contains(&key));
        settings
    }
}
