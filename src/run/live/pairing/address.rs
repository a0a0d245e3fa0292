//! Turns the addresses that people type into socket addresses.

use crate::run::live::error::LiveError;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

/// The TCP and UDP port that is used when an address names none.
pub const DEFAULT_PORT: u16 = 7411;

/// Resolves a host name or an IP address, with or without a port, to at least one address. IPv4 addresses come first,
/// since a host listens on IPv4 by default.
pub fn resolve(text: &str) -> Result<Vec<SocketAddr>, LiveError> {
    resolve_or(text, DEFAULT_PORT)
}

/// Resolves an address as [`resolve`] does, with `default_port` for one that names no port.
pub fn resolve_or(text: &str, default_port: u16) -> Result<Vec<SocketAddr>, LiveError> {
    let text = text.trim();
    let found = match text.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => Ok(vec![SocketAddr::new(ip, default_port)].into_iter()),
        // The resolver would read 7411 or 10.1 as an address that nobody meant.
        Err(_) if text.split(':').next().is_some_and(is_partial_ip) => {
            Err(std::io::Error::other("it is not a whole IP address"))
        }
        Err(_) if text.contains(':') => text.to_socket_addrs(),
        Err(_) => (text, default_port).to_socket_addrs(),
    };
    let example_port = default_port;
    let mut found: Vec<_> = found
        .map_err(|cause| LiveError::BadAddress { text: text.into(), cause: cause.to_string(), example_port })?
        .collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    if found.is_empty() {
        Err(LiveError::NameHasNoAddress { text: text.into(), example_port })
    } else {
        Ok(found)
    }
}

/// Whether `host` has only digits and dots, but is not a complete IPv4 address.
fn is_partial_ip(host: &str) -> bool {
    host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') && host.parse::<Ipv4Addr>().is_err()
}

/// Resolves the address on which a host is to listen. A port number alone means that port on every IPv4 interface.
pub fn resolve_listen(text: &str) -> Result<SocketAddr, LiveError> {
    resolve_listen_or(text, DEFAULT_PORT)
}

/// Resolves an address as [`resolve_listen`] does, with `default_port` for one that names no port.
pub fn resolve_listen_or(text: &str, default_port: u16) -> Result<SocketAddr, LiveError> {
    match text.trim().trim_start_matches(':').parse() {
        Ok(port) if !text.contains("::") => Ok(SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), port)),
        _ => Ok(resolve_or(text, default_port)?[0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_with_or_without_a_port() {
        for (text, expected) in [
            ("7000", "0.0.0.0:7000"),
            (":0", "0.0.0.0:0"),
            ("127.0.0.1", "127.0.0.1:7411"),
            ("::1", "[::1]:7411"),
            ("[::1]:9", "[::1]:9"),
        ] {
            assert_eq!(resolve_listen(text).unwrap().to_string(), expected);
        }
        for text in ["", "7411", "10.1:7411", "127.0.0.1:99999", "300.1.1.1"] {
            assert!(resolve(text).is_err(), "{text}");
        }
    }
}
