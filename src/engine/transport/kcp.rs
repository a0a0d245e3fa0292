//! `transport = "kcp"`: carries a protocol's messages reliably and in order, with the `kcp` crate in its fast mode.
//!
//! A datagram is a sequence number in postcard's encoding, followed by KCP's segments. The number lets a peer refuse
//! replays and measure the link's loss, which KCP would otherwise hide.

use super::{Arrivals, ENVELOPE_BYTES, Packet, put};
use crate::model::event::{Kind, Log};
use crate::model::units::{PeerId, Span, Time};
use kcp::{KCP_OVERHEAD, Kcp};
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

/// How often KCP sends acknowledgements and looks for segments to send again.
const UPDATE_EVERY_MS: i32 = 10;
/// KCP sends a segment again as soon as this many later ones have been acknowledged.
const RESEND_AFTER_SKIPS: i32 = 2;
/// The most segments that may be unacknowledged.
const WINDOW: u16 = 128;
/// The longest encoding of a sequence number.
const NUMBER_BYTES: usize = 10;
/// The most segments that one message is split into, with room to spare at the smallest size of datagram.
const MAX_FRAGMENTS: u8 = 8;
/// The largest sequence number that a datagram may carry. No real run gets near it.
const MAX_NUMBER: u64 = 1 << 60;

/// Why a datagram was not taken.
pub enum Refusal {
    Malformed,
    Replayed,
}

/// Takes the datagrams that KCP writes. KCP owns its writer and never lends it back, so they leave through a channel.
struct Output(Sender<Packet>);

impl Write for Output {
    fn write(&mut self, datagram: &[u8]) -> io::Result<usize> {
        self.0.send(Packet::from_slice(datagram)).map_err(io::Error::other)?;
        Ok(datagram.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One end of a KCP conversation with one other peer.
pub struct KcpLink {
    pub other: PeerId,
    kcp: Kcp<Output>,
    written: Receiver<Packet>,
    /// When KCP next has something to do. [`Time::NEVER`] while it has nothing to send or acknowledge.
    next_flush: Time,
    arrivals: Arrivals,
    datagrams_sent: u64,
    bytes_sent: u64,
}

/// Reads a datagram's sequence number. Returns `None` if it has none.
pub fn sequence_number(datagram: &[u8]) -> Option<u64> {
    postcard::from_bytes(datagram).ok()
}

/// KCP's clock, in milliseconds. The crate subtracts these as signed 32-bit numbers, which allows for 24 days.
fn clock(time: Time) -> u32 {
    (time.0 / 1_000_000).clamp(0, i32::MAX.into()) as u32
}

/// The first of KCP's regular updates that comes after `time`.
fn update_after(time: Time) -> Time {
    Time::after_start(Span::millis(
        i64::from(UPDATE_EVERY_MS) * (i64::from(clock(time)) / i64::from(UPDATE_EVERY_MS) + 1),
    ))
}

/// Whether every segment's numbers are ones that a peer could have sent by `now`. The crate's arithmetic overflows on
/// others.
fn has_sane_segments(mut segments: &[u8], now: Time) -> bool {
    while let Some((header, rest)) = segments.split_first_chunk::<KCP_OVERHEAD>() {
        let field =
            |at: usize| i32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
        let [stamp, number, acknowledged, length] = [8, 12, 16, 20].map(field);
        let fragments_to_come = header[5];
        let is_from_long_ago = i64::from(clock(now)) - i64::from(stamp) > i64::from(i32::MAX / 8);
        if fragments_to_come >= MAX_FRAGMENTS || stamp.min(number).min(acknowledged) < 0 || is_from_long_ago {
            return false;
        }
        match usize::try_from(length).ok().and_then(|length| rest.get(length..)) {
            Some(after) => segments = after,
            None => return false,
        }
    }
    segments.is_empty()
}

impl KcpLink {
    pub fn new(other: PeerId) -> Self {
        let (output, written) = mpsc::channel();
        let mut kcp = Kcp::new(0, Output(output));
        let ignores_congestion = true;
        kcp.set_nodelay(true, UPDATE_EVERY_MS, RESEND_AFTER_SKIPS, ignores_congestion);
        kcp.set_wndsize(WINDOW, WINDOW);
        Self {
            other,
            kcp,
            written,
            next_flush: Time::NEVER,
            arrivals: Arrivals::new(),
            datagrams_sent: 0,
            bytes_sent: 0,
        }
    }

    /// Limits the size of the datagrams that carry the messages which are queued from now on.
    pub fn set_datagram_bytes(&mut self, bytes: u32) {
        let for_segments = bytes as usize - ENVELOPE_BYTES - NUMBER_BYTES;
        if self.kcp.mtu() != for_segments {
            self.kcp.set_mtu(for_segments).expect("a datagram is larger than KCP's header");
        }
    }

    /// When `poll_send` next has to be called.
    pub fn deadline(&self) -> Time {
        self.next_flush
    }

    /// Queues a message. It leaves at once, without waiting for KCP's next regular update.
    pub fn send(&mut self, now: Time, message: &[u8]) {
        self.kcp.send(message).expect("a message takes only a few segments");
        self.next_flush = now;
    }

    fn update(&mut self, now: Time) {
        self.kcp.update(clock(now)).expect("the channel is open as long as the link exists");
    }

    /// Writes the next datagram into `out`, and returns whether there was one.
    pub fn poll_send(&mut self, now: Time, out: &mut Vec<u8>) -> bool {
        if now >= self.next_flush {
            self.update(now);
            self.kcp.flush().expect("KCP has been updated, and the channel is open");
            self.next_flush = if self.kcp.wait_snd() > 0 { update_after(now) } else { Time::NEVER };
        }
        let Ok(segments) = self.written.try_recv() else { return false };
        out.clear();
        put(out, NUMBER_BYTES, &self.datagrams_sent);
        out.extend_from_slice(&segments);
        self.datagrams_sent += 1;
        self.bytes_sent += (out.len() + ENVELOPE_BYTES) as u64;
        true
    }

    /// Takes in a datagram, and returns whether it is the newest so far. `is_running` is false if this peer's thread is
    /// busy or frozen, so that KCP's timers do not run.
    pub fn receive(&mut self, arrived: Time, is_running: bool, datagram: &[u8]) -> Result<bool, Refusal> {
        let (number, segments): (u64, _) =
            postcard::take_from_bytes(datagram).map_err(|_| Refusal::Malformed)?;
        if number > MAX_NUMBER || segments.is_empty() || !has_sane_segments(segments, arrived) {
            return Err(Refusal::Malformed);
        }
        if !self.arrivals.admit(number) {
            return Err(Refusal::Replayed);
        }
        if is_running {
            self.update(arrived);
        }
        self.kcp.input(segments).map_err(|_| Refusal::Malformed)?;
        self.next_flush = self.next_flush.min(update_after(arrived));
        Ok(self.arrivals.is_newest(number))
    }

    /// Writes the next message that has arrived, whole and in order, into `out`. Returns whether there was one.
    pub fn poll_message(&mut self, out: &mut Vec<u8>) -> bool {
        let Ok(length) = self.kcp.peeksize() else { return false };
        out.resize(length, 0);
        self.kcp.recv(out).is_ok()
    }

    /// Starts a new count of lost datagrams, for the segment of the run with this index.
    pub fn count_loss_for(&mut self, segment: usize) {
        self.arrivals.count_for(segment);
    }

    /// Records the counts of the datagrams that were sent and received.
    pub fn report_traffic(&mut self, now: Time, log: &mut Log) {
        log.push_back((
            now,
            Kind::Sent { other: self.other, packets: self.datagrams_sent, bytes: self.bytes_sent },
        ));
        self.arrivals.report(self.other, |kind| log.push_back((now, kind)));
    }
}
