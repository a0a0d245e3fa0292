//! Planted bugs. Each imitates a mechanism that has desynced real games. What is luck in the real one is
//! seeded here, so that a run can be repeated.

use super::Fixed;
use crate::settings::named;
use crate::units::{PeerId, Tick};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How long the slowdown of `TimeScale` lasts.
const SCALED_TICKS: Tick = 8;

named!(FaultKind {
    /// One random draw too many.
    ExtraDraw = "extra-draw",
    /// From this tick on, it logs a random number on checks if the others do not, and the reverse.
    LogDraw = "log-draw",
    /// From this tick on, it draws from its C library's generator and not from the game's.
    PlatformRandom = "platform-random",
    /// On this tick a field is left holding whatever was in memory.
    Uninitialised = "uninitialised",
    /// From this tick on, a step is as long as the frame happened to take.
    WallClock = "wall-clock",
    /// On this tick it slows down by halving its steps, where it should have lengthened its interval.
    TimeScale = "time-scale",
    /// Its engine gives the step after a change of interval no length. One such change comes on this tick.
    ZeroStep = "zero-step",
    /// From this tick on, positions pass through a 32-bit float.
    FloatRounding = "float-rounding",
    /// From this tick on, it goes through its units in another order, as with a hash table.
    UnorderedIteration = "unordered-iteration",
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub peer: PeerId,
    pub tick: Tick,
}

/// Those of one peer.
pub struct Faults {
    pub list: Vec<Fault>,
    pub seed: u64,
}

impl Faults {
    fn since(&self, kind: FaultKind, tick: Tick) -> impl Iterator<Item = Tick> {
        self.list
            .iter()
            .filter(move |fault| fault.kind == kind)
            .filter_map(move |fault| tick.checked_sub(fault.tick))
    }

    pub fn strikes(&self, kind: FaultKind, tick: Tick) -> bool {
        self.since(kind, tick).any(|since| since == 0)
    }

    pub fn has_begun(&self, kind: FaultKind, tick: Tick) -> bool {
        self.since(kind, tick).next().is_some()
    }

    /// What this device happens to have for `what`, and another would not.
    pub fn luck(&self, what: u64) -> u64 {
        xxh3_64_with_seed(
            &what.to_le_bytes(),
            self.seed ^ self.list.first().map_or(0, |fault| fault.peer as u64 + 1) << 32,
        )
    }

    /// The length of this tick's step, in intervals.
    pub fn step_length(&self, tick: Tick, interval_has_changed: bool) -> Fixed {
        if self.since(FaultKind::ZeroStep, tick).any(|since| since == 0 || interval_has_changed) {
            Fixed::ZERO
        } else if self.since(FaultKind::TimeScale, tick).any(|since| since < SCALED_TICKS) {
            Fixed::ONE / 2
        } else if self.has_begun(FaultKind::WallClock, tick) {
            // From 1% to 9% off, either way.
            let (luck, percent) = (self.luck(tick), Fixed::ONE / 100);
            let error = percent + Fixed::from_bits((luck >> 32) as i64) * percent * 8;
            if luck & 1 == 0 { Fixed::ONE + error } else { Fixed::ONE - error }
        } else {
            Fixed::ONE
        }
    }
}
