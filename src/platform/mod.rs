//! Access to the device that the program runs on: its clock, its scheduler, its display and its files.

mod clock;
#[cfg(feature = "cli")]
pub mod datagrams;
#[cfg(feature = "cli")]
mod delay_timer;
mod draft;
#[cfg(feature = "cli")]
mod handset;
#[cfg(feature = "cli")]
mod hardware;
#[cfg(feature = "cli")]
pub mod log;
mod mutex;
mod output;
#[cfg(feature = "cli")]
mod permission;
#[cfg(feature = "cli")]
mod priority;
#[cfg(feature = "cli")]
mod signals;
mod system;
#[cfg(all(test, feature = "cli"))]
pub mod tests;
#[cfg(feature = "cli")]
mod worker;

pub use clock::{Clock, LEAST_SPIN_MARGIN};
#[cfg(feature = "cli")]
pub use delay_timer::DelayTimer;
#[cfg(feature = "cli")]
pub use draft::exit_without_drafts;
#[cfg(feature = "cli")]
pub use handset::Handset;
#[cfg(feature = "cli")]
pub use hardware::{Hardware, Machine};
pub use mutex::lock;
pub use output::{Output, OutputError, new_path, time_stamp};
#[cfg(feature = "cli")]
pub use permission::{local_network_remedy, permission_remedy};
#[cfg(feature = "cli")]
pub use priority::{Launcher, lower_thread_priority, raise_thread_priority};
#[cfg(feature = "cli")]
pub use signals::{Signal, Signals};
#[cfg(target_os = "android")]
pub use system::age_of_monotonic;
pub use system::{keeping_hangups_ignored, stay_awake};
#[cfg(feature = "cli")]
pub use worker::Worker;
