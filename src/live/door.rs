//! The host's listener: it takes calls and passes on those that know the code.

use super::Shared;
use super::handshake::{Failure, Gate};
use super::keys::Keys;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// One more call than this ends the oldest, so that idle connections cannot keep anyone out.
const MAX_UNPAIRED: usize = 64;
const HANDSHAKE_TIME: Duration = Duration::from_secs(20);

pub struct Caller {
    pub stream: TcpStream,
    pub ticket: u64,
    pub keys: Keys,
}

pub async fn answer_calls(
    listener: TcpListener,
    gate: Arc<Gate>,
    shared: Arc<Shared>,
    admitted: mpsc::Sender<Caller>,
) {
    let mut unpaired = VecDeque::<JoinHandle<()>>::new();
    loop {
        let Ok((mut stream, address)) = listener.accept().await else {
            // Out of descriptors, most likely. That passes.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        unpaired.retain(|task| !task.is_finished());
        if unpaired.len() == MAX_UNPAIRED {
            unpaired.pop_front().inspect(JoinHandle::abort);
        }
        let (gate, shared, admitted) = (Arc::clone(&gate), Arc::clone(&shared), admitted.clone());
        unpaired.push_back(tokio::spawn(async move {
            let _ = stream.set_nodelay(true);
            match timeout(HANDSHAKE_TIME, gate.answer(&mut stream)).await {
                Ok(Ok((ticket, keys))) => _ = admitted.send(Caller { stream, ticket, keys }).await,
                Ok(Err(failure @ (Failure::WrongCode | Failure::Version(_)))) => {
                    shared.notify(format!("Refused {}: {failure}.", address.ip()));
                }
                _ => {}
            }
        }));
    }
}
