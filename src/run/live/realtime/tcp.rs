//! A TCP connection that carries the game's messages, with a thread to read it and one to write it.
//!
//! A frame is its length in 4 bytes, a message, and 8 bytes of MAC over the message and the frame's number.
//! An empty message says that the run is over, so that the close which follows is not taken for a broken connection.

use crate::engine::transport::{MAC_BYTES, Packet};
use crate::model::units::Time;
use crate::platform::{Clock, DelayTimer, raise_thread_priority};
use crate::run::live::keys::{Key, KeyPair, Keys};
use rtrb::{Consumer, Producer, PushError, RingBuffer};
use std::collections::VecDeque;
use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread::{self, Thread};
use std::time::Duration;

/// How many messages the queues to and from the timing thread each hold.
const QUEUE: usize = 4_096;
/// The most bytes that are read for one message.
const MAX_MESSAGE: u32 = 256 << 20;

/// A message and the time of its arrival, or `None` and the time at which the connection broke.
type Incoming = (Time, Option<Packet>);

/// The timing thread's end of an authenticated TCP connection. Sending and receiving never block.
pub struct SealedStream {
    incoming: Consumer<Incoming>,
    /// The queue to the writing thread: each message, with the time at which it is to be sent.
    outgoing: Producer<(Time, Packet)>,
    /// Messages that did not fit in `outgoing`. They are kept here because a stream may lose nothing, and the timing
    /// thread may not wait.
    overflow: VecDeque<(Time, Packet)>,
    writer: Thread,
}

/// A TCP connection for the game's messages, before the timing thread takes it over.
pub struct GameStream {
    pub(super) socket: TcpStream,
    pub(super) keys: Box<KeyPair>,
}

impl GameStream {
    /// Converts a tokio connection whose handshake has just succeeded into a standard socket, for use by blocking
    /// threads. If that fails, logs the error and returns `None`.
    pub fn new(stream: tokio::net::TcpStream, keys: Keys) -> Option<Self> {
        let socket = stream.into_std().inspect_err(|cause| tracing::warn!("A connection is lost: {cause}."));
        Some(Self { socket: socket.ok()?, keys: Box::new(keys.stream) })
    }
}

impl SealedStream {
    /// Starts the threads that read and write the connection. Each message that arrives unparks the calling thread.
    pub fn open(GameStream { socket, keys }: GameStream, clock: Clock) -> io::Result<Self> {
        let keys = *keys;
        let reader = thread::current();
        socket.set_nonblocking(false)?;
        socket.set_write_timeout(Some(Duration::from_secs(600)))?;
        let (mut arrivals, incoming) = RingBuffer::new(QUEUE);
        let (outgoing, queue) = RingBuffer::new(QUEUE);
        let reading = socket.try_clone()?;
        thread::Builder::new().name("receive".into()).spawn(move || {
            raise_thread_priority();
            let mut deliver = |mut incoming: Incoming| {
                while let Err(PushError::Full(back)) = arrivals.push(incoming) {
                    if arrivals.is_abandoned() {
                        return;
                    }
                    incoming = back;
                    thread::sleep(Duration::from_millis(1));
                }
                reader.unpark();
            };
            let stamp = |message: Vec<u8>| deliver((clock.now(), Some(Packet::from_slice(&message))));
            if let Err(cause) = read(reading, &keys.receiving, stamp) {
                deliver((clock.now(), None));
                tracing::info!("The game's TCP connection has broken: {cause}.");
            }
        })?;
        let writer = thread::Builder::new().name("link".into()).spawn(move || {
            raise_thread_priority();
            // If writing fails so does reading, which reports it.
            let _ = write(&socket, &keys.sending, queue, clock);
            let _ = socket.shutdown(Shutdown::Both);
        })?;
        Ok(Self { incoming, outgoing, overflow: VecDeque::with_capacity(1), writer: writer.thread().clone() })
    }

    /// Returns the next message that has arrived, or notice that the connection broke, if there is either. It also
    /// tries again to queue the outgoing messages that did not fit in the writing thread's queue.
    pub fn pop(&mut self) -> Option<Incoming> {
        self.flush();
        self.incoming.pop().ok()
    }

    /// Queues `message` to be written at the time `leaves`.
    pub fn send(&mut self, leaves: Time, message: &[u8]) {
        self.overflow.push_back((leaves, Packet::from_slice(message)));
        self.flush();
    }

    fn flush(&mut self) {
        while let Some(next) = self.overflow.pop_front_if(|_| !self.outgoing.is_full()) {
            let _ = self.outgoing.push(next);
            self.writer.unpark();
        }
    }
}

/// Passes each authentic message to `deliver`. Returns `Ok` when the other side sends the empty message that ends the
/// run.
fn read(socket: TcpStream, key: &Key, mut deliver: impl FnMut(Vec<u8>)) -> io::Result<()> {
    let mut socket = BufReader::new(socket);
    for number in 0_u64.. {
        let mut length = [0; 4];
        let mut message = Vec::new();
        let mut tag = [0; MAC_BYTES];
        socket.read_exact(&mut length)?;
        socket.by_ref().take(u32::from_be_bytes(length).min(MAX_MESSAGE).into()).read_to_end(&mut message)?;
        socket.read_exact(&mut tag)?;
        if !key.verify(&[&number.to_be_bytes(), &message], &tag) {
            return Err(io::ErrorKind::InvalidData.into());
        } else if message.is_empty() {
            break;
        }
        deliver(message);
    }
    Ok(())
}

/// Writes each queued message at its time, in order. When the queue is dropped, writes the empty message that ends the
/// run.
fn write(
    mut socket: &TcpStream,
    key: &Key,
    mut queue: Consumer<(Time, Packet)>,
    clock: Clock,
) -> io::Result<()> {
    let mut number = 0_u64;
    let mut put = |message: &[u8]| {
        let tag = key.sign::<MAC_BYTES>(&[&number.to_be_bytes(), message]);
        number += 1;
        socket.write_all(&[&(message.len() as u32).to_be_bytes()[..], message, &tag].concat())
    };
    let mut timer = DelayTimer::new(clock);
    while !queue.is_abandoned() {
        if timer.has_come_or_wait(queue.peek().ok().map(|(leaves, _)| *leaves))
            && let Ok((_, message)) = queue.pop()
        {
            put(&message)?;
        }
    }
    put(&[])
}
