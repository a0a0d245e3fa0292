//! The ways to start a recorder.

use super::error::{RecorderError, RecorderErrorKind};
use super::link::Link;
use super::outputs::Outputs;
use super::streamer::Stream;
use super::{COMMANDS_KEPT, LatestTick, Recorder, Recording, mark, writer};
use crate::formats::capture::Header;
use crate::model::units::{HOST, Time};
use crate::platform::{Clock, Output};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::thread;

impl Recorder {
    /// Starts recording to the file at `path`, replacing any file that is there.
    ///
    /// The capture is gzipped if `path` ends in `.gz`. It is flushed twice a second, so a crash loses little of it. If
    /// the environment variable `STEPGAUGE_LINK` is set, the recorder also [streams](Self::stream) to that link.
    ///
    /// # Errors
    ///
    /// Returns [`RecorderErrorKind::InvalidRecording`] if a field of `recording` is not allowed,
    /// [`RecorderErrorKind::Io`] if the file cannot be written, [`RecorderErrorKind::InvalidLink`] if `STEPGAUGE_LINK`
    /// is not a link, and [`RecorderErrorKind::WriterThread`] if a background thread cannot be started.
    pub fn start(path: impl AsRef<Path>, recording: &Recording) -> Result<Self, RecorderError> {
        Self::stream(None, Some(path.as_ref()), recording)
    }

    /// Starts streaming to the `link` that `stepgauge listen` prints, and also records to the file at `path` if there
    /// is one. Without a `link`, the environment variable `STEPGAUGE_LINK` is used if it is set.
    ///
    /// This does not wait for the listener. A background thread keeps trying to reach it, and sends it everything from
    /// the start when it does. [`stream_problem`](Self::stream_problem) says what is in the way.
    ///
    /// # Errors
    ///
    /// The same as for [`start`](Self::start). A listener that is absent, or that refuses the recording, is no error.
    pub fn stream(
        link: Option<&str>,
        path: Option<&Path>,
        recording: &Recording,
    ) -> Result<Self, RecorderError> {
        Self::with_header(link, path, &checked_header(recording, path)?)
    }

    /// Starts a recording that `header` describes, on the system's clocks.
    pub(super) fn with_header(
        link: Option<&str>,
        path: Option<&Path>,
        header: &Header,
    ) -> Result<Self, RecorderError> {
        let link = Link::given_or_from_environment(link)
            .map_err(|error| RecorderError::new(RecorderErrorKind::InvalidLink, error))?;
        let clock = Clock::start();
        Self::start_on(link, path, header, move || clock.now(), writer::time_of_day)
    }

    /// Starts recording with the given clocks, which tests can script. `time_of_day` is in microseconds since 1970.
    pub(super) fn start_on(
        link: Option<Link>,
        path: Option<&Path>,
        header: &Header,
        now: impl Fn() -> Time + Clone + Send + 'static,
        time_of_day: impl Fn() -> i64 + Send + 'static,
    ) -> Result<Self, RecorderError> {
        let no_thread = |cause: io::Error| {
            RecorderError::new(
                RecorderErrorKind::WriterThread,
                format!("no thread for the recorder: {cause}"),
            )
        };
        let me = header.only_recorded_peer().unwrap_or(HOST);
        let out = path.map(Output::replace).transpose();
        let out = out.map_err(|error| RecorderError::new(RecorderErrorKind::Io, error))?;
        let shared = link.as_ref().map(|_| Arc::default());
        let outputs = Outputs::new(out, shared.clone(), header)?;
        let (queue, marks) = mark::queue();
        let writers_now = now.clone();
        let write = writer::begin(outputs, me, header.profile.settings, marks, move || {
            (writers_now(), time_of_day())
        })?;
        let writer = thread::Builder::new().name("stepgauge".into()).spawn(write).map_err(no_thread)?;
        let mut recorder = Self {
            last_call: now(),
            now: Box::new(now.clone()),
            queue: Some(queue),
            writer: Some(writer),
            stream: None,
            changes: 0,
            last_packet: Default::default(),
            me,
            players: header.devices.len(),
            tick: LatestTick::None,
            first_new_tick: Default::default(),
            stall: None,
            adjust_ppm: 0,
            issued: vec![None; COMMANDS_KEPT].into(),
            call: "start",
            wrong_calls: 0,
            last_wrong_call: None,
            refusal: None,
        };
        if let Some((link, shared)) = link.zip(shared) {
            let header = serde_json::json!(header).to_string();
            recorder.stream = Some(Stream::start(link, header, shared, now).map_err(no_thread)?);
        }
        Ok(recorder)
    }
}

/// Builds the header of `recording`. An error names the capture's `path`, if there is one.
pub(super) fn checked_header(recording: &Recording, path: Option<&Path>) -> Result<Header, RecorderError> {
    recording.header().map_err(|problem| {
        let file = path.map(|path| format!("{}: ", path.display())).unwrap_or_default();
        RecorderError::new(RecorderErrorKind::InvalidRecording, format!("{file}{problem}"))
    })
}
