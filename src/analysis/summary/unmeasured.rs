//! Marks the figures that a recorded game has not measured.
//!
//! A game that records itself reports less than our engine does. What it has not reported is shown as `null`, and never
//! as 0 or a default.

use super::peer::{Field, PeerSummary, null_keys};
use crate::analysis::metrics::Quantity;
use crate::analysis::stream::Analysis;
use crate::model::units::{PeerId, Span};
use serde_json::Value;

/// The fields of a peer's summary that stepgauge's engine reports, and a game that records itself does not.
const OF_OUR_ENGINE: [Field; 5] =
    [Field::Pacer, Field::RateReachableHz, Field::Pauses, Field::BackgroundMs, Field::RefusedDatagrams];
/// The fields that a recorded game has only if it marks the packets that it sends.
const OF_PACKETS: [Field; 2] = [Field::PacketsSent, Field::BytesSent];
/// The fields that a game that records itself has only if it reports when it speeds up or slows down to correct drift.
const OF_ADJUSTMENTS: [Field; 2] = [Field::Slowdowns, Field::Speedups];
/// The fields that are unknown for a player whose device recorded nothing.
const OF_ANY_RECORD: [Field; 6] =
    [Field::Platform, Field::PacerIs, Field::Ticks, Field::HitchCauses, Field::HitchMs, Field::DroppedEvents];
/// The only settings that a game states when it records itself.
const RECORDED_SETTINGS: [&str; 2] = ["interval", "delay_ticks"];
/// The same for a game that declares itself server-paced.
const RECORDED_SERVER_SETTINGS: [&str; 4] = ["protocol", "interval", "buffer_ticks", "catch_up"];

impl Analysis {
    /// Marks the figures in `summary` that a recorded game never reported. It does nothing for a run of our own engine.
    ///
    /// A figure that was zero throughout counts as unmeasured, because a game that never reports stalls, say, looks the
    /// same as one that never stalls.
    pub(super) fn forget_unmeasured(&self, peer: PeerId, summary: &mut PeerSummary) {
        if self.header.own_loop.is_none() {
            return;
        }
        let tallies = || self.records[peer].tallies.iter();
        summary.unmeasured.extend(OF_OUR_ENGINE);
        if !self.header.has_events_of(peer) {
            summary.unmeasured.extend(OF_ANY_RECORD);
        }
        if tallies().all(|tally| tally.packets == 0) {
            summary.unmeasured.extend(OF_PACKETS);
        }
        // Our engine records every stall and every adjustment, so there a zero is a measurement.
        let may_be_unmarked = self.header.has_own_netcode() || !self.header.has_events_of(peer);
        if may_be_unmarked && tallies().all(|tally| tally.slowdowns == 0 && tally.speedups == 0) {
            summary.unmeasured.extend(OF_ADJUSTMENTS);
            summary.distributions.insert(Quantity::Adjustment, None);
        }
        if may_be_unmarked && !self.records[peer].has_stalled {
            summary.stall_share = None;
        }
        if tallies().all(|tally| tally.work == Span::ZERO) {
            summary.mean_work_ms = None;
        }
        if self.is_by_wall_clocks() {
            summary.clock_uncertainty_ms = None;
        }
    }

    /// Sets to `null` the settings that a recorded game does not state. A run of our own engine keeps them all.
    pub(super) fn without_unrecorded_settings(&self, segment: usize, mut settings: Value) -> Value {
        let is_server_paced = self.header.profile.settings.protocol.description().is_server_paced();
        let stated: &[&str] = if is_server_paced { &RECORDED_SERVER_SETTINGS } else { &RECORDED_SETTINGS };
        let is_stated = |key: &str| {
            stated.contains(&key) || (key == "check_ticks" && self.segments[segment].knows_check_ticks)
        };
        null_keys(&mut settings, |key| self.header.has_own_netcode() && !is_stated(key));
        settings
    }
}
