//! The host's listener: it takes calls and passes on those that know the code.

use super::Shared;
use super::handshake::{Failure, Gate};
use super::keys::Keys;
use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// One more call than this ends the oldest from the busiest address, so that idle connections keep nobody out.
const MAX_UNPAIRED: usize = 64;
const HANDSHAKE_TIME: Duration = Duration::from_secs(20);

pub struct Caller {
    pub stream: TcpStream,
    pub ticket: u64,
    pub keys: Keys,
}

/// The calls of one address that have not paired yet, the oldest first.
#[derive(Default)]
struct Line {
    calls: VecDeque<JoinHandle<()>>,
    turn: Arc<Mutex<()>>,
}

fn make_room(lines: &mut BTreeMap<IpAddr, Line>) {
    lines.retain(|_, line| {
        line.calls.retain(|call| !call.is_finished());
        !line.calls.is_empty()
    });
    if lines.values().map(|line| line.calls.len()).sum::<usize>() >= MAX_UNPAIRED {
        let busiest = lines.values_mut().max_by_key(|line| line.calls.len());
        busiest.and_then(|line| line.calls.pop_front()).inspect(JoinHandle::abort);
    }
}

pub async fn answer_calls(
    listener: TcpListener,
    gate: Arc<Gate>,
    shared: Arc<Shared>,
    admitted: mpsc::Sender<Caller>,
) {
    let mut lines = BTreeMap::new();
    loop {
        let Ok((mut stream, address)) = listener.accept().await else {
            // Out of descriptors, most likely. That passes.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        make_room(&mut lines);
        let line = lines.entry(address.ip()).or_default();
        let turn = Arc::clone(&line.turn);
        let (gate, shared, admitted) = (Arc::clone(&gate), Arc::clone(&shared), admitted.clone());
        line.calls.push_back(tokio::spawn(async move {
            let _ = stream.set_nodelay(true);
            match timeout(HANDSHAKE_TIME, gate.answer(&mut stream, &turn)).await {
                Ok(Ok((ticket, keys))) => _ = admitted.send(Caller { stream, ticket, keys }).await,
                Ok(Err(failure @ (Failure::WrongCode | Failure::Version(_)))) => {
                    shared.notify(format!("Refused {}: {failure}.", address.ip()));
                }
                _ => {}
            }
        }));
    }
}
