//! A Rust game behind the C interface, which is the only one that holds between two builds.

#![allow(unsafe_code)]

pub use super::abi::StepgaugeGame;

use super::abi::{STEPGAUGE_INTERFACE_VERSION, StepgaugeFields};
use super::{Fields, Game};
use std::ffi::{CString, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::time::Duration;

/// Makes a `cdylib` crate a library for `--game`, or a `staticlib` crate one for a phone to link.
///
/// It takes what [`Plugin::new`](crate::Plugin::new) does, as in `stepgauge::export_game!("tanks", "1", Tanks::new);`.
/// A panic in the game ends the run with an error.
#[macro_export]
macro_rules! export_game {
    ($name:expr, $version:expr, $new:expr $(,)?) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn stepgauge_game() -> *const $crate::__export::StepgaugeGame {
            extern "C" fn create(seed: u64, players: u32) -> *mut ::std::ffi::c_void {
                $crate::__export::create(|| ($new)(seed, players as usize))
            }
            static TABLE: $crate::__export::StepgaugeGame =
                $crate::__export::table(concat!($name, "\0"), concat!($version, "\0"), create);
            &TABLE
        }
    };
}

type Copy = Box<dyn Game>;

pub fn create<G: Game + 'static>(new: impl FnOnce() -> G) -> *mut c_void {
    let copy = catch_unwind(AssertUnwindSafe(|| Box::new(Box::new(new()) as Copy)));
    copy.map_or(std::ptr::null_mut(), |copy| Box::into_raw(copy).cast())
}

/// The texts end in a zero.
pub const fn table(
    name: &'static str,
    version: &'static str,
    create: extern "C" fn(u64, u32) -> *mut c_void,
) -> StepgaugeGame {
    StepgaugeGame {
        interface_version: STEPGAUGE_INTERFACE_VERSION,
        name: name.as_ptr().cast(),
        version: version.as_ptr().cast(),
        create: Some(create),
        destroy: Some(destroy),
        command: Some(command),
        step: Some(step),
        save: Some(save),
        load: Some(load),
        fields: Some(fields),
        hash: Some(hash),
        bot_command: Some(bot_command),
    }
}

// SAFETY, for all below: only `Foreign` calls these, with a copy from `create` and buffers of the lengths given.

unsafe fn with(game: *const c_void, call: impl FnOnce(&mut Copy)) -> i32 {
    catch_unwind(AssertUnwindSafe(|| call(unsafe { &mut *game.cast_mut().cast::<Copy>() })))
        .map_or(-1, |()| 0)
}

unsafe fn hand_over(bytes: &[u8], buffer: *mut u8, capacity: usize, length: *mut usize) {
    unsafe {
        *length = bytes.len();
        if let Some(room) = from_raw_parts_mut(buffer, capacity).get_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
        }
    }
}

unsafe extern "C" fn destroy(game: *mut c_void) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(game.cast::<Copy>()) })));
}

unsafe extern "C" fn command(game: *mut c_void, player: u32, bytes: *const u8, length: usize) -> i32 {
    unsafe { with(game, |game| game.command(player as usize, from_raw_parts(bytes, length))) }
}

unsafe extern "C" fn step(game: *mut c_void, tick: u64, interval_ns: u64) -> i32 {
    unsafe { with(game, |game| game.step(tick, Duration::from_nanos(interval_ns))) }
}

fn saved(game: &Copy) -> Vec<u8> {
    let mut bytes = Vec::new();
    game.save(&mut bytes);
    bytes
}

unsafe extern "C" fn save(game: *const c_void, buffer: *mut u8, capacity: usize, length: *mut usize) -> i32 {
    unsafe { with(game, |game| hand_over(&saved(game), buffer, capacity, length)) }
}

unsafe extern "C" fn load(game: *mut c_void, saved: *const u8, length: usize) -> i32 {
    unsafe { with(game, |game| game.load(from_raw_parts(saved, length))) }
}

unsafe extern "C" fn fields(game: *const c_void, sink: *const StepgaugeFields) -> i32 {
    let list = |game: &mut Copy| {
        let mut fields = Fields::default();
        game.fields(&mut fields);
        for (name, value) in fields.finish() {
            let [name, value] =
                [name, value].map(|text| CString::new(text.replace('\0', "\\0")).unwrap_or_default());
            unsafe { ((*sink).add_text)((*sink).context, name.as_ptr(), value.as_ptr()) };
        }
    };
    unsafe { with(game, list) }
}

unsafe extern "C" fn hash(game: *const c_void, hash: *mut u64) -> i32 {
    unsafe {
        with(game, |game| *hash = game.hash().unwrap_or_else(|| xxhash_rust::xxh3::xxh3_64(&saved(game))))
    }
}

unsafe extern "C" fn bot_command(
    game: *const c_void,
    player: u32,
    random: u64,
    buffer: *mut u8,
    capacity: usize,
    length: *mut usize,
) -> i32 {
    let make = |game: &mut Copy| unsafe {
        let mut command = from_raw_parts(buffer, *length).to_vec();
        game.bot_command(player as usize, random, &mut command);
        hand_over(&command, buffer, capacity, length);
    };
    unsafe { with(game, make) }
}
