//! Formats a run's summary for the terminal. The HTML reports reuse its table rows.

use super::{figure, verdict, words};
use crate::analysis::metrics::{Figure, FigureSource};
use crate::analysis::{Analysis, Field, PeerSummary, Quantity, SegmentSummary, Stats, Summary};
use crate::engine::protocol::Margin;
use crate::model::settings::Named;
use crate::model::units::PeerId;
use crate::model::units::text::printable;
use comfy_table::{CellAlignment, Table, presets};

/// Lays out rows as a plain-text table. The first `labels` columns hold text and are left-aligned; the others are
/// right-aligned.
pub fn table(labels: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < labels { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

/// Builds the table of figures with one column for each peer. The first row is the header.
pub fn peer_rows(peers: &[PeerSummary]) -> Vec<Vec<String>> {
    let row = |label: &str, cell: &dyn Fn(&PeerSummary) -> String| -> Vec<String> {
        [label.to_owned()].into_iter().chain(peers.iter().map(cell)).collect()
    };
    // This row is empty, and is dropped below, if no peer has a measurement of `field`.
    let row_of = |field: Field, label: &str, cell: fn(&PeerSummary) -> String| {
        if !peers.iter().any(|peer| peer.has(field)) {
            return Vec::new();
        }
        row(label, &|peer| if peer.has(field) { cell(peer) } else { figure::NO_DATA.into() })
    };
    let row_from_table = |metric: Figure| match metric.row().source {
        // Only some protocols have these.
        FigureSource::Summary(read)
            if matches!(metric, Figure::FastForwardShare | Figure::RollbacksPerSecond)
                && peers.iter().all(|peer| read(peer, &peer.measured()).is_none()) =>
        {
            Vec::new()
        }
        FigureSource::Summary(read) => {
            row(metric.row().label, &|peer| figure::in_unit(read(peer, &peer.measured()), metric.row().unit))
        }
        FigureSource::PerSecond(_) | FigureSource::Samples | FigureSource::Import => Vec::new(),
    };
    let mut rows = vec![
        row("", &|peer| peer.name.clone()),
        row_of(Field::Platform, "platform", |peer| peer.platform.clone()),
        row_of(Field::Pacer, "pacer", |peer| format!("{} ({})", peer.pacer, peer.pacer_is)),
        row_of(Field::RateReachableHz, "rate asked / reachable", |peer| {
            format!("{} / {}", figure::hz(peer.rate_asked_hz), figure::hz(peer.rate_reachable_hz))
        }),
        row_of(Field::Ticks, "ticks", |peer| peer.ticks.to_string()),
        row("work, mean", &|peer| figure::ms(peer.mean_work_ms)),
        row_from_table(Figure::Speed),
        row_from_table(Figure::HitchShare),
        row_from_table(Figure::HitchTimeShare),
        row_of(Field::HitchMs, "time lost to hitches", |peer| figure::time_lost(&peer.hitch_ms)),
        row_of(Field::HitchCauses, "number of hitches", |peer| figure::causes(&peer.hitch_causes)),
        row("longest gap", &|peer| figure::ms(peer.longest_gap_ms)),
        row_from_table(Figure::StallShare),
        row_from_table(Figure::FastForwardShare),
        row_from_table(Figure::RollbacksPerSecond),
        row_of(Field::Slowdowns, "slowdowns / speedups", |peer| {
            format!("{} / {}", peer.slowdowns, peer.speedups)
        }),
        row_of(Field::Pauses, "pauses", |peer| peer.pauses.to_string()),
        row_of(Field::PacketsSent, "packets / bytes sent", |peer| {
            format!("{} / {}", peer.packets_sent, peer.bytes_sent)
        }),
        row_from_table(Figure::LossShare),
        row_of(Field::RefusedDatagrams, "datagrams refused", |peer| {
            peer.refused_datagrams.total().to_string()
        }),
        row("clock uncertainty", &|peer| figure::ms(peer.clock_uncertainty_ms)),
        row("final hash", &|peer| peer.final_hash.map_or(figure::NO_DATA.into(), |hash| hash.to_string())),
    ];
    if peers.iter().any(|peer| peer.telemetry_bytes_sent.is_some()) {
        let bytes = |peer: &PeerSummary| {
            peer.telemetry_bytes_sent.map_or(figure::NO_DATA.into(), |sent| sent.to_string())
        };
        rows.insert(rows.len() - 4, row("telemetry bytes sent, whole run", &bytes));
    }
    if peers.iter().any(|peer| peer.arrival_stamps.is_some()) {
        let stamps = |peer: &PeerSummary| peer.arrival_stamps.map_or(figure::NO_DATA, |by| by.name()).into();
        rows.insert(rows.len() - 1, row("arrivals stamped by", &stamps));
    }
    if peers.iter().any(|peer| peer.class.is_some()) {
        rows.insert(3, row("class", &|peer| peer.class.clone().unwrap_or("none".into())));
    }
    if peers.iter().any(|peer| !peer.planted.is_empty()) {
        rows.insert(
            3,
            row("added by the profile", &|peer| {
                if peer.planted.is_empty() { "nothing".into() } else { peer.planted.join(", ") }
            }),
        );
    }
    // A figure in the table of metrics that has no place of its own above goes at the end.
    for &metric in Figure::ALL {
        if !rows.iter().any(|row| row.first().is_some_and(|label| label == metric.row().label)) {
            rows.push(row_from_table(metric));
        }
    }
    // The facts about the devices go under the header and the platform.
    rows.splice(2..2, device_rows(peers));
    rows.retain(|row| !row.is_empty());
    rows
}

/// Builds a table row for each device fact, such as the model, that at least one peer reported.
fn device_rows(peers: &[PeerSummary]) -> Vec<Vec<String>> {
    let devices: Vec<_> = peers.iter().map(words::device).collect();
    let Some(first) = devices.first() else { return Vec::new() };
    let mut rows = Vec::new();
    for (index, (label, _)) in first.iter().enumerate() {
        let values = devices.iter().map(|facts| facts[index].1.clone());
        if values.clone().any(|value| value.is_some()) {
            let cells = values.map(|value| value.unwrap_or(figure::NO_DATA.into()));
            rows.push([(*label).to_owned()].into_iter().chain(cells).collect());
        }
    }
    rows
}

/// Builds the table of statistics with one row for each distribution and peer. The first row is the header.
pub fn distribution_rows(peers: &[PeerSummary]) -> Vec<Vec<String>> {
    stats_rows(peers, |peer| &peer.name, PeerSummary::stats)
}

/// Builds the same table as [`distribution_rows`] from any kind of peer, given how to read its name and statistics.
pub fn stats_rows<P>(
    peers: &[P],
    name: impl Fn(&P) -> &str,
    stats: impl Fn(&P, Quantity) -> Option<Stats>,
) -> Vec<Vec<String>> {
    let mut rows = vec![["", "peer"].into_iter().chain(figure::STATS).map(String::from).collect()];
    for quantity in Quantity::of_a_run() {
        if quantity.is_special() && peers.iter().all(|peer| stats(peer, quantity).is_none()) {
            continue;
        }
        for (place, peer) in peers.iter().enumerate() {
            let label = if place == 0 { quantity.label() } else { String::new() };
            rows.push([vec![label, name(peer).into()], figure::stats(stats(peer, quantity))].concat());
        }
    }
    rows
}

/// Builds the table of a run's segments, the parts between changes of settings. Returns the number of leading columns
/// that hold text, and the rows with the header first. The rarer settings, such as `drift_control`, get a column
/// only if they differ between segments.
pub fn segment_rows(segments: &[SegmentSummary]) -> (usize, Vec<Vec<String>>) {
    type Column = (&'static str, fn(&SegmentSummary) -> String);
    let margin = segments.first().map_or(Margin::CommandDelay, |first| first.settings.margin_setting());
    let always: [Column; 4] = [
        ("from tick", |segment| segment.from_tick.to_string()),
        ("interval", |segment| segment.settings.interval.to_string()),
        (margin.short_name(), |segment| segment.settings.margin_value_in_words()),
        ("check", |segment| segment.check_ticks().map_or(figure::NO_DATA.into(), |ticks| ticks.to_string())),
    ];
    let where_they_differ: [Column; 5] = [
        ("datagram", |segment| segment.settings.datagram_bytes.to_string()),
        ("catch-up", |segment| segment.settings.catch_up.to_string()),
        ("redundancy", |segment| segment.settings.redundancy.to_string()),
        ("drift control", |segment| segment.settings.drift_control.to_string()),
        ("sends", |segment| segment.settings.sends_per_tick.to_string()),
    ];
    let differs = |(_, cell): &Column| segments.windows(2).any(|pair| cell(&pair[0]) != cell(&pair[1]));
    let link: Column = ("link", words::links_of);
    let columns: Vec<_> =
        always.into_iter().chain(where_they_differ.into_iter().filter(differs)).chain([link]).collect();
    let heads = ["segment"].into_iter().chain(columns.iter().map(|column| column.0));
    let heads = heads.chain(["peer", "smooth", "speed", "hitches", "latency p50"]);
    let mut rows = vec![heads.map(String::from).collect()];
    for (index, segment) in segments.iter().enumerate() {
        let mut settings = vec![(index + 1).to_string()];
        settings.extend(columns.iter().map(|(_, cell)| cell(segment)));
        for peer in &segment.peers {
            // Only a segment's first row has its settings.
            let mut row: Vec<_> = settings.iter_mut().map(std::mem::take).collect();
            row.extend([
                peer.name.clone(),
                peer.smooth.map_or(figure::NO_DATA, |smooth| if smooth { "yes" } else { "no" }).into(),
                figure::speed(peer.speed),
                figure::percent(peer.hitch_share),
                figure::ms(peer.stats(Quantity::CommandLatency).map(|stats| stats.p50)),
            ]);
            rows.push(row);
        }
    }
    (columns.len() + 3, rows)
}

/// Formats a run's whole summary: the verdict, and then the facts and the tables behind it.
pub fn summary(summary: &Summary) -> String {
    let head = summary.name.iter().cloned().chain(words::facts(summary)).collect();
    let mut verdict: Vec<_> = verdict::headlines(summary).into_iter().map(|(_, text)| text).collect();
    if let Some(desync) = &summary.desync {
        // The desync is the headline, and its values go right under it.
        verdict.splice(..1, words::desync_with_values(desync, 6));
    }
    verdict.extend(words::caveats(summary));
    for alike in summary.diagnoses.chunk_by(|one, next| one.cure == next.cure) {
        verdict.push(String::new());
        verdict.extend(alike.iter().map(|diagnosis| diagnosis.text.clone()));
        verdict.push(format!("  Cure: {}", alike[0].cure));
    }
    let text = |lines: Vec<String>| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let mut parts = vec![
        text(verdict),
        text(head),
        table(1, peer_rows(&summary.peers)),
        table(2, distribution_rows(&summary.peers)),
    ];
    if summary.segments.len() > 1 {
        let (labels, rows) = segment_rows(&summary.segments);
        parts.push(table(labels, rows));
    }
    parts.join("\n\n")
}

/// Formats the status line of a live run, to fit in 80 columns. For the current segment, it shows the verdict, the
/// number of hitches on all peers, and the median round trip and drift of peer `me`.
pub fn status_line(analysis: &Analysis, me: PeerId) -> String {
    let summary = analysis.summary();
    if let Some(silent) = analysis.paused_for().filter(|_| !summary.has_finding()) {
        return printable(&format!(
            "{:.0}s paused: nothing is coming from {}",
            summary.duration_ms / 1e3,
            summary.peers[silent].name
        ));
    }

    let whole = &summary.peers[me];
    let Some(segment) = summary.segments.last() else { return String::new() };
    let peer = &segment.peers[me];
    let median = |stats: Option<Stats>| stats.map_or("-".into(), |stats| figure::fixed(stats.p50, 1));
    let state = match (summary.findings.first(), segment.smooth) {
        (Some(finding), _) => finding.kind.to_string().to_uppercase(),
        (None, Some(true)) => "smooth".into(),
        (None, Some(false)) => "not smooth".into(),
        (None, None) => "starting".into(),
    };
    // Drift needs the other peers' ticks.
    let (whose, drift) = match analysis.is_of_one_peer() {
        true => (" on this peer", String::new()),
        false => ("", format!(", drift {}", median(peer.stats(Quantity::Drift)))),
    };
    format!(
        "{:.0}s tick {} {state}{whose}; hitches {}; p50 ms: round trip {}{drift}",
        summary.duration_ms / 1e3,
        whole.ticks,
        segment.peers.iter().flat_map(|peer| peer.hitch_causes.values()).sum::<u64>(),
        median(peer.stats(Quantity::RoundTrip)),
    )
}
