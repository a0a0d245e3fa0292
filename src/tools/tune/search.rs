//! Finds the best combination of interval, check cadence and sends per tick.
//!
//! A few seeds give a first estimate of each combination's delay. Only the leading combination is then run on many
//! seeds. If those show that it is too near the limit of smooth, its delay is raised and the ranking is redone. The
//! winner gets a final check on the whole profile, on seeds that the search did not use.

use super::bench::Bench;
use super::cell::{Cell, MOST_SEEDS};
use super::progress::Cancelled;
use super::space::Space;
use super::trial::Tried;
use super::work;
use crate::analysis::Summary;
use crate::model::settings::Settings;
use crate::model::units::Interval;
use rayon::prelude::*;
use serde::Serialize;

/// The number of fresh seeds on which the winning settings get their final check, if the limit on simulation work
/// allows.
const CHECK_SEEDS: usize = 20;
/// The fewest seeds in the final check. A long profile can do with few, since chance evens out within a long run.
const FEWEST_CHECK_SEEDS: usize = 3;
const FIRST_CHECK_SEED: u64 = 2_000_000;

/// The outcome of a search: every combination of settings that was tried, and the simulated runs of the winner.
pub struct Found<'a> {
    pub cells: Vec<Cell<'a>>,
    /// The winning settings' runs on seeds that the search did not use. If the search was cancelled, these are the runs
    /// of the best settings so far.
    pub check: Tried,
    pub ending: Ending,
}

/// How a search ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Finished,
    /// The search reached its limit on simulation work, so a combination of settings that was not examined closely may
    /// be a little better than the winner.
    OutOfWork,
    Cancelled,
}

/// A tick interval at which none of the settings that were tried gave smooth play.
#[derive(Clone, Debug, Serialize)]
pub struct Rejected {
    pub interval: Interval,
    /// A typical run of the best setting at this interval, to show what went wrong.
    #[serde(skip)]
    pub run: Summary,
}

impl Found<'_> {
    /// Lists the tick intervals at which no combination of settings gave smooth play.
    pub fn rejected(&self, space: &Space) -> Vec<Rejected> {
        let by_interval = self.cells.chunk_by(|a, b| a.settings.interval == b.settings.interval);
        let reject = |cells: &[Cell<'_>]| {
            let best = cells[leader(cells, space, false)].best();
            (!cells.iter().any(Cell::is_smooth) && best.rough_runs() > 0)
                .then(|| Rejected { interval: best.settings.interval, run: best.middling().clone() })
        };
        by_interval.filter_map(reject).collect()
    }
}

/// Returns the nominal packet rate of `settings`: the tick rate times the sends per tick.
pub fn packets_per_second(settings: &Settings) -> f64 {
    settings.interval.hz()
        * if settings.transport.is_reliable() { 1.0 } else { settings.sends_per_tick.into() }
}

/// Returns the index of the best combination of settings in `cells`: the one with the lowest command latency that is
/// smooth and within the profile's budget, or else the one that comes nearest to that. Ties go to fewer packets, and
/// then to the earlier index. With `prefers_confirmed`, a combination whose delay has been tested on many seeds beats a
/// quicker one that has only a first estimate.
fn leader(cells: &[Cell<'_>], space: &Space, prefers_confirmed: bool) -> usize {
    let class = |cell: &Cell<'_>| {
        let best = cell.best();
        let excess = best.excesses(&space.profile.budget).first().map_or(0.0, |&(_, times)| times);
        // The distance is rounded to coarse steps, so that noise does not decide between settings that miss equally.
        let distance =
            if cell.is_smooth() { excess.max(0.5).log(1.05) } else { best.strain().max(1.01).log(4.0) };
        let is_a_guess = prefers_confirmed && !cell.is_confirmed();
        (!space.supports(&cell.settings), !cell.is_smooth(), distance.ceil() as i64, is_a_guess)
    };
    let classes: Vec<_> = cells.iter().map(class).collect();
    let best_class = classes.iter().min();
    let contenders = (0..cells.len()).filter(|&index| Some(&classes[index]) == best_class);
    let latency = |index: usize| cells[index].best().ranking_latency_ms();
    let Some(quickest) = contenders.clone().min_by(|&a, &b| latency(a).total_cmp(&latency(b))) else {
        return 0;
    };
    let packets = |index: usize| packets_per_second(&cells[index].settings);
    contenders
        .filter(|&index| cells[index].best().is_as_quick_as(cells[quickest].best()))
        .min_by(|&a, &b| packets(a).total_cmp(&packets(b)))
        .unwrap_or(0)
}

/// Finds the best combination of settings in `space`. The search simulates on `trial`, whose profile may be shortened,
/// and gives the winner its final check on `whole`, which may be the same bench. Returns `None` if the search was
/// cancelled before any run had finished.
pub fn search<'a>(trial: &'a Bench<'a>, whole: &'a Bench<'a>, space: &'a Space) -> Option<Found<'a>> {
    let mut cells: Vec<_> = space.cells.iter().map(|&settings| Cell::new(trial, space, settings)).collect();
    match find_winner(&mut cells, whole, space) {
        Ok((check, ending)) => {
            // The answer stands even if the frontier is left incomplete.
            if cells.par_iter_mut().try_for_each(Cell::fill_in).is_err() {
                cells.retain_mut(Cell::keep_best_so_far);
            }
            Some(Found { cells, check, ending })
        }
        Err(Cancelled) => {
            cells.retain_mut(Cell::keep_best_so_far);
            let check = cells.get(leader(&cells, space, false))?.best().clone();
            Some(Found { cells, check, ending: Ending::Cancelled })
        }
    }
}

/// Keeps simulating whichever combination of settings in `cells` is the best so far, until one passes a final check on
/// fresh seeds or is known to come nearest to smooth play. That check runs on the bench `whole`. Returns the check's
/// runs, and how the search ended.
fn find_winner<'a>(
    cells: &mut [Cell<'a>],
    whole: &'a Bench<'a>,
    space: &Space,
) -> Result<(Tried, Ending), Cancelled> {
    let progress = whole.progress;
    progress.expect_more(cells.len() * work::RUNS_FOR_A_ROUGH_DELAY + MOST_SEEDS + CHECK_SEEDS);
    cells.par_iter_mut().try_for_each(Cell::estimate_delay)?;

    let mut check_seed = FIRST_CHECK_SEED;
    // Once the work budget is spent, this is the only cell that is still worked on.
    let mut final_choice = None;
    loop {
        progress.expect_more(MOST_SEEDS / 2 + CHECK_SEEDS + cells.len());
        if progress.work() > work::FOR_THE_SEARCH {
            final_choice.get_or_insert_with(|| leader(cells, space, true));
        }
        let index = final_choice.unwrap_or_else(|| leader(cells, space, false));
        let cell = &mut cells[index];
        progress.set_best_so_far(cell.is_smooth().then(|| cell.best().settings));
        if !cell.look_closer()? {
            let mut check = Tried::new(cell.best().settings);
            let seeds =
                whole.runs_within(work::FOR_A_CHECK, &check.settings, FEWEST_CHECK_SEEDS..=CHECK_SEEDS);
            whole.fill(&mut check, check_seed, seeds)?;
            check_seed += seeds as u64;
            if check.is_smooth() && !cell.is_smooth() {
                // A check that happens to pass does not cancel the failed runs that the search has seen.
                check.runs.extend(cell.best().runs.iter().cloned());
            }
            let goes_too_far =
                check.runs_that_roll_back_too_far(&space.profile.budget) * 20 > check.runs.len();
            if (check.is_smooth() && !goes_too_far) || !cell.is_smooth() {
                let is_best = index == leader(cells, space, false);
                return Ok((check, if is_best { Ending::Finished } else { Ending::OutOfWork }));
            }
            // These seeds now influence the choice of delay, so the next check uses new ones.
            cell.learn_from(check, whole)?;
        }
        if cell.is_rough_by_itself() {
            let Settings { interval, check_ticks, catch_up, .. } = cell.settings;
            let is_alike = |other: &&mut Cell<'_>| {
                other.is_smooth()
                    && (other.settings.interval, other.settings.check_ticks, other.settings.catch_up)
                        == (interval, check_ticks, catch_up)
            };
            for other in cells.iter_mut().filter(is_alike) {
                other.give_up();
            }
        }
    }
}
