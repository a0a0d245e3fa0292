//! Rollback: a peer does not wait for the others' commands. It guesses that there are none, and goes back when it was
//! wrong.
//!
//! Commands travel as under strict, so this folder holds only the running of ticks. A tick is *confirmed* once it has run
//! with every peer's commands for it. docs/rollback.md describes the protocol.

mod description;
mod guessing;

pub use description::DESCRIPTION;
pub use guessing::Guessing;
