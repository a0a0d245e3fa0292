//! This machine: its clock, its scheduler, its display and its files.

mod clock;
#[cfg(feature = "cli")]
mod handset;
#[cfg(feature = "cli")]
mod hardware;
#[cfg(feature = "cli")]
mod input;
#[cfg(feature = "cli")]
mod library;
mod output;
#[cfg(feature = "cli")]
mod permission;
#[cfg(feature = "cli")]
mod priority;
#[cfg(feature = "cli")]
mod probe;
#[cfg(feature = "cli")]
mod signals;
mod system;
#[cfg(all(test, feature = "cli"))]
pub mod tests;

pub use clock::{Clock, SPIN_MARGIN};
#[cfg(feature = "cli")]
pub use handset::Handset;
#[cfg(feature = "cli")]
pub use hardware::{Hardware, Machine};
#[cfg(feature = "cli")]
pub use input::{
    Document, InputError, Loaded, Scope, file_name, files_in, load_run, must_exist, open_capture,
    open_state_log, profile_source,
};
#[cfg(feature = "cli")]
pub use library::load_games;
pub use output::{Output, OutputError, new_path, time_stamp};
#[cfg(feature = "cli")]
pub use permission::{local_network_remedy, permission_remedy};
#[cfg(feature = "cli")]
pub use priority::{defer_this_thread, prefer_this_thread};
#[cfg(feature = "cli")]
pub use probe::{Probe, probe, usual_intervals};
#[cfg(feature = "cli")]
pub use signals::{Signal, Signals};
#[cfg(target_os = "android")]
pub use system::age_of_monotonic;
pub use system::stay_awake;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in the app while it holds a lock must not cost the capture.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
