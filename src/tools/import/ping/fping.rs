//! Reads a line of fping's text, which names its host on every line and is never translated:
//!
//! ```text
//! host : [0], 64 bytes, 21.0 ms (21.0 avg, 0% loss)
//! host : [1], timed out (21.0 avg, 50% loss)
//! host : duplicate for [0], 64 bytes, 30.2 ms
//! host : xmt/rcv/%loss = 2/1/50%, min/avg/max = 21.0/21.0/21.0
//! host : 21.0 -
//! ```

use super::line::{Answer, Line, Probe, Totals};
use crate::model::units::Span;
use crate::model::units::text::shortened;
use crate::tools::import::log::millis;
use crate::tools::import::table::number;

fn probe(host: String, text: &str) -> Option<Line> {
    let after_duplicate = text.strip_prefix("duplicate for ");
    let (sequence, rest) = after_duplicate.unwrap_or(text).strip_prefix('[')?.split_once("], ")?;
    let answer = if rest.starts_with("timed out") {
        Answer::Missing
    } else {
        let (ms, _) = rest.split_once(" bytes, ")?.1.split_once(" ms")?;
        match number(ms).and_then(millis) {
            Some(time) if after_duplicate.is_some() => Answer::Duplicate(time),
            Some(time) => Answer::Reply(time),
            None => Answer::Untimed,
        }
    };
    Some(Line::Probe(Probe { host: Some(host), number: Some(sequence.parse::<u32>().ok()?.into()), answer }))
}

fn totals(host: String, text: &str) -> Option<Line> {
    let mut counts = text.strip_prefix("xmt/rcv/%")?.split_once(" = ")?.1.split('/').map(str::parse::<u64>);
    let (sent, received) = (counts.next()?.ok()?, counts.next()?.ok()?);
    Some(Line::Totals(Some(host), Totals::new(sent, received.min(sent))))
}

fn list(host: String, text: &str) -> Option<Line> {
    // fping prints three digits or more, so a small whole number is none of its times.
    let time = |word: &str| -> Option<Option<Span>> {
        if word == "-" {
            Some(None)
        } else {
            number(word).filter(|_| word.len() >= 3).and_then(millis).map(Some)
        }
    };
    let times = text.split_whitespace().map(time).collect::<Option<Vec<_>>>()?;
    let is_an_address = host.contains(['.', ':']);
    (times.len() >= if is_an_address { 1 } else { 2 }).then_some(Line::List(host, times))
}

/// Reads a line from which the time stamp has been removed. Returns `None` if it is not one of fping's.
pub(super) fn parse(line: &str) -> Option<Line> {
    line.match_indices(" : ").take(3).find_map(|(at, separator)| {
        // With both -n and -A, the address follows the name in parentheses.
        let host = line[..at].split_whitespace().rfind(|word| !word.starts_with('('))?;
        let text = line[at + separator.len()..].trim_start();
        [probe, totals, list].iter().find_map(|read| read(shortened(host, 200), text))
    })
}
