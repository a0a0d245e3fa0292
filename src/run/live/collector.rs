//! The recorder thread. It numbers this peer's events, takes in the other peers' events, and hands them all to the
//! analysis, the capture file and the spool.

use super::shared::Shared;
use super::telemetry::batch::{Batch, Context};
use super::telemetry::flight::{Flight, MAX_BATCHES};
use crate::analysis::Analysis;
use crate::formats::capture::{FLUSH_EVERY, Header, Writer};
use crate::model::event::{EndReason, Event, Kind};
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Time};
use crate::platform::{self, Output, lock};
use rtrb::Consumer;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

/// How often the timing thread's events are collected into a batch.
const BATCH_EVERY: Duration = Duration::from_millis(100);
/// How often an event is recorded that says how many bytes this device has sent besides the game's own traffic.
const COUNT_TELEMETRY_EVERY: Duration = Duration::from_secs(3);
/// The size in bytes at which a batch of encoded events is closed and another is begun.
const BATCH_BYTES: usize = 1 << 18;
/// About how many bytes of a restarted client's earlier events are sent to it in one message.
const HAND_OVER_BYTES: usize = 1 << 20;

/// What the pairing thread sends to the recorder thread.
pub enum Input {
    /// An event of this peer that arose on the pairing thread: a clock sample or a socket error.
    Own(Time, Kind),
    /// Events from another device. On the host, `from` is the joiner that sent them, which may send only its own
    /// events. On other devices it is `None`, since the sender is the host, which passes on every peer's.
    Theirs { flight: Flight, from: Option<PeerId> },
    /// The next events of a peer that is the user's own game, and streams them to this device.
    Streamed(PeerId, Vec<(Time, Kind)>),
    /// A mark that was set on a listener, at this time on the common clock. A listener has no events of its own, so it
    /// goes among those of the first player that is still playing.
    Mark(Time, String),
    /// Asks for all the events of a peer so far, to hand them to the device that takes over its seat.
    HandOver(PeerId, SyncSender<io::Result<Vec<Flight>>>),
    /// The remaining events of the given peer will never come.
    GiveUp(PeerId),
    /// The run is over for this reason, and the recorder thread is to finish.
    End(EndReason),
}

/// The state of the recorder thread.
pub struct Collector {
    shared: Arc<Shared>,
    header: Header,
    /// The folder in which to save the run if it has a desync, jam or deadlock. It becomes `None` once that is done.
    finding_folder: Option<PathBuf>,
    me: Option<PeerId>,
    /// The capture file, if one is being written, and its writer while that is open.
    file: Option<(Output, Option<Writer<File>>)>,
    /// For each peer, the state that is needed to decode its next batch.
    contexts: [Context; MAX_PEERS],
    /// Whether the analysis covers only this peer until the run is over, because the other peers' events are held back.
    is_alone: bool,
    /// For each peer, how far its own clock was ahead of the common clock at its latest event.
    clock_leads: [Span; MAX_PEERS],
    /// The name of the first jam or deadlock, if there has been one.
    stuck: Option<&'static str>,
}

impl Collector {
    pub fn new(
        shared: Arc<Shared>,
        header: Header,
        me: Option<PeerId>,
        out: Option<Output>,
        finding_folder: Option<PathBuf>,
        is_alone: bool,
    ) -> Self {
        let contexts = Default::default();
        let mut recorder = Self {
            shared,
            header,
            finding_folder,
            me,
            file: None,
            contexts,
            is_alone,
            clock_leads: Default::default(),
            stuck: None,
        };
        if let Some(out) = out {
            recorder.begin_file(out);
        }
        recorder
    }

    /// Starts the capture file with the events so far. The file gets its final name at once, so that a crash leaves a
    /// capture where the user will look for it.
    fn begin_file(&mut self, out: Output) {
        let header = self.header.clone();
        let spool = Arc::clone(&self.shared.spool);
        self.file = Some((out, None));
        self.write(|out, writer| {
            let writer = writer.insert(out.capture(&header)?);
            spool.for_each(|event| writer.event(event))?;
            writer.flush().and_then(|()| out.commit())
        });
    }

    /// After the first desync, jam or deadlock, makes sure that the run is being saved to a file, and tells the user which.
    fn keep_finding(&mut self) {
        let has_desync = self.shared.has_desync.load(Ordering::Relaxed) || self.shared.split.get().is_some();
        let Some(finding) = has_desync.then_some("desync").or(self.stuck) else { return };
        let Some(folder) = self.finding_folder.take() else { return };
        if self.file.is_none() {
            let me = self.me.map_or("watcher", |me| &self.header.profile.peers[me].name);
            // The peer's number keeps file names apart when peers' names differ only in punctuation.
            let name =
                format!("{finding} {} {} {me}", platform::time_stamp(), self.me.map_or(0, |me| me.0 + 1));
            let create = |folder: &Path| Output::create(&platform::new_path(folder, &name, "jsonl.gz"));
            match create(&folder).or_else(|error| create(&std::env::temp_dir()).map_err(|_| error)) {
                Ok(out) => self.begin_file(out),
                Err(error) => self.shared.notify(format!("There is a {finding}, and {error}.")),
            }
        }
        if let Some(path) = self.file.as_ref().map(|(out, _)| out.path()) {
            let path = std::path::absolute(path).unwrap_or(path.into());
            self.shared.notify(format!("There is a {finding}. The run is saved in {}", path.display()));
            lock(&self.shared.status).finding_capture = Some(path);
        }
    }

    /// Records events until the run ends. `timing` is the queue of this peer's own events, and is `None` on a watcher.
    /// The events in `first` are recorded before any from that queue. `inputs` brings everything else, including the
    /// other peers' events.
    pub fn run(
        mut self,
        first: Vec<(Time, Kind)>,
        mut timing: Option<Consumer<(Time, Kind)>>,
        inputs: &Receiver<Input>,
    ) {
        let mut own = first;
        let mut next_batch = Instant::now();
        let mut next_flush = Instant::now();
        let mut next_count = Instant::now() + COUNT_TELEMETRY_EVERY;
        let reason = loop {
            let input = inputs.recv_timeout(next_batch.saturating_duration_since(Instant::now()));
            let mut end = None;
            match input {
                Ok(Input::Own(time, kind)) => own.push((time, kind)),
                Ok(Input::Theirs { flight, from }) => self.take_flight(&flight, from),
                Ok(Input::Streamed(peer, events)) => self.record(peer, events),
                Ok(Input::Mark(at, text)) => self.record_mark(at, text),
                Ok(Input::HandOver(peer, answer)) => drop(answer.try_send(self.flights_of(peer))),
                Ok(Input::GiveUp(peer)) => self.break_off(peer),
                Ok(Input::End(reason)) => end = Some(reason),
                Err(RecvTimeoutError::Disconnected) => end = Some(EndReason::Torn),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(me) = self.me
                && let Some(timing) = &mut timing
                && (end.is_some() || Instant::now() >= next_batch)
            {
                let waiting = timing.slots();
                own.extend(std::iter::from_fn(|| timing.pop().ok()).take(waiting));
                self.insert_telemetry_count(&mut own, &mut next_count);
                self.record(me, own.drain(..));
            }
            if let Some(reason) = end {
                break reason;
            }
            if Instant::now() >= next_batch {
                next_batch = Instant::now() + BATCH_EVERY;
            }
            if Instant::now() >= next_flush {
                next_flush = Instant::now() + FLUSH_EVERY;
                self.keep_finding();
                self.write(|_, writer| writer.as_mut().map_or(Ok(()), Writer::flush));
            }
        };
        self.finish(reason);
    }

    /// Inserts into this peer's `events` an event that says how many bytes the device has sent besides the game's own
    /// traffic. It does so just before a `Finished` event, and also whenever the time `next_due` has passed, in case
    /// the peer never finishes. It then moves `next_due` on.
    fn insert_telemetry_count(&self, events: &mut Vec<(Time, Kind)>, next_due: &mut Instant) {
        let index = match events.iter().position(|(_, kind)| matches!(kind, Kind::Finished { .. })) {
            Some(finished) => finished,
            None if !events.is_empty() && Instant::now() >= *next_due => events.len() - 1,
            None => return,
        };
        let (time, _) = events[index];
        let bytes = self.shared.telemetry_bytes.load(Ordering::Relaxed);
        events.insert(index, (time, Kind::Telemetry { bytes }));
        *next_due = Instant::now() + COUNT_TELEMETRY_EVERY;
    }

    /// Completes the analysis and the capture file, once no more events will come.
    fn finish(mut self, reason: EndReason) {
        // One stream may have run so far ahead of another that the snapshots around a desync were not all kept.
        let may_lack_fields =
            self.header.own_loop.is_some() && self.shared.has_desync.load(Ordering::Relaxed);
        if self.is_alone || may_lack_fields {
            self.analyse_every_peer();
        }
        if let Some(analysis) = lock(&self.shared.analysis).as_mut() {
            analysis.end(reason);
        }
        let _ = self.shared.end.set(reason);
        self.keep_finding();
        self.write(|_, writer| writer.take().map_or(Ok(()), |writer| writer.finish(reason)));
    }

    /// Applies `action` to the capture file, if there is one. On an error the user is told and the file is left as it
    /// is, but the run goes on.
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

    fn has_finished(&self, peer: PeerId) -> bool {
        self.shared.has_finished[peer].load(Ordering::Acquire)
    }

    /// Encodes `events` as the next events of `peer`, and stores them. Does nothing once that peer's `Finished` event
    /// has been stored.
    fn record(&mut self, peer: PeerId, events: impl IntoIterator<Item = (Time, Kind)>) {
        let mut events = events.into_iter().peekable();
        while events.peek().is_some() && !self.has_finished(peer) {
            let mut batch = Batch::new(peer, self.shared.spool.have()[peer]);
            let mut context = self.contexts[peer].clone();
            while batch.bytes() < BATCH_BYTES
                && let Some((time, kind)) = events.next()
            {
                batch.push(&mut context, time, &kind);
            }
            // The batch is decoded again, with its times rounded, so that every device has the same capture.
            self.keep(&batch);
        }
    }

    /// Stores a `Finished` event for a peer whose further events will not come or cannot be read, marking its events as
    /// cut short.
    fn break_off(&mut self, peer: PeerId) {
        self.record(peer, [(self.contexts[peer].time(), Kind::Finished { reason: EndReason::Torn })]);
    }

    /// Tells the user that the events of `peer` cannot be read, and accepts no more of them.
    fn refuse(&mut self, peer: PeerId) {
        self.shared
            .notify(format!("The events of peer {} cannot be read, so its record ends here.", peer.0 + 1));
        self.break_off(peer);
    }

    /// Unpacks `flight`, a compressed group of event batches from another device, and stores each batch that directly
    /// follows the events already stored for its peer. `from` is the joiner that sent it, whose batches about other
    /// peers are ignored, or `None` if the host sent it.
    fn take_flight(&mut self, flight: &Flight, from: Option<PeerId>) {
        let Some(batches) = flight.batches() else {
            return self.refuse(from.unwrap_or(HOST));
        };
        for batch in batches {
            let peer = batch.peer;
            let is_theirs_to_send = peer.0 < self.header.devices.len()
                && Some(peer) != self.me
                && from.is_none_or(|from| from == peer);
            // After a connection has been made again, some batches come twice.
            if is_theirs_to_send
                && !self.has_finished(peer)
                && batch.first_seq == self.shared.spool.have()[peer]
            {
                self.keep(&batch);
            }
        }
    }

    /// Packs all the stored events of `peer` for sending.
    fn flights_of(&self, peer: PeerId) -> io::Result<Vec<Flight>> {
        let mut flights = Vec::new();
        let mut batches = Vec::new();
        let mut bytes = 0;
        let mut cursor = 0;
        while let Some(batch) = self.shared.spool.read(&mut cursor)? {
            if batch.peer != peer {
                continue;
            }
            bytes += batch.bytes();
            batches.push(batch);
            if batches.len() == MAX_BATCHES || bytes >= HAND_OVER_BYTES {
                flights.push(Flight::new(&std::mem::take(&mut batches))?);
                bytes = 0;
            }
        }
        flights.push(Flight::new(&batches)?);
        Ok(flights)
    }

    /// Stores the events that this peer recorded before it was started again. Call it before `run`.
    pub fn after(mut self, earlier: &[Batch]) -> Self {
        for batch in earlier {
            self.keep(batch);
        }
        self
    }

    /// Decodes `batch`, and hands it to the capture file, the store of the run's events (the spool) and the analysis.
    fn keep(&mut self, batch: &Batch) {
        let peer = batch.peer;
        let peers = self.header.devices.len();
        let Some(events) = batch.events(&mut self.contexts[peer], peers) else { return self.refuse(peer) };
        self.write(|_, writer| {
            writer.as_mut().map_or(Ok(()), |writer| events.iter().try_for_each(|event| writer.event(event)))
        });
        // Append before setting the flags, so that a thread that sees a peer finished finds all its events.
        self.shared.spool.append(batch);
        if !self.is_alone || Some(peer) == self.me {
            self.analyse(&events);
        }
        for event in &events {
            match event.kind {
                Kind::Finished { .. } => self.shared.has_finished[peer].store(true, Ordering::Release),
                Kind::Left { other, .. } => self.shared.has_left[other].store(true, Ordering::Release),
                Kind::Jam { .. } => self.stuck = self.stuck.or(Some("jam")),
                Kind::Deadlock { .. } => self.stuck = self.stuck.or(Some("deadlock")),
                _ => {}
            }
        }
    }

    fn record_mark(&mut self, at: Time, text: String) {
        let is_playing = |&peer: &PeerId| self.header.has_events_of(peer) && !self.has_finished(peer);
        if let Some(peer) = PeerId::all(self.header.devices.len()).find(is_playing) {
            self.record(peer, [(at + self.clock_leads[peer], Kind::Mark { text })]);
        }
    }

    fn analyse(&mut self, events: &[Event]) {
        let mut analysis = lock(&self.shared.analysis);
        let Some(analysis) = analysis.as_mut() else { return };
        for event in events {
            self.clock_leads[event.peer] = event.time - analysis.add(event);
        }
        self.shared.has_desync.fetch_or(analysis.has_desync(), Ordering::Relaxed);
        if let Some(tick) = analysis.split_tick() {
            let _ = self.shared.split.set(tick);
        }
    }

    /// Replaces the analysis of this peer alone with an analysis of the whole run.
    fn analyse_every_peer(&self) {
        let mut analysis = Analysis::new(self.header.clone());
        let add = |event: &Event| {
            analysis.add(event);
            Ok(())
        };
        if let Err(cause) = self.shared.spool.for_each(add) {
            self.shared.notify(format!(
                "The summary is incomplete, since the run's events cannot be read: {cause}."
            ));
        }
        self.shared.has_desync.fetch_or(analysis.has_desync(), Ordering::Relaxed);
        *lock(&self.shared.analysis) = Some(analysis);
    }
}
