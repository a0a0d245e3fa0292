//! The timing thread: it paces and steps one peer, and never waits for a lock, the disk or the app.

use super::transport::{Transport, Wiring};
use crate::capture::Header;
use crate::demo::Scene;
use crate::event::{Bytes, EndReason, Kind};
use crate::lockstep::wire::MAX_DATAGRAM;
use crate::peer::Peer;
use crate::platform::{Clock, Hardware, SPIN_MARGIN, Signal, Signals, prefer_this_thread};
use crate::plugin::AnyGame;
use crate::settings::Change;
use crate::units::{PeerId, Skew, Span, Tick, Time};
use rtrb::{Consumer, Producer};
use std::io;

use std::sync::{Arc, OnceLock};

/// The longest sleep, and so the longest that an order waits.
const NAP: Span = Span::millis(20);
/// Longer than the coarsest timer, so that `Sleep(1)` fits in it.
const LONGEST_CALLBACK_WAIT: Span = Span::millis(50);
/// After the end, datagrams in flight are counted until none has come for this long, or for at most that.
const LINGER: (Span, Span) = (Span::millis(150), Span::secs(2));

pub enum Order {
    /// A player's command, with the instant of its issue.
    Command(Time, Bytes),
    Change(Change),
    Departure(PeerId, EndReason),
    Stop(EndReason),
}

/// The wait-free queues to and from the other threads.
pub struct Queues {
    pub orders: Consumer<Order>,
    pub events: Producer<(Time, Kind)>,
    pub scenes: Producer<Scene>,
    pub ended: Arc<OnceLock<EndReason>>,
    pub split: Arc<OnceLock<Tick>>,
}

pub struct Timing {
    me: PeerId,
    peer: Peer<AnyGame>,
    clock: Clock,
    skew: Skew,
    start: Time,
    end: Time,
    transport: Transport,
    signals: Signals,
    queues: Queues,
    dropped: u64,
    ticks_shown: Tick,
    buffer: Vec<u8>,
}

impl Timing {
    /// Call this on the thread that will run it. `clock` counts from the start of the run.
    pub fn new(
        header: &Header,
        hardware: &Hardware,
        wiring: Wiring,
        clock: Clock,
        queues: Queues,
    ) -> io::Result<Self> {
        let (me, profile, pacers) = (wiring.me, &header.profile, header.pacers());
        let signals = Signals::open(hardware, pacers[me], profile.settings.interval, clock);
        Ok(Self {
            me,
            peer: profile.peer(me, pacers, signals.source()),
            clock,
            skew: profile.peers[me].skew,
            start: Time::after_start(profile.peers[me].start),
            end: profile.duration.map_or(Time::NEVER, Time::after_start),
            transport: Transport::open(wiring, profile.network(), clock)?,
            signals,
            queues,
            dropped: 0,
            ticks_shown: 0,
            buffer: Vec::with_capacity(2 * MAX_DATAGRAM),
        })
    }

    pub fn run(mut self) {
        prefer_this_thread();
        let reason = loop {
            if let Some(reason) = self.turn() {
                break reason;
            }
        };
        let _ = self.queues.ended.set(reason);
        self.linger();
        self.peer.finish();
        // Nothing is being timed any more, so the last events may wait for room.
        let last = std::iter::from_fn(|| self.peer.poll_event());
        let dropped = (self.dropped > 0)
            .then_some((self.skew.shown_at(self.clock.now()), Kind::Dropped { count: self.dropped }));
        for event in dropped.into_iter().chain(last) {
            while self.queues.events.is_full() && !self.queues.events.is_abandoned() {
                self.clock.doze(NAP);
            }
            let _ = self.queues.events.push(event);
        }
    }

    /// Does what is due and waits for more, or says why the run has ended.
    pub fn turn(&mut self) -> Option<EndReason> {
        self.take_signals();
        self.transport.deliver(&mut self.peer, self.skew);
        self.take_orders();
        self.act();
        self.publish();
        self.peer.ended().or_else(|| {
            self.wait();
            None
        })
    }

    fn take_signals(&mut self) {
        let own = |time: Time| self.skew.shown_at(time);
        while let Some(signal) = self.signals.poll() {
            match signal {
                Signal::Callback(time) => self.peer.handle_callback(own(self.clock.now()), own(time)),
                Signal::Condition(time, condition) => self.peer.handle_condition(own(time), condition),
            }
        }
        self.signals.set_asked(self.peer.asked_interval());
    }

    fn take_orders(&mut self) {
        self.queues.split.get().inspect(|&&tick| self.peer.handle_split(tick));
        while let Ok(order) = self.queues.orders.pop() {
            let now = self.skew.shown_at(self.clock.now());
            match order {
                Order::Command(issued, bytes) => self.peer.handle_command(self.skew.shown_at(issued), bytes),
                Order::Change(change) => self.peer.handle_change(now, change),
                Order::Departure(other, reason) => self.peer.handle_departure(now, other, reason),
                Order::Stop(reason) => self.peer.stop(now, reason),
            }
        }
    }

    fn act(&mut self) {
        let (clock, skew, now) = (self.clock, self.skew, self.clock.now());
        let own_clock = || skew.shown_at(clock.now());
        if now >= self.end {
            self.peer.stop(skew.shown_at(self.end), EndReason::Duration);
        } else if skew.shown_at(now) >= self.peer.poll_deadline() {
            self.peer.handle_wake(own_clock);
        } else if now < self.start {
            self.transport.introduce();
        }
        while let Some(to) = self.peer.poll_send(own_clock(), &mut self.buffer) {
            let now = clock.now();
            if let Some(departed) = self.transport.send(now, to, &self.buffer) {
                self.peer.handle_event(skew.shown_at(now), departed);
            }
        }
    }

    fn publish(&mut self) {
        while let Some((time, kind)) = self.peer.poll_event() {
            if let Kind::Settings { changes, .. } = &kind {
                for link in changes.iter().filter(|change| !change.scripted).filter_map(|change| change.link)
                {
                    self.transport.network.change(None, link);
                }
                changes
                    .iter()
                    .filter_map(|change| change.interval)
                    .for_each(|new| self.signals.set_interval(new));
            }
            // Waiting for the recorder would cause the hitch that we are here to measure.
            if self.dropped > 0
                && self.queues.events.push((time, Kind::Dropped { count: self.dropped })).is_ok()
            {
                self.dropped = 0;
            }
            if self.dropped > 0 || self.queues.events.push((time, kind)).is_err() {
                self.dropped += 1;
            }
        }
        if std::mem::replace(&mut self.ticks_shown, self.peer.ticks()) != self.peer.ticks()
            && !self.queues.scenes.is_full()
            && let AnyGame::Demo(demo) = self.peer.game()
        {
            let _ = self.queues.scenes.push(demo.scene(self.ticks_shown - 1));
        }
    }

    fn wait(&mut self) {
        let deadline = self.skew.reaches(self.peer.poll_deadline()).min(self.end);
        let left = deadline - self.clock.now();
        if self.peer.awaits_callback() {
            self.signals.wait_for_callback(deadline.min(self.clock.now() + LONGEST_CALLBACK_WAIT));
        } else if left > NAP + Span::millis(5) || (self.peer.is_listening() && left > SPIN_MARGIN) {
            self.clock.doze((left - SPIN_MARGIN).min(NAP));
        } else {
            self.signals.wait_until(deadline);
        }
    }

    fn linger(&mut self) {
        let flight = |other: PeerId| {
            let links = [
                self.transport.network.impairment(other, self.me),
                self.transport.network.impairment(self.me, other),
            ];
            links.map(|link| link.delay() + link.jitter())
        };
        let longest = (0..self.transport.network.peers()).flat_map(flight).max().unwrap_or_default();
        let began = self.clock.now();
        let mut until = began + longest + LINGER.0;
        while self.clock.now() < until.min(began + LINGER.1) {
            self.clock.doze(NAP);
            if self.transport.deliver(&mut self.peer, self.skew) {
                until = until.max(self.clock.now() + LINGER.0);
            }
        }
    }
}
