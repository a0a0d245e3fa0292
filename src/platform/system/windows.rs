//! Windows. Nothing here calls `timeBeginPeriod`, since `cocos-win32` is to show the timer as it is.

use crate::units::Span;
use std::sync::LazyLock;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::Sleep;

/// `thread::sleep` would use a high-resolution timer.
// SAFETY: Sleep takes a number and touches no memory.
pub const SLEEP_1MS: Option<fn()> = Some(|| unsafe { Sleep(1) });

static COUNTS_PER_SECOND: LazyLock<i64> = LazyLock::new(|| {
    let mut frequency = 0;
    // SAFETY: the pointer is to an i64. The call cannot fail from Windows XP on.
    unsafe { QueryPerformanceFrequency(&mut frequency) };
    frequency.max(1)
});

/// It goes on while the PC sleeps.
pub fn now() -> Span {
    let mut count = 0;
    // SAFETY: as above.
    unsafe { QueryPerformanceCounter(&mut count) };
    Span((i128::from(count) * 1_000_000_000 / i128::from(*COUNTS_PER_SECOND)) as i64)
}

pub fn stay_awake(work: impl FnOnce()) {
    work();
}
