//! The table and the curves of the best trade-offs that `tune` found, shared by the terminal, HTML and the app.

use super::figure;
use super::plot::{self, Tone};
use crate::model::wording::counted;
use crate::tools::tune::{Point, Tuning, Verdict};
use std::ops::Range;

/// The caption of the table that shows the Pareto frontier of the settings tried.
pub const CAPTION: &str = "These are the best trade-offs that were tried between latency, hitches and packets. The figures are \
                            those of the worst peer.";

/// A column of the frontier's table: its head, and how to fill it in.
type Column = (&'static str, fn(&Point) -> String);

fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Every column that the frontier's table has under some protocol.
const COLUMNS: [Column; 19] = [
    ("interval", |point| point.interval.to_string()),
    ("delay", |point| point.delay_ticks.to_string()),
    ("buffer", |point| or_blank(point.buffer_ticks)),
    ("catch-up", |point| or_blank(point.catch_up)),
    ("redundancy", |point| or_blank(point.redundancy)),
    ("check", |point| point.check_ticks.to_string()),
    ("sends", |point| point.sends_per_tick.to_string()),
    ("latency", |point| figure::ms(point.command_latency_ms)),
    ("p95", |point| figure::ms(point.command_latency_p95_ms)),
    ("hitches", |point| figure::percent(point.hitch_share)),
    ("of time", |point| figure::percent(point.hitch_time_share)),
    ("fast-forwards", |point| figure::percent(point.fast_forward_share)),
    ("rollbacks/s", |point| or_blank(point.rollbacks_per_second.map(|rate| figure::fixed(rate, 1)))),
    ("depth p95", |point| or_blank(point.rollback_ticks_p95)),
    ("rollback, of a frame", |point| {
        or_blank(point.rollback_frame_share.map(|share| figure::percent(Some(share))))
    }),
    ("runs past limits", |point| or_blank(point.runs_past_rollback_limits)),
    ("packets/s", |point| figure::fixed(point.packets_per_second, 0)),
    ("bytes/s", |point| figure::fixed(point.bytes_per_second, 0)),
    ("smooth runs", |point| format!("{} of {}", point.smooth_runs, point.runs)),
];

/// Builds the table of settings on the Pareto frontier, with a tone for each row. The first row is the header.
pub fn table(tuning: &Tuning) -> Vec<(Tone, Vec<String>)> {
    let is_server_paced = tuning.recommended.protocol.description().is_server_paced();
    let of_the_server = |column: &&Column| !matches!(column.0, "delay" | "sends");
    let of_the_others = |column: &&Column| {
        !matches!(column.0, "buffer" | "redundancy" | "catch-up" | "fast-forwards" | "bytes/s")
    };
    let rolls_back = tuning.recommended.protocol.description().rolls_back;
    let columns: Vec<_> = COLUMNS
        .iter()
        .filter(|column| {
            rolls_back
                || !matches!(
                    column.0,
                    "rollbacks/s" | "depth p95" | "rollback, of a frame" | "runs past limits"
                )
        })
        .filter(|column| if is_server_paced { of_the_server(column) } else { of_the_others(column) })
        .collect();
    let row = |point: &Point| {
        let chosen = match tuning.verdict {
            Verdict::Meets => "recommended",
            Verdict::Fails => "nearest",
            Verdict::Inconclusive => "not confirmed",
        };
        let remarks = [
            (point.recommended, chosen),
            (!point.within_budget, "over budget"),
            (point.extrapolated, "extrapolated"),
        ];
        let remarks: Vec<_> = remarks.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text).collect();
        let cells = columns.iter().map(|(_, cell)| cell(point)).chain([remarks.join(", ")]).collect();
        (if point.recommended { Tone::of_verdict(tuning.verdict) } else { Tone::Plain }, cells)
    };
    [(Tone::Plain, columns.iter().map(|(head, _)| *head).chain([""]).map(String::from).collect())]
        .into_iter()
        .chain(tuning.frontier.iter().map(row))
        .collect()
}

/// Builds the named curves of hitches against command latency, for the settings on the Pareto frontier. There is one
/// curve for each pair of tick interval and sends per tick, or of tick interval and check cadence if the protocol has
/// no setting for sends per tick.
pub fn curves(tuning: &Tuning) -> Vec<(String, Vec<[f64; 2]>)> {
    let mut curves: Vec<(String, Vec<_>)> = Vec::new();
    let (_, y_range) = bounds(tuning);
    for point in tuning
        .frontier
        .iter()
        .filter(|point| point.command_latency_ms.is_some() && y_range.contains(&position(point)[1]))
    {
        let name = if let Some((catch_up, redundancy)) = point.catch_up.zip(point.redundancy) {
            format!("{}, catch-up {catch_up}, redundancy {redundancy}", point.interval)
        } else if tuning.recommended.repeats_sends() {
            format!(
                "{} × {}: up to {:.0} packets/s on each link",
                point.interval,
                point.sends_per_tick,
                point.interval.hz() * f64::from(point.sends_per_tick)
            )
        } else {
            format!("{}, check {}", point.interval, point.check_ticks)
        };
        let [latency, hitch_percent] = position(point);
        let place = [latency, hitch_percent.min(ceiling(tuning))];
        match curves.iter_mut().find(|(known, _)| *known == name) {
            Some((_, points)) => points.push(place),
            None => curves.push((name, vec![place])),
        }
    }
    curves
}

/// The highest percentage of hitches that is plotted at its value. It is 5 points above that of the chosen settings, so
/// that very bad settings do not flatten the rest of the plot.
fn ceiling(tuning: &Tuning) -> f64 {
    position(&tuning.check)[1] + 5.0
}

/// Says how many settings are plotted lower than their value, or returns `None` if none is.
pub fn off_the_scale(tuning: &Tuning) -> Option<String> {
    let beyond =
        tuning.frontier.iter().map(|point| position(point)[1]).filter(|&percent| percent > ceiling(tuning));
    let worst = beyond.clone().reduce(f64::max)?;
    let (count, ceiling) = (counted(beyond.count() as u64, "point"), ceiling(tuning));
    Some(format!("Off the scale, and drawn at {ceiling:.1}%: {count}, with up to {worst:.1}% hitches."))
}

/// The highest percentage of the gaps between ticks that may be hitches in a smooth run.
pub const SMOOTH_PERCENT: f64 = crate::analysis::MAX_HITCH_SHARE * 100.0;

/// Returns the x and y ranges for plotting `curves`.
pub fn bounds(tuning: &Tuning) -> (Range<f64>, Range<f64>) {
    let points = tuning.frontier.iter().map(position);
    let [latency, _] = position(&tuning.check);
    let y_range = plot::covering(0.0..1.0, points.clone().map(|point| point[1].min(ceiling(tuning))));
    (plot::covering(latency * 0.9..latency * 1.1 + 1.0, points.map(|point| point[0])), y_range)
}

/// Returns the x and y at which one set of settings is plotted: its command latency in ms, and the percentage of its
/// gaps between ticks that were hitches.
pub fn position(point: &Point) -> [f64; 2] {
    [point.command_latency_ms.unwrap_or(0.0), point.hitch_share.unwrap_or(0.0) * 100.0]
}
