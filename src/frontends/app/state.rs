//! The app's state, and how a run or a comparison is opened in it.

use super::action::Action;
use super::compare::ComparePage;
use super::dialog::Dialog;
use super::error::AppError;
use super::feed::{Feed, Opening};
use super::forms::Forms;
use super::job::Job;
use super::library::Library;
use super::log::LogPage;
use super::page::Page;
use super::probe::ProbePage;
use super::proxy::ProxyPanel;
use super::setup_form::SetupForm;
use super::throttle::Throttle;
use super::toasts::Toasts;
use super::view::View;
use crate::formats::profile::Profile;
use crate::game::plugin::GameBuilds;
use crate::platform::{Hardware, Launcher, Output};
use crate::run::live::{Code, Invite, Listen, LiveError, Options, Plan, Session, Stage};
use std::net::SocketAddr;
use std::path::PathBuf;

/// The app's wait for further matches of the user's game.
pub struct Listening {
    pub plan: Listen,
    /// The session that waits for the next match, while the last one is still on screen.
    pub next: Option<Session>,
}

/// An attempt to join a host. The run on screen stays until the host has let this device in.
pub struct Joining {
    pub session: Session,
    pub invite: Invite,
    /// Whether to join the same host again each time a run ends.
    pub again: bool,
}

/// How the live run on screen was started, so that it can be started again.
#[derive(Clone)]
pub enum Origin {
    Loopback(Profile),
    Host(Profile, SocketAddr, Code),
    Join(Invite),
    Listen(Listen),
}

/// What the app should do when one of its background jobs has succeeded.
pub enum JobOutcome {
    /// Show a run or a comparison that has been loaded.
    Open(Opening),
    /// Show this message about a file that has been written.
    Saved(String),
    /// Say that a timing profile was saved at this path, and add this run from it to the Compare page.
    SavedProfile(PathBuf, Opening),
    Nothing,
}

/// The whole state of the app: the run on screen, the pages, and the background jobs.
pub struct App {
    pub feed: Feed,
    pub view: View,
    pub page: Page,
    pub setup: SetupForm,
    pub forms: Forms,
    pub compare: ComparePage,
    pub library: Library,
    pub probe: ProbePage,
    pub proxy: ProxyPanel,
    pub log: LogPage,
    pub toasts: Toasts,
    pub dialog: Option<Dialog>,
    pub throttle: Throttle,
    /// How many more repaints to let pass before the window's picture is taken, so that the menu has closed.
    pub picture_in: Option<u8>,
    /// Whether the layout is the one for touch screens. `None` before the first repaint.
    pub touch: Option<bool>,
    /// The page from which the session was started, which opens again if the session fails.
    pub page_on_failure: Page,
    /// Whether the run on screen is still the one that the app was started with.
    pub shows_first_run: bool,
    pub origin: Option<Origin>,
    pub hardware: Hardware,
    pub games: GameBuilds,
    pub launcher: Launcher,
    pub joining: Option<Joining>,
    /// The host to join again when the current run is over, if the `stepgauge://` link that was used to join asked for
    /// that.
    pub rejoin: Option<Invite>,
    /// The wait for further matches, while the app listens for the user's own game.
    pub listening: Option<Listening>,
    /// The address of the host that the app last tried to join.
    pub last_host: Option<String>,
    /// The folder in which captures, timing profiles and reports are saved.
    pub captures_folder: PathBuf,
    /// The background jobs that load, save or clean up. Pages hold their own jobs.
    pub jobs: Vec<Job<JobOutcome>>,
}

impl App {
    /// Creates the app, showing `opening`. Live runs are started on the thread of `launcher`.
    pub fn new(
        opening: Opening,
        hardware: Hardware,
        games: GameBuilds,
        captures_folder: PathBuf,
        launcher: Launcher,
    ) -> Self {
        let mut app = Self {
            feed: Feed::Nothing,
            view: View::default(),
            page: Page::default(),
            setup: SetupForm::default(),
            forms: Forms::default(),
            compare: ComparePage::default(),
            library: Library::default(),
            probe: ProbePage::default(),
            proxy: ProxyPanel::default(),
            log: LogPage::default(),
            toasts: Toasts::default(),
            dialog: None,
            throttle: Throttle::default(),
            picture_in: None,
            touch: None,
            page_on_failure: Page::default(),
            shows_first_run: true,
            origin: None,
            hardware,
            games,
            launcher,
            joining: None,
            rejoin: None,
            listening: None,
            last_host: None,
            captures_folder,
            jobs: Vec::new(),
        };
        app.forms.hides_system_keyboard = super::phone::android(&app.hardware).is_some();
        app.open(opening);
        app.shows_first_run = true;
        app
    }

    /// Closes the open dialog, or else returns to the timeline. Returns false if there was nothing to go back from.
    pub fn go_back(&mut self) -> bool {
        self.dialog.take().is_some() || std::mem::take(&mut self.page) != Page::default()
    }

    /// Whether a live session is running ticks.
    pub fn is_running(&self) -> bool {
        self.feed.session().is_some() && self.view.status.stage == Stage::Running
    }

    /// Whether any of the app's own background jobs is unfinished.
    pub fn is_working(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// Shows `opening`. A run replaces the run on screen; runs to compare are added to the Compare page.
    pub fn open(&mut self, opening: Opening) {
        match opening {
            Opening::Compare(sides) => {
                self.page = Page::Compare;
                self.toasts.error = None;
                for (path, side) in sides {
                    self.compare.add(path, side);
                }
            }
            Opening::Run(plan, out) => self.start_run(*plan, out),
            Opening::LongFile(path) => self.perform(Action::OpenFiles(vec![path])),
            Opening::Capture { analysis, path, warnings } => {
                match &path {
                    Some(path) => self.library.remember_file(path),
                    None => self.library.remember_simulation(&analysis),
                }
                self.replace_run(Feed::Capture(analysis, path), None);
                self.view.plots.axis.show_all();
                if !warnings.is_empty() {
                    self.toasts.fail(warnings.join(" "));
                }
            }
        }
    }

    /// Starts a live session that writes its capture to `out`, if that is given. It does not yet show the session.
    pub fn start_session(&self, plan: Plan, out: Option<Output>) -> Result<Session, LiveError> {
        let options = Options {
            out,
            hardware: self.hardware.clone(),
            games: self.games.clone(),
            plots: true,
            finding_folder: Some(self.captures_folder.clone()),
        };
        self.launcher.run(move || Session::start(plan, options))
    }

    /// Starts a live run and shows it. If it cannot start, the run on screen stays, and the error is shown.
    fn start_run(&mut self, mut plan: Plan, out: Option<Output>) {
        let origin = match &mut plan {
            Plan::Loopback(profile) => Origin::Loopback(profile.clone()),
            Plan::Host { profile, port, code, .. } => {
                Origin::Host(profile.clone(), port.address, code.clone())
            }
            Plan::Join(invite) => {
                self.last_host = Some(invite.address.clone());
                Origin::Join(invite.clone())
            }
            Plan::Listen(listen) => {
                // The next match replaces this one by itself, so each is saved.
                listen.folder = Some(self.captures_folder.clone());
                Origin::Listen(listen.clone())
            }
        };
        let has_a_file = out.is_some();
        match self.start_session(plan, out) {
            Ok(session) => {
                self.replace_run(Feed::Live(session), Some(origin));
                self.view.is_saved |= has_a_file;
            }
            Err(error) => self.toasts.fail(error),
        }
    }

    /// Puts another run on screen, and opens the timeline. `origin` is how it was started, if it is live.
    pub fn replace_run(&mut self, feed: Feed, origin: Option<Origin>) {
        self.retire_run();
        self.feed = feed;
        self.toasts.error = None;
        self.page_on_failure = std::mem::take(&mut self.page);
        if let Some(Origin::Listen(plan)) = &origin {
            self.listening = Some(Listening { plan: plan.clone(), next: None });
            self.view.is_saved = true;
        }
        self.origin = origin;
    }

    /// Runs `work` on a background thread. A later repaint acts on its outcome, or shows its error.
    pub fn in_background(&mut self, work: impl FnOnce() -> Result<JobOutcome, AppError> + Send + 'static) {
        self.jobs.push(Job::spawn(work));
    }
}
