//! From a profile to the parts of a run. Both drivers build them here, so they cannot differ.

use super::{Incident, IncidentKind, Profile};
use crate::demo::Demo;
use crate::event::Absence;
use crate::link::{Network, Outage, Shift};
use crate::pacer::{Source, Spec};
use crate::peer::{Cue, Peer, Setup};
use crate::plugin::AnyGame;
use crate::settings::{Change, Impairment, Protocol};
use crate::units::{HOST, PeerId, Skew, Time};
use std::ops::Range;

impl Incident {
    pub fn during(&self) -> Range<Time> {
        let start = Time::after_start(self.at);
        start..self.span.map_or(Time::NEVER, |span| start + span)
    }

    /// Whether it breaks the connection of `peer`. With no peer named, it breaks every joiner's.
    pub fn disconnects(&self, peer: PeerId) -> bool {
        self.kind == IncidentKind::Disconnect && self.peer.map_or(peer != HOST, |named| named == peer)
    }
}

impl Profile {
    /// Peer `me`, ready for its first frame. `pacers` are every peer's, as their devices have them.
    /// With no `source`, its pacer runs on a model.
    pub(crate) fn peer(
        &self,
        me: PeerId,
        pacers: Vec<Spec>,
        source: Option<impl Source + 'static>,
    ) -> Peer<AnyGame> {
        let setup = self.setup(me, pacers);
        let (spec, start) = (setup.pacers[me], setup.starts[me]);
        let pacer = source.map_or_else(|| spec.build(start), |source| spec.build_on(source, start));
        Peer::new(setup, pacer, self.game(Some(me)))
    }

    /// The game at its start, as `peer` has it, or else the usual build with no faults.
    pub(crate) fn game(&self, peer: Option<PeerId>) -> AnyGame {
        if let Some(plugin) = self.games.of(peer.map(|peer| self.peers[peer].name.as_str())) {
            return plugin.play(self.seed, self.peers.len());
        }
        let faults = self.faults.iter().filter(|fault| Some(fault.peer) == peer).copied().collect();
        AnyGame::Demo(Demo::new(self.seed, self.settings.protocol, self.peers.len(), faults))
    }

    /// The error of a peer's clock that is known: what is planted, on top of what was observed.
    pub(crate) fn skew(&self, peer: PeerId) -> Skew {
        let observed = self.observed.devices.get(&peer).and_then(|device| device.clock_ppm);
        Skew { ppm: self.peers[peer].skew.ppm + observed.unwrap_or(0.0) }
    }

    pub(crate) fn setup(&self, me: PeerId, pacers: Vec<Spec>) -> Setup {
        let player = &self.peers[me];
        let own = |time: Time| self.skew(me).shown_at(time);
        let cue =
            |event: &Incident| self.cue(event, me, own(event.during().end)).map(|(at, cue)| (own(at), cue));
        Setup {
            me,
            starts: self.peers.iter().map(|peer| own(Time::after_start(peer.start))).collect(),
            pacers,
            seed: self.seed,
            settings: self.settings,
            warm: own(Time::after_start(self.warmup)),
            work: player.work,
            check_work: player.check_work,
            habits: player.habits.clone(),
            script: self.events.iter().filter_map(cue).collect(),
        }
    }

    fn cue(&self, event: &Incident, me: PeerId, until: Time) -> Option<(Time, Cue)> {
        let at = event.during().start;
        let away = |why| event.peer.is_none_or(|peer| peer == me).then_some((at, Cue::Away { why, until }));
        match event.kind {
            IncidentKind::Outage => None,
            IncidentKind::Disconnect if self.settings.protocol == Protocol::Classic => Some((at, Cue::Break)),
            IncidentKind::Freeze => away(Absence::Freeze),
            IncidentKind::Background => away(Absence::Background),
            IncidentKind::Disconnect => {
                (event.span.is_none() && event.disconnects(me)).then_some((at, Cue::Leave))
            }
            IncidentKind::Set => (event.peer.unwrap_or(HOST) == me).then(|| {
                // A change of one peer's link leaves the shared one as it was.
                let link = event
                    .change
                    .link
                    .map(|link| if event.peer.is_some() { Impairment::default() } else { link });
                // The segment is to begin just before the first tick that the new link can hold up.
                let earlier =
                    self.events.iter().filter(|other| other.at < event.at && other.change.interval.is_some());
                let interval = earlier.max_by_key(|other| other.at).and_then(|other| other.change.interval);
                let early =
                    interval.unwrap_or(self.settings.interval).span() * if link.is_some() { 2 } else { 0 };
                (at - early, Cue::Change(Change { link, scripted: true, ..event.change }))
            }),
        }
    }

    pub(crate) fn network(&self) -> Network {
        let (mut outages, mut shifts) = (Vec::new(), Vec::new());
        for event in &self.events {
            let outage = |from, to| Outage { during: event.during(), from, to };
            match event.kind {
                IncidentKind::Outage => outages.push(outage(event.peer, None)),
                IncidentKind::Disconnect if event.span.is_some() => {
                    outages.extend([outage(event.peer, None), outage(None, event.peer)]);
                }
                _ => shifts.extend(event.change.link.map(|link| Shift {
                    at: event.during().start,
                    peer: event.peer,
                    link,
                })),
            }
        }
        let ends = self.peers.iter().map(|peer| peer.ends).collect();
        let mut network = Network::new(self.seed, self.link, ends, outages, shifts);
        for joiner in 1..self.peers.len() {
            // One trace for several joiners is played from a different place for each.
            let own_seed = self.seed + joiner as u64 - 1;
            self.trace.iter().for_each(|link| network.add_recorded(joiner, link, own_seed));
            self.observed.links.get(&joiner).inspect(|link| network.add_recorded(joiner, link, self.seed));
        }
        network
    }

    /// Whether any datagram may be delayed, lost or doubled on purpose.
    pub(crate) fn impairs(&self) -> bool {
        let by_event = |event: &Incident| {
            event.kind == IncidentKind::Outage
                || (event.kind == IncidentKind::Disconnect && event.span.is_some())
                || event.change.link.is_some_and(|link| link.does_harm())
        };
        self.link.does_harm()
            || self.trace.is_some()
            || self.peers.iter().any(|peer| peer.ends.up.does_harm() || peer.ends.down.does_harm())
            || self.events.iter().any(by_event)
    }
}
