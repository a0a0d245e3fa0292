//! The system calls for Linux, Android, macOS and iOS.

use crate::model::units::Span;
use std::fs::{File, TryLockError};
use std::path::Path;

/// Windows' `Sleep(1)`, which these systems do not have.
pub const SLEEP_1MS: Option<fn()> = None;

/// A monotonic clock that keeps counting while the device is suspended. `Instant` stops then, which would hide the gap.
#[cfg(target_vendor = "apple")]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_RAW;
#[cfg(any(target_os = "linux", target_os = "android"))]
const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
#[cfg(not(any(target_vendor = "apple", target_os = "linux", target_os = "android")))]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

/// Reads the monotonic clock, as the time since an arbitrary moment.
pub fn now() -> Span {
    read(CLOCK)
}

/// Reads one of the system's clocks.
pub fn read(clock: libc::clockid_t) -> Span {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is to a timespec, which is valid as zeroes and so whether or not the call fills it.
    let time = unsafe {
        libc::clock_gettime(clock, time.as_mut_ptr());
        time.assume_init()
    };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32).into()
}

/// Runs `work`. Meanwhile App Nap does not slow the timers of a hidden window, and the Mac does not sleep when idle.
#[cfg(all(target_os = "macos", feature = "cli"))]
pub fn stay_awake(work: impl FnOnce()) {
    use objc2_foundation::{NSActivityOptions, NSProcessInfo, ns_string};
    let (process, options) = (NSProcessInfo::processInfo(), NSActivityOptions::UserInteractive);
    let activity = process.beginActivityWithOptions_reason(options, ns_string!("Timing a run"));
    work();
    // SAFETY: this is the object that began the activity.
    unsafe { process.endActivity(&activity) };
}

/// Runs `work`. This variant does nothing to keep the system awake.
#[cfg(not(all(target_os = "macos", feature = "cli")))]
pub fn stay_awake(work: impl FnOnce()) {
    work();
}

/// Marks a file as being written, with an advisory lock that lasts until the file is closed and keeps no reader out. On
/// a file system that has no locks, the file is written without one.
pub fn mark_as_being_written(file: &File) {
    let _ = file.lock();
}

/// Returns whether some process has the file open and has marked it with [`mark_as_being_written`].
pub fn is_being_written(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Runs `install`, which sets signal handlers, and then ignores `SIGHUP` again if it was ignored before. So a process
/// that `nohup` started still survives the closing of its terminal.
pub fn keeping_hangups_ignored(install: impl FnOnce()) {
    // SAFETY: ignoring a signal installs no code. The call returns how the signal was handled before.
    let ignore = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let was_ignored = ignore() == libc::SIG_IGN;
    install();
    if was_ignored {
        ignore();
    }
}

/// Lowers the priority of the thread with this `id` by `steps` of niceness. A failure is ignored.
#[cfg(target_os = "linux")]
pub fn make_nicer(id: libc::id_t, steps: i32) {
    // SAFETY: these system calls take no pointers. On Linux they act on the one thread that has this id.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, id, libc::getpriority(libc::PRIO_PROCESS, id) + steps) };
}

/// Reads how Linux schedules this thread.
#[cfg(all(target_os = "linux", feature = "cli"))]
fn scheduling() -> Option<libc::sched_attr> {
    let mut attributes = std::mem::MaybeUninit::<libc::sched_attr>::zeroed();
    let size = size_of::<libc::sched_attr>() as libc::c_uint;
    // SAFETY: the call writes at most `size` bytes, to a struct of integers that is valid as zeroes.
    unsafe {
        let status = libc::syscall(libc::SYS_sched_getattr, 0, attributes.as_mut_ptr(), size, 0);
        (status == 0).then(|| attributes.assume_init())
    }
}

/// Asks Linux to run this thread in time slices of `length`, unless the user has chosen another scheduling policy for it.
/// Kernels before 6.12 ignore the request, and a failure is ignored too.
#[cfg(all(target_os = "linux", feature = "cli"))]
pub fn request_time_slice(length: Span) {
    if let Some(present) = scheduling().filter(|present| present.sched_policy == libc::SCHED_OTHER as u32) {
        let wanted = libc::sched_attr { sched_runtime: length.0 as u64, ..present };
        // SAFETY: the call only reads the struct, whose `size` field the kernel has filled in.
        unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const wanted, 0) };
    }
}

#[cfg(all(test, target_os = "linux", feature = "cli"))]
mod tests {
    use super::*;

    #[test]
    fn a_request_for_a_time_slice_changes_the_slice_and_keeps_the_priority() {
        let request = || {
            let before = scheduling()?;
            request_time_slice(Span::micros(300));
            Some((before, scheduling()?))
        };
        // A sandbox may forbid the calls.
        let Some((before, after)) = std::thread::spawn(request).join().unwrap() else { return };
        assert_eq!((after.sched_policy, after.sched_nice), (before.sched_policy, before.sched_nice));
        // A kernel that has no such slices reports none.
        let has_slices = before.sched_runtime > 0 && before.sched_policy == libc::SCHED_OTHER as u32;
        assert_eq!(after.sched_runtime, if has_slices { 300_000 } else { before.sched_runtime });
    }
}
