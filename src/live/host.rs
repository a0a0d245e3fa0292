//! The host's side of a session: seat the joiners, start the run, pass events on, and end it.

use super::connection::{Connection, Heard};
use super::door::{Caller, answer_calls};
use super::guests::{self, Guest, Place};
use super::handshake::{FOR_MESSAGES, Gate};
use super::message::Message;
use super::recorder::Input;
use super::run::{Run, SHORT_PATIENCE, reason_after_silence};
use super::timing::Order;
use super::transport::{Sockets, Wiring};
use super::udp::LinkKeys;
use super::{Code, LOOK_EVERY, LiveError, Options, Request, Shared, Stage, lock};
use crate::capture::{Header, Source};
use crate::event::{EndReason, Kind};
use crate::platform::Clock;
use crate::profile::Profile;
use crate::settings::Protocol;
use crate::units::{HOST, PeerId, Span, Time};
use std::net::{TcpListener, UdpSocket};
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio::sync::mpsc;

/// A device that is this silent before the start loses its place.
const LOBBY_PATIENCE: Span = Span::secs(10);
/// Devices that know the code, and have been refused or have not asked for a place.
const MAX_PLACELESS: usize = 32;
/// On top of the round trips: time for every joiner to make its threads and to say where it is.
const START_LEAD: Span = Span::millis(250);

type Outcome = ControlFlow<Result<EndReason, LiveError>>;

pub struct Host {
    shared: Arc<Shared>,
    options: Options,
    profile: Profile,
    wait: Option<Span>,
    gate: Arc<Gate>,
    udp: Option<UdpSocket>,
    clock: Clock,
    guests: Vec<Guest>,
    tickets: u64,
    /// With its start on `clock`.
    run: Option<(Run, Time)>,
    /// How the run ended, if that is more than the host's own peer can know.
    reason: Option<EndReason>,
    stopping: bool,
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
        let (gate, clock, guests) = (Arc::new(Gate::new(code)), Clock::start(), Vec::new());
        Self {
            shared,
            options,
            profile,
            wait,
            gate,
            udp: Some(udp),
            clock,
            guests,
            tickets: 0,
            run: None,
            reason: None,
            stopping: false,
        }
    }

    pub async fn serve(
        mut self,
        listener: TcpListener,
        mut requests: mpsc::Receiver<Request>,
    ) -> Result<(), LiveError> {
        let listener = tokio::net::TcpListener::from_std(listener)
            .map_err(|cause| LiveError::new(format!("cannot listen: {cause}")))?;
        let ((admitted, mut callers), (inbox, mut heard)) = (mpsc::channel(16), mpsc::channel(64));
        tokio::spawn(answer_calls(listener, Arc::clone(&self.gate), Arc::clone(&self.shared), admitted));
        self.show_seats();
        let mut looks = tokio::time::interval(LOOK_EVERY);
        looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut last_look = self.clock.now();
        let outcome = loop {
            let step = tokio::select! {
                Some(request) = requests.recv() => self.obey(request),
                Some(caller) = callers.recv() => { self.admit(caller, inbox.clone()); ControlFlow::Continue(()) }
                Some(heard) = heard.recv() => { self.hear(heard); ControlFlow::Continue(()) }
                _ = looks.tick() => {
                    // While this process was not running, nobody was silent.
                    let away = self.clock.now() - std::mem::replace(&mut last_look, self.clock.now());
                    if away > Span::secs(1) {
                        self.guests.iter_mut().for_each(|guest| guest.last_heard = last_look);
                    }
                    if self.run.is_some() { self.look_at_run() } else { self.look_at_lobby() }
                }
            };
            if let ControlFlow::Break(outcome) = step {
                break outcome;
            }
        };
        match (&outcome, self.run.take()) {
            (Ok(reason), Some((run, _))) => run.finish(*reason),
            (Err(error), _) if !self.guests.is_empty() => {
                self.guests
                    .iter()
                    .for_each(|guest| guest.send(Message::Refuse(format!("it gave up: {error}"))));
                tokio::time::sleep(LOOK_EVERY * 2).await;
            }
            _ => {}
        }
        outcome.map(drop)
    }

    fn obey(&mut self, request: Request) -> Outcome {
        match (request, &mut self.run) {
            (Request::Stop, None) => {
                return ControlFlow::Break(Err(LiveError::new("stopped before the run began")));
            }
            (Request::Stop, Some((run, _))) if self.stopping => {
                return ControlFlow::Break(Ok(run.ended().unwrap_or(EndReason::Stopped)));
            }
            (Request::Stop, Some((run, _))) => {
                self.stopping = true;
                let reason = run.ended().unwrap_or(EndReason::Stopped);
                run.order(Order::Stop(reason));
                self.guests.iter_mut().for_each(|guest| tell_to_stop(guest, reason));
            }
            (Request::Command(at, bytes), Some((run, _))) => run.order(Order::Command(at, bytes)),
            (Request::Change(change), Some((run, _))) => run.order(Order::Change(change)),
            (_, None) => {}
        }
        ControlFlow::Continue(())
    }

    fn admit(&mut self, Caller { stream, ticket, keys }: Caller, inbox: mpsc::Sender<Heard>) {
        if ticket & FOR_MESSAGES != 0 {
            if let Some(guest) = self.guests.iter_mut().find(|guest| guest.ticket | FOR_MESSAGES == ticket) {
                guest.stream = Sockets::stream(stream, keys);
            }
            return;
        }
        let connection =
            Connection::open(stream, keys.stream.clone(), self.clock, Arc::clone(&self.shared.spool), inbox);
        if ticket == 0 {
            let mut placeless = self.guests.iter().filter(|guest| matches!(guest.place, Place::None));
            if let Some(oldest) =
                placeless.next().map(|guest| guest.ticket).filter(|_| placeless.count() + 1 >= MAX_PLACELESS)
            {
                self.keep_guests(|guest| guest.ticket != oldest);
            }
            self.tickets += 1;
            self.guests.push(Guest::new(self.tickets, keys, connection, self.clock.now()));
        } else if let Some(guest) = self.guests.iter_mut().find(|guest| guest.ticket == ticket) {
            connection.send(Message::Have(self.shared.spool.have()));
            guest.stopped.inspect(|&reason| connection.send(Message::Stop(reason)));
            (guest.connection, guest.last_heard) = (Some(connection), self.clock.now());
        }
    }

    fn hear(&mut self, Heard { connection, at, message }: Heard) {
        let is_speaker = |guest: &Guest| guest.connection.as_ref().is_some_and(|open| open.id == connection);
        let Some(index) = self.guests.iter().position(is_speaker) else { return };
        let guest = &mut self.guests[index];
        let Ok(message) = message else {
            guest.connection = None;
            return;
        };
        guest.last_heard = at;
        let (peer, has_place) = (guest.peer(), !matches!(guest.place, Place::None));
        match (message, &mut self.run) {
            (Message::Ping { sent }, _) => {
                guest.send(Message::Pong { sent, arrived: at, answered: self.clock.now() })
            }
            (Message::Join { role, game, machine }, _) if !has_place => {
                let place = guests::find_place(&self.profile, &self.guests, &role, &game, machine);
                self.seat(index, place);
            }
            (Message::Ready { round_trip }, run) if has_place && guest.ready.is_none() => {
                guest.ready = Some(round_trip.clamp(Span::ZERO, Span::secs(5)));
                run.as_ref().inspect(|(run, at)| send_start(guest, run, *at));
            }
            (Message::Have(have), _) if has_place => {
                guest
                    .connection
                    .as_ref()
                    .inspect(|connection| connection.feed_after(have, |other| Some(other) != peer));
            }
            (Message::Events(batch), Some((run, _))) if Some(batch.peer) == peer => {
                run.record(Input::Theirs(batch))
            }
            (Message::Request(change), Some((run, _))) if has_place && change.is_within_limits() => {
                run.order(Order::Change(change))
            }
            (Message::Stop(reason), Some((run, _))) => {
                guest.stopped.get_or_insert(reason);
                peer.filter(|_| reason != EndReason::Duration)
                    .inspect(|&peer| run.order(Order::Departure(peer, reason)));
            }
            _ => {}
        }
    }

    fn seat(&mut self, index: usize, place: Result<Place, String>) {
        let guest = &mut self.guests[index];
        match place {
            Ok(place) => {
                guest.place = place;
                self.gate.allow_comeback(guest.ticket, &guest.keys);
                guest.send(Message::Welcome {
                    ticket: guest.ticket,
                    peer: guest.peer(),
                    protocol: self.profile.settings.protocol,
                });
                self.shared.notify(match guest.peer() {
                    Some(peer) => format!("{} has joined.", self.profile.peers[peer].name),
                    None => "A device is watching.".into(),
                });
                self.show_seats();
            }
            Err(why) => {
                self.shared.notify(format!("Refused a device: {why}."));
                guest.send(Message::Refuse(why));
            }
        }
    }

    fn show_seats(&self) {
        if self.run.is_none() {
            let seats = guests::seats(&self.profile, &self.guests);
            self.guests.iter().for_each(|guest| guest.send(Message::Seats(seats.clone())));
            lock(&self.shared.status).stage = Stage::Waiting(seats);
        }
    }

    /// Says whether any guest was dropped.
    fn keep_guests(&mut self, keep: impl Fn(&Guest) -> bool) -> bool {
        self.guests.extract_if(.., |guest| !keep(guest)).map(|guest| self.gate.forget(guest.ticket)).count()
            > 0
    }

    fn look_at_lobby(&mut self) -> Outcome {
        let now = self.clock.now();
        if self.keep_guests(|guest| guest.connection.is_some() && now - guest.last_heard < LOBBY_PATIENCE) {
            self.show_seats();
        }
        let is_wired =
            |guest: &Guest| guest.stream.is_some() || self.profile.settings.protocol == Protocol::Strict;
        let is_ready = |peer: PeerId| {
            self.guests
                .iter()
                .any(|guest| guest.peer() == Some(peer) && guest.ready.is_some() && is_wired(guest))
        };
        let missing: Vec<_> = (1..self.profile.peers.len()).filter(|&peer| !is_ready(peer)).collect();
        if missing.is_empty() {
            return self.start().map_or_else(|error| ControlFlow::Break(Err(error)), ControlFlow::Continue);
        }
        let Some(wait) = self.wait.filter(|&wait| now.since_start() >= wait) else {
            return ControlFlow::Continue(());
        };
        let names: Vec<_> = missing.iter().map(|&peer| self.profile.peers[peer].name.as_str()).collect();
        ControlFlow::Break(Err(LiveError::new(format!(
            "waited {wait}, and nobody joined as {}; check the address and the firewall, \
             or give a longer --wait",
            names.join(" or ")
        ))))
    }

    fn start(&mut self) -> Result<(), LiveError> {
        let mut devices = vec![
            self.options.hardware.machine().playing(&self.profile.peers[HOST]);
            self.profile.peers.len()
        ];
        let (mut keys, mut longest) = (LinkKeys::default(), Span::ZERO);
        for guest in &self.guests {
            if let Place::Player(peer, machine) = &guest.place {
                devices[*peer] = machine.playing(&self.profile.peers[*peer]);
                keys[*peer] = Some(guest.keys.datagrams.clone());
                longest = longest.max(guest.ready.unwrap_or_default());
            }
        }
        let (header, at) = (
            Header::new(Source::Measured, self.profile.clone(), devices),
            self.clock.now() + longest * 2 + START_LEAD,
        );
        let sockets = match self.profile.settings.protocol {
            Protocol::Strict => {
                self.udp.take().map(|socket| Sockets::Datagrams { socket, keys: Box::new(keys), host: None })
            }
            Protocol::Classic => self
                .guests
                .iter_mut()
                .filter(|guest| guest.peer().is_some())
                .find_map(|guest| guest.stream.take()),
        };
        let wiring = sockets.map(|sockets| Wiring { me: HOST, sockets });
        let origin = vec![(Time::ZERO, Kind::Clock { common_ns: Time::ZERO, round_trip_ns: Span::ZERO })];
        let run = Run::start(
            &self.shared,
            &mut self.options,
            header,
            self.clock.counting_from(at),
            wiring,
            origin,
        )?;
        self.guests
            .iter()
            .filter(|guest| guest.ready.is_some())
            .for_each(|guest| send_start(guest, &run, at));
        self.run = Some((run, at));
        Ok(())
    }

    fn look_at_run(&mut self) -> Outcome {
        let Some((run, _)) = &self.run else { return ControlFlow::Continue(()) };
        let (now, ended, patience) = (self.clock.now(), run.ended(), run.patience());
        for guest in &mut self.guests {
            let left = guest.peer().is_some_and(|peer| run.has_left(peer));
            if let Some(reason) =
                left.then_some(EndReason::Timeout).or(ended).filter(|_| guest.ready.is_some())
            {
                tell_to_stop(guest, reason);
            }
            let Some(peer) = guest
                .peer()
                .filter(|&peer| (left || ended.is_some()) && !guest.given_up && !run.has_finished(peer))
            else {
                continue;
            };
            if now - guest.last_heard > if left { SHORT_PATIENCE } else { patience } {
                guest.given_up = true;
                run.record(Input::GiveUp(peer));
                self.reason =
                    self.reason.or((!left)
                        .then(|| reason_after_silence(ended, guest.connection.is_none(), self.stopping)));
            }
        }
        let all_in = (0..self.profile.peers.len()).all(|peer| run.has_finished(peer));
        let done = self.reason.or(ended).filter(|&reason| all_in || reason == EndReason::Torn);
        for guest in &self.guests {
            // A peer that has left need not wait for the end of the run.
            let is_out = guest.peer().is_some_and(|peer| run.has_left(peer) && run.has_finished(peer));
            let done = if is_out { guest.stopped } else { done };
            guest.connection.as_ref().inspect(|open| {
                open.feed(|feed| (feed.open, feed.done) = (run.sends_events() || is_out, done))
            });
        }
        if ended.is_some() {
            lock(&self.shared.status).stage = Stage::Ending;
        }
        // A joiner hangs up once it has everything.
        let is_reading = |guest: &Guest| {
            guest.connection.is_some() && guest.ready.is_some() && now - guest.last_heard < SHORT_PATIENCE
        };
        if let Some(reason) = done.filter(|_| !self.guests.iter().any(is_reading)) {
            return ControlFlow::Break(Ok(reason));
        }
        self.keep_guests(|guest| {
            guest.peer().is_some() || guest.connection.is_some() || now - guest.last_heard < patience
        });
        ControlFlow::Continue(())
    }
}

fn tell_to_stop(guest: &mut Guest, reason: EndReason) {
    if guest.stopped.is_none() {
        guest.stopped = Some(reason);
        guest.send(Message::Stop(reason));
    }
}

fn send_start(guest: &Guest, run: &Run, at: Time) {
    guest.send(Message::Start { header: Box::new(run.header.clone()), at });
    guest.send(Message::Have(run.have()));
}
