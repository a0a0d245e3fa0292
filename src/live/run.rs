//! The threads of a run that has begun, as the pairing code sees them.

use super::recorder::{Input, Recorder};
use super::spool::Have;
use super::timing::{Order, Queues, Timing};
use super::transport::Wiring;
use super::{LiveError, Options, Shared, Stage, lock};
use crate::analysis::Analysis;
use crate::capture::Header;
use crate::event::{EndReason, Kind};
use crate::platform::{Clock, stay_awake};
use crate::settings::Telemetry;
use crate::units::{PeerId, Span, Time};
use rtrb::{Producer, RingBuffer};
use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

/// Minutes of events at 60 Hz, and room for a whole history of snapshots.
const EVENT_QUEUE: usize = 1 << 16;
/// How long a silent device is waited for at the end of a run that was cut short.
pub const SHORT_PATIENCE: Span = Span::secs(3);

pub struct Run {
    pub header: Header,
    /// Counts from the start of the run.
    pub clock: Clock,
    shared: Arc<Shared>,
    timing: Option<(JoinHandle<()>, Producer<Order>)>,
    ended: Arc<OnceLock<EndReason>>,
    recorder: JoinHandle<()>,
    inputs: SyncSender<Input>,
}

impl Run {
    /// A watcher has no `wiring`. `samples` set the clock before the first tick.
    pub fn start(
        shared: &Arc<Shared>,
        options: &mut Options,
        header: Header,
        clock: Clock,
        wiring: Option<Wiring>,
        samples: Vec<(Time, Kind)>,
    ) -> Result<Self, LiveError> {
        let failed = |cause: io::Error| {
            LiveError::new(format!("the run cannot start: {cause}; close other programs and try again"))
        };
        let me = wiring.as_ref().map(|wiring| wiring.me);
        let analysis = if options.plots { Analysis::with_plots } else { Analysis::new };
        *lock(&shared.analysis) = Some(analysis(header.clone()));
        let (ended, mut timing, mut events) = (Arc::<OnceLock<_>>::default(), None, None);
        if let Some(wiring) = wiring {
            let (orders, event_queue, scenes) =
                (RingBuffer::new(1_024), RingBuffer::new(EVENT_QUEUE), RingBuffer::new(512));
            let queues = Queues {
                orders: orders.1,
                events: event_queue.0,
                scenes: scenes.0,
                ended: Arc::clone(&ended),
                split: Arc::clone(&shared.split),
            };
            let (own_header, hardware) = (header.clone(), options.hardware.clone());
            let (ready, is_ready) = mpsc::channel();
            let thread = thread::Builder::new().name("timing".into()).spawn(move || {
                match Timing::new(&own_header, &hardware, wiring, clock, queues) {
                    Ok(timing) => {
                        drop(ready);
                        stay_awake(|| timing.run());
                    }
                    Err(cause) => drop(ready.send(cause)),
                }
            });
            timing = Some((thread.map_err(failed)?, orders.0));
            if let Ok(cause) = is_ready.recv() {
                return Err(failed(cause));
            }
            events = Some(event_queue.1);
            *lock(&shared.scenes) = Some(scenes.1);
        }
        let (inputs, queue) = mpsc::sync_channel(1_024);
        let (for_thread, out, first_line) = (Arc::clone(shared), options.out.take(), header.clone());
        let folder = options.desync_folder.clone();
        let record =
            move || Recorder::new(for_thread, first_line, me, out, folder).run(samples, events, &queue);
        let recorder = thread::Builder::new().name("recorder".into()).spawn(record).map_err(failed)?;
        let mut status = lock(&shared.status);
        (status.stage, status.me, status.clock) = (Stage::Running, me, Some(clock));
        Ok(Self { header, clock, shared: Arc::clone(shared), timing, ended, recorder, inputs })
    }

    /// For a watcher, only `Stop` means anything.
    pub fn order(&mut self, order: Order) {
        match (&mut self.timing, order) {
            (Some((thread, orders)), order) => {
                // It is full only if the timing thread has ended.
                let _ = orders.push(order);
                thread.thread().unpark();
            }
            (None, Order::Stop(reason)) => _ = self.ended.set(reason),
            (None, _) => {}
        }
    }

    pub fn record(&self, input: Input) {
        let _ = self.inputs.send(input);
    }

    /// Why this device's part is over, if it is.
    pub fn ended(&self) -> Option<EndReason> {
        let died = self.timing.as_ref().is_some_and(|(thread, _)| thread.is_finished());
        self.ended.get().copied().or(died.then_some(EndReason::Torn))
    }

    pub fn sends_events(&self) -> bool {
        self.header.profile.settings.telemetry == Telemetry::Live || self.ended().is_some()
    }

    /// How long a silent device is waited for, before its events are given up.
    pub fn patience(&self) -> Span {
        match self.ended() {
            None | Some(EndReason::Duration) => self.header.profile.settings.timeout.0.max(SHORT_PATIENCE),
            Some(_) => SHORT_PATIENCE,
        }
    }

    pub fn have(&self) -> Have {
        self.shared.spool.have()
    }

    pub fn has_finished(&self, peer: PeerId) -> bool {
        lock(&self.shared.analysis).as_ref().is_some_and(|analysis| analysis.has_finished(peer))
    }

    pub fn has_left(&self, peer: PeerId) -> bool {
        lock(&self.shared.analysis).as_ref().is_some_and(|analysis| analysis.has_left(peer))
    }

    /// Stops the threads, and waits for the capture to be written.
    pub fn finish(mut self, reason: EndReason) {
        self.order(Order::Stop(reason));
        let timing_held = self.timing.take().is_none_or(|(thread, _)| thread.join().is_ok());
        self.record(Input::End(if timing_held { reason } else { EndReason::Torn }));
        let _ = self.recorder.join();
    }
}

/// Why the run ended, given that a device has gone silent for good and whether its connection was closed.
/// A stop `by_us` does not hide a device that had died before it.
pub fn reason_after_silence(own: Option<EndReason>, closed: bool, by_us: bool) -> EndReason {
    match own {
        None | Some(EndReason::Duration | EndReason::Timeout) if closed => EndReason::PeerLeft,
        None | Some(EndReason::Duration) => EndReason::Timeout,
        Some(EndReason::Stopped) if closed && by_us => EndReason::PeerLeft,
        Some(reason) => reason,
    }
}
