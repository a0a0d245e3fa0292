//! The output of ping, on any system and in any language, so lines are known by their shape.
//!
//! A reply has exactly one time. A probe's round trip is its first reply, and later ones are duplicates.
//! Windows numbers no probes: there every line between the banner and the statistics is one.

use super::{Data, Format, Lines, Log, Parsed, Problem, Skipped, exact_stats, millis, table};
use crate::trace::MAX_VALUES;
use crate::units::{Span, text::shortened};
use regex_lite::{Captures, Regex};
use std::collections::BTreeMap;
use std::sync::LazyLock;

const MAX_LINES: u64 = 2_000_000;
const MAX_CALLS: usize = 200_000;
const MAX_LINE: usize = 400;

struct Shapes {
    /// The sign and the number.
    value: Regex,
    number: Regex,
    unix_totals: Regex,
    windows_totals: Regex,
    /// Of `-D` on Linux, or `--apple-time`.
    stamp: Regex,
    total_time: Regex,
}

static SHAPES: LazyLock<Shapes> = LazyLock::new(|| {
    let shape = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    Shapes {
        value: shape(r"([=<])\s*(\d+(?:[.,]\d+)?)\s*"),
        number: shape(r"(?i)(?:seq|icmp_req)\s*[= ]\s*(\d+)"),
        unix_totals: shape(r"^\D*(\d+)\s[^\d,=/]+,\s*(\d+)\s[^=]*%"),
        windows_totals: shape(r"^\D+= (\d+)[^=\d]+= (\d+)[^=\d]+= \d+"),
        stamp: shape(r"^\[(\d{9,}[.,]\d+)\]|^(\d\d):(\d\d):(\d\d\.\d+) "),
        total_time: shape(r"%.*\s(\d+)\s*ms\s*$"),
    }
});

/// Whether a number that `rest` follows is a time. Windows translates the unit too, and its code page may have
/// made nonsense of it, so a word that is not ASCII is a unit unless it is the next key.
fn begins_with_a_unit(rest: &str) -> bool {
    let mut words =
        rest.split(|c: char| c.is_whitespace() || ",，、".contains(c)).filter(|word| !word.is_empty());
    let (word, next) = (words.next().unwrap_or_default().to_lowercase(), words.next().unwrap_or_default());
    let is_a_key = word.contains(['=', '<']) || next.starts_with(['=', '<']) || !next.is_ascii();
    (rest.starts_with(char::is_alphabetic) && word.starts_with("ms")) || !(word.is_ascii() || is_a_key)
}

/// The time of a reply. `<1ms` counts as 0, as in ping's own summary.
fn reply(line: &str) -> Option<f64> {
    let is_a_time =
        |found: &Captures<'_>| begins_with_a_unit(&line[found.get(0).map_or(0, |all| all.end())..]);
    let mut times = SHAPES.value.captures_iter(line).filter(is_a_time);
    let has_a_sender = line.contains([':', '：']) || SHAPES.number.is_match(line);
    let time = times.next().filter(|_| has_a_sender && times.next().is_none())?;
    if &time[1] == "<" { Some(0.0) } else { table::number(&time[2]) }
}

/// How many were sent and received, by ping's own count.
fn totals(line: &str) -> Option<(u64, u64)> {
    let windows = SHAPES.windows_totals.captures(line).filter(|_| line.contains([':', '：']));
    let found = windows.or_else(|| SHAPES.unix_totals.captures(line))?;
    Some((found[1].parse().ok()?, found[2].parse().ok()?))
}

pub fn recognises(line: &str) -> bool {
    let lower = line.to_lowercase();
    let is_a_reply = || {
        reply(line).is_some()
            && (lower.contains("ttl") || lower.contains("seq") || line.matches(':').count() > 2)
    };
    line.len() < MAX_LINE
        && (lower.contains("icmp_seq")
            || lower.starts_with("pinging ")
            || is_a_reply()
            || totals(line).is_some())
}

/// One call of ping.
#[derive(Default)]
struct Call {
    /// By number, without its wrapping.
    probes: BTreeMap<i64, Option<Span>>,
    is_numbered: bool,
    is_windows: bool,
    /// Lines since the last reply that are lost probes, if this is Windows.
    silent: Option<i64>,
    /// Its own count of what was sent and received.
    totals: Option<(u64, u64)>,
    /// A probe's number and when it left, for the first and the last that have a time stamp.
    stamps: Option<[(i64, f64); 2]>,
    total_ms: Option<f64>,
}

impl Call {
    fn last(&self) -> Option<i64> {
        self.probes.last_key_value().map(|last| *last.0)
    }

    /// The number nearest to the highest so far that ends in these 16 bits.
    fn unwrapped(&self, number: i64) -> i64 {
        self.last().map_or(number, |last| last + i64::from((number - last) as i16))
    }

    /// Says whether it is a duplicate.
    fn add(&mut self, line: &str, number: Option<i64>, time: Option<Span>) -> bool {
        self.is_numbered |= number.is_some();
        let silent = self.silent.replace(0).unwrap_or(0);
        let number = number
            .map_or_else(|| self.last().map_or(0, |last| last + 1) + silent, |number| self.unwrapped(number));
        if !self.is_numbered {
            self.probes.entry(0).or_default();
        }
        let probe = self.probes.entry(number).or_default();
        let is_duplicate = probe.is_some() && time.is_some();
        *probe = probe.or(time);
        let seconds = |found: Captures<'_>| {
            found
                .iter()
                .skip(1)
                .flatten()
                .try_fold(0.0, |sum, part| Some(sum * 60.0 + table::number(part.as_str())?))
        };
        let stamp = SHAPES.stamp.captures(line).and_then(seconds);
        if let Some((stamp, time)) = stamp.zip(time).filter(|_| !is_duplicate) {
            let left = (number, stamp - time.as_secs());
            self.stamps.get_or_insert([left; 2])[1] = left;
        }
        is_duplicate
    }

    fn sent(&self) -> u64 {
        let seen =
            self.probes.first_key_value().zip(self.last()).map_or(0, |(first, last)| last - first.0 + 1);
        let unanswered = if self.is_numbered { 0 } else { self.silent.unwrap_or(0) };
        let answered = self.probes.values().flatten().count() as u64;
        self.totals.map_or((seen + unanswered) as u64, |(sent, _)| sent.max(answered))
    }

    fn period_ms(&self) -> Option<f64> {
        let by_stamps = self
            .stamps
            .filter(|[first, last]| last.0 > first.0)
            .map(|[first, last]| (last.1 - first.1) * 1e3 / (last.0 - first.0) as f64);
        let by_total = self.total_ms.filter(|_| self.sent() > 1).map(|ms| ms / (self.sent() - 1) as f64);
        by_stamps.or(by_total).filter(|ms| (0.01..3.6e6).contains(ms))
    }

    /// Every probe in order, the lost ones too.
    fn fates(&self) -> Vec<Option<Span>> {
        let (first, sent) = (self.probes.first_key_value().map_or(0, |first| *first.0), self.sent() as usize);
        let mut fates: Vec<_> = (first..=self.last().unwrap_or(-1))
            .map(|number| self.probes.get(&number).copied().flatten())
            .collect();
        let mut excess = fates.len().saturating_sub(sent);
        fates.retain(|fate| fate.is_some() || excess.checked_sub(1).inspect(|less| excess = *less).is_none());
        fates.resize(sent, None);
        fates
    }
}

pub fn read(text: &[u8]) -> Parsed<Log> {
    // The patterns are slow, so the lines are counted first.
    let mut lines = Lines { most: MAX_LINES, ..Lines::new(text) };
    while lines.next()?.is_some() {}
    lines = Lines::new(text);
    let (mut calls, mut call, mut duplicates, mut skipped) =
        (Vec::new(), Call::default(), 0, Skipped::default());
    let too_many = |line: u64| Problem::new(line, "a log has at most 4,000,000 probes; cut it");
    while let Some(line) = lines.next()? {
        let line = shortened(&line, MAX_LINE).replace('\u{a0}', " ");
        let (line, time) = (line.trim(), reply(&line).and_then(millis));
        let number =
            SHAPES.number.captures(line).and_then(|found| found[1].parse::<u32>().ok()).map(i64::from);
        let is_heading = time.is_none() && number.is_none() && line.ends_with([':', '：']);
        // Windows' statistics name only the address, and its banner has the size too.
        let is_banner = line.starts_with("PING")
            || (is_heading && line.split_whitespace().any(|word| word.parse::<u16>().is_ok()));
        if is_banner {
            let over = std::mem::replace(&mut call, Call { silent: Some(0), ..Call::default() });
            if calls.len() == MAX_CALLS {
                return Err(Problem::new(
                    lines.number,
                    "a log has at most 200,000 calls of ping; cut it here",
                ));
            }
            calls.push(over);
        } else if time.is_some() || number.is_some() {
            // Totals in the middle, as Ctrl-Break prints them, are out of date.
            call.totals = None;
            duplicates += u64::from(call.add(line, number, time));
            if time.is_none() && line.to_lowercase().contains("ttl=") {
                skipped.add(lines.number);
            }
        } else if let Some(totals) = totals(line) {
            (call.totals, call.is_windows) = (Some(totals), line.contains('='));
            call.total_ms = SHAPES.total_time.captures(line).and_then(|found| found[1].parse().ok());
        } else if !line.is_empty()
            && !is_heading
            && call.totals.is_none()
            && !["^C", "Control-C"].contains(&line)
        {
            call.silent = call.silent.map(|silent| silent + 1);
        }
        let span = call.probes.first_key_value().zip(call.last()).map_or(0, |(first, last)| last - first.0);
        if span.max(call.totals.map_or(0, |totals| totals.0.min(1 << 40) as i64)) > MAX_VALUES as i64 {
            return Err(too_many(lines.number));
        }
    }
    calls.push(call);
    if calls.iter().map(Call::sent).sum::<u64>() > MAX_VALUES as u64 {
        return Err(too_many(lines.number));
    }
    let fates: Vec<_> = calls.iter().flat_map(Call::fates).collect();
    let answered = fates.iter().flatten().count() as u64;
    // Windows counts an error from a router as received, so only the others' counts say that lines are missing.
    let counted: u64 = calls
        .iter()
        .filter(|call| !call.is_windows)
        .filter_map(|call| call.totals)
        .map(|totals| totals.1)
        .fold(0, u64::saturating_add);
    if fates.is_empty() || (answered == 0 && counted > 0) {
        return Err(Problem::new(
            None,
            "it has no line for each probe; run ping without -q, and save all that it prints",
        ));
    }
    let mut log = Log {
        format: Some(Format::Ping),
        sent: Some(fates.len() as u64),
        duplicates: Some(duplicates),
        loss_share: Some((fates.len() as u64 - answered) as f64 / fates.len() as f64),
        round_trip_ms: exact_stats(fates.iter().flatten().copied()),
        duration_ms: calls.iter().find_map(Call::period_ms).map(|period| period * fates.len() as f64),
        data: Data::Probes(fates),
        ..Log::default()
    };
    log.note_skipped(&skipped, "a reply without a time");
    let with_errors: u64 =
        calls.iter().filter_map(|call| call.totals).map(|totals| totals.1).fold(0, u64::saturating_add);
    if counted <= answered && with_errors > answered {
        log.warnings.push(format!("ping counted {with_errors} answers, and only {answered} have a time; the rest are taken as errors, and so as lost"));
    } else if counted > answered {
        log.warnings.push(format!(
            "ping counted {counted} replies and only {answered} are here, so the loss is too high"
        ));
    }
    Ok(log)
}
