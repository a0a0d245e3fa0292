//! `tune` on inputs that it must not be too sure about.

use super::*;

fn faults() -> &'static Path {
    Path::new("tests/fixtures/faults")
}

#[test]
fn a_game_that_resends_on_a_timer_is_inconclusive_as_a_capture_and_as_a_timing_profile() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(faults().join("resending-game.jsonl.gz"), folder.path().join("game.jsonl.gz")).unwrap();
    run(folder.path(), "profile game.jsonl.gz --out game.toml", 0);
    for input in ["game.jsonl.gz", "game.toml"] {
        let (out, err) =
            run(folder.path(), &format!("tune {input} --intervals 30Hz --json --out best.toml"), 2);
        let tuning = json(&out);
        let calibration = &tuning["calibration"];
        assert_eq!((&tuning["verdict"], &calibration["agrees"]), (&"inconclusive".into(), &false.into()));
        let stalls = ["measured", "simulated"].map(|side| calibration[side]["stall_share"].as_f64().unwrap());
        assert!(stalls[0] > 0.07 && stalls[1] < 0.01, "{calibration}");
        assert!(
            err.contains("this game's netcode") && err.contains("commands_sent and commands_arrived"),
            "{err}"
        );
        assert!(tuning["predicted"]["peers"][0]["command_latency_ms"]["count"].as_u64() > Some(50));
        let written = fs::read_to_string(folder.path().join("best.toml")).unwrap();
        assert!(written.contains("loss was not measured") && !written.contains("loss 0"), "{written}");
    }
}

#[test]
fn a_ping_log_is_planned_for_in_its_worse_direction() {
    let line = "tune radio-away.toml --link radio-away-ping.txt.gz --intervals 60Hz --json";
    let tuning = json(&run(faults(), line, 0).0);
    assert!((5..=6).contains(&tuning["recommended"]["delay_ticks"].as_u64().unwrap()), "{}", tuning["check"]);
    assert_eq!(tuning["even_split_delay_ticks"], 3);
}

#[test]
fn a_population_takes_a_class_from_a_file_beside_it_and_writes_its_table_as_json() {
    let folder = tempfile::tempdir().unwrap();
    let (here, beside) = (folder.path(), folder.path().join("profiles"));
    std::fs::create_dir(&beside).unwrap();
    let classes = "duration = '6s'\nwarmup = '1s'\nsettings.interval = '100ms'\n[[population]]\nshare = '80%'\n\
                   [[population]]\nname = 'far'\nshare = '20%'\nfrom = 'far.toml'";
    std::fs::write(beside.join("all.toml"), classes).unwrap();
    let missing = run(here, "tune profiles/all.toml", 2).1;
    assert!(
        missing.contains("line 9: population.far.from") && missing.contains("far.toml: cannot read it"),
        "{missing}"
    );
    std::fs::write(beside.join("far.toml"), classes).unwrap();
    assert!(run(here, "sim profiles/all.toml", 2).1.contains("cannot refer to other files"));

    std::fs::write(beside.join("far.toml"), "link.delay = '290ms'").unwrap();
    let text = run(here, "tune profiles/all.toml --intervals 100ms --out table.json --html page.html", 0).0;
    assert!(
        text.contains("command delay of 3 ticks") && text.contains("96.0% of matches are smooth"),
        "{text}"
    );
    let table = json(&std::fs::read_to_string(here.join("table.json")).unwrap());
    let last = &table["by_round_trip"][2];
    assert_eq!(
        (last["up_to_ms"].as_f64(), last["settings"]["delay_ticks"].as_u64()),
        (Some(1_160.0), Some(6))
    );
    assert!(std::fs::read_to_string(here.join("page.html")).unwrap().contains("The population"));
    let soak =
        json(&run(here, "sim profiles/all.toml --matches 300 --set settings.delay_ticks=3 --json", 0).0);
    assert!((0.92..0.99).contains(&soak["smooth_share"].as_f64().unwrap()), "{soak}");
}

#[test]
fn a_small_mtu_and_a_full_queue_each_get_their_own_cure() {
    let busy =
        "--set link.delay=50ms --set peer.guest.command_bytes=200 --set peer.guest.commands_per_second=50";
    for (fault, cure) in [
        (format!("{busy} --set link.mtu=576"), "datagram_bytes"),
        ("--set link.rate=2kbit/s --set link.queue=2s --set link.delay=20ms".into(), "a higher rate"),
    ] {
        let (text, _) =
            run(&std::env::temp_dir(), &format!("tune pair --duration 6s --intervals 60Hz {fault}"), 1);
        assert!(text.contains(cure), "{text}");
    }
}
