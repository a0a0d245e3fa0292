//! The source of what the app shows, a live session or a finished run, and the loading of files into one.

use super::error::AppError;
use crate::analysis::Analysis;
use crate::analysis::timing_profile::TimingProfile;
use crate::formats::capture::Header;
use crate::formats::profile::Profile;
use crate::model::event::Events;
use crate::platform::{Output, OutputError};
use crate::run::live::{Plan, Session};
use crate::run::sim;
use crate::tools::compare::{self, LoadedSide};
use crate::tools::long_capture::{self, ReadProgress};
use crate::tools::open::{Document, InputError, Scope};
use crate::tools::{desync, open};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// A file larger than this may take more than a second or two to read.
const LONG_FILE_BYTES: u64 = 50_000_000;

/// Something for the app to open and show.
pub enum Opening {
    /// A live run to start, with the file to write its capture to, if any.
    Run(Box<Plan>, Option<Output>),
    /// A finished run, read from a capture or simulated.
    Capture {
        analysis: Box<Analysis>,
        /// The capture's file, or `None` for a run that the app has simulated.
        path: Option<PathBuf>,
        /// The problems that were found while reading the file.
        warnings: Vec<String>,
    },
    /// Runs to add to the Compare page, each with the path that it was loaded from.
    Compare(Vec<(PathBuf, LoadedSide)>),
    /// A file that takes a while to read. The app reads it in the background, and shows how far it has got.
    LongFile(PathBuf),
}

/// The source of the run on screen.
pub enum Feed {
    /// No run has been started, or the last attempt failed.
    Nothing,
    Live(Session),
    /// A finished run, with its capture file unless the app simulated it.
    Capture(Box<Analysis>, Option<PathBuf>),
}

impl Feed {
    pub fn session(&self) -> Option<&Session> {
        if let Self::Live(session) = self { Some(session) } else { None }
    }

    /// The file that the run on screen was read from, if it was.
    pub fn file(&self) -> Option<&Path> {
        if let Self::Capture(_, path) = self { path.as_deref() } else { None }
    }

    /// Calls `read` with the run's analysis. Returns `None` if no run has begun.
    pub fn with_analysis<T>(&self, read: impl FnOnce(&Analysis) -> T) -> Option<T> {
        match self {
            Self::Nothing => None,
            Self::Live(session) => session.with_analysis(read),
            Self::Capture(analysis, _) => Some(read(analysis)),
        }
    }

    /// The run's header and its events so far, for another thread to read. A simulated run has no stored events, so
    /// reading them simulates it again.
    pub fn events(&self) -> Option<(Header, Events)> {
        let header = self.with_analysis(|analysis| analysis.header().clone())?;
        let events = match self {
            Self::Capture(_, Some(path)) => desync::events_of_capture(path.clone()),
            Self::Live(session) => session.events_so_far(),
            _ => desync::events_of_simulation(header.clone()),
        };
        Some((header, events))
    }

    /// Returns a closure, for any thread to call, that computes the timing profile of the run so far. Returns `None` if
    /// no run has begun.
    pub fn timing_profile_work(
        &self,
        scope: Scope,
    ) -> Option<impl FnOnce() -> Result<TimingProfile, AppError> + Send + use<>> {
        let (header, events) = self.events()?;
        Some(move || {
            let mut gatherer = scope.gatherer(header);
            let reason = events(&mut |event| {
                gatherer.add(event);
                ControlFlow::Continue(())
            })
            .map_err(AppError::Events)?;
            let (timing_profile, _) = gatherer.finish(reason)?;
            Ok(timing_profile)
        })
    }
}

/// Loads a profile from a file, or by its built-in name.
pub fn load_profile(path: &Path) -> Result<Profile, InputError> {
    Ok(open::profile_source(path)?.parse(&[])?)
}

pub fn write(path: &Path, text: &str) -> Result<(), OutputError> {
    Output::create(path)?.write(text)
}

/// Simulates `profile` to its end, and returns the result for plotting.
pub fn simulate(profile: Profile) -> Opening {
    let analysis = sim::analyse(Analysis::with_history(sim::header(profile)));
    Opening::Capture { analysis: Box::new(analysis), path: None, warnings: Vec::new() }
}

/// Loads each path as a run for the Compare page.
pub fn load_sides(paths: &[PathBuf]) -> Result<Opening, InputError> {
    let side = |path: &PathBuf| Ok((path.clone(), compare::load(path, Scope::default())?));
    paths.iter().map(side).collect::<Result<_, _>>().map(Opening::Compare)
}

/// Loads files before the window opens, as [`load_with_progress`] does. A long file is left for the app to read.
pub fn load(paths: &[PathBuf]) -> Result<Opening, InputError> {
    match paths {
        [path] if path.metadata().is_ok_and(|file| file.len() > LONG_FILE_BYTES) => {
            Ok(Opening::LongFile(path.clone()))
        }
        _ => load_with_progress(paths, &ReadProgress::default()),
    }
}

/// Loads files for the app to show. A single capture is plotted, and a single profile is run on loopback. Anything
/// else, such as a timing profile, a folder or several files, goes to the Compare page.
pub fn load_with_progress(paths: &[PathBuf], progress: &ReadProgress) -> Result<Opening, InputError> {
    let [path] = paths else { return load_sides(paths) };
    if path.is_dir() && !crate::formats::profile::BUILT_IN.iter().any(|(name, _)| path == Path::new(name)) {
        return load_sides(paths);
    }
    let began = Instant::now();
    match Document::open_with_progress(path, None, progress)? {
        Document::Capture(header, mut reader) => {
            let mut analysis = Analysis::with_history(*header);
            long_capture::read(&mut analysis, &mut reader)?;
            tracing::info!("Reading the capture took {:.2} s.", began.elapsed().as_secs_f64());
            Ok(Opening::Capture {
                analysis: Box::new(analysis),
                path: Some(path.clone()),
                warnings: reader.warnings(),
            })
        }
        Document::Profile(source) if TimingProfile::parse(&source)?.is_none() => {
            Ok(Opening::Run(Box::new(Plan::Loopback(source.parse(&[])?)), None))
        }
        _ => load_sides(paths),
    }
}

/// Where a desktop saves captures: `stepgauge` in the user's documents folder, or else in the home folder.
pub fn captures_folder() -> PathBuf {
    let folders = directories::UserDirs::new();
    let base = folders.as_ref().map(|folders| folders.document_dir().unwrap_or(folders.home_dir()));
    base.unwrap_or(Path::new(".")).join("stepgauge")
}
