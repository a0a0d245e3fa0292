//! Whether stepgauge causes the lateness that it measures: `precise` beside spin_sleep, with and without the app,
//! and what a game pays for recording itself. It reads `/proc`, and the app needs a display.

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("This benchmark reads /proc, which only Linux has.");
}

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    linux::main()
}

#[cfg(target_os = "linux")]
mod linux {
    use serde_json::Value;
    use std::path::Path;
    use std::process::{Child, Command, ExitCode, Stdio};
    use std::time::{Duration, Instant};
    use std::{fs, net::TcpListener, thread};
    use stepgauge::{Recorder, Recording};

    const INTERVAL: Duration = Duration::from_nanos(16_666_667);
    const ROUNDS: u32 = 5;
    const SECONDS: u32 = 8;
    /// Keeps the two peers' frames half an interval apart, so that the joiner does not compete with the host for a core.
    /// A joiner on another device would not either.
    const FRAMES_APART: &str = "--set settings.drift_control=off --set peer.guest.start=8ms";

    #[derive(Default)]
    struct Sample {
        micros: Vec<f64>,
        /// By round, as a percentage of one core.
        timing_cpu: Vec<f64>,
        recorder_cpu: Vec<f64>,
    }

    fn percentile(values: &[f64], percent: usize) -> f64 {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }

    impl Sample {
        fn print(&self, name: &str) {
            let cpu = |rounds: &[f64]| Some(percentile(rounds, 50)).filter(|cpu| cpu.is_finite());
            let [timing, recorder] = [&self.timing_cpu, &self.recorder_cpu]
                .map(|rounds| cpu(rounds).map(|cpu| format!("{cpu:.2}%")).unwrap_or_default());
            let [median, p99] = [50, 99].map(|percent| percentile(&self.micros, percent));
            println!("| {name} | {median:.1} | {p99:.0} | {timing} | {recorder} |");
        }
    }

    /// The processor time of a process's threads of this name.
    fn cpu_seconds(process: u32, name: &str) -> f64 {
        let seconds = |task: fs::DirEntry| {
            let read = |file: &str| fs::read_to_string(task.path().join(file)).ok();
            let nanos: f64 = read("schedstat")?.split(' ').next()?.parse().ok()?;
            (read("comm")?.trim() == name).then_some(nanos / 1e9)
        };
        fs::read_dir(format!("/proc/{process}/task"))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(seconds)
            .sum()
    }

    /// The percentages of a core that these threads take while `meanwhile` runs.
    fn cpu_percent<const N: usize>(process: u32, names: [&str; N], meanwhile: impl FnOnce()) -> [f64; N] {
        let (before, began) = (names.map(|name| cpu_seconds(process, name)), Instant::now());
        meanwhile();
        let elapsed = began.elapsed().as_secs_f64();
        std::array::from_fn(|index| 100.0 * (cpu_seconds(process, names[index]) - before[index]) / elapsed)
    }

    /// Calls `frame` 60 times a second with its lateness, on a thread with the priority of stepgauge's own.
    fn paced(sample: &mut Sample, mut frame: impl FnMut(u64, Duration) -> Duration + Send) {
        let frames = || {
            let _ = thread_priority::set_current_thread_priority(thread_priority::ThreadPriority::Max);
            let start = Instant::now();
            let [timing, recorder] = cpu_percent(std::process::id(), ["paced", "stepgauge"], || {
                for tick in 1..=60 * SECONDS {
                    spin_sleep::sleep_until(start + INTERVAL * tick);
                    let late = (start + INTERVAL * tick).elapsed();
                    sample.micros.push(frame(tick.into(), late).as_secs_f64() * 1e6);
                }
            });
            sample.timing_cpu.push(timing);
            sample.recorder_cpu.extend(Some(recorder).filter(|&cpu| cpu > 0.0));
        };
        thread::scope(|scope| {
            thread::Builder::new().name("paced".into()).spawn_scoped(scope, frames).map(drop)
        })
        .expect("a thread can be started");
    }

    /// Times every call of a frame with a command, and a state of 100 fields.
    fn recording(sample: &mut Sample, folder: &Path) {
        let recording = Recording::new("benchmark", "1", 0, 2, 60.0, 3);
        let mut recorder = Recorder::start(folder.join("own.jsonl.gz"), &recording).expect("it can record");
        let names: Vec<_> = (0..100).map(|unit| format!("units[{unit}].x")).collect();
        paced(sample, |tick, _| {
            let began = Instant::now();
            recorder.frame();
            recorder.command_issued(tick, tick);
            recorder.begin_tick(tick);
            recorder.command_ran(0, tick, tick, &tick.to_le_bytes());
            names.iter().for_each(|name| recorder.field(name, tick));
            recorder.end_tick(None);
            recorder.round_trip(1, INTERVAL);
            began.elapsed()
        });
        recorder.finish().expect("the capture is written");
    }

    fn program(folder: &Path, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepgauge"));
        command.args(line.split_whitespace()).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
        command.env("XDG_DATA_HOME", folder).spawn().expect("the program runs")
    }

    /// The host is measured. Its frames are read from the joiner's capture, so that it need write none itself.
    fn pair(sample: &mut Sample, folder: &Path, host_flags: &str) {
        let address =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port is free");
        let mut host = program(
            folder,
            &format!("host pair --listen {address} --code 123456 --duration {SECONDS}s {host_flags}"),
        );
        let mut joiner = program(
            folder,
            &format!("join {address} --code 123456 --retry 60s --headless --out joiner.jsonl"),
        );
        let began = Instant::now();
        while cpu_seconds(host.id(), "timing") == 0.0 {
            assert!(began.elapsed() < Duration::from_secs(60), "the run never began");
            thread::sleep(Duration::from_millis(100));
        }
        thread::sleep(Duration::from_secs(2));
        let middle = Duration::from_secs((SECONDS - 3).into());
        let [timing, recorder] = cpu_percent(host.id(), ["timing", "recorder"], || thread::sleep(middle));
        assert!(joiner.wait().is_ok_and(|status| status.success()), "the run failed");
        // The app stays open after a run.
        let _ = (host.kill(), host.wait());
        let capture = fs::read_to_string(folder.join("joiner.jsonl")).expect("the joiner wrote a capture");
        let events = capture.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let frames = events.filter(|event| event["kind"] == "frame" && event["peer"] == 0);
        sample.micros.extend(frames.map(|frame| frame["late_ns"].as_f64().unwrap_or(0.0) / 1e3));
        sample.timing_cpu.push(timing);
        sample.recorder_cpu.push(recorder);
    }

    pub fn main() -> ExitCode {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let has_app = cfg!(feature = "gui") && std::env::var_os("DISPLAY").is_some();
        let [mut rival, mut bare, mut app, mut bare_apart, mut app_apart, mut own] = <[Sample; 6]>::default();
        for _ in 0..ROUNDS {
            paced(&mut rival, |_, late| late);
            pair(&mut bare, folder.path(), "--headless");
            if has_app {
                pair(&mut app, folder.path(), "--out host.jsonl.gz");
                pair(&mut bare_apart, folder.path(), &format!("--headless {FRAMES_APART}"));
                pair(&mut app_apart, folder.path(), &format!("--out host.jsonl.gz {FRAMES_APART}"));
            }
            recording(&mut own, folder.path());
        }
        println!("Measured at 60 Hz, in {ROUNDS} interleaved rounds of {SECONDS} s.\n");
        println!(
            "| | Median, µs | p99, µs | Timing thread, of a core | Recorder thread |\n|---|---|---|---|---|"
        );
        rival.print("Lateness of spin_sleep");
        bare.print("Lateness of `precise`, in a headless run");
        if has_app {
            app.print("The same with the app open and a capture being written");
            bare_apart.print("Headless, with the peers' frames half an interval apart");
            app_apart.print("The same with the app open and a capture being written");
        }
        own.timing_cpu.clear();
        own.print("A frame's calls to a `Recorder`");
        if !has_app {
            println!("\nThe app was not run: it needs DISPLAY and the feature gui.");
        }
        let [rival_us, bare_us, app_us, own_us] =
            [&rival, &bare, &app, &own].map(|each| percentile(&each.micros, 50));
        let targets = [
            (bare_us <= rival_us + 20.0, "a median within 20 µs of spin_sleep's"),
            (percentile(&bare.timing_cpu, 50) < 5.0, "under 5% of a core"),
            (!has_app || app_us <= bare_us + 50.0, "a median within 50 µs with the app open"),
            (
                !has_app || percentile(&app.micros, 99) <= 3.0 * percentile(&bare.micros, 99),
                "a p99 of at most 3 times the headless one with the app open",
            ),
            (
                !has_app || percentile(&app_apart.micros, 99) <= 3.0 * percentile(&bare_apart.micros, 99),
                "a p99 of at most 3 times the headless one with the app open and the frames apart",
            ),
            (own_us < INTERVAL.as_secs_f64() * 1e6 / 100.0, "recording in under 1% of a frame"),
        ];
        let misses = targets.iter().filter(|target| !target.0).inspect(|miss| println!("Missed: {}", miss.1));
        u8::from(misses.count() > 0).into()
    }
}
