//! Choosing a hitch, and saying what caused it.

use super::plots::Plots;
use super::theme;
use crate::analysis::{Analysis, Cause, Hitch};
use crate::report::figure;
use crate::units::{MAX_PEERS, PeerId, Span, text::printable};
use eframe::egui::{Button, RichText, Ui};

const LISTED: usize = 5;

#[derive(Clone, Copy)]
pub struct Chosen {
    pub peer: PeerId,
    pub hitch: Hitch,
}

/// The hitch whose gap is nearest to `time`, if any is within `reach` seconds.
pub fn nearest(analysis: &Analysis, hidden: &[bool; MAX_PEERS], time: f64, reach: f64) -> Option<Chosen> {
    let distance = |hitch: &Hitch| {
        ((hitch.time - hitch.gap.length).as_secs() - time).max(time - hitch.time.as_secs()).max(0.0)
    };
    let shown = analysis.lanes().filter(|(peer, _)| !hidden[*peer]);
    shown
        .flat_map(|(peer, lane)| lane.hitches.iter().map(move |&hitch| Chosen { peer, hitch }))
        .filter(|each| distance(&each.hitch) <= reach)
        .min_by_key(|each| {
            ((distance(&each.hitch) * 1e6) as i64, ((each.hitch.time.as_secs() - time).abs() * 1e6) as i64)
        })
}

/// The chosen hitch in a sentence.
pub fn explain(ui: &mut Ui, analysis: &Analysis, Chosen { peer, hitch }: Chosen) {
    // Its cause may have been settled since it was chosen.
    let hitch =
        analysis.lanes().nth(peer).and_then(|(_, lane)| lane.hitch_before(hitch.tick)).unwrap_or(hitch);
    let name = |peer: PeerId| printable(&analysis.header().profile.peers[peer].name);
    let ms = |span: Span| figure::ms(Some(span.as_ms()));
    let evidence = match (hitch.cause, hitch.waiting_for) {
        (Cause::Network | Cause::Peer, Some(other)) => {
            format!(" It was held {} for {}.", ms(hitch.gap.held), name(other))
        }
        (Cause::Work, _) => format!(" The work took {}.", ms(hitch.gap.work)),
        (Cause::Adjustment, _) => format!(" The interval requested was {}.", ms(hitch.gap.requested)),
        (Cause::Pacer, _) => format!(" The frame began {} after it was planned to.", ms(hitch.gap.late)),
        _ => String::new(),
    };
    let (gap, cause) = (ms(hitch.gap.length), hitch.cause);
    let sentence = format!(
        "Gap of {gap} on {} before tick {}. Cause: {cause}; {}.{evidence}",
        name(peer),
        hitch.tick,
        cause.explanation()
    );
    ui.label(RichText::new(sentence).color(theme::colour(peer)));
}

/// The longest hitches of the run. A click takes the plots there.
pub fn worst(ui: &mut Ui, analysis: &Analysis, plots: &mut Plots) {
    theme::section(ui, "Longest hitches");
    let worst = analysis.worst_hitches();
    if worst.is_empty() {
        ui.label(theme::faint("None so far."));
    }
    for (peer, hitch) in worst.into_iter().take(LISTED) {
        let (name, at) = (printable(&analysis.header().profile.peers[peer].name), hitch.time.as_secs());
        let text = format!("{:7.1} ms at {at:.1} s, {}, {name}", hitch.gap.length.as_ms(), hitch.cause);
        if ui
            .add(
                Button::new(theme::figure(text).color(theme::colour(peer)))
                    .fill(theme::palette().screen)
                    .truncate(),
            )
            .clicked()
        {
            plots.chosen = Some(Chosen { peer, hitch });
            plots.axis.go_to(at, hitch.gap.length.as_secs());
        }
    }
}
