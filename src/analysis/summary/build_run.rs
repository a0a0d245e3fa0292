//! Puts together the summary of a whole run.

use super::peer::PeerSummary;
use super::run::{Departure, Finding, FindingKind, LinkIs, Note, SegmentSummary, Summary};
use crate::analysis::states::Desync;
use crate::analysis::stream::Analysis;
use crate::analysis::suspect::Fields;
use crate::formats::capture::Source;
use crate::game::Rules;
use crate::model::event::EndReason;
use crate::model::settings::{LinkSettings, with_auto_delay_as_text};
use crate::model::units::{PeerId, Span, Tick, WithPeerIds};
use serde_json::json;
use std::collections::BTreeMap;

/// The verdict on a group of peers: false if any was not smooth, and otherwise true. It is `None` if none has a
/// verdict.
fn smooth(peers: &[PeerSummary]) -> Option<bool> {
    peers.iter().filter_map(|peer| peer.smooth).min()
}

impl Analysis {
    /// Works out the figures of the run so far. It can be called while the run goes on.
    pub fn summary(&self) -> Summary {
        let profile = &self.header.profile;
        let names = profile.names();
        let (desync, odd_peer) = self.desync(&names).unzip();
        let findings = self.findings(&names, desync.as_ref().zip(odd_peer));
        let segments: Vec<_> =
            (0..self.segments.len()).map(|index| self.segment_summary(index, &names)).collect();
        let peers = self.peer_summaries(None);
        let duration = self.duration();
        let failure = profile.games.failure();
        Summary {
            name: profile.name.clone(),
            source: self.header.source,
            link_is: self.link_is(),
            end_reason: self.end,
            complete: self.end.is_some_and(EndReason::is_complete) && failure.is_none(),
            duration_ms: duration.as_ms(),
            warmup_ms: profile.warmup.as_ms(),
            seed: profile.seed,
            game: self.header.game.clone(),
            own_loop: self.header.own_loop.clone(),
            settings: profile.settings,
            settings_json: self
                .without_unrecorded_settings(0, with_auto_delay_as_text(json!(profile.settings))),
            planted: profile.events.iter().map(|event| profile.describe(event)).collect(),
            models: profile.models(),
            never_struck: self.never_struck(duration, &peers),
            smooth: smooth(&peers).filter(|_| failure.is_none()),
            failure,
            diagnoses: self.diagnoses(&segments),
            segments,
            peers,
            departures: self.departures(&names),
            marks: self.notes(&names),
            uneven_switch: self.uneven_switch(&names),
            findings,
            desync,
        }
    }

    /// How long the run has lasted.
    pub fn duration(&self) -> Span {
        match self.header.profile.duration {
            Some(duration) if self.end == Some(EndReason::Duration) => duration,
            _ => self.reached().since_start(),
        }
    }

    /// The figures of every peer, for `segment` or for the whole run.
    fn peer_summaries(&self, segment: Option<usize>) -> Vec<PeerSummary> {
        PeerId::all(self.records.len()).map(|peer| self.peer_summary(peer, segment)).collect()
    }

    fn segment_summary(&self, index: usize, names: &[&str]) -> SegmentSummary {
        let segment = &self.segments[index];
        let peers = self.peer_summaries(Some(index));
        let mut changed_links = BTreeMap::<String, LinkSettings>::new();
        for (_, peer, change) in self.made_link_changes.iter().take_while(|(from, ..)| *from <= index) {
            let link = changed_links.entry(names[*peer].into()).or_default();
            *link = change.over(*link);
        }
        SegmentSummary {
            from_tick: segment.from_tick,
            settings: segment.settings,
            settings_json: self.without_unrecorded_settings(index, json!(segment.settings)),
            link: segment.link,
            changed_links,
            smooth: smooth(&peers),
            peers,
        }
    }

    /// Describes the first change of settings that the players of a recorded game did not all make on the same tick.
    fn uneven_switch(&self, names: &[&str]) -> Option<String> {
        self.header.own_loop.as_ref()?;
        let changes = self.records.iter().map(|record| record.boundaries.len()).max()?;
        (0..changes).find_map(|change| {
            let switches = || self.records.iter().map(|record| record.boundaries.get(change).copied());
            let (first, leader) =
                switches().zip(names).filter_map(|(tick, name)| Some((tick?, name))).min()?;
            let how =
                switches().zip(&self.records).zip(names).find_map(
                    |((switch, record), name)| match switch {
                        Some(tick) if tick != first => Some(format!("{name} on tick {tick}")),
                        // A player whose record ends before that tick had no chance to switch.
                        None if record.latest_tick() > Some(first) => Some(format!("{name} did not")),
                        _ => None,
                    },
                )?;
            Some(format!(
                "{leader} changed its settings on tick {first}, and {how}. That can cause a desync."
            ))
        })
    }

    /// Lists the moments that the peers' games marked, in order of time.
    fn notes(&self, names: &[&str]) -> Vec<Note> {
        let mut notes = Vec::new();
        for (record, &name) in self.records.iter().zip(names) {
            for (time, text) in &record.notes {
                notes.push(Note { at_ms: time.since_start().as_ms(), peer: name.into(), text: text.clone() });
            }
        }
        notes.sort_by(|a, b| a.at_ms.total_cmp(&b.at_ms));
        notes
    }

    fn departures(&self, names: &[&str]) -> Vec<Departure> {
        self.departures
            .iter()
            .map(|(&peer, left)| Departure { peer: names[peer].into(), tick: left.tick, reason: left.reason })
            .collect()
    }

    /// Describes the run's desync, if it had one, and returns the peer that differs from the majority.
    fn desync(&self, names: &[&str]) -> Option<(Desync, PeerId)> {
        let is_check = |tick: Tick| {
            let segment = self.segments.iter().rfind(|segment| segment.from_tick <= tick);
            segment.is_some_and(|segment| segment.settings.is_check(tick))
        };
        self.states.desync(names, self.header.own_loop.is_some(), is_check, || self.initial_state())
    }

    /// The demo game's state before tick 0. A user's game is never asked for its state, so that a capture gives the
    /// same summary whether or not that game is loaded.
    fn initial_state(&self) -> Option<Fields> {
        if self.header.game != crate::game::demo::id() {
            return None;
        }
        let game = self.header.profile.game(None);
        let mut saved = Vec::new();
        game.save(&mut saved);
        Some(game.fields(&saved))
    }

    /// Lists the run's jams, deadlocks and desync, in order of tick.
    fn findings(&self, names: &[&str], desync: Option<(&Desync, PeerId)>) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut add =
            |kind, tick, peer: PeerId| findings.push(Finding { kind, tick, peer: names[peer].into() });
        for (peer, record) in self.records.iter().with_peer_ids() {
            if let Some(jam) = record.jam {
                add(FindingKind::Jam, jam.tick, peer);
            }
            if let Some(tick) = record.deadlock {
                add(FindingKind::Deadlock, tick, peer);
            }
        }
        if let Some((desync, peer)) = desync {
            add(FindingKind::Desync, desync.tick, peer);
        }
        findings.sort_by_key(|finding| finding.tick);
        findings
    }

    /// Describes the profile's events and faults that the run ended too early to reach. Empty while the run goes on.
    fn never_struck(&self, duration: Span, peers: &[PeerSummary]) -> Vec<String> {
        let profile = &self.header.profile;
        let events =
            profile.events.iter().filter(|event| event.at >= duration).map(|event| profile.describe(event));
        let faults = profile.faults.iter().filter(|fault| fault.tick.0 >= peers[fault.peer].ticks);
        let faults = faults
            .map(|fault| format!("{} on {} at tick {}", fault.kind, peers[fault.peer].name, fault.tick));
        events.chain(faults).filter(|_| self.end.is_some()).collect()
    }

    fn link_is(&self) -> LinkIs {
        if self.header.source == Source::Simulated {
            LinkIs::Simulated
        } else if self.header.profile.impairs()
            || self.segments.iter().any(|segment| segment.link.affects_packets())
        {
            LinkIs::Impaired
        } else {
            LinkIs::Real
        }
    }
}
