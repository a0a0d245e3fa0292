//! Runs a peer in real time, paired with other devices.
//!
//! A [`Session`] is a handle on threads that go on whether or not anyone looks at them: pairing
//! (`host` or `joiner`), `timing`, `udp` and `recorder`.

mod address;
#[cfg(test)]
mod allocation_tests;
mod connection;
mod dial;
mod door;
mod guests;
mod handshake;
mod host;
mod invite;
mod joiner;
mod keys;
mod message;
mod recorder;
mod run;
mod session;
mod sockets;
mod spool;
mod stream;
#[cfg(test)]
mod tests;
mod timing;
mod transport;
mod udp;

pub use address::{Code, DEFAULT_PORT, Invitation, resolve_listen};
pub use invite::{Invite, Link};
pub use message::{Role, Seat};
pub use session::Session;
pub use sockets::Port;
#[cfg(any(test, fuzzing))]
pub use {guests::find_place, message::Message, spool::Batch};

use crate::analysis::Analysis;
use crate::demo::Scene;
use crate::event::Bytes;
use crate::platform::{Clock, Hardware, Output, OutputError, lock};
use crate::plugin::Games;
use crate::profile::Profile;
use crate::settings::Change;
use crate::units::{PeerId, Span, Tick, Time, text::printable};
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// How often the pairing code looks at its time-outs and at the other threads.
const LOOK_EVERY: Duration = Duration::from_millis(20);
const MAX_NOTICES: usize = 100;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct LiveError(String);

impl LiveError {
    fn new(text: impl AsRef<str>) -> Self {
        Self(printable(text.as_ref()))
    }
}

#[derive(Default)]
pub struct Options {
    /// Where the capture goes.
    pub out: Option<Output>,
    pub hardware: Hardware,
    pub games: Games,
    /// Keep what the app's plots need.
    pub plots: bool,
    /// Where the capture goes after a desync, if there is no `out`.
    pub desync_folder: Option<PathBuf>,
}

pub enum Plan {
    /// Start the run once every peer has joined, or give up after `wait`.
    Host {
        profile: Profile,
        port: Port,
        code: Code,
        wait: Option<Span>,
    },
    Join(Invite),
    /// Play every peer in this process, over loopback sockets.
    Loopback(Profile),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Calling,
    Waiting(Vec<Seat>),
    Running,
    /// The ticks are over, and the last events are being exchanged.
    Ending,
    Over,
    Failed(LiveError),
}

#[derive(Clone, Default)]
pub struct Status {
    pub stage: Stage,
    /// `None` for a watcher.
    pub me: Option<PeerId>,
    /// Counts from the start of the run.
    pub clock: Option<Clock>,
    pub capture_error: Option<OutputError>,
    /// The file that holds the run, once it has had a desync.
    pub desync_capture: Option<PathBuf>,
}

enum Request {
    Command(Time, Bytes),
    Change(Change),
    /// A second one ends the wait for the other devices' events.
    Stop,
}

/// What the threads of a session share. The timing thread has no part in it.
#[derive(Default)]
struct Shared {
    status: Mutex<Status>,
    analysis: Mutex<Option<Analysis>>,
    scenes: Mutex<Option<rtrb::Consumer<Scene>>>,
    notices: Mutex<VecDeque<String>>,
    spool: Arc<spool::Spool>,
    /// The first tick whose recorded hashes differ.
    split: Arc<OnceLock<Tick>>,
}

impl Shared {
    fn notify(&self, notice: String) {
        let mut notices = lock(&self.notices);
        if notices.len() == MAX_NOTICES {
            notices.pop_front();
        }
        notices.push_back(printable(&notice));
    }
}
