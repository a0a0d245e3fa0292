//! What is searched: the combinations of interval, cadence and sends, and the profile that each is run on.

use crate::link::Recorded;
use crate::profile::{IncidentKind, Profile};
use crate::settings::{CHECK_TICKS, Change, DELAY_TICKS, Protocol, Settings};
use crate::trace::Trace;
use crate::units::{Interval, Span};

const MOST_SENDS: u32 = 4;
/// A run is the profile's length if that is in here. Shorter says too little, and longer says no more.
const RUN: std::ops::RangeInclusive<Span> = Span::secs(5)..=Span::secs(120);
const USUAL_RUN: Span = Span::secs(60);
const LONGEST_DELAY: Span = Span::secs(5);
const CLASSIC_CADENCES: [u32; 6] = [1, 2, 4, 7, 12, 20];
/// So rare that a costly check cannot by itself make a run rough.
const RARE_CADENCE: u32 = 500;

pub struct Space {
    /// As it was given, less the events that change settings.
    pub profile: Profile,
    pub trial_profile: Profile,
    /// Each is to have its delay found. The order breaks ties: the profile's own values come first.
    pub cells: Vec<Settings>,
    pub notes: Vec<String>,
}

/// The profile's own, the two common rates, and those that a peer's display keeps evenly.
fn usual_intervals(profile: &Profile) -> Vec<Interval> {
    let displays =
        profile.peers.iter().filter(|peer| peer.pacer.follows_a_display()).filter_map(|peer| peer.refresh_hz);
    [profile.settings.interval, Interval::from_hz(60.0), Interval::from_hz(30.0)]
        .into_iter()
        .chain(displays.map(Interval::kept_evenly_at))
        .collect()
}

impl Space {
    pub fn new(given: &Profile, intervals: &[Interval]) -> Self {
        let (mut profile, mut notes) = (given.clone(), Vec::new());
        profile
            .events
            .iter_mut()
            .for_each(|event| event.change = Change { link: event.change.link, ..Change::default() });
        profile.events.retain(|event| event.kind != IncidentKind::Set || event.change.link.is_some());
        notes.extend(
            (profile.events != given.events).then(|| "Events that change the settings are left out.".into()),
        );
        notes.extend(
            (!profile.faults.is_empty())
                .then(|| "Planted faults are left out of the search, since no setting mends them.".into()),
        );
        profile.settings.auto_delay = false;

        let length = profile.duration.unwrap_or(USUAL_RUN) - profile.warmup;
        let last_event = profile
            .events
            .iter()
            .map(|event| event.at + event.span.unwrap_or_default())
            .max()
            .unwrap_or_default();
        let longest =
            (*RUN.end()).max(profile.observed.longest()).max(last_event + Span::secs(10) - profile.warmup);
        let run = if length < *RUN.start() { USUAL_RUN } else { length.min(longest) };
        notes.extend(
            (run != length).then(|| format!("Each run is {:.0} s, not the profile's length.", run.as_secs())),
        );
        let trial_profile =
            Profile { duration: Some(profile.warmup + run), faults: Vec::new(), ..profile.clone() };

        let own = profile.settings;
        let mut intervals = if intervals.is_empty() { usual_intervals(&profile) } else { intervals.to_vec() };
        intervals.sort_by_key(|interval| interval.exact() != own.interval.exact());
        let (sends, cadences) = match own.protocol {
            Protocol::Classic => (own.sends_per_tick..=own.sends_per_tick, CLASSIC_CADENCES.to_vec()),
            Protocol::Strict => {
                let is_costly = profile.peers.iter().any(|peer| peer.check_work > Span::ZERO);
                (1..=MOST_SENDS, Vec::from_iter(is_costly.then_some(RARE_CADENCE.max(own.check_ticks))))
            }
        };
        let mut cells = Vec::<Settings>::new();
        for interval in intervals {
            for (check_ticks, sends_per_tick) in [own.check_ticks]
                .iter()
                .chain(&cadences)
                .flat_map(|&check| sends.clone().map(move |sends| (check, sends)))
            {
                let is_same = |cell: &Settings| {
                    (cell.interval.exact(), cell.check_ticks, cell.sends_per_tick)
                        == (interval.exact(), check_ticks, sends_per_tick)
                };
                cells.extend((!cells.iter().any(is_same)).then_some(Settings {
                    interval,
                    check_ticks,
                    sends_per_tick,
                    ..own
                }));
            }
        }
        let mut space = Self { profile, trial_profile, cells, notes };
        if space.cells.iter().any(|cell| !space.supports(cell)) {
            space.notes.push(
                "Settings that send more packets a second than were measured are shown and not recommended: packets close \
                 together may share their fate. To find out, tune a live run that has sends_per_tick = 4."
                    .into(),
            );
        }
        space
    }

    pub fn longest_delay(&self, cell: &Settings) -> u32 {
        let longest = LONGEST_DELAY.min(self.trial_profile.duration.unwrap_or_default() / 4);
        ((longest.0 / cell.interval.span().0) as u32).clamp(4, *DELAY_TICKS.end())
    }

    /// `cell` with this delay, and with its checks close enough for the budget if they can be.
    pub fn with_delay(&self, cell: &Settings, delay_ticks: u32) -> Settings {
        let fit = self.profile.budget.desync_detection.map(|budget| {
            let ticks = crate::units::Exact::from(budget.0).holds(cell.interval.exact());
            ticks.saturating_sub(u64::from(delay_ticks) + 1).clamp(1, (*CHECK_TICKS.end()).into()) as u32
        });
        Settings {
            delay_ticks,
            check_ticks: fit.map_or(cell.check_ticks, |fit| fit.min(cell.check_ticks)),
            ..*cell
        }
    }

    /// The recorded delays of every direction, observed or added.
    pub fn delay_traces(&self) -> impl Iterator<Item = (&Recorded, &Trace)> {
        let links = self.profile.observed.links.values().chain(&self.profile.trace);
        links
            .flat_map(|link| [&link.to_host, &link.from_host])
            .filter_map(|way| Some((way, way.delays.as_ref()?)))
    }

    /// Whether it sends faster than a recorded link was probed.
    pub fn outruns(&self, cell: &Settings, trace: &Trace) -> bool {
        cell.interval.span() / cell.sends_per_tick.into() < trace.period().scaled(0.8)
    }

    /// False if its extra sends would be a bet on how a real link treats packets that are close together.
    pub fn supports(&self, cell: &Settings) -> bool {
        let could_gain = |way: &Recorded, trace: &Trace| {
            let spread =
                trace.percentile(99).zip(trace.percentile(1)).map_or(Span::ZERO, |(high, low)| high - low);
            way.loss_share() > 0.001 || spread > cell.interval.span() / 4
        };
        cell.sends_per_tick == 1
            || cell.protocol == Protocol::Classic
            || !self.delay_traces().any(|(way, trace)| self.outruns(cell, trace) && could_gain(way, trace))
    }
}
