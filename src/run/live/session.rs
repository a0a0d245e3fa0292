//! [`Session`], through which the command line and the app start, watch and stop a live run.

use super::error::LiveError;
use super::listen;
use super::options::Options;
use super::pairing::code::Code;
use super::pairing::host::Host;
use super::pairing::invitation::Invitation;
use super::pairing::invite::Invite;
use super::pairing::joiner;
use super::pairing::message::Role;
use super::plan::Plan;
use super::shared::{MAX_NOTE_CHARS, Request, Shared};
use super::sockets::Port;
use super::status::{Stage, Status};
use crate::analysis::{Analysis, Summary};
use crate::formats::profile::Profile;
use crate::game::demo::Scene;
use crate::model::event::{EndReason, Event, Events, EventsError};
use crate::model::settings::Change;
use crate::model::units::Span;
use crate::platform::{Output, OutputError, lock};
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use tokio::sync::mpsc;

/// A handle on a live run, which goes on in background threads. Dropping it stops the run and waits for it to end.
pub struct Session {
    pub(super) shared: Arc<Shared>,
    requests: mpsc::Sender<Request>,
    thread: Option<JoinHandle<()>>,
    invitation: Option<Invitation>,
    /// The links that recorders stream to. Empty unless this session listens for the user's own game.
    links: Vec<String>,
    /// The joiners' sessions, when every peer plays in this process.
    companions: Vec<Session>,
}

impl Session {
    /// Starts to host or join, and returns at once. Later failures appear in [`Session::status`].
    pub fn start(plan: Plan, options: Options) -> Result<Self, LiveError> {
        match plan {
            Plan::Host { profile, port: Port { address, tcp, udp }, code, wait } => {
                let mut profile = profile.with_classes_drawn();
                // A live run has real links and devices, so it does not replay observed ones.
                profile.observed = Default::default();
                let profile = profile
                    .with_games(&options.games)
                    .map_err(|error| LiveError::BadProfile { problem: error.to_string() })?;
                let invitation = Invitation::new(address, code.clone());
                tracing::info!("Listening on {address}, and showing {:?}.", invitation.addresses);
                let mut session = Self::spawn(Some(code.clone()), async move |shared, requests| {
                    Host::new(shared, options, profile, code, wait, udp).serve(tcp, requests).await
                })?;
                session.invitation = Some(invitation);
                Ok(session)
            }
            Plan::Join(invite) => Self::spawn(Some(invite.code.clone()), async move |shared, requests| {
                joiner::join(shared, options, invite, requests).await
            }),
            Plan::Loopback(profile) => Self::on_loopback(profile.with_classes_drawn(), options),
            Plan::Listen(plan) => {
                let links = plan.endpoint.links.clone();
                let mut session = Self::spawn(None, async move |shared, mut requests| {
                    listen::serve(shared, options, plan, || requests.try_recv().ok())
                })?;
                session.links = links;
                Ok(session)
            }
        }
    }

    /// Starts a host, and a joiner for each other peer of `profile`, all in this process.
    fn on_loopback(profile: Profile, options: Options) -> Result<Self, LiveError> {
        let port = Port::open((Ipv4Addr::LOCALHOST, 0).into())?;
        let code = Code::random()?;
        let joiners = profile.peers.len() - 1;
        let hardware = options.hardware.clone();
        let address = port.address.to_string();
        let games = options.games.clone();
        let mut host = Self::start(Plan::Host { profile, port, code: code.clone(), wait: None }, options)?;
        host.invitation = None;
        for _ in 0..joiners {
            let invite = Invite {
                address: address.clone(),
                also: Vec::new(),
                code: code.clone(),
                role: Role::Play(None),
                retry: Span::secs(5),
            };
            host.companions.push(Self::start(
                Plan::Join(invite),
                Options { hardware: hardware.clone(), games: games.clone(), ..Options::default() },
            )?);
        }
        Ok(host)
    }

    /// Creates a session by running `serve`, the host's or the joiner's main loop, on a new thread. The pairing `code`
    /// is needed only so that it can be masked if an error is logged.
    fn spawn(
        code: Option<Code>,
        serve: impl AsyncFnOnce(Arc<Shared>, mpsc::Receiver<Request>) -> Result<(), LiveError> + Send + 'static,
    ) -> Result<Self, LiveError> {
        let failed = |cause: io::Error| LiveError::CannotStartSession { cause: cause.to_string() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let shared = Arc::<Shared>::default();
        let (requests, queue) = mpsc::channel(256);
        let thread_shared = Arc::clone(&shared);
        let thread = thread::Builder::new().name("pairing".into()).spawn(move || {
            let outcome = runtime.block_on(serve(Arc::clone(&thread_shared), queue));
            // A name lookup cannot be cancelled, and is not worth waiting for.
            runtime.shutdown_background();
            match &outcome {
                Ok(()) => tracing::info!("The run is over."),
                Err(error) => {
                    let text = error.to_string();
                    tracing::info!(
                        "The session has failed: {}.",
                        code.map_or(text.clone(), |code| code.hidden_in(&text))
                    )
                }
            }
            lock(&thread_shared.status).stage = outcome.map_or_else(Stage::Failed, |()| Stage::Over);
        });
        Ok(Self {
            shared,
            requests,
            thread: Some(thread.map_err(failed)?),
            invitation: None,
            links: Vec::new(),
            companions: Vec::new(),
        })
    }

    /// The addresses and the code to show to joiners. `None` unless this is a host that other devices can join.
    pub fn invitation(&self) -> Option<&Invitation> {
        self.invitation.as_ref()
    }

    /// The links to give to a game's recorders. Empty unless this session listens for the user's own game.
    pub fn links(&self) -> &[String] {
        &self.links
    }

    /// Whether every peer is in this process.
    pub fn is_on_loopback(&self) -> bool {
        !self.companions.is_empty()
    }

    pub fn status(&self) -> Status {
        let finished = self.thread.as_ref().is_none_or(JoinHandle::is_finished);
        let mut status = lock(&self.shared.status).clone();
        if finished && !matches!(status.stage, Stage::Over | Stage::Failed(_)) {
            status.stage = Stage::Failed(LiveError::Panicked);
        }
        status
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status().stage, Stage::Over | Stage::Failed(_))
    }

    /// Returns the messages for the user that have come up since the last call.
    pub fn take_notices(&self) -> Vec<String> {
        lock(&self.shared.notices).drain(..).collect()
    }

    /// Calls `read` on the analysis of the run so far, or returns `None` if the run has not begun.
    ///
    /// If the session was started with [`Options::plots`], `read` gets a separate copy of the analysis and delays no
    /// other thread. Otherwise the recorder thread is blocked while `read` runs, and a joiner's analysis covers only
    /// its own peer until the run is over.
    pub fn with_analysis<T>(&self, read: impl FnOnce(&Analysis) -> T) -> Option<T> {
        if let Some(view) = lock(&self.shared.view).as_mut() {
            return Some(read(view.caught_up(&self.shared.spool, self.shared.end.get().copied())));
        }
        lock(&self.shared.analysis).as_ref().map(read)
    }

    pub fn summary(&self) -> Option<Summary> {
        self.with_analysis(Analysis::summary)
    }

    /// Returns the demo game's state after the newest tick, if a tick has run since the last call.
    pub fn take_scene(&self) -> Option<Scene> {
        let mut scenes = lock(&self.shared.scenes);
        std::iter::from_fn(|| scenes.as_mut()?.pop().ok()).last()
    }

    /// Issues a command from this device's player. It is ignored before the run begins, and on a watcher.
    pub fn command(&self, bytes: Vec<u8>) {
        if let Some(clock) = self.status().clock {
            let _ = self.requests.try_send(Request::Command(clock.now(), bytes[..].into()));
        }
    }

    /// Asks for a change of settings during the run. A change with a value outside its allowed range is ignored.
    pub fn change(&self, change: Change) {
        if change.is_within_limits() {
            let _ = self.requests.try_send(Request::Change(change));
        }
    }

    /// Marks the moment `ago` before now in the run's capture, with a `note`. It is ignored unless the run is going on.
    pub fn mark(&self, ago: Span, note: &str) {
        let _ = self.requests.try_send(Request::Mark(ago, note.chars().take(MAX_NOTE_CHARS).collect()));
    }

    /// Ends the run for everyone or, if the other peers can play on without this device, only leaves it. The session
    /// then waits for the other devices' last events, and a second call ends that wait.
    pub fn stop(&self) {
        let _ = self.requests.try_send(Request::Stop);
    }

    /// Returns a job that writes the run so far to `out` as a capture, and that any thread may run. `None` if the run
    /// has not begun.
    pub fn save(&self, mut out: Output) -> Option<impl FnOnce() -> Result<(), OutputError> + Send + use<>> {
        let (header, end) =
            self.with_analysis(|analysis| (analysis.header().clone(), analysis.end_reason()))?;
        let spool = Arc::clone(&self.shared.spool);
        Some(move || {
            let mut write = || {
                let mut writer = out.capture(&header)?;
                spool.for_each(|event| writer.event(event))?;
                writer.finish(end.unwrap_or(EndReason::Stopped))?;
                out.commit()
            };
            write().map_err(|cause| out.error(&cause))
        })
    }

    /// Returns a function that goes through the run's events so far, and that any thread may call.
    pub fn events_so_far(&self) -> Events {
        let end = self.with_analysis(Analysis::end_reason).flatten();
        let spool = Arc::clone(&self.shared.spool);
        Box::new(move |each| {
            let mut wants_more = true;
            let read = |event: &Event| {
                wants_more = wants_more && each(event).is_continue();
                Ok(())
            };
            spool.for_each(read).map_err(|cause| {
                EventsError::new(std::io::Error::new(
                    cause.kind(),
                    format!("the run's events cannot be read: {cause}"),
                ))
            })?;
            Ok(end.unwrap_or(EndReason::Stopped))
        })
    }

    /// Ends the run cleanly, which can take a few seconds if another device does not answer.
    pub fn ended(mut self) -> Self {
        self.end();
        self
    }

    fn end(&mut self) {
        if self.status().stage != Stage::Ending {
            self.stop();
        }
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
