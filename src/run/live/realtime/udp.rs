//! The game's datagrams, which are signed on the way out, and time-stamped and checked on the way in.
//!
//! A datagram is the joiner's peer number, the payload, and the first 8 bytes of a MAC over both.
//! One with no payload only tells the host where that joiner is.

use super::socket_errors::FirstError;
use crate::engine::transport::{ENVELOPE_BYTES, MAC_BYTES, MAX_DATAGRAM, Packet};
use crate::model::event::Stamps;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Time};
use crate::platform::datagrams::{self, Received};
use crate::platform::{Clock, DelayTimer, Worker, raise_thread_priority};
use crate::run::live::keys::KeyPair;
use rtrb::{Consumer, Producer, RingBuffer};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use tokio::sync::oneshot;

/// How many datagrams a queue between threads holds. As in a socket's buffer, any more are dropped and count as loss.
const QUEUE: usize = 8_192;
/// How long the receiving thread pauses after an error, so that a dead socket does not make it spin.
const AFTER_AN_ERROR: Span = Span::millis(2);

/// The keys that sign and verify the datagrams exchanged with each peer, or `None` for a peer with which this device
/// exchanges none directly.
pub type LinkKeys = [Option<KeyPair>; MAX_PEERS];

/// A datagram from another peer whose MAC has been verified, with its peer number and MAC stripped from the payload.
pub struct Datagram {
    pub arrived: Time,
    pub stamped_by: Stamps,
    pub from: PeerId,
    pub source: SocketAddr,
    pub payload: Packet,
}

/// The receiving thread's counters of refused datagrams, which the timing thread reads and resets.
#[derive(Default)]
struct Refusals {
    malformed: AtomicU64,
    stranger: AtomicU64,
}

/// How many datagrams were refused, by reason.
pub struct RefusalCounts {
    /// Datagrams that were too short or too long.
    pub malformed: u64,
    /// Datagrams that were not signed with the key of a peer that this device talks to.
    pub stranger: u64,
}

/// The timing thread's handle on the thread that receives datagrams. Dropping it ends that thread.
pub struct Inbox {
    queue: Consumer<Datagram>,
    refusals: Arc<Refusals>,
    /// Carries a peer's new keys to the receiving thread.
    new_keys: mpsc::Sender<(PeerId, KeyPair)>,
    _keep_alive: oneshot::Sender<()>,
    _thread: Worker,
}

impl Inbox {
    /// Starts the receiving thread, which unparks the calling thread whenever an authentic datagram arrives.
    pub fn open(
        socket: UdpSocket,
        me: PeerId,
        mut keys: LinkKeys,
        clock: Clock,
        error: FirstError,
    ) -> io::Result<Self> {
        let (new_keys, key_changes) = mpsc::channel::<(PeerId, KeyPair)>();
        let (mut arrivals, queue) = RingBuffer::new(QUEUE);
        let (keep_alive, dropped) = oneshot::channel();
        let refusals = Arc::<Refusals>::default();
        let counts = Arc::clone(&refusals);
        let reader = thread::current();
        // A runtime of its own, so that no other task can delay a time stamp.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let socket = runtime.block_on(async { datagrams::stamping(socket) })?;
        let receive = async move {
            // Large enough for any datagram: Windows fails on one that does not fit.
            let mut buffer = vec![0; 1 << 16];
            loop {
                let received = datagrams::receive(&socket, &mut buffer, clock).await;
                let Received { length, source, arrived, stamped_by } = match received {
                    Ok(received) => received,
                    // iOS can take a suspended app's socket away, and then every call fails at once.
                    Err(cause) => {
                        error.note(&cause);
                        tokio::time::sleep(AFTER_AN_ERROR.to_duration()).await;
                        continue;
                    }
                };
                for (peer, pair) in key_changes.try_iter() {
                    keys[peer] = Some(pair);
                }
                if let Some((from, payload)) = unseal(&buffer[..length], me, &keys, &counts) {
                    let _ = arrivals.push(Datagram {
                        arrived,
                        stamped_by,
                        from,
                        source,
                        payload: Packet::from_slice(payload),
                    });
                    reader.unpark();
                }
            }
        };
        let thread = Worker::spawn("receive", move || {
            raise_thread_priority();
            runtime.spawn(receive);
            let _ = runtime.block_on(dropped);
        })?;
        Ok(Self { queue, refusals, new_keys, _keep_alive: keep_alive, _thread: thread })
    }

    /// From now on, takes from `peer` only the datagrams that are signed with `keys`.
    pub fn replace_keys(&self, peer: PeerId, keys: KeyPair) {
        // The receiving thread ends only when this handle is dropped.
        let _ = self.new_keys.send((peer, keys));
    }

    pub fn pop(&mut self) -> Option<Datagram> {
        self.queue.pop().ok()
    }

    /// Returns how many datagrams have been refused since the last call.
    pub fn take_refusals(&self) -> RefusalCounts {
        RefusalCounts {
            malformed: self.refusals.malformed.swap(0, Ordering::Relaxed),
            stranger: self.refusals.stranger.swap(0, Ordering::Relaxed),
        }
    }
}

/// Checks a datagram's length and MAC, and returns its sender and payload. A datagram that fails is counted in
/// `refusals`.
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
    let from = if me == HOST { PeerId::from(signed[0]) } else { HOST };
    if keys.get(from.0).and_then(Option::as_ref).is_some_and(|keys| keys.receiving.verify(&[signed], tag)) {
        return Some((from, &signed[1..]));
    }
    refusals.stranger.fetch_add(1, Ordering::Relaxed);
    None
}

/// A datagram that is being delayed: when it is due, its destination, and its bytes.
type Delayed = (Time, SocketAddr, Packet);

struct SendingSocket {
    socket: UdpSocket,
    error: FirstError,
}

impl SendingSocket {
    /// Sends a datagram, and notes any error. A failed send is just a lost datagram, which the receiver counts and the
    /// protocol repairs.
    fn send(&self, datagram: &[u8], address: SocketAddr) {
        if let Err(cause) = self.socket.send_to(datagram, address) {
            self.error.note(&cause);
        }
    }
}

/// Signs and sends the game's datagrams. They go straight from the timing thread, unless they are to be delayed, which
/// another thread does.
pub struct Outbox {
    /// The address of each peer that this device sends to directly, once it is known.
    pub addresses: [Option<SocketAddr>; MAX_PEERS],
    me: PeerId,
    keys: LinkKeys,
    socket: SendingSocket,
    buffer: Vec<u8>,
    delayed: Producer<Delayed>,
    delayer: Worker,
}

impl Outbox {
    pub fn open(
        socket: UdpSocket,
        me: PeerId,
        keys: LinkKeys,
        clock: Clock,
        error: FirstError,
    ) -> io::Result<Self> {
        let (delayed, queue) = RingBuffer::new(QUEUE);
        let own = SendingSocket { socket: socket.try_clone()?, error: error.clone() };
        let delayer = Worker::spawn("link", move || send_later(queue, &own, clock))?;
        Ok(Self {
            addresses: [None; MAX_PEERS],
            me,
            keys,
            socket: SendingSocket { socket, error },
            buffer: Vec::with_capacity(MAX_DATAGRAM),
            delayed,
            delayer,
        })
    }

    /// Signs the datagrams for `peer` with `keys` from now on, and forgets its address.
    pub fn replace_keys(&mut self, peer: PeerId, keys: KeyPair) {
        self.keys[peer] = Some(keys);
        self.addresses[peer] = None;
    }

    /// Builds the signed datagram for `to` in the buffer, and returns its destination. `None` if there is no key or
    /// address for that peer.
    fn seal(&mut self, to: PeerId, payload: &[u8]) -> Option<SocketAddr> {
        self.buffer.clear();
        // The host is peer 0, so in both directions the larger number is the joiner's.
        self.buffer.push(to.max(self.me).0 as u8);
        self.buffer.extend(payload);
        let tag = self.keys[to].as_ref()?.sending.sign::<MAC_BYTES>(&[&self.buffer]);
        self.buffer.extend(tag);
        self.addresses[to]
    }

    /// Sends one copy of `payload` to the peer `to` after each of `delays`, counted from `now`. An empty `delays`
    /// emulates a lost datagram, and two delays emulate a duplicated one.
    pub fn send(&mut self, now: Time, to: PeerId, payload: &[u8], delays: impl Iterator<Item = Span>) {
        let Some(address) = self.seal(to, payload) else { return };
        for delay in delays {
            if delay == Span::ZERO {
                self.socket.send(&self.buffer, address);
            } else if self.delayed.push((now + delay, address, Packet::from_slice(&self.buffer))).is_ok() {
                self.delayer.wake();
            }
        }
    }

    /// Sends the host an empty datagram, from which it learns this joiner's address before the first tick.
    pub fn introduce(&mut self) {
        if let Some(address) = self.seal(HOST, &[]) {
            self.socket.send(&self.buffer, address);
        }
    }
}

/// Sends each queued datagram once its emulated delay is over.
fn send_later(mut queue: Consumer<Delayed>, socket: &SendingSocket, clock: Clock) {
    raise_thread_priority();
    let mut waiting = BinaryHeap::new();
    let mut timer = DelayTimer::new(clock);
    while !queue.is_abandoned() {
        waiting.extend(std::iter::from_fn(|| queue.pop().ok()).map(Reverse));
        if timer.has_come_or_wait(waiting.peek().map(|Reverse((due, ..))| *due))
            && let Some(Reverse((_, address, bytes))) = waiting.pop()
        {
            socket.send(&bytes, address);
        }
    }
}
