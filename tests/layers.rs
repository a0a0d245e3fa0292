//! Holds the code to the layers of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const LAYERS: [&[&str]; 7] = [
    &["units", "settings", "event", "game", "random", "packed", "trace"],
    &["lockstep", "pacer", "drift", "link", "demo", "plugin"],
    &["peer"],
    &["profile", "capture", "analysis", "results", "import"],
    &["sim", "engine", "platform", "live", "recorder"],
    &["compare", "tune", "desync", "report", "merge"],
    &["cli", "ui", "mobile", "ffi", "fuzz"],
];

/// A module's code, without its tests.
fn code(path: &Path) -> String {
    if path.file_stem().unwrap().to_str().unwrap().ends_with("tests") {
        String::new()
    } else if path.is_dir() {
        path.read_dir().unwrap().map(|entry| code(&entry.unwrap().path())).collect()
    } else {
        fs::read_to_string(path).unwrap().split("mod tests {").next().unwrap().into()
    }
}

fn modules() -> BTreeMap<String, String> {
    let paths = Path::new("src").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let named = paths.map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), code(&path)));
    named.filter(|(name, _)| name != "lib" && name != "main").collect()
}

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("{module} is in no layer"))
}

#[test]
fn modules_import_from_no_higher_layer_and_form_no_cycle() {
    let modules = modules();
    let uses = |name: &String| -> BTreeSet<_> {
        modules
            .keys()
            .filter(|other| *other != name && modules[name].contains(&format!("crate::{other}")))
            .collect()
    };
    let mut settled = BTreeSet::new();
    while let Some(next) =
        modules.keys().find(|name| !settled.contains(name) && uses(name).is_subset(&settled))
    {
        assert!(uses(next).iter().all(|other| layer(other) <= layer(next)), "{next} uses {:?}", uses(next));
        settled.insert(next);
    }
    assert_eq!(settled, modules.keys().collect());
}

#[test]
fn the_engine_and_the_simulator_touch_no_clock_thread_socket_or_file() {
    for (name, code) in modules()
        .iter()
        .filter(|(name, _)| layer(name) < layer("sim") || ["sim", "engine"].contains(&name.as_str()))
    {
        for forbidden in ["Instant", "SystemTime", "std::thread", "std::net", "std::fs", "tokio", "HashMap"] {
            assert!(!code.contains(forbidden), "{name} uses {forbidden}");
        }
    }
}
