//! Games that record themselves on scripted clocks, and what the tools make of their captures.

use super::*;
use crate::analysis::Quantity;
use crate::analysis::{Analysis, Cause, Summary};
use crate::model::units::Tick;
use crate::platform::Output;
use crate::tools::merge::merge;
use crate::tools::open;
use crate::tools::open::Scope;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use tempfile::TempDir;

/// How one player's scripted game behaves.
#[derive(Clone, Copy, Default)]
struct Script {
    player: usize,
    /// When the player's recorder starts, in milliseconds of true time. The host's first tick is at 1,000.
    opened_ms: i64,
    /// How long after the host's first tick this player's comes.
    behind_ms: i64,
    /// How many milliseconds the player's wall clock is ahead of the true time of day.
    wall_error_ms: i64,
    /// Whether the player records readings of the host's clock.
    asks_host: bool,
    /// The tick from which the player's state is wrong by one bit.
    slips_at: Option<u64>,
    /// Whether every twentieth tick takes 45 ms.
    is_slow: bool,
    makes_wrong_calls: bool,
    /// Whether the game gives a hash on every tick, and lists its fields only on every thirtieth.
    lists_rarely: bool,
    /// How long the game waits for the other player before every twentieth tick.
    stall_ms: i64,
}

/// Records 500 ticks of 20 ms, and returns the capture's path. A round trip takes 6 ms out and 2 ms back.
fn record(folder: &TempDir, name: &str, script: Script) -> PathBuf {
    let (path, true_ms) = (folder.path().join(name), Arc::new(AtomicI64::new(script.opened_ms)));
    let (own, wall) = (true_ms.clone(), true_ms.clone());
    let now = move || Time::after_start(Span::millis(own.load(Ordering::Relaxed) - script.opened_ms));
    // The first reading of the time of day is pinned to the moment at which the recorder started.
    let first = AtomicI64::new(0);
    let time_of_day = move || {
        let is_first = first.fetch_add(1, Ordering::Relaxed) == 0;
        (1_800_000_000_000
            + script.wall_error_ms
            + if is_first { script.opened_ms } else { wall.load(Ordering::Relaxed) })
            * 1_000
    };
    let header = Recording::new("tanks", "1", script.player, 2, 50.0, 3).header().unwrap();
    let mut recorder = Recorder::start_on(None, Some(&path), &header, now, time_of_day).unwrap();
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
        if script.stall_ms > 0 && tick % 20 == 10 {
            recorder.stall(1 - script.player);
            at += script.stall_ms;
            true_ms.store(at, Ordering::Relaxed);
        }
        recorder.begin_tick(tick);
        if script.makes_wrong_calls {
            recorder.command_delivered(1_000_000);
        }
        if tick % 10 == 3 {
            recorder.command_ran(script.player, tick - 3, tick - 3, b"go");
        }
        let bits = 0x3f80_0000 + tick as u32 + u32::from(script.slips_at.is_some_and(|from| tick >= from));
        if !script.lists_rarely || tick % 30 == 0 {
            recorder.field("tick", tick);
            recorder.field("x", f32::from_bits(bits));
        }
        let work = if script.is_slow && tick % 20 == 0 { 45 } else { 2 };
        true_ms.store(at + work, Ordering::Relaxed);
        recorder.end_tick(script.lists_rarely.then_some(bits.into()));
        at += work.max(20);
    }
    recorder.finish().unwrap();
    path
}

fn summary(path: &Path) -> Summary {
    let (header, mut reader) = open::open_capture(path).unwrap();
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
    makes_wrong_calls: false,
    lists_rarely: false,
    stall_ms: 0,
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
    let (drift, bound) =
        (run.peers[1].stats(Quantity::Drift).unwrap(), run.peers[1].clock_uncertainty_ms.unwrap());
    // It is 30 ms behind, and half the link's asymmetry cannot be seen.
    assert!((drift.mean + 32.0).abs() < 0.01 && (4.0..4.1).contains(&bound), "{drift:?} {bound}");
    assert!(run.complete && !run.has_finding() && run.peers[0].final_hash.is_some());
    assert!(crate::report::words::facts(&run)[0].ends_with("the recording was closed normally."));

    let run = summary(&merged(&folder, "run.jsonl", [HOST, Script { asks_host: false, ..GUEST }]).unwrap());
    assert!((run.peers[1].stats(Quantity::Drift).unwrap().p50 + 530.0).abs() < 25.0);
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
    let diff = |a: &Path, b| {
        crate::tools::desync::diff(crate::tools::desync::pairs(a, b).unwrap().remove(0), &[]).unwrap().desync
    };
    for desync in [summary(&run).desync, diff(&run, None), diff(&host, Some(&guest))].map(Option::unwrap) {
        assert_eq!((desync.tick, desync.exact, desync.fields), (Tick(321), true, vec!["x".into()]));
    }
    assert_eq!(diff(&host, Some(&host)), None);
}

#[test]
fn a_wrong_call_on_every_frame_spoils_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let guest = Script { slips_at: Some(321), makes_wrong_calls: true, ..GUEST };
    let run = summary(&merged(&folder, "run.jsonl", [HOST, guest]).unwrap());
    assert_eq!(
        (run.peers[1].stats(Quantity::FrameInterval).unwrap().count, run.peers[1].dropped_events),
        (499, 0)
    );
    assert!(
        crate::report::words::caveats(&run)[0]
            .ends_with("500 of this kind: command_delivered: that command was not issued lately.")
    );
    assert_eq!(run.desync.map(|desync| (desync.tick, desync.fields)), Some((Tick(321), vec!["x".into()])));
}

#[test]
fn fields_that_are_listed_rarely_are_named_from_the_next_listing() {
    let folder = tempfile::tempdir().unwrap();
    let scripts =
        [HOST, Script { slips_at: Some(321), ..GUEST }].map(|script| Script { lists_rarely: true, ..script });
    let run = merged(&folder, "run.jsonl", scripts).unwrap();
    let diffed = crate::tools::desync::diff(crate::tools::desync::pairs(&run, None).unwrap().remove(0), &[])
        .unwrap()
        .desync;
    for desync in [summary(&run).desync, diffed].map(Option::unwrap) {
        assert_eq!(
            (desync.tick, desync.fields_at_tick, &desync.fields[..]),
            (Tick(321), Some(Tick(330)), &["x".to_owned()][..])
        );
        let text = crate::report::words::desync(&desync);
        assert!(text.contains("list the fields on every tick") && !text.contains("history"), "{text}");
    }
}

#[test]
fn a_rise_from_no_stall_at_all_is_a_regression() {
    use crate::tools::compare::{Side, Verdict, compare};
    let folder = tempfile::tempdir().unwrap();
    let side = |stall_ms: i64| {
        let path = record(&folder, "run.jsonl", Script { stall_ms, ..HOST });
        Side::of("run".into(), open::load_run(&path, Scope::default()).unwrap().timing)
    };
    let verdict = |baseline: i64, candidate: i64| {
        let judged =
            compare(&side(baseline), &[side(candidate)], &Default::default()).unwrap().candidates.remove(0);
        judged.rows.iter().find(|row| row.metric == "stall_share").and_then(|row| row.verdict)
    };
    assert_eq!(
        [verdict(0, 35), verdict(35, 0), verdict(0, 0)],
        [Some(Verdict::Regression), Some(Verdict::Better), None]
    );
}

#[test]
fn a_timing_profile_holds_only_the_peers_that_were_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let path = record(&folder, "slow.jsonl", Script { is_slow: true, ..GUEST });
    let results = open::load_run(&path, Scope::default()).unwrap().timing.results;
    assert!(results.is_complete() && results.settings.is_none());
    assert_eq!(results.peers.iter().map(|peer| &peer.name).collect::<Vec<_>>(), ["player 1"]);
    assert_eq!(results.peers[0].hitch_causes, [(Cause::Work, 25)].into());
}

#[test]
fn stalls_and_adjustments_count_and_wrong_calls_are_counted_apart() {
    let (folder, ms) = (tempfile::tempdir().unwrap(), Arc::<AtomicI64>::default());
    let (path, own) = (folder.path().join("run.jsonl"), ms.clone());
    let now = move || Time::after_start(Span::millis(own.load(Ordering::Relaxed)));
    let header = Recording::new("tanks", "1", 0, 2, 50.0, 3).header().unwrap();
    let mut recorder = Recorder::start_on(None, Some(&path), &header, now, || 0).unwrap();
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
    assert_eq!(
        (recorder.wrong_calls(), recorder.last_wrong_call().unwrap()),
        (5, "field: no tick has begun".into())
    );
    drop(recorder);
    let peer = summary(&path).peers.remove(0);
    assert_eq!((peer.ticks, peer.stall_share, peer.slowdowns, peer.dropped_events), (3, Some(0.5), 1, 0));
    assert_eq!(
        (peer.wrong_calls.values().sum::<u64>(), peer.wrong_calls["stall: that is no other player"]),
        (5, 1)
    );
    assert_eq!((peer.hitch_causes, peer.mean_work_ms), ([(Cause::Network, 1)].into(), None));
}

#[test]
fn a_full_queue_refuses_at_once_and_tells_the_reader_how_many() {
    let (mut queue, mut marks) = mark::queue();
    let bytes = "x".repeat(100_000);
    let taken = (0..100).filter(|_| queue.put(Time::ZERO, Mark::Field(&bytes, 1.into())).is_ok()).count();
    assert_eq!((marks.take().count(), taken), (83, 83));
    queue.put(Time::ZERO, Mark::Frame).unwrap();
    assert_eq!(marks.take().map(|entry| entry.dropped).collect::<Vec<_>>(), [17]);
}

#[test]
fn a_wrong_recording_names_the_file_and_leaves_an_older_one_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.jsonl");
    std::fs::write(&path, "old").unwrap();
    for (player, players, rate, said) in [
        (2, 2, 60.0, "player 2 of 2"),
        (0, 17, 60.0, "2 to 16"),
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

#[test]
fn an_errors_kind_tells_a_wrong_recording_from_a_wrong_path() {
    let folder = tempfile::tempdir().unwrap();
    let kind = |name: &str, players| {
        let recording = Recording::new("tanks", "1", 0, players, 60.0, 3);
        Recorder::start(folder.path().join(name), &recording).err().unwrap().kind()
    };
    assert_eq!(kind("run.jsonl", 1), RecorderErrorKind::InvalidRecording);
    assert_eq!(kind("missing/run.jsonl", 2), RecorderErrorKind::Io);
}
