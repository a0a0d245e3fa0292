//! Makes the profile that repeats a run: either the whole run with the changes that people made, or one segment.

use crate::analysis::{Analysis, PeerSummary, Quantity, Segment};
use crate::formats::profile::{Incident, IncidentKind, Profile};
use crate::model::settings::{Change, Settings};
use crate::model::units::{Span, Tick, Time};
use std::ops::Range;

/// The highest rate of commands that a profile accepts.
const MOST_COMMANDS_PER_SECOND: f64 = 10_000.0;

/// Rounds a span to whole milliseconds, within the range of times that a profile accepts.
fn whole_millis(span: Span) -> Span {
    Span::millis((span.clamp(Span::ZERO, Span::YEAR).0 + 500_000) / 1_000_000)
}

/// Returns the run's profile with its duration set to `duration`, and with the refresh rates and timer resolutions that
/// the real devices had during `segment`, or during the whole run if that is `None`.
fn with_real_devices(analysis: &Analysis, segment: Option<usize>, duration: Span) -> Profile {
    let mut profile = analysis.profile_on_its_devices(segment);
    profile.settings.protocol = analysis.protocol();
    profile.duration =
        Some(if duration < Span::millis(1) { duration.max(Span::micros(1)) } else { whole_millis(duration) });
    profile
}

/// The profile that repeats a whole run. `sliders` are the changes that people made during it, each with the time at
/// which it was asked for, and they become events of the profile.
pub fn whole(analysis: &Analysis, duration: Span, sliders: &[(Time, Change)]) -> Profile {
    let mut profile = with_real_devices(analysis, None, duration);
    let protocol = profile.settings.protocol;
    let event = |&(time, change): &(Time, Change)| {
        let drift_control =
            change.drift_control.filter(|&control| protocol.description().has_drift_control(control));
        let auto_delay = change.auto_delay.filter(|&auto| auto && protocol.description().has_auto_delay);
        let change =
            Change { drift_control, auto_delay, link: change.link.filter(|link| !link.is_empty()), ..change };
        let at = whole_millis(time.since_start());
        (change != Change::default()).then_some(Incident {
            kind: IncidentKind::Set,
            at,
            span: None,
            peer: None,
            change,
        })
    };
    profile.events.extend(sliders.iter().filter_map(event));
    profile
}

/// The profile that repeats only the segment numbered `index`, which lasted for `during`. Events, faults and commands
/// are moved so that the segment begins at time 0 and tick 0.
pub fn segment(analysis: &Analysis, index: usize, during: Range<Time>) -> Profile {
    let Segment { from_tick, settings, link, .. } = analysis.segments()[index];
    let mut profile = with_real_devices(analysis, Some(index), during.end - during.start);
    let from = whole_millis(during.start.since_start());
    profile.settings = Settings { auto_delay: false, protocol: analysis.protocol(), ..settings };
    profile.link = link;
    profile.warmup = (profile.warmup - from).max(Span::ZERO);
    let mut events = std::mem::take(&mut profile.events);
    events.sort_by_key(|event| event.at);
    for event in events {
        let active = event.during();
        if event.kind != IncidentKind::Set && active.start < during.end && active.end > during.start {
            let at = (event.at - from).max(Span::ZERO);
            profile.events.push(Incident {
                at,
                span: event.span.map(|span| event.at + span - from - at),
                ..event
            });
        } else if let Some((peer, link)) =
            event.peer.zip(event.change.link).filter(|_| event.at <= from + settings.interval.span() * 2)
        {
            // An earlier change to one peer's link still holds, so it becomes part of that peer's own link.
            let ends = &mut profile.peers[peer].ends;
            *ends = ends.changed_by(&link);
        }
    }
    // Counts a tick from the start of the segment. Returns false for a tick before the segment.
    let shift = |tick: &mut Tick| {
        let Some(shifted) = tick.checked_sub(from_tick.0) else { return false };
        *tick = shifted;
        true
    };
    profile.faults.retain_mut(|fault| shift(&mut fault.tick));
    for player in &mut profile.peers {
        player.habits.commands_at.retain_mut(shift);
        player.start = (player.start - from).max(Span::ZERO);
    }
    profile
}

/// Sets each bot's rate of commands in `profile` to the number of commands that were measured for that peer in `peers`,
/// divided by the profile's duration. This is for a game that recorded itself, which states no such rate.
pub fn issue_commands_as_recorded(profile: &mut Profile, peers: &[PeerSummary]) {
    let seconds = profile.duration.unwrap_or_default().as_secs();
    for (player, peer) in profile.peers.iter_mut().zip(peers) {
        let timed = peer
            .stats(Quantity::CommandLatency)
            .or(peer.stats(Quantity::CommandRoundTrip))
            .map_or(0, |stats| stats.count);
        player.habits.commands_per_second =
            ((timed as f64 / seconds * 1e3).round() / 1e3).min(MOST_COMMANDS_PER_SECOND);
    }
}
