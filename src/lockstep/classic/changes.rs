//! Agreeing on the tick from which a change of settings holds.
//!
//! The scheme has no way to, and a slider must not be what desyncs a run. So the host proposes a tick
//! and does not run it until the joiner has answered with that tick, or with a later one if it is
//! already past. The tick is far enough off that the host seldom has to wait.

use super::message::Beside;
use crate::lockstep::wire::{change_in, change_json};
use crate::settings::Change;
use crate::units::Tick;
use std::collections::VecDeque;

#[derive(Default)]
pub struct Changes {
    /// On the host: not yet proposed.
    wanted: VecDeque<Change>,
    proposed: Option<(Tick, Change)>,
    agreed: VecDeque<(Tick, Change)>,
}

impl Changes {
    /// Returns what to send.
    pub fn want(&mut self, change: Change, is_host: bool) -> Option<Beside> {
        self.wanted.extend(is_host.then_some(change));
        (!is_host).then(|| Beside::Ask { change: change_json(&change) })
    }

    fn agree(&mut self, tick: Tick, change: Change) -> Tick {
        let from_tick = self.agreed.back().map_or(tick, |last| last.0.max(tick));
        self.agreed.push_back((from_tick, change));
        from_tick
    }

    /// One proposal is open at a time.
    pub fn propose(&mut self, not_before: Tick) -> Option<Beside> {
        let change = self.wanted.pop_front_if(|_| self.proposed.is_none())?;
        self.proposed = Some((not_before, change));
        Some(Beside::Propose { change: change_json(&change), not_before })
    }

    /// `next_tick` is the first that this peer has not run. Returns the answer.
    pub fn hear(&mut self, message: &Beside, next_tick: Tick) -> Option<Beside> {
        match message {
            Beside::Ask { change } => self.wanted.extend(change_in(change)),
            Beside::Propose { change, not_before } => {
                return Some(Beside::Agree {
                    from_tick: self.agree(next_tick.max(*not_before), change_in(change)?),
                });
            }
            Beside::Agree { from_tick } => {
                _ = self.proposed.take().map(|(_, change)| self.agree(*from_tick, change))
            }
        }
        None
    }

    /// Whether `tick` has to wait for an answer.
    pub fn holds_up(&self, tick: Tick) -> bool {
        self.proposed.is_some_and(|(not_before, _)| tick >= not_before)
    }

    pub fn take_due(&mut self, tick: Tick) -> Vec<Change> {
        std::iter::from_fn(|| self.agreed.pop_front_if(|agreed| agreed.0 <= tick))
            .map(|(_, change)| change)
            .collect()
    }
}
