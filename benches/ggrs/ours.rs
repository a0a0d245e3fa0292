//! Runs stepgauge through a trial, as a user would: with a profile.

use crate::clock::SECOND;
use crate::link::{Fault, Link, MEASURED, OUTAGE, Outcome, Trial, WARM_UP, resume_ms};
use serde_json::Value;
use std::process::Command;
use stepgauge::{Profile, simulate};

pub const SECONDS: u64 = (WARM_UP + MEASURED) / SECOND;

fn profile(Trial { link, delay, fault, seed }: Trial, sends: u32, seconds: u64) -> String {
    let Link { delay_ms, jitter_ms, loss_percent, burst } = link;
    let burst = burst.map(|burst| format!(", burst = {burst}")).unwrap_or_default();
    let ppm = if fault == Some(Fault::SlowClock) { -10_000 } else { 100 };
    let outage =
        format!("kind = 'outage', at = '{}ns', for = '{}ns'", OUTAGE.start, OUTAGE.end - OUTAGE.start);
    let event = match fault {
        Some(Fault::Outage) => format!("{{ {outage} }}"),
        Some(Fault::OneWayOutage) => format!("{{ {outage}, peer = 'b' }}"),
        _ => String::new(),
    };
    format!(
        "seed = {seed}
        duration = '{seconds}s'
        warmup = '{WARM_UP}ns'
        settings = {{ interval = '60Hz', delay_ticks = {delay}, sends_per_tick = {sends} }}
        link = {{ delay = '{delay_ms}ms', jitter = '{jitter_ms}ms', loss = '{loss_percent}%'{burst} }}
        peer = [{{ commands_per_second = 3 }}, {{ commands_per_second = 3, clock_ppm = {ppm} }}]
        event = [{event}]"
    )
}

pub fn run(trial: Trial, sends: u32, seconds: u64) -> Outcome {
    outcome(&profile(trial, sends, seconds), seconds)
}

/// Runs a trial under rollback with GGRS's inputs, which change on every twentieth tick, and with clocks that agree.
pub fn run_rollback(trial: Trial) -> Outcome {
    let ticks: Vec<_> = (0..SECONDS * 60).step_by(20).collect();
    let profile = profile(trial, 1, SECONDS)
        .replace("settings = {", "settings = { protocol = 'rollback',")
        .replace("commands_per_second = 3", &format!("commands_at = {ticks:?}"))
        .replace("clock_ppm = 100", "clock_ppm = 0");
    outcome(&profile, SECONDS)
}

fn outcome(profile: &str, seconds: u64) -> Outcome {
    let summary = simulate(&Profile::from_toml(profile).expect("the profile is valid"));
    assert!(!summary.has_finding(), "the run has a finding");
    let json = serde_json::to_value(&summary).expect("a summary is plain data");
    let both = |key: &str| [0, 1].map(|peer| json["peers"][peer].pointer(key).and_then(Value::as_f64));
    let mean = |key: &str| both(key).map(|value| value.unwrap_or(f64::NAN) / 2.0).iter().sum::<f64>();
    Outcome {
        smooth: summary.is_smooth() == Some(true),
        hitch_percent: 100.0
            * both("/hitch_share").map(|share| share.unwrap_or(1.0)).into_iter().fold(0.0, f64::max),
        latency_ms: mean("/command_latency_ms/mean"),
        packets_per_second: mean("/packets_sent") / seconds as f64,
        bytes_per_second: mean("/bytes_sent") / seconds as f64,
        rollbacks_per_second: mean("/rollbacks_per_second"),
        rollback_depth: mean("/rollback_ticks/mean"),
    }
}

/// How many milliseconds after the end of `OUTAGE` both had ticked. A summary does not say, but an export does.
pub fn resumes_in(trial: Trial, sends: u32) -> f64 {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    std::fs::write(folder.path().join("trial.toml"), profile(trial, sends, 20))
        .expect("it can be written to");
    let program = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepgauge"));
        let output = command.args(line.split(' ')).current_dir(&folder).output().expect("the program runs");
        assert!(output.status.success(), "{line} failed");
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    program("sim trial.toml --out run.jsonl");
    let rows = program("export run.jsonl --format csv --series ticks");
    let times = |peer: &'static str| {
        rows.lines().filter_map(move |row| row.strip_prefix(peer)?.rsplit(',').next()?.parse().ok())
    };
    resume_ms(times("a,")).max(resume_ms(times("b,")))
}
