//! What cbindgen reads. Given the whole crate, it would take every `pub const` for part of the interface.

#[path = "../src/plugin/abi.rs"]
mod abi;
#[path = "../src/ffi/mod.rs"]
mod ffi;
