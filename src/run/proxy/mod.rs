//! Puts a modelled link in front of a game that knows nothing of stepgauge.
//!
//! One thread receives on every socket, and asks each client's link model what becomes of each packet. Another, the
//! `scheduler`, sends each packet on when its delay is over. `udp` and `tcp` carry the two protocols, and `flows` keeps
//! each client's link and counts.

mod addresses;
mod flows;
mod scheduler;
mod tcp;
#[cfg(test)]
mod tests;
mod udp;

pub use addresses::{ProxyError, Route};
pub use flows::{FlowFigures, MAX_FLOWS, ProxyFigures, WayFigures};

use crate::formats::profile::Profile;
use crate::model::settings::LinkSettings;
use crate::model::units::Span;
use crate::platform::{Clock, Worker, datagrams, raise_thread_priority};
use crate::run::live::Port;
use flows::Flows;
use scheduler::Scheduler;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::sync::oneshot;

/// How long a UDP client may be silent before the proxy forgets it, unless the user says otherwise.
pub const DEFAULT_IDLE: Span = Span::secs(60);

/// What every task of a proxy shares.
struct Shared {
    target: SocketAddr,
    clock: Clock,
    flows: Flows,
    scheduler: Scheduler,
}

/// A running proxy. Dropping it closes its sockets.
pub struct Proxy {
    /// The addresses in use. The port that is listened on is never 0.
    pub route: Route,
    shared: Arc<Shared>,
    /// The receiving thread ends when this is dropped.
    _keep_alive: oneshot::Sender<()>,
    _thread: Worker,
}

impl Proxy {
    /// Opens the port, and begins to forward through the links of `profile`. The times of its events count from now. A UDP
    /// client is forgotten after `idle` without a datagram.
    pub fn start(route: Route, profile: Profile, idle: Span) -> Result<Self, ProxyError> {
        let port = Port::open(route.listen)?;
        let route = Route { listen: port.address, ..route };
        route.refuse_a_loop()?;
        Self::start_threads(route, port, profile, idle).map_err(ProxyError::CannotStart)
    }

    fn start_threads(route: Route, port: Port, profile: Profile, idle: Span) -> io::Result<Self> {
        let clock = Clock::start();
        let scheduler = Scheduler::start(clock)?;
        let shared = Arc::new(Shared { target: route.target, clock, flows: Flows::new(profile), scheduler });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        {
            let _inside = runtime.enter();
            runtime.spawn(udp::serve(datagrams::stamping(port.udp)?, Arc::clone(&shared), idle));
            runtime.spawn(tcp::serve(tokio::net::TcpListener::from_std(port.tcp)?, Arc::clone(&shared)));
        }
        let (keep_alive, dropped) = oneshot::channel();
        let thread = Worker::spawn("proxy", move || {
            raise_thread_priority();
            let _ = runtime.block_on(dropped);
        })?;
        tracing::info!("The proxy forwards from {} to {}.", route.listen, route.target);
        Ok(Self { route, shared, _keep_alive: keep_alive, _thread: thread })
    }

    /// How long the proxy has been running.
    pub fn age(&self) -> Span {
        self.shared.clock.now().since_start()
    }

    /// The settings that all clients' links share.
    pub fn link(&self) -> LinkSettings {
        self.shared.flows.link()
    }

    /// Changes the link of every client, now and to come.
    pub fn change(&self, change: LinkSettings) {
        self.shared.flows.change(change);
    }

    /// What the proxy has done so far.
    pub fn figures(&self) -> ProxyFigures {
        self.shared.flows.figures(self.route, self.age())
    }
}
