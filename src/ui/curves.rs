//! Percentile curves, overlaid: a colour for each side, and a dash for each peer.

use super::{overlay, theme};
use crate::analysis::Quantity;
use crate::compare::{self, Side};
use crate::report::figure;
use crate::report::plot::{self, PERCENTILE_MARKS};
use crate::settings::Named;
use crate::units::{MAX_PEERS, text::printable};
use eframe::egui::{RichText, Ui};
use egui_plot::{GridMark, HoverPosition, Line, LineStyle, Plot, PlotBounds};

const DASHES: [(LineStyle, &str); 3] = [
    (LineStyle::Solid, "solid"),
    (LineStyle::Dashed { length: 8.0 }, "dashed"),
    (LineStyle::Dotted { spacing: 6.0 }, "dotted"),
];

struct Curve {
    name: String,
    side: usize,
    peer: usize,
    points: Vec<[f64; 2]>,
}

#[derive(Default)]
pub struct Curves {
    key: String,
    plots: Vec<(Quantity, Vec<Curve>)>,
}

impl Curves {
    pub fn of(sides: &[Side]) -> Self {
        let peers = compare::peer_names(sides.iter());
        let curves = |quantity: Quantity| {
            let of_side = |(index, side): (usize, &Side)| {
                let curve = |(peer, name): (usize, &&str)| {
                    let points = plot::curve(&side.spread(name, quantity)?);
                    Some(Curve {
                        name: printable(&format!("{}: {name}", side.label)),
                        side: index,
                        peer,
                        points,
                    })
                };
                peers.iter().enumerate().filter_map(curve).collect::<Vec<_>>()
            };
            (quantity, sides.iter().enumerate().flat_map(of_side).collect::<Vec<_>>())
        };
        let key: Vec<_> = peers
            .iter()
            .zip(DASHES.iter().cycle())
            .map(|(name, dash)| format!("{}: {name}", dash.1))
            .collect();
        Self {
            key: printable(&key.join("; ")),
            plots: Quantity::ALL.iter().copied().map(curves).filter(|plot| !plot.1.is_empty()).collect(),
        }
    }

    pub fn show(&self, ui: &mut Ui) {
        ui.label(theme::faint(format!(
            "The share of values at or below each line; lower is better. {}.",
            self.key
        )));
        let count = ((ui.available_width() / 300.0) as usize).clamp(1, 4);
        for row in self.plots.chunks(count) {
            ui.columns(count, |columns| {
                columns.iter_mut().zip(row).for_each(|(ui, (quantity, curves))| draw(ui, *quantity, curves))
            });
        }
    }
}

fn draw(ui: &mut Ui, quantity: Quantity, curves: &[Curve]) {
    theme::compact(ui, |ui| {
        ui.label(RichText::new(plot::curve_title(quantity)).strong().color(theme::palette().strong))
    });
    let (across, up) = plot::curve_bounds(curves.iter().flat_map(|curve| &curve.points));
    let marks = move |_| {
        PERCENTILE_MARKS
            .iter()
            .filter(|mark| mark.0 <= across.end)
            .map(|mark| GridMark { value: mark.0, step_size: 10.0 })
            .collect()
    };
    theme::still(Plot::new(quantity.name()))
        .height(150.0)
        .x_grid_spacer(marks)
        .x_axis_formatter(|mark, _| {
            PERCENTILE_MARKS
                .iter()
                .find(|each| each.0 == mark.value && mark.value > 0.0)
                .map_or("", |each| each.1)
                .into()
        })
        .y_grid_spacer(|input| overlay::grid(input.bounds, 4.0))
        .label_formatter(move |hover| match hover {
            HoverPosition::NearDataPoint { plot_name, position, .. } => {
                let percentile = figure::fixed(100.0 - 100.0 * 10_f64.powf(-position.x), 2);
                Some(format!(
                    "{plot_name}\np{percentile}: {} {}",
                    figure::fixed(position.y, 2),
                    quantity.unit()
                ))
            }
            HoverPosition::Elsewhere { .. } => None,
        })
        .show(ui, |plot| {
            plot.set_plot_bounds(PlotBounds::from_min_max(
                [across.start, up.start],
                [across.end * 1.06, up.end],
            ));
            for Curve { name, side, peer, points } in curves {
                plot.line(
                    Line::new(name, points.clone())
                        .color(theme::colour(side % MAX_PEERS))
                        .width(1.6)
                        .style(DASHES[peer % DASHES.len()].0),
                );
            }
        });
}
