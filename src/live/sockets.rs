//! Making the sockets.

use super::LiveError;
use crate::platform::permission_remedy;
use socket2::{Domain, Socket, Type};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

fn bound(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    if kind == Type::DGRAM {
        // A backlog comes as a burst. The system may grant less, which only costs repeats.
        let _ = socket.set_recv_buffer_size(1 << 20);
    } else if cfg!(unix) {
        // So that a host can start again at once. On Windows this would let two share the port.
        socket.set_reuse_address(true)?;
    }
    socket.bind(&address.into())?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// A host's port: one number for both TCP and UDP.
pub struct Port {
    pub address: SocketAddr,
    pub(super) tcp: TcpListener,
    pub(super) udp: UdpSocket,
}

fn bind_both(address: SocketAddr) -> io::Result<Port> {
    let tcp = bound(address, Type::STREAM)?;
    tcp.listen(128)?;
    let tcp = TcpListener::from(tcp);
    let address = tcp.local_addr()?;
    Ok(Port { address, tcp, udp: bound(address, Type::DGRAM)?.into() })
}

impl Port {
    /// Port 0 means any that is free.
    pub fn open(address: SocketAddr) -> Result<Self, LiveError> {
        let mut sockets = bind_both(address);
        for _ in 0..20 {
            // The port that the system chose for TCP may be taken for UDP.
            if address.port() == 0 && sockets.is_err() {
                sockets = bind_both(address);
            }
        }
        sockets.map_err(|cause| {
            LiveError::new(match cause.kind() {
                ErrorKind::AddrInUse => format!(
                    "cannot listen on {address}: the port is in use; stop what uses it, or \
                 listen on another"
                ),
                kind => format!(
                    "cannot listen on {address}: {cause}; give an address of this machine and a \
                 port above 1023{}",
                    permission_remedy(std::env::consts::OS, kind)
                        .map(|why| format!("; {why}"))
                        .unwrap_or_default()
                ),
            })
        })
    }
}

/// A joiner's socket. It is not connected, so it goes on working when this device's address changes.
pub fn toward(host: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr = match host.ip() {
        ip if ip.is_loopback() && ip.is_ipv4() => Ipv4Addr::LOCALHOST.into(),
        ip if ip.is_loopback() => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    Ok(bound(SocketAddr::new(any, 0), Type::DGRAM)?.into())
}
