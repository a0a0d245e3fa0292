//! From a desync to its first tick, its field and a short way to make it again.

mod diff;
mod events;
mod logs;
mod replay;
mod rerun;
mod shrink;
mod soak;
#[cfg(test)]
mod tests;
mod value;

pub use diff::{Diff, diff};
pub use events::{events_in, events_of};
pub use logs::pairs;
pub use replay::{Replay, replay};
pub use shrink::{Shrunk, shrink};
pub use soak::{Soak, simulate_matches};

use crate::event::Events;
use crate::units::text::printable;

/// It comes with its remedy, and without the name of the file.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(&self.0))]
pub struct DesyncError(String);
