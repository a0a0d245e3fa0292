//! The words of the verdict on the run, what kind of run it is, and warnings about missing data.

use super::theme;
use crate::analysis::{Analysis, Diagnosis, Flaw, SegmentSummary, Summary};
use crate::formats::capture::Source;
use crate::model::settings::Telemetry;
use crate::model::units::text::printable;
use crate::model::units::{PeerId, Span, Time};
use crate::report::{verdict, words};
use eframe::egui::{Color32, RichText, Ui};

/// How long a segment (a part of the run between changes of settings) must have lasted before the banner says whether
/// it is smooth. An earlier verdict would flicker while the peers settle.
const SETTLING: Span = Span::secs(2);
/// How far a peer's events may lag behind the others' before the banner warns that they are overdue.
const OVERDUE: Span = Span::secs(2);

/// The worst thing that can be said of the run, and its colour. A live run is judged by its current segment, since the
/// sliders show that segment's settings.
pub fn headline(analysis: &Analysis, summary: &Summary) -> (String, Color32) {
    let finding =
        summary.desync.as_ref().map(words::desync).or(summary.findings.iter().find_map(verdict::stuck));
    let (text, colour) = match (finding, summary.segments.last(), analysis.segments().last()) {
        (Some(finding), ..) => (finding, theme::palette().bad),
        (None, Some(current), Some(began)) => sentence(analysis, summary, current, began.from),
        _ => (String::new(), theme::palette().text),
    };
    (printable(&text), colour)
}

/// The line under the headline: what the figures lack, if anything, and then what the run is.
pub fn small_print(analysis: &Analysis, summary: &Summary, own_warning: Option<&str>) -> (String, Color32) {
    let current = summary.segments.last().into_iter();
    let mut parts: Vec<_> = own_warning.map(String::from).into_iter().collect();
    parts.extend(current.flat_map(|current| caveats(analysis, summary, current)));
    let colour = if parts.is_empty() { theme::palette().faint } else { theme::palette().warning };
    parts.push(format!("{}.", facts(summary).join(". ")));
    (printable(&parts.join(" ")), colour)
}

/// Shows the whole verdict, for which the top of the window has no room: every finding, flaw and warning.
pub fn details(ui: &mut Ui, analysis: &Analysis, summary: &Summary) {
    for (tone, text) in verdict::headlines(summary) {
        ui.label(RichText::new(printable(&text)).color(theme::tone(tone)));
    }
    diagnoses(ui, summary.diagnoses.iter());
    for caveat in summary.segments.last().into_iter().flat_map(|current| caveats(analysis, summary, current))
    {
        ui.label(RichText::new(printable(&caveat)).color(theme::palette().warning));
    }
    for fact in words::facts(summary) {
        ui.label(theme::faint(printable(&fact)));
    }
}

/// One word for where the run's figures come from.
pub fn source(summary: &Summary) -> &'static str {
    match summary.source {
        Source::Simulated => "simulated",
        Source::Imported => "imported",
        Source::Measured if words::emulated(summary).is_empty() => "measured",
        Source::Measured => "measured, part emulated",
    }
}

/// The verdict's text and colour. `current` is the newest segment, which began at `segment_start`.
fn sentence(
    analysis: &Analysis,
    summary: &Summary,
    current: &SegmentSummary,
    segment_start: Time,
) -> (String, Color32) {
    let name = |peer: PeerId| summary.peers[peer].name.as_str();
    match (summary.end_reason, analysis.paused_for()) {
        (Some(reason), _) => {
            let lines = verdict::headlines_without_findings(summary);
            let mut sentences: Vec<_> = lines.iter().map(|(_, text)| text.clone()).collect();
            if reason.is_complete() {
                sentences.push(format!("The run is over: {}.", words::ending_of(summary, reason)));
            }
            (sentences.join(" "), theme::tone(lines[0].0))
        }
        (None, Some(_)) if summary.diagnoses.iter().any(|diagnosis| diagnosis.kind == Flaw::Deadlock) => {
            ("Paused for good: the connection has broken.".into(), theme::palette().bad)
        }
        (None, _) if let Some(away) = analysis.in_background() => (
            format!("Paused: {} is in the background. The run resumes when it comes back.", name(away)),
            theme::palette().warning,
        ),
        (None, Some(silent)) => (
            format!("Paused: nothing is coming from {}. The run resumes by itself.", name(silent)),
            theme::palette().warning,
        ),
        (None, None) if analysis.reached() - segment_start < SETTLING => {
            ("Measuring...".into(), theme::palette().faint)
        }
        (None, None) => (verdict::smoothness(&current.peers), theme::verdict_colour(current.smooth)),
    }
}

/// Short statements of what the run is: its game and protocol, and whether it was measured or simulated.
fn facts(summary: &Summary) -> Vec<String> {
    let mut facts = Vec::from_iter(words::game(summary));
    if !summary.has_own_netcode() {
        facts.push(format!("Protocol: {}", summary.settings.protocol));
    }
    facts.push(words::provenance(summary));
    if !summary.models.is_empty() {
        facts.push(format!("Models: {}", summary.models.join("; ")));
    }
    if summary.segments.len() > 1 {
        facts.push(if summary.end_reason.is_some() {
            "The verdict is on the whole run".into()
        } else {
            format!("The verdict is on segment {}", summary.segments.len())
        });
    }
    let refused: u64 =
        summary.peers.iter().map(|peer| peer.refused_datagrams.total()).fold(0, u64::saturating_add);
    if refused > 0 {
        facts.push(format!("{refused} datagrams refused"));
    }
    facts
}

/// Warnings about what the plots and figures lack, or why they may mislead.
fn caveats(analysis: &Analysis, summary: &Summary, current: &SegmentSummary) -> Vec<String> {
    let name = |peer: PeerId| summary.peers[peer].name.as_str();
    let mut caveats = words::caveats(summary);
    if summary.end_reason.is_none() {
        caveats.extend(summary.departures.iter().map(verdict::departure));
    }
    let behind: Vec<_> = analysis.behind(OVERDUE).map(name).collect();
    if summary.end_reason.is_none() && summary.settings.telemetry == Telemetry::End {
        caveats.push("With telemetry = \"end\", the other peers' events come when the run is over.".into());
    } else if summary.end_reason.is_none() && !behind.is_empty() {
        caveats.push(format!("The events of {} are overdue.", behind.join(", ")));
    }
    // Warn of an unreachable interval only while that interval is in force. The Findings tab lists them all.
    let still_applies = |diagnosis: &&Diagnosis| {
        diagnosis.kind == Flaw::UnreachableInterval
            && summary.segments.iter().all(|segment| {
                segment.from_tick < diagnosis.tick || segment.settings.interval == current.settings.interval
            })
    };
    if let Some(diagnosis) = summary.diagnoses.iter().find(still_applies) {
        caveats.push(diagnosis.text.clone());
    }
    caveats
}

/// Lists each timing or protocol flaw that the analysis found in the run, with advice on how to fix it.
pub fn diagnoses<'a>(ui: &mut Ui, diagnoses: impl Iterator<Item = &'a Diagnosis>) {
    for diagnosis in diagnoses {
        ui.add_space(4.0);
        let is_finding = diagnosis.kind.is_a_finding();
        ui.label(RichText::new(printable(&diagnosis.text)).color(if is_finding {
            theme::palette().bad
        } else {
            theme::palette().warning
        }));
        ui.label(format!("Cure: {}", diagnosis.cure));
    }
}
