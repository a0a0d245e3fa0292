//! Updates a peer's record from each kind of event.

use super::{Jam, Received, Record, Sent, Sleeps};
use crate::analysis::changeover::Grace;
use crate::analysis::metrics::Quantity;
use crate::analysis::sample::Fact;
use crate::analysis::tally::{Tally, Waits};
use crate::analysis::tracks::Point;
use crate::engine::pacer::Pace;
use crate::engine::protocol::Stalls;
use crate::formats::capture::hash_of_fields;
use crate::model::event::{Absence, Event, Hash, Kind, Stamps};
use crate::model::settings::Change;
use crate::model::units::{HOST, PeerId, Span, Tick, Time};

/// The most kinds of invalid call to a game's recorder that are counted separately. The recorder reports fewer kinds,
/// so only a damaged capture reaches this limit.
const MAX_PROBLEMS: usize = 64;
/// The most marks of one peer that the summary lists and the plots show. Later ones are only in the capture.
const MAX_NOTES: usize = 1_000;
/// The most characters of a mark's text that are shown.
const MAX_NOTE_CHARS: usize = 1_000;

impl Record {
    /// Updates this peer's totals and state from one of its events. Returns the event's time on the common clock and,
    /// if the event is a tick, the details needed to compare that tick with the other peers' ticks.
    pub fn add(&mut self, event: &Event) -> (Time, Option<Point>) {
        self.check_sequence(event);
        if let Kind::Clock { common_ns, round_trip_ns } = event.kind {
            self.clock.add_sample(event.time, common_ns, round_trip_ns);
        }
        let own = event.time;
        let time = self.clock.common(own);
        let segment = self.segment();
        let counts = time >= self.warmup_end;
        self.has_heard = self.has_heard || self.shows_an_arrival(&event.kind);
        self.hashes.follow(&event.kind);
        match event.kind {
            Kind::Rollback { ticks, work_ns, .. } => self.add_rollback(time, ticks, work_ns),
            Kind::RanAgain { tick, hash, work_ns } => self.add_repeated_tick(tick, hash, work_ns),
            Kind::Confirmed { tick, hash: Some(hash) } => self.hashes.replace(tick, Some(hash)),
            Kind::Tick { tick, hash, work_ns, adjust_ppm, catch_up_ppm } => {
                let hash = self.hash_or_that_of_fields(tick, hash);
                let point = self.add_tick(own, time, tick, hash, Pace { adjust_ppm, catch_up_ppm });
                self.unfinished = None;
                self.condition_log.count_tick(segment);
                self.tallies[segment].work += work_ns;
                self.close_rollback();
                self.frame_work += work_ns;
                self.gap.rollback_work = self.frame_rollback_work;
                self.gap.work = self.frame_work;
                self.reached = self.reached.max(time);
                return (point.map_or(time, |point| point.time), point);
            }
            Kind::Frame { late_ns } => {
                self.add_frame(own, time, late_ns);
                // A recorder writes a stall only when it is over, so until then only the frames show that no tick runs.
                if self.is_of_a_recording {
                    self.note_progress(own, time);
                }
            }
            // The recorder's own thread writes these, so they go on while the game's loop hangs.
            Kind::WallClock { .. }
                if self.last_tick.is_some_and(|last| own - last.own > self.hung_after()) =>
            {
                self.note_progress(own, time);
            }
            Kind::Stall { tick, waiting_for, stall_ns, held_ns } => {
                self.note(
                    self.gap_segment(),
                    time,
                    counts,
                    Fact::Stall { tick, waiting_for, length: stall_ns },
                );
                self.add_stall(time, waiting_for, stall_ns, held_ns)
            }
            Kind::Buffered { ticks, fast_forward } => self.buffer.announced = Some((ticks, fast_forward)),
            Kind::CommandsArrived { other: HOST, tick } => {
                self.buffer.newest_arrived = self.buffer.newest_arrived.max(Some(tick));
            }
            Kind::Rejoined { other } => self.restart_link(other),
            Kind::Away { why, span_ns } => {
                self.gap.away += span_ns;
                if why == Absence::Background {
                    self.tallies[segment].background += span_ns;
                }
            }
            Kind::Condition(condition) => self.condition_log.now = Some(condition),
            Kind::RoundTrip { span_ns, .. } => {
                self.note(segment, time, counts, Fact::Value(Quantity::RoundTrip, span_ns.0));
            }
            Kind::Delivered { round_trip_ns, .. } => {
                self.note(segment, time, counts, Fact::Value(Quantity::CommandRoundTrip, round_trip_ns.0));
            }
            Kind::Command { issued_tick, tick, latency_ns: Some(latency), .. } => {
                self.add_own_command(time, issued_tick, tick, latency);
            }
            Kind::Sent { other, packets, bytes } => {
                self.add_sent(other, Sent { packets, bytes });
                self.note_progress(own, time);
            }
            Kind::Received { other, segment, first, end, received } => {
                self.add_received(time, other, segment, Received { first, end, count: received });
            }
            Kind::PacketSent { other, bytes, .. } => self.add_packet_sent(other, bytes),
            Kind::PacketArrived { other, number, .. } => self.add_packet_arrived(time, other, number),
            Kind::Snapshot { tick, ref fields } if self.is_of_a_recording => {
                self.snapshot_hash = Some((tick, hash_of_fields(fields)));
            }
            Kind::Mark { ref text } if self.notes.len() < MAX_NOTES => {
                self.notes.push((time, text.chars().take(MAX_NOTE_CHARS).collect()));
            }
            Kind::Adjust { tick, their_tick } => self.add_adjustment(tick, their_tick),
            Kind::Jam { tick, ref heads } => {
                self.jam.get_or_insert(Jam { tick, heads: **heads });
            }
            Kind::Deadlock { tick } => {
                self.deadlock.get_or_insert(tick);
            }
            Kind::Refused(refused) => self.refused = refused,
            Kind::Sleeps { late_ppm, margin_ns } => {
                self.sleeps = Some(Sleeps { late_share: f64::from(late_ppm) / 1e6, spin_margin: margin_ns });
            }
            Kind::SocketError { ref problem } => {
                self.socket_error.get_or_insert_with(|| problem.chars().take(400).collect());
            }
            Kind::ArrivalStamps { by } => {
                let has_changed = self.arrival_stamps.is_some_and(|earlier| earlier != by);
                self.arrival_stamps = Some(if has_changed { Stamps::Mixed } else { by });
            }
            Kind::Telemetry { bytes } => self.telemetry_bytes = Some(bytes),
            Kind::Settings { from_tick, ref changes } => self.begin_segment(from_tick, changes),
            Kind::Pause { other } => {
                self.tallies[segment].pauses += 1;
                self.silent[other] = true;
            }
            Kind::Resume { other } => self.silent[other] = false,
            Kind::Dropped { count } => self.lose_events(count),
            Kind::WrongCalls { ref problem, count } => self.add_wrong_calls(problem, count),
            Kind::Finished { reason } => self.finish(own, time, reason),
            _ => {}
        }
        (time, None)
    }

    /// Returns `hash`, which was recorded for `tick`, or else the hash of the fields that were recorded for it.
    pub(super) fn hash_or_that_of_fields(&self, tick: Tick, hash: Option<Hash>) -> Option<Hash> {
        hash.or_else(|| self.snapshot_hash.filter(|&(of, _)| of == tick).map(|(_, hash)| hash))
    }

    /// How long a recorded game may write no tick before it counts as hung. A tick is written only when it ends, which
    /// may be as late as the beginning of the next.
    fn hung_after(&self) -> Span {
        Span::secs(1) + self.settings.interval.span() * 2
    }

    /// Records the latency of a command that this peer issued on `issued_tick` and ran on `tick`.
    fn add_own_command(&mut self, time: Time, issued_tick: Tick, tick: Tick, latency: Span) {
        // The command waited for the delay that held when it was issued, so it belongs to that segment.
        let issued_in = self.boundaries.partition_point(|&from_tick| from_tick <= issued_tick);
        let counts = time >= self.warmup_end;
        self.note(issued_in, time, counts, Fact::Value(Quantity::CommandLatency, latency.0));
        if counts {
            let waited = tick.since(issued_tick);
            let none_yet = Waits { count: 0, fewest_ticks: waited, most_ticks: waited };
            let waits = self.tallies[issued_in].waits.get_or_insert(none_yet);
            waits.count += 1;
            waits.fewest_ticks = waits.fewest_ticks.min(waited);
            waits.most_ticks = waits.most_ticks.max(waited);
        }
    }

    /// Takes the new total of traffic to `receiver`, and adds the increase to the current segment.
    pub(super) fn add_sent(&mut self, receiver: PeerId, total: Sent) {
        let previous = std::mem::replace(&mut self.sent[receiver], total);
        let packets = total.packets.saturating_sub(previous.packets);
        let bytes = total.bytes.saturating_sub(previous.bytes);
        let segment = self.segment();
        self.tallies[segment].add(&Tally { packets, bytes, ..Tally::default() });
    }

    /// Stores `total`, the latest running count of the datagrams from `sender` during `segment`, and records how many
    /// were lost since the previous count.
    pub(super) fn add_received(&mut self, time: Time, sender: PeerId, segment: usize, total: Received) {
        let none_yet = Received { first: total.first, end: total.first, count: 0 };
        let previous = self.received.insert((sender, segment), total).unwrap_or(none_yet);
        let due = total.end.wrapping_sub(previous.end) as i64;
        let arrived = total.count.wrapping_sub(previous.count) as i64;
        self.note(segment, time, true, Fact::Loss { due, lost: due.wrapping_sub(arrived) });
    }

    /// Closes the running totals of the link to `other`, since the next ones count from zero.
    fn restart_link(&mut self, other: PeerId) {
        self.sent[other] = Sent::default();
        self.silent[other] = false;
        for ((_, segment), received) in
            self.received.extract_if((other, 0)..=(other, usize::MAX), |_, _| true)
        {
            let datagrams_due = received.end.saturating_sub(received.first);
            let datagrams_received = received.count.min(datagrams_due);
            if let Some(tally) = self.tallies.get_mut(segment) {
                tally.add(&Tally { datagrams_due, datagrams_received, ..Tally::default() });
            }
        }
    }

    fn begin_segment(&mut self, from_tick: Tick, changes: &[Change]) {
        let old = self.settings;
        for change in changes {
            self.settings.apply(change);
        }
        let longest_before = self.tallies[self.segment()].longest_gap.unwrap_or_default();
        self.grace = Grace::new(from_tick, &old, &self.settings, longest_before);
        self.boundaries.push(from_tick);
        self.tallies.push(Tally::default());
    }

    fn add_wrong_calls(&mut self, problem: &str, count: u64) {
        let fits = self.wrong_calls.len() < MAX_PROBLEMS || self.wrong_calls.contains_key(problem);
        let problem = if fits { problem.chars().take(200).collect() } else { "others".into() };
        let total = self.wrong_calls.entry(problem).or_default();
        *total = total.saturating_add(count);
    }

    /// Whether an event proves that something from another peer has arrived.
    fn shows_an_arrival(&self, kind: &Kind) -> bool {
        match *kind {
            Kind::Message | Kind::Arrived { .. } | Kind::RoundTrip { .. } | Kind::Resume { .. } => true,
            Kind::PacketArrived { .. } | Kind::CommandsArrived { .. } | Kind::Buffered { .. } => true,
            Kind::Received { end, .. } => end > 0,
            // Where ticks wait for commands, only those of the first command delay can run without an arrival.
            Kind::Tick { tick, .. } => {
                self.settings.protocol.description().stalls == Stalls::ForCommands
                    && tick >= Tick((self.settings.delay_ticks + self.settings.guessed_ticks()).into())
                    && !self.silent.contains(&true)
            }
            _ => false,
        }
    }

    /// Detects missing events from a jump in their sequence numbers.
    fn check_sequence(&mut self, event: &Event) {
        if matches!(event.kind, Kind::Unknown) {
            self.unknown_events += 1;
            return;
        }
        let unknown = std::mem::take(&mut self.unknown_events);
        let missing = event.seq.saturating_sub(self.next_seq).saturating_sub(unknown);
        if missing > 0 {
            self.lose_events(missing);
        }
        self.next_seq = event.seq.saturating_add(1);
    }

    /// Counts `count` events as missing. They may include a frame, so the next frame interval is not measured.
    fn lose_events(&mut self, count: u64) {
        self.dropped = self.dropped.saturating_add(count);
        self.last_frame = None;
        // The missing events may hold a rollback, which would have replaced the hashes that are not final yet.
        if self.hashes.rolls_back() {
            self.hashes.undo_from(Tick::ZERO);
        }
    }
}
