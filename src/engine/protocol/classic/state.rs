//! One peer's side of the classic protocol: the scheme, its message queues, and stepgauge's measurements of it.

use super::changes::Changes;
use super::message::{Command, Envelope, FRAMING_BYTES, Message};
use super::scheme::{Scheme, Turn};
use crate::engine::protocol::checks::Checks;
use crate::engine::protocol::echoes::Echoes;
use crate::engine::transport;
use crate::model::event::{Bytes, Hash, Kind, Log, QUEUE_CAPACITY};
use crate::model::settings::{Change, MAX_SEGMENTS, Settings};
use crate::model::units::{Exact, HOST, PeerId, Span, Tick, Time};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// The most of this peer's own commands whose times of issue are kept, to measure latency, while they wait to run.
const MAX_PENDING: usize = 100_000;

/// One peer's state under the classic protocol. It is independent of the game and the pacer, so a replay can drive it
/// too.
pub struct Classic {
    me: PeerId,
    pub(super) settings: Settings,
    scheme: Scheme,
    changes: Changes,
    /// Received messages that no frame has read yet, each with its arrival time.
    inbox: VecDeque<(Time, Message)>,
    /// Messages waiting to be sent, oldest first.
    outbox: VecDeque<Message>,

    pub checks: Checks,
    echoes: Echoes,
    /// The most recently measured round-trip time.
    round_trip: Span,
    /// The number of messages received, which is also the sequence number of the next.
    received: u64,
    bytes_sent: u64,
    commands_issued: u64,
    /// How many sets of settings have been in force so far: 1 at the start, and one more after each change.
    segments: usize,
    /// This peer's commands that have yet to run, in order of number. They are kept only to measure latency.
    pending: VecDeque<PendingCommand>,
}

/// The times at which one of this peer's commands was issued and sent.
struct PendingCommand {
    number: u64,
    issued: Time,
    sent: Time,
}

/// The index in `pending` of the command with this number.
fn index_of(pending: &VecDeque<PendingCommand>, number: u64) -> Option<usize> {
    pending.binary_search_by_key(&number, |command| command.number).ok()
}

impl Classic {
    pub fn new(me: PeerId, settings: Settings) -> Self {
        Self {
            me,
            settings,
            scheme: Scheme::new(&settings),
            changes: Changes::default(),
            inbox: VecDeque::with_capacity(QUEUE_CAPACITY),
            outbox: VecDeque::with_capacity(QUEUE_CAPACITY),
            checks: Checks::default(),
            echoes: Echoes::default(),
            round_trip: Span::ZERO,
            received: 0,
            bytes_sent: 0,
            commands_issued: 0,
            segments: 1,
            pending: VecDeque::with_capacity(QUEUE_CAPACITY),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The other of the two peers.
    pub fn other(&self) -> PeerId {
        self.me.other_of_two()
    }

    /// Whether the scheme has paused because it missed too many of the other peer's checks.
    pub fn is_paused(&self) -> bool {
        self.scheme.paused
    }

    /// The tick interval in force, including any adjustment for drift.
    pub fn interval(&self) -> Exact {
        self.scheme.adjusted.unwrap_or(self.settings.interval.exact())
    }

    /// Queues a new command to be sent to the other peer, during `tick` and in the frame that began at `time`. `issued`
    /// is when the player issued it. The scheme keeps no copy, and waits for the other peer to send it back.
    pub fn issue(&mut self, time: Time, tick: Tick, issued: Time, bytes: Bytes, log: &mut Log) {
        let number = self.commands_issued;
        let target = tick + u64::from(self.settings.delay_ticks);
        self.commands_issued += 1;
        // After a jam no command ever runs, so this queue would grow without limit.
        if self.pending.len() >= MAX_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back(PendingCommand { number, issued, sent: time });
        log.push_back((time, Kind::Issued { number, tick, target_tick: Some(target) }));
        self.outbox.push_back(Message::New(Command {
            issuer: self.me,
            number,
            issued_tick: tick,
            target,
            bytes,
        }));
    }

    /// Passes to the scheme the messages that arrived strictly before the frame that began at `time`. `now` is the tick
    /// being run, or the last one run if paused.
    pub fn read_messages(&mut self, time: Time, now: Tick, log: &mut Log) {
        let mut turn = Turn { time, now, settings: &self.settings, outbox: &mut self.outbox, log };
        while let Some((_, message)) = self.inbox.pop_front_if(|(arrived, _)| *arrived < time) {
            self.scheme.read(message, &mut turn);
        }
    }

    /// Runs the scheme for `tick`, in the frame that began at `time`: reads messages, and does the periodic check if
    /// one is due. Returns the commands to run, each with its time of issue if this peer issued it.
    pub fn tick(&mut self, time: Time, tick: Tick, log: &mut Log) -> SmallVec<[(Command, Option<Time>); 8]> {
        self.scheme.restore_interval(tick);
        self.read_messages(time, tick, log);
        if self.settings.is_check(tick) {
            self.scheme.check(&mut Turn {
                time,
                now: tick,
                settings: &self.settings,
                outbox: &mut self.outbox,
                log,
            });
        }
        let with_issue = |command: Command| {
            let index = index_of(&self.pending, command.number).filter(|_| command.issuer == self.me);
            (command, index.and_then(|index| self.pending.remove(index)).map(|ours| ours.issued))
        };
        self.scheme.take_scheduled(tick).into_iter().map(with_issue).collect()
    }

    /// Requests a change of settings. The host will propose it, and a joiner asks the host to.
    pub fn want_change(&mut self, change: Change) {
        if let Some(request) = self.changes.want(change, self.me == HOST) {
            self.outbox.push_back(Message::Negotiation(request));
        }
    }

    /// Applies and returns the changes of settings that take effect on `tick`. Call this before running the tick.
    /// Returns `None` if the tick has to wait for the other peer to agree to a change.
    pub fn settle_changes(&mut self, tick: Tick) -> Option<Vec<Change>> {
        let answer_ticks = (self.round_trip.0 / self.settings.interval.span().0) as u64 * 3 + 4;
        let not_before = tick + answer_ticks.max(self.settings.delay_ticks.into());
        if let Some(proposal) = self.changes.propose(not_before) {
            self.outbox.push_back(Message::Negotiation(proposal));
        }
        if self.changes.holds_up(tick) {
            return None;
        }
        let mut changes = self.changes.take_due(tick);
        if self.segments >= MAX_SEGMENTS {
            changes.clear();
        }
        if !changes.is_empty() {
            self.segments += 1;
        }
        for change in &changes {
            self.settings.apply(change);
        }
        Some(changes)
    }

    /// Measures round trips and compares state hashes from a received message at once, and queues the message for the
    /// next frame to read. Returns false if it is malformed. `timed` is false if `arrived` is too inexact to measure
    /// round trips by. `next_tick` is the first tick that this peer has not run.
    pub fn handle_message(
        &mut self,
        arrived: Time,
        timed: bool,
        payload: &[u8],
        next_tick: Tick,
        log: &mut Log,
    ) -> bool {
        let other = self.other();
        let number = self.received;
        self.received += 1;
        let Some(Envelope { message, echoes, hash, mismatch }) = Envelope::read(payload) else {
            return false;
        };
        if timed {
            self.echoes.arrived(number, arrived);
            for (echoed, held_us) in echoes {
                if let Some(span_ns) = self.echoes.round_trip(echoed, held_us, arrived) {
                    self.round_trip = span_ns;
                    log.push_back((arrived, Kind::RoundTrip { other, span_ns }));
                }
            }
        }
        if let Some((tick, hash)) = hash {
            self.checks.add_theirs(other, tick, Hash(u64::from_le_bytes(hash)));
        }
        self.checks.mismatch = self.checks.mismatch.or(mismatch);
        match &message {
            Message::Negotiation(negotiation) => {
                if let Some(answer) = self.changes.hear(negotiation, next_tick) {
                    self.outbox.push_back(Message::Negotiation(answer));
                }
            }
            &Message::Back(Command { number, .. }) => {
                if let Some(index) = index_of(&self.pending, number) {
                    let round_trip_ns = arrived - self.pending[index].sent;
                    log.push_back((arrived, Kind::Delivered { number, round_trip_ns }));
                }
            }
            Message::New(_) | Message::Check { .. } => {}
        }
        if !matches!(message, Message::Negotiation(_)) {
            log.push_back((arrived, Kind::Message));
        }
        self.inbox.push_back((arrived, message));
        true
    }

    /// Writes the next message to send into `out`. Returns false if there is none.
    pub fn poll_send(&mut self, now: Time, out: &mut Vec<u8>) -> bool {
        let Some(message) = self.outbox.pop_front() else { return false };
        let hash = self
            .checks
            .newest()
            .filter(|_| matches!(message, Message::Check { .. }))
            .map(|(tick, hash)| (tick, hash.0.to_le_bytes()));
        let mismatch = self.checks.mismatch;
        let envelope = Envelope { message, echoes: self.echoes.take(now).collect(), hash, mismatch };
        out.clear();
        transport::put(out, usize::MAX, &envelope);
        self.echoes.sent(now);
        self.bytes_sent += (out.len() + FRAMING_BYTES) as u64;
        true
    }

    pub fn report_traffic(&self, now: Time, log: &mut Log) {
        log.push_back((
            now,
            Kind::Sent { other: self.other(), packets: self.echoes.next_number(), bytes: self.bytes_sent },
        ));
    }
}
