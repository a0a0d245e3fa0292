//! The recorder, which writes or streams a capture of a game that keeps its own loop and netcode.
//!
//! The game's calls put `mark`s in a queue. The `writer` thread turns them into events for the `outputs`, and the
//! `streamer` thread sends those to a listener.

mod backlog;
mod engine;
mod error;
mod link;
mod mark;
mod netcode;
#[cfg(all(test, feature = "cli"))]
mod netcode_tests;
mod outputs;
#[cfg(all(test, feature = "cli"))]
mod packet_tests;
mod recording;
mod rollback;
#[cfg(all(test, feature = "cli"))]
mod rollback_tests;
#[cfg(all(test, feature = "cli"))]
mod server_paced_tests;
mod settings;
mod start;
mod streamer;
#[cfg(all(test, feature = "cli"))]
pub mod tests;
mod writer;

pub use engine::EngineRecorder;
pub use error::{RecorderError, RecorderErrorKind};
pub use mark::Refusal;
pub use recording::Recording;
pub use settings::NewSettings;
pub use streamer::is_timeout;

use crate::engine::pacer::as_adjust_ppm;
use crate::game::Value;
use crate::model::settings::MAX_SEGMENTS;
use crate::model::units::{MAX_PEERS, PeerId, Span, Tick, Time};
use mark::{Mark, Queue};
use std::fmt;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Duration;
use streamer::Stream;

/// The longest command that can be recorded.
pub const MAX_COMMAND_BYTES: usize = 1 << 16;
/// The longest text of a mark.
const MAX_NOTE_BYTES: usize = 1_000;
/// How many of this player's latest commands have their time of issue kept, to measure their latency and round trip.
const COMMANDS_KEPT: usize = 4_096;
/// The first tick number that is refused as out of range.
const MAX_TICK: Tick = Tick(1 << 52);
/// The longest duration that a call accepts. More than a year means a wrong unit, or a negative number cast to
/// unsigned.
const MAX_SPAN: Duration = Duration::from_nanos(Span::YEAR.0 as u64);

/// The latest tick that the game has begun.
#[derive(Clone, Copy)]
enum LatestTick {
    None,
    Open { tick: Tick, began: Time },
    Ended(Tick),
}

/// A stall that has not ended yet.
#[derive(Clone, Copy)]
struct Stall {
    since: Time,
    waiting_for: PeerId,
}

/// When this player issued one of its commands.
#[derive(Clone, Copy)]
struct IssuedCommand {
    number: u64,
    time: Time,
}

/// Records the timing of your own game loop to a capture file, which the `stepgauge` program can analyse, or
/// [streams](Self::stream) it to `stepgauge listen`.
///
/// A background thread writes the file, so between [`start`](Self::start) and [`finish`](Self::finish) no call that
/// records blocks or allocates. Only [`begin_tick`](Self::begin_tick) is required; each other call adds figures to the
/// report.
///
/// A call with an invalid value, or in the wrong order, is left out and recording goes on. The capture counts such
/// calls, and [`last_wrong_call`](Self::last_wrong_call) says what was wrong. A call that finds the queue to the
/// background thread full is counted as a dropped event.
///
/// # Examples
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("host.jsonl.gz");
/// use stepgauge::{Recorder, Recording};
///
/// let mut recorder = Recorder::start(path, &Recording::new("tanks", "1", 0, 2, 60.0, 3))?;
/// for tick in 0..3 {
///     recorder.frame();
///     recorder.begin_tick(tick);
///     recorder.field("tanks[0].x", 0.5_f32);
///     recorder.end_tick(None);
/// }
/// recorder.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Recorder {
    /// Reads the clock, whose zero is the start of the recording.
    now: Box<dyn Fn() -> Time + Send>,
    /// The queue to the writer thread, or `None` once the recording has ended.
    queue: Option<Queue>,
    writer: Option<JoinHandle<Result<(), RecorderError>>>,
    /// The stream to a listener, if the recorder has a link.
    stream: Option<Stream>,
    /// How many changes of settings the game has applied.
    changes: usize,
    /// For each other player, the number of the last packet that was sent to it.
    last_packet: [Option<u64>; MAX_PEERS],
    me: PeerId,
    players: usize,
    tick: LatestTick,
    /// The first tick that has never run to its end. Any earlier tick that begins is being run again.
    first_new_tick: Tick,
    stall: Option<Stall>,
    /// The change of rate that the game's drift control last asked for, in parts per million.
    adjust_ppm: i32,
    /// This player's latest commands, indexed by command number modulo `COMMANDS_KEPT`.
    issued: Box<[Option<IssuedCommand>]>,
    /// When the latest call was made. Calls of `field` do not read the clock, and do not count.
    last_call: Time,
    /// The name of the public method that is running, for the report of a wrong call.
    call: &'static str,
    wrong_calls: u64,
    /// The name of the last wrong call, and what was wrong with it.
    last_wrong_call: Option<(&'static str, &'static str)>,
    /// Why the latest call was not recorded, or `None` if it was. The C interface turns this into a status code.
    pub(crate) refusal: Option<Refusal>,
}

impl Recorder {
    /// Returns the time since [`start`](Self::start). Player 0 sends this to the other players, who pass it to
    /// [`host_clock`](Self::host_clock).
    pub fn now(&self) -> Duration {
        (self.now)().since_start().to_duration()
    }

    /// Notes that the public method named `call` has begun, and returns the current time, which never goes backwards.
    fn begin_call(&mut self, call: &'static str) -> Time {
        self.call = call;
        self.refusal = None;
        self.last_call = (self.now)().max(self.last_call);
        self.last_call
    }

    /// Queues `mark`, the data of one recorder call, for the writer thread. If `mark` is an error or is too long,
    /// records in its place that the call was invalid.
    fn record(&mut self, time: Time, mark: Result<Mark<'_>, Refusal>) {
        let Some(queue) = &mut self.queue else { return };
        let Err(refusal) = mark.and_then(|mark| queue.put(time, mark)) else { return };
        self.refusal = Some(refusal);
        let problem = match refusal {
            Refusal::Full => return,
            Refusal::TooLong => "a field or a command is too long",
            Refusal::Wrong(problem) => problem,
        };
        self.wrong_calls += 1;
        self.last_wrong_call = Some((self.call, problem));
        // If the queue is full, this is counted as a dropped event like any other.
        let _ = queue.put(time, Mark::WrongCall { call: self.call, problem });
    }

    /// Counts a wrong call whose arguments the C interface could not convert.
    #[cfg(feature = "ffi")]
    pub(crate) fn refuse(&mut self, call: &'static str, problem: &'static str) {
        let now = self.begin_call(call);
        self.record(now, Err(Refusal::Wrong(problem)));
    }

    /// Returns how many calls have been left out of the capture because of an invalid value or a wrong order.
    pub fn wrong_calls(&self) -> u64 {
        self.wrong_calls
    }

    /// Describes the most recent wrong call, as in `end_tick: no tick has begun`. Returns `None` if there has been
    /// none.
    pub fn last_wrong_call(&self) -> Option<String> {
        self.last_wrong_call.map(|(call, problem)| format!("{call}: {problem}"))
    }

    /// Returns the lowest tick that may begin next.
    fn next_tick(&self) -> Tick {
        match self.tick {
            LatestTick::None => Tick::ZERO,
            LatestTick::Open { tick, .. } | LatestTick::Ended(tick) => tick + 1,
        }
    }

    /// Checks that `player` is in the match and is not the player on this device.
    fn other_player(&self, player: usize) -> Result<PeerId, Refusal> {
        if player < self.players && player != self.me.0 {
            Ok(PeerId(player))
        } else {
            Err(Refusal::Wrong("that is no other player"))
        }
    }

    /// Returns the time since this player issued its command `number`, if that command is still remembered.
    fn since_issue(&self, number: u64, now: Time) -> Option<Span> {
        self.issued[number as usize % COMMANDS_KEPT]
            .filter(|issue| issue.number == number)
            .map(|issue| now - issue.time)
    }

    /// Records the tick that has begun and not ended, and returns whether there was one. `ended` is when the tick
    /// ended. It is `None` if the game did not call `end_tick`, so that the tick's duration is unknown.
    fn close_tick(&mut self, hash: Option<u64>, ended: Option<Time>) -> bool {
        let LatestTick::Open { tick, began } = self.tick else { return false };
        self.tick = LatestTick::Ended(tick);
        let work = ended.map_or(Span::ZERO, |ended| ended - began);
        let is_repeated = tick < self.first_new_tick;
        self.first_new_tick = self.first_new_tick.max(tick + 1);
        self.record(began, Ok(Mark::Tick { tick, hash, work, adjust_ppm: self.adjust_ppm, is_repeated }));
        true
    }

    /// Records the current stall, if there is one, as a wait for `tick` that ended at `now`.
    fn close_stall(&mut self, now: Time, tick: Tick) {
        if let Some(Stall { since, waiting_for }) = self.stall.take() {
            self.record(since, Ok(Mark::Stall { tick, waiting_for, span: now - since }));
        }
    }

    /// Records the start of a frame: one wake-up of your loop, which may run any number of ticks.
    pub fn frame(&mut self) {
        let now = self.begin_call("frame");
        self.close_tick(None, None);
        self.record(now, Ok(Mark::Frame));
    }

    /// Records that a tick is due but cannot run, because the commands of player `waiting_for` have not arrived. The
    /// stall lasts until the next [`begin_tick`](Self::begin_tick).
    pub fn stall(&mut self, waiting_for: usize) {
        let now = self.begin_call("stall");
        match self.other_player(waiting_for) {
            Ok(other) => {
                let since = self.stall.map_or(now, |stall| stall.since);
                self.stall = Some(Stall { since, waiting_for: other });
            }
            Err(refusal) => self.record(now, Err(refusal)),
        }
    }

    /// Records the start of a tick. Tick numbers must be the same on every device. They must increase, except after
    /// a [`rollback`](Self::rollback).
    pub fn begin_tick(&mut self, tick: u64) {
        let now = self.begin_call("begin_tick");
        let tick = Tick(tick);
        self.close_tick(None, None);
        if !(self.next_tick()..MAX_TICK).contains(&tick) {
            return self
                .record(now, Err(Refusal::Wrong("ticks only go up; start a new recorder for a new match")));
        }
        if tick >= self.first_new_tick {
            self.close_stall(now, tick);
            self.announce_tick(tick);
        }
        self.tick = LatestTick::Open { tick, began: now };
    }

    /// Lets the listener know that `tick` has begun, so that it can choose a later one for a change of settings.
    fn announce_tick(&self, tick: Tick) {
        if let Some(stream) = &self.stream {
            stream.shared.next_tick.store(tick.0 + 1, Ordering::Relaxed);
        }
    }

    /// Returns the tick that has begun and has not ended.
    fn open_tick(&self) -> Result<Tick, Refusal> {
        match self.tick {
            LatestTick::Open { tick, .. } => Ok(tick),
            LatestTick::None | LatestTick::Ended(_) => Err(Refusal::Wrong("no tick has begun")),
        }
    }

    /// Records one named value of the game state after the current tick, so that a desync report can say which fields
    /// differ.
    ///
    /// Call this between [`begin_tick`](Self::begin_tick) and [`end_tick`](Self::end_tick), and list the same fields on
    /// every device.
    pub fn field<'a>(&mut self, name: &str, value: impl Into<Value<'a>>) {
        self.call = "field";
        self.refusal = None;
        self.record(self.last_call, self.open_tick().map(|_| Mark::Field(name, value.into())));
    }

    /// Records the end of the current tick, with the hash of the game state after it. If `hash` is `None`, the tick's
    /// [fields](Self::field) are hashed instead, if there were any.
    pub fn end_tick(&mut self, hash: Option<u64>) {
        let now = self.begin_call("end_tick");
        if !self.close_tick(hash, Some(now)) {
            self.record(now, Err(Refusal::Wrong("no tick has begun")));
        }
    }

    /// Records that this player has issued and sent a command that should run on `target_tick`. `number` is your own
    /// identifier for the command, such as a counter, and later calls refer to the command by it.
    pub fn command_issued(&mut self, number: u64, target_tick: u64) {
        let now = self.begin_call("command_issued");
        self.issued[number as usize % COMMANDS_KEPT] = Some(IssuedCommand { number, time: now });
        let tick = self.open_tick().unwrap_or(self.next_tick());
        self.record(
            now,
            checked_tick(target_tick).map(|target_tick| Mark::Issued { number, tick, target_tick }),
        );
    }

    /// Records that this player has heard that every other player has received its command `number`.
    pub fn command_delivered(&mut self, number: u64) {
        let now = self.begin_call("command_delivered");
        let round_trip =
            self.since_issue(number, now).ok_or(Refusal::Wrong("that command was not issued lately"));
        self.record(now, round_trip.map(|round_trip| Mark::Delivered { number, round_trip }));
    }

    /// Records that the command `number` of `player`, issued on `issued_tick`, runs in the current tick.
    ///
    /// Call this for every player's commands, between [`begin_tick`](Self::begin_tick) and
    /// [`end_tick`](Self::end_tick). Only `stepgauge replay` needs the command's `bytes`, of which there may be at most
    /// 65,536.
    pub fn command_ran(&mut self, player: usize, number: u64, issued_tick: u64, bytes: &[u8]) {
        let now = self.begin_call("command_ran");
        let latency = self
            .since_issue(number, now)
            .filter(|_| player == self.me.0 && self.next_tick() > self.first_new_tick);
        let mark = || {
            let issuer = if player == self.me.0 { self.me } else { self.other_player(player)? };
            if bytes.len() > MAX_COMMAND_BYTES {
                return Err(Refusal::TooLong);
            }
            Ok(Mark::Command {
                issuer,
                number,
                issued_tick: checked_tick(issued_tick)?,
                tick: self.open_tick()?,
                bytes,
                latency,
            })
        };
        self.record(now, mark());
    }

    /// Records a round trip to the player `other`: a packet's time there and back, less the time that the player held
    /// its answer.
    pub fn round_trip(&mut self, other: usize, time: Duration) {
        let now = self.begin_call("round_trip");
        self.record(
            now,
            self.other_player(other)
                .and_then(|other| Ok(Mark::RoundTrip { other, span: checked_span(time)? })),
        );
    }

    /// Records a reading of player 0's clock, as soon as it arrives in an answer from that player.
    ///
    /// `host_now` is what [`now`](Self::now) returned on player 0, and `round_trip` is the time since this player
    /// asked. A few readings a second let `stepgauge merge` put all players on one clock, with a known bound on its
    /// error.
    pub fn host_clock(&mut self, host_now: Duration, round_trip: Duration) {
        let now = self.begin_call("host_clock");
        let times = self.other_player(0).and_then(|_| {
            Ok((Time::after_start(checked_span(host_now)?), checked_span(round_trip)?.max(Span(2))))
        });
        // Player 0 is assumed to have read its clock halfway through the round trip.
        let middle = times.map_or(now, |(_, round_trip)| now - round_trip / 2);
        self.record(middle, times.map(|(host, round_trip)| Mark::HostClock { host, round_trip }));
    }

    /// Records the speed that your drift control asks for from now on: 1 is nominal, and 0.97 is 3% slow. `rate` must
    /// be from 0.001 to 1,000.
    pub fn adjust(&mut self, rate: f64) {
        let now = self.begin_call("adjust");
        if (0.001..=1_000.0).contains(&rate) {
            self.adjust_ppm = as_adjust_ppm(rate);
        } else {
            self.record(now, Err(Refusal::Wrong("a rate is from 0.001 to 1000")));
        }
    }

    /// Marks this moment with `text`, of at most 1,000 bytes. The plots and the summary show the mark.
    pub fn mark(&mut self, text: &str) {
        let now = self.begin_call("mark");
        let fits = text.len() <= MAX_NOTE_BYTES;
        self.record(
            now,
            fits.then_some(Mark::Note(text)).ok_or(Refusal::Wrong("a mark has at most 1000 bytes")),
        );
    }

    /// Returns the settings that the listener has asked for since the last call, if there are any. Call this on every
    /// frame: the listener enables its sliders only when every player does.
    ///
    /// Keep the result until its `tick` is about to begin. Then apply it, and call
    /// [`settings_applied`](Self::settings_applied).
    pub fn poll_settings(&mut self) -> Option<NewSettings> {
        self.refusal = None;
        let stream = self.stream.as_mut()?;
        stream.shared.polls.store(true, Ordering::Relaxed);
        stream.orders.pop().ok().map(NewSettings::of).filter(NewSettings::are_within_limits)
    }

    /// Records that the game uses `settings` from now on, which begins a new segment of the capture. Call it just
    /// before or just after the [`begin_tick`](Self::begin_tick) of the first tick that uses them.
    pub fn settings_applied(&mut self, settings: &NewSettings) {
        let now = self.begin_call("settings_applied");
        if !settings.are_within_limits() {
            return self.record(now, Err(Refusal::Wrong("a setting is out of range")));
        }
        if self.changes + 1 == MAX_SEGMENTS {
            return self.record(now, Err(Refusal::Wrong("a recording has at most 10000 segments")));
        }
        // A game that never calls `end_tick` still has the tick before the change open.
        if self.open_tick().is_ok_and(|open| open.0 < settings.tick) {
            self.close_tick(None, None);
        }
        self.changes += 1;
        let from_tick = self.open_tick().unwrap_or(self.next_tick()).max(self.first_new_tick);
        self.record(now, Ok(Mark::Settings { from_tick, settings: *settings }));
    }

    /// Says why events are not reaching the listener at present, and what to do about it. Returns `None` while they
    /// are, and if the recorder has no link. Unlike the calls that record, this one allocates.
    pub fn stream_problem(&self) -> Option<String> {
        self.stream.as_ref()?.problem()
    }

    /// Ends the recording, and waits until the capture is written. It waits at most a second for a listener. Dropping the recorder does the same, but ignores any
    /// error.
    ///
    /// # Errors
    ///
    /// Returns [`RecorderErrorKind::Io`] if writing the file failed at any time during the recording, and
    /// [`RecorderErrorKind::WriterThread`] if the background thread panicked.
    pub fn finish(mut self) -> Result<(), RecorderError> {
        self.end()
    }

    /// Ends the recording and joins the writer thread. A second call does nothing.
    fn end(&mut self) -> Result<(), RecorderError> {
        self.close_tick(None, None);
        // The recording ends at the last recorded call, however much later the game calls `finish`.
        self.close_stall(self.last_call, self.first_new_tick);
        if let Some(queue) = self.queue.take() {
            queue.close(self.last_call);
        }
        let Some(writer) = self.writer.take() else { return Ok(()) };
        writer.thread().unpark();
        let written = writer.join().unwrap_or_else(|_| {
            let text = "the recorder has failed inside; please report it";
            Err(RecorderError::new(RecorderErrorKind::WriterThread, text))
        });
        if let Some(stream) = self.stream.take() {
            stream.finish();
        }
        written
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Recorder")
            .field("player", &self.me.0)
            .field("players", &self.players)
            .field("wrong_calls", &self.wrong_calls)
            .finish_non_exhaustive()
    }
}

fn checked_tick(tick: u64) -> Result<Tick, Refusal> {
    if Tick(tick) < MAX_TICK { Ok(Tick(tick)) } else { Err(Refusal::Wrong("that tick is out of range")) }
}

fn checked_span(time: Duration) -> Result<Span, Refusal> {
    if time <= MAX_SPAN { Ok(time.into()) } else { Err(Refusal::Wrong("that time is out of range")) }
}
