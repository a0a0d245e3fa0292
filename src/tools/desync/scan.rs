//! Reads state logs side by side, up to the first tick on which they differ.

use super::error::DesyncError;
use super::fields::FieldPair;
use super::judge::{Judge, Side, Verdict};
use crate::model::units::Tick;
use crate::tools::import::state_log::{State, StateLog};

/// How far the reading of one log has got.
pub(super) struct Progress {
    /// The state that is to be compared next, or `None` if the log has ended.
    pub(super) state: Option<State>,
    /// The first and the last tick that have been read.
    pub(super) ticks_read: Option<(Tick, Tick)>,
    /// The last tick on which the log agreed with another.
    pub(super) last_good: Option<Tick>,
}

/// A tick on which the logs disagree.
pub(super) struct Split {
    pub(super) tick: Tick,
    /// The indices of the logs that have the tick, in groups that agree. The largest group is first.
    pub(super) groups: Vec<Vec<usize>>,
}

pub(super) struct Scan<'log> {
    pub(super) logs: Vec<StateLog<'log>>,
    pub(super) progress: Vec<Progress>,
    pub(super) judge: Judge,
    pub(super) ticks_compared: u64,
    /// The first and the last tick that were compared.
    pub(super) compared: Option<(Tick, Tick)>,
    /// The number of ticks that only one log has, after the first that was compared.
    pub(super) unshared_ticks: u64,
    /// The first tick that several logs have, with their indices, if they had nothing to compare on it.
    pub(super) without_fields: Option<(Tick, [usize; 2])>,
    /// A log's state at the last tick on which the logs agreed.
    pub(super) last_good: Option<State>,
}

impl<'log> Scan<'log> {
    pub(super) fn new(mut logs: Vec<StateLog<'log>>, judge: Judge) -> Result<Self, DesyncError> {
        StateLog::agree_on_ticks(&mut logs);
        let progress =
            logs.iter().map(|_| Progress { state: None, ticks_read: None, last_good: None }).collect();
        let mut scan = Self {
            logs,
            progress,
            judge,
            ticks_compared: 0,
            compared: None,
            unshared_ticks: 0,
            without_fields: None,
            last_good: None,
        };
        for index in 0..scan.logs.len() {
            scan.advance(index)?;
        }
        Ok(scan)
    }

    /// Moves the log with this index on to its next state, and returns the state that it was at.
    pub(super) fn advance(&mut self, index: usize) -> Result<Option<State>, DesyncError> {
        let next = self.logs[index].next_state()?;
        let progress = &mut self.progress[index];
        if let Some(next) = next.as_ref().filter(|next| next.is_regular()) {
            progress.ticks_read.get_or_insert((next.tick, next.tick)).1 = next.tick;
        }
        Ok(std::mem::replace(&mut progress.state, next))
    }

    pub(super) fn tick_of(&self, index: usize) -> Option<Tick> {
        self.progress[index].state.as_ref().map(|state| state.tick)
    }

    /// Returns the logs with these indices and their current states. Neither may have ended.
    pub(super) fn sides(&self, indices: [usize; 2]) -> [Side<'_, 'log>; 2] {
        sides(&self.logs, &self.progress, indices)
    }

    fn compare(&mut self, indices: [usize; 2]) -> Result<Verdict, DesyncError> {
        self.judge.compare(sides(&self.logs, &self.progress, indices))
    }

    /// Returns the fields in which the current states of two logs differ.
    pub(super) fn differences(&mut self, indices: [usize; 2]) -> Result<Vec<FieldPair>, DesyncError> {
        Ok(if let Verdict::Different(pairs) = self.compare(indices)? { pairs } else { Vec::new() })
    }

    /// Sorts the logs with the indices in `present` into groups that agree on their current tick. A log that has
    /// nothing in common with the first is left out.
    fn group(&mut self, present: &[usize]) -> Result<Vec<Vec<usize>>, DesyncError> {
        let mut groups = vec![Vec::with_capacity(present.len())];
        groups[0].push(present[0]);
        'logs: for &index in &present[1..] {
            for group in &mut groups {
                match self.compare([group[0], index])? {
                    Verdict::Same => group.push(index),
                    Verdict::Unknown => {}
                    Verdict::Different(_) => continue,
                }
                continue 'logs;
            }
            groups.push(vec![index]);
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        Ok(groups)
    }

    fn count(&mut self, tick: Tick) {
        self.ticks_compared += 1;
        self.compared.get_or_insert((tick, tick)).1 = tick;
    }

    /// Reads on until the logs disagree, or fewer than two go on.
    pub(super) fn run(&mut self) -> Result<Option<Split>, DesyncError> {
        let mut present = Vec::new();
        loop {
            let ticks = (0..self.logs.len()).filter_map(|index| self.tick_of(index));
            let Some(tick) = ticks.clone().min().filter(|_| ticks.count() > 1) else { return Ok(None) };
            present.clear();
            present.extend((0..self.logs.len()).filter(|&index| self.tick_of(index) == Some(tick)));
            let is_regular =
                |index: usize| self.progress[index].state.as_ref().is_some_and(State::is_regular);
            present.sort_by_key(|&index| !is_regular(index));
            let regular_count = present.iter().filter(|&&index| is_regular(index)).count();
            let groups = self.group(&present)?;
            if groups.len() > 1 {
                self.count(tick);
                return Ok(Some(Split { tick, groups }));
            }
            let have_agreed = regular_count > 1 && groups[0].len() > 1;
            if have_agreed {
                self.count(tick);
                self.judge.has_agreed = true;
                groups[0].iter().for_each(|&index| self.progress[index].last_good = Some(tick));
            } else if regular_count > 1 {
                self.without_fields.get_or_insert((tick, [present[0], present[1]]));
            } else if regular_count == 1 && self.compared.is_some() {
                self.unshared_ticks += 1;
            }
            for &index in &present {
                let state = self.advance(index)?;
                if have_agreed && index == present[0] {
                    self.last_good = state;
                }
            }
        }
    }
}

fn sides<'a, 'log>(
    logs: &'a [StateLog<'log>],
    progress: &'a [Progress],
    indices: [usize; 2],
) -> [Side<'a, 'log>; 2] {
    indices.map(|index| Side {
        log: &logs[index],
        state: progress[index].state.as_ref().expect("the log has not ended"),
    })
}
