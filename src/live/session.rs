//! The handle that the command line and the app hold.

use super::host::Host;
use super::{
    Code, Invitation, Invite, LiveError, Options, Plan, Port, Request, Role, Shared, Stage, Status, joiner,
    lock,
};
use crate::analysis::{Analysis, Summary};
use crate::demo::Scene;
use crate::event::{EndReason, Events};
use crate::platform::{Output, OutputError};
use crate::profile::Profile;
use crate::settings::Change;
use crate::units::Span;
use std::io;
use std::net::Ipv4Addr;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use tokio::sync::mpsc;

pub struct Session {
    shared: Arc<Shared>,
    requests: mpsc::Sender<Request>,
    thread: Option<JoinHandle<()>>,
    invitation: Option<Invitation>,
    /// The other peers, when they too are in this process.
    companions: Vec<Session>,
}

impl Session {
    pub fn start(plan: Plan, options: Options) -> Result<Self, LiveError> {
        match plan {
            Plan::Host { mut profile, port: Port { address, tcp, udp }, code, wait } => {
                // Here the links and devices are the real ones.
                profile.observed = Default::default();
                let profile =
                    profile.with_games(&options.games).map_err(|error| LiveError::new(error.to_string()))?;
                let invitation = Invitation::new(address, code.clone());
                let mut session = Self::spawn(async move |shared, requests| {
                    Host::new(shared, options, profile, code, wait, udp).serve(tcp, requests).await
                })?;
                session.invitation = Some(invitation);
                Ok(session)
            }
            Plan::Join(invite) => Self::spawn(async move |shared, requests| {
                joiner::join(shared, options, invite, requests).await
            }),
            Plan::Loopback(profile) => Self::on_loopback(profile, options),
        }
    }

    fn on_loopback(profile: Profile, options: Options) -> Result<Self, LiveError> {
        let (port, code) = (Port::open((Ipv4Addr::LOCALHOST, 0).into())?, Code::random()?);
        let (joiners, hardware, address) =
            (profile.peers.len() - 1, options.hardware.clone(), port.address.to_string());
        let games = options.games.clone();
        let mut host = Self::start(Plan::Host { profile, port, code: code.clone(), wait: None }, options)?;
        host.invitation = None;
        for _ in 0..joiners {
            let invite = Invite {
                address: address.clone(),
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

    fn spawn(
        serve: impl AsyncFnOnce(Arc<Shared>, mpsc::Receiver<Request>) -> Result<(), LiveError> + Send + 'static,
    ) -> Result<Self, LiveError> {
        let failed = |cause: io::Error| {
            LiveError::new(format!("cannot start: {cause}; close other programs and try again"))
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let (shared, (requests, queue)) = (Arc::<Shared>::default(), mpsc::channel(256));
        let own = Arc::clone(&shared);
        let thread = thread::Builder::new().name("pairing".into()).spawn(move || {
            let outcome = runtime.block_on(serve(Arc::clone(&own), queue));
            // A name lookup cannot be cancelled, and is not worth waiting for.
            runtime.shutdown_background();
            lock(&own.status).stage = outcome.map_or_else(Stage::Failed, |()| Stage::Over);
        });
        Ok(Self {
            shared,
            requests,
            thread: Some(thread.map_err(failed)?),
            invitation: None,
            companions: Vec::new(),
        })
    }

    /// For a host that other devices can join.
    pub fn invitation(&self) -> Option<&Invitation> {
        self.invitation.as_ref()
    }

    /// Whether every peer is in this process.
    pub fn is_on_loopback(&self) -> bool {
        !self.companions.is_empty()
    }

    pub fn status(&self) -> Status {
        let finished = self.thread.as_ref().is_none_or(JoinHandle::is_finished);
        let mut status = lock(&self.shared.status).clone();
        if finished && !matches!(status.stage, Stage::Over | Stage::Failed(_)) {
            status.stage =
                Stage::Failed(LiveError::new("stepgauge has failed inside; please report the message above"));
        }
        status
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status().stage, Stage::Over | Stage::Failed(_))
    }

    /// What has happened since the last call that the user should hear of.
    pub fn take_notices(&self) -> Vec<String> {
        lock(&self.shared.notices).drain(..).collect()
    }

    /// `None` before the run has begun. The recorder waits meanwhile, and the timing thread does not.
    pub fn with_analysis<T>(&self, read: impl FnOnce(&Analysis) -> T) -> Option<T> {
        lock(&self.shared.analysis).as_ref().map(read)
    }

    pub fn summary(&self) -> Option<Summary> {
        self.with_analysis(Analysis::summary)
    }

    /// The game after the newest tick, if one has run since the last call.
    pub fn take_scene(&self) -> Option<Scene> {
        let mut scenes = lock(&self.shared.scenes);
        std::iter::from_fn(|| scenes.as_mut()?.pop().ok()).last()
    }

    pub fn command(&self, bytes: Vec<u8>) {
        if let Some(clock) = self.status().clock {
            let _ = self.requests.try_send(Request::Command(clock.now(), bytes[..].into()));
        }
    }

    pub fn change(&self, change: Change) {
        if change.is_within_limits() {
            let _ = self.requests.try_send(Request::Change(change));
        }
    }

    /// Ends the run for everyone, or leaves it if the others can play on. A second call stops waiting
    /// for their last events.
    pub fn stop(&self) {
        let _ = self.requests.try_send(Request::Stop);
    }

    /// A job that writes the run so far as a capture, for any thread to do.
    pub fn save(&self, mut out: Output) -> Option<impl FnOnce() -> Result<(), OutputError> + Send + use<>> {
        let (header, end) =
            self.with_analysis(|analysis| (analysis.header().clone(), analysis.end_reason()))?;
        let spool = Arc::clone(&self.shared.spool);
        Some(move || {
            let mut write = || {
                let mut writer = out.capture(&header)?;
                spool.for_each(|lines| writer.lines(lines))?;
                writer.finish(end.unwrap_or(EndReason::Stopped))?;
                out.commit()
            };
            write().map_err(|cause| out.error(&cause))
        })
    }

    /// For any thread to go through.
    pub fn events_so_far(&self) -> Events {
        let (end, spool) =
            (self.with_analysis(Analysis::end_reason).flatten(), Arc::clone(&self.shared.spool));
        Box::new(move |each| {
            let read = |lines: &[u8]| {
                let mut events = serde_json::Deserializer::from_slice(lines).into_iter();
                events.try_for_each(|event| event.map(|event| _ = each(&event))).map_err(io::Error::from)
            };
            spool.for_each(read).map_err(|cause| format!("the run's events cannot be read: {cause}"))?;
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
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
