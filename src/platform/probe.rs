//! What this device's timers can do, measured.

use super::{Clock, Hardware, Machine, Signal, Signals, prefer_this_thread};
use crate::analysis::{Metric, Stats};
use crate::capture::{PacerIs, Source};
use crate::pacer::{Pacer, Woke, solo};
use crate::profile::{Player, Profile};
use crate::settings::{Named, PacerKind};
use crate::units::{Interval, Span, Time};
use serde::Serialize;

const SLEEP: Span = Span::millis(1);
const SLEEPS: usize = 300;
/// Each pacer is run for about this long at each interval.
const PACED_FOR: Span = Span::millis(500);
/// A phone takes a moment to give the rate that it is asked for.
const SETTLING: Span = Span::millis(500);
/// A display that is silent for this long is off.
const PATIENCE: Span = Span::secs(1);

#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub source: Source,
    pub platform: &'static str,
    /// The smallest difference between two readings of the clock that differ.
    pub clock_step_ns: i64,
    /// How much longer than 1 ms a sleep of 1 ms takes.
    pub sleep_overshoot_ms: Option<Stats>,
    /// On Windows: the time between the returns of `Sleep(1)`.
    pub timer_resolution_ms: Option<f64>,
    /// Measured on a phone, and as the system reports it where there is a window.
    pub display_hz: Option<f64>,
    pub display_is_measured: bool,
    pub pacers: Vec<Paced>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Paced {
    pub pacer: PacerKind,
    pub pacer_is: PacerIs,
    pub interval: Interval,
    pub requested_hz: f64,
    /// `None` if the display stopped calling.
    pub achieved_hz: Option<f64>,
    pub longest_gap_ms: Option<f64>,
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

/// `frames` are when each was planned and when it came. The count starts when the first tick's was planned, or a late
/// start would pass for speed.
fn rate(ticks: &[Time], frames: &[(Time, Time)]) -> f64 {
    let first =
        frames.iter().find(|frame| frame.1 == ticks[0]).map_or(ticks[0], |frame| frame.0.min(frame.1));
    let gaps = ticks.len() - 1;
    gaps as f64 / (ticks[gaps] - first).as_secs()
}

fn pace(hardware: &Hardware, machine: &Machine, kind: PacerKind, interval: Interval) -> Paced {
    let mut player = Player { pacer: kind, ..Profile::plain().peers.remove(0) };
    let (device, clock) = (machine.playing(&player), Clock::start());
    device.fit(&mut player);
    let spec = player.pacer(None);
    let mut signals = Signals::open(hardware, spec, interval, clock);
    if kind.follows_a_display() && device.pacer_is == PacerIs::Native {
        signals.wait_until(clock.now() + SETTLING);
    }
    let (start, gaps) = (clock.now(), (PACED_FOR.0 / interval.span().0).clamp(3, 120) as usize);
    let pacer = signals.source().map_or_else(|| spec.build(start), |source| spec.build_on(source, start));
    let (mut last_sign, mut frames) = (start, Vec::with_capacity(8 * gaps));
    let wait = |pacer: &mut dyn Pacer, planned: Time| {
        if planned != Time::NEVER {
            signals.wait_until(planned);
            last_sign = clock.now();
            frames.push((planned, last_sign));
            return Woke::Frame(last_sign);
        }
        signals.wait_for_callback(last_sign + PATIENCE);
        while let Some(signal) = signals.poll() {
            if let Signal::Callback(time) = signal {
                pacer.handle_callback(time);
                last_sign = clock.now();
            }
        }
        if clock.now() - last_sign < PATIENCE { Woke::Early } else { Woke::GaveUp }
    };
    let ticks = solo(pacer, interval, start, gaps + 2, wait);
    // The first gap is left out, since a pacer's mark starts at 0.
    let ticks = ticks.get(1..gaps + 2);
    Paced {
        pacer: kind,
        pacer_is: device.pacer_is,
        interval,
        requested_hz: interval.hz(),
        achieved_hz: ticks.map(|ticks| rate(ticks, &frames)),
        longest_gap_ms: ticks
            .and_then(|ticks| ticks.windows(2).map(|pair| pair[1] - pair[0]).max())
            .map(Span::as_ms),
    }
}

/// Takes about 3 s for each interval, on the calling thread, which gets the priority of a run's.
pub fn probe(intervals: &[Interval], hardware: &Hardware) -> Probe {
    prefer_this_thread();
    let (clock, machine) = (Clock::start(), hardware.machine());
    let cases =
        PacerKind::ALL.iter().flat_map(|&kind| intervals.iter().map(move |&interval| (kind, interval)));
    Probe {
        source: Source::Measured,
        platform: std::env::consts::OS,
        clock_step_ns: clock_step(clock).0,
        sleep_overshoot_ms: sleep_overshoot(clock),
        timer_resolution_ms: machine.timer_resolution_ms,
        display_hz: machine.display_hz,
        display_is_measured: hardware.handset.is_some(),
        pacers: cases.map(|(kind, interval)| pace(hardware, &machine, kind, interval)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_first_tick_does_not_raise_the_rate() {
        let at = |ms| Time::after_start(Span::millis(ms));
        let frames = [(at(20), at(35)), (at(40), at(40)), (at(60), at(60))];
        assert_eq!(rate(&frames.map(|frame| frame.1), &frames), 50.0);
    }
}
