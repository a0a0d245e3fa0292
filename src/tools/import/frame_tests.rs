//! Tests of the frame logs of Android, Unreal, FRAPS and any table, and of the check against a log's own clock.

use super::tests::{frames, log, try_read};
use super::{Column, Holds, Log, TimeUnit, read_column};

#[track_caller]
fn refusal(text: &str) -> String {
    try_read(text.as_bytes(), None).unwrap_err()
}

/// Writes a gfxinfo table for a window, from each frame's flags and its time in milliseconds.
fn gfxinfo(window: &str, frames: &[(u32, u64)]) -> String {
    let rows: String =
        frames.iter().map(|(flags, ms)| format!("{flags},{ms}000000,{ms}000000,0,\r\r\n")).collect();
    format!(
        "** Graphics info for pid 7 [com.example] **\n\t{window}/android.view.ViewRootImpl@1f (visibility=0)\n\
         ---PROFILEDATA---\nFlags,IntendedVsync,Vsync,FrameCompleted,\n{rows}---PROFILEDATA---\n\n12 views\n"
    )
}

#[test]
fn gfxinfo_joins_overlapping_dumps_and_keeps_windows_apart() {
    let dumps = [
        gfxinfo("Game", &[(1, 100), (0, 150), (0, 166), (0, 182)]),
        gfxinfo("Popup", &[(0, 151), (0, 161)]),
        gfxinfo("Game", &[(0, 166), (0, 182), (8, 198), (0, 214)]),
        gfxinfo("Game", &[(0, 900), (0, 917)]),
    ]
    .concat();
    let game = log(&dumps);
    assert_eq!((frames(&game), game.stream.process_id), (vec![16.0, 16.0, 32.0, 17.0], Some(7)));
    let warnings = game.warnings.join("\n");
    assert!(
        ["686 ms are left out", "an outlier", "of 2 windows"].iter().all(|part| warnings.contains(part)),
        "{warnings}"
    );
    assert_eq!(frames(&try_read(dumps.as_bytes(), Some("popup")).unwrap().unwrap()), [10.0]);
    assert_eq!(frames(&log(&gfxinfo("Canvas", &[(4, 100), (4, 116)]))), [16.0], "every frame is flagged");
    assert!(refusal(&gfxinfo("Unity", &[])).contains("SurfaceFlinger --latency"));
    assert!(refusal("Flags,IntendedVsync\n0,1.53875E+12\n0,1.53877E+12\n").contains("a spreadsheet rounds"));
}

#[test]
fn surfaceflinger_counts_a_frame_once_and_waits_for_one_that_is_pending() {
    let dump = |shown: &[i64]| {
        let rows: String = shown.iter().map(|ns| format!("1\t{ns}\t1\n")).collect();
        format!("16666666\n0\t0\t0\n{rows}\n")
    };
    let dumps = dump(&[1_000_000_000, 1_016_000_000, i64::MAX]) + &dump(&[1_016_000_000, 1_049_000_000]);
    for text in [dumps.replace('\t', ";"), format!("$ adb shell dumpsys\n{dumps}"), dumps] {
        assert_eq!((frames(&log(&text)), log(&text).warnings), (vec![16.0, 33.0], vec![]), "{text}");
    }
    for text in [dump(&[]), "16666666\n\n16666666\n".into()] {
        assert!(refusal(&text).contains("SurfaceFlinger --list"), "{text}");
    }
}

#[test]
fn unreal_rows_may_outgrow_the_header_and_are_checked_against_the_captures_length() {
    let end = |seconds: &str| {
        format!("[HasHeaderRowAtEnd],1,[platform],Windows,[cpu],Chip,[captureduration],{seconds}\n")
    };
    let rows = "EVENTS,FrameTime,GPU/Total\n,10,5\nLevel loaded,20,5,7\n,12.5,5,7\nEVENTS,FrameTime,GPU/Total,Late\n";
    let whole = log(&format!("{rows}{}", end("0.04")));
    assert_eq!(
        (frames(&whole), whole.hardware, whole.warnings),
        (vec![10.0, 20.0, 12.5], Some("Chip, Windows".into()), vec![])
    );
    assert!(log(&format!("{rows}{}", end("9"))).warnings[0].contains("rows are missing"));
    assert_eq!(frames(&log("EVENTS,GPU/Total\n,5\n,5,16\nEVENTS,GPU/Total,FrameTime\n")), [16.0]);
    assert!(refusal(&rows.replace("12.5", "12,5")).contains("line 4: it has more cells"));
}

#[test]
fn fraps_leaves_out_a_gap_in_its_numbers_and_refuses_times_that_do_not_rise() {
    let gap = log("Frame, Time (ms)\n1, 0.0\n2, 16.0\n9, 140.0\n10, 157.0\n");
    assert!(frames(&gap) == [16.0, 17.0] && gap.warnings[0].contains("first on line 4"));
    assert!(log("Frame;Time (ms)\n1;0\n11;160,5\n").warnings[0].contains("sampled"));
    assert!(refusal("Frame, Time (ms)\n1, 5\n2, 4\n3, 6\n4, 3\n").contains("--holds intervals"));
    assert!(refusal("FPS\n60\n59\n").contains("frametimes"));
}

#[test]
fn a_generated_frame_with_a_present_of_its_own_is_part_of_the_games_interval() {
    let rows: String =
        (1..=6).map(|n| format!("g,1,{},{},10\n", ["Application", "Intel XeSS-FG"][n % 2], n * 10)).collect();
    let game = log(&format!("Application,ProcessID,FrameType,TimeInMs,MsBetweenPresents\n{rows}"));
    assert_eq!((frames(&game), game.generated_frames, game.warnings), (vec![20.0; 3], Some(3), vec![]));
}

#[test]
fn one_missing_hitch_shows_on_every_kind_of_clock_and_a_whole_log_passes() {
    type Cell = fn(u64) -> String;
    let clocks: [(&str, Cell); 5] = [
        ("TimeInSeconds", |ms| format!("{}", ms as f64 / 1e3)),
        ("TimeInSeconds", |ms| format!("{ms}")),
        ("CPUStartQPC", |ms| format!("{}", ms * 10_000)),
        ("TimeInQPC", |ms| format!("{}", ms * 3_579)),
        ("TimeInDateTime", |ms| {
            format!("2031-5-6 23:{:02}:{:02}.{:03}", ms / 60_000, ms / 1_000 % 60, ms % 1_000)
        }),
    ];
    for (name, clock) in clocks {
        let table = |keeps: fn(u64) -> bool| {
            let mut now = 0;
            let rows = (0..3_000).filter_map(|frame| {
                let interval = if frame == 1_000 { 90 } else { 15 + frame % 3 };
                now += interval;
                keeps(frame).then(|| format!("g,1,{},{interval}\n", clock(now)))
            });
            log(&format!("Application,ProcessID,{name},MsBetweenPresents\n{}", rows.collect::<String>()))
        };
        let whole = table(|_| true);
        assert!(
            whole.warnings.is_empty() && (whole.clock_share.unwrap() - 1.0).abs() < 1e-3,
            "{name}: {:?}",
            whole.warnings
        );
        assert!(table(|frame| frame != 1_000).warnings[0].contains("rows are missing"), "{name}");
    }
    let json = r#"{"Runs":[{"CaptureData":{"TimeInSeconds":[0,0.1,0.2],"MsBetweenPresents":[10,10,10]}}]}"#;
    assert!(log(json).warnings[0].contains("10.0% of the 200 ms"));
}

fn column(text: &str, name: &str, unit: Option<TimeUnit>, holds: Option<Holds>) -> Result<Log, String> {
    read_column("log", text.as_bytes(), &Column { name: name.into(), unit, holds }, None)
        .map_err(|error| error.to_string())
}

#[test]
fn a_column_of_any_table_is_read_by_its_name_and_values_or_the_flag_is_asked_for() {
    for (text, name, guesses_the_unit) in [
        ("n,dt_us\n1,16000\n2,48000\n3,16500\n", "dt_us", false),
        ("My run\nn;Frame time (ms)\n1;16\n2;48\n3;16,5\n", "frame time ms", false),
        ("delta\n0,016\n0,048\n0,0165\n", "delta", true),
        ("n   took\n1   16\n2   48\n3   16.5\n", "took", true),
        ("16\n48\n16.5\n", "1", true),
        ("x,t_ns\n7,0\n7,16000000\n7,64000000\n7,80500000\n", "2", false),
        ("at\n23:59:59.990\n00:00:00.006\n00:00:00.054\n00:00:00.0705\n", "at", false),
    ] {
        let found = column(text, name, None, None).unwrap();
        assert_eq!(
            (frames(&found), found.warnings.len()),
            (vec![16.0, 48.0, 16.5], usize::from(guesses_the_unit)),
            "{text}"
        );
    }
    let probes = column("rtt_ms,x\n20,1\n,1\n-1,1\n30,1\n", "rtt_ms", None, None).unwrap();
    assert_eq!((probes.loss_share, probes.round_trip_ms.unwrap().mean), (Some(0.5), 25.0));
    assert!(column("time,ms\n0,10\n1,10\n2,10\n", "ms", None, None).unwrap().warnings[0].contains("sampled"));
    for (text, name, expected) in [
        ("a,b\n1,2\n", "c", "one of a, b"),
        ("a\n1000\n1016\n1032\n", "a", "--holds times"),
        ("a\n0.5\n0.4\n", "a", "give --unit"),
        ("latency\n5\n4\n", "latency", "--holds round-trips"),
        ("16,6\n16,7\n", "1", "decimal comma"),
    ] {
        assert!(column(text, name, None, None).unwrap_err().contains(expected), "{text}");
    }
    assert_eq!(
        frames(&column("a\n1000\n1016\n", "a", Some(TimeUnit::Ms), Some(Holds::Times)).unwrap()),
        [16.0]
    );
}

#[test]
fn a_column_of_round_trips_keeps_its_empty_cells_and_its_clock() {
    let loss = |text: &str| column(text, "rtt_ms", None, None).unwrap().loss_share;
    assert_eq!([loss("rtt_ms\n20\n21\n\n22\n\n"), loss("rtt_ms\n\n20\n\n21\n\n")], [Some(0.25), Some(0.0)]);
    let stamped = column("timestamp,rtt_ms\n1700000000.0,20\n1700000000.5,21\n", "rtt_ms", None, None);
    assert_eq!(stamped.unwrap().duration_ms, Some(1_000.0));
}
