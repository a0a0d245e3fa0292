//! The smallest profile that still gives a kind of finding in `sim`. It takes one thing away after another, keeps
//! each change under which the finding stays, and goes round again until none does.

use super::{DesyncError, Events};
use crate::analysis::{Analysis, Finding, FindingKind, Summary};
use crate::capture::{Header, Source};
use crate::event::Kind;
use crate::profile::{IncidentKind, Player, Profile};
use crate::results::{Gatherer, STORED_TRACE};
use crate::settings::{Impairment, Protocol};
use crate::sim::simulate;
use crate::units::{PeerId, Span, Spelt, Tick, Time};
use serde::Serialize;
use std::ops::ControlFlow;

/// A live run's luck is not in its seed, so others are tried.
const SEEDS_TRIED: u64 = 100;
const FEW: usize = 12;
/// Commands that are next to each other are tried alone, up to this many, if there are no more than that in all.
const NEIGHBOURS: (usize, usize) = (3, 300);

/// The field names are the keys of `shrink --json`.
#[derive(Debug, Serialize)]
pub struct Shrunk {
    /// In the shrunk profile's run.
    pub finding: Finding,
    pub before: Size,
    pub after: Size,
    pub runs: u64,
    pub profile: Profile,
}

#[derive(Debug, Serialize)]
pub struct Size {
    pub peers: usize,
    pub commands: usize,
    pub events: usize,
    pub faults: usize,
    pub duration_ms: f64,
}

type Command = (Tick, PeerId);

fn commands(profile: &Profile) -> Vec<Command> {
    let mut all: Vec<_> = (0..)
        .zip(&profile.peers)
        .flat_map(|(peer, player)| player.habits.commands_at.iter().map(move |&tick| (tick, peer)))
        .collect();
    all.sort_unstable();
    all
}

fn set_commands(profile: &mut Profile, commands: &[Command]) {
    for (peer, player) in profile.peers.iter_mut().enumerate() {
        player.habits.commands_per_second = 0.0;
        player.habits.commands_at =
            commands.iter().filter(|command| command.1 == peer).map(|command| command.0).collect();
    }
}

fn size(profile: &Profile) -> Size {
    let Profile { peers, events, faults, duration, .. } = profile;
    Size {
        peers: peers.len(),
        commands: commands(profile).len(),
        events: events.len(),
        faults: faults.len(),
        duration_ms: duration.unwrap_or_default().as_ms(),
    }
}

/// The run as a profile in which every command is spelt out.
fn scripted(header: &Header, events: &Events) -> Result<(Profile, Summary), DesyncError> {
    let (mut gatherer, mut issued) =
        (Gatherer::new(Analysis::new(header.clone()), None, STORED_TRACE), Vec::new());
    let mut starts = vec![Time::ZERO; header.devices.len()];
    let mut take = |event: &crate::event::Event| {
        match (gatherer.add(event), &event.kind) {
            (_, Kind::Issued { tick, .. }) => issued.push((*tick, event.peer)),
            (time, Kind::Tick { tick: 0, .. }) => starts[event.peer] = time,
            _ => {}
        }
        ControlFlow::Continue(())
    };
    let reason = events(&mut take).map_err(DesyncError)?;
    let (timing, analysis) = gatherer.finish(reason).map_err(|error| DesyncError(error.to_string()))?;
    let mut profile = timing.profile;
    set_commands(&mut profile, &issued);
    if header.source != Source::Simulated {
        let first = starts.iter().copied().min().unwrap_or_default();
        profile
            .peers
            .iter_mut()
            .zip(starts)
            .for_each(|(player, start)| player.start = Span::micros((start - first).as_micros()));
    }
    Ok((profile, analysis.summary()))
}

struct Shrinker<'a> {
    best: Profile,
    finding: Finding,
    runs: u64,
    is_cancelled: &'a dyn Fn(u64) -> bool,
}

fn finding(profile: &Profile, kind: FindingKind) -> Option<Finding> {
    simulate(profile).findings.into_iter().find(|finding| finding.kind == kind)
}

impl Shrinker<'_> {
    /// Says whether the change was kept.
    fn attempt(&mut self, change: impl FnOnce(&mut Profile)) -> bool {
        let mut profile = self.best.clone();
        change(&mut profile);
        if profile == self.best || (self.is_cancelled)(self.runs) {
            return false;
        }
        self.runs += 1;
        finding(&profile, self.finding.kind)
            .map(|finding| (self.best, self.finding) = (profile, finding))
            .is_some()
    }

    /// Takes out halves, then quarters, and so on down to single items.
    fn thin<T: Clone>(&mut self, get: impl Fn(&Profile) -> Vec<T>, set: impl Fn(&mut Profile, &[T])) {
        let mut size = get(&self.best).len();
        while size > 0 {
            let (mut items, mut from) = (get(&self.best), 0);
            while from < items.len() {
                let rest = [&items[..from], &items[(from + size).min(items.len())..]].concat();
                if self.attempt(|profile| set(profile, &rest)) { items = rest } else { from += size }
            }
            size = if size > 1 { size.div_ceil(2) } else { 0 };
        }
    }

    /// Ends the run soon after the finding: as late as the game's own check needs to show a desync.
    fn cut_time(&mut self) {
        let (settings, start) =
            (self.best.settings, self.best.peers.iter().map(|peer| peer.start).max().unwrap_or_default());
        let ticks = self.finding.tick + Tick::from(settings.check_ticks + settings.delay_ticks) + 2;
        let mut duration = Span::millis(
            ((start + settings.interval.exact().times(ticks).rounded()).as_ms() / 100.0).ceil() as i64 * 100,
        );
        while Some(duration) < self.best.duration
            && !self.attempt(|profile| profile.duration = Some(duration))
        {
            duration = Span::millis((duration.as_ms() * 1.5 / 100.0).ceil() as i64 * 100);
        }
    }

    /// Moves everything earlier by whole checks, so that each thing keeps its place between them.
    fn cut_the_wait(&mut self) {
        let (check, interval) = (Tick::from(self.best.settings.check_ticks), self.best.settings.interval);
        let mut checks = self.finding.tick / check;
        while checks > 0 {
            let (ticks, all) = (checks * check, commands(&self.best));
            let time = interval.exact().times(ticks).rounded();
            let fits = all
                .iter()
                .map(|command| command.0)
                .chain(self.best.faults.iter().map(|fault| fault.tick))
                .all(|tick| tick >= ticks)
                && self.best.events.iter().all(|event| event.at >= time)
                && self.best.duration > Some(time);
            let earlier = |profile: &mut Profile| {
                set_commands(
                    profile,
                    &all.iter().map(|&(tick, peer)| (tick - ticks, peer)).collect::<Vec<_>>(),
                );
                profile.faults.iter_mut().for_each(|fault| fault.tick -= ticks);
                profile.events.iter_mut().for_each(|event| event.at -= time);
                profile.duration = profile.duration.map(|duration| duration - time);
            };
            if !(fits && self.attempt(earlier)) {
                checks /= 2;
            }
        }
    }

    fn simplify_link(&mut self, link: impl Fn(&mut Profile) -> &mut Impairment) {
        // A fixed delay that jitter could have given often does as well as the jitter.
        let steady = |link: &mut Impairment, share: f64| {
            link.delay = Some(Spelt(link.delay() + link.jitter.take().unwrap_or_default().0.scaled(share)))
                .filter(|delay| delay.0 > Span::ZERO)
        };
        self.attempt(|profile| *link(profile) = Impairment::default());
        self.attempt(|profile| link(profile).duplicates = None);
        self.attempt(|profile| (link(profile).loss, link(profile).burst) = (None, None));
        self.attempt(|profile| link(profile).burst = None);
        [0.0, 0.5, 1.0].iter().any(|&share| self.attempt(|profile| steady(link(profile), share)));
        self.attempt(|profile| link(profile).delay = None);
    }

    fn simplify_setup(&mut self) {
        self.attempt(|profile| {
            (profile.warmup, profile.preset, profile.budget, profile.tolerance) = Default::default()
        });
        self.attempt(|profile| (profile.observed, profile.trace) = Default::default());
        self.attempt(|profile| profile.observed.devices.clear());
        // The observed link's middle delay in its place.
        let middle =
            self.best.observed.links.values().find_map(|link| link.to_host.delays.as_ref()?.percentile(50));
        middle.map(|delay| {
            self.attempt(|profile| {
                (profile.observed, profile.link.delay) =
                    (Default::default(), Some(Spelt(profile.link.delay() + delay)))
            })
        });
        for peer in (0..self.best.peers.len()).rev() {
            if self.best.peers.len() > 2 && self.attempt(|profile| remove_peer(profile, peer)) {
                continue;
            }
            let plain = Profile::plain().peers.swap_remove(0);
            let traits: [fn(&mut Player, &Player); 5] = [
                |player, plain| {
                    (player.pacer, player.refresh_hz, player.timer_resolution) = (plain.pacer, None, None)
                },
                |player, plain| (player.work, player.check_work) = (plain.work, plain.check_work),
                |player, plain| player.skew = plain.skew,
                |player, plain| player.start = plain.start,
                |player, plain| player.habits.command_bytes = plain.habits.command_bytes,
            ];
            traits
                .iter()
                .for_each(|forget| _ = self.attempt(|profile| forget(&mut profile.peers[peer], &plain)));
            self.simplify_link(|profile| &mut profile.peers[peer].ends.up);
            self.simplify_link(|profile| &mut profile.peers[peer].ends.down);
        }
        self.simplify_link(|profile| &mut profile.link);
    }

    /// Taking a command out changes the luck of every later packet, so thinning can get stuck where a few
    /// neighbours alone would do.
    fn keep_neighbours(&mut self) {
        let all = commands(&self.best);
        let mut few =
            (1..=NEIGHBOURS.0.min(all.len().saturating_sub(1))).flat_map(|count| all.windows(count));
        let _ =
            all.len() <= NEIGHBOURS.1 && few.any(|few| self.attempt(|profile| set_commands(profile, few)));
    }

    /// With fewer commands the same bad luck comes on another seed.
    fn try_other_luck(&mut self) {
        let (all, link) = (commands(&self.best), self.best.link);
        let is_random =
            link.jitter() > Span::ZERO || link.loss() > Default::default() || self.best.observed.has_models();
        if is_random && (2..=FEW).contains(&all.len()) {
            let mut tries =
                (1..=SEEDS_TRIED).flat_map(|seed| (0..all.len()).map(move |without| (seed, without)));
            tries.any(|(seed, without)| {
                self.attempt(|profile| {
                    profile.seed = seed;
                    set_commands(profile, &[&all[..without], &all[without + 1..]].concat());
                })
            });
        }
    }

    fn round(&mut self) {
        self.cut_time();
        self.thin(|profile| profile.faults.clone(), |profile, faults| profile.faults = faults.into());
        self.thin(|profile| profile.events.clone(), |profile, events| profile.events = events.into());
        self.thin(commands, set_commands);
        self.simplify_setup();
        self.keep_neighbours();
        self.cut_the_wait();
        self.try_other_luck();
    }
}

fn remove_peer(profile: &mut Profile, peer: PeerId) {
    let renumber =
        |other: &mut PeerId| (*other != peer).then(|| *other -= usize::from(*other > peer)).is_some();
    profile.peers.remove(peer);
    profile.faults.retain_mut(|fault| renumber(&mut fault.peer));
    profile.events.retain_mut(|event| event.peer.as_mut().is_none_or(renumber));
    profile.observed = Default::default();
}

/// With no `kind` it takes the desync, or else the first finding. `is_cancelled` is told how many runs there have
/// been, and once it says yes the smallest profile so far is the answer.
pub fn shrink(
    header: &Header,
    events: &Events,
    kind: Option<FindingKind>,
    is_cancelled: &dyn Fn(u64) -> bool,
) -> Result<Shrunk, DesyncError> {
    header.check_game(&header.profile.games).map_err(DesyncError)?;
    let (mut profile, summary) = scripted(header, events)?;
    let kinds: Vec<_> = summary.findings.iter().map(|finding| finding.kind).collect();
    let usual = kinds.iter().find(|&&kind| kind == FindingKind::Desync).or(kinds.first()).copied();
    let Some(kind) = kind.or(usual).filter(|kind| kinds.contains(kind)) else {
        return Err(DesyncError(format!(
            "this run has no {}, so there is nothing to shrink; give one that failed",
            kind.map_or("finding".into(), |kind| kind.to_string())
        )));
    };
    let (before, own_seed) = (size(&profile), profile.seed);
    // A live connection broke by itself, and `sim`'s has to be told to.
    if let Some(deadlock) = summary.findings.iter().find(|finding| {
        kind == FindingKind::Deadlock
            && finding.kind == kind
            && profile.settings.protocol == Protocol::Classic
    }) {
        let at = profile.settings.interval.exact().times(deadlock.tick).rounded();
        profile.events.push(crate::profile::Incident {
            kind: IncidentKind::Disconnect,
            at,
            span: None,
            peer: None,
            change: Default::default(),
        });
    }
    let seeds =
        [own_seed].into_iter().chain((1..=SEEDS_TRIED).filter(|_| header.source != Source::Simulated));
    let mut tries = seeds.take_while(|_| !is_cancelled(0)).map(|seed| Profile { seed, ..profile.clone() });
    let (best, finding) = tries.find_map(|profile| finding(&profile, kind).map(|finding| (profile, finding))).ok_or_else(|| {
        DesyncError(format!("its {kind} does not recur in `sim`, so it cannot be shrunk; `stepgauge replay` shows what was recorded. If a peer had another build, add --game PEER=LIBRARY"))
    })?;
    let mut shrinker = Shrinker { best, finding, runs: 1, is_cancelled };
    let mut last = None;
    while last.replace(shrinker.best.clone()).as_ref() != Some(&shrinker.best) {
        shrinker.round();
    }
    let Shrinker { best, finding, runs, .. } = shrinker;
    Ok(Shrunk { finding, before, after: size(&best), runs, profile: best })
}
