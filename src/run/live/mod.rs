//! Runs a peer in real time, paired with other devices.
//!
//! A [`Session`] is a handle on threads that keep running whether or not anyone polls it:
//!
//! - `pairing` connects the devices over TCP, and agrees on the start and the end of the run.
//! - `realtime` has the threads that pace the peer and carry the game's packets.
//! - `listen` takes the place of those two when the peers are the user's own game, which streams its events.
//! - `collector` is the recorder thread, which collects every peer's events, and `telemetry` carries them to it.

mod collector;
mod endpoint;
mod error;
mod keys;
mod listen;
mod options;
mod pairing;
mod plan;
mod realtime;
mod session;
mod shared;
mod sockets;
mod status;
mod telemetry;
#[cfg(test)]
mod tests;
mod threads;

pub use endpoint::{DEFAULT_LISTEN_PORT, Endpoint, Token};
pub use error::LiveError;
#[cfg(test)]
pub use listen::tests::ListenedGame;
pub use options::Options;
pub use pairing::address::{DEFAULT_PORT, resolve_listen, resolve_or as resolve_with_port};
pub use pairing::code::Code;
pub use pairing::invitation::{Invitation, qr_code};
pub use pairing::invite::{Invite, Link};
pub use plan::{Listen, Plan, Sweep};
pub use session::Session;
pub use sockets::{Port, toward as socket_toward};
pub use status::{Seat, Stage, Status};
#[cfg(any(test, fuzzing))]
pub use {
    listen::fuzzing::read_stream,
    pairing::guests::find_place,
    pairing::message::{Message, Role, Routine},
    telemetry::batch::{Batch, Context},
    telemetry::flight::Flight,
};
