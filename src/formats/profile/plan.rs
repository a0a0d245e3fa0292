//! Builds the peers and the network of a run from a profile. Simulated and live runs both use this code, so that they
//! cannot interpret a profile differently.

use super::definition::{Incident, IncidentKind, Profile};
use crate::engine::link::{LinkChange, Network, Outage, PeerLink};
use crate::engine::pacer::{PacerSpec, Source};
use crate::engine::peer::Peer;
use crate::engine::stepper::{PlannedAction, Setup};
use crate::game::demo::Demo;
use crate::game::plugin::AnyGame;
use crate::model::event::Absence;
use crate::model::settings::{Change, LinkSettings};
use crate::model::units::{HOST, Interval, MAX_PEERS, PeerId, Skew, Span, Time};
use std::ops::Range;

impl Incident {
    /// Returns the period that the event lasts, in true time and not on any peer's skewed clock. It ends at
    /// `Time::NEVER` if the profile gives the event no length.
    pub fn during(&self) -> Range<Time> {
        let start = Time::after_start(self.at);
        start..self.span.map_or(Time::NEVER, |span| start + span)
    }

    /// Returns whether this event acts on the link, and not only on a peer or the settings.
    pub fn is_about_the_link(&self) -> bool {
        self.kind == IncidentKind::Outage
            || (self.kind == IncidentKind::Disconnect && self.span.is_some())
            || self.change.link.is_some()
    }

    /// Returns whether this event disconnects `peer`. A `disconnect` that names no peer applies to every joiner.
    pub fn disconnects(&self, peer: PeerId) -> bool {
        self.kind == IncidentKind::Disconnect && self.peer.map_or(peer != HOST, |named| named == peer)
    }
}

impl Profile {
    /// Builds peer `me`, ready for its first frame. `pacers` describes every peer's pacer, with the refresh rate and
    /// timer resolution of its device. `source` supplies real display or timer callbacks; without it, the pacer runs on
    /// a model of them.
    pub(crate) fn peer(
        &self,
        me: PeerId,
        pacers: Vec<PacerSpec>,
        source: Option<impl Source + 'static>,
    ) -> Peer<AnyGame> {
        let setup = self.setup(me, pacers);
        let spec = setup.pacers[me];
        let start = setup.starts[me];
        let pacer = match source {
            Some(source) => spec.build_on(source, start),
            None => spec.build(start),
        };
        Peer::new(setup, pacer, self.game(Some(me)))
    }

    /// Creates the instance of the game that `peer` plays, in its initial state: with that peer's own build of the game
    /// if it has one, and with the bugs that the profile plants in it. If `peer` is `None`, it uses the default build
    /// and plants no bugs.
    pub(crate) fn game(&self, peer: Option<PeerId>) -> AnyGame {
        if let Some(plugin) = self.games.of(peer.map(|peer| self.peers[peer].name.as_str())) {
            return plugin.play(self.seed, self.peers.len());
        }
        let faults = self.faults.iter().filter(|fault| Some(fault.peer) == peer).copied().collect();
        let randomness = self.settings.protocol.description().demo_randomness;
        AnyGame::Demo(Demo::new(self.seed, randomness, self.peers.len(), faults))
    }

    /// Returns how fast or slow a peer's clock is known to run: the profile's `clock_ppm` for that peer, plus any that
    /// `[observed]` recorded for its device.
    pub(crate) fn skew(&self, peer: PeerId) -> Skew {
        let observed = self.observed.devices.get(&peer).and_then(|device| device.clock_ppm);
        Skew { ppm: self.peers[peer].skew.ppm + observed.unwrap_or(0.0) }
    }

    /// Collects what peer `me` needs to know from the profile, with times converted to its own clock.
    pub(crate) fn setup(&self, me: PeerId, pacers: Vec<PacerSpec>) -> Setup {
        let player = &self.peers[me];
        let on_own_clock = |time: Time| self.skew(me).shown_at(time);
        let cue = |event: &Incident| {
            self.cue(event, me, on_own_clock(event.during().end)).map(|(at, cue)| (on_own_clock(at), cue))
        };
        Setup {
            me,
            starts: self.peers.iter().map(|peer| on_own_clock(Time::after_start(peer.start))).collect(),
            pacers,
            host_plays: self.peers[HOST].plays,
            seed: self.seed,
            settings: self.settings,
            warm: on_own_clock(Time::after_start(self.warmup)),
            work: player.work,
            check_work: player.check_work,
            habits: player.habits.clone(),
            script: self.events.iter().filter_map(cue).collect(),
        }
    }

    /// Returns what `event` makes peer `me` do and the true time at which it does so, or `None` if the event asks
    /// nothing of that peer. `until` is the end of the event on the peer's own clock.
    fn cue(&self, event: &Incident, me: PeerId, until: Time) -> Option<(Time, PlannedAction)> {
        let at = event.during().start;
        let away = |why| {
            event.peer.is_none_or(|peer| peer == me).then_some((at, PlannedAction::Away { why, until }))
        };
        match event.kind {
            IncidentKind::Outage => None,
            IncidentKind::Disconnect if self.settings.protocol.description().has_its_own_connection() => {
                Some((at, PlannedAction::Break))
            }
            IncidentKind::Freeze => away(Absence::Freeze),
            IncidentKind::Background => away(Absence::Background),
            IncidentKind::Disconnect => {
                (event.span.is_none() && event.disconnects(me)).then_some((at, PlannedAction::Leave))
            }
            IncidentKind::Set => (event.peer.unwrap_or(HOST) == me).then(|| self.change_cue(event)),
        }
    }

    /// Returns the true time at which a peer should request the change that a `set` event describes, and that request.
    fn change_cue(&self, event: &Incident) -> (Time, PlannedAction) {
        // A change to one peer's link must leave the shared link as it was, so it is sent with no keys.
        let link =
            event.change.link.map(|link| if event.peer.is_some() { LinkSettings::default() } else { link });
        // Ask for a change of link two intervals early, so that its segment begins just before the first tick that
        // the new link can hold up.
        let head_start = if link.is_some() { self.interval_before(event.at).span() * 2 } else { Span::ZERO };
        (
            event.during().start - head_start,
            PlannedAction::Change(Change { link, scripted: true, ..event.change }),
        )
    }

    /// Returns the tick interval that applies just before `time`, going by the profile's settings and its `set` events.
    fn interval_before(&self, time: Span) -> Interval {
        let earlier = self.events.iter().filter(|event| event.at < time && event.change.interval.is_some());
        let latest = earlier.max_by_key(|event| event.at);
        latest.and_then(|event| event.change.interval).unwrap_or(self.settings.interval)
    }

    /// Builds the model of the network, with the profile's impairments, outages, changes of link and recorded links.
    pub(crate) fn network(&self) -> Network {
        let mut outages = Vec::new();
        let mut shifts = Vec::new();
        for event in &self.events {
            let outage = |from, to| Outage { during: event.during(), from, to };
            match event.kind {
                IncidentKind::Outage => outages.push(outage(event.peer, None)),
                IncidentKind::Disconnect if event.span.is_some() => {
                    outages.extend([outage(event.peer, None), outage(None, event.peer)]);
                }
                _ => {
                    if let Some(link) = event.change.link {
                        shifts.push(LinkChange { at: event.during().start, peer: event.peer, link });
                    }
                }
            }
        }
        let ends = self.peers.iter().map(|peer| peer.ends).collect();
        let mut network = Network::new(self.seed, self.link, ends, outages, shifts);
        for joiner in PeerId::joiners(self.peers.len()) {
            // The joiners share one trace, so each gets its own seed and starts at a different point in it.
            let own_seed = self.seed + joiner.0 as u64 - 1;
            if let Some(link) = &self.trace {
                network.add_recorded(joiner, link, own_seed);
            }
            if let Some(link) = self.observed.links.get(&joiner) {
                network.add_recorded(joiner, link, self.seed);
            }
        }
        for peer in PeerId::all(self.peers.len()) {
            if let Some(class) = self.class_of(peer) {
                let PeerLink { up, down } = class.player.ends;
                let link =
                    PeerLink { up: up.over(class.link.way_up()), down: down.over(class.link.way_down()) };
                // Two players of one class must not play its trace in step.
                let own_seed = self.seed.wrapping_mul(MAX_PEERS as u64).wrapping_add(peer.0 as u64);
                network.add_access(peer, link, class.trace.as_ref(), own_seed);
            }
        }
        network
    }

    /// Returns whether the profile may delay, lose or duplicate any datagram on purpose.
    pub(crate) fn impairs(&self) -> bool {
        let by_event = |event: &Incident| {
            event.is_about_the_link() && event.change.link.is_none_or(|link| link.affects_packets())
        };
        self.link.affects_packets()
            || self.trace.is_some()
            || !self.population.is_empty()
            || self
                .peers
                .iter()
                .any(|peer| peer.ends.up.affects_packets() || peer.ends.down.affects_packets())
            || self.events.iter().any(by_event)
    }
}
