//! A capture run again. The field names are the keys of `replay --json`.
//!
//! Each peer's game is played from that peer's own commands, with its planted faults. The hashes that gives go
//! through the same analysis as the recorded ones, and a second pass takes the states around the bad tick.

use super::rerun::Rerun;
use super::{DesyncError, Events};
use crate::analysis::{Analysis, Desync, Diagnosis, Fields, Finding, FindingKind, draws};
use crate::capture::Header;
use crate::event::{Bytes, Event, Kind};
use crate::lockstep::classic;
use crate::settings::Protocol;
use crate::units::{PeerId, Tick};
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};
use std::ops::{ControlFlow, RangeInclusive};

const TICKS_BEFORE: Tick = 30;
const TICKS_AFTER: Tick = 120;
const COMMANDS_SHOWN: usize = 8;

#[derive(Debug, Serialize)]
pub struct Replay {
    /// From the rerun if that reproduced it, and otherwise as recorded.
    pub desync: Option<Desync>,
    /// Whether the rerun gave the recorded desync or jam. Null if there is neither.
    pub reproduced: Option<bool>,
    /// The peers that at the bad tick differ from a rerun without planted faults, where another peer agrees with it.
    pub left_the_path: Vec<String>,
    /// For each peer whose record differs from its own rerun, the first tick on which it does.
    pub record_differs_at: BTreeMap<String, Tick>,
    /// Under classic: whether the recorded arrivals and frames give the same commands on the same ticks.
    pub timing_reproduced: Option<bool>,
    /// On each peer, after the bad tick.
    pub random_draws: BTreeMap<String, u64>,
    /// The last few that each peer ran, up to and on the bad tick.
    pub commands_before: Vec<Ran>,
    pub findings: Vec<Finding>,
    pub diagnoses: Vec<Diagnosis>,
    /// How many each peer ran again.
    pub ticks: BTreeMap<String, u64>,
    /// Around the bad tick: each peer's state after each tick, where it is known.
    #[serde(skip)]
    pub states: BTreeMap<Tick, Vec<Option<Fields>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ran {
    pub peer: String,
    pub tick: Tick,
    pub issuer: String,
    pub issued_tick: Tick,
    pub data: Bytes,
}

struct Played {
    as_it_ran: Rerun,
    /// Only for a peer that has faults, or a build of its own.
    without_faults: Option<Rerun>,
    ticks: u64,
    differs_at: Option<Tick>,
    off_the_path_at: Option<Tick>,
}

fn players(header: &Header) -> Vec<Played> {
    let profile = &header.profile;
    let played = |peer: PeerId| Played {
        as_it_ran: Rerun::new(profile.game(Some(peer)), profile.settings),
        without_faults: (profile.faults.iter().any(|fault| fault.peer == peer)
            || profile.games.has_own_build(&profile.peers[peer].name))
        .then(|| Rerun::new(profile.game(None), profile.settings)),
        ticks: 0,
        differs_at: None,
        off_the_path_at: None,
    };
    (0..profile.peers.len()).map(played).collect()
}

impl Played {
    /// The event as the rerun has it.
    fn add(&mut self, event: &Event) -> Event {
        let (own, mut event) = (self.as_it_ran.add(&event.kind), event.clone());
        let on_the_path = self.without_faults.as_mut().map_or(own, |rerun| rerun.add(&event.kind));
        match &mut event.kind {
            Kind::Tick { tick, hash, .. } => {
                self.ticks += u64::from(own.is_some());
                let at = |rerun| (hash.is_some() && rerun != *hash).then_some(*tick);
                self.differs_at = self.differs_at.or(at(own));
                self.off_the_path_at = self.off_the_path_at.or(at(on_the_path));
                *hash = hash.and(own).or(*hash);
            }
            Kind::Snapshot { .. } => event.kind = Kind::Unknown,
            _ => {}
        }
        event
    }
}

/// What the second pass takes.
struct Around {
    rerun: BTreeMap<(Tick, PeerId), Fields>,
    recorded: BTreeMap<(Tick, PeerId), Fields>,
    commands: Vec<VecDeque<Ran>>,
}

fn around(
    header: &Header,
    events: &Events,
    bad_tick: Tick,
    is_reproduced: bool,
) -> Result<Around, DesyncError> {
    let (names, mut players) = (header.profile.names(), players(header));
    let window: RangeInclusive<Tick> = bad_tick.saturating_sub(TICKS_BEFORE)..=bad_tick + TICKS_AFTER;
    let mut found = Around {
        rerun: BTreeMap::new(),
        recorded: BTreeMap::new(),
        commands: vec![VecDeque::new(); names.len()],
    };
    let mut is_past = vec![false; names.len()];
    let mut take = |event: &Event| {
        let (peer, rerun) = (event.peer, &mut players[event.peer].as_it_ran);
        let has_run = !is_past[peer] && rerun.add(&event.kind).is_some();
        match event.kind {
            Kind::Tick { tick, .. } if has_run && window.contains(&tick) => {
                _ = found.rerun.insert((tick, peer), rerun.fields())
            }
            Kind::Tick { tick, .. } => is_past[peer] = tick > *window.end(),
            Kind::Snapshot { tick, ref fields } if window.contains(&tick) => {
                _ = found.recorded.insert((tick, peer), fields.clone())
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
        // Recorded snapshots come later than their ticks.
        if is_reproduced && !is_past.contains(&false) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    events(&mut take).map_err(DesyncError)?;
    Ok(found)
}

pub fn replay(header: &Header, events: &Events) -> Result<Replay, DesyncError> {
    header.check_game(&header.profile.games).map_err(DesyncError)?;
    let names = header.profile.names();
    let (mut recorded, mut again, mut players) =
        (Analysis::new(header.clone()), Analysis::new(header.clone()), players(header));
    let settings = header.profile.settings;
    let mut timing = (settings.protocol == Protocol::Classic).then(|| classic::Rerun::new(settings));
    let mut take = |event: &Event| {
        recorded.add(event);
        again.add(&players[event.peer].add(event));
        timing.iter_mut().for_each(|timing| timing.add(event));
        ControlFlow::Continue(())
    };
    let reason = events(&mut take).map_err(DesyncError)?;
    recorded.end(reason);
    again.end(reason);
    let (summary, timing_reproduced) = (recorded.summary(), timing.and_then(|timing| timing.agrees()));
    let by_name = |value: fn(&Played) -> Option<u64>| {
        names
            .iter()
            .zip(&players)
            .filter_map(|(name, played)| Some((name.to_string(), value(played)?)))
            .collect()
    };
    let mut replay = Replay {
        reproduced: timing_reproduced
            .filter(|_| summary.findings.iter().any(|finding| finding.kind == FindingKind::Jam)),
        desync: summary.desync,
        left_the_path: Vec::new(),
        record_differs_at: by_name(|played| played.differs_at),
        timing_reproduced,
        random_draws: BTreeMap::new(),
        commands_before: Vec::new(),
        findings: summary.findings,
        diagnoses: summary.diagnoses.into_iter().filter(|diagnosis| diagnosis.kind.is_a_finding()).collect(),
        ticks: by_name(|played| Some(played.ticks)),
        states: BTreeMap::new(),
    };
    let Some(tick) = replay.desync.as_ref().map(|desync| desync.tick) else { return Ok(replay) };
    let by_then = |at: Option<Tick>| at.is_some_and(|at| at <= tick);
    let is_reproduced = again.summary().desync.is_some_and(|desync| desync.tick == tick)
        && !players.iter().any(|played| by_then(played.differs_at));
    replay.reproduced = Some(is_reproduced);
    if !players.iter().all(|played| by_then(played.off_the_path_at)) {
        let strays = names.iter().zip(&players).filter(|(_, played)| by_then(played.off_the_path_at));
        replay.left_the_path = strays.map(|(name, _)| name.to_string()).collect();
    }
    let Around { mut rerun, recorded, commands } = around(header, events, tick, is_reproduced)?;
    if is_reproduced {
        rerun.iter().for_each(|(&(at, peer), fields)| again.add_snapshot(peer, at, fields));
        replay.desync = again.summary().desync;
    } else {
        // A rerun stands for a peer only as long as it is what that peer did.
        rerun.retain(|&(at, peer), _| players[peer].differs_at.is_none_or(|differs| at < differs));
        rerun.extend(recorded);
    }
    for ((at, peer), fields) in rerun {
        replay
            .random_draws
            .extend(draws(&fields).filter(|_| at == tick).map(|count| (names[peer].into(), count)));
        replay.states.entry(at).or_insert_with(|| vec![None; names.len()])[peer] = Some(fields);
    }
    replay.commands_before = commands.into_iter().flatten().collect();
    Ok(replay)
}
