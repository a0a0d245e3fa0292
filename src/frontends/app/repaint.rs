//! One repaint of the app: taking in what other threads have done, drawing, and scheduling the next repaint.

use super::action::Action;
use super::layout;
use super::page::Page;
use super::state::{App, JobOutcome};
use crate::analysis::Analysis;
use crate::model::units::Span;
use crate::run::live::Stage;
use eframe::egui::{Context, Ui};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How often a live run's figures are computed again. Figures that change faster cannot be read.
const FIGURES_EVERY_SECONDS: f64 = 0.5;
/// The largest share of the time that is spent on computing them. A long run with many incidents takes longer.
const FIGURES_SHARE: f64 = 0.05;

impl App {
    /// Draws one repaint of the whole app, and schedules the next.
    pub fn show(&mut self, ui: &mut Ui) {
        self.catch_up(ui.ctx());
        self.follow_shortcuts(ui.ctx());
        self.view.follow_selection();
        layout::show(self, ui);
        self.follow_dialog(ui.ctx());
        self.count_down_to_picture(ui.ctx());
        self.send_slider_change(ui.ctx());
        self.mark_changes_of_the_proxy(ui.ctx());
        self.schedule_repaint(ui.ctx());
    }

    /// Updates the app's state with what has happened since the last repaint: dropped files, finished background jobs
    /// and the live run's progress.
    fn catch_up(&mut self, ctx: &Context) {
        let now = ctx.input(|input| input.time);
        self.open_dropped_files(ctx);
        if let Some(failure) = self.games.failure() {
            self.toasts.error = Some(failure);
        }
        self.collect_finished_jobs();
        let summary_is_due = self.poll_session(now);
        let view = &mut self.view;
        if summary_is_due || view.summary.is_none() {
            let began = Instant::now();
            self.feed.with_analysis(|analysis| view.refresh(analysis));
            view.refresh_at = now + FIGURES_EVERY_SECONDS.max(began.elapsed().as_secs_f64() / FIGURES_SHARE);
        }
        let reached = self.feed.with_analysis(Analysis::reached).unwrap_or_default();
        let clock = view.status.clock.filter(|_| view.status.stage == Stage::Running);
        view.plots.axis.set_now(clock.map_or(reached, |clock| clock.now()).as_secs());
    }

    fn open_dropped_files(&mut self, ctx: &Context) {
        let dropped: Vec<PathBuf> =
            ctx.input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect());
        if dropped.is_empty() {
            return;
        }
        let is_comparing = self.page == Page::Compare;
        self.perform(if is_comparing {
            Action::AddToComparison(dropped)
        } else {
            Action::OpenFiles(dropped)
        });
    }

    fn collect_finished_jobs(&mut self) {
        let finished: Vec<_> = self.jobs.extract_if(.., |job| job.is_finished()).collect();
        for job in finished {
            match job.join() {
                Ok(JobOutcome::Open(opening)) => self.open(opening),
                Ok(JobOutcome::Saved(text)) => self.note_new_file(text),
                Ok(JobOutcome::SavedProfile(path, side)) => {
                    // The user may have gone to another page while it was being saved.
                    let page = self.page;
                    self.open(side);
                    self.page = page;
                    self.note_new_file(format!("Saved as {}", path.display()));
                }
                Ok(JobOutcome::Nothing) => {}
                Err(error) => self.toasts.fail(error),
            }
        }
        if !self.is_working() {
            self.toasts.reading = None;
        }
    }

    /// Tells the user about a file that has been written, and has the pages that list files look for it.
    fn note_new_file(&mut self, text: String) {
        self.toasts.notify(text);
        self.compare.rescan_folder();
        self.library.rescan_folder();
    }

    fn count_down_to_picture(&mut self, ctx: &Context) {
        if let Some(repaints) = self.picture_in {
            self.picture_in = repaints.checked_sub(1);
            if repaints == 0 {
                self.save_picture(ctx);
            }
            ctx.request_repaint();
        }
    }

    /// Copies the live session's status, and shows its newest notice or its failure. Returns whether the run's summary
    /// is due to be computed again.
    fn poll_session(&mut self, now: f64) -> bool {
        let Some(session) = self.feed.session() else { return false };
        let previous = std::mem::replace(&mut self.view.status, session.status());
        let status = &self.view.status;
        let stage_changed = previous.stage != status.stage;
        let capture_failed = status.capture_error.is_some();
        // On loopback the app runs the other peers itself, so notices about them are not news.
        if let Some(text) = session.take_notices().pop()
            && (!session.is_on_loopback() || capture_failed)
        {
            if capture_failed { self.toasts.fail(text) } else { self.toasts.notify(text) }
        }
        if stage_changed && let Stage::Failed(error) = &status.stage {
            self.toasts.fail(error);
            self.page = self.page_on_failure;
        }
        stage_changed || (status.stage != Stage::Over && now >= self.view.refresh_at)
    }

    fn send_slider_change(&mut self, ctx: &Context) {
        let segment_index = self.feed.with_analysis(|analysis| analysis.segments().len() - 1).unwrap_or(0);
        if let Some(change) = self.view.sliders.take_change(ctx, segment_index)
            && let Some(session) = self.feed.session()
        {
            session.change(change);
        }
    }

    /// Notes on the timeline of the user's game what the proxy does to its link, once a slider has been let go.
    fn mark_changes_of_the_proxy(&mut self, ctx: &Context) {
        let is_game_playing = self.listening.is_some() && self.is_running();
        if !ctx.input(|input| input.pointer.any_down())
            && let Some(text) = self.proxy.take_mark(is_game_playing)
            && let Some(session) = self.feed.session()
        {
            session.mark(Span::ZERO, &text);
        }
    }

    /// Schedules the next repaint. Drawing takes processor time from the run, so the app repaints only as often as it
    /// must to look fluid, and less often if repaints are dear.
    fn schedule_repaint(&self, ctx: &Context) {
        let busy = self.is_working()
            || self.joining.is_some()
            || self.view.recommend.search.is_running()
            || self.view.protocols.search.is_running()
            || self.feed.session().is_some_and(|session| !session.is_over());
        let wait_ms = match (self.is_running(), ctx.input(|input| input.focused)) {
            (true, true) => 33,
            _ if busy => 100,
            _ => 1_000,
        };
        // egui subtracts the predicted length of a repaint from the delay, so it is added here.
        let predicted = Duration::from_secs_f32(ctx.input(|input| input.predicted_dt).min(0.02));
        ctx.request_repaint_after(self.throttle.wait(Duration::from_millis(wait_ms)) + predicted);
        if self.view.plots.selection_is_new {
            ctx.request_repaint();
        }
    }
}
