//! The keys of one pairing: HKDF-SHA-256 of the SPAKE2 secret, each used for HMAC-SHA-256.

use hkdf::Hkdf;
use hmac::{Hmac, Mac};
use sha2::Sha256;

#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

impl Key {
    fn over(&self, parts: &[&[u8]]) -> Hmac<Sha256> {
        parts.iter().fold(self.0.clone(), |mac, part| mac.chain_update(part))
    }

    /// The first `N` bytes of the MAC.
    pub fn sign<const N: usize>(&self, parts: &[&[u8]]) -> [u8; N] {
        let mac = self.over(parts).finalize().into_bytes();
        std::array::from_fn(|index| mac[index])
    }

    pub fn verify<const N: usize>(&self, parts: &[&[u8]], tag: &[u8; N]) -> bool {
        self.over(parts).verify_truncated_left(tag).is_ok()
    }
}

/// Each direction has its own key, so that nothing can be reflected to its sender.
#[derive(Clone)]
pub struct KeyPair {
    pub sending: Key,
    pub receiving: Key,
}

#[derive(Clone)]
pub struct Keys {
    pub proof: Key,
    pub stream: KeyPair,
    pub datagrams: KeyPair,
    /// Stands in for the code when the connection has to be made again.
    pub comeback: [u8; 32],
}

impl Keys {
    pub fn derive(secret: &[u8], is_host: bool) -> Self {
        let hkdf = Hkdf::<Sha256>::new(Some(b"stepgauge"), secret);
        let bytes = |label: &str| {
            let mut key = [0; 32];
            hkdf.expand(label.as_bytes(), &mut key).expect("32 bytes is within HKDF's limit");
            key
        };
        let key =
            |label: &str| Key(Hmac::new_from_slice(&bytes(label)).expect("HMAC takes a key of any length"));
        let pair = |purpose: &str| {
            let [ours, theirs] = [is_host, !is_host].map(|host| if host { "host" } else { "joiner" });
            KeyPair {
                sending: key(&format!("{purpose} from {ours}")),
                receiving: key(&format!("{purpose} from {theirs}")),
            }
        };
        Self {
            proof: key("proof"),
            stream: pair("stream"),
            datagrams: pair("datagrams"),
            comeback: bytes("comeback"),
        }
    }
}
