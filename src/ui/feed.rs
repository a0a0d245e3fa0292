//! What the app is showing: a live session, or a run that is over.

use crate::analysis::Analysis;
use crate::compare::{self, LoadedSide};
use crate::live::{Plan, Session};
use crate::platform::{self, Document, InputError, Output, Scope};
use crate::profile::Profile;
use crate::results::TimingProfile;
use crate::sim::{self, Sim};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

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

/// Works out a timing profile, on any thread.
pub type Gathering = Box<dyn FnOnce() -> Result<TimingProfile, String> + Send>;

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
    pub fn gather(&self, scope: Scope) -> Option<Gathering> {
        let header = self.with_analysis(|analysis| analysis.header().clone())?;
        let finish = |gatherer: crate::results::Gatherer, reason| {
            gatherer.finish(reason).map(|run| run.0).map_err(|error| error.to_string())
        };
        Some(match self {
            Self::Capture(_, Some(path)) => {
                let path = path.clone();
                Box::new(move || {
                    platform::load_run(&path, scope).map(|run| run.timing).map_err(|error| error.to_string())
                })
            }
            Self::Live(session) => {
                let replay = session.events_so_far();
                Box::new(move || {
                    let mut gatherer = scope.gatherer(header);
                    let reason = replay(&mut |event| gatherer.add(event))
                        .map_err(|cause| format!("the run's events cannot be read: {cause}"))?;
                    finish(gatherer, reason)
                })
            }
            _ => Box::new(move || {
                let (sim, mut gatherer) = (Sim::new(&header), scope.gatherer(header));
                let reason = sim.run(|event| {
                    gatherer.add(event);
                    ControlFlow::Continue(())
                });
                finish(gatherer, reason)
            }),
        })
    }
}

pub fn load_profile(path: &Path) -> Result<Profile, InputError> {
    Ok(platform::profile_source(path)?.parse(&[])?)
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

/// A name in `folder` that no file has, made of `name`, or if that is empty of the time in UTC.
pub fn new_path(folder: &Path, name: &str, extension: &str) -> PathBuf {
    // If the folder cannot be made, making the file says so.
    let _ = std::fs::create_dir_all(folder);
    let stamp = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "-");
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem =
        if words.is_empty() { format!("run-{stamp}") } else { words.join("-").chars().take(60).collect() };
    let path = |copy: u32| {
        folder
            .join(format!("{stem}{}.{extension}", if copy > 1 { format!("-{copy}") } else { String::new() }))
    };
    (1..).map(path).find(|path| !path.exists()).unwrap_or_else(|| path(1))
}
