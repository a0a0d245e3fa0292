//! This machine: its clock, its scheduler, its display and its files.

mod clock;
mod handset;
mod hardware;
mod input;
mod output;
mod permission;
mod probe;
mod signals;
mod system;
#[cfg(test)]
pub mod tests;

pub use clock::{Clock, SPIN_MARGIN, defer_this_thread, prefer_this_thread};
pub use handset::Handset;
pub use hardware::{Hardware, Machine};
pub use input::{
    Document, InputError, Loaded, Scope, file_name, files_in, load_run, must_exist, open_capture,
    open_state_log, profile_source,
};
pub use output::{Output, OutputError, new_path, time_stamp};
pub use permission::{local_network_remedy, permission_remedy};
pub use probe::{Probe, probe, usual_intervals};
pub use signals::{Signal, Signals};
#[cfg(target_os = "android")]
pub use system::age_of_monotonic;
pub use system::stay_awake;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in the app while it holds a lock must not cost the capture.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
