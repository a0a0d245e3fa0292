//! Reaches the verdict on one candidate from its metrics, its findings and the players that it lost.

use super::checks::{lost_players, obstacles, warnings};
use super::measures::{self, Measure, Tolerances};
use super::results::{CandidateResult, Row, Verdict};
use super::row::row;
use super::side::Side;
use super::{costs, setup};
use crate::analysis::metrics::Figure;
use crate::model::settings::Named;

/// Compares every metric of every peer that both sides have, and gives the candidate its verdict.
pub fn judge(baseline: &Side, candidate: &Side, tolerances: &Tolerances) -> CandidateResult {
    let baseline_peers = baseline.peer_names();
    let candidate_peers = candidate.peer_names();
    let common = baseline_peers.iter().filter(|name| candidate_peers.contains(name));
    let rows: Vec<_> = common
        .flat_map(|peer| {
            Measure::all().filter_map(|measure| row(peer, measure, [baseline, candidate], tolerances))
        })
        .collect();
    let mut obstacles = obstacles(baseline, candidate);
    if let Some(missing) = baseline_peers.iter().find(|name| !candidate_peers.contains(name)) {
        obstacles.push(format!(
            "{} has no peer {missing}, and peers are matched by name; it has {}",
            candidate.label,
            candidate_peers.join(", ")
        ));
    } else if !rows.iter().any(|row| row.verdict.is_some() && row.metric != measures::COMMAND_DELAY) {
        obstacles.push("no metric was measured on both sides; compare like with like".into());
    }
    let mut new_findings = new_findings(baseline, candidate);
    new_findings.extend(lost_players(baseline, candidate));
    let has = |verdict: Verdict| rows.iter().any(|row| row.verdict == Some(verdict));
    if has(Verdict::Better) && !has(Verdict::Regression) && new_findings.is_empty() {
        obstacles.extend(doubtful_gain(baseline, candidate, &rows));
    }
    let verdict = if !obstacles.is_empty() {
        Verdict::Inconclusive
    } else if has(Verdict::Regression) || !new_findings.is_empty() {
        Verdict::Regression
    } else if has(Verdict::Better) {
        Verdict::Better
    } else {
        Verdict::Same
    };
    CandidateResult {
        side: candidate.describe(),
        baseline_smooth: baseline.describe().smooth,
        verdict,
        obstacles,
        warnings: warnings(baseline, candidate, &rows),
        setup_differences: setup::differences(baseline.first(), candidate.first()),
        new_findings,
        costs: costs::costs(baseline, candidate, &rows),
        rows,
    }
}

/// Describes why a candidate with a shorter command delay cannot be called better: it is not smooth and stalls much
/// more, although by no more than chance allows in runs this short and rough.
fn doubtful_gain(baseline: &Side, candidate: &Side, rows: &[Row]) -> Option<String> {
    let [before, after] = [baseline, candidate].map(|side| side.first().profile.settings.margin());
    if after >= before || candidate.describe().smooth != Some(false) {
        return None;
    }
    let stalls = rows.iter().filter(|row| row.metric == Figure::StallShare.name());
    let mut shares = stalls.filter_map(|row| Some((&row.peer, row.baseline?, row.candidate?)));
    let (peer, before, after) = shares.find(|(_, before, after)| *after > before * 1.5 + 0.01)?;
    Some(format!(
        "its {} is shorter, but {peer} stalled for {:.1}% of the time against {:.1}%, and the runs are too \
         short to tell that from chance; measure for longer",
        candidate.first().profile.settings.margin_setting().name(),
        after * 100.0,
        before * 100.0
    ))
}

/// Describes each failure (a desync, a jammed command queue or a deadlock) in the candidate's runs whose kind occurs in
/// none of the baseline's runs.
fn new_findings(baseline: &Side, candidate: &Side) -> Vec<String> {
    let is_known =
        |kind| baseline.results().any(|run| run.findings.iter().any(|finding| finding.kind == kind));
    candidate
        .runs
        .iter()
        .flat_map(|(file, run)| run.results.findings.iter().map(move |finding| (file, finding)))
        .filter(|(_, finding)| !is_known(finding.kind))
        .map(|(file, finding)| {
            format!("{} on {} at tick {} in {file}", finding.kind, finding.peer, finding.tick)
        })
        .collect()
}
