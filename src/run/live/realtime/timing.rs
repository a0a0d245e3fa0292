//! The timing thread, which paces and steps one peer. It never waits for a lock, the disk or the app, and so it logs
//! nothing.

use super::rejoined::Rejoined;
use super::socket_errors::SocketErrors;
use super::transport::{NewLink, Transport, Wiring};
use crate::engine::peer::Peer;
use crate::engine::transport::MAX_DATAGRAM;
use crate::formats::capture::Header;
use crate::game::demo::Scene;
use crate::game::plugin::AnyGame;
use crate::model::event::{Bytes, EndReason, Kind};
use crate::model::settings::Change;
use crate::model::units::{PeerId, Skew, Span, Tick, Time};
use crate::platform::{Clock, Hardware, Signal, Signals, raise_thread_priority};
use rtrb::{Consumer, Producer};
use std::io;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};

/// The longest that the timing thread, which runs the peer's ticks, sleeps before it checks its queues again.
const LONGEST_DOZE: Span = Span::millis(20);
/// The longest single wait for a display's or timer's callback. It is longer than the period of the coarsest timer, so
/// that Windows's `Sleep(1)` fits in it.
const LONGEST_CALLBACK_WAIT: Span = Span::millis(50);
/// After the run, datagrams that were still in flight are counted until none has arrived for this long.
const LINGER_QUIET: Span = Span::millis(150);
/// The longest that the timing thread waits after the run for datagrams in flight.
const LONGEST_LINGER: Span = Span::secs(2);

/// An instruction from the pairing thread, which manages the session, to the timing thread, which runs the peer.
#[expect(clippy::large_enum_variant, reason = "few of these exist at a time")]
pub enum Order {
    /// Issue a player's command, which was given at this time on the run's clock.
    Command(Time, Bytes),
    Change(Change),
    /// Another peer has left for good, for this reason.
    Departure(PeerId, EndReason),
    /// A client has been started again, and asks for its seat. The answer says whether it got it.
    Return(PeerId, Box<NewLink>, SyncSender<bool>),
    Stop(EndReason),
}

/// The timing thread's wait-free channels to and from the other threads.
pub struct Queues {
    pub orders: Consumer<Order>,
    pub events: Producer<(Time, Kind)>,
    pub scenes: Producer<Scene>,
    /// Set by the timing thread to the reason why its peer's run ended.
    pub ended: Arc<OnceLock<EndReason>>,
    /// Set by another thread to the first tick at which the peers' recorded hashes differ.
    pub split: Arc<OnceLock<Tick>>,
    pub socket_errors: SocketErrors,
}

/// The state of the timing thread: one peer, with its clock and its sockets.
pub struct Timing {
    me: PeerId,
    peer: Peer<AnyGame>,
    clock: Clock,
    /// How much the profile makes this peer's clock run fast or slow, in parts per million. Every timestamp that is
    /// passed to the peer is first converted from the device's real clock to that skewed clock.
    skew: Skew,
    /// When this peer starts, which the profile may set later than the start of the run.
    start: Time,
    /// When the run's duration is over, or `Time::NEVER` if it has no duration.
    end: Time,
    transport: Transport,
    /// Present if this peer has taken over the seat of a client that was killed.
    rejoined: Option<Rejoined>,
    signals: Signals,
    queues: Queues,
    /// How many events did not fit in the recorder's queue and have not been reported as dropped yet.
    dropped: u64,
    /// How many ticks had run when the thread last checked for a new state of the demo game to pass to the app for
    /// drawing.
    ticks_shown: u64,
    buffer: Vec<u8>,
}

impl Timing {
    /// Builds the peer and opens its transport. Call it on the thread that will run the peer, since arriving packets
    /// wake the calling thread. `clock` counts from the start of the run.
    pub fn new(
        header: &Header,
        hardware: &Hardware,
        wiring: Wiring,
        clock: Clock,
        queues: Queues,
    ) -> io::Result<Self> {
        let Wiring { me, sockets, rejoined } = wiring;
        let profile = &header.profile;
        let pacers = header.pacers();
        let signals = Signals::open(hardware, pacers[me], profile.settings.interval, clock);
        let peer = match &rejoined {
            Some(rejoined) => {
                let now = clock.now();
                let mut peer =
                    rejoined.remaining_profile(profile, me, now).peer(me, pacers, signals.source());
                for (time, kind) in rejoined.first_events(profile.peers[me].skew.shown_at(now)) {
                    peer.handle_event(time, kind);
                }
                peer
            }
            None => profile.peer(me, pacers, signals.source()),
        };
        Ok(Self {
            me,
            peer,
            clock,
            skew: profile.peers[me].skew,
            start: Time::after_start(profile.peers[me].start),
            end: profile.duration.map_or(Time::NEVER, Time::after_start),
            transport: Transport::open(
                (me, sockets),
                rejoined.as_ref().map_or(0, |rejoined| rejoined.first_number),
                profile.network(),
                profile.settings,
                clock,
                &queues.socket_errors,
            )?,
            rejoined,
            signals,
            queues,
            dropped: 0,
            ticks_shown: 0,
            buffer: Vec::with_capacity(2 * MAX_DATAGRAM),
        })
    }

    /// Runs the peer until its run ends, and then hands its last events to the recorder.
    pub fn run(mut self) {
        raise_thread_priority();
        let reason = loop {
            if let Some(reason) = self.turn() {
                break reason;
            }
        };
        let _ = self.queues.ended.set(reason);
        let sleeper = self.signals.sleeper();
        let learnt =
            Kind::Sleeps { late_ppm: (sleeper.late_share() * 1e6) as u32, margin_ns: sleeper.margin() };
        self.peer.handle_event(self.skew.shown_at(self.clock.now()), learnt);
        self.linger();
        self.peer.finish();
        // Nothing is being timed any more, so it is safe to wait for space in the queue.
        let last = std::iter::from_fn(|| self.peer.poll_event());
        let dropped = (self.dropped > 0)
            .then_some((self.skew.shown_at(self.clock.now()), Kind::Dropped { count: self.dropped }));
        for event in dropped.into_iter().chain(last) {
            while self.queues.events.is_full() && !self.queues.events.is_abandoned() {
                self.clock.doze(LONGEST_DOZE);
            }
            let _ = self.queues.events.push(event);
        }
    }

    /// Runs one pass of the thread's loop: does the work that is due, and then waits for more. If the run has ended, it
    /// does not wait, and returns why the run ended.
    pub fn turn(&mut self) -> Option<EndReason> {
        self.take_signals();
        self.transport.deliver(&mut self.peer, self.skew);
        self.take_orders();
        self.act();
        self.publish();
        let ended = self.peer.ended();
        if ended.is_none() {
            self.wait();
        }
        ended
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
        if let Some(&tick) = self.queues.split.get() {
            self.peer.handle_divergence(tick);
        }
        while let Ok(order) = self.queues.orders.pop() {
            let now = self.skew.shown_at(self.clock.now());
            match order {
                Order::Command(issued, bytes) => self.peer.handle_command(self.skew.shown_at(issued), bytes),
                Order::Change(change) => self.peer.handle_change(now, change),
                Order::Departure(other, reason) => self.peer.handle_departure(now, other, reason),
                Order::Return(other, link, answer) => {
                    let is_seated = self.peer.handle_return(now, other)
                        && self.transport.replace_link(other, *link).is_ok();
                    let _ = answer.try_send(is_seated);
                }
                Order::Stop(reason) => self.peer.stop(now, reason),
            }
        }
    }

    /// Stops the peer if the run's duration is over, or wakes it if its deadline has come. Then sends the packets that
    /// it has ready.
    fn act(&mut self) {
        let clock = self.clock;
        let skew = self.skew;
        let now = clock.now();
        let own_clock = || skew.shown_at(clock.now());
        if now >= self.end {
            self.peer.stop(skew.shown_at(self.end), EndReason::Duration);
        } else if skew.shown_at(now) >= self.peer.poll_deadline() {
            self.peer.handle_wake(own_clock);
        } else if now < self.start {
            self.transport.introduce();
        }
        while let Some(to) = self.peer.poll_send(own_clock(), &mut self.buffer) {
            let record = |time, departed| self.peer.handle_event(skew.shown_at(time), departed);
            self.transport.send(clock.now(), to, &self.buffer, record);
        }
        self.transport
            .advance(clock.now(), |time, departed| self.peer.handle_event(skew.shown_at(time), departed));
    }

    /// Passes the peer's events to the recorder thread, and the demo game's newest state to the app for drawing. If an
    /// event changes the emulated link or the tick interval, the change is also applied to the transport or the frame
    /// timer.
    fn publish(&mut self) {
        while let Some((time, kind)) = self.peer.poll_event() {
            if let Kind::Settings { changes, .. } = &kind {
                for link in changes.iter().filter(|change| !change.scripted).filter_map(|change| change.link)
                {
                    self.transport.network.change(None, link);
                }
                for interval in changes.iter().filter_map(|change| change.interval) {
                    self.signals.set_interval(interval);
                }
            }
            if self.rejoined.as_mut().is_some_and(|rejoined| !rejoined.is_new(&kind)) {
                continue;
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
        let has_new_tick = self.ticks_shown != self.peer.ticks();
        self.ticks_shown = self.peer.ticks();
        if has_new_tick
            && !self.queues.scenes.is_full()
            && let AnyGame::Demo(demo) = self.peer.game()
        {
            let _ = self.queues.scenes.push(demo.scene(Tick(self.ticks_shown - 1)));
        }
    }

    /// Sleeps until the peer's next deadline. It may return sooner, so that the peer can react to a display's or
    /// timer's callback, or to a packet.
    fn wait(&mut self) {
        let deadline =
            self.skew.reaches(self.peer.poll_deadline()).min(self.end).min(self.transport.deadline());
        let left = deadline - self.clock.now();
        if self.peer.awaits_callback() {
            self.signals.wait_for_callback(deadline.min(self.clock.now() + LONGEST_CALLBACK_WAIT));
        } else if left > LONGEST_DOZE + Span::millis(5) || self.peer.wakes_on_packets() {
            self.signals.doze_toward(deadline, LONGEST_DOZE);
        } else {
            self.signals.wait_until(deadline);
        }
    }

    /// Keeps receiving for a short time after the run, so that datagrams still in flight are not counted as lost.
    fn linger(&mut self) {
        let longest_delays = |other: PeerId| {
            let links = [
                self.transport.network.impairment(other, self.me),
                self.transport.network.impairment(self.me, other),
            ];
            links.map(|link| link.longest_delay())
        };
        let longest =
            PeerId::all(self.transport.network.peers()).flat_map(longest_delays).max().unwrap_or_default();
        let began = self.clock.now();
        let mut until = began + longest + LINGER_QUIET;
        while self.clock.now() < until.min(began + LONGEST_LINGER) {
            self.clock.doze(LONGEST_DOZE);
            if self.transport.deliver(&mut self.peer, self.skew) {
                until = until.max(self.clock.now() + LINGER_QUIET);
            }
        }
    }
}
