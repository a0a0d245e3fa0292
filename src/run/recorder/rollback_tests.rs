//! A game with its own rollback, recorded without declaring it.

use super::{Recorder, Recording};
use crate::analysis::{Quantity, Summary};
use crate::platform::Output;
use crate::tools::merge::merge;
use crate::tools::open::{self, Scope};

/// How a test's game departs from a faithful recording.
#[derive(Clone, Copy, Default)]
struct Quirks {
    /// The tick from which the second player's final states are wrong.
    desyncs_at: Option<u64>,
    /// Whether it leaves the ticks that it runs again unmarked.
    hides_repeats: bool,
}

/// Plays 100 ticks. On every tenth, from tick 3, each player finds that its last three were run on a wrong guess.
fn play(quirks: Quirks) -> (Summary, usize) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["0.jsonl", "1.jsonl", "match.jsonl"].map(|name| folder.path().join(name));
    let mut recorders = [0, 1].map(|player| {
        Recorder::start(&paths[player], &Recording::new("duel", "1", player, 2, 60.0, 1)).unwrap()
    });
    for now in 0..100 {
        for (player, recorder) in (0..).zip(&mut recorders) {
            let run = |recorder: &mut Recorder, tick: u64, is_a_guess: bool| {
                let is_wrong = player == 1 && quirks.desyncs_at.is_some_and(|first| tick >= first);
                recorder.begin_tick(tick);
                recorder.field("x", if is_a_guess { 1_000 + player } else { tick + u64::from(is_wrong) });
                recorder.end_tick(None);
            };
            recorder.frame();
            if now % 10 == 3 {
                recorder.rollback(now - 3);
                (now - 3..now).filter(|_| !quirks.hides_repeats).for_each(|tick| run(recorder, tick, false));
            }
            run(recorder, now, now % 10 < 3);
            if let Some(tick) = now.checked_sub(3) {
                recorder.confirm(tick);
            }
        }
    }
    for recorder in recorders {
        assert_eq!(recorder.last_wrong_call(), None);
        recorder.finish().unwrap();
    }
    merge(&paths[..2], Output::create(&paths[2]).unwrap()).unwrap();
    let run = open::load_run(&paths[2], Scope::default()).unwrap();
    assert!(run.timing.profile.settings.protocol.description().rolls_back);
    let analysis = run.analysis.unwrap();
    (analysis.summary(), analysis.charts().len())
}

#[test]
fn a_wrong_guess_is_no_desync_and_each_rollback_is_counted() {
    for hides_repeats in [false, true] {
        let (summary, charts) = play(Quirks { hides_repeats, ..Quirks::default() });
        assert_eq!((summary.desync, charts), (None, 6));
        for peer in &summary.peers {
            let depth = peer.stats(Quantity::RollbackTicks).unwrap();
            assert_eq!((peer.ticks, depth.count, depth.p50), (100, 10, 3.0));
            assert!(peer.final_hash.is_some() && peer.rollbacks_per_second.is_some());
            assert!(!hides_repeats || peer.stats(Quantity::RollbackWork).is_none());
        }
    }
}

#[test]
fn a_confirmed_difference_is_found_on_its_tick_with_the_final_values() {
    let desync = play(Quirks { desyncs_at: Some(41), ..Quirks::default() }).0.desync.unwrap();
    assert_eq!((desync.tick.0, desync.exact), (41, true));
    assert_eq!(Vec::from_iter(desync.values["x"].values()), ["41", "42"]);
}

#[test]
fn a_tick_may_begin_again_only_after_a_rollback() {
    let folder = tempfile::tempdir().unwrap();
    let mut recorder =
        Recorder::start(folder.path().join("a.jsonl"), &Recording::new("duel", "1", 0, 2, 60.0, 1)).unwrap();
    (0..5).for_each(|tick| recorder.begin_tick(tick));
    recorder.rollback(5);
    assert_eq!(recorder.last_wrong_call().unwrap(), "rollback: that tick has not run");
    recorder.rollback(3);
    recorder.begin_tick(2);
    recorder.begin_tick(3);
    assert_eq!(recorder.wrong_calls(), 2);
}
