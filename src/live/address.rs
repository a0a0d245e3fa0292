//! Addresses and codes as people type and show them.

use super::LiveError;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

pub const DEFAULT_PORT: u16 = 7411;
pub const LINK_PREFIX: &str = "stepgauge://";

/// The six digits that key a pairing.
#[derive(Clone, Debug, PartialEq)]
pub struct Code(String);

impl Code {
    pub fn parse(text: &str) -> Result<Self, LiveError> {
        let digits: String = text.chars().filter(|&c| !c.is_whitespace() && c != '-').collect();
        if digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            Ok(Self(digits))
        } else {
            Err(LiveError::new(format!("{text:?} is not a code; give six digits, as the host shows them")))
        }
    }

    pub fn random() -> Result<Self, LiveError> {
        let number = getrandom::u64()
            .map_err(|cause| LiveError::new(format!("no random numbers: {cause}; give a code yourself")))?;
        Ok(Self(format!("{:06}", number % 1_000_000)))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// What a host shows to those who are to join.
#[derive(Clone, Debug)]
pub struct Invitation {
    /// Never empty, and the likeliest first.
    pub addresses: Vec<SocketAddr>,
    pub code: Code,
}

impl Invitation {
    /// The addresses come from the interfaces. Nothing is sent to find them.
    pub fn new(bound: SocketAddr, code: Code) -> Self {
        let reaches_us = |ip: &IpAddr| match ip {
            IpAddr::V4(_) => true,
            IpAddr::V6(ip) => bound.is_ipv6() && !ip.is_unicast_link_local(),
        };
        let mut ips = vec![bound.ip()];
        if bound.ip().is_unspecified() {
            ips = if_addrs::get_if_addrs()
                .unwrap_or_default()
                .iter()
                .map(if_addrs::Interface::ip)
                .filter(reaches_us)
                .collect();
            ips.push(Ipv4Addr::LOCALHOST.into());
            ips.sort_by_key(|ip| {
                (ip.is_loopback(), ip.is_ipv6(), !matches!(ip, IpAddr::V4(ip) if ip.is_private()))
            });
            ips.dedup();
        }
        Self { addresses: ips.into_iter().map(|ip| SocketAddr::new(ip, bound.port())).collect(), code }
    }

    /// The first address and the code in one text, which `join` takes as it is.
    pub fn link(&self) -> String {
        format!("{LINK_PREFIX}{}?code={}", self.addresses[0], self.code)
    }

    /// The link as rows of dark and light modules, with the quiet border that readers need.
    pub fn qr_code(&self) -> Vec<Vec<bool>> {
        let code =
            qrcodegen::QrCode::encode_text(&self.link(), qrcodegen::QrCodeEcc::Low).expect("a link is short");
        let side = || -4..code.size() + 4;
        side().map(|y| side().map(|x| code.get_module(x, y)).collect()).collect()
    }
}

/// A name or an IP address, with or without a port. IPv4 comes first, since a host listens there by default.
pub fn resolve(text: &str) -> Result<Vec<SocketAddr>, LiveError> {
    let text = text.trim();
    let found = match text.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => Ok(vec![SocketAddr::new(ip, DEFAULT_PORT)].into_iter()),
        // The resolver would read 7411 or 10.1 as an address that nobody meant.
        Err(_) if text.split(':').next().is_some_and(is_partial_ip) => {
            Err(std::io::Error::other("it is not a whole IP address"))
        }
        Err(_) if text.contains(':') => text.to_socket_addrs(),
        Err(_) => (text, DEFAULT_PORT).to_socket_addrs(),
    };
    let remedy = format!("give a name or an IP address, and a port, as in 192.168.1.20:{DEFAULT_PORT}");
    let mut found: Vec<_> = found
        .map_err(|cause| LiveError::new(format!("{text:?} is not an address ({cause}); {remedy}")))?
        .collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    if found.is_empty() {
        Err(LiveError::new(format!("{text:?} has no address; {remedy}")))
    } else {
        Ok(found)
    }
}

fn is_partial_ip(host: &str) -> bool {
    host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') && host.parse::<Ipv4Addr>().is_err()
}

/// As `resolve`, and a port alone means every IPv4 interface.
pub fn resolve_listen(text: &str) -> Result<SocketAddr, LiveError> {
    match text.trim().trim_start_matches(':').parse() {
        Ok(port) if !text.contains("::") => Ok(SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), port)),
        _ => Ok(resolve(text)?[0]),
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
