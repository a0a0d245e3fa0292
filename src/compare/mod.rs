//! Whether one set of runs is better or worse than another. The field names are the keys of `compare --json`.

mod load;
mod measures;
mod noise;
mod setup;
#[cfg(test)]
mod tests;

pub use load::{LoadedSide, load};
pub use measures::Unit;
pub use setup::Difference;

use crate::analysis::{Cause, Quantity};
use crate::capture::Source;
use crate::profile::suggest;
use crate::results::{PeerResults, Results, Spread, TimingProfile};
use crate::settings::named;
use crate::units::{Share, text::printable};
use measures::Measure;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

pub type Tolerances = BTreeMap<String, Share>;

/// One or more runs of one set-up.
#[derive(Clone)]
pub struct Side {
    pub label: String,
    /// Each with its file's name. There is at least one.
    pub runs: Vec<(String, TimingProfile)>,
}

named!(
    /// From the best to the worst.
    Verdict {
    Better = "better",
    Same = "same",
    Regression = "regression",
    Inconclusive = "inconclusive",
});

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The worst of the candidates'.
    pub verdict: Verdict,
    pub baseline: Described,
    pub candidates: Vec<Judged>,
}

#[derive(Debug, Serialize)]
pub struct Described {
    pub label: String,
    pub runs: usize,
    pub source: Source,
    /// Of all its runs together.
    pub duration_ms: f64,
    /// `None` unless its runs agree.
    pub smooth: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct Judged {
    #[serde(flatten)]
    pub side: Described,
    #[serde(skip)]
    pub baseline_smooth: Option<bool>,
    pub verdict: Verdict,
    /// Why it is inconclusive.
    pub obstacles: Vec<String>,
    pub warnings: Vec<String>,
    pub setup_differences: Vec<Difference>,
    /// Of a kind that the baseline does not have. Each is a regression.
    pub new_findings: Vec<String>,
    pub rows: Vec<Row>,
}

/// One metric of one peer.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub peer: String,
    /// As the summary names it.
    pub metric: String,
    #[serde(skip)]
    pub unit: Unit,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub difference: Option<f64>,
    /// Null where the baseline is 0.
    pub relative: Option<f64>,
    /// How much worse it may be, for noise and tolerance together. Null if it is not judged.
    pub allowed: Option<f64>,
    pub verdict: Option<Verdict>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", printable(&self.0))]
pub struct CompareError(String);

impl Side {
    pub fn of(label: String, run: TimingProfile) -> Self {
        Self { runs: vec![(label.clone(), run)], label }
    }

    fn results(&self) -> impl Iterator<Item = &Results> + Clone {
        self.runs.iter().map(|run| &run.1.results)
    }

    pub fn first(&self) -> &TimingProfile {
        &self.runs[0].1
    }

    pub fn peer_names(&self) -> Vec<&str> {
        peer_names([self])
    }

    fn runs_of<'a>(&'a self, peer: &'a str) -> impl Iterator<Item = (&'a Results, &'a PeerResults)> + Clone {
        self.results().filter_map(move |run| Some((run, run.peer(peer)?)))
    }

    /// Of all its runs together.
    pub fn spread(&self, peer: &str, quantity: Quantity) -> Option<Spread> {
        let mut spreads = self.runs_of(peer).filter_map(|(_, peer)| peer.distributions.get(&quantity));
        let mut pooled = spreads.next()?.clone();
        spreads.for_each(|spread| pooled.add(spread));
        Some(pooled)
    }

    /// Of all its runs together. `None` for a log, which has no ticks.
    pub fn hitch_causes(&self, peer: &str) -> Option<BTreeMap<Cause, u64>> {
        let mut causes = BTreeMap::<_, u64>::new();
        for (&cause, &count) in self.runs_of(peer).flat_map(|(_, peer)| &peer.hitch_causes) {
            causes.entry(cause).and_modify(|sum| *sum = sum.saturating_add(count)).or_insert(count);
        }
        self.runs_of(peer).any(|(run, _)| run.settings.is_some()).then_some(causes)
    }

    pub fn describe(&self) -> Described {
        Described {
            label: self.label.clone(),
            runs: self.runs.len(),
            source: self.first().results.source,
            duration_ms: self.results().map(|run| run.duration_ms).sum(),
            smooth: self
                .first()
                .results
                .smooth
                .filter(|&first| self.results().all(|run| run.smooth == Some(first))),
        }
    }
}

/// In the order of the first run that has each.
pub fn peer_names<'a>(sides: impl IntoIterator<Item = &'a Side>) -> Vec<&'a str> {
    let (peers, mut seen) =
        (sides.into_iter().flat_map(Side::results).flat_map(|run| &run.peers), BTreeSet::new());
    peers.map(|peer| peer.name.as_str()).filter(|name| seen.insert(*name)).collect()
}

/// `tolerances` win over the baseline's `[tolerance]`, and that over a candidate's.
pub fn compare(
    baseline: &Side,
    candidates: &[Side],
    tolerances: &Tolerances,
) -> Result<Comparison, CompareError> {
    let of_files = candidates.iter().chain([baseline]).flat_map(|side| &side.runs);
    let named = of_files.map(|(file, run)| (format!("{file}: [tolerance]"), &run.profile.tolerance));
    for (place, tolerances) in named.chain([("--tolerance".into(), tolerances)]) {
        let known = measures::tolerance_keys();
        if let Some(key) = tolerances.keys().find(|key| !known.contains(key)) {
            let hint = suggest(key, &known.iter().map(String::as_str).collect::<Vec<_>>());
            let nearest = hint.split(" The choices").next().unwrap_or_default();
            return Err(CompareError(format!("{place}: no metric is called {key:?}; {nearest}")));
        }
    }
    let judge = |candidate: &Side| {
        let of_files = [candidate, baseline].into_iter().flat_map(|side| side.runs.iter().rev());
        let is_overruled =
            |key: &str| key.split_once('.').is_some_and(|(whole, _)| tolerances.contains_key(whole));
        let all = of_files
            .flat_map(|run| &run.1.profile.tolerance)
            .filter(|each| !is_overruled(each.0))
            .chain(tolerances);
        judge(baseline, candidate, &all.map(|(key, share)| (key.clone(), *share)).collect())
    };
    let candidates: Vec<_> = candidates.iter().map(judge).collect();
    let verdict = candidates.iter().map(|each| each.verdict).max().unwrap_or(Verdict::Inconclusive);
    Ok(Comparison { verdict, baseline: baseline.describe(), candidates })
}

fn judge(baseline: &Side, candidate: &Side, tolerances: &Tolerances) -> Judged {
    let (ours, theirs) = (baseline.peer_names(), candidate.peer_names());
    let common = ours.iter().filter(|name| theirs.contains(name));
    let rows: Vec<_> = common
        .flat_map(|peer| {
            Measure::all().filter_map(|measure| noise::row(peer, measure, [baseline, candidate], tolerances))
        })
        .collect();
    let mut obstacles = obstacles(baseline, candidate);
    if let Some(missing) = ours.iter().find(|name| !theirs.contains(name)) {
        obstacles.push(format!(
            "{} has no peer {missing}, and peers are matched by name; it has {}",
            candidate.label,
            theirs.join(", ")
        ));
    } else if !rows.iter().any(|row| row.verdict.is_some() && row.metric != measures::COMMAND_DELAY) {
        obstacles.push("no metric was measured on both sides; compare like with like".into());
    }
    let is_known =
        |kind| baseline.results().any(|run| run.findings.iter().any(|finding| finding.kind == kind));
    let new_findings: Vec<_> = (candidate.runs.iter())
        .flat_map(|(file, run)| run.results.findings.iter().map(move |finding| (file, finding)))
        .filter(|(_, finding)| !is_known(finding.kind))
        .map(|(file, finding)| {
            format!("{} on {} at tick {} in {file}", finding.kind, finding.peer, finding.tick)
        })
        .collect();
    let has = |verdict: Verdict| rows.iter().any(|row| row.verdict == Some(verdict));
    let verdict = if !obstacles.is_empty() {
        Verdict::Inconclusive
    } else if has(Verdict::Regression) || !new_findings.is_empty() {
        Verdict::Regression
    } else if has(Verdict::Better) {
        Verdict::Better
    } else {
        Verdict::Same
    };
    let (warnings, setup_differences) =
        (warnings(baseline, candidate, &rows), setup::differences(baseline.first(), candidate.first()));
    let (side, baseline_smooth) = (candidate.describe(), baseline.describe().smooth);
    Judged { side, baseline_smooth, verdict, obstacles, warnings, setup_differences, new_findings, rows }
}

fn obstacles(baseline: &Side, candidate: &Side) -> Vec<String> {
    let runs = || baseline.runs.iter().chain(&candidate.runs);
    let incomplete = runs().filter(|run| !run.1.results.is_complete()).map(|(file, run)| {
        let why = run.results.end_reason.filter(|reason| !reason.is_complete());
        format!(
            "{file} is incomplete ({}); run it again",
            why.map_or("events are missing".into(), |reason| reason.to_string())
        )
    });
    let with = |simulated: bool| runs().find(|run| (run.1.results.source == Source::Simulated) == simulated);
    let mixed = with(true).zip(with(false)).map(|(model, (file, real))| {
        format!(
            "{} is simulated and {file} is {}, so a difference may be the model's; compare like with like",
            model.0, real.results.source
        )
    });
    let mut obstacles: Vec<_> = incomplete.chain(mixed).collect();
    obstacles.dedup();
    obstacles
}

fn warnings(baseline: &Side, candidate: &Side, rows: &[Row]) -> Vec<String> {
    let mut warnings = Vec::new();
    let builds: BTreeSet<_> = baseline
        .results()
        .chain(candidate.results())
        .filter(|run| run.log.is_none())
        .map(|run| run.build.as_str())
        .collect();
    if builds.len() > 1 {
        let builds = Vec::from_iter(builds).join(" and ");
        warnings.push(format!(
            "the runs are from different builds of stepgauge ({builds}), which may differ in their results"
        ));
    }
    for side in [baseline, candidate] {
        for (file, run) in &side.runs {
            if run.results.settings.is_some_and(|settings| settings != run.profile.settings) {
                warnings.push(format!(
                    "the settings in {file} were changed after its run; its figures are of the old ones"
                ));
            }
            if let Some(difference) =
                setup::differences(side.first(), run).into_iter().find(|each| each.key != "seed")
            {
                warnings.push(format!(
                    "the runs of {} are taken together, but {file} differs in {}",
                    side.label, difference.key
                ));
            }
        }
    }
    let [ours, theirs] =
        [baseline, candidate].map(|side| side.describe().duration_ms / side.runs.len() as f64 / 1e3);
    if ours.max(theirs) > 2.0 * ours.min(theirs) {
        warnings.push(format!(
            "the runs differ in length ({ours:.1} s and {theirs:.1} s), and a short run misses rare events"
        ));
    }
    let lost: BTreeSet<_> = rows
        .iter()
        .filter(|row| row.candidate.is_none())
        .filter_map(|row| row.metric.split('.').next())
        .collect();
    if !lost.is_empty() {
        warnings.push(format!(
            "not judged, since {} has no data: {}",
            candidate.label,
            Vec::from_iter(lost).join(", ")
        ));
    }
    warnings
}
