//! A pacer on a timer or display, and the rates that it can reach there.

use super::cocos::{Android, Cocos, Ios, Win32};
use super::source::SteadyTimer;
use super::{Frame, Pacer, Precise, Schedule, Source, SteadyDisplay, Vsync};
use crate::settings::PacerKind;
use crate::units::{Interval, Span, Time};

/// Enough ticks for the pattern of a coarse timer to repeat.
const MODELLED_TICKS: usize = 301;
/// On a 60.02 Hz display, one 60 Hz tick in 3,000 waits an extra refresh. Play is smooth with up to this share.
const RARE: f64 = 0.005;

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub kind: PacerKind,
    pub refresh_hz: f64,
    pub timer_resolution: Span,
}

/// What a pacer makes of an interval, with no work and no noise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// The mean gap.
    pub period: Span,
    pub longest_gap: Span,
    /// The rate that a `cocos-*` pacer gives. For the others, the nearest at which ticks are evenly spaced.
    pub hz: f64,
}

impl Spec {
    pub const USUAL_REFRESH_HZ: f64 = 60.0;
    pub const USUAL_TIMER: Span = Span::millis(1);

    /// On its model.
    pub fn build(self, start: Time) -> Box<dyn Pacer> {
        if self.kind == PacerKind::CocosWin32 {
            self.build_on(SteadyTimer { first: start, resolution: self.timer_resolution }, start)
        } else {
            self.build_on(SteadyDisplay::new(start, Interval::from_hz(self.refresh_hz)), start)
        }
    }

    pub fn build_on(self, source: impl Source + 'static, start: Time) -> Box<dyn Pacer> {
        match self.kind {
            PacerKind::Precise => Box::new(Precise),
            PacerKind::Vsync => Box::new(Vsync::new(source, Interval::from_hz(self.refresh_hz).span())),
            PacerKind::CocosWin32 => Box::new(Cocos::new(Win32::new(start), source)),
            PacerKind::CocosAndroid => Box::new(Cocos::new(Android { mark: start }, source)),
            PacerKind::CocosIos => Box::new(Cocos::new(Ios, source)),
        }
    }

    pub fn reach(self, interval: Interval) -> Reach {
        let (span, refreshes) = (interval.span(), self.refresh_hz / interval.hz());
        match self.kind {
            PacerKind::Precise => Reach { period: span, longest_gap: span, hz: interval.hz() },
            PacerKind::Vsync => {
                let longest_gap = Span::secs(1).scaled((refreshes - RARE).ceil().max(1.0) / self.refresh_hz);
                Reach { period: span, longest_gap, hz: self.refresh_hz / refreshes.round().max(1.0) }
            }
            _ => {
                // The first gap is left out, since a mark starts at 0.
                let pacer = self.build(Time::ZERO);
                let ticks =
                    solo(pacer, interval, Time::ZERO, MODELLED_TICKS + 1, |_, planned| Woke::Frame(planned));
                let period = (ticks[MODELLED_TICKS] - ticks[1]) / (MODELLED_TICKS as i64 - 1);
                let longest_gap =
                    ticks[1..].windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or_default();
                Reach { period, longest_gap, hz: (1e3 / period.as_secs()).round() / 1e3 }
            }
        }
    }
}

/// How a wait ended.
pub enum Woke {
    /// The planned frame begins at this time.
    Frame(Time),
    /// The pacer may have had a callback.
    Early,
    GaveUp,
}

/// When `count` ticks begin under a pacer alone. `wait` gets to the time that the pacer plans.
pub fn solo(
    mut pacer: Box<dyn Pacer>,
    interval: Interval,
    start: Time,
    count: usize,
    mut wait: impl FnMut(&mut dyn Pacer, Time) -> Woke,
) -> Vec<Time> {
    let mut schedule = Schedule::new(start, interval);
    let (mut ticks, mut frame, mut now) = (Vec::new(), Frame::default(), start);
    while ticks.len() < count {
        let planned = pacer.next_frame(&schedule, now);
        now = match wait(&mut *pacer, planned) {
            Woke::Frame(now) => now,
            Woke::Early => continue,
            Woke::GaveUp => break,
        };
        frame.begin(pacer.stamp(now, planned));
        let late = pacer.begin_frame(frame.began, &schedule);
        schedule.slip(late);
        while ticks.len() < count && pacer.takes_tick(frame, &schedule) {
            frame.take_tick();
            ticks.push(now);
            schedule.advance(interval, 0);
        }
    }
    ticks
}
