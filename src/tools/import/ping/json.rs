//! Reads one JSON object from `ping -j` of iputils or from `fping -J`. Both print an object for each reply and one for
//! the totals. fping wraps each in a key that says what it is.

use super::line::{Answer, Line, Probe, Totals};
use crate::model::units::text::shortened;
use crate::tools::import::log::{Format, millis};
use crate::tools::import::table;
use serde_json::Value;

/// Reads a number, which iputils may have put in quotes.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| table::number(value.as_str()?.trim_end_matches("ms")))
}

fn host(object: &Value) -> Option<String> {
    object["host"].as_str().map(|host| shortened(host, 200))
}

fn of_iputils(object: &Value) -> Option<Line> {
    if let Some((sent, received)) = object["transmitted"].as_u64().zip(object["received"].as_u64()) {
        let totals = Totals { length_ms: number(&object["time"]), ..Totals::new(sent, received.min(sent)) };
        return Some(Line::Totals(host(object), totals));
    }
    let sequence = u32::try_from(object["seq"].as_u64()?).ok()?;
    if ["bytes", "ttl", "error"].iter().all(|key| object[key].is_null()) {
        return None;
    }
    let is_damaged = |(key, value): (&String, &Value)| {
        let is_set = !matches!(value, Value::Bool(false) | Value::Null) && *value != 0;
        is_set && format!("{key} {value}").to_lowercase().contains("checksum")
    };
    let answer = match number(&object["time"]).and_then(millis) {
        Some(time) if object.as_object()?.iter().any(is_damaged) => Answer::Marked(time),
        Some(time) => Answer::Reply(time),
        None if object["error"].is_null() => Answer::Untimed,
        None => Answer::Missing,
    };
    // An error comes from a router, and not from the host that was asked.
    let host = host(object).filter(|_| answer != Answer::Missing);
    Some(Line::Probe(Probe { host, number: Some(sequence.into()), answer }))
}

fn of_fping(object: &Value) -> Option<Line> {
    let (kind, inner) = object.as_object()?.iter().next()?;
    let host = host(inner)?;
    let time = |value: &Value| number(value).and_then(millis);
    let answer = match kind.as_str() {
        "resp" => time(&inner["rtt"]).map_or(Answer::Untimed, Answer::Reply),
        "timeout" => Answer::Missing,
        "vSum" => return Some(Line::List(host, inner["values"].as_array()?.iter().map(time).collect())),
        "summary" => {
            let (sent, received) = inner["xmt"].as_u64().zip(inner["rcv"].as_u64())?;
            return Some(Line::Totals(Some(host), Totals::new(sent, received.min(sent))));
        }
        _ => return None,
    };
    let sequence = u32::try_from(inner["seq"].as_u64()?).ok()?;
    Some(Line::Probe(Probe { host: Some(host), number: Some(sequence.into()), answer }))
}

/// Reads the object that `text` ends with. Returns its meaning, the program that wrote it, and its time stamp in seconds
/// if it has one.
pub(super) fn parse(text: &str) -> Option<(Line, Format, Option<f64>)> {
    let text = text[text.find('{')?..].trim_end_matches([',', ' ']);
    // When probes overlap, iputils leaves a comma after the last value of its totals.
    let object: Value = serde_json::from_str(&text.replace(", }", "}")).ok()?;
    let stamp = number(&object["timestamp"]);
    let of_iputils = of_iputils(&object).map(|line| (line, Format::PingJson, stamp));
    of_iputils.or_else(|| Some((of_fping(&object)?, Format::Fping, None)))
}
