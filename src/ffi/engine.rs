//! The match.

// SAFETY, for all here: each pointer is NULL, which is checked, or is what the header asks for.

use super::{Outcome, StepgaugeStatus, bytes, create, guard, null, text, with};
use crate::engine::{Match, MatchState};
use crate::lockstep::wire::MAX_DATAGRAM;
use crate::plugin::abi::StepgaugeGame;
use crate::plugin::foreign::{self, Foreign};
use crate::profile::Profile;
use crate::settings::COMMAND_BYTES;
use crate::units::MAX_PEERS;
use std::ffi::{c_char, c_void};
use std::sync::Mutex;
use std::time::Duration;

/// One player's side of a strict match, with no pacer, socket or thread of its own.
///
/// Player 0 exchanges datagrams with every other, and relays between them. They may be lost, doubled or reordered.
/// They are not authenticated: that is for your transport. Times are from any one monotonic clock.
pub struct StepgaugeMatch(Mutex<Match<Foreign>>);

#[repr(C)]
pub struct StepgaugeMatchState {
    /// How many have run.
    pub ticks: u64,
    /// The first check on which the hashes differed, or -1. The match goes on.
    pub desync_tick: i64,
    /// For each player that has timed out while the rest played on, the first tick without it; or -1.
    pub left_at: [i64; 8],
    /// A player whose datagrams are more than a second overdue, or -1. The match resumes by itself.
    pub waiting_for: i32,
    /// 1 if the silence has lasted for the profile's timeout, and the match is over.
    pub timed_out: i32,
}

unsafe fn on(
    side: *mut StepgaugeMatch,
    call: impl FnOnce(&mut Match<Foreign>) -> Outcome,
) -> StepgaugeStatus {
    with(unsafe { side.as_ref() }.map(|side| &side.0), call)
}

fn wrong(status: StepgaugeStatus, error: impl ToString) -> (StepgaugeStatus, std::borrow::Cow<'static, str>) {
    (status, error.to_string().into())
}

/// Sets `*side`, to NULL on an error. Of the profile it takes [settings] and the number of peers, which have to be
/// the same for every player. Of `functions` it calls only command, step, save and hash, on your `game`, which
/// stays yours and has to outlive the match.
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
            .map_err(|error| wrong(ErrorArgument, error))?;
        let version = functions.cast::<u32>().as_ref().and_then(|&version| foreign::unknown_version(version));
        let status = if version.is_some() { ErrorVersion } else { ErrorNull };
        let table = foreign::checked(functions, &["command", "step", "save"])
            .map_err(|problem| wrong(status, problem))?;
        let game = Foreign::new(StepgaugeGame { destroy: None, ..table }, game, Default::default());
        Match::new(&profile, player as usize, game).map_err(|error| wrong(ErrorArgument, error))
    };
    create(unsafe { side.as_mut() }, || Ok(StepgaugeMatch(Mutex::new(open()?))))
}

/// Call this once a frame, or more often. It runs the ticks that are due and have their commands. `now_ns` is read
/// again after each, to measure it. `send` gets datagrams of under 1,200 bytes. Both get `context`.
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
            // Once the game has failed, its hashes are not to reach the others as a desync.
            let send = |to: usize, datagram: &[u8]| {
                failure
                    .get()
                    .is_none()
                    .then(|| unsafe { send(context, to as u32, datagram.as_ptr(), datagram.len()) });
            };
            side.update(|| Duration::from_nanos(unsafe { now_ns(context) }), send);
        }
        failure.get().map_or(Ok(()), |what| Err(wrong(StepgaugeStatus::ErrorGame, what)))
    };
    unsafe { on(side, update) }
}

/// A datagram of player `from`, which came at `arrived_ns`. One that is not of this match, or not new, is ignored.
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
        on(side, |side| {
            bytes(datagram, length, MAX_DATAGRAM)
                .map(|datagram| _ = side.receive(arrived, from as usize, datagram))
        })
    }
}

/// It has 1 to 1,024 bytes, and runs on every player delay_ticks after the next tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_issue(
    side: *mut StepgaugeMatch,
    command: *const u8,
    length: usize,
) -> StepgaugeStatus {
    let issue = |side: &mut Match<Foreign>| {
        let command = unsafe { bytes(command, length, *COMMAND_BYTES.end() as usize) }?;
        side.issue(command).map_err(|error| wrong(StepgaugeStatus::ErrorLength, error))
    };
    unsafe { on(side, issue) }
}

/// Fills in `*state`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_state(
    side: *mut StepgaugeMatch,
    state: *mut StepgaugeMatchState,
) -> StepgaugeStatus {
    let tell = |side: &mut Match<Foreign>| {
        let or_none = |tick: Option<u64>| tick.map_or(-1, |tick| tick as i64);
        let told = StepgaugeMatchState {
            ticks: side.ticks(),
            desync_tick: or_none(side.desync()),
            left_at: std::array::from_fn::<_, MAX_PEERS, _>(|player| or_none(side.left_at(player))),
            waiting_for: if let MatchState::Paused { waiting_for } = side.state() {
                waiting_for as i32
            } else {
                -1
            },
            timed_out: (side.state() == MatchState::TimedOut).into(),
        };
        (!state.is_null())
            .then(|| unsafe { state.write(told) })
            .ok_or(null("the place for the result is NULL"))
    };
    unsafe { on(side, tell) }
}

/// Frees the match. No other call on it may be going on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_match_close(side: *mut StepgaugeMatch) -> StepgaugeStatus {
    guard(|| (!side.is_null()).then(|| drop(unsafe { Box::from_raw(side) })).ok_or(null("the match is NULL")))
}
