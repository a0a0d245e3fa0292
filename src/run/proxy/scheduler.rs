//! The thread that sends each packet on once its delay is over. tokio's timers would round the delay to milliseconds.

use crate::engine::pacer::wait::Sleeper;
use crate::model::units::{Span, Time};
use crate::platform::{Clock, Dozing, raise_thread_priority};
use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};

/// The longest that the thread sleeps before it looks at its queue again.
const LONGEST_SLEEP: Span = Span::millis(50);

type Action = Box<dyn FnOnce() + Send>;
type Timed = (Time, Action);

/// Runs actions at exact times. Its queue has no bound of its own: each caller limits the bytes that it has waiting.
pub struct Scheduler {
    /// The way to the thread, and the thread itself. `None` only while the scheduler is being dropped.
    running: Option<(Sender<Timed>, JoinHandle<()>)>,
}

impl Scheduler {
    pub fn start(clock: Clock) -> io::Result<Self> {
        let (sender, queue) = mpsc::channel();
        let thread = thread::Builder::new().name("link".into()).spawn(move || run(&queue, clock))?;
        Ok(Self { running: Some((sender, thread)) })
    }

    /// Runs `action` at the time `due`, and after any action that was scheduled for the same time before.
    pub fn at(&self, due: Time, action: impl FnOnce() + Send + 'static) {
        if let Some((sender, thread)) = &self.running
            && sender.send((due, Box::new(action))).is_ok()
        {
            thread.thread().unpark();
        }
    }
}

impl Drop for Scheduler {
    /// Discards the waiting actions, and with them their sockets, so that the port is free once this returns.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

fn run(queue: &Receiver<Timed>, clock: Clock) {
    raise_thread_priority();
    let mut waiting = BTreeMap::<(Time, u64), Action>::new();
    let mut serial_number = 0;
    let mut sleeper = Sleeper::new(Span::ZERO);
    loop {
        match queue.try_recv() {
            Ok((due, action)) => {
                serial_number += 1;
                waiting.insert((due, serial_number), action);
            }
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => match waiting.first_entry() {
                None => thread::park(),
                Some(first) if first.key().0 > clock.now() => {
                    sleeper.approach(&mut Dozing(clock), first.key().0, LONGEST_SLEEP);
                }
                Some(first) => first.remove()(),
            },
        }
    }
}
