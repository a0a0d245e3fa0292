//! Builds the self-contained HTML reports of a run, a comparison and a tuning.

mod page;
mod svg;
mod tuning;

pub use tuning::tuning;

use super::comparison::Naming;
use super::plot::Tone;
use super::range::{self, RangeReport};
use super::{comparison, incidents, terminal, timing, verdict, words};
use crate::analysis::{Analysis, Cause, Quantity, Summary};
use crate::model::settings::Named;
use crate::model::units::text::printable;
use crate::model::units::{PeerId, Time};
use crate::tools::compare::{Comparison, Row, Side};
use page::{Page, Section, Table, line};
use std::ops::Range;
use svg::{COLOURS, DASHES, Drawing, peer_class};

/// How many of the worst incidents a report describes in sentences, and how many its table has.
const INCIDENTS_DESCRIBED: usize = 3;
const INCIDENTS_LISTED: usize = 25;

/// Builds the section that charts a range of `seconds` of a run.
fn plots(title: &str, analysis: &Analysis, seconds: Range<f64>) -> Section {
    let range = seconds.start..seconds.end.max(seconds.start + 0.001);
    let names = analysis.header().profile.names();
    Section {
        legend: names
            .iter()
            .enumerate()
            .map(|(peer, name)| (peer_class(PeerId(peer)), printable(name)))
            .collect(),
        wide: analysis.charts().iter().map(|chart| Drawing::of_time(chart, analysis, &range)).collect(),
        ..Section::new(title)
            .noting("Each pixel column shows its least and greatest value. Shaded bands are stalls.")
    }
}

/// Builds the section of percentile curves. Each of `sides` is a run, or a group of runs, to plot. With one side, each
/// peer has its own colour. With several, the colour shows the side and the dash pattern shows the peer.
fn curves(sides: &[&Side]) -> Section {
    let peers = crate::tools::compare::peer_names(sides.iter().copied());
    let lines = || {
        sides.iter().enumerate().flat_map(|(index, &side)| {
            let has = side.peer_names();
            peers.iter().enumerate().filter(move |(_, name)| has.contains(name)).map(move |(peer, &name)| {
                let colour = if sides.len() == 1 { peer } else { index };
                (format!("c{} d{}", colour % COLOURS, peer % DASHES), side, name)
            })
        })
    };
    let drawing = |&quantity: &Quantity| {
        Drawing::of_percentiles(
            quantity,
            lines().filter_map(|(class, side, peer)| Some((class, side.spread(peer, quantity)?))),
        )
    };
    let name = |side: &Side, peer: &str| {
        printable(&if sides.len() == 1 { peer.into() } else { format!("{}: {peer}", side.label) })
    };
    Section {
        legend: lines().map(|(class, side, peer)| (class, name(side, peer))).collect(),
        small: Quantity::ALL.iter().filter_map(drawing).collect(),
        ..Section::new("Percentiles")
            .noting("The share of values that are at or below each line. Lower is better.")
    }
}

/// Builds the section that counts hitches by cause. Returns `None` if none of the runs in `sides` has such counts.
fn causes(sides: &[&Side]) -> Option<Section> {
    let row = |side: &Side, peer: &str| {
        let counts = side.hitch_causes(peer)?;
        let counts = Cause::ALL.iter().map(|cause| counts.get(cause).unwrap_or(&0).to_string());
        Some([side.label.clone(), peer.into()].into_iter().chain(counts).collect::<Vec<_>>())
    };
    let rows: Vec<_> = sides
        .iter()
        .flat_map(|side| side.peer_names().into_iter().filter_map(|peer| row(side, peer)))
        .collect();
    let heads = ["run", "peer"]
        .into_iter()
        .chain(Cause::ALL.iter().map(|cause| cause.name()))
        .map(String::from)
        .collect();
    let meanings: Vec<_> =
        Cause::ALL.iter().map(|cause| format!("{cause}: {}", cause.explanation())).collect();
    let section =
        Section::new("Hitch causes").noting(&format!("Counts of hitches. {}.", meanings.join("; ")));
    (!rows.is_empty()).then(|| section.with(Table::new(2, [heads].into_iter().chain(rows))))
}

/// Builds the section of the worst incidents `during` a time, as sentences and as a table.
fn incidents(analysis: &Analysis, during: &Range<Time>) -> Section {
    let mut all = analysis.incidents();
    all.retain(|incident| incident.overlaps(during) && !incident.is_in_warmup);
    let note = match all.len() {
        0 => return Section::new("Incidents").noting("There is none."),
        count if count > INCIDENTS_LISTED => format!("The worst {INCIDENTS_LISTED} of {count}."),
        _ => "Worst first.".into(),
    };
    let mut section = Section::new("Incidents")
        .noting(&format!("The hitches that one cause gave to one or several peers are one incident. {note}"));
    let described =
        all.iter().take(INCIDENTS_DESCRIBED).map(|each| incidents::sentences(analysis, each).join(" "));
    section.paragraphs = described.collect();
    let rows = all.iter().take(INCIDENTS_LISTED).map(|incident| incidents::cells(analysis, incident));
    section.with(Table::new(5, [incidents::HEADERS.map(String::from).to_vec()].into_iter().chain(rows)))
}

/// Builds the section of the marks that were set `during` a time. Returns `None` if there is none.
fn marks(summary: &Summary, during: &Range<Time>) -> Option<Section> {
    let during_ms = during.start.since_start().as_ms()..during.end.since_start().as_ms();
    let rows = summary.marks.iter().filter(|mark| during_ms.contains(&mark.at_ms));
    let rows =
        rows.map(|mark| vec![format!("{:.2} s", mark.at_ms / 1e3), mark.peer.clone(), mark.text.clone()]);
    let table = Table::new(3, [["at", "peer", "note"].map(String::from).to_vec()].into_iter().chain(rows));
    (!table.rows.is_empty()).then(|| Section::new("Marks").with(table))
}

/// Renders the HTML report of a range of a run, under `title`.
pub fn range(title: &str, analysis: &Analysis, report: &RangeReport, warnings: &[String]) -> String {
    let figures = &report.figures;
    let (tone, verdict) = range::verdict(figures);
    let mut facts = vec![line(Tone::Plain, &report.head())];
    facts.extend(report.notes.iter().chain(warnings).map(|note| line(Tone::Warning, note)));
    let seconds = figures.during.start.as_secs()..figures.during.end.as_secs();
    let mut sections = vec![plots("Over time", analysis, seconds), incidents(analysis, &figures.during)];
    sections.extend(marks(&analysis.summary(), &figures.during));
    sections.push(
        Section::new("Figures")
            .with(Table::new(1, range::peer_rows(figures)))
            .with(Table::new(2, range::distribution_rows(figures))),
    );
    Page { title: printable(title), verdicts: vec![line(tone, &verdict)], facts, sections }.html()
}

/// Renders the HTML report of one run. `side` and `analysis` must describe the same run, and `analysis` must have kept
/// its plot data.
pub fn report(side: &Side, analysis: &Analysis, warnings: &[String]) -> String {
    let summary = analysis.summary();
    let mut verdicts: Vec<_> =
        verdict::headlines(&summary).iter().map(|(tone, text)| line(*tone, text)).collect();
    let mut facts: Vec<_> = words::facts(&summary).iter().map(|fact| line(Tone::Plain, fact)).collect();
    facts.extend(
        summary
            .desync
            .iter()
            .flat_map(|desync| words::desync_with_values(desync, 12).split_off(1))
            .map(|fact| line(Tone::Bad, &fact)),
    );
    facts.extend(words::caveats(&summary).iter().chain(warnings).map(|caveat| line(Tone::Warning, caveat)));
    for diagnosis in &summary.diagnoses {
        let (tone, list) = if diagnosis.kind.is_a_finding() {
            (Tone::Bad, &mut verdicts)
        } else {
            (Tone::Warning, &mut facts)
        };
        list.push(line(tone, &format!("{} Cure: {}", diagnosis.text, diagnosis.cure)));
    }
    let mut figures = Section::new("Figures").with(Table::new(1, terminal::peer_rows(&summary.peers)));
    figures.tables.push(Table::new(2, terminal::distribution_rows(&summary.peers)));
    if summary.segments.len() > 1 {
        let (labels, rows) = terminal::segment_rows(&summary.segments);
        figures.tables.push(Table::new(labels, rows));
    }
    figures.notes.extend(timing::observed(&side.first().profile).iter().map(|fact| line(Tone::Plain, fact)));
    let always = Time(i64::MIN)..Time::NEVER;
    let mut sections =
        vec![plots("Over time", analysis, 0.0..summary.duration_ms / 1e3), incidents(analysis, &always)];
    sections.extend(marks(&summary, &always));
    sections.push(curves(&[side]));
    sections.extend(causes(&[side]));
    sections.push(figures);
    Page { title: printable(summary.name.as_ref().unwrap_or(&side.label)), verdicts, facts, sections }.html()
}

/// Renders the HTML report of a comparison. `sides` holds the baseline and then the candidates. Each comes with the
/// analysis of its first run, if that run was loaded from a capture.
pub fn comparison(
    comparison: &Comparison,
    sides: &[(&Side, Option<&Analysis>)],
    warnings: &[String],
) -> String {
    let mut page =
        Page { title: printable(&format!("Compared with {}", comparison.baseline.label)), ..Page::default() };
    page.facts.push(line(Tone::Plain, &format!("Baseline: {}.", comparison::side(&comparison.baseline))));
    let mut unchanged = Vec::new();
    for judged in &comparison.candidates {
        page.verdicts.push(line(
            comparison::tone(Some(judged.verdict), Tone::Good),
            &comparison::verdict(judged, Naming::Labels),
        ));
        page.facts.push(line(Tone::Plain, &format!("Candidate: {}.", comparison::side(&judged.side))));
        page.facts
            .extend(judged.warnings.iter().map(|warning| line(Tone::Warning, &format!("Note: {warning}."))));
        let setup = comparison::setup(judged);
        let heads = comparison::HEADERS.map(String::from).to_vec();
        let mut section =
            Section::new(&format!("Differences: {}", judged.side.label)).noting(comparison::ALLOWED);
        section = if setup.is_empty() {
            section.noting("The set-up is the same.")
        } else {
            section.with(Table::new(3, setup))
        };
        let table = |rows: &[&Row]| {
            Table::new(
                2,
                [heads.clone()]
                    .into_iter()
                    .chain(rows.iter().map(|row| comparison::cells(row, Naming::Labels))),
            )
            .toned(rows.iter().map(|row| comparison::tone(row.verdict, Tone::Plain)))
        };
        let (changed, rest) = comparison::changed_and_rest(judged);
        page.sections.push(if changed.is_empty() {
            section.noting(comparison::NOTHING_CHANGED)
        } else {
            section.with(table(&changed))
        });
        unchanged.push(Section::new(&format!("The other metrics: {}", judged.side.label)).with(table(&rest)));
    }
    page.facts.extend(warnings.iter().map(|warning| line(Tone::Warning, warning)));
    let all: Vec<_> = sides.iter().map(|&(side, _)| side).collect();
    page.sections.extend([curves(&all)].into_iter().chain(causes(&all)));
    let longest = sides
        .iter()
        .filter_map(|&(_, analysis)| analysis)
        .map(|analysis| analysis.reached().as_secs())
        .fold(0.0, f64::max);
    for (side, analysis) in sides {
        let title = format!("Over time: {}", side.runs[0].0);
        page.sections.push(match analysis {
            Some(analysis) => plots(&title, analysis, 0.0..longest),
            None => Section::new(&title)
                .noting("Only a capture has the course of its run. This has its distributions."),
        });
    }
    page.sections.extend(unchanged);
    page.html()
}
