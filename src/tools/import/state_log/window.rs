//! Holds the latest ticks of a state log back, so that a tick which is logged again after a rollback can replace its
//! guess before it is compared.

use super::row::{MAX_BYTES_PER_TICK, Row, State, too_large};
use crate::model::units::Tick;
use crate::tools::import::error::Problem;
use std::collections::VecDeque;

/// The most ticks that are held back, which is the deepest rollback that can be followed.
const MAX_TICKS: usize = 1_000;
/// The most memory that they may take.
const MAX_BYTES: usize = 64 << 20;
/// A log that goes back to its first tick from further on than this has begun another match.
const DEEPEST_RETURN_TO_THE_START: usize = 120;
/// How many of a tick's rows are searched for one that a new row replaces.
const SEARCHED_ROWS: usize = 64;

/// Why a row could not be added.
pub(super) enum Refusal {
    /// The ticks that are held are final, and can still be compared.
    Later(Problem),
    /// The ticks that are held may be guesses.
    Now(Problem),
}

#[derive(Default)]
pub(super) struct Window {
    /// The states in order of tick, each with an estimate of its memory.
    held: VecDeque<(State, usize)>,
    bytes: usize,
    first: Option<Tick>,
    /// The last tick that was let go.
    released: Option<Tick>,
    /// The tick of the last regular row.
    current: Option<Tick>,
    visits: u64,
    /// Whether the last regular row replaced a guess.
    is_running_again: bool,
    /// How many times a tick has been replaced.
    pub(super) logged_again: u64,
    /// The most ticks that the log has gone back.
    pub(super) deepest: u64,
    /// The tick from which the log last went back to its very first.
    pub(super) restarted_from: Option<Tick>,
}

/// Removes from `state` what `row` replaces, and returns whether there was any such thing. When the first row of a tick
/// is logged again, the whole tick is run again.
fn remove_replaced(state: &mut State, row: &Row) -> bool {
    let is_earlier = |old: &Row| old.visit != row.visit;
    if !state.rows.iter().take(SEARCHED_ROWS).any(|old| is_earlier(old) && old.has_the_subject_of(row)) {
        return false;
    }
    let opens_the_tick =
        state.rows.iter().find(|old| old.is_regular).is_some_and(|first| first.kind() == row.kind());
    state.rows.retain(|old| !(is_earlier(old) && (opens_the_tick || old.kind() == row.kind())));
    true
}

impl Window {
    /// Whether the earliest tick has to be let go before more is read.
    pub(super) fn is_full(&self) -> bool {
        self.held.len() > MAX_TICKS + 1 || (self.bytes > MAX_BYTES && self.held.len() > 1)
    }

    fn too_far_back(&self, tick: Tick, line: u64) -> Refusal {
        let after = format!("tick {tick} comes after tick {}", self.current.unwrap_or(tick));
        if self.first.is_some_and(|first| tick <= first) {
            let remedy = "keep each match in a file of its own, and sort a table by its ticks";
            Refusal::Later(Problem::malformed(line, format!("{after}, so another match begins; {remedy}")))
        } else {
            let limit =
                "and a rollback is followed for at most 1,000 ticks or 64 MiB; sort the log, or cut it here";
            Refusal::Now(Problem::too_large(line, format!("{after}, {limit}")))
        }
    }

    /// Adds the row on `line`. Returns false if it is an occasional line about a tick long past, and is left out.
    pub(super) fn add(&mut self, tick: Tick, mut row: Row, line: u64) -> Result<bool, Refusal> {
        if self.released.is_some_and(|released| tick <= released) {
            return if row.is_regular { Err(self.too_far_back(tick, line)) } else { Ok(false) };
        }
        let is_newest = self.held.back().is_none_or(|(state, _)| state.tick < tick);
        let place = if is_newest {
            Err(self.held.len())
        } else {
            self.held.binary_search_by_key(&tick, |(state, _)| state.tick)
        };
        let is_a_new_visit = row.is_regular && self.current != Some(tick);
        self.visits += u64::from(is_a_new_visit);
        row.visit = self.visits;
        let index = place.unwrap_or_else(|index| {
            self.held.insert(index, (State { tick, rows: Vec::with_capacity(1) }, 0));
            index
        });
        let is_at_the_start = row.is_regular && self.first == Some(tick);
        let is_a_restart = is_at_the_start && self.held.len() - index > DEEPEST_RETURN_TO_THE_START;
        if is_a_restart
            && self.held[index].0.rows.iter().take(SEARCHED_ROWS).any(|old| old.has_the_subject_of(&row))
        {
            return Err(self.too_far_back(tick, line));
        }
        let (state, bytes) = &mut self.held[index];
        let replaces = remove_replaced(state, &row);
        self.bytes -= *bytes;
        *bytes = row.bytes() + if replaces { state.rows.iter().map(Row::bytes).sum() } else { *bytes };
        self.bytes += *bytes;
        if *bytes > MAX_BYTES_PER_TICK {
            return Err(Refusal::Now(too_large(line)));
        }
        let is_regular = row.is_regular;
        state.rows.push(row);
        if is_regular {
            self.note_visit(tick, replaces, is_a_new_visit);
        }
        Ok(true)
    }

    fn note_visit(&mut self, tick: Tick, replaces: bool, is_new: bool) {
        if let Some(from) = self.current.filter(|&from| replaces && from > tick) {
            self.deepest = self.deepest.max(from.since(tick).saturating_add(1));
            self.restarted_from = Some(from).filter(|_| self.first == Some(tick)).max(self.restarted_from);
        }
        self.logged_again += u64::from(replaces);
        self.is_running_again = replaces || (self.is_running_again && !is_new);
        self.first.get_or_insert(tick);
        self.current = Some(tick);
    }

    /// Notes that the log has ended. If it ended in the middle of a rollback, the later ticks are guesses that were
    /// known to be wrong. They are dropped, and their number is returned.
    pub(super) fn end(&mut self) -> usize {
        let Some(last) = self.current.filter(|_| self.is_running_again) else { return 0 };
        let kept = self.held.partition_point(|(state, _)| state.tick <= last);
        self.held.drain(kept..).filter(|(state, _)| state.is_regular()).count()
    }

    /// Lets the earliest tick go.
    pub(super) fn release(&mut self) -> Option<State> {
        let (state, bytes) = self.held.pop_front()?;
        self.bytes -= bytes;
        self.released = Some(state.tick);
        Some(state)
    }

    /// Returns the last tick that is held.
    pub(super) fn last_tick(&self) -> Option<Tick> {
        self.held.iter().rfind(|(state, _)| state.is_regular()).map(|(state, _)| state.tick)
    }
}
