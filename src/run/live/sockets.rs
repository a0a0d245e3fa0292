//! Opens the host's port and a joiner's UDP socket.

use super::error::LiveError;
use crate::platform::permission_remedy;
use socket2::{Domain, Socket, Type};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

/// Binds a non-blocking socket. An IPv6 socket also accepts IPv4.
fn bind_socket(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    if kind == Type::DGRAM {
        // After a stall, datagrams come in a burst. A smaller buffer is not fatal: what it drops is sent again.
        if let Err(cause) = socket.set_recv_buffer_size(1 << 20) {
            tracing::debug!("The UDP socket keeps its small buffer: {cause}.");
        }
    } else if cfg!(unix) {
        // This lets a host restart at once on the same port. On Windows it would let two hosts share the port.
        socket.set_reuse_address(true)?;
    }
    socket.bind(&address.into())?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// A host's listening sockets, which have the same port number for TCP and UDP.
pub struct Port {
    pub address: SocketAddr,
    pub tcp: TcpListener,
    pub udp: UdpSocket,
}

/// Listens for TCP connections, and returns the address that was bound, in which the port is never 0.
fn bind_tcp(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let tcp = bind_socket(address, Type::STREAM)?;
    tcp.listen(128)?;
    let tcp = TcpListener::from(tcp);
    let address = tcp.local_addr()?;
    Ok((tcp, address))
}

/// Opens a non-blocking port for TCP alone, and returns it with the address that was bound.
pub fn listen_on_tcp(address: SocketAddr) -> Result<(TcpListener, SocketAddr), LiveError> {
    bind_tcp(address).map_err(|cause| cannot_listen(address, &cause))
}

fn cannot_listen(address: SocketAddr, cause: &io::Error) -> LiveError {
    tracing::info!("Listening on {address} has failed: {cause}.");
    match cause.kind() {
        ErrorKind::AddrInUse => LiveError::PortInUse { address },
        kind => LiveError::CannotBind {
            address,
            cause: cause.to_string(),
            permission_remedy: permission_remedy(std::env::consts::OS, kind),
        },
    }
}

fn bind_both(address: SocketAddr) -> io::Result<Port> {
    let (tcp, address) = bind_tcp(address)?;
    Ok(Port { address, tcp, udp: bind_socket(address, Type::DGRAM)?.into() })
}

impl Port {
    /// Binds TCP and UDP on `address`. Port 0 picks a port that is free for both.
    pub fn open(address: SocketAddr) -> Result<Self, LiveError> {
        let mut sockets = bind_both(address);
        for _ in 0..20 {
            // The port that the system chose for TCP may be taken for UDP.
            if address.port() == 0 && sockets.is_err() {
                sockets = bind_both(address);
            }
        }
        sockets.map_err(|cause| cannot_listen(address, &cause))
    }
}

/// Opens a joiner's UDP socket for talking to `host`. It is left unconnected, so that it keeps working when this
/// device's address changes.
pub fn toward(host: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr = match host.ip() {
        ip if ip.is_loopback() && ip.is_ipv4() => Ipv4Addr::LOCALHOST.into(),
        ip if ip.is_loopback() => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    Ok(bind_socket(SocketAddr::new(any, 0), Type::DGRAM)?.into())
}
