//! Opening the files that a user names.

use crate::analysis::Analysis;
use crate::capture::{self, CaptureError, Header, Reader};
use crate::import::{self, ImportError, KNOWN_LOGS, Log, StateLog};
use crate::profile::{ProfileError, Source};
use crate::results::{Gatherer, NoSuchSegment, TimingProfile};
use crate::units::{Span, text::printable};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{}: cannot read it: {}; check the path", printable(.0), .1)]
    Open(String, io::Error),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error("{}: {}", printable(.0), .1)]
    Segment(String, NoSuchSegment),
    #[error("{}: {}", printable(.0), .1)]
    Unfit(String, String),
}

impl InputError {
    /// `problem` comes with its remedy.
    pub fn unfit(path: &Path, problem: impl Into<String>) -> Self {
        Self::Unfit(path.display().to_string(), problem.into())
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> InputError {
    move |cause| InputError::Open(path.display().to_string(), cause)
}

fn open(path: &Path) -> Result<(String, File), InputError> {
    Ok((path.display().to_string(), File::open(path).map_err(unreadable(path))?))
}

fn is_a_name(path: &Path) -> bool {
    !path.to_string_lossy().contains(['/', '\\', '.']) && (!path.exists() || path.is_dir())
}

/// A file, or else a built-in profile of that name.
pub fn profile_source(path: &Path) -> Result<Source, InputError> {
    if is_a_name(path) {
        return Ok(Source::built_in(&path.to_string_lossy())?);
    }
    let (label, file) = open(path)?;
    Ok(Source::read(&label, file)?)
}

pub fn open_capture(path: &Path) -> Result<(Header, Reader<'static>), InputError> {
    let (label, file) = open(path)?;
    read_capture(path, &label, file)
}

fn read_capture(
    path: &Path,
    label: &str,
    input: impl Read + 'static,
) -> Result<(Header, Reader<'static>), InputError> {
    let (header, mut reader) = Reader::open(label, input)?;
    // A pipe can be read only once.
    let again = Some(path.to_owned()).filter(|path| path.is_file());
    reader.set_reopen(Box::new(move || Some(Box::new(File::open(again.as_ref()?).ok()?))));
    Ok((header, reader))
}

pub fn open_state_log(path: &Path) -> Result<StateLog<'static>, InputError> {
    let (label, file) = open(path)?;
    Ok(StateLog::open(&label, file)?)
}

/// The files of a folder that are not hidden, by name.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let entries =
        folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(unreadable(folder))?;
    let shown = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<_> = shown.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    Ok(files)
}

/// Any file that stepgauge reads, known by its content.
pub enum Document {
    Capture(Box<Header>, Box<Reader<'static>>),
    Profile(Source),
    Log(Box<Log>),
}

/// A run's figures, from whichever kind of file.
pub struct Loaded {
    pub timing: TimingProfile,
    /// Only a capture has one.
    pub analysis: Option<Analysis>,
    pub warnings: Vec<String>,
}

/// How a capture is to be read.
#[derive(Clone, Copy)]
pub struct Scope {
    /// From 1.
    pub segment: Option<usize>,
    /// How much of it to keep traces of.
    pub keep: Span,
    pub plots: bool,
}

impl Default for Scope {
    fn default() -> Self {
        Self { segment: None, keep: crate::results::STORED_TRACE, plots: false }
    }
}

impl Scope {
    pub fn gatherer(self, header: Header) -> Gatherer {
        let analysis = if self.plots { Analysis::with_plots(header) } else { Analysis::new(header) };
        Gatherer::new(analysis, self.segment, self.keep)
    }
}

impl Document {
    /// A file, or else a built-in profile of that name. `stream` chooses within a log.
    pub fn open(path: &Path, stream: Option<&str>) -> Result<Self, InputError> {
        Self::recognise(path, stream)?.ok_or_else(|| {
            let problem =
                format!("this is of no known format; give a capture, a profile, or a log: {KNOWN_LOGS}");
            InputError::unfit(path, problem)
        })
    }

    pub fn recognise(path: &Path, stream: Option<&str>) -> Result<Option<Self>, InputError> {
        if is_a_name(path) {
            return profile_source(path).map(|source| Some(Self::Profile(source)));
        }
        let ((label, mut file), mut head, mut start) = (open(path)?, Vec::new(), Vec::new());
        file.by_ref().take(Source::MAX_BYTES + 1).read_to_end(&mut head).map_err(unreadable(path))?;
        // If this fails, reading it as a log says why.
        let _ = capture::text_of(head.as_slice()).and_then(|text| text.take(4_096).read_to_end(&mut start));
        let start = String::from_utf8_lossy(&start);
        if start.trim_start().starts_with('{')
            && ["stepgauge-capture", "\"time_ns\""].iter().any(|key| start.contains(key))
        {
            let (header, reader) = read_capture(path, &label, Cursor::new(head).chain(file))?;
            return Ok(Some(Self::Capture(Box::new(header), Box::new(reader))));
        }
        let source = Source::read(&label, head.as_slice());
        let is_called_toml = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        if source.as_ref().is_ok_and(Source::has_keys) {
            return Ok(Some(Self::Profile(source?)));
        }
        match import::read(&label, Cursor::new(head).chain(file), stream)? {
            None if is_called_toml => Ok(Some(Self::Profile(source?))),
            log => Ok(log.map(|log| Self::Log(Box::new(log)))),
        }
    }

    /// `None` for a profile that has not been run.
    pub fn load(self, path: &Path, scope: Scope) -> Result<Option<Loaded>, InputError> {
        let (timing, warnings) = match self {
            Self::Capture(header, mut reader) => {
                let mut gatherer = scope.gatherer(*header);
                let reason = gatherer.read(&mut reader)?;
                let (timing, analysis) = gatherer
                    .finish(reason)
                    .map_err(|error| InputError::Segment(path.display().to_string(), error))?;
                return Ok(Some(Loaded { timing, analysis: Some(analysis), warnings: reader.warnings() }));
            }
            Self::Profile(source) => (TimingProfile::parse(&source)?, Vec::new()),
            Self::Log(log) => {
                let assumption = log.assumption().map(|text| InputError::unfit(path, text).to_string());
                (
                    Some(log.timing_profile(&file_name(path), None)),
                    log.warnings.into_iter().chain(assumption).collect(),
                )
            }
        };
        // One that was made of a segment, or of a run that had only one, is that segment.
        let is_whole = |timing: &TimingProfile| {
            timing.profile.events.iter().all(|event| event.change == Default::default())
        };
        match (timing, scope.segment) {
            (Some(timing), Some(wanted))
                if timing.results.segment.or(is_whole(&timing).then_some(1)) != Some(wanted) =>
            {
                let problem = format!(
                    "it does not hold segment {wanted} alone; make one that does with `stepgauge profile CAPTURE --segment {wanted}`"
                );
                Err(InputError::unfit(path, problem))
            }
            (timing, _) => Ok(timing.map(|timing| Loaded { timing, analysis: None, warnings })),
        }
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// For where the name of a built-in profile would make no sense.
pub fn must_exist(path: &Path) -> Result<(), InputError> {
    match path.metadata().map_err(unreadable(path))?.is_dir() {
        true => Err(InputError::unfit(path, "this is a folder; give a file")),
        false => Ok(()),
    }
}

/// A capture, a timing profile or a log.
pub fn load_run(path: &Path, scope: Scope) -> Result<Loaded, InputError> {
    must_exist(path)?;
    Document::open(path, None)?.load(path, scope)?.ok_or_else(|| {
        InputError::unfit(
            path,
            "this profile has not been run, so it has no figures; run it with --out, and give the capture",
        )
    })
}
