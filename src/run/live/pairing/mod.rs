//! Pairing: how devices find and trust each other over TCP, and agree on the start and the end of a run.

pub mod address;
pub mod code;
pub mod connection;
pub mod dial;
pub mod feeder;
pub mod framing;
pub mod guests;
pub mod handshake;
pub mod host;
pub mod interfaces;
pub mod invitation;
pub mod invite;
pub mod joiner;
pub mod listener;
pub mod message;
mod rejoin;
mod supply;
pub mod ticket;
