//! Presents the result of `tune` as sentences, shared by the terminal, HTML and the app.

use super::{alternatives, figure, frontier, population, remedy, terminal, verdict, words};
use crate::analysis::Quantity;
use crate::analysis::{Flaw, Limit, Summary};
use crate::engine::protocol::{Margin, Stalls};
use crate::formats::profile::Class;
use crate::model::units::text::printable;
use crate::model::wording::counted;
use crate::tools::tune::{Calibration, Figures, InconclusiveKind, Netcode, Point, Tuning, Verdict};

/// Describes the chosen setting as a phrase, such as "60Hz with a command delay of 2 ticks and a check every 7 ticks".
fn setting(tuning: &Tuning) -> String {
    let settings = tuning.recommended;
    let ticks = |count: u32| counted(count.into(), "tick");
    let over = if settings.transport.is_reliable() {
        format!(" over {}", settings.transport)
    } else {
        String::new()
    };
    let main = format!(
        "{}{over} with a {} of {}",
        settings.interval,
        settings.margin_setting().name(),
        ticks(settings.margin_ticks())
    );
    if tuning.netcode == Netcode::Recorded {
        return main;
    }
    let others = if settings.protocol.description().is_server_paced() {
        let redundancy = Some(format!(", redundancy {}", settings.redundancy))
            .filter(|_| !settings.transport.is_reliable());
        format!(", catch-up {}{}", settings.catch_up, redundancy.unwrap_or_default())
    } else if settings.repeats_sends() {
        format!(", {} a tick", counted(settings.sends_per_tick.into(), "packet"))
    } else {
        String::new()
    };
    format!("{main}{others} and a check every {}", ticks(settings.check_ticks))
}

/// Explains what went wrong in a simulated run: a desync, jam or deadlock, an early end, a tick interval that a pacer
/// cannot reach, or a lack of smoothness.
fn trouble(run: &Summary) -> String {
    let unreachable = run.diagnoses.iter().find(|diagnosis| diagnosis.kind == Flaw::UnreachableInterval);
    match (run.findings.first(), run.end_reason.filter(|reason| !reason.is_complete()), unreachable) {
        (Some(finding), ..) => {
            format!("There is a {} on {} at tick {}.", finding.kind, finding.peer, finding.tick)
        }
        (_, Some(reason), _) => format!("The run cannot finish: {}.", words::ending(reason)),
        (.., Some(diagnosis)) => diagnosis.text.clone(),
        _ => verdict::smoothness(&run.peers),
    }
}

/// Explains how the best settings that were found miss `limit`, which is either smoothness or a limit of the profile's
/// budget.
fn missed_limit(tuning: &Tuning, limit: Limit) -> String {
    let budget = tuning.profile.budget;
    let check = &tuning.check;
    match limit {
        Limit::Smoothness if let Some(population) = &tuning.population => {
            let trouble = trouble(&tuning.predicted);
            format!(
                "No {} that was tried makes {} of the matches smooth. In a typical one that is not, {}",
                tuning.recommended.margin_setting().name(),
                population::percent(population.smooth_matches),
                trouble.strip_prefix("Not smooth: ").unwrap_or(&trouble)
            )
        }
        Limit::RollbackTicks => format!(
            "Rollbacks go back {:.0} ticks at p95, and the budget is {}.",
            check.rollback_ticks_p95.unwrap_or_default(),
            budget.rollback_ticks.unwrap_or_default()
        ),
        Limit::RollbackWork => format!(
            "A tick and a rollback of the 95th percentile take {} of a frame.",
            figure::percent(check.rollback_frame_share)
        ),
        Limit::Smoothness => {
            let is_only_extrapolated = |point: &Point| point.extrapolated && point.smooth_runs == point.runs;
            let which =
                if tuning.frontier.iter().any(is_only_extrapolated) { " that the data supports" } else { "" };
            let trouble = trouble(&tuning.predicted);
            let limit = match trouble.strip_prefix("Not smooth: ") {
                Some(what) => format!("At the nearest, {what}"),
                None => trouble,
            };
            let more = match tuning.recommended.margin_setting() {
                Margin::CommandDelay => "More delay",
                Margin::Buffer => "A larger buffer",
            };
            let remedy = remedy::what_would_help(tuning)
                .map(|remedy| format!(" {more} cannot help; {remedy} would."))
                .unwrap_or_default();
            format!("No setting{which} is smooth. {limit}{remedy}")
        }
        Limit::CommandLatency => format!(
            "Being smooth{} takes a command latency of {} at p95, and the budget is {}.",
            match budget.rollback_ticks.filter(|_| check.rollback_ticks_p95.is_some()) {
                Some(most) => format!(
                    ", with rollbacks that keep to {} and fit in a frame,",
                    counted(most.into(), "tick")
                ),
                None => String::new(),
            },
            figure::ms(check.command_latency_p95_ms),
            budget.command_latency.unwrap_or_default()
        ),
        Limit::PacketsPerSecond => format!(
            "It takes {:.0} packets a second, and the budget is {}; a longer interval would send fewer.",
            check.packets_per_second,
            budget.packets_per_second.unwrap_or_default()
        ),
        Limit::DesyncDetection => format!(
            "A desync can take {} to show, and the budget is {}.",
            figure::ms(Some(check.desync_detection_ms)),
            budget.desync_detection.unwrap_or_default()
        ),
    }
}

/// Explains why the search for settings failed or is inconclusive. Returns `None` if the recommended settings meet
/// every limit.
pub fn reason(tuning: &Tuning) -> Option<String> {
    if let Some(lack) = &tuning.lack {
        let trouble = match lack.kind {
            InconclusiveKind::Data => "There is too little data",
            InconclusiveKind::Model => "The simulation cannot answer for this run",
            InconclusiveKind::Stopped => "This is only the best so far",
        };
        return Some(format!("{trouble}: {}. {}", lack.why, lack.remedy));
    }
    let missed: Vec<_> = tuning.limits.iter().map(|&limit| missed_limit(tuning, limit)).collect();
    (!missed.is_empty()).then(|| missed.join(" "))
}

/// Returns the headline of the result of `tune`: the recommended settings, or why there are none.
pub fn verdict(tuning: &Tuning) -> String {
    let setting = setting(tuning);
    let reason = reason(tuning).unwrap_or_default();
    let headline = match tuning.verdict {
        Verdict::Meets => format!("Recommended: {setting}."),
        Verdict::Fails => format!("Fails. {reason} The nearest setting is {setting}."),
        // The model is known to be too optimistic here, so no setting is named: readers would take it as advice.
        Verdict::Inconclusive if lacks(tuning, InconclusiveKind::Model) => format!("Inconclusive. {reason}"),
        Verdict::Inconclusive => format!("Inconclusive. {reason} A first guess is {setting}."),
    };
    if tuning.alternatives.is_empty() {
        return headline;
    }
    // Without this, the headline would read as the choice among the alternatives.
    format!("{headline} That is for {}, as in the profile.", alternatives::name_of(&tuning.recommended))
}

fn lacks(tuning: &Tuning, kind: InconclusiveKind) -> bool {
    tuning.lack.as_ref().is_some_and(|lack| lack.kind == kind)
}

/// Describes how a simulation at a run's own settings compares with the measured run, which shows how far the model can
/// be trusted.
fn calibration(Calibration { measured, simulated, agrees, .. }: &Calibration) -> String {
    let pair = |name: &str, show: fn(Option<f64>) -> String, figure: fn(&Figures) -> Option<f64>| {
        figure(measured)
            .map(|real| format!("{name} {} against {}", show(Some(real)), show(figure(simulated))))
    };
    let pairs = [
        pair("speed", figure::speed, |side| side.smoothness.speed),
        pair("stalls", figure::percent, |side| side.smoothness.stall_share),
        pair("hitches", figure::percent, |side| side.smoothness.hitch_share),
        pair("fast-forwards", figure::percent, |side| side.smoothness.fast_forward_share),
        pair(
            "mean rollback depth",
            |ticks| figure::fixed(ticks.unwrap_or(0.0), 1),
            |side| side.rollback_ticks_mean,
        ),
        pair("p99 command round trip", figure::ms, |side| side.command_round_trip_p99_ms),
    ];
    format!(
        "At the run's own settings, the simulation {}. Measured against simulated: {}.",
        if *agrees { "passes its check against the run" } else { "goes clearly better than the run did" },
        pairs.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}

/// Explains why a game with its own netcode ran more slowly than its simulation, although the check of the model passed.
fn time_not_made_up(tuning: &Tuning) -> Option<String> {
    let check =
        tuning.calibration.as_ref().filter(|check| check.agrees && tuning.netcode == Netcode::Recorded)?;
    let (measured, simulated) = check.measured.smoothness.speed.zip(check.simulated.smoothness.speed)?;
    (simulated - measured > 0.02).then(|| {
        "The simulation makes up the time that it loses to stalls, and this game seems not to. At a setting that stalls, \
         expect the game to be slower than simulated."
            .into()
    })
}

/// Lists the sentences that support the verdict of `tune`: what was simulated, with what result, and on which
/// assumptions.
pub fn evidence(tuning: &Tuning) -> Vec<String> {
    let check = &tuning.check;
    let margin = tuning.recommended.margin_setting().short_name();
    let is_timed = tuning.predicted.peers.iter().any(|peer| peer.stats(Quantity::CommandLatency).is_some());
    let who = if tuning.predicted.peers.iter().all(|peer| peer.plays) { "peer" } else { "player" };
    let latency = match is_timed {
        true => format!(
            "For the worst {who}, command latency is {} on average and {} at p95",
            figure::ms(check.command_latency_ms),
            figure::ms(check.command_latency_p95_ms)
        ),
        false if check.command_latency_ms.is_none() => "No command ran".into(),
        false => format!(
            "No command was timed, so latency is taken as {}the {margin} and half an interval, {}",
            if tuning.recommended.protocol.description().is_server_paced() { "the round trip, " } else { "" },
            figure::ms(check.command_latency_ms)
        ),
    };
    let is_checked = tuning.verdict == Verdict::Meets || lacks(tuning, InconclusiveKind::Data);
    let unseen = if is_checked { " that the search did not see" } else { "" };
    let mut lines = Vec::from_iter(tuning.calibration.as_ref().map(calibration));
    lines.extend(time_not_made_up(tuning));
    let whose = if lacks(tuning, InconclusiveKind::Model) {
        format!(", and no advice: {} is", setting(tuning))
    } else {
        ":".into()
    };
    let (netcode, packets) = match tuning.netcode {
        Netcode::Engine => (
            tuning.recommended.protocol.to_string(),
            format!(", and a {who} sends up to {:.0} packets a second", check.packets_per_second),
        ),
        Netcode::Recorded => ("the game's own netcode".into(), String::new()),
    };
    let seconds = tuning.predicted.duration_ms / 1e3;
    let smooth = match &tuning.population {
        Some(population) => population::share_in_words(population, seconds),
        None => format!(
            "smooth on {} of {} seeds{unseen}, each a run of {seconds:.0} s",
            check.smooth_runs, check.runs
        ),
    };
    lines.extend([
        format!("Simulated{whose} {smooth} under {netcode}."),
        format!("{latency}. Hitches are {} of gaps{packets}.", figure::percent(check.hitch_share)),
    ]);
    if let Some(((rate, depth), load)) =
        check.rollbacks_per_second.zip(check.rollback_ticks_p95).zip(check.rollback_frame_share)
    {
        lines.push(format!(
            "Taking the worst player for each figure, there are {rate:.1} rollbacks a second, their p95 depth is {}, and a \
             rollback and its new tick take {} of a frame at p95.",
            counted(depth as u64, "tick"),
            figure::percent(Some(load))
        ));
    }
    let classes: Vec<_> = tuning.profile.population.iter().map(Class::describe).collect();
    lines.push(match &tuning.predicted.models[..] {
        _ if tuning.population.is_some() => format!("Classes: {}.", classes.join("; ")),
        [] => "The link and devices are as the profile describes them, and were not measured.".into(),
        models => format!("Models: {}.", models.join("; ")),
    });
    let profile = &tuning.profile;
    if !profile.impairs() && profile.observed.links.is_empty() {
        lines.push("The link is taken as perfect; give one with --link.".into());
    }
    if let Some(halves) = tuning.halves_need_ticks {
        let [first, second] = halves.map(|need| {
            need.map_or(format!("is smooth at no {margin}"), |ticks| format!("needs a {margin} of {ticks}"))
        });
        lines.push(format!(
            "By itself, the first half of what was observed {first}, and the second {second}."
        ));
        if halves.iter().flatten().any(|&ticks| ticks > tuning.recommended.margin_ticks()) {
            lines.push("Every seed plays this one measurement, so another match may need more. For a margin, take the larger figure.".into());
        }
    }
    if let Some(ticks) = tuning.even_split_delay_ticks {
        lines.push(format!(
            "Round trips do not show which direction held a packet, so this plans for either taking all of the excess. \
             An even split would need a {margin} of {ticks}. A paired run measures each direction."
        ));
    }
    lines
}

/// Describes the protocol's flaws that no setting removes: first those that occurred at the best setting, then the
/// protocol's general list. Empty if the protocol has no such flaws.
pub fn cannot_be_tuned_away(tuning: &Tuning) -> Vec<String> {
    let Some(always) = tuning.recommended.protocol.description().untunable_flaws else { return Vec::new() };
    let mut kinds = std::collections::BTreeSet::new();
    let occurred = tuning
        .predicted
        .diagnoses
        .iter()
        .filter(|each| each.kind != Flaw::UnreachableInterval && kinds.insert(each.kind));
    occurred.map(|each| format!("{} Cure: {}", each.text, each.cure)).chain([always.into()]).collect()
}

/// Warns if the recommended delay is far longer than the usual round trip. Such a delay hides a rare event like an
/// outage, and the user may prefer an occasional hitch.
fn excessive_delay(tuning: &Tuning) -> Option<String> {
    let usual = tuning
        .predicted
        .peers
        .iter()
        .filter_map(|peer| peer.stats(Quantity::RoundTrip))
        .map(|stats| stats.p95)
        .reduce(f64::max)?;
    let delay = tuning.recommended.margin().as_ms();
    let interval = tuning.recommended.interval.span().as_ms();
    let margin = tuning.recommended.margin_setting().short_name();
    let delay_only_spares_waits =
        tuning.recommended.protocol.description().stalls != Stalls::AfterMissedChecks;
    (delay_only_spares_waits && tuning.population.is_none() && delay > 2.0 * usual + 4.0 * interval + 100.0).then(|| {
        format!(
            "The {margin} of {delay:.0} ms is far more than the link usually needs: 95% of round trips take under \
             {usual:.0} ms. It hides something else, such as an outage, a long burst, a freeze, a late start or \
             drift. To live with that as a hitch, tune a run or a segment without it."
        )
    })
}

/// Lists the warnings that go with the result of `tune`, such as extrapolated results and tick intervals at which no
/// settings were smooth.
pub fn caveats(tuning: &Tuning) -> Vec<String> {
    let extrapolated = tuning.extrapolated.iter().map(|text| format!("Extrapolated: {text}"));
    let others = tuning.rejected.iter().filter(|each| each.interval != tuning.recommended.interval);
    let rejected =
        others.map(|each| format!("Nothing is smooth at {}. {}", each.interval, trouble(&each.run)));
    let flaws = cannot_be_tuned_away(tuning).into_iter().map(|text| format!("Cannot be tuned away: {text}"));
    excessive_delay(tuning)
        .into_iter()
        .chain(extrapolated)
        .chain(rejected)
        .chain(flaws)
        .chain(tuning.notes.iter().cloned())
        .collect()
}

/// Formats the whole result of `tune` for the terminal.
pub fn text(tuning: &Tuning) -> String {
    let lines = |lines: Vec<String>| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let table = terminal::table(1, frontier::table(tuning).into_iter().map(|row| row.1));
    let parts = [
        lines([vec![verdict(tuning)], evidence(tuning)].concat()),
        lines(caveats(tuning)),
        alternatives::text(tuning, reason),
        match &tuning.population {
            Some(population) => population::text(tuning, population),
            None => format!("{}\n{table}", frontier::CAPTION),
        },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Builds the document of `tune --json`: the fields of `tuning`, with the explanations added as text.
pub fn json(tuning: &Tuning) -> serde_json::Value {
    let mut document = serde_json::json!(tuning);
    document["reason"] = reason(tuning).into();
    document["cannot_be_tuned_away"] = cannot_be_tuned_away(tuning).into();
    for (index, each) in tuning.alternatives.iter().enumerate() {
        document["alternatives"][index]["reason"] = reason(&each.tuning).into();
        document["alternatives"][index]["player_notices"] = alternatives::what_a_player_notices(each).into();
    }
    for (index, each) in tuning.rejected.iter().enumerate() {
        document["rejected"][index]["reason"] = trouble(&each.run).into();
    }
    document
}
