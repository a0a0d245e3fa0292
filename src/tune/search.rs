//! Finding each combination's least smooth delay, and then the best combination.
//!
//! A few seeds find each delay roughly. Only the leader is then run on many, and on one rough run it takes a tick
//! more and the ranking is made again. The winner is checked on seeds that had no part in any of that.

use super::Rejected;
use super::space::Space;
use super::trial::{Bench, Tried};
use crate::settings::Settings;
use rayon::prelude::*;
use std::collections::BTreeMap;

const ROUGH_SEEDS: usize = 4;
const SEARCH_SEEDS: usize = 64;
const CHECK_SEEDS: usize = 20;
/// Runs are added this many at a time, whatever the number of threads.
const BATCH: usize = 6;
/// Far from the seeds that people try by hand, so that theirs are fresh.
const FIRST_SEARCH_SEED: u64 = 1_000_000;
const FIRST_CHECK_SEED: u64 = 2_000_000;
/// Below its least smooth delay, for the frontier.
const TICKS_SHOWN: u32 = 2;

/// One combination of interval, cadence and sends.
pub struct Cell {
    settings: Settings,
    pub tried: BTreeMap<u32, Tried>,
    /// The least that has been smooth on every run so far or, if there is none, the least that is as good as any.
    delay: u32,
}

impl Cell {
    pub fn best(&self) -> &Tried {
        &self.tried[&self.delay]
    }

    /// What is worth showing.
    pub fn shown(&self) -> impl Iterator<Item = &Tried> {
        self.tried.range(self.delay.saturating_sub(TICKS_SHOWN)..=self.delay).map(|each| each.1)
    }

    /// Runs it on up to `seeds`, and stops at the first batch with a rough run unless it is to `go_on`.
    fn run(
        &mut self,
        (bench, space): (&Bench<'_>, &Space),
        delay: u32,
        seeds: usize,
        go_on: bool,
    ) -> Option<&Tried> {
        let tried =
            self.tried.entry(delay).or_insert_with(|| Tried::new(space.with_delay(&self.settings, delay)));
        while tried.runs.len() < seeds && (go_on || tried.rough_runs() == 0) {
            let batch = if tried.runs.len() < ROUGH_SEEDS { 1 } else { BATCH };
            bench.fill(tried, FIRST_SEARCH_SEED, (tried.runs.len() + batch).min(seeds))?;
        }
        Some(tried)
    }

    fn holds(&mut self, on: (&Bench<'_>, &Space), delay: u32, seeds: usize) -> Option<bool> {
        Some(self.run(on, delay, seeds, false)?.rough_runs() == 0)
    }

    /// The least delay above `rough` that `passes`, given that more delay never hurts. It looks near first.
    fn least(
        rough: Option<u32>,
        first_step: u32,
        longest: u32,
        mut passes: impl FnMut(u32) -> Option<bool>,
    ) -> Option<Option<u32>> {
        let (mut low, mut step) = (rough.map_or(0, |rough| rough + 1), first_step);
        let mut high = loop {
            let next = (low + step - 1).min(longest);
            if low > longest {
                return Some(None);
            } else if passes(next)? {
                break next;
            }
            (low, step) = (next + 1, step * 3);
        };
        while low < high {
            let middle = low.midpoint(high);
            if passes(middle)? { high = middle } else { low = middle + 1 }
        }
        Some(Some(high))
    }

    /// Moves `delay` to the least above `rough` that is smooth on `seeds`. If none is, it goes to the nearest.
    fn settle(&mut self, on: (&Bench<'_>, &Space), rough: Option<u32>, seeds: usize) -> Option<()> {
        let (longest, first_step) = (on.1.longest_delay(&self.settings), if rough.is_some() { 1 } else { 8 });
        // One run at the longest delay spares the search where the delay is not the trouble.
        let may_hold = self.holds(on, longest, 1)?;
        let least = if may_hold {
            Self::least(rough, first_step, longest, |delay| self.holds(on, delay, seeds))?
        } else {
            None
        };
        self.delay = match least {
            Some(delay) => delay,
            None => {
                let seeds = self.tried[&longest].runs.len().min(ROUGH_SEEDS);
                let enough = self.run(on, longest, seeds, true)?.strain() * 1.1 + 0.1;
                let is_near = |delay| Some(self.run(on, delay, seeds, true)?.strain() <= enough);
                Self::least(None, 8, longest, is_near)?.unwrap_or(longest)
            }
        };
        Some(())
    }

    /// `None` if it was cancelled.
    pub fn find(on: (&Bench<'_>, &Space), settings: Settings) -> Option<Self> {
        let mut cell = Self { settings, tried: BTreeMap::new(), delay: 0 };
        cell.settle(on, None, 1)?;
        if cell.best().rough_runs() == 0 && !cell.holds(on, cell.delay, ROUGH_SEEDS)? {
            cell.settle(on, Some(cell.delay), ROUGH_SEEDS)?;
        }
        Some(cell)
    }

    pub fn is_smooth(&self) -> bool {
        self.best().rough_runs() == 0
            && self.tried.values().next_back().is_some_and(|longest| longest.rough_runs() == 0)
    }
}

pub struct Found {
    pub cells: Vec<Cell>,
    pub check: Tried,
}

impl Found {
    pub fn rejected(&self, space: &Space) -> Vec<Rejected> {
        let by_interval = self.cells.chunk_by(|a, b| a.settings.interval == b.settings.interval);
        let reject = |cells: &[Cell]| {
            let best = cells[leader(cells, space)].best();
            (!cells.iter().any(Cell::is_smooth) && best.rough_runs() > 0)
                .then(|| Rejected { interval: best.settings.interval, run: best.middling().clone() })
        };
        by_interval.filter_map(reject).collect()
    }
}

/// The lowest latency inside the budget, or else the nearest to it. Ties go to fewer packets, and then to the first.
fn leader(cells: &[Cell], space: &Space) -> usize {
    let key = |cell: &Cell| {
        let (best, Settings { interval, sends_per_tick, .. }) = (cell.best(), cell.settings);
        let excess = best.excesses(&space.profile.budget).first().map_or(0.0, |excess| excess.1);
        // In steps of a twentieth, so that noise does not choose among settings that are as far out.
        let distance = if cell.is_smooth() { excess } else { best.strain() }.max(0.5).log(1.05).ceil() as i64;
        let packets = (interval.hz() * f64::from(sends_per_tick) * 1e3) as i64;
        (!space.supports(&cell.settings), !cell.is_smooth(), distance, best.rank(), packets)
    };
    (0..cells.len()).min_by_key(|&index| key(&cells[index])).unwrap_or(0)
}

pub fn search(bench: &Bench<'_>, space: &Space) -> Option<Found> {
    let on = (bench, space);
    bench.progress.expect_more(space.cells.len() * 12 + 2 * SEARCH_SEEDS + CHECK_SEEDS);
    let mut cells: Vec<_> =
        space.cells.par_iter().map(|&settings| Cell::find(on, settings)).collect::<Option<_>>()?;
    let mut check_seed = FIRST_CHECK_SEED;
    let check = loop {
        bench.progress.expect_more(SEARCH_SEEDS + CHECK_SEEDS + space.cells.len());
        let index = leader(&cells, space);
        let cell = &mut cells[index];
        let (delay, was_smooth, had) = (cell.delay, cell.is_smooth(), cell.best().runs.len());
        if was_smooth && had < SEARCH_SEEDS {
            // Twice as many each time, so that a leader that is about to be overtaken costs little.
            if !cell.holds(on, delay, (had * 4).min(SEARCH_SEEDS))? {
                cell.settle(on, Some(delay), had)?;
            }
            continue;
        }
        let mut check = Tried::new(cell.best().settings);
        bench.fill(&mut check, check_seed, CHECK_SEEDS)?;
        check_seed += CHECK_SEEDS as u64;
        if !was_smooth || check.is_smooth() {
            break check;
        }
        // These seeds have now had a say, so the next check takes others.
        cell.tried.insert(delay, check);
        cell.settle(on, Some(delay), ROUGH_SEEDS)?;
    };
    let fill_in = |cell: &mut Cell| {
        (cell.delay.saturating_sub(TICKS_SHOWN)..cell.delay)
            .try_for_each(|delay| cell.run(on, delay, 1, true).map(drop))
    };
    cells.par_iter_mut().try_for_each(fill_in)?;
    Some(Found { cells, check })
}
