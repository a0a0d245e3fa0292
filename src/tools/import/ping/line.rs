//! What a line of ping's or fping's output can say, whatever its format and language.

use crate::model::units::Span;

/// The meaning of one line.
pub(super) enum Line {
    /// The opening line of a call, with the host as the user named it and its address.
    Banner {
        name: Option<String>,
        address: Option<String>,
    },
    /// The line above the statistics on Unix, with its words, of which one is the host's name.
    Heading(Vec<String>),
    Probe(Probe),
    /// The line of the statistics that counts the probes, with the host if it names one.
    Totals(Option<String>, Totals),
    /// A host and the round trip of each of its probes, as `fping -C` lists them at the end.
    List(String, Vec<Option<Span>>),
    /// The line of the statistics that has the longest round trip, in milliseconds.
    Longest(f64),
    /// A line that cannot stand for a probe, such as a blank one.
    Nothing,
    /// Any other line. On Windows, it stands for a lost probe.
    Other,
}

/// A line about one probe.
pub(super) struct Probe {
    /// The host that answered, or under fping the one that was asked.
    pub(super) host: Option<String>,
    /// The sequence number, which Windows does not print.
    pub(super) number: Option<i64>,
    pub(super) answer: Answer,
}

/// What became of a probe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Answer {
    Reply(Span),
    /// A reply with a remark, in any language. It is a duplicate, is damaged, or comes from another address.
    Marked(Span),
    /// A reply that is called a duplicate.
    Duplicate(Span),
    /// A reply without a time.
    Untimed,
    /// A time-out or an error.
    Missing,
}

/// Ping's own count of its probes.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub(super) sent: u64,
    pub(super) received: u64,
    /// How long the call ran, if it says.
    pub(super) length_ms: Option<f64>,
    /// Whether `received` includes routers' error messages, as on Windows.
    pub(super) counts_errors: bool,
}

impl Totals {
    pub(super) fn new(sent: u64, received: u64) -> Self {
        Self { sent, received, length_ms: None, counts_errors: false }
    }
}
