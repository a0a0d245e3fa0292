//! Which of our threads goes first.

use thread_priority::ThreadPriority;

/// Asks the scheduler to run this thread ahead of our others, so that drawing and writing do not cause
/// the hitches being measured. Most systems grant that only to privileged users, and the run goes on
/// without it.
pub fn prefer_this_thread() {
    let _ = thread_priority::set_current_thread_priority(ThreadPriority::Max);
}

/// Lets every other thread go first. Any user may ask for that.
pub fn defer_this_thread() {
    let _ = thread_priority::set_current_thread_priority(ThreadPriority::Min);
}
