//! Opens the files that a user names, and recognises by its content whether each is a capture, a profile or a log.

use crate::analysis::Analysis;
use crate::analysis::timing_profile::{Gatherer, NoSuchSegment, TimingProfile};
use crate::formats::capture::{self, CaptureError, Header, Reader};
use crate::formats::profile::{Profile, ProfileError, Source};
use crate::model::units::Span;
use crate::model::units::text::printable;
use crate::tools::archive;
use crate::tools::import::state_log::{ReadOptions, StateLog};
use crate::tools::import::{self, Column, ImportError, KNOWN_LOGS, Log};
use crate::tools::long_capture::ReadProgress;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

/// An input file that could not be used. The message names the file and says what to do.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// The file at this path could not be opened or read.
    #[error("{}: cannot read it: {}; check the path", printable(.0), .1)]
    Open(String, io::Error),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Import(#[from] ImportError),
    /// The capture at this path lacks the segment that was asked for. A segment is the part of a run between two
    /// changes of the settings or the link.
    #[error("{}: {}", printable(.0), .1)]
    Segment(String, NoSuchSegment),
    /// The file at this path does not suit the command, for the reason in the second string.
    #[error("{}: {}", printable(.0), .1)]
    Unfit(String, String),
}

impl InputError {
    /// Creates the error for a file that does not suit the command. `problem` should say both what is wrong and what to
    /// do.
    pub fn unfit(path: &Path, problem: impl Into<String>) -> Self {
        Self::Unfit(path.display().to_string(), problem.into())
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> InputError {
    move |cause| InputError::Open(path.display().to_string(), cause)
}

/// Opens a file, and returns its bytes with its name for messages. Of a bug report, it opens the capture inside.
pub fn open(path: &Path) -> Result<(String, Box<dyn Read>), InputError> {
    let file = File::open(path).map_err(unreadable(path))?;
    let bytes = archive::unwrapped(file).map_err(|error| InputError::unfit(path, error.to_string()))?;
    Ok((path.display().to_string(), bytes))
}

/// Whether `path` should be taken as the name of a built-in profile: it is a bare word, and no file has that name.
fn is_built_in_name(path: &Path) -> bool {
    !path.to_string_lossy().contains(['/', '\\', '.']) && (!path.exists() || path.is_dir())
}

/// Reads the text of the profile at `path`, or of the built-in profile with that name.
pub fn profile_source(path: &Path) -> Result<Source, InputError> {
    if is_built_in_name(path) {
        return Ok(Source::built_in(&path.to_string_lossy())?);
    }
    let (label, file) = open(path)?;
    Ok(beside(path, Source::read(&label, file)?))
}

/// Lets `source`, which was read from `path`, name the files beside it.
fn beside(path: &Path, source: Source) -> Source {
    let folder = path.parent().unwrap_or(Path::new("")).to_owned();
    source.with_files(move |name| {
        // Without this, a profile that names itself would be read for ever.
        let alone = |source: Source| Source::from_text(name, source.text());
        profile_in(&folder.join(name), alone, &mut Vec::new()).map_err(|error| error.to_string())
    })
}

/// Reads a profile from a profile file, or derives one from a capture or a log. The text of a profile file is passed
/// through `prepare` first.
pub fn profile_in(
    path: &Path,
    prepare: impl FnOnce(Source) -> Source,
    warnings: &mut Vec<String>,
) -> Result<Profile, InputError> {
    must_exist(path)?;
    match Document::open(path, None)? {
        Document::Profile(source) => Ok(prepare(source).parse(&[])?),
        other => other.profile_of_its_run(path, warnings),
    }
}

/// Opens a capture, and returns its header and a reader of its events.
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
    // Only a regular file can be opened again, since a pipe can be read only once.
    let again = Some(path.to_owned()).filter(|path| path.is_file());
    reader.set_reopen(Box::new(move || Some(open(again.as_ref()?).ok()?.1)));
    Ok((header, reader))
}

/// Opens a game's log of its state, for `diff`.
pub fn open_state_log(path: &Path, options: &ReadOptions) -> Result<StateLog<'static>, InputError> {
    let (label, file) = open(path)?;
    Ok(StateLog::open(&label, file, options)?)
}

/// Imports one column of the table at `path`. `stream` is as for [`Document::open`].
pub fn import_column(path: &Path, column: &Column, stream: Option<&str>) -> Result<Log, InputError> {
    let (label, file) = open(path)?;
    Ok(import::read_column(&label, file, column, stream)?)
}

/// Lists the files in a folder that are not hidden, sorted by name.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let entries =
        folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(unreadable(folder))?;
    let shown = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<_> = shown.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    Ok(files)
}

/// An opened input file of any kind: a capture, a profile or another tool's log.
pub enum Document {
    Capture(Box<Header>, Box<Reader<'static>>),
    Profile(Source),
    Log(Box<Log>),
}

/// A run's figures, loaded from a capture, a timing profile or a log.
pub struct LoadedRun {
    pub timing: TimingProfile,
    /// The full analysis of the run's events, which only a capture provides.
    pub analysis: Option<Analysis>,
    pub warnings: Vec<String>,
}

/// Options for how much of a capture is analysed and kept.
#[derive(Clone, Copy)]
pub struct Scope {
    /// Which segment of the run to take figures from, numbered from 1, or `None` for the whole run. A segment is the
    /// part of a run between two changes of the settings or the link.
    pub segment: Option<usize>,
    /// Roughly how much of the run, at most, is kept in the timing profile's traces of link and device behaviour.
    pub keep: Span,
    /// Whether to collect the data for plots as well.
    pub plots: bool,
}

impl Default for Scope {
    fn default() -> Self {
        Self { segment: None, keep: crate::analysis::timing_profile::STORED_TRACE, plots: false }
    }
}

impl Scope {
    /// Creates a `Gatherer` that uses these options to turn the events of the run that `header` describes into a timing
    /// profile.
    pub fn gatherer(self, header: Header) -> Gatherer {
        let analysis = if self.plots { Analysis::with_plots(header) } else { Analysis::new(header) };
        Gatherer::new(analysis, self.segment, self.keep)
    }
}

/// Whether the first bytes of a file, which may be compressed, are those of a capture.
fn looks_like_a_capture(head: &[u8]) -> bool {
    let mut start = Vec::new();
    // An error is ignored here, because the attempt to read the file as a log will report it.
    let _ = capture::text_of(head).and_then(|text| text.take(4_096).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    start.trim_start().starts_with('{')
        && ["stepgauge-capture", "\"time_ns\""].iter().any(|key| start.contains(key))
}

impl Document {
    /// Opens the file at `path`, or the built-in profile with that name, and fails if the format is unknown.
    ///
    /// If the file is another tool's log with several series, `stream` chooses one by process name, process id, swap
    /// chain, run number, window or host.
    pub fn open(path: &Path, stream: Option<&str>) -> Result<Self, InputError> {
        Self::open_with_progress(path, stream, &ReadProgress::default())
    }

    /// Opens a file like [`Self::open`], and counts in `progress` how much of it has been read.
    pub fn open_with_progress(
        path: &Path,
        stream: Option<&str>,
        progress: &ReadProgress,
    ) -> Result<Self, InputError> {
        Self::recognise_with_progress(path, stream, progress)?.ok_or_else(|| {
            let problem =
                format!("this is of no known format; give a capture, a profile, or a log: {KNOWN_LOGS}. For any other table, run `stepgauge import --column NAME --out FILE` first");
            InputError::unfit(path, problem)
        })
    }

    /// Opens a file like [`Self::open`], but returns `None` if the format is unknown.
    pub fn recognise(path: &Path, stream: Option<&str>) -> Result<Option<Self>, InputError> {
        Self::recognise_with_progress(path, stream, &ReadProgress::default())
    }

    fn recognise_with_progress(
        path: &Path,
        stream: Option<&str>,
        progress: &ReadProgress,
    ) -> Result<Option<Self>, InputError> {
        if is_built_in_name(path) {
            return profile_source(path).map(|source| Some(Self::Profile(source)));
        }
        let (label, file) = open(path)?;
        let mut file = progress.count(file, path.metadata().map_or(0, |file| file.len()));
        let mut head = Vec::new();
        file.by_ref().take(Source::MAX_BYTES + 1).read_to_end(&mut head).map_err(unreadable(path))?;
        if looks_like_a_capture(&head) {
            let (header, reader) = read_capture(path, &label, Cursor::new(head).chain(file))?;
            return Ok(Some(Self::Capture(Box::new(header), Box::new(reader))));
        }
        let source = Source::read(&label, head.as_slice()).map(|source| beside(path, source));
        let is_called_toml = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        if source.as_ref().is_ok_and(Source::has_keys) {
            return Ok(Some(Self::Profile(source?)));
        }
        match import::read(&label, Cursor::new(head).chain(file), stream)? {
            None if is_called_toml => Ok(Some(Self::Profile(source?))),
            log => Ok(log.map(|log| Self::Log(Box::new(log)))),
        }
    }

    /// Derives the profile that repeats the run which the document records.
    pub fn profile_of_its_run(self, path: &Path, warnings: &mut Vec<String>) -> Result<Profile, InputError> {
        let no_run = || InputError::unfit(path, "it has no run; give a profile, a capture or a log");
        let run = self.load(path, Scope::default())?.ok_or_else(no_run)?;
        warnings.extend(run.warnings);
        Ok(run.timing.profile)
    }

    /// Reads the figures of the run that the document records. `path` is where the document came from, and is used to
    /// name it. Returns `None` for a profile that holds only a set-up and no results.
    pub fn load(self, path: &Path, scope: Scope) -> Result<Option<LoadedRun>, InputError> {
        let (timing, warnings) = match self {
            Self::Capture(header, mut reader) => {
                let mut gatherer = scope.gatherer(*header);
                let reason = gatherer.read(&mut reader)?;
                let (timing, analysis) = gatherer
                    .finish(reason)
                    .map_err(|error| InputError::Segment(path.display().to_string(), error))?;
                return Ok(Some(LoadedRun { timing, analysis: Some(analysis), warnings: reader.warnings() }));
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
        // A timing profile holds a segment if it was made from that segment. A run without changes is its own segment
        // 1.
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
            (timing, _) => Ok(timing.map(|timing| LoadedRun { timing, analysis: None, warnings })),
        }
    }
}

/// Returns the last component of `path`, or the whole path if it has none.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Fails if `path` does not exist or is a folder. Call this before opening an input that must be a real file, so that a
/// missing file is not taken for the name of a built-in profile.
pub fn must_exist(path: &Path) -> Result<(), InputError> {
    if path.metadata().map_err(unreadable(path))?.is_dir() {
        return Err(InputError::unfit(path, "this is a folder; give a file"));
    }
    Ok(())
}

/// Loads a run's figures from a capture, a timing profile or a log.
pub fn load_run(path: &Path, scope: Scope) -> Result<LoadedRun, InputError> {
    must_exist(path)?;
    Document::open(path, None)?.load(path, scope)?.ok_or_else(|| {
        InputError::unfit(
            path,
            "this profile has not been run, so it has no figures; run it with --out, and give the capture",
        )
    })
}
