//! `import`, `diff` and `export` on the small logs in `tests/fixtures/logs`, each of which stands for files that games
//! and tools really write.

use super::{json, run};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

const LOGS: &str = "tests/fixtures/logs";

#[track_caller]
fn imported(arguments: &str) -> Value {
    json(&run(Path::new(LOGS), &format!("import {arguments} --json"), 0).0)
}

/// Diffs `NAME-a.ENDING` and `NAME-b.ENDING`, for a `file` of `NAME.ENDING`. Returns what is printed and the JSON.
#[track_caller]
fn diffed(file: &str, flags: &str, status: i32) -> (String, Value) {
    let line = format!("diff {} {} {flags}", file.replace('.', "-a."), file.replace('.', "-b."));
    (run(Path::new(LOGS), &line, status).0, json(&run(Path::new(LOGS), &format!("{line} --json"), status).0))
}

#[test]
fn ping_and_fping_logs_give_their_own_totals() {
    for (arguments, sent, lost, mean, max) in [
        ("ping-chinese.txt", 10, 7, 33.0, 35.0),
        ("ping-dated.txt", 12, 2, 158.0, 305.0),
        ("ping-bad-checksum.txt", 2, 1, 10.0, 10.0),
        ("ping-two-hosts.txt", 3, 0, 8.0, 8.0),
        ("ping-two-hosts.txt --stream 198.51.100.1", 3, 0, 200.0, 200.0),
        ("fping.txt", 3, 1, 23.0, 25.0),
    ] {
        let log = imported(arguments);
        let times = &log["round_trip_ms"];
        assert_eq!(
            json!([log["sent"], log["loss_share"], log["duplicates"], times["mean"], times["max"]]),
            json!([sent, f64::from(lost) / f64::from(sent), 0, mean, max]),
            "{arguments}"
        );
    }
    let warning = imported("ping-two-hosts.txt")["warnings"].to_string();
    assert!(warning.contains("--stream") && warning.contains("198.51.100.1"), "{warning}");
}

#[test]
fn frame_logs_give_the_games_own_frames() {
    for file in ["android-framestats.txt", "android-surfaceflinger.txt", "fraps.csv", "fraps.csv --column 2"]
    {
        let log = imported(file);
        let frames = &log["frame_interval_ms"];
        assert_eq!(
            json!([frames["count"], frames["mean"], frames["max"], log["warnings"]]),
            json!([4, 24.0, 48.0, []]),
            "{file}"
        );
    }
    let generated = imported("presentmon-generated-frames.csv");
    assert_eq!(
        json!([generated["frame_interval_ms"]["count"], generated["duration_ms"], generated["warnings"]]),
        json!([6, 120.0, []])
    );
    assert!(imported("presentmon-rows-missing.csv")["warnings"].to_string().contains("rows are missing"));
    assert!(run(Path::new(LOGS), "import android-no-frames.txt", 2).1.contains("SurfaceFlinger --list"));
}

#[test]
fn a_gzipped_trace_of_one_direction_limits_only_that_direction() {
    let text = run(Path::new(LOGS), "profile cell.up.gz", 0).0;
    assert!(
        text.contains("Link from b to a: chances") && text.contains("Link from a to b: perfect"),
        "{text}"
    );
}

#[test]
fn diff_finds_the_tick_and_the_fields_in_what_games_print() {
    for (file, flags, tick, last_good, fields) in [
        ("header.jsonl", "", 2, Some(1), &["hp"][..]),
        ("printf.log", "", 120, Some(119), &["hash", "x"]),
        ("bare.log", "", 90, Some(60), &["hash"]),
        ("hex.log", "--tick check", 0xf2, Some(0xf1), &["value 2"]),
        ("hex.log", r"--pattern check:.(\w+);.(?<a>\w+);.(?<b>\w+)", 0xf2, Some(0xf1), &["b"]),
        ("dump.log", "", 77, None, &["Random", "Units.4 tank.reload"]),
        ("state.json", "", 77, None, &["dice"]),
    ] {
        let desync = &diffed(file, flags, 1).1["desync"];
        assert_eq!(
            json!([desync["tick"], desync["last_good_tick"], desync["fields"]]),
            json!([tick, last_good, fields]),
            "{file}"
        );
    }
    assert_eq!(diffed("rollback.jsonl", "", 0).1["ticks_compared"], 4);
    assert_eq!(diffed("thousands.csv", "", 0).1["first_tick"], 1_000);
}

#[test]
fn diff_says_how_it_read_the_logs_and_which_flag_would_help() {
    let said = "Read header-a.jsonl as JSON Lines, with tick as the tick. Lines passed over: 1 of 3, the first on line 1.";
    assert!(diffed("header.jsonl", "", 1).0.contains(said));
    assert!(diffed("rollback.jsonl", "", 0).0.contains("Ticks logged again, of which the last counts: 2."));
    assert!(run(Path::new(LOGS), "diff hex-a.log hex-b.log", 2).1.contains("give --tick check"));
    let (three, _) = run(Path::new(LOGS), "diff bare-a.log bare-b.log bare-a.log", 1);
    assert!(three.contains("The odd one out is bare-b.log."), "{three}");
}

#[test]
fn a_histogram_log_is_in_order_of_time_and_no_reader_sees_slices_overlap() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "sim mobile --duration 25s --out a.jsonl", 0);
    let (log, _) = run(folder.path(), "export a.jsonl --format hlog --series all", 0);
    let tagged = log.lines().filter(|line| line.starts_with("Tag="));
    let seconds: Vec<f64> = tagged.map(|line| line.split(',').nth(1).unwrap().parse().unwrap()).collect();
    assert!(seconds.len() > 200 && seconds.is_sorted(), "{seconds:?}");

    let trace = json(&run(folder.path(), "export a.jsonl --format trace", 0).0);
    let slices: Vec<_> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert!(slices.len() > 1_000);
    let mut ends = BTreeMap::new();
    for slice in slices {
        let [start, length] = ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3) as i64);
        assert!(ends.insert(slice["tid"].as_u64(), start + length) <= Some(start), "{slice} overlaps");
    }
}
