//! Tables of the run's figures, by segment and by peer.

use super::table::Row;
use super::theme;
use crate::analysis::Field;
use crate::analysis::Quantity;
use crate::analysis::{PeerSummary, SegmentSummary, Stats, Summary};
use crate::model::units::WithPeerIds;
use crate::model::units::text::printable;
use crate::report::{figure, words};
use eframe::egui::{RichText, Ui};

/// How many of the newest segments are listed. Older ones are still in the capture and its report.
const SEGMENTS_SHOWN: usize = 100;

/// Formats the two statistics that `pick` selects as "a/b", or says that there is no data.
fn pair(stats: Option<Stats>, pick: fn(Stats) -> [f64; 2]) -> String {
    stats.map_or(figure::NO_DATA.into(), |stats| pick(stats).map(|value| figure::fixed(value, 1)).join("/"))
}

/// A column's heading, and the function that formats a peer's cell in it.
type Column = (&'static str, fn(&PeerSummary) -> String);
const COLUMNS: [Column; 7] = [
    ("speed", |peer| figure::speed(peer.speed)),
    ("hitches", |peer| format!("{:>6}", figure::percent(peer.hitch_share))),
    ("stalled", |peer| format!("{:>6}", figure::percent(peer.stall_share))),
    ("latency p50/p95, ms", |peer| {
        pair(peer.stats(Quantity::CommandLatency), |stats| [stats.p50, stats.p95])
    }),
    ("round trip p50/p99, ms", |peer| pair(peer.stats(Quantity::RoundTrip), |stats| [stats.p50, stats.p99])),
    ("drift min/max, ms", |peer| pair(peer.stats(Quantity::Drift), |stats| [stats.min, stats.max])),
    ("loss", |peer| format!("{:>6}", figure::percent(peer.loss_share))),
];

/// Describes a segment's settings in two lines. The first has the tick interval, command delay and check cadence, and
/// the second has the other settings and the link. `index` is the segment's place in the run, from 0.
fn describe(index: usize, segment: &SegmentSummary) -> [String; 2] {
    let settings = segment.settings;
    if !segment.peers[0].has(Field::Pacer) {
        let check = segment.check_ticks().map(|ticks| format!(", check {ticks}")).unwrap_or_default();
        return [
            format!("{}. {}, {}{check}", index + 1, settings.interval, settings.margin_in_words()),
            "the game's own loop".into(),
        ];
    }
    let sliders = format!(
        "{}. {}, {}, check {}",
        index + 1,
        settings.interval,
        settings.margin_in_words(),
        settings.check_ticks
    );
    let sends =
        if settings.repeats_sends() { format!(", sends {}", settings.sends_per_tick) } else { String::new() };
    let pacing = if settings.protocol.description().is_server_paced() {
        format!("catch-up {}, redundancy {}", settings.catch_up, settings.redundancy)
    } else {
        format!("drift {}", settings.drift_control)
    };
    [sliders, format!("{pacing}{sends}; {}", printable(&words::links_of(segment)))]
}

fn smooth(peer: &PeerSummary) -> RichText {
    let word = peer.smooth.map_or(figure::NO_DATA, |smooth| if smooth { "yes" } else { "no" });
    theme::figure(word).color(theme::verdict_colour(peer.smooth))
}

/// The column headers for [`segment_rows`].
pub fn segment_heads() -> Vec<&'static str> {
    ["segment", "peer", "smooth"]
        .into_iter()
        .chain(COLUMNS.map(|(head, _)| head))
        .chain(["the rest"])
        .collect()
}

/// Builds a row for each peer of each of the newest segments. Each row stands for its segment's index.
pub fn segment_rows(summary: &Summary) -> Vec<Row<usize>> {
    let mut rows = Vec::new();
    for (index, segment) in summary.segments.iter().enumerate().rev().take(SEGMENTS_SHOWN) {
        let [sliders, rest] = describe(index, segment);
        for peer in &segment.peers {
            let mut cells = vec![sliders.clone(), peer.name.clone(), smooth(peer).text().into()];
            cells.extend(COLUMNS.map(|(_, cell)| cell(peer)));
            cells.push(rest.clone());
            rows.push(Row { item: index, cells });
        }
    }
    rows
}

/// Shows each peer's pacer, with the tick rate that the settings ask for and the rate at which that pacer can run
/// evenly spaced ticks.
pub fn pacers(ui: &mut Ui, peers: &[PeerSummary]) {
    for (id, peer) in peers.iter().with_peer_ids() {
        let (asked, reachable) = (figure::hz(peer.rate_asked_hz), figure::hz(peer.rate_reachable_hz));
        let falls_short = (peer.rate_reachable_hz / peer.rate_asked_hz - 1.0).abs() > 0.005;
        theme::compact(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                ui.label(RichText::new(printable(&peer.name)).color(theme::colour(id)));
                let rates = RichText::new(format!("asked {asked}, can reach {reachable}"));
                ui.label(if falls_short { rates.color(theme::palette().warning) } else { rates });
            });
        });
        let planted = if peer.planted.is_empty() {
            String::new()
        } else {
            format!(
                "; added: {}",
                peer.planted.join(", ").replace("clock_ppm", "clock error in ppm").replace('_', " ")
            )
        };
        let facts = words::device(peer).into_iter();
        let device: String =
            facts.filter_map(|(label, value)| Some(format!("; {label}: {}", value?))).collect();
        ui.label(theme::faint(printable(&format!(
            "{}, {} pacer ({}){device}{planted}",
            peer.platform, peer.pacer, peer.pacer_is
        ))));
    }
}
