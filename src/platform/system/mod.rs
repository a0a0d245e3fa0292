//! The system calls that the standard library does not make for us.

#![allow(unsafe_code)]

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{
    SLEEP_1MS, is_being_written, keeping_hangups_ignored, mark_as_being_written, now, stay_awake,
};
#[cfg(all(target_os = "linux", feature = "cli"))]
pub use unix::{make_nicer, request_time_slice};
#[cfg(windows)]
pub use windows::{
    SLEEP_1MS, is_being_written, keeping_hangups_ignored, mark_as_being_written, now, stay_awake,
};

/// Returns how long ago a timestamp from Android's Choreographer was. Such timestamps are on `CLOCK_MONOTONIC`, which
/// is not the clock that `now` reads.
#[cfg(target_os = "android")]
pub fn age_of_monotonic(stamp: crate::model::units::Span) -> crate::model::units::Span {
    unix::read(libc::CLOCK_MONOTONIC) - stamp
}
