//! How long `tune` takes. It fails if an input takes longer than is promised.

use std::process::{Command, Stdio};
use std::time::Instant;

/// The most seconds in which two threads have to tune a capture of two peers that is a minute long.
const MOST_FOR_A_CAPTURE: f64 = 3.0;

/// The links on which such captures are simulated.
const LINKS: [&str; 4] = ["cable", "poor-4g", "wifi-with-interference", "bad-mobile"];

/// Other commands on profiles of a minute, each with the most seconds that it may take on two threads.
const OTHERS: [(&str, f64); 5] = [
    ("sim five-a-side", 1.0),
    ("tune five-a-side", 30.0),
    ("tune mixed-players", 30.0),
    ("tune wifi --protocols strict,server,rollback", 30.0),
    ("tune tests/fixtures/faults/eight.toml", 30.0),
];

/// Runs the program on two threads to a verdict, and returns how many seconds that took.
fn seconds(arguments: &[&str]) -> f64 {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepgauge"));
    command.args(arguments).env("RAYON_NUM_THREADS", "2");
    let began = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.is_ok_and(|status| matches!(status.code(), Some(0 | 1))), "{arguments:?} gave no verdict");
    began.elapsed().as_secs_f64()
}

/// Prints the time that something took, and returns whether it is within `most`.
fn is_in_time(name: &str, took: f64, most: f64) -> bool {
    let miss = if took <= most { String::new() } else { format!(", which misses {most} s") };
    println!("{name:50}{took:6.2} s{miss}");
    took <= most
}

fn tunes_in_time(name: &str, capture: &str) -> bool {
    // The quickest of three counts, since other work on the machine only ever adds time.
    let quickest = (0..3).map(|_| seconds(&["tune", capture])).fold(f64::INFINITY, f64::min);
    is_in_time(name, quickest, MOST_FOR_A_CAPTURE)
}

fn main() {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let capture = folder.path().join("run.jsonl.gz").display().to_string();
    let mut results =
        vec![tunes_in_time("a noisy, measured capture", "tests/fixtures/faults/noisy.jsonl.gz")];
    for link in LINKS {
        seconds(&["sim", "wifi", "--link", link, "--duration", "60s", "--out", &capture]);
        results.push(tunes_in_time(&format!("a simulated capture on {link}"), &capture));
    }
    for (line, most) in OTHERS {
        results.push(is_in_time(line, seconds(&Vec::from_iter(line.split(' '))), most));
    }
    assert!(!results.contains(&false), "a target was missed");
}
