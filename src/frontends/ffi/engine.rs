//! The C functions of a match, which runs the strict protocol from a game's own loop.

// SAFETY, for this whole file: each pointer is either NULL, which is checked, or valid as the header requires.

use super::recorder::recording_error;
use super::{Outcome, StepgaugeStatus, bytes, create, guard, null, text, with_lock};
use crate::engine::transport::MAX_DATAGRAM;
use crate::formats::profile::Profile;
use crate::game::plugin::abi::StepgaugeGame;
use crate::game::plugin::foreign::{self, Foreign, TableError};
use crate::model::settings::COMMAND_BYTES;
use crate::run::embedded::{Match, MatchErrorKind, MatchState};
use std::ffi::{c_char, c_void};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// One player's side of a lockstep match under the strict protocol, driven from your own game loop. It has no timer,
/// socket or thread.
///
/// Player 0 exchanges datagrams with every other player, and relays between them. Datagrams may be lost, duplicated or
/// reordered. They are not authenticated, so your transport has to do that. All times must come from one monotonic
/// clock, whose zero does not matter.
pub struct StepgaugeMatch(Mutex<Match<Foreign>>);

/// The progress and health of a match, as stepgauge_match_state reports them.
#[repr(C)]
pub struct StepgaugeMatchState {
    /// The number of ticks that this player has run.
    pub ticks: u64,
    /// The first check tick on which the players' state hashes differed, or -1. A desync does not stop the match.
    pub desync_tick: i64,
    /// For each of the first eight players, the first tick that ran without it if it timed out while the others played
    /// on, and otherwise -1. stepgauge_match_left_at gives the same for any player.
    pub left_at: [i64; 8],
    /// The number of a player whose datagrams or commands are more than a second overdue, or -1. The match resumes by
    /// itself when they arrive.
    pub waiting_for: i32,
    /// 1 if another player has been silent for the profile's timeout, so that the match is over. Otherwise 0.
    pub timed_out: i32,
}

/// Locks the match that `side` points to, runs `call` on it, and returns the status for C.
unsafe fn with_match(
    side: *mut StepgaugeMatch,
    call: impl FnOnce(&mut Match<Foreign>) -> Outcome,
) -> StepgaugeStatus {
    with_lock(unsafe { side.as_ref() }.map(|side| &side.0), call)
}

/// Pairs an error's message with the status to return for it.
fn with_status(
    status: StepgaugeStatus,
    error: impl ToString,
) -> (StepgaugeStatus, std::borrow::Cow<'static, str>) {
    (status, error.to_string().into())
}

/// Creates the side of `player`, counted from 0. Sets `*side` to the new match, or to NULL on an error.
///
/// `profile_toml` is the text of a profile. Only its [settings] and its number of peers are used, and they must be the
/// same for every player. The match calls only command, step, save and hash from `functions`, and passes them `game`.
/// You keep ownership of `game`, which must outlive the match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_open(
    profile_toml: *const c_char,
    player: u32,
    functions: *const StepgaugeGame,
    game: *mut c_void,
    side: *mut *mut StepgaugeMatch,
) -> StepgaugeStatus {
    use StepgaugeStatus::{ErrorArgument, ErrorNull, ErrorVersion};
    let open = || unsafe {
        let profile = Profile::from_toml(text(profile_toml, "the profile is NULL")?)
            .map_err(|error| with_status(ErrorArgument, error))?;
        let needed: &[&str] = match profile.settings.protocol.description().rolls_back {
            true => &["command", "step", "save", "load"],
            false => &["command", "step", "save"],
        };
        let table = foreign::checked(functions, needed).map_err(|error| match error {
            TableError::Version(_) => with_status(ErrorVersion, error),
            _ => with_status(ErrorNull, error),
        })?;
        let game = Foreign::new(StepgaugeGame { destroy: None, ..table }, game, Default::default());
        Match::new(&profile, player as usize, game).map_err(|error| with_status(ErrorArgument, error))
    };
    create(unsafe { side.as_mut() }, || Ok(StepgaugeMatch(Mutex::new(open()?))))
}

/// Records this side of the match. Call it before the first stepgauge_match_update.
///
/// `to` is the link that `stepgauge listen` prints, or the path of a capture file. The listener's sliders then change
/// the settings of the match. `game` and `version` name the game, and must be the same for every player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_record(
    side: *mut StepgaugeMatch,
    to: *const c_char,
    game: *const c_char,
    version: *const c_char,
) -> StepgaugeStatus {
    unsafe {
        with_match(side, |side| {
            let to = text(to, "the link or path is NULL")?;
            side.record(to, text(game, "the game is NULL")?, text(version, "the version is NULL")?)
                .map_err(recording_error)
        })
    }
}

/// Runs the ticks that are due and have every player's commands, and sends datagrams. Call it once a frame, or more
/// often.
///
/// `now_ns` returns the current time, and is called again after each tick to measure the tick's cost. `send` is called
/// with the receiving player's number and a datagram of under 1,200 bytes, unless the profile raises
/// `datagram_bytes`. Both are passed `context`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_update(
    side: *mut StepgaugeMatch,
    now_ns: Option<unsafe extern "C" fn(context: *mut c_void) -> u64>,
    send: Option<unsafe extern "C" fn(context: *mut c_void, to: u32, datagram: *const u8, length: usize)>,
    context: *mut c_void,
) -> StepgaugeStatus {
    let update = |side: &mut Match<Foreign>| {
        let (now_ns, send) = now_ns.zip(send).ok_or(null("now_ns or send is NULL"))?;
        let failure = side.game().failure.clone();
        if failure.get().is_none() {
            // Send nothing once the game has failed: the other players would take its hashes for a desync.
            let send = |to: usize, datagram: &[u8]| {
                if failure.get().is_none() {
                    unsafe { send(context, to as u32, datagram.as_ptr(), datagram.len()) };
                }
            };
            side.update(|| Duration::from_nanos(unsafe { now_ns(context) }), send);
        }
        failure.get().map_or(Ok(()), |what| Err(with_status(StepgaugeStatus::ErrorGame, what)))
    };
    unsafe { with_match(side, update) }
}

/// Takes in a datagram that came from player `from` at the time `arrived_ns`. A datagram that is malformed or not new
/// is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_receive(
    side: *mut StepgaugeMatch,
    arrived_ns: u64,
    from: u32,
    datagram: *const u8,
    length: usize,
) -> StepgaugeStatus {
    let arrived = Duration::from_nanos(arrived_ns);
    unsafe {
        with_match(side, |side| {
            side.receive(arrived, from as usize, bytes(datagram, length, MAX_DATAGRAM)?);
            Ok(())
        })
    }
}

/// Issues a command of 1 to 1,024 bytes, which every player will run delay_ticks after the next tick, or on the tick
/// that the server puts it in. Returns STEPGAUGE_STATUS_ERROR_FULL if 50,000 commands are already waiting to run, and
/// STEPGAUGE_STATUS_ERROR_ARGUMENT on a host with plays = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_issue(
    side: *mut StepgaugeMatch,
    command: *const u8,
    length: usize,
) -> StepgaugeStatus {
    let issue = |side: &mut Match<Foreign>| {
        let command = unsafe { bytes(command, length, *COMMAND_BYTES.end() as usize) }?;
        side.issue(command).map_err(|error| match error.kind() {
            MatchErrorKind::QueueFull => with_status(StepgaugeStatus::ErrorFull, error),
            MatchErrorKind::NotPlaying => with_status(StepgaugeStatus::ErrorArgument, error),
            _ => with_status(StepgaugeStatus::ErrorLength, error),
        })
    };
    unsafe { with_match(side, issue) }
}

/// On the server, gives the seat of `player` to a new match, because that player's game has been started again. Call it
/// after the last datagram of the player's old match, and before the new one sends or receives any. Returns
/// STEPGAUGE_STATUS_ERROR_ARGUMENT if the player cannot rejoin, for example because it has timed out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_readmit(side: *mut StepgaugeMatch, player: u32) -> StepgaugeStatus {
    let readmit = |side: &mut Match<Foreign>| {
        side.readmit(player as usize).map_err(|error| with_status(StepgaugeStatus::ErrorArgument, error))
    };
    unsafe { with_match(side, readmit) }
}

/// Writes the match's current progress and health to `*state`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_state(
    side: *mut StepgaugeMatch,
    state: *mut StepgaugeMatchState,
) -> StepgaugeStatus {
    let fill_in = |side: &mut Match<Foreign>| {
        let or_none = |tick: Option<u64>| tick.map_or(-1, |tick| tick as i64);
        let current = StepgaugeMatchState {
            ticks: side.ticks(),
            desync_tick: or_none(side.desync()),
            left_at: std::array::from_fn(|player| or_none(side.left_at(player))),
            waiting_for: if let MatchState::Paused { waiting_for } = side.state() {
                waiting_for as i32
            } else {
                -1
            },
            timed_out: (side.state() == MatchState::TimedOut).into(),
        };
        if state.is_null() {
            return Err(null("the place for the result is NULL"));
        }
        unsafe { state.write(current) };
        Ok(())
    };
    unsafe { with_match(side, fill_in) }
}

/// Sets `*tick` to the first tick that ran without `player`, if that player timed out while the others played on, and
/// otherwise to -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_left_at(
    side: *mut StepgaugeMatch,
    player: u32,
    tick: *mut i64,
) -> StepgaugeStatus {
    let fill_in = |side: &mut Match<Foreign>| {
        if tick.is_null() {
            return Err(null("the place for the result is NULL"));
        }
        unsafe { tick.write(side.left_at(player as usize).map_or(-1, |tick| tick as i64)) };
        Ok(())
    };
    unsafe { with_match(side, fill_in) }
}

/// Ends the match's recording, if it has one, and frees the match even if that returns an error. No other call on the
/// match may be in progress.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_close(side: *mut StepgaugeMatch) -> StepgaugeStatus {
    guard(|| {
        if side.is_null() {
            return Err(null("the match is NULL"));
        }
        let owned = unsafe { Box::from_raw(side) };
        owned
            .0
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .finish_recording()
            .map_err(recording_error)
    })
}
