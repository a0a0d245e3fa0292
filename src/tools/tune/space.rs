//! Defines what a search tries: the combinations of interval, check cadence and sends per tick, and the profiles that
//! they are run on.

use super::condense::condensed;
use super::work;
use crate::analysis::ticks_for_a_hash;
use crate::engine::link::Recorded;
use crate::formats::profile::{Behaviour, IncidentKind, Profile};
use crate::model::playback::Playback;
use crate::model::settings::{CHECK_TICKS, CatchUp, Change, DELAY_TICKS, Redundancy, Settings};
use crate::model::units::{Exact, Interval, Span};

/// The most sends per tick that are tried.
const MOST_SENDS: u32 = 4;
/// The values of a server's `redundancy` that are tried besides the profile's own.
const REDUNDANCIES: [Redundancy; 2] = [Redundancy::All, Redundancy::Last(3)];
/// The values of `catch_up` that are tried besides the profile's own.
const CATCH_UPS: [CatchUp; 3] = [CatchUp::Smooth, CatchUp::Drain, CatchUp::AtMost(2)];
/// The shortest playing time, after the warm-up, that can be judged. A shorter profile without scripted events is run
/// for `USUAL_RUN` instead.
const SHORTEST_RUN: Span = Span::secs(5);
/// The shortest playing time for which a profile with scripted events keeps its own length. A shorter one is run for
/// `USUAL_RUN` instead.
const SHORTEST_WITH_EVENTS: Span = Span::secs(1);
/// The least playing time to which a long profile is shortened, however costly it then is to simulate.
const SHORTEST_CONDENSED: Span = Span::secs(15);
/// The longest playing time of a simulated run during the search, unless a measured trace is longer. More would add no
/// information.
const LONGEST_TRIAL: Span = Span::secs(120);
/// The length of a run for a profile that gives no duration, or too short a one.
const USUAL_RUN: Span = Span::secs(60);
/// The longest command delay that is tried.
const LONGEST_DELAY: Span = Span::secs(5);
/// A number of ticks between desync checks at which a run can be smooth even if every check causes a hitch.
const RARE_CADENCE: u32 = 500;
/// The share of the playing time that costly desync checks may take, when the search chooses how rare to make them. A
/// smooth run may lose 0.5% of its time to all hitches together.
const TIME_FOR_CHECKS: f64 = 0.004;

/// The most ticks that rollbacks may run again at p95, unless the budget says otherwise.
const USUAL_ROLLBACK_TICKS: u32 = 3;
/// The rate of commands that a player is given where commands matter, if the profile has none.
const USUAL_COMMANDS_PER_SECOND: f64 = 5.0;

/// The search space: the combinations of settings to try, and the profiles to run them on.
pub struct Space {
    /// The user's profile, without the events that change settings and without automatic delay.
    pub profile: Profile,
    /// The profile for the final check of the winning settings. It has the full length, unless that is too costly to
    /// simulate.
    pub whole_profile: Profile,
    /// The profile that the search simulates. It is shortened if the user's profile is long or has many peers.
    pub trial_profile: Profile,
    /// The combinations of tick interval, desync check cadence and packets per tick, for each of which the search finds
    /// a command delay. Earlier ones win ties, so the profile's own interval and cadence come first.
    pub cells: Vec<Settings>,
    /// Sentences that tell the user how the profile was adapted, and what the search cannot test.
    pub notes: Vec<String>,
}

/// Returns the intervals to try by default: the profile's own, 60 Hz, 30 Hz, and one that suits each peer's display.
fn usual_intervals(profile: &Profile) -> Vec<Interval> {
    // How a game's own netcode delivers commands at another tick rate is not known.
    if profile.observed.plays_deliveries() {
        return vec![profile.settings.interval];
    }
    let displays =
        profile.peers.iter().filter(|peer| peer.pacer.follows_a_display()).filter_map(|peer| peer.refresh_hz);
    [profile.settings.interval, Interval::from_hz(60.0), Interval::from_hz(30.0)]
        .into_iter()
        .chain(displays.map(Interval::kept_evenly_at))
        .collect()
}

/// Returns the values of `check_ticks` to try at `interval` besides the profile's own: those that the protocol lists,
/// or else one rare enough to make costly checks affordable.
fn other_cadences(profile: &Profile, interval: Interval) -> Vec<u32> {
    if let Some(cadences) = profile.settings.protocol.description().check_cadences_to_tune {
        return cadences.to_vec();
    }
    let costliest = profile.peers.iter().map(|peer| peer.check_work).max().unwrap_or_default();
    let affordable = (costliest.as_secs() * interval.hz() / TIME_FOR_CHECKS).ceil() as u32;
    let rare = affordable.clamp(RARE_CADENCE, *CHECK_TICKS.end()).max(profile.settings.check_ticks);
    Vec::from_iter((costliest > Span::ZERO).then_some(rare))
}

/// Returns the profile for the final check and the profile for the search, in that order. Neither has planted faults,
/// and both are shortened so that simulating the settings in `cells` stays within the limits on simulation work. Adds
/// sentences to `notes` that tell the user if the final check's length differs from the profile's.
fn profiles_to_run(profile: &Profile, cells: &[Settings], notes: &mut Vec<String>) -> (Profile, Profile) {
    let mut play = profile.duration.unwrap_or(USUAL_RUN) - profile.warmup;
    // Events keep their share of the time only if the run keeps its length.
    if play < SHORTEST_RUN && (profile.events.is_empty() || play < SHORTEST_WITH_EVENTS) {
        play = USUAL_RUN;
        notes.push(format!("Each run is {:.0} s, since the profile is too short to judge.", play.as_secs()));
    }
    let full = Profile { duration: Some(profile.warmup + play), faults: Vec::new(), ..profile.clone() };
    let work_per_second = cells.iter().map(|cell| work::per_second(profile, cell));
    let for_check = work::play_within(work::FOR_ONE_RUN, work_per_second.clone().fold(0.0, f64::max))
        .max(SHORTEST_CONDENSED);
    if play > for_check {
        notes.push(format!(
            "The profile's {:.0} s are condensed to {:.0} s, with its events moved up and shortened in proportion. Run \
             `sim` with these settings to check the full length.",
            play.as_secs(),
            for_check.as_secs()
        ));
    }
    let all_cells = work_per_second.sum::<f64>() * work::RUNS_FOR_A_ROUGH_DELAY as f64;
    let for_search = work::play_within(work::FOR_ROUGH_DELAYS, all_cells)
        .min(LONGEST_TRIAL.max(profile.observed.longest()))
        .clamp(SHORTEST_CONDENSED, for_check);
    (condensed(&full, for_check), condensed(&full, for_search))
}

/// Returns a copy of the profile `given` without anything that changes the settings during a run. Adds sentences to
/// `notes` that tell the user what the search cannot test.
fn with_fixed_settings(given: &Profile, notes: &mut Vec<String>) -> Profile {
    let mut profile = given.clone();
    for event in &mut profile.events {
        event.change = Change { link: event.change.link, ..Change::default() };
    }
    profile.events.retain(|event| event.kind != IncidentKind::Set || event.change.link.is_some());
    if profile.events != given.events {
        notes.push("Events that change the settings are left out.".into());
    }
    if !profile.faults.is_empty() {
        notes.push("Planted faults are left out of the search, since no setting mends them.".into());
    }
    for event in profile.events.iter().filter(|event| event.kind == IncidentKind::Disconnect) {
        notes.push(format!(
            "The profile loses a player ({}), so the settings are not tested with that player from then on.",
            profile.describe(event)
        ));
    }
    profile.settings = profile.settings.with_margin_ticks(profile.settings.margin_ticks());
    if profile.settings.protocol.description().rolls_back {
        prepare_for_rollback(&mut profile, notes);
    }
    profile
}

/// Fills in what a search under rollback cannot do without, and adds sentences to `notes` that say so.
fn prepare_for_rollback(profile: &mut Profile, notes: &mut Vec<String>) {
    if profile.budget.rollback_ticks.is_none() {
        profile.budget.rollback_ticks = Some(USUAL_ROLLBACK_TICKS);
        notes.push(format!(
            "Rollbacks may go back {USUAL_ROLLBACK_TICKS} ticks at p95, which is the default. To allow more or fewer, set \
             budget.rollback_ticks."
        ));
    }
    let players = || profile.peers.iter().chain(profile.population.iter().map(|class| &class.player));
    let has_work = |device: &Behaviour| device.work.is_some();
    let devices = profile.population.iter().flat_map(|class| &class.device);
    if players().all(|player| player.work == Span::ZERO)
        && !profile.observed.devices.values().chain(devices).any(has_work)
    {
        notes.push(
            "A tick is taken to cost nothing, so running ticks again is free. Give each peer its `work`, or tune a run of \
             your game."
                .into(),
        );
    }
    notes.extend(give_commands(profile));
}

/// Gives each player a usual rate of commands, if none has any. Returns a sentence that says so, if it did.
pub fn give_commands(profile: &mut Profile) -> Option<String> {
    let mut players = profile.peers.iter().chain(profile.population.iter().map(|class| &class.player));
    if players.any(|player| player.habits.commands_per_second > 0.0) {
        return None;
    }
    for peer in &mut profile.peers {
        peer.habits.commands_per_second = USUAL_COMMANDS_PER_SECOND;
    }
    Some(format!(
        "No rate of commands is known, and without commands nothing rolls back or crosses. So each player is given \
         {USUAL_COMMANDS_PER_SECOND} a second."
    ))
}

/// Lists the variations of the profile's settings that are tried at every interval and cadence: of the sends per tick
/// or, where a server sets the pace, of its redundancy and the clients' catch-up.
fn variations(profile: &Profile, is_of_a_recording: bool) -> Vec<Settings> {
    let own = profile.settings;
    let is_server_paced = own.protocol.description().is_server_paced();
    // How a recorded game repeats its packets and catches up is part of its netcode, and not a setting.
    if profile.observed.plays_deliveries() || (is_server_paced && is_of_a_recording) {
        vec![own]
    } else if is_server_paced {
        let others = if own.transport.is_reliable() { &[][..] } else { &REDUNDANCIES };
        let with_each_redundancy = |catch_up: CatchUp| {
            [own.redundancy].into_iter().chain(others.iter().copied()).map(move |redundancy| Settings {
                redundancy,
                catch_up,
                ..own
            })
        };
        [own.catch_up].into_iter().chain(CATCH_UPS).flat_map(with_each_redundancy).collect()
    } else if own.repeats_sends() {
        (1..=MOST_SENDS).map(|sends_per_tick| Settings { sends_per_tick, ..own }).collect()
    } else {
        vec![own]
    }
}

/// Lists each distinct combination of settings to try, with the profile's own interval and cadence first. If `intervals` is empty, those from `usual_intervals` are used.
fn cells(profile: &Profile, intervals: &[Interval], is_of_a_recording: bool) -> Vec<Settings> {
    let own = profile.settings;
    let mut intervals = if intervals.is_empty() { usual_intervals(profile) } else { intervals.to_vec() };
    intervals.sort_by_key(|interval| interval.exact() != own.interval.exact());
    let variations = variations(profile, is_of_a_recording);
    let mut cells = Vec::<Settings>::new();
    for interval in intervals {
        for check_ticks in [own.check_ticks].into_iter().chain(other_cadences(profile, interval)) {
            for &variation in &variations {
                let new = Settings { interval, check_ticks, ..variation };
                let is_same = |cell: &Settings| {
                    cell.interval.exact() == interval.exact() && Settings { interval, ..*cell } == new
                };
                if !cells.iter().any(is_same) {
                    cells.push(new);
                }
            }
        }
    }
    cells
}

impl Space {
    pub fn new(given: &Profile, intervals: &[Interval], is_of_a_recording: bool) -> Self {
        let mut notes = Vec::new();
        let profile = with_fixed_settings(given, &mut notes);
        let cells = cells(&profile, intervals, is_of_a_recording);
        let (whole_profile, trial_profile) = profiles_to_run(&profile, &cells, &mut notes);
        let mut space = Self { profile, whole_profile, trial_profile, cells, notes };
        if space.cells.iter().any(|cell| !space.supports(cell)) {
            space.notes.push(
                "Settings that send more packets a second than were measured are shown and not recommended: packets sent \
                 close together are often lost together. To find out, tune a live run that has sends_per_tick = 4."
                    .into(),
            );
        }
        space
    }

    /// Returns the longest command delay to try with the settings `cell`, in ticks: 5 s or a quarter of the run,
    /// whichever is less, but at least 4 ticks.
    pub fn longest_delay(&self, cell: &Settings) -> u32 {
        let longest = LONGEST_DELAY.min(self.whole_profile.duration.unwrap_or_default() / 4);
        ((longest.0 / cell.interval.span().0) as u32).clamp(4, *DELAY_TICKS.end())
    }

    /// Returns the settings `cell` with the given command delay. Their desync checks are made more frequent if the
    /// profile's limit on the time to detect a desync needs that.
    pub fn with_delay(&self, cell: &Settings, delay_ticks: u32) -> Settings {
        let fit = self.profile.budget.desync_detection.map(|budget| {
            let ticks = Exact::from(budget.0).holds(cell.interval.exact());
            ticks
                .saturating_sub(ticks_for_a_hash(&cell.with_margin_ticks(delay_ticks)).into())
                .clamp(1, (*CHECK_TICKS.end()).into()) as u32
        });
        Settings {
            check_ticks: fit.map_or(cell.check_ticks, |fit| fit.min(cell.check_ticks)),
            ..cell.with_margin_ticks(delay_ticks)
        }
    }

    /// Iterates over each link direction that has a trace of packet delays, giving the direction and its trace. It
    /// covers both the links that a run measured and the profile's own link trace.
    pub fn delay_traces(&self) -> impl Iterator<Item = (&Recorded, &Playback)> {
        self.profile
            .recorded_links()
            .flat_map(|link| [&link.to_host, &link.from_host])
            .filter_map(|way| Some((way, way.delays.as_ref()?)))
    }

    /// Whether the settings `cell` send packets clearly more often than the link was sampled when `trace` was recorded.
    pub fn outruns(&self, cell: &Settings, trace: &Playback) -> bool {
        cell.interval.span() / cell.sends_per_tick.into() < trace.period().scaled(0.8)
    }

    /// Whether the measurements can justify recommending the settings `cell`. They cannot if those send several packets
    /// per tick, closer together than the packets that were measured on a lossy or jittery link, since such packets are
    /// often lost together.
    pub fn supports(&self, cell: &Settings) -> bool {
        let could_gain = |way: &Recorded, trace: &Playback| {
            let spread =
                trace.percentile(99).zip(trace.percentile(1)).map_or(Span::ZERO, |(high, low)| high - low);
            way.loss_share() > 0.001 || spread > cell.interval.span() / 4
        };
        cell.sends_per_tick == 1
            || !cell.repeats_sends()
            || !self.delay_traces().any(|(way, trace)| self.outruns(cell, trace) && could_gain(way, trace))
    }
}
