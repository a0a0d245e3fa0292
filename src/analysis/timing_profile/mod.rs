//! What a run or another tool's log showed, in a form that can be stored and compared.
//!
//! A *timing profile* is an ordinary profile with the run's results added under `[observed.run]`. [`Gatherer`] makes
//! one from a run's events.

mod as_run;
mod blocks;
mod deliveries;
mod file;
mod gather;
mod noise;
mod observe;
mod pauses;
mod results;
#[cfg(test)]
pub mod tests;

pub use blocks::Blocks;
pub use gather::{Gatherer, NoSuchSegment, STORED_TRACE};
pub use noise::{Estimate, Spread, Windows};
pub use results::{PeerResults, RunResults, TimingProfile};

use crate::model::units::Span;

/// How many ticks of a recorded game are remembered while their events wait to be paired up. It exceeds the longest
/// command delay.
const TICKS_KEPT: usize = 2_048;

/// Returns the middle value, or the greater of the two middle ones. `None` if there are no values.
fn median(values: impl Iterator<Item = Span>) -> Option<Span> {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_unstable();
    sorted.get(sorted.len() / 2).copied()
}
