//! The recorder thread: it numbers this peer's events, takes in the others', and hands each to the
//! analysis, the capture file and the spool.

use super::spool::Batch;
use super::{Shared, lock};
use crate::analysis::Analysis;
use crate::capture::{self, FLUSH_EVERY, Header, Writer};
use crate::event::{EndReason, Event, Kind};
use crate::platform::{self, Output};
use crate::units::{MAX_PEERS, PeerId, Time};
use rtrb::Consumer;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const BATCH_EVERY: Duration = Duration::from_millis(80);
const BATCH_BYTES: usize = 1 << 18;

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
    header: Header,
    /// Where to keep the run if it has a desync, until it has had one.
    desync_folder: Option<PathBuf>,
    me: Option<PeerId>,
    file: Option<(Output, Option<Writer<File>>)>,
    last_time: [Time; MAX_PEERS],
    finished: [bool; MAX_PEERS],
}

impl Recorder {
    pub fn new(
        shared: Arc<Shared>,
        header: Header,
        me: Option<PeerId>,
        out: Option<Output>,
        desync_folder: Option<PathBuf>,
    ) -> Self {
        let (last_time, finished) = Default::default();
        let mut recorder = Self { shared, header, desync_folder, me, file: None, last_time, finished };
        out.into_iter().for_each(|out| recorder.begin_file(out));
        recorder
    }

    /// It gets the run so far, and its name at once, so that a crash leaves a capture where the user will look.
    fn begin_file(&mut self, out: Output) {
        let (header, spool) = (self.header.clone(), Arc::clone(&self.shared.spool));
        self.file = Some((out, None));
        self.write(|out, writer| {
            let writer = writer.insert(out.capture(&header)?);
            spool.for_each(|lines| writer.lines(lines))?;
            writer.flush().and_then(|()| out.commit())
        });
    }

    /// Once there is a desync, sees that the run is in a file, and says which.
    fn keep_desync(&mut self) {
        let has_desync =
            |_: &mut PathBuf| lock(&self.shared.analysis).as_ref().is_some_and(Analysis::has_desync);
        let Some(folder) = self.desync_folder.take_if(has_desync) else { return };
        if self.file.is_none() {
            let me = self.me.map_or("watcher", |me| &self.header.profile.peers[me].name);
            // Peers in one folder must not take the same name, also where theirs differ only in signs.
            let name = format!("desync {} {} {me}", platform::time_stamp(), self.me.map_or(0, |me| me + 1));
            let create = |folder: &Path| Output::create(&platform::new_path(folder, &name, "jsonl.gz"));
            match create(&folder).or_else(|error| create(&std::env::temp_dir()).map_err(|_| error)) {
                Ok(out) => self.begin_file(out),
                Err(error) => self.shared.notify(format!("There is a desync, and {error}.")),
            }
        }
        if let Some(path) = self.file.as_ref().map(|(out, _)| out.path()) {
            let path = std::path::absolute(path).unwrap_or(path.into());
            self.shared.notify(format!("There is a desync. The run is saved in {}", path.display()));
            lock(&self.shared.status).desync_capture = Some(path);
        }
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
                self.keep_desync();
                self.write(|_, writer| writer.as_mut().map_or(Ok(()), Writer::flush));
            }
        };
        if let Some(analysis) = lock(&self.shared.analysis).as_mut() {
            analysis.end(reason);
        }
        self.keep_desync();
        self.write(|_, writer| writer.take().map_or(Ok(()), |writer| writer.finish(reason)));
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
        if peer >= self.header.devices.len()
            || Some(peer) == self.me
            || self.finished[peer]
            || batch.first_seq != self.shared.spool.have()[peer]
        {
            return;
        }
        let lines = batch.lines().unwrap_or_default();
        match batch.events(&lines, self.header.devices.len()) {
            Some(events) => self.keep(batch, &events, &lines),
            None => {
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
        analysis.as_ref().and_then(Analysis::split_tick).map(|tick| self.shared.split.set(tick));
    }
}
