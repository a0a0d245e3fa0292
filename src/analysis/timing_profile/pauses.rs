//! Finds the times at which a recorded game's loop stood still, because of a slow tick or a freeze.
//!
//! A game marks an arrival when its loop reads it. Whatever arrives during a pause is therefore marked late, and a model
//! that took those marks at face value would blame the network for what the device did.

use super::blocks::Blocks;
use super::{TICKS_KEPT, median};
use crate::model::event::{Event, Kind};
use crate::model::units::{MAX_PEERS, PeerId, Span, Tick, Time};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// The usual gap between frames is the median of this many of the latest gaps.
const GAPS_KEPT: usize = 9;

/// A gap between two frames that is more than a tick interval longer than usual, and was not a wait for commands.
pub struct Pause {
    /// From the start of the frame before the pause to the start of the frame after it.
    during: Range<Time>,
    /// The time by which the loop is taken to have read all that arrived during the pause.
    read_by: Time,
    /// How late the frame after the pause was, beyond what the recorded work of the ticks explains.
    pub late: Span,
}

impl Pause {
    /// When the frame after the pause would have begun, had it not been late.
    pub fn due(&self) -> Time {
        self.during.end - self.late
    }

    /// Whether `wait` covers most of this pause. The loop then blocked until commands came, and was not held up itself.
    fn is_explained_by(&self, wait: &Range<Time>) -> bool {
        let overlap = wait.end.min(self.during.end) - wait.start.max(self.during.start);
        overlap * 2 > self.during.end - self.during.start
    }
}

/// What is known about the latest frames of one peer's loop.
#[derive(Default)]
struct Loop {
    frame_began: Option<Time>,
    /// The latest gaps between frames, oldest first.
    gaps: VecDeque<Span>,
    /// The time spent in ticks since the latest frame began.
    work: Span,
    /// The periods that ended since the latest frame began, in which the loop may have been waiting for commands.
    waits: Vec<Range<Time>>,
    /// The latest long gap. A wait is recorded when it ends, so only the next tick settles whether this was a pause.
    unsettled: Option<Pause>,
    /// When the commands of each coming tick were complete.
    arrivals: BTreeMap<Tick, Time>,
    has_run_a_tick: bool,
    /// Whether the game has called the recorder's `stall` so far.
    marks_stalls: bool,
    /// Whether the game has called the recorder's `commands_arrived` so far.
    marks_arrivals: bool,
}

impl Loop {
    fn add_frame(&mut self, now: Time, interval: Span) {
        if let Some(previous) = self.frame_began.replace(now) {
            let gap = now - previous;
            // Before the first tick, a long frame is the game loading.
            if gap > interval
                && self.has_run_a_tick
                && let Some(usual) = median(self.gaps.iter().copied()).filter(|&usual| gap > usual + interval)
            {
                let late = (gap - usual.max(self.work)).max(Span::ZERO);
                let pause = Pause { during: previous..now, read_by: now + interval / 2, late };
                if !self.waits.iter().any(|wait| pause.is_explained_by(wait)) {
                    self.unsettled = Some(pause);
                }
            }
            if self.gaps.len() == GAPS_KEPT {
                self.gaps.pop_front();
            }
            self.gaps.push_back(gap);
        }
        self.work = Span::ZERO;
        self.waits.clear();
    }

    fn add_wait(&mut self, wait: Range<Time>) {
        self.unsettled.take_if(|pause| pause.is_explained_by(&wait));
        if self.waits.len() < TICKS_KEPT {
            self.waits.push(wait);
        }
    }

    fn add_arrival(&mut self, tick: Tick, now: Time) {
        self.marks_arrivals = true;
        self.arrivals.insert(tick, now);
        if self.arrivals.len() > TICKS_KEPT {
            self.arrivals.pop_first();
        }
    }

    /// Takes the start of a tick, and returns the pause before it if there was one.
    fn add_tick(&mut self, tick: Tick, work: Span) -> Option<Pause> {
        self.has_run_a_tick = true;
        self.work += work;
        // A game that marks no stalls may have been waiting at any time before this tick's commands arrived.
        if let Some(arrived) = self.arrivals.remove(&tick).filter(|_| !self.marks_stalls) {
            self.add_wait(Time::ZERO..arrived);
        }
        // With neither kind of mark, a pause cannot be told from a wait.
        self.unsettled.take().filter(|_| self.marks_stalls || self.marks_arrivals)
    }
}

/// Collects a sample of the pauses of every peer of a game that records its own loop.
pub struct Pauses {
    loops: [Loop; MAX_PEERS],
    /// For each peer, the pauses that began in each block of time.
    blocks: Blocks<[Vec<Pause>; MAX_PEERS]>,
}

impl Pauses {
    /// Starts collecting, keeping a sample of about `keep` of the run's time.
    pub fn new(keep: Span) -> Self {
        Self { loops: Default::default(), blocks: Blocks::keeping(keep) }
    }

    /// Takes an event whose time on the common clock is `common`. Returns the pause of the event's peer that this event
    /// has confirmed, if there is one.
    pub fn add(&mut self, event: &Event, common: Time, interval: Span) -> Option<&Pause> {
        let of_peer = &mut self.loops[event.peer];
        match event.kind {
            Kind::Frame { .. } => of_peer.add_frame(common, interval),
            Kind::CommandsArrived { tick, .. } => of_peer.add_arrival(tick, common),
            Kind::RanAgain { work_ns, .. } => of_peer.work += work_ns,
            Kind::Stall { stall_ns, .. } => {
                of_peer.marks_stalls = true;
                of_peer.add_wait(common..common + stall_ns);
            }
            Kind::Tick { tick, work_ns, .. } => {
                let pause = of_peer.add_tick(tick, work_ns)?;
                let pauses = &mut self.blocks.at(pause.during.start)?[event.peer];
                pauses.push(pause);
                return pauses.last();
            }
            _ => {}
        }
        None
    }

    /// Returns the pauses of `peer`.
    pub fn of(&self, peer: PeerId) -> PausesOfPeer<'_> {
        PausesOfPeer(self.blocks.in_order().into_iter().flat_map(|(_, block)| &block[peer]).collect())
    }
}

/// The pauses of one peer, in order of time.
pub struct PausesOfPeer<'a>(Vec<&'a Pause>);

impl PausesOfPeer<'_> {
    /// The first pause whose arrivals had not all been read by `time`.
    fn first_after(&self, time: Time) -> Option<&Pause> {
        self.0.get(self.0.partition_point(|pause| pause.read_by < time)).copied()
    }

    /// Whether the peer paused at any time in `period`.
    pub fn overlap(&self, period: Range<Time>) -> bool {
        self.first_after(period.start).is_some_and(|pause| pause.during.start < period.end)
    }

    /// Estimates how long something took to reach this peer, given when it was `sent` and when its arrival was `marked`.
    ///
    /// An arrival that was marked just after a pause may have come at any time during that pause. It is taken to have
    /// needed the `usual` time, or the time until the pause began if that is longer.
    pub fn transit(&self, sent: Time, marked: Time, usual: Span) -> Span {
        match self.first_after(marked).filter(|pause| pause.during.start < marked) {
            Some(pause) => (marked - sent).min(usual.max(pause.during.start - sent)),
            None => marked - sent,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Span = Span::millis(30);

    fn at(ms: i64) -> Time {
        Time::after_start(Span::millis(ms))
    }

    /// A loop that has run a tick in each frame up to 270 ms, and has the commands for tick 10.
    fn steady_loop() -> Loop {
        let mut game = Loop::default();
        for tick in 0..10 {
            let now = at(30 * tick as i64);
            game.add_frame(now, INTERVAL);
            game.add_arrival(Tick(tick + 1), now);
            assert!(game.add_tick(Tick(tick), Span::ZERO).is_none());
        }
        game
    }

    #[test]
    fn a_freeze_is_a_late_frame_and_a_slow_tick_is_not() {
        for (work_ms, late_ms) in [(0, 370), (400, 0)] {
            let mut game = steady_loop();
            game.work = Span::millis(work_ms);
            game.add_frame(at(670), INTERVAL);
            assert_eq!(game.add_tick(Tick(10), Span::ZERO).unwrap().late, Span::millis(late_ms));
        }
    }

    #[test]
    fn a_loop_that_blocks_until_commands_arrive_has_not_paused() {
        for (marks_stalls, blocks_inside_the_frame) in
            [(false, false), (false, true), (true, false), (true, true)]
        {
            let mut game = Loop { marks_stalls, ..steady_loop() };
            game.add_arrival(Tick(10), at(669));
            if !blocks_inside_the_frame {
                game.add_frame(at(670), INTERVAL);
            }
            if marks_stalls {
                game.add_wait(at(300)..at(670));
            }
            assert!(game.add_tick(Tick(10), Span::ZERO).is_none());
            game.add_frame(at(671), INTERVAL);
            assert!(game.add_tick(Tick(11), Span::ZERO).is_none());
        }
    }

    #[test]
    fn only_the_time_within_a_pause_is_taken_off_a_transit() {
        let pause = Pause { during: at(1_000)..at(1_400), read_by: at(1_415), late: Span::ZERO };
        let pauses = PausesOfPeer(vec![&pause]);
        let transit = |sent, marked| pauses.transit(at(sent), at(marked), Span::millis(50)).as_ms();
        assert_eq!([transit(700, 1_000), transit(1_300, 1_500)], [300.0, 200.0], "before and after it");
        assert_eq!([transit(990, 1_400), transit(1_380, 1_400)], [50.0, 20.0]);
        assert_eq!(transit(800, 1_400), 200.0, "it was late before the pause began");
    }
}
