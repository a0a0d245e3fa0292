//! Linux, Android, macOS and iOS.

use crate::units::Span;

pub const SLEEP_1MS: Option<fn()> = None;

/// `Instant` stops while the device is suspended, which would hide the gap. These go on.
#[cfg(target_vendor = "apple")]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_RAW;
#[cfg(any(target_os = "linux", target_os = "android"))]
const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
#[cfg(not(any(target_vendor = "apple", target_os = "linux", target_os = "android")))]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

pub fn now() -> Span {
    read(CLOCK)
}

pub fn read(clock: libc::clockid_t) -> Span {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is to a timespec, which is valid as zeroes and so whether or not the call fills it.
    let time = unsafe {
        libc::clock_gettime(clock, time.as_mut_ptr());
        time.assume_init()
    };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32).into()
}

/// While `work` runs, App Nap does not slow the timers of a hidden window, and the Mac does not sleep when idle.
#[cfg(all(target_os = "macos", feature = "cli"))]
pub fn stay_awake(work: impl FnOnce()) {
    use objc2_foundation::{NSActivityOptions, NSProcessInfo, ns_string};
    let (process, options) = (NSProcessInfo::processInfo(), NSActivityOptions::UserInteractive);
    let activity = process.beginActivityWithOptions_reason(options, ns_string!("Timing a run"));
    work();
    // SAFETY: this is the object that began the activity.
    unsafe { process.endActivity(&activity) };
}

#[cfg(not(all(target_os = "macos", feature = "cli")))]
pub fn stay_awake(work: impl FnOnce()) {
    work();
}
