//! The C interface of a game. cbindgen copies these comments into include/stepgauge.h.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};

/// The version of this header's structs. A later one only adds to their ends, and every earlier one keeps working.
pub const STEPGAUGE_INTERFACE_VERSION: u32 = 1;

/// Where a game lists its state. Pass `context` to each call. Give each field a name of its own, in UTF-8.
#[repr(C)]
pub struct StepgaugeFields {
    pub context: *mut c_void,
    pub add_int: unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: i64),
    pub add_uint: unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: u64),
    pub add_float: unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: f32),
    pub add_double: unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: f64),
    pub add_text: unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: *const c_char),
}

/// A game's logic. The same commands on the same ticks have to give the same state on every device.
///
/// Several copies run in one process, each on one thread at a time, so keep all state in the copy. A function
/// returns 0, or else the run ends with an error that names it. None may throw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct StepgaugeGame {
    /// STEPGAUGE_INTERFACE_VERSION.
    pub interface_version: u32,
    /// Peers play together only if their `name` and `version` are equal.
    pub name: *const c_char,
    pub version: *const c_char,
    /// A new copy, or NULL if there can be none.
    pub create: Option<unsafe extern "C" fn(seed: u64, players: u32) -> *mut c_void>,
    pub destroy: Option<unsafe extern "C" fn(game: *mut c_void)>,
    /// Applies a command of the tick that is about to be stepped. The bytes are from another device, so check them.
    pub command:
        Option<unsafe extern "C" fn(game: *mut c_void, player: u32, bytes: *const u8, length: usize) -> i32>,
    /// Runs `tick`, which always stands for `interval_ns` however it is paced.
    pub step: Option<unsafe extern "C" fn(game: *mut c_void, tick: u64, interval_ns: u64) -> i32>,
    /// Sets `*length` to the size of the whole state, and writes it if it fits. If not, it is called again with room.
    pub save: Option<
        unsafe extern "C" fn(
            game: *const c_void,
            buffer: *mut u8,
            capacity: usize,
            length: *mut usize,
        ) -> i32,
    >,
    /// Takes the state that `save` wrote.
    pub load: Option<unsafe extern "C" fn(game: *mut c_void, saved: *const u8, length: usize) -> i32>,
    /// Optional: lists the state, so that a desync can be named.
    pub fields: Option<unsafe extern "C" fn(game: *const c_void, fields: *const StepgaugeFields) -> i32>,
    /// Optional: what peers compare, in place of a hash of what `save` writes.
    pub hash: Option<unsafe extern "C" fn(game: *const c_void, hash: *mut u64) -> i32>,
    /// Optional: makes up a bot's command from `random` and the state. `buffer` comes with `*length` random bytes.
    /// Set `*length` to the command's, or to 0 for none.
    pub bot_command: Option<
        unsafe extern "C" fn(
            game: *const c_void,
            player: u32,
            random: u64,
            buffer: *mut u8,
            capacity: usize,
            length: *mut usize,
        ) -> i32,
    >,
}

// SAFETY: the table and its two texts are never written to, and its functions are promised to work on any thread.
unsafe impl Send for StepgaugeGame {}
// SAFETY: as above.
unsafe impl Sync for StepgaugeGame {}
