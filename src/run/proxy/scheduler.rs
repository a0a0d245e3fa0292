//! The thread that sends each packet on once its delay is over.

use crate::model::units::Time;
use crate::platform::{Clock, DelayTimer, Worker, raise_thread_priority};
use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

type Action = Box<dyn FnOnce() + Send>;
type Timed = (Time, Action);

/// Runs actions at exact times. Its queue has no bound of its own: each caller limits the bytes that it has waiting.
///
/// Dropping it discards the waiting actions, and with them their sockets.
pub struct Scheduler {
    queue: Sender<Timed>,
    thread: Worker,
}

impl Scheduler {
    pub fn start(clock: Clock) -> io::Result<Self> {
        let (queue, receiver) = mpsc::channel();
        Ok(Self { queue, thread: Worker::spawn("link", move || run(&receiver, clock))? })
    }

    /// Runs `action` at the time `due`, and after any action that was scheduled for the same time before.
    pub fn at(&self, due: Time, action: impl FnOnce() + Send + 'static) {
        if self.queue.send((due, Box::new(action))).is_ok() {
            self.thread.wake();
        }
    }
}

fn run(queue: &Receiver<Timed>, clock: Clock) {
    raise_thread_priority();
    let mut waiting = BTreeMap::<(Time, u64), Action>::new();
    let mut serial_number = 0;
    let mut timer = DelayTimer::new(clock);
    loop {
        match queue.try_recv() {
            Ok((due, action)) => {
                serial_number += 1;
                waiting.insert((due, serial_number), action);
            }
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                if timer.has_come_or_wait(waiting.keys().next().map(|&(due, _)| due))
                    && let Some((_, action)) = waiting.pop_first()
                {
                    action();
                }
            }
        }
    }
}
