//! Tests of `diff` on the kinds of log that games write.

use super::*;
use crate::model::units::Tick;
use crate::tools::import::state_log::{ReadOptions, Repeats, StateLog};

fn diffed_with(logs: &[&[u8]], options: &ReadOptions, ignored: &[String]) -> Result<Diff, String> {
    let open =
        |(label, bytes): (&str, &&[u8])| StateLog::open(label, std::io::Cursor::new(bytes.to_vec()), options);
    let logs = ["a", "b", "c", "d"].into_iter().zip(logs).map(open).collect::<Result<_, _>>();
    diff(logs.map_err(|error| error.to_string())?, ignored).map_err(|error| error.to_string())
}

/// Diffs two logs without their field `time`.
fn diffed(a: impl AsRef<[u8]>, b: impl AsRef<[u8]>) -> Result<Diff, String> {
    diffed_with(&[a.as_ref(), b.as_ref()], &ReadOptions::default(), &["time".into()])
}

/// Diffs two logs, and returns the tick of their desync, whether that is certainly the first tick that differs, and the
/// names of the fields that differ.
#[track_caller]
fn difference(a: impl AsRef<[u8]>, b: impl AsRef<[u8]>) -> Option<(Tick, bool, String)> {
    diffed(a, b).unwrap().desync.map(|desync| (desync.tick, desync.exact, desync.fields.join(" ")))
}

/// Diffs two logs with nothing ignored, and returns a verdict such as "7: hp, x" or "same on 3".
#[track_caller]
fn verdict_with(a: &str, b: &str, options: &ReadOptions) -> String {
    let found = diffed_with(&[a.as_bytes(), b.as_bytes()], options, &[]).unwrap();
    match found.desync {
        Some(desync) => format!("{}: {}", desync.tick, desync.fields.join(", ")),
        None => format!("same on {}", found.ticks_compared),
    }
}

#[track_caller]
fn verdict(a: &str, b: &str) -> String {
    verdict_with(a, b, &ReadOptions::default())
}

#[track_caller]
fn warnings(a: &str, b: &str) -> String {
    diffed_with(&[a.as_bytes(), b.as_bytes()], &ReadOptions::default(), &[]).unwrap().warnings.join("\n")
}

/// Writes ticks 1 to 9 with `line`, in which TICK, CLOCK and VALUE stand for the tick, a number that differs between
/// machines, and a value that is wrong from tick `bad` on.
fn written(line: &str, machine: u32, bad: u32) -> String {
    let line_of = |tick: u32| {
        line.replace("TICK", &tick.to_string())
            .replace("CLOCK", &(10 + machine * 20 + tick).to_string())
            .replace("VALUE", &(500 + tick + u32::from(tick >= bad)).to_string())
    };
    (1..10).map(|tick| line_of(tick) + "\n").collect()
}

#[test]
fn lines_of_state_are_found_however_the_game_prints_them() {
    for (line, field) in [
        ("tick=TICK hp=VALUE x=1.5", "hp"),
        ("[12:00:CLOCK.250] INFO sim: turn TICK, hp: VALUE, pos: (1.0, 2.0)", "hp"),
        ("05-06 10:00:CLOCK.123  CLOCK  CLOCK I Unity   : frameId=TICK hash=0xVALUE", "hash"),
        ("[2031.05.06-10.00.CLOCK:123][CLOCK]LogSync: Display: Frame #TICK checksum VALUE", "checksum"),
        ("time=CLOCK level=info hash=aVALUE step=TICK name=\"a b=1\" [12:00:CLOCK]", "hash"),
        ("\x1b[32mINFO\x1b[0m State { tick: TICK, gold: 7, hp: VALUE }", "hp"),
        ("tick = TICK | pos = (1, VALUE) | ts = CLOCK | fps = CLOCK", "pos"),
        ("peer=pCLOCK frame TICK: abVALUE", "hash"),
        ("frame TICK x 1.5 y VALUE", "y"),
        ("Checksum aVALUE at frame TICK units=5", "Checksum"),
        ("tick TICK state Idle_VALUE hp=5", "words"),
        ("[Tick TICK] Player1 (10, VALUE) hp=5", "words"),
        ("turn TICK 200\nend\nhash-quick 00VALUE", "hash-quick line"),
        ("  CLOCK.017 Info Handler.cpp:45: UpdateTick (TICK) crc(VALUE)", "crc"),
        ("TICK:aVALUE", "hash"),
        ("12:00:CLOCK [sync] TICK:aVALUE", "hash"),
        ("TICK,7,VALUE", "value 2"),
        ("CLOCK.5 INFO {\"sim_tick\":TICK,\"unit\":{\"hp\":VALUE},\"at\":\"10:00:CLOCK\"}", "unit.hp"),
        ("frame TICK {\"hp\":VALUE}", "hp"),
        ("tick=TICK x=1\ntick=TICK hp=VALUE\nUnityEngine.Debug:Log(Object)", "hp"),
        ("frame TICK took CLOCK ms\nframe TICK hash=VALUE\nPlayer CLOCK pressed: up", "hash"),
        (
            "frame: TICK, seed: 4\n\tunitID: 9 (name: tank)\n\t\tframe: 3\n\t\thp: VALUE\nsaved CLOCK",
            "unitID 9.hp",
        ),
        (
            "05-06 10:00:CLOCK.123 I/Unity   ( CLOCK): Tick TICK\n05-06 10:00:CLOCK.124 I/Unity   ( CLOCK):   hp: VALUE",
            "hp",
        ),
        ("=== Turn TICK ===\ngold = 7\n4 tank hp=VALUE x=2", "4 tank.hp"),
        ("10:00:CLOCK State at tick TICK\n10:00:CLOCK Units:\n10:00:CLOCK   7 jeep (VALUE)", "Units.7 jeep"),
        (
            "{\n \"header\": {\"frame\": TICK},\n \"units\": [\n  {\"frame\": 3, \"hp\": VALUE}\n ]\n}",
            "units[0].hp",
        ),
    ] {
        let good = format!("Loading step 1 of 3\n{}Bye\n", written(line, 0, 99));
        let good = if line == "TICK,7,VALUE" { written(line, 0, 99) } else { good };
        assert_eq!(verdict(&good, &written(line, 1, 99)), "same on 9", "{line}");
        assert_eq!(verdict(&good, &written(line, 1, 6)), format!("6: {field}"), "{line}");
    }
}

#[test]
fn a_table_may_be_aligned_and_json_may_be_one_list() {
    let aligned = |bad| format!("turn   hp\n{}", written("  TICK   VALUE", 0, bad));
    let items =
        |bad| written("{\"step\":TICK,\"hp\":VALUE},", 0, bad).trim_end_matches([',', '\n']).to_owned();
    let forms: [&dyn Fn(u32) -> String; 4] = [
        &aligned,
        &|bad| format!("[\n{}\n]", items(bad)),
        &|bad| format!("[{}]", items(bad).replace('\n', "")),
        &|bad| format!("{{\"map\":\"m\",\"frames\":[{}]}}", items(bad).replace('\n', "")),
    ];
    for form in forms {
        assert_eq!(
            [verdict(&aligned(99), &form(99)), verdict(&aligned(99), &form(4))],
            ["same on 9", "4: hp"]
        );
    }
}

#[test]
fn a_whole_state_compares_without_a_tick_and_with_its_tick_anywhere() {
    let yaml = "rng: 7\nentities:\n- id: 1\n  Health:\n    hp: 5\n- id: 2\n  Health:\n    hp: 6\n";
    assert_eq!(verdict(yaml, yaml), "same on 1");
    assert_eq!(verdict(yaml, &yaml.replace('6', "8")), "0: entities.id 2.Health.hp");
    let late_tick = format!("{yaml}tick: 40\n");
    assert_eq!(verdict(&late_tick, &late_tick.replace("rng: 7", "rng: 8")), "40: rng");
    for json in ["{\"dice\":1,\"gold\":2}", "{\n \"dice\": 1,\n \"gold\": 2\n}"] {
        let found = diffed(json, json.replace('2', "3")).unwrap();
        assert_eq!((found.has_ticks, found.desync.unwrap().fields), (false, vec!["gold".to_owned()]));
    }
    assert_eq!(verdict("[\n{\"hp\":1},\n{\"hp\":2}\n]", "[\n{\"hp\":1},\n{\"hp\":3}\n]"), "0: [1].hp");
}

#[test]
fn a_tick_that_is_logged_again_replaces_its_guess_and_hides_no_desync() {
    let log = |lines: &str| {
        lines.split(' ').map(|line| format!("tick={}\n", line.replace(':', " hash="))).collect::<String>()
    };
    let sure = log("1:a 2:b 3:c 4:d 5:e");
    for (guessing, expected) in [
        ("1:a 2:0 3:0 2:b 3:c 4:d 5:e", "same on 5"),
        ("1:a 2:0 2:b 3:0 3:1 3:c 4:d 5:e", "same on 5"),
        ("1:a 2:0 3:0 4:0 2:b", "same on 2"),
        ("1:a 3:c 2:b 4:d 5:e", "same on 5"),
        ("1:a 2:b 3:c 2:b 3:0 4:d 5:e", "3: hash"),
        ("1:a 2:b 2:0 3:c", "2: hash"),
    ] {
        assert_eq!(verdict(&sure, &log(guessing)), expected, "{guessing}");
    }
    assert_eq!(verdict(&log("1:a 2:0 2:b 3:c"), &log("1:a 2:1 2:b 3:c")), "same on 3");
    let all = ReadOptions { repeats: Some(Repeats::All), ..ReadOptions::default() };
    assert_eq!(verdict_with(&sure, &log("1:a 2:0 2:b"), &all), "2: hash, hash #2");
    assert!(
        warnings(&sure, &log("1:a 2:0 3:0 2:b 3:c 4:d 5:0")).contains("a guess which was never corrected")
    );
    assert!(!warnings(&sure, &log("1:a 2:b 3:c 4:d 5:0")).contains("guess"));
}

#[test]
fn rows_of_entities_are_not_taken_for_guesses() {
    let unnamed = "tick,x\n1,1\n1,2\n2,3\n2,4\n3,5\n3,6\n";
    assert_eq!(verdict(unnamed, &unnamed.replace("2,3", "2,9")), "2: x");
    assert_eq!(verdict(unnamed, &unnamed.replace("2,3\n", "")), "2: x, x (row 2)");
    let by_unit = "tick,id,x\n1,1,1\n2,1,2\n1,2,3\n2,2,4\n";
    assert_eq!(verdict(by_unit, &by_unit.replace("2,1,2", "2,1,9")), "2: x");
    let rolled_back = "tick,id,x\n1,1,1\n1,2,3\n2,1,0\n2,2,0\n2,1,2\n2,2,4\n";
    assert_eq!(verdict(by_unit, rolled_back), "same on 2");
}

#[test]
fn a_second_match_or_too_deep_a_rollback_is_an_error() {
    let rows = |ticks: std::ops::Range<u32>| ticks.map(|tick| format!("{tick},1\n")).collect::<String>();
    let whole = format!("tick,x\n{}", rows(0..3_000));
    let twice = format!("tick,x\n{}{}", rows(0..500), rows(0..500));
    assert!(
        diffed(&whole, &twice)
            .unwrap_err()
            .contains("line 502: tick 0 comes after tick 499, so another match")
    );
    assert_eq!(verdict(&whole, &twice.replacen("\n7,1", "\n7,2", 1)), "7: x");
    let back = |to: u32| format!("tick,x\n{}{}", rows(0..2_000).replace("1500,1", "1500,9"), rows(to..3_000));
    assert_eq!(verdict(&whole, &back(1_000)), "same on 3000");
    assert!(diffed(&whole, back(900)).unwrap_err().contains("at most 1,000 ticks"));
}

#[test]
fn occasional_lines_decide_only_where_both_logs_have_them_and_no_hash_does() {
    let with =
        |line: &str, extra: &str| written(line, 0, 99).replace("tick=5 ", &format!("{extra}\ntick=5 "));
    let (hashed, plain) = ("tick=TICK hash=VALUE", "tick=TICK x=VALUE");
    assert_eq!(verdict(&with(plain, "resend tick=2 n=1"), &with(plain, "want tick=900 n=1")), "same on 9");
    assert_eq!(verdict(&with(plain, "tick=5 gold=1"), &with(plain, "tick=5 gold=2")), "5: gold");
    let (ours, theirs) = (with(hashed, "tick=5 mem=1"), with(hashed, "tick=5 mem=2"));
    assert_eq!(verdict(&ours, &theirs), "same on 9");
    assert!(warnings(&ours, &theirs).contains("first on tick 5 in mem"));
}

#[test]
fn spelling_is_no_desync_and_a_line_that_one_log_lacks_is_a_warning() {
    let lines = |fifth: &str| {
        (1..9).map(|n| format!("tick {n} {}\n", if n == 5 { fifth } else { "x=1" })).collect::<String>()
    };
    assert_eq!(verdict(&lines("x=(0.50, -1.5)"), &lines("x=(0,50, -1,5)")), "same on 8");
    assert_eq!(verdict(&lines("x=(0.50, -1.5)"), &lines("x=(0,50, -1,6)")), "5: x");
    assert_eq!(verdict(&lines("x=1,5"), &lines("x=1,50")), "5: x");
    assert_eq!(verdict(&lines("x=1"), &lines("(resimulated) x=1")), "same on 8");
    assert!(warnings(&lines("x=1"), &lines("x=1\ntick 5 killed=7")).contains("killed on tick 5 in b"));
}

#[test]
fn a_time_that_may_be_the_games_is_compared_and_the_flag_is_shown() {
    let (ours, theirs) = ("tick,time,x\n1,5,1\n2,6,1\n", "tick,time,x\n1,7,1\n2,8,1\n");
    assert_eq!(verdict(ours, theirs), "1: time");
    assert!(warnings(ours, theirs).contains("give --ignore time"));
    assert_eq!(
        verdict("tick=1 x=1 time=5\ntick=2 x=1 time=6\n", "tick=1 x=1 time=5\ntick=2 x=1 time=7\n"),
        "2: time"
    );
}

#[test]
fn a_last_line_that_is_cut_short_is_no_desync() {
    let whole = written("tick=TICK hash=VALUE", 0, 99);
    assert_eq!(verdict(&whole, &whole[..whole.len() - 2]), "same on 8");
    assert_eq!(verdict(&whole, whole.replace("509", "519").trim_end()), "9: hash");
}

#[test]
fn flags_name_the_tick_or_the_shape_of_a_line() {
    let (ours, theirs) =
        ("sync: 000f; 11; 22\nsync: 0010; 33; 44\n", "sync: 000f; 11; 22\nsync: 0010; 33; 45\n");
    assert!(diffed(ours, theirs).unwrap_err().contains("give --tick sync"));
    let named = ReadOptions { tick: Some("sync".into()), ..ReadOptions::default() };
    assert_eq!(verdict_with(ours, theirs, &named), "16: value 2");
    let pattern = regex_lite::Regex::new(r"(?<tick>\w+); (?<a>\w+); (?<b>\w+)").ok();
    assert_eq!(verdict_with(ours, theirs, &ReadOptions { pattern, ..ReadOptions::default() }), "16: b");
    let hex = ReadOptions { has_hex_ticks: true, ..named };
    assert_eq!(verdict_with(&ours[19..], &theirs[19..], &hex), "16: value 2");
}

#[test]
fn a_point_between_thousands_is_read_as_the_table_shows_or_is_called_ambiguous() {
    let plain = "tick,gold,x\n1,13000,2\n";
    assert_eq!(verdict(&plain.replace(",2", ",2.5"), "tick;gold;x\n1;13.000;2,5\n"), "same on 1");
    assert_eq!(verdict(&plain.replace(",2", ",2.5"), "tick;gold;x\n1;13,000;2,5\n"), "1: gold");
    assert_eq!(verdict(plain, "tick,gold,x\n1,13.000,2\n"), "1: gold");
    assert!(diffed(plain, "tick;gold;x\n1;13.000;2\n").unwrap_err().contains("ambiguous"));
}

#[test]
fn of_several_logs_the_odd_one_out_is_named_unless_there_is_no_majority() {
    let compare = |logs: &[&String]| {
        diffed_with(&Vec::from_iter(logs.iter().map(|log| log.as_bytes())), &ReadOptions::default(), &[])
    };
    let [good, bad] = [99, 4].map(|bad| written("tick=TICK hp=VALUE", 0, bad));
    let found = compare(&[&bad, &good, &good]).unwrap();
    let desync = found.desync.unwrap();
    assert_eq!((found.odd_ones_out, desync.tick, desync.exact), (vec!["a".to_owned()], Tick(4), true));
    assert_eq!(Vec::from_iter(desync.values["hp"].values()), ["505", "504", "504"]);
    let tie = compare(&[&good, &bad, &good, &bad]).unwrap();
    assert!(tie.odd_ones_out.is_empty() && tie.groups == [["a", "c"], ["b", "d"]], "{tie:?}");
    let short = "tick=1 hp=501\n".to_owned();
    assert_eq!(compare(&[&short, &good, &bad]).unwrap().desync.unwrap().tick, Tick(4));
    assert!(compare(&[&good, &good, &short]).unwrap().warnings[0].contains("c ends at tick 1"));
    assert!(compare(&[&good, &good, &"tick=70 hp=1\n".into()]).unwrap_err().contains("c begins at tick 70"));
}

#[test]
fn logs_are_matched_by_tick_and_name_however_they_were_saved() {
    let log = "tick,x,hash,time\n999,0.5,18446744073709551615,1\n1000,1.5,9007199254740993,2\n1001,2.5,7,3\n";
    let spreadsheet = "\u{feff}Run 7;;\r\n\r\nHash;Frame;X\r\n\"9007199254740993\";1.000;1,50\r\n7;1.001;2,5\r\n8;1.002;3\r\n;;\r\n";
    let utf16: Vec<_> = spreadsheet.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let json = "{\"TICK\":1000,\"x\":1.5,\"hash\":9007199254740993,\"more\":1}\n{\"tick\":1001,\"hash\":\"7\",\"x\":25e-1}\n{\"tick\":10";
    for other in [spreadsheet.as_bytes(), &utf16, json.as_bytes()] {
        let same = diffed(log, other).unwrap();
        assert!(
            same.desync.is_none()
                && (same.ticks_compared, same.first_tick, same.last_tick) == (2, Tick(1000), Tick(1001)),
            "{same:?}"
        );
    }
    assert_eq!(difference(log, json.replace("993", "992")), Some((Tick(1000), false, "hash".into())));
    assert_eq!(
        difference(log, log.replace("2.5", "2.5000000000000004").replace(",2\n", ",9\n")),
        Some((Tick(1001), true, "x".into()))
    );
}

#[test]
fn nested_fields_entities_and_missing_values_are_named() {
    let state = |units: &str| {
        format!(
            "{{\"frame\":0,\"gold\":1,\"units\":[]}}\n{{\"frame\":1,\"time\":{{\"ms\":{}}},\"units\":[{units}]}}\n",
            units.len()
        )
    };
    assert_eq!(
        difference(state("{\"x\":1},{\"x\":NaN}"), state("{\"x\":1},{\"x\":2}")),
        Some((Tick(1), true, "units[1].x".into()))
    );
    assert_eq!(difference(state(""), state("{\"x\":1}")), Some((Tick(1), true, "units[0].x".into())));
    let rows = "tick,id,note\n0,1,\"two\nlines\"\n0,2,5\" disk\n1,1,a\n1,2,b\n";
    assert_eq!(difference(rows, rows.replace("2,b", "2,c")), Some((Tick(1), true, "note (row 2)".into())));
}

#[test]
fn logs_that_cannot_be_compared_are_an_error_and_not_a_match() {
    for (other, expected) in [
        ("tick,x\n5,1\n6,1\n", "no tick in common: a has ticks 1 to 2, and b begins at tick 5"),
        ("tick,x\n", "b has no rows"),
        ("tick,y\n1,1\n", "no field in common"),
        ("t,x\n1,1\n", "if t is the tick, give --tick t"),
        ("", "b: it is empty"),
        ("tick,x\n1.5,1\n", "b, line 2: \"1.5\" is no tick"),
        ("tick,x\n1,1,5\n", "b, line 2: it has more cells"),
        ("{\"tick\":1,\"x\":1}\n{\"x\":}\n", "b, line 2: expected value"),
        ("{\"n\":1,\"x\":1}\n{\"n\":2,\"x\":1}\n", "if n is the tick, give --tick n"),
        ("{\n \"x\": 1\n}\n", "a has ticks and b has none"),
        ("Loading step 1 of 3\nConnected.\nPlaying\nA shot\nBye\n", "--pattern"),
    ] {
        let error = diffed("tick,x\n1,1\n2,1\n", other).unwrap_err();
        assert!(error.contains(expected), "{other}: {error}");
    }
}
