//! The tick traffic: signed on the way out, and stamped and checked on the way in.
//!
//! A datagram is the joiner's peer number, the payload, and the first 8 bytes of a MAC over both.
//! One with no payload only tells the host where that joiner is.

use super::keys::KeyPair;

use crate::lockstep::wire::{ENVELOPE_BYTES, MAC_BYTES, MAX_DATAGRAM, Packet};
use crate::platform::{Clock, prefer_this_thread};
use crate::units::{HOST, MAX_PEERS, PeerId, Span, Time};
use rtrb::{Consumer, Producer, RingBuffer};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Thread};
use tokio::sync::oneshot;

/// Like a socket's buffer: what does not fit is lost, and counts as loss.
const QUEUE: usize = 8_192;
const AFTER_AN_ERROR: Span = Span::millis(2);

/// The keys of the link to each neighbour.
pub type LinkKeys = [Option<KeyPair>; MAX_PEERS];

pub struct Datagram {
    pub arrived: Time,
    pub from: PeerId,
    pub source: SocketAddr,
    pub payload: Packet,
}

#[derive(Default)]
struct Refusals {
    malformed: AtomicU64,
    stranger: AtomicU64,
}

/// The timing thread's end of the receiving thread, which ends when this is dropped.
pub struct Inbox {
    queue: Consumer<Datagram>,
    refusals: Arc<Refusals>,
    _keep_alive: oneshot::Sender<()>,
}

impl Inbox {
    /// The calling thread is unparked on each arrival.
    pub fn open(socket: UdpSocket, me: PeerId, keys: LinkKeys, clock: Clock) -> io::Result<Self> {
        let (mut arrivals, queue) = RingBuffer::new(QUEUE);
        let (keep_alive, dropped) = oneshot::channel();
        let refusals = Arc::<Refusals>::default();
        let (counts, reader) = (Arc::clone(&refusals), thread::current());
        // A runtime of its own, so that no other task can delay a time stamp.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let socket = runtime.block_on(async { tokio::net::UdpSocket::from_std(socket) })?;
        let receive = async move {
            // Large enough for any datagram: Windows fails on one that does not fit.
            let mut buffer = vec![0; 1 << 16];
            loop {
                let (length, source) = match socket.recv_from(&mut buffer).await {
                    Ok(received) => received,
                    // Windows reports here that an earlier send met a closed port. The socket is still good.
                    Err(error) if error.kind() == io::ErrorKind::ConnectionReset => continue,
                    // iOS can take a suspended app's socket away, and then every call fails at once.
                    Err(_) => {
                        tokio::time::sleep(AFTER_AN_ERROR.to_duration()).await;
                        continue;
                    }
                };
                let arrived = clock.now();
                if let Some((from, payload)) = unseal(&buffer[..length], me, &keys, &counts) {
                    let _ = arrivals.push(Datagram {
                        arrived,
                        from,
                        source,
                        payload: Packet::from_slice(payload),
                    });
                    reader.unpark();
                }
            }
        };
        thread::Builder::new().name("receive".into()).spawn(move || {
            prefer_this_thread();
            runtime.spawn(receive);
            let _ = runtime.block_on(dropped);
        })?;
        Ok(Self { queue, refusals, _keep_alive: keep_alive })
    }

    pub fn pop(&mut self) -> Option<Datagram> {
        self.queue.pop().ok()
    }

    /// The malformed and the strangers' datagrams since the last call.
    pub fn take_refusals(&self) -> (u64, u64) {
        (
            self.refusals.malformed.swap(0, Ordering::Relaxed),
            self.refusals.stranger.swap(0, Ordering::Relaxed),
        )
    }
}

fn unseal<'a>(
    datagram: &'a [u8],
    me: PeerId,
    keys: &LinkKeys,
    refusals: &Refusals,
) -> Option<(PeerId, &'a [u8])> {
    let parts = datagram
        .split_last_chunk::<MAC_BYTES>()
        .filter(|_| (ENVELOPE_BYTES..=MAX_DATAGRAM).contains(&datagram.len()));
    let Some((signed, tag)) = parts else {
        refusals.malformed.fetch_add(1, Ordering::Relaxed);
        return None;
    };
    let from = if me == HOST { signed[0].into() } else { HOST };
    if keys.get(from).and_then(Option::as_ref).is_some_and(|keys| keys.receiving.verify(&[signed], tag)) {
        return Some((from, &signed[1..]));
    }
    refusals.stranger.fetch_add(1, Ordering::Relaxed);
    None
}

type Delayed = (Time, SocketAddr, Packet);

/// Sends from the timing thread itself, unless a datagram is to be delayed.
pub struct Outbox {
    /// Where each neighbour is, once that is known.
    pub addresses: [Option<SocketAddr>; MAX_PEERS],
    me: PeerId,
    keys: LinkKeys,
    socket: UdpSocket,
    buffer: Vec<u8>,
    delayed: Producer<Delayed>,
    delayer: Thread,
}

impl Outbox {
    pub fn open(socket: UdpSocket, me: PeerId, keys: LinkKeys, clock: Clock) -> io::Result<Self> {
        let (delayed, queue) = RingBuffer::new(QUEUE);
        let own = socket.try_clone()?;
        let delayer = thread::Builder::new()
            .name("link".into())
            .spawn(move || send_later(queue, &own, clock))?
            .thread()
            .clone();
        Ok(Self {
            addresses: [None; MAX_PEERS],
            me,
            keys,
            socket,
            buffer: Vec::with_capacity(MAX_DATAGRAM),
            delayed,
            delayer,
        })
    }

    /// Signs `payload` into the buffer, and says where it is to go.
    fn seal(&mut self, to: PeerId, payload: &[u8]) -> Option<SocketAddr> {
        self.buffer.clear();
        self.buffer.push(to.max(self.me) as u8);
        self.buffer.extend(payload);
        let tag = self.keys[to].as_ref()?.sending.sign::<MAC_BYTES>(&[&self.buffer]);
        self.buffer.extend(tag);
        self.addresses[to]
    }

    /// Sends a copy after each of `delays`.
    /// A send that fails is a datagram lost, which the receiver counts and the protocol repairs.
    pub fn send(&mut self, now: Time, to: PeerId, payload: &[u8], delays: impl Iterator<Item = Span>) {
        let Some(address) = self.seal(to, payload) else { return };
        for delay in delays {
            if delay == Span::ZERO {
                let _ = self.socket.send_to(&self.buffer, address);
            } else if self.delayed.push((now + delay, address, Packet::from_slice(&self.buffer))).is_ok() {
                self.delayer.unpark();
            }
        }
    }

    /// Tells the host where this joiner is, before the first tick.
    pub fn introduce(&mut self) {
        if let Some(address) = self.seal(HOST, &[]) {
            let _ = self.socket.send_to(&self.buffer, address);
        }
    }
}

/// Holds datagrams for their emulated delay. tokio's timers would round that to milliseconds.
fn send_later(mut queue: Consumer<Delayed>, socket: &UdpSocket, clock: Clock) {
    prefer_this_thread();
    let mut waiting = BinaryHeap::new();
    while !queue.is_abandoned() {
        waiting.extend(std::iter::from_fn(|| queue.pop().ok()).map(Reverse));
        match waiting.peek().map(|Reverse((due, ..))| *due - clock.now()) {
            None => thread::park_timeout(Span::millis(50).to_duration()),
            Some(left) if left > Span::ZERO => clock.doze(left.min(Span::millis(50))),
            Some(_) => _ = waiting.pop().map(|Reverse((_, address, bytes))| socket.send_to(&bytes, address)),
        }
    }
}
