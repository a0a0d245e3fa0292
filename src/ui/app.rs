//! The app's state, and what its buttons do. `layout` puts it on the screen.

use super::compare::ComparePage;
use super::desync::{self, DesyncTab};
use super::feed::{self, Feed, Opening};
use super::feel::Feel;
use super::forms::{self, Forms, Page, Wish};
use super::lives::Lives;
use super::plots::Plots;
use super::probe::ProbePage;
use super::recommend::Recommend;
use super::tune::Tune;
use super::versus::Versus;
use crate::analysis::{Analysis, Summary};
use crate::live::{Invite, Options, Plan, Session, Stage, Status};
use crate::platform::{self, Hardware, Output, Scope};
use crate::plugin::Games;
use crate::report::timing;
use crate::units::Span;
use eframe::egui::{Context, Ui};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// Figures that change faster than this cannot be read.
const FIGURES_EVERY_SECONDS: f64 = 0.5;
const NOTICE_SECONDS: f64 = 6.0;
/// How long a host is called. A phone may first have to ask its user for the network.
const RETRY: Span = Span::secs(5);
const PHONES_RETRY: Span = Span::secs(60);
/// The host is still there for a moment after a run, and would turn an early caller away.
const BETWEEN_RUNS_SECONDS: f64 = 1.0;

/// What a background job has to show for itself.
enum Done {
    Open(Opening),
    Say(String),
    /// A timing profile, to be compared.
    Saved(PathBuf),
    Nothing,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Plots,
    Recommend,
    Desync,
    Findings,
    Commands,
    Versus,
}

/// What belongs to one run, and is forgotten with it.
#[derive(Default)]
pub struct View {
    pub status: Status,
    pub summary: Option<Summary>,
    summarised_at: f64,
    pub plots: Plots,
    pub tune: Tune,
    pub feel: Feel,
    pub tab: Tab,
    pub lives: Lives,
    pub versus: Versus,
    pub recommend: Recommend,
    pub desync: DesyncTab,
}

pub struct App {
    pub feed: Feed,
    pub view: View,
    pub page: Option<Page>,
    pub forms: Forms,
    pub compare: ComparePage,
    pub probe: ProbePage,
    pub error: Option<String>,
    /// With the time at which it goes away.
    pub notice: Option<(String, f64)>,
    pub repaint_ms: Option<f64>,
    pub touch: Option<bool>,
    /// The page to go back to if the session fails.
    came_from: Option<Page>,
    /// Whether the feed is still the one that the app was opened with.
    is_first: bool,
    pub hardware: Hardware,
    games: Games,
    /// Whom to call again when this run is over.
    again: Option<Invite>,
    /// The address of the last that was called.
    pub last_host: Option<String>,
    pub captures_folder: PathBuf,
    jobs: Vec<JoinHandle<Result<Done, String>>>,
}

impl App {
    pub fn new(opening: Opening, hardware: Hardware, games: Games, captures_folder: PathBuf) -> Self {
        let mut app = Self {
            feed: Feed::Nothing,
            view: View::default(),
            page: None,
            forms: Forms::default(),
            compare: ComparePage::default(),
            probe: ProbePage::default(),
            error: None,
            notice: None,
            repaint_ms: None,
            touch: None,
            came_from: None,
            is_first: true,
            hardware,
            games,
            again: None,
            last_host: None,
            captures_folder,
            jobs: Vec::new(),
        };
        app.open(opening);
        app.is_first = true;
        app
    }

    pub fn show(&mut self, ui: &mut Ui) {
        self.catch_up(ui.ctx());
        super::layout::show(self, ui);
        let index = self.feed.with_analysis(|analysis| analysis.segments().len() - 1).unwrap_or(0);
        if let Some((session, change)) = self.feed.session().zip(self.view.tune.take_change(ui.ctx(), index))
        {
            session.change(change);
        }
        // Drawing takes processor time from the run, so it is no faster than the eye needs.
        let busy = !self.jobs.is_empty() || self.feed.session().is_some_and(|session| !session.is_over());
        let wait_ms = match (self.is_running(), ui.input(|input| input.focused)) {
            (true, true) => 33,
            _ if busy => 100,
            _ => 1_000,
        };
        let predicted = Duration::from_secs_f32(ui.input(|input| input.predicted_dt).min(0.02));
        ui.ctx().request_repaint_after(Duration::from_millis(wait_ms) + predicted);
    }

    pub fn is_running(&self) -> bool {
        self.feed.session().is_some() && self.view.status.stage == Stage::Running
    }

    pub fn is_working(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// Takes in what the other threads have done since the last repaint.
    fn catch_up(&mut self, ctx: &Context) {
        let (now, dropped): (_, Vec<_>) = ctx.input(|input| {
            (input.time, input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect())
        });
        if !dropped.is_empty() {
            self.grant(if self.page == Some(Page::Compare) {
                Wish::Compare(dropped)
            } else {
                Wish::Open(dropped)
            });
        }
        self.follow_links(now);
        self.error = self.games.failure().or(self.error.take());
        self.notice.take_if(|(_, until)| now > *until);
        for job in self.jobs.extract_if(.., |job| job.is_finished()).collect::<Vec<_>>() {
            match job.join().unwrap_or_else(|_| Err("stepgauge has failed inside; please report it".into())) {
                Ok(Done::Open(opening)) => self.open(opening),
                Ok(Done::Say(text)) => self.notice = Some((text, f64::MAX)),
                Ok(Done::Saved(path)) => {
                    self.notice = Some((format!("Saved as {}", path.display()), f64::MAX));
                    self.grant(Wish::Compare(vec![path]));
                }
                Ok(Done::Nothing) => {}
                Err(error) => (self.error, self.notice) = (Some(error), None),
            }
        }
        let view = &mut self.view;
        let mut stale = view.summary.is_none();
        if let Some(session) = self.feed.session() {
            let before = std::mem::replace(&mut view.status, session.status());
            let changed = before.stage != view.status.stage;
            stale |= changed
                || (view.status.stage != Stage::Over && now - view.summarised_at >= FIGURES_EVERY_SECONDS);
            // In a demo the other peers are the app's own doing, and no news.
            if let Some(notice) = session
                .take_notices()
                .pop()
                .filter(|_| !session.is_on_loopback() || view.status.capture_error.is_some())
            {
                self.notice = Some((
                    notice,
                    if view.status.capture_error.is_some() { f64::MAX } else { now + NOTICE_SECONDS },
                ));
            }
            if let (true, Stage::Failed(error)) = (changed, &view.status.stage) {
                (self.error, self.page) = (Some(error.to_string()), self.came_from);
            }
        }
        if stale {
            (view.summary, view.summarised_at) = (self.feed.with_analysis(Analysis::summary), now);
        }
        let reached = self.feed.with_analysis(Analysis::reached).unwrap_or_default();
        let clock = view.status.clock.filter(|_| view.status.stage == Stage::Running);
        view.plots.axis.set_now(clock.map_or(reached, |clock| clock.now()).as_secs());
    }

    fn follow_links(&mut self, now: f64) {
        if let Some(link) = self.hardware.handset.as_ref().and_then(|handset| handset.take_link()) {
            self.forms.fill_in(link);
            (self.page, self.error) = (Some(Page::Join), None);
            // A stray tap on a link must not end a run with other devices. The page then waits for Connect.
            let is_paired = self.feed.session().is_some_and(|session| {
                !session.is_on_loopback() && matches!(session.status().stage, Stage::Running | Stage::Ending)
            });
            if !is_paired {
                self.grant(Wish::Join);
            }
        }
        let is_over =
            self.view.status.stage == Stage::Over && now - self.view.summarised_at >= BETWEEN_RUNS_SECONDS;
        if let Some(invite) = self.again.take_if(|_| is_over) {
            self.join(invite, true);
        }
    }

    fn join(&mut self, invite: Invite, again: bool) {
        self.open(Opening::Run(Box::new(Plan::Join(invite.clone())), None));
        self.again = again.then_some(invite);
    }

    fn join_as_typed(&mut self) -> Result<(), Box<dyn std::error::Error>> {
        let (link, handset) = (self.forms.link()?, self.hardware.handset.as_ref());
        handset.inspect(|handset| _ = handset.wants_wifi_lock.fetch_or(link.wifi_lock, Ordering::Relaxed));
        let (again, retry) = (link.again, if handset.is_some() { PHONES_RETRY } else { RETRY });
        self.join(link.invite(retry)?, again);
        Ok(())
    }

    /// Ends the run, and calls nobody again.
    pub fn stop(&mut self) {
        self.again = None;
        self.feed.session().inspect(|session| session.stop());
    }

    fn open(&mut self, opening: Opening) {
        if let Opening::Compare(sides) = opening {
            (self.page, self.error) = (Some(Page::Compare), None);
            return sides.into_iter().for_each(|(path, side)| self.compare.add(path, side));
        }
        (self.view, self.error, self.notice, self.is_first) = (View::default(), None, None, false);
        (self.came_from, self.again) = (self.page.take(), None);
        let feed = match opening {
            Opening::Run(plan, out) => {
                if let Plan::Join(invite) = &*plan {
                    self.last_host = Some(invite.address.clone());
                }
                match Session::start(
                    *plan,
                    Options {
                        out,
                        hardware: self.hardware.clone(),
                        games: self.games.clone(),
                        plots: true,
                        desync_folder: Some(self.captures_folder.clone()),
                    },
                ) {
                    Ok(session) => Feed::Live(session),
                    Err(error) => {
                        (self.error, self.page) = (Some(error.to_string()), self.came_from);
                        Feed::Nothing
                    }
                }
            }
            Opening::Compare(_) => Feed::Nothing,
            Opening::Capture(analysis, path, warnings) => {
                self.view.plots.axis.set_now(analysis.reached().as_secs());
                self.view.plots.axis.show_all();
                self.notice = Some((warnings.join(" "), f64::MAX)).filter(|_| !warnings.is_empty());
                Feed::Capture(analysis, path)
            }
        };
        // Ending a session waits for the other devices, and the window must not.
        let old = std::mem::replace(&mut self.feed, feed);
        self.in_background(move || {
            drop(old);
            Ok(Done::Nothing)
        });
    }

    fn in_background(&mut self, job: impl FnOnce() -> Result<Done, String> + Send + 'static) {
        self.jobs.push(thread::spawn(job));
    }

    pub fn grant(&mut self, wish: Wish) {
        let folder = self.captures_folder.clone();
        let compares = matches!(wish, Wish::Compare(_))
            || (matches!(wish, Wish::Browse) && self.page == Some(Page::Compare));
        let load = move |paths: Vec<PathBuf>| {
            (if compares { feed::load_sides } else { feed::load })(&paths)
                .map(Done::Open)
                .map_err(|error| error.to_string())
        };
        let opening = match wish {
            Wish::Host => self.forms.host(|| {
                if self
                    .feed
                    .session()
                    .is_some_and(|session| session.invitation().is_some() && !session.is_over())
                {
                    self.feed = Feed::Nothing;
                }
            }),
            Wish::Run(profile) => Ok(Opening::Run(Box::new(Plan::Loopback(*profile)), None)),
            Wish::Join => {
                return self.error =
                    self.join_as_typed().err().map(|error| error.to_string()).or(self.error.take());
            }
            Wish::Open(paths) | Wish::Compare(paths) => return self.in_background(move || load(paths)),
            Wish::Simulate(profile) => {
                let profile = profile.with_games(&self.games).map_err(|error| error.to_string());
                return self.in_background(move || Ok(Done::Open(feed::simulate(profile?))));
            }
            Wish::Replay => return self.view.desync.start(&self.feed, self.games.clone()),
            Wish::Shrink => {
                let job =
                    desync::shrinking(&self.feed, self.games.clone(), &folder).filter(|_| !self.is_working());
                let Some(job) = job else { return };
                self.notice = Some(("Shrinking...".into(), f64::MAX));
                return self.in_background(move || job().map(Done::Say));
            }
            Wish::Recommend => return self.view.recommend.start(&self.feed),
            Wish::Change(change) => {
                return self.feed.session().into_iter().for_each(|session| session.change(change));
            }
            Wish::SaveProfile(name, segment) => return self.save_profile(name, segment),
            Wish::SaveHtml(page) => {
                return self.in_background(move || {
                    let path = platform::new_path(&folder, "comparison", "html");
                    feed::write(&path, &page)?;
                    Ok(Done::Say(format!("Saved as {}", path.display())))
                });
            }
            Wish::Browse => {
                return self.in_background(move || forms::browse(&folder).map_or(Ok(Done::Nothing), load));
            }
        };
        match opening {
            Ok(opening) => self.open(opening),
            Err(error) => self.error = Some(error.to_string()),
        }
    }

    fn save_profile(&mut self, name: String, segment: Option<usize>) {
        let Some(gather) = self.feed.gather(Scope { segment, ..Scope::default() }) else { return };
        let (folder, name) =
            (self.captures_folder.clone(), name.trim().chars().take(200).collect::<String>());
        self.in_background(move || {
            let (mut run, path) = (gather()?, platform::new_path(&folder, &name, "toml"));
            run.profile.name = Some(name).filter(|name| !name.is_empty()).or(run.profile.name);
            feed::write(&path, &timing::file(&run))?;
            Ok(Done::Saved(path))
        });
    }

    /// A job that writes the run so far to a new file, and says where.
    fn saving(&self) -> Option<impl FnOnce() -> Result<String, String> + Send + use<>> {
        let session = self.feed.session().filter(|session| session.with_analysis(|_| ()).is_some())?;
        let path =
            platform::new_path(&self.captures_folder, &format!("run {}", platform::time_stamp()), "jsonl.gz");
        let write = Output::create(&path).map(|out| session.save(out)).transpose()?;
        Some(move || match write.and_then(|write| write()) {
            Ok(()) => Ok(format!("Saved as {}", path.display())),
            Err(error) => Err(error.to_string()),
        })
    }

    pub fn save(&mut self) {
        self.saving().into_iter().for_each(|job| self.in_background(move || job().map(Done::Say)));
    }

    /// For when the window has failed: ends the run, saves it, and says where.
    pub fn rescue(&mut self) -> Option<String> {
        self.feed = match std::mem::replace(&mut self.feed, Feed::Nothing) {
            Feed::Live(session) => Feed::Live(session.ended()),
            other => other,
        };
        self.saving().map(|job| job().unwrap_or_else(|error| error))
    }

    /// Ends the run and finishes writing files. Returns the session that the app was opened with.
    pub fn close(self) -> Option<Session> {
        let session = if let Feed::Live(session) = self.feed { Some(session.ended()) } else { None };
        // A file dialog may stay open for ever, and nothing else takes this long.
        let waiting = std::time::Instant::now();
        while self.jobs.iter().any(|job| !job.is_finished()) && waiting.elapsed() < Duration::from_secs(20) {
            thread::sleep(Duration::from_millis(20));
        }
        session.filter(|_| self.is_first)
    }
}
