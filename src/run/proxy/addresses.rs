//! The two addresses of a proxy, and the reasons for which one cannot start.

use crate::model::units::text::printable;
use crate::run::live::{LiveError, resolve_with_port};
use serde::Serialize;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

/// Why a proxy could not start.
#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error(transparent)]
    Socket(#[from] LiveError),
    #[error("{:?} has no usable port; give a port such as 7000, or an address such as 192.168.1.20:7000", printable(.0))]
    NoPort(String),
    #[error("cannot forward to {0}, which is not one machine; give the address of the game's server")]
    NotOneMachine(SocketAddr),
    #[error(
        "{0} is the proxy's own address, so it would forward to itself; listen on another port than the game's"
    )]
    Loop(SocketAddr),
    #[error("the proxy cannot start: {0}; close other programs and try again")]
    CannotStart(std::io::Error),
}

/// Where a proxy listens, and the one address that it forwards to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Route {
    pub listen: SocketAddr,
    pub target: SocketAddr,
}

/// Resolves an address that has to name a port. A port alone means that port on loopback.
fn resolve(text: &str) -> Result<SocketAddr, ProxyError> {
    let text = text.trim();
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok(SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port));
    }
    let has_a_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if !has_a_port || text.parse::<IpAddr>().is_ok() {
        return Err(ProxyError::NoPort(text.into()));
    }
    Ok(resolve_with_port(text, 7000)?[0])
}

impl Route {
    /// Reads the two addresses as the user typed them.
    pub fn parse(listen: &str, target: &str) -> Result<Self, ProxyError> {
        let route = Self { listen: resolve(listen)?, target: resolve(target)? };
        let ip = route.target.ip().to_canonical();
        if route.target.port() == 0 {
            return Err(ProxyError::NoPort(target.into()));
        }
        if ip.is_unspecified() || ip.is_multicast() || ip == Ipv4Addr::BROADCAST {
            return Err(ProxyError::NotOneMachine(route.target));
        }
        route.refuse_a_loop()?;
        Ok(route)
    }

    /// Fails if what is sent to the target would come back to the proxy.
    pub(super) fn refuse_a_loop(&self) -> Result<(), ProxyError> {
        let (listen, target) = (self.listen.ip().to_canonical(), self.target.ip().to_canonical());
        let is_this_machine = || {
            let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
            target.is_loopback() || interfaces.iter().any(|interface| interface.ip() == target)
        };
        let is_a_loop = self.listen.port() == self.target.port()
            && (listen == target || (listen.is_unspecified() && is_this_machine()));
        if is_a_loop { Err(ProxyError::Loop(self.target)) } else { Ok(()) }
    }
}
