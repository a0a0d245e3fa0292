//! Runs a capture's game again, to check whether its desync can be reproduced and to show the states around it.
//!
//! Each peer's game is rerun from the commands that the peer ran, with its planted faults. The resulting hashes go
//! through the same analysis as the recorded ones. A second pass then collects the states around the tick of the
//! desync.

use super::confirmed::read_confirmed;
use super::error::DesyncError;
use super::rerun::Rerun;
use crate::analysis::{Analysis, Desync, Diagnosis, Fields, Finding, FindingKind, draws};
use crate::formats::capture::{Header, hash_of_fields};
use crate::model::event::{Bytes, Event, Events, Hash, Kind};
use crate::model::settings::Protocol;
use crate::model::units::{PeerId, Tick};
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};
use std::ops::{ControlFlow, RangeInclusive};

/// How many ticks of game state before a desync are kept for the report.
const TICKS_BEFORE: u64 = 30;
/// How many ticks of game state after a desync are kept for the report.
const TICKS_AFTER: u64 = 120;
/// How many of each peer's last commands before a desync are reported.
const COMMANDS_SHOWN: usize = 8;

/// The result of running a capture again. The field names are the keys of `replay --json`.
#[derive(Debug, Serialize)]
pub struct Replay {
    /// The desync as the rerun found it if the rerun reproduced it, and otherwise as it was recorded.
    pub desync: Option<Desync>,
    /// Whether the rerun reproduced the recorded desync or jam (a command queue that is stuck for good). Null if the
    /// run had neither.
    pub reproduced: Option<bool>,
    /// The peers whose recorded state hashes, by the tick of the desync, had diverged from a rerun of the common build
    /// without planted faults. Empty if every peer's had, since that singles out none.
    pub left_the_path: Vec<String>,
    /// The first tick on which a peer's recorded state hash differs from the hash in the rerun of that peer's game, by
    /// the peer's name. Peers whose hashes all match are left out.
    pub record_differs_at: BTreeMap<String, Tick>,
    /// Whether the protocol runs the same commands on the same ticks when the recorded packet arrivals and frames are
    /// fed to it again. Null for a protocol whose timing is not replayed.
    pub timing_reproduced: Option<bool>,
    /// How many random numbers each peer's game had drawn in total by the end of the tick of the desync, by the peer's
    /// name.
    pub random_draws: BTreeMap<String, u64>,
    /// The last few commands that each peer ran, up to and including the tick of the desync.
    pub commands_before: Vec<Ran>,
    pub findings: Vec<Finding>,
    pub diagnoses: Vec<Diagnosis>,
    /// How many ticks were rerun for each peer, by the peer's name.
    pub ticks: BTreeMap<String, u64>,
    /// The game's state after each tick near the desync, as a list indexed by peer. A state that is not known is
    /// `None`.
    #[serde(skip)]
    pub states: BTreeMap<Tick, Vec<Option<Fields>>>,
}

/// A command that `peer` ran on `tick`, and that `issuer` had issued on `issued_tick`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ran {
    pub peer: String,
    pub tick: Tick,
    pub issuer: String,
    pub issued_tick: Tick,
    pub data: Bytes,
}

/// The reruns of one peer's game, and where they first differ from that peer's record.
struct PeerReplay {
    /// The rerun with the peer's own build and planted faults.
    as_it_ran: Rerun,
    /// A rerun without planted faults, on the game build that peers use by default. Only a peer with planted faults or
    /// a build of its own needs one.
    without_faults: Option<Rerun>,
    /// The hash of the latest snapshot's fields, with its tick. It stands in for a tick's hash if that has none.
    snapshot_hash: Option<(Tick, Hash)>,
    ticks: u64,
    /// The first tick on which the recorded hash differs from that of `as_it_ran`.
    differs_at: Option<Tick>,
    /// The first tick on which the recorded hash differs from that of a fault-free rerun.
    diverged_at: Option<Tick>,
}

fn players(header: &Header) -> Vec<PeerReplay> {
    let profile = &header.profile;
    let played = |peer: PeerId| PeerReplay {
        as_it_ran: Rerun::new(profile.game(Some(peer)), profile.settings),
        without_faults: (profile.faults.iter().any(|fault| fault.peer == peer)
            || profile.games.has_own_build(&profile.peers[peer].name))
        .then(|| Rerun::new(profile.game(None), profile.settings)),
        snapshot_hash: None,
        ticks: 0,
        differs_at: None,
        diverged_at: None,
    };
    PeerId::all(profile.peers.len()).map(played).collect()
}

impl PeerReplay {
    /// Feeds a recorded event to the reruns, and returns the event as the rerun would have recorded it: a tick gets the
    /// rerun's state hash, and a snapshot of the recorded state is replaced by an event that the analysis ignores.
    fn add(&mut self, event: &Event) -> Event {
        let rerun_hash = self.as_it_ran.add(&event.kind);
        let mut event = event.clone();
        let fault_free_hash = self.without_faults.as_mut().map_or(rerun_hash, |rerun| rerun.add(&event.kind));
        match &mut event.kind {
            Kind::Tick { tick, hash, .. } => {
                *hash = hash.or(self.snapshot_hash.filter(|(of, _)| of == tick).map(|(_, hash)| hash));
                self.ticks += u64::from(rerun_hash.is_some());
                let at = |rerun| (hash.is_some() && rerun != *hash).then_some(*tick);
                self.differs_at = self.differs_at.or(at(rerun_hash));
                self.diverged_at = self.diverged_at.or(at(fault_free_hash));
                *hash = hash.and(rerun_hash).or(*hash);
            }
            Kind::Snapshot { tick, fields } => {
                self.snapshot_hash = Some((*tick, hash_of_fields(fields)));
                event.kind = Kind::Unknown;
            }
            _ => {}
        }
        event
    }
}

/// The states and commands near a desync, which the second pass over the events collects.
struct Surroundings {
    /// The states from the rerun.
    rerun: BTreeMap<(Tick, PeerId), Fields>,
    /// The states from the capture's snapshots.
    recorded: BTreeMap<(Tick, PeerId), Fields>,
    /// The last commands that ran up to the desync, indexed by peer.
    commands: Vec<VecDeque<Ran>>,
}

/// Reruns the game a second time, to collect the states and commands near `bad_tick`, the tick of the desync.
/// `is_reproduced` says that the first rerun reproduced the desync, in which case reading can stop early.
fn surroundings(
    header: &Header,
    events: &Events,
    bad_tick: Tick,
    is_reproduced: bool,
) -> Result<Surroundings, DesyncError> {
    let names = header.profile.names();
    let mut players = players(header);
    let window: RangeInclusive<Tick> = bad_tick.saturating_sub(TICKS_BEFORE)..=bad_tick + TICKS_AFTER;
    let mut found = Surroundings {
        rerun: BTreeMap::new(),
        recorded: BTreeMap::new(),
        commands: vec![VecDeque::new(); names.len()],
    };
    let mut is_past = vec![false; names.len()];
    let mut take = |event: &Event| {
        let peer = event.peer;
        let rerun = &mut players[peer].as_it_ran;
        let has_run = !is_past[peer] && rerun.add(&event.kind).is_some();
        match event.kind {
            Kind::Tick { tick, .. } if has_run && window.contains(&tick) => {
                found.rerun.insert((tick, peer), rerun.fields());
            }
            Kind::Tick { tick, .. } => is_past[peer] = tick > *window.end(),
            Kind::Snapshot { tick, ref fields } if window.contains(&tick) => {
                found.recorded.insert((tick, peer), fields.clone());
            }
            Kind::Command { issuer, issued_tick, tick, ref data, .. } if tick <= bad_tick => {
                let list = &mut found.commands[peer];
                list.push_back(Ran {
                    peer: names[peer].into(),
                    tick,
                    issuer: names[issuer].into(),
                    issued_tick,
                    data: data.clone(),
                });
                list.drain(..list.len().saturating_sub(COMMANDS_SHOWN));
            }
            _ => {}
        }
        // Recorded snapshots can come long after their ticks, so reading stops early only if they are not needed.
        if is_reproduced && !is_past.contains(&false) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    read_confirmed(header, events, &mut take).map_err(DesyncError::UnreadableEvents)?;
    Ok(found)
}

/// Maps each peer's name to the result of calling `value` on its replay, leaving out peers for which that is `None`.
fn by_name<T>(
    names: &[&str],
    players: &[PeerReplay],
    value: fn(&PeerReplay) -> Option<T>,
) -> BTreeMap<String, T> {
    names.iter().zip(players).filter_map(|(name, played)| Some((name.to_string(), value(played)?))).collect()
}

/// Reruns each peer's game from a run's events, and reports whether that reproduces the run's desync or jam (a command
/// queue that is stuck for good).
pub fn replay(header: &Header, events: &Events) -> Result<Replay, DesyncError> {
    header.check_game(&header.profile.games).map_err(DesyncError::WrongGame)?;
    let names = header.profile.names();
    // The analyses get only confirmed ticks, so they must not wait for those to be confirmed.
    let mut in_step = header.clone();
    if header.profile.settings.protocol.description().rolls_back {
        in_step.profile.settings.protocol = Protocol::Strict;
    }
    let mut recorded = Analysis::new(in_step.clone());
    let mut rerun_analysis = Analysis::new(in_step);
    let mut players = players(header);
    let settings = header.profile.settings;
    let mut timing = settings.protocol.description().replay_timing.map(|start| start(settings));
    let mut take = |event: &Event| {
        recorded.add(event);
        rerun_analysis.add(&players[event.peer].add(event));
        if let Some(timing) = &mut timing {
            timing.add(event);
        }
        ControlFlow::Continue(())
    };
    let reason = read_confirmed(header, events, &mut take).map_err(DesyncError::UnreadableEvents)?;
    recorded.end(reason);
    rerun_analysis.end(reason);
    let summary = recorded.summary();
    let timing_reproduced = timing.and_then(|timing| timing.agrees());
    let mut replay = Replay {
        reproduced: timing_reproduced
            .filter(|_| summary.findings.iter().any(|finding| finding.kind == FindingKind::Jam)),
        desync: summary.desync,
        left_the_path: Vec::new(),
        record_differs_at: by_name(&names, &players, |played| played.differs_at),
        timing_reproduced,
        random_draws: BTreeMap::new(),
        commands_before: Vec::new(),
        findings: summary.findings,
        diagnoses: summary.diagnoses.into_iter().filter(|diagnosis| diagnosis.kind.is_a_finding()).collect(),
        ticks: by_name(&names, &players, |played| Some(played.ticks)),
        states: BTreeMap::new(),
    };
    let Some(tick) = replay.desync.as_ref().map(|desync| desync.tick) else { return Ok(replay) };
    let by_then = |at: Option<Tick>| at.is_some_and(|at| at <= tick);
    let is_reproduced = rerun_analysis.summary().desync.is_some_and(|desync| desync.tick == tick)
        && !players.iter().any(|played| by_then(played.differs_at));
    replay.reproduced = Some(is_reproduced);
    if !players.iter().all(|played| by_then(played.diverged_at)) {
        let diverged = names.iter().zip(&players).filter(|(_, played)| by_then(played.diverged_at));
        replay.left_the_path = diverged.map(|(name, _)| name.to_string()).collect();
    }
    let Surroundings { mut rerun, recorded, commands } = surroundings(header, events, tick, is_reproduced)?;
    if is_reproduced {
        for (&(at, peer), fields) in &rerun {
            rerun_analysis.add_snapshot(peer, at, fields);
        }
        replay.desync = rerun_analysis.summary().desync;
    } else {
        // A rerun's states are valid only until they differ from what the peer recorded.
        rerun.retain(|&(at, peer), _| players[peer].differs_at.is_none_or(|differs| at < differs));
        rerun.extend(recorded);
    }
    for ((at, peer), fields) in rerun {
        if at == tick
            && let Some(count) = draws(&fields)
        {
            replay.random_draws.insert(names[peer].into(), count);
        }
        replay.states.entry(at).or_insert_with(|| vec![None; names.len()])[peer] = Some(fields);
    }
    replay.commands_before = commands.into_iter().flatten().collect();
    Ok(replay)
}
