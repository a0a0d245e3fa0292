//! The parts of a peer that every protocol's loop works with: the game, the pacer, and the record.

use super::bot::Bot;
use super::history::History;
use crate::event::{Bytes, Hash, Kind, Log};
use crate::game::Rules;
use crate::pacer::{Frame, Pacer, Schedule};
use crate::units::{Interval, PeerId, Span, Tick, Time};

pub struct Machine<G> {
    pub game: G,
    pub pacer: Box<dyn Pacer>,
    pub schedule: Schedule,
    pub history: History,
    pub bot: Bot,
    pub log: Log,
    pub start: Time,
    pub work: Span,
    pub check_work: Span,
    /// The next tick to run.
    pub tick: Tick,
    pub frame: Frame,
    /// When the frame before the current one ended.
    pub idle_since: Time,
    /// The thread is busy or frozen until then.
    pub free_at: Time,
}

/// A command that is about to run. Only its issuer knows `issued_at`.
pub struct Due<'a> {
    pub issuer: PeerId,
    pub number: u64,
    pub issued_tick: Tick,
    pub issued_at: Option<Time>,
    pub bytes: &'a [u8],
}

impl<G: Rules> Machine<G> {
    /// Returns how far the schedule has to move for a frame this late.
    pub fn begin_frame(&mut self, now: Time, planned: Time) -> Span {
        self.frame.begin(self.pacer.stamp(now, planned));
        self.log.push_back((now, Kind::Frame { late_ns: now - planned }));
        self.pacer.begin_frame(self.frame.began, &self.schedule)
    }

    /// The frame's work ends at `free_at`. Returns when the next begins.
    pub fn end_frame(&mut self, free_at: Time) -> Time {
        self.idle_since = free_at;
        self.pacer.next_frame(&self.schedule, free_at)
    }

    /// The next command that the loop has seen by `now`, with the instant of its issue.
    pub fn poll_input(&mut self, now: Time) -> Option<(Time, Bytes)> {
        self.bot.poll(
            now,
            if self.pacer.polls_input_after_frames() { self.idle_since } else { now },
            self.tick,
            &self.game,
        )
    }

    pub fn run_command(&mut self, now: Time, Due { issuer, number, issued_tick, issued_at, bytes }: Due<'_>) {
        self.game.command(issuer, bytes);
        let (tick, data, latency_ns) = (self.tick, bytes.into(), issued_at.map(|at| now - at));
        self.log.push_back((now, Kind::Command { issuer, number, issued_tick, tick, data, latency_ns }));
    }

    /// Steps the game, for a tick that began at `now`. Returns the state's hash and what the tick cost.
    pub fn step(
        &mut self,
        now: Time,
        interval: Interval,
        is_check: bool,
        clock: &dyn Fn() -> Time,
    ) -> (Hash, Span) {
        self.game.step(self.tick, interval);
        let hash = self.history.record(&self.game);
        let work = self.work + if is_check { self.check_work } else { Span::ZERO } + (clock() - now);
        self.tick += 1;
        self.free_at = now + work;
        (hash, work)
    }
}
