//! Measures a peer's frames, ticks and stalls, and finds the hitches among the gaps between its ticks.
//!
//! Throughout, `own` is an event's time on the peer's own clock, and `time` is the same instant on the common clock.

use super::{FrameStart, Record, TickStart, UnfinishedGap};
use crate::analysis::hitch::{Cause, Gap};
use crate::analysis::metrics::{Line, Quantity};
use crate::analysis::sample::Fact;
use crate::analysis::timeline::{Delivery, Hitch, Stall};
use crate::analysis::tracks::{Awaited, LocalHitch, Point, Wait};
use crate::engine::pacer::Pace;
use crate::engine::protocol::{Adjustments, Stalls};
use crate::model::event::{EndReason, Hash};
use crate::model::settings::Settings;
use crate::model::units::{PeerId, Span, Tick, Time};

impl Record {
    pub(super) fn add_frame(&mut self, own: Time, time: Time, late: Span) {
        if let Some(last) = self.last_frame.replace(FrameStart { own, common: time }) {
            let interval = Fact::Value(Quantity::FrameInterval, (own - last.own).0);
            self.note(self.gap_segment(), time, last.common >= self.warmup_end, interval);
        }
        self.close_rollback();
        self.frame_work = Span::ZERO;
        self.frame_rollback_work = Span::ZERO;
        self.gap.late = late;
    }

    /// Records that this peer changed its tick rate on `tick`, because of a check that another peer sent on
    /// `their_tick`.
    pub(super) fn add_adjustment(&mut self, tick: Tick, their_tick: Tick) {
        self.apparent_lead =
            (tick > their_tick).then(|| self.settings.interval.exact().times(tick - their_tick).rounded());
        if self.settings.protocol.description().adjustments == Adjustments::OnChecks {
            let tally = &mut self.tallies[self.boundaries.len()];
            if tick > their_tick {
                tally.slowdowns += 1;
            } else {
                tally.speedups += 1;
            }
        }
    }

    pub(super) fn add_stall(&mut self, time: Time, waiting_for: PeerId, stall: Span, held: Span) {
        self.has_stalled = true;
        self.gap.held += held;
        let Settings { check_ticks, delay_ticks, .. } = self.settings;
        let awaited = match self.settings.protocol.description().stalls {
            Stalls::AfterMissedChecks => Awaited::Checks {
                ticks: u64::from(check_ticks) * u64::from(self.settings.missed_checks().max(1)),
            },
            Stalls::ForCommands => {
                Awaited::Commands { delay_ticks: delay_ticks + self.settings.guessed_ticks() }
            }
            Stalls::ForTheServer => Awaited::ServersTick,
        };
        self.wait = Some(Wait { other: waiting_for, began: time, stall, held, awaited, hitch_in: None });
        if let Some(lane) = &mut self.lane {
            lane.add_stall(Stall { from: time, to: time + stall });
        }
    }

    /// Records the beginning of a tick, which ends the gap after the previous one. Returns `None`, and records nothing,
    /// if the tick's number is not higher than the previous tick's.
    pub(super) fn add_tick(
        &mut self,
        own: Time,
        time: Time,
        tick: Tick,
        hash: Option<Hash>,
        pace: Pace,
    ) -> Option<Point> {
        let segment = self.segment();
        let interval = self.settings.interval;
        let game_time = interval.exact().times(tick.0);
        let mut start = TickStart { tick, own, common: time, game_time, interval, segment, pace };
        let mut hitch = None;
        if let Some(last) = self.last_tick {
            let ticks = tick.since(last.tick);
            if ticks == 0 {
                return None;
            }
            start.common = time.max(last.common);
            start.game_time = last.game_time;
            start.game_time += last.interval.exact().times(ticks);
            hitch = self.close_gap(last, start);
        }
        self.hashes.push(tick, hash);
        self.add_buffer_use(start);
        let tally = &mut self.tallies[segment];
        tally.ticks += 1;
        let previous_ppm = self.last_tick.replace(start).map_or(0, |last| last.pace.adjust_ppm);
        if self.settings.protocol.description().adjustments == Adjustments::Continuous {
            tally.slowdowns += u64::from(pace.adjust_ppm < 0 && previous_ppm >= 0);
            tally.speedups += u64::from(pace.adjust_ppm > 0 && previous_ppm <= 0);
        }
        let counts = time >= self.warmup_end;
        // One part per million is 100 millionths of a percent.
        let adjustment = Fact::Value(Quantity::Adjustment, i64::from(pace.adjust_ppm) * 100);
        self.note(segment, time, counts, adjustment);
        if counts {
            self.uncertainty = self.uncertainty.max(self.clock.uncertainty(own));
        }
        self.plot(Line::Requested, start.common, (pace.rate() - 1.0) * 100.0);
        if let Some(lane) = &mut self.lane {
            lane.add_tick(start.common, tick);
        }
        self.gap = Gap { adjusted: self.gap.adjusted, ..Gap::default() };
        Some(Point {
            tick,
            time: start.common,
            game_time: start.game_time.rounded(),
            interval: interval.span(),
            segment,
            wait: self.wait.take(),
            hitch,
            apparent_lead: self.apparent_lead.take(),
        })
    }

    /// Measures the gap between two ticks, and returns it if it was a hitch.
    fn close_gap(&mut self, last: TickStart, next: TickStart) -> Option<LocalHitch> {
        let counts = last.common >= self.warmup_end;
        if counts {
            let tally = &mut self.tallies[last.segment];
            tally.game_time += last.interval.exact().times(next.tick - last.tick);
            tally.common_time += next.common - last.common;
        }
        // Where ticks are missing from the record, the time still counts towards the speed, but it is not one gap.
        if next.tick != last.tick + 1 {
            return None;
        }
        let length = next.own - last.own;
        self.note(last.segment, next.common, counts, Fact::Value(Quantity::TickInterval, length.0));
        let gap = &mut self.gap;
        gap.length = length;
        gap.interval = last.interval.span();
        gap.requested = gap.interval.scaled(1.0 / Pace { catch_up_ppm: 0, ..last.pace }.rate());
        gap.adjusted = (gap.adjusted + gap.requested - gap.interval).max(Span::ZERO);
        let cause = (length > last.interval.hitch_threshold()).then(|| gap.cause());
        if counts {
            self.tally_gap(last, next.tick, cause);
        }
        if let Some(lane) = &mut self.lane {
            lane.add_gap(next.common, self.gap.interval, length);
        }
        let cause = cause?;
        self.add_hitch(last.segment, next, cause);
        Some(LocalHitch { gap: length, excess: self.gap.excess(), cause, segment: last.segment, counts })
    }

    /// Adds the gap from the tick `last` to `next_tick`, which has just begun, to the totals of the segment of `last`.
    /// `hitch_cause` is `None` if the gap was not a hitch.
    fn tally_gap(&mut self, last: TickStart, next_tick: Tick, hitch_cause: Option<Cause>) {
        let gap = &self.gap;
        let stall = self.wait.map(|wait| wait.stall);
        let tally = &mut self.tallies[last.segment];
        tally.gaps += 1;
        tally.time += gap.length;
        tally.longest_gap = tally.longest_gap.max(Some(gap.length));
        tally.stalled += stall.unwrap_or(Span::ZERO);
        if let Some(cause) = hitch_cause {
            tally.hitches += 1;
            tally.hitch_time += gap.excess();
            tally.time_lost[cause as usize] += gap.excess();
        }
        if last.segment > 0 {
            let grace = Some(self.grace).filter(|grace| grace.covers(next_tick, gap.length));
            tally.changeover.add_gap(gap, last.pace, stall, hitch_cause, grace);
        }
    }

    /// Plots the gap that the tick `next` ended as a hitch, and counts it under `cause` in the totals of `segment`. It
    /// does so even during the warm-up.
    fn add_hitch(&mut self, segment: usize, next: TickStart, cause: Cause) {
        self.gap.adjusted = Span::ZERO;
        self.tallies[segment].causes[cause as usize] += 1;
        if let Some(wait) = self.wait.as_mut().filter(|_| cause == Cause::Network) {
            wait.hitch_in = Some(segment);
        }
        if let Some(lane) = &mut self.lane {
            let wait = self.wait.map(Delivery::of);
            lane.add_hitch(Hitch { time: next.common, tick: next.tick, gap: self.gap, cause, wait });
        }
    }

    /// Ends the record, and accounts for a gap or a stall that was still in progress.
    pub(super) fn finish(&mut self, own: Time, time: Time, reason: EndReason) {
        self.finished = Some(reason);
        if reason == EndReason::Torn {
            return;
        }
        if self.is_of_a_recording {
            // A recording ends at the game's last call, although its clock was read until the game finished it.
            self.reached = self.last_tick.map_or(time, |last| last.common);
        }
        self.note_progress(own, time);
        if let Some((UnfinishedGap { length, .. }, last)) = self.unfinished.zip(self.last_tick) {
            let interval = last.interval.span();
            let gap =
                Gap { length, interval, requested: interval, away: self.gap.away.min(length), ..self.gap };
            self.unfinished_cause = Some(gap.cause());
        }
        if let Some((last, wait)) = self.last_tick.zip(self.wait).filter(|_| time >= self.warmup_end) {
            let tally = &mut self.tallies[last.segment];
            tally.stalled += wait.stall;
            tally.stalled_after = own - last.own;
        }
    }

    /// Notes that time has passed without a new tick, and remembers the gap since the last tick if it is already long
    /// enough to be a hitch. `own` is the present time on the peer's clock, and `time` is the same on the common clock.
    pub(super) fn note_progress(&mut self, own: Time, time: Time) {
        self.reached = self.reached.max(time);
        let open = self
            .last_tick
            .filter(|last| time >= self.warmup_end && own - last.own > last.interval.hitch_threshold());
        self.unfinished = open.map(|last| UnfinishedGap { segment: last.segment, length: own - last.own });
    }
}
