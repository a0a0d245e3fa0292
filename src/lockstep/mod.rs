//! Lockstep protocols. They touch no clock and no socket: times and bytes are arguments.

pub mod strict;
pub mod wire;
