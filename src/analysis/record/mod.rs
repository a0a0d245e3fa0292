//! One peer's record: all that can be worked out from that peer's events alone.

mod buffer;
mod events;
mod measurements;
mod packets;
mod rollbacks;
mod ticks;

use super::changeover::Grace;
use super::clock::CommonClock;
use super::conditions::ConditionLog;
use super::guesses::Guesses;
use super::history::History;
use super::hitch::{Cause, Gap};
use super::metrics::Quantity;
use super::sample::Sample;
use super::segmented::SegmentedDistribution;
use super::tally::Tally;
use super::timeline::PeerPlots;
use super::tracks::Wait;
use crate::engine::pacer::Pace;
use crate::formats::capture::Header;
use crate::model::event::{CommandId, EndReason, Hash, Refused, Stamps};
use crate::model::settings::{Named, Settings};
use crate::model::units::{Exact, Interval, MAX_PEERS, PeerId, Span, Tick, Time};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The details of a tick at the moment it began. The gap until the next tick is compared with this tick's interval, and
/// is counted in this tick's segment.
#[derive(Clone, Copy)]
struct TickStart {
    tick: Tick,
    /// When the tick began, on the peer's own clock.
    own: Time,
    /// When the tick began, on the common clock. It is never earlier than the previous tick's time.
    common: Time,
    /// The sum of the intervals of all earlier ticks.
    game_time: Exact,
    interval: Interval,
    segment: usize,
    pace: Pace,
}

/// The count of the datagrams that arrived from one other peer during one segment.
#[derive(Clone, Copy)]
pub struct Received {
    /// The sequence number of the sender's first datagram in the segment.
    pub first: u64,
    /// One more than the last sequence number that is known to have been sent in the segment.
    pub end: u64,
    /// How many of the datagrams numbered `first..end` have arrived.
    pub count: u64,
}

/// The total traffic that a peer has sent to one other peer.
#[derive(Clone, Copy, Default)]
pub struct Sent {
    pub packets: u64,
    pub bytes: u64,
}

/// How late the system's sleeps end, as estimated by a live peer's timing thread at the end of the run.
#[derive(Clone, Copy)]
pub struct Sleeps {
    /// How late a sleep may end, as a share of the time that was asked for.
    pub late_share: f64,
    /// How long before each deadline the thread stopped sleeping and began to busy-wait, so as not to wake late.
    pub spin_margin: Span,
}

/// A jam of the classic protocol: two peers' announcements of commands crossed on the link. The peers then disagree on
/// which command comes first, so no later command can run.
#[derive(Clone, Copy)]
pub struct Jam {
    pub tick: Tick,
    /// The first command that this peer announced, and the first that the other peer announced.
    pub heads: [CommandId; 2],
}

/// A gap that is already long enough to be a hitch, and that no tick has ended yet.
#[derive(Clone, Copy)]
pub struct UnfinishedGap {
    pub segment: usize,
    pub length: Span,
}

/// When a frame began, on the peer's own clock and on the common clock.
#[derive(Clone, Copy)]
struct FrameStart {
    own: Time,
    common: Time,
}

/// The running totals and the current state of one peer, updated from each of its events.
pub struct Record {
    /// The distribution of each metric, indexed by `Quantity as usize`.
    pub metrics: [SegmentedDistribution; Quantity::ALL.len()],
    /// The counts and sums of each segment that this peer has reached.
    pub tallies: Vec<Tally>,
    /// The counts of incoming datagrams, keyed by sender and segment.
    pub received: BTreeMap<(PeerId, usize), Received>,
    /// The traffic sent so far, indexed by receiver.
    pub sent: [Sent; MAX_PEERS],
    /// For each other peer, whether this peer is currently paused because it has stopped hearing from it.
    pub silent: [bool; MAX_PEERS],
    pub refused: Refused,
    /// The bytes that stepgauge sent besides the game's traffic. `None` unless the run was between paired devices.
    pub telemetry_bytes: Option<u64>,
    pub sleeps: Option<Sleeps>,
    /// What took the time stamps of the packets that arrived. `None` unless the record says so.
    pub arrival_stamps: Option<Stamps>,
    /// The first error that the system gave for sending or receiving a datagram.
    pub socket_error: Option<String>,
    /// The number of events that are missing from the record.
    pub dropped: u64,
    /// The calls that a game's recorder rejected, counted by what was wrong with them.
    pub wrong_calls: BTreeMap<String, u64>,
    /// The moments that the game marked, each with its time on the common clock and its text.
    pub notes: Vec<(Time, String)>,
    pub condition_log: ConditionLog,
    /// The largest possible error in converting the time of any tick after the warm-up to the common clock.
    pub uncertainty: Option<Span>,
    /// The latest time, on the common clock, that the record has reached.
    pub reached: Time,
    /// Why the record ended. `None` while more events may come.
    pub finished: Option<EndReason>,
    /// The first jam that this peer reported.
    pub jam: Option<Jam>,
    /// The last tick that this peer ran before it deadlocked.
    pub deadlock: Option<Tick>,
    /// The time since the last tick, if that is long enough to be a hitch.
    pub unfinished: Option<UnfinishedGap>,
    /// The cause of the unfinished gap. It is known only once the record has ended.
    pub unfinished_cause: Option<Cause>,
    /// Whether anything that another peer sent is known to have arrived.
    pub has_heard: bool,
    /// This peer's data for the plots. `None` unless plots are kept.
    pub lane: Option<PeerPlots>,
    /// The measurements from which the figures of any range of time are worked out. `None` unless they are kept.
    pub history: Option<History>,
    /// The queue of individual measurements that `Analysis::next_sample` has not yet returned. `None` unless the
    /// analysis was asked to keep them.
    pub samples: Option<VecDeque<Sample>>,
    /// The hashes of the states after this peer's recent ticks, until they are final and have been taken for comparison.
    pub hashes: Guesses<Hash>,

    peer: PeerId,
    clock: CommonClock,
    /// For each sender, the numbers of the latest packets that a game with its own netcode has recorded as arrived.
    packets_seen: [BTreeSet<u64>; MAX_PEERS],
    /// Whether a game recorded this peer from its own loop.
    is_of_a_recording: bool,
    /// The tick and the hash of a recorded game's latest snapshot. It stands in for that tick's hash if it has none.
    snapshot_hash: Option<(Tick, Hash)>,
    /// The common time from which measurements count towards the figures.
    warmup_end: Time,
    settings: Settings,
    /// Whether any stall was recorded, even one before the first tick, which no figure counts.
    pub has_stalled: bool,
    /// The first tick of each segment after the first.
    pub boundaries: Vec<Tick>,
    /// Which stalls at the start of the current segment are put down to the previous segment.
    grace: Grace,
    /// The sequence number that the next event has, if none is missing.
    next_seq: u64,
    /// How many events of an unknown kind, from a later release, have come since the last known one.
    unknown_events: u64,
    last_frame: Option<FrameStart>,
    /// The time spent so far on running ticks in the current frame.
    frame_work: Span,
    /// The part of that time that went into running ticks again.
    frame_rollback_work: Span,
    rollback: Option<rollbacks::OpenRollback>,
    last_tick: Option<TickStart>,
    /// What has happened since the last tick began.
    gap: Gap,
    /// The stall since the last tick began, if there has been one.
    wait: Option<Wait>,
    /// How far ahead of another peer this one believed it was, if a check from that peer has made it slow down since
    /// the last tick began.
    apparent_lead: Option<Span>,
    buffer: buffer::BufferState,
}

impl Record {
    pub fn new(header: &Header, peer: PeerId) -> Self {
        let profile = &header.profile;
        Self {
            notes: Vec::new(),
            packets_seen: Default::default(),
            is_of_a_recording: header.own_loop.is_some(),
            snapshot_hash: None,
            metrics: Default::default(),
            samples: None,
            peer,
            tallies: vec![Tally::default()],
            received: BTreeMap::new(),
            sent: Default::default(),
            silent: Default::default(),
            refused: Refused::default(),
            telemetry_bytes: None,
            sleeps: None,
            arrival_stamps: None,
            socket_error: None,
            dropped: 0,
            wrong_calls: BTreeMap::new(),
            condition_log: ConditionLog::default(),
            uncertainty: None,
            reached: Time::ZERO,
            finished: None,
            jam: None,
            deadlock: None,
            unfinished: None,
            unfinished_cause: None,
            has_heard: false,
            grace: Grace::default(),
            apparent_lead: None,
            buffer: Default::default(),
            lane: None,
            history: None,
            clock: CommonClock::new(profile.skew(peer)),
            // Without a warm-up everything counts, even a first tick that a clock sample puts just before 0.
            warmup_end: if profile.warmup > Span::ZERO {
                Time::after_start(profile.warmup)
            } else {
                Time(i64::MIN)
            },
            settings: profile.settings,
            has_stalled: false,
            boundaries: Vec::new(),
            next_seq: 0,
            unknown_events: 0,
            last_frame: None,
            frame_work: Span::ZERO,
            frame_rollback_work: Span::ZERO,
            rollback: None,
            hashes: Guesses::new(header),
            last_tick: None,
            gap: Gap::default(),
            wait: None,
        }
    }

    /// The index of the segment that this peer has reached.
    pub fn segment(&self) -> usize {
        self.boundaries.len()
    }

    /// The latest tick that this peer has run.
    pub fn latest_tick(&self) -> Option<Tick> {
        self.last_tick.map(|last| last.tick)
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The index of the segment that the current gap belongs to, which is that of the last tick.
    fn gap_segment(&self) -> usize {
        self.last_tick.map_or(0, |last| last.segment)
    }

    /// The stall that this peer was in when its record ended.
    pub fn open_wait(&self) -> Option<Wait> {
        self.wait
    }

    /// Whether the peer ran no tick although nothing held it up: its events ended normally, and not during a stall.
    pub fn never_started(&self) -> bool {
        self.last_tick.is_none() && self.ended_unhindered()
    }

    /// Whether the peer's events ended normally, without breaking off, and at a moment when it was not stalled.
    pub fn ended_unhindered(&self) -> bool {
        self.finished.is_some_and(|reason| reason != EndReason::Torn) && self.wait.is_none()
    }
}
