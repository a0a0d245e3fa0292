//! Examines the first lines of a text log for its ticks, and tells lines of state from dumps.

use super::dump::{Heading, body_of, indent_of, lead_of};
use super::finder::{Finder, Found, is_of_a_name, number_after_a_name};
use super::names::{likeliest, may_be_of_the_machine, tick_rank};
use crate::tools::import::stamp::split_stamp;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How many lines with a tick are examined.
const MOST_HITS: usize = 5_000;
/// How much of a line is searched for the name of the tick.
const SEARCHED_BYTES: usize = 2_000;
/// The most distinct words that are followed as possible names of the tick.
const MOST_WORDS: usize = 10_000;

/// A line in which a tick was found.
pub(super) struct Hit<'a> {
    /// Its place among the survey's lines.
    index: usize,
    pub(super) indent: usize,
    pub(super) found: Found<'a>,
}

impl Hit<'_> {
    /// Whether the line has fields that are more than words and numbers.
    pub(super) fn has_state(&self) -> bool {
        !self.found.fields.may_be_prose && !self.found.fields.fields.is_empty()
    }
}

/// How a word is used in the lines.
#[derive(Default)]
struct Usage {
    lines: usize,
    rises: usize,
    last: Option<u64>,
}

/// The first lines of a text log that are not blank.
pub(super) struct Survey<'a> {
    lines: Vec<&'a str>,
    /// Whether most lines begin with a time stamp.
    pub(super) has_stamps: bool,
    /// The words that a whole number follows.
    words: BTreeMap<&'a str, Usage>,
}

/// Lists the words of a line that a whole number follows, each with that number read as hexadecimal.
fn numbered_words(line: &str) -> impl Iterator<Item = (&str, u64)> {
    let bytes = line.as_bytes();
    let begins_a_word =
        move |&at: &usize| bytes[at].is_ascii_alphabetic() && (at == 0 || !is_of_a_name(bytes[at - 1]));
    (0..bytes.len().min(SEARCHED_BYTES)).filter(begins_a_word).filter_map(move |start| {
        let end = start + bytes[start..].iter().take_while(|&&byte| is_of_a_name(byte)).count();
        let (digits, _) = number_after_a_name(&line[end..])?;
        let number = u64::from_str_radix(&digits.trim_start_matches("0x").replace(',', ""), 16).ok()?;
        Some((&line[start..end], number))
    })
}

fn is_keyed(line: &str) -> bool {
    line.contains([':', '='])
}

/// Whether the ticks of `hits` mostly rise, as they do even with rollbacks.
pub(super) fn mostly_rise(hits: &[Hit<'_>]) -> bool {
    let steps = hits.windows(2).map(|pair| pair[0].found.tick(true).cmp(&pair[1].found.tick(true)));
    let rises = steps.clone().filter(|step| step.is_lt()).count();
    hits.len() == 1 || (rises > 0 && rises >= steps.filter(|step| step.is_gt()).count())
}

/// Whether enough of the ticks of `hits` have letters for all to be hexadecimal.
pub(super) fn have_hex_ticks(hits: &[Hit<'_>]) -> bool {
    let with_letters =
        hits.iter().filter(|hit| hit.found.tick(false).is_none() && hit.found.tick(true).is_some());
    with_letters.count() * 5 > hits.len()
}

impl<'a> Survey<'a> {
    pub(super) fn new(sample: &'a [String]) -> Self {
        let lines: Vec<_> =
            sample.iter().map(String::as_str).filter(|line| !line.trim_start().is_empty()).collect();
        let stamped = lines.iter().filter(|line| split_stamp(line).1.len() < line.len()).count();
        let mut words = BTreeMap::<_, Usage>::new();
        for (word, number) in lines.iter().flat_map(|line| numbered_words(line)) {
            if words.len() < MOST_WORDS || words.contains_key(word) || tick_rank(word).is_some() {
                let usage = words.entry(word).or_default();
                usage.lines += 1;
                usage.rises += usize::from(usage.last.is_some_and(|last| number > last));
                usage.last = Some(number);
            }
        }
        Self { has_stamps: stamped * 2 > lines.len(), lines, words }
    }

    pub(super) fn line_count(&self) -> usize {
        self.lines.len()
    }

    fn body(&self, index: usize) -> &'a str {
        body_of(self.lines[index], self.has_stamps)
    }

    /// Lists the lines in which `finder` finds a tick.
    pub(super) fn hits(&self, finder: &Finder) -> Vec<Hit<'a>> {
        let hit = |index: usize| {
            let found = finder.find(self.lines[index]).filter(|found| found.tick(true).is_some())?;
            Some(Hit { index, indent: indent_of(self.body(index)), found })
        };
        (0..self.lines.len()).filter_map(hit).take(MOST_HITS).collect()
    }

    /// Whether `hits` include the first line.
    pub(super) fn begins_with_one_of(&self, hits: &[Hit<'_>]) -> bool {
        hits.first().is_some_and(|hit| hit.index == 0)
    }

    /// Chooses among the usual names of a tick. An entity of a dump may have a `frame` or `turn` too, so the least
    /// indented names come first, and then those on lines with state.
    pub(super) fn named_finder(&self) -> Option<Finder> {
        let mut names: Vec<_> = self
            .words
            .iter()
            .filter_map(|(word, usage)| Some((*word, tick_rank(word)?, usage.lines)))
            .collect();
        names.sort_by_key(|&(_, _, lines)| Reverse(lines));
        let mut candidates = Vec::new();
        for (name, rank, _) in names.into_iter().take(8) {
            let finder = Finder::Named(name.into());
            let mut hits = self.hits(&finder);
            let Some(indent) = hits.iter().map(|hit| hit.indent).min() else { continue };
            hits.retain(|hit| hit.indent == indent);
            if indent == 0 || mostly_rise(&hits) {
                let weight = hits.iter().map(|hit| if hit.has_state() { 100 } else { 1 }).sum::<usize>();
                candidates.push((indent, (finder, rank, weight)));
            }
        }
        let least = candidates.iter().map(|(indent, _)| *indent).min()?;
        likeliest(
            candidates
                .into_iter()
                .filter(|(indent, _)| *indent == least)
                .map(|(_, candidate)| candidate)
                .collect(),
        )
    }

    /// Returns a word whose number rises from line to line, and which may therefore be the tick.
    pub(super) fn rising_word(&self) -> Option<&'a str> {
        let rising = self
            .words
            .iter()
            .filter(|(_, usage)| usage.rises > 0 && usage.rises * 5 >= (usage.lines - 1) * 4);
        let place = |word: &str| self.lines.iter().find_map(|line| line.find(word));
        let mut words: Vec<_> =
            rising.map(|(word, usage)| (may_be_of_the_machine(word), Reverse(usage.lines), *word)).collect();
        words.sort();
        words.truncate(20);
        words
            .into_iter()
            .min_by_key(|&(is_a_time, lines, word)| (is_a_time, lines, place(word)))
            .map(|(.., word)| word)
    }

    /// Whether most of the lines with these indices are indented or have a name and a value.
    fn look_like_a_state(&self, indices: impl Iterator<Item = usize>) -> bool {
        let (mut all, mut shaped) = (0, 0);
        for line in indices.map(|index| self.body(index)).filter(|line| line.contains(char::is_alphanumeric))
        {
            all += 1;
            shaped += usize::from(indent_of(line) > 0 || is_keyed(line));
        }
        shaped * 2 > all
    }

    /// Whether the lines are one state without a tick: they are nested, or each has a name of its own.
    pub(super) fn is_one_state(&self) -> bool {
        let lines = (0..self.lines.len()).map(|index| self.body(index));
        let nested = lines.clone().filter(|line| indent_of(line) > 0).count();
        let names: BTreeSet<_> = lines.filter_map(|line| Some(line.split_once([':', '='])?.0)).collect();
        let has_own_names = names.len() * 10 >= self.lines.len() * 9 && !self.has_stamps;
        self.look_like_a_state(0..self.lines.len()) && (nested * 4 >= self.lines.len() || has_own_names)
    }

    /// Describes the headings among `hits`, if the state is on the lines below them and not on the lines themselves.
    pub(super) fn heading(&self, finder: &Finder, hits: &[Hit<'_>]) -> Option<Heading> {
        let indent = hits.iter().map(|hit| hit.indent).min()?;
        let outer: Vec<_> = hits.iter().filter(|hit| hit.indent == indent).collect();
        // The dump is searched without its time stamps, so the word before the tick is taken from that text.
        let lead = |hit: &Hit<'_>| finder.find(self.body(hit.index)).map(|found| lead_of(&found));
        let mut by_lead = BTreeMap::<_, Vec<_>>::new();
        for hit in &outer {
            by_lead.entry(lead(hit)?).or_default().push(*hit);
        }
        let (lead, headings) =
            by_lead.into_iter().max_by_key(|(_, hits)| (hits.len(), Reverse(hits[0].index)))?;
        let next_line = |hit: &Hit<'_>| (hit.index + 1 < self.lines.len()).then(|| self.body(hit.index + 1));
        let is_nested = |line: &str| indent_of(line) > indent && !line.trim_start().starts_with("at ");
        let are_most = |is_so: &dyn Fn(&Hit<'_>) -> bool| {
            headings.iter().filter(|hit| is_so(hit)).count() * 2 > headings.len()
        };
        let has_an_indented_body = are_most(&|hit| next_line(hit).is_some_and(is_nested));
        let is_ruled = are_most(&|hit| {
            ["==", "--", "##", "**"].iter().any(|rule| self.body(hit.index).starts_with(rule))
        });
        let with_state = outer.iter().filter(|hit| hit.has_state()).count();
        let first = headings[0];
        let is_bare =
            first.found.fields.fields.is_empty() && !first.found.before.contains(char::is_alphabetic);
        let is_inside_the_state = headings.len() == 1
            && is_bare
            && !is_ruled
            && !has_an_indented_body
            && is_keyed(self.body(first.index));
        let start = if is_inside_the_state { 0 } else { first.index };
        let end = if hits.len() == MOST_HITS { hits[MOST_HITS - 1].index } else { self.lines.len() };
        let others = (start..end).filter(|index| outer.binary_search_by_key(index, |hit| hit.index).is_err());
        let is_long = headings.len() == 1 && others.clone().count() >= 4 && self.is_one_state();
        let is_a_dump = has_an_indented_body
            || ((with_state * 4 < outer.len() || is_ruled || is_long) && self.look_like_a_state(others));
        is_a_dump.then(|| Heading {
            finder: finder.clone(),
            indent,
            lead,
            has_an_indented_body,
            is_inside_the_state,
        })
    }
}
