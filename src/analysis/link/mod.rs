//! Measures each direction of the links between peers, and diagnoses what is wrong with them.
//!
//! `transits` matches each packet's departure with its arrival, with the help of `clock`. A `watch` then takes the packets
//! of one direction in the order in which they were sent, and looks for `spikes`, a `queue` and patterns of `loss`.
//! `diagnosis` puts what was found into words.

mod clock;
mod diagnosis;
mod loss;
mod queue;
mod spikes;
mod transits;
mod watch;
mod way;

pub use diagnosis::{Circumstances, Way, diagnose};
pub use transits::{TimedPacket, Transits};
