//! Describes the parts of a run's summary in plain sentences.

use super::figure;
use crate::analysis::Field;
use crate::analysis::{Cause, Desync, LinkIs, Note, PeerSummary, SegmentSummary, Summary};
use crate::engine::protocol::Stalls;
use crate::formats::capture::{PacerIs, Source};
use crate::model::event::EndReason;
use crate::model::settings::{LinkSettings, MAX_SEGMENTS, Settings};
use crate::model::units::HOST;
use crate::platform::local_network_remedy;

/// How many of a game's marks a summary lists in words.
const MARKS_LISTED: usize = 10;

/// Describes a desync: when it happened, which fields differ, and when a check detected it.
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
        Some(tick) if desync.is_of_a_recording => format!(
            ". The game listed no fields that differ on that tick; on tick {tick} the states differ in \
             {fields}. To see which field went wrong first, list the fields on every tick."
        ),
        None if desync.is_of_a_recording => {
            ". The game listed no fields that differ. To name them, call the recorder's `field` on every tick.".into()
        }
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

/// Names the likely kind of bug behind a desync, if the analysis made a guess.
pub fn likely(desync: &Desync) -> Option<String> {
    desync.likely.as_ref().map(|likely| format!("Likely kind: {}, since {}.", likely.kind, likely.why))
}

/// Describes a desync in several lines: the headline, each peer's values for the first `most` fields, and the likely
/// kind of bug.
pub fn desync_with_values(found: &Desync, most: usize) -> Vec<String> {
    let values = found.fields.iter().take(most).filter_map(|field| {
        let values: Vec<_> =
            found.values.get(field)?.iter().map(|(peer, value)| format!("{value} on {peer}")).collect();
        Some(format!("  {field}: {}", values.join(", ")))
    });
    [desync(found)].into_iter().chain(values).chain(likely(found)).collect()
}

/// Says whether a run's figures were simulated or measured, and which parts of a measured run were emulated.
pub fn provenance(summary: &Summary) -> String {
    if summary.source == Source::Simulated {
        return "Simulated in virtual time".into();
    }
    if summary.has_own_netcode() {
        return "Measured in the game's own loop and netcode".into();
    }
    if summary.own_loop.is_some() {
        return "Measured in the game's own loop, with stepgauge's engine as its netcode".into();
    }
    match emulated(summary).join(", ") {
        nothing if nothing.is_empty() => "Measured, with nothing emulated".into(),
        what => format!("Measured, with these emulated: {what}"),
    }
}

/// Lists the parts of a measured run that were emulated.
pub fn emulated(summary: &Summary) -> Vec<&'static str> {
    let any = |has: fn(&PeerSummary) -> bool| summary.peers.iter().any(has);
    let parts = [
        (summary.link_is == LinkIs::Impaired, "link impairment"),
        (any(|peer| peer.pacer_is == PacerIs::Emulated), "a pacer"),
        (any(|peer| !peer.planted.is_empty()), "device traits"),
        (!summary.planted.is_empty(), "events"),
    ];
    parts.iter().filter(|(is, _)| *is).map(|(_, what)| *what).collect()
}

/// Says how a run ended, as a clause such as "it was stopped".
pub fn ending(reason: EndReason) -> &'static str {
    match reason {
        EndReason::Duration => "it ran for its duration",
        EndReason::Stopped => "it was stopped",
        EndReason::PeerLeft => "it is incomplete: a peer left",
        EndReason::Timeout => "it is incomplete: the peers lost touch until the time-out",
        EndReason::Torn => "it is incomplete: the record breaks off",
    }
}

/// Says how the run of `summary` ended, like [`ending`]. A recording of the user's own game has no duration, and stopping
/// is its usual end.
pub fn ending_of(summary: &Summary, reason: EndReason) -> &'static str {
    match reason {
        EndReason::Stopped if summary.own_loop.is_some() => "the recording was closed normally",
        _ => ending(reason),
    }
}

/// Lists the settings on one line, omitting those that the protocol does not use.
pub fn settings(settings: &Settings) -> String {
    let Settings { protocol, interval, check_ticks, drift_control, sends_per_tick, .. } = settings;
    let over = if settings.transport.is_reliable() {
        format!(" over {}", settings.transport)
    } else {
        String::new()
    };
    let margin = settings.margin_in_words();
    let mut text = format!("{protocol}{over}, interval {interval}, {margin}, check every {check_ticks}");
    if protocol.description().rolls_back {
        text += &format!(", window {}", settings.window_ticks);
    }
    if !protocol.description().is_server_paced() {
        text += &format!(", drift control {drift_control}");
    } else if settings.transport.is_reliable() {
        text += &format!(", catch-up {}", settings.catch_up);
    } else {
        text += &format!(", catch-up {}, redundancy {}", settings.catch_up, settings.redundancy);
    }
    if settings.repeats_sends() {
        text += &format!(", sends per tick {sends_per_tick}");
    }
    if settings.datagram_bytes != Settings::default().datagram_bytes {
        text += &format!(", datagrams of up to {} bytes", settings.datagram_bytes);
    }
    if protocol.description().stalls == Stalls::AfterMissedChecks {
        text += &format!(", missed checks {}", settings.missed_checks());
    }
    text
}

/// Lists what a peer's device reported about itself, as labels and values. A value is `None` if it was not reported.
pub fn device(peer: &PeerSummary) -> [(&'static str, Option<String>); 7] {
    let display = peer.conditions.and_then(|conditions| {
        let (low, high) = conditions.min_refresh_hz.zip(conditions.max_refresh_hz)?;
        let range = if low < high { format!(" ({low:.0} to {high:.0})") } else { String::new() };
        let seen = conditions.refresh_hz.map_or(figure::NO_DATA.into(), figure::hz);
        Some(format!("{} / {seen}{range}", conditions.asked_hz.map_or("none".into(), figure::hz)))
    });
    let sleeps = (peer.sleep_late_share.zip(peer.spin_margin_ms))
        .map(|(share, margin_ms)| format!("{:.0}% / {margin_ms:.2} ms", share * 100.0));
    let word = |is: Option<bool>, yes: &str, no: &str| is.map(|is| if is { yes } else { no }.to_owned());
    [
        ("model", peer.model.clone()),
        ("timer resolution", peer.timer_resolution_ms.map(|ms| format!("{ms:.3} ms"))),
        ("sleeps late by / spin", sleeps),
        ("display asked / seen", display),
        (
            "heat, at worst",
            peer.conditions.and_then(|conditions| conditions.thermal).map(|thermal| thermal.to_string()),
        ),
        ("low-power mode", word(peer.conditions.and_then(|conditions| conditions.low_power), "used", "off")),
        ("Wi-Fi lock", word(peer.conditions.and_then(|conditions| conditions.wifi_lock), "held", "not held")),
    ]
}

/// Describes the impairment of a segment's shared link, followed by any changes to individual peers' links.
pub fn links_of(segment: &SegmentSummary) -> String {
    let own = segment.changed_links.iter().map(|(peer, own)| format!("; for {peer}: {own}"));
    link(&segment.link) + &own.collect::<String>()
}

/// Describes what a link does to packets, leaving out the keys that do nothing.
pub fn link(link: &LinkSettings) -> String {
    if link.affects_packets() { link.in_effect().to_string() } else { "no added impairment".into() }
}

/// Describes the settings of a game that recorded itself, which states only a few of them.
pub fn recorded_settings(settings: &Settings) -> String {
    let stated =
        format!("As the game states them: interval {}, {}", settings.interval, settings.margin_in_words());
    if settings.protocol.description().is_server_paced() {
        format!("{stated}, catch-up {}, paced by a server", settings.catch_up)
    } else {
        stated
    }
}

/// Names the game that was run. Returns `None` for the built-in demo.
pub fn game(summary: &Summary) -> Option<String> {
    (summary.game != crate::game::demo::id()).then(|| format!("Game: {}", summary.game))
}

/// Lists the sentences that head a summary: what was run, for how long, and with which settings, link and events.
pub fn facts(summary: &Summary) -> Vec<String> {
    let mut facts = Vec::new();
    let end = summary.end_reason.map_or("it is still running", |reason| ending_of(summary, reason));
    facts.push(format!("{}. {:.1} s; {end}.", provenance(summary), summary.duration_ms / 1e3));
    if let Some(game) = game(summary) {
        facts.push(format!("{game}."));
    }
    facts.push(match summary.has_own_netcode() {
        true => format!("{}.", recorded_settings(&summary.settings)),
        false => format!("Settings: {}.", settings(&summary.settings)),
    });
    if let Some(first) = summary.segments.first()
        && first.link.affects_packets()
    {
        let ways = if first.link.in_effect().both.is_empty() { "" } else { ", each way" };
        facts.push(format!("Added to the link{ways}: {}.", link(&first.link)));
    }
    if !summary.models.is_empty() {
        facts.push(format!("Models: {}.", summary.models.join("; ")));
    }
    if !summary.planted.is_empty() {
        facts.push(format!("Events: {}.", summary.planted.join("; ")));
    }
    facts.extend(summary.marks.iter().take(MARKS_LISTED).map(mark));
    if summary.marks.len() > MARKS_LISTED {
        facts.push(format!("--json has {} more marks.", summary.marks.len() - MARKS_LISTED));
    }
    if summary.warmup_ms > 0.0 {
        facts.push(format!(
            "The first {} s are left out of shares, speed and distributions.",
            summary.warmup_ms / 1e3
        ));
    }
    facts
}

pub fn mark(mark: &Note) -> String {
    format!("Mark at {:.1} s on {}: {}", mark.at_ms / 1e3, mark.peer, mark.text)
}

/// Lists only the warnings about what each peer's record lacks.
pub fn data_caveats(summary: &Summary) -> Vec<String> {
    let has_socket_error = summary.peers.iter().any(|peer| peer.socket_error.is_some());
    summary.peers.iter().flat_map(|peer| peer_caveats(summary, peer, has_socket_error)).collect()
}

/// Whether a segment of the run is judged smooth although its measured figures exceed the limits for smoothness. That
/// happens when stalls, or the catching up after them, carry over from the previous segment.
fn owes_its_figures_to_another(segment: &SegmentSummary) -> bool {
    segment.smooth == Some(true) && segment.peers.iter().any(|peer| peer.measured().strain() > Some(1.0))
}

/// Lists the warnings that go with a summary: data that is missing, and events that the figures do not show.
pub fn caveats(summary: &Summary) -> Vec<String> {
    let socket_error =
        |peer: &PeerSummary| Some(format!("Peer {} {}.", peer.name, peer.socket_error.as_ref()?));
    let mut notes: Vec<_> = summary.peers.iter().filter_map(socket_error).collect();
    // A socket error already explains why no datagram arrived, so no other cause is suggested.
    let has_socket_error = !notes.is_empty();
    let rough = summary.segments.iter().filter(|segment| segment.smooth == Some(false)).count();
    if rough > 0 && summary.smooth == Some(true) && summary.end_reason.is_some() {
        notes.push(format!(
            "That is the run as a whole. Not smooth: {rough} of its {} segments.",
            summary.segments.len()
        ));
    }
    let affected =
        summary.segments.iter().enumerate().filter(|(_, segment)| owes_its_figures_to_another(segment));
    for (index, _) in affected.take(3) {
        notes.push(format!(
            "Segment {} is smooth on its own. Its figures include stalls or catching up that the segment before it \
             caused.",
            index + 1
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
    notes.extend(summary.uneven_switch.clone());
    if summary.own_loop.as_ref().is_some_and(|own| own.by_wall_clocks) {
        notes.push(
            "The peers were lined up by their time of day, so drift is off by as much as those clocks \
             differ. Record host_clock for a bound."
                .into(),
        );
    }
    notes.extend(data_caveats(summary));
    if summary.peers.iter().any(|peer| peer.heard_nothing) && !has_socket_error {
        // A host that lacks the local network permission may accept connections, yet cannot answer a datagram.
        let host = &summary.peers[HOST];
        if let Some(remedy) = local_network_remedy(&host.platform) {
            notes.push(format!("On {}, {remedy}.", host.name));
        }
    }
    notes
}

/// Lists the warnings about the data recorded for one peer, such as dropped events or time that its app spent in the
/// background.
fn peer_caveats(summary: &Summary, peer: &PeerSummary, has_socket_error: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if !peer.has(Field::Ticks) {
        notes.push(format!(
            "The events of {} are not here. `stepgauge merge` adds its capture, and drift.",
            peer.name
        ));
        return notes;
    }
    if summary.own_loop.is_some()
        && peer.stall_share.is_none()
        && peer.hitch_causes.contains_key(&Cause::Pacer)
    {
        notes
            .push(format!("{} marked no stall, so any wait for another peer counts under pacer.", peer.name));
    }
    if peer.background_ms > 0.0 && peer.conditions.is_some() {
        notes.push(format!("{} was in the background for {:.1} s.", peer.name, peer.background_ms / 1e3));
    }
    for (problem, count) in &peer.wrong_calls {
        notes.push(format!(
            "Wrong calls to the recorder were left out on {}, {count} of this kind: {problem}.",
            peer.name
        ));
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
    if peer.heard_nothing && summary.source == Source::Measured && !has_socket_error {
        notes.push(format!(
            "No datagram reached {}. Check that the firewall lets in UDP on the host's port.",
            peer.name
        ));
    }
    notes
}
