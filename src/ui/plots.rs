//! The four plots, on one time axis.

use super::hitches::{self, Chosen};
use super::time_axis::TimeAxis;
use super::{overlay, theme};
use crate::analysis::{Analysis, Bucket, Line};
use crate::report::figure;
use crate::units::{Interval, MAX_PEERS, PeerId, text::printable};
use eframe::egui::{self, Align2, Color32, RichText, Sense, TextStyle, Ui};
use egui_plot::{HoverPosition, LineStyle, MarkerShape, Plot, PlotBounds, PlotResponse, Points};
use std::ops::Range;

struct Chart {
    title: &'static str,
    key: &'static str,
    unit: &'static str,
    line: Line,
    /// A second quantity, drawn as each peer's marker.
    dots: Option<Line>,
    /// The axis always covers this, so that noise does not look like trouble.
    least: Range<f64>,
    waiting_for: &'static str,
}

const CHARTS: [Chart; 4] = [
    Chart {
        title: "Frame interval",
        key: "dashed: interval; red: hitch threshold; ×: a hitch, at its gap between ticks",
        unit: "ms",
        line: Line::FrameInterval,
        dots: None,
        least: 0.0..1.0,
        waiting_for: "No frames here",
    },
    Chart {
        title: "Drift",
        key: "+ is ahead of the others",
        unit: "ms",
        line: Line::Drift,
        dots: None,
        least: -2.0..2.0,
        waiting_for: "Drift needs the ticks of two peers, and they have not come",
    },
    Chart {
        title: "Round trips",
        key: "lines: packets; markers: commands",
        unit: "ms",
        line: Line::RoundTrip,
        dots: Some(Line::CommandRoundTrip),
        least: 0.0..1.0,
        waiting_for: "No datagram has been answered here",
    },
    Chart {
        title: "Adjustments",
        key: "+ is faster; lines: requested, with catching up; markers: achieved",
        unit: "%",
        line: Line::Requested,
        dots: Some(Line::Achieved),
        least: -1.0..1.0,
        waiting_for: "No ticks here",
    },
];

#[derive(Default)]
pub struct Plots {
    pub axis: TimeAxis,
    pub chosen: Option<Chosen>,
    hidden: [bool; MAX_PEERS],
}

/// One peer's points in one plot.
struct Trace {
    peer: PeerId,
    line: Vec<[f64; 2]>,
    dots: Vec<[f64; 2]>,
    hitches: Vec<[f64; 2]>,
}

/// Both ends of each column, so that no spike is lost.
fn extremes(buckets: Vec<Bucket>) -> Vec<[f64; 2]> {
    let mut points: Vec<[f64; 2]> = Vec::with_capacity(buckets.len());
    for Bucket { time, min, max } in buckets {
        points.push([time, min.into()]);
        points.extend((max > min).then_some([time, max.into()]));
    }
    points
}

/// A line that steps wherever the interval changes.
fn by_interval(analysis: &Analysis, range: &Range<f64>, value: impl Fn(Interval) -> f64) -> Vec<[f64; 2]> {
    let segments = analysis.segments();
    let ends = segments.iter().skip(1).map(|next| next.from.as_secs()).chain([f64::MAX]);
    let visible = segments
        .iter()
        .zip(ends)
        .filter(|(segment, end)| segment.from.as_secs() <= range.end && *end >= range.start);
    visible
        .flat_map(|(segment, end)| {
            [segment.from.as_secs().max(range.start), end.min(range.end)]
                .map(|x| [x, value(segment.settings.interval)])
        })
        .collect()
}

/// Widens a range to round numbers, so that the axis holds still while the data wobbles.
fn rounded(range: Range<f64>) -> Range<f64> {
    let step = 10_f64.powf(((range.end - range.start) / 2.5).log10().floor());
    let margin = (range.end - range.start) * 0.04;
    let start = if range.start == 0.0 { 0.0 } else { ((range.start - margin) / step).floor() * step };
    let end = ((range.end + margin) / step).ceil() * step;
    // A little more, so that the outermost labels are not cut in half.
    start - (end - start) * 0.07..end + (end - start) * 0.07
}

impl Plots {
    /// The peers' names in their colours. A click hides one.
    pub fn legend(&mut self, ui: &mut Ui, analysis: &Analysis, me: Option<PeerId>) {
        for (peer, player) in analysis.header().profile.peers.iter().enumerate() {
            let note = if self.hidden[peer] {
                " (hidden)"
            } else if me == Some(peer) {
                " (here)"
            } else {
                ""
            };
            let name = RichText::new(format!("{}{note}", printable(&player.name))).color(theme::colour(peer));
            let button = theme::button(ui, name).fill(theme::SCREEN).stroke((1.0, theme::colour(peer)));
            self.hidden[peer] ^=
                ui.add(button).on_hover_text("Hide or show this peer in the plots").clicked();
        }
    }

    /// `height` is for all four. Where the page scrolls, dragging and the wheel are left to it.
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis, height: f32, page_scrolls: bool) {
        let (range, axis_height) = (self.axis.range(), 20.0);
        let title_height = ui.text_style_height(&TextStyle::Body) + 3.0 * ui.spacing().item_spacing.y;
        let each = ((height - axis_height) / 4.0 - title_height).max(40.0);
        for (index, chart) in CHARTS.iter().enumerate() {
            theme::compact(ui, |ui| {
                ui.horizontal_wrapped(|ui| {
                    ui.label(
                        RichText::new(format!("{}, {}", chart.title, chart.unit))
                            .strong()
                            .color(Color32::WHITE),
                    );
                    ui.label(theme::faint(format!("{}{}", chart.key, uncertainty(chart, analysis))));
                });
            });
            let with_axis = page_scrolls || index == CHARTS.len() - 1;
            let plot = Plot::new(chart.title)
                .height(each + if with_axis { axis_height } else { 0.0 })
                .show_axes([with_axis, true])
                .y_grid_spacer(move |input| overlay::grid(input.bounds, f64::from(each / 22.0).min(4.0)))
                .sense(if page_scrolls { Sense::click() } else { Sense::click_and_drag() });
            let shown = self.draw(ui, plot, chart, analysis, &range);
            overlay::marks(ui, &shown.transform, analysis, &self.hidden, self.chosen, index == 0);
            self.interact(ui, &shown, analysis, page_scrolls);
        }
    }

    fn draw(
        &self,
        ui: &mut Ui,
        plot: Plot<'_>,
        chart: &Chart,
        analysis: &Analysis,
        range: &Range<f64>,
    ) -> PlotResponse<()> {
        let (columns, is_frames) =
            (ui.available_width().max(1.0) as usize, chart.line == Line::FrameInterval);
        let traces: Vec<_> = analysis
            .lanes()
            .filter(|(peer, _)| !self.hidden[*peer])
            .map(|(peer, lane)| {
                let points =
                    |line: Line, columns: usize| extremes(lane.line(line).view(range.clone(), columns));
                let dots = chart.dots.map_or(Vec::new(), |line| points(line, columns.div_ceil(4)));
                let hitches = if is_frames { points(Line::Hitch, columns.div_ceil(4)) } else { Vec::new() };
                Trace { peer, line: points(chart.line, columns), dots, hitches }
            })
            .collect();
        let guides = match chart.line {
            Line::FrameInterval => vec![
                ("interval", theme::FAINT, by_interval(analysis, range, |interval| interval.span().as_ms())),
                (
                    "hitch threshold",
                    theme::BAD,
                    by_interval(analysis, range, |interval| interval.hitch_threshold().as_ms()),
                ),
            ],
            Line::RoundTrip => Vec::new(),
            _ => vec![("zero", theme::FAINT, vec![[range.start, 0.0], [range.end, 0.0]])],
        };
        let data = traces.iter().flat_map(|trace| [&trace.line, &trace.dots, &trace.hitches]).flatten();
        let visible: Vec<_> = data.filter(|point| range.contains(&point[0])).map(|point| point[1]).collect();
        // One outage must not flatten everything else. What is cut off is written at the edge.
        let most = match chart.line {
            Line::FrameInterval => {
                0.0..guides.iter().flat_map(|guide| &guide.2).map(|point| point[1] * 4.0).fold(1.0, f64::max)
            }
            Line::Requested => {
                traces.iter().flat_map(|trace| &trace.line).fold(-10.0..10.0, |most: Range<f64>, point| {
                    most.start.min(point[1] * 1.1)..most.end.max(point[1] * 1.1)
                })
            }
            _ => f64::MIN..f64::MAX,
        };
        let beyond = visible
            .iter()
            .copied()
            .filter(|value| !most.contains(value))
            .max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let values = visible
            .iter()
            .map(|value| value.clamp(most.start, most.end))
            .chain(guides.iter().flat_map(|guide| &guide.2).map(|point| point[1]));
        let height = rounded(
            values.fold(chart.least.clone(), |so_far, value| so_far.start.min(value)..so_far.end.max(value)),
        );

        let (unit, players) = (chart.unit, &analysis.header().profile.peers);
        let shown = plot
            .allow_drag(false)
            .allow_zoom(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false)
            .allow_axis_zoom_drag(false)
            .allow_double_click_reset(false)
            .link_cursor(ui.scope_id().with("time"), [true, false])
            .y_axis_min_width(40.0)
            .grid_color(theme::GRID)
            .x_grid_spacer(move |input| overlay::grid(input.bounds, columns as f64 / 90.0))
            .x_axis_formatter(move |mark, range| {
                let has_room =
                    (range.end() - mark.value) / (range.end() - range.start()) * columns as f64 > 18.0;
                if has_room { format!("{} s", overlay::tick_label(mark)) } else { String::new() }
            })
            .y_axis_formatter(|mark, _| overlay::tick_label(mark))
            .label_formatter(move |hover| match hover {
                HoverPosition::NearDataPoint { plot_name, position, .. } => Some(format!(
                    "{plot_name}\n{} {unit} at {:.3} s",
                    figure::fixed(position.y, 2),
                    position.x
                )),
                HoverPosition::Elsewhere { .. } => None,
            })
            .show(ui, |plot| {
                plot.set_plot_bounds(PlotBounds::from_min_max(
                    [range.start, height.start],
                    [range.end, height.end],
                ));
                for (name, colour, points) in guides {
                    plot.line(
                        egui_plot::Line::new(name, points)
                            .allow_hover(false)
                            .color(colour)
                            .width(1.0)
                            .style(LineStyle::dashed_loose()),
                    );
                }
                for &Trace { peer, ref line, ref dots, ref hitches } in &traces {
                    let (name, colour) = (printable(&players[peer].name), theme::colour(peer));
                    let dots_name = format!(
                        "{name}, {}",
                        if chart.line == Line::RoundTrip { "command" } else { "achieved" }
                    );
                    // Only for the tooltip. `overlay` draws it.
                    plot.line(egui_plot::Line::new(name.clone(), line.clone()).color(colour).width(0.0));
                    plot.points(
                        Points::new(dots_name, dots.clone())
                            .color(colour)
                            .shape(theme::marker(peer))
                            .radius(2.8),
                    );
                    plot.points(
                        Points::new(format!("{name}, hitch"), hitches.clone())
                            .color(colour)
                            .shape(MarkerShape::Cross)
                            .radius(6.0),
                    );
                }
            });
        traces.iter().for_each(|trace| overlay::line(ui, &shown.transform, &trace.line, trace.peer));
        for Trace { peer, line, .. } in &traces {
            overlay::name(ui, &shown.transform, line, &players[*peer].name, *peer);
        }
        if let Some(value) = beyond.filter(|value| !height.contains(value)) {
            overlay::off_scale(ui, &shown.transform, value, unit);
        }
        if visible.is_empty() {
            let (middle, font) = (shown.transform.frame().center(), TextStyle::Small.resolve(ui.style()));
            ui.painter().text(middle, Align2::CENTER_BOTTOM, chart.waiting_for, font, theme::FAINT);
        }
        shown
    }

    fn interact(&mut self, ui: &Ui, shown: &PlotResponse<()>, analysis: &Analysis, page_scrolls: bool) {
        let (response, seconds_per_point) = (&shown.response, shown.transform.dvalue_dpos()[0]);
        let pointer = response.hover_pos().or(response.interact_pointer_pos());
        let Some(time) = pointer.map(|pointer| shown.transform.value_from_position(pointer).x) else {
            return;
        };
        let (pinch, wheel) = ui.input(|input| {
            (input.zoom_delta(), if page_scrolls { egui::Vec2::ZERO } else { input.smooth_scroll_delta })
        });
        let (zoom, drag) =
            (f64::from(pinch * (wheel.y / 200.0).exp()), f64::from(response.drag_delta().x + wheel.x));
        if zoom != 1.0 {
            self.axis.zoom(zoom, time);
        }
        if drag != 0.0 {
            self.axis.pan(-drag * seconds_per_point);
        }
        if response.clicked() {
            self.chosen = hitches::nearest(analysis, &self.hidden, time, 24.0 * seconds_per_point);
        }
    }
}

fn uncertainty(chart: &Chart, analysis: &Analysis) -> String {
    match analysis.clock_uncertainty().filter(|bound| chart.line == Line::Drift && bound.0 > 0) {
        Some(bound) => format!("; if the link is lopsided, off by up to {}", figure::ms(Some(bound.as_ms()))),
        None => String::new(),
    }
}
