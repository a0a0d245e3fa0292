//! The devices that have paired with the host, and how each is given a place as a player or a watcher.

use super::connection::Connection;
use super::message::{Message, Role};
use super::ticket::Ticket;
use crate::formats::profile::Profile;
use crate::game::GameId;
use crate::model::event::EndReason;
use crate::model::units::{HOST, PeerId, Span, Time, WithPeerIds};
use crate::platform::Machine;
use crate::run::live::keys::Keys;
use crate::run::live::realtime::tcp::GameStream;
use crate::run::live::status::Seat;
use crate::run::live::telemetry::flight::Flight;
use std::io;
use std::sync::mpsc::Receiver;

const MAX_WATCHERS: usize = 32;

/// How far a device has got in taking a seat back.
pub enum Rejoining {
    /// It is comparing clocks and opening its sockets.
    Preparing,
    /// The timing thread has been asked for the seat.
    Seating(Receiver<bool>),
    /// The recorder thread has been asked for the peer's events.
    Collecting(Receiver<io::Result<Vec<Flight>>>),
}

/// Whether the host has accepted a paired device as a player, as a watcher, or not at all.
pub enum Place {
    /// The device has not asked to play or watch yet, or was refused.
    Unassigned,
    Watcher,
    Player(PeerId, Machine),
}

/// What the host knows about a device that has paired with it.
pub struct Guest {
    pub ticket: Ticket,
    /// The keys from the device's first handshake. Its datagrams keep using them after it reconnects.
    pub keys: Keys,
    /// The device's pairing connection, or `None` while that is broken.
    pub connection: Option<Connection>,
    /// The device's second TCP connection, which carries the game's messages if the protocol runs over TCP. It is moved
    /// out of here when the run starts.
    pub stream: Option<GameStream>,
    pub last_heard: Time,
    pub place: Place,
    /// The round trip that the device reported after comparing clocks. `None` until it has done so.
    pub round_trip: Option<Span>,
    /// Why the device's part in the run ended, as it told the host or the host told it.
    pub stopped: Option<EndReason>,
    /// Whether the host has stopped waiting for the device's remaining events.
    pub given_up: bool,
    /// Whether the device is sent the other peers' events while the run goes on.
    pub takes_live_copies: bool,
    /// Whether the device has been told, on its current connection, the first tick at which the peers' state hashes
    /// differ.
    pub knows_of_split: bool,
    /// Present while the device is taking over the seat of a client that was killed.
    pub rejoining: Option<Rejoining>,
}

impl Guest {
    pub fn new(ticket: Ticket, keys: Keys, connection: Connection, now: Time) -> Self {
        Self {
            ticket,
            keys,
            connection: Some(connection),
            stream: None,
            last_heard: now,
            place: Place::Unassigned,
            round_trip: None,
            stopped: None,
            given_up: false,
            takes_live_copies: true,
            knows_of_split: false,
            rejoining: None,
        }
    }

    /// The peer that the device plays, if it is a player.
    pub fn peer(&self) -> Option<PeerId> {
        if let Place::Player(peer, _) = self.place { Some(peer) } else { None }
    }

    /// Whether the device has been accepted as a player or a watcher.
    pub fn has_place(&self) -> bool {
        !matches!(self.place, Place::Unassigned)
    }

    /// Whether the device has compared clocks with the host, and so can be told when the run starts.
    pub fn is_ready(&self) -> bool {
        self.round_trip.is_some()
    }

    /// Whether the device is ready, and has opened any connection that it needs to play a run of `profile`.
    pub fn can_play(&self, profile: &Profile) -> bool {
        self.is_ready() && (self.stream.is_some() || !profile.settings.uses_a_connection())
    }

    /// Sends `message` to the device, or drops it if the device is not connected.
    pub fn send(&self, message: Message) {
        if let Some(connection) = &self.connection {
            connection.send(message);
        }
    }
}

/// Why the host does not let a device play or watch, although it gave the right code. The text is sent to that device.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the host's game is {hosts}, and the joiner's is {joiners}; use the same on both, with --game")]
    DifferentGame { hosts: GameId, joiners: GameId },
    #[error("{MAX_WATCHERS} devices are watching already; close one")]
    TooManyWatchers,
    #[error("every peer is taken; watch instead, or add a [[peer]] to the host's profile")]
    EveryPeerTaken,
    #[error("peer \"{name}\" is taken; join as one of: {}", .free.join(", "))]
    PeerTaken { name: String, free: Vec<String> },
    #[error("the host's profile has no peer \"{name}\"; join as one of: {}", .free.join(", "))]
    NoSuchPeer { name: String, free: Vec<String> },
    #[error(
        "this run has begun, and cannot be rejoined by a program that was restarted, except under the server protocol; \
         watch it with --watch, or start the host again"
    )]
    RunHasBegun,
    #[error(
        "this run has begun, and no seat is being kept for a client that has gone; if yours has only just been killed, \
         try again in a few seconds, or else watch with --watch"
    )]
    NoSeatKept,
    #[error("seats are being kept for several clients; say which one you are with --as, as one of: {}", .kept.join(", "))]
    WhichSeat { kept: Vec<String> },
    #[error(
        "peer \"{name}\" began this run on {platform}, and its figures are that device's; rejoin from there"
    )]
    AnotherDevice { name: String, platform: String },
    #[error(
        "the server no longer holds the first ticks of this run, or has given the seat up; start the host again"
    )]
    TooLateToRejoin,
}

/// Lists the profile's peers, and whether the host or one of `guests` plays each.
pub fn seats(profile: &Profile, guests: &[Guest]) -> Vec<Seat> {
    let taken = |peer: PeerId| peer == HOST || guests.iter().any(|guest| guest.peer() == Some(peer));
    profile
        .peers
        .iter()
        .with_peer_ids()
        .map(|(peer, player)| Seat { name: player.name.clone(), taken: taken(peer) })
        .collect()
}

/// Refuses a player whose `game` is not the host's.
pub fn check_game(profile: &Profile, game: &GameId) -> Result<(), Refusal> {
    let hosts = profile.games.id();
    if *game == hosts { Ok(()) } else { Err(Refusal::DifferentGame { hosts, joiners: game.clone() }) }
}

/// Decides which peer a device will play, or that it will watch, given the `role` that it asks for and the `game` that
/// it has. Returns the reason if it has to be refused.
pub fn find_place(
    profile: &Profile,
    guests: &[Guest],
    role: &Role,
    game: &GameId,
    machine: Machine,
) -> Result<Place, Refusal> {
    let Role::Play(wanted_name) = role else {
        // A watcher runs no game, so its game need not match.
        let watchers = guests.iter().filter(|guest| matches!(guest.place, Place::Watcher)).count();
        return if watchers < MAX_WATCHERS { Ok(Place::Watcher) } else { Err(Refusal::TooManyWatchers) };
    };
    check_game(profile, game)?;
    let seats = seats(profile, guests);
    let free: Vec<_> = seats.iter().filter(|seat| !seat.taken).map(|seat| seat.name.clone()).collect();
    let first_free = free.first().ok_or(Refusal::EveryPeerTaken)?;
    let name = wanted_name.as_ref().unwrap_or(first_free).clone();
    match profile.peer_named(&name) {
        Some(peer) if !seats[peer].taken => Ok(Place::Player(peer, machine)),
        Some(_) => Err(Refusal::PeerTaken { name, free }),
        None => Err(Refusal::NoSuchPeer { name, free }),
    }
}
