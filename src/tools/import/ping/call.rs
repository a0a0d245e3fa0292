//! The probes of one call of ping to one host, and their check against ping's own totals.

use super::line::{Answer, Probe, Totals};
use crate::model::units::Span;
use crate::tools::import::stamp::seconds_between;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The time stamps of a call's replies, from which the time between its probes follows.
#[derive(Clone, Copy)]
pub(super) struct Departures {
    first_number: i64,
    last_number: i64,
    /// When the first and the last probe with a stamp were sent, in seconds.
    pub(super) first: f64,
    pub(super) last: f64,
    /// The seconds from the first to the last, which may be across midnight.
    elapsed: f64,
}

/// The output of one call of ping. A log may hold several.
#[derive(Default)]
pub(super) struct Call {
    /// The host as the user named it, if the log says.
    pub(super) name: Option<String>,
    pub(super) address: Option<String>,
    pub(super) has_banner: bool,
    /// The round trip of each probe, or `None` if it had no reply, by its sequence number without the 16-bit
    /// wraparound.
    probes: BTreeMap<i64, Option<Span>>,
    /// The replies that seem to be damaged, by their probe's number.
    damaged: BTreeMap<i64, Span>,
    /// Whether the lines carry sequence numbers, which on Windows they do not.
    is_numbered: bool,
    /// How many lines that are not replies have followed the last reply. On Windows, each stands for a lost probe.
    silent: i64,
    pub(super) duplicates: u64,
    /// Ping's own count of the probes, if the call ended with its statistics.
    pub(super) totals: Option<Totals>,
    /// The longest round trip in ping's statistics, in milliseconds.
    pub(super) longest_ms: Option<f64>,
    pub(super) departures: Option<Departures>,
}

/// What the lines and the totals of one or more calls come to.
#[derive(Default)]
pub(super) struct Tally {
    /// The round trip of each probe in order, or `None` if it was lost. Replies that have no line are left out, along
    /// with the same share of the losses.
    pub(super) round_trips: Vec<Option<Span>>,
    pub(super) sent: u64,
    pub(super) received: u64,
    /// The replies that ping counted and that have no line with a time.
    pub(super) without_line: u64,
    /// The replies that have a line and that ping did not count.
    pub(super) uncounted: u64,
    /// The error messages that Windows counted as replies.
    pub(super) errors: u64,
    pub(super) damaged: u64,
    /// The lines that were taken for lost probes with no totals to confirm it.
    pub(super) presumed_lost: u64,
    /// The longest round trip by ping's statistics and by the lines, in milliseconds, where they disagree.
    pub(super) other_longest_ms: Option<[f64; 2]>,
}

/// Removes `count` lost probes, from the longest runs of them first. A part that was cut from a log looks like one
/// long run.
fn remove_losses(round_trips: &mut Vec<Option<Span>>, mut count: usize) {
    let mut runs = Vec::new();
    let mut start = 0;
    for run in round_trips.chunk_by(|a, b| a.is_none() == b.is_none()) {
        runs.extend(run[0].is_none().then_some(start..start + run.len()));
        start += run.len();
    }
    runs.sort_by_key(|run| Reverse(run.len()));
    let mut is_removed = vec![false; round_trips.len()];
    for run in runs {
        let removed = run.len().min(count);
        is_removed[run.start..run.start + removed].fill(true);
        count -= removed;
    }
    let mut is_removed = is_removed.into_iter();
    round_trips.retain(|_| is_removed.next() == Some(false));
}

impl Call {
    /// Begins a call that has no opening line.
    pub(super) fn new(name: Option<String>, address: Option<String>) -> Self {
        Self { name, address, ..Self::default() }
    }

    pub(super) fn with_banner(name: Option<String>, address: Option<String>) -> Self {
        Self { has_banner: true, ..Self::new(name, address) }
    }

    /// Returns the name under which calls to the same host are put together.
    pub(super) fn host(&self) -> Option<&String> {
        self.name.as_ref().or(self.address.as_ref())
    }

    /// Whether the call has nothing but, perhaps, its opening line.
    pub(super) fn is_empty(&self) -> bool {
        self.probes.is_empty() && self.silent == 0 && self.totals.is_none()
    }

    fn first(&self) -> Option<i64> {
        self.probes.keys().next().copied()
    }

    fn last(&self) -> Option<i64> {
        self.probes.keys().next_back().copied()
    }

    /// Undoes the wraparound of a 16-bit sequence number, by choosing the value nearest to the highest number so far.
    fn unwrapped(&self, number: i64) -> i64 {
        match self.last() {
            Some(last) if number <= i64::from(u16::MAX) => last + i64::from((number - last) as i16),
            _ => number,
        }
    }

    /// Whether `probe` belongs to a further call, although no opening line has said so.
    pub(super) fn is_over_before(&self, probe: &Probe) -> bool {
        let Some(printed) = probe.number else { return self.totals.is_some() && !self.has_banner };
        let number = self.unwrapped(printed);
        let last = self.last().unwrap_or(i64::MAX);
        if self.totals.is_some() {
            return !self.has_banner || number <= last;
        }
        let is_repeated = match probe.answer {
            Answer::Reply(_) => self.probes.get(&number).is_some_and(Option::is_some),
            Answer::Missing => printed == 0 && number < last && self.probes.contains_key(&number),
            _ => false,
        };
        // A duplicate comes soon after its original, and a wraparound soon after the highest numbers.
        let is_far_off = if is_repeated {
            number <= 1 || number + 2 < last
        } else {
            printed <= 1 && number - 1_000 > last
        };
        !self.has_banner && is_far_off
    }

    /// Records a line that is not about a numbered probe or the statistics.
    pub(super) fn add_other_line(&mut self) {
        if self.totals.is_none() && (self.has_banner || !self.probes.is_empty()) {
            self.silent += 1;
        }
    }

    /// Records a line about a probe. `stamp` is the time at which it was printed, in seconds.
    pub(super) fn add(&mut self, probe: &Probe, stamp: Option<f64>) {
        // Totals in the middle, as Ctrl-Break prints them, are out of date.
        self.totals = None;
        self.longest_ms = None;
        self.is_numbered |= probe.number.is_some();
        let silent = std::mem::take(&mut self.silent);
        let number = match probe.number {
            Some(number) => self.unwrapped(number),
            None if self.is_numbered => return,
            None => self.last().map_or(0, |last| last + 1) + silent,
        };
        if !self.is_numbered {
            self.probes.entry(0).or_default();
        }
        let is_from_elsewhere = self.has_banner && self.address.is_some() && probe.host != self.address;
        let slot = self.probes.entry(number).or_default();
        match probe.answer {
            Answer::Untimed | Answer::Missing => {}
            _ if slot.is_some() => self.duplicates += 1,
            Answer::Marked(time) if !is_from_elsewhere => _ = self.damaged.insert(number, time),
            Answer::Reply(time) | Answer::Marked(time) | Answer::Duplicate(time) => {
                *slot = Some(time);
                self.damaged.remove(&number);
                if let Some(stamp) = stamp {
                    self.add_departure(number, stamp - time.as_secs());
                }
            }
        }
    }

    fn add_departure(&mut self, number: i64, seconds: f64) {
        let first = Departures {
            first_number: number,
            last_number: number,
            first: seconds,
            last: seconds,
            elapsed: 0.0,
        };
        let departures = self.departures.get_or_insert(first);
        departures.elapsed += seconds_between(departures.last, seconds);
        departures.last = seconds;
        departures.last_number = number;
    }

    /// Ends the call with a list of every probe's round trip.
    pub(super) fn end_with_list(&mut self, round_trips: Vec<Option<Span>>) {
        let received = round_trips.iter().flatten().count();
        self.totals = Some(Totals::new(round_trips.len() as u64, received as u64));
        self.is_numbered = true;
        self.probes = (0..).zip(round_trips).collect();
    }

    /// Returns how many probes the lines account for.
    fn seen(&self) -> u64 {
        let numbered = self.first().zip(self.last()).map_or(0, |(first, last)| last - first + 1);
        (numbered + if self.is_numbered { 0 } else { self.silent }) as u64
    }

    /// Returns the most probes that the lines or the totals speak of.
    pub(super) fn size(&self) -> u64 {
        self.seen().max(self.totals.map_or(0, |totals| totals.sent))
    }

    /// Returns the time between probes, from time stamps or else from the total running time.
    pub(super) fn period_ms(&self) -> Option<f64> {
        let by_stamps =
            self.departures.map(|all| all.elapsed * 1e3 / (all.last_number - all.first_number) as f64);
        let by_total =
            self.totals.and_then(|totals| Some(totals.length_ms? / totals.sent.checked_sub(1)? as f64));
        [by_stamps, by_total].into_iter().flatten().find(|ms| (0.01..3.6e6).contains(ms))
    }

    /// Returns the round trips of the probes that the lines account for.
    fn listed_round_trips(&self, tally: &mut Tally) -> Vec<Option<Span>> {
        let answered = self.probes.values().flatten().count();
        // A remark can also be harmless, and then ping has counted the reply.
        let are_sound =
            self.totals.is_some_and(|totals| totals.received >= (answered + self.damaged.len()) as u64);
        tally.damaged += if are_sound { 0 } else { self.damaged.len() as u64 };
        let round_trip = |number: i64| {
            let marked = self.damaged.get(&number).filter(|_| are_sound);
            self.probes.get(&number).copied().flatten().or(marked.copied())
        };
        (self.first().unwrap_or(0)..).take(self.seen() as usize).map(round_trip).collect()
    }

    /// Adds this call to `tally`. Where the lines and the totals disagree, the totals decide the loss.
    pub(super) fn add_to(&self, tally: &mut Tally) {
        let mut round_trips = self.listed_round_trips(tally);
        let answered = round_trips.iter().flatten().count() as u64;
        let seen = round_trips.len() as u64;
        let totals = self.totals.unwrap_or(Totals::new(seen, answered));
        if self.totals.is_none() && !self.is_numbered {
            tally.presumed_lost += seen - answered;
        }
        let sent = totals.sent.max(answered);
        let unseen = sent.saturating_sub(seen);
        let surplus = totals.received.saturating_sub(answered);
        let without_line = if totals.counts_errors { surplus.min(unseen) } else { surplus };
        // Probes that were lost at the very start or end leave no line. Numbers start from 0 or 1.
        let lost_at_start = (self.first().unwrap_or(0) - 1).clamp(0, unseen as i64);
        round_trips.splice(0..0, std::iter::repeat_n(None, lost_at_start as usize));
        round_trips.resize(sent.max(seen) as usize, None);
        let received = answered + without_line;
        let lost = sent - received;
        let lost_kept = if without_line == 0 { lost } else { (lost * answered + received / 2) / received };
        let extra = round_trips.len() - (answered + lost_kept) as usize;
        remove_losses(&mut round_trips, extra);

        let longest_ms = round_trips.iter().flatten().max().map(|longest| longest.as_ms());
        // Ping's statistics include duplicates, and are not rounded as its lines are.
        if let Some((stated, found)) = self.longest_ms.zip(longest_ms)
            && self.duplicates + without_line == 0
            && (stated - found).abs() > 0.01 * stated + 1.0
        {
            tally.other_longest_ms = Some([stated, found]);
        }
        tally.round_trips.append(&mut round_trips);
        tally.sent += sent;
        tally.received += received;
        tally.without_line += without_line;
        tally.errors += surplus - without_line;
        tally.uncounted += answered.saturating_sub(totals.received);
    }
}
