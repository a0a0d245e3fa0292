//! A game with its own rollback, recorded without declaring it.

use super::{Recorder, Recording};
use crate::analysis::{Quantity, Summary};
use crate::model::units::Time;
use crate::platform::Output;
use crate::tools::merge::merge;
use crate::tools::open::{self, LoadedRun, Scope};
use crate::tools::tune;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// How a test's game departs from a faithful recording.
#[derive(Clone, Copy, Default)]
struct Quirks {
    /// The tick from which the second player's final states are wrong.
    desyncs_at: Option<u64>,
    /// Whether it leaves the ticks that it runs again unmarked.
    hides_repeats: bool,
}

/// Plays 400 ticks, with no round trip recorded. On every tenth, from tick 3, each player finds that its last three were run on a wrong guess.
fn record(quirks: Quirks) -> LoadedRun {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["0.jsonl", "1.jsonl", "match.jsonl"].map(|name| folder.path().join(name));
    let clock = Arc::new(AtomicI64::new(0));
    let mut recorders = [0, 1].map(|player| {
        let header = Recording::new("duel", "1", player, 2, 60.0, 0).header().unwrap();
        let (own, wall) = (clock.clone(), clock.clone());
        let now = move || Time(own.load(Ordering::Relaxed));
        let time_of_day = move || 1_800_000_000_000_000 + wall.load(Ordering::Relaxed) / 1_000;
        Recorder::start_on(None, Some(&paths[player]), &header, now, time_of_day).unwrap()
    });
    for now in 0..400 {
        clock.store(now as i64 * 1_000_000_000 / 60, Ordering::Relaxed);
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
    open::load_run(&paths[2], Scope::default()).unwrap()
}

/// Returns the summary of the match, and the number of its charts.
fn play(quirks: Quirks) -> (Summary, usize) {
    let run = record(quirks);
    assert!(run.timing.profile.settings.protocol.description().rolls_back);
    let analysis = run.analysis.unwrap();
    (analysis.summary(), analysis.charts().len())
}

#[test]
fn a_wrong_guess_is_no_desync_and_each_rollback_is_counted() {
    for hides_repeats in [false, true] {
        let (summary, charts) = play(Quirks { hides_repeats, ..Quirks::default() });
        assert_eq!((summary.desync, charts), (None, 7));
        for peer in &summary.peers {
            let depth = peer.stats(Quantity::RollbackTicks).unwrap();
            assert_eq!((peer.ticks, depth.count, depth.p50), (400, 40, 3.0));
            assert!(peer.final_hash.is_some() && peer.rollbacks_per_second.is_some());
            assert!(peer.stats(Quantity::RollbackWork).is_none(), "no time passes in these ticks");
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

#[test]
fn rollbacks_that_the_recorded_link_does_not_explain_get_no_advice() {
    let run = record(Quirks::default()).timing;
    let tuning =
        tune::tune(&run.profile, Some(&run), &[run.profile.settings.interval], &Default::default()).unwrap();
    assert_eq!(tuning.lack.unwrap().kind, tune::InconclusiveKind::Model);
    assert_eq!(tuning.calibration.unwrap().measured.rollback_ticks_mean, Some(3.0));
}
