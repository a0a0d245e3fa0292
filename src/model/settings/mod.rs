//! The settings that all peers of a run agree on, the changes that can be made to them, and the limits of each value.

mod agreed;
mod buffering;
mod change;
mod choices;
mod impairment;
mod limits;
mod link;
mod names;

pub use agreed::{DEFAULT_DATAGRAM_BYTES, Settings, with_auto_delay_as_text};
pub use buffering::{Buffer, CatchUp, Redundancy, WordOrNumber};
pub use change::Change;
pub use choices::{DriftControl, PacerKind, Protocol, Telemetry, Transport};
pub use impairment::{Hold, Impairment, UDP_HEADER_BYTES};
pub use limits::*;
pub use link::LinkSettings;
pub use names::Named;
pub(crate) use names::named;
