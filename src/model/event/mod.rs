//! The events that a peer records during a run.
//!
//! Each event is also a line of a capture, so a serialised name never changes once it has been released.

mod details;
mod encoded;
mod kind;
mod record;

pub use details::{Absence, CommandId, Condition, EndReason, Refused, Stage, Stamps, Thermal};
pub use encoded::{Bytes, Hash};
pub use kind::Kind;
pub use record::{Event, Events, EventsError, Log, QUEUE_CAPACITY};
