//! The system calls that the standard library does not make for us.

#![allow(unsafe_code)]

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{SLEEP_1MS, now, stay_awake};
#[cfg(windows)]
pub use windows::{SLEEP_1MS, now, stay_awake};

/// How long ago Choreographer's `stamp` was. Its clock is not ours.
#[cfg(target_os = "android")]
pub fn age_of_monotonic(stamp: crate::units::Span) -> crate::units::Span {
    unix::read(libc::CLOCK_MONOTONIC) - stamp
}
