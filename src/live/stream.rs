//! Classic's own TCP connection, with a thread to read it and one to write it.
//!
//! A frame is its length in 4 bytes, a message, and 8 bytes of MAC over the message and the frame's
//! number. An empty message says that the run is over, so that the close which follows is no break.

use super::keys::{Key, KeyPair};
use crate::lockstep::wire::{MAC_BYTES, Packet};
use crate::platform::{Clock, prefer_this_thread};
use crate::units::{Span, Time};
use rtrb::{Consumer, Producer, PushError, RingBuffer};
use std::collections::VecDeque;
use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread::{self, Thread};
use std::time::Duration;

const QUEUE: usize = 4_096;
const MAX_MESSAGE: u32 = 256 << 20;

/// A message and when it arrived or, with none, when the connection broke.
type Incoming = (Time, Option<Packet>);

pub struct Stream {
    incoming: Consumer<Incoming>,
    /// With the time at which each is to leave.
    outgoing: Producer<(Time, Packet)>,
    /// What the queue had no room for. A stream may lose nothing, and the timing thread may not wait.
    overflow: VecDeque<(Time, Packet)>,
    writer: Thread,
}

impl Stream {
    pub fn open(socket: TcpStream, keys: KeyPair, clock: Clock) -> io::Result<Self> {
        socket.set_nonblocking(false)?;
        socket.set_write_timeout(Some(Duration::from_secs(600)))?;
        let ((mut arrivals, incoming), (outgoing, queue)) = (RingBuffer::new(QUEUE), RingBuffer::new(QUEUE));
        let reading = socket.try_clone()?;
        thread::Builder::new().name("receive".into()).spawn(move || {
            prefer_this_thread();
            let mut deliver = |mut incoming: Incoming| {
                while let Err(PushError::Full(back)) = arrivals.push(incoming) {
                    if arrivals.is_abandoned() {
                        return;
                    }
                    incoming = back;
                    thread::sleep(Duration::from_millis(1));
                }
            };
            if read(reading, &keys.receiving, |message| {
                deliver((clock.now(), Some(Packet::from_slice(&message))))
            })
            .is_err()
            {
                deliver((clock.now(), None));
            }
        })?;
        let writer = thread::Builder::new().name("link".into()).spawn(move || {
            prefer_this_thread();
            // If writing fails so does reading, which reports it.
            let _ = write(&socket, &keys.sending, queue, clock);
            let _ = socket.shutdown(Shutdown::Both);
        })?;
        Ok(Self { incoming, outgoing, overflow: VecDeque::with_capacity(1), writer: writer.thread().clone() })
    }

    pub fn pop(&mut self) -> Option<Incoming> {
        self.flush();
        self.incoming.pop().ok()
    }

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

/// Returns `Ok` when the other side has said goodbye.
fn read(socket: TcpStream, key: &Key, mut deliver: impl FnMut(Vec<u8>)) -> io::Result<()> {
    let mut socket = BufReader::new(socket);
    for number in 0_u64.. {
        let (mut length, mut message, mut tag) = ([0; 4], Vec::new(), [0; MAC_BYTES]);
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

/// Writes each message at its time, in order, until the queue is dropped.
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
    while !queue.is_abandoned() {
        match queue.peek().map(|(leaves, _)| *leaves - clock.now()) {
            Err(_) => thread::park_timeout(Span::millis(50).to_duration()),
            Ok(left) if left > Span::ZERO => clock.doze(left.min(Span::millis(50))),
            Ok(_) => queue.pop().map_or(Ok(()), |(_, message)| put(&message))?,
        }
    }
    put(&[])
}
