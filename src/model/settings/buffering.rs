//! The settings of server-paced frame sync, each of which is either a word or a number.

use super::limits::{BUFFER_TICKS, CATCH_UP_TICKS, REDUNDANT_TICKS};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use std::fmt;
use std::ops::RangeInclusive;

/// A setting whose value is one of a few words, or a whole number.
pub trait WordOrNumber: Copy + PartialEq + 'static {
    /// Each word, with the value that it stands for.
    const WORDS: &[(&'static str, Self)];
    /// The numbers that are allowed.
    const NUMBERS: RangeInclusive<u32>;

    fn from_number(number: u32) -> Self;

    /// The value's number, or `None` if it is a word.
    fn number(self) -> Option<u32>;

    /// Reads a word in any case, or a number. Returns `None` for anything else, and for a number that is out of range.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        match Self::WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
            Some(&(_, value)) => Some(value),
            None => text.parse().ok().filter(|number| Self::NUMBERS.contains(number)).map(Self::from_number),
        }
    }

    /// Lists what is allowed, in words that can follow "give".
    fn choices() -> String {
        let words: Vec<_> = Self::WORDS.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        format!(
            "{}, or a whole number from {} to {}",
            words.join(", "),
            Self::NUMBERS.start(),
            Self::NUMBERS.end()
        )
    }
}

/// Implements [`WordOrNumber`], `Display` and serde for an enum that has one variant with a number.
macro_rules! word_or_number {
    ($type:ident: $($word:literal => $value:ident),+; $numbers:ident => $counted:ident) => {
        impl WordOrNumber for $type {
            const WORDS: &[(&'static str, Self)] = &[$(($word, Self::$value)),+];
            const NUMBERS: RangeInclusive<u32> = $numbers;

            fn from_number(number: u32) -> Self {
                Self::$counted(number)
            }

            fn number(self) -> Option<u32> {
                if let Self::$counted(number) = self { Some(number) } else { None }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$value => out.pad($word),)+
                    Self::$counted(number) => number.fmt(out),
                }
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                match self.number() {
                    Some(number) => number.serialize(out),
                    None => out.collect_str(self),
                }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let value = serde_json::Value::deserialize(input)?;
                let text = value.as_str().map_or_else(|| value.to_string(), String::from);
                Self::parse(&text).ok_or_else(|| D::Error::custom(format!("expected {}", Self::choices())))
            }
        }
    };
}

/// How many ticks a client keeps in hand, so that it can play on while the next ones are late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    /// Each client chooses for itself, from how late its ticks arrive.
    Auto,
    Ticks(u32),
}
word_or_number!(Buffer: "auto" => Auto; BUFFER_TICKS => Ticks);

impl Buffer {
    const USUAL_TICKS: u32 = 2;

    /// The size of the buffer in ticks. For an automatic one, this is the size that it starts with.
    pub fn ticks(self) -> u32 {
        self.number().unwrap_or(Self::USUAL_TICKS)
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self::Ticks(Self::USUAL_TICKS)
    }
}

/// Which ticks each of the server's datagrams carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Redundancy {
    /// Every tick that the client has not acknowledged.
    #[default]
    All,
    /// At most this many of the newest ticks. A client that misses more has to ask for them.
    Last(u32),
}
word_or_number!(Redundancy: "all" => All; REDUNDANT_TICKS => Last);

/// How a client gets back to the present when it has fallen behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CatchUp {
    /// It runs slightly fast, and fast-forwards only when it is far behind.
    #[default]
    Smooth,
    /// Whenever its buffer overflows, it runs every waiting tick in one frame.
    Drain,
    /// Whenever its buffer overflows, it runs up to this many ticks a frame until the buffer is only full.
    AtMost(u32),
}
word_or_number!(CatchUp: "smooth" => Smooth, "drain" => Drain; CATCH_UP_TICKS => AtMost);
