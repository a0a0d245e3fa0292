//! The first bytes of a connection, which turn the code into keys without ever sending it.
//!
//! ```text
//! joiner: "stepgauge", wire version (2 bytes), ticket (8), SPAKE2 message (33)
//! host:   "stepgauge", wire version, SPAKE2 message
//! joiner: proof that it has the key (16)
//! host:   1, or 0 for a wrong code
//! ```
//!
//! The first two fields never change, so that any two releases can name each other's version. Ticket 0
//! pairs by the code, and any other comes back to an earlier pairing. The joiner proves itself first,
//! so the host counts every guess. The host's first message proves the host.

use super::address::Code;
use super::keys::Keys;
use crate::lockstep::wire;
use spake2::{Ed25519Group, Identity, Password, Spake2};
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};

const MAGIC: &[u8; 9] = b"stepgauge";
const SPAKE_BYTES: usize = 33;
/// Set in a ticket, it asks for classic's own connection.
pub const FOR_MESSAGES: u64 = 1 << 63;
const FREE_GUESSES: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not stepgauge")]
    NotStepgauge,
    #[error("it speaks wire version {0}, and this build speaks wire version {ours}", ours = wire::VERSION)]
    Version(u16),
    #[error("wrong code")]
    WrongCode,
}

fn greeting() -> Vec<u8> {
    [MAGIC.as_slice(), &wire::VERSION.to_be_bytes()].concat()
}

async fn read<const N: usize>(stream: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn read_greeting(stream: &mut TcpStream) -> Result<(), Failure> {
    if &read(stream).await? != MAGIC {
        return Err(Failure::NotStepgauge);
    }
    match stream.read_u16().await? {
        wire::VERSION => Ok(()),
        other => Err(Failure::Version(other)),
    }
}

fn begin(password: &[u8], ticket: u64, is_host: bool) -> (Spake2<Ed25519Group>, Vec<u8>) {
    let start = if is_host { Spake2::start_b } else { Spake2::start_a };
    start(&Password::new(password), &Identity::new(&ticket.to_be_bytes()), &Identity::new(&greeting()))
}

pub async fn call(stream: &mut TcpStream, ticket: u64, password: &[u8]) -> Result<Keys, Failure> {
    let (spake, message) = begin(password, ticket, false);
    stream.write_all(&[&greeting()[..], &ticket.to_be_bytes(), &message].concat()).await?;
    read_greeting(stream).await?;
    let secret = spake.finish(&read::<SPAKE_BYTES>(stream).await?).map_err(|_| Failure::NotStepgauge)?;
    let keys = Keys::derive(&secret, false);
    stream.write_all(&keys.proof.sign::<16>(&[])).await?;
    if stream.read_u8().await? == 1 { Ok(keys) } else { Err(Failure::WrongCode) }
}

/// The host's side: who may come in, and how fast codes may be tried.
pub struct Gate {
    code: Code,
    comebacks: Mutex<BTreeMap<u64, [u8; 32]>>,
    /// The wrong codes so far, and when the next may be tried. Tries queue for this lock, so that
    /// many connections are no faster than one.
    guesses: tokio::sync::Mutex<(u32, Instant)>,
}

impl Gate {
    pub fn new(code: Code) -> Self {
        Self { code, comebacks: Mutex::default(), guesses: (0, Instant::now()).into() }
    }

    pub fn allow_comeback(&self, ticket: u64, keys: &Keys) {
        super::lock(&self.comebacks).insert(ticket, keys.comeback);
    }

    pub fn forget(&self, ticket: u64) {
        super::lock(&self.comebacks).remove(&ticket);
    }

    /// Returns the caller's ticket and the keys. Callers from one address share a `turn`, so that a guesser holds
    /// one place in the queue however often it calls.
    pub async fn answer(
        &self,
        stream: &mut TcpStream,
        turn: &tokio::sync::Mutex<()>,
    ) -> Result<(u64, Keys), Failure> {
        if let Err(failure) = read_greeting(stream).await {
            if matches!(failure, Failure::Version(_)) {
                stream.write_all(&greeting()).await?;
                // Closing with unread bytes would reset the connection before the caller has read ours.
                let _ = tokio::time::timeout(
                    Duration::from_secs(1),
                    stream.take(4096).read_to_end(&mut Vec::new()),
                )
                .await;
            }
            return Err(failure);
        }
        let (ticket, theirs) = (stream.read_u64().await?, read::<SPAKE_BYTES>(stream).await?);
        let password = match ticket {
            0 => self.code.as_bytes().to_vec(),
            _ => super::lock(&self.comebacks)
                .get(&(ticket & !FOR_MESSAGES))
                .ok_or(Failure::NotStepgauge)?
                .to_vec(),
        };
        let (spake, message) = begin(&password, ticket, true);
        stream.write_all(&[greeting(), message].concat()).await?;
        let keys = Keys::derive(&spake.finish(&theirs).map_err(|_| Failure::NotStepgauge)?, true);
        let right = keys.proof.verify(&[], &read::<16>(stream).await?);
        if ticket == 0 {
            let _turn = turn.lock().await;
            self.wait_turn(right).await;
        }
        stream.write_u8(right.into()).await?;
        if right { Ok((ticket, keys)) } else { Err(Failure::WrongCode) }
    }

    /// A right code waits like a wrong one, or the wait itself would tell them apart.
    async fn wait_turn(&self, right: bool) {
        let mut guesses = self.guesses.lock().await;
        sleep_until(guesses.1).await;
        if !right {
            guesses.0 = guesses.0.saturating_add(1);
            let penalty = guesses.0.checked_sub(FREE_GUESSES).map_or(0, |more| 1 << more.min(2));
            guesses.1 = Instant::now() + Duration::from_secs(penalty);
        }
    }
}
