//! How a thread that delays packets waits for the next one to be due. tokio's timers would round each delay to
//! milliseconds.

use super::clock::{Clock, Dozing};
use crate::engine::pacer::wait::Sleeper;
use crate::model::units::{Span, Time};
use std::thread;

/// The longest that the thread sleeps before it looks at its queue again, and so learns that the queue has closed.
const LONGEST_SLEEP: Span = Span::millis(50);

/// Waits for the first item of a queue to be due. Whoever adds to the queue must unpark the waiting thread.
pub struct DelayTimer {
    clock: Clock,
    sleeper: Sleeper,
}

impl DelayTimer {
    pub fn new(clock: Clock) -> Self {
        Self { clock, sleeper: Sleeper::new(Span::ZERO) }
    }

    /// Returns true at once if the time `due` has come. Otherwise it waits for a while and returns false, and the caller
    /// should look at its queue again. `due` is `None` if the queue is empty.
    pub fn has_come_or_wait(&mut self, due: Option<Time>) -> bool {
        match due {
            Some(due) if due <= self.clock.now() => return true,
            Some(due) => self.sleeper.approach(&mut Dozing(self.clock), due, LONGEST_SLEEP),
            None => thread::park_timeout(LONGEST_SLEEP.to_duration()),
        }
        false
    }
}
