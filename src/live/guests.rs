//! The host's list of paired devices, and who may sit where.

use super::connection::Connection;
use super::keys::Keys;
use super::message::{Message, Role, Seat};
use super::transport::Sockets;
use crate::event::EndReason;
use crate::game::GameId;
use crate::platform::Machine;
use crate::profile::Profile;
use crate::units::{HOST, PeerId, Span, Time};

const MAX_WATCHERS: usize = 32;

pub enum Place {
    /// It has not said yet, or was refused.
    None,
    Watcher,
    Player(PeerId, Machine),
}

pub struct Guest {
    pub ticket: u64,
    /// From its first connection.
    pub keys: Keys,
    pub connection: Option<Connection>,
    /// Classic's own connection, until the run takes it.
    pub stream: Option<Sockets>,
    pub last_heard: Time,
    pub place: Place,
    /// Its round trip, once it has compared clocks.
    pub ready: Option<Span>,
    /// Why its part ended, as it said or as it has been told.
    pub stopped: Option<EndReason>,
    /// Its events are no longer waited for.
    pub given_up: bool,
}

impl Guest {
    pub fn new(ticket: u64, keys: Keys, connection: Connection, now: Time) -> Self {
        Self {
            ticket,
            keys,
            connection: Some(connection),
            stream: None,
            last_heard: now,
            place: Place::None,
            ready: None,
            stopped: None,
            given_up: false,
        }
    }

    pub fn peer(&self) -> Option<PeerId> {
        if let Place::Player(peer, _) = self.place { Some(peer) } else { None }
    }

    pub fn send(&self, message: Message) {
        self.connection.as_ref().inspect(|connection| connection.send(message));
    }
}

pub fn seats(profile: &Profile, guests: &[Guest]) -> Vec<Seat> {
    let taken = |peer: PeerId| peer == HOST || guests.iter().any(|guest| guest.peer() == Some(peer));
    profile
        .peers
        .iter()
        .enumerate()
        .map(|(peer, player)| Seat { name: player.name.clone(), taken: taken(peer) })
        .collect()
}

/// A place for a newcomer, or why there is none.
pub fn find_place(
    profile: &Profile,
    guests: &[Guest],
    role: &Role,
    game: &GameId,
    machine: Machine,
) -> Result<Place, String> {
    let ours = profile.games.id();
    // A watcher runs no game.
    if *game != ours && !matches!(role, Role::Watch) {
        return Err(format!(
            "the host's game is {ours}, and the joiner's is {game}; use the same on both, with --game"
        ));
    }
    let seats = seats(profile, guests);
    let free: Vec<_> = seats.iter().filter(|seat| !seat.taken).map(|seat| seat.name.as_str()).collect();
    let peer = match role {
        Role::Watch
            if guests.iter().filter(|guest| matches!(guest.place, Place::Watcher)).count() < MAX_WATCHERS =>
        {
            return Ok(Place::Watcher);
        }
        Role::Watch => return Err(format!("{MAX_WATCHERS} devices are watching already; close one")),
        Role::Play(_) if free.is_empty() => {
            return Err("every peer is taken; watch instead, or add a [[peer]] to the host's profile".into());
        }
        Role::Play(name) => name.as_deref().unwrap_or(free[0]),
    };
    match profile.peer_named(peer) {
        Some(peer) if !seats[peer].taken => Ok(Place::Player(peer, machine)),
        Some(_) => Err(format!("peer \"{peer}\" is taken; join as one of: {}", free.join(", "))),
        None => {
            Err(format!("the host's profile has no peer \"{peer}\"; join as one of: {}", free.join(", ")))
        }
    }
}
