//! A background thread that does not outlive its owner.

use std::io;
use std::thread::{self, JoinHandle};

/// A thread that is woken and waited for when this handle is dropped, so that its sockets are closed by then.
///
/// The thread has to learn by other means that it should end, such as a channel that closes. Fields are dropped in the
/// order of their declaration, so declare the worker after that channel.
pub struct Worker {
    /// `None` only while the worker is being dropped.
    handle: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        Ok(Self { handle: Some(thread::Builder::new().name(name.into()).spawn(work)?) })
    }

    /// Unparks the thread.
    pub fn wake(&self) {
        if let Some(handle) = &self.handle {
            handle.thread().unpark();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.wake();
        if let Some(handle) = self.handle.take() {
            // If the thread has panicked, it has already printed why.
            let _ = handle.join();
        }
    }
}
