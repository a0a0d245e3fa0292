//! A pacer on a modelled timer or display, and the rates that it can reach there.

use super::cocos::{Android, Cocos, Ios, SteadyTimer, Win32};
use super::{Display, Frame, Pacer, Precise, Schedule, SteadyDisplay, Vsync};
use crate::settings::PacerKind;
use crate::units::{Interval, Span, Time};

/// Enough ticks for the pattern of a coarse timer to repeat.
const MODELLED_TICKS: usize = 301;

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

    pub fn build(self, start: Time) -> Box<dyn Pacer> {
        self.build_on(SteadyDisplay::new(start, Interval::from_hz(self.refresh_hz)), start)
    }

    pub fn build_on(self, display: impl Display + 'static, start: Time) -> Box<dyn Pacer> {
        let refresh = Interval::from_hz(self.refresh_hz);
        match self.kind {
            PacerKind::Precise => Box::new(Precise),
            PacerKind::Vsync => Box::new(Vsync::new(display, refresh.span())),
            PacerKind::CocosWin32 => Box::new(Cocos::new(Win32::new(
                SteadyTimer { first: start, resolution: self.timer_resolution },
                start,
            ))),
            PacerKind::CocosAndroid => Box::new(Cocos::new(Android::new(display, start))),
            PacerKind::CocosIos => Box::new(Cocos::new(Ios(display))),
        }
    }

    pub fn reach(self, interval: Interval) -> Reach {
        let (span, refreshes) = (interval.span(), self.refresh_hz / interval.hz());
        match self.kind {
            PacerKind::Precise => Reach { period: span, longest_gap: span, hz: interval.hz() },
            PacerKind::Vsync => {
                let longest_gap = Span::secs(1).scaled((refreshes - 1e-9).ceil() / self.refresh_hz);
                Reach { period: span, longest_gap, hz: self.refresh_hz / refreshes.round().max(1.0) }
            }
            _ => {
                // The first gap is left out, since a mark starts at 0.
                let ticks = self.solo(interval, Time::ZERO, MODELLED_TICKS + 1, |planned| planned);
                let period = (ticks[MODELLED_TICKS] - ticks[1]) / (MODELLED_TICKS as i64 - 1);
                let longest_gap =
                    ticks[1..].windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or_default();
                Reach { period, longest_gap, hz: (1e3 / period.as_secs()).round() / 1e3 }
            }
        }
    }

    /// When `count` ticks begin under this pacer alone. `wait` gets to a time, and says when it got there.
    pub fn solo(
        self,
        interval: Interval,
        start: Time,
        count: usize,
        mut wait: impl FnMut(Time) -> Time,
    ) -> Vec<Time> {
        let (mut pacer, mut schedule) = (self.build(start), Schedule::new(start, interval));
        let (mut ticks, mut frame, mut now) = (Vec::new(), Frame::default(), start);
        while ticks.len() < count {
            now = wait(pacer.next_frame(&schedule, now));
            let late = pacer.begin_frame(now, &schedule);
            schedule.slip(late);
            frame.begin(now);
            while ticks.len() < count && pacer.takes_tick(frame, &schedule) {
                frame.take_tick();
                ticks.push(now);
                schedule.advance(interval, 0);
            }
        }
        ticks
    }
}
