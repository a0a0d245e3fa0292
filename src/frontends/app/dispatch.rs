//! Carrying out the actions that pages and panels return.

use super::action::{Action, Product};
use super::dialog::{Answer, Dialog};
use super::error::AppError;
use super::feed::{self, Opening};
use super::page::Page;
use super::selection::Selection;
use super::state::{App, JobOutcome, Origin};
use super::{desync, forms};
use crate::formats::profile::Profile;
use crate::report::{incidents, range};
use crate::run::live::{self, Code, Plan, Port};
use crate::tools::long_capture::ReadProgress;
use eframe::egui::{Context, SurrenderFocusOn};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Nobody closes a file dialog this quickly, so one that returns sooner was never shown.
const QUICKEST_CANCEL: Duration = Duration::from_millis(400);

impl App {
    /// Carries out an action. Slow work goes to a background job, and a failure is shown in the window.
    pub fn perform(&mut self, action: Action) {
        match action {
            Action::GoTo(page) => self.go_to(page),
            Action::Simulate(profile) => self.simulate(*profile),
            Action::RunOnLoopback(profile) => {
                self.open(Opening::Run(Box::new(Plan::Loopback(*profile)), None))
            }
            Action::Host(profile) => {
                let start = |app: &mut Self| {
                    app.host(*profile, live::resolve_listen(&app.setup.host_address)?, Code::random()?)
                };
                start(self).unwrap_or_else(|error| self.toasts.fail(error));
            }
            Action::JoinHost => self.join_from_form(),
            Action::StartListening => self.start_listening(),
            Action::Stop => self.stop(),
            Action::Restart => self.restart(),
            Action::ChangeSettings(change) => {
                if let Some(session) = self.feed.session() {
                    session.change(change);
                }
            }
            Action::AskForMark if self.is_running() => {
                self.dialog = Some(Dialog::Mark { at: Instant::now(), note: String::new() });
            }
            Action::AskForMark => {}
            Action::ShowWhy => self.show_why(),
            Action::FindBestSettings => {
                self.page = Page::Tune;
                self.view.recommend.start(&self.feed);
            }
            Action::CompareProtocols => self.view.protocols.start(&self.feed),
            Action::ShrinkFinding => self.shrink_finding(),
            Action::OpenFiles(paths) => {
                let progress = self.toasts.follow_reading();
                self.in_background(move || open_files(&paths, &progress));
            }
            Action::AddToComparison(paths) => self.in_background(move || compare_files(&paths)),
            Action::BrowseForFiles => self.browse_for_files(),
            Action::Save(product) => self.save(product),
            Action::AskForBugReport => self.ask_for_bug_report(),
            Action::TakePicture => self.picture_in = Some(3),
            Action::SaveTimingProfile { name, segment } => self.save_timing_profile(&name, segment),
            Action::SaveProfile(profile) => self.save_profile(&profile),
            Action::SaveComparisonHtml(html) => self.save_comparison(html),
            Action::ListShortcuts => self.dialog = Some(Dialog::Shortcuts),
        }
    }

    fn go_to(&mut self, page: Page) {
        self.page = page;
        self.compare.rescan_folder();
        self.library.rescan_folder();
        if page == Page::Desync {
            self.view.desync.start(&self.feed, self.games.clone());
        }
    }

    /// Draws the open dialog, if there is one, and acts on it once the user has confirmed it.
    pub fn follow_dialog(&mut self, ctx: &Context) {
        // If the last letters and the click on a button come in one repaint, the field must still get those letters.
        let surrender =
            if self.dialog.is_some() { SurrenderFocusOn::Never } else { SurrenderFocusOn::default() };
        ctx.options_mut(|options| options.input_options.surrender_focus_on = surrender);
        let Some(answer) = self.dialog.as_mut().and_then(|dialog| dialog.show(ctx)) else { return };
        match self.dialog.take().filter(|_| answer == Answer::Confirmed) {
            Some(Dialog::Mark { at, note }) => match self.feed.session().filter(|_| self.is_running()) {
                Some(session) => session
                    .mark(at.elapsed().into(), if note.trim().is_empty() { "mark" } else { note.trim() }),
                None => self.toasts.fail(format!("The run ended before this mark could be added: {note}")),
            },
            Some(Dialog::BugReport { note }) => self.save(Product::BugReport(note)),
            Some(Dialog::Shortcuts) | None => {}
        }
    }

    /// Opens the dialog for a bug report. Its note begins with the selected incident or range, if there is one.
    fn ask_for_bug_report(&mut self) {
        let note = self.feed.with_analysis(|analysis| match &self.view.plots.selection {
            Selection::Incident(incident) => incidents::sentences(analysis, incident).swap_remove(0) + " ",
            Selection::Range { figures: Some(figures), .. } => range::span(figures) + ": ",
            Selection::Range { .. } | Selection::Finding | Selection::Nothing => String::new(),
        });
        self.dialog = note.map(|note| Dialog::BugReport { note });
    }

    fn show_why(&mut self) {
        self.page = Page::Timeline;
        if self.view.summary.as_ref().is_some_and(|summary| summary.has_finding()) {
            self.feed.with_analysis(|analysis| self.view.go_to_finding(analysis));
        } else {
            self.view.plots.select(Selection::Nothing);
            self.view.step_through_incidents(0);
        }
    }

    /// Opens the port and starts to host a run of `profile`.
    fn host(&mut self, profile: Profile, address: SocketAddr, code: Code) -> Result<(), AppError> {
        let port = Port::open(address).or_else(|error| {
            // If this app is hosting already, its own session may be what holds the port.
            if !matches!(&self.origin, Some(Origin::Host(_, own, _)) if own.port() == address.port()) {
                return Err(error);
            }
            self.end_run();
            Port::open(address)
        })?;
        self.open(Opening::Run(Box::new(Plan::Host { profile, port, code, wait: None }), None));
        Ok(())
    }

    fn restart(&mut self) {
        match self.origin.clone() {
            Some(Origin::Loopback(profile)) => self.perform(Action::RunOnLoopback(Box::new(profile))),
            Some(Origin::Host(profile, address, code)) => {
                self.host(profile, address, code).unwrap_or_else(|error| self.toasts.fail(error));
            }
            Some(Origin::Join(invite)) => self.join(invite, false),
            Some(Origin::Listen(plan)) => self.open(Opening::Run(Box::new(Plan::Listen(plan)), None)),
            None => {}
        }
    }

    fn browse_for_files(&mut self) {
        let folder = self.captures_folder.clone();
        let is_comparing = self.page == Page::Compare;
        let progress = self.toasts.follow_reading();
        self.in_background(move || chosen_files(is_comparing, &progress, || forms::browse(&folder)));
    }

    /// Starts a background search for the smallest profile that reproduces the run's finding, unless another of the
    /// app's background jobs is running.
    fn shrink_finding(&mut self) {
        let Some(shrink) = desync::shrink_work(&self.feed, self.games.clone(), &self.captures_folder) else {
            return;
        };
        if !self.is_working() {
            self.toasts.notify("Shrinking...".into());
            self.in_background(move || shrink().map(JobOutcome::Saved));
        }
    }

    fn simulate(&mut self, profile: Profile) {
        self.setup.adopt(&profile);
        let profile = profile.with_games(&self.games);
        self.in_background(move || Ok(JobOutcome::Open(feed::simulate(profile?))));
    }
}

/// Loads the files that the user chooses in the dialog that `browse` shows. The dialog gives the same answer when it is
/// cancelled as when the system has none, so the two are told apart by the time that it took.
pub fn chosen_files(
    is_comparing: bool,
    progress: &ReadProgress,
    browse: impl FnOnce() -> Option<Vec<PathBuf>>,
) -> Result<JobOutcome, AppError> {
    let began = Instant::now();
    match browse() {
        Some(paths) if is_comparing => compare_files(&paths),
        Some(paths) => open_files(&paths, progress),
        None if began.elapsed() < QUICKEST_CANCEL => Err(AppError::NoFileDialog),
        None => Ok(JobOutcome::Nothing),
    }
}

fn open_files(paths: &[PathBuf], progress: &ReadProgress) -> Result<JobOutcome, AppError> {
    Ok(JobOutcome::Open(feed::load_with_progress(paths, progress)?))
}

fn compare_files(paths: &[PathBuf]) -> Result<JobOutcome, AppError> {
    Ok(JobOutcome::Open(feed::load_sides(paths)?))
}
