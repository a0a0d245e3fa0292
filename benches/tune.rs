//! How long `tune` takes. It fails if a hard input takes more processor time than is promised.

use std::process::{Command, Stdio};
use std::time::Instant;

/// Inputs in tests/fixtures/faults, each with the most seconds that it may take on one thread.
const HARD_INPUTS: [(&str, f64); 2] = [("noisy.jsonl.gz", 30.0), ("eight.toml", 60.0)];

/// Commands on profiles of a minute, each with the most seconds that it may take on two threads.
const MINUTES: [(&str, f64); 4] = [
    ("sim five-a-side", 1.0),
    ("tune five-a-side", 30.0),
    ("tune mixed-players", 30.0),
    ("tune wifi --protocols strict,server,rollback", 30.0),
];

/// Runs the program to a verdict, and says how many seconds that took.
fn seconds(line: &str, threads: u32) -> f64 {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepgauge"));
    command.args(line.split(' ')).env("RAYON_NUM_THREADS", threads.to_string());
    let began = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.is_ok_and(|status| matches!(status.code(), Some(0 | 1))), "{line} gave no verdict");
    began.elapsed().as_secs_f64()
}

fn main() {
    for setup in
        ["wifi", "pair --link poor-4g", "pair --link wifi-with-interference", "pair --link bad-mobile"]
    {
        let minute = seconds(&format!("sim {setup} --duration 60m"), 2) / 60.0;
        let tuning = seconds(&format!("tune {setup} --duration 60s --intervals 30Hz,20ms,60Hz"), 2);
        println!("{setup:40}{tuning:6.1} s, as long as {:.0} of its runs one after another", tuning / minute);
    }
    for (line, most) in MINUTES {
        let took = seconds(line, 2);
        println!("{line:60}{took:6.2} s");
        assert!(took <= most, "{line} may take {most} s");
    }
    for (input, most) in HARD_INPUTS {
        let tuning = seconds(&format!("tune tests/fixtures/faults/{input}"), 1);
        println!("{input:40}{tuning:6.1} s on one thread");
        assert!(tuning <= most, "{input} may take {most} s");
    }
}
