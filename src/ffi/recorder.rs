//! The recorder.

// SAFETY, for all here: each pointer is NULL, which is checked, or is what the header asks for.

use super::{Outcome, StepgaugeStatus, bytes, create, guard, null, text, with};
use crate::plugin::Value;
use crate::plugin::foreign::unknown_version;
use crate::recorder::{MAX_COMMAND_BYTES, Recorder, Recording, Refusal};
use std::ffi::c_char;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Writes a capture of your own game loop, on a thread of its own. Between its start and its finish no call waits
/// or allocates. Every kind of call is optional but stepgauge_recorder_begin_tick.
pub struct StepgaugeRecorder(Mutex<Recorder>);

/// What is being recorded.
#[repr(C)]
pub struct StepgaugeRecording {
    /// STEPGAUGE_INTERFACE_VERSION.
    pub interface_version: u32,
    /// Captures merge only if their `game` and `version` are equal.
    pub game: *const c_char,
    pub version: *const c_char,
    /// What reports call this player, and `compare` matches it by. NULL is "player 0" and so on.
    pub name: *const c_char,
    /// From 0.
    pub player: u32,
    /// From 2 to 8.
    pub players: u32,
    pub ticks_per_second: f64,
    pub delay_ticks: u32,
    /// Below 2^63. Only `replay` needs it.
    pub seed: u64,
}

unsafe fn read(recording: *const StepgaugeRecording) -> Outcome<Recording> {
    unsafe {
        let version = recording.cast::<u32>().as_ref().ok_or(null("the recording is NULL"))?;
        unknown_version(*version)
            .map_or(Ok(()), |problem| Err((StepgaugeStatus::ErrorVersion, problem.into())))?;
        let given = &*recording;
        Ok(Recording {
            game: text(given.game, "the recording's game is NULL")?.into(),
            version: text(given.version, "the recording's version is NULL")?.into(),
            name: (!given.name.is_null()).then(|| text(given.name, "").map(String::from)).transpose()?,
            player: given.player as usize,
            players: given.players as usize,
            ticks_per_second: given.ticks_per_second,
            delay_ticks: given.delay_ticks,
            seed: given.seed,
        })
    }
}

fn failed(error: impl ToString) -> (StepgaugeStatus, std::borrow::Cow<'static, str>) {
    (StepgaugeStatus::ErrorRecording, error.to_string().into())
}

unsafe fn inner<'a>(recorder: *mut StepgaugeRecorder) -> Option<&'a Mutex<Recorder>> {
    unsafe { recorder.as_ref() }.map(|recorder| &recorder.0)
}

unsafe fn try_mark(
    recorder: *mut StepgaugeRecorder,
    call: impl FnOnce(&mut Recorder) -> Outcome,
) -> StepgaugeStatus {
    with(unsafe { inner(recorder) }, |recorder| {
        call(recorder)?;
        match recorder.refusal {
            None => Ok(()),
            Some(Refusal::Full) => {
                Err((StepgaugeStatus::ErrorFull, "the capture is not being written fast enough".into()))
            }
            Some(Refusal::TooLong) => {
                Err((StepgaugeStatus::ErrorLength, "a field is longer than 128 KiB".into()))
            }
            Some(Refusal::Wrong(why)) => Err((StepgaugeStatus::ErrorArgument, why.into())),
        }
    })
}

unsafe fn mark(recorder: *mut StepgaugeRecorder, call: impl FnOnce(&mut Recorder)) -> StepgaugeStatus {
    let call = |recorder: &mut Recorder| {
        call(recorder);
        Ok(())
    };
    unsafe { try_mark(recorder, call) }
}

unsafe fn field<'a>(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: impl FnOnce() -> Outcome<Value<'a>>,
) -> StepgaugeStatus {
    unsafe {
        try_mark(recorder, |recorder| {
            text(name, "the name is NULL").and_then(|name| value().map(|value| recorder.field(name, value)))
        })
    }
}

/// Sets `*recorder`, to NULL on an error. The capture is gzipped if `path` ends in .gz. It replaces an older file,
/// and is flushed twice a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_start(
    path: *const c_char,
    recording: *const StepgaugeRecording,
    recorder: *mut *mut StepgaugeRecorder,
) -> StepgaugeStatus {
    let start =
        || unsafe { Recorder::start(text(path, "the path is NULL")?, &read(recording)?).map_err(failed) };
    create(unsafe { recorder.as_mut() }, || Ok(StepgaugeRecorder(Mutex::new(start()?))))
}

/// Waits for the capture to be written, and frees the recorder whatever it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_finish(recorder: *mut StepgaugeRecorder) -> StepgaugeStatus {
    guard(|| {
        let owned = (!recorder.is_null())
            .then(|| unsafe { Box::from_raw(recorder) })
            .ok_or(null("the recorder is NULL"))?;
        owned.0.into_inner().unwrap_or_else(PoisonError::into_inner).finish().map_err(failed)
    })
}

/// Your loop has woken up. A frame runs any number of ticks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_frame(recorder: *mut StepgaugeRecorder) -> StepgaugeStatus {
    unsafe { mark(recorder, Recorder::frame) }
}

/// A tick is due, and cannot run for want of this player's commands. The stall lasts until the next tick begins.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_stall(
    recorder: *mut StepgaugeRecorder,
    waiting_for: u32,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.stall(waiting_for as usize)) }
}

/// Ticks have the same numbers on every device, and only go up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_begin_tick(
    recorder: *mut StepgaugeRecorder,
    tick: u64,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.begin_tick(tick)) }
}

/// The tick is over. Its fields, if there were any, stand for its hash.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_end_tick(recorder: *mut StepgaugeRecorder) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.end_tick(None)) }
}

/// The tick is over, and this is the hash of the state after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_end_tick_with_hash(
    recorder: *mut StepgaugeRecorder,
    hash: u64,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.end_tick(Some(hash))) }
}

/// Before the tick ends: one field of the state after it. List the same ones on every device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_int(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: i64,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// As stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_uint(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: u64,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// As stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_float(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: f32,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// As stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_double(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: f64,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// As stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_text(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: *const c_char,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || text(value, "the value is NULL").map(Value::from)) }
}

/// This player has issued and sent its command `number`, which is meant for `target_tick`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_command_issued(
    recorder: *mut StepgaugeRecorder,
    number: u64,
    target_tick: u64,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.command_issued(number, target_tick)) }
}

/// This player has heard that every other has its command `number`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_command_delivered(
    recorder: *mut StepgaugeRecorder,
    number: u64,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.command_delivered(number)) }
}

/// Within a tick: a command of any player runs. Only `replay` needs its bytes, of which there are at most 65,536.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_command_ran(
    recorder: *mut StepgaugeRecorder,
    player: u32,
    number: u64,
    issued_tick: u64,
    command: *const u8,
    length: usize,
) -> StepgaugeStatus {
    unsafe {
        try_mark(recorder, |recorder| {
            bytes(command, length, MAX_COMMAND_BYTES)
                .map(|command| recorder.command_ran(player as usize, number, issued_tick, command))
        })
    }
}

/// A packet's time to that player and back, less the time that its answer was held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_round_trip(
    recorder: *mut StepgaugeRecorder,
    other: u32,
    time_ns: u64,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.round_trip(other as usize, Duration::from_nanos(time_ns))) }
}

/// The time since the start. Player 0 sends this to the others, for stepgauge_recorder_host_clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_now(
    recorder: *mut StepgaugeRecorder,
    now_ns: *mut u64,
) -> StepgaugeStatus {
    unsafe {
        with(inner(recorder), |recorder| {
            now_ns
                .as_mut()
                .map(|now| *now = recorder.now().as_nanos() as u64)
                .ok_or(null("the place for the result is NULL"))
        })
    }
}

/// An answer from player 0 has just come, `round_trip_ns` after this player asked, and holds the time there.
/// A few of these a second put the players on one clock, with a bound on its error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_host_clock(
    recorder: *mut StepgaugeRecorder,
    host_now_ns: u64,
    round_trip_ns: u64,
) -> StepgaugeStatus {
    unsafe {
        mark(recorder, |recorder| {
            recorder.host_clock(Duration::from_nanos(host_now_ns), Duration::from_nanos(round_trip_ns))
        })
    }
}

/// From now on your drift control asks for this rate: 1 is nominal, and 0.97 is 3% slow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_adjust(
    recorder: *mut StepgaugeRecorder,
    rate: f64,
) -> StepgaugeStatus {
    unsafe { mark(recorder, |recorder| recorder.adjust(rate)) }
}
