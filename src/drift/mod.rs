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
    /// The largest mean work per tick of any peer.
    pub work: Span,
    /// If a check has come since the last tick: how far behind this peer its sender looked on
    /// arrival. That includes the time in transit.
    pub check_gap: Option<Span>,
}

impl Reading {
    /// The share of the nominal rate that the slowest peer can keep up, if that is less than all.
    pub fn cap(&self, settings: &Settings) -> Option<f64> {
        settings.interval.span().share_of(self.work).filter(|&cap| cap < 1.0)
    }
}

/// The rate that a check asked for, and the tick on which it ends.
#[derive(Default)]
pub struct Controller {
    stepped: Option<(f64, Tick)>,
}

impl Controller {
    /// The adjustment for `tick`, in millionths of the nominal rate; + is faster.
    pub fn adjust_ppm(&mut self, tick: Tick, settings: &Settings, reading: Reading) -> i32 {
        let rate = match settings.drift_control {
            DriftControl::Off => 1.0,
            DriftControl::Smooth => smooth(settings, reading),
            DriftControl::SlowOnly | DriftControl::SlowAndFast => self.stepped(tick, settings, reading),
        };
        (((rate - 1.0) * 1e6).round() as i32).max(-999_999)
    }

    /// The rule that many engines use: a peer that looks n whole ticks ahead at a check runs n ticks
    /// at half rate, and one that looks behind runs n ticks n Hz faster. It takes latency for drift.
    fn stepped(&mut self, tick: Tick, settings: &Settings, reading: Reading) -> f64 {
        let ticks = reading.check_gap.map_or(0, |gap| gap.0 / settings.interval.span().0);
        let until = tick.saturating_add(ticks.unsigned_abs());
        if ticks > 0 {
            self.stepped = Some((0.5, until));
        } else if ticks < 0 && settings.drift_control == DriftControl::SlowAndFast {
            self.stepped = Some((1.0 - ticks as f64 / settings.interval.hz(), until));
        }
        self.stepped.filter(|&(_, until)| tick < until).map_or(1.0, |(rate, _)| rate)
    }
}

/// Proportional control, slow enough for the news of a correction to get back before the next.
fn smooth(settings: &Settings, reading: Reading) -> f64 {
    let lead = reading.lead - reading.lead.clamp(-DEAD_BAND, DEAD_BAND);
    let horizon = (Span::millis(500) + settings.delay()).max(settings.interval.span() * 8);
    let correction = (-lead.as_secs() / horizon.as_secs()).clamp(-MAX_CORRECTION, MAX_CORRECTION);
    reading.cap(settings).unwrap_or(1.0) * (1.0 + correction)
}
