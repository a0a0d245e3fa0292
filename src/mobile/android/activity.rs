//! The activity's life, and the links that it is opened with.
//!
//! NativeActivity does not pass `onNewIntent` on to native code, so under `singleTask` a running app would
//! never see a link. The manifest keeps the standard launch mode, and a link makes a second activity. That one
//! hands the link over, brings the first to the front, and finishes.

use super::{HANDSET, java};
use ndk_sys::ANativeActivity;
use std::ffi::c_void;
use std::sync::OnceLock;

type Callback = Option<unsafe extern "C" fn(*mut ANativeActivity)>;

struct First {
    task: Option<i32>,
    /// android-activity's own.
    on_pause: Callback,
    on_resume: Callback,
}

static FIRST: OnceLock<First> = OnceLock::new();

unsafe extern "C" {
    /// android-activity's. It sets the callbacks and starts `android_main`.
    fn ANativeActivity_onCreate(activity: *mut ANativeActivity, saved: *const c_void, size: usize);
}

/// The manifest names this as `android.app.func_name`.
///
/// # Safety
///
/// Only the system calls it: on the main thread, with an activity that is being created.
#[unsafe(no_mangle)]
unsafe extern "C" fn stepgauge_on_create(activity: *mut ANativeActivity, saved: *const c_void, size: usize) {
    // SAFETY: the activity holds the VM and a global reference to its Java object, and outlives this call.
    let object = unsafe { java::Activity::new((*activity).vm.cast(), (*activity).clazz.cast()) };
    object.link().into_iter().for_each(|link| HANDSET.post_link(link));
    if let Some(first) = FIRST.get() {
        first.task.inspect(|&task| object.bring_to_front(task));
        // SAFETY: the activity is live. The system skips its callbacks, which are still null.
        return unsafe { ndk_sys::ANativeActivity_finish(activity) };
    }
    // SAFETY: these are the arguments that the system would have passed. It reads the callbacks only on this thread.
    let callbacks = unsafe {
        ANativeActivity_onCreate(activity, saved, size);
        &mut *(*activity).callbacks
    };
    FIRST.get_or_init(|| First {
        task: object.task(),
        on_pause: callbacks.onPause.replace(on_pause),
        on_resume: callbacks.onResume.replace(on_resume),
    });
    callbacks.onDestroy = Some(on_destroy);
}

unsafe extern "C" fn on_pause(activity: *mut ANativeActivity) {
    HANDSET.update(|condition| condition.background = true);
    // SAFETY: it gets the call that the system meant for it.
    FIRST.get().and_then(|first| first.on_pause).inspect(|theirs| unsafe { theirs(activity) });
}

unsafe extern "C" fn on_resume(activity: *mut ANativeActivity) {
    // SAFETY: as above.
    FIRST.get().and_then(|first| first.on_resume).inspect(|theirs| unsafe { theirs(activity) });
    HANDSET.update(|condition| condition.background = false);
}

/// winit neither ends its loop here nor can make a second one, so the process goes with its activity.
extern "C" fn on_destroy(_: *mut ANativeActivity) {
    exit();
}

pub fn exit() -> ! {
    // SAFETY: it ends the process at once. `exit` would run destructors under threads that are still going.
    unsafe { libc::_exit(0) }
}
