//! The recorder's calls for a game that runs ticks on a guess, and runs them again when the guess was wrong.

use super::mark::{Mark, Refusal};
use super::{LatestTick, Recorder, checked_tick};

impl Recorder {
    /// Records that the game has loaded its state from before `tick`, to run that tick and the later ones again.
    ///
    /// Mark each of those with [`begin_tick`](Self::begin_tick) and [`end_tick`](Self::end_tick) as usual. Their new
    /// hashes and fields replace the earlier ones, and their time is the rollback's cost.
    pub fn rollback(&mut self, tick: u64) {
        let now = self.begin_call("rollback");
        self.close_tick(None, None);
        let mark = checked_tick(tick).and_then(|tick| {
            if tick >= self.next_tick() {
                return Err(Refusal::Wrong("that tick has not run"));
            }
            self.tick = tick.checked_sub(1).map_or(LatestTick::None, LatestTick::Ended);
            let ticks = u32::try_from(self.first_new_tick - tick).unwrap_or(u32::MAX);
            Ok(Mark::Rollback { tick, ticks })
        });
        self.record(now, mark);
    }

    /// Records that all ticks up to `tick` are final. Once a game has called this or [`rollback`](Self::rollback), only
    /// final ticks are compared between players.
    ///
    /// Call it on every frame from the start of the match, after any rollback has run its ticks again.
    pub fn confirm(&mut self, tick: u64) {
        let now = self.begin_call("confirm");
        self.record(now, checked_tick(tick).map(|tick| Mark::Confirmed { tick }));
    }
}
