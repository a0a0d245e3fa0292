//! Judges whether the measurements behind a profile are enough to support a recommendation.

use super::bench::Bench;
use super::calibration::Omission;
use super::cell::Cell;
use super::progress::{Cancelled, Progress};
use super::space::Space;
use super::{directions, work};
use crate::analysis::Quantity;
use crate::analysis::timing_profile::TimingProfile;
use crate::formats::profile::Profile;
use crate::model::settings::{Settings, named};
use crate::model::units::Span;
use serde::Serialize;

named!(
    /// The kinds of reason for an inconclusive tuning.
    InconclusiveKind {
        /// Too little was measured.
        Data = "data",
        /// The simulation does not reproduce the run that was measured.
        Model = "model",
        /// The search was cancelled.
        Stopped = "stopped",
    }
);

/// The reason why a tuning is inconclusive, and its remedy.
#[derive(Clone, Debug, Serialize)]
pub struct InconclusiveReason {
    pub kind: InconclusiveKind,
    pub why: String,
    /// What the user can do to get a conclusive result.
    pub remedy: String,
    /// How long the measurement was.
    pub seen_seconds: f64,
    /// How long a measurement is needed. It equals `seen_seconds` if measuring for longer would not help.
    pub needed_seconds: f64,
}

impl InconclusiveReason {
    fn of_data(why: String, seen: Span, needed: Span) -> Self {
        let needed_seconds = needed.as_secs().ceil();
        let or_else =
            if needed_seconds < 60.0 { "; a minute is better" } else { ", or with more packets a second" };
        let remedy = format!("Measure for at least {needed_seconds:.0} s{or_else}.");
        Self { kind: InconclusiveKind::Data, why, remedy, seen_seconds: seen.as_secs(), needed_seconds }
    }

    fn other(kind: InconclusiveKind, why: &str, remedy: &str, profile: &Profile) -> Self {
        let seen_seconds = profile.observed.seen.unwrap_or_default().as_secs();
        Self { kind, why: why.into(), remedy: remedy.into(), seen_seconds, needed_seconds: seen_seconds }
    }

    pub(super) fn stopped(profile: &Profile) -> Self {
        let remedy = "Let it run to its end, or give fewer --intervals.";
        Self::other(
            InconclusiveKind::Stopped,
            "the search was stopped before its answer was checked",
            remedy,
            profile,
        )
    }

    pub(super) fn of_model(omission: Omission, profile: &Profile) -> Self {
        let (why, remedy) = match omission {
            Omission::Netcode => (
                "the model lacks this game's netcode. The simulated protocol resends every command on every tick, and \
                 the recording shows neither lost packets nor when the game resends",
                RECORD_DELIVERIES,
            ),
            Omission::Waiting => (
                "the game lost more time to late commands than a simulation of the same delivery times does",
                "Record it again at a longer delay, where it seldom stalls, and call commands_arrived at the point where \
                 the commands become usable.",
            ),
            Omission::Link => (
                "the model lacks some of what the link did to the run",
                "Measure again for one to five minutes, so that every packet is kept, and tune the capture itself \
                 and not a timing profile. If the link changed during the run, tune one --segment.",
            ),
            Omission::Devices => (
                "the model lacks what the devices did to the run, such as long frames, freezes or a display's real rate",
                "Record a frame log of the device with PresentMon or MangoHud, and add it with --device NAME=FILE to a \
                 profile of the link. A game that records itself should also time each tick's work.",
            ),
        };
        Self::other(InconclusiveKind::Model, why, remedy, profile)
    }
}

/// The remedy for a recorded game whose own netcode the simulation cannot predict.
const RECORD_DELIVERIES: &str = "Add the recorder's calls commands_sent and commands_arrived for every tick on every \
    player, and record again. A server calls only the first, and its clients only the second.";

/// The fewest packets that a link trace must hold to support a recommendation. A smooth run may have one hitch in 200
/// ticks, and a shorter trace could hardly show so rare an event.
const FEWEST_PACKETS: usize = 300;
/// The shortest measurement that can support a recommendation.
const SHORTEST: Span = Span::secs(6);
/// The length of measurement that counts as ample. If the two halves of a measurement this long need very different
/// command delays, that means that the link varies, and not that too little was measured.
const AMPLE: Span = Span::secs(50);

/// Finds the command delay, in ticks, that `settings` need on the first half and on the second half of the measured
/// link traces. A half that no delay makes smooth gives `None`, and the whole result is `None` without such traces.
/// Every seed plays the same traces, so only comparing their halves shows whether they are long enough.
pub fn halves(
    space: &Space,
    settings: Settings,
    progress: &Progress,
) -> Result<Option<[Option<u32>; 2]>, Cancelled> {
    let profile = &space.trial_profile;
    if profile.observed.links.is_empty() {
        return Ok(None);
    }
    progress.expect_more(2 * work::RUNS_FOR_A_ROUGH_DELAY);
    let need = |part| {
        let bench =
            Bench::new(&Profile { observed: profile.observed.part(part), ..profile.clone() }, progress);
        let mut cell = Cell::new(&bench, space, settings);
        cell.estimate_delay()?;
        Ok(cell.is_smooth().then(|| cell.best().settings.margin_ticks()))
    };
    let (first, second) = rayon::join(|| need(0.0..0.5), || need(0.5..1.0));
    Ok(Some([first?, second?]))
}

/// Finds the command delay, in ticks, that would be enough if each direction of a link took half of every round trip.
/// Returns `None` if the directions were measured separately, or if no delay gives smooth play.
pub fn even_split(space: &Space, settings: Settings, progress: &Progress) -> Result<Option<u32>, Cancelled> {
    if !directions::has_round_trips_only(&space.trial_profile) {
        return Ok(None);
    }
    progress.expect_more(3 * work::RUNS_FOR_A_ROUGH_DELAY);
    Cell::new(&Bench::with_even_split(&space.trial_profile, progress), space, settings).find_confirmed_delay()
}

/// Returns a reason to doubt advice that shortens a recorded game's delay, if the recording does not show how long
/// commands took to arrive. A smooth run alone says nothing about a shorter delay.
pub fn untimed_deliveries(run: &TimingProfile, advice: Settings) -> Option<InconclusiveReason> {
    // A command's round trip says nothing of how steadily a server's ticks arrive.
    let has_timed_commands = !advice.protocol.description().is_server_paced()
        && run.results.peers.iter().any(|peer| peer.distributions.contains_key(&Quantity::CommandRoundTrip));
    let is_timed = run.profile.observed.plays_deliveries() || has_timed_commands;
    let is_shorter = advice.margin() < run.profile.settings.margin();
    let why = format!(
        "the advice would be a shorter {} than the game ran at, and the recording does not show how long its commands took \
         to arrive",
        advice.margin_setting().short_name()
    );
    (run.results.is_of_a_recording() && !is_timed && is_shorter)
        .then(|| InconclusiveReason::other(InconclusiveKind::Model, &why, RECORD_DELIVERIES, &run.profile))
}

/// Returns a reason to doubt `advice` for another transport or protocol than the measured run had, if that run hid the
/// link's loss.
pub fn another_transport(run: &TimingProfile, advice: Settings) -> Option<InconclusiveReason> {
    let Profile { settings, observed, .. } = &run.profile;
    let is_another = advice.transport != settings.transport;
    let why = if observed.plays_deliveries() && (is_another || advice.protocol != settings.protocol) {
        "the recorded delivery times include the game's own resends, so they do not show what other netcode would do"
    } else if is_another && settings.uses_a_connection() && !observed.links.is_empty() {
        "the link was measured over TCP, which hides the loss that decides how another transport does"
    } else {
        return None;
    };
    let remedy = "Measure the link in a paired run over udp, and tune that capture.";
    Some(InconclusiveReason::other(InconclusiveKind::Model, why, remedy, &run.profile))
}

/// Returns a reason to doubt the recommended `settings` if too little was measured: too few packets, too short a run,
/// or two halves of the run that need very different command delays. `halves` holds those delays, in ticks.
pub fn too_little_data(
    profile: &Profile,
    halves: Option<[Option<u32>; 2]>,
    settings: Settings,
) -> Option<InconclusiveReason> {
    let traces = profile
        .recorded_links()
        .flat_map(|link| [&link.to_host, &link.from_host])
        .filter_map(|way| way.delays.as_ref());
    // The minimum count does not apply to a protocol without a steady packet rate, which sends few messages.
    let sparsest = traces
        .filter(|_| settings.protocol.description().has_sends_per_tick)
        .min_by_key(|trace| trace.values().len());
    if let Some(trace) = sparsest.filter(|trace| trace.values().len() < FEWEST_PACKETS) {
        let why = format!(
            "only {} packets were seen each way, and it takes {FEWEST_PACKETS}",
            trace.values().len()
        );
        // A trace of deliveries has one value for each tick, so a game that ran slowly took longer than its trace lasts.
        let seen =
            profile.observed.seen.filter(|_| profile.observed.plays_deliveries()).unwrap_or(trace.length());
        let needed = seen.scaled(FEWEST_PACKETS as f64 / trace.values().len() as f64);
        return Some(InconclusiveReason::of_data(why, seen, needed.max(SHORTEST) + Span::secs(1)));
    }
    let seen = profile.observed.seen?;
    if seen < SHORTEST {
        return Some(InconclusiveReason::of_data(
            format!("the run was only {:.1} s long", seen.as_secs()),
            seen,
            SHORTEST + Span::secs(1),
        ));
    }
    let [first, second] = halves?;
    let (first, second) = first.zip(second)?;
    (seen < AMPLE && first.abs_diff(second) > first.min(second).max(3)).then(|| {
        let why = format!(
            "its first half needs a {} of {first} and its second {second}, so a rare event decides",
            settings.margin_setting().short_name()
        );
        InconclusiveReason::of_data(why, seen, (seen * 3).max(Span::secs(60)))
    })
}

/// Returns a sentence for each way in which `settings` differ from the conditions that were measured: a higher packet
/// rate, or a different tick interval.
pub fn beyond_the_data(space: &Space, settings: Settings) -> Vec<String> {
    let observed = &space.profile.observed;
    let own = space.profile.settings.interval;
    let outrun = space
        .delay_traces()
        .map(|(_, trace)| trace)
        .find(|trace| settings.protocol.description().has_sends_per_tick && space.outruns(&settings, trace));
    let rate = outrun.map(|trace| {
        let sent = super::search::packets_per_second(&settings);
        let seen = 1.0 / trace.period().as_secs();
        format!("It sends {sent:.0} packets a second, and the link was measured at {seen:.0}.")
    });
    let interval = (observed.devices.values().any(|device| device.late.is_some() || device.work.is_some())
        && settings.interval.exact() != own.exact())
    .then(|| format!("The devices were measured at {own}, not at {}.", settings.interval));
    rate.into_iter().chain(interval).collect()
}

/// Says in sentences where a recommendation goes beyond the measurements, and how much observed time it rests on.
pub fn extrapolated(space: &Space, settings: Settings) -> Vec<String> {
    let mut sentences = beyond_the_data(space, settings);
    let observed = &space.profile.observed;
    if let Some(seen) = observed.seen
        && observed.has_models()
    {
        let seen = seen.as_secs();
        let kept = observed.longest().as_secs();
        let part = if kept < seen * 0.9 {
            format!("{kept:.0} s of the {seen:.0} s")
        } else {
            format!("{seen:.0} s")
        };
        sentences.push(format!(
            "It rests on {part} that were observed, and knows nothing that is rarer than that."
        ));
    }
    sentences
}

/// Returns a reason to doubt advice for a game's own netcode if it rests on more than the recorded delivery times show.
pub fn beyond_the_deliveries(profile: &Profile, advice: Settings) -> Option<InconclusiveReason> {
    let (why, remedy) = if !profile.observed.plays_deliveries() {
        return None;
    } else if profile.impairs() {
        (
            "the recorded delivery times do not show how this game's netcode copes with added delay, loss or outages",
            "Record the game on such a link, and tune that recording.",
        )
    } else if advice.interval.exact() != profile.settings.interval.exact() {
        (
            "the delivery times were recorded at another interval, and a game's resends and polling depend on it",
            "Record the game at that interval, and tune that recording or its --segment.",
        )
    } else {
        return None;
    };
    Some(InconclusiveReason::other(InconclusiveKind::Model, why, remedy, profile))
}

/// Says in sentences whose netcode was simulated, if the measured run is of a game that has its own.
pub fn about_the_netcode(profile: &Profile, is_of_a_recording: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if profile.observed.plays_deliveries() {
        notes.push(
            "This is for the game's own netcode: its recorded delivery times are played back, resends and polling \
             included, and no redundancy is added. A short recording may miss the rare resend that is lost too, \
             so the expected number of those is added."
                .into(),
        );
        if profile.settings.protocol.description().is_server_paced() {
            notes.push(format!(
                "The clients are simulated with catch_up = {}, as the game declares. A command's way to the server was \
                 not recorded, so the latency takes it to be as long as a tick's usual way back.",
                profile.settings.catch_up
            ));
        } else if profile.peers.len() > 2 {
            notes.push(
                "Commands between two joiners are taken to pass through player 0. If they go directly, a shorter delay \
                 may do."
                    .into(),
            );
        }
    } else if is_of_a_recording {
        notes.push(format!(
            "This simulates stepgauge's {} protocol, and not the game's own netcode. For an answer about that, record \
             the calls commands_sent and commands_arrived.",
            profile.settings.protocol
        ));
    }
    notes
}
