//! Searches for the least delay that is smooth, for one combination of interval, check cadence and sends per tick.

use super::bench::Bench;
use super::progress::Cancelled;
use super::space::Space;
use super::trial::Tried;
use super::work;
use crate::model::settings::Settings;
use std::collections::BTreeMap;

/// How many seeds are simulated for the first estimate of the command delay that a [`Cell`] needs.
const ESTIMATE_SEEDS: usize = 4;
/// The number of seeds on which a command delay must give smooth play to count as confirmed.
const FAIR_SEEDS: usize = 16;
/// The number of seeds after which the best combination of settings so far gets no more runs, if its `Tried::danger` (a
/// count of failed and nearly failed runs) is below `EASY_DANGER`.
const EASY_SEEDS: usize = 32;
/// The value of `Tried::danger` (a count of failed and nearly failed runs) below which the runs are so alike that more
/// seeds would show nothing new.
const EASY_DANGER: f64 = 1e-4;
/// The number of seeds after which the best combination so far gets no more runs, if its danger per run is below a
/// quarter of `MOST_DANGER`. A single run that is not smooth rules that out.
const CLEAR_SEEDS: usize = 64;
/// The most seeds that the search simulates for one command delay of one combination of settings.
pub const MOST_SEEDS: usize = 160;
/// The highest acceptable `Tried::danger` (a count of failed and nearly failed runs) per run, averaged over
/// `MOST_SEEDS` runs. At this limit, about 1 run in 100 is not smooth where hitches come in rare bursts.
const MOST_DANGER: f64 = 0.035;
/// The number of seeds on which command delays are compared when none gives smooth play, to find the one that comes
/// nearest to it.
const NEAREST_SEEDS: usize = 8;
/// How many runs are added at a time. It is fixed so that the result does not depend on the number of threads.
const BATCH: usize = 6;
/// The search's first seed. It is far from the seeds that people pick by hand, so theirs are an independent test.
const FIRST_SEED: u64 = 1_000_000;
/// How many ticks below a [`Cell`]'s chosen command delay are also considered for the report's list of best trade-offs.
const TICKS_SHOWN: u32 = 2;
/// A delay, in ticks, that is enough on most links. The search tries it first.
const USUALLY_ENOUGH: u32 = 7;

/// Under rollback, every delay up to this many ticks is tried in turn.
const DELAYS_TRIED_IN_TURN: u32 = 12;

/// What the runs so far say about whether a [`Cell`] plays smoothly at its current command delay.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// The current delay has been smooth so far.
    Smooth,
    /// No command delay gives smooth play, and the current delay is a first guess at the one that comes nearest to it.
    Rough,
    /// No command delay gives smooth play, and the current delay is the shortest that comes as near to it as any other.
    Nearest,
}

/// One combination of tick interval, desync check cadence and packets sent per tick, with the state of the search for
/// the shortest command delay at which it plays smoothly.
pub struct Cell<'a> {
    bench: &'a Bench<'a>,
    space: &'a Space,
    pub settings: Settings,
    /// The simulated runs so far, by command delay in ticks.
    tried: BTreeMap<u32, Tried>,
    /// The current best estimate of the command delay that this combination of settings needs, in ticks.
    delay: u32,
    standing: Standing,
    /// How many times a delay that seemed smooth has failed on further seeds.
    setbacks: u32,
    is_confirmed: bool,
}

impl<'a> Cell<'a> {
    pub fn new(bench: &'a Bench<'a>, space: &'a Space, settings: Settings) -> Self {
        Self {
            bench,
            space,
            settings,
            tried: BTreeMap::new(),
            delay: 0,
            standing: Standing::Rough,
            setbacks: 0,
            is_confirmed: false,
        }
    }

    pub fn is_smooth(&self) -> bool {
        self.standing == Standing::Smooth
    }

    /// Whether the current command delay has been tested on more seeds than the few of the first estimate.
    pub fn is_confirmed(&self) -> bool {
        self.is_confirmed
    }

    /// Returns the runs that were simulated at the current best estimate of the command delay.
    pub fn best(&self) -> &Tried {
        &self.tried[&self.delay]
    }

    /// Returns the runs at the current command delay and the few delays below it, as candidates for the report's list
    /// of best trade-offs.
    pub fn shown(&self) -> impl Iterator<Item = &Tried> {
        self.tried.range(self.delay.saturating_sub(TICKS_SHOWN)..=self.delay).map(|(_, tried)| tried)
    }

    /// Simulates the few command delays below the current one, so that the report's list of best trade-offs can show
    /// what less delay would cost.
    pub fn fill_in(&mut self) -> Result<(), Cancelled> {
        for delay in self.delay.saturating_sub(TICKS_SHOWN)..self.delay {
            self.run(delay, 1)?;
        }
        Ok(())
    }

    /// Makes a first estimate of the shortest command delay that gives smooth play, by simulating a few seeds.
    pub fn estimate_delay(&mut self) -> Result<(), Cancelled> {
        self.settle(0, 1)?;
        if self.is_smooth() && self.needs_more_than(self.delay, ESTIMATE_SEEDS)? {
            self.settle(self.delay + 1, ESTIMATE_SEEDS)?;
        }
        Ok(())
    }

    /// Finds the shortest command delay, in ticks, that gives smooth play, and tests it on enough seeds to report it
    /// beside the recommendation. Returns `None` if no delay gives smooth play.
    pub fn find_confirmed_delay(mut self) -> Result<Option<u32>, Cancelled> {
        self.estimate_delay()?;
        while self.is_smooth() && !self.is_confirmed && self.look_closer()? {}
        Ok(self.is_smooth().then_some(self.delay))
    }

    /// Simulates a further round of runs to confirm or correct the current command delay. Returns false if there was
    /// nothing left to do.
    pub fn look_closer(&mut self) -> Result<bool, Cancelled> {
        match self.standing {
            Standing::Nearest => return Ok(false),
            Standing::Rough => self.find_nearest()?,
            Standing::Smooth => {
                let most = self.seeds_within_reach(MOST_SEEDS);
                let had = self.best().runs.len();
                let danger = self.best().danger();
                let is_clearly_safe = had >= CLEAR_SEEDS && danger < had as f64 * MOST_DANGER / 4.0;
                if had >= most || (had >= EASY_SEEDS && danger < EASY_DANGER) || is_clearly_safe {
                    self.is_confirmed = true;
                    return Ok(false);
                }
                // The seeds double at each step, so little is spent on a leader that is about to be overtaken.
                let seeds = (had * 2).max(FAIR_SEEDS).min(most);
                if self.needs_more_than(self.delay, seeds)? {
                    self.raise_delay((seeds / 4).max(ESTIMATE_SEEDS))?;
                } else {
                    self.is_confirmed = true;
                    self.judge_delay();
                }
            }
        }
        Ok(true)
    }

    /// Records that the current command delay failed the final check on fresh seeds. `check` holds the runs of that
    /// check, and `bench` is what simulated them. If more delay could help, the search continues on that bench from a
    /// longer delay.
    pub fn learn_from(&mut self, check: Tried, bench: &'a Bench<'a>) -> Result<(), Cancelled> {
        if !std::ptr::eq(self.bench, bench) {
            self.bench = bench;
            self.tried.clear();
        }
        let is_beyond_delay = check.rough_runs_from_waiting() == 0
            && check.runs_that_roll_back_too_far(&self.space.profile.budget) == 0;
        self.tried.insert(self.delay, check);
        if is_beyond_delay {
            self.standing = Standing::Nearest;
            return Ok(());
        }
        self.raise_delay(ESTIMATE_SEEDS)
    }

    /// Whether play with these settings is not smooth although no peer waits for another, so that neither more command
    /// delay nor more packets can help.
    pub fn is_rough_by_itself(&self) -> bool {
        self.standing == Standing::Nearest && self.best().rough_runs_from_waiting() == 0
    }

    /// Marks this combination of settings as not smooth without simulating it further. It is for when a combination
    /// that differs only in its packets per tick has failed although no peer waited for another.
    pub fn give_up(&mut self) {
        self.standing = Standing::Rough;
    }

    /// Settles on the best delay that was run before the search was cancelled. Returns false if no run had finished.
    pub fn keep_best_so_far(&mut self) -> bool {
        self.tried.retain(|_, tried| !tried.runs.is_empty());
        let smooth_ones = self.tried.iter().rev().take_while(|(_, tried)| tried.is_smooth());
        let least_smooth = smooth_ones.map(|(&delay, _)| delay).last();
        let least_rough = self.tried.iter().min_by(|a, b| a.1.strain().total_cmp(&b.1.strain()));
        let Some(delay) = least_smooth.or(least_rough.map(|(&delay, _)| delay)) else { return false };
        self.delay = delay;
        self.standing = if self.best().is_smooth() { Standing::Smooth } else { Standing::Rough };
        true
    }

    fn longest_delay(&self) -> u32 {
        self.space.longest_delay(&self.settings)
    }

    /// Returns how many seeds the limit on simulation work allows for these settings: at least 2, and at most `wanted`.
    fn seeds_within_reach(&self, wanted: usize) -> usize {
        self.bench.runs_within(work::FOR_A_LEADER, &self.settings, 2..=wanted)
    }

    /// Simulates a command delay of `delay` ticks until it has been run on `seeds` seeds, or until `has_failed` returns
    /// true for its runs so far. Returns those runs.
    fn run_until(
        &mut self,
        delay: u32,
        seeds: usize,
        has_failed: impl Fn(&Tried) -> bool,
    ) -> Result<&Tried, Cancelled> {
        let settings = self.space.with_delay(&self.settings, delay);
        let tried = self.tried.entry(delay).or_insert_with(|| Tried::new(settings));
        while tried.runs.len() < seeds && !has_failed(tried) {
            let batch = if tried.runs.len() < ESTIMATE_SEEDS { 1 } else { BATCH };
            self.bench.fill(tried, FIRST_SEED, (tried.runs.len() + batch).min(seeds))?;
        }
        Ok(tried)
    }

    fn run(&mut self, delay: u32, seeds: usize) -> Result<&Tried, Cancelled> {
        self.run_until(delay, seeds, |_| false)
    }

    /// Whether a command delay of `delay` ticks is too short: simulated on up to `seeds` seeds, it leaves too many runs
    /// failing or nearly failing because peers wait for each other, or roll back too far.
    fn needs_more_than(&mut self, delay: u32, seeds: usize) -> Result<bool, Cancelled> {
        if seeds <= FAIR_SEEDS && !self.tried.contains_key(&delay) {
            let settings = self.space.with_delay(&self.settings, delay);
            let Some(run) = self.bench.first_run(settings, FIRST_SEED)? else { return Ok(true) };
            self.tried.insert(delay, Tried { settings, runs: vec![run] });
        }
        // One rough run among many does not rule a delay out, but many near misses do.
        let budget = self.space.profile.budget;
        let waits_too_much = |tried: &Tried| {
            let failures = tried.rough_runs_from_waiting().max(tried.runs_that_roll_back_too_far(&budget));
            failures > usize::from(seeds.max(tried.runs.len()) > FAIR_SEEDS)
                || tried.danger() > MOST_DANGER * MOST_SEEDS as f64
        };
        self.run_until(delay, seeds, waits_too_much).map(waits_too_much)
    }

    /// Records in `standing` whether play is smooth at the current command delay. Call it once that delay is long
    /// enough that no peer waits too much, so that if play is still not smooth, more delay cannot help.
    fn judge_delay(&mut self) {
        let best = self.best();
        // A single rough run among a few may be the one in twenty that is allowed.
        let is_rough = !best.is_smooth() && (best.rough_runs() > 1 || best.rough_runs() == best.runs.len());
        self.standing = match (is_rough, best.runs.len() >= NEAREST_SEEDS) {
            (false, _) => Standing::Smooth,
            (true, false) => Standing::Rough,
            (true, true) => Standing::Nearest,
        };
    }

    /// Resumes the search above the current command delay, which has failed, testing each delay on up to `seeds` seeds.
    /// After the third failure the minimum increase doubles each time, to keep the failures few.
    fn raise_delay(&mut self, seeds: usize) -> Result<(), Cancelled> {
        let least_step = 1 << self.setbacks.saturating_sub(2);
        self.setbacks += 1;
        self.settle(self.delay + least_step, self.seeds_within_reach(seeds))
    }

    /// Sets the command delay to the shortest, from `lowest` ticks up, at which no peer waits too much in runs on
    /// `seeds` seeds. If there is none, it takes the shortest delay that plays about as smoothly as the longest
    /// allowed.
    fn settle(&mut self, lowest: u32, seeds: usize) -> Result<(), Cancelled> {
        let longest = self.longest_delay();
        // The depth of rollbacks does not always fall with the delay: once the usual ones are gone, the rare deep ones
        // decide its percentile. So the short delays are tried one by one.
        if self.settings.protocol.description().rolls_back {
            for delay in lowest..=longest.min(DELAYS_TRIED_IN_TURN) {
                if !self.needs_more_than(delay, seeds)? {
                    self.delay = delay;
                    self.judge_delay();
                    return Ok(());
                }
            }
        }
        // If peers wait too much even at the longest delay, one run shows that and saves the search.
        let can_be_enough = self.is_smooth()
            || !self.needs_more_than(USUALLY_ENOUGH.min(longest), 1)?
            || !self.needs_more_than(longest, 1)?;
        if can_be_enough
            && let Some(delay) = least(lowest, longest, |delay| Ok(!self.needs_more_than(delay, seeds)?))?
        {
            self.delay = delay;
            self.judge_delay();
            return Ok(());
        }
        let enough = self.run(longest, 1)?.strain() * 1.1 + 0.1;
        self.delay =
            least(0, longest, |delay| Ok(self.run(delay, 1)?.strain() <= enough))?.unwrap_or(longest);
        self.standing = Standing::Rough;
        Ok(())
    }

    /// For settings that no command delay makes smooth, sets the delay to the shortest that plays as smoothly as the
    /// best one known, allowing for the variation between seeds.
    fn find_nearest(&mut self) -> Result<(), Cancelled> {
        let seeds = self.bench.runs_within(work::FOR_A_CHECK / 8, &self.settings, 1..=NEAREST_SEEDS);
        let mut enough = f64::INFINITY;
        for delay in [self.delay, self.longest_delay()] {
            let tried = self.run(delay, seeds)?;
            enough = enough.min(tried.strain() * 1.1 + 0.1 + 2.0 * tried.strain_error());
        }
        let longest = self.longest_delay();
        let does_as_well = |delay| {
            let tried = self.run(delay, seeds)?;
            Ok(tried.strain() - tried.strain_error() <= enough)
        };
        self.delay = least(0, longest, does_as_well)?.unwrap_or(longest);
        self.standing = Standing::Nearest;
        self.is_confirmed = true;
        Ok(())
    }
}

/// Finds the least delay from `lowest` to `longest` that `passes`, assuming that more delay never hurts. It takes
/// growing steps up from `lowest`, and then bisects.
pub fn least(
    lowest: u32,
    longest: u32,
    mut passes: impl FnMut(u32) -> Result<bool, Cancelled>,
) -> Result<Option<u32>, Cancelled> {
    let mut low = lowest;
    // After a failure, the next delay is the likeliest.
    let mut step = if lowest == 0 { USUALLY_ENOUGH + 1 } else { 1 };
    let mut high = loop {
        if low > longest {
            return Ok(None);
        }
        let next = (low + step - 1).min(longest);
        if passes(next)? {
            break next;
        }
        low = next + 1;
        step *= 3;
    };
    while low < high {
        let middle = low.midpoint(high);
        if passes(middle)? { high = middle } else { low = middle + 1 }
    }
    Ok(Some(high))
}
