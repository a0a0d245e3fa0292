//! A server-paced game with its own netcode, played in virtual time: its figures, and the advice on its buffer.

use super::{Recorder, Recording};
use crate::analysis::{Quantity, Summary};
use crate::model::settings::CatchUp;
use crate::model::units::{Span, Time};
use crate::platform::Output;
use crate::run::sim::tests::assert_near;
use crate::tools::merge::merge;
use crate::tools::open::{self, Scope};
use crate::tools::tune::{self, Netcode, Progress, Tuning, Verdict};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

const INTERVAL: Span = Span(1_000_000_000 / 30);
const ONE_WAY: Span = Span::millis(40);

/// A minute at 30 Hz. The client plans each tick for `buffer_ticks` after its quickest arrival. It runs a late tick as
/// soon as it comes, together with any others that are due by then.
#[derive(Clone, Copy)]
struct Game {
    buffer_ticks: u32,
    /// The share of ticks that are lost, and come 120 ms late.
    loss: f64,
    seed: u64,
    marks_deliveries: bool,
}

const LOSSY: Game = Game { buffer_ticks: 8, loss: 0.04, seed: 1, marks_deliveries: true };

fn play(game: Game) -> (Summary, Tuning) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["0.jsonl", "1.jsonl", "match.jsonl"].map(|name| folder.path().join(name));
    let clock = Arc::new(AtomicI64::new(0));
    let [mut server, mut client] = [0, 1].map(|player| {
        let mut recording = Recording::new("arena", "1", player, 2, 30.0, game.buffer_ticks);
        (recording.protocol, recording.has_dedicated_host) = (Some("server".into()), true);
        let clock = clock.clone();
        let now = move || Time(clock.load(Ordering::Relaxed));
        let wall = now.clone();
        let time_of_day = move || 1_800_000_000_000_000 + wall().0 / 1_000;
        Recorder::start_on(None, Some(&paths[player]), &recording.header().unwrap(), now, time_of_day)
            .unwrap()
    });
    let mut random = ChaCha8Rng::seed_from_u64(game.seed);
    let mut steps = Vec::new();
    let mut last_ran = Time(0);
    for tick in 0..1_800 {
        let sealed = Time::after_start(INTERVAL * tick);
        let is_lost = f64::from(random.next_u32()) / f64::from(u32::MAX) < game.loss;
        let arrived = sealed + ONE_WAY + Span::millis(120) * i64::from(is_lost);
        let buffer = INTERVAL * i64::from(game.buffer_ticks) + Span::micros(1);
        let due = (sealed + ONE_WAY + buffer).max(last_ran);
        last_ran = due.max(arrived);
        steps.extend([(sealed, tick, "a seal"), (arrived, tick, "b arrive"), (last_ran, tick, "d run")]);
        steps.extend((arrived > due).then_some((due, tick, "c stall")));
    }
    steps.sort();
    for (now, tick, step) in steps {
        clock.store(now.0, Ordering::Relaxed);
        let run = |recorder: &mut Recorder| {
            recorder.begin_tick(tick as u64);
            recorder.end_tick(Some(tick as u64));
        };
        match step {
            "a seal" => {
                if game.marks_deliveries {
                    server.commands_sent(tick as u64);
                }
                run(&mut server);
            }
            "b arrive" => {
                if game.marks_deliveries {
                    client.commands_arrived(0, tick as u64);
                }
                client.round_trip(0, (ONE_WAY * 2).to_duration());
                client.host_clock(now.since_start().to_duration(), Default::default());
            }
            "c stall" => client.stall(0),
            _ => run(&mut client),
        }
    }
    for recorder in [server, client] {
        assert_eq!(recorder.last_wrong_call(), None);
        recorder.finish().unwrap();
    }
    merge(&paths[..2], Output::create(&paths[2]).unwrap()).unwrap();
    let run = open::load_run(&paths[2], Scope::default()).unwrap();
    let tuning = tune::tune(&run.timing.profile, Some(&run.timing), &[], &Progress::default()).unwrap();
    (run.analysis.unwrap().summary(), tuning)
}

#[test]
fn a_healthy_client_is_steadily_behind_its_server_and_smooth() {
    let (summary, _) = play(Game { loss: 0.0, buffer_ticks: 3, ..LOSSY });
    let [server, client] = &summary.peers[..] else { panic!() };
    assert_eq!((summary.smooth, server.smooth, client.fast_forward_share), (Some(true), None, Some(0.0)));
    assert_near(client.stats(Quantity::Drift).unwrap().p50, -140.0, 0.1);
    assert_eq!(client.stats(Quantity::BufferedTicks).unwrap().p50, 3.0);
    assert!(summary.findings.is_empty() && server.stats(Quantity::Drift).is_none());
}

#[test]
fn the_advised_buffer_is_smooth_and_one_that_is_two_ticks_shorter_is_not() {
    // 120 ms is more than three ticks and less than four.
    let (_, tuning) = play(LOSSY);
    assert_eq!((tuning.verdict, tuning.netcode), (Verdict::Meets, Netcode::Recorded), "{:?}", tuning.lack);
    assert_eq!((tuning.recommended.margin_ticks(), tuning.recommended.catch_up), (4, CatchUp::Smooth));
    let [advised, shorter] = [4, 2].map(|buffer_ticks| play(Game { buffer_ticks, seed: 2, ..LOSSY }).0);
    assert_eq!([advised.smooth, shorter.smooth], [Some(true), Some(false)]);
    assert!(shorter.peers[1].fast_forward_share > Some(0.05));
}

#[test]
fn without_delivery_times_there_is_no_advice_on_the_buffer() {
    let (_, tuning) = play(Game { marks_deliveries: false, ..LOSSY });
    assert_eq!(tuning.verdict, Verdict::Inconclusive);
    assert!(tuning.lack.unwrap().remedy.contains("commands_sent and commands_arrived"));
}

#[test]
fn a_client_that_does_not_catch_up_as_it_declares_gets_no_advice() {
    // It stalls on every loss, where one that made up its time at 3% would still be behind and ride the next one out.
    let (_, tuning) = play(Game { buffer_ticks: 1, ..LOSSY });
    assert_eq!(tuning.lack.unwrap().kind, tune::InconclusiveKind::Model);
}
