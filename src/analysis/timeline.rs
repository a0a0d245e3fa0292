//! The data that the plots draw. It is filled from the same measurements as the summary, so the two agree.

use super::hitch::{Cause, Gap};
use super::metrics::{Line, Quantity};
use super::series::Series;
use super::tracks::{Awaited, Wait};
use crate::model::event::{Condition, Thermal};
use crate::model::settings::Named;
use crate::model::units::{PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// The most items that each list of marks, hitches or stalls keeps. Older ones leave the plots, but the summary still
/// counts them.
const MARKS_KEPT: usize = 50_000;
/// The most ticks of one peer whose times are kept, which is more than an hour at 60 Hz.
const TICKS_KEPT: usize = 1 << 18;
/// The time over which the achieved tick rate is averaged. When a display paces the ticks, a single gap between them is
/// a whole number of refreshes, and so says little about the rate.
const RATE_WINDOW: Span = Span::millis(250);

/// One hitch, with the details that the plots show.
#[derive(Clone, Copy, Debug)]
pub struct Hitch {
    /// When the hitch ended, which is when `tick` began.
    pub time: Time,
    pub tick: Tick,
    pub gap: Gap,
    pub cause: Cause,
    /// What was waited for, if the gap included a stall.
    pub wait: Option<Delivery>,
}

/// The journey of the message that a stalled peer waited for. The times are on the common clock.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    pub from: PeerId,
    pub awaited: Awaited,
    /// When the message was first sent. `None` until the sender's events have shown that.
    pub sent: Option<Time>,
    /// When it was needed, which is when the stall began.
    pub due: Time,
    pub arrived: Time,
}

impl Delivery {
    pub(super) fn of(wait: Wait) -> Self {
        Self {
            from: wait.other,
            awaited: wait.awaited,
            sent: None,
            due: wait.began,
            arrived: wait.began + wait.stall,
        }
    }

    /// How long the message took, including any repeats.
    pub fn took(&self) -> Option<Span> {
        self.sent.map(|sent| self.arrived - sent)
    }
}

/// A period, on the common clock, in which a peer waited for another.
#[derive(Clone, Copy, Debug)]
pub struct Stall {
    pub from: Time,
    pub to: Time,
}

/// A moment that is marked across all plots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// The segment with this index began.
    Segment(usize),
    /// `peer` paused, because it had stopped hearing from another peer.
    Pause {
        peer: PeerId,
    },
    Resume {
        peer: PeerId,
    },
    /// The others began to play on without `peer`.
    Left {
        peer: PeerId,
    },
    /// `peer` was started again, and took its seat back.
    Rejoined {
        peer: PeerId,
    },
    /// The game on `peer` marked this moment. `index` is the place of the mark among that peer's.
    Note {
        peer: PeerId,
        index: usize,
    },
    Desync,
    Jam {
        peer: PeerId,
    },
    Deadlock {
        peer: PeerId,
    },
    /// A phone's app went into the background.
    Background {
        peer: PeerId,
    },
    /// A phone's display changed its refresh rate to `hz`.
    Display {
        peer: PeerId,
        hz: f64,
    },
    /// A phone's thermal state changed.
    Heat {
        peer: PeerId,
        thermal: Thermal,
    },
}

impl Mark {
    /// Returns a mark for each change between two successive reports of a phone's state, `before` and `now`: going into
    /// the background, a new refresh rate, or a new thermal state.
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

/// One peer's data for the plots.
#[derive(Default)]
pub struct PeerPlots {
    /// One series for each metric. It stays empty unless a chart draws that metric.
    metrics: [Series; Quantity::ALL.len()],
    /// The values of [`Line::FastForward`].
    fast_forwards: Series,
    /// The values of [`Line::ToHost`].
    to_host: Series,
    /// The values of [`Line::Requested`].
    requested: Series,
    /// The values of [`Line::Achieved`].
    achieved: Series,
    /// The values of [`Line::Hitch`].
    hitch_gaps: Series,
    /// The most recent hitches, in order of tick.
    pub hitches: VecDeque<Hitch>,
    /// Whether so many hitches came that the oldest are no longer in `hitches`.
    pub has_dropped_hitches: bool,
    /// When each of the most recent ticks began.
    ticks: VecDeque<(Time, Tick)>,
    pub stalls: VecDeque<Stall>,
    /// The gaps since the achieved rate was last plotted.
    window: RateWindow,
}

/// The game time and the real time that have passed since the achieved tick rate was last plotted. Their ratio gives
/// its next value.
#[derive(Default)]
struct RateWindow {
    game: Span,
    real: Span,
}

/// Appends to a list of marks, hitches or stalls, and drops the oldest item if the list is full.
pub fn push_mark<T>(marks: &mut VecDeque<T>, mark: T) {
    if marks.len() == MARKS_KEPT {
        marks.pop_front();
    }
    marks.push_back(mark);
}

impl PeerPlots {
    pub fn line(&self, line: Line) -> &Series {
        match line {
            Line::Of(quantity) => &self.metrics[quantity as usize],
            Line::Requested => &self.requested,
            Line::FastForward => &self.fast_forwards,
            Line::ToHost => &self.to_host,
            Line::Achieved => &self.achieved,
            Line::Hitch => &self.hitch_gaps,
        }
    }

    pub(super) fn plot(&mut self, line: Line, time: Time, value: f64) {
        let series = match line {
            Line::Of(quantity) => &mut self.metrics[quantity as usize],
            Line::Requested => &mut self.requested,
            Line::FastForward => &mut self.fast_forwards,
            Line::ToHost => &mut self.to_host,
            Line::Achieved => &mut self.achieved,
            Line::Hitch => &mut self.hitch_gaps,
        };
        series.push(time.as_secs(), value);
    }

    /// Adds one gap between ticks to the average that gives the achieved tick rate, and plots that rate once the gaps
    /// cover [`RATE_WINDOW`]. The gap ended at `end`, was meant to last `interval`, and really lasted `length`.
    pub(super) fn add_gap(&mut self, end: Time, interval: Span, length: Span) {
        self.window.game += interval;
        self.window.real += length;
        if self.window.real >= RATE_WINDOW {
            let RateWindow { game, real } = std::mem::take(&mut self.window);
            self.plot(Line::Achieved, end - real / 2, (game.as_secs() / real.as_secs() - 1.0) * 100.0);
        }
    }

    pub(super) fn add_stall(&mut self, stall: Stall) {
        push_mark(&mut self.stalls, stall);
    }

    pub(super) fn add_hitch(&mut self, hitch: Hitch) {
        self.plot(Line::Hitch, hitch.time, hitch.gap.length.as_ms());
        self.has_dropped_hitches |= self.hitches.len() == MARKS_KEPT;
        push_mark(&mut self.hitches, hitch);
    }

    pub(super) fn add_tick(&mut self, time: Time, tick: Tick) {
        if self.ticks.len() == TICKS_KEPT {
            self.ticks.pop_front();
        }
        self.ticks.push_back((time, tick));
    }

    /// The latest tick that had begun at `time`, if it is still kept.
    pub fn tick_at(&self, time: Time) -> Option<Tick> {
        let index = self.ticks.partition_point(|&(began, _)| began <= time).checked_sub(1)?;
        Some(self.ticks[index].1)
    }

    /// The hitch that ended when `tick` began, for adding what other peers' events have shown about it.
    pub(super) fn hitch_before_mut(&mut self, tick: Tick) -> Option<&mut Hitch> {
        let index = self.hitches.binary_search_by_key(&tick, |hitch| hitch.tick).ok()?;
        self.hitches.get_mut(index)
    }
}
