//! Lockstep protocols. They touch no clock and no socket: times and bytes are arguments.

mod checks;
pub mod classic;
mod echoes;
pub mod strict;
pub mod wire;

pub use checks::Mismatch;

/// What became of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// `newest` is false for one that was overtaken.
    Taken {
        newest: bool,
    },
    Replayed,
    Malformed,
    /// From a peer that has left.
    Ignored,
}
