//! What the app is showing: a live session, or a run that is over.

use crate::analysis::Analysis;
use crate::capture::Header;
use crate::compare::{self, LoadedSide};
use crate::desync;
use crate::event::Events;
use crate::live::{Plan, Session};
use crate::platform::{self, Document, InputError, Output, Scope};
use crate::profile::Profile;
use crate::results::TimingProfile;
use crate::sim;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

pub enum Opening {
    Run(Box<Plan>, Option<Output>),
    /// With its file, unless it was simulated here, and what its reader warned of.
    Capture(Box<Analysis>, Option<PathBuf>, Vec<String>),
    Compare(Vec<(PathBuf, LoadedSide)>),
}

pub enum Feed {
    /// Nothing has been started, or it could not be.
    Nothing,
    Live(Session),
    Capture(Box<Analysis>, Option<PathBuf>),
}

impl Feed {
    pub fn session(&self) -> Option<&Session> {
        if let Self::Live(session) = self { Some(session) } else { None }
    }

    pub fn with_analysis<T>(&self, read: impl FnOnce(&Analysis) -> T) -> Option<T> {
        match self {
            Self::Nothing => None,
            Self::Live(session) => session.with_analysis(read),
            Self::Capture(analysis, _) => Some(read(analysis)),
        }
    }

    /// Of the run so far.
    pub fn events(&self) -> Option<(Header, Events)> {
        let header = self.with_analysis(|analysis| analysis.header().clone())?;
        let events = match self {
            Self::Capture(_, Some(path)) => desync::events_in(path.clone()),
            Self::Live(session) => session.events_so_far(),
            _ => desync::events_of(header.clone()),
        };
        Some((header, events))
    }

    /// A job that works out the timing profile of the run so far, for any thread to do.
    pub fn gather(
        &self,
        scope: Scope,
    ) -> Option<impl FnOnce() -> Result<TimingProfile, String> + Send + use<>> {
        let (header, events) = self.events()?;
        Some(move || {
            let mut gatherer = scope.gatherer(header);
            let reason = events(&mut |event| {
                gatherer.add(event);
                ControlFlow::Continue(())
            })?;
            gatherer.finish(reason).map(|run| run.0).map_err(|error| error.to_string())
        })
    }
}

pub fn load_profile(path: &Path) -> Result<Profile, InputError> {
    Ok(platform::profile_source(path)?.parse(&[])?)
}

pub fn write(path: &Path, text: &str) -> Result<(), String> {
    platform::Output::create(path).and_then(|out| out.write(text)).map_err(|error| error.to_string())
}

pub fn simulate(profile: Profile) -> Opening {
    Opening::Capture(Box::new(sim::analyse(Analysis::with_plots(sim::header(profile)))), None, Vec::new())
}

pub fn load_sides(paths: &[PathBuf]) -> Result<Opening, InputError> {
    let side = |path: &PathBuf| Ok((path.clone(), compare::load(path, Scope::default())?));
    paths.iter().map(side).collect::<Result<_, _>>().map(Opening::Compare)
}

/// One capture is plotted, and one profile is run on loopback. All else has figures only, and is compared.
pub fn load(paths: &[PathBuf]) -> Result<Opening, InputError> {
    let [path] = paths else { return load_sides(paths) };
    if path.is_dir() && !crate::profile::BUILT_IN.iter().any(|(name, _)| path == Path::new(name)) {
        return load_sides(paths);
    }
    match Document::open(path, None)? {
        Document::Capture(header, mut reader) => {
            let mut analysis = Analysis::with_plots(*header);
            analysis.read(&mut reader)?;
            Ok(Opening::Capture(Box::new(analysis), Some(path.clone()), reader.warnings()))
        }
        Document::Profile(source) if TimingProfile::parse(&source)?.is_none() => {
            Ok(Opening::Run(Box::new(Plan::Loopback(source.parse(&[])?)), None))
        }
        _ => load_sides(paths),
    }
}

pub fn captures_folder() -> PathBuf {
    let folders = directories::UserDirs::new();
    let base = folders.as_ref().map(|folders| folders.document_dir().unwrap_or(folders.home_dir()));
    base.unwrap_or(Path::new(".")).join("stepgauge")
}
