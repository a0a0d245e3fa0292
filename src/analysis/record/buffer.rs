//! Measures how full a client's buffer is, and how many of its ticks run in bursts, when a server sets the pace.
//!
//! Our engine records both with each tick. For a game with its own netcode they are worked out from when its ticks
//! arrived and ran.

use super::{Record, TickStart};
use crate::analysis::distribution::PER_UNIT;
use crate::analysis::metrics::{Line, Quantity};
use crate::analysis::sample::Fact;
use crate::model::units::{HOST, Span, Tick};

/// In a recorded game, two ticks that begin within this share of an interval are taken to be part of a burst.
const BURST_GAP: f64 = 0.4;

/// What is known of a client's buffer before its next tick.
#[derive(Default)]
pub(super) struct BufferState {
    /// What the engine has said about the coming tick: how many wait behind it, and whether it is part of a burst.
    pub announced: Option<(u32, bool)>,
    /// The latest of the server's ticks that a recorded game has marked as arrived.
    pub newest_arrived: Option<Tick>,
    /// Whether the previous tick has been counted as part of a burst.
    was_in_a_burst: bool,
}

impl Record {
    /// Records the use of the buffer by the tick `start`. Call it before that becomes the last tick.
    pub(super) fn add_buffer_use(&mut self, start: TickStart) {
        if self.peer == HOST || !self.settings.protocol.description().is_server_paced() {
            return;
        }
        let (buffered, is_in_a_burst) = match self.buffer.announced.take() {
            Some((ticks, fast_forward)) => (Some(u64::from(ticks)), fast_forward),
            None => {
                let buffered = self.buffer.newest_arrived.map(|newest| newest.since(start.tick));
                let companion = self.last_tick.filter(|&last| self.follows_in_a_burst(last, start));
                if let Some(first) = companion.filter(|_| !self.buffer.was_in_a_burst) {
                    self.add_fast_forward(first, buffered.map(|ticks| ticks + 1));
                }
                (buffered, companion.is_some())
            }
        };
        self.buffer.was_in_a_burst = is_in_a_burst;
        let counts = start.common >= self.warmup_end;
        self.tallies[start.segment].client_ticks += u64::from(counts);
        if let Some(ticks) = buffered {
            let value = Fact::Value(Quantity::BufferedTicks, (ticks as f64 * PER_UNIT) as i64);
            self.note(start.segment, start.common, counts, value);
        }
        if is_in_a_burst {
            self.add_fast_forward(start, buffered);
        }
    }

    /// Whether a recorded game ran the tick `next` straight after the tick `last`: in the same frame, or far sooner
    /// than an interval later.
    fn follows_in_a_burst(&self, last: TickStart, next: TickStart) -> bool {
        let gap = next.own - last.own;
        let is_in_the_same_frame = self.last_frame.is_some_and(|frame| frame.own <= last.own);
        let idle = (gap - self.gap.work).max(Span::ZERO);
        let limit = last.interval.span().scaled(BURST_GAP);
        next.tick == last.tick + 1
            && (gap < limit
                || (is_in_the_same_frame && idle < limit && gap < last.interval.span().scaled(0.9)))
    }

    fn add_fast_forward(&mut self, tick: TickStart, buffered: Option<u64>) {
        let counts = tick.common >= self.warmup_end;
        if counts {
            let tally = &mut self.tallies[tick.segment];
            tally.fast_forwards += 1;
            tally.changeover.fast_forwards +=
                u64::from(tick.segment > 0 && self.grace.covers(tick.tick, Span::ZERO));
        }
        self.plot(Line::FastForward, tick.common, buffered.unwrap_or(0) as f64);
        self.note(tick.segment, tick.common, counts, Fact::FastForward { tick: tick.tick });
    }
}
