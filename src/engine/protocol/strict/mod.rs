//! The strict protocol: a tick runs only with every peer's commands for it, so timing cannot cause a desync.
//!
//! Peers form a star. A joiner's only neighbour is the host, which relays the other joiners' commands. A peer *seals* a
//! tick when it promises to issue no more commands for it, and a tick is *complete* once every peer has sealed it and
//! those commands have arrived. docs/strict.md describes the protocol.

mod description;
mod drift;
mod main_loop;
mod neighbour;
mod outgoing;
mod pacing;
mod receive;
mod runner;
mod send;
mod state;
mod stream;
pub mod wire;

pub use description::DESCRIPTION;
pub use main_loop::StrictLoop;
pub use runner::{InStep, Ran, TickRunner};
pub use state::Strict;
pub use stream::{Body, Entry};
