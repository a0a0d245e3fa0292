//! The tools that answer questions about a run, a file or this device.

pub mod archive;
pub mod compare;
pub mod desync;
pub mod game_library;
pub mod import;
pub mod link_choice;
pub mod long_capture;
pub mod merge;
pub mod open;
pub mod probe;
pub mod tune;
