//! All that can be worked out from one peer's events alone.

use super::clock::CommonClock;
use super::conditions::Spells;
use super::distribution::Metric;
use super::hitch::{Cause, Gap};
use super::sample::{Fact, Quantity, Sample};
use super::tally::{Leads, Tally, Waits};
use super::timeline::{Hitch, Lane, Line, Stall};
use super::tracks::{Lack, Point, Struck, Wait};
use crate::event::{Absence, CommandId, EndReason, Event, Hash, Kind, Refused};
use crate::pacer::Pace;
use crate::profile::Profile;
use crate::settings::{Protocol, Settings};
use crate::units::{Exact, Interval, MAX_PEERS, PeerId, Span, Tick, Time};
use std::collections::{BTreeMap, VecDeque};

/// A tick that has begun. The gap after it has its interval and is in its segment.
#[derive(Clone, Copy)]
struct Begun {
    tick: Tick,
    own: Time,
    common: Time,
    game_time: Exact,
    interval: Interval,
    segment: usize,
    pace: Pace,
}

/// What has come of the datagrams that one other peer sent in one segment.
#[derive(Clone, Copy)]
pub struct Received {
    pub first: u64,
    pub end: u64,
    pub count: u64,
}

pub struct Record {
    pub metrics: [Metric; Quantity::OF_A_RUN.len()],
    /// One for each segment that this peer has reached.
    pub tallies: Vec<Tally>,
    /// By sender and segment.
    pub received: BTreeMap<(PeerId, usize), Received>,
    /// Packets and bytes, by receiver.
    pub sent: [(u64, u64); MAX_PEERS],
    pub silent: [bool; MAX_PEERS],
    pub refused: Refused,
    pub dropped: u64,
    pub spells: Spells,
    pub uncertainty: Option<Span>,
    /// The latest common time that its events reach.
    pub reached: Time,
    pub finished: Option<EndReason>,
    pub jam: Option<(Tick, [CommandId; 2])>,
    pub deadlock: Option<Tick>,
    /// The time since the last tick, with its segment, if that is long enough for a hitch.
    pub unfinished: Option<(usize, Span)>,
    /// Kept only for plots.
    pub lane: Option<Lane>,

    /// Kept only if someone takes them.
    pub samples: Option<VecDeque<Sample>>,

    peer: PeerId,
    clock: CommonClock,
    warm: Time,
    settings: Settings,
    /// The first tick of each segment after the first.
    boundaries: Vec<Tick>,
    next_seq: u64,
    unknown_events: u64,
    last_frame: Option<(Time, Time)>,
    frame_work: Span,
    last: Option<Begun>,
    gap: Gap,
    wait: Option<Wait>,
    seeming_lead: Option<Span>,
}

impl Record {
    pub fn new(profile: &Profile, peer: PeerId) -> Self {
        Self {
            metrics: Default::default(),
            samples: None,
            peer,
            tallies: vec![Tally::default()],
            received: BTreeMap::new(),
            sent: Default::default(),
            silent: Default::default(),
            refused: Refused::default(),
            dropped: 0,
            spells: Spells::default(),
            uncertainty: None,
            reached: Time::ZERO,
            finished: None,
            jam: None,
            deadlock: None,
            unfinished: None,
            seeming_lead: None,
            lane: None,
            clock: CommonClock::new(profile.skew(peer)),
            // A clock sample can put the first tick a hair before 0.
            warm: if profile.warmup > Span::ZERO {
                Time::after_start(profile.warmup)
            } else {
                Time(i64::MIN)
            },
            settings: profile.settings,
            boundaries: Vec::new(),
            next_seq: 0,
            unknown_events: 0,
            last_frame: None,
            frame_work: Span::ZERO,
            last: None,
            gap: Gap::default(),
            wait: None,
        }
    }

    pub fn segment(&self) -> usize {
        self.boundaries.len()
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The segment of the gap that the peer is in.
    fn gap_segment(&self) -> usize {
        self.last.map_or(0, |last| last.segment)
    }

    fn plot(&mut self, line: Line, time: Time, value: f64) {
        if let Some(lane) = &mut self.lane {
            lane.plot(line, time, value);
        }
    }

    /// It `counts` unless it began in the warm-up.
    fn note(&mut self, segment: usize, time: Time, counts: bool, fact: Fact) {
        if let (Fact::Value(quantity, value), true) = (fact, counts) {
            self.metrics[quantity as usize].record(segment, value);
        }
        if let Some(samples) = &mut self.samples {
            samples.push_back(Sample { peer: self.peer, segment, time, counts, fact });
        }
    }

    /// The cause of the hitch before `point` is settled.
    pub fn note_hitch(&mut self, point: &Point, peer_was_late: bool) {
        if let Some(Struck { gap, cause, segment, counts }) = point.hitch {
            let cause = if peer_was_late { Cause::Peer } else { cause };
            self.note(segment, point.time, counts, Fact::Hitch { tick: point.tick, gap, cause });
        }
    }

    pub fn add_drift(&mut self, point: &Point, drift: Span) {
        self.plot(Line::Drift, point.time, drift.as_ms());
        if let Some(seeming) = point.seeming_lead {
            let leads = &mut self.tallies[point.segment].leads;
            *leads =
                Leads { count: leads.count + 1, seeming: leads.seeming + seeming, real: leads.real + drift };
        }
        self.note(point.segment, point.time, point.time >= self.warm, Fact::Value(Quantity::Drift, drift.0));
    }

    /// The stall before this tick, which was put down to the network, was the other peer's doing.
    pub fn blame_peer(&mut self, tick: Tick, segment: usize) {
        let causes = &mut self.tallies[segment].causes;
        causes[Cause::Network as usize] -= 1;
        causes[Cause::Peer as usize] += 1;
        if let Some(lane) = &mut self.lane {
            lane.set_cause(tick, Cause::Peer);
        }
    }

    /// Returns the event's time on the common clock and, for a tick, what the other peers' records need.
    pub fn add(&mut self, event: &Event) -> (Time, Option<Point>) {
        self.count(event);
        if let Kind::Clock { common_ns, round_trip_ns } = event.kind {
            self.clock.add_sample(event.time, common_ns, round_trip_ns);
        }
        let (own, time) = (event.time, self.clock.common(event.time));
        let (segment, warm) = (self.segment(), time >= self.warm);
        match event.kind {
            Kind::Tick { tick, hash, work_ns, adjust_ppm, catch_up_ppm } => {
                let point = self.add_tick(own, time, tick, hash, Pace { adjust_ppm, catch_up_ppm });
                self.unfinished = None;
                self.spells.count_tick(segment);
                self.tallies[segment].work += work_ns;
                self.frame_work += work_ns;
                self.gap.work = self.frame_work;
                self.reached = self.reached.max(time);
                return (point.map_or(time, |point| point.time), point);
            }
            Kind::Frame { late_ns } => self.add_frame(own, time, late_ns),
            Kind::Stall { tick, waiting_for, stall_ns, held_ns } => {
                self.note(
                    self.gap_segment(),
                    time,
                    warm,
                    Fact::Stall { tick, waiting_for, length: stall_ns },
                );
                self.add_stall(time, waiting_for, stall_ns, held_ns)
            }
            Kind::Away { why, span_ns } => {
                self.gap.away += span_ns;
                if why == Absence::Background {
                    self.tallies[segment].background += span_ns;
                }
            }
            Kind::Condition(condition) => self.spells.now = Some(condition),
            Kind::RoundTrip { span_ns, .. } => {
                self.plot(Line::RoundTrip, time, span_ns.as_ms());
                self.note(segment, time, warm, Fact::Value(Quantity::RoundTrip, span_ns.0));
            }
            Kind::Delivered { round_trip_ns, .. } => {
                self.plot(Line::CommandRoundTrip, time, round_trip_ns.as_ms());
                self.note(segment, time, warm, Fact::Value(Quantity::CommandRoundTrip, round_trip_ns.0));
            }
            Kind::Command { issued_tick, tick, latency_ns: Some(latency), .. } => {
                // It waited for the delay that held when it was issued.
                let issued_in = self.boundaries.partition_point(|&from_tick| from_tick <= issued_tick);
                self.note(issued_in, time, warm, Fact::Value(Quantity::CommandLatency, latency.0));
                if warm {
                    let waited = tick.saturating_sub(issued_tick);
                    let Waits { count, ticks } = self.tallies[issued_in]
                        .waits
                        .get_or_insert(Waits { count: 0, ticks: (waited, waited) });
                    (*count, *ticks) = (*count + 1, (ticks.0.min(waited), ticks.1.max(waited)));
                }
            }
            Kind::Sent { other, packets, bytes } => {
                let before = std::mem::replace(&mut self.sent[other], (packets, bytes));
                let (packets, bytes) = (packets.saturating_sub(before.0), bytes.saturating_sub(before.1));
                self.tallies[segment].add(&Tally { packets, bytes, ..Tally::default() });
                self.note_progress(own, time);
            }
            Kind::Received { other, segment, first, end, received } => {
                let now = Received { first, end, count: received };
                let before = self.received.insert((other, segment), now).unwrap_or(Received {
                    first,
                    end: first,
                    count: 0,
                });
                let more = |now: u64, before: u64| now.wrapping_sub(before) as i64;
                let due = more(end, before.end);
                self.note(
                    segment,
                    time,
                    true,
                    Fact::Loss { due, lost: due.wrapping_sub(more(received, before.count)) },
                );
            }
            Kind::Adjust { tick, their_tick } => self.add_adjustment(tick, their_tick),
            Kind::Jam { tick, ref heads } => _ = self.jam.get_or_insert((tick, **heads)),
            Kind::Deadlock { tick } => _ = self.deadlock.get_or_insert(tick),
            Kind::Refused(refused) => self.refused = refused,
            Kind::Settings { from_tick, ref changes } => {
                changes.iter().for_each(|change| self.settings.apply(change));
                self.boundaries.push(from_tick);
                self.tallies.push(Tally::default());
            }
            Kind::Pause { other } => {
                self.tallies[segment].pauses += 1;
                self.silent[other] = true;
            }
            Kind::Resume { other } => self.silent[other] = false,
            Kind::Dropped { count } => self.lose_events(count),
            Kind::Finished { reason } => self.finish(own, time, reason),
            _ => {}
        }
        (time, None)
    }

    fn count(&mut self, event: &Event) {
        if event.kind == Kind::Unknown {
            self.unknown_events += 1;
            return;
        }
        let missing =
            event.seq.saturating_sub(self.next_seq).saturating_sub(std::mem::take(&mut self.unknown_events));
        if missing > 0 {
            self.lose_events(missing);
        }
        self.next_seq = event.seq.saturating_add(1);
    }

    /// A frame may be among them, so the time to the next one is no interval.
    fn lose_events(&mut self, count: u64) {
        self.dropped = self.dropped.saturating_add(count);
        self.last_frame = None;
    }

    fn add_frame(&mut self, own: Time, time: Time, late: Span) {
        if let Some((last_own, last_time)) = self.last_frame.replace((own, time)) {
            self.plot(Line::FrameInterval, time, (own - last_own).as_ms());
            let interval = Fact::Value(Quantity::FrameInterval, (own - last_own).0);
            self.note(self.gap_segment(), time, last_time >= self.warm, interval);
        }
        self.frame_work = Span::ZERO;
        self.gap.late = late;
    }

    fn is_classic(&self) -> bool {
        self.settings.protocol == Protocol::Classic
    }

    fn add_adjustment(&mut self, tick: Tick, their_tick: Tick) {
        self.seeming_lead =
            (tick > their_tick).then(|| self.settings.interval.exact().times(tick - their_tick).rounded());
        if self.is_classic() {
            let tally = &mut self.tallies[self.boundaries.len()];
            *if tick > their_tick { &mut tally.slowdowns } else { &mut tally.speedups } += 1;
        }
    }

    fn add_stall(&mut self, time: Time, waiting_for: PeerId, stall: Span, held: Span) {
        self.gap.held += held;
        let Settings { check_ticks, delay_ticks, .. } = self.settings;
        let for_what = if self.is_classic() {
            Lack::Checks { ticks: u64::from(check_ticks) * u64::from(self.settings.missed_checks().max(1)) }
        } else {
            Lack::Commands { delay_ticks }
        };
        self.wait = Some(Wait { other: waiting_for, stall, held, for_what, hitch_in: None });
        if let Some(lane) = &mut self.lane {
            lane.add_stall(Stall { from: time, to: time + stall });
        }
    }

    fn add_tick(
        &mut self,
        own: Time,
        time: Time,
        tick: Tick,
        hash: Option<Hash>,
        pace: Pace,
    ) -> Option<Point> {
        let (segment, interval) = (self.segment(), self.settings.interval);
        let mut begun = Begun {
            tick,
            own,
            common: time,
            game_time: interval.exact().times(tick),
            interval,
            segment,
            pace,
        };
        let mut hitch = None;
        if let Some(last) = self.last {
            let ticks = tick.checked_sub(last.tick).filter(|&ticks| ticks > 0)?;
            begun.common = time.max(last.common);
            begun.game_time = last.game_time;
            begun.game_time += last.interval.exact().times(ticks);
            hitch = self.close_gap(last, begun);
        }
        let (is_classic, tally) = (self.is_classic(), &mut self.tallies[segment]);
        tally.ticks += 1;
        let before = self.last.replace(begun).map_or(0, |last| last.pace.adjust_ppm);
        // Classic counts every check that adjusts, and strict each time that it leaves the nominal interval.
        if !is_classic {
            tally.slowdowns += u64::from(pace.adjust_ppm < 0 && before >= 0);
            tally.speedups += u64::from(pace.adjust_ppm > 0 && before <= 0);
        }
        let adjustment = Fact::Value(Quantity::Adjustment, i64::from(pace.adjust_ppm) * 100);
        self.note(segment, time, time >= self.warm, adjustment);
        if time >= self.warm {
            self.uncertainty = self.uncertainty.max(self.clock.uncertainty(own));
        }
        self.plot(Line::Requested, begun.common, (pace.rate() - 1.0) * 100.0);
        self.gap = Gap { adjusted: self.gap.adjusted, ..Gap::default() };
        let (game_time, wait) = (begun.game_time.rounded(), self.wait.take());
        Some(Point {
            tick,
            time: begun.common,
            game_time,
            interval: interval.span(),
            hash,
            segment,
            wait,
            hitch,
            seeming_lead: self.seeming_lead.take(),
        })
    }

    fn close_gap(&mut self, last: Begun, next: Begun) -> Option<Struck> {
        let (tally, warm) = (&mut self.tallies[last.segment], last.common >= self.warm);
        if warm {
            tally.game_time += last.interval.exact().times(next.tick - last.tick);
            tally.common_time += next.common - last.common;
        }
        if next.tick != last.tick + 1 {
            return None;
        }
        self.note(
            last.segment,
            next.common,
            warm,
            Fact::Value(Quantity::TickInterval, (next.own - last.own).0),
        );
        let (gap, tally) = (&mut self.gap, &mut self.tallies[last.segment]);
        (gap.length, gap.interval) = (next.own - last.own, last.interval.span());
        gap.requested = gap.interval.scaled(1.0 / Pace { catch_up_ppm: 0, ..last.pace }.rate());
        gap.adjusted = (gap.adjusted + gap.requested - gap.interval).max(Span::ZERO);
        let cause = (gap.length > last.interval.hitch_threshold()).then(|| gap.cause());
        if warm {
            tally.gaps += 1;
            tally.time += gap.length;
            tally.longest_gap = tally.longest_gap.max(Some(gap.length));
            tally.stalled += self.wait.map_or(Span::ZERO, |wait| wait.stall);
            if cause.is_some() {
                tally.hitches += 1;
                tally.hitch_time += gap.length - gap.interval;
            }
        }
        if let Some(lane) = &mut self.lane {
            lane.add_gap(next.common, gap.interval, gap.length);
        }
        let cause = cause?;
        gap.adjusted = Span::ZERO;
        tally.causes[cause as usize] += 1;
        if let Some(wait) = self.wait.as_mut().filter(|_| cause == Cause::Network) {
            wait.hitch_in = Some(last.segment);
        }
        if let Some(lane) = &mut self.lane {
            lane.add_hitch(Hitch {
                time: next.common,
                tick: next.tick,
                gap: *gap,
                cause,
                waiting_for: self.wait.map(|wait| wait.other),
            });
        }
        Some(Struck { gap: gap.length, cause, segment: last.segment, counts: warm })
    }

    fn finish(&mut self, own: Time, time: Time, reason: EndReason) {
        self.finished = Some(reason);
        if reason == EndReason::Torn {
            return;
        }
        self.note_progress(own, time);
        if let Some((last, wait)) = self.last.zip(self.wait).filter(|_| time >= self.warm) {
            let tally = &mut self.tallies[last.segment];
            tally.stalled += wait.stall;
            tally.stalled_after = own - last.own;
        }
    }

    /// The record has got this far without another tick.
    fn note_progress(&mut self, own: Time, time: Time) {
        self.reached = self.reached.max(time);
        let open =
            self.last.filter(|last| time >= self.warm && own - last.own > last.interval.hitch_threshold());
        self.unfinished = open.map(|last| (last.segment, own - last.own));
    }

    /// Whether its record is whole, and it was not waiting for anyone at the end.
    pub fn ended_unhindered(&self) -> bool {
        self.finished.is_some_and(|reason| reason != EndReason::Torn) && self.wait.is_none()
    }
}
