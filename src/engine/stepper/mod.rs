//! The parts of a peer that every protocol's main loop works with: the game, the pacer and the event log.

mod bot;
mod history;
mod setup;

pub use bot::{Bot, BotSettings};
pub use history::History;
pub use setup::{PlannedAction, Setup};

use crate::engine::pacer::{Frame, Pacer, Schedule};
use crate::game::Rules;
use crate::model::event::{Bytes, Hash, Kind, Log};
use crate::model::settings::Change;
use crate::model::units::{Interval, PeerId, Span, Tick, Time};

/// The protocol-independent state of a peer. A protocol's main loop uses it to begin frames and run ticks.
pub struct Stepper<G> {
    pub game: G,
    pub pacer: Box<dyn Pacer>,
    pub schedule: Schedule,
    pub history: History,
    pub bot: Bot,
    /// Recorded events that have yet to be collected with `Peer::poll_event`.
    pub log: Log,
    /// The time of this peer's first frame.
    pub start: Time,
    /// Simulated work that is added to the real cost of every tick.
    pub work: Span,
    /// Further simulated work that is added to each tick on which states are compared.
    pub check_work: Span,
    /// The next tick to run.
    pub tick: Tick,
    /// The index of the current segment of the run. Each change of settings begins a new one.
    pub segment: usize,
    /// The size of the largest datagram in the current segment, for a transport that splits packets itself.
    pub datagram_bytes: u32,
    /// The frame in progress, or the most recent frame.
    pub frame: Frame,
    /// When the most recently finished frame ended.
    pub idle_since: Time,
    /// The time until which the peer's thread is busy or frozen.
    pub free_at: Time,
}

/// A command that is about to run.
pub struct Due<'a> {
    pub issuer: PeerId,
    /// The command's position among its issuer's commands, from 0.
    pub number: u64,
    pub issued_tick: Tick,
    /// When the command was issued. `None` on every peer but its issuer.
    pub issued_at: Option<Time>,
    pub bytes: &'a [u8],
}

impl<G: Rules> Stepper<G> {
    /// Begins a frame at `now`, and records how much later that is than its `planned` time. Returns how long the coming
    /// ticks have to be postponed, which is zero unless the frame is too late to catch up at once.
    pub fn begin_frame(&mut self, now: Time, planned: Time) -> Span {
        self.frame.begin(self.pacer.stamp(now, planned));
        self.log.push_back((now, Kind::Frame { late_ns: now - planned }));
        self.pacer.begin_frame(self.frame.began, &self.schedule)
    }

    /// Ends the current frame, whose work lasts until `free_at`. Returns when the next frame begins.
    pub fn end_frame(&mut self, free_at: Time) -> Time {
        self.idle_since = free_at;
        self.pacer.next_frame(&self.schedule, free_at)
    }

    /// Takes this peer's next new command, from the player or the bot, with its time of issue. Returns `None` if no
    /// more had been issued when input was last read, which for most pacers is `now`.
    pub fn poll_input(&mut self, now: Time) -> Option<(Time, Bytes)> {
        let polled = if self.pacer.polls_input_after_frames() { self.idle_since } else { now };
        self.bot.poll(now, polled, self.tick, &self.game)
    }

    /// Applies a command to the game on the current tick, and records it.
    pub fn run_command(&mut self, now: Time, Due { issuer, number, issued_tick, issued_at, bytes }: Due<'_>) {
        self.game.command(issuer, bytes);
        let tick = self.tick;
        let data = bytes.into();
        let latency_ns = issued_at.map(|at| now - at);
        self.log.push_back((now, Kind::Command { issuer, number, issued_tick, tick, data, latency_ns }));
    }

    /// Records that `changes` take effect from the next tick, which begins a new segment of the run.
    pub fn begin_segment(&mut self, now: Time, changes: Vec<Change>) {
        let latest_size = changes.iter().rev().find_map(|change| change.datagram_bytes);
        self.datagram_bytes = latest_size.unwrap_or(self.datagram_bytes);
        self.log.push_back((now, Kind::Settings { from_tick: self.tick, changes }));
        self.segment += 1;
    }

    /// Steps the game by one tick, which began at `now`. Returns the new state's hash and the tick's cost, both real
    /// and simulated work included.
    pub fn step(
        &mut self,
        now: Time,
        interval: Interval,
        is_check: bool,
        clock: &dyn Fn() -> Time,
    ) -> (Hash, Span) {
        self.game.step(self.tick, interval);
        let hash = self.history.record(&self.game);
        let check_work = if is_check { self.check_work } else { Span::ZERO };
        let work = self.work + check_work + (clock() - now);
        self.tick += 1;
        self.free_at = now + work;
        (hash, work)
    }
}
