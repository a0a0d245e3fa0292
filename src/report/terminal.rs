//! The summary as text.

use super::{figure, words};
use crate::analysis::{Analysis, PeerSummary, Quantity, SegmentSummary, Stats, Summary};
use crate::units::text::printable;
use comfy_table::{CellAlignment, Table, presets};

/// The first `labels` columns are text, and the rest figures.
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

/// In these three, the first row is the heads.
pub fn peer_rows(peers: &[PeerSummary]) -> Vec<Vec<String>> {
    // It is empty if no peer has a measurement of `key`.
    let row_of = |key: &str, label: &str, cell: fn(&PeerSummary) -> String| {
        let cells = peers.iter().map(|peer| if peer.has(key) { cell(peer) } else { figure::NO_DATA.into() });
        let is_known = peers.iter().any(|peer| peer.has(key));
        [label.to_owned()].into_iter().chain(cells).filter(|_| is_known).collect::<Vec<_>>()
    };
    let row = |label: &str, cell: fn(&PeerSummary) -> String| row_of("", label, cell);
    let mut rows = vec![
        row("", |peer| peer.name.clone()),
        row_of("platform", "platform", |peer| peer.platform.clone()),
        row_of("pacer", "pacer", |peer| format!("{} ({})", peer.pacer, peer.pacer_is)),
        row_of("rate_reachable_hz", "rate asked / reachable", |peer| {
            format!("{} / {}", figure::hz(peer.rate_asked_hz), figure::hz(peer.rate_reachable_hz))
        }),
        row_of("ticks", "ticks", |peer| peer.ticks.to_string()),
        row("work, mean", |peer| figure::ms(peer.mean_work_ms)),
        row("speed", |peer| figure::speed(peer.speed)),
        row("hitches, of gaps", |peer| figure::percent(peer.hitch_share)),
        row("hitches, of time", |peer| figure::percent(peer.hitch_time_share)),
        row_of("hitch_causes", "hitch causes", |peer| figure::causes(&peer.hitch_causes)),
        row("longest gap", |peer| figure::ms(peer.longest_gap_ms)),
        row("stalled, of time", |peer| figure::percent(peer.stall_share)),
        row_of("slowdowns", "slowdowns / speedups", |peer| format!("{} / {}", peer.slowdowns, peer.speedups)),
        row_of("pauses", "pauses", |peer| peer.pauses.to_string()),
        row_of("packets_sent", "packets / bytes sent", |peer| {
            format!("{} / {}", peer.packets_sent, peer.bytes_sent)
        }),
        row("loss, incoming", |peer| figure::percent(peer.loss_share)),
        row_of("refused_datagrams", "datagrams refused", |peer| peer.refused_datagrams.total().to_string()),
        row("clock uncertainty", |peer| figure::ms(peer.clock_uncertainty_ms)),
        row("final hash", |peer| peer.final_hash.map_or(figure::NO_DATA.into(), |hash| hash.to_string())),
    ];
    if peers.iter().any(|peer| !peer.planted.is_empty()) {
        rows.insert(
            3,
            row("added by the profile", |peer| {
                if peer.planted.is_empty() { "nothing".into() } else { peer.planted.join(", ") }
            }),
        );
    }
    let devices: Vec<_> = peers.iter().map(words::device).collect();
    for (index, (label, _)) in devices.first().map_or(&[][..], |facts| facts).iter().enumerate().rev() {
        let values = devices.iter().map(|facts| facts[index].1.clone());
        if values.clone().any(|value| value.is_some()) {
            let cells = values.map(|value| value.unwrap_or(figure::NO_DATA.into()));
            rows.insert(2, [(*label).to_owned()].into_iter().chain(cells).collect());
        }
    }
    rows.retain(|row| !row.is_empty());
    rows
}

pub fn distribution_rows(peers: &[PeerSummary]) -> Vec<Vec<String>> {
    let mut rows = vec![["", "peer"].into_iter().chain(figure::STATS).map(String::from).collect()];
    for quantity in Quantity::OF_A_RUN {
        for (place, peer) in peers.iter().enumerate() {
            let label = if place == 0 { quantity.label() } else { String::new() };
            rows.push([vec![label, peer.name.clone()], figure::stats(peer.stats(quantity))].concat());
        }
    }
    rows
}

pub fn segment_rows(segments: &[SegmentSummary]) -> Vec<Vec<String>> {
    let heads = [
        "segment",
        "from tick",
        "interval",
        "delay",
        "check",
        "link",
        "peer",
        "smooth",
        "speed",
        "hitches",
        "latency p50",
    ];
    let rows = segments.iter().zip(1..).flat_map(|(segment, number): (_, usize)| {
        let settings = segment.settings;
        let own = [
            number.to_string(),
            segment.from_tick.to_string(),
            settings.interval.to_string(),
            settings.delay_in_words(),
            settings.check_ticks.to_string(),
            words::link(&segment.link),
        ];
        segment.peers.iter().enumerate().map(move |(place, peer)| {
            let figures = [
                peer.name.clone(),
                peer.smooth.map_or(figure::NO_DATA, |smooth| if smooth { "yes" } else { "no" }).into(),
                figure::speed(peer.speed),
                figure::percent(peer.hitch_share),
                figure::ms(peer.command_latency_ms.map(|stats| stats.p50)),
            ];
            [&if place == 0 { own.clone() } else { Default::default() }[..], &figures].concat()
        })
    });
    [heads.map(String::from).to_vec()].into_iter().chain(rows).collect()
}

pub fn summary(summary: &Summary) -> String {
    let head = summary.name.iter().cloned().chain(words::facts(summary)).collect();
    let mut verdict = vec![words::verdict(&summary.peers)];
    verdict.extend(words::caveats(summary));
    verdict.extend(summary.desync.iter().flat_map(|desync| words::desync_with_values(desync, 6)));
    for diagnosis in &summary.diagnoses {
        verdict.extend([String::new(), diagnosis.text.clone(), format!("  Cure: {}", diagnosis.cure)]);
    }
    let text = |lines: Vec<String>| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let mut parts =
        vec![text(head), table(1, peer_rows(&summary.peers)), table(2, distribution_rows(&summary.peers))];
    parts.extend((summary.segments.len() > 1).then(|| table(8, segment_rows(&summary.segments))));
    parts.push(text(verdict));
    parts.join("\n\n")
}

/// One line on the current segment: the verdict and hitches of all peers, and the medians of peer `me`. It fits in 80 columns.
pub fn status_line(analysis: &Analysis, me: usize) -> String {
    let summary = analysis.summary();
    if let Some(silent) = analysis.paused_for().filter(|_| !summary.has_finding()) {
        return printable(&format!(
            "{:.0}s paused: nothing is coming from {}",
            summary.duration_ms / 1e3,
            summary.peers[silent].name
        ));
    }

    let (whole, Some(segment)) = (&summary.peers[me], summary.segments.last()) else { return String::new() };
    let (peer, median) = (&segment.peers[me], |stats: Option<Stats>| {
        stats.map_or("-".into(), |stats| figure::fixed(stats.p50, 1))
    });
    let state = match (summary.findings.first(), segment.smooth) {
        (Some(finding), _) => finding.kind.to_string().to_uppercase(),
        (None, Some(true)) => "smooth".into(),
        (None, Some(false)) => "not smooth".into(),
        (None, None) => "starting".into(),
    };
    format!(
        "{:.0}s tick {} {state}; hitches {}; p50 ms: round trip {}, drift {}",
        summary.duration_ms / 1e3,
        whole.ticks,
        segment.peers.iter().flat_map(|peer| peer.hitch_causes.values()).sum::<u64>(),
        median(peer.round_trip_ms),
        median(peer.drift_ms),
    )
}
