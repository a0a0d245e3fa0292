//! How long `diff` takes on a million ticks. It fails if lines of text take more than twice as long as the same data
//! as CSV.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const TICKS: u64 = 1_000_000;
/// How often each format is timed. The quickest counts, since other work on the machine only ever adds time.
const ROUNDS: usize = 3;

/// One way to log the same states.
struct Format {
    name: &'static str,
    header: &'static str,
    /// Makes a line from a time stamp, a tick, a hash and a position.
    line: fn(&str, u64, u64, f64) -> String,
    flags: &'static [&'static str],
    /// The most time that it may take, as a multiple of the time for CSV.
    limit: Option<f64>,
}

const FORMATS: [Format; 5] = [
    Format {
        name: "CSV",
        header: "tick,hash,x\n",
        line: |_, tick, hash, x| format!("{tick},{hash:016x},{x}"),
        flags: &[],
        limit: None,
    },
    Format {
        name: "name=value",
        header: "",
        line: |_, tick, hash, x| format!("tick={tick} hash={hash:016x} x={x}"),
        flags: &[],
        limit: Some(2.0),
    },
    Format {
        name: "console, with time stamps",
        header: "Starting\n",
        line: console_line,
        flags: &[],
        limit: Some(2.0),
    },
    Format {
        name: "console, by --pattern",
        header: "Starting\n",
        line: console_line,
        flags: &["--pattern", r"frame (\d+) hash=(\w+) x=(\S+)"],
        limit: None,
    },
    Format {
        name: "JSON Lines",
        header: "",
        line: |_, tick, hash, x| format!(r#"{{"tick":{tick},"hash":"{hash:016x}","x":{x}}}"#),
        flags: &[],
        limit: None,
    },
];

fn console_line(stamp: &str, tick: u64, hash: u64, x: f64) -> String {
    let other_output = if tick.is_multiple_of(100) { "\nSaved the replay" } else { "" };
    format!("[{stamp}] INFO frame {tick} hash={hash:016x} x={x}{other_output}")
}

/// Writes one machine's log. The two machines' clocks differ, and so do their states on the last tick.
fn write_log(path: &Path, format: &Format, machine: u64) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    out.write_all(format.header.as_bytes())?;
    for tick in 0..TICKS {
        let ms = tick * 16 + machine * 1_234;
        let stamp =
            format!("{:02}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1_000 % 60, ms % 1_000);
        let hash = tick.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (machine * u64::from(tick == TICKS - 1));
        writeln!(out, "{}", (format.line)(&stamp, tick, hash, tick as f64 / 7.0))?;
    }
    out.flush()
}

/// Diffs two logs, checks that the last tick is found, and returns how many seconds that took.
fn seconds(logs: [&Path; 2], flags: &[&str]) -> io::Result<f64> {
    let began = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepgauge"));
    let output = command.arg("diff").args(logs).args(flags).stderr(Stdio::inherit()).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.starts_with(&format!("Desync on tick {}", TICKS - 1)), "{text}");
    Ok(began.elapsed().as_secs_f64())
}

fn main() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let (a, b) = (folder.path().join("a.log"), folder.path().join("b.log"));
    let mut csv_seconds = None;
    for format in &FORMATS {
        write_log(&a, format, 0)?;
        write_log(&b, format, 1)?;
        let mut quickest = f64::INFINITY;
        for _ in 0..ROUNDS {
            quickest = quickest.min(seconds([&a, &b], format.flags)?);
        }
        let ratio = quickest / *csv_seconds.get_or_insert(quickest);
        println!("{:30}{quickest:6.2} s, {ratio:.2} times CSV", format.name);
        assert!(format.limit.is_none_or(|limit| ratio <= limit), "{} is too slow", format.name);
    }
    Ok(())
}
