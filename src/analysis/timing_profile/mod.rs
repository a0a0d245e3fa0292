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
