//! Scenarios in virtual time. Unless one says otherwise it has a profile's defaults: strict, `smooth`,
//! 20 ms, delay 10, a check every 7 ticks, 60 s, and precise peers `a` and `b`.

mod auto;
mod causes;
mod classic;
mod cocos;
mod drift;
mod figures;
mod hostile;
mod incidents;
mod links;
mod native;
mod netcode;
mod pacing;
mod rollback;
mod server;
mod targets;
mod transports;
#[cfg(feature = "cli")]
mod verdicts;

use super::*;
use crate::analysis::{Cause, PeerSummary};
use crate::engine::peer::Peer;
use crate::formats::profile::{Override, Source};
use crate::game::demo::Demo;
use crate::model::settings::Protocol;
use crate::model::units::{HOST, PeerId, Tick};

/// A finished simulation, for a test to inspect.
struct Run {
    summary: Summary,
    /// Every event of the run, with its time converted from its peer's clock to the simulation's true time.
    events: Vec<(Time, Event)>,
}

/// Builds a profile from lines of `key=value`, in the syntax of `--set`.
pub fn profile(keys: &str) -> Profile {
    let lines = keys.lines().map(str::trim).filter(|line| !line.is_empty());
    let overrides: Vec<_> = lines.map(|line| Override::set(line).unwrap()).collect();
    Source::from_text("test", "").parse(&overrides).unwrap()
}

fn run(keys: &str) -> Run {
    run_profile(profile(keys))
}

fn run_profile(profile: Profile) -> Run {
    let header = header(profile);
    let (sim, mut analysis, mut events) = (Sim::new(&header), Analysis::new(header), Vec::new());
    let reason = sim.run(|event| {
        events.push((analysis.add(event), event.clone()));
        ControlFlow::Continue(())
    });
    analysis.end(reason);
    Run { summary: analysis.summary(), events }
}

impl Run {
    fn peer(&self, peer: PeerId) -> &PeerSummary {
        &self.summary.peers[peer]
    }

    /// Returns what `pick` extracts from each of a peer's events.
    fn pick<T>(&self, peer: PeerId, pick: impl Fn(Time, &Kind) -> Option<T>) -> Vec<T> {
        self.events
            .iter()
            .filter(|(_, event)| event.peer == peer)
            .filter_map(|(time, event)| pick(*time, &event.kind))
            .collect()
    }

    fn tick_times(&self, peer: PeerId) -> Vec<Time> {
        self.pick(peer, |time, kind| matches!(kind, Kind::Tick { .. }).then_some(time))
    }

    /// Returns the commands that a peer ran, each as its issuer, its tick of issue, the tick it ran on and its bytes.
    fn commands(&self, peer: PeerId) -> Vec<(PeerId, Tick, Tick, Vec<u8>)> {
        let mut commands = self.pick(peer, |_, kind| match kind {
            Kind::Command { issuer, issued_tick, tick, data, .. } => {
                Some((*issuer, *issued_tick, *tick, data.0.to_vec()))
            }
            _ => None,
        });
        if self.summary.settings.protocol.description().rolls_back {
            // They are recorded as they first run, and only those of confirmed ticks are all there.
            let final_ticks = self.final_ticks(peer);
            commands.retain(|command| command.2.0 < final_ticks);
            commands.sort_by_key(|command| (command.2, command.0));
        }
        commands
    }

    /// Counts the ticks that a peer has run with all of their commands.
    fn final_ticks(&self, peer: PeerId) -> u64 {
        let is_final =
            |kind: &Kind| matches!(kind, Kind::Tick { hash: Some(_), .. } | Kind::Confirmed { .. });
        self.pick(peer, |_, kind| is_final(kind).then_some(())).len() as u64
    }

    fn causes(&self, peer: PeerId) -> Vec<Cause> {
        self.peer(peer).hitch_causes.keys().copied().collect()
    }

    /// Returns the longest time, in milliseconds, between the host and peer 1 beginning the same tick, ignoring the
    /// run's first `seconds`. It is worked out from the events, without the analysis.
    fn worst_drift_ms(&self, seconds: f64) -> f64 {
        let pairs = self.tick_times(HOST).into_iter().zip(self.tick_times(PeerId(1)));
        pairs.filter(|(a, _)| a.as_secs() >= seconds).map(|(a, b)| (a - b).abs()).max().unwrap().as_ms()
    }

    /// Asserts that every peer ran the same commands, as far as it got in the run. Each command that was issued must
    /// have run once, on the tick that it was scheduled for, and in its issuer's order.
    fn assert_commands_agree(&self) {
        let peers = PeerId::all(self.summary.peers.len());
        let left =
            |peer: PeerId| self.summary.departures.iter().find(|left| left.peer == self.peer(peer).name);
        let furthest = peers
            .clone()
            .filter(|&peer| left(peer).is_none())
            .max_by_key(|&peer| self.final_ticks(peer))
            .unwrap();
        let all = self.commands(furthest);
        for peer in peers {
            let before = |limit: Tick| move |command: &&(_, _, Tick, _)| command.2 < limit;
            let gone_from = left(peer).map_or(Tick::MAX, |left| left.tick);
            let limit = Tick(self.final_ticks(peer)).min(gone_from);
            assert!(
                self.commands(peer).iter().filter(before(limit)).eq(all.iter().filter(before(limit))),
                "peer {peer}"
            );
            let limit = Tick(self.final_ticks(furthest)).min(gone_from);
            let ran: Vec<_> = all.iter().filter(before(limit)).filter(|command| command.0 == peer).collect();
            let issued = self.pick(peer, |time, kind| match *kind {
                Kind::Issued { tick, target_tick, .. } => Some((time, tick, target_tick)),
                _ => None,
            });
            assert!(ran.len() <= issued.len(), "a command of peer {peer} ran twice");
            for (index, (time, tick, target_tick)) in issued.into_iter().enumerate() {
                match (ran.get(index), target_tick) {
                    (Some(ran), _) => {
                        assert_eq!((ran.1, ran.2), (tick, target_tick.unwrap_or(ran.2)), "peer {peer}")
                    }
                    (None, Some(target_tick)) => assert!(target_tick >= limit, "peer {peer}"),
                    // A server chooses the tick, so only the commands of the run's last moments may be left over.
                    (None, None) => {
                        let is_recent = time.as_secs() > self.summary.duration_ms / 1e3 - 1.0;
                        assert!(is_recent || left(peer).is_some(), "a command of peer {peer} was lost");
                    }
                }
            }
        }
    }
}

#[track_caller]
pub fn assert_near(found: impl Into<Option<f64>>, expected: f64, margin: f64) {
    let found = found.into().expect("it was measured");
    assert!((found - expected).abs() <= margin, "{found} is not within {margin} of {expected}");
}
