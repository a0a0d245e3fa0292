//! Starts, steers and stops the timing and recorder threads of a run, on behalf of the pairing thread.

use super::collector::{Collector, Input};
use super::error::LiveError;
use super::options::Options;
use super::realtime::socket_errors::SocketErrors;
use super::realtime::timing::{Order, Queues, Timing};
use super::realtime::transport::Wiring;
use super::shared::Shared;
use super::status::Stage;
use super::telemetry::batch::Batch;
use super::telemetry::spool::Have;
use super::telemetry::throttle::Flow;
use super::telemetry::view::View;
use crate::analysis::Analysis;
use crate::formats::capture::Header;
use crate::model::event::{EndReason, Kind};
use crate::model::settings::Telemetry;
use crate::model::units::{PeerId, Span, Tick, Time};
use crate::platform::{Clock, Hardware, lock, stay_awake};
use rtrb::{Producer, RingBuffer};
use std::io;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

/// How many events fit in the queue from the timing thread to the recorder thread. That is minutes of events at 60 Hz,
/// or all the saved game states that a peer records at once after a desync.
const EVENT_QUEUE: usize = 1 << 16;
/// How long to wait for a silent device at the end of a run that was cut short.
pub const SHORT_SILENCE_TIMEOUT: Span = Span::secs(3);

/// The pairing thread's handle on a run that has begun.
pub struct Run {
    pub header: Header,
    /// This device's clock, counting from the start of the run.
    pub clock: Clock,
    shared: Arc<Shared>,
    me: Option<PeerId>,
    socket_errors: SocketErrors,
    /// The timing thread. A watcher plays no peer, and so has none.
    timing: Option<TimingThread>,
    /// Why this device's part in the run ended, once it has.
    ended: Arc<OnceLock<EndReason>>,
    recorder: JoinHandle<()>,
    inputs: SyncSender<Input>,
}

/// The events with which this device's record begins.
#[derive(Default)]
pub struct Prologue {
    /// What this device's peer recorded before it was started again.
    pub earlier: Vec<Batch>,
    /// The first events that relate this device's clock to the host's.
    pub samples: Vec<(Time, Kind)>,
}

/// The timing thread, and the queue that carries orders to it.
struct TimingThread {
    handle: JoinHandle<()>,
    orders: Producer<Order>,
}

impl TimingThread {
    /// Starts the thread, and waits until it has opened its sockets or has failed to.
    fn spawn(
        header: Header,
        hardware: Hardware,
        wiring: Wiring,
        clock: Clock,
        queues: Queues,
        orders: Producer<Order>,
    ) -> io::Result<Self> {
        // The thread sends its error on this channel, or closes the channel once it is ready.
        let (failure, startup) = mpsc::channel();
        let handle = thread::Builder::new().name("timing".into()).spawn(move || {
            match Timing::new(&header, &hardware, wiring, clock, queues) {
                Ok(timing) => {
                    drop(failure);
                    stay_awake(|| timing.run());
                }
                Err(cause) => {
                    let _ = failure.send(cause);
                }
            }
        })?;
        match startup.recv() {
            Ok(cause) => Err(cause),
            Err(mpsc::RecvError) => Ok(Self { handle, orders }),
        }
    }
}

impl Run {
    /// Starts the run's timing and recorder threads. `wiring` has the peer that this device plays and its sockets. A
    /// watcher passes `None`, and gets no timing thread.
    pub fn start(
        shared: &Arc<Shared>,
        options: &mut Options,
        header: Header,
        clock: Clock,
        wiring: Option<Wiring>,
        Prologue { earlier, samples }: Prologue,
    ) -> Result<Self, LiveError> {
        let failed = |cause: io::Error| LiveError::CannotStartRun { cause: cause.to_string() };
        let me = wiring.as_ref().map(|wiring| wiring.me);
        let alone = me.filter(|&me| options.takes_no_live_copies(Some(me)));
        *lock(&shared.analysis) = Some(match alone {
            Some(me) => Analysis::of_one_peer(header.clone(), me),
            None => Analysis::new(header.clone()),
        });
        *lock(&shared.view) = options.plots.then(|| View::new(header.clone()));
        let ended = Arc::<OnceLock<_>>::default();
        let mut timing = None;
        let mut events = None;
        let socket_errors = SocketErrors::default();
        if let Some(wiring) = wiring {
            let (orders_in, orders_out) = RingBuffer::new(1_024);
            let (events_of_capture, events_out) = RingBuffer::new(EVENT_QUEUE);
            let (scenes_in, scenes_out) = RingBuffer::new(512);
            let queues = Queues {
                orders: orders_out,
                events: events_of_capture,
                scenes: scenes_in,
                ended: Arc::clone(&ended),
                split: Arc::clone(&shared.split),
                socket_errors: socket_errors.clone(),
            };
            let thread = TimingThread::spawn(
                header.clone(),
                options.hardware.clone(),
                wiring,
                clock,
                queues,
                orders_in,
            );
            timing = Some(thread.map_err(failed)?);
            events = Some(events_out);
            *lock(&shared.scenes) = Some(scenes_out);
        }
        let (inputs, queue) = mpsc::sync_channel(1_024);
        let record = {
            let shared = Arc::clone(shared);
            let header = header.clone();
            let out = options.out.take();
            let folder = options.finding_folder.clone();
            move || {
                Collector::new(shared, header, me, out, folder, alone.is_some())
                    .after(&earlier)
                    .run(samples, events, &queue)
            }
        };
        let recorder = thread::Builder::new().name("recorder".into()).spawn(record).map_err(failed)?;
        tracing::info!("The run begins, with {} peers.", header.devices.len());
        let mut status = lock(&shared.status);
        status.stage = Stage::Running;
        status.me = me;
        status.clock = Some(clock);
        Ok(Self {
            header,
            clock,
            shared: Arc::clone(shared),
            me,
            socket_errors,
            timing,
            ended,
            recorder,
            inputs,
        })
    }

    /// Passes `order` to the timing thread and wakes it. A watcher has no such thread, and heeds only `Stop`.
    pub fn order(&mut self, order: Order) {
        match (&mut self.timing, order) {
            (Some(timing), order) => {
                // The queue is full only if the timing thread has ended.
                let _ = timing.orders.push(order);
                timing.handle.thread().unpark();
            }
            (None, Order::Stop(reason)) => {
                let _ = self.ended.set(reason);
            }
            (None, _) => {}
        }
    }

    /// Passes `input` to the recorder thread, waiting if its queue is full.
    pub fn record(&self, input: Input) {
        let _ = self.inputs.send(input);
    }

    /// Tells the user of a new error on the game's socket, and records it so that every device's summary has it.
    pub fn report_socket_errors(&self) {
        let Some(me) = self.me.filter(|_| self.ended().is_none()) else { return };
        if let Some(problem) = self.socket_errors.take_problem(std::env::consts::OS) {
            self.shared.notify(format!("This device {problem}."));
            let now = self.header.profile.peers[me].skew.shown_at(self.clock.now());
            self.record(Input::Own(now, Kind::SocketError { problem }));
        }
    }

    /// Records a mark for the moment `ago` before now, among the events of this device's peer.
    pub fn mark(&self, ago: Span, text: String) {
        if let Some(me) = self.me {
            let time = (self.clock.now() - ago.max(Span::ZERO)).max(Time::ZERO);
            self.record(Input::Own(self.header.profile.peers[me].skew.shown_at(time), Kind::Mark { text }));
        }
    }

    /// Why this device's part in the run ended, or `None` while it goes on. If the timing thread has panicked, the
    /// reason is [`EndReason::Torn`].
    pub fn ended(&self) -> Option<EndReason> {
        let died = self.timing.as_ref().is_some_and(|timing| timing.handle.is_finished());
        self.ended.get().copied().or(died.then_some(EndReason::Torn))
    }

    /// How fast this device may send events at present.
    pub fn flow(&self) -> Flow {
        match (self.ended(), self.header.profile.settings.telemetry) {
            (Some(_), _) => Flow::Free,
            (None, Telemetry::Live) => Flow::Throttled,
            (None, Telemetry::End) => Flow::Held,
        }
    }

    pub fn has_desync(&self) -> bool {
        self.shared.has_desync.load(Ordering::Relaxed)
    }

    /// The first tick at which the peers' recorded hashes differ, if one is known.
    pub fn split(&self) -> Option<Tick> {
        self.shared.split.get().copied()
    }

    /// How long to wait for a silent device before giving up on its remaining events.
    pub fn silence_timeout(&self) -> Span {
        match self.ended() {
            None | Some(EndReason::Duration) => {
                self.header.profile.settings.timeout.0.max(SHORT_SILENCE_TIMEOUT)
            }
            Some(_) => SHORT_SILENCE_TIMEOUT,
        }
    }

    /// How many events of each peer this device has.
    pub fn have(&self) -> Have {
        self.shared.spool.have()
    }

    /// Whether the last event of `peer` has been recorded on this device.
    pub fn has_finished(&self, peer: PeerId) -> bool {
        self.shared.has_finished[peer].load(Ordering::Acquire)
    }

    /// Whether the game has gone on without `peer`.
    pub fn has_left(&self, peer: PeerId) -> bool {
        self.shared.has_left[peer].load(Ordering::Acquire)
    }

    /// Stops the threads, and waits for the capture to be written.
    pub fn finish(mut self, reason: EndReason) {
        self.order(Order::Stop(reason));
        let timing_ended_cleanly = self.timing.take().is_none_or(|timing| timing.handle.join().is_ok());
        self.record(Input::End(if timing_ended_cleanly { reason } else { EndReason::Torn }));
        let _ = self.recorder.join();
    }
}

/// Decides why the run ended, when another device has gone silent for good.
///
/// `own` is why this device's part ended, `closed` is whether the connection to the silent device has closed, and
/// `by_us` is whether this device's user asked to stop. If the user did so and the connection has closed, the result is
/// that the other peer left, so that the stop does not hide that the other device had already died.
pub fn reason_after_silence(own: Option<EndReason>, closed: bool, by_us: bool) -> EndReason {
    match own {
        None | Some(EndReason::Duration | EndReason::Timeout) if closed => EndReason::PeerLeft,
        None | Some(EndReason::Duration) => EndReason::Timeout,
        Some(EndReason::Stopped) if closed && by_us => EndReason::PeerLeft,
        Some(reason) => reason,
    }
}
