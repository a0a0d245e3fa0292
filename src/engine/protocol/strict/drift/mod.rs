//! Drift control: how much faster or slower than nominal the next tick is paced.

mod lead;

pub use lead::{Lead, WorkMeter};

use crate::engine::pacer::as_adjust_ppm;
use crate::model::settings::{DriftControl, Settings};
use crate::model::units::{Span, Tick};

/// A peer that is ahead or behind by up to this much is not corrected, since that is treated as noise. A tolerance as
/// wide as half a tick would cost a tick of command delay on links with long delays.
const DEAD_BAND: Span = Span::micros(500);
/// The largest change of tick rate by which `smooth` drift control corrects a peer that is ahead or behind, as a share
/// of the nominal rate.
const MAX_CORRECTION: f64 = 0.03;

/// The measurements of other peers that drift control uses to pace one tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// How far this peer is ahead in game time, averaged over its neighbours. Using its largest lead instead would drag
    /// the game's speed down.
    pub lead: Span,
    /// The mean time spent running one tick by whichever other peer spends the most.
    pub work: Span,
    /// This peer's game time when another peer's state hash arrived, less the game time at which that was sent, so
    /// transit time is included. `None` if no hash has arrived since the last tick.
    pub check_gap: Option<Span>,
}

impl Reading {
    /// How many whole ticks ahead of another peer this peer looked when that peer's state hash arrived; negative if
    /// behind. `None` unless drift control is `slow-only` or `slow-and-fast` and would change the rate for that gap.
    pub fn ticks_ahead(&self, settings: &Settings) -> Option<i64> {
        self.check_gap.map(|gap| gap.0 / settings.interval.span().0).filter(|&ticks| {
            match settings.drift_control {
                DriftControl::SlowOnly => ticks > 0,
                DriftControl::SlowAndFast => ticks != 0,
                DriftControl::Smooth | DriftControl::Off => false,
            }
        })
    }
}

/// Chooses each tick's rate according to the `drift_control` setting.
#[derive(Default)]
pub struct Controller {
    /// The latest temporary change of rate under `slow-only` or `slow-and-fast` drift control.
    step: Option<RateStep>,
}

/// A temporary change of tick rate, made because this peer looked ahead or behind when another's state hash arrived.
#[derive(Clone, Copy)]
struct RateStep {
    /// The rate to run at, where 1 is nominal.
    rate: f64,
    /// The first tick that runs at the nominal rate again.
    until: Tick,
}

impl Controller {
    /// The change of rate for `tick`, in parts per million; positive is faster. `cap` is the share of this peer's rate
    /// that the slowest peer can keep up.
    pub fn adjust_ppm(&mut self, tick: Tick, settings: &Settings, reading: Reading, cap: f64) -> i32 {
        let rate = match settings.drift_control {
            DriftControl::Off => 1.0,
            DriftControl::Smooth => cap * smooth(settings, reading),
            DriftControl::SlowOnly | DriftControl::SlowAndFast => self.stepped(tick, settings, reading),
        };
        as_adjust_ppm(rate)
    }

    /// Returns the tick rate, where 1 is nominal, under `slow-only` and `slow-and-fast`, the rule that many engines
    /// use. A peer that looks n ticks ahead when another's state hash arrives runs n ticks at half rate. One that looks
    /// n ticks behind runs n ticks at n Hz above the nominal rate. The rule mistakes latency for drift.
    fn stepped(&mut self, tick: Tick, settings: &Settings, reading: Reading) -> f64 {
        if let Some(ticks) = reading.ticks_ahead(settings) {
            let rate = if ticks > 0 { 0.5 } else { 1.0 - ticks as f64 / settings.interval.hz() };
            self.step = Some(RateStep { rate, until: tick.saturating_add(ticks.unsigned_abs()) });
        }
        self.step.filter(|step| tick < step.until).map_or(1.0, |step| step.rate)
    }
}

/// Returns the tick rate under `smooth` drift control, where 1 is nominal. The correction is proportional to how far
/// this peer is ahead or behind, and slow enough that its effect is measured before it can overshoot.
fn smooth(settings: &Settings, reading: Reading) -> f64 {
    let lead = reading.lead - reading.lead.clamp(-DEAD_BAND, DEAD_BAND);
    let horizon = (Span::millis(500) + settings.margin()).max(settings.interval.span() * 8);
    let correction = (-lead.as_secs() / horizon.as_secs()).clamp(-MAX_CORRECTION, MAX_CORRECTION);
    1.0 + correction
}
