//! Imports the output of ping, from any system and in any language, and of fping.
//!
//! `text`, `fping` and `json` each turn a line into its meaning, and `transcript` sorts the lines into calls. A probe's
//! round trip is that of its first reply, and later replies are duplicates. Windows does not number its probes, so
//! there every line between the opening line and the statistics counts as one probe.

mod call;
mod fping;
mod json;
mod line;
#[cfg(test)]
mod tests;
mod text;
mod transcript;

use super::error::{Parsed, Problem};
use super::lines::Lines;
use super::log::{Format, Log, Skipped};
use super::stamp::{seconds_between, split_stamp};
use super::streams::Streams;
use crate::model::playback::MAX_VALUES;
use call::{Call, Tally};
use line::{Answer, Line};
use std::collections::HashMap;
use transcript::Transcript;

pub(super) const MAX_LINES: u64 = 2_000_000;
/// The most calls of ping that one log may hold.
const MAX_CALLS: usize = 200_000;
/// The length beyond which a line cannot be ping's, unless it is fping's list of round trips.
const MAX_LINE_BYTES: usize = 1_000;

/// A reader of lines, which also joins the lines of a JSON object that `jq` has indented.
#[derive(Default)]
struct Parser {
    object: Option<String>,
}

impl Parser {
    /// Returns a line's meaning, the program that wrote it, and its time stamp in seconds if it has one.
    fn parse(&mut self, line: &str) -> (Line, Format, Option<f64>) {
        if line.trim_end() == "{" {
            self.object = Some(String::new());
        }
        if let Some(mut object) = self.object.take() {
            object.push_str(line);
            if line.trim_end() == "}" {
                return json::parse(&object).unwrap_or((Line::Nothing, Format::Ping, None));
            }
            self.object = Some(object).filter(|object| object.len() < 1 << 20);
            return (Line::Nothing, Format::Ping, None);
        }
        // A spreadsheet may have put the line in quotes, and added empty cells.
        let line = line.trim_end_matches([',', ';', '\t', ' ']).trim_matches('"');
        let (stamp, text) = split_stamp(line);
        if let Some((parsed, format, own_stamp)) = json::parse(line) {
            (parsed, format, own_stamp.or(stamp))
        } else if let Some(parsed) = fping::parse(text) {
            (parsed, Format::Fping, stamp)
        } else if text.len() > MAX_LINE_BYTES {
            (Line::Nothing, Format::Ping, None)
        } else {
            (text::parse(text.trim()), Format::Ping, stamp)
        }
    }
}

/// Whether any of a file's first lines is one that only ping or fping would print.
pub(super) fn recognises(lines: &[String]) -> bool {
    let mut parser = Parser::default();
    lines.iter().any(|line| match parser.parse(line) {
        (Line::Probe(probe), Format::Ping, _) => {
            let lower = line.to_lowercase();
            let is_a_reply = !matches!(probe.answer, Answer::Missing | Answer::Untimed);
            lower.contains("icmp_seq")
                || (is_a_reply && (probe.host.is_some() || probe.number.is_some() || lower.contains("ttl")))
        }
        (Line::Totals(_, totals), ..) => {
            !totals.counts_errors || line.contains(|c: char| c == ':' || !c.is_ascii())
        }
        (Line::Probe(_) | Line::List(..), ..) => true,
        (Line::Banner { address, .. }, ..) => address.is_some() && line.to_lowercase().contains("ping"),
        _ => false,
    })
}

/// Reads all the calls in a log. Also returns the program that wrote it, and the replies that have no time.
fn read_calls(mut lines: Lines<'_>) -> Parsed<(Vec<Call>, Format, Skipped)> {
    let mut parser = Parser::default();
    let mut transcript = Transcript::new();
    let mut format = None;
    let mut untimed = Skipped::default();
    let mut listed_probes = 0;
    let too_many = |line: u64| Problem::too_large(line, "a log has at most 4,000,000 probes; cut it");
    while let Some(text) = lines.next()? {
        let (line, program, stamp) = parser.parse(&text);
        match &line {
            // A last line that was cut short has lost its time, and its number may be cut too.
            Line::Probe(probe) if !lines.had_line_break && probe.answer == Answer::Untimed => continue,
            Line::Probe(probe) if probe.answer == Answer::Untimed => untimed.add(lines.number),
            Line::List(_, round_trips) => listed_probes += round_trips.len(),
            _ => {}
        }
        if matches!(line, Line::Probe(_) | Line::List(..) | Line::Totals(..)) {
            format.get_or_insert(program);
        }
        transcript.add(line, program, stamp);
        if transcript.calls.len() > MAX_CALLS {
            return Err(Problem::too_large(
                lines.number,
                "a log has at most 200,000 calls of ping; cut it here",
            ));
        } else if transcript.current().size().max(listed_probes as u64) > MAX_VALUES as u64 {
            return Err(too_many(lines.number));
        }
    }
    let mut calls = transcript.calls;
    calls.retain(|call| call.size() > 0);
    if calls.iter().map(Call::size).sum::<u64>() > MAX_VALUES as u64 {
        return Err(too_many(lines.number));
    }
    Ok((calls, format.unwrap_or(Format::Ping), untimed))
}

/// Puts the calls to each host together, in the order of each host's first call. Two calls are to the same host if they
/// share its name or its address.
fn by_host(calls: Vec<Call>) -> Vec<Vec<Call>> {
    let mut hosts = Vec::<Vec<Call>>::new();
    let mut places = HashMap::new();
    for call in calls {
        let keys = [call.host().cloned(), call.address.clone().or(call.host().cloned())];
        let place = keys.iter().find_map(|key| places.get(key).copied()).unwrap_or(hosts.len());
        places.extend(keys.map(|key| (key, place)));
        match hosts.get_mut(place) {
            Some(host) => host.push(call),
            None => hosts.push(vec![call]),
        }
    }
    hosts
}

/// Names the host of a call for a list of choices, with its address if it was called by name.
fn label(call: &Call) -> String {
    match (call.host(), &call.address) {
        (Some(name), Some(address)) if name != address => format!("{name} ({address})"),
        (Some(host), _) => host.clone(),
        (None, _) => "unnamed".into(),
    }
}

/// Returns the time between probes. Where each call has a single probe, that is the time between the calls.
fn period_ms(calls: &[Call]) -> Option<f64> {
    calls.iter().find_map(Call::period_ms).or_else(|| {
        let stamps: Vec<_> = calls.iter().filter_map(|call| call.departures).collect();
        let seconds: f64 = stamps.windows(2).map(|pair| seconds_between(pair[0].last, pair[1].first)).sum();
        Some(seconds * 1e3 / (calls.len() - 1) as f64).filter(|ms| (0.01..3.6e6).contains(ms))
    })
}

/// Words the ways in which the lines and ping's own totals disagree.
fn warnings(tally: &Tally) -> Vec<String> {
    let Tally { received, without_line, uncounted, errors, damaged, presumed_lost, .. } = tally;
    let timed = received - without_line;
    let counted = [
        (
            without_line,
            format!(
                "ping counted {received} replies and only {timed} are here with a time. The loss is ping's own, and \
                 the round trips are of those {timed}"
            ),
        ),
        (
            uncounted,
            format!("it has {uncounted} more replies than ping counted, so check that no calls are mixed"),
        ),
        (
            errors,
            format!(
                "ping counted {} answers, and only {received} have a time; the rest are taken as errors, and so as lost",
                received + errors
            ),
        ),
        (damaged, format!("ping marked {damaged} of the replies as damaged, so they count as lost")),
        (
            presumed_lost,
            format!(
                "it has no totals to check against, and the {presumed_lost} of its lines that are not replies count as lost"
            ),
        ),
    ];
    let longest = tally.other_longest_ms.map(|[stated, found]| {
        format!("ping's longest round trip is {stated} ms and that of its lines {found} ms, so lines are missing or changed")
    });
    counted.into_iter().filter(|(count, _)| **count > 0).map(|(_, text)| text).chain(longest).collect()
}

/// Imports the probes to one host as a single series: the host that `wanted` names, or else the one with the most.
pub(super) fn read(lines: Lines<'_>, wanted: Option<&str>) -> Parsed<Log> {
    let no_lines = || {
        Problem::missing_data(
            None,
            "it has no line with a time for each probe; run ping without -q and -f, or fping with -C, and save all \
             that it prints",
        )
    };
    let (calls, format, untimed) = read_calls(lines)?;
    let hosts = by_host(calls);
    if hosts.is_empty() {
        return Err(no_lines());
    }
    let sizes =
        hosts.iter().map(|calls| (label(&calls[0]), calls.iter().map(Call::size).sum::<u64>() as usize));
    let streams = Streams { kind: "hosts", counted: "probes", sizes: sizes.collect() };
    let chosen = streams.choose(wanted)?;
    let calls = &hosts[chosen];
    let mut tally = Tally::default();
    calls.iter().for_each(|call| call.add_to(&mut tally));
    let has_no_time = tally.received == tally.without_line;
    if tally.round_trips.is_empty() || (has_no_time && tally.received + untimed.count > 0) {
        return Err(no_lines());
    }
    let warnings = warnings(&tally);
    let mut log = Log::of_probes(format, tally.round_trips);
    log.host = calls[0].host().cloned();
    log.sent = Some(tally.sent);
    log.loss_share = Some((tally.sent - tally.received) as f64 / tally.sent as f64);
    log.duplicates = Some(calls.iter().map(|call| call.duplicates).sum());
    log.duration_ms = period_ms(calls).map(|period| period * tally.sent as f64);
    log.note_skipped(&untimed, "a reply without a time");
    log.warnings.extend(warnings);
    streams.note(&mut log, chosen, wanted);
    Ok(log)
}
