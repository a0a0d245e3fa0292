//! The scheduling priority of the program's threads.

use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};
use thread_priority::ThreadPriority;

/// A time slice that is shorter than Linux's usual one, and long enough for the spin before a frame and the frame's work.
#[cfg(target_os = "linux")]
const SHORT_TIME_SLICE: crate::model::units::Span = crate::model::units::Span::micros(500);

/// Asks the scheduler to run this thread ahead of the process's other threads, so that drawing the window and writing
/// files do not cause the hitches being measured. Most systems grant that only to privileged users, and the run goes on
/// without it.
///
/// On Linux a higher priority is not enough, since a thread that wakes may have to wait some milliseconds for the running
/// thread's time slice to end. It does not wait if its own slice is shorter, and any user may ask for that.
pub fn raise_thread_priority() {
    let _ = thread_priority::set_current_thread_priority(ThreadPriority::Max);
    #[cfg(target_os = "linux")]
    super::system::request_time_slice(SHORT_TIME_SLICE);
}

/// Gives this thread the lowest priority, so that other threads run first. This needs no privileges.
pub fn lower_thread_priority() {
    let _ = thread_priority::set_current_thread_priority(ThreadPriority::Min);
}

/// How much nicer than the run's threads the window's are. Linux then gives them about a third as much time. Any
/// nicer, and the window would hardly answer on a busy machine.
#[cfg(target_os = "linux")]
const WINDOW_NICENESS: i32 = 5;

type Work = Box<dyn FnOnce() + Send>;

/// A thread that keeps the program's usual priority, for starting runs from a window that has given it up.
///
/// Linux does not let an ordinary user raise a thread's priority, and a new thread inherits that of its creator.
pub struct Launcher {
    work: mpsc::Sender<Work>,
    /// The ids of the threads whose priority was lowered.
    lowered: Vec<u32>,
}

/// Lists the program's threads on Linux, and none elsewhere.
fn thread_ids() -> Vec<u32> {
    let entries = cfg!(target_os = "linux").then(|| fs::read_dir("/proc/self/task").ok()).flatten();
    entries.into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

impl Launcher {
    pub fn start() -> Self {
        let (work, queue) = mpsc::channel::<Work>();
        thread::spawn(move || queue.into_iter().for_each(|work| work()));
        Self { work, lowered: Vec::new() }
    }

    /// Starts a launcher, and lowers the priority of all the threads that the program had before. Those are the
    /// window's and the graphics driver's. Only Linux needs this: elsewhere, the timing thread can raise its own.
    pub fn start_and_lower_the_rest() -> Self {
        let lowered = thread_ids();
        let launcher = Self::start();
        #[cfg(target_os = "linux")]
        for &id in &lowered {
            super::system::make_nicer(id, WINDOW_NICENESS);
        }
        Self { lowered, ..launcher }
    }

    /// The processor time that the window's and the graphics driver's threads have used. It is known only on Linux.
    pub fn time_of_the_rest(&self) -> Option<Duration> {
        let time = |id: &u32| {
            let statistics = fs::read_to_string(format!("/proc/self/task/{id}/schedstat")).ok()?;
            statistics.split(' ').next()?.parse().ok().map(Duration::from_nanos)
        };
        self.lowered.iter().filter_map(time).reduce(|sum, time| sum + time)
    }

    /// Runs `work` on the launcher's thread and waits for it, so that any thread it starts has the usual priority.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (answer, answered) = mpsc::channel();
        let _ = self.work.send(Box::new(move || _ = answer.send(work())));
        answered.recv().expect("the launcher's thread ends only if its work panics")
    }
}
