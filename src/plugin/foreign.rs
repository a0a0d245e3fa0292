//! A game behind the C interface, as a [`Game`].

#![allow(unsafe_code)]

use super::abi::{STEPGAUGE_INTERFACE_VERSION, StepgaugeFields, StepgaugeGame};
use super::{Failure, Fields, Game, Plugin, Value};
use crate::game::GameId;
use crate::settings::COMMAND_BYTES;
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use std::time::Duration;

/// A larger state is taken for a wrong length.
const MAX_SAVED_BYTES: usize = 64 << 20;

/// # Safety
///
/// `text` is null, or ends in a zero and outlives the result.
pub unsafe fn text<'a>(text: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

/// `None` if it is of an interface that we know.
pub fn unknown_version(version: u32) -> Option<String> {
    let remedy = if version == 0 { "set it to STEPGAUGE_INTERFACE_VERSION" } else { "update stepgauge" };
    (version != STEPGAUGE_INTERFACE_VERSION)
        .then(|| format!("its interface_version is {version}, and this stepgauge has {STEPGAUGE_INTERFACE_VERSION}; {remedy}"))
}

/// A copy of the table, if it has the functions that are `needed`.
///
/// # Safety
///
/// `table` is null, or points to a table of the version that it states.
pub unsafe fn checked(table: *const StepgaugeGame, needed: &[&str]) -> Result<StepgaugeGame, String> {
    // SAFETY: every version begins with its number, and only ours is read further.
    let table = unsafe {
        let version =
            table.cast::<u32>().as_ref().ok_or("its StepgaugeGame is NULL; give a pointer to one")?;
        unknown_version(*version).map_or(Ok(()), Err)?;
        *table
    };
    let present = [
        ("name", !table.name.is_null()),
        ("version", !table.version.is_null()),
        ("create", table.create.is_some()),
        ("destroy", table.destroy.is_some()),
        ("command", table.command.is_some()),
        ("step", table.step.is_some()),
        ("save", table.save.is_some()),
        ("load", table.load.is_some()),
    ];
    let missing: Vec<_> =
        present.iter().filter(|(name, is_set)| !is_set && needed.contains(name)).map(|each| each.0).collect();
    if missing.is_empty() {
        Ok(table)
    } else {
        Err(format!("its StepgaugeGame has no {}; set that", missing.join(" and no ")))
    }
}

/// # Safety
///
/// As for `checked`, and the table's functions do as the header says for as long as the process runs.
pub unsafe fn plugin(table: *const StepgaugeGame) -> Result<Plugin, String> {
    let needed = ["name", "version", "create", "destroy", "command", "step", "save", "load"];
    // SAFETY: the caller's promise.
    let table = unsafe { checked(table, &needed) }?;
    // SAFETY: they are C strings.
    let [name, version] =
        [table.name, table.version].map(|each| unsafe { text(each) }.unwrap_or_default().into_owned());
    if !(1..=200).contains(&name.len()) || version.len() > 200 || name == crate::demo::id().name {
        return Err(
            "its name is empty, too long, or the demo's; give a name and a version of up to 200 bytes".into(),
        );
    }
    let failure = Failure::default();
    let shared = failure.clone();
    let make = move |seed: u64, players: usize| {
        let table = &table;
        // SAFETY: the caller's promise.
        let copy = Some(unsafe { table.create?(seed, players as u32) }).filter(|copy| !copy.is_null())?;
        // SAFETY: the copy is new, and so is ours alone.
        Some(Box::new(unsafe { Foreign::new(*table, copy, shared.clone()) }) as Box<dyn Game>)
    };
    Ok(Plugin { id: GameId { name, version }, make: Arc::new(make), failure })
}

/// Once a call has failed, it makes no more.
pub struct Foreign {
    table: StepgaugeGame,
    copy: *mut c_void,
    pub failure: Failure,
    saved_bytes: Cell<usize>,
}

// SAFETY: the header says that a copy is used on one thread at a time, and not that it is always the same.
unsafe impl Send for Foreign {}

impl Foreign {
    /// # Safety
    ///
    /// The table's functions do as the header says on `copy`, until this is dropped. That calls `destroy`, if it is set.
    pub unsafe fn new(table: StepgaugeGame, copy: *mut c_void, failure: Failure) -> Self {
        Self { table, copy, failure, saved_bytes: Cell::new(256) }
    }

    fn fail(&self, what: String) {
        let _ = self.failure.set(what);
    }

    /// Says whether it was called and went well.
    fn call<F>(&self, name: &str, function: Option<F>, call: impl FnOnce(F) -> i32) -> bool {
        let status = function.filter(|_| self.failure.get().is_none()).map(call);
        status
            .filter(|&status| status != 0)
            .inspect(|status| self.fail(format!("{name} returned {status}; see its own log")));
        status == Some(0)
    }
}

unsafe extern "C" fn add<T: Into<Value<'static>>>(context: *mut c_void, name: *const c_char, value: T) {
    // SAFETY: the game passes on the context that `fields` gave it, and a C string.
    if let Some((fields, name)) = unsafe { context.cast::<Fields>().as_mut().zip(text(name)) } {
        fields.add(name, value);
    }
}

unsafe extern "C" fn add_text(context: *mut c_void, name: *const c_char, value: *const c_char) {
    // SAFETY: as above.
    if let (Some(fields), Some(name), value) =
        unsafe { (context.cast::<Fields>().as_mut(), text(name), text(value)) }
    {
        fields.add(name, value.as_deref().unwrap_or("(null)"));
    }
}

// SAFETY, for every call here: the promise of `new`, with pointers to buffers of the lengths that are given.
impl Game for Foreign {
    fn command(&mut self, player: usize, bytes: &[u8]) {
        self.call("command", self.table.command, |command| unsafe {
            command(self.copy, player as u32, bytes.as_ptr(), bytes.len())
        });
    }

    fn step(&mut self, tick: u64, interval: Duration) {
        self.call("step", self.table.step, |step| unsafe {
            step(self.copy, tick, interval.as_nanos() as u64)
        });
    }

    fn save(&self, out: &mut Vec<u8>) {
        let start = out.len();
        for is_last_try in [false, true] {
            let (capacity, mut length) = (self.saved_bytes.get(), 0);
            out.resize(start + capacity, 0);
            let buffer = out[start..].as_mut_ptr();
            let went_well = self.call("save", self.table.save, |save| unsafe {
                save(self.copy, buffer, capacity, &mut length)
            });
            if went_well && length <= capacity {
                return out.truncate(start + length);
            } else if went_well && (is_last_try || length > MAX_SAVED_BYTES) {
                self.fail(format!("save gave the length {length}; give the same when called again, and at most {MAX_SAVED_BYTES}"));
            } else if went_well {
                self.saved_bytes.set(length);
            }
        }
        out.truncate(start);
    }

    fn load(&mut self, saved: &[u8]) {
        self.call("load", self.table.load, |load| unsafe { load(self.copy, saved.as_ptr(), saved.len()) });
    }

    fn fields(&self, fields: &mut Fields) {
        let context = std::ptr::from_mut(fields).cast();
        let sink = StepgaugeFields {
            context,
            add_int: add,
            add_uint: add,
            add_float: add,
            add_double: add,
            add_text,
        };
        self.call("fields", self.table.fields, |fields| unsafe { fields(self.copy, &sink) });
    }

    fn hash(&self) -> Option<u64> {
        let mut value = 0;
        self.call("hash", self.table.hash, |hash| unsafe { hash(self.copy, &mut value) }).then_some(value)
    }

    fn bot_command(&self, player: usize, random: u64, command: &mut Vec<u8>) {
        let (capacity, mut length) = (*COMMAND_BYTES.end() as usize, command.len());
        command.resize(capacity, 0);
        let buffer = command.as_mut_ptr();
        self.call("bot_command", self.table.bot_command, |bot| unsafe {
            bot(self.copy, player as u32, random, buffer, capacity, &mut length)
        });
        if length > capacity {
            self.fail(format!("bot_command gave the length {length}; keep it to {capacity}"));
        }
        command.truncate(if self.failure.get().is_some() { 0 } else { length });
        command.shrink_to_fit();
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: the copy is not used again.
        self.table.destroy.inspect(|destroy| unsafe { destroy(self.copy) });
    }
}
