//! How long `tune` takes for a 60 s profile over three intervals, on two threads.

use std::process::{Command, Stdio};
use std::time::Instant;

/// Runs the program, and says how many seconds that took.
fn seconds(line: &str) -> f64 {
    let (mut command, began) = (Command::new(env!("CARGO_BIN_EXE_stepgauge")), Instant::now());
    command.args(line.split(' ')).env("RAYON_NUM_THREADS", "2").stdout(Stdio::null()).stderr(Stdio::null());
    assert!(command.status().is_ok_and(|status| status.success()), "{line} failed");
    began.elapsed().as_secs_f64()
}

fn main() {
    for setup in
        ["wifi", "pair --link poor-4g", "pair --link wifi-with-interference", "pair --link bad-mobile"]
    {
        let minute = seconds(&format!("sim {setup} --duration 60m")) / 60.0;
        let tuning = seconds(&format!("tune {setup} --duration 60s --intervals 30Hz,20ms,60Hz"));
        println!("{setup:40}{tuning:6.1} s, as long as {:.0} of its runs one after another", tuning / minute);
    }
}
