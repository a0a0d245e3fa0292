//! The vertical lines that mark events, such as a desync or a new segment, on the plots over time.

use super::tone::Tone;
use crate::analysis::{Analysis, Mark, Segment};
use crate::model::settings::{Impairment, LinkSettings};
use crate::model::units::text::{printable, shortened};
use crate::model::units::{PeerId, Time};
use std::ops::Range;

/// Selects the events to mark on a chart of the time `range`, in seconds. The range is divided into `columns` equal
/// parts, and only the first event in each is kept, except that every desync, jam and deadlock is kept.
pub fn marks(analysis: &Analysis, range: Range<f64>, columns: usize) -> impl Iterator<Item = (Time, Mark)> {
    let mut taken = vec![false; columns + 1];
    analysis.marks().filter(move |(time, mark)| {
        let place = (time.as_secs() - range.start) / (range.end - range.start);
        let is_finding = matches!(mark, Mark::Desync | Mark::Jam { .. } | Mark::Deadlock { .. });
        (0.0..=1.0).contains(&place)
            && (!std::mem::replace(&mut taken[(place * columns as f64) as usize], true) || is_finding)
    })
}

/// Says what differs between the segment at `index` and the one before it, as in "delay 5 → 2".
fn what_changed(analysis: &Analysis, index: usize) -> String {
    type Setting = (&'static str, fn(&Segment) -> String);
    let margin = analysis.header().profile.settings.margin_setting().short_name();
    let settings: [Setting; 8] = [
        ("interval", |segment| segment.settings.interval.to_string()),
        (margin, |segment| segment.settings.margin_value_in_words()),
        ("redundancy", |segment| segment.settings.redundancy.to_string()),
        ("catch-up", |segment| segment.settings.catch_up.to_string()),
        ("check", |segment| segment.settings.check_ticks.to_string()),
        ("drift control", |segment| segment.settings.drift_control.to_string()),
        ("sends", |segment| segment.settings.sends_per_tick.to_string()),
        ("datagram", |segment| format!("{} bytes", segment.settings.datagram_bytes)),
    ];
    let [before, after] = [index - 1, index].map(|index| &analysis.segments()[index]);
    let changed = settings.iter().filter(|(_, value)| value(before) != value(after));
    let mut changes: Vec<_> =
        changed.map(|(name, value)| format!("{name} {} → {}", value(before), value(after))).collect();
    changes.extend(link_changes(&before.link, &after.link));
    if changes.is_empty() { format!("segment {}", index + 1) } else { changes.join(", ") }
}

/// Says what differs between two settings of a link, as in "jitter 0 ms → 30 ms" or "loss up 0% → 2%".
pub fn link_changes(before: &LinkSettings, after: &LinkSettings) -> Vec<String> {
    type Key = (&'static str, fn(&Impairment) -> String);
    let keys: [Key; 9] = [
        ("added delay", |link| format!("{} ms", link.delay().as_ms())),
        ("jitter", |link| format!("{} ms", link.jitter().as_ms())),
        ("loss", |link| link.loss().to_string()),
        ("burst", |link| link.burst.map_or("none".into(), |burst| burst.to_string())),
        ("duplicates", |link| link.duplicates.unwrap_or_default().to_string()),
        ("rate", |link| link.rate().to_string()),
        ("queue", |link| format!("{} ms", link.queue().as_ms())),
        ("hold", |link| link.hold().to_string()),
        ("MTU", |link| link.in_effect().mtu.map_or("none".into(), |mtu| mtu.to_string())),
    ];
    let mut changes = Vec::new();
    for (name, value) in keys {
        let change = |way: fn(&LinkSettings) -> Impairment| {
            let (old, new) = (value(&way(before)), value(&way(after)));
            (old != new).then(|| format!("{old} → {new}"))
        };
        let (up, down) = (change(LinkSettings::way_up), change(LinkSettings::way_down));
        if up == down {
            changes.extend(up.map(|both| format!("{name} {both}")));
        } else {
            changes.extend(up.map(|up| format!("{name} up {up}")));
            changes.extend(down.map(|down| format!("{name} down {down}")));
        }
    }
    changes
}

/// Returns the label for an event that is marked on a chart, and the tone that decides its colour.
pub fn mark_words(analysis: &Analysis, mark: Mark) -> (String, Tone) {
    let name = |peer: PeerId| printable(&analysis.header().profile.peers[peer].name);
    match mark {
        Mark::Segment(index) => (what_changed(analysis, index), Tone::Plain),
        Mark::Pause { peer } => (format!("{} pauses", name(peer)), Tone::Warning),
        Mark::Resume { peer } => (format!("{} resumes", name(peer)), Tone::Good),
        Mark::Left { peer } => (format!("{} has left", name(peer)), Tone::Warning),
        Mark::Rejoined { peer } => (format!("{} rejoins", name(peer)), Tone::Good),
        Mark::Jam { peer } => (format!("{} jams", name(peer)), Tone::Bad),
        Mark::Deadlock { peer } => (format!("{} deadlocks", name(peer)), Tone::Bad),
        Mark::Background { peer } => (format!("{} in the background", name(peer)), Tone::Warning),
        Mark::Display { peer, hz } => (format!("{}'s display at {hz:.0} Hz", name(peer)), Tone::Plain),
        Mark::Heat { peer, thermal } => (format!("{}'s heat {thermal}", name(peer)), Tone::Warning),
        Mark::Note { peer, index } => (
            format!("{}: {}", name(peer), printable(&shortened(analysis.note(peer, index), 40))),
            Tone::Plain,
        ),
        Mark::Desync => ("desync".into(), Tone::Bad),
    }
}
