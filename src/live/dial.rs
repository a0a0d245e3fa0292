//! Calling a host, for the first time or again.

use super::handshake::{self, Failure};
use super::keys::Keys;
use super::{Code, LiveError, Shared, address};
use crate::platform::permission_remedy;
use crate::units::Span;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

const CONNECT_TIME: Duration = Duration::from_secs(3);
/// Long enough to wait out the host's limit on wrong codes.
const HANDSHAKE_TIME: Duration = Duration::from_secs(8);
const RETRY_EVERY: Duration = Duration::from_millis(200);

async fn call(address: SocketAddr, ticket: u64, password: &[u8]) -> Result<(TcpStream, Keys), Failure> {
    let no_answer = |_| io::Error::new(io::ErrorKind::TimedOut, "no answer");
    let mut stream = timeout(CONNECT_TIME, TcpStream::connect(address)).await.map_err(no_answer)??;
    stream.set_nodelay(true)?;
    let keys = timeout(HANDSHAKE_TIME, handshake::call(&mut stream, ticket, password))
        .await
        .map_err(no_answer)??;
    Ok((stream, keys))
}

/// Keeps trying for `retry`, unless the answer is one that trying cannot change.
pub async fn first(
    host: String,
    code: Code,
    retry: Span,
    shared: &Shared,
) -> Result<(SocketAddr, TcpStream, Keys), LiveError> {
    let (name, began) = (host.clone(), Instant::now());
    let resolved = tokio::task::spawn_blocking(move || address::resolve(&name)).await;
    let addresses = resolved.map_err(|cause| LiveError::new(cause.to_string()))??;
    let mut refusal = None;
    loop {
        let mut cause = None;
        for &address in &addresses {
            let remedy = match call(address, 0, code.as_bytes()).await {
                Ok((stream, keys)) => return Ok((address, stream, keys)),
                Err(Failure::Io(error)) => {
                    // It goes on trying, since the system may be asking the user at this moment.
                    if refusal.is_none() {
                        refusal = permission_remedy(std::env::consts::OS, error.kind());
                        refusal.as_ref().inspect(|why| shared.notify(format!("Still trying, but {why}.")));
                    }
                    cause.get_or_insert(error.to_string());
                    continue;
                }
                Err(failure @ Failure::WrongCode) => {
                    format!("{failure}; give the six digits that the host shows")
                }
                Err(failure @ Failure::Version(_)) => format!("{failure}; install the same release on both"),
                Err(failure @ Failure::NotStepgauge) => format!("{failure}; check the address and the port"),
            };
            return Err(LiveError::new(format!("cannot join {host}: {remedy}")));
        }
        if Span::from(began.elapsed()) >= retry {
            return Err(LiveError::new(format!(
                "cannot reach {host}: {}; check the address, that the host is waiting, and \
                 that its firewall lets in TCP and UDP on that port{}",
                cause.unwrap_or_default(),
                refusal.map(|why| format!("; {why}")).unwrap_or_default()
            )));
        }
        sleep(RETRY_EVERY).await;
    }
}

/// Keeps trying until it is dropped.
pub async fn again(address: SocketAddr, ticket: u64, comeback: [u8; 32]) -> (TcpStream, Keys) {
    loop {
        match call(address, ticket, &comeback).await {
            Ok(connected) => return connected,
            Err(_) => sleep(RETRY_EVERY).await,
        }
    }
}
