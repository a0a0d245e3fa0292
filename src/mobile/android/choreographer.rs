//! The display's callbacks, on a thread that does nothing else.

use super::HANDSET;
use crate::platform::{age_of_monotonic, prefer_this_thread};
use crate::units::Span;
use ndk::looper::ThreadLooper;
use std::cell::Cell;
use std::ffi::c_void;
use std::time::Duration;

/// How soon the callbacks begin again after the background.
const LOOK_EVERY: Duration = Duration::from_millis(50);

thread_local! {
    static IS_POSTED: Cell<bool> = const { Cell::new(false) };
}

extern "C" fn on_frame(stamp_ns: i64, _: *mut c_void) {
    IS_POSTED.set(false);
    HANDSET.refreshed(age_of_monotonic(Span(stamp_ns)));
    post();
}

/// A callback is for the next frame only.
fn post() {
    if !HANDSET.condition().background && !IS_POSTED.replace(true) {
        // SAFETY: this thread has a looper, so it has a choreographer, which lasts as long as the thread.
        unsafe {
            let choreographer = ndk_sys::AChoreographer_getInstance();
            if !choreographer.is_null() {
                ndk_sys::AChoreographer_postFrameCallback64(
                    choreographer,
                    Some(on_frame),
                    std::ptr::null_mut(),
                );
            }
        }
    }
}

pub fn run() {
    prefer_this_thread();
    let looper = ThreadLooper::prepare();
    loop {
        post();
        let _ = looper.poll_once_timeout(LOOK_EVERY);
    }
}
