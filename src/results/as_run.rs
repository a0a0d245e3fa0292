//! The profile that gives a run again: with what the sliders did, or cut down to one segment.

use crate::analysis::{Analysis, Segment};
use crate::link::Ends;
use crate::profile::{Incident, IncidentKind, Profile};
use crate::settings::{Change, Protocol, Settings};
use crate::units::{Span, Time};
use std::ops::Range;

/// Within the range of a profile's times.
fn whole_millis(span: Span) -> Span {
    Span::millis((span.clamp(Span::ZERO, Span::YEAR).0 + 500_000) / 1_000_000)
}

fn resolved(analysis: &Analysis, segment: Option<usize>, duration: Span) -> Profile {
    let mut profile = analysis.profile_on_its_devices(segment);
    profile.duration =
        Some(if duration < Span::millis(1) { duration.max(Span::micros(1)) } else { whole_millis(duration) });
    profile
}

/// `sliders` are the changes that people made, each with the time at which it was asked for.
pub fn whole(analysis: &Analysis, duration: Span, sliders: &[(Time, Change)]) -> Profile {
    let mut profile = resolved(analysis, None, duration);
    let protocol = profile.settings.protocol;
    let event = |&(time, change): &(Time, Change)| {
        let drift_control = change.drift_control.filter(|&control| protocol.has(control));
        let auto_delay = change.auto_delay.filter(|&auto| auto && protocol == Protocol::Strict);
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

pub fn segment(analysis: &Analysis, index: usize, during: Range<Time>) -> Profile {
    let Segment { from_tick, settings, link, .. } = analysis.segments()[index];
    let (mut profile, from) = (
        resolved(analysis, Some(index), during.end - during.start),
        whole_millis(during.start.since_start()),
    );
    (profile.settings, profile.link) = (Settings { auto_delay: false, ..settings }, link);
    profile.warmup = (profile.warmup - from).max(Span::ZERO);
    let mut events = std::mem::take(&mut profile.events);
    events.sort_by_key(|event| event.at);
    for event in events {
        let (struck, link) = (event.during(), event.change.link);
        if event.kind != IncidentKind::Set && struck.start < during.end && struck.end > during.start {
            let at = (event.at - from).max(Span::ZERO);
            profile.events.push(Incident {
                at,
                span: event.span.map(|span| event.at + span - from - at),
                ..event
            });
        } else if let Some((peer, link)) =
            event.peer.zip(link).filter(|_| event.at <= from + settings.interval.span() * 2)
        {
            let ends = &mut profile.peers[peer].ends;
            *ends = Ends { up: link.over(ends.up), down: link.over(ends.down) };
        }
    }
    let shift = |tick: &mut u64| tick.checked_sub(from_tick).map(|shifted| *tick = shifted).is_some();
    profile.faults.retain_mut(|fault| shift(&mut fault.tick));
    for player in &mut profile.peers {
        player.habits.commands_at.retain_mut(shift);
        player.start = (player.start - from).max(Span::ZERO);
    }
    profile
}
