//! Words the verdict on a run: whether it was smooth and, if not, what went wrong.

use super::plot::Tone;
use super::{figure, words};
use crate::analysis::Quantity;
use crate::analysis::{
    Allowance, Cause, Departure, Finding, FindingKind, Limit, MAX_FAST_FORWARD_SHARE, MAX_HITCH_SHARE,
    PeerSummary, Summary,
};
use crate::model::event::EndReason;
use crate::model::settings::PacerKind;
use crate::tools::compare::Gate;

/// Lists the sentences of a run's verdict with their tones. Desyncs, jams and deadlocks come first, and the first
/// sentence serves as the headline.
pub fn headlines(summary: &Summary) -> Vec<(Tone, String)> {
    let mut lines = Vec::from_iter(summary.desync.as_ref().map(|desync| (Tone::Bad, words::desync(desync))));
    lines.extend(summary.findings.iter().filter_map(stuck).map(|text| (Tone::Bad, text)));
    lines.extend(headlines_without_findings(summary));
    lines
}

/// Lists the verdict's sentences on peers that left, an early end and smoothness. It omits desyncs, jams and deadlocks,
/// for a page that shows those separately.
pub fn headlines_without_findings(summary: &Summary) -> Vec<(Tone, String)> {
    if let Some(failure) = &summary.failure {
        return vec![(Tone::Bad, format!("There is no verdict, because {failure}."))];
    }
    let mut lines: Vec<_> = summary.departures.iter().map(|left| (Tone::Warning, departure(left))).collect();
    let is_silent = summary.peers.iter().any(|peer| peer.heard_nothing);
    if let Some(reason) = summary.end_reason.filter(|reason| !reason.is_complete() && !is_silent) {
        lines.push((Tone::Warning, format!("The run ended early, and {}.", words::ending(reason))));
    }
    // After a finding or an early end, a green line would wrongly suggest that all is well.
    let is_well = summary.smooth == Some(true) && lines.is_empty() && !summary.has_finding();
    let tone = match summary.smooth {
        _ if is_well => Tone::Good,
        Some(false) => Tone::Warning,
        Some(true) | None => Tone::Plain,
    };
    lines.insert(if is_silent { 0 } else { lines.len() }, (tone, smoothness(&summary.peers)));
    lines
}

/// Says in one sentence that a peer left or timed out while the others played on.
pub fn departure(Departure { peer, tick, reason }: &Departure) -> String {
    let how = if *reason == EndReason::Timeout { "timed out" } else { "left" };
    format!("Peer {peer} {how}, and the rest played on from tick {tick}.")
}

/// Describes a jam (a blocked command queue) or a deadlock in one sentence. Returns `None` for a desync.
pub fn stuck(Finding { kind, tick, peer }: &Finding) -> Option<String> {
    match kind {
        FindingKind::Jam => Some(format!("The command queue jammed on peer {peer} at tick {tick}.")),
        FindingKind::Deadlock => Some(format!("Peer {peer} deadlocked after tick {tick}.")),
        FindingKind::Desync => None,
    }
}

/// Says in one sentence whether the peers of a run or segment were smooth and, if not, what lost the most time.
pub fn smoothness(peers: &[PeerSummary]) -> String {
    let is_rough = peers.iter().any(|peer| peer.smooth == Some(false));
    if let Some(absent) = peers.iter().find(|peer| peer.never_started).filter(|_| is_rough) {
        return format!("Not smooth: {} never started, and the rest waited for it.", absent.name);
    }
    let unreached: Vec<_> = peers.iter().filter(|peer| peer.heard_nothing).map(|peer| &*peer.name).collect();
    if !unreached.is_empty() {
        return format!("Not smooth: no datagram arrived at {}.", unreached.join(" or "));
    }
    if let Some(peer) = roughest(peers) {
        return format!("Not smooth: {}.{}", what_went_wrong(peer, peers), other_clients(peers));
    }
    if peers.iter().all(|peer| peer.smooth.is_none()) {
        return "No verdict: too few ticks have been measured.".into();
    }
    let players = peers.iter().filter(|peer| peer.plays);
    let everyone = if peers.iter().all(|peer| peer.plays) { "every peer" } else { "every player" };
    let is_everyone = players.clone().all(|peer| peer.smooth.is_some());
    let whom = if is_everyone { everyone.into() } else { format!("{everyone} measured") };
    match players.flat_map(|peer| peer.hitch_causes.values()).sum::<u64>() {
        0 => format!("Smooth on {whom}, with no hitch."),
        1 => format!("Smooth on {whom}, with 1 hitch."),
        count => format!("Smooth on {whom}, with {count} hitches."),
    }
}

/// Says how many of a server's clients were smooth, since each has a verdict of its own. It is empty for other runs.
fn other_clients(peers: &[PeerSummary]) -> String {
    let clients = peers.iter().filter(|peer| peer.fast_forward_share.is_some());
    match (clients.clone().filter(|peer| peer.smooth == Some(true)).count(), clients.count()) {
        (_, 0 | 1) => String::new(),
        (0, _) => " No client was smooth.".into(),
        (1, all) => format!(" One of the {all} clients was smooth."),
        (smooth, all) => format!(" {smooth} of the {all} clients were smooth."),
    }
}

fn speed_error(peer: &PeerSummary) -> f64 {
    peer.judged().speed_error().unwrap_or(0.0)
}

/// Picks the peer that the verdict describes. Among the peers that were not smooth, it is the one that lost the largest
/// share of its time or whose speed was furthest from real time. Returns `None` if there is no such peer.
pub fn roughest(peers: &[PeerSummary]) -> Option<&PeerSummary> {
    // When one peer freezes, the peers that wait for it lose about as much time. Halving their weight makes the
    // verdict name the peer that froze.
    let weight = |peer: &PeerSummary| {
        let only_waited = peer.main_cause == Some(Cause::Peer);
        let fast_forwards = peer.judged().fast_forward_share.unwrap_or(0.0);
        peer.lost_time_share.max(speed_error(peer)).max(fast_forwards) * if only_waited { 0.5 } else { 1.0 }
    };
    let rough = peers.iter().rev().filter(|peer| peer.smooth == Some(false));
    rough.max_by(|a, b| weight(a).total_cmp(&weight(b)))
}

/// Whether a peer's main problem is running too slow or too fast, as opposed to hitches.
pub fn is_mainly_off_speed(peer: &PeerSummary) -> bool {
    let has_hitches = peer.judged().hitches_too_much() || peer.lost_time_share > MAX_HITCH_SHARE;
    peer.judged().is_off_speed() && (!has_hitches || speed_error(peer) > 2.0 * peer.lost_time_share)
}

/// Explains in a clause why `peer` was not smooth.
fn what_went_wrong(peer: &PeerSummary, peers: &[PeerSummary]) -> String {
    let name = &peer.name;
    let figures = peer.judged();
    if is_mainly_off_speed(peer) {
        return format!(
            "{name} runs at {} of real time, {}",
            figure::percent(figures.speed),
            why_off_speed(peer, peers).explanation()
        );
    }
    let because = peer.main_cause.map(|cause| format!(", mostly because {}", cause.explanation()));
    let limit = format!("(limit {}%){}", MAX_HITCH_SHARE * 100.0, because.unwrap_or_default());
    let lost = figure::percent(Some(peer.lost_time_share));
    let is_stuck = peer.lost_time_share > 2.0 * figures.hitch_time_share.unwrap_or(0.0);
    match peer.unfinished_gap_ms.filter(|_| is_stuck) {
        Some(gap) => {
            format!("{name} ran no tick in the last {:.1} s, and lost {lost} of the time {limit}", gap / 1e3)
        }
        None if peer.lost_time_share > MAX_HITCH_SHARE => {
            format!("{name} lost {lost} of the time to hitches {limit}")
        }
        None if !figures.hitches_too_much() && figures.fast_forwards_too_much() => format!(
            "{name} fast-forwarded {} of its ticks to catch up with the server (limit {}%)",
            figure::percent(figures.fast_forward_share),
            MAX_FAST_FORWARD_SHARE * 100.0
        ),
        None => {
            format!("{name} had a hitch on {} of its ticks {limit}", figure::percent(figures.hitch_share))
        }
    }
}

/// What mainly keeps a peer from running at real time.
pub enum OffSpeed<'a> {
    /// The enclosed peer needs longer than the tick interval to compute a tick. It is either the slow peer itself, or
    /// another peer that holds it back.
    Work(&'a PeerSummary),
    /// The peer stalls while it waits for other peers' commands.
    Waiting,
    /// The peer's pacer cannot reach the requested tick rate.
    Pacer,
    /// Drift control keeps changing the peer's tick rate.
    DriftControl,
    /// The peer runs faster than real time, and no other reason explains it.
    RunsFast,
    /// The peer does not run fast, and no other reason explains its speed.
    Unknown,
}

/// Finds the main reason that `peer` runs slower or faster than real time. `peers` is searched for an overloaded peer
/// that holds it back. A reason counts only if it explains more than half of the difference from real-time speed.
pub fn why_off_speed<'a>(peer: &PeerSummary, peers: &'a [PeerSummary]) -> OffSpeed<'a> {
    let error = peer.judged().speed.map_or(0.0, |speed| speed - 1.0);
    let explains = |its_error: f64| its_error / error > 0.5;
    let busiest = peers.iter().max_by_key(|peer| peer.mean_work_ms.map(f64::to_bits));
    let overruns = |busy: &&PeerSummary| {
        let most_speed = 1e3 / busy.rate_asked_hz / busy.mean_work_ms.unwrap_or(0.0);
        most_speed < 1.0 && explains(most_speed - 1.0)
    };
    if let Some(busy) = busiest.filter(overruns) {
        OffSpeed::Work(busy)
    } else if explains(-peer.judged().stall_share.unwrap_or(0.0)) {
        OffSpeed::Waiting
    } else if peer.pacer != PacerKind::Vsync && explains(peer.rate_reachable_hz / peer.rate_asked_hz - 1.0) {
        OffSpeed::Pacer
    } else if explains(peer.stats(Quantity::Adjustment).map_or(0.0, |stats| stats.mean / 100.0)) {
        OffSpeed::DriftControl
    } else if error > 0.0 {
        OffSpeed::RunsFast
    } else {
        OffSpeed::Unknown
    }
}

impl OffSpeed<'_> {
    /// Returns the reason as a clause that completes "It runs at 90% of real time, ...".
    fn explanation(&self) -> String {
        match self {
            Self::Work(busy) => {
                format!("because a tick takes {} of work on {}", figure::ms(busy.mean_work_ms), busy.name)
            }
            Self::Waiting => "mostly because it waits for commands".into(),
            Self::Pacer => "mostly because its pacer cannot keep the interval".into(),
            Self::DriftControl => "mostly because drift control changes its rate".into(),
            Self::RunsFast => "because it is making up lost time or its clock runs fast".into(),
            Self::Unknown => "mostly because of its own clock, timer or work".into(),
        }
    }
}

/// Describes in a clause how a run missed one limit, with the run's figure and the most that the budget allows.
pub fn over_budget(Allowance { limit, most, figure }: Allowance) -> String {
    match limit {
        Limit::Smoothness => "the run is not smooth to its end for every player".into(),
        Limit::CommandLatency => {
            format!("command latency is {} at p95, and the budget is {most} ms", figure::ms(figure))
        }
        Limit::PacketsPerSecond => {
            format!(
                "a peer sends {:.1} packets a second, and the budget is {most}",
                figure.unwrap_or_default()
            )
        }
        Limit::RollbackTicks => {
            format!(
                "rollbacks go back {:.0} ticks at p95, and the budget is {most}",
                figure.unwrap_or_default()
            )
        }
        Limit::RollbackWork => "a rollback's work does not fit in a frame".into(),
        Limit::DesyncDetection => {
            format!("a desync can take {} to show, and the budget is {most} ms", figure::ms(figure))
        }
    }
}

/// Says whether a run met `--require`, and names the limits that it missed or that could not be judged.
pub fn requirements(gate: &Gate) -> String {
    let miss = |&limit: &Limit| {
        let allowance = gate.allowances.iter().find(|each| each.limit == limit);
        over_budget(allowance.copied().unwrap_or(Allowance { limit, most: 0.0, figure: None }))
    };
    match gate.met {
        Some(true) => "The run meets what --require asks for.".into(),
        Some(false) => {
            format!(
                "The run misses what --require asks for: {}.",
                gate.missed.iter().map(miss).collect::<Vec<_>>().join("; ")
            )
        }
        None => format!(
            "--require cannot judge {}: the run is incomplete or too short, lacks a peer's events, or timed no \
             command. Give it a whole run of every peer, with commands.",
            gate.unknown.iter().map(Limit::to_string).collect::<Vec<_>>().join(" or ")
        ),
    }
}
