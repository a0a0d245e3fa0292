//! The figures of each segment, side by side.

use super::theme;
use crate::analysis::{PeerSummary, SegmentSummary, Stats, Summary};
use crate::report::{figure, words};
use crate::settings::Protocol;
use crate::units::text::printable;
use eframe::egui::{Grid, RichText, ScrollArea, Ui};

/// Older segments are in the capture and its report.
const SEGMENTS_SHOWN: usize = 12;

fn pair(stats: Option<Stats>, pick: fn(Stats) -> [f64; 2]) -> String {
    stats.map_or(figure::NO_DATA.into(), |stats| pick(stats).map(|value| figure::fixed(value, 1)).join("/"))
}

type Column = (&'static str, fn(&PeerSummary) -> String);
const COLUMNS: [Column; 7] = [
    ("speed", |peer| figure::speed(peer.speed)),
    ("hitches", |peer| format!("{:>6}", figure::percent(peer.hitch_share))),
    ("stalled", |peer| format!("{:>6}", figure::percent(peer.stall_share))),
    ("command latency\np50 / p95, ms", |peer| pair(peer.command_latency_ms, |stats| [stats.p50, stats.p95])),
    ("round trip\np50 / p99, ms", |peer| pair(peer.round_trip_ms, |stats| [stats.p50, stats.p99])),
    ("drift\nmin / max, ms", |peer| pair(peer.drift_ms, |stats| [stats.min, stats.max])),
    ("loss", |peer| format!("{:>6}", figure::percent(peer.loss_share))),
];

fn describe(index: usize, segment: &SegmentSummary) -> [String; 2] {
    let settings = segment.settings;
    if !segment.peers[0].has("pacer") {
        return [
            format!("{}, delay {}", settings.interval, settings.delay_ticks),
            "the game's own loop".into(),
        ];
    }
    let sliders = format!(
        "{}. {}, delay {}, check {}",
        index + 1,
        settings.interval,
        settings.delay_in_words(),
        settings.check_ticks
    );
    let sends = if settings.protocol == Protocol::Strict {
        format!(", sends {}", settings.sends_per_tick)
    } else {
        String::new()
    };
    [sliders, format!("drift {}{sends}; {}", settings.drift_control, words::link(&segment.link))]
}

fn smooth(peer: &PeerSummary) -> RichText {
    let word = peer.smooth.map_or(figure::NO_DATA, |smooth| if smooth { "yes" } else { "no" });
    theme::figure(word).color(theme::verdict_colour(peer.smooth))
}

fn newest_first(summary: &Summary) -> impl Iterator<Item = (usize, &SegmentSummary)> {
    summary.segments.iter().enumerate().rev().take(SEGMENTS_SHOWN)
}

/// A row for each peer of each segment.
pub fn wide(ui: &mut Ui, summary: &Summary) {
    let table = |ui: &mut Ui| {
        for head in
            ["segment, newest first", "peer", "smooth"].into_iter().chain(COLUMNS.map(|column| column.0))
        {
            ui.label(theme::faint(head));
        }
        ui.end_row();
        for (index, segment) in newest_first(summary) {
            let [sliders, rest] = describe(index, segment);
            let mut words = [RichText::new(sliders), theme::faint(rest)].into_iter();
            for (id, peer) in segment.peers.iter().enumerate() {
                ui.label(words.next().unwrap_or_default());
                ui.label(RichText::new(printable(&peer.name)).color(theme::colour(id)));
                ui.label(smooth(peer));
                COLUMNS.iter().for_each(|column| _ = ui.label(theme::figure(column.1(peer))));
                ui.end_row();
            }
        }
    };
    theme::compact(ui, |ui| {
        ScrollArea::both()
            .auto_shrink(false)
            .show(ui, |ui| Grid::new("segments").spacing([14.0, 1.0]).show(ui, table))
    });
}

/// A small table for each segment, with a column for each peer.
pub fn narrow(ui: &mut Ui, summary: &Summary) {
    for (index, segment) in newest_first(summary) {
        let [sliders, rest] = describe(index, segment);
        ui.add_space(4.0);
        ui.label(sliders);
        ui.label(theme::faint(rest));
        ui.push_id(index, |ui| by_peer(ui, &segment.peers));
    }
}

/// A column for each peer.
pub fn by_peer(ui: &mut Ui, peers: &[PeerSummary]) {
    let table = |ui: &mut Ui| {
        let mut row = |head: &str, cell: &dyn Fn(usize, &PeerSummary) -> RichText| {
            ui.label(theme::faint(head));
            peers.iter().enumerate().for_each(|(id, peer)| _ = ui.label(cell(id, peer)));
            ui.end_row();
        };
        row("", &|id, peer| RichText::new(printable(&peer.name)).color(theme::colour(id)));
        row("smooth", &|_, peer| smooth(peer));
        COLUMNS.iter().for_each(|column| row(column.0, &|_, peer| theme::figure(column.1(peer).trim())));
    };
    theme::compact(ui, |ui| {
        ScrollArea::horizontal().show(ui, |ui| Grid::new("by peer").spacing([20.0, 1.0]).show(ui, table))
    });
}

/// Each peer's pacer, with the rate asked of it and the rate that it can keep evenly.
pub fn pacers(ui: &mut Ui, peers: &[PeerSummary]) {
    for (id, peer) in peers.iter().enumerate() {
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
            format!("; added: {}", peer.planted.join(", "))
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
