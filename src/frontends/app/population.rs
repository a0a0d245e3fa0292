//! Shows how the matches of a population fare, on the Tune page.

use super::{overlay, theme};
use crate::report::{plot, population};
use crate::tools::tune::{Population, Tuning};
use eframe::egui::Ui;
use egui_plot::{Line, LineStyle, MarkerShape, Plot, PlotBounds, Points};

/// Draws the curve of smooth matches, the share for each class, and the table by ping.
pub fn show(ui: &mut Ui, tuning: &Tuning, found: &Population) {
    theme::section(ui, &population::curve_title(tuning));
    ui.label(theme::faint("The ring is the answer, on fresh matches, and the dashed line is the budget."));
    let curve = population::curve(found);
    let across = [-0.5, curve.len() as f64 - 0.5];
    theme::fixed_plot(Plot::new("population"))
        .height(190.0)
        .x_grid_spacer(|input| overlay::grid(input.bounds, 6.0))
        .y_grid_spacer(|input| overlay::grid(input.bounds, 4.0))
        .x_axis_formatter(|mark, _| plot::grid_label(mark.value))
        .show(ui, |plot| {
            plot.set_plot_bounds(PlotBounds::from_min_max([across[0], -5.0], [across[1], 110.0]));
            let budget = across.map(|ticks| [ticks, found.smooth_matches * 100.0]).to_vec();
            plot.line(
                Line::new("budget", budget).color(theme::palette().bad).style(LineStyle::dashed_loose()),
            );
            plot.line(Line::new("smooth matches", curve.clone()).color(theme::series_colour(0)));
            plot.points(Points::new("smooth matches", curve).color(theme::series_colour(0)).radius(3.5));
            let answer = Points::new("the answer", vec![population::answer(tuning, found)]);
            plot.points(
                answer.color(theme::palette().text).shape(MarkerShape::Circle).filled(false).radius(8.0),
            );
        });
    theme::section(ui, "By class");
    ui.label(theme::faint(population::CLASSES_CAPTION));
    theme::table(ui, "classes", population::classes(found));
    theme::section(ui, "By ping");
    ui.label(theme::faint(population::PING_CAPTION));
    theme::table(ui, "by ping", population::by_ping(found));
}
