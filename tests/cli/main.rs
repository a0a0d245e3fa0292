//! The program, as a script would use it.

#![cfg(feature = "cli")]

mod desync;
mod explain;
mod faults;
mod gate;
#[cfg(unix)]
mod interrupts;
mod listen;
mod log;
mod promises;
mod teams_logs;
mod timing;
mod tune;

use serde_json::Value;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Output, Stdio};

fn command(folder: &Path, line: &str) -> Command {
    // Under qemu, the program has to be started through it.
    let (program, runner) = (env!("CARGO_BIN_EXE_stepgauge"), std::env::var("STEPGAUGE_TEST_RUNNER").ok());
    let mut command = Command::new(runner.as_deref().unwrap_or(program));
    command.args(runner.map(|_| program));
    command.args(line.split_whitespace()).current_dir(folder);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
fn check(output: Output, status: i32) -> (String, String) {
    let (out, err) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.code(), Some(status), "{out}\n{err}");
    (out, err)
}

/// Its stdout and stderr.
#[track_caller]
fn run(folder: &Path, line: &str, status: i32) -> (String, String) {
    check(command(folder, line).output().unwrap(), status)
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// A program that is running. It is ended if a test fails first.
struct Running(Option<Child>, BufReader<ChildStderr>);

impl Running {
    fn start(folder: &Path, line: &str) -> Self {
        let mut child = command(folder, line).spawn().unwrap();
        let notes = BufReader::new(child.stderr.take().unwrap());
        Self(Some(child), notes)
    }

    /// A host, and the arguments that join it.
    fn host(folder: &Path, more: &str) -> (Self, String) {
        let mut host = Self::start(folder, &format!("host --listen 127.0.0.1:0 --json {more}"));
        let join = host.wait_for("stepgauge join").trim().replace("stepgauge ", "");
        (host, join)
    }

    fn wait_for(&mut self, text: &str) -> String {
        (&mut self.1).lines().map(Result::unwrap).find(|line| line.contains(text)).unwrap()
    }

    #[track_caller]
    fn end(mut self, status: i32) -> String {
        check(self.0.take().unwrap().wait_with_output().unwrap(), status).0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.take().map(|mut child| (child.kill(), child.wait()));
    }
}

#[test]
fn sim_and_report_print_the_same_and_exit_1_on_a_desync() {
    let folder = tempfile::tempdir().unwrap();
    for (file, flag) in [("run.jsonl", "--json"), ("run.jsonl.gz", "")] {
        fs::write(folder.path().join(file), "an older file").unwrap();
        let (simulated, _) =
            run(folder.path(), &format!("sim extra-draw --duration 5s --seed 3 --out {file} {flag}"), 1);
        assert_eq!(
            run(folder.path(), &format!("report {file} {flag}"), 1),
            (simulated.clone(), String::new())
        );
        assert!(
            simulated.contains("\"tick\": 200") || simulated.contains("Desync on tick 200, in random_state")
        );
    }
    assert_eq!(fs::read(folder.path().join("run.jsonl.gz")).unwrap()[..2], [0x1f, 0x8b]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "no draft is left behind");
}

#[test]
fn export_has_the_promised_columns_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let profile = "duration = '300ms'\n[[peer]]\nname = '=1+1,\"x\"'\ncommands_at = [2]\n[[peer]]\nname = \"\\u001b[2J\"\nstart = '5ms'";
    fs::write(folder.path().join("p.toml"), profile).unwrap();
    assert!(!run(folder.path(), "sim p.toml --out c.jsonl", 0).0.contains('\x1b'));
    let (ticks, _) = run(folder.path(), "export c.jsonl --format csv --series ticks", 0);
    assert!(
        ticks.starts_with("peer,tick,time_ns\n\"'=1+1,\"\"x\"\"\",0,0\n\\u{1b}[2J,0,5000000\n"),
        "{ticks}"
    );
    run(folder.path(), "export c.jsonl --format csv --series commands --out c.csv", 0);
    let commands = fs::read_to_string(folder.path().join("c.csv")).unwrap();
    assert!(
        commands.starts_with("peer,issuer,issued_tick,ran_tick\n")
            && commands.matches(",2,12\n").count() == 2,
        "{commands}"
    );
}

#[test]
fn bad_input_exits_2_says_why_and_leaves_files_alone() {
    let folder = tempfile::tempdir().unwrap();
    let good = "seed = 2";
    fs::write(folder.path().join("good.toml"), good).unwrap();
    fs::write(folder.path().join("bad.toml"), "[link]\nloss = \"120%\"").unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (line, expected) in [
        (
            "sim bad.toml --out good.toml",
            "bad.toml, line 2: link.loss: \"120%\" is out of range; give a share from \"0%\" to \"100%\"",
        ),
        ("sim good.toml --out good.toml", "would replace the input"),
        ("sim wify", "did you mean \"wifi\""),
        ("sim missing.toml", "missing.toml: cannot read it"),
        ("sim --duration 10", "--duration 10: duration: \"10\" has no unit"),
        ("sim --out nowhere/c.jsonl", "nowhere/c.jsonl: cannot write it"),
        ("report good.toml", "good.toml, line 1: this is not the first line of a stepgauge capture"),
        ("host --headless --listen 127.0.0.1:0 --wait 100ms --out good.toml", "nobody joined as b"),
        (&format!("host --headless --listen {}", taken.local_addr().unwrap()), "the port is in use"),
        (&format!("join {closed} --code 123456 --retry 300ms --headless --out good.toml"), "cannot reach"),
        ("join 127.0.0.1 --code 12345 --headless", "give six digits"),
    ] {
        let (out, err) = run(folder.path(), line, 2);
        assert!(out.is_empty() && err.contains(expected), "{line}: {err}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("good.toml")).unwrap(), good);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn two_processes_pair_and_each_keeps_the_whole_run() {
    let folder = tempfile::tempdir().unwrap();
    let (host, join) = Running::host(
        folder.path(),
        "extra-draw --code 111111 --duration 3s --set fault.1.tick=100 --out h.jsonl.gz",
    );
    assert!(
        run(folder.path(), &format!("{} --headless --retry 1h", join.replace("111111", "111112")), 2)
            .1
            .contains("wrong code")
    );
    let (joined, notes) = run(folder.path(), &format!("{join} --json --out j.jsonl"), 1);
    assert!(notes.contains("round trip"), "a status line: {notes}");
    assert_eq!(host.end(1), joined);
    for file in ["h.jsonl.gz", "j.jsonl"] {
        assert_eq!(run(folder.path(), &format!("report {file} --json"), 1).0, joined);
    }
    let summary = json(&joined);
    assert_eq!(
        (&summary["source"], &summary["link_is"], &summary["desync"]["tick"]),
        (&"measured".into(), &"real".into(), &100.into())
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_run_for_both_with_its_summary_and_capture() {
    let folder = tempfile::tempdir().unwrap();
    let (host, join) = Running::host(folder.path(), "pair");
    let mut joiner = Running::start(folder.path(), &format!("{join} --json --out j.jsonl.gz"));
    joiner.wait_for("round trip");
    let id = joiner.0.as_ref().unwrap().id();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {id}")]).status().unwrap().success());
    let summary = json(&joiner.end(0));
    assert_eq!((&summary["end_reason"], &summary["complete"]), (&"stopped".into(), &true.into()));
    assert_eq!(json(&host.end(0)), summary);
    assert_eq!(json(&run(folder.path(), "report j.jsonl.gz --json", 0).0), summary);
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_display_it_says_so_and_runs_a_demo_in_the_terminal() {
    let (out, err) = run(&std::env::temp_dir(), "", 0);
    assert!(
        err.contains("demo in the terminal") && out.contains("Measured") && out.contains("final hash"),
        "{out}{err}"
    );
}

#[test]
fn under_classic_a_killed_joiner_is_a_deadlock() {
    let folder = tempfile::tempdir().unwrap();
    let (host, join) =
        Running::host(folder.path(), "--set settings.protocol=classic --set settings.timeout=1s");
    Running::start(folder.path(), &format!("{join} --json")).wait_for("round trip");
    let summary = json(&host.end(1));
    assert_eq!(
        (&summary["findings"][0]["kind"], &summary["end_reason"]),
        (&"deadlock".into(), &"peer-left".into())
    );
}

#[test]
fn probe_gives_each_pacers_rate_and_null_for_the_display_that_it_cannot_see() {
    let probe = json(&run(&std::env::temp_dir(), "probe --json --intervals 40Hz", 0).0);
    assert!(
        probe["clock_step_ns"].as_i64() > Some(0)
            && probe["sleep_overshoot_ms"]["p50"].is_number()
            && probe["display_hz"].is_null()
    );
    let ios = &probe["pacers"][4];
    assert_eq!(
        (&ios["pacer"], &ios["pacer_is"], &ios["requested_hz"]),
        (&"cocos-ios".into(), &"emulated".into(), &40.0.into())
    );
    assert!(ios["achieved_hz"].as_f64().is_some_and(|hz| (41.0..70.0).contains(&hz)), "{ios}");
}
