//! The figures of a run. The field names are the JSON keys, which scripts rely on.

use super::record::Record;
use super::tally::Tally;
use super::{Analysis, Cause, Conditions, Desync, Diagnosis, Quantity, Stats};
use crate::capture::{OwnLoop, PacerIs, Source};
use crate::event::{EndReason, Hash, Refused};
use crate::game::{GameId, Rules};
use crate::settings::{Impairment, Named, PacerKind, Settings, named, with_auto_spelt};
use crate::units::{PeerId, Span, Tick};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const MAX_HITCH_SHARE: f64 = 0.005;
const MAX_SPEED_ERROR: f64 = 0.01;

named!(LinkIs { Real = "real", Impaired = "impaired", Simulated = "simulated" });
named!(FindingKind { Desync = "desync", Jam = "jam", Deadlock = "deadlock" });

/// The figures of a run. It serialises as `stepgauge --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub(crate) name: Option<String>,
    pub(crate) source: Source,
    pub(crate) link_is: LinkIs,
    /// `None` while the run goes on.
    pub(crate) end_reason: Option<EndReason>,
    pub(crate) complete: bool,
    pub(crate) duration_ms: f64,
    pub(crate) warmup_ms: f64,
    pub(crate) seed: u64,
    pub(crate) game: GameId,
    /// For a game that recorded itself.
    pub(crate) own_loop: Option<OwnLoop>,
    #[serde(skip)]
    pub(crate) settings: Settings,
    #[serde(rename = "settings")]
    settings_told: Value,
    /// The profile's events, in words.
    pub(crate) planted: Vec<String>,
    /// Where its links and devices come from, beyond their keys.
    pub(crate) models: Vec<String>,
    /// Its events and faults that the run did not get to.
    pub(crate) never_struck: Vec<String>,
    pub(crate) smooth: Option<bool>,
    pub(crate) segments: Vec<SegmentSummary>,
    pub(crate) peers: Vec<PeerSummary>,
    pub(crate) departures: Vec<Departure>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) desync: Option<Desync>,
    pub(crate) diagnoses: Vec<Diagnosis>,
}

impl Summary {
    /// Whether play was smooth on every peer. `None` if too little was measured to say.
    pub fn is_smooth(&self) -> Option<bool> {
        self.smooth
    }

    /// Whether the run has a finding, such as a desync. Hitches alone are none.
    pub fn has_finding(&self) -> bool {
        !self.findings.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SegmentSummary {
    pub from_tick: Tick,
    #[serde(skip)]
    pub settings: Settings,
    #[serde(rename = "settings")]
    settings_told: Value,
    pub link: Impairment,
    pub smooth: Option<bool>,
    pub peers: Vec<PeerSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct PeerSummary {
    /// The fields that only hold a stand-in.
    #[serde(skip)]
    pub(super) unmeasured: Vec<&'static str>,
    pub name: String,
    pub platform: String,
    /// Of a phone.
    pub model: Option<String>,
    /// Of a Windows PC, measured at pairing.
    pub timer_resolution_ms: Option<f64>,
    /// Of a phone.
    pub conditions: Option<Conditions>,
    pub pacer: PacerKind,
    pub pacer_is: PacerIs,
    /// What the profile added to this peer, such as `work 2.5ms`.
    pub planted: Vec<String>,
    pub rate_asked_hz: f64,
    /// The rate that a `cocos-*` pacer gives. For the others, the nearest at which ticks are evenly spaced.
    pub rate_reachable_hz: f64,
    pub smooth: Option<bool>,
    pub ticks: u64,
    pub mean_work_ms: Option<f64>,
    pub speed: Option<f64>,
    pub hitch_share: Option<f64>,
    pub hitch_time_share: Option<f64>,
    pub longest_gap_ms: Option<f64>,
    /// From the last tick to the end of its record, if that is long enough for a hitch.
    pub unfinished_gap_ms: Option<f64>,
    pub stall_share: Option<f64>,
    pub hitch_causes: BTreeMap<Cause, u64>,
    pub slowdowns: u64,
    pub speedups: u64,
    pub pauses: u64,
    pub background_ms: f64,
    pub packets_sent: u64,
    pub bytes_sent: u64,
    pub loss_share: Option<f64>,
    /// This and the next four are of the whole run, also in a segment.
    pub refused_datagrams: Refused,
    pub clock_uncertainty_ms: Option<f64>,
    pub dropped_events: u64,
    /// False if its record breaks off.
    pub record_complete: bool,
    pub final_hash: Option<Hash>,
    pub frame_interval_ms: Option<Stats>,
    pub tick_interval_ms: Option<Stats>,
    pub drift_ms: Option<Stats>,
    pub adjustment_percent: Option<Stats>,
    pub round_trip_ms: Option<Stats>,
    pub command_round_trip_ms: Option<Stats>,
    pub command_latency_ms: Option<Stats>,
}

impl PeerSummary {
    pub fn stats(&self, quantity: Quantity) -> Option<Stats> {
        match quantity {
            Quantity::FrameInterval => self.frame_interval_ms,
            Quantity::TickInterval => self.tick_interval_ms,
            Quantity::Drift => self.drift_ms,
            Quantity::Adjustment => self.adjustment_percent,
            Quantity::RoundTrip => self.round_trip_ms,
            Quantity::CommandRoundTrip => self.command_round_trip_ms,
            Quantity::CommandLatency => self.command_latency_ms,
            Quantity::LinkWait => None,
        }
    }

    pub fn hitches_too_much(&self) -> bool {
        [self.hitch_share, self.hitch_time_share].iter().any(|&share| share > Some(MAX_HITCH_SHARE))
    }

    /// How near it is to rough: 1 is the limit of smooth.
    pub fn strain(&self) -> Option<f64> {
        Some(
            (self.hitch_share?.max(self.hitch_time_share?) / MAX_HITCH_SHARE)
                .max((self.speed? - 1.0).abs() / MAX_SPEED_ERROR),
        )
    }

    pub fn is_off_speed(&self) -> bool {
        self.speed.is_some_and(|speed| (speed - 1.0).abs() > MAX_SPEED_ERROR)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Departure {
    pub peer: String,
    /// The first tick without it.
    pub tick: Tick,
    pub reason: EndReason,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub tick: Tick,
    pub peer: String,
}

/// False if any peer is known not to be smooth, and otherwise true if any is known to be.
fn smooth(peers: &[PeerSummary]) -> Option<bool> {
    peers.iter().filter_map(|peer| peer.smooth).min()
}

impl Analysis {
    pub fn summary(&self) -> Summary {
        let profile = &self.header.profile;
        let names = profile.names();
        let peers_in =
            |segment| (0..names.len()).map(|peer| self.peer_summary(peer, segment)).collect::<Vec<_>>();
        let segments = self.segments.iter().enumerate().map(|(index, segment)| {
            let (peers, settings) = (peers_in(Some(index)), segment.settings);
            SegmentSummary {
                from_tick: segment.from_tick,
                settings,
                settings_told: self.told_of(json!(settings)),
                link: segment.link,
                smooth: smooth(&peers),
                peers,
            }
        });
        let departure =
            |(&peer, &(tick, reason)): (&PeerId, _)| Departure { peer: names[peer].into(), tick, reason };
        let is_check = |tick: Tick| {
            self.segments
                .iter()
                .rfind(|each| each.from_tick <= tick)
                .is_some_and(|each| each.settings.is_check(tick))
        };
        let start = || {
            // A user's game is not asked, so that the summary is the same without it.
            let (game, mut saved) =
                ((self.header.game == crate::demo::id()).then(|| profile.game(None))?, Vec::new());
            game.save(&mut saved);
            Some(game.fields(&saved))
        };
        let desync = self.states.desync(&names, is_check, start);
        let stuck = self.records.iter().enumerate().flat_map(|(peer, record)| {
            [(FindingKind::Jam, record.jam.map(|jam| jam.0)), (FindingKind::Deadlock, record.deadlock)]
                .map(|(kind, tick)| Some((kind, tick?, peer)))
        });
        let split = desync.as_ref().map(|(desync, peer)| (FindingKind::Desync, desync.tick, *peer));
        let mut findings: Vec<_> = stuck
            .chain([split])
            .flatten()
            .map(|(kind, tick, peer)| Finding { kind, tick, peer: names[peer].into() })
            .collect();
        findings.sort_by_key(|finding| finding.tick);
        let segments: Vec<_> = segments.collect();
        let duration = profile.duration.filter(|_| self.end == Some(EndReason::Duration));
        let (peers, duration) = (peers_in(None), duration.unwrap_or(self.reached().since_start()));
        Summary {
            name: profile.name.clone(),
            source: self.header.source,
            link_is: self.link_is(),
            end_reason: self.end,
            complete: self.end.is_some_and(EndReason::is_complete),
            duration_ms: duration.as_ms(),
            warmup_ms: profile.warmup.as_ms(),
            seed: profile.seed,
            game: self.header.game.clone(),
            own_loop: self.header.own_loop.clone(),
            settings: profile.settings,
            settings_told: self.told_of(with_auto_spelt(json!(profile.settings))),
            planted: profile.events.iter().map(|event| profile.describe(event)).collect(),
            models: profile.models(),
            never_struck: self.never_struck(duration, &peers),
            smooth: smooth(&peers),
            diagnoses: self.diagnoses(&segments),
            segments,
            peers,
            departures: self.departures.iter().map(departure).collect(),
            findings,
            desync: desync.map(|(desync, _)| desync),
        }
    }

    fn never_struck(&self, duration: Span, peers: &[PeerSummary]) -> Vec<String> {
        let profile = &self.header.profile;
        let events =
            profile.events.iter().filter(|event| event.at >= duration).map(|event| profile.describe(event));
        let faults = profile.faults.iter().filter(|fault| fault.tick >= peers[fault.peer].ticks);
        let faults = faults
            .map(|fault| format!("{} on {} at tick {}", fault.kind, peers[fault.peer].name, fault.tick));
        events.chain(faults).filter(|_| self.end.is_some()).collect()
    }

    fn link_is(&self) -> LinkIs {
        if self.header.source == Source::Simulated {
            LinkIs::Simulated
        } else if self.header.profile.impairs()
            || self.segments.iter().any(|segment| segment.link.does_harm())
        {
            LinkIs::Impaired
        } else {
            LinkIs::Real
        }
    }

    fn tally(&self, peer: PeerId, segment: Option<usize>) -> Tally {
        let (record, mut total) = (&self.records[peer], Tally::default());
        let (first, last) = segment.map_or((0, usize::MAX), |index| (index, index));
        let of = |other: PeerId| record.received.range((other, first)..=(other, last));
        let tallies = segment.map_or(Some(&record.tallies[..]), |index| record.tallies.get(index..=index));
        tallies.into_iter().flatten().for_each(|tally| total.add(tally));
        for (&(other, index), received) in (0..self.records.len()).flat_map(of) {
            // Gaps in the numbers cannot show what was lost after the last datagram that came.
            let is_last = record.received.range((other, index)..=(other, usize::MAX)).nth(1).is_none();
            let silent = record.finished.is_some() && (record.silent[other] || received.end == 0);
            let end = if is_last && silent {
                self.records[other].sent[peer].0.max(received.end)
            } else {
                received.end
            };
            let datagrams_due = end.saturating_sub(received.first);
            total.add(&Tally {
                datagrams_due,
                datagrams_received: received.count.min(datagrams_due),
                ..Tally::default()
            });
        }
        total
    }

    fn planted(&self, peer: PeerId) -> Vec<String> {
        let (profile, player) = (&self.header.profile, &self.header.profile.peers[peer]);
        let spans = [("work", player.work), ("check_work", player.check_work), ("start", player.start)];
        let spans = spans
            .into_iter()
            .filter(|(_, span)| *span > Span::ZERO)
            .map(|(key, span)| format!("{key} {span}"));
        let skew = (player.skew.ppm != 0.0).then(|| format!("clock_ppm {}", player.skew.ppm));
        let faults = profile
            .faults
            .iter()
            .filter(|fault| fault.peer == peer)
            .map(|fault| format!("fault {}", fault.kind));
        let ends =
            [("up", player.ends.up), ("down", player.ends.down)].into_iter().filter(|end| !end.1.is_empty());
        spans.chain(skew).chain(faults).chain(ends.map(|(way, link)| format!("{way} ({link})"))).collect()
    }

    fn peer_summary(&self, peer: PeerId, segment: Option<usize>) -> PeerSummary {
        let (player, device) = (&self.header.profile.peers[peer], &self.header.devices[peer]);
        let Record { metrics, refused, uncertainty, dropped, finished, .. } = &self.records[peer];
        let (tally, interval) =
            (self.tally(peer, segment), self.segments[segment.unwrap_or(0)].settings.interval);
        let unfinished = self.records[peer]
            .unfinished
            .filter(|open| segment.is_none_or(|index| index == open.0))
            .map(|open| open.1);
        let stats = |quantity: Quantity| metrics[quantity as usize].stats(segment);
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let mut summary = PeerSummary {
            unmeasured: Vec::new(),
            name: player.name.clone(),
            platform: device.platform.clone(),
            model: device.model.clone(),
            timer_resolution_ms: device.timer_resolution_ms,
            conditions: self.records[peer].spells.conditions(segment),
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
            hitch_causes: Cause::ALL.iter().copied().zip(tally.causes).filter(|cause| cause.1 > 0).collect(),
            slowdowns: tally.slowdowns,
            speedups: tally.speedups,
            pauses: tally.pauses,
            background_ms: tally.background.as_ms(),
            packets_sent: tally.packets,
            bytes_sent: tally.bytes,
            loss_share: ratio(tally.datagrams_due - tally.datagrams_received, tally.datagrams_due),
            refused_datagrams: *refused,
            clock_uncertainty_ms: uncertainty.map(Span::as_ms),
            dropped_events: *dropped,
            record_complete: finished.is_some_and(|reason| reason != EndReason::Torn),
            final_hash: self.states.last_common.and_then(|hashes| hashes[peer]),
            frame_interval_ms: stats(Quantity::FrameInterval),
            tick_interval_ms: stats(Quantity::TickInterval),
            drift_ms: stats(Quantity::Drift),
            adjustment_percent: stats(Quantity::Adjustment),
            round_trip_ms: stats(Quantity::RoundTrip),
            command_round_trip_ms: stats(Quantity::CommandRoundTrip),
            command_latency_ms: stats(Quantity::CommandLatency),
        };
        // The shares know only gaps that ended. A run that got stuck for good is not smooth either.
        let stuck = unfinished.is_some_and(|gap| {
            (tally.hitch_time + gap - interval.span()).share_of(tally.time + gap) > Some(MAX_HITCH_SHARE)
        });
        summary.smooth = (stuck || tally.gaps > 0)
            .then(|| !stuck && !summary.hitches_too_much() && !summary.is_off_speed());
        self.forget_unmeasured(peer, &mut summary);
        summary
    }
}
