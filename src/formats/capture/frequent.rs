//! Parses the few kinds of line that make up nearly all of a capture, several times as quickly as serde does.
//!
//! It takes a line only in exactly the form in which stepgauge writes it. Any other line is parsed the usual way.

use crate::model::event::{Event, Hash, Kind};
use crate::model::units::{PeerId, Span, Tick, Time};

/// The most digits of a number here. So many cannot overflow.
const MAX_DIGITS: usize = 18;

/// What is left of a line.
struct Rest<'a>(&'a [u8]);

impl Rest<'_> {
    /// Passes over `text` if that comes next, and returns whether it did.
    #[inline(always)]
    fn skip(&mut self, text: &str) -> bool {
        let after = self.0.strip_prefix(text.as_bytes());
        self.0 = after.unwrap_or(self.0);
        after.is_some()
    }

    /// Reads a whole number. JSON allows no zero before another digit.
    fn integer(&mut self) -> Option<i64> {
        let is_negative = self.skip("-");
        let mut value = 0;
        let mut length = 0;
        while let Some(digit) = self.0.get(length).filter(|byte| byte.is_ascii_digit() && length < MAX_DIGITS)
        {
            value = value * 10 + i64::from(digit - b'0');
            length += 1;
        }
        let is_well_formed = length > 0 && (self.0[0] != b'0' || (length == 1 && !is_negative));
        self.0 = &self.0[length..];
        is_well_formed.then_some(if is_negative { -value } else { value })
    }

    /// Reads the number after `key`, which has to come next.
    #[inline(always)]
    fn required<T: TryFrom<i64>>(&mut self, key: &str) -> Option<T> {
        if self.skip(key) { self.integer()?.try_into().ok() } else { None }
    }

    /// Reads the number after `key`, or gives zero if that key does not come next.
    #[inline(always)]
    fn or_zero<T: TryFrom<i64>>(&mut self, key: &str) -> Option<T> {
        if self.skip(key) { self.integer()? } else { 0 }.try_into().ok()
    }

    fn hash(&mut self) -> Option<Hash> {
        let (digits, after) = self.0.split_first_chunk::<16>()?;
        self.0 = after.strip_prefix(b"\"")?;
        let mut bytes = [0; 8];
        hex::decode_to_slice(digits, &mut bytes).ok()?;
        Some(Hash(u64::from_be_bytes(bytes)))
    }

    fn kind(&mut self) -> Option<Kind> {
        Some(if self.skip(r#","kind":"frame""#) {
            Kind::Frame { late_ns: Span(self.or_zero(r#","late_ns":"#)?) }
        } else if self.skip(r#","kind":"tick""#) {
            Kind::Tick {
                tick: Tick(self.required(r#","tick":"#)?),
                hash: if self.skip(r#","hash":""#) { Some(self.hash()?) } else { None },
                work_ns: Span(self.or_zero(r#","work_ns":"#)?),
                adjust_ppm: self.or_zero(r#","adjust_ppm":"#)?,
                catch_up_ppm: self.or_zero(r#","catch_up_ppm":"#)?,
            }
        } else if self.skip(r#","kind":"departed""#) {
            Kind::Departed {
                other: PeerId(self.required(r#","other":"#)?),
                number: self.required(r#","number":"#)?,
                added_ns: Span(self.or_zero(r#","added_ns":"#)?),
                bytes: None,
            }
        } else if self.skip(r#","kind":"arrived""#) {
            Kind::Arrived {
                other: PeerId(self.required(r#","other":"#)?),
                number: self.required(r#","number":"#)?,
                waited: false,
            }
        } else if self.skip(r#","kind":"round_trip""#) {
            Kind::RoundTrip {
                other: PeerId(self.required(r#","other":"#)?),
                span_ns: Span(self.required(r#","span_ns":"#)?),
            }
        } else {
            return None;
        })
    }
}

/// Returns the event on `line`, or `None` unless it is an event of a frequent kind in the usual form.
pub fn parse(line: &[u8]) -> Option<Event> {
    let mut rest = Rest(line);
    let event = Event {
        peer: PeerId(rest.required(r#"{"peer":"#)?),
        seq: rest.required(r#","seq":"#)?,
        time: Time(rest.required(r#","time_ns":"#)?),
        kind: rest.kind()?,
    };
    matches!(rest.0, b"}\n" | b"}\r\n").then_some(event)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: [&str; 6] = [
        r#""frame""#,
        r#""frame","late_ns":-40"#,
        r#""tick","tick":50,"hash":"00ff00ff00ff12ab","work_ns":6,"adjust_ppm":-7,"catch_up_ppm":2147483647"#,
        r#""departed","other":1,"number":5,"added_ns":999999999999999999"#,
        r#""arrived","other":1,"number":0"#,
        r#""round_trip","other":1,"span_ns":5"#,
    ];

    #[test]
    fn it_reads_a_line_as_the_usual_parser_does_or_not_at_all() {
        for rest in LINES {
            let line = format!("{{\"peer\":1,\"seq\":20,\"time_ns\":3,\"kind\":{rest}}}\n").into_bytes();
            assert_eq!(parse(&line), Some(serde_json::from_slice(&line).unwrap()), "{rest}");
            for place in 0..line.len() {
                for new in ["", "0", "9", "-", ".", "\"", " ", "g"] {
                    for end in [place, place + 1] {
                        let changed = [&line[..place], new.as_bytes(), &line[end..]].concat();
                        if let Some(event) = parse(&changed) {
                            assert_eq!(serde_json::from_slice(&changed).ok(), Some(event));
                        }
                    }
                }
            }
        }
    }
}
