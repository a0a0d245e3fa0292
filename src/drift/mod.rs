//! Drift control: how much faster or slower than nominal the next tick is paced.

mod lead;

pub use lead::{Lead, WorkMeter};

use crate::settings::{DriftControl, Settings};
use crate::units::{Span, Tick};

/// Noise, not drift. A band of half a tick would cost a tick of delay on long links.
const DEAD_BAND: Span = Span::micros(500);
const MAX_CORRECTION: f64 = 0.03;

/// What a peer knows of the others when it runs a tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// The mean over its links. Heeding the worst would drag the speed down.
    pub lead: Span,
    /// The largest mean work per tick of any other peer.
    pub work: Span,
    /// If a check has come since the last tick: how far behind this peer its sender looked on
    /// arrival. That includes the time in transit.
    pub check_gap: Option<Span>,
}

impl Reading {
    /// For the controls that step: by how many whole ticks a check made this peer look ahead, if the
    /// control acts on that.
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

/// The rate that a check asked for, and the tick on which it ends.
#[derive(Default)]
pub struct Controller {
    stepped: Option<(f64, Tick)>,
}

impl Controller {
    /// The adjustment for `tick`, in millionths of the nominal rate; + is faster. `cap` is the share of
    /// this peer's rate that the slowest peer can keep up.
    pub fn adjust_ppm(&mut self, tick: Tick, settings: &Settings, reading: Reading, cap: f64) -> i32 {
        let rate = match settings.drift_control {
            DriftControl::Off => 1.0,
            DriftControl::Smooth => cap * smooth(settings, reading),
            DriftControl::SlowOnly | DriftControl::SlowAndFast => self.stepped(tick, settings, reading),
        };
        as_adjust_ppm(rate)
    }

    /// The rule that many engines use: a peer that looks n whole ticks ahead at a check runs n ticks
    /// at half rate, and one that looks behind runs n ticks n Hz faster. It takes latency for drift.
    fn stepped(&mut self, tick: Tick, settings: &Settings, reading: Reading) -> f64 {
        if let Some(ticks) = reading.ticks_ahead(settings) {
            let rate = if ticks > 0 { 0.5 } else { 1.0 - ticks as f64 / settings.interval.hz() };
            self.stepped = Some((rate, tick.saturating_add(ticks.unsigned_abs())));
        }
        self.stepped.filter(|&(_, until)| tick < until).map_or(1.0, |(rate, _)| rate)
    }
}

/// A rate, where 1 is nominal, as events record it. It never rounds to a standstill.
pub fn as_adjust_ppm(rate: f64) -> i32 {
    (((rate - 1.0) * 1e6).round() as i32).max(-999_999)
}

/// Proportional control, slow enough for the news of a correction to get back before the next.
fn smooth(settings: &Settings, reading: Reading) -> f64 {
    let lead = reading.lead - reading.lead.clamp(-DEAD_BAND, DEAD_BAND);
    let horizon = (Span::millis(500) + settings.delay()).max(settings.interval.span() * 8);
    let correction = (-lead.as_secs() / horizon.as_secs()).clamp(-MAX_CORRECTION, MAX_CORRECTION);
    1.0 + correction
}
