//! The host's side of a session: it seats the joiners, starts the run, passes events on, and ends the run.

use super::code::Code;
use super::connection::{Connection, Heard};
use super::guests::{self, Guest, Place, Refusal, Rejoining};
use super::handshake::Gate;
use super::listener::{Caller, answer_calls};
use super::message::{Message, Role, Routine};
use super::rejoin;
use super::supply::{feed, is_still_reading, send_start, tell_to_stop};
use super::ticket::{Purpose, Ticket};
use crate::formats::capture::{Header, Source};
use crate::formats::profile::Profile;
use crate::model::event::{EndReason, Kind};
use crate::model::units::text::shortened;
use crate::model::units::{HOST, PeerId, Span, Time};
use crate::platform::{Clock, lock};
use crate::run::live::collector::Input;
use crate::run::live::error::LiveError;
use crate::run::live::keys::Keys;
use crate::run::live::options::Options;
use crate::run::live::realtime::tcp::GameStream;
use crate::run::live::realtime::timing::Order;
use crate::run::live::realtime::transport::{Sockets, Wiring};
use crate::run::live::realtime::udp::LinkKeys;
use crate::run::live::shared::{MAX_NOTE_CHARS, POLL_EVERY, Request, Shared};
use crate::run::live::status::Stage;
use crate::run::live::threads::{Prologue, Run, SHORT_SILENCE_TIMEOUT, reason_after_silence};
use std::net::{TcpListener, UdpSocket};
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio::sync::mpsc;

/// The host drops a paired device that is silent for this long before the run starts.
const LOBBY_TIMEOUT: Span = Span::secs(10);
/// The most paired devices that the host keeps which are neither players nor watchers, because they were refused or
/// have not asked to be either.
const MAX_PLACELESS: usize = 32;
/// How far in the future the host sets the start of the run, in addition to twice the slowest player's round trip. In
/// this time every joiner starts its threads and tells the host its UDP address.
const START_LEAD: Span = Span::millis(250);

/// If two of the host's periodic checks are further apart than this, the process must have been suspended, so the gap
/// does not count as silence from the other devices.
const SUSPENSION: Span = Span::secs(1);

/// The result of one step of the host's loop: go on, or end the session with the run's end reason or an error.
type Outcome = ControlFlow<Result<EndReason, LiveError>>;

/// The state of the host's pairing thread.
pub struct Host {
    shared: Arc<Shared>,
    options: Options,
    profile: Profile,
    /// How long to wait for every peer to join. `None` waits for ever.
    wait: Option<Span>,
    gate: Arc<Gate>,
    /// The socket for the game's datagrams. It is moved out of here when the run starts.
    udp: Option<UdpSocket>,
    clock: Clock,
    guests: Vec<Guest>,
    tickets_issued: u64,
    /// The run once it has begun, and its start time on `clock`.
    run: Option<(Run, Time)>,
    /// Why the run ended, if a guest went silent at the end. It overrides the reason that the host's own peer gave.
    reason: Option<EndReason>,
    /// Whether the user has asked to stop.
    stopping: bool,
    /// When the host first knew that the run was over: every peer's last event had arrived, or the host's own part
    /// had broken off, as after a panic. The wait for guests to finish reading is timed from here.
    done_at: Option<Time>,
}

impl Host {
    pub fn new(
        shared: Arc<Shared>,
        options: Options,
        profile: Profile,
        code: Code,
        wait: Option<Span>,
        udp: UdpSocket,
    ) -> Self {
        Self {
            shared,
            options,
            profile,
            wait,
            gate: Arc::new(Gate::new(code)),
            udp: Some(udp),
            clock: Clock::start(),
            guests: Vec::new(),
            tickets_issued: 0,
            run: None,
            reason: None,
            stopping: false,
            done_at: None,
        }
    }

    /// Runs the host's side of the session, from waiting for joiners until the run is over or has failed.
    pub async fn serve(
        mut self,
        listener: TcpListener,
        mut requests: mpsc::Receiver<Request>,
    ) -> Result<(), LiveError> {
        let listener = tokio::net::TcpListener::from_std(listener)
            .map_err(|cause| LiveError::CannotListen { cause: cause.to_string() })?;
        let (admitted, mut callers) = mpsc::channel(16);
        let (inbox, mut heard) = mpsc::channel(64);
        tokio::spawn(answer_calls(listener, Arc::clone(&self.gate), Arc::clone(&self.shared), admitted));
        self.show_seats();
        let mut polls = tokio::time::interval(POLL_EVERY);
        polls.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut last_poll = self.clock.now();
        let outcome = loop {
            let step = tokio::select! {
                Some(request) = requests.recv() => self.handle_request(request),
                Some(caller) = callers.recv() => {
                    self.admit(caller, inbox.clone());
                    ControlFlow::Continue(())
                }
                Some(heard) = heard.recv() => {
                    self.handle_message(heard);
                    ControlFlow::Continue(())
                }
                _ = polls.tick() => {
                    let now = self.clock.now();
                    if now - last_poll > SUSPENSION {
                        for guest in &mut self.guests {
                            guest.last_heard = now;
                        }
                    }
                    last_poll = now;
                    if self.run.is_some() { self.poll_run() } else { self.poll_lobby() }
                }
            };
            if let ControlFlow::Break(outcome) = step {
                break outcome;
            }
        };
        match (&outcome, self.run.take()) {
            (Ok(reason), Some((run, _))) => run.finish(*reason),
            (Err(error), _) if !self.guests.is_empty() => {
                for guest in &self.guests {
                    guest.send(Message::Refuse(format!("it gave up: {error}")));
                }
                // Give the connections time to send that message before they are dropped.
                tokio::time::sleep(POLL_EVERY * 2).await;
            }
            _ => {}
        }
        outcome.map(drop)
    }

    fn handle_request(&mut self, request: Request) -> Outcome {
        match (request, &mut self.run) {
            (Request::Stop, None) => {
                return ControlFlow::Break(Err(LiveError::StoppedBeforeStart));
            }
            (Request::Stop, Some((run, _))) if self.stopping => {
                return ControlFlow::Break(Ok(run.ended().unwrap_or(EndReason::Stopped)));
            }
            (Request::Stop, Some((run, _))) => {
                self.stopping = true;
                let reason = run.ended().unwrap_or(EndReason::Stopped);
                run.order(Order::Stop(reason));
                for guest in &mut self.guests {
                    tell_to_stop(guest, reason);
                }
            }
            (Request::Command(at, bytes), Some((run, _))) => run.order(Order::Command(at, bytes)),
            (Request::Change(change), Some((run, _))) => run.order(Order::Change(change)),
            (Request::Mark(ago, note), Some((run, _))) => run.mark(ago, note),
            (_, None) => {}
        }
        ControlFlow::Continue(())
    }

    /// Takes over a connection whose handshake has succeeded: as a newly paired device, as a known device's replacement
    /// connection, or as a known device's connection for the game's messages.
    fn admit(&mut self, Caller { stream, purpose, keys }: Caller, inbox: mpsc::Sender<Heard>) {
        let open = |stream| {
            Connection::open(stream, keys.stream.clone(), self.clock, Arc::clone(&self.shared), inbox)
        };
        match purpose {
            Purpose::Pair => {
                let connection = open(stream);
                self.add_guest(connection, keys);
            }
            Purpose::Reconnect(ticket) => {
                let connection = open(stream);
                self.reconnect_guest(ticket, connection);
            }
            Purpose::GameStream(ticket) => {
                if let Some(guest) = self.guests.iter_mut().find(|guest| guest.ticket == ticket) {
                    guest.stream = GameStream::new(stream, keys);
                }
            }
        }
    }

    /// Adds a device that has just paired to the guests, under a new identifying number (its ticket). If too many
    /// guests are neither players nor watchers, drops the oldest of those.
    fn add_guest(&mut self, connection: Connection, keys: Keys) {
        let placeless: Vec<_> =
            self.guests.iter().filter(|guest| !guest.has_place()).map(|guest| guest.ticket).collect();
        if placeless.len() >= MAX_PLACELESS {
            self.keep_guests(|guest| guest.ticket != placeless[0]);
        }
        self.tickets_issued += 1;
        let ticket = Ticket(self.tickets_issued);
        tracing::info!("A device has given the right code, and is device {ticket}.");
        self.guests.push(Guest::new(ticket, keys, connection, self.clock.now()));
    }

    /// Replaces a guest's connection, and repeats the messages that may have been lost with the old one.
    fn reconnect_guest(&mut self, ticket: Ticket, connection: Connection) {
        let Some(guest) = self.guests.iter_mut().find(|guest| guest.ticket == ticket) else { return };
        tracing::info!("Device {ticket} has connected again.");
        connection.send(Message::Have(self.shared.spool.have()));
        if let Some(reason) = guest.stopped {
            connection.send(Message::Stop(reason));
        }
        guest.connection = Some(connection);
        guest.last_heard = self.clock.now();
        guest.knows_of_split = false;
    }

    fn handle_message(&mut self, Heard { connection, at, message }: Heard) {
        let is_speaker = |guest: &Guest| guest.connection.as_ref().is_some_and(|open| open.id == connection);
        let Some(index) = self.guests.iter().position(is_speaker) else { return };
        let guest = &mut self.guests[index];
        let message = match message {
            Ok(message) => message,
            Err(cause) => {
                tracing::info!("The connection to device {} has ended: {cause}.", guest.ticket);
                guest.connection = None;
                return;
            }
        };
        guest.last_heard = at;
        let peer = guest.peer();
        let has_place = guest.has_place();
        match (message, &mut self.run) {
            (Message::Routine(Routine::Ping { sent, .. }), _) => {
                guest.send(Message::Routine(Routine::Pong { sent, arrived: at, answered: self.clock.now() }))
            }
            (Message::NoLiveCopies, _) => guest.takes_live_copies = false,
            (Message::Join { role: Role::Play(name), game, machine }, Some((run, _))) if !has_place => {
                let place = rejoin::find_seat(run, &self.guests, (name.as_deref(), &game, machine), at);
                self.seat_again(index, place);
            }
            (Message::Join { role, game, machine }, _) if !has_place => {
                let place = guests::find_place(&self.profile, &self.guests, &role, &game, machine);
                self.seat(index, place);
            }
            (Message::Ready { round_trip }, run) if has_place && !guest.is_ready() => {
                guest.round_trip = Some(round_trip.clamp(Span::ZERO, Span::secs(5)));
                if let Some((run, at)) = run.as_ref().filter(|_| guest.rejoining.is_none()) {
                    send_start(guest, run, *at, false);
                }
            }
            (Message::Have(have), _) if has_place => {
                if let Some(connection) = &guest.connection {
                    connection.feed_after(have, |other| Some(other) != peer);
                }
            }
            (Message::Routine(Routine::Events { flight, .. }), Some((run, _))) if peer.is_some() => {
                run.record(Input::Theirs { flight, from: peer })
            }
            (Message::Request(change), Some((run, _))) if has_place && change.is_within_limits() => {
                run.order(Order::Change(change))
            }
            (Message::Mark { ago, note }, Some((run, _))) if has_place => {
                run.mark(ago, format!("from a watcher: {}", shortened(&note, MAX_NOTE_CHARS)))
            }
            (Message::Stop(reason), Some((run, _))) => {
                guest.stopped.get_or_insert(reason);
                if let Some(peer) = peer
                    && reason != EndReason::Duration
                {
                    run.order(Order::Departure(peer, reason));
                }
            }
            _ => {}
        }
    }

    /// Accepts the guest at `index` as the player or watcher that `place` names, or refuses it if `place` is an error.
    /// Tells both the guest and the user.
    fn seat(&mut self, index: usize, place: Result<Place, Refusal>) {
        let guest = &mut self.guests[index];
        match place {
            Ok(place) => {
                guest.place = place;
                self.gate.allow_reconnect(guest.ticket, &guest.keys);
                guest.send(Message::Welcome {
                    ticket: guest.ticket,
                    peer: guest.peer(),
                    over_tcp: self.profile.settings.uses_a_connection(),
                });
                self.shared.notify(match guest.peer() {
                    Some(peer) if self.run.is_some() => {
                        format!("{} is rejoining.", self.profile.peers[peer].name)
                    }
                    Some(peer) => format!("{} has joined.", self.profile.peers[peer].name),
                    None => "A device is watching.".into(),
                });
                self.show_seats();
            }
            Err(why) => {
                self.shared.notify(format!("Refused a device: {why}."));
                guest.send(Message::Refuse(why.to_string()));
            }
        }
    }

    /// Does the same as `seat` for a player that comes after the start, and drops the device that had its seat.
    fn seat_again(&mut self, index: usize, place: Result<Place, Refusal>) {
        self.seat(index, place);
        let guest = &mut self.guests[index];
        if let Some(peer) = guest.peer() {
            let ticket = guest.ticket;
            guest.rejoining = Some(Rejoining::Preparing);
            self.keep_guests(|other| other.ticket == ticket || other.peer() != Some(peer));
        }
    }

    /// Tells every guest and the user interface which of the profile's peers have a device to play them. Does nothing
    /// once the run has begun.
    fn show_seats(&self) {
        if self.run.is_none() {
            let seats = guests::seats(&self.profile, &self.guests);
            for guest in &self.guests {
                guest.send(Message::Seats(seats.clone()));
            }
            lock(&self.shared.status).stage = Stage::Waiting(seats);
        }
    }

    /// Drops the guests for which `keep` returns false, and returns whether any were dropped.
    fn keep_guests(&mut self, keep: impl Fn(&Guest) -> bool) -> bool {
        let before = self.guests.len();
        for guest in self.guests.extract_if(.., |guest| !keep(guest)) {
            self.gate.forget(guest.ticket);
        }
        self.guests.len() < before
    }

    /// Does the periodic work before the run. Drops guests that have disconnected or gone silent. Then starts the run
    /// if every peer is ready, or fails if the time allowed for joining has run out.
    fn poll_lobby(&mut self) -> Outcome {
        let now = self.clock.now();
        if self.keep_guests(|guest| guest.connection.is_some() && now - guest.last_heard < LOBBY_TIMEOUT) {
            tracing::info!("A device has hung up or gone silent before the start, and has lost its place.");
            self.show_seats();
        }
        let is_ready = |peer: PeerId| {
            self.guests.iter().any(|guest| guest.peer() == Some(peer) && guest.can_play(&self.profile))
        };
        let missing: Vec<_> =
            PeerId::joiners(self.profile.peers.len()).filter(|&peer| !is_ready(peer)).collect();
        if missing.is_empty() {
            return match self.start() {
                Ok(()) => ControlFlow::Continue(()),
                Err(error) => ControlFlow::Break(Err(error)),
            };
        }
        let Some(wait) = self.wait.filter(|&wait| now.since_start() >= wait) else {
            return ControlFlow::Continue(());
        };
        let missing_peers = missing.iter().map(|&peer| self.profile.peers[peer].name.clone()).collect();
        ControlFlow::Break(Err(LiveError::NobodyJoined { wait, missing_peers }))
    }

    /// Sets the start time, starts the run's threads, and tells every guest that is ready.
    fn start(&mut self) -> Result<(), LiveError> {
        let mut devices = vec![
            self.options.hardware.machine().playing(&self.profile.peers[HOST]);
            self.profile.peers.len()
        ];
        let mut keys = LinkKeys::default();
        let mut longest_round_trip = Span::ZERO;
        for guest in &self.guests {
            if let Place::Player(peer, machine) = &guest.place {
                devices[*peer] = machine.playing(&self.profile.peers[*peer]);
                keys[*peer] = Some(guest.keys.datagrams.clone());
                longest_round_trip = longest_round_trip.max(guest.round_trip.unwrap_or_default());
            }
        }
        let header = Header::new(Source::Measured, self.profile.clone(), devices);
        let at = self.clock.now() + longest_round_trip * 2 + START_LEAD;
        let sockets = if self.profile.settings.uses_a_connection() {
            let streams = self.guests.iter_mut().filter_map(|guest| guest.peer().zip(guest.stream.take()));
            Some(Sockets::Streams(streams.collect()))
        } else {
            self.udp.take().map(|socket| Sockets::Datagrams { socket, keys: Box::new(keys), host: None })
        };
        let wiring = sockets.map(|sockets| Wiring { me: HOST, sockets, rejoined: None });
        // The host's clock is the common clock, so one exact sample is enough.
        let origin = vec![(Time::ZERO, Kind::Clock { common_ns: Time::ZERO, round_trip_ns: Span::ZERO })];
        let run = Run::start(
            &self.shared,
            &mut self.options,
            header,
            self.clock.counting_from(at),
            wiring,
            Prologue { samples: origin, ..Prologue::default() },
        )?;
        for guest in self.guests.iter().filter(|guest| guest.is_ready()) {
            send_start(guest, &run, at, false);
        }
        self.run = Some((run, at));
        Ok(())
    }

    /// Does the periodic work during the run. Tells guests to stop once their part in it is over, and updates which
    /// events each is sent. Ends the session once the run is over and no guest is still receiving events.
    fn poll_run(&mut self) -> Outcome {
        let Some((run, began)) = &mut self.run else { return ControlFlow::Continue(()) };
        for guest in &mut self.guests {
            if let Err(why) = rejoin::advance(guest, run, *began) {
                self.shared.notify(format!("Refused a device: {why}."));
                guest.send(Message::Refuse(why.to_string()));
            }
        }
        run.report_socket_errors();
        let now = self.clock.now();
        let ended = run.ended();
        let silence_timeout = run.silence_timeout();
        for guest in &mut self.guests {
            let has_left = guest.peer().is_some_and(|peer| run.has_left(peer));
            let stop_reason = if has_left { Some(EndReason::Timeout) } else { ended };
            let Some(stop_reason) = stop_reason else { continue };
            if guest.is_ready() {
                tell_to_stop(guest, stop_reason);
            }
            // This guest's part is over. Wait for its last events, but not for ever.
            let Some(peer) = guest.peer() else { continue };
            // A client whose seat is being kept has been killed if its connection has closed.
            let was_killed =
                guest.connection.is_none() && self.profile.settings.protocol.description().allows_rejoining;
            let timeout = if has_left || was_killed { SHORT_SILENCE_TIMEOUT } else { silence_timeout };
            if !guest.given_up && !run.has_finished(peer) && now - guest.last_heard > timeout {
                tracing::info!("Device {} is silent, so its last events are given up.", guest.ticket);
                guest.given_up = true;
                run.record(Input::GiveUp(peer));
                if !has_left && self.reason.is_none() {
                    self.reason =
                        Some(reason_after_silence(ended, guest.connection.is_none(), self.stopping));
                }
            }
        }
        let all_finished = PeerId::all(self.profile.peers.len()).all(|peer| run.has_finished(peer));
        let done = self.reason.or(ended).filter(|&reason| all_finished || reason == EndReason::Torn);
        for guest in &mut self.guests {
            feed(guest, run, done);
        }
        if ended.is_some() {
            lock(&self.shared.status).stage = Stage::Ending;
        }
        if let Some(reason) = done {
            let done_for = now - *self.done_at.get_or_insert(now);
            if !self.guests.iter().any(|guest| is_still_reading(guest, now, done_for)) {
                return ControlFlow::Break(Ok(reason));
            }
        }
        self.keep_guests(|guest| {
            guest.peer().is_some() || guest.connection.is_some() || now - guest.last_heard < silence_timeout
        });
        ControlFlow::Continue(())
    }
}
