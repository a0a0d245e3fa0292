//! A capture from a game that keeps its own loop and netcode.

mod mark;
#[cfg(all(test, feature = "cli"))]
pub mod tests;
mod writer;

use crate::capture::{BUILD, Device, Header, OwnLoop, PacerIs, Source};
use crate::drift::as_adjust_ppm;
use crate::game::GameId;
use crate::platform::{Clock, Output};
use crate::plugin::Value;
use crate::profile;
use crate::units::{PeerId, Span, Tick, Time, text::printable};
use mark::{Mark, Queue};
use serde_json::json;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub const MAX_COMMAND_BYTES: usize = 1 << 16;
/// Of this player's commands, the newest so many can be timed.
const COMMANDS_KEPT: usize = 4_096;
const MAX_TICK: Tick = 1 << 52;
/// A year: more is a wrong unit, or a negative number.
const MAX_SPAN: Duration = Duration::from_nanos(Span::YEAR.0 as u64);

/// What is being recorded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// Captures merge only if this and `version` are equal.
    pub game: String,
    pub version: String,
    /// From 0.
    pub player: usize,
    /// From 2 to 8.
    pub players: usize,
    pub ticks_per_second: f64,
    pub delay_ticks: u32,
    /// What reports call this player, and `compare` matches it by. The default is `player 0` and so on.
    pub name: Option<String>,
    /// Below 2^63. Only `replay` needs it.
    pub seed: u64,
}

impl Recording {
    pub fn new(
        game: &str,
        version: &str,
        player: usize,
        players: usize,
        ticks_per_second: f64,
        delay_ticks: u32,
    ) -> Self {
        let (game, version) = (game.into(), version.into());
        Self { game, version, player, players, ticks_per_second, delay_ticks, name: None, seed: 0 }
    }

    fn header(&self) -> Result<Header, String> {
        let Self { player, players, .. } = *self;
        if !(2..=crate::units::MAX_PEERS).contains(&players) || player >= players {
            return Err(format!("player {player} of {players}; give 2 to 8 players, counted from 0"));
        }
        let game = GameId { name: self.game.clone(), version: self.version.clone() };
        if game.name.is_empty() || game.name == crate::demo::id().name {
            return Err("the game's name is empty or the demo's; give another".into());
        }
        let name =
            |peer: PeerId| self.name.clone().filter(|_| peer == player).unwrap_or(format!("player {peer}"));
        let keys = json!({
            "seed": i64::try_from(self.seed).map_err(|_| "the seed is too large; give one below 2^63, or 0")?,
            "settings": { "interval": format!("{}Hz", self.ticks_per_second), "delay_ticks": self.delay_ticks },
            "peer": serde_json::Value::from_iter((0..players).map(|peer| json!({ "name": name(peer) }))),
        });
        let source = profile::Source::from_text("the recording", &profile::toml_text(&[], keys));
        let profile = source.parse(&[]).map_err(|error| error.to_string())?;
        let device = |peer: PeerId| Device {
            platform: if peer == player { std::env::consts::OS } else { "unknown" }.into(),
            arch: (peer == player).then(|| std::env::consts::ARCH.into()),
            build: BUILD.into(),
            pacer_is: PacerIs::Native,
            refresh_hz: None,
            model: None,
            timer_resolution_ms: None,
        };
        let own_loop = OwnLoop { recorded: vec![player], by_wall_clocks: false };
        Ok(Header::new(Source::Measured, profile, (0..players).map(device).collect())
            .of_own_loop(game, own_loop))
    }
}

/// A recording that could not begin, or a capture that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(&self.0))]
pub struct RecorderError(String);

/// Why a call was not recorded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Full,
    TooLong,
    Wrong(&'static str),
}

/// Writes a capture of your own game loop, on a thread of its own.
///
/// Between `start` and `finish` no call waits or allocates. One that cannot be recorded, for a full queue or a wrong
/// value, is counted in the capture as a dropped event. Every kind of call is optional but `begin_tick`.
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
    now: Box<dyn Fn() -> Time + Send>,
    queue: Option<Queue>,
    writer: Option<JoinHandle<Result<(), RecorderError>>>,
    me: PeerId,
    players: usize,
    /// The last that has begun, and when if it has not ended.
    tick: Option<(Tick, Option<Time>)>,
    stall: Option<(Time, PeerId)>,
    adjust_ppm: i32,
    issued: Box<[Option<(u64, Time)>]>,
    last_call: Time,
    /// Of the last call, for the C interface.
    pub(crate) refusal: Option<Refusal>,
}

impl Recorder {
    /// The capture is gzipped if `path` ends in `.gz`. It replaces an older file, and is flushed twice a second.
    pub fn start(path: impl AsRef<Path>, recording: &Recording) -> Result<Self, RecorderError> {
        let clock = Clock::start();
        Self::start_on(path.as_ref(), recording, move || clock.now(), writer::time_of_day)
    }

    fn start_on(
        path: &Path,
        recording: &Recording,
        now: impl Fn() -> Time + Clone + Send + 'static,
        time_of_day: impl Fn() -> i64 + Send + 'static,
    ) -> Result<Self, RecorderError> {
        let header =
            recording.header().map_err(|problem| RecorderError(format!("{}: {problem}", path.display())))?;
        let out = Output::create(path).map_err(|error| RecorderError(error.to_string()))?;
        let ((queue, marks), writers_now) = (mark::queue(), now.clone());
        let write =
            writer::begin(out, &header, recording.player, marks, move || (writers_now(), time_of_day()))?;
        let writer = thread::Builder::new().name("stepgauge".into()).spawn(write);
        Ok(Self {
            last_call: now(),
            now: Box::new(now),
            queue: Some(queue),
            writer: Some(
                writer.map_err(|cause| RecorderError(format!("no thread for the recorder: {cause}")))?,
            ),
            me: recording.player,
            players: recording.players,
            tick: None,
            stall: None,
            adjust_ppm: 0,
            issued: vec![None; COMMANDS_KEPT].into(),
            refusal: None,
        })
    }

    /// The time since `start`. Player 0 sends this to the others, for `host_clock`.
    pub fn now(&self) -> Duration {
        (self.now)().since_start().to_duration()
    }

    /// The time of a call that has just begun.
    fn called(&mut self) -> Time {
        (self.last_call, self.refusal) = ((self.now)().max(self.last_call), None);
        self.last_call
    }

    fn put(&mut self, time: Time, mark: Result<Mark<'_>, Refusal>) {
        self.refusal = self.queue.as_mut().and_then(|queue| queue.put(time, mark).err()).or(self.refusal);
    }

    fn next_tick(&self) -> Tick {
        self.tick.map_or(0, |(tick, _)| tick + 1)
    }

    fn other(&self, player: usize) -> Result<PeerId, Refusal> {
        (player < self.players && player != self.me)
            .then_some(player)
            .ok_or(Refusal::Wrong("that is no other player"))
    }

    fn since_issue(&self, number: u64, now: Time) -> Option<Span> {
        self.issued[number as usize % COMMANDS_KEPT]
            .filter(|issue| issue.0 == number)
            .map(|issue| now - issue.1)
    }

    /// Ends the tick that is open, if one is.
    fn close_tick(&mut self, hash: Option<u64>, ended: Option<Time>) -> bool {
        let Some((tick, Some(began))) = self.tick else { return false };
        self.tick = Some((tick, None));
        let work = ended.map_or(Span::ZERO, |ended| ended - began);
        self.put(began, Ok(Mark::Tick { tick, hash, work, adjust_ppm: self.adjust_ppm }));
        true
    }

    fn close_stall(&mut self, now: Time, tick: Tick) {
        if let Some((since, waiting_for)) = self.stall.take() {
            self.put(since, Ok(Mark::Stall { tick, waiting_for, span: now - since }));
        }
    }

    /// Your loop has woken up. A frame runs any number of ticks.
    pub fn frame(&mut self) {
        let now = self.called();
        self.close_tick(None, None);
        self.put(now, Ok(Mark::Frame));
    }

    /// A tick is due, and cannot run for want of this player's commands. The stall lasts until `begin_tick`.
    pub fn stall(&mut self, waiting_for: usize) {
        let now = self.called();
        match self.other(waiting_for) {
            Ok(other) => self.stall = Some((self.stall.map_or(now, |stall| stall.0), other)),
            Err(refusal) => self.put(now, Err(refusal)),
        }
    }

    /// Ticks have the same numbers on every device, and only go up.
    pub fn begin_tick(&mut self, tick: u64) {
        let now = self.called();
        self.close_tick(None, None);
        if !(self.next_tick()..MAX_TICK).contains(&tick) {
            return self
                .put(now, Err(Refusal::Wrong("ticks only go up; start a new recorder for a new match")));
        }
        self.close_stall(now, tick);
        self.tick = Some((tick, Some(now)));
    }

    fn open_tick(&self) -> Result<Tick, Refusal> {
        self.tick.and_then(|(tick, began)| began.map(|_| tick)).ok_or(Refusal::Wrong("no tick has begun"))
    }

    /// Before `end_tick`: one field of the state after this tick. List the same ones on every device.
    pub fn field<'a>(&mut self, name: &str, value: impl Into<Value<'a>>) {
        self.refusal = None;
        self.put(self.last_call, self.open_tick().map(|_| Mark::Field(name, value.into())));
    }

    /// `hash` is of the state after the tick. With `None` the fields stand for it, if there were any.
    pub fn end_tick(&mut self, hash: Option<u64>) {
        let now = self.called();
        if !self.close_tick(hash, Some(now)) {
            self.put(now, Err(Refusal::Wrong("no tick has begun")));
        }
    }

    /// This player has issued and sent its command `number`, which is meant for `target_tick`.
    pub fn command_issued(&mut self, number: u64, target_tick: u64) {
        let now = self.called();
        self.issued[number as usize % COMMANDS_KEPT] = Some((number, now));
        let tick = self.open_tick().unwrap_or(self.next_tick());
        self.put(now, in_range(target_tick).map(|target_tick| Mark::Issued { number, tick, target_tick }));
    }

    /// This player has heard that every other has its command `number`.
    pub fn command_delivered(&mut self, number: u64) {
        let now = self.called();
        let round_trip =
            self.since_issue(number, now).ok_or(Refusal::Wrong("that command was not issued lately"));
        self.put(now, round_trip.map(|round_trip| Mark::Delivered { number, round_trip }));
    }

    /// Between `begin_tick` and `end_tick`: a command of any player runs. Only `replay` needs `bytes`.
    pub fn command_ran(&mut self, player: usize, number: u64, issued_tick: u64, bytes: &[u8]) {
        let now = self.called();
        let latency = self.since_issue(number, now).filter(|_| player == self.me);
        let mark = || {
            let issuer = if player == self.me { player } else { self.other(player)? };
            let bytes =
                Some(bytes).filter(|bytes| bytes.len() <= MAX_COMMAND_BYTES).ok_or(Refusal::TooLong)?;
            Ok(Mark::Command {
                issuer,
                number,
                issued_tick: in_range(issued_tick)?,
                tick: self.open_tick()?,
                bytes,
                latency,
            })
        };
        self.put(now, mark());
    }

    /// A packet's time to that player and back, less the time that its answer was held.
    pub fn round_trip(&mut self, other: usize, time: Duration) {
        let now = self.called();
        self.put(now, self.other(other).and_then(|other| Ok(Mark::RoundTrip { other, span: span(time)? })));
    }

    /// An answer from player 0 has just come, `round_trip` after this player asked, and holds what `now` showed there.
    /// A few of these a second put the players on one clock, with a bound on its error.
    pub fn host_clock(&mut self, host_now: Duration, round_trip: Duration) {
        let now = self.called();
        let times = self
            .other(0)
            .and_then(|_| Ok((Time::after_start(span(host_now)?), span(round_trip)?.max(Span(2)))));
        let middle = times.map_or(now, |(_, round_trip)| now - round_trip / 2);
        self.put(middle, times.map(|(host, round_trip)| Mark::HostClock { host, round_trip }));
    }

    /// From now on your drift control asks for this rate: 1 is nominal, and 0.97 is 3% slow.
    pub fn adjust(&mut self, rate: f64) {
        let now = self.called();
        if (0.001..=1_000.0).contains(&rate) {
            self.adjust_ppm = as_adjust_ppm(rate);
        } else {
            self.put(now, Err(Refusal::Wrong("a rate is from 0.001 to 1000")));
        }
    }

    /// Waits for the capture to be written. Dropping the recorder does the same, and hides any error.
    pub fn finish(mut self) -> Result<(), RecorderError> {
        self.end()
    }

    fn end(&mut self) -> Result<(), RecorderError> {
        self.close_tick(None, None);
        // The run ends at its last call, and not when the game gets round to this.
        self.close_stall(self.last_call, self.next_tick());
        self.queue.take().into_iter().for_each(|queue| queue.close(self.last_call));
        let Some(writer) = self.writer.take() else { return Ok(()) };
        writer.thread().unpark();
        writer
            .join()
            .unwrap_or_else(|_| Err(RecorderError("the recorder has failed inside; please report it".into())))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

fn in_range(tick: Tick) -> Result<Tick, Refusal> {
    Some(tick).filter(|&tick| tick < MAX_TICK).ok_or(Refusal::Wrong("that tick is out of range"))
}

fn span(time: Duration) -> Result<Span, Refusal> {
    (time <= MAX_SPAN).then(|| time.into()).ok_or(Refusal::Wrong("that time is out of range"))
}
