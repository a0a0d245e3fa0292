//! A joiner's or watcher's side of a session: it pairs, compares clocks, runs, and collects the whole capture.

use super::connection::{Connection, Heard};
use super::dial::{self, Paired};
use super::invite::Invite;
use super::message::{Message, Role, Routine};
use super::ticket::{Purpose, Ticket};
use crate::formats::capture::Header;
use crate::formats::profile::Incident;
use crate::model::event::{EndReason, Kind};
use crate::model::units::{HOST, PeerId, Span, Time};
use crate::platform::{Clock, lock};
use crate::run::live::collector::Input;
use crate::run::live::error::{JoinProblem, LiveError};
use crate::run::live::keys::Keys;
use crate::run::live::options::Options;
use crate::run::live::realtime::rejoined::Rejoined;
use crate::run::live::realtime::tcp::GameStream;
use crate::run::live::realtime::timing::Order;
use crate::run::live::realtime::transport::{Sockets, Wiring};
use crate::run::live::realtime::udp::LinkKeys;
use crate::run::live::shared::{POLL_EVERY, Request, Shared};
use crate::run::live::sockets;
use crate::run::live::status::Stage;
use crate::run::live::telemetry::batch::Batch;
use crate::run::live::threads::{Prologue, Run, reason_after_silence};
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const PING_EVERY: Span = Span::millis(250);
/// How many times a joiner compares its clock with the host's before it tells the host that it is ready.
const FIRST_SAMPLES: usize = 8;
/// When the host has been silent for this long, a new connection is tried alongside the old one, since this device's
/// address may have changed.
const REDIAL_AFTER: Span = Span::secs(2);
/// A joiner gives up if the host is silent for this long before the run starts.
const LOBBY_TIMEOUT: Span = Span::secs(15);

/// If two of the joiner's periodic checks are further apart than this, the process must have been suspended, so the gap
/// does not count as silence from the host.
const SUSPENSION: Span = Span::secs(1);

/// The result of one step of the joiner's loop: go on, or end the session with the run's end reason or an error.
type Outcome = ControlFlow<Result<EndReason, LiveError>>;

/// Readings of this device's clock and the host's at the same moment, give or take half the round trip.
#[derive(Clone, Copy)]
struct Sample {
    ours: Time,
    hosts: Time,
    round_trip: Span,
}

/// The state of a joiner's or watcher's pairing thread.
struct Joiner {
    shared: Arc<Shared>,
    options: Options,
    host: SocketAddr,
    /// The keys from the first handshake, which stay in use for datagrams and for reconnecting.
    keys: Keys,
    clock: Clock,
    inbox: mpsc::Sender<Heard>,
    connection: Option<Connection>,
    /// The attempt to reconnect to the host, if one is in progress.
    redial: JoinSet<(TcpStream, Keys)>,
    /// The attempt to open a second TCP connection to the host, which carries the game's messages if the protocol runs
    /// over TCP.
    game_stream_call: JoinSet<(TcpStream, Keys)>,
    /// The TCP connection for the game's messages, once it is open. It is moved out of here when the run starts.
    stream: Option<GameStream>,
    /// What this device's peer recorded before it was started again, as the host has sent it so far.
    earlier: Vec<Batch>,
    /// The number by which the host knows this device, once the host has accepted it as a player or watcher.
    ticket: Option<Ticket>,
    /// The peer that this device plays. `None` for a watcher, and until the host has accepted this device.
    me: Option<PeerId>,
    last_heard: Time,
    last_ping: Time,
    /// The round trip of the last ping, kept until the next ping reports it to the host.
    last_round_trip: Option<Span>,
    /// The most recent comparisons with the host's clock from before the run. The one with the shortest round trip is
    /// used to convert the run's start time to this device's clock.
    samples: VecDeque<Sample>,
    /// The run once it has begun, and its start time on this device's clock and on the host's.
    run: Option<(Run, Sample)>,
    /// Why this device's part in the run ended, once it has told the host or the host has told it.
    said_stop: Option<EndReason>,
    /// Whether the user has asked to stop.
    stopping: bool,
}

/// Runs a joiner's or watcher's side of the session, from dialling the host until the run is over or has failed.
pub async fn join(
    shared: Arc<Shared>,
    options: Options,
    invite: Invite,
    mut requests: mpsc::Receiver<Request>,
) -> Result<(), LiveError> {
    let stopped = async { while !matches!(requests.recv().await, Some(Request::Stop) | None) {} };
    let Paired { address: host, stream, keys } = tokio::select! {
        paired = dial::pair(&invite, &shared) => paired?,
        () = stopped => return Err(LiveError::StoppedBeforeStart),
    };
    tracing::info!("Paired with {host}.");
    let (inbox, heard) = mpsc::channel(64);
    let clock = Clock::start();
    let mut joiner = Joiner {
        shared,
        options,
        host,
        keys: keys.clone(),
        clock,
        inbox,
        connection: None,
        redial: JoinSet::new(),
        game_stream_call: JoinSet::new(),
        stream: None,
        earlier: Vec::new(),
        ticket: None,
        me: None,
        last_heard: Time::ZERO,
        last_ping: Time::ZERO,
        last_round_trip: None,
        samples: VecDeque::new(),
        run: None,
        said_stop: None,
        stopping: false,
    };
    joiner.connect(stream, keys);
    let outcome = joiner.serve(invite.role, heard, requests).await;
    joiner.connection = None;
    // The host waits for the socket to close, and the aborted tasks only release it once the runtime polls them.
    tokio::task::yield_now().await;
    let reason = outcome?;
    if let Some((run, _)) = joiner.run {
        run.finish(reason);
    }
    Ok(())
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
        let mut polls = tokio::time::interval(POLL_EVERY);
        polls.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut last_poll = self.clock.now();
        loop {
            let step = tokio::select! {
                Some(request) = requests.recv() => self.handle_request(request),
                Some(heard) = heard.recv() => self.handle_message(heard),
                Some(Ok((stream, keys))) = self.redial.join_next() => {
                    self.connect(stream, keys);
                    ControlFlow::Continue(())
                }
                Some(Ok((stream, keys))) = self.game_stream_call.join_next() => {
                    self.stream = GameStream::new(stream, keys);
                    self.ping();
                    ControlFlow::Continue(())
                }
                _ = polls.tick() => {
                    let now = self.clock.now();
                    if now - last_poll > SUSPENSION {
                        self.last_heard = now;
                    }
                    last_poll = now;
                    self.poll()
                }
            };
            if let ControlFlow::Break(outcome) = step {
                return outcome;
            }
        }
    }

    fn send(&self, message: Message) {
        if let Some(connection) = &self.connection {
            connection.send(message);
        }
    }

    /// Makes `stream` the connection to the host. During a run, it repeats the messages that may have been lost with
    /// the old one.
    fn connect(&mut self, stream: TcpStream, keys: Keys) {
        let shared = Arc::clone(&self.shared);
        self.connection = Some(Connection::open(stream, keys.stream, self.clock, shared, self.inbox.clone()));
        self.last_heard = self.clock.now();
        if self.run.is_some() {
            self.shared.notify("The connection to the host has been made again.".into());
            self.send(Message::Have(self.shared.spool.have()));
            if let Some(reason) = self.said_stop {
                self.send(Message::Stop(reason));
            }
        }
    }

    fn ping(&mut self) {
        self.last_ping = self.clock.now();
        let last_round_trip = self.last_round_trip.take();
        self.send(Message::Routine(Routine::Ping { sent: self.last_ping, last_round_trip }));
    }

    /// Tells the host that this device's part in the run is over, unless either side has said so already.
    fn say_stop(&mut self, reason: EndReason) {
        if self.said_stop.is_none() {
            self.said_stop = Some(reason);
            self.send(Message::Stop(reason));
        }
    }

    fn fail(&self, problem: JoinProblem) -> Outcome {
        ControlFlow::Break(Err(LiveError::CannotJoin { host: self.host, problem }))
    }

    fn handle_request(&mut self, request: Request) -> Outcome {
        let Some((run, _)) = &mut self.run else {
            return match request {
                Request::Stop => ControlFlow::Break(Err(LiveError::StoppedBeforeStart)),
                _ => ControlFlow::Continue(()),
            };
        };
        match request {
            Request::Stop => {
                let reason = run.ended().unwrap_or(EndReason::Stopped);
                // A watcher leaves at once, and so does a player that is asked to stop a second time.
                if self.me.is_none() || self.stopping {
                    return ControlFlow::Break(Ok(reason));
                }
                self.stopping = true;
                run.order(Order::Stop(reason));
                self.say_stop(reason);
            }
            Request::Change(change) if self.me.is_none() => self.send(Message::Request(change)),
            Request::Change(change) => run.order(Order::Change(change)),
            Request::Mark(ago, note) if self.me.is_none() => self.send(Message::Mark { ago, note }),
            Request::Mark(ago, note) => run.mark(ago, note),
            Request::Command(at, bytes) => run.order(Order::Command(at, bytes)),
        }
        ControlFlow::Continue(())
    }

    fn handle_message(&mut self, Heard { connection, at, message }: Heard) -> Outcome {
        if self.connection.as_ref().is_none_or(|open| open.id != connection) {
            return ControlFlow::Continue(());
        }
        if message.is_ok() {
            self.last_heard = at;
        }
        match (message, &mut self.run) {
            (Err(cause), None) => {
                return self.fail(JoinProblem::ConnectionEnded { cause: cause.to_string() });
            }
            (Err(cause), Some(_)) => {
                tracing::info!("The connection to the host has ended: {cause}.");
                self.connection = None;
            }
            (Ok(Message::Refuse(why)), None) => return self.fail(JoinProblem::Refused(why)),
            (Ok(Message::Welcome { ticket, peer, over_tcp }), None) => {
                self.ticket = Some(ticket);
                self.me = peer;
                if self.options.takes_no_live_copies(peer) {
                    self.send(Message::NoLiveCopies);
                }
                if peer.is_some() && over_tcp {
                    self.game_stream_call.spawn(dial::retry_until_connected(
                        self.host,
                        Purpose::GameStream(ticket),
                        self.keys.reconnect_secret,
                    ));
                } else {
                    self.ping();
                }
            }
            (Ok(Message::Seats(seats)), None) => lock(&self.shared.status).stage = Stage::Waiting(seats),
            (Ok(Message::Routine(Routine::Pong { sent, arrived, answered })), _) => {
                let elapsed = at - sent;
                let held_by_host = answered - arrived;
                self.last_round_trip = Some(elapsed);
                self.take_sample(Sample {
                    ours: sent + elapsed / 2,
                    hosts: arrived + held_by_host / 2,
                    // Half of this is the sample's uncertainty, and zero would claim an exact clock.
                    round_trip: (elapsed - held_by_host).max(Span(2)),
                });
            }
            (Ok(Message::Start { header, at, rejoins }), None) => {
                if let Err(problem) = self.start(*header, at, rejoins) {
                    return self.fail(problem);
                }
            }
            (Ok(Message::Have(have)), _) => {
                if let Some(connection) = &self.connection {
                    connection.feed_after(have, |peer| Some(peer) == self.me);
                }
            }
            (Ok(Message::Routine(Routine::Events { flight, .. })), Some((run, _))) => {
                run.record(Input::Theirs { flight, from: None })
            }
            (Ok(Message::Routine(Routine::Events { flight, .. })), None) => match flight.batches() {
                Some(batches) => self.earlier.extend(batches),
                None => return self.fail(JoinProblem::BadStart),
            },
            (Ok(Message::Split(tick)), Some(_)) => {
                let _ = self.shared.split.set(tick);
            }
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

    /// Handles one comparison of this device's clock with the host's. During the run, a player records it as an event.
    /// Before the run, samples are collected, and the host is told that this device is ready once there are enough.
    fn take_sample(&mut self, sample: Sample) {
        if let Some((run, start)) = &self.run {
            if let Some(me) = self.me {
                let (time, kind) = clock_event(&run.header, me, *start, sample);
                run.record(Input::Own(time, kind));
            }
            return;
        }
        self.samples.push_back(sample);
        match self.samples.len() {
            ..FIRST_SAMPLES => self.ping(),
            FIRST_SAMPLES => {
                self.send(Message::Ready { round_trip: self.best_sample().unwrap_or(sample).round_trip })
            }
            count if count > 2 * FIRST_SAMPLES => {
                self.samples.pop_front();
            }
            _ => {}
        }
    }

    /// Starts the run's threads, for a run that begins when the host's clock shows `at`.
    fn start(&mut self, header: Header, at: Time, rejoins: bool) -> Result<(), JoinProblem> {
        let fits =
            header.is_consistent() && self.me.is_none_or(|me| me != HOST && me.0 < header.devices.len());
        if !fits {
            return Err(JoinProblem::BadStart);
        }
        let best = self.best_sample().ok_or(JoinProblem::BadStart)?;
        let header = match self.me {
            Some(_) => header
                .with_games(&self.options.games)
                .map_err(|error| JoinProblem::WrongGame(error.to_string()))?,
            None => header,
        };
        let start = Sample { ours: best.ours + (at - best.hosts), hosts: at, ..best };
        let mut wiring = None;
        let mut prologue = Prologue::default();
        if let Some(me) = self.me {
            let sockets = match self.stream.take() {
                Some(stream) => Sockets::Streams(vec![(HOST, stream)]),
                None => self.datagram_sockets()?,
            };
            let mut rejoined = None;
            if let Some(ticket) = self.ticket.filter(|_| rejoins) {
                prologue.earlier = self.earlier.drain(..).filter(|batch| batch.peer == me).collect();
                let record =
                    Rejoined::after(&prologue.earlier, header.devices.len(), ticket.first_packet_number());
                rejoined = Some(record.ok_or(JoinProblem::BadStart)?);
            }
            wiring = Some(Wiring { me, sockets, rejoined });
            prologue.samples.push(clock_event(&header, me, start, best));
        }
        let run = Run::start(
            &self.shared,
            &mut self.options,
            header,
            self.clock.counting_from(start.ours),
            wiring,
            prologue,
        )
        .map_err(|error| JoinProblem::CannotStart(Box::new(error)))?;
        self.run = Some((run, start));
        self.send(Message::Have(self.shared.spool.have()));
        Ok(())
    }

    fn datagram_sockets(&self) -> Result<Sockets, JoinProblem> {
        let socket = sockets::toward(self.host)
            .map_err(|cause| JoinProblem::NoUdpSocket { cause: cause.to_string() })?;
        let mut keys = Box::<LinkKeys>::default();
        keys[HOST] = Some(self.keys.datagrams.clone());
        Ok(Sockets::Datagrams { socket, keys, host: Some(self.host) })
    }

    /// Whether the profile scripts a disconnection of this peer or of the host, and that disconnection is in force now.
    fn is_disconnected_by_profile(&self, run: &Run) -> bool {
        run.header.profile.events.iter().any(|event: &Incident| {
            event.span.is_some()
                && event.during().contains(&run.clock.now())
                && self.me.is_some_and(|me| event.disconnects(me) || event.disconnects(HOST))
        })
    }

    /// Does the periodic work: pings the host, checks the timeouts, and reconnects if need be.
    fn poll(&mut self) -> Outcome {
        let silence = self.clock.now() - self.last_heard;
        // The first pings lead to `Ready`, so none is sent while the game's own TCP connection is still being made.
        if self.ticket.is_some()
            && self.game_stream_call.is_empty()
            && self.clock.now() - self.last_ping >= PING_EVERY
        {
            self.ping();
        }
        let Some((run, _)) = &self.run else {
            return if silence > LOBBY_TIMEOUT {
                self.fail(JoinProblem::HostSilent)
            } else {
                ControlFlow::Continue(())
            };
        };
        run.report_socket_errors();
        let ended = run.ended();
        if silence > run.silence_timeout() && (ended.is_some() || self.me.is_none()) {
            let all_finished = PeerId::all(run.header.devices.len()).all(|peer| run.has_finished(peer));
            let reason = match ended {
                Some(reason) if all_finished => reason,
                _ => reason_after_silence(ended, self.connection.is_none(), self.stopping),
            };
            return ControlFlow::Break(Ok(reason));
        }
        if ended.is_none() && self.is_disconnected_by_profile(run) {
            self.connection = None;
        } else if self.connection.is_some() && silence < REDIAL_AFTER {
            self.redial.abort_all();
        } else if self.redial.is_empty()
            && let Some(ticket) = self.ticket
        {
            self.redial.spawn(dial::retry_until_connected(
                self.host,
                Purpose::Reconnect(ticket),
                self.keys.reconnect_secret,
            ));
        }
        if let Some(connection) = &self.connection {
            connection.feed(|feed| {
                feed.flow = run.flow();
                feed.is_during_run = ended.is_none();
            });
        }
        if let Some(reason) = ended {
            lock(&self.shared.status).stage = Stage::Ending;
            self.say_stop(reason);
        }
        ControlFlow::Continue(())
    }
}

/// Turns `sample`, a comparison of this device's clock with the host's, into an event of the peer `me`. Both clocks'
/// readings are counted from `start`, the start of the run. The event's own timestamp also includes the clock skew that
/// the profile emulates for this peer.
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
