//! The names that scripts and games rely on, against `tests/fixtures/promises.txt`.

use super::*;
use std::collections::BTreeSet;
use std::io::Write;

const SNAPSHOT: &str = "tests/fixtures/promises.txt";
/// Objects whose keys are peers, fields and the like.
const OPEN: [&str; 9] = [
    "values",
    "ticks",
    "random_draws",
    "record_differs_at",
    "hitch_causes",
    "hitch_ms",
    "wrong_calls",
    "changed_links",
    "tolerance",
];

fn help(command: &str) -> String {
    run(&std::env::temp_dir(), &format!("{command} --help"), 0).0
}

fn commands() -> Vec<String> {
    let top = help("");
    let lines = top.lines().take_while(|line| *line != "Options:").filter(|line| line.starts_with("  "));
    lines.filter_map(|line| line.split_whitespace().next()).map(String::from).collect()
}

fn flags(names: &mut BTreeSet<String>) {
    for command in commands() {
        names.insert(format!("command {command}"));
        let help = help(&command);
        let flags = help
            .lines()
            .filter(|line| line.starts_with("      --"))
            .map(|line| line.split_whitespace().next().unwrap());
        names.extend(flags.map(|flag| format!("flag {command} {flag}")));
    }
}

fn keys(path: &str, value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| keys(&format!("{path}[]"), item, names)),
        Value::Object(_) if OPEN.iter().any(|open| path.ends_with(&format!(".{open}"))) => {}
        Value::Object(object) => {
            for (key, value) in object {
                names.insert(format!("{path}.{key}"));
                // A summary's keys stand once, under sim.
                if !["predicted", "summary"].contains(&key.as_str()) && !path.ends_with("segments[]") {
                    keys(&format!("{path}.{key}"), value, names);
                }
            }
        }
        _ => {}
    }
}

fn json_keys(folder: &Path, names: &mut BTreeSet<String>) {
    fs::write(folder.join("a.csv"), "tick,x\n0,1\n1,2\n").unwrap();
    fs::write(folder.join("b.csv"), "tick,x\n0,1\n1,3\n").unwrap();
    fs::write(folder.join("frames.csv"), "Application,ProcessID,MsBetweenPresents\ng,1,16\n").unwrap();
    fs::copy("tests/fixtures/faults/resending-game.jsonl.gz", folder.join("resending-game.jsonl.gz"))
        .unwrap();
    for (line, status) in [
        ("sim extra-draw --duration 5s --out bad.jsonl", 1),
        ("sim classic-jam", 1),
        ("sim wifi --duration 5s --out good.jsonl --require smooth", 0),
        ("sim extra-draw --duration 5s --matches 2 --out-dir kept", 1),
        ("profile good.jsonl", 0),
        ("compare good.jsonl bad.jsonl", 0),
        ("compare good.jsonl good.jsonl", 0),
        ("tune pair --intervals 30Hz --duration 20s", 0),
        ("tune wechat --intervals 30Hz --duration 10s --transports udp", 0),
        ("tune rollback --intervals 30Hz --duration 10s --protocols rollback", 0),
        ("tune mixed-players --intervals 10Hz --duration 8s --set budget.smooth_matches=50%", 0),
        ("sim mixed-players --duration 3s --matches 2", 0),
        ("sim mixed-players --duration 3s --set settings.protocol=rollback", 0),
        ("tune resending-game.jsonl.gz --intervals 30Hz", 2),
        ("sim mobile --duration 10s --set settings.delay_ticks=2 --out rough.jsonl", 0),
        ("explain rough.jsonl", 0),
        ("report rough.jsonl --from 1s", 0),
        ("bug-report bad.jsonl --out bad.zip", 0),
        ("replay bad.jsonl", 1),
        ("shrink bad.jsonl", 0),
        ("diff a.csv b.csv", 1),
        ("import frames.csv", 0),
        ("probe --intervals 60Hz", 0),
    ] {
        let command = if line.contains("--matches") { "soak" } else { line.split(' ').next().unwrap() };
        keys(&format!("json {command} "), &json(&run(folder, &format!("{line} --json"), status).0), names);
    }
}

/// An unknown key or value is answered with the known ones.
fn profile_keys(folder: &Path, names: &mut BTreeSet<String>) {
    let tables = [
        "",
        "[settings]",
        "[link]",
        "[link.trace]",
        "[budget]",
        "[observed]",
        "[[observed.link]]",
        "[[observed.device]]",
        "[[event]]",
        "[[fault]]",
        "[[peer]]",
        "[[population]]",
    ];
    let values = [
        "settings.protocol",
        "settings.drift_control",
        "settings.telemetry",
        "link.preset",
        "[[event]]kind",
        "[[fault]]kind",
        "[[peer]]pacer",
    ];
    let by_key = tables.map(|table| (format!("{table} key"), format!("{table}\nzz = 1")));
    let by_value = values.map(|key| (format!("{key} ="), format!("{} = 'zz'", key.replace("]]", "]]\n"))));
    for (place, text) in by_key.into_iter().chain(by_value) {
        fs::write(folder.join("p.toml"), format!("{text}\n{}", "[[peer]]\n".repeat(2))).unwrap();
        let error = run(folder, "sim p.toml", 2).1;
        let choices = error.split_once("The choices are ").expect(&error).1.trim();
        names.extend(choices.split(", ").map(|choice| format!("profile {} {choice}", place.trim())));
    }
}

/// Each function, constant and field of the header, the fields with their place.
fn declarations(names: &mut BTreeSet<String>) {
    let header = fs::read_to_string("include/stepgauge.h").unwrap();
    let code: String =
        header.split("/*").map(|part| part.split_once("*/").map_or(part, |parts| parts.1)).collect();
    let code = code.lines().map(|line| line.split("//").next().unwrap().trim());
    let code: Vec<_> = code
        .filter(|line| {
            !line.contains("VERSION")
                && !line.contains("extern")
                && (!line.starts_with('#') || line.starts_with("#define"))
        })
        .collect();
    let text = code
        .iter()
        .map(|line| format!("{line}{}", if line.starts_with('#') { ";" } else { " " }))
        .collect::<String>();
    let mut inside = None;
    for part in
        text.split_inclusive([';', '{']).map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "))
    {
        if part.ends_with('{') {
            inside = Some((part.split(' ').rev().nth(1).unwrap().to_owned(), 0));
        } else if let Some((body, _)) = part.split_once('}') {
            names.extend(
                body.split(',')
                    .map(str::trim)
                    .filter(|each| !each.is_empty())
                    .map(|each| format!("c {each}")),
            );
            inside = None;
        } else if let Some((name, place)) = &mut inside {
            *place += 1;
            names.insert(format!("c {name} {place}: {part}"));
        } else if !part.is_empty() {
            names.insert(format!("c {part}"));
        }
    }
}

#[test]
fn every_promised_name_is_still_there_and_every_new_one_is_on_the_list() {
    let (folder, mut names) = (tempfile::tempdir().unwrap(), BTreeSet::new());
    flags(&mut names);
    json_keys(folder.path(), &mut names);
    profile_keys(folder.path(), &mut names);
    declarations(&mut names);
    let promised: BTreeSet<_> = fs::read_to_string(SNAPSHOT).unwrap().lines().map(String::from).collect();
    let (gone, new): (Vec<_>, Vec<_>) =
        (promised.difference(&names).collect(), names.difference(&promised).collect());
    assert!(gone.is_empty(), "these are promised in DEVELOPERS.md, and are gone: {gone:#?}");
    if std::env::var_os("STEPGAUGE_PROMISE").is_some() {
        let mut file = fs::File::options().append(true).open(SNAPSHOT).unwrap();
        return new.iter().for_each(|name| writeln!(file, "{name}").unwrap());
    }
    assert!(new.is_empty(), "to promise these, run this test with STEPGAUGE_PROMISE=1: {new:#?}");
}

#[test]
fn every_command_has_an_example_and_completes_in_every_shell() {
    let commands = commands();
    assert!(commands.len() > 15 && help("").contains("Examples:"));
    commands
        .iter()
        .for_each(|name| assert!(help(name).contains(&format!("Example: stepgauge {name} ")), "{name}"));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = run(&std::env::temp_dir(), &format!("completions {shell}"), 0).0;
        assert!(
            script.contains("fail-on-regression") && commands.iter().all(|name| script.contains(name)),
            "{shell}"
        );
    }
}
