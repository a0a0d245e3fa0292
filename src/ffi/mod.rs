//! The functions of include/stepgauge.h. cbindgen copies the comments of public items there.
//!
//! The header's opening states, once for all, what a caller has to promise.

#![allow(unsafe_code, clippy::missing_safety_doc)]

mod engine;
mod recorder;
#[cfg(all(test, feature = "cli"))]
mod tests;

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, TryLockError};

/// What every function returns. After an error, stepgauge_last_error says more.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepgaugeStatus {
    Ok = 0,
    /// A pointer is NULL.
    ErrorNull = -1,
    /// Something is too long or too short.
    ErrorLength = -2,
    /// A value is out of range, or the call is out of order.
    ErrorArgument = -3,
    /// A struct's interface_version is not known.
    ErrorVersion = -4,
    /// The recording could not begin, or its capture could not be written.
    ErrorRecording = -5,
    /// The recorder's queue is full. The capture counts what was dropped.
    ErrorFull = -6,
    /// Another call on the same object has not returned. This one did nothing.
    ErrorBusy = -7,
    /// A function of your game has returned an error.
    ErrorGame = -8,
    /// A bug in stepgauge. The object can only be closed.
    ErrorInternal = -9,
}

use StepgaugeStatus as Status;

type Outcome<T = ()> = Result<T, (Status, Cow<'static, str>)>;

const MAX_ERROR_BYTES: usize = 1_024;

thread_local! {
    static LAST_ERROR: RefCell<[u8; MAX_ERROR_BYTES]> = const { RefCell::new([0; MAX_ERROR_BYTES]) };
}

/// This thread's last error, in UTF-8. It is never NULL, and holds until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn stepgauge_last_error() -> *const c_char {
    LAST_ERROR.with(|text| text.as_ptr().cast_const().cast())
}

fn guard(call: impl FnOnce() -> Outcome) -> Status {
    let panicked = |_| Err((Status::ErrorInternal, "stepgauge has failed inside; please report it".into()));
    let Err((status, text)) = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked) else {
        return Status::Ok;
    };
    let length = text.floor_char_boundary(MAX_ERROR_BYTES - 1);
    LAST_ERROR.with_borrow_mut(|last| {
        last[..length].copy_from_slice(&text.as_bytes()[..length]);
        last[length] = 0;
    });
    status
}

fn null(what: &'static str) -> (Status, Cow<'static, str>) {
    (Status::ErrorNull, what.into())
}

/// Does not wait for another thread.
fn with<T>(object: Option<&Mutex<T>>, call: impl FnOnce(&mut T) -> Outcome) -> Status {
    guard(|| match object.ok_or(null("the recorder or match is NULL"))?.try_lock() {
        Ok(mut object) => call(&mut object),
        Err(TryLockError::WouldBlock) => {
            Err((Status::ErrorBusy, "another call on it has not returned".into()))
        }
        Err(TryLockError::Poisoned(_)) => {
            Err((Status::ErrorInternal, "it has failed inside; close it".into()))
        }
    })
}

/// `null_is` is the error for NULL.
unsafe fn text<'a>(text: *const c_char, null_is: &'static str) -> Outcome<&'a str> {
    // SAFETY: it is a C string, as the header asks.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }).ok_or(null(null_is))?;
    text.to_str().map_err(|_| (Status::ErrorArgument, "a text is not in UTF-8".into()))
}

/// A length beyond `most` is refused before anything is read.
unsafe fn bytes<'a>(bytes: *const u8, length: usize, most: usize) -> Outcome<&'a [u8]> {
    match length {
        0 => Ok(&[]),
        _ if bytes.is_null() => Err(null("the bytes are NULL, and their length is not 0")),
        _ if length > most => {
            Err((Status::ErrorLength, "the length is beyond the limit in stepgauge.h".into()))
        }
        // SAFETY: there are so many, as the header asks.
        _ => Ok(unsafe { std::slice::from_raw_parts(bytes, length) }),
    }
}

/// Sets `*out` to a new object, or to NULL if there can be none.
fn create<T>(out: Option<&mut *mut T>, make: impl FnOnce() -> Outcome<T>) -> Status {
    guard(|| {
        let out = out.ok_or(null("the place for the result is NULL"))?;
        *out = std::ptr::null_mut();
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}
