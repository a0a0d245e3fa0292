//! stepgauge measures and tunes the timing of lockstep games.
//!
//! Most people use the program. The library brings your game to it, in three ways:
//!
//! - A [`Recorder`] writes a capture from your own loop and netcode.
//! - A [`Game`] runs under our engine: here as a [`Plugin`], or in the program through [`export_game!`].
//! - A [`Match`] is that engine's strict protocol, driven from your loop.
//!
//! ```
//! use std::time::Duration;
//! use stepgauge::{Fields, Game, Plugin, Profile};
//!
//! struct Score(u64);
//!
//! impl Game for Score {
//!     fn command(&mut self, _player: usize, bytes: &[u8]) {
//!         self.0 += bytes.len() as u64;
//!     }
//!     fn step(&mut self, _tick: u64, _interval: Duration) {
//!         self.0 += 1;
//!     }
//!     fn save(&self, out: &mut Vec<u8>) {
//!         out.extend(self.0.to_le_bytes());
//!     }
//!     fn load(&mut self, saved: &[u8]) {
//!         self.0 = u64::from_le_bytes(saved.try_into().unwrap());
//!     }
//!     fn fields(&self, fields: &mut Fields) {
//!         fields.add("score", self.0);
//!     }
//! }
//!
//! let game = Plugin::new("score", "1", |_seed, _players| Score(0));
//! game.self_test()?;
//! let profile = Profile::from_toml(r#"
//!     settings = { interval = "60Hz", delay_ticks = 6 }
//!     link = { delay = "40ms", jitter = "30ms", loss = "2%" }
//!     peer = [{ commands_per_second = 3 }, { commands_per_second = 3 }]
//! "#)?;
//! let summary = stepgauge::simulate(&profile.with_game(&game)?);
//! assert_eq!(summary.is_smooth(), Some(true));
//! assert!(!summary.has_finding());
//! # Ok::<(), Box<dyn std::error::Error>>(())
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
mod plugin;

mod peer;

mod analysis;
mod capture;
#[cfg(feature = "cli")]
mod import;
mod profile;
mod results;

mod engine;
#[cfg(feature = "cli")]
mod live;
mod platform;
mod recorder;
mod sim;

#[cfg(feature = "cli")]
mod compare;
#[cfg(feature = "cli")]
mod desync;
#[cfg(feature = "cli")]
mod merge;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod tune;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "ffi")]
mod ffi;
#[cfg(all(feature = "cli", any(test, fuzzing)))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(all(feature = "gui", any(target_os = "android", target_os = "ios")))]
mod mobile;
#[cfg(feature = "gui")]
mod ui;

pub use analysis::Summary;
/// The `stepgauge` program, for `main` to call.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use engine::{Match, MatchError, MatchState};
/// For `export_game!` alone.
#[doc(hidden)]
pub use plugin::export as __export;
pub use plugin::{Fields, Game, Plugin, SelfTestError, Value};
pub use profile::{Profile, ProfileError};
pub use recorder::{Recorder, RecorderError, Recording};
pub use sim::simulate;
