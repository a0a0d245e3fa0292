//! The lanes under the plots: the packets in each direction, each peer's stalls and hitches, the marks, and the time.

use super::overlay::{self, LABEL_HEIGHT, Scale};
use super::selection::time_at;
use super::theme;
use crate::analysis::{Analysis, Fate, Line, QuickestTransit};
use crate::model::units::text::printable;
use crate::model::units::{PeerId, Time};
use crate::report::plot;
use eframe::egui::{Align2, Color32, Painter, Rect, Sense, StrokeKind, Ui, pos2, vec2};
use std::collections::BTreeMap;

pub const LANE_HEIGHT: f32 = LABEL_HEIGHT + 1.0;
/// With more packets than this in a column, a bar shows the share that was lost, since crosses would merge.
const MOST_CROSSED: u32 = 2;
/// What the lanes' colours and shapes mean.
pub const LEGEND: &str = "× or red: lost packets; yellow: late ones; a box: a hitch; a bar: a stall";

/// The counts of the packets that were sent in the time of one column of the screen.
#[derive(Clone, Copy, Default)]
struct Column {
    sent: u32,
    late: u32,
    lost: u32,
}

/// A direction's packets, sorted into columns. Going through an hour of packets is too slow to do on every repaint.
struct Columns {
    /// The time at which the first column begins, and the width of each, in seconds.
    start: f64,
    step: f64,
    /// How far the run had got when the columns were filled.
    reached: f64,
    columns: Vec<Column>,
}

impl Columns {
    fn of(analysis: &Analysis, (from, to): (PeerId, PeerId), scale: &Scale) -> Self {
        // Columns are fixed in time, or the packets would shimmer as the view scrolls.
        let step = scale.seconds_per_point();
        let start = (scale.seconds.start / step).floor() * step;
        let mut columns = vec![Column::default(); scale.across.span() as usize + 2];
        let mut quickest = QuickestTransit::default();
        for packet in analysis.packets(from, to, time_at(start)..time_at(scale.seconds.end)) {
            let is_late = packet.is_late(&analysis.settings_at(packet.sent), quickest.after(&packet));
            if let Some(column) = columns.get_mut(((packet.sent.as_secs() - start) / step) as usize) {
                column.sent += 1;
                column.late += u32::from(is_late && !analysis.is_by_wall_clocks());
                column.lost += u32::from(packet.fate == Fate::Lost);
            }
        }
        Self { start, step, reached: analysis.reached().as_secs(), columns }
    }

    /// Whether filling the columns again would change them by less than about one column.
    fn suit(&self, analysis: &Analysis, scale: &Scale) -> bool {
        let count = scale.across.span() as usize + 2;
        self.columns.len() == count
            && (scale.seconds.start - self.start).abs() < self.step
            && (scale.seconds_per_point() - self.step).abs() * (count as f64) < self.step
            && analysis.reached().as_secs() - self.reached < self.step
    }
}

/// The packet lanes' columns from earlier repaints, keyed by sender and receiver.
#[derive(Default)]
pub struct PacketLanes {
    filled: BTreeMap<(PeerId, PeerId), Columns>,
}

/// Adds a lane with `label` in the margin, and returns the area for its data and a painter for that.
fn lane(ui: &mut Ui, scale: &Scale, label: &str, colour: Color32) -> (Rect, Painter) {
    let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), LANE_HEIGHT), Sense::hover());
    let margin = Rect::from_x_y_ranges(row.left()..=scale.across.min - 4.0, row.y_range());
    let text = ui.painter().layout_no_wrap(printable(label), overlay::label_font(), colour);
    let left = (margin.right() - text.size().x).max(margin.left());
    ui.painter_at(margin).galley(pos2(left, margin.top()), text, colour);
    let area = Rect::from_x_y_ranges(scale.across, row.y_range()).shrink2(vec2(0.0, 0.5));
    ui.painter().rect_filled(area, 0.0, theme::palette().screen);
    (area, ui.painter_at(area))
}

fn name(analysis: &Analysis, peer: PeerId) -> &str {
    &analysis.header().profile.peers[peer].name
}

impl PacketLanes {
    /// Draws the lane of the packets from one peer to another.
    pub fn show(&mut self, ui: &mut Ui, scale: &Scale, analysis: &Analysis, ends: (PeerId, PeerId)) {
        // About six points a letter, for two names and the arrow.
        let letters = ((scale.across.min - ui.cursor().left() - 20.0) / 12.0).max(1.0) as usize;
        let [from, to] = [ends.0, ends.1].map(|peer| theme::abbreviated(name(analysis, peer), letters));
        let (area, painter) = lane(ui, scale, &format!("{from} → {to}"), theme::colour(ends.0));
        if !self.filled.get(&ends).is_some_and(|columns| columns.suit(analysis, scale)) {
            self.filled.insert(ends, Columns::of(analysis, ends, scale));
        }
        let Columns { start, step, columns, .. } = &self.filled[&ends];
        let is_crowded = columns.iter().any(|column| column.sent > MOST_CROSSED);
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| column.sent > 0) {
            let x = scale.x(start + step * index as f64);
            let bar = |count: u32, colour: Color32| {
                let height = (area.height() * count as f32 / column.sent as f32).max(2.0);
                painter.vline(x, area.bottom() - height..=area.bottom(), (1.2, colour));
            };
            if column.lost < column.sent {
                painter.vline(
                    x,
                    area.y_range().shrink(4.0),
                    (1.0, theme::palette().faint.gamma_multiply(0.5)),
                );
            }
            if column.late > 0 {
                bar(column.late, theme::palette().warning);
            }
            if column.lost > 0 && is_crowded {
                bar(column.lost, theme::palette().bad);
            } else if column.lost > 0 {
                theme::cross(&painter, pos2(x, area.center().y), 3.0);
            }
        }
    }
}

/// Draws the lane that stands in for the packets' when the capture has none.
pub fn no_packets(ui: &mut Ui, scale: &Scale) {
    let (area, painter) = lane(ui, scale, "packets", theme::palette().faint);
    let text = "This run has no record of single packets.";
    painter.text(area.center(), Align2::CENTER_CENTER, text, overlay::label_font(), theme::palette().faint);
}

/// Draws a peer's lane, with a bar for each stall and a box for each hitch. The time since its last tick is
/// a bar too, if it is already long enough to be a hitch. Returns the lane's area.
pub fn peer(ui: &mut Ui, scale: &Scale, analysis: &Analysis, peer: PeerId, is_in_focus: bool) -> Rect {
    let colour = theme::colour(peer);
    let label = format!("{}{}", if is_in_focus { "• " } else { "" }, name(analysis, peer));
    let (area, painter) = lane(ui, scale, &label, colour);
    let Some((_, plots)) = analysis.lanes().nth(peer.0) else { return area };
    let bar = |from: f32, to: f32| {
        painter.rect_filled(
            Rect::from_x_y_ranges(from..=to, area.y_range().shrink(2.0)),
            0.0,
            colour.gamma_multiply(0.7),
        )
    };
    if let Some((from, to)) = analysis.unfinished_gap(peer) {
        bar(scale.x_of(from), scale.x_of(to));
    }
    // At most one bar begins in each column of the screen, however many stalls fall in that column.
    let mut drawn_to = area.left();
    while let Some(stall) =
        plots.stalls.get(plots.stalls.partition_point(|stall| scale.x_of(stall.to) <= drawn_to))
    {
        let from = scale.x_of(stall.from).max(drawn_to);
        if from >= area.right() {
            break;
        }
        drawn_to = scale.x_of(stall.to).max(from + 1.0);
        bar(from, drawn_to);
    }
    let mut drawn_to = area.left();
    while let Some(hitch) =
        plots.hitches.get(plots.hitches.partition_point(|hitch| scale.x_of(hitch.time) <= drawn_to))
    {
        let from = scale.x_of(hitch.time - hitch.gap.excess()).max(drawn_to);
        if from >= area.right() {
            break;
        }
        drawn_to = scale.x_of(hitch.time).max(from + 1.5);
        painter.rect_stroke(
            Rect::from_x_y_ranges(from..=drawn_to, area.y_range()),
            0.0,
            (1.0, colour),
            StrokeKind::Inside,
        );
    }
    area
}

/// Draws the lane that labels each event, such as a change of settings or a person's mark, where there is room.
pub fn marks(ui: &mut Ui, scale: &Scale, analysis: &Analysis) {
    let (area, painter) = lane(ui, scale, "marks", theme::palette().faint);
    let mut marks: Vec<(Time, _)> =
        plot::marks(analysis, scale.seconds.clone(), area.width() as usize / 2).collect();
    marks.sort_by_key(|&(time, _)| time);
    let mut free_from = area.left() - 1.0;
    for (time, mark) in marks {
        let (words, tone) = plot::mark_words(analysis, mark);
        let x = scale.x_of(time);
        painter.vline(x, area.y_range(), (1.5, theme::tone(tone)));
        if x > free_from {
            let text = painter.layout_no_wrap(words, overlay::label_font(), theme::tone(tone));
            let fits_before = x - text.size().x - 4.0 > free_from;
            let left = if x + text.size().x > area.right() && fits_before {
                x - text.size().x - 4.0
            } else {
                x + 4.0
            };
            free_from = (left + text.size().x).max(x);
            painter.galley(pos2(left, area.top()), text, theme::tone(tone));
        }
    }
}

/// Draws the labels of the time axis.
pub fn time_labels(ui: &mut Ui, scale: &Scale) {
    let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), LANE_HEIGHT), Sense::hover());
    for seconds in plot::grid(scale.seconds.start, scale.seconds.end, f64::from(scale.across.span()) / 90.0) {
        let (place, text) = (pos2(scale.x(seconds), row.top()), format!("{} s", plot::grid_label(seconds)));
        ui.painter_at(row).text(
            place,
            Align2::CENTER_TOP,
            text,
            overlay::label_font(),
            theme::palette().text,
        );
    }
}

/// Draws the whole run in `area`, with a bar for each hitch that is higher the longer the hitch was, a line for each
/// event, and a box around the time in `view`. `length` is the run's length in seconds.
pub fn overview(ui: &Ui, area: Rect, analysis: &Analysis, length: f64, view: &Scale) {
    let whole = Scale { seconds: 0.0..length, across: area.x_range() };
    let painter = ui.painter_at(area);
    let label = pos2(area.left() - 4.0, area.center().y);
    ui.painter().text(
        label,
        Align2::RIGHT_CENTER,
        "whole run",
        overlay::label_font(),
        theme::palette().faint,
    );
    painter.rect_filled(area, 2.0, theme::palette().screen);
    let columns = area.width() as usize / 2 + 1;
    let hitches: Vec<_> =
        analysis.lanes().flat_map(|(_, plots)| plots.line(Line::Hitch).view(0.0..length, columns)).collect();
    let longest = hitches.iter().map(|hitch| hitch.max).fold(100.0, f32::max);
    for hitch in hitches {
        let top = area.bottom() - area.height() * (hitch.max / longest).max(0.08);
        painter.vline(whole.x(hitch.time), top..=area.bottom(), (1.5, theme::palette().warning));
    }
    overlay::marks(ui, area, &whole, analysis);
    let shown = Rect::from_x_y_ranges(
        whole.x(view.seconds.start) - 1.0..=whole.x(view.seconds.end) + 1.0,
        area.y_range(),
    );
    let (fill, outline) = (theme::palette().text.gamma_multiply(0.08), (1.0, theme::palette().text));
    painter.rect(shown.intersect(area), 2.0, fill, outline, StrokeKind::Inside);
}
