//! A comparison in words and tables, the same in the terminal, in HTML and in the app.

use super::plot::Tone;
use super::{figure, terminal};
use crate::compare::{Comparison, Described, Judged, Row, Unit, Verdict};
use crate::units::text::printable;

pub const HEADS: [&str; 8] =
    ["peer", "metric", "baseline", "candidate", "difference", "relative", "allowed", "verdict"];
pub const ALLOWED: &str =
    "\"allowed\" is how much worse a metric may be, for run-to-run noise and tolerance together.";
const NAMED: usize = 3;

/// `same` is the tone of no change.
pub fn tone(verdict: Option<Verdict>, same: Tone) -> Tone {
    match verdict {
        Some(Verdict::Better) => Tone::Good,
        Some(Verdict::Regression) => Tone::Bad,
        Some(Verdict::Inconclusive) => Tone::Warning,
        Some(Verdict::Same) | None => same,
    }
}

pub fn side(side: &Described) -> String {
    let runs = if side.runs == 1 { String::new() } else { format!("{} runs, ", side.runs) };
    format!("{} ({}, {runs}{:.1} s)", side.label, side.source, side.duration_ms / 1e3)
}

fn amount(value: Option<f64>, unit: Unit) -> String {
    match unit {
        Unit::Ms => figure::ms(value),
        Unit::Percent => figure::percent(value.map(|percent| percent / 100.0)),
        Unit::Share => figure::percent(value),
        Unit::Speed => figure::speed(value),
        Unit::Plain => value.map_or(figure::NO_DATA.into(), |value| figure::fixed(value, 1)),
    }
}

fn signed(text: String) -> String {
    let is_positive = !text.starts_with('-') && text.contains(|c| ('1'..='9').contains(&c));
    format!("{}{text}", if is_positive { "+" } else { "" })
}

/// The rows that people read: those that are judged, the traffic, and one for what a side lacks.
pub fn shown(judged: &Judged) -> impl Iterator<Item = &Row> {
    let is_lacking =
        |row: &Row| row.difference.is_none() && (row.metric.ends_with(".p50") || !row.metric.contains('.'));
    judged.rows.iter().filter(move |row| {
        row.verdict.is_some()
            || row.unit == Unit::Plain
            || row.metric == "frame_interval_ms.p50"
            || is_lacking(row)
    })
}

/// Under `HEADS`.
pub fn cells(row: &Row) -> Vec<String> {
    let maybe = |value: Option<f64>| value.map(|value| amount(Some(value), row.unit));
    vec![
        row.peer.clone(),
        row.metric.clone(),
        amount(row.baseline, row.unit),
        amount(row.candidate, row.unit),
        maybe(row.difference).map(signed).unwrap_or_default(),
        row.relative.map(|share| signed(format!("{}%", figure::fixed(share * 100.0, 1)))).unwrap_or_default(),
        maybe(row.allowed).unwrap_or_default(),
        match row.verdict {
            Some(Verdict::Regression) => "WORSE".into(),
            verdict => verdict.map(|verdict| verdict.to_string()).unwrap_or_default(),
        },
    ]
}

/// The first row is the heads. Empty if nothing differed.
pub fn setup(judged: &Judged) -> Vec<Vec<String>> {
    let cell = |value: &Option<String>| value.as_deref().unwrap_or("not set").chars().take(60).collect();
    let rows = judged
        .setup_differences
        .iter()
        .map(|each| vec![each.key.clone(), cell(&each.baseline), cell(&each.candidate)]);
    let heads = ["set-up", "baseline", "candidate"].map(String::from).to_vec();
    (!judged.setup_differences.is_empty()).then_some(heads).into_iter().chain(rows).collect()
}

pub fn verdict(judged: &Judged) -> String {
    let (label, changed) = (&judged.side.label, |verdict: Verdict| {
        let mut rows: Vec<_> = judged.rows.iter().filter(|row| row.verdict == Some(verdict)).collect();
        let size = |row: &Row| {
            row.difference.zip(row.allowed).map_or(0.0, |(change, allowed)| change.abs() / allowed.max(1e-9))
        };
        rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let count = rows.len();
        // One line for each kind of metric says more than three for the worst.
        let mut kinds = std::collections::BTreeSet::new();
        rows.retain(|row| kinds.insert(row.metric.split('.').next()));
        let told = |row: &&Row| {
            format!(
                "{} on {} went from {} to {}",
                row.metric,
                row.peer,
                amount(row.baseline, row.unit),
                amount(row.candidate, row.unit)
            )
        };
        let mut parts: Vec<_> = rows.iter().take(NAMED).map(told).collect();
        parts.extend((count > parts.len()).then(|| format!("and {} more", count - parts.len())));
        parts
    });
    let sentence = match judged.verdict {
        Verdict::Inconclusive => {
            return format!("No verdict on {label}: {}.", judged.obstacles.join(". Also, "));
        }
        Verdict::Regression => {
            let findings = judged.new_findings.iter().take(NAMED).cloned();
            format!(
                "Regression in {label}: {}.",
                findings.chain(changed(Verdict::Regression)).collect::<Vec<_>>().join("; ")
            )
        }
        Verdict::Better => {
            format!("{label} is better, and worse in nothing: {}.", changed(Verdict::Better).join("; "))
        }
        Verdict::Same => format!("No regression in {label}: every difference is within noise and tolerance."),
    };
    match (judged.baseline_smooth, judged.side.smooth) {
        (Some(false), Some(true)) => format!("{sentence} It is smooth, and the baseline is not."),
        (Some(true), Some(false)) => format!("{sentence} It is not smooth, and the baseline is."),
        _ => sentence,
    }
}

pub fn text(comparison: &Comparison) -> String {
    let mut parts = vec![printable(&format!("Baseline: {}", side(&comparison.baseline)))];
    for judged in &comparison.candidates {
        parts.push(printable(&format!("Candidate: {}", side(&judged.side))));
        parts.push(
            Some(terminal::table(3, setup(judged)))
                .filter(|table| !table.is_empty())
                .unwrap_or("The set-up is the same.".into()),
        );
        parts.push(terminal::table(
            2,
            [HEADS.map(String::from).to_vec()].into_iter().chain(shown(judged).map(cells)),
        ));
    }
    parts.push(ALLOWED.into());
    parts.push(
        comparison.candidates.iter().map(|judged| printable(&verdict(judged))).collect::<Vec<_>>().join("\n"),
    );
    parts.join("\n\n")
}
