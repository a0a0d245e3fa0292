//! The C functions of the recorder.

// SAFETY, for this whole file: each pointer is either NULL, which is checked, or valid as the header requires.

use super::{Outcome, StepgaugeStatus, bytes, create, guard, null, text, with_lock};
use crate::game::Value;
use crate::game::plugin::foreign::check_version;
use crate::run::recorder::{MAX_COMMAND_BYTES, NewSettings, Recorder, Recording, Refusal};
use std::ffi::c_char;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Records the timing of your own game loop to a capture file. A background thread writes the file, so no call between
/// the start and the finish blocks or allocates. Only stepgauge_recorder_begin_tick is required; each other call adds
/// figures to the report.
pub struct StepgaugeRecorder(Mutex<Recorder>);

/// A description of the match to record: the game, the players and the tick rate.
#[repr(C)]
pub struct StepgaugeRecording {
    /// Set this to STEPGAUGE_INTERFACE_VERSION.
    pub interface_version: u32,
    /// The game's name, which must not be empty or "demo". Captures can be merged only if their `game` and `version`
    /// match.
    pub game: *const c_char,
    /// The game's version.
    pub version: *const c_char,
    /// The name that reports give this player, and by which `stepgauge compare` matches players. With NULL, the name is
    /// "player 0", "player 1" and so on.
    pub name: *const c_char,
    /// The number of the player on this device, from 0.
    pub player: u32,
    /// The number of players in the match, from 2 to 16.
    pub players: u32,
    /// The game's nominal tick rate.
    pub ticks_per_second: f64,
    /// The number of ticks between issuing a command and running it, or that a server's client buffers.
    pub delay_ticks: u32,
    /// The seed of the game's random numbers, below 2^63. Only `stepgauge replay` needs it.
    pub seed: u64,
}

/// The kind of netcode that a recorded game has. A zeroed struct stands for a game in which every player plays, and
/// waits for the others' commands.
#[repr(C)]
pub struct StepgaugeNetcode {
    /// NULL or "strict" if every player waits for the others' commands. "server" if player 0 is a server that sets the
    /// pace; `delay_ticks` is then the number of ticks that a client buffers. "rollback" if players run ticks on a guess.
    pub protocol: *const c_char,
    /// How a server's client catches up: "smooth", "drain", or the most ticks that it runs in a frame, such as "3". NULL
    /// stands for "smooth".
    pub catch_up: *const c_char,
    /// Not 0 if player 0 only hosts the match. It then gets no verdict.
    pub has_dedicated_host: u32,
}

/// The settings that someone has chosen in `stepgauge listen`, and the tick from which every player should use them.
#[repr(C)]
pub struct StepgaugeSettings {
    /// The first tick that should run with these settings. It is about a second ahead when the game gets it.
    pub tick: u64,
    /// The tick rate.
    pub ticks_per_second: f64,
    /// The number of ticks between issuing a command and running it, or that a server's client buffers.
    pub delay_ticks: u32,
    /// The number of ticks between two comparisons of the players' states. With 0, keep the game's own.
    pub check_ticks: u32,
}

/// Converts a C description of a recording. The version is checked first, since it decides the struct's size.
unsafe fn read_recording(recording: *const StepgaugeRecording) -> Outcome<Recording> {
    unsafe {
        let version = recording.cast::<u32>().as_ref().ok_or(null("the recording is NULL"))?;
        check_version(*version).map_err(|error| (StepgaugeStatus::ErrorVersion, error.to_string().into()))?;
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
            protocol: None,
            catch_up: None,
            has_dedicated_host: false,
        })
    }
}

pub(super) fn recording_error(error: impl ToString) -> (StepgaugeStatus, std::borrow::Cow<'static, str>) {
    (StepgaugeStatus::ErrorRecording, error.to_string().into())
}

unsafe fn inner<'a>(recorder: *mut StepgaugeRecorder) -> Option<&'a Mutex<Recorder>> {
    unsafe { recorder.as_ref() }.map(|recorder| &recorder.0)
}

/// Returns an error if the recorder refused its latest call, for example because its queue is full.
fn outcome_of(recorder: &Recorder) -> Outcome {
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
}

/// Runs `call` on the recorder, and returns a status that says whether it was recorded. `call` fails if it cannot
/// convert its arguments, and the capture then counts a wrong call of `name`.
unsafe fn try_record(
    recorder: *mut StepgaugeRecorder,
    name: &'static str,
    call: impl FnOnce(&mut Recorder) -> Outcome,
) -> StepgaugeStatus {
    with_lock(unsafe { inner(recorder) }, |recorder| {
        call(recorder)
            .inspect_err(|_| recorder.refuse(name, "an argument is NULL, too long or not UTF-8"))?;
        outcome_of(recorder)
    })
}

/// Runs `call` on the recorder, and returns a status that says whether it was recorded.
unsafe fn record(recorder: *mut StepgaugeRecorder, call: impl FnOnce(&mut Recorder)) -> StepgaugeStatus {
    with_lock(unsafe { inner(recorder) }, |recorder| {
        call(recorder);
        outcome_of(recorder)
    })
}

/// Records one named field of the game state. `value` is a closure so that an error in converting the value from C is
/// reported like any other error.
unsafe fn field<'a>(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: impl FnOnce() -> Outcome<Value<'a>>,
) -> StepgaugeStatus {
    unsafe {
        try_record(recorder, "field", |recorder| {
            recorder.field(text(name, "the name is NULL")?, value()?);
            Ok(())
        })
    }
}

/// Starts recording to the file at `path`, replacing any file that is there. Sets `*recorder` to the new recorder, or
/// to NULL on an error. The capture is gzipped if `path` ends in .gz, and is flushed twice a second. If the
/// environment variable STEPGAUGE_LINK is set, the recorder also streams to that link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_start(
    path: *const c_char,
    recording: *const StepgaugeRecording,
    recorder: *mut *mut StepgaugeRecorder,
) -> StepgaugeStatus {
    let start = || unsafe {
        Recorder::start(text(path, "the path is NULL")?, &read_recording(recording)?).map_err(recording_error)
    };
    create(unsafe { recorder.as_mut() }, || Ok(StepgaugeRecorder(Mutex::new(start()?))))
}

/// Starts streaming to the `link` that `stepgauge listen` prints, and also records to the file at `path` unless that is
/// NULL. If `link` is NULL, the environment variable STEPGAUGE_LINK is used if it is set. Sets `*recorder` to the new
/// recorder, or to NULL on an error.
///
/// This does not wait for the listener. A background thread keeps trying to reach it, and sends it everything from the
/// start when it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_stream(
    link: *const c_char,
    path: *const c_char,
    recording: *const StepgaugeRecording,
    recorder: *mut *mut StepgaugeRecorder,
) -> StepgaugeStatus {
    unsafe { stepgauge_recorder_open(link, path, recording, std::ptr::null(), recorder) }
}

/// Does the same as stepgauge_recorder_stream, and also declares the game's kind of `netcode`, unless that is NULL.
/// Every player of a match must declare the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_open(
    link: *const c_char,
    path: *const c_char,
    recording: *const StepgaugeRecording,
    netcode: *const StepgaugeNetcode,
    recorder: *mut *mut StepgaugeRecorder,
) -> StepgaugeStatus {
    let optional = |given: *const c_char| (!given.is_null()).then(|| unsafe { text(given, "") }).transpose();
    let start = || {
        let mut recording = unsafe { read_recording(recording) }?;
        if let Some(netcode) = unsafe { netcode.as_ref() } {
            recording.protocol = optional(netcode.protocol)?.map(String::from);
            recording.catch_up = optional(netcode.catch_up)?.map(String::from);
            recording.has_dedicated_host = netcode.has_dedicated_host != 0;
        }
        Recorder::stream(optional(link)?, optional(path)?.map(Path::new), &recording).map_err(recording_error)
    };
    create(unsafe { recorder.as_mut() }, || Ok(StepgaugeRecorder(Mutex::new(start()?))))
}

/// Returns STEPGAUGE_STATUS_ERROR_RECORDING if the recorder has a link and its events are not reaching the listener at
/// present. stepgauge_last_error then says why. Unlike the calls that record, this one allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_stream_status(
    recorder: *mut StepgaugeRecorder,
) -> StepgaugeStatus {
    with_lock(unsafe { inner(recorder) }, |recorder| {
        recorder.stream_problem().map_or(Ok(()), |problem| Err(recording_error(problem)))
    })
}

/// Ends the recording, and waits until the capture is written. It waits at most a second for a listener. Frees the
/// recorder, even if it returns an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_finish(recorder: *mut StepgaugeRecorder) -> StepgaugeStatus {
    guard(|| {
        if recorder.is_null() {
            return Err(null("the recorder is NULL"));
        }
        let owned = unsafe { Box::from_raw(recorder) };
        owned.0.into_inner().unwrap_or_else(PoisonError::into_inner).finish().map_err(recording_error)
    })
}

/// Records the start of a frame: one wake-up of your loop, which may run any number of ticks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_frame(recorder: *mut StepgaugeRecorder) -> StepgaugeStatus {
    unsafe { record(recorder, Recorder::frame) }
}

/// Records that a tick is due but cannot run, because the commands of player `waiting_for` have not arrived. The stall
/// lasts until the next tick begins.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_stall(
    recorder: *mut StepgaugeRecorder,
    waiting_for: u32,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.stall(waiting_for as usize)) }
}

/// Records the start of a tick. Tick numbers must increase, and must be the same on every device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_begin_tick(
    recorder: *mut StepgaugeRecorder,
    tick: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.begin_tick(tick)) }
}

/// Records the end of the current tick. If fields were recorded for the tick, their hash is used to detect desyncs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_end_tick(recorder: *mut StepgaugeRecorder) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.end_tick(None)) }
}

/// Records the end of the current tick, with the hash of the game state after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_end_tick_with_hash(
    recorder: *mut StepgaugeRecorder,
    hash: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.end_tick(Some(hash))) }
}

/// Records a named signed integer of the game state after the current tick, so that a desync report can say which
/// fields differ. Call it before the tick ends, and list the same fields on every device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_int(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: i64,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// Records a named unsigned integer of the game state. See stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_uint(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: u64,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// Records a named float of the game state. See stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_float(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: f32,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// Records a named double of the game state. See stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_double(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: f64,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || Ok(value.into())) }
}

/// Records a named string of the game state. See stepgauge_recorder_field_int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_field_text(
    recorder: *mut StepgaugeRecorder,
    name: *const c_char,
    value: *const c_char,
) -> StepgaugeStatus {
    unsafe { field(recorder, name, || text(value, "the value is NULL").map(Value::from)) }
}

/// Records that this player has issued and sent a command that should run on `target_tick`. `number` is your own
/// identifier for the command, such as a counter, and later calls refer to the command by it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_command_issued(
    recorder: *mut StepgaugeRecorder,
    number: u64,
    target_tick: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.command_issued(number, target_tick)) }
}

/// Records that this player has heard that every other player has received its command `number`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_command_delivered(
    recorder: *mut StepgaugeRecorder,
    number: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.command_delivered(number)) }
}

/// Records that the command `number` of `player`, issued on `issued_tick`, runs in the current tick. Call it for every
/// player's commands. Only `stepgauge replay` needs the command's bytes, of which there may be at most 65,536.
/// `command` may be NULL if `length` is 0.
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
        try_record(recorder, "command_ran", |recorder| {
            let command = bytes(command, length, MAX_COMMAND_BYTES)?;
            recorder.command_ran(player as usize, number, issued_tick, command);
            Ok(())
        })
    }
}

/// Records a round trip to the player `other`: a packet's time there and back, less the time that the player held its
/// answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_round_trip(
    recorder: *mut StepgaugeRecorder,
    other: u32,
    time_ns: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.round_trip(other as usize, Duration::from_nanos(time_ns))) }
}

/// Sets `*now_ns` to the time since the recording started. Player 0 sends this to the other players, who pass it to
/// stepgauge_recorder_host_clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_now(
    recorder: *mut StepgaugeRecorder,
    now_ns: *mut u64,
) -> StepgaugeStatus {
    unsafe {
        with_lock(inner(recorder), |recorder| {
            let now_ns = now_ns.as_mut().ok_or(null("the place for the result is NULL"))?;
            *now_ns = recorder.now().as_nanos() as u64;
            Ok(())
        })
    }
}

/// Records a reading of player 0's clock, as soon as it arrives in an answer from that player. `host_now_ns` is what
/// stepgauge_recorder_now gave on player 0, and `round_trip_ns` is the time since this player asked. A few readings a
/// second let `stepgauge merge` put all players on one clock, with a known bound on its error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_host_clock(
    recorder: *mut StepgaugeRecorder,
    host_now_ns: u64,
    round_trip_ns: u64,
) -> StepgaugeStatus {
    unsafe {
        record(recorder, |recorder| {
            recorder.host_clock(Duration::from_nanos(host_now_ns), Duration::from_nanos(round_trip_ns))
        })
    }
}

/// Records the speed that your drift control asks for from now on: 1 is nominal, and 0.97 is 3% slow. `rate` must be
/// from 0.001 to 1,000.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_adjust(
    recorder: *mut StepgaugeRecorder,
    rate: f64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.adjust(rate)) }
}

/// Records that this player's commands for `tick` are final, and go out for the first time. Call it for every tick,
/// with or without commands, and not for a resend. Together with stepgauge_recorder_commands_arrived on the other
/// devices, this lets `stepgauge tune` answer for your own netcode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_commands_sent(
    recorder: *mut StepgaugeRecorder,
    tick: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.commands_sent(tick)) }
}

/// Records that the game has loaded its state from before `tick`, to run that tick and the later ones again. Mark each
/// of those as usual: their new hashes and fields replace the earlier ones, and their time is the rollback's cost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_rollback(
    recorder: *mut StepgaugeRecorder,
    tick: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.rollback(tick)) }
}

/// Records that all ticks up to `tick` are final. Only those are then compared between players. In a game that rolls
/// back, call it on every frame from the start of the match, after any rollback has run its ticks again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_confirm(
    recorder: *mut StepgaugeRecorder,
    tick: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.confirm(tick)) }
}

/// Records that the game now holds all the commands of the other player `player` for `tick`. Call it for every tick and
/// every other player, where your loop takes the commands in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_commands_arrived(
    recorder: *mut StepgaugeRecorder,
    player: u32,
    tick: u64,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.commands_arrived(player as usize, tick)) }
}

/// Records that a packet of `size` bytes has been sent to the player `other`. The packets to each player have to be
/// numbered consecutively, from any start, since a gap in the numbers is how loss is seen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_packet_sent(
    recorder: *mut StepgaugeRecorder,
    other: u32,
    number: u64,
    size: usize,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.packet_sent(other as usize, number, size)) }
}

/// Records that a packet of `size` bytes has arrived from the player `other`, who gave it `number`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_packet_arrived(
    recorder: *mut StepgaugeRecorder,
    other: u32,
    number: u64,
    size: usize,
) -> StepgaugeStatus {
    unsafe { record(recorder, |recorder| recorder.packet_arrived(other as usize, number, size)) }
}

/// Marks this moment with `note`, of at most 1,000 bytes. The plots and the summary show the mark.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_mark(
    recorder: *mut StepgaugeRecorder,
    note: *const c_char,
) -> StepgaugeStatus {
    unsafe {
        try_record(recorder, "mark", |recorder| {
            recorder.mark(text(note, "the note is NULL")?);
            Ok(())
        })
    }
}

/// If the listener has asked for new settings since the last call, writes them to `*settings` and sets `*is_new` to 1.
/// Otherwise sets `*is_new` to 0 and leaves `*settings` alone. Call it on every frame: the listener enables its sliders
/// only when every player does. Apply the settings when their tick is about to begin, and then call
/// stepgauge_recorder_settings_applied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_poll_settings(
    recorder: *mut StepgaugeRecorder,
    settings: *mut StepgaugeSettings,
    is_new: *mut i32,
) -> StepgaugeStatus {
    let poll = |recorder: &mut Recorder| {
        if settings.is_null() || is_new.is_null() {
            return Err(null("the place for the result is NULL"));
        }
        let polled = recorder.poll_settings();
        unsafe { is_new.write(polled.is_some().into()) };
        if let Some(NewSettings { tick, ticks_per_second, delay_ticks, check_ticks }) = polled {
            let check_ticks = check_ticks.unwrap_or(0);
            unsafe { settings.write(StepgaugeSettings { tick, ticks_per_second, delay_ticks, check_ticks }) };
        }
        Ok(())
    };
    with_lock(unsafe { inner(recorder) }, poll)
}

/// Records that the game uses `settings` from now on, which begins a new segment of the capture. Call it just before or
/// just after the stepgauge_recorder_begin_tick of the first tick that uses them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepgauge_recorder_settings_applied(
    recorder: *mut StepgaugeRecorder,
    settings: *const StepgaugeSettings,
) -> StepgaugeStatus {
    unsafe {
        try_record(recorder, "settings_applied", |recorder| {
            let &StepgaugeSettings { tick, ticks_per_second, delay_ticks, check_ticks } =
                settings.as_ref().ok_or(null("the settings are NULL"))?;
            let check_ticks = (check_ticks > 0).then_some(check_ticks);
            recorder.settings_applied(&NewSettings { tick, ticks_per_second, delay_ticks, check_ticks });
            Ok(())
        })
    }
}
