//! What is drawn over every plot: the grid, the lines' names, and the marks.

use super::hitches::Chosen;
use super::theme;
use crate::analysis::Analysis;
use crate::report::plot;
use crate::units::{MAX_PEERS, PeerId, Time, text::printable};
use eframe::egui::{Align2, FontId, Rect, Shape, Ui, pos2, vec2};
use egui_plot::{GridMark, PlotTransform};

/// About `count` lines, at 1, 2 or 5 times a power of ten.
pub fn grid((low, high): (f64, f64), count: f64) -> Vec<GridMark> {
    // The plot fades the lines and labels of small steps, and all of ours are to be seen.
    plot::grid(low, high, count).into_iter().map(|value| GridMark { value, step_size: high - low }).collect()
}

/// Draws each piece by itself. As one path its sharp turns would be mitred, and a spike would reach
/// past its value.
pub fn line(ui: &Ui, transform: &PlotTransform, points: &[[f64; 2]], peer: PeerId) {
    let place = |point: [f64; 2]| transform.position_from_point(&point.into());
    let across: Vec<_> = points.iter().map(|&point| place(point).x).collect();
    let piece = |index: usize| {
        Shape::line_segment([place(points[index - 1]), place(points[index])], (1.1, theme::colour(peer)))
    };
    ui.painter_at(*transform.frame()).extend(plot::pieces(&across).map(piece));
}

/// Names a line, so that colour is not the only cue. Each peer has its own part of the width.
pub fn name(ui: &Ui, transform: &PlotTransform, line: &[[f64; 2]], name: &str, peer: PeerId) {
    let (start, width) = (transform.bounds().min()[0], transform.bounds().width());
    let time = start + width * (0.03 + 0.12 * peer as f64);
    let below = line.iter().filter(|point| (time..time + width * 0.06).contains(&point[0]));
    let Some(value) = below.map(|point| point[1]).reduce(f64::max) else { return };
    let painter = ui.painter_at(*transform.frame());
    let name: String = printable(name).chars().take(12).collect();
    let text = painter.layout_no_wrap(name, FontId::proportional(11.0), theme::colour(peer));
    let above = pos2(transform.position_from_point_x(time), transform.position_from_point_y(value) - 15.0);
    let place = Rect::from_min_size(above.max(transform.frame().min), text.size());
    painter.rect_filled(place.expand2(vec2(2.0, 0.0)), 2.0, theme::palette().screen.gamma_multiply(0.8));
    painter.galley(place.min, text, theme::palette().text);
}

/// Says how far the values that leave the plot go.
pub fn off_scale(ui: &Ui, transform: &PlotTransform, value: f64, unit: &str) {
    let corner = if value > 0.0 { Align2::RIGHT_TOP } else { Align2::RIGHT_BOTTOM };
    let (place, text) =
        (corner.pos_in_rect(&transform.frame().shrink(3.0)), format!("off the scale, to {value:.0} {unit}"));
    ui.painter().text(place, corner, text, FontId::proportional(11.0), theme::palette().warning);
}

/// Stalls as bands in the stalled peer's colour, and a line for each pause, change and finding.
pub fn marks(
    ui: &Ui,
    transform: &PlotTransform,
    analysis: &Analysis,
    hidden: &[bool; MAX_PEERS],
    chosen: Option<Chosen>,
    with_words: bool,
) {
    let (frame, painter) = (*transform.frame(), ui.painter_at(*transform.frame()));
    let x = |time: Time| transform.position_from_point_x(time.as_secs());
    for (peer, lane) in analysis.lanes().filter(|(peer, _)| !hidden[*peer]) {
        // At most one band begins in each column, however many stalls it holds.
        let mut drawn_to = frame.left();
        let band = |from: f32, to: f32| {
            painter.rect_filled(
                Rect::from_x_y_ranges(from..=to, frame.y_range()),
                0.0,
                theme::colour(peer).gamma_multiply(0.16),
            )
        };
        analysis
            .unfinished_gap(peer)
            .filter(|gap| lane.stalls.back().is_none_or(|last| last.from < gap.0))
            .map(|(from, to)| band(x(from), x(to)));
        while let Some(stall) = lane.stalls.get(lane.stalls.partition_point(|stall| x(stall.to) <= drawn_to))
        {
            let from = x(stall.from).max(drawn_to);
            if from >= frame.right() {
                break;
            }
            drawn_to = x(stall.to).max(from + 1.0);
            band(from, drawn_to);
        }
    }

    let mut written_to = [f32::MIN; 3];
    let range = transform.bounds().min()[0]..transform.bounds().max()[0];
    for (time, mark) in plot::marks(analysis, range, frame.width() as usize / 2) {
        let (words, tone) = plot::mark_words(analysis, mark);
        let colour = theme::tone(tone);
        painter.vline(
            x(time),
            frame.y_range(),
            (if colour == theme::palette().bad { 2.5 } else { 1.0 }, colour),
        );
        if let Some(row) = written_to.iter().position(|&end| end < x(time)).filter(|_| with_words) {
            let place = pos2(x(time) + 4.0, frame.bottom() - 1.0 - 12.0 * row as f32);
            written_to[row] =
                painter.text(place, Align2::LEFT_BOTTOM, words, FontId::proportional(11.0), colour).right();
        }
    }
    if let Some(Chosen { hitch, .. }) = chosen {
        let span = x(hitch.time - hitch.gap.length) - 2.0..=x(hitch.time) + 2.0;
        painter.rect_stroke(
            Rect::from_x_y_ranges(span, frame.y_range()),
            0.0,
            (1.0, theme::palette().text),
            eframe::egui::StrokeKind::Inside,
        );
    }
}
