//! The recorder thread: it numbers this peer's events, takes in the others', and hands each to the
//! analysis, the capture file and the spool.

use super::spool::Batch;
use super::{Shared, lock};
use crate::capture::{self, Header, Writer};
use crate::event::{EndReason, Event, Kind};
use crate::platform::Output;
use crate::units::{MAX_PEERS, PeerId, Time};
use rtrb::Consumer;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const BATCH_EVERY: Duration = Duration::from_millis(80);
const BATCH_BYTES: usize = 1 << 18;
const FLUSH_EVERY: Duration = Duration::from_millis(500);

pub enum Input {
    /// An event of this peer from the pairing connection: a clock sample.
    Own(Time, Kind),
    Theirs(Batch),
    /// The rest of this peer's events will never come.
    GiveUp(PeerId),
    End(EndReason),
}

pub struct Recorder {
    shared: Arc<Shared>,
    peers: usize,
    me: Option<PeerId>,
    file: Option<(Output, Option<Writer<File>>)>,
    last_time: [Time; MAX_PEERS],
    finished: [bool; MAX_PEERS],
}

impl Recorder {
    pub fn new(shared: Arc<Shared>, header: &Header, me: Option<PeerId>, out: Option<Output>) -> Self {
        let (last_time, finished) = Default::default();
        let mut recorder = Self {
            shared,
            peers: header.devices.len(),
            me,
            file: out.map(|out| (out, None)),
            last_time,
            finished,
        };
        // The file gets its name now, so that a crash leaves a capture where the user will look.
        recorder.write(|out, writer| {
            writer.insert(out.capture(header)?).flush()?;
            out.commit()
        });
        recorder
    }

    /// `first` come before all of the timing thread's events.
    pub fn run(
        mut self,
        first: Vec<(Time, Kind)>,
        mut timing: Option<Consumer<(Time, Kind)>>,
        inputs: &Receiver<Input>,
    ) {
        let (mut own, mut next_batch, mut next_flush) = (first, Instant::now(), Instant::now());
        let reason = loop {
            let input = inputs.recv_timeout(next_batch.saturating_duration_since(Instant::now()));
            let end = match input {
                Ok(Input::End(reason)) => Some(reason),
                Err(RecvTimeoutError::Disconnected) => Some(EndReason::Torn),
                _ => None,
            };
            match input {
                Ok(Input::Own(time, kind)) => own.push((time, kind)),
                Ok(Input::Theirs(batch)) => self.take_batch(&batch),
                Ok(Input::GiveUp(peer)) => {
                    self.record(peer, [(self.last_time[peer], Kind::Finished { reason: EndReason::Torn })])
                }
                _ => {}
            }
            if let Some((me, timing)) =
                self.me.zip(timing.as_mut()).filter(|_| end.is_some() || Instant::now() >= next_batch)
            {
                let waiting = timing.slots();
                self.record(me, own.drain(..).chain(std::iter::from_fn(|| timing.pop().ok()).take(waiting)));
            }
            if let Some(reason) = end {
                break reason;
            }
            if Instant::now() >= next_batch {
                next_batch = Instant::now() + BATCH_EVERY;
            }
            if Instant::now() >= next_flush {
                next_flush = Instant::now() + FLUSH_EVERY;
                self.write(|_, writer| writer.as_mut().map_or(Ok(()), Writer::flush));
            }
        };
        self.write(|_, writer| writer.take().map_or(Ok(()), |writer| writer.finish(reason)));
        if let Some(analysis) = lock(&self.shared.analysis).as_mut() {
            analysis.end(reason);
        }
    }

    /// A file that fails is reported and left as far as it got. The run goes on.
    fn write(&mut self, action: impl FnOnce(&mut Output, &mut Option<Writer<File>>) -> io::Result<()>) {
        if let Some((out, writer)) = &mut self.file
            && let Err(cause) = action(out, writer)
        {
            let error = out.error(&cause);
            self.shared.notify(format!("{error}. The run goes on."));
            lock(&self.shared.status).capture_error = Some(error);
            self.file = None;
        }
    }

    /// Numbers these events as the next of `peer`, and keeps them.
    fn record(&mut self, peer: PeerId, events: impl IntoIterator<Item = (Time, Kind)>) {
        let mut events = events.into_iter().peekable();
        while events.peek().is_some() && !self.finished[peer] {
            let (first_seq, mut batch, mut lines) = (self.shared.spool.have()[peer], Vec::new(), Vec::new());
            while lines.len() < BATCH_BYTES
                && let Some((time, kind)) = events.next()
            {
                let event = Event { peer, seq: first_seq + batch.len() as u64, time, kind };
                capture::write_event(&mut lines, &event).expect("writing to memory cannot fail");
                batch.push(event);
            }
            self.keep(&Batch::new(peer, first_seq, batch.len() as u64, &lines), &batch, &lines);
        }
    }

    fn take_batch(&mut self, batch: &Batch) {
        // After a connection has been made again, some batches come twice.
        let peer = batch.peer;
        if peer >= self.peers
            || Some(peer) == self.me
            || self.finished[peer]
            || batch.first_seq != self.shared.spool.have()[peer]
        {
            return;
        }
        let lines = batch.lines().unwrap_or_default();
        let read = |(line, seq): (&[u8], u64)| {
            let event: Event = serde_json::from_slice(line).ok()?;
            (line.ends_with(b"\n") && event.peer == peer && event.seq == seq && event.is_possible(self.peers))
                .then_some(event)
        };
        match lines
            .split_inclusive(|&byte| byte == b'\n')
            .zip(batch.first_seq..)
            .map(read)
            .collect::<Option<Vec<_>>>()
        {
            Some(events) if events.len() as u64 == batch.count => self.keep(batch, &events, &lines),
            _ => {
                self.shared.notify(format!(
                    "The events of peer {} cannot be read, so its record ends here.",
                    peer + 1
                ));
                self.record(peer, [(self.last_time[peer], Kind::Finished { reason: EndReason::Torn })]);
            }
        }
    }

    fn keep(&mut self, batch: &Batch, events: &[Event], lines: &[u8]) {
        self.write(|_, writer| writer.as_mut().map_or(Ok(()), |writer| writer.lines(lines)));
        // Before the analysis, so that whoever sees a peer finished there finds all its events here.
        self.shared.spool.append(batch);
        let mut analysis = lock(&self.shared.analysis);
        for event in events {
            self.last_time[event.peer] = event.time;
            self.finished[event.peer] |= matches!(event.kind, Kind::Finished { .. });
            analysis.as_mut().map(|analysis| analysis.add(event));
        }
    }
}
