//! The time-critical threads, which run the peer and carry the game's own packets.

#[cfg(test)]
mod allocation_tests;
pub mod rejoined;
pub mod socket_errors;
pub mod tcp;
pub mod timing;
pub mod transport;
pub mod udp;
