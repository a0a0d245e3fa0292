//! The top of the window: the verdict, what the picture is, and what it lacks.

use super::theme;
use crate::analysis::{Analysis, Diagnosis, Flaw, Summary};
use crate::report::words;
use crate::settings::Telemetry;
use crate::units::{Span, text::printable};
use eframe::egui::{Frame, RichText, Ui};

/// A verdict on less than this would flicker while the peers settle.
const SETTLING: Span = Span::secs(2);
/// Events that are this far behind are missed in the plots.
const OVERDUE: Span = Span::secs(2);

/// A live run is judged by the segment in force, since that is what the sliders show.
pub fn verdict(ui: &mut Ui, analysis: &Analysis, summary: &Summary) {
    let (Some(current), Some(began)) = (summary.segments.last(), analysis.segments().last()) else { return };
    let name = |peer: usize| summary.peers[peer].name.as_str();
    let (sentence, colour) = match (summary.end_reason, analysis.paused_for()) {
        (Some(reason), _) => (
            format!("{} The run is over: {}.", words::verdict(&summary.peers), words::ending(reason)),
            theme::verdict_colour(summary.smooth),
        ),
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
        (None, None) if analysis.reached() - began.from < SETTLING => {
            ("Measuring...".into(), theme::palette().faint)
        }
        (None, None) => (words::verdict(&current.peers), theme::verdict_colour(current.smooth)),
    };
    // Green above a finding would read as all being well.
    let colour =
        if summary.has_finding() && colour == theme::palette().good { theme::palette().text } else { colour };
    ui.label(RichText::new(printable(&sentence)).heading().color(colour));

    let mut facts = Vec::from_iter(summary.name.clone());
    facts.extend(words::game(summary));
    facts.extend(summary.own_loop.is_none().then(|| format!("Protocol: {}", summary.settings.protocol)));
    facts.push(words::provenance(summary));
    facts.extend((!summary.models.is_empty()).then(|| format!("Models: {}", summary.models.join("; "))));
    if summary.segments.len() > 1 {
        facts.push(if summary.end_reason.is_some() {
            "The verdict is on the whole run".into()
        } else {
            format!("The verdict is on segment {}", summary.segments.len())
        });
    }
    let refused: u64 =
        summary.peers.iter().map(|peer| peer.refused_datagrams.total()).fold(0, u64::saturating_add);
    facts.extend((refused > 0).then(|| format!("{refused} datagrams refused")));
    ui.label(theme::faint(printable(&format!("{}.", facts.join(". ")))));

    let mut caveats = words::caveats(summary);
    let behind: Vec<_> = analysis.behind(OVERDUE).map(name).collect();
    if summary.end_reason.is_none() && summary.settings.telemetry == Telemetry::End {
        caveats.push("With telemetry = \"end\", the other peers' events come when the run is over.".into());
    } else if summary.end_reason.is_none() && !behind.is_empty() {
        caveats.push(format!("The events of {} are overdue.", behind.join(", ")));
    }
    // What holds now is told here, and all of it under Findings.
    let holds = |diagnosis: &&Diagnosis| {
        diagnosis.kind == Flaw::UnreachableInterval
            && summary.segments.iter().all(|segment| {
                segment.from_tick < diagnosis.tick || segment.settings.interval == current.settings.interval
            })
    };
    caveats.extend(summary.diagnoses.iter().find(holds).map(|diagnosis| diagnosis.text.clone()));
    caveats.iter().for_each(|caveat| {
        _ = ui.label(RichText::new(printable(caveat)).small().color(theme::palette().warning))
    });
}

/// The desync, or else the first jam or deadlock. Says whether its button was clicked.
pub fn finding(ui: &mut Ui, summary: &Summary, can_save: bool) -> bool {
    let stuck =
        summary.diagnoses.iter().find(|diagnosis| matches!(diagnosis.kind, Flaw::Jam | Flaw::Deadlock));
    let Some(text) = summary.desync.as_ref().map(words::desync).or(stuck.map(|stuck| stuck.text.clone()))
    else {
        return false;
    };
    let banner = Frame::new().fill(theme::palette().alarm).corner_radius(3).inner_margin(6).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.horizontal_wrapped(|ui| {
            let clicked = can_save && ui.button("Save the capture").clicked();
            ui.label(RichText::new(printable(&text)).color(theme::palette().strong));
            clicked
        })
        .inner
    });
    banner.inner
}

/// Each flaw that has struck, with its cure.
pub fn diagnoses(ui: &mut Ui, diagnoses: &[Diagnosis]) {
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
