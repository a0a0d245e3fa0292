//! Finding each combination's least smooth delay, and then the best combination.
//!
//! A few seeds find each delay roughly. Only the leader is then run on many. If that shows it too near rough, it takes
//! more delay and the ranking is made again. The winner is checked on seeds that had no part in any of that.

use super::space::Space;
use super::trial::{Bench, Tried};
use super::{Limit, Rejected};
use crate::settings::Settings;
use rayon::prelude::*;
use std::collections::BTreeMap;

const ROUGH_SEEDS: usize = 4;
/// A leader whose runs are all but alike on this many is not run on more.
const EASY_SEEDS: usize = 32;
const EASY_DANGER: f64 = 1e-4;
const SEARCH_SEEDS: usize = 160;
/// The most `Tried::danger` a run, on average. Where hitches come in rare bursts, about 1 run in 100 is then rough.
const MOST_DANGER: f64 = 0.035;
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
    /// The least that has held so far or, if none does, the least that is as good as any.
    delay: u32,
    pub is_smooth: bool,
}

impl Cell {
    pub fn best(&self) -> &Tried {
        &self.tried[&self.delay]
    }

    /// What is worth showing.
    pub fn shown(&self) -> impl Iterator<Item = &Tried> {
        self.tried.range(self.delay.saturating_sub(TICKS_SHOWN)..=self.delay).map(|each| each.1)
    }

    /// Runs it on up to `seeds`, while `go_on` says so.
    fn run(
        &mut self,
        (bench, space): (&Bench<'_>, &Space),
        delay: u32,
        seeds: usize,
        go_on: impl Fn(&Tried) -> bool,
    ) -> Option<&Tried> {
        let tried =
            self.tried.entry(delay).or_insert_with(|| Tried::new(space.with_delay(&self.settings, delay)));
        while tried.runs.len() < seeds && go_on(tried) {
            let batch = if tried.runs.len() < ROUGH_SEEDS { 1 } else { BATCH };
            bench.fill(tried, FIRST_SEARCH_SEED, (tried.runs.len() + batch).min(seeds))?;
        }
        Some(tried)
    }

    fn holds(&mut self, on: (&Bench<'_>, &Space), delay: u32, seeds: usize) -> Option<bool> {
        // One stroke of bad luck in many runs does not condemn a setting, and many near misses do.
        let passes = |tried: &Tried| {
            tried.rough_runs() <= usize::from(seeds.max(tried.runs.len()) > ROUGH_SEEDS)
                && tried.danger() <= MOST_DANGER * SEARCH_SEEDS as f64
        };
        self.run(on, delay, seeds, passes).map(passes)
    }

    /// How many seeds it is to be run on next, if it is to be trusted as the winner.
    fn wanted_seeds(&self) -> Option<usize> {
        let (had, danger) = (self.best().runs.len(), self.best().danger());
        let is_easy = had >= EASY_SEEDS && danger < EASY_DANGER;
        // Twice as many each time, so that a leader that is about to be overtaken costs little.
        (self.is_smooth && !is_easy && had < SEARCH_SEEDS).then(|| (had * 2).clamp(16, SEARCH_SEEDS))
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
        let may_hold = self.run(on, longest, 1, |_| true)?.is_smooth();
        let least = if may_hold {
            Self::least(rough, first_step, longest, |delay| self.holds(on, delay, seeds))?
        } else {
            None
        };
        self.is_smooth = least.is_some();
        self.delay = match least {
            Some(delay) => delay,
            None => {
                let seeds = self.tried[&longest].runs.len().min(ROUGH_SEEDS);
                let enough = self.run(on, longest, seeds, |_| true)?.strain() * 1.1 + 0.1;
                let is_near = |delay| Some(self.run(on, delay, seeds, |_| true)?.strain() <= enough);
                Self::least(None, 8, longest, is_near)?.unwrap_or(longest)
            }
        };
        Some(())
    }

    /// `None` if it was cancelled.
    pub fn find(on: (&Bench<'_>, &Space), settings: Settings) -> Option<Self> {
        let mut cell = Self { settings, tried: BTreeMap::new(), delay: 0, is_smooth: false };
        cell.settle(on, None, 1)?;
        if cell.is_smooth && !cell.holds(on, cell.delay, ROUGH_SEEDS)? {
            cell.settle(on, Some(cell.delay), ROUGH_SEEDS)?;
        }
        Some(cell)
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
            (!cells.iter().any(|cell| cell.is_smooth) && best.rough_runs() > 0)
                .then(|| Rejected { interval: best.settings.interval, run: best.middling().clone() })
        };
        by_interval.filter_map(reject).collect()
    }
}

/// The lowest latency inside the budget, or else the nearest to it. Ties go to fewer packets, and then to the first.
fn leader(cells: &[Cell], space: &Space) -> usize {
    let key = |cell: &Cell| {
        let (best, Settings { interval, sends_per_tick, .. }) = (cell.best(), cell.settings);
        let excesses = best.excesses(&space.profile.budget);
        let excess =
            excesses.iter().find(|excess| excess.0 != Limit::Smoothness).map_or(0.0, |excess| excess.1);
        // In steps, so that noise does not choose among settings that are as far out.
        let distance =
            if cell.is_smooth { excess.max(0.5).log(1.05) } else { best.strain().max(0.5).log(4.0) }.ceil()
                as i64;
        let packets = (interval.hz() * f64::from(sends_per_tick) * 1e3) as i64;
        (!space.supports(&cell.settings), !cell.is_smooth, distance, best.rank(), packets)
    };
    (0..cells.len()).min_by_key(|&index| key(&cells[index])).unwrap_or(0)
}

pub fn search(bench: &Bench<'_>, space: &Space) -> Option<Found> {
    let on = (bench, space);
    bench.progress.expect_more(space.cells.len() * 12 + SEARCH_SEEDS + CHECK_SEEDS);
    let mut cells: Vec<_> =
        space.cells.par_iter().map(|&settings| Cell::find(on, settings)).collect::<Option<_>>()?;
    let mut check_seed = FIRST_CHECK_SEED;
    let check = loop {
        bench.progress.expect_more(SEARCH_SEEDS / 2 + CHECK_SEEDS + space.cells.len());
        let index = leader(&cells, space);
        let cell = &mut cells[index];
        let delay = cell.delay;
        if let Some(seeds) = cell.wanted_seeds() {
            if !cell.holds(on, delay, seeds)? {
                cell.settle(on, Some(delay), (seeds / 4).max(ROUGH_SEEDS))?;
            }
            continue;
        }
        let mut check = Tried::new(cell.best().settings);
        bench.fill(&mut check, check_seed, CHECK_SEEDS)?;
        check_seed += CHECK_SEEDS as u64;
        if !cell.is_smooth || check.is_smooth() {
            break check;
        }
        // These seeds have now had a say, so the next check takes others.
        cell.tried.insert(delay, check);
        cell.settle(on, Some(delay), ROUGH_SEEDS)?;
    };
    let fill_in = |cell: &mut Cell| {
        (cell.delay.saturating_sub(TICKS_SHOWN)..cell.delay)
            .try_for_each(|delay| cell.run(on, delay, 1, |_| true).map(drop))
    };
    cells.par_iter_mut().try_for_each(fill_in)?;
    Some(Found { cells, check })
}
