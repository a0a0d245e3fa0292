//! Tools that investigate a desync.
//!
//! [`diff()`] finds the first tick and field on which state logs differ. [`replay()`] runs a capture again to
//! reproduce its desync. [`shrink()`] reduces a failing run to a small profile that still fails. [`Soak`] counts the
//! failures of many matches by cause.

mod confirmed;
mod diff;
#[cfg(test)]
mod diff_tests;
mod error;
mod events;
mod fields;
mod judge;
mod logs;
mod replay;
mod rerun;
mod scan;
mod shrink;
mod soak;
#[cfg(test)]
mod tests;
mod value;

pub use diff::{Diff, diff};
pub use error::DesyncError;
pub use events::{events_of_capture, events_of_simulation};
pub use logs::HASH_FIELD;
pub use logs::open_logs;
#[cfg(test)]
pub use logs::pairs;
pub use replay::{Replay, replay};
pub use shrink::{Shrunk, shrink};
pub use soak::{ClassTally, Soak, simulate_matches};
