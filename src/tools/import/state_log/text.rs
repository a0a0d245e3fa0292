//! Reads a state log of lines such as `frame 120 hash=0xAB x=1.5`, among other console output.
//!
//! Other output may name a tick too. So lines are sorted into kinds by their first field, and the first lines of the
//! log show which kinds are regular. Only those say which tick the game is at.

use super::finder::{Finder, Found};
use super::names::is_a_hash;
use super::pairs::lone_hash;
use super::row::Row;
use super::source::{Parser, Source};
use crate::model::units::Tick;
use crate::tools::import::error::Parsed;
use crate::tools::import::stamp::split_stamp;
use std::collections::BTreeMap;

pub(super) struct TextParser {
    finder: Finder,
    /// The kinds of line that are on most ticks, sorted.
    regular_kinds: Vec<String>,
    /// Whether lines of words and numbers without signs are state, because the log has no others.
    takes_prose: bool,
    /// The tick of the latest regular line. A hash on a line of its own below it belongs to that tick.
    latest: Option<Tick>,
}

/// How often one kind of line is in the first lines of a log.
#[derive(Default)]
struct KindTally<'a> {
    ticks: usize,
    last_tick: &'a str,
    has_a_hash: bool,
}

impl TextParser {
    /// Creates a parser from the lines in which `finder` has found a tick.
    pub(super) fn new(finder: Finder, lines: Vec<Found<'_>>) -> Self {
        let with_signs = lines.iter().filter(|line| !line.fields.may_be_prose).count();
        let has_a_hash = |line: &Found<'_>| line.fields.fields.iter().any(|(name, _)| is_a_hash(name));
        let takes_prose = with_signs * 20 <= lines.len() && !lines.iter().any(has_a_hash);
        let mut kinds = BTreeMap::<String, KindTally<'_>>::new();
        for line in lines.into_iter().filter(|line| takes_prose || !line.fields.may_be_prose) {
            let row = Row::new(line.fields.fields);
            if row.fields.is_empty() {
                continue;
            }
            let tally = kinds.entry(row.kind().into()).or_default();
            tally.ticks += usize::from(tally.last_tick != line.digits);
            tally.last_tick = line.digits;
            tally.has_a_hash |= row.has_a_hash();
        }
        let most = kinds.values().map(|tally| tally.ticks).max().unwrap_or(0);
        let most_hashes =
            kinds.values().filter(|tally| tally.has_a_hash).map(|tally| tally.ticks).max().unwrap_or(0);
        // A game may log its hash far less often than anything else.
        kinds.retain(|_, tally| tally.ticks * 2 > if tally.has_a_hash { most_hashes } else { most });
        Self { finder, regular_kinds: kinds.into_keys().collect(), takes_prose, latest: None }
    }
}

impl Parser for TextParser {
    fn next_row(&mut self, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>> {
        while let Some(line) = source.next_line()? {
            let Some(found) = self.finder.find(&line) else {
                match self.latest.zip(lone_hash(split_stamp(&line).1)) {
                    Some((tick, (name, hash))) if !matches!(self.finder, Finder::Pattern(..)) => {
                        return Ok(Some((
                            tick,
                            Row::new(vec![(format!("{name} line").into(), hash.into())]),
                        )));
                    }
                    _ => source.pass_over(),
                }
                continue;
            };
            let is_state =
                (self.takes_prose || !found.fields.may_be_prose) && !found.fields.fields.is_empty();
            let Some(tick) = found.tick(source.has_hex_ticks).filter(|_| is_state) else {
                // A hash below this line may be of another tick.
                self.latest = None;
                source.pass_over();
                continue;
            };
            let mut row = Row::new(found.fields.fields);
            row.is_regular = matches!(self.finder, Finder::Pattern(..))
                || self.regular_kinds.binary_search_by(|kind| kind.as_str().cmp(row.kind())).is_ok();
            self.latest =
                if row.is_regular { Some(tick) } else { self.latest.filter(|&latest| latest == tick) };
            return Ok(Some((tick, row)));
        }
        Ok(None)
    }

    fn tick_name(&self) -> Option<&str> {
        Some(self.finder.tick_name())
    }
}
