//! Measures a peer's rollbacks: how often they come, how many ticks each runs again, and what that costs.

use super::Record;
use crate::analysis::distribution::PER_UNIT;
use crate::analysis::metrics::Quantity;
use crate::analysis::sample::Fact;
use crate::model::event::Hash;
use crate::model::units::{Span, Tick, Time};

/// A rollback whose cost may still grow, because the peer has run no new tick since.
#[derive(Clone, Copy)]
pub(super) struct OpenRollback {
    /// When it began, on the common clock.
    began: Time,
    work: Span,
}

impl Record {
    /// Records a rollback that began at `time` on the common clock, and runs `ticks` ticks again.
    pub(super) fn add_rollback(&mut self, time: Time, ticks: u32, work: Span) {
        self.close_rollback();
        let (segment, counts) = (self.segment(), time >= self.warmup_end);
        self.tallies[segment].rollbacks += u64::from(counts);
        self.note(
            segment,
            time,
            counts,
            Fact::Value(Quantity::RollbackTicks, i64::from(ticks) * PER_UNIT as i64),
        );
        self.rollback = Some(OpenRollback { began: time, work });
    }

    /// Records that a game with its own netcode has run `tick` again, which took `work`.
    pub(super) fn add_repeated_tick(&mut self, tick: Tick, hash: Option<Hash>, work: Span) {
        self.hashes.replace(tick, self.hash_or_that_of_fields(tick, hash));
        if let Some(rollback) = &mut self.rollback {
            rollback.work += work;
        }
    }

    /// Records the cost of the latest rollback, and counts it as work of the current frame.
    pub(super) fn close_rollback(&mut self) {
        let Some(OpenRollback { began, work }) = self.rollback.take() else { return };
        self.frame_work += work;
        self.frame_rollback_work += work;
        // A game that does not mark the ticks that it runs again has not measured their cost.
        if work > Span::ZERO || !self.is_of_a_recording {
            let cost = Fact::Value(Quantity::RollbackWork, work.0);
            self.note(self.segment(), began, began >= self.warmup_end, cost);
        }
    }
}
