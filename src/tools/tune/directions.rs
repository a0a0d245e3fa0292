//! Builds the worst cases for a link of which only round trips are known.
//!
//! A ping log cannot say which direction delayed a packet, so the profile stores half of each round trip for each. But
//! one slow direction is enough to stall a game. So the runs of a search alternate: in each, one direction gets all of
//! the loss and all of the delay beyond the quickest round trip, and the other gets none.

use crate::engine::link::{LinkRecording, Recorded};
use crate::formats::profile::Profile;
use crate::model::playback::Playback;
use crate::model::units::{Share, Span};

fn links(profile: &mut Profile) -> impl Iterator<Item = &mut LinkRecording> {
    let of_classes = profile.population.iter_mut().flat_map(|class| &mut class.trace);
    profile.trace.iter_mut().chain(profile.observed.links.values_mut()).chain(of_classes)
}

/// Splits a link that was made from round trips into a worse direction, with all of the jitter and loss, and a steady
/// one. Returns `None` if the directions were measured separately, or the link never varies.
fn split(link: &LinkRecording) -> Option<[Recorded; 2]> {
    // Directions that were measured separately never match in every packet, so equal traces are halved round trips.
    let halves = link.to_host.delays.as_ref().filter(|_| link.to_host.delays == link.from_host.delays)?;
    let quickest = halves.values().flatten().min()?;
    let varies = halves.values().any(|half| half != Some(quickest)) || link.to_host.loss.is_some();
    if !varies {
        return None;
    }
    let step = Span::micros(10);
    let with_all_excess = halves.values().map(|half| half.map(|half| half * 2 - quickest));
    let kept = |way: &Recorded| 1.0 - way.loss.unwrap_or_default().fraction();
    let lost = 1.0 - kept(&link.to_host) * kept(&link.from_host);
    let worse = Recorded {
        loss: (lost > 0.0).then(|| Share::from_percent(lost * 100.0)),
        delays: Playback::new(halves.length(), step, with_all_excess),
        chances: None,
    };
    let better = Recorded {
        loss: None,
        delays: Playback::new(halves.length(), step, [Some(quickest)]),
        chances: None,
    };
    Some([worse, better])
}

/// Whether the profile has a varying link of which only round trips are known.
pub fn has_round_trips_only(profile: &Profile) -> bool {
    profile.recorded_links().any(|link| split(link).is_some())
}

/// Returns variants of `profile` for the runs of a search to use in turn. Where only a link's round trips are known,
/// each variant puts all of its jitter and loss in one direction. If every link's directions were measured separately,
/// the result is `profile` alone.
pub fn worst_cases(profile: &Profile) -> Vec<Profile> {
    if !has_round_trips_only(profile) {
        return vec![profile.clone()];
    }
    // A command goes up one joiner's link and down another's. So even and odd links choose their worse direction
    // independently, by one bit of `turn` each.
    let case = |turn: usize| {
        let mut case = profile.clone();
        for (index, link) in links(&mut case).enumerate() {
            let Some([worse, better]) = split(link) else { continue };
            let (up, down) = if turn >> (index % 2) & 1 == 0 { (worse, better) } else { (better, worse) };
            link.to_host = Recorded { chances: link.to_host.chances.take(), ..up };
            link.from_host = Recorded { chances: link.from_host.chances.take(), ..down };
        }
        case
    };
    (0..4).map(case).collect()
}
