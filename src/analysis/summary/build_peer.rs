//! Works out one peer's figures, for the whole run or for one segment.

use super::peer::PeerSummary;
use crate::analysis::hitch::Cause;
use crate::analysis::metrics::Quantity;
use crate::analysis::smoothness::MAX_HITCH_SHARE;
use crate::analysis::stream::Analysis;
use crate::analysis::tally::Tally;
use crate::model::event::EndReason;
use crate::model::settings::Named;
use crate::model::units::{PeerId, Span};
use std::collections::BTreeSet;

/// `part` as a share of `whole`. `None` if `whole` is 0.
fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Decides whether play was smooth on a peer. Returns `None` if `can_be_judged` is false, which means that too little
/// was measured. A peer that heard nothing from the others, or ended the run in a long gap without ticks, is not smooth
/// even then. A host that does not play gets no verdict.
fn verdict(peer: &PeerSummary, can_be_judged: bool) -> Option<bool> {
    if !peer.plays {
        return None;
    }
    let ended_in_a_long_gap = peer.unfinished_gap_ms.is_some() && peer.lost_time_share > MAX_HITCH_SHARE;
    if peer.heard_nothing || ended_in_a_long_gap {
        return Some(false);
    }
    can_be_judged.then(|| peer.judged().is_smooth())
}

impl Analysis {
    /// Works out a peer's figures and verdict, for `segment` or for the whole run.
    pub(super) fn peer_summary(&self, peer: PeerId, segment: Option<usize>) -> PeerSummary {
        let record = &self.records[peer];
        let player = &self.header.profile.peers[peer];
        let device = &self.header.devices[peer];
        let tally = self.tally(peer, segment);
        let interval = self.segments[segment.unwrap_or(0)].settings.interval;
        let unfinished = record
            .unfinished
            .filter(|gap| segment.is_none_or(|index| index == gap.segment))
            .map(|gap| gap.length);
        let unfinished_excess = unfinished.map_or(Span::ZERO, |gap| gap - interval.span());
        let mut time_lost = tally.time_lost;
        if let Some(cause) = self.unfinished_cause(peer) {
            time_lost[cause as usize] += unfinished_excess;
        }
        let time_lost = Cause::ALL.iter().copied().zip(time_lost).filter(|(_, lost)| *lost > Span::ZERO);
        let changeover = segment
            .filter(|&index| index > 0)
            .and_then(|index| record.tallies.get(index))
            .map(|own| own.changeover);
        let stats = |quantity: Quantity| {
            record.metrics[quantity as usize].stats(segment).map(|stats| stats.of(quantity))
        };
        let has_waited = record.silent.contains(&true) || tally.datagrams_due > 0;
        let mut summary = PeerSummary {
            unmeasured: BTreeSet::new(),
            name: player.name.clone(),
            plays: player.plays,
            class: self.header.profile.class_of(peer).map(|class| class.name.clone()),
            platform: device.platform.clone(),
            model: device.model.clone(),
            timer_resolution_ms: device.timer_resolution_ms,
            sleep_late_share: record.sleeps.map(|sleeps| sleeps.late_share),
            spin_margin_ms: record.sleeps.map(|sleeps| sleeps.spin_margin.as_ms()),
            conditions: record.condition_log.conditions(segment),
            pacer: player.pacer,
            pacer_is: device.pacer_is,
            planted: self.planted(peer),
            rate_asked_hz: interval.hz(),
            rate_reachable_hz: self.reach(peer, segment.unwrap_or(0)).hz,
            smooth: None,
            ticks: tally.ticks,
            mean_work_ms: (tally.ticks > 0).then(|| tally.work.as_ms() / tally.ticks as f64),
            speed: tally.game_time.rounded().share_of(tally.common_time),
            hitch_share: ratio(tally.hitches, tally.gaps),
            hitch_time_share: tally.hitch_time.share_of(tally.time),
            longest_gap_ms: tally.longest_gap.map(Span::as_ms),
            unfinished_gap_ms: unfinished.map(Span::as_ms),
            stall_share: tally.stalled.share_of(tally.time + tally.stalled_after),
            fast_forward_share: ratio(tally.fast_forwards, tally.client_ticks),
            rollbacks_per_second: (record.hashes.rolls_back() && tally.time > Span::ZERO)
                .then(|| tally.rollbacks as f64 / tally.time.as_secs()),
            hitch_causes: Cause::ALL
                .iter()
                .copied()
                .zip(tally.causes)
                .filter(|&(_, count)| count > 0)
                .collect(),
            hitch_ms: time_lost.clone().map(|(cause, lost)| (cause, lost.as_ms())).collect(),
            main_cause: time_lost.max_by_key(|(_, lost)| *lost).map(|(cause, _)| cause),
            on_its_own: changeover.map(|changeover| tally.own_figures(&changeover)),
            lost_time_share: 0.0,
            heard_nothing: has_waited && !record.has_heard,
            never_started: record.never_started(),
            slowdowns: tally.slowdowns,
            speedups: tally.speedups,
            pauses: tally.pauses,
            background_ms: tally.background.as_ms(),
            packets_sent: tally.packets,
            bytes_sent: tally.bytes,
            loss_share: ratio(tally.datagrams_due - tally.datagrams_received, tally.datagrams_due),
            telemetry_bytes_sent: record.telemetry_bytes,
            refused_datagrams: record.refused,
            socket_error: record.socket_error.clone(),
            clock_uncertainty_ms: record.uncertainty.map(Span::as_ms),
            arrival_stamps: record.arrival_stamps,
            dropped_events: record.dropped,
            wrong_calls: record.wrong_calls.clone(),
            record_complete: record.finished.is_some_and(|reason| reason != EndReason::Torn),
            final_hash: self.states.last_common.and_then(|hashes| hashes[peer]),
            distributions: Quantity::of_a_run().map(|quantity| (quantity, stats(quantity))).collect(),
        };
        // The hitch shares cover only gaps that ended, but a peer that got stuck for good is not smooth either.
        let lost = tally.time.scaled(summary.judged().hitch_time_share.unwrap_or(0.0)) + unfinished_excess;
        summary.lost_time_share = lost.share_of(tally.time + unfinished.unwrap_or_default()).unwrap_or(0.0);
        let can_be_judged =
            tally.gaps > 0 && !changeover.is_some_and(|changeover| changeover.hides_the_segment());
        summary.smooth = verdict(&summary, can_be_judged);
        self.forget_unmeasured(peer, &mut summary);
        summary
    }

    /// Adds up a peer's counts and sums, including its incoming datagrams, for `segment` or for the whole run.
    fn tally(&self, peer: PeerId, segment: Option<usize>) -> Tally {
        let record = &self.records[peer];
        let mut total = Tally::default();
        let tallies = segment.map_or(Some(&record.tallies[..]), |index| record.tallies.get(index..=index));
        for tally in tallies.into_iter().flatten() {
            total.add(tally);
        }
        let (first, last) = segment.map_or((0, usize::MAX), |index| (index, index));
        let received_from = |other: PeerId| record.received.range((other, first)..=(other, last));
        for (&(other, index), received) in PeerId::all(self.records.len()).flat_map(received_from) {
            // Sequence numbers cannot show what was lost after the last datagram that arrived. If the run ended in
            // silence, the sender's own count is used instead.
            let is_last = record.received.range((other, index)..=(other, usize::MAX)).nth(1).is_none();
            let ended_in_silence = record.finished.is_some() && (record.silent[other] || received.end == 0);
            let end = if is_last && ended_in_silence {
                self.records[other].sent[peer].packets.max(received.end)
            } else {
                received.end
            };
            let datagrams_due = end.saturating_sub(received.first);
            let datagrams_received = received.count.min(datagrams_due);
            total.add(&Tally { datagrams_due, datagrams_received, ..Tally::default() });
        }
        total
    }

    /// Describes each artificial load, delay, clock error or fault that the profile gave to `peer`, such as `work
    /// 2.5ms`.
    fn planted(&self, peer: PeerId) -> Vec<String> {
        let profile = &self.header.profile;
        let player = &profile.peers[peer];
        let mut planted = Vec::new();
        for (key, span) in [("work", player.work), ("check_work", player.check_work), ("start", player.start)]
        {
            if span > Span::ZERO {
                planted.push(format!("{key} {span}"));
            }
        }
        if player.skew.ppm != 0.0 {
            planted.push(format!("clock_ppm {}", player.skew.ppm));
        }
        for fault in profile.faults.iter().filter(|fault| fault.peer == peer) {
            planted.push(format!("fault {}", fault.kind));
        }
        for (direction, link) in [("up", player.ends.up), ("down", player.ends.down)] {
            if !link.is_empty() {
                planted.push(format!("{direction} ({link})"));
            }
        }
        planted
    }

    /// Returns the cause of the hitch that `peer` was still in when its events ended, if there was one. A wait for
    /// another peer that was itself stuck is blamed on that peer, and not on the network.
    pub(in crate::analysis) fn unfinished_cause(&self, peer: PeerId) -> Option<Cause> {
        let record = &self.records[peer];
        let other_is_stuck = record.open_wait().map(|wait| &self.records[wait.other]).is_some_and(|other| {
            other.never_started() || other.unfinished_cause.is_some_and(|cause| cause != Cause::Network)
        });
        record
            .unfinished_cause
            .map(|cause| if cause == Cause::Network && other_is_stuck { Cause::Peer } else { cause })
    }
}
