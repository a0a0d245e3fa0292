//! stepgauge measures and tunes the timing of lockstep games.
//!
//! Most people use the program. The library runs the same simulator:
//!
//! ```
//! let profile = stepgauge::Profile::from_toml(r#"
//!     settings = { interval = "60Hz", delay_ticks = 6 }
//!     link = { delay = "40ms", jitter = "30ms", loss = "2%" }
//! "#)?;
//! let summary = stepgauge::simulate(&profile);
//! assert_eq!(summary.is_smooth(), Some(true));
//! assert!(!summary.has_finding());
//! # Ok::<(), stepgauge::ProfileError>(())
//! ```

#![deny(unsafe_code)]
// The lower layers have parts that only the app calls.
#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports))]

// The layers of docs/architecture.md, from the base up. tests/layers.rs holds the code to them.
mod event;
mod game;
mod packed;
mod random;
mod settings;
mod trace;
mod units;

mod demo;
mod drift;
mod link;
mod lockstep;
mod pacer;

mod peer;

mod analysis;
mod capture;
#[cfg(feature = "cli")]
mod import;
mod profile;
mod results;

#[cfg(feature = "cli")]
mod live;
#[cfg(feature = "cli")]
mod platform;
mod sim;

#[cfg(feature = "cli")]
mod compare;
#[cfg(feature = "cli")]
mod desync;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod tune;

#[cfg(feature = "cli")]
mod cli;
#[cfg(all(feature = "gui", any(target_os = "android", target_os = "ios")))]
mod mobile;
#[cfg(feature = "gui")]
mod ui;

pub use analysis::Summary;
/// The `stepgauge` program, for `main` to call.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use profile::{Profile, ProfileError};
pub use sim::simulate;
