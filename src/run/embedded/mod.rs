//! The engine for a game that has its own loop and transport. It wraps the same peer that simulated and live runs use.

use crate::engine::pacer::{PacerSpec, Real, Vsync};
use crate::engine::peer::Peer;
use crate::engine::protocol::Reception;
use crate::engine::stepper::Setup;
use crate::formats::profile::Profile;
use crate::game::plugin::Plugged;
use crate::game::{Game, GameId};
use crate::model::event::{EndReason, Kind};
use crate::model::settings::{COMMAND_BYTES, PacerKind, Settings};
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Time};
use crate::run::recorder::{EngineRecorder, RecorderError};
use std::fmt;
use std::time::Duration;

/// The most commands of this player that may be waiting to run. It is half of what a peer can hold, because as many
/// again may have run without being acknowledged yet.
const MAX_WAITING: usize = 50_000;
/// The time that is assumed between calls of `update`, until it has been measured.
const INITIAL_FRAME_ESTIMATE: Span = Span::millis(250);
/// A gap between calls of `update` counts as a freeze of the whole process if it is this many times as long as a usual
/// frame.
const FRAMES_IN_A_FREEZE: i64 = 3;

/// The error of [`Match::new`], [`Match::issue`] and [`Match::readmit`]. Its message says what was wrong and what to do.
///
/// # Examples
///
/// ```
/// # use std::time::Duration;
/// # struct Score(u64);
/// # impl stepgauge::Game for Score {
/// #     fn command(&mut self, _: usize, bytes: &[u8]) { self.0 += bytes.len() as u64 }
/// #     fn step(&mut self, _: u64, _: Duration) { self.0 += 1 }
/// #     fn save(&self, out: &mut Vec<u8>) { out.extend(self.0.to_le_bytes()) }
/// #     fn load(&mut self, saved: &[u8]) { self.0 = u64::from_le_bytes(saved.try_into().unwrap()) }
/// # }
/// # let profile = stepgauge::Profile::from_toml("")?;
/// # let mut side = stepgauge::Match::new(&profile, 0, Score(0))?;
/// let error = side.issue(b"").unwrap_err();
/// assert_eq!(error.to_string(), "a command of 0 bytes; give 1 to 1024");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct MatchError {
    kind: MatchErrorKind,
    text: String,
}

/// The kind of a [`MatchError`].
///
/// # Examples
///
/// ```
/// # use std::time::Duration;
/// # struct Score(u64);
/// # impl stepgauge::Game for Score {
/// #     fn command(&mut self, _: usize, bytes: &[u8]) { self.0 += bytes.len() as u64 }
/// #     fn step(&mut self, _: u64, _: Duration) { self.0 += 1 }
/// #     fn save(&self, out: &mut Vec<u8>) { out.extend(self.0.to_le_bytes()) }
/// #     fn load(&mut self, saved: &[u8]) { self.0 = u64::from_le_bytes(saved.try_into().unwrap()) }
/// # }
/// # let profile = stepgauge::Profile::from_toml("")?;
/// # let mut side = stepgauge::Match::new(&profile, 0, Score(0))?;
/// use stepgauge::MatchErrorKind;
///
/// let mut retry_later = Vec::new();
/// match side.issue(b"fire") {
///     Err(error) if error.kind() == MatchErrorKind::QueueFull => retry_later.push(b"fire"),
///     result => result?,
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatchErrorKind {
    /// The profile's protocol is for study only. A match needs `strict` or `server`.
    UnsupportedProtocol,
    /// The player's number is not less than the profile's number of peers.
    NoSuchPlayer,
    /// The command is empty, or longer than 1,024 bytes.
    CommandLength,
    /// 50,000 of this player's commands are already waiting to run. Issue the command again after more ticks have run.
    QueueFull,
    /// This side is a host with `plays = false`, which issues no commands.
    NotPlaying,
    /// The player cannot take its seat back. See [`Match::readmit`].
    CannotRejoin,
}

impl MatchError {
    /// Returns the kind of error, for a caller to match on.
    pub fn kind(&self) -> MatchErrorKind {
        self.kind
    }

    fn new(kind: MatchErrorKind, text: impl ToString) -> Self {
        Self { kind, text: text.to_string() }
    }
}

/// Whether a [`Match`] is playing, is waiting for a player, or has timed out.
///
/// # Examples
///
/// ```
/// use stepgauge::MatchState;
///
/// fn banner(state: MatchState) -> Option<String> {
///     match state {
///         MatchState::Paused { waiting_for } => Some(format!("Waiting for player {waiting_for}")),
///         MatchState::TimedOut => Some("Connection lost".into()),
///         _ => None,
///     }
/// }
/// assert_eq!(banner(MatchState::Playing), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatchState {
    /// The match is running: no player is more than a second overdue.
    Playing,
    /// Another player's datagrams or commands are more than a second overdue. The match resumes by itself when they
    /// arrive.
    Paused {
        /// The number of the overdue player, from 0.
        waiting_for: usize,
    },
    /// Another player has been silent for the profile's `timeout`, and the match is over.
    TimedOut,
}

/// One player's side of a lockstep match under the strict or the server protocol, driven from your own game loop.
///
/// A `Match` has no timer, socket or thread. On each frame, pass incoming datagrams to [`receive`](Self::receive),
/// [`issue`](Self::issue) the player's commands, and call [`update`](Self::update).
///
/// Player 0 exchanges datagrams with every other player, and relays between them or is their server. Datagrams may be
/// lost, duplicated or reordered, unless the profile's `transport` is `"tcp"`: then each must arrive once and in order.
/// They are not authenticated, so your transport has to do that.
///
/// All times must come from one monotonic clock, whose zero does not matter. This player starts at its first `update`.
///
/// # Examples
///
/// ```
/// # use std::time::Duration;
/// # struct Score(u64);
/// # impl stepgauge::Game for Score {
/// #     fn command(&mut self, _: usize, bytes: &[u8]) { self.0 += bytes.len() as u64 }
/// #     fn step(&mut self, _: u64, _: Duration) { self.0 += 1 }
/// #     fn save(&self, out: &mut Vec<u8>) { out.extend(self.0.to_le_bytes()) }
/// #     fn load(&mut self, saved: &[u8]) { self.0 = u64::from_le_bytes(saved.try_into().unwrap()) }
/// # }
/// use stepgauge::{Match, Profile};
///
/// // `Score` implements `Game`. Both players are in this process, with a perfect network between them.
/// let profile = Profile::from_toml(r#"settings = { interval = "60Hz", delay_ticks = 3 }"#)?;
/// let mut sides = [Match::new(&profile, 0, Score(0))?, Match::new(&profile, 1, Score(0))?];
/// sides[0].issue(b"fire")?;
/// for frame in 0..60 {
///     let now = Duration::from_millis(17 * frame);
///     for player in 0..2 {
///         let mut outbox = Vec::new();
///         sides[player].update(|| now, |to, datagram| outbox.push((to, datagram.to_vec())));
///         for (to, datagram) in outbox {
///             sides[to].receive(now, player, &datagram);
///         }
///     }
/// }
/// assert!(sides[1].ticks() > 30);
/// assert_eq!(sides[1].desync(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Match<G> {
    peer: Peer<Plugged<G>>,
    me: PeerId,
    players: usize,
    /// What the caller's clock showed at the first `update`. The peer's times count from there.
    origin: Option<Duration>,
    /// When the latest `update` began.
    now: Time,
    /// The buffer that outgoing datagrams are written to, kept to avoid allocating.
    datagram: Vec<u8>,
    /// For each player, whether its datagrams are overdue.
    silent: [bool; MAX_PEERS],
    /// For each player that has left, the first tick without it.
    left_at: [Option<u64>; MAX_PEERS],
    /// The first tick on which the players compared their state hashes and found that they differed.
    desync: Option<u64>,
    /// The number of this player's commands that have been issued and have not run yet.
    waiting: usize,
    /// An estimate of the longest recent time between two calls of `update`.
    usual_frame: Span,
    /// The profile that the match was created with, until its first `update`. A recording describes itself by it.
    profile: Option<Box<Profile>>,
    recorder: Option<EngineRecorder>,
    /// The settings that the match began with.
    settings: Settings,
    plays: bool,
}

impl<G: Game> Match<G> {
    /// Creates the side of `player`, counted from 0, with `game` in its starting state.
    ///
    /// Only the profile's `[settings]`, its number of peers and its host's `plays` are used, and they must be the same for every player.
    /// The match calls only the game's `command`, `step`, `save` and `hash`, and under rollback `load`.
    ///
    /// # Errors
    ///
    /// Returns [`MatchErrorKind::UnsupportedProtocol`] if the profile's protocol is `classic`, and
    /// [`MatchErrorKind::NoSuchPlayer`] if the profile has no peer numbered `player`.
    pub fn new(profile: &Profile, player: usize, game: G) -> Result<Self, MatchError> {
        let settings = Settings { history_ticks: 1, ..profile.settings };
        let players = profile.peers.len();
        if !settings.protocol.description().can_ship {
            let text = format!(
                "{} is for study, not for shipping; set settings.protocol to \"strict\", \"server\" or \"rollback\"",
                settings.protocol
            );
            return Err(MatchError::new(MatchErrorKind::UnsupportedProtocol, text));
        }
        if player >= players {
            let text =
                format!("there is no player {player}; give one from 0 to {}, or add a [[peer]]", players - 1);
            return Err(MatchError::new(MatchErrorKind::NoSuchPlayer, text));
        }
        let spec = PacerSpec {
            kind: PacerKind::Vsync,
            refresh_hz: PacerSpec::USUAL_REFRESH_HZ,
            timer_resolution: PacerSpec::USUAL_TIMER,
        };
        let setup = Setup {
            me: PeerId(player),
            starts: vec![Time::ZERO; players],
            pacers: vec![spec; players],
            host_plays: profile.peers[HOST].plays,
            seed: 0,
            settings,
            warm: Time::ZERO,
            work: Span::ZERO,
            check_work: Span::ZERO,
            habits: Default::default(),
            script: Vec::new(),
        };
        // The pacer treats each call of `update` as a display callback.
        let peer = Peer::new(
            setup,
            Box::new(Vsync::new(Real::default(), settings.interval.span())),
            Plugged::alone(game),
        );
        Ok(Self {
            peer,
            me: PeerId(player),
            players,
            origin: None,
            now: Time::ZERO,
            datagram: Vec::new(),
            silent: [false; MAX_PEERS],
            left_at: [None; MAX_PEERS],
            desync: None,
            waiting: 0,
            usual_frame: INITIAL_FRAME_ESTIMATE,
            profile: Some(Box::new(Profile { games: Default::default(), ..profile.clone() })),
            recorder: None,
            settings,
            plays: profile.peers[player].plays,
        })
    }

    /// Records this side of the match, as a [`Recorder`](crate::Recorder) would. Call it before the first
    /// [`update`](Self::update).
    ///
    /// `to` is the link that `stepgauge listen` prints, or the path of a capture file. The listener's sliders then
    /// change the settings of the match. `game` and `version` name the game, and must be the same for every player.
    ///
    /// # Errors
    ///
    /// The same as for [`Recorder::start`](crate::Recorder::start). It is also an
    /// [`InvalidRecording`](crate::RecorderErrorKind::InvalidRecording) if the match has begun.
    pub fn record(&mut self, to: &str, game: &str, version: &str) -> Result<(), RecorderError> {
        let profile = self.profile.as_ref().ok_or_else(EngineRecorder::too_late)?;
        let game = GameId { name: game.into(), version: version.into() };
        self.recorder = Some(EngineRecorder::start(to, game, profile, self.me)?);
        Ok(())
    }

    /// Ends the recording, if there is one, and waits until it is written. Dropping the match does the same, but
    /// ignores any error.
    ///
    /// # Errors
    ///
    /// The same as for [`Recorder::finish`](crate::Recorder::finish).
    pub fn finish_recording(&mut self) -> Result<(), RecorderError> {
        self.recorder.take().map_or(Ok(()), EngineRecorder::finish)
    }

    /// Records that a datagram has left or arrived at `time`, so that the link can be modelled. `kind` makes the event
    /// from the datagram's sequence number.
    fn record_datagram(
        recorder: &mut Option<EngineRecorder>,
        settings: &Settings,
        time: Time,
        datagram: &[u8],
        kind: impl FnOnce(u64) -> Kind,
    ) {
        if let Some(recorder) = recorder
            && let Some(number) = settings.sequence_number(datagram)
        {
            recorder.add(time, &kind(number));
        }
    }

    /// Does the recorder's part of an `update`: notes the start of the match, and passes on a listener's settings.
    fn serve_recorder(&mut self) {
        let is_first_update = self.profile.take().is_some();
        let Some(recorder) = &mut self.recorder else { return };
        if is_first_update {
            recorder.match_begins();
        }
        // Every player is sent the change. The protocol agrees on a tick by itself, so one of them asks for it.
        if let Some(change) = recorder.poll_change().filter(|_| self.me == HOST) {
            self.peer.handle_change(self.now, change);
        }
    }

    /// Runs the ticks that are due and have every player's commands, sends datagrams, and returns how many ticks ran.
    /// Call this once a frame, or more often.
    ///
    /// `clock` returns the current time, and is read again after each tick to measure the tick's cost. `send` is called
    /// with the receiving player's number and a datagram of under 1,200 bytes, unless the profile raises
    /// `datagram_bytes`.
    pub fn update(&mut self, clock: impl Fn() -> Duration, mut send: impl FnMut(usize, &[u8])) -> u64 {
        let origin = *self.origin.get_or_insert_with(&clock);
        let last_update = self.now;
        let ticks_before = self.peer.ticks();
        let clock = || Time::after_start(clock().saturating_sub(origin).into()).max(last_update);
        self.now = clock();
        self.serve_recorder();
        self.peer.handle_callback(self.now, self.now);
        self.learn_frame_length(self.now - last_update);
        let mut is_frame_over = false;
        while !is_frame_over && self.peer.poll_deadline() <= clock() {
            self.peer.handle_wake(clock);
            while let Some(to) = self.peer.poll_send(clock(), &mut self.datagram) {
                send(to.0, &self.datagram);
                let departed = |number| Kind::departed(to, number, Span::ZERO, self.datagram.len());
                Self::record_datagram(&mut self.recorder, &self.settings, self.now, &self.datagram, departed);
            }
            is_frame_over = self.peer.awaits_callback();
        }
        self.take_events();
        self.peer.ticks() - ticks_before
    }

    /// Updates the estimate of a usual frame's length, and tells the peer how late a wake-up has to be to count as a
    /// freeze.
    ///
    /// The peer wakes only in `update`, so that limit depends on the game's frame rate. The estimate roughly doubles at
    /// most in one frame, so that one real freeze does not hide the next.
    fn learn_frame_length(&mut self, frame: Span) {
        self.usual_frame =
            frame.min(self.usual_frame * 2 + Span::millis(1)).max(self.usual_frame.scaled(0.98));
        self.peer.allow_lateness(self.usual_frame * FRAMES_IN_A_FREEZE);
    }

    /// Takes in a datagram that came from player `from` at the time `arrived`.
    ///
    /// Returns whether the datagram was accepted. It is ignored if it is malformed or not new, or if `from` does not
    /// exchange datagrams with this player.
    pub fn receive(&mut self, arrived: Duration, from: usize, datagram: &[u8]) -> bool {
        let from = PeerId(from);
        let is_neighbour = from.0 < self.players && (from == HOST) != (self.me == HOST);
        let arrived = Time::after_start(
            self.origin.map_or(Duration::ZERO, |origin| arrived.saturating_sub(origin)).into(),
        );
        let is_taken = is_neighbour
            && matches!(self.peer.handle_packet(arrived, from, datagram), Reception::Taken { .. });
        if is_taken {
            let kind = |number| Kind::Arrived { other: from, number, waited: self.origin.is_none() };
            Self::record_datagram(&mut self.recorder, &self.settings, arrived, datagram, kind);
        }
        self.take_events();
        is_taken
    }

    /// Issues a command, which every player will run `delay_ticks` ticks after the next tick. `delay_ticks` is the
    /// command delay in the profile's settings. Under the server protocol, the command leaves in the next `update`, and
    /// runs on the tick that the server puts it in.
    ///
    /// # Errors
    ///
    /// Returns [`MatchErrorKind::CommandLength`] if the command is empty or over 1,024 bytes,
    /// [`MatchErrorKind::QueueFull`] if 50,000 commands are already waiting to run, and [`MatchErrorKind::NotPlaying`]
    /// on a host with `plays = false`.
    pub fn issue(&mut self, command: &[u8]) -> Result<(), MatchError> {
        if !self.plays {
            let text = "this host has plays = false, so it issues no commands; issue it from a player";
            return Err(MatchError::new(MatchErrorKind::NotPlaying, text));
        }
        if !u32::try_from(command.len()).is_ok_and(|length| COMMAND_BYTES.contains(&length)) {
            let text = format!("a command of {} bytes; give 1 to {}", command.len(), COMMAND_BYTES.end());
            return Err(MatchError::new(MatchErrorKind::CommandLength, text));
        }
        if self.waiting == MAX_WAITING {
            let text = format!("{MAX_WAITING} commands are waiting to run; issue this one later");
            return Err(MatchError::new(MatchErrorKind::QueueFull, text));
        }
        self.waiting += 1;
        self.peer.handle_command(self.now, command.into());
        Ok(())
    }

    /// On the server, gives the seat of `player` to a new `Match`, because that player's game has been started again.
    /// The new side fetches every tick from the first, and fast-forwards to the present.
    ///
    /// Call this after the last datagram of the player's old side, and before the new side sends or receives any.
    ///
    /// # Errors
    ///
    /// Returns [`MatchErrorKind::CannotRejoin`] unless this side is player 0 under the server protocol, `player` is one
    /// of its clients and has not timed out, and the server still holds the first tick.
    pub fn readmit(&mut self, player: usize) -> Result<(), MatchError> {
        let is_readmitted = self.peer.handle_return(self.now, PeerId(player));
        self.take_events();
        if !is_readmitted {
            let text = format!(
                "player {player} cannot rejoin; only a server takes a client back, before the timeout and while it holds \
                 every tick, so start a new match"
            );
            return Err(MatchError::new(MatchErrorKind::CannotRejoin, text));
        }
        Ok(())
    }

    /// Drains the peer's events, and keeps what the match's getters report.
    fn take_events(&mut self) {
        while let Some((time, kind)) = self.peer.poll_event() {
            if let Some(recorder) = &mut self.recorder {
                recorder.add(time, &kind);
            }
            match kind {
                // Only this player's own commands have a latency.
                Kind::Command { latency_ns: Some(_), .. } => self.waiting = self.waiting.saturating_sub(1),
                Kind::Pause { other } => self.silent[other] = true,
                Kind::Resume { other } => self.silent[other] = false,
                Kind::Left { other, tick, .. } => {
                    self.silent[other] = false;
                    self.left_at[other] = Some(tick.0);
                }
                Kind::Mismatch { tick, .. } => self.desync = Some(tick.0),
                _ => {}
            }
        }
    }

    /// Returns the game, for example to draw it.
    pub fn game(&self) -> &G {
        &self.peer.game().game
    }

    /// Returns the number of ticks that this player has run.
    pub fn ticks(&self) -> u64 {
        self.peer.ticks()
    }

    /// Returns whether the match is playing, is waiting for a player, or has timed out.
    pub fn state(&self) -> MatchState {
        // A joiner hears only the host, so it learns of another joiner's silence by the wait for its commands.
        let silent = self.silent.iter().position(|&silent| silent);
        match (self.peer.ended(), silent.or(self.peer.long_overdue(self.now).map(|peer| peer.0))) {
            (Some(EndReason::Timeout), _) => MatchState::TimedOut,
            (_, Some(waiting_for)) => MatchState::Paused { waiting_for },
            (_, None) => MatchState::Playing,
        }
    }

    /// Returns the first tick on which the players compared their state hashes and found that they differed, or `None`
    /// if they have always agreed. A desync does not stop the match.
    pub fn desync(&self) -> Option<u64> {
        self.desync
    }

    /// Returns the first tick that ran without `player`, if that player timed out and the others played on. All the
    /// remaining players get the same tick.
    pub fn left_at(&self, player: usize) -> Option<u64> {
        *self.left_at.get(player)?
    }
}

impl<G> fmt::Debug for Match<G> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Match")
            .field("player", &self.me.0)
            .field("players", &self.players)
            .field("waiting_commands", &self.waiting)
            .field("desync", &self.desync)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
