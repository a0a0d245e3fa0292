//! Recording a `Match`, whose engine makes whole events and needs none of the recorder's calls.

use super::error::{RecorderError, RecorderErrorKind};
use super::mark::{Mark, Refusal};
use super::start::checked_header;
use super::{Recorder, Recording};
use crate::formats::profile::Profile;
use crate::game::GameId;
use crate::model::event::Kind;
use crate::model::settings::{Change, Settings};
use crate::model::units::{PeerId, Span, Time};
use std::path::Path;
use std::sync::Mutex;

/// The room that is reserved for one event as JSON, so that recording does not allocate.
const EVENT_BYTES: usize = 8 << 10;

/// A recorder that takes the events of stepgauge's own engine.
pub struct EngineRecorder {
    /// It is never locked. The mutex only keeps a `Match` that holds it shareable between threads.
    recorder: Mutex<Recorder>,
    /// What to add to a time of the match to get the time on the recorder's clock.
    shift: Span,
    json: Vec<u8>,
    /// The settings that the match began with.
    settings: Settings,
}

impl EngineRecorder {
    /// Starts recording the side of `me` in a match of `game` that has the settings and peers of `profile`. `to` is a
    /// listener's link, or else the path of a file.
    pub fn start(to: &str, game: GameId, profile: &Profile, me: PeerId) -> Result<Self, RecorderError> {
        let link = to.contains("://").then_some(to);
        let path = link.is_none().then(|| Path::new(to));
        let settings = profile.settings;
        let players = profile.peers.len();
        let recording = Recording::new(
            &game.name,
            &game.version,
            me.0,
            players,
            settings.interval.hz(),
            settings.margin_ticks(),
        );
        let mut header = checked_header(&recording, path)?;
        header.profile.settings = settings;
        // The rest of the profile, such as its link and its added work, is for simulation and did not happen.
        for (recorded, given) in header.profile.peers.iter_mut().zip(&profile.peers) {
            recorded.name = given.name.clone();
            recorded.plays = given.plays;
            recorded.pacer = given.pacer;
            recorded.refresh_hz = given.refresh_hz;
        }
        if let Some(own_loop) = &mut header.own_loop {
            own_loop.uses_engine = true;
        }
        let recorder = Mutex::new(Recorder::with_header(link, path, &header)?);
        Ok(Self { recorder, shift: Span::ZERO, json: Vec::with_capacity(EVENT_BYTES), settings })
    }

    /// Makes the error for starting to record a match that has already begun.
    pub fn too_late() -> RecorderError {
        let text = "the match has begun; start recording before its first update";
        RecorderError::new(RecorderErrorKind::InvalidRecording, text)
    }

    fn recorder(recorder: &mut Mutex<Recorder>) -> &mut Recorder {
        recorder.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Notes that the match's clock shows zero at this moment.
    pub fn match_begins(&mut self) {
        self.shift = Self::recorder(&mut self.recorder).now().into();
    }

    /// Records one of the engine's events, whose `time` is on the match's clock.
    pub fn add(&mut self, time: Time, kind: &Kind) {
        let recorder = Self::recorder(&mut self.recorder);
        match *kind {
            // The recorder writes its own last event when it is finished.
            Kind::Finished { .. } => return,
            Kind::Tick { tick, .. } => recorder.announce_tick(tick),
            _ => {}
        }
        self.json.clear();
        let written = serde_json::to_writer(&mut self.json, kind).map_err(|_| Refusal::TooLong);
        let time = time + self.shift;
        recorder.last_call = recorder.last_call.max(time);
        recorder.record(time, written.map(|()| Mark::Json(&self.json)));
    }

    /// Returns the change of settings that a listener has asked for since the last call, if there is one.
    pub fn poll_change(&mut self) -> Option<Change> {
        Self::recorder(&mut self.recorder).poll_settings().map(|settings| settings.change(&self.settings))
    }

    pub fn finish(self) -> Result<(), RecorderError> {
        self.recorder.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()).finish()
    }
}
