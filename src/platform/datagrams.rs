//! Receives datagrams with their times of arrival, which the kernel takes on the systems that can.
//!
//! The kernel's stamp leaves out the time that the program takes to wake up, so a busy device does not look like a slow link.

use super::Clock;
use crate::model::event::Stamps;
use crate::model::units::Time;
use std::io;
use std::net::SocketAddr;
use tokio::net::UdpSocket;

/// A datagram that has been read into a buffer.
pub struct Received {
    pub length: usize,
    pub source: SocketAddr,
    pub arrived: Time,
    pub stamped_by: Stamps,
}

/// Hands a non-blocking socket to the current tokio runtime, and asks the kernel to stamp the datagrams that arrive on it.
pub fn stamping(socket: std::net::UdpSocket) -> io::Result<UdpSocket> {
    // If the kernel refuses, the datagrams come without stamps, and the program takes the time itself.
    #[cfg(unix)]
    let _ = nix::sys::socket::setsockopt(&socket, nix::sys::socket::sockopt::ReceiveTimestamp, &true);
    UdpSocket::from_std(socket)
}

/// Reads a datagram from a [`stamping`] socket. Fails with `WouldBlock` if none is waiting.
#[cfg(unix)]
pub fn try_receive(socket: &UdpSocket, buffer: &mut [u8], clock: Clock) -> io::Result<Received> {
    use crate::model::units::Span;
    use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg};
    use nix::sys::time::TimeValLike;
    use std::os::fd::AsRawFd;
    use std::time::{Duration, SystemTime};

    /// A stamp that seems older than this was taken before the time of day was set, or before the device slept.
    const OLDEST_STAMP: Duration = Duration::from_secs(60);
    /// Space for the control message that holds the stamp, aligned as its header needs.
    #[repr(align(8))]
    struct Control([u8; 64]);

    socket.try_io(tokio::io::Interest::READABLE, || {
        let mut control = Control([0; 64]);
        let mut parts = [io::IoSliceMut::new(buffer)];
        let message = recvmsg::<SockaddrStorage>(
            socket.as_raw_fd(),
            &mut parts,
            Some(&mut control.0),
            MsgFlags::empty(),
        )?;
        let source = message.address.and_then(|address| {
            let version_4 = address.as_sockaddr_in().map(|&address| SocketAddr::from(address));
            version_4.or(address.as_sockaddr_in6().map(|&address| address.into()))
        });
        let stamp = message.cmsgs().into_iter().flatten().find_map(|control| match control {
            ControlMessageOwned::ScmTimestamp(stamp) => u64::try_from(stamp.num_microseconds()).ok(),
            _ => None,
        });
        // The stamp is a time of day, so only its age is used. The time of day is read first: if the thread is
        // interrupted between the two readings, the packet then seems slower and never quicker than it was.
        let age =
            stamp.and_then(|micros| (SystemTime::UNIX_EPOCH + Duration::from_micros(micros)).elapsed().ok());
        let age = age.filter(|&age| age < OLDEST_STAMP);
        Ok(Received {
            length: message.bytes,
            source: source.ok_or(io::ErrorKind::InvalidData)?,
            arrived: clock.now() - age.map_or(Span::ZERO, Span::from),
            stamped_by: if age.is_some() { Stamps::Kernel } else { Stamps::Program },
        })
    })
}

/// Reads a datagram from a [`stamping`] socket. Fails with `WouldBlock` if none is waiting.
#[cfg(not(unix))]
pub fn try_receive(socket: &UdpSocket, buffer: &mut [u8], clock: Clock) -> io::Result<Received> {
    let (length, source) = socket.try_recv_from(buffer)?;
    Ok(Received { length, source, arrived: clock.now(), stamped_by: Stamps::Program })
}

/// Waits for the next datagram on a [`stamping`] socket. `buffer` has to be large enough for any datagram.
pub async fn receive(socket: &UdpSocket, buffer: &mut [u8], clock: Clock) -> io::Result<Received> {
    loop {
        socket.readable().await?;
        // Under a flood the socket is always readable, and other tasks have to get their turn.
        tokio::task::consume_budget().await;
        match try_receive(socket, buffer, clock) {
            // Windows reports here that an earlier send met a closed port. The socket is still good.
            Err(cause)
                if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::ConnectionReset) => {}
            result => return result,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::units::Span;

    #[tokio::test]
    async fn a_datagram_that_is_read_late_has_its_true_time_of_arrival_where_the_kernel_stamps() {
        let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let socket = stamping(socket).unwrap();
        let sender = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let clock = Clock::start();
        // Linux turns stamping on in the background.
        std::thread::sleep(Span::millis(200).to_duration());
        sender.send_to(b"tick", socket.local_addr().unwrap()).unwrap();
        let sent = clock.now();
        std::thread::sleep(Span::millis(400).to_duration());
        let received = receive(&socket, &mut [0; 16], clock).await.unwrap();
        assert_eq!((received.length, received.source), (4, sender.local_addr().unwrap()));
        assert_eq!(received.stamped_by, if cfg!(unix) { Stamps::Kernel } else { Stamps::Program });
        assert_eq!(received.arrived - sent < Span::millis(300), cfg!(unix));
    }
}
