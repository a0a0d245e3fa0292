//! The Recommend tab: `tune` on the run so far, and how its prediction fares once it is applied.

use super::feed::Feed;
use super::forms::Wish;
use super::{overlay, theme};
use crate::analysis::{Analysis, PeerSummary, SegmentSummary, Summary};
use crate::platform::{self, Scope};
use crate::report::plot::{self, Tone};
use crate::report::{figure, tuning};
use crate::tune::{self, Limit, Progress, Tuning};
use crate::units::{MAX_PEERS, Span, text::printable};
use eframe::egui::{ProgressBar, RichText, Ui};
use egui_plot::{Line, MarkerShape, Plot, PlotBounds, Points};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// Shorter runs vary more, and would ask for more delay than long play needs.
const RUN: Span = Span::secs(60);

struct Job {
    progress: Arc<Progress>,
    thread: Option<JoinHandle<Result<Option<Tuning>, String>>>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

#[derive(Default)]
pub struct Recommend {
    job: Option<Job>,
    result: Option<Result<Tuning, String>>,
    other_intervals: bool,
    /// How many segments there were when it was applied.
    applied: Option<usize>,
}

impl Recommend {
    pub fn is_unused(&self) -> bool {
        self.job.is_none() && self.result.is_none()
    }

    /// It takes the link and devices of the whole run, with the settings and impairment that hold now.
    pub fn start(&mut self, feed: &Feed) {
        let now = feed.with_analysis(|analysis| analysis.segments().last().copied()).flatten();
        let Some((gather, now)) = feed.gather(Scope::default()).zip(now) else { return };
        let (progress, other_intervals, is_live) =
            (Arc::<Progress>::default(), self.other_intervals, feed.session().is_some());
        let shared = Arc::clone(&progress);
        let search = move || {
            let mut profile = gather()?.profile;
            (profile.settings, profile.link, profile.duration) =
                (now.settings, now.link, Some(profile.warmup + RUN));
            profile.events.clear();
            // What the game costs has been observed, and running it hundreds of times would disturb the run.
            profile.games = Default::default();
            let intervals = Vec::from_iter((!other_intervals).then_some(now.settings.interval));
            Ok(tune::tune(&profile, &intervals, &shared))
        };
        let thread = thread::spawn(move || {
            // A live run keeps two cores to itself where it can, and always comes first.
            let cores = thread::available_parallelism().map_or(1, usize::from);
            let threads = if is_live { cores.saturating_sub(2).max(1) } else { cores };
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .start_handler(|_| platform::defer_this_thread());
            pool.build()
                .map_err(|cause| format!("cannot start: {cause}; close other programs and try again"))?
                .install(search)
        });
        (self.job, self.result, self.applied) = (Some(Job { progress, thread: Some(thread) }), None, None);
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        analysis: &Analysis,
        summary: &Summary,
        running: bool,
    ) -> Option<Wish> {
        if let Some(thread) =
            self.job.as_mut().and_then(|job| job.thread.take_if(|thread| thread.is_finished()))
        {
            self.result = thread
                .join()
                .unwrap_or(Err("stepgauge has failed inside; please report it".into()))
                .transpose();
            self.job = None;
        }
        if let Some(Job { progress, .. }) = &self.job {
            ui.add(
                ProgressBar::new(progress.share() as f32).text(format!("{} runs simulated", progress.runs())),
            );
            ui.ctx().request_repaint_after(std::time::Duration::from_millis(200));
            self.job.take_if(|_| ui.button("Cancel").clicked());
            return None;
        }
        let mut asked = None;
        ui.horizontal_wrapped(|ui| {
            asked = ui
                .button(if self.result.is_some() { "Search again" } else { "Find the best settings" })
                .clicked()
                .then_some(Wish::Recommend);
            ui.checkbox(&mut self.other_intervals, "Try other intervals too");
        });
        let result = match &self.result {
            Some(Ok(result)) => result,
            Some(Err(error)) => {
                ui.label(RichText::new(error).color(theme::palette().bad));
                return asked;
            }
            None => {
                let seconds = analysis.reached().as_secs();
                ui.label(format!(
                    "This simulates the link and devices as they have behaved in these {seconds:.0} s, to find the lowest \
                     command latency that is smooth. A minute of play gives it enough to go on."
                ));
                return asked;
            }
        };
        ui.label(
            RichText::new(printable(&tuning::verdict(result)))
                .size(15.0)
                .color(theme::tone(tuning::tone(result))),
        );
        if result.limits.contains(&Limit::Smoothness) && !self.other_intervals {
            ui.label("A longer interval may be smooth. Tick the box above, and search again.");
        }
        let applied = self.applied.and_then(|count| {
            summary.segments.iter().skip(count).find(|segment| segment.settings == result.recommended)
        });
        match applied {
            Some(segment) => against(ui, result, segment),
            None if self.applied.is_some() => {
                _ = ui.label("Asked. It takes effect on a tick that all peers agree on.")
            }
            None if running && ui.add(theme::button(ui, "Apply")).clicked() => {
                (self.applied, asked) = (Some(summary.segments.len()), Some(Wish::Change(result.change())));
            }
            None => {}
        }
        tuning::evidence(result).iter().for_each(|line| _ = ui.label(printable(line)));
        tuning::caveats(result)
            .iter()
            .for_each(|line| _ = ui.label(theme::faint(printable(line)).color(theme::palette().warning)));
        theme::section(ui, "Hitches, % of gaps, against command latency, ms");
        frontier(ui, result);
        ui.label(theme::faint(tuning::FRONTIER));
        theme::table(ui, "frontier", tuning::frontier(result));
        asked
    }
}

fn against(ui: &mut Ui, result: &Tuning, segment: &SegmentSummary) {
    type Figure = (&'static str, fn(&PeerSummary) -> String);
    let figures: [Figure; 5] = [
        ("speed", |peer| figure::speed(peer.speed)),
        ("hitches", |peer| figure::percent(peer.hitch_share)),
        ("latency p50", |peer| figure::ms(peer.command_latency_ms.map(|stats| stats.p50))),
        ("latency p95", |peer| figure::ms(peer.command_latency_ms.map(|stats| stats.p95))),
        ("round trip p50", |peer| figure::ms(peer.round_trip_ms.map(|stats| stats.p50))),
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

fn frontier(ui: &mut Ui, result: &Tuning) {
    let curves = tuning::curves(result);
    theme::compact(ui, |ui| {
        ui.horizontal_wrapped(|ui| {
            (0..).zip(&curves).for_each(|(index, (name, _))| {
                _ = ui.label(theme::faint(name).color(theme::colour(index % MAX_PEERS)))
            });
            ui.label(theme::faint("The ring is the answer, and the dashed line the most that is smooth."));
        })
    });
    let (across, up) = tuning::bounds(result);
    theme::still(Plot::new("frontier"))
        .height(190.0)
        .x_grid_spacer(|input| overlay::grid(input.bounds, 6.0))
        .y_grid_spacer(|input| overlay::grid(input.bounds, 4.0))
        .x_axis_formatter(|mark, _| plot::grid_label(mark.value))
        .show(ui, |plot| {
            plot.set_plot_bounds(PlotBounds::from_min_max([across.start, up.start], [across.end, up.end]));
            let limit = [across.start, across.end].map(|ms| [ms, tuning::SMOOTH_PERCENT]).to_vec();
            plot.line(
                Line::new("smooth", limit)
                    .color(theme::palette().bad)
                    .width(1.0)
                    .style(egui_plot::LineStyle::dashed_loose()),
            );
            for (index, (name, points)) in curves.into_iter().enumerate() {
                let colour = theme::colour(index % MAX_PEERS);
                plot.line(Line::new(&name, points.clone()).color(colour));
                plot.points(
                    Points::new(name, points)
                        .color(colour)
                        .shape(theme::marker(index % MAX_PEERS))
                        .radius(3.5),
                );
            }
            let answer = Points::new("the answer", vec![tuning::position(&result.check)]);
            plot.points(
                answer.color(theme::palette().text).shape(MarkerShape::Circle).filled(false).radius(8.0),
            );
        });
}
