//! The Tune page: searches for the best settings for the run so far, as `stepgauge tune` does, and compares the
//! prediction with what is measured once they are applied.

use super::action::Action;
use super::feed::Feed;
use super::search::{Freedom, Search};
use super::{overlay, population, theme};
use crate::analysis::Quantity;
use crate::analysis::{Analysis, Limit, PeerSummary, SegmentSummary, Summary};
use crate::formats::capture::Source;
use crate::formats::profile::Profile;
use crate::model::units::text::printable;
use crate::report::plot::{self, Tone};
use crate::report::{alternatives, figure, frontier, tuning};
use crate::tools::tune::Tuning;
use eframe::egui::{RichText, Ui};
use egui_plot::{Line, MarkerShape, Plot, PlotBounds, Points};

/// The state of the Tune page: the search under way, or its result.
#[derive(Default)]
pub struct RecommendTab {
    pub search: Search,
    freedom: Freedom,
    /// How many segments the run had when the user pressed Apply. The new settings appear in a later segment.
    segments_when_applied: Option<usize>,
}

impl RecommendTab {
    /// Starts a search in the background.
    pub fn start(&mut self, feed: &Feed) {
        self.search.start(feed, self.freedom);
        self.segments_when_applied = None;
    }

    /// Draws the search's progress or its result, and returns the action that the user asked for.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        analysis: &Analysis,
        summary: &Summary,
        can_apply: bool,
    ) -> Option<Action> {
        if self.search.show_progress(ui) {
            return None;
        }
        let mut action = None;
        ui.horizontal_wrapped(|ui| {
            let label = if self.search.result.is_some() { "Search again" } else { "Find the best settings" };
            if ui.button(label).clicked() {
                action = Some(Action::FindBestSettings);
            }
            if let Some(Ok(result)) = &self.search.result
                && ui
                    .button("Save these settings")
                    .on_hover_text("Write the profile, with them, as a TOML file")
                    .clicked()
            {
                action = Some(Action::SaveProfile(Box::new(result.profile.clone())));
            }
            ui.checkbox(&mut self.freedom.other_intervals, "Try other intervals too");
            if !summary.settings.protocol.description().has_its_own_connection() && !summary.has_own_netcode()
            {
                ui.checkbox(&mut self.freedom.other_transports, "Compare UDP, KCP and TCP");
            }
        });
        let result = match &self.search.result {
            Some(Ok(result)) => result,
            Some(Err(error)) => {
                theme::error(ui, error);
                return action;
            }
            None if analysis.header().profile.drawn_from.is_some() => {
                ui.label(
                    "This run is one match of a population. The search simulates many of them, to find the setting that \
                     suits most, and a table of settings by ping.",
                );
                return action;
            }
            None => {
                let seconds = analysis.reached().as_secs();
                ui.label(format!(
                    "This simulates the link and devices as they have behaved in these {seconds:.0} s, to find the \
                     lowest command latency that is smooth. A minute of play gives it enough to go on."
                ));
                return action;
            }
        };
        ui.label(
            RichText::new(printable(&tuning::verdict(result)))
                .size(15.0)
                .color(theme::tone(Tone::of_verdict(result.verdict))),
        );
        if result.limits.contains(&Limit::Smoothness) && !self.freedom.other_intervals {
            ui.label("A longer interval may be smooth. Tick the box above, and search again.");
        }
        let applied = self.segments_when_applied.and_then(|count| {
            summary.segments.iter().skip(count).find(|segment| segment.settings == result.recommended)
        });
        match applied {
            Some(segment) => predicted_and_measured(ui, result, segment),
            None if self.segments_when_applied.is_some() => {
                ui.label("Asked. It takes effect on a tick that all peers agree on.");
            }
            None if can_apply && ui.add(theme::main_button(ui, "Apply")).clicked() => {
                self.segments_when_applied = Some(summary.segments.len());
                action = Some(Action::ChangeSettings(result.change()));
            }
            None if analysis.header().source == Source::Simulated
                && ui.add(theme::main_button(ui, "Simulate with these settings")).clicked() =>
            {
                let profile = Profile { settings: result.recommended, ..analysis.header().profile.clone() };
                action = Some(Action::Simulate(Box::new(profile)));
            }
            None => {}
        }
        for line in tuning::evidence(result) {
            ui.label(printable(&line));
        }
        for line in tuning::caveats(result) {
            ui.label(theme::faint(printable(&line)).color(theme::palette().warning));
        }
        if !result.alternatives.is_empty() {
            theme::section(ui, "Side by side");
            ui.label(theme::faint(alternatives::CAPTION));
            theme::table(ui, "alternatives", alternatives::table(result));
            for line in alternatives::sentences(result, tuning::reason) {
                ui.label(printable(&line));
            }
        }
        if let Some(found) = &result.population {
            population::show(ui, result, found);
            return action;
        }
        theme::section(ui, "Hitches, % of gaps, against command latency, ms");
        frontier_plot(ui, result);
        if let Some(note) = frontier::off_the_scale(result) {
            ui.label(theme::faint(note).color(theme::palette().warning));
        }
        ui.label(theme::faint(frontier::CAPTION));
        theme::table(ui, "frontier", frontier::table(result));
        action
    }
}

/// Shows a table of each peer's predicted figures beside those measured in `segment`, which has the new settings.
fn predicted_and_measured(ui: &mut Ui, result: &Tuning, segment: &SegmentSummary) {
    type Figure = (&'static str, fn(&PeerSummary) -> String);
    let figures: [Figure; 5] = [
        ("speed", |peer| figure::speed(peer.speed)),
        ("hitches", |peer| figure::percent(peer.hitch_share)),
        ("latency p50", |peer| figure::ms(peer.stats(Quantity::CommandLatency).map(|stats| stats.p50))),
        ("latency p95", |peer| figure::ms(peer.stats(Quantity::CommandLatency).map(|stats| stats.p95))),
        ("round trip p50", |peer| figure::ms(peer.stats(Quantity::RoundTrip).map(|stats| stats.p50))),
    ];
    let seconds = segment.peers[0].ticks as f64 / segment.settings.interval.hz();
    let heads = vec!["peer".into(), String::new(), "predicted".into(), format!("measured, {seconds:.0} s")];
    let rows = result.predicted.peers.iter().zip(&segment.peers).flat_map(|(predicted, measured)| {
        figures.map(|(name, figure)| {
            vec![measured.name.clone(), name.into(), figure(predicted), figure(measured)]
        })
    });
    theme::table(ui, "predicted", [heads].into_iter().chain(rows).map(|row| (Tone::Plain, row)));
}

/// Plots hitches against command latency for the settings that were tried, with a ring on the recommendation.
fn frontier_plot(ui: &mut Ui, result: &Tuning) {
    let curves = frontier::curves(result);
    theme::compact(ui, |ui| {
        ui.horizontal_wrapped(|ui| {
            for (index, (name, _)) in curves.iter().enumerate() {
                ui.label(theme::faint(name).color(theme::series_colour(index)));
            }
            ui.label(theme::faint("The ring is the answer, and the dashed line the most that is smooth."));
        })
    });
    let (x_range, y_range) = frontier::bounds(result);
    theme::fixed_plot(Plot::new("frontier"))
        .height(190.0)
        .x_grid_spacer(|input| overlay::grid(input.bounds, 6.0))
        .y_grid_spacer(|input| overlay::grid(input.bounds, 4.0))
        .x_axis_formatter(|mark, _| plot::grid_label(mark.value))
        .show(ui, |plot| {
            plot.set_plot_bounds(PlotBounds::from_min_max(
                [x_range.start, y_range.start],
                [x_range.end, y_range.end],
            ));
            let limit = [x_range.start, x_range.end].map(|ms| [ms, frontier::SMOOTH_PERCENT]).to_vec();
            plot.line(
                Line::new("smooth", limit)
                    .color(theme::palette().bad)
                    .width(1.0)
                    .style(egui_plot::LineStyle::dashed_loose()),
            );
            for (index, (name, points)) in curves.into_iter().enumerate() {
                let colour = theme::series_colour(index);
                plot.line(Line::new(&name, points.clone()).color(colour));
                plot.points(
                    Points::new(name, points).color(colour).shape(theme::series_marker(index)).radius(3.5),
                );
            }
            let answer = Points::new("the answer", vec![frontier::position(&result.check)]);
            plot.points(
                answer.color(theme::palette().text).shape(MarkerShape::Circle).filled(false).radius(8.0),
            );
        });
}
