//! A summary in plain sentences.

use super::figure;
use crate::analysis::{Cause, Desync, LinkIs, PeerSummary, Summary};
use crate::capture::{PacerIs, Source};
use crate::event::EndReason;
use crate::platform::local_network_remedy;
use crate::settings::{Impairment, MAX_SEGMENTS, PacerKind, Protocol, Settings};
use crate::units::HOST;

/// Smooth or not, and the main cause.
pub fn verdict(peers: &[PeerSummary]) -> String {
    let rough: Vec<_> = peers.iter().filter(|peer| peer.smooth == Some(false)).collect();
    let worst_by = |size: fn(&PeerSummary) -> Option<f64>, counts: fn(&PeerSummary) -> bool| {
        let size = |peer: &PeerSummary| size(peer).unwrap_or_default();
        rough.iter().copied().filter(|peer| counts(peer)).max_by(|a, b| size(a).total_cmp(&size(b)))
    };
    if let Some(peer) = worst_by(|peer| peer.hitch_time_share, PeerSummary::hitches_too_much) {
        let (gaps, time) = (figure::percent(peer.hitch_share), figure::percent(peer.hitch_time_share));
        let cause = peer
            .hitch_causes
            .iter()
            .max_by_key(|(_, count)| **count)
            .map_or("", |(cause, _)| cause.explanation());
        format!(
            "Not smooth: on {}, hitches are {gaps} of gaps and {time} of the time, mostly because {cause}.",
            peer.name
        )
    } else if let Some(peer) =
        worst_by(|peer| peer.speed.map(|speed| (speed - 1.0).abs()), PeerSummary::is_off_speed)
    {
        format!(
            "Not smooth: {} runs at {} of real time{}.",
            peer.name,
            figure::percent(peer.speed),
            why_off_speed(peer, peers)
        )
    } else if let Some(peer) = rough.first() {
        format!("Not smooth: {} ran no tick in the last {}.", peer.name, figure::ms(peer.unfinished_gap_ms))
    } else if peers.iter().all(|peer| peer.smooth.is_none()) {
        "No verdict: too few ticks have been measured.".into()
    } else {
        let count: u64 = peers.iter().flat_map(|peer| peer.hitch_causes.values()).sum();
        let whom =
            if peers.iter().all(|peer| peer.smooth.is_some()) { "every peer" } else { "every peer measured" };
        match count {
            0 => format!("Smooth on {whom}, with no hitch."),
            1 => format!("Smooth on {whom}, with 1 hitch."),
            _ => format!("Smooth on {whom}, with {count} hitches."),
        }
    }
}

fn why_off_speed(peer: &PeerSummary, peers: &[PeerSummary]) -> String {
    let overruns = |peer: &&PeerSummary| peer.mean_work_ms > Some(1e3 / peer.rate_asked_hz);
    if let Some(slow) = peers
        .iter()
        .filter(overruns)
        .max_by_key(|peer| peer.mean_work_ms.map(f64::to_bits))
        .filter(|_| peer.speed < Some(1.0))
    {
        return format!(", because a tick takes {} of work on {}", figure::ms(slow.mean_work_ms), slow.name);
    }
    let reachable = peer.rate_reachable_hz / peer.rate_asked_hz - 1.0;
    let off = peer.speed.map_or(0.0, |speed| speed - 1.0);
    let adjusted = peer.adjustment_percent.map_or(0.0, |stats| stats.mean / 100.0);
    let why = if off < 0.0 && peer.stall_share > Some(-off / 2.0) {
        ", mostly because it waits for commands"
    } else if peer.pacer != PacerKind::Vsync && reachable / off > 0.5 {
        ", mostly because its pacer cannot keep the interval"
    } else if adjusted / off > 0.5 {
        ", mostly because drift control changes its rate"
    } else if off > 0.0 {
        ", because it is making up lost time or its clock runs fast"
    } else {
        ", mostly because of its own clock, timer or work"
    };
    why.into()
}

pub fn desync(desync: &Desync) -> String {
    let when = match (desync.exact, desync.last_good_tick) {
        (true, _) => format!("Desync on tick {}", desync.tick),
        (false, Some(good)) => format!("Desync after tick {good} and by tick {}", desync.tick),
        (false, None) => format!("Desync by tick {}", desync.tick),
    };
    let shown = desync.fields.iter().take(6).map(String::as_str).collect::<Vec<_>>().join(", ");
    let fields = match desync.fields.len() {
        ..=6 => shown,
        count => format!("{shown} and {} more", count - 6),
    };
    let what = match desync.fields_at_tick {
        Some(tick) if tick == desync.tick => format!(", in {fields}."),
        Some(tick) => format!(
            ". That tick had left the history, so use `stepgauge replay` or raise history_ticks; on tick {tick} \
             the states differ in {fields}."
        ),
        None => ". There are no snapshots of it to name the fields.".into(),
    };
    let found =
        desync.detected_at_tick.map(|tick| format!(" A check showed it at tick {tick}.")).unwrap_or_default();
    format!("{when}{what}{found}")
}

pub fn likely(desync: &Desync) -> Option<String> {
    desync.likely.as_ref().map(|likely| format!("Likely kind: {}, since {}.", likely.kind, likely.why))
}

/// With each side's values of the first `most` fields, and the likely kind.
pub fn desync_with_values(found: &Desync, most: usize) -> Vec<String> {
    let values = found.fields.iter().take(most).filter_map(|field| {
        let values: Vec<_> =
            found.values.get(field)?.iter().map(|(peer, value)| format!("{value} on {peer}")).collect();
        Some(format!("  {field}: {}", values.join(", ")))
    });
    [desync(found)].into_iter().chain(values).chain(likely(found)).collect()
}

/// Whether the figures were measured, emulated or simulated.
pub fn provenance(summary: &Summary) -> String {
    if summary.source == Source::Simulated {
        return "Simulated in virtual time".into();
    }
    if summary.own_loop.is_some() {
        return "Measured in the game's own loop and netcode".into();
    }
    let any = |has: fn(&PeerSummary) -> bool| summary.peers.iter().any(has);
    let emulated = [
        (summary.link_is == LinkIs::Impaired, "link impairment"),
        (any(|peer| peer.pacer_is == PacerIs::Emulated), "a pacer"),
        (any(|peer| !peer.planted.is_empty()), "device traits"),
        (!summary.planted.is_empty(), "events"),
    ];
    match emulated.iter().filter(|(is, _)| *is).map(|(_, what)| *what).collect::<Vec<_>>().join(", ") {
        nothing if nothing.is_empty() => "Measured on a real link".into(),
        what => format!("Measured, with these emulated: {what}"),
    }
}

pub fn ending(reason: EndReason) -> &'static str {
    match reason {
        EndReason::Duration => "it ran for its duration",
        EndReason::Stopped => "it was stopped",
        EndReason::PeerLeft => "it is incomplete: a peer left",
        EndReason::Timeout => "it is incomplete: the peers lost touch until the time-out",
        EndReason::Torn => "it is incomplete: the record breaks off",
    }
}

pub fn settings(settings: &Settings) -> String {
    let Settings { protocol, interval, check_ticks, drift_control, sends_per_tick, .. } = settings;
    let delay_ticks = settings.delay_in_words();
    let own = match protocol {
        Protocol::Strict => format!("sends per tick {sends_per_tick}"),
        Protocol::Classic => format!("missed checks {}", settings.missed_checks()),
    };
    format!(
        "{protocol}, interval {interval}, delay {delay_ticks}, check every \
         {check_ticks}, drift control {drift_control}, {own}"
    )
}

/// What a phone or a Windows PC said of itself, as labels and values.
pub fn device(peer: &PeerSummary) -> [(&'static str, Option<String>); 6] {
    let display = peer.conditions.and_then(|held| {
        let (low, high) = held.min_refresh_hz.zip(held.max_refresh_hz)?;
        let range = if low < high { format!(" ({low:.0} to {high:.0})") } else { String::new() };
        let seen = held.refresh_hz.map_or(figure::NO_DATA.into(), figure::hz);
        Some(format!("{} / {seen}{range}", held.asked_hz.map_or("none".into(), figure::hz)))
    });
    let word = |is: Option<bool>, yes: &str, no: &str| is.map(|is| if is { yes } else { no }.to_owned());
    [
        ("model", peer.model.clone()),
        ("timer resolution", peer.timer_resolution_ms.map(|ms| format!("{ms:.3} ms"))),
        ("display asked / seen", display),
        ("heat, at worst", peer.conditions.and_then(|held| held.thermal).map(|thermal| thermal.to_string())),
        ("low-power mode", word(peer.conditions.and_then(|held| held.low_power), "used", "off")),
        ("Wi-Fi lock", word(peer.conditions.and_then(|held| held.wifi_lock), "held", "not held")),
    ]
}

pub fn link(link: &Impairment) -> String {
    if link.does_harm() { link.to_string() } else { "no added impairment".into() }
}

/// Of a game that recorded itself.
pub fn settings_told(settings: &Settings) -> String {
    format!("As the game states them: interval {}, delay {}", settings.interval, settings.delay_ticks)
}

/// Unless it is the demo.
pub fn game(summary: &Summary) -> Option<String> {
    (summary.game != crate::demo::id()).then(|| format!("Game: {}", summary.game))
}

/// What was run, and how.
pub fn facts(summary: &Summary) -> Vec<String> {
    let mut facts = Vec::new();
    let end = summary.end_reason.map_or("it is still running", ending);
    facts.push(format!("{}. {:.1} s; {end}.", provenance(summary), summary.duration_ms / 1e3));
    facts.extend(game(summary).map(|game| format!("{game}.")));
    facts.push(match summary.own_loop {
        Some(_) => format!("{}.", settings_told(&summary.settings)),
        None => format!("Settings: {}.", settings(&summary.settings)),
    });
    facts.extend(
        summary
            .segments
            .first()
            .filter(|first| first.link.does_harm())
            .map(|first| format!("Added to the link, each way: {}.", first.link)),
    );
    facts.extend((!summary.models.is_empty()).then(|| format!("Models: {}.", summary.models.join("; "))));
    facts.extend((!summary.planted.is_empty()).then(|| format!("Events: {}.", summary.planted.join("; "))));
    if summary.warmup_ms > 0.0 {
        facts.push(format!(
            "The first {} s are left out of shares, speed and distributions.",
            summary.warmup_ms / 1e3
        ));
    }
    facts
}

/// What the figures lack, and what happened that they do not show.
pub fn caveats(summary: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    let rough = summary.segments.iter().filter(|segment| segment.smooth == Some(false)).count();
    if rough > 0 && summary.smooth == Some(true) && summary.end_reason.is_some() {
        notes.push(format!(
            "That is the run as a whole. Not smooth: {rough} of its {} segments.",
            summary.segments.len()
        ));
    }
    if summary.segments.len() == MAX_SEGMENTS {
        notes.push(format!("The run reached {MAX_SEGMENTS} segments, and kept its settings from then on."));
    }
    notes.extend(summary.never_struck.iter().map(|plant| format!("The run ended before its {plant}.")));
    if summary.desync.is_some() && summary.peers.len() > 2 {
        notes.extend(
            summary
                .findings
                .iter()
                .map(|finding| format!("The state of {} differs from most.", finding.peer)),
        );
    }
    for left in &summary.departures {
        notes.push(format!(
            "{} left ({}), and the rest played on from tick {}.",
            left.peer, left.reason, left.tick
        ));
    }
    if summary.own_loop.as_ref().is_some_and(|own| own.by_wall_clocks) {
        notes.push("The peers were lined up by their time of day, so drift is off by as much as those clocks differ. Record host_clock for a bound.".into());
    }
    for peer in &summary.peers {
        if !peer.has("ticks") {
            notes.push(format!(
                "The events of {} are not here. `stepgauge merge` adds its capture, and drift.",
                peer.name
            ));
            continue;
        }
        if summary.own_loop.is_some()
            && peer.stall_share.is_none()
            && peer.hitch_causes.contains_key(&Cause::Pacer)
        {
            notes.push(format!(
                "{} marked no stall, so any wait for another peer counts under pacer.",
                peer.name
            ));
        }
        if peer.background_ms > 0.0 && peer.conditions.is_some() {
            notes.push(format!("{} was in the background for {:.1} s.", peer.name, peer.background_ms / 1e3));
        }
        if peer.dropped_events > 0 {
            notes.push(format!(
                "{} events of {} are missing, so its figures have gaps.",
                peer.dropped_events, peer.name
            ));
        }
        if summary.end_reason.is_some_and(|reason| reason != EndReason::Torn) && !peer.record_complete {
            notes.push(format!(
                "The record of {} stops early: this was saved during the run, or the rest never came.",
                peer.name
            ));
        }
        if peer.loss_share == Some(1.0) && summary.source == Source::Measured {
            notes.push(format!(
                "No datagram reached {}. Check that the firewall lets in UDP on the host's port.",
                peer.name
            ));
        }
    }
    if summary.peers.iter().any(|peer| peer.loss_share == Some(1.0)) {
        // Such a host may take calls without the permission, and cannot answer a datagram.
        let host = &summary.peers[HOST];
        notes.extend(
            local_network_remedy(&host.platform).map(|remedy| format!("On {}, {remedy}.", host.name)),
        );
    }
    notes
}
