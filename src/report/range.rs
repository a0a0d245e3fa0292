//! Presents the figures of a range of time, for the terminal, HTML and the app.

use super::incidents::{self, IncidentSummary};
use super::plot::Tone;
use super::{figure, terminal, words};
use crate::analysis::metrics::Figure;
use crate::analysis::{Analysis, MAX_HITCH_SHARE, Note, PeerInRange, Quantity, RangeFigures, Summary};
use crate::formats::capture::Source;
use crate::model::units::text::printable;
use serde::Serialize;

/// The label of the row that has the time lost to each cause.
pub const TIME_LOST: &str = "time lost to hitches";

/// The result of `report --from --to`. The field names are the JSON keys.
#[derive(Serialize)]
pub struct RangeReport {
    source: Source,
    provenance: String,
    #[serde(flatten)]
    pub figures: RangeFigures,
    incidents: Vec<IncidentSummary>,
    marks: Vec<Note>,
    /// Sentences on the run as a whole that bear on the range: a desync, an early end, or missing data.
    pub notes: Vec<String>,
}

impl RangeReport {
    pub fn new(analysis: &Analysis, summary: &Summary, figures: RangeFigures) -> Self {
        let within = analysis.incidents().into_iter().filter(|incident| incident.overlaps(&figures.during));
        let is_within = |mark: &&Note| (figures.from_ms..figures.to_ms).contains(&mark.at_ms);
        let mut notes: Vec<_> =
            super::verdict::headlines(summary).into_iter().map(|(_, text)| text).collect();
        // The whole run's smoothness would be mistaken for the range's.
        notes.retain(|text| *text != super::verdict::smoothness(&summary.peers));
        notes.extend(words::data_caveats(summary));
        Self {
            source: summary.source,
            provenance: words::provenance(summary),
            incidents: within.map(|incident| IncidentSummary::of(analysis, &incident)).collect(),
            marks: summary.marks.iter().filter(is_within).cloned().collect(),
            notes,
            figures,
        }
    }

    /// The sentence that says where the figures come from and which time they cover.
    pub fn head(&self) -> String {
        format!("{}. {}.", self.provenance, span(&self.figures))
    }

    pub fn text(&self) -> String {
        let mut parts = vec![
            self.head(),
            terminal::table(1, peer_rows(&self.figures)),
            terminal::table(2, distribution_rows(&self.figures)),
        ];
        parts.extend(self.marks.iter().map(|mark| printable(&words::mark(mark))));
        parts.extend(incidents::listed(&self.incidents));
        parts.push(printable(&verdict(&self.figures).1));
        parts.extend(self.notes.iter().map(|note| printable(note)));
        parts.join("\n\n")
    }
}

/// Says which time the figures cover, as in "From 10.000 s to 12.500 s".
pub fn span(figures: &RangeFigures) -> String {
    format!("From {:.3} s to {:.3} s", figures.from_ms / 1e3, figures.to_ms / 1e3)
}

/// Says in one sentence whether play was smooth in the range.
pub fn verdict(figures: &RangeFigures) -> (Tone, String) {
    let lost_ms =
        |peer: &PeerInRange| peer.hitch_ms.values().sum::<f64>() + peer.unfinished_gap_ms.unwrap_or(0.0);
    let rough = figures.peers.iter().filter(|peer| peer.smooth == Some(false));
    let Some(peer) = rough.max_by(|a, b| lost_ms(a).total_cmp(&lost_ms(b))) else {
        return match figures.smooth {
            Some(_) => (Tone::Good, "Smooth in this range.".into()),
            None => (Tone::Plain, "No verdict: this range has too few ticks.".into()),
        };
    };
    let limit = MAX_HITCH_SHARE * 100.0;
    let problem = match peer.unfinished_gap_ms {
        Some(gap) if 2.0 * gap > lost_ms(peer) => format!("ran no tick in its last {gap:.0} ms"),
        _ if peer.smoothness.hitch_time_share > Some(MAX_HITCH_SHARE) => {
            format!(
                "lost {} of the time to hitches (limit {limit}%)",
                figure::percent(peer.smoothness.hitch_time_share)
            )
        }
        _ if peer.smoothness.hitches_too_much() => {
            format!(
                "had a hitch on {} of its ticks (limit {limit}%)",
                figure::percent(peer.smoothness.hitch_share)
            )
        }
        _ if peer.smoothness.speed > Some(1.0) => {
            format!(
                "ran at {} of real time, as a peer does that is catching up",
                figure::percent(peer.smoothness.speed)
            )
        }
        _ => format!("ran at {} of real time", figure::percent(peer.smoothness.speed)),
    };
    (Tone::Warning, format!("Not smooth in this range: {} {problem}.", peer.name))
}

/// Builds the table of figures with one column for each peer. The first row is the header.
pub fn peer_rows(figures: &RangeFigures) -> Vec<Vec<String>> {
    type Row = (&'static str, fn(&PeerInRange) -> String);
    let rows: [Row; 9] = [
        ("", |peer| peer.name.clone()),
        ("ticks", |peer| peer.ticks.map_or(figure::NO_DATA.into(), |ticks| ticks.to_string())),
        (Figure::Speed.row().label, |peer| figure::speed(peer.smoothness.speed)),
        (Figure::HitchShare.row().label, |peer| figure::percent(peer.smoothness.hitch_share)),
        (Figure::HitchTimeShare.row().label, |peer| figure::percent(peer.smoothness.hitch_time_share)),
        (TIME_LOST, |peer| peer.ticks.map_or(figure::NO_DATA.into(), |_| figure::time_lost(&peer.hitch_ms))),
        ("longest gap", |peer| figure::ms(peer.longest_gap_ms)),
        (Figure::StallShare.row().label, |peer| figure::percent(peer.smoothness.stall_share)),
        (Figure::LossShare.row().label, |peer| figure::percent(peer.loss_share)),
    ];
    let cells =
        |(label, cell): Row| [label.to_owned()].into_iter().chain(figures.peers.iter().map(cell)).collect();
    rows.into_iter().map(cells).collect()
}

/// Builds the table of statistics with one row for each distribution and peer. The first row is the header.
pub fn distribution_rows(figures: &RangeFigures) -> Vec<Vec<String>> {
    let stats = |peer: &PeerInRange, quantity: Quantity| peer.stats.get(&quantity).copied().flatten();
    terminal::stats_rows(&figures.peers, |peer| &peer.name, stats)
}
