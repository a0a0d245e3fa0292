//! What this device's timers can do, measured.

use super::{Clock, SPIN_MARGIN, monitor_rate_for, pacer_is, prefer_this_thread};
use crate::analysis::{Metric, Stats};
use crate::capture::{PacerIs, Source};
use crate::pacer::{Spec, wait};
use crate::settings::{Named, PacerKind};
use crate::units::{Interval, Span};
use serde::Serialize;

const SLEEP: Span = Span::millis(1);
const SLEEPS: usize = 300;
/// Each pacer is run for about this long at each interval.
const PACED_FOR: Span = Span::millis(500);

#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub source: Source,
    pub platform: &'static str,
    /// The smallest difference between two readings of the clock that differ.
    pub clock_step_ns: i64,
    /// How much longer than 1 ms a sleep of 1 ms takes.
    pub sleep_overshoot_ms: Option<Stats>,
    /// As the system reports it. It is known only where there is a window.
    pub display_hz: Option<f64>,
    pub pacers: Vec<Paced>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Paced {
    pub pacer: PacerKind,
    pub pacer_is: PacerIs,
    pub interval: Interval,
    pub requested_hz: f64,
    pub achieved_hz: f64,
    pub longest_gap_ms: f64,
}

pub fn usual_intervals() -> Vec<Interval> {
    vec![Interval::from_span(Span::millis(20)), Interval::from_hz(60.0)]
}

fn clock_step(clock: Clock) -> Span {
    let step = |_| {
        let before = clock.now();
        std::iter::repeat_with(|| clock.now() - before).find(|&step| step > Span::ZERO)
    };
    (0..200).filter_map(step).min().unwrap_or_default()
}

fn sleep_overshoot(clock: Clock) -> Option<Stats> {
    let mut overshoot = Metric::default();
    for _ in 0..SLEEPS {
        let before = clock.now();
        std::thread::sleep(SLEEP.to_duration());
        overshoot.record(0, (clock.now() - before - SLEEP).0);
    }
    overshoot.stats(None)
}

fn pace(mut clock: Clock, spec: Spec, interval: Interval) -> Paced {
    let gaps = (PACED_FOR.0 / interval.span().0).clamp(3, 120) as usize;
    // The first gap is left out, since a pacer's mark starts at 0.
    let ticks = spec.solo(interval, clock.now(), gaps + 2, |planned| {
        wait::until(&mut clock, planned, SPIN_MARGIN);
        clock.now()
    });
    Paced {
        pacer: spec.kind,
        pacer_is: pacer_is(spec.kind),
        interval,
        requested_hz: interval.hz(),
        achieved_hz: gaps as f64 / (ticks[gaps + 1] - ticks[1]).as_secs(),
        longest_gap_ms: ticks[1..].windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or_default().as_ms(),
    }
}

/// Takes about 3 s for each interval, on the calling thread, which gets the priority of a run's.
pub fn probe(intervals: &[Interval], display_hz: Option<f64>) -> Probe {
    prefer_this_thread();
    let clock = Clock::start();
    let spec = |kind: PacerKind| {
        let refresh_hz = monitor_rate_for(kind, display_hz).unwrap_or(Spec::USUAL_REFRESH_HZ);
        Spec { kind, refresh_hz, timer_resolution: Spec::USUAL_TIMER }
    };
    let cases =
        PacerKind::ALL.iter().flat_map(|&kind| intervals.iter().map(move |&interval| (spec(kind), interval)));
    Probe {
        source: Source::Measured,
        platform: std::env::consts::OS,
        clock_step_ns: clock_step(clock).0,
        sleep_overshoot_ms: sleep_overshoot(clock),
        display_hz,

        pacers: cases.map(|(spec, interval)| pace(clock, spec, interval)).collect(),
    }
}
