//! Reduces a failing run to a small profile that still gives the same kind of finding in `sim`.
//!
//! The shrinker tries one simplification after another, and keeps each one under which the finding remains. It repeats
//! until a whole round changes nothing.

use super::error::DesyncError;
use crate::analysis::timing_profile::{Gatherer, STORED_TRACE};
use crate::analysis::{Analysis, Finding, FindingKind, Summary};
use crate::formats::capture::{Header, Source};
use crate::formats::profile::{Incident, IncidentKind, Player, Profile};
use crate::model::event::{Event, Events, Kind};
use crate::model::settings::Impairment;
use crate::model::units::{HOST, PeerId, Span, TextSpan, Tick, Time, WithPeerIds};
use crate::run::sim::simulate_cancellable;
use serde::Serialize;
use std::ops::ControlFlow;

/// How many other seeds are tried to make a failure recur in simulation. They are needed because the seed of a run on
/// real devices does not determine its loss and jitter.
const SEEDS_TRIED: u64 = 100;
/// The most commands that a profile may have for the shrinker to try removing each of them under other seeds.
const MAX_COMMANDS_FOR_OTHER_SEEDS: usize = 12;
/// The most consecutive commands that the shrinker tries keeping while it removes all the others.
const MAX_NEIGHBOURS: usize = 3;
/// The most commands that a profile may have for the shrinker to try keeping only a few consecutive ones.
const MAX_COMMANDS_FOR_NEIGHBOURS: usize = 300;

/// The result of shrinking a failing run. The field names are the keys of `shrink --json`.
#[derive(Debug, Serialize)]
pub struct Shrunk {
    /// The failure, such as a desync or a deadlock, as it occurs when the shrunk profile is run.
    pub finding: Finding,
    pub before: Size,
    pub after: Size,
    /// How many simulations the shrinking took.
    pub runs: u64,
    pub profile: Profile,
}

/// How large a profile is, in the things that shrinking reduces.
#[derive(Debug, Serialize)]
pub struct Size {
    pub peers: usize,
    pub commands: usize,
    pub events: usize,
    pub faults: usize,
    pub duration_ms: f64,
}

/// A scripted command: the tick on which it is issued, and the peer that issues it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Command {
    tick: Tick,
    peer: PeerId,
}

/// Lists the scripted commands of all peers, in order of tick.
fn commands(profile: &Profile) -> Vec<Command> {
    let mut all: Vec<_> = PeerId::all(profile.peers.len())
        .zip(&profile.peers)
        .flat_map(|(peer, player)| player.habits.commands_at.iter().map(move |&tick| Command { tick, peer }))
        .collect();
    all.sort_unstable();
    all
}

/// Makes `commands` the only commands in the profile, turning random commands off.
fn set_commands(profile: &mut Profile, commands: &[Command]) {
    for (peer, player) in profile.peers.iter_mut().with_peer_ids() {
        player.habits.commands_per_second = 0.0;
        player.habits.commands_at =
            commands.iter().filter(|command| command.peer == peer).map(|command| command.tick).collect();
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

/// Converts a run to a profile that issues each of the run's commands on the same tick, and no random commands. Also
/// returns the run's summary.
fn scripted(header: &Header, events: &Events) -> Result<(Profile, Summary), DesyncError> {
    let mut gatherer = Gatherer::new(Analysis::new(header.clone()), None, STORED_TRACE);
    let mut issued = Vec::new();
    let mut starts = vec![Time::ZERO; header.devices.len()];
    let mut take = |event: &Event| {
        let time = gatherer.add(event);
        match event.kind {
            Kind::Issued { tick, .. } => issued.push(Command { tick, peer: event.peer }),
            Kind::Tick { tick: Tick::ZERO, .. } => starts[event.peer] = time,
            _ => {}
        }
        ControlFlow::Continue(())
    };
    let reason = events(&mut take).map_err(DesyncError::UnreadableEvents)?;
    let (timing, analysis) = gatherer.finish(reason)?;
    let mut profile = timing.profile;
    set_commands(&mut profile, &issued);
    if header.source != Source::Simulated {
        let first = starts.iter().copied().min().unwrap_or_default();
        for (player, start) in profile.peers.iter_mut().zip(starts) {
            player.start = Span::micros((start - first).as_micros());
        }
    }
    Ok((profile, analysis.summary()))
}

/// The state of a shrink in progress.
struct Shrinker<'a> {
    /// The smallest profile so far that still reproduces the failure.
    best: Profile,
    finding: Finding,
    runs: u64,
    is_cancelled: &'a dyn Fn(u64) -> bool,
}

/// Simulates `profile`, and returns its first failure of the given kind, such as a desync.
fn finding(profile: &Profile, kind: FindingKind) -> Option<Finding> {
    simulate_cancellable(profile.clone(), || false)?.findings.into_iter().find(|finding| finding.kind == kind)
}

impl Shrinker<'_> {
    /// Applies `change` to the smallest failing profile so far, and keeps the change if a simulation still shows the
    /// same kind of failure. Returns whether it was kept.
    fn attempt(&mut self, change: impl FnOnce(&mut Profile)) -> bool {
        let mut profile = self.best.clone();
        change(&mut profile);
        if profile == self.best || (self.is_cancelled)(self.runs) {
            return false;
        }
        self.runs += 1;
        let Some(finding) = finding(&profile, self.finding.kind) else { return false };
        self.best = profile;
        self.finding = finding;
        true
    }

    /// Removes as many items from one of the profile's lists as it can without losing the failure. `get` reads the list
    /// and `set` replaces it. It tries removing the whole list, then halves, quarters and so on down to single items.
    fn thin<T: Clone>(&mut self, get: impl Fn(&Profile) -> Vec<T>, set: impl Fn(&mut Profile, &[T])) {
        let mut size = get(&self.best).len();
        while size > 0 {
            let mut items = get(&self.best);
            let mut from = 0;
            while from < items.len() {
                let rest = [&items[..from], &items[(from + size).min(items.len())..]].concat();
                if self.attempt(|profile| set(profile, &rest)) { items = rest } else { from += size }
            }
            size = if size > 1 { size.div_ceil(2) } else { 0 };
        }
    }

    /// Tries to shorten the run so that it ends soon after the failure, leaving enough time for the next desync check
    /// to detect it.
    fn end_sooner(&mut self) {
        let settings = self.best.settings;
        let start = self.best.peers.iter().map(|peer| peer.start).max().unwrap_or_default();
        let ticks = self.finding.tick.0 + u64::from(settings.check_ticks + settings.margin_ticks()) + 2;
        let mut duration = Span::millis(
            ((start + settings.interval.exact().times(ticks).rounded()).as_ms() / 100.0).ceil() as i64 * 100,
        );
        while Some(duration) < self.best.duration
            && !self.attempt(|profile| profile.duration = Some(duration))
        {
            duration = Span::millis((duration.as_ms() * 1.5 / 100.0).ceil() as i64 * 100);
        }
    }

    /// Tries to move all commands, planted faults and scripted events earlier by a multiple of the time between desync
    /// checks, so that each keeps its position relative to the checks.
    fn move_earlier(&mut self) {
        let check = u64::from(self.best.settings.check_ticks);
        let interval = self.best.settings.interval;
        let mut checks = self.finding.tick.0 / check;
        while checks > 0 {
            let ticks = checks * check;
            let all = commands(&self.best);
            let time = interval.exact().times(ticks).rounded();
            let fits = all
                .iter()
                .map(|command| command.tick)
                .chain(self.best.faults.iter().map(|fault| fault.tick))
                .all(|tick| tick.0 >= ticks)
                && self.best.events.iter().all(|event| event.at >= time)
                && self.best.duration > Some(time);
            let earlier = |profile: &mut Profile| {
                set_commands(
                    profile,
                    &all.iter()
                        .map(|&Command { tick, peer }| Command { tick: tick - ticks, peer })
                        .collect::<Vec<_>>(),
                );
                for fault in &mut profile.faults {
                    fault.tick = fault.tick - ticks;
                }
                for event in &mut profile.events {
                    event.at -= time;
                }
                profile.duration = profile.duration.map(|duration| duration - time);
            };
            if !(fits && self.attempt(earlier)) {
                checks /= 2;
            }
        }
    }

    /// Tries to remove each impairment, such as delay, jitter or loss, from one of the profile's links. `link` picks
    /// that link out of a profile.
    fn simplify_link(&mut self, link: impl Fn(&mut Profile) -> &mut Impairment) {
        // A fixed delay within the jitter's range often triggers the finding as well as the jitter does.
        let steady = |link: &mut Impairment, share: f64| {
            link.delay = Some(TextSpan(link.delay() + link.jitter.take().unwrap_or_default().0.scaled(share)))
                .filter(|delay| delay.0 > Span::ZERO)
        };
        self.attempt(|profile| *link(profile) = Impairment::default());
        self.attempt(|profile| link(profile).duplicates = None);
        self.attempt(|profile| link(profile).mtu = None);
        self.attempt(|profile| link(profile).hold = None);
        self.attempt(|profile| (link(profile).rate, link(profile).queue) = (None, None));
        self.attempt(|profile| (link(profile).loss, link(profile).burst) = (None, None));
        self.attempt(|profile| link(profile).burst = None);
        for share in [0.0, 0.5, 1.0] {
            if self.attempt(|profile| steady(link(profile), share)) {
                break;
            }
        }
        self.attempt(|profile| link(profile).delay = None);
    }

    /// Tries to remove recorded traces and extra peers, and to reset the peers, links and other options to their
    /// defaults.
    fn simplify_setup(&mut self) {
        self.attempt(|profile| {
            (profile.warmup, profile.preset, profile.budget, profile.tolerance) = Default::default()
        });
        self.attempt(|profile| (profile.observed, profile.trace) = Default::default());
        self.attempt(|profile| profile.observed.devices.clear());
        // Try the observed link's median delay in place of its whole trace.
        let median =
            self.best.observed.links.values().find_map(|link| link.to_host.delays.as_ref()?.percentile(50));
        if let Some(delay) = median {
            self.attempt(|profile| {
                profile.observed = Default::default();
                profile.link.both.delay = Some(TextSpan(profile.link.both.delay() + delay));
            });
        }
        for peer in PeerId::all(self.best.peers.len()).rev() {
            // A server, or a host that does not play, is not a peer like the others, so it stays.
            let is_special = !self.best.peers[peer].plays
                || (peer == HOST && self.best.settings.protocol.description().is_server_paced());
            if self.best.peers.len() > 2 && !is_special && self.attempt(|profile| remove_peer(profile, peer))
            {
                continue;
            }
            let plain = Profile::plain().peers.swap_remove(0);
            let resets: [fn(&mut Player, &Player); 5] = [
                |player, plain| {
                    (player.pacer, player.refresh_hz, player.timer_resolution) = (plain.pacer, None, None)
                },
                |player, plain| (player.work, player.check_work) = (plain.work, plain.check_work),
                |player, plain| player.skew = plain.skew,
                |player, plain| player.start = plain.start,
                |player, plain| player.habits.command_bytes = plain.habits.command_bytes,
            ];
            for reset in resets {
                self.attempt(|profile| reset(&mut profile.peers[peer], &plain));
            }
            self.simplify_link(|profile| &mut profile.peers[peer].ends.up);
            self.simplify_link(|profile| &mut profile.peers[peer].ends.down);
        }
        self.simplify_link(|profile| &mut profile.link.up);
        self.simplify_link(|profile| &mut profile.link.down);
        self.simplify_link(|profile| &mut profile.link.both);
    }

    /// Tries keeping only a few consecutive commands. Removing a command changes the random loss and jitter of every
    /// later packet, so `thin` can get stuck although a few commands would be enough.
    fn keep_neighbours(&mut self) {
        let all = commands(&self.best);
        if all.len() > MAX_COMMANDS_FOR_NEIGHBOURS {
            return;
        }
        for count in 1..=MAX_NEIGHBOURS.min(all.len().saturating_sub(1)) {
            for neighbours in all.windows(count) {
                if self.attempt(|profile| set_commands(profile, neighbours)) {
                    return;
                }
            }
        }
    }

    /// Tries to remove one more command by also changing the seed, since another seed may give the loss or jitter that
    /// triggers the failure.
    fn try_other_seeds(&mut self) {
        let all = commands(&self.best);
        let ways = [self.best.link.way_up(), self.best.link.way_down()];
        let is_random =
            ways.iter().any(|link| link.jitter() > Span::ZERO || link.loss() > Default::default())
                || self.best.observed.has_models();
        if !is_random || !(2..=MAX_COMMANDS_FOR_OTHER_SEEDS).contains(&all.len()) {
            return;
        }
        for seed in 1..=SEEDS_TRIED {
            for removed in 0..all.len() {
                let is_kept = self.attempt(|profile| {
                    profile.seed = seed;
                    set_commands(profile, &[&all[..removed], &all[removed + 1..]].concat());
                });
                if is_kept {
                    return;
                }
            }
        }
    }

    /// Tries every kind of simplification once.
    fn round(&mut self) {
        self.end_sooner();
        self.thin(|profile| profile.faults.clone(), |profile, faults| profile.faults = faults.into());
        self.thin(|profile| profile.events.clone(), |profile, events| profile.events = events.into());
        self.thin(commands, set_commands);
        self.simplify_setup();
        self.keep_neighbours();
        self.move_earlier();
        self.try_other_seeds();
    }
}

/// Removes a peer with its planted faults and scripted events, and renumbers the later peers. The traces that were
/// measured of links and devices are dropped too, for all peers.
fn remove_peer(profile: &mut Profile, peer: PeerId) {
    // Returns false for the removed peer, so that its faults and events go with it.
    let renumber = |other: &mut PeerId| {
        if *other == peer {
            return false;
        }
        if *other > peer {
            other.0 -= 1;
        }
        true
    };
    profile.peers.remove(peer.0);
    profile.faults.retain_mut(|fault| renumber(&mut fault.peer));
    profile.events.retain_mut(|event| event.peer.as_mut().is_none_or(renumber));
    profile.observed = Default::default();
}

/// Reduces a run to a small profile that still gives a failure of the given `kind`, such as a desync or a deadlock.
/// Without a `kind`, it shrinks the run's desync, or else its first failure.
///
/// `is_cancelled` is called with the number of simulations so far. Once it returns true, the smallest profile so far is
/// the result.
pub fn shrink(
    header: &Header,
    events: &Events,
    kind: Option<FindingKind>,
    is_cancelled: &dyn Fn(u64) -> bool,
) -> Result<Shrunk, DesyncError> {
    header.check_game(&header.profile.games).map_err(DesyncError::WrongGame)?;
    let (mut profile, summary) = scripted(header, events)?;
    let kinds: Vec<_> = summary.findings.iter().map(|finding| finding.kind).collect();
    let usual = kinds.iter().find(|&&kind| kind == FindingKind::Desync).or(kinds.first()).copied();
    let Some(kind) = kind.or(usual).filter(|kind| kinds.contains(kind)) else {
        return Err(DesyncError::NothingToShrink(kind));
    };
    let before = size(&profile);
    let own_seed = profile.seed;
    // In a live run the connection broke by itself. In `sim` an event has to break it.
    if let Some(deadlock) = summary.findings.iter().find(|finding| {
        kind == FindingKind::Deadlock
            && finding.kind == kind
            && profile.settings.protocol.description().has_its_own_connection()
    }) {
        let at = profile.settings.interval.exact().times(deadlock.tick.0).rounded();
        profile.events.push(Incident {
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
    let (best, finding) = tries
        .find_map(|profile| finding(&profile, kind).map(|finding| (profile, finding)))
        .ok_or(DesyncError::DoesNotRecur(kind))?;
    let mut shrinker = Shrinker { best, finding, runs: 1, is_cancelled };
    loop {
        let previous = shrinker.best.clone();
        shrinker.round();
        if shrinker.best == previous {
            break;
        }
    }
    let Shrinker { best, finding, runs, .. } = shrinker;
    Ok(Shrunk { finding, before, after: size(&best), runs, profile: best })
}
