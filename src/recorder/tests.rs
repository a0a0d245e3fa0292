//! Games that record themselves on scripted clocks, and what the tools make of their captures.

use super::*;
use crate::analysis::{Analysis, Cause, Summary};
use crate::merge::merge;
use crate::platform::{self, Scope};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use tempfile::TempDir;

#[derive(Clone, Copy, Default)]
struct Script {
    player: usize,
    /// When its recorder starts, in true ms. The host's first tick is at 1,000.
    opened_ms: i64,
    behind_ms: i64,
    wall_error_ms: i64,
    asks_host: bool,
    slips_at: Option<u64>,
    is_slow: bool,
}

/// 500 ticks of 20 ms, with a round trip of 8 ms that is 6 out and 2 back.
fn record(folder: &TempDir, name: &str, script: Script) -> PathBuf {
    let (path, true_ms) = (folder.path().join(name), Arc::new(AtomicI64::new(script.opened_ms)));
    let (own, wall) = (true_ms.clone(), true_ms.clone());
    let now = move || Time::after_start(Span::millis(own.load(Ordering::Relaxed) - script.opened_ms));
    // It is read after `now`, on another thread, so it keeps to the first reading.
    let first = AtomicI64::new(0);
    let time_of_day = move || {
        let is_first = first.fetch_add(1, Ordering::Relaxed) == 0;
        (1_800_000_000_000
            + script.wall_error_ms
            + if is_first { script.opened_ms } else { wall.load(Ordering::Relaxed) })
            * 1_000
    };
    let mut recorder =
        Recorder::start_on(&path, &Recording::new("tanks", "1", script.player, 2, 50.0, 3), now, time_of_day)
            .unwrap();
    let mut at = 1_000 + script.behind_ms;
    for tick in 0..500 {
        true_ms.store(at, Ordering::Relaxed);
        recorder.frame();
        recorder.round_trip(1 - script.player, Duration::from_millis(8));
        if script.asks_host {
            recorder.host_clock(Duration::from_millis(at as u64 - 2), Duration::from_millis(8));
        }
        match tick % 10 {
            0 => recorder.command_issued(tick, tick + 3),
            1 => recorder.command_delivered(tick - 1),
            _ => {}
        }
        recorder.begin_tick(tick);
        if tick % 10 == 3 {
            recorder.command_ran(script.player, tick - 3, tick - 3, b"go");
        }
        recorder.field("tick", tick);
        recorder.field(
            "x",
            f32::from_bits(
                0x3f80_0000 + tick as u32 + u32::from(script.slips_at.is_some_and(|from| tick >= from)),
            ),
        );
        let work = if script.is_slow && tick % 20 == 0 { 45 } else { 2 };
        true_ms.store(at + work, Ordering::Relaxed);
        recorder.end_tick(None);
        at += work.max(20);
    }
    recorder.finish().unwrap();
    path
}

fn summary(path: &Path) -> Summary {
    let (header, mut reader) = platform::open_capture(path).unwrap();
    let mut analysis = Analysis::new(header);
    analysis.read(&mut reader).unwrap();
    assert_eq!(reader.warnings(), [""; 0]);
    analysis.summary()
}

fn merged(folder: &TempDir, name: &str, scripts: [Script; 2]) -> Result<PathBuf, String> {
    let (paths, out) = (
        [0, 1].map(|index| record(folder, &format!("{index}.jsonl"), scripts[index])),
        folder.path().join(name),
    );
    merge(&paths, Output::create(&out).unwrap()).map(|_| out).map_err(|error| error.to_string())
}

const HOST: Script = Script {
    player: 0,
    opened_ms: 0,
    behind_ms: 0,
    wall_error_ms: 0,
    asks_host: false,
    slips_at: None,
    is_slow: false,
};
const GUEST: Script =
    Script { player: 1, opened_ms: 700, behind_ms: 30, wall_error_ms: 500, asks_host: true, ..HOST };

#[test]
fn one_devices_capture_has_what_was_marked_and_null_for_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let json = json!(summary(&record(&folder, "guest.jsonl.gz", GUEST)));
    let (absent, guest) = (&json["peers"][0], &json["peers"][1]);
    assert_eq!([&json["smooth"], &json["complete"], &guest["record_complete"]], [true; 3]);
    assert_eq!([&guest["speed"], &guest["mean_work_ms"]], [1.0, 2.0]);
    let means = ["frame_interval_ms", "round_trip_ms", "command_round_trip_ms", "command_latency_ms"]
        .map(|key| &guest[key]["mean"]);
    assert_eq!(means, [20.0, 8.0, 20.0, 60.0]);
    for key in [
        "pacer",
        "packets_sent",
        "pauses",
        "stall_share",
        "slowdowns",
        "adjustment_percent",
        "drift_ms",
        "loss_share",
        "clock_uncertainty_ms",
    ] {
        assert!(guest[key].is_null(), "{key}");
    }
    assert!(
        [&absent["ticks"], &json["settings"]["protocol"], &json["segments"][0]["settings"]["check_ticks"]]
            .iter()
            .all(|value| value.is_null())
    );
    assert_eq!(json["settings"]["delay_ticks"], 3);
}

#[test]
fn merged_drift_is_within_its_stated_bound_and_by_wall_clocks_has_none() {
    let folder = tempfile::tempdir().unwrap();
    let run = summary(&merged(&folder, "run.jsonl", [GUEST, HOST]).unwrap());
    let (drift, bound) = (run.peers[1].drift_ms.unwrap(), run.peers[1].clock_uncertainty_ms.unwrap());
    // It is 30 ms behind, and half the link's asymmetry cannot be seen.
    assert!((drift.mean + 32.0).abs() < 0.01 && (4.0..4.1).contains(&bound), "{drift:?} {bound}");
    assert!(run.complete && !run.has_finding() && run.peers[0].final_hash.is_some());

    let run = summary(&merged(&folder, "run.jsonl", [HOST, Script { asks_host: false, ..GUEST }]).unwrap());
    assert!((run.peers[1].drift_ms.unwrap().p50 + 530.0).abs() < 25.0);
    assert_eq!(run.peers[1].clock_uncertainty_ms, None);
    assert!(crate::report::words::caveats(&run)[0].contains("time of day"));
}

#[test]
fn captures_of_different_matches_do_not_merge() {
    let folder = tempfile::tempdir().unwrap();
    assert!(merged(&folder, "run.jsonl", [HOST, HOST]).unwrap_err().contains("one capture for each player"));
    let later = Script { asks_host: false, wall_error_ms: 3_600_000, ..GUEST };
    assert!(
        merged(&folder, "run.jsonl", [HOST, later]).unwrap_err().contains("not running at the same time")
    );
    assert!(!folder.path().join("run.jsonl").exists());
}

#[test]
fn a_desync_has_its_tick_and_field_in_the_summary_and_in_diff() {
    let folder = tempfile::tempdir().unwrap();
    let run = merged(&folder, "run.jsonl", [HOST, Script { slips_at: Some(321), ..GUEST }]).unwrap();
    let (host, guest) = (folder.path().join("0.jsonl"), folder.path().join("1.jsonl"));
    let diff =
        |a: &Path, b| crate::desync::diff(crate::desync::pairs(a, b).unwrap().remove(0), &[]).unwrap().desync;
    for desync in [summary(&run).desync, diff(&run, None), diff(&host, Some(&guest))].map(Option::unwrap) {
        assert_eq!((desync.tick, desync.exact, desync.fields), (321, true, vec!["x".into()]));
    }
    assert_eq!(diff(&host, Some(&host)), None);
}

#[test]
fn a_timing_profile_holds_only_the_peers_that_were_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let path = record(&folder, "slow.jsonl", Script { is_slow: true, ..GUEST });
    let results = platform::load_run(&path, Scope::default()).unwrap().timing.results;
    assert!(results.is_complete() && results.settings.is_none());
    assert_eq!(results.peers.iter().map(|peer| &peer.name).collect::<Vec<_>>(), ["player 1"]);
    assert_eq!(results.peers[0].hitch_causes, [(Cause::Work, 25)].into());
}

#[test]
fn stalls_and_adjustments_count_and_wrong_calls_are_dropped_events() {
    let (folder, ms) = (tempfile::tempdir().unwrap(), Arc::<AtomicI64>::default());
    let (path, own) = (folder.path().join("run.jsonl"), ms.clone());
    let now = move || Time::after_start(Span::millis(own.load(Ordering::Relaxed)));
    let mut recorder =
        Recorder::start_on(&path, &Recording::new("tanks", "1", 0, 2, 50.0, 3), now, || 0).unwrap();
    for (time, tick) in [(0, Some(7)), (20, None), (40, None), (60, Some(8)), (80, Some(9))] {
        ms.store(time, Ordering::Relaxed);
        recorder.frame();
        match tick {
            Some(tick) => recorder.begin_tick(tick),
            None => recorder.stall(1),
        }
    }
    recorder.adjust(0.5);
    recorder.begin_tick(9);
    recorder.stall(0);
    recorder.adjust(f64::NAN);
    recorder.round_trip(1, Duration::MAX);
    recorder.field("x", 1);
    drop(recorder);
    let peer = summary(&path).peers.remove(0);
    assert_eq!((peer.ticks, peer.stall_share, peer.slowdowns, peer.dropped_events), (3, Some(0.5), 1, 5));
    assert_eq!((peer.hitch_causes, peer.mean_work_ms), ([(Cause::Network, 1)].into(), None));
}

#[test]
fn a_full_queue_refuses_at_once_and_tells_the_reader_how_many() {
    let (mut queue, mut marks) = mark::queue();
    let bytes = "x".repeat(100_000);
    let taken = (0..100).filter(|_| queue.put(Time::ZERO, Ok(Mark::Field(&bytes, 1.into()))).is_ok()).count();
    assert_eq!((marks.take().count(), taken), (83, 83));
    queue.put(Time::ZERO, Ok(Mark::Frame)).unwrap();
    assert_eq!(marks.take().map(|entry| entry.0).collect::<Vec<_>>(), [17]);
}

#[test]
fn a_wrong_recording_names_the_file_and_leaves_an_older_one_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.jsonl");
    std::fs::write(&path, "old").unwrap();
    for (player, players, rate, said) in [
        (2, 2, 60.0, "player 2 of 2"),
        (0, 9, 60.0, "2 to 8"),
        (0, 2, f64::NAN, "interval"),
        (0, 2, 0.0, "interval"),
    ] {
        let error = Recorder::start(&path, &Recording::new("tanks", "1", player, players, rate, 3))
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains("old.jsonl") && error.contains(said), "{error}");
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), "old");
}
