//! The ways to run a game and produce its events: simulated (`sim`), in real time between devices (`live`), from a
//! game's own loop (`embedded`), or recorded from a game's own netcode (`recorder`). `proxy` runs no game, and
//! puts the link model in front of someone else's.

pub mod embedded;
#[cfg(feature = "cli")]
pub mod live;
#[cfg(feature = "cli")]
pub mod proxy;
pub mod recorder;
pub mod sim;
