//! A joiner's or watcher's side of a session: pair, compare clocks, run, and collect the whole capture.

use super::connection::{Connection, Heard};
use super::handshake::FOR_MESSAGES;
use super::keys::Keys;
use super::message::{Message, Role};
use super::recorder::Input;
use super::run::{Run, reason_after_silence};
use super::timing::Order;
use super::transport::{Sockets, Wiring};
use super::udp::LinkKeys;
use super::{Invite, LOOK_EVERY, LiveError, Options, Request, Shared, Stage, dial, lock, sockets};
use crate::capture::Header;
use crate::event::{EndReason, Kind};
use crate::platform::Clock;
use crate::profile::Incident;
use crate::settings::Protocol;
use crate::units::{HOST, PeerId, Span, Time};
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const PING_EVERY: Span = Span::millis(250);
/// The start is set by the best of this many clock samples.
const FIRST_SAMPLES: usize = 8;
/// After this much silence a new connection is tried beside the old, which may have lost its address.
const REDIAL_AFTER: Span = Span::secs(2);
const LOBBY_PATIENCE: Span = Span::secs(15);

type Outcome = ControlFlow<Result<EndReason, LiveError>>;

/// Our clock and the host's at the same moment, give or take half the round trip.
#[derive(Clone, Copy)]
struct Sample {
    ours: Time,
    hosts: Time,
    round_trip: Span,
}

struct Joiner {
    shared: Arc<Shared>,
    options: Options,
    host: SocketAddr,
    keys: Keys,
    clock: Clock,
    inbox: mpsc::Sender<Heard>,
    connection: Option<Connection>,
    redial: JoinSet<(TcpStream, Keys)>,
    /// Classic's own connection: being made, and then until the run takes it.
    second_call: JoinSet<(TcpStream, Keys)>,
    stream: Option<Sockets>,
    ticket: u64,
    me: Option<PeerId>,
    last_heard: Time,
    last_ping: Time,
    samples: VecDeque<Sample>,
    /// With its start, as both clocks showed it.
    run: Option<(Run, Sample)>,
    /// What the host knows of why our part ended.
    said_stop: Option<EndReason>,
    stopping: bool,
}

pub async fn join(
    shared: Arc<Shared>,
    options: Options,
    invite: Invite,
    mut requests: mpsc::Receiver<Request>,
) -> Result<(), LiveError> {
    let Invite { address, code, role, retry } = invite;
    let stopped = async { while !matches!(requests.recv().await, Some(Request::Stop) | None) {} };
    let (host, stream, keys) = tokio::select! {
        paired = dial::first(address, code, retry, &shared) => paired?,
        () = stopped => return Err(LiveError::new("stopped before the run began")),
    };
    let ((inbox, heard), clock) = (mpsc::channel(64), Clock::start());
    let mut joiner = Joiner {
        shared,
        options,
        host,
        keys: keys.clone(),
        clock,
        inbox,
        connection: None,
        redial: JoinSet::new(),
        second_call: JoinSet::new(),
        stream: None,
        ticket: 0,
        me: None,
        last_heard: Time::ZERO,
        last_ping: Time::ZERO,
        samples: VecDeque::new(),
        run: None,
        said_stop: None,
        stopping: false,
    };
    joiner.connect(stream, keys);
    let outcome = joiner.serve(role, heard, requests).await;
    joiner.connection = None;
    // The connection's tasks hold the socket until they have had a turn, and the host waits for it to close.
    tokio::task::yield_now().await;
    outcome.map(|reason| joiner.run.into_iter().for_each(|(run, _)| run.finish(reason)))
}

impl Joiner {
    async fn serve(
        &mut self,
        role: Role,
        mut heard: mpsc::Receiver<Heard>,
        mut requests: mpsc::Receiver<Request>,
    ) -> Result<EndReason, LiveError> {
        self.send(Message::Join {
            role,
            game: self.options.games.id(),
            machine: self.options.hardware.machine(),
        });
        let mut looks = tokio::time::interval(LOOK_EVERY);
        looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut last_look = self.clock.now();
        loop {
            let step = tokio::select! {
                Some(request) = requests.recv() => self.obey(request),
                Some(heard) = heard.recv() => self.hear(heard),
                Some(Ok((stream, keys))) = self.redial.join_next() => { self.connect(stream, keys); ControlFlow::Continue(()) }
                Some(Ok((stream, keys))) = self.second_call.join_next() => {
                    self.stream = Sockets::stream(stream, keys);
                    self.ping();
                    ControlFlow::Continue(())
                }
                _ = looks.tick() => {
                    // While this process was not running, the host was not silent.
                    if self.clock.now() - std::mem::replace(&mut last_look, self.clock.now()) > Span::secs(1) {
                        self.last_heard = last_look;
                    }
                    self.look()
                }
            };
            if let ControlFlow::Break(outcome) = step {
                return outcome;
            }
        }
    }

    fn send(&self, message: Message) {
        self.connection.as_ref().inspect(|connection| connection.send(message));
    }

    fn connect(&mut self, stream: TcpStream, keys: Keys) {
        let spool = Arc::clone(&self.shared.spool);
        self.connection = Some(Connection::open(stream, keys.stream, self.clock, spool, self.inbox.clone()));
        self.last_heard = self.clock.now();
        if self.run.is_some() {
            self.shared.notify("The connection to the host has been made again.".into());
            self.send(Message::Have(self.shared.spool.have()));
            self.said_stop.inspect(|&reason| self.send(Message::Stop(reason)));
        }
    }

    fn ping(&mut self) {
        self.last_ping = self.clock.now();
        self.send(Message::Ping { sent: self.last_ping });
    }

    fn say_stop(&mut self, reason: EndReason) {
        if self.said_stop.is_none() {
            self.said_stop = Some(reason);
            self.send(Message::Stop(reason));
        }
    }

    fn fail(&self, problem: &str) -> Outcome {
        ControlFlow::Break(Err(LiveError::new(format!("cannot join {}: {problem}", self.host))))
    }

    fn obey(&mut self, request: Request) -> Outcome {
        let Some((run, _)) = &mut self.run else {
            return match request {
                Request::Stop => ControlFlow::Break(Err(LiveError::new("stopped before the run began"))),
                _ => ControlFlow::Continue(()),
            };
        };
        match request {
            Request::Stop => {
                let reason = run.ended().unwrap_or(EndReason::Stopped);
                if self.me.is_none() || std::mem::replace(&mut self.stopping, true) {
                    return ControlFlow::Break(Ok(reason));
                }
                run.order(Order::Stop(reason));
                self.say_stop(reason);
            }
            Request::Change(change) if self.me.is_none() => self.send(Message::Request(change)),
            Request::Change(change) => run.order(Order::Change(change)),
            Request::Command(at, bytes) => run.order(Order::Command(at, bytes)),
        }
        ControlFlow::Continue(())
    }

    fn hear(&mut self, Heard { connection, at, message }: Heard) -> Outcome {
        if self.connection.as_ref().is_none_or(|open| open.id != connection) {
            return ControlFlow::Continue(());
        }
        if message.is_ok() {
            self.last_heard = at;
        }
        match (message, &mut self.run) {
            (Err(cause), None) => {
                return self.fail(&format!(
                    "the connection ended before the run began ({cause}); start the host again"
                ));
            }
            (Err(_), Some(_)) => self.connection = None,
            (Ok(Message::Refuse(why)), None) => return self.fail(&why),
            (Ok(Message::Welcome { ticket, peer, protocol }), None) => {
                (self.ticket, self.me) = (ticket, peer);
                if peer.is_some() && protocol == Protocol::Classic {
                    self.second_call.spawn(dial::again(self.host, ticket | FOR_MESSAGES, self.keys.comeback));
                } else {
                    self.ping();
                }
            }
            (Ok(Message::Seats(seats)), None) => lock(&self.shared.status).stage = Stage::Waiting(seats),
            (Ok(Message::Pong { sent, arrived, answered }), _) => {
                let (there, back) = (at - sent, answered - arrived);
                self.take_sample(Sample {
                    ours: sent + there / 2,
                    hosts: arrived + back / 2,
                    round_trip: (there - back).max(Span(2)),
                });
            }
            (Ok(Message::Start { header, at }), None) => {
                if let Err(error) = self.start(*header, at) {
                    return self.fail(&error.to_string());
                }
            }
            (Ok(Message::Have(have)), _) => {
                self.connection
                    .as_ref()
                    .inspect(|connection| connection.feed_after(have, |peer| Some(peer) == self.me));
            }
            (Ok(Message::Events(batch)), Some((run, _))) => run.record(Input::Theirs(batch)),
            (Ok(Message::Stop(reason)), Some((run, _))) => {
                self.said_stop.get_or_insert(reason);
                run.order(Order::Stop(reason));
            }
            (Ok(Message::Done(reason)), Some(_)) => return ControlFlow::Break(Ok(reason)),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn best_sample(&self) -> Option<Sample> {
        self.samples.iter().copied().min_by_key(|sample| sample.round_trip)
    }

    fn take_sample(&mut self, sample: Sample) {
        if let Some((run, start)) = &self.run {
            self.me
                .map(|me| clock_event(&run.header, me, *start, sample))
                .into_iter()
                .for_each(|(time, kind)| run.record(Input::Own(time, kind)));
            return;
        }
        self.samples.push_back(sample);
        match self.samples.len() {
            ..FIRST_SAMPLES => self.ping(),
            FIRST_SAMPLES => {
                self.send(Message::Ready { round_trip: self.best_sample().unwrap_or(sample).round_trip })
            }
            count if count > 2 * FIRST_SAMPLES => _ = self.samples.pop_front(),
            _ => {}
        }
    }

    fn start(&mut self, header: Header, at: Time) -> Result<(), LiveError> {
        let fits = header.has_a_device_for_each_peer()
            && self.me.is_none_or(|me| me != HOST && me < header.devices.len());
        let best = self
            .best_sample()
            .filter(|_| fits)
            .ok_or(LiveError::new("its start makes no sense; install the same release on both"))?;
        let header = match self.me {
            Some(_) => header.with_games(&self.options.games).map_err(LiveError::new)?,
            None => header,
        };
        let start = Sample { ours: best.ours + (at - best.hosts), hosts: at, ..best };
        let (mut wiring, mut samples) = (None, Vec::new());
        if let Some(me) = self.me {
            let sockets = self.stream.take().map_or_else(|| self.datagram_sockets(), Ok)?;
            wiring = Some(Wiring { me, sockets });
            samples.push(clock_event(&header, me, start, best));
        }
        let run = Run::start(
            &self.shared,
            &mut self.options,
            header,
            self.clock.counting_from(start.ours),
            wiring,
            samples,
        )?;
        self.run = Some((run, start));
        self.send(Message::Have(self.shared.spool.have()));
        Ok(())
    }

    fn datagram_sockets(&self) -> Result<Sockets, LiveError> {
        let socket = sockets::toward(self.host)
            .map_err(|cause| LiveError::new(format!("no UDP socket: {cause}; check the firewall")))?;
        let mut keys = Box::<LinkKeys>::default();
        keys[HOST] = Some(self.keys.datagrams.clone());
        Ok(Sockets::Datagrams { socket, keys, host: Some(self.host) })
    }

    fn look(&mut self) -> Outcome {
        let silence = self.clock.now() - self.last_heard;
        // The first samples lead to `Ready`, so they wait for classic's connection.
        if self.ticket != 0 && self.second_call.is_empty() && self.clock.now() - self.last_ping >= PING_EVERY
        {
            self.ping();
        }
        let Some((run, _)) = &self.run else {
            return if silence > LOBBY_PATIENCE {
                self.fail("the host has gone silent; start it again")
            } else {
                ControlFlow::Continue(())
            };
        };
        let ended = run.ended();
        if silence > run.patience() && (ended.is_some() || self.me.is_none()) {
            let all_in = (0..run.header.devices.len()).all(|peer| run.has_finished(peer));
            return ControlFlow::Break(Ok(ended.filter(|_| all_in).unwrap_or(reason_after_silence(
                ended,
                self.connection.is_none(),
                self.stopping,
            ))));
        }
        let cuts = |event: &Incident| {
            event.span.is_some()
                && event.during().contains(&run.clock.now())
                && self.me.is_some_and(|me| event.disconnects(me) || event.disconnects(HOST))
        };
        if ended.is_none() && run.header.profile.events.iter().any(cuts) {
            self.connection = None;
        } else if self.connection.is_some() && silence < REDIAL_AFTER {
            self.redial.abort_all();
        } else if self.redial.is_empty() {
            self.redial.spawn(dial::again(self.host, self.ticket, self.keys.comeback));
        }
        self.connection.as_ref().inspect(|connection| connection.feed(|feed| feed.open = run.sends_events()));
        if let Some(reason) = ended {
            lock(&self.shared.status).stage = Stage::Ending;
            self.say_stop(reason);
        }
        ControlFlow::Continue(())
    }
}

/// A sample as an event: both times from the start of the run, and ours on this peer's own clock.
fn clock_event(header: &Header, me: PeerId, start: Sample, sample: Sample) -> (Time, Kind) {
    let own = header.profile.peers[me].skew.shown_at(Time::after_start(sample.ours - start.ours));
    (
        own,
        Kind::Clock {
            common_ns: Time::after_start(sample.hosts - start.hosts),
            round_trip_ns: sample.round_trip,
        },
    )
}
