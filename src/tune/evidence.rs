//! How far the data behind a profile carries a recommendation.

use super::Lack;
use super::search::{Cell, Found};
use super::space::Space;
use super::trial::{Bench, Progress};
use crate::profile::Profile;
use crate::settings::{Protocol, Settings};
use crate::units::Span;

/// Smooth allows one hitch in 200 gaps, and fewer packets than this could hardly show one.
const FEWEST_PACKETS: usize = 300;
const SHORTEST: Span = Span::secs(6);
/// From here on, halves that disagree say that the link varies, and not that too little of it was seen.
const AMPLE: Span = Span::secs(50);

/// Every seed plays the same traces, so new seeds do not test them. Their two halves test each other.
pub fn halves(space: &Space, found: &Found, progress: &Progress) -> Option<[Option<u32>; 2]> {
    let profile = &space.trial_profile;
    if profile.observed.links.is_empty() || !found.check.is_smooth() {
        return None;
    }
    progress.expect_more(24);
    let need = |part| {
        let bench =
            Bench::new(Profile { observed: profile.observed.part(part), ..profile.clone() }, progress);
        Cell::find((&bench, space), found.check.settings)
            .filter(|cell| cell.is_smooth)
            .map(|cell| cell.best().settings.delay_ticks)
    };
    Some(rayon::join(|| need(0.0..0.5), || need(0.5..1.0)).into())
}

pub fn lack(profile: &Profile, halves: Option<[Option<u32>; 2]>, settings: Settings) -> Option<Lack> {
    let lack = |why: String, seen: Span, needed: Span| Lack {
        why,
        seen_seconds: seen.as_secs(),
        needed_seconds: needed.as_secs().ceil(),
    };
    let links = profile.observed.links.values().chain(&profile.trace);
    let traces =
        links.flat_map(|link| [&link.to_host, &link.from_host]).filter_map(|way| way.delays.as_ref());
    // Classic sends too few messages to be held to a count.
    let sparsest =
        traces.filter(|_| settings.protocol == Protocol::Strict).min_by_key(|trace| trace.values().len());
    if let Some(trace) = sparsest.filter(|trace| trace.values().len() < FEWEST_PACKETS) {
        let why = format!(
            "only {} packets were seen each way, and it takes {FEWEST_PACKETS}",
            trace.values().len()
        );
        return Some(lack(
            why,
            trace.length(),
            (trace.period() * FEWEST_PACKETS as i64).max(SHORTEST) + Span::secs(1),
        ));
    }
    let seen = profile.observed.seen?;
    if seen < SHORTEST {
        return Some(lack(
            format!("the run was only {:.1} s long", seen.as_secs()),
            seen,
            SHORTEST + Span::secs(1),
        ));
    }
    let [first, second] = halves?;
    let (first, second) = first.zip(second)?;
    (seen < AMPLE && first.abs_diff(second) > first.min(second).max(3)).then(|| {
        let why = format!(
            "its first half needs a delay of {first} and its second {second}, so a rare event decides"
        );
        lack(why, seen, (seen * 3).max(Span::secs(60)))
    })
}

/// What these settings do that the measured run did not.
pub fn beyond_the_data(space: &Space, settings: Settings) -> Vec<String> {
    let (observed, own) = (&space.profile.observed, space.profile.settings.interval);
    let outrun = space
        .delay_traces()
        .map(|each| each.1)
        .find(|trace| settings.protocol == Protocol::Strict && space.outruns(&settings, trace));
    let rate = outrun.map(|trace| {
        let (sent, seen) =
            (settings.interval.hz() * f64::from(settings.sends_per_tick), 1.0 / trace.period().as_secs());
        format!("It sends {sent:.0} packets a second, and the link was measured at {seen:.0}.")
    });
    let interval = (observed.devices.values().any(|device| device.late.is_some() || device.work.is_some())
        && settings.interval.exact() != own.exact())
    .then(|| format!("The devices were measured at {own}, not at {}.", settings.interval));
    rate.into_iter().chain(interval).collect()
}

pub fn extrapolated(space: &Space, settings: Settings) -> Vec<String> {
    let (mut found, observed) = (beyond_the_data(space, settings), &space.profile.observed);
    found.extend(observed.seen.filter(|_| observed.has_models()).map(|seen| {
        let (seen, kept) = (seen.as_secs(), observed.longest().as_secs());
        let part = if kept < seen * 0.9 {
            format!("{kept:.0} s of the {seen:.0} s")
        } else {
            format!("{seen:.0} s")
        };
        format!("It rests on {part} that were observed, and knows nothing that is rarer than that.")
    }));
    found
}
