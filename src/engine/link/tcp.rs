//! A model of what a lossy link does to the small, regular messages of a game over TCP with `TCP_NODELAY`.
//!
//! It follows Linux with its default CUBIC congestion control. A lost segment is sent again when a later one is
//! acknowledged (RACK), by a probe after two round trips (TLP), or after a timeout that doubles each time. Each loss
//! shrinks the congestion window, and messages that the window holds back leave together in one segment. Unlike a real
//! sender, the model knows which segments were lost, so it never sends one again that is only late.
//!
//! The model holds the sender and the receiver, so a live run can use it on the sending device alone.

use super::Network;
use crate::model::units::{PeerId, Span, Time};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// The most bytes in one segment.
pub const SEGMENT_BYTES: usize = 1_448;
/// How much larger TCP's headers are than the UDP headers that the link model counts.
const EXTRA_HEADER_BYTES: usize = 24;
/// The congestion window of a new connection, in segments.
const INITIAL_WINDOW: f64 = 10.0;
/// What CUBIC multiplies the congestion window by after a loss.
const WINDOW_AFTER_LOSS: f64 = 0.7;
/// By how many segments CUBIC grows a small window in each round trip.
const WINDOW_GROWTH: f64 = 0.53;
/// The least that the retransmission timeout exceeds the round trip by.
const LEAST_TIMEOUT_MARGIN: Span = Span::millis(200);
const LONGEST_TIMEOUT: Span = Span::secs(120);
/// The longest that a receiver holds an acknowledgement back, in the hope of sending it with data of its own.
const LONGEST_ACK_DELAY: Span = Span::millis(40);
/// How late the kernel's timers fire, on average.
const TIMER_SLACK: Span = Span::millis(6);

/// One segment that has been sent and not cumulatively acknowledged.
struct Segment<M> {
    /// The messages in it. They are taken out once it is known when the receiver can read them.
    messages: SmallVec<[M; 1]>,
    bytes: usize,
    last_sent: Time,
    /// When it arrives. `None` if every copy so far was lost.
    arrives: Option<Time>,
    was_resent: bool,
    status: Status,
}

/// What the sender believes about a segment.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    InFlight,
    Lost,
    Acknowledged,
}

/// A step in the life of an acknowledgement.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ack {
    /// The receiver sends it.
    Leaves,
    /// It reaches the sender, and acknowledges whatever had arrived by the time that it `left`.
    Arrives { left: Time },
}

/// One direction of one connection.
struct Flow<M> {
    from: PeerId,
    to: PeerId,
    /// The messages that the congestion window holds back, each with its size.
    unsent: VecDeque<(M, usize)>,
    segments: VecDeque<Segment<M>>,
    /// How many of `segments`, from the front, have given up their messages.
    released: usize,
    /// When the receiver can read the last message that was released.
    last_release: Time,
    acks: BinaryHeap<Reverse<(Time, Ack)>>,
    window: f64,
    slow_start_until: f64,
    /// While the sender is recovering from a loss, the time at which it began to.
    recovering_since: Option<Time>,
    /// When the window last held the sender back or was full. It grows only while that is recent.
    window_was_full: Option<Time>,
    round_trip: RoundTrips,
    /// When the most recently sent of the acknowledged segments was sent, and how long its acknowledgement took.
    newest_acknowledged: Option<(Time, Span)>,
    /// When a segment that a later one has overtaken counts as lost.
    reordering_ends: Time,
    probe_at: Time,
    timeout_at: Time,
    /// How many timeouts have come in a row.
    timeouts: u32,
    last_message: Time,
    /// The usual time between messages. The other direction is taken to have the same.
    message_gap: Span,
}

/// The sender's estimates of the round trip, as in RFC 6298.
#[derive(Default)]
struct RoundTrips {
    smoothed: Span,
    variation: Span,
    /// `None` until one has been measured.
    shortest: Option<Span>,
}

impl RoundTrips {
    fn add(&mut self, sample: Span) {
        if self.shortest.is_none() {
            self.smoothed = sample;
        }
        self.variation += ((sample - self.smoothed).abs() - self.variation) / 4;
        self.smoothed += (sample - self.smoothed) / 8;
        self.shortest = Some(self.shortest.map_or(sample, |shortest| shortest.min(sample)));
    }
}

impl<M> Flow<M> {
    fn new(from: PeerId, to: PeerId, now: Time, network: &Network) -> Self {
        let handshake = network.impairment(from, to).delay() + network.impairment(to, from).delay();
        Self {
            from,
            to,
            unsent: VecDeque::new(),
            segments: VecDeque::new(),
            released: 0,
            last_release: now,
            acks: BinaryHeap::new(),
            window: INITIAL_WINDOW,
            slow_start_until: f64::INFINITY,
            recovering_since: None,
            window_was_full: None,
            round_trip: RoundTrips { smoothed: handshake, ..RoundTrips::default() },
            newest_acknowledged: None,
            reordering_ends: Time::NEVER,
            probe_at: Time::NEVER,
            timeout_at: Time::NEVER,
            timeouts: 0,
            last_message: now,
            message_gap: LONGEST_ACK_DELAY,
        }
    }

    /// Whether the time of arrival of some message is still unknown.
    fn holds_messages(&self) -> bool {
        !self.unsent.is_empty() || self.released < self.segments.len()
    }

    fn next_event(&self) -> Time {
        let ack = self.acks.peek().map_or(Time::NEVER, |&Reverse((time, _))| time);
        ack.min(self.reordering_ends).min(self.probe_at).min(self.timeout_at)
    }

    fn count(&self, status: Status) -> usize {
        self.segments.iter().filter(|segment| segment.status == status).count()
    }

    fn timeout(&self) -> Span {
        let first = self.round_trip.smoothed + (self.round_trip.variation * 4).max(LEAST_TIMEOUT_MARGIN);
        (first * (1 << self.timeouts.min(16))).min(LONGEST_TIMEOUT) + TIMER_SLACK
    }

    /// Handles every acknowledgement and timer up to `until`.
    fn advance(&mut self, until: Time, network: &mut Network, deliver: &mut impl FnMut(Time, M)) {
        while let now = self.next_event()
            && now <= until
        {
            if let Some(&Reverse((_, ack))) = self.acks.peek().filter(|Reverse((time, _))| *time == now) {
                self.acks.pop();
                self.handle_ack(now, ack, network);
            } else if self.reordering_ends == now {
                self.detect_losses(now, network);
            } else if self.timeout_at == now {
                self.handle_timeout(now, network);
            } else {
                self.probe(now, network);
            }
            self.send_what_fits(now, network, deliver);
        }
    }

    fn handle_ack(&mut self, now: Time, ack: Ack, network: &mut Network) {
        let Ack::Arrives { left } = ack else {
            if let Some(delay) = network.carry(now, self.to, self.from, EXTRA_HEADER_BYTES).min() {
                self.acks.push(Reverse((now + delay, Ack::Arrives { left: now })));
            }
            return;
        };
        let mut newly_acknowledged = 0;
        for segment in &mut self.segments {
            if segment.status != Status::Acknowledged
                && segment.arrives.is_some_and(|arrives| arrives <= left)
            {
                segment.status = Status::Acknowledged;
                newly_acknowledged += 1;
                let took = now - segment.last_sent;
                self.newest_acknowledged = self.newest_acknowledged.max(Some((segment.last_sent, took)));
                if !segment.was_resent {
                    self.round_trip.add(took);
                }
            }
        }
        let before = self.segments.len();
        while self.segments.pop_front_if(|segment| segment.status == Status::Acknowledged).is_some() {
            self.released -= 1;
        }
        self.grow_window(now, newly_acknowledged);
        if self.segments.len() < before {
            self.timeouts = 0;
            let oldest = self.segments.front();
            self.recovering_since
                .take_if(|since| oldest.is_none_or(|first| !first.was_resent && first.last_sent >= *since));
            self.timeout_at = if self.segments.is_empty() { Time::NEVER } else { now + self.timeout() };
            self.schedule_probe(now);
        }
        self.detect_losses(now, network);
    }

    fn grow_window(&mut self, now: Time, acknowledged: u32) {
        let is_in_use =
            self.window_was_full.is_some_and(|time| now - time <= self.round_trip.smoothed * 3 / 2);
        if is_in_use && self.window < self.slow_start_until {
            self.window = (self.window + f64::from(acknowledged)).min(self.slow_start_until);
        } else if is_in_use && self.recovering_since.is_none() {
            self.window += f64::from(acknowledged) * WINDOW_GROWTH / self.window;
        }
    }

    /// Shrinks the congestion window, once for all the losses of one recovery.
    fn begin_recovery(&mut self, now: Time) {
        if self.recovering_since.is_none() {
            self.recovering_since = Some(now);
            self.slow_start_until = (self.window.floor() * WINDOW_AFTER_LOSS).floor().max(2.0);
            self.window = self.slow_start_until;
        }
        self.probe_at = Time::NEVER;
    }

    /// Marks a segment as lost once a later one has been acknowledged, and reordering can no longer explain that.
    fn detect_losses(&mut self, now: Time, network: &mut Network) {
        self.reordering_ends = Time::NEVER;
        let Some((newest_sent, took)) = self.newest_acknowledged else { return };
        let is_certain = self.recovering_since.is_some() || self.count(Status::Acknowledged) >= 3;
        let reordering =
            if is_certain { Span::ZERO } else { self.round_trip.shortest.unwrap_or_default() / 4 };
        let mut first_lost = None;
        for (index, segment) in self.segments.iter_mut().enumerate() {
            if segment.status == Status::InFlight
                && segment.arrives.is_none()
                && segment.last_sent <= newest_sent
            {
                let lost_at = segment.last_sent + took + reordering;
                if lost_at <= now {
                    segment.status = Status::Lost;
                    first_lost.get_or_insert(index);
                } else {
                    self.reordering_ends = self.reordering_ends.min(lost_at + TIMER_SLACK);
                }
            }
        }
        if let Some(index) = first_lost.filter(|_| self.recovering_since.is_none()) {
            // The first repair goes out whatever the window says.
            self.begin_recovery(now);
            self.resend(now, index, network);
        }
    }

    fn schedule_probe(&mut self, now: Time) {
        let for_a_delayed_ack = if self.segments.len() == 1 { LEAST_TIMEOUT_MARGIN } else { Span::ZERO };
        let is_wanted = self.recovering_since.is_none() && !self.segments.is_empty();
        let probe_at = now + self.round_trip.smoothed * 2 + for_a_delayed_ack + TIMER_SLACK;
        self.probe_at =
            if is_wanted { probe_at.min(self.timeout_at - Span(1)).max(now) } else { Time::NEVER };
    }

    /// Sends one segment whatever the window says, so that its acknowledgement shows what has been lost.
    fn probe(&mut self, now: Time, network: &mut Network) {
        self.timeout_at = now + self.timeout();
        if !self.unsent.is_empty() {
            self.send_new(now, network);
        } else if let Some(last) = self.segments.len().checked_sub(1) {
            if self.segments[last].arrives.is_none() {
                self.begin_recovery(now);
            }
            self.resend(now, last, network);
        }
        self.probe_at = Time::NEVER;
    }

    fn handle_timeout(&mut self, now: Time, network: &mut Network) {
        self.timeouts += 1;
        self.probe_at = Time::NEVER;
        if self.segments.iter().any(|segment| segment.arrives.is_none()) {
            self.begin_recovery(now);
            self.window = 1.0;
            for segment in self.segments.iter_mut().filter(|segment| segment.arrives.is_none()) {
                segment.status = Status::Lost;
            }
        }
        self.resend(now, 0, network);
    }

    /// Puts the segment at `index` on the link.
    fn transmit(&mut self, now: Time, index: usize, network: &mut Network) {
        let bytes = self.segments[index].bytes + EXTRA_HEADER_BYTES;
        let arrives = network.carry(now, self.from, self.to, bytes).min().map(|delay| now + delay);
        if let Some(arrives) = arrives {
            let is_in_order = !self.segments[index].was_resent
                && self
                    .segments
                    .range(..index)
                    .all(|earlier| earlier.arrives.is_some_and(|its| its <= arrives));
            let ack_delay =
                if is_in_order { (self.message_gap / 2).min(LONGEST_ACK_DELAY) } else { Span::ZERO };
            self.acks.push(Reverse((arrives + ack_delay, Ack::Leaves)));
        }
        let segment = &mut self.segments[index];
        segment.arrives = segment.arrives.or(arrives);
        segment.last_sent = now;
        segment.status = Status::InFlight;
        if index == 0 {
            self.timeout_at = now + self.timeout();
        }
    }

    /// Sends the segment at `index` again, together with the lost ones after it that fit.
    fn resend(&mut self, now: Time, index: usize, network: &mut Network) {
        while self.segments[index].arrives.is_none()
            && self.segments.get(index + 1).is_some_and(|next| {
                next.status == Status::Lost && next.bytes + self.segments[index].bytes <= SEGMENT_BYTES
            })
            && let Some(next) = self.segments.remove(index + 1)
        {
            self.segments[index].messages.extend(next.messages);
            self.segments[index].bytes += next.bytes;
        }
        self.segments[index].was_resent = true;
        self.transmit(now, index, network);
    }

    /// Sends as many of the unsent messages as fit in one segment.
    fn send_new(&mut self, now: Time, network: &mut Network) {
        let mut messages = SmallVec::new();
        let mut bytes = 0;
        while let Some((message, size)) =
            self.unsent.pop_front_if(|(_, size)| bytes == 0 || bytes + *size <= SEGMENT_BYTES)
        {
            messages.push(message);
            bytes += size;
        }
        let status = Status::InFlight;
        self.segments.push_back(Segment {
            messages,
            bytes,
            last_sent: now,
            arrives: None,
            was_resent: false,
            status,
        });
        self.transmit(now, self.segments.len() - 1, network);
        self.schedule_probe(now);
    }

    /// Sends lost segments and then new ones while the window allows, and delivers the messages whose time of arrival
    /// has become known.
    fn send_what_fits(&mut self, now: Time, network: &mut Network, deliver: &mut impl FnMut(Time, M)) {
        loop {
            if self.count(Status::InFlight) as f64 + 1.0 > self.window {
                self.window_was_full = Some(now);
                break;
            }
            match self.segments.iter().position(|segment| segment.status == Status::Lost) {
                Some(index) => self.resend(now, index, network),
                None if self.unsent.is_empty() => break,
                None => self.send_new(now, network),
            }
        }
        while let Some(Segment { messages, arrives: Some(arrives), .. }) =
            self.segments.get_mut(self.released)
        {
            self.last_release = self.last_release.max(*arrives);
            self.released += 1;
            for message in messages.drain(..) {
                deliver(self.last_release, message);
            }
        }
    }
}

/// The modelled TCP connections of a run, which carry messages of type `M`.
///
/// Each message is passed to a `deliver` callback, with the time at which its receiver can read it, as soon as that is
/// known. The messages of one direction come in order.
pub struct TcpModel<M> {
    flows: Vec<Flow<M>>,
}

impl<M> Default for TcpModel<M> {
    fn default() -> Self {
        Self { flows: Vec::new() }
    }
}

impl<M> TcpModel<M> {
    /// Sends `message`, which is `bytes` long, from one peer to another.
    pub fn send(
        &mut self,
        now: Time,
        (from, to): (PeerId, PeerId),
        (message, bytes): (M, usize),
        network: &mut Network,
        mut deliver: impl FnMut(Time, M),
    ) {
        let index =
            self.flows.iter().position(|flow| (flow.from, flow.to) == (from, to)).unwrap_or_else(|| {
                self.flows.push(Flow::new(from, to, now, network));
                self.flows.len() - 1
            });
        let flow = &mut self.flows[index];
        flow.advance(now, network, &mut deliver);
        flow.message_gap += ((now - flow.last_message).min(LONGEST_ACK_DELAY * 2) - flow.message_gap) / 8;
        flow.last_message = now;
        if !flow.holds_messages() && !network.affects(now, from, to) {
            flow.last_release = flow.last_release.max(now);
            return deliver(flow.last_release, message);
        }
        flow.unsent.push_back((message, bytes));
        flow.send_what_fits(now, network, &mut deliver);
    }

    /// When `advance` next has to be called. [`Time::NEVER`] if every message has been delivered.
    pub fn deadline(&self) -> Time {
        self.flows
            .iter()
            .filter(|flow| flow.holds_messages())
            .map(Flow::next_event)
            .min()
            .unwrap_or(Time::NEVER)
    }

    /// Handles the acknowledgements and timers that are due by `now`.
    pub fn advance(&mut self, now: Time, network: &mut Network, mut deliver: impl FnMut(Time, M)) {
        for flow in self.flows.iter_mut().filter(|flow| flow.holds_messages()) {
            flow.advance(now, network, &mut deliver);
        }
    }

    /// Forgets the connection on which `to` receives, with any messages that it holds.
    pub fn close(&mut self, to: PeerId) {
        self.flows.retain(|flow| flow.to != to);
    }
}
