//! What the plots draw. It is filled by the code that makes the summary, from the same values.

use super::hitch::{Cause, Gap};
use super::series::Series;
use crate::event::{Condition, Thermal};
use crate::units::{PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// Of each kind of mark. The summary counts them all; the oldest only leave the plots.
const MARKS_KEPT: usize = 50_000;
const WORST_KEPT: usize = 8;
/// The achieved rate is a mean over this long, since a single gap on a display is all or nothing.
const RATE_WINDOW: Span = Span::millis(250);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    FrameInterval,
    Drift,
    RoundTrip,
    CommandRoundTrip,
    /// Percent above the nominal rate: drift control and catching up together.
    Requested,
    Achieved,
    /// The gaps between ticks that were hitches.
    Hitch,
}

#[derive(Clone, Copy, Debug)]
pub struct Hitch {
    /// When it ended, which is when `tick` began.
    pub time: Time,
    pub tick: Tick,
    pub gap: Gap,
    pub cause: Cause,
    pub waiting_for: Option<PeerId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Stall {
    pub from: Time,
    pub to: Time,
}

/// Something that is marked across all plots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Segment(usize),
    Pause { peer: PeerId },
    Resume { peer: PeerId },
    Left { peer: PeerId },
    Desync,
    Jam { peer: PeerId },
    Deadlock { peer: PeerId },
    Background { peer: PeerId },
    Display { peer: PeerId, hz: f64 },
    Heat { peer: PeerId, thermal: Thermal },
}

impl Mark {
    pub fn of_change(peer: PeerId, before: Condition, now: Condition) -> impl Iterator<Item = Self> {
        let marks = [
            (now.background && !before.background).then_some(Self::Background { peer }),
            now.refresh_hz
                .filter(|&hz| before.refresh_hz.is_some_and(|was| was != hz))
                .map(|hz| Self::Display { peer, hz }),
            now.thermal
                .filter(|&thermal| before.thermal.is_some_and(|was| was != thermal))
                .map(|thermal| Self::Heat { peer, thermal }),
        ];
        marks.into_iter().flatten()
    }
}

/// One peer's part of the plots.
#[derive(Default)]
pub struct Lane {
    lines: [Series; Line::Hitch as usize + 1],
    pub hitches: VecDeque<Hitch>,
    /// The longest first.
    pub worst: Vec<Hitch>,
    pub stalls: VecDeque<Stall>,
    /// Game time and real time since the achieved rate was last plotted.
    window: (Span, Span),
}

pub fn push_mark<T>(marks: &mut VecDeque<T>, mark: T) {
    if marks.len() == MARKS_KEPT {
        marks.pop_front();
    }
    marks.push_back(mark);
}

impl Lane {
    pub fn line(&self, line: Line) -> &Series {
        &self.lines[line as usize]
    }

    pub fn hitch_before(&self, tick: Tick) -> Option<Hitch> {
        self.hitches.binary_search_by_key(&tick, |hitch| hitch.tick).ok().map(|index| self.hitches[index])
    }

    pub(super) fn plot(&mut self, line: Line, time: Time, value: f64) {
        self.lines[line as usize].push(time.as_secs(), value);
    }

    pub(super) fn add_gap(&mut self, end: Time, interval: Span, length: Span) {
        let (game, real) = (self.window.0 + interval, self.window.1 + length);
        self.window = (game, real);
        if real >= RATE_WINDOW {
            self.window = Default::default();
            self.plot(Line::Achieved, end - real / 2, (game.as_secs() / real.as_secs() - 1.0) * 100.0);
        }
    }

    pub(super) fn add_stall(&mut self, stall: Stall) {
        push_mark(&mut self.stalls, stall);
    }

    pub(super) fn add_hitch(&mut self, hitch: Hitch) {
        self.plot(Line::Hitch, hitch.time, hitch.gap.length.as_ms());
        push_mark(&mut self.hitches, hitch);
        self.worst.insert(self.worst.partition_point(|worse| worse.gap.length >= hitch.gap.length), hitch);
        self.worst.truncate(WORST_KEPT);
    }

    pub(super) fn set_cause(&mut self, tick: Tick, cause: Cause) {
        let index = self.hitches.partition_point(|hitch| hitch.tick < tick);
        for hitch in
            self.hitches.get_mut(index).into_iter().chain(&mut self.worst).filter(|hitch| hitch.tick == tick)
        {
            hitch.cause = cause;
        }
    }
}
