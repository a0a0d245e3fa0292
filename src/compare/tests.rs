use super::*;
use crate::event::EndReason;
use crate::results::tests::timing;

const WIFI: &str = "settings.interval=60Hz \n settings.delay_ticks=4 \n link = { delay = '15ms', jitter = '20ms', loss = '1%' }
    peer.a.commands_per_second=3 \n peer.b.commands_per_second=3 \n peer.b.clock_ppm=100";
const FREEZES: &str = "event=[{ kind = 'freeze', peer = 'b', at = '10s', for = '400ms' }, \
    { kind = 'freeze', peer = 'b', at = '30s', for = '400ms' }, { kind = 'freeze', peer = 'b', at = '50s', for = '400ms' }]";

fn side(keys: &str) -> Side {
    Side::of("run".into(), timing(keys, None))
}

fn judged(baseline: &Side, candidate: Side) -> Judged {
    compare(baseline, &[candidate], &Tolerances::new()).unwrap().candidates.remove(0)
}

fn worse(judged: &Judged) -> Vec<&str> {
    judged
        .rows
        .iter()
        .filter(|row| row.verdict == Some(Verdict::Regression))
        .map(|row| row.metric.as_str())
        .collect()
}

#[test]
fn twenty_reruns_pass_and_each_real_change_fails() {
    let hitchy = format!("{WIFI} \n link = {{ delay = '40ms', jitter = '30ms', loss = '2%', burst = 3 }}");
    for setup in [WIFI, &hitchy] {
        let baseline = side(setup);
        for seed in 2..=21 {
            let rerun = judged(&baseline, side(&format!("{setup} \n seed={seed}")));
            assert!(rerun.verdict <= Verdict::Same, "seed {seed}: {:?}", worse(&rerun));
        }
        for (change, metric) in [
            ("settings.delay_ticks=7", "command_latency_ms.p50"),
            ("link.delay=55ms", "round_trip_ms.p50"),
            ("link.loss=8%", "loss_share"),
            ("peer.b.work=18ms", "speed"),
            (FREEZES, "freeze_share"),
        ] {
            let changed = judged(&baseline, side(&format!("{setup} \n seed=30 \n {change}")));
            assert!(
                changed.verdict == Verdict::Regression && worse(&changed).contains(&metric),
                "{change}: {:?}",
                worse(&changed)
            );
        }
    }
}

#[test]
fn a_few_long_gaps_fail_whatever_their_cause_and_one_short_one_does_not() {
    let baseline = side(WIFI);
    assert!(
        worse(&judged(&baseline, side(&format!("{WIFI} \n {}", FREEZES.replace("freeze", "outage")))))
            .contains(&"longest_gap_ms")
    );
    let once = judged(
        &baseline,
        side(&format!("{WIFI} \n event=[{{ kind = 'freeze', peer = 'b', at = '9s', for = '120ms' }}]")),
    );
    assert_eq!(worse(&once), [""; 0]);
    let stuck = judged(&baseline, side(&format!("{WIFI} \n event=[{{ kind = 'outage', at = '55s' }}]")));
    assert!(worse(&stuck).contains(&"longest_gap_ms"));
}

#[test]
fn without_commands_the_delay_is_judged_and_the_set_up_says_what_changed() {
    let longer = judged(&side(""), side("settings.delay_ticks=13"));
    assert_eq!(worse(&longer), ["command_delay_ms"; 2]);
    let row = longer.rows.iter().find(|row| row.metric == "command_delay_ms").unwrap();
    assert_eq!((row.difference, row.relative), (Some(60.0), Some(0.3)));
    let expected = Difference {
        key: "settings.delay_ticks".into(),
        baseline: Some("10".into()),
        candidate: Some("13".into()),
    };
    assert_eq!(longer.setup_differences, [expected]);
    assert_eq!(judged(&side("settings.delay_ticks=13"), side("")).verdict, Verdict::Better);
}

#[test]
fn a_tolerance_loosens_or_tightens_the_gate_and_a_misspelt_one_is_an_error() {
    let longer = || side(&format!("{WIFI} \n settings.delay_ticks=7"));
    let loose =
        side(&format!("{WIFI} \n tolerance.command_latency_ms=80% \n tolerance.command_latency_ms.p99=10%"));
    assert_eq!(worse(&judged(&loose, longer())), ["command_latency_ms.p99"; 2]);
    let (near, far) = ("link.delay=50ms", || side("link.delay=53ms"));
    assert_eq!(judged(&side(near), far()).verdict, Verdict::Same);
    assert_eq!(
        worse(&judged(&side(&format!("{near} \n tolerance.round_trip_ms.mean=2%")), far())),
        ["round_trip_ms.mean"; 2]
    );
    let error =
        compare(&side("tolerance.round_trip.p99=2%"), &[far()], &Tolerances::new()).unwrap_err().to_string();
    assert!(
        error.contains("run: [tolerance]") && error.contains("did you mean \"round_trip_ms.p99\""),
        "{error}"
    );
}

#[test]
fn several_runs_a_side_show_what_one_cannot() {
    let runs = |loss: &str, seeds: std::ops::Range<u32>| Side {
        label: "runs".into(),
        runs: seeds.flat_map(|seed| side(&format!("link.loss={loss} \n seed={seed}")).runs).collect(),
    };
    assert_eq!(judged(&runs("2%", 1..2), runs("3.2%", 2..3)).verdict, Verdict::Same);
    assert!(worse(&judged(&runs("2%", 1..9), runs("3.2%", 9..17))).contains(&"loss_share"));
    assert_eq!(judged(&runs("2%", 1..9), runs("2%", 9..17)).verdict, Verdict::Same);
}

#[test]
fn what_cannot_be_judged_is_not_passed_and_a_new_finding_fails() {
    let short = || side("duration=2s");
    let (mut torn, mut measured) = (short(), short());
    torn.runs[0].1.results.end_reason = Some(EndReason::Torn);
    measured.runs[0].1.results.source = Source::Measured;
    for (candidate, why) in [
        (torn, "incomplete (torn)"),
        (measured, "is simulated and"),
        (side("duration=2s \n peer.b.name=c"), "no peer b"),
    ] {
        let result = judged(&short(), candidate);
        assert!(
            result.verdict == Verdict::Inconclusive && result.obstacles[0].contains(why),
            "{:?}",
            result.obstacles
        );
    }
    let desync = judged(&short(), side("duration=2s \n fault=[{ kind = 'extra-draw', tick = 5 }]"));
    assert_eq!(
        (desync.verdict, desync.new_findings),
        (Verdict::Regression, vec!["desync on b at tick 5 in run".into()])
    );
}

#[test]
fn an_outage_in_a_ping_log_and_many_short_freezes_in_a_frame_log_fail() {
    let side = |text: String| {
        Side::of(
            "log".into(),
            crate::import::read("log", text.as_bytes(), None).unwrap().unwrap().timing_profile("log", None),
        )
    };
    let ping = |lost| {
        side(
            (0..600)
                .filter(|n| !(100..100 + lost).contains(n))
                .map(|n| format!("64 bytes from h: icmp_seq={n} time=20 ms\n"))
                .collect(),
        )
    };
    assert_eq!(
        (worse(&judged(&ping(0), ping(60))), judged(&ping(0), ping(3)).verdict),
        (vec!["loss_share"], Verdict::Same)
    );
    let frames = |long| {
        side((0..3_600).fold("Application,ProcessID,FrameTime\n".into(), |text, n| {
            text + &format!("g,1,{}\n", if n % 120 == 9 { long } else { 16 })
        }))
    };
    assert!(worse(&judged(&frames(17), frames(200))).contains(&"hitch_time_share"));
}

#[test]
fn the_verdict_says_when_latency_has_bought_smoothness() {
    let [rough, smooth] = [3, 12].map(|delay| {
        side(&format!("{WIFI} \n duration=15s \n link.delay=70ms \n settings.delay_ticks={delay}"))
    });
    assert!(
        crate::report::comparison::verdict(&judged(&rough, smooth))
            .ends_with(" It is smooth, and the baseline is not.")
    );
}
