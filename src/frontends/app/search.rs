//! Runs `tune` in the background on the run that is on screen, and shows its progress.

use super::error::AppError;
use super::feed::Feed;
use super::job::Job;
use crate::formats::profile::Profile;
use crate::model::settings::{Named, Protocol};
use crate::model::units::Span;
use crate::platform;
use crate::report::words;
use crate::tools::open::Scope;
use crate::tools::tune::{self, Choices, Progress, Tuning};
use eframe::egui::{ProgressBar, Ui};
use std::sync::Arc;
use std::thread;

/// The length of each simulated run, after its warm-up. The results of shorter runs vary more, which would make the
/// search recommend more command delay than a long match needs.
const SIMULATED_DURATION: Span = Span::secs(60);

/// What a search may change besides the settings that it always searches.
#[derive(Clone, Copy, Default)]
pub struct Freedom {
    pub other_intervals: bool,
    /// Whether it also tunes for the other transports, to set them side by side.
    pub other_transports: bool,
    /// The same for the other protocols.
    pub other_protocols: bool,
}

/// A search that is under way.
struct Running {
    /// The background thread. It yields `None` if the search is cancelled before it has any answer.
    job: Job<Option<Tuning>>,
    control: Control,
}

/// The app's handle on a search's progress. Dropping it cancels the search, whose result nobody would read.
struct Control(Arc<Progress>);

impl Drop for Control {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// A search for the best settings: not begun, under way, or over.
#[derive(Default)]
pub struct Search {
    running: Option<Running>,
    pub result: Option<Result<Tuning, AppError>>,
}

impl Search {
    pub fn is_running(&self) -> bool {
        self.running.as_ref().is_some_and(|running| !running.job.is_finished())
    }

    /// Starts a search. It simulates the link and devices as they were observed over the whole run, with the settings and
    /// link impairment of the current segment. If the run was drawn from a population, it searches for that population.
    pub fn start(&mut self, feed: &Feed, freedom: Freedom) {
        let current = feed.with_analysis(|analysis| analysis.segments().last().copied()).flatten();
        let Some((gather, current)) = feed.timing_profile_work(Scope::default()).zip(current) else { return };
        let drawn_from =
            feed.with_analysis(|analysis| analysis.header().profile.drawn_from.clone()).flatten();
        let progress = Arc::<Progress>::default();
        let control = Control(Arc::clone(&progress));
        // An empty list leaves the choice of intervals to the search.
        let intervals = if freedom.other_intervals { Vec::new() } else { vec![current.settings.interval] };
        let offered = current.settings.protocol.description().transports;
        let transports = if freedom.other_transports { offered } else { &[] };
        let protocols = if freedom.other_protocols { Protocol::ALL } else { &[] };
        let search = move || {
            let measured = gather()?;
            let mut profile = Profile::clone(drawn_from.as_deref().unwrap_or(&measured.profile));
            profile.settings = current.settings;
            profile.settings.protocol = measured.profile.settings.protocol;
            profile.link = current.link;
            profile.duration = Some(profile.warmup + SIMULATED_DURATION);
            profile.events.clear();
            // The game's cost has been observed already, and running it hundreds of times would disturb the live run.
            profile.games = Default::default();
            let choices = Choices { intervals: &intervals, protocols, transports };
            let measured = Some(&measured).filter(|_| drawn_from.is_none());
            Ok(tune::tune_with_alternatives(&profile, measured, choices, &progress))
        };
        let is_live = feed.session().is_some();
        let job = Job::spawn(move || low_priority_pool(is_live)?.install(search));
        self.running = Some(Running { job, control });
        self.result = None;
    }

    /// Draws the progress of the search, and returns whether it is still under way.
    pub fn show_progress(&mut self, ui: &mut Ui) -> bool {
        if let Some(running) = self.running.take_if(|running| running.job.is_finished()) {
            self.result = running.job.join().transpose();
        }
        let Some(Running { control: Control(progress), .. }) = &self.running else { return false };
        let bar = ProgressBar::new(progress.share() as f32).desired_height(22.0);
        ui.add(bar.text(format!("{} runs simulated", progress.runs())));
        if ui.button("Cancel").on_hover_text("Stop, and show the best so far").clicked() {
            progress.cancel();
        }
        if let Some(best) = progress.best_so_far() {
            ui.label(format!("The best so far, simulated and not yet checked: {}.", words::settings(&best)));
        }
        true
    }
}

/// Builds the search's thread pool. Its threads have low priority, and leave two cores to a live run if they can.
fn low_priority_pool(is_live: bool) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = if is_live { cores.saturating_sub(2).max(1) } else { cores };
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .start_handler(|_| platform::lower_thread_priority())
        .build()
}
