//! Reads a capture on two threads, and says how far it has got, so that a long one opens quickly.

use crate::analysis::Analysis;
use crate::formats::capture::{CaptureError, Reader};
use crate::model::event::{Event, Kind};
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

/// How many events go to the analysing thread at a time.
const BATCH: usize = 2_048;
/// How many batches may wait for that thread.
const BATCHES_AHEAD: usize = 4;

/// How much of a file has been read. Clones share the count.
#[derive(Clone, Default)]
pub struct ReadProgress {
    read: Arc<AtomicU64>,
    size: Arc<AtomicU64>,
}

impl ReadProgress {
    /// Wraps `input`, which has about `size` bytes, so that reading it counts as progress.
    pub fn count(&self, input: impl Read + 'static, size: u64) -> Box<dyn Read> {
        self.size.store(size, Relaxed);
        Box::new(Counted { input, progress: self.clone() })
    }

    /// The share that has been read, from 0 to 1. `None` until reading has begun, or if the size is not known.
    pub fn share(&self) -> Option<f32> {
        let size = self.size.load(Relaxed);
        (size > 0).then(|| (self.read.load(Relaxed) as f32 / size as f32).min(1.0))
    }
}

struct Counted<R> {
    input: R,
    progress: ReadProgress,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.progress.read.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// Reads the next events. Returns none at the end of the capture.
fn next_batch(reader: &mut Reader<'_>) -> Result<Vec<Event>, CaptureError> {
    let mut batch = Vec::with_capacity(BATCH);
    while batch.len() < BATCH
        && let Some(event) = reader.next_event()?
    {
        // Such an event may take megabytes, so not many may wait.
        let may_be_large = match &event.kind {
            Kind::Command { data, .. } => data.0.len() > 1_024,
            Kind::Snapshot { .. } | Kind::Settings { .. } | Kind::Mark { .. } => true,
            Kind::SocketError { .. } | Kind::WrongCalls { .. } => true,
            _ => false,
        };
        batch.push(event);
        if may_be_large {
            break;
        }
    }
    Ok(batch)
}

/// Does what [`Analysis::read`] does, but parses on this thread while it analyses on another.
pub fn read(analysis: &mut Analysis, reader: &mut Reader<'_>) -> Result<(), CaptureError> {
    let (sender, batches) = mpsc::sync_channel::<Vec<Event>>(BATCHES_AHEAD);
    let has_stopped_early = thread::scope(|scope| {
        let analysis = &mut *analysis;
        let analysing = scope.spawn(move || {
            batches.into_iter().any(|batch| {
                batch.iter().for_each(|event| _ = analysis.add(event));
                analysis.holds_too_much()
            })
        });
        loop {
            let batch = next_batch(reader)?;
            if batch.is_empty() || sender.send(batch).is_err() {
                break;
            }
        }
        drop(sender);
        Ok::<_, CaptureError>(analysing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    if has_stopped_early {
        // This fails at once, with the error for an analysis that holds too much.
        return analysis.read(reader);
    }
    analysis.end(reader.end_reason());
    Ok(())
}
