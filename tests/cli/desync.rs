//! What a tester and a developer do with a desync.

use super::{Running, check, command, json, run};
use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

fn files(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn each_side_of_a_live_desync_saves_a_capture_unasked_that_replays_and_shrinks_alone() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (host, join) = Running::host(
        folders[0].path(),
        "extra-draw --duration 3s --set fault.1.tick=100 --set settings.telemetry=end",
    );
    let (summary, notes) = run(folders[1].path(), &format!("{join} --json"), 1);
    host.end(1);
    assert!(notes.contains(&files(folders[1].path())[0]), "{notes}");
    for folder in folders.iter().map(|folder| folder.path()) {
        let [capture] = &files(folder)[..] else { panic!("{:?}", files(folder)) };
        assert_eq!(run(folder, &format!("report {capture} --json"), 1).0, summary);
        let replay = json(&run(folder, &format!("replay {capture} --json"), 1).0);
        assert_eq!((&replay["desync"], &replay["reproduced"]), (&json(&summary)["desync"], &true.into()));
        assert_eq!((&replay["desync"]["tick"], &replay["left_the_path"][0]), (&100.into(), &"b".into()));
        run(folder, &format!("shrink {capture} --out small.toml"), 0);
        assert!(json(&run(folder, "sim small.toml --json", 1).0)["duration_ms"].as_f64() < Some(1_000.0));
    }
}

#[test]
fn a_live_jam_replays_from_its_arrivals() {
    let folder = tempfile::tempdir().unwrap();
    let (host, join) = Running::host(folder.path(), "classic-jam --duration 3s --out jam.jsonl");
    run(folder.path(), &format!("{join} --json"), 1);
    host.end(1);
    assert_eq!(json(&run(folder.path(), "replay jam.jsonl --json", 1).0)["timing_reproduced"], true);
}

#[test]
fn the_version_1_fixtures_replay() {
    for name in ["capture-v1", "capture-v1-classic", "capture-v1-live"] {
        let replay = json(&run(Path::new("tests/fixtures"), &format!("replay {name}.jsonl.gz --json"), 1).0);
        assert!(
            replay["record_differs_at"].as_object().unwrap().is_empty() && replay["reproduced"] != false,
            "{replay}"
        );
    }
}

#[test]
fn a_soak_keeps_only_failures_and_seed_ranges_split_it() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let line = "sim pair --set settings.protocol=classic --set link.delay=30ms --set link.jitter=99ms --duration 1s --json";
    let soak = |more: &str| json(&run(here, &format!("{line} {more}"), 1).0);
    let whole = soak("--matches 60 --out-dir all");
    let kept = files(&here.join("all"));
    assert!(whole["failed"] == kept.len() && (2..60).contains(&kept.len()), "{whole}");
    for group in whole["causes"].as_array().unwrap() {
        let capture = group["failures"][0]["capture"].as_str().unwrap();
        assert!(capture.contains(group["cause"].as_str().unwrap()));
        assert_eq!(
            json(&run(here, &format!("report {capture} --json"), 1).0)["seed"],
            group["failures"][0]["seed"]
        );
    }
    for first in [1, 31] {
        soak(&format!("--seed {first} --matches 30 --out-dir split"));
    }
    assert_eq!(files(&here.join("split")), kept);
    let first = soak("--until-desync");
    let desyncs: Vec<_> = first["causes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|group| group["cause"] == "desync-commands")
        .collect();
    assert!(desyncs[0]["count"] == 1 && desyncs[0]["failures"][0]["seed"] == first["last_seed"], "{first}");

    assert_eq!(
        json(&run(here, "sim wifi --duration 1s --matches 5 --out-dir clean --json", 0).0)["matches"],
        5
    );
    assert!(
        files(&here.join("clean")).is_empty()
            && run(here, "sim --matches 2 --out a.jsonl", 2).1.contains("--out")
    );
}

#[test]
fn live_devices_play_match_after_match() {
    let folder = tempfile::tempdir().unwrap();
    let (host, join) = Running::host(
        folder.path(),
        "extra-draw --duration 1s --set fault.1.tick=10 --matches 2 --out-dir h",
    );
    let joined =
        json(&run(folder.path(), &format!("{join} --matches 2 --retry 20s --out-dir j --json"), 1).0);
    for soak in [joined, json(&host.end(1))] {
        assert_eq!(
            (&soak["source"], &soak["last_seed"], &soak["causes"][0]["count"]),
            (&"measured".into(), &2.into(), &2.into())
        );
    }
    assert_eq!(
        files(&folder.path().join("j")),
        [1, 2].map(|seed| format!("desync-extra-draw-seed-{seed}-b.jsonl.gz"))
    );
}

#[test]
fn diff_finds_one_bit_in_a_million_ticks_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    for (name, first) in [("a.csv", 0), ("b.csv", 17)] {
        let mut out = BufWriter::new(fs::File::create(folder.path().join(name)).unwrap());
        write!(out, "tick,hash,x\r\n").unwrap();
        for tick in first..1_000_000_u64 {
            let x = f64::from_bits((tick as f64 / 7.0).to_bits() ^ u64::from(first > 0 && tick == 999_990));
            write!(out, "{tick},{},{x}\r\n", u64::MAX - tick).unwrap();
        }
    }
    let mut diff = command(folder.path(), "diff a.csv b.csv --json");
    if cfg!(target_os = "linux") {
        // The two files are 90 MB together.
        diff = std::process::Command::new("sh");
        diff.args([
            "-c",
            "ulimit -d 32000 && exec \"$0\" diff a.csv b.csv --json",
            env!("CARGO_BIN_EXE_stepgauge"),
        ])
        .current_dir(folder.path());
    }
    let desync = &json(&check(diff.output().unwrap(), 1).0)["desync"];
    assert_eq!(
        (&desync["tick"], &desync["fields"][0], &desync["likely"]["kind"]),
        (&999_990.into(), &"x".into(), &"float-rounding".into())
    );
}

#[test]
#[cfg(target_os = "linux")]
fn diff_follows_a_rollback_in_a_million_lines_of_text_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    for (name, machine) in [("a.log", 0), ("b.log", 1)] {
        let mut out = BufWriter::new(fs::File::create(folder.path().join(name)).unwrap());
        for tick in 0..1_000_000_u64 {
            if machine == 1 && tick % 1_000 == 500 {
                writeln!(out, "frame {tick} hash=0\nframe {} hash=0\nRolling back", tick + 1).unwrap();
            }
            let hash = u64::MAX - tick - machine * u64::from(tick == 999_990);
            writeln!(out, "10:00:0{machine} frame {tick} hash={hash}").unwrap();
        }
    }
    let line = "ulimit -d 32000 && exec \"$0\" diff a.log b.log --json";
    let mut diff = std::process::Command::new("sh");
    diff.args(["-c", line, env!("CARGO_BIN_EXE_stepgauge")]).current_dir(folder.path());
    let found = json(&check(diff.output().unwrap(), 1).0);
    assert_eq!(
        (&found["desync"]["tick"], &found["logs"][1]["ticks_logged_again"]),
        (&999_990.into(), &2_000.into())
    );
}

#[test]
fn a_library_that_is_missing_or_is_no_library_says_which() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text.so"), "not a library").unwrap();
    let error = |line: &str| run(folder.path(), line, 2).1;
    assert!(error("sim --game none.so").contains("none.so: cannot read it"));
    assert!(error("sim --game b=text.so").contains("text.so: cannot load it"));
    assert!(error("self-test").contains("give one --game LIBRARY"));
}
