//! The tables, and the targets that they are held to.

use crate::clock::cpu_seconds;
use crate::link::{Fault, LINKS, Link, Outcome, Trial};
use crate::ours::{self, SECONDS};
use crate::rival::{Mode, WAITS, Wait};
use crate::rival_run;
use std::ops::Range;

const MAX_DELAY: usize = 60;
/// The link of the costs and the faults.
const THIRD: usize = 2;
/// Sends per tick, and the most delay that each link may then need.
const TARGETS: [(u32, [usize; 5]); 3] = [(1, [1, 3, 5, 7, 10]), (2, [1, 2, 4, 7, 9]), (4, [1, 2, 4, 7, 8])];
/// About a send every millisecond.
const FLOOR_SENDS: u32 = 17;

#[derive(Clone, Copy)]
enum Engine {
    Ours { sends: u32 },
    Ggrs(Mode, Wait),
}

impl Engine {
    fn run(self, trial: Trial) -> Outcome {
        match self {
            Self::Ours { sends } => ours::run(trial, sends, SECONDS),
            Self::Ggrs(mode, wait) => rival_run::run(trial, mode, wait).0,
        }
    }
}

/// The smallest delay that is smooth on every seed, with the means of those runs.
#[derive(Clone, Copy)]
struct Cell {
    delay: usize,
    latency_ms: f64,
    packets: f64,
    bytes: f64,
}

fn mean(runs: &[Outcome], value: fn(&Outcome) -> f64) -> f64 {
    runs.iter().map(value).sum::<f64>() / runs.len() as f64
}

fn memory_peak_mb() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = |line: &str| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok();
    status.lines().find_map(kilobytes).unwrap_or(f64::NAN) / 1e3
}

struct Bench {
    seeds: Range<u32>,
    misses: Vec<String>,
}

impl Bench {
    fn hold(&mut self, is_met: bool, target: &str) {
        self.misses.extend((!is_met).then(|| target.into()));
    }

    fn trials(&self, link: Link, delay: usize, fault: Option<Fault>) -> impl Iterator<Item = Trial> + use<> {
        self.seeds.clone().map(move |seed| Trial { link, delay, fault, seed })
    }

    /// Prints how often and how far each engine rolls back, with the same inputs, links and delay.
    fn rollbacks(&mut self) {
        println!(
            "\n| Link | Delay | Rollbacks a second, ours / GGRS | Mean depth, ours / GGRS |\n|---|---|---|---|"
        );
        for (link, delay) in LINKS.into_iter().zip([0, 1, 2, 2, 3]) {
            let ours: Vec<_> = self.trials(link, delay, None).map(ours::run_rollback).collect();
            let rival = Engine::Ggrs(Mode::Rollback, Wait::Ignore);
            let theirs: Vec<_> = self.trials(link, delay, None).map(|trial| rival.run(trial)).collect();
            let figures: [fn(&Outcome) -> f64; 2] =
                [|run| run.rollbacks_per_second, |run| run.rollback_depth];
            let [rates, depths] = figures.map(|figure| [mean(&ours, figure), mean(&theirs, figure)]);
            let Link { delay_ms, jitter_ms, loss_percent, .. } = link;
            println!(
                "| {delay_ms}/{jitter_ms}/{loss_percent}% | {delay} | {:.2} / {:.2} | {:.2} / {:.2} |",
                rates[0], rates[1], depths[0], depths[1]
            );
            let agrees = [rates, depths].iter().all(|[ours, theirs]| (ours - theirs).abs() <= 0.1 * theirs);
            self.hold(agrees, &format!("rollbacks within 10% of GGRS's at {delay_ms} ms"));
        }
    }

    /// At each delay the first of `variants` that is smooth counts.
    fn smallest(&self, variants: &[Engine], link: Link) -> Option<Cell> {
        let smooth = |delay: usize, engine: Engine| {
            let runs =
                self.trials(link, delay, None).map(|trial| Some(engine.run(trial)).filter(|run| run.smooth));
            let runs: Vec<_> = runs.collect::<Option<_>>()?;
            Some(Cell {
                delay,
                latency_ms: mean(&runs, |run| run.latency_ms),
                packets: mean(&runs, |run| run.packets_per_second),
                bytes: mean(&runs, |run| run.bytes_per_second),
            })
        };
        (0..=MAX_DELAY).find_map(|delay| variants.iter().find_map(|&engine| smooth(delay, engine)))
    }

    fn row(&self, name: &str, variants: &[Engine], links: [Link; 5]) -> [Option<Cell>; 5] {
        let cells = links.map(|link| self.smallest(variants, link));
        let texts = cells.map(|cell| {
            cell.map_or("none".into(), |cell| format!("{} ({:.0} ms)", cell.delay, cell.latency_ms))
        });
        let costs =
            cells[THIRD].map_or("|".into(), |cell| format!("{:.0} | {:.0}", cell.packets, cell.bytes));
        println!("| {name} | {} | {costs} |", texts.join(" | "));
        cells
    }

    fn delays(&mut self, burst: Option<u32>) {
        let links = LINKS.map(|link| Link { burst, ..link });
        let heads = links.map(|link| format!("{}/{}/{}%", link.delay_ms, link.jitter_ms, link.loss_percent));
        let losses =
            burst.map_or("independent losses".into(), |burst| format!("losses in bursts of {burst}"));
        println!(
            "\nSmallest smooth delay in ticks, and mean command latency, with {losses}. Costs are per peer.\n"
        );
        println!(
            "| One way, ms / jitter, ms / loss | {} | Packets/s on the third | Bytes/s |",
            heads.join(" | ")
        );
        println!("{}|", "|---".repeat(8));
        self.row("GGRS in lockstep mode", &WAITS.map(|wait| Engine::Ggrs(Mode::Lockstep, wait)), links);
        let rival =
            self.row("GGRS at its best", &WAITS.map(|wait| Engine::Ggrs(Mode::HoldBack, wait)), links);
        for sends in [1, 2, 4, 8, 16] {
            let cells =
                self.row(&format!("stepgauge, `sends_per_tick = {sends}`"), &[Engine::Ours { sends }], links);
            let Some((_, delays)) = TARGETS.iter().find(|row| row.0 == sends && burst.is_none()) else {
                continue;
            };
            let meets = |(cell, &most): (&Option<Cell>, &usize)| {
                cell.is_some_and(|cell| cell.delay <= most && cell.packets <= 1.1 * 60.0 * f64::from(sends))
            };
            self.hold(
                cells.iter().zip(delays).all(meets),
                &format!("delays of {delays:?} at {sends} a tick"),
            );
            let is_leaner =
                cells[THIRD].zip(rival[THIRD]).is_some_and(|(ours, theirs)| ours.bytes < theirs.bytes);
            self.hold(is_leaner || sends != 2, "fewer bytes than GGRS at 2 sends a tick");
        }
        if burst.is_none() {
            let lossless = links.map(|link| Link { loss_percent: 0, ..link });
            self.row("Floor: no loss, a send every ms", &[Engine::Ours { sends: FLOOR_SENDS }], lossless);
        }
    }

    fn faults(&mut self) {
        println!("\n| Faults on the third link | stepgauge | GGRS at its best, delay 5 |\n|---|---|---|");
        let slow = |engine: Engine| {
            let trials = self.trials(LINKS[THIRD], 5, Some(Fault::SlowClock));
            let runs: Vec<_> = trials.map(|trial| engine.run(trial)).collect();
            (runs.iter().map(|run| run.hitch_percent).fold(0.0, f64::max), runs.iter().all(|run| run.smooth))
        };
        let theirs =
            WAITS.map(|wait| slow(Engine::Ggrs(Mode::HoldBack, wait)).0).into_iter().fold(100.0, f64::min);
        let (hitches, is_smooth) = slow(Engine::Ours { sends: 1 });
        println!("| One clock 1% slow; 1 send, delay 5 | {hitches:.2}% hitches | {theirs:.2}% |");
        self.hold(is_smooth && hitches <= 0.2, "smooth, with at most 0.2% hitches, on a slow clock");
        for (fault, name, most) in
            [(Fault::Outage, "both ways", 100.0), (Fault::OneWayOutage, "one way", 200.0)]
        {
            let worst = |delay: usize, resume: &dyn Fn(Trial) -> f64| {
                self.trials(LINKS[THIRD], delay, Some(fault)).map(resume).fold(0.0, f64::max)
            };
            let theirs = WAITS.map(|wait| worst(5, &|trial| rival_run::run(trial, Mode::HoldBack, wait).1));
            let (ours, theirs) = (
                worst(4, &|trial| ours::resumes_in(trial, 2)),
                theirs.into_iter().fold(f64::INFINITY, f64::min),
            );
            println!("| A 3 s outage {name}; 2 sends, delay 4 | Resumes in {ours:.0} ms | {theirs:.0} ms |");
            self.hold(ours <= most, &format!("ticks within {most} ms of an outage {name}"));
        }
    }

    /// It comes first, while the peak of memory is still the simulator's.
    fn speed(&mut self) {
        let trial = Trial { link: LINKS[THIRD], delay: 5, fault: None, seed: self.seeds.start };
        let long = |hours: u64| (cpu_seconds(|| _ = ours::run(trial, 1, hours * 3_600)), memory_peak_mb());
        let ((hour, small), (ten, large)) = (long(1), long(10));
        let rounds: Vec<_> = (0..21)
            .map(|_| {
                [Engine::Ours { sends: 1 }, Engine::Ggrs(Mode::HoldBack, Wait::Ignore)]
                    .map(|engine| cpu_seconds(|| _ = engine.run(trial)))
            })
            .collect();
        let [ours, theirs] = [0, 1].map(|engine| {
            let mut speeds: Vec<_> = rounds.iter().map(|round| SECONDS as f64 / round[engine]).collect();
            speeds.sort_by(f64::total_cmp);
            speeds[speeds.len() / 2]
        });
        println!(
            "sim runs at {ours:.0} times real time and GGRS's bare engine at {theirs:.0}: {:.1} times as fast.",
            ours / theirs
        );
        println!("An hour takes {hour:.2} s and {small:.0} MB, and ten hours {ten:.2} s and {large:.0} MB.");
        self.hold(ours >= 7.0 * theirs, "sim 7 times as fast as GGRS");
        self.hold(
            ten <= 13.0 * hour && large <= 1.25 * small,
            "ten times the length in ten times the time, and flat memory",
        );
    }
}

/// Returns the targets that were missed.
pub fn print(seeds: Range<u32>) -> Vec<String> {
    println!("Simulated at 60 Hz, on seeds {} to {}.\n", seeds.start, seeds.end - 1);
    let mut bench = Bench { seeds, misses: Vec::new() };
    bench.speed();
    bench.delays(None);
    bench.delays(Some(3));
    bench.faults();
    bench.rollbacks();
    bench.misses
}
