//! One paired TCP connection: a task that reads it, and a task that feeds it.
//!
//! The feeding task pulls events from the spool as fast as the other side takes them. A reader that
//! is slow therefore only falls behind. Nobody waits for it, and no queue grows.

use super::keys::KeyPair;
use super::message::{Message, Receiver, Sender};
use super::spool::{Have, Spool};
use crate::event::EndReason;
use crate::platform::Clock;
use crate::units::{PeerId, Time};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

const LOOK_FOR_EVENTS: Duration = Duration::from_millis(25);
/// A reader that takes nothing for this long is dropped. It may come back and carry on.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);

pub struct Heard {
    pub connection: u64,
    pub at: Time,
    pub message: io::Result<Message>,
}

/// Which events the other side is to get.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Feed {
    /// Nothing is sent until it has said what it has. `u64::MAX` leaves a peer out.
    pub have: Option<Have>,
    /// False while `telemetry = "end"` keeps events off the link.
    pub open: bool,
    /// No more will come, so say `Done` after the last.
    pub done: Option<EndReason>,
}

pub struct Connection {
    pub id: u64,
    messages: mpsc::Sender<Message>,
    feed: watch::Sender<Feed>,
    tasks: [JoinHandle<()>; 2],
}

impl Connection {
    pub fn open(
        stream: TcpStream,
        keys: KeyPair,
        clock: Clock,
        spool: Arc<Spool>,
        inbox: mpsc::Sender<Heard>,
    ) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let id = OPENED.fetch_add(1, Ordering::Relaxed);
        let (reading, writing) = stream.into_split();
        let (messages, queue) = mpsc::channel(256);
        let (feed, wanted) = watch::channel(Feed::default());
        let (mut receiver, failures) = (Receiver::new(reading, keys.receiving), inbox.clone());
        let read = tokio::spawn(async move {
            loop {
                let message = receiver.receive().await;
                let failed = message.is_err();
                if inbox.send(Heard { connection: id, at: clock.now(), message }).await.is_err() || failed {
                    return;
                }
            }
        });
        let write = tokio::spawn(async move {
            // After any other error the reader ends too, once it has read what did arrive.
            if let Err(error) = write(Sender::new(writing, keys.sending), queue, wanted, &spool).await
                && error.kind() == io::ErrorKind::TimedOut
            {
                let _ = failures.send(Heard { connection: id, at: clock.now(), message: Err(error) }).await;
            }
        });
        Self { id, messages, feed, tasks: [read, write] }
    }

    /// The queue fills only when the connection is as good as dead, and then the message is dropped.
    pub fn send(&self, message: Message) {
        let _ = self.messages.try_send(message);
    }

    pub fn feed(&self, change: impl FnOnce(&mut Feed)) {
        self.feed.send_modify(change);
    }

    /// Sends the events of the peers that `wanted` picks, after those in `have`.
    pub fn feed_after(&self, have: Have, wanted: impl Fn(PeerId) -> bool) {
        self.feed(|feed| {
            feed.have = Some(std::array::from_fn(|peer| if wanted(peer) { have[peer] } else { u64::MAX }))
        });
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.tasks.iter().for_each(JoinHandle::abort);
    }
}

async fn write(
    mut sender: Sender,
    mut queue: mpsc::Receiver<Message>,
    feed: watch::Receiver<Feed>,
    spool: &Spool,
) -> io::Result<()> {
    let (mut cursor, mut said_done) = (0, false);
    loop {
        let Feed { have, open, done } = *feed.borrow();
        let message = if let Ok(message) = queue.try_recv() {
            message
        } else if let Some(have) = have.filter(|_| open && !said_done)
            && let Some(batch) = spool.read(&mut cursor)?
        {
            if batch.first_seq < have[batch.peer] {
                tokio::task::yield_now().await;
                continue;
            }
            Message::Events(batch)
        } else if let Some(reason) = done.filter(|_| have.is_some() && !said_done) {
            said_done = true;
            Message::Done(reason)
        } else {
            match timeout(LOOK_FOR_EVENTS, queue.recv()).await {
                Ok(Some(message)) => message,
                Ok(None) => return Ok(()),
                Err(_) => continue,
            }
        };
        timeout(WRITE_PATIENCE, sender.send(&message)).await??;
    }
}
