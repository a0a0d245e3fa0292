//! A tuning in words and tables, the same in the terminal, in HTML and in the app.

use super::plot::{self, Tone};
use super::{figure, terminal, words};
use crate::analysis::{Flaw, Summary};
use crate::settings::Protocol;
use crate::tune::{Limit, Point, Tuning, Verdict};
use crate::units::text::printable;
use std::ops::Range;

pub fn tone(tuning: &Tuning) -> Tone {
    match tuning.verdict {
        Verdict::Meets => Tone::Good,
        Verdict::Fails => Tone::Bad,
        Verdict::Inconclusive => Tone::Warning,
    }
}

fn setting(tuning: &Tuning) -> String {
    let Point { interval, delay_ticks, check_ticks, sends_per_tick, .. } = tuning.check;
    let sends = if tuning.recommended.protocol == Protocol::Strict {
        format!(", sends_per_tick {sends_per_tick}")
    } else {
        String::new()
    };
    format!("interval {interval}, delay_ticks {delay_ticks}, check_ticks {check_ticks}{sends}")
}

/// Why a run is no good.
fn trouble(run: &Summary) -> String {
    let unreachable = run.diagnoses.iter().find(|diagnosis| diagnosis.kind == Flaw::UnreachableInterval);
    match (run.findings.first(), run.end_reason.filter(|reason| !reason.is_complete()), unreachable) {
        (Some(finding), ..) => {
            format!("There is a {} on {} at tick {}.", finding.kind, finding.peer, finding.tick)
        }
        (_, Some(reason), _) => format!("The run cannot finish: {}.", words::ending(reason)),
        (.., Some(diagnosis)) => diagnosis.text.clone(),
        _ => words::verdict(&run.peers),
    }
}

fn excess(tuning: &Tuning, limit: Limit) -> String {
    let (budget, check) = (tuning.profile.budget, &tuning.check);
    match limit {
        Limit::Smoothness => {
            let is_a_bet = |point: &Point| point.extrapolated && point.smooth_runs == point.runs;
            let which = if tuning.frontier.iter().any(is_a_bet) { " that the data supports" } else { "" };
            format!("No setting{which} is smooth. A middling run: {}", trouble(&tuning.predicted))
        }
        Limit::CommandLatency => format!(
            "Being smooth takes a command latency of {} at p95, and the budget is {}.",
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

/// `None` if it meets.
pub fn reason(tuning: &Tuning) -> Option<String> {
    let lack = tuning.lack.as_ref().map(|lack| {
        format!(
            "There is too little data: {}. Measure for at least {:.0} s{}.",
            lack.why,
            lack.needed_seconds,
            if lack.needed_seconds < 60.0 {
                "; a minute is better"
            } else {
                ", or with more packets a second"
            }
        )
    });
    lack.or(Some(tuning.limits.iter().map(|&limit| excess(tuning, limit)).collect::<Vec<_>>().join(" "))
        .filter(|text| !text.is_empty()))
}

pub fn verdict(tuning: &Tuning) -> String {
    let (setting, reason) = (setting(tuning), reason(tuning).unwrap_or_default());
    match tuning.verdict {
        Verdict::Meets => format!("Meets: {setting}."),
        Verdict::Fails => format!("Fails. {reason} The nearest setting is {setting}."),
        Verdict::Inconclusive => format!("Inconclusive. {reason} A first guess is {setting}."),
    }
}

pub fn evidence(tuning: &Tuning) -> Vec<String> {
    let check = &tuning.check;
    let is_timed = tuning.predicted.peers.iter().any(|peer| peer.command_latency_ms.is_some());
    let latency = match is_timed {
        true => format!(
            "Command latency is {} on average and {} at p95",
            figure::ms(check.command_latency_ms),
            figure::ms(check.command_latency_p95_ms)
        ),
        false if check.command_latency_ms.is_none() => "No command ran".into(),
        false => format!(
            "No command was timed, so latency is taken as the delay and half an interval, {}",
            figure::ms(check.command_latency_ms)
        ),
    };
    let mut lines = vec![
        format!(
            "Simulated: smooth on {} of {} seeds that the search did not see, each a run of {:.0} s under {}.",
            check.smooth_runs,
            check.runs,
            tuning.predicted.duration_ms / 1e3,
            tuning.recommended.protocol
        ),
        format!(
            "{latency}. Hitches are {} of gaps, and a peer sends up to {:.0} packets a second.",
            figure::percent(check.hitch_share),
            check.packets_per_second
        ),
    ];
    lines.push(match &tuning.predicted.models[..] {
        [] => "The link and devices are as the profile describes them, and were not measured.".into(),
        models => format!("Models: {}.", models.join("; ")),
    });
    let profile = &tuning.profile;
    lines.extend(
        (!profile.impairs() && profile.observed.links.is_empty())
            .then(|| "The link is taken as perfect; give one with --link.".into()),
    );
    lines.extend(tuning.halves_need_ticks.map(|halves| {
        let [first, second] = halves.map(|need| {
            need.map_or("is smooth at no delay".into(), |ticks| format!("needs a delay of {ticks}"))
        });
        format!("By itself, the first half of what was observed {first}, and the second {second}.")
    }));
    lines
}

/// Under classic: the flaws that struck at the best setting, and the one that waits for its chance.
pub fn cannot_be_tuned_away(tuning: &Tuning) -> Vec<String> {
    if tuning.recommended.protocol != Protocol::Classic {
        return Vec::new();
    }
    let mut kinds = std::collections::BTreeSet::new();
    let struck = tuning
        .predicted
        .diagnoses
        .iter()
        .filter(|each| each.kind != Flaw::UnreachableInterval && kinds.insert(each.kind));
    let always = "Under classic, commands that cross on the link can jam or desync at any setting, and a broken connection is \
                  a deadlock. Only the strict protocol mends that.";
    struck.map(|each| format!("{} Cure: {}", each.text, each.cure)).chain([always.into()]).collect()
}

/// A delay that is far beyond the time in transit is there for something else, and a team may rather have the hitch.
fn rare_gaps(tuning: &Tuning) -> Option<String> {
    let usual = tuning
        .predicted
        .peers
        .iter()
        .filter_map(|peer| peer.round_trip_ms)
        .map(|stats| stats.p95)
        .reduce(f64::max)?;
    let (delay, interval) = (tuning.recommended.delay().as_ms(), tuning.recommended.interval.span().as_ms());
    (tuning.recommended.protocol == Protocol::Strict && delay > 2.0 * usual + 4.0 * interval + 100.0).then(|| {
        format!(
            "The delay of {delay:.0} ms is there to hide outages, long bursts or freezes: 95% of round trips take under {usual:.0} ms. \
             To live with those as hitches, tune a run or a segment that has none."
        )
    })
}

pub fn caveats(tuning: &Tuning) -> Vec<String> {
    let extrapolated = tuning.extrapolated.iter().map(|text| format!("Extrapolated: {text}"));
    let others = tuning.rejected.iter().filter(|each| each.interval != tuning.recommended.interval);
    let rejected =
        others.map(|each| format!("Nothing is smooth at {}. {}", each.interval, trouble(&each.run)));
    let flaws = cannot_be_tuned_away(tuning).into_iter().map(|text| format!("Cannot be tuned away: {text}"));
    rare_gaps(tuning)
        .into_iter()
        .chain(extrapolated)
        .chain(rejected)
        .chain(flaws)
        .chain(tuning.notes.iter().cloned())
        .collect()
}

pub const FRONTIER: &str = "No other setting that was tried beats one of these in latency, hitches and packets at once. Figures are of the worst peer.";

/// The first row is the heads.
pub fn frontier(tuning: &Tuning) -> Vec<(Tone, Vec<String>)> {
    let heads = [
        "interval",
        "delay",
        "check",
        "sends",
        "latency",
        "p95",
        "hitches",
        "of time",
        "packets/s",
        "smooth runs",
        "",
    ];
    let row = |point: &Point| {
        let chosen = if tuning.verdict == Verdict::Meets { "recommended" } else { "nearest" };
        let remarks = [
            (point.recommended, chosen),
            (!point.within_budget, "over budget"),
            (point.extrapolated, "extrapolated"),
        ];
        let cells = vec![
            point.interval.to_string(),
            point.delay_ticks.to_string(),
            point.check_ticks.to_string(),
            point.sends_per_tick.to_string(),
            figure::ms(point.command_latency_ms),
            figure::ms(point.command_latency_p95_ms),
            figure::percent(point.hitch_share),
            figure::percent(point.hitch_time_share),
            figure::fixed(point.packets_per_second, 0),
            format!("{} of {}", point.smooth_runs, point.runs),
            remarks.iter().filter(|remark| remark.0).map(|remark| remark.1).collect::<Vec<_>>().join(", "),
        ];
        (if point.recommended { tone(tuning) } else { Tone::Plain }, cells)
    };
    [(Tone::Plain, heads.map(String::from).to_vec())]
        .into_iter()
        .chain(tuning.frontier.iter().map(row))
        .collect()
}

/// Hitches against latency: a line for each interval and number of sends, named with its packets a second.
pub fn curves(tuning: &Tuning) -> Vec<(String, Vec<[f64; 2]>)> {
    let mut curves: Vec<(String, Vec<_>)> = Vec::new();
    let up = bounds(tuning).1;
    for point in tuning
        .frontier
        .iter()
        .filter(|point| point.command_latency_ms.is_some() && up.contains(&position(point)[1]))
    {
        let name = match tuning.recommended.protocol {
            Protocol::Strict => format!(
                "{} × {}: up to {:.0} packets/s",
                point.interval,
                point.sends_per_tick,
                point.interval.hz() * f64::from(point.sends_per_tick)
            ),
            Protocol::Classic => format!("{}, check {}", point.interval, point.check_ticks),
        };
        let place = curves.iter().position(|curve| curve.0 == name).unwrap_or(curves.len());
        curves.extend((place == curves.len()).then(|| (name, Vec::new())));
        curves[place].1.push(position(point));
    }
    curves
}

pub const SMOOTH_PERCENT: f64 = crate::analysis::MAX_HITCH_SHARE * 100.0;

/// Across and up, for `curves`. Settings that are very rough leave the plot, or the rest would be flat.
pub fn bounds(tuning: &Tuning) -> (Range<f64>, Range<f64>) {
    let (points, [latency, own]) = (tuning.frontier.iter().map(position), position(&tuning.check));
    let up = plot::covering(0.0..1.0, points.clone().map(|point| point[1].min(own + 5.0)));
    (plot::covering(latency * 0.9..latency * 1.1 + 1.0, points.map(|point| point[0])), up)
}

/// Latency in ms, and hitches in percent of gaps.
pub fn position(point: &Point) -> [f64; 2] {
    [point.command_latency_ms.unwrap_or(0.0), point.hitch_share.unwrap_or(0.0) * 100.0]
}

pub fn text(tuning: &Tuning) -> String {
    let lines = |lines: Vec<String>| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let table = terminal::table(1, frontier(tuning).into_iter().map(|row| row.1));
    let parts = [
        format!("{FRONTIER}\n{table}"),
        lines(caveats(tuning)),
        lines([vec![verdict(tuning)], evidence(tuning)].concat()),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn json(tuning: &Tuning) -> serde_json::Value {
    let mut document = serde_json::json!(tuning);
    document["reason"] = reason(tuning).into();
    document["cannot_be_tuned_away"] = cannot_be_tuned_away(tuning).into();
    for (index, each) in tuning.rejected.iter().enumerate() {
        document["rejected"][index]["reason"] = trouble(&each.run).into();
    }
    document
}
