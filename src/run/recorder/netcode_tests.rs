//! A game with its own netcode, played in virtual time, and what `tune` advises for it from its recording.

use super::{Recorder, Recording};
use crate::analysis::Cause;
use crate::analysis::metrics::Figure;
use crate::analysis::timing_profile::TimingProfile;
use crate::model::units::{Interval, Span, Time};
use crate::platform::Output;
use crate::tools::merge::merge;
use crate::tools::open::{self, Scope};
use crate::tools::tune::{self, Netcode, Progress, Tuning, Verdict};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

const INTERVAL: Span = Span(1_000_000_000 / 30);
const RESEND_AFTER: Span = Span::millis(150);

/// One match at 30 Hz, on a link with 30 ms of delay, 20 ms of jitter and 4% loss each way.
#[derive(Clone, Copy)]
struct Game {
    /// Whether each packet repeats all that is unacknowledged. Otherwise an input is sent again after 150 ms.
    is_redundant: bool,
    delay_ticks: u64,
    seconds: i64,
    seed: u64,
    marks_deliveries: bool,
    /// How many frames the second player starts after the first.
    loading_frames: i64,
    /// How many frames the second player misses, ten seconds into the match.
    frozen_frames: i64,
}

const RESENDING: Game = Game {
    is_redundant: false,
    delay_ticks: 8,
    seconds: 30,
    seed: 1,
    marks_deliveries: true,
    loading_frames: 0,
    frozen_frames: 0,
};

struct Packet {
    arrives: Time,
    /// How many ticks of the receiver's inputs the sender holds without a gap.
    acknowledged: u64,
    ticks: Vec<u64>,
}

struct Player {
    recorder: Recorder,
    tick: u64,
    sealed: u64,
    /// When each of the player's unacknowledged inputs was last sent.
    unacknowledged: BTreeMap<u64, Time>,
    held: BTreeSet<u64>,
    inbox: Vec<Packet>,
}

impl Player {
    /// Runs one frame, and returns the acknowledgement and the ticks of its packet.
    fn frame(&mut self, game: Game, other: usize, now: Time) -> (u64, Vec<u64>) {
        self.recorder.frame();
        for packet in self.inbox.extract_if(.., |packet| packet.arrives <= now) {
            self.unacknowledged.retain(|&tick, _| tick >= packet.acknowledged);
            for tick in packet.ticks {
                if self.held.insert(tick) && game.marks_deliveries {
                    self.recorder.commands_arrived(other, tick);
                }
            }
        }
        if self.held.contains(&self.tick) {
            self.recorder.begin_tick(self.tick);
            self.recorder.end_tick(Some(self.tick));
            self.tick += 1;
        } else {
            self.recorder.stall(other);
        }
        let mut ticks = Vec::new();
        for (&tick, sent) in &mut self.unacknowledged {
            if game.is_redundant || now - *sent >= RESEND_AFTER {
                *sent = now;
                ticks.push(tick);
            }
        }
        while self.sealed < self.tick + game.delay_ticks {
            if game.marks_deliveries {
                self.recorder.commands_sent(self.sealed);
            }
            self.unacknowledged.insert(self.sealed, now);
            ticks.push(self.sealed);
            self.sealed += 1;
        }
        ((self.tick..).find(|tick| !self.held.contains(tick)).unwrap(), ticks)
    }
}

/// Plays `game`, merges the two players' captures, and returns the timing profile of the match.
fn play(game: Game) -> TimingProfile {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["0.jsonl", "1.jsonl", "match.jsonl"].map(|name| folder.path().join(name));
    let clock = Arc::new(AtomicI64::new(0));
    let mut players = [0, 1].map(|player| {
        let header = Recording::new("tug", "1", player, 2, 30.0, game.delay_ticks as u32).header().unwrap();
        let clock = clock.clone();
        let now = move || Time(clock.load(Ordering::Relaxed));
        let wall = now.clone();
        let time_of_day = move || 1_800_000_000_000_000 + wall().0 / 1_000;
        Player {
            recorder: Recorder::start_on(None, Some(&paths[player]), &header, now, time_of_day).unwrap(),
            tick: 0,
            sealed: 0,
            unacknowledged: BTreeMap::new(),
            held: BTreeSet::new(),
            inbox: Vec::new(),
        }
    });
    let mut random = ChaCha8Rng::seed_from_u64(game.seed);
    let mut share = || f64::from(random.next_u32()) / f64::from(u32::MAX);
    let offset = INTERVAL.scaled(share());
    for frame in 0..game.seconds * 30 {
        let both_run = frame >= game.loading_frames && !(300..300 + game.frozen_frames).contains(&frame);
        for player in [0, 1].into_iter().filter(|&player| player == 0 || both_run) {
            let now = Time::after_start(INTERVAL * frame + offset * player as i64);
            clock.store(now.0, Ordering::Relaxed);
            let (acknowledged, ticks) = players[player].frame(game, 1 - player, now);
            let arrives = now + Span::millis(30) + Span::millis(20).scaled(share());
            if share() >= 0.04 {
                players[1 - player].inbox.push(Packet { arrives, acknowledged, ticks });
            }
            players[player]
                .recorder
                .round_trip(1 - player, (Span::millis(60) + Span::millis(40).scaled(share())).to_duration());
            if player == 1 {
                players[1].recorder.host_clock(now.since_start().to_duration(), Default::default());
            }
        }
    }
    for player in players {
        assert_eq!(player.recorder.wrong_calls(), 0);
        player.recorder.finish().unwrap();
    }
    merge(&paths[..2], Output::create(&paths[2]).unwrap()).unwrap();
    open::load_run(&paths[2], Scope::default()).unwrap().timing
}

fn tuned(game: Game) -> Tuning {
    let run = play(game);
    tune::tune(&run.profile, Some(&run), &[], &Progress::default()).unwrap()
}

/// Plays `game` for two minutes at `delay_ticks`, with other luck. Returns the host's speed and share of time stalled.
fn played_at(game: Game, delay_ticks: u32) -> (f64, f64) {
    let run = play(Game { delay_ticks: delay_ticks.into(), seed: game.seed + 100, seconds: 120, ..game });
    let figure = |figure| run.results.peers[0].figures.get(&figure).map_or(0.0, |estimate| estimate.value);
    (figure(Figure::Speed), figure(Figure::StallShare))
}

#[test]
fn the_advice_holds_for_the_games_own_netcode_and_redundancy_earns_a_shorter_delay() {
    let [resending, redundant] = [false, true].map(|is_redundant| {
        let game = Game { is_redundant, ..RESENDING };
        let tuning = tuned(game);
        assert_eq!((tuning.verdict, tuning.netcode), (Verdict::Meets, Netcode::Recorded));
        let delay = tuning.recommended.delay_ticks;
        let ((speed, stalled), (_, stalled_sooner)) = (played_at(game, delay), played_at(game, delay - 2));
        assert!((speed - tuning.predicted.peers[0].speed.unwrap()).abs() < 0.02, "{speed}");
        assert!(
            stalled < 0.01 && stalled_sooner > 2.0 * stalled,
            "{stalled} and {stalled_sooner} at {delay}"
        );
        delay
    });
    assert!(redundant + 4 <= resending, "{redundant} and {resending}");
}

#[test]
fn without_delivery_times_it_names_the_two_calls_and_gives_no_advice() {
    let tuning = tuned(Game { marks_deliveries: false, delay_ticks: 4, ..RESENDING });
    assert_eq!((tuning.verdict, tuning.netcode), (Verdict::Inconclusive, Netcode::Engine));
    assert!(tuning.lack.unwrap().remedy.contains("commands_sent and commands_arrived"));
}

#[test]
fn waiting_for_a_player_to_load_does_not_lengthen_the_advice() {
    let tuning = tuned(Game { is_redundant: true, loading_frames: 90, ..RESENDING });
    assert_eq!(tuning.verdict, Verdict::Meets);
    assert!(tuning.recommended.delay_ticks <= 4, "{:?}", tuning.recommended);
}

#[test]
fn a_freeze_is_blamed_on_the_device_and_does_not_lengthen_the_advice() {
    let tuning = tuned(Game { is_redundant: true, delay_ticks: 5, frozen_frames: 12, ..RESENDING });
    assert_eq!(tuning.verdict, Verdict::Fails);
    assert!(tuning.recommended.delay_ticks <= 5, "{:?}", tuning.recommended);
    let frozen = &tuning.predicted.peers[1];
    assert!(matches!(frozen.main_cause, Some(Cause::Pacer | Cause::Freeze)), "{:?}", frozen.main_cause);
}

#[test]
fn a_short_run_without_delivery_times_gets_no_first_guess() {
    let tuning = tuned(Game { marks_deliveries: false, is_redundant: true, seconds: 5, ..RESENDING });
    assert_eq!(tuning.lack.unwrap().kind, tune::InconclusiveKind::Model);
}

#[test]
fn a_slow_run_with_too_few_ticks_is_told_to_measure_for_longer_than_it_did() {
    let lack = tuned(Game { is_redundant: true, delay_ticks: 1, seconds: 14, ..RESENDING }).lack.unwrap();
    assert_eq!(lack.kind, tune::InconclusiveKind::Data, "{lack:?}");
    assert!(lack.seen_seconds > 13.0 && lack.needed_seconds > 15.0, "{lack:?}");
}

#[test]
fn delivery_times_say_nothing_of_another_interval() {
    let run = play(Game { is_redundant: true, ..RESENDING });
    let tuning =
        tune::tune(&run.profile, Some(&run), &[Interval::from_hz(60.0)], &Progress::default()).unwrap();
    assert!(tuning.lack.unwrap().why.contains("another interval"));
}

/// Measures the figures that docs/accuracy.md quotes.
#[test]
#[ignore = "it tunes 80 recordings"]
fn advice_for_own_netcode_over_many_recordings() {
    for is_redundant in [false, true] {
        for seed in 1..=40 {
            let game = Game { is_redundant, seed, delay_ticks: 4 + seed % 4 * 2, ..RESENDING };
            let Tuning { verdict, recommended, lack, .. } = tuned(game);
            let [at_advice, sooner] = [0, 2].map(|fewer| played_at(game, recommended.delay_ticks - fewer).1);
            println!(
                "redundant {is_redundant}, seed {seed}: {verdict} {:?} at {}; stalls {at_advice:.4}, two fewer {sooner:.4}",
                lack.map(|lack| lack.kind),
                recommended.delay_ticks
            );
            assert!(verdict != Verdict::Meets || at_advice < 0.01);
        }
    }
}
