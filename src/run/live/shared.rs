//! How a session's handle and its threads communicate: requests, and shared state.

use super::status::Status;
use super::telemetry::spool::Spool;
use super::telemetry::view::View;
use crate::analysis::Analysis;
use crate::game::demo::Scene;
use crate::model::event::{Bytes, EndReason};
use crate::model::settings::Change;
use crate::model::units::text::printable;
use crate::model::units::{MAX_PEERS, Span, Tick, Time};
use crate::platform::lock;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// How often the pairing thread checks its timeouts and the state of the other threads.
pub const POLL_EVERY: Duration = Duration::from_millis(20);
/// The most characters in the note of a mark that a person sets.
pub const MAX_NOTE_CHARS: usize = 250;
/// The most notices that are kept for the user. Beyond this, the oldest is dropped.
const MAX_NOTICES: usize = 100;

/// What a front end asks the pairing thread to do.
#[expect(clippy::large_enum_variant, reason = "few of these exist at a time")]
pub enum Request {
    /// Issue a player's command, which was given at this time on the run's clock.
    Command(Time, Bytes),
    Change(Change),
    /// Mark the moment that was this long ago, with this note.
    Mark(Span, String),
    /// End this device's part in the run. A second `Stop` also ends the wait for the other devices' last events.
    Stop,
}

/// The state that a session's handle and threads share. The timing thread never takes its locks.
#[derive(Default)]
pub struct Shared {
    pub status: Mutex<Status>,
    /// The analysis that the recorder thread keeps up to date. Once the run has begun, the pairing thread reads this
    /// struct's atomic flags instead, since waiting for this lock would delay its timing of clock pings.
    pub analysis: Mutex<Option<Analysis>>,
    /// The app's own copy of the analysis, if it shows plots. Once the run has begun, only the app takes this lock.
    pub view: Mutex<Option<View>>,
    /// The demo game's state after each tick, queued by the timing thread for the app to draw.
    pub scenes: Mutex<Option<rtrb::Consumer<Scene>>>,
    /// Messages for the user that the front end has not taken yet, oldest first.
    pub notices: Mutex<VecDeque<String>>,
    pub spool: Arc<Spool>,
    /// For each peer, whether its last event has been stored in `spool`.
    pub has_finished: [AtomicBool; MAX_PEERS],
    /// For each peer, whether the game has gone on without it.
    pub has_left: [AtomicBool; MAX_PEERS],
    pub has_desync: AtomicBool,
    /// How the run ended, once no more events will come.
    pub end: OnceLock<EndReason>,
    /// The bytes that this device has sent on its pairing connections during the run.
    pub telemetry_bytes: AtomicU64,
    /// The first tick at which the peers' recorded hashes differ, once one is known.
    pub split: Arc<OnceLock<Tick>>,
}

impl Shared {
    /// Logs `notice`, and queues it for the front end to show to the user.
    pub fn notify(&self, notice: String) {
        tracing::info!("{notice}");
        let mut notices = lock(&self.notices);
        if notices.len() == MAX_NOTICES {
            notices.pop_front();
        }
        notices.push_back(printable(&notice));
    }
}
