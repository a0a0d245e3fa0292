//! What is drawn over every plot: the grid, the lines' names, and the marks.

use super::hitches::Chosen;
use super::theme;
use crate::analysis::{Analysis, Mark};
use crate::units::{MAX_PEERS, PeerId, Time, text::printable};
use eframe::egui::{Align2, FontId, Rect, Shape, Ui, pos2, vec2};
use egui_plot::{GridMark, PlotTransform};

/// About `count` lines, at 1, 2 or 5 times a power of ten.
pub fn grid((low, high): (f64, f64), count: f64) -> Vec<GridMark> {
    let rough = (high - low) / count.max(2.0);
    if !rough.is_normal() {
        return Vec::new();
    }
    let power = 10_f64.powf(rough.log10().floor());
    let step =
        power * [1.0, 2.0, 5.0].into_iter().find(|&factor| factor * power >= rough * 0.8).unwrap_or(10.0);
    // One line gives no scale.
    if (high / step).floor() <= (low / step).ceil() && count < 10.0 {
        return grid((low, high), count + 1.0);
    }
    // The plot fades the lines and labels of small steps, and all of ours are to be seen.
    ((low / step).ceil() as i64..=(high / step).floor() as i64)
        .map(|index| GridMark { value: index as f64 * step, step_size: high - low })
        .collect()
}

pub fn tick_label(mark: GridMark) -> String {
    ((mark.value * 1e6).round() / 1e6 + 0.0).to_string()
}

/// Draws each piece by itself. As one path its sharp turns would be mitred, and a spike would reach
/// past its value.
pub fn line(ui: &Ui, transform: &PlotTransform, points: &[[f64; 2]], peer: PeerId) {
    let place = |point: [f64; 2]| transform.position_from_point(&point.into());
    // Nothing is drawn across a silence, where a slope would suggest values that never were.
    let width = |index: usize| place(points[index]).x - place(points[index - 1]).x;
    let usual = |index: usize| {
        (index.saturating_sub(3).max(1)..(index + 4).min(points.len()))
            .filter(|&near| near != index)
            .map(width)
            .fold(0.0, f32::max)
    };
    let pieces = (1..points.len()).filter(|&index| width(index) < 12.0 || width(index) < 5.0 * usual(index));
    let piece = |index: usize| {
        Shape::line_segment([place(points[index - 1]), place(points[index])], (1.1, theme::colour(peer)))
    };
    ui.painter_at(*transform.frame()).extend(pieces.map(piece));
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
    painter.rect_filled(place.expand2(vec2(2.0, 0.0)), 2.0, theme::SCREEN.gamma_multiply(0.8));
    painter.galley(place.min, text, theme::TEXT);
}

/// Says how far the values that leave the plot go.
pub fn off_scale(ui: &Ui, transform: &PlotTransform, value: f64, unit: &str) {
    let corner = if value > 0.0 { Align2::RIGHT_TOP } else { Align2::RIGHT_BOTTOM };
    let (place, text) =
        (corner.pos_in_rect(&transform.frame().shrink(3.0)), format!("off the scale, to {value:.0} {unit}"));
    ui.painter().text(place, corner, text, FontId::proportional(11.0), theme::WARNING);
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
    let name = |peer: PeerId| printable(&analysis.header().profile.peers[peer].name);
    let mut written_to = [f32::MIN; 3];
    for (time, mark) in analysis.marks().filter(|(time, _)| frame.x_range().contains(x(*time))) {
        let (words, colour) = match mark {
            Mark::Segment(index) => (format!("segment {}", index + 1), theme::TEXT),
            Mark::Pause { peer } => (format!("{} pauses", name(peer)), theme::WARNING),
            Mark::Resume { peer } => (format!("{} resumes", name(peer)), theme::GOOD),
            Mark::Left { peer } => (format!("{} has left", name(peer)), theme::WARNING),
            Mark::Jam { peer } => (format!("{} jams", name(peer)), theme::BAD),
            Mark::Deadlock { peer } => (format!("{} deadlocks", name(peer)), theme::BAD),
            Mark::Desync => ("desync".into(), theme::BAD),
        };
        painter.vline(x(time), frame.y_range(), (if colour == theme::BAD { 2.5 } else { 1.0 }, colour));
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
            (1.0, theme::TEXT),
            eframe::egui::StrokeKind::Inside,
        );
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn even_a_low_plot_has_a_scale() {
        let values: Vec<_> = super::grid((-46.0, 46.0), 2.0).iter().map(|mark| mark.value).collect();
        assert_eq!(values, [-40.0, -20.0, 0.0, 20.0, 40.0]);
    }
}
