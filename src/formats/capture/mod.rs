//! A capture: everything that happened in one run, as JSON Lines.
//!
//! Line 1 is the [`Header`], each further line is an event, and `{"kind":"end",...}` marks a clean end.
//! One peer's events are in order. Different peers' may be interleaved in any way.

mod balance;
mod error;
mod frequent;
mod header;
mod limits;
mod lines;
mod read;
#[cfg(test)]
pub mod tests;
mod write;

pub use balance::Reader;
pub use error::CaptureError;
pub use header::{BUILD, Device, Header, OwnLoop, PacerIs, Source, WrongGame};
pub use lines::hash_of_fields;
pub use read::{Cursor, text_of};
pub use write::{FLUSH_EVERY, Writer, write_line};
