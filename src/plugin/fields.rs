//! A game's state by name, spelt so that equal text means equal bits.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A snapshot has to fit in a line of a capture, escapes and all.
const MAX_BYTES: usize = 2 << 20;

/// The value of a field. Numbers and `&str` convert into it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Value<'a> {
    Int(i64),
    Uint(u64),
    Float(f32),
    Double(f64),
    Text(&'a str),
}

macro_rules! convert {
    ($($variant:ident: $($type:ty),+;)+) => {$($(
        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

convert! {
    Int: i8, i16, i32, i64;
    Uint: bool, u8, u16, u32, u64;
    Float: f32;
    Double: f64;
    Text: &'a str;
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => write!(out, "{value}"),
            Self::Uint(value) => write!(out, "{value}"),
            Self::Float(value) if value.is_nan() => write!(out, "NaN({:#x})", value.to_bits()),
            Self::Double(value) if value.is_nan() => write!(out, "NaN({:#x})", value.to_bits()),
            // The shortest digits that read back as the same bits.
            Self::Float(value) => write!(out, "{value:?}"),
            Self::Double(value) => write!(out, "{value:?}"),
            Self::Text(text) => out.write_str(text),
        }
    }
}

/// Where a game lists its state, so that a desync can be named.
#[derive(Debug, Default)]
pub struct Fields {
    list: Vec<(String, String)>,
    bytes: usize,
    left_out: u64,
}

impl Fields {
    /// Give each field a name of its own, such as `format_args!("units[{index}].x")`.
    pub fn add<'a>(&mut self, name: impl fmt::Display, value: impl Into<Value<'a>>) {
        let field = (name.to_string(), value.into().to_string());
        self.bytes += field.0.len() + field.1.len() + 8;
        if self.bytes <= MAX_BYTES { self.list.push(field) } else { self.left_out += 1 }
    }

    pub(crate) fn finish(mut self) -> Vec<(String, String)> {
        self.list
            .extend((self.left_out > 0).then(|| ("(fields left out)".into(), self.left_out.to_string())));
        self.list
    }
}
