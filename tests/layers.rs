//! Holds the code to the layers of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The folders of `src/`, from the base up.
const LAYERS: [&str; 10] =
    ["model", "game", "engine", "formats", "analysis", "platform", "run", "tools", "report", "frontends"];

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().to_owned()
}

/// The Rust files and the folders directly inside `folder`, apart from tests.
fn children(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.is_dir() || path.extension().is_some_and(|extension| extension == "rs"))
        .filter(|path| !name_of(path).ends_with("tests"))
        .collect()
}

/// Every Rust file at or below `path`, apart from tests.
fn files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        children(path).iter().flat_map(|child| files(child)).collect()
    } else {
        vec![path.into()]
    }
}

/// The code at or below `path`, without tests and comments.
fn code(path: &Path) -> String {
    let mut code = String::new();
    for file in files(path) {
        let text = fs::read_to_string(file).unwrap();
        let before_tests = text.split("mod tests {").next().unwrap();
        code.extend(before_tests.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")));
    }
    code
}

/// Every name that follows `root::` in `code`, also inside the braces of a grouped import.
fn children_named(code: &str, root: &str) -> BTreeSet<String> {
    let first_word =
        |text: &str| text.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let mut names = BTreeSet::new();
    for rest in code.split(&format!("{root}::")).skip(1) {
        if !rest.starts_with('{') {
            names.insert(first_word(rest));
            continue;
        }
        let mut depth = 0;
        for (place, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => _ = names.insert(first_word(&rest[place + 1..])),
                _ => {}
            }
        }
    }
    names
}

#[test]
fn grouped_imports_are_seen() {
    let code = "use crate::{cli::{args, files},\n ui, live::Session}; crate::sim::run(); { a, b }";
    assert_eq!(Vec::from_iter(children_named(code, "crate")), ["cli", "live", "sim", "ui"]);
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let in_src: BTreeSet<_> = children(Path::new("src")).iter().map(|path| name_of(path)).collect();
    assert_eq!(in_src, LAYERS.into_iter().chain(["lib", "main"]).map(String::from).collect());
    for (index, layer) in LAYERS.iter().enumerate() {
        let imported = children_named(&code(&Path::new("src").join(layer)), "crate");
        for higher in &LAYERS[index + 1..] {
            assert!(!imported.contains(*higher), "{layer} imports from {higher}");
        }
    }
}

/// Checks the modules inside `folder`, whose path in Rust is `module`, and then those inside each of them.
fn assert_no_circle(folder: &Path, module: &str) {
    let mut imports = BTreeMap::new();
    for child in children(folder).into_iter().filter(|child| name_of(child) != "mod") {
        let mut imported = children_named(&code(&child), module);
        if child.is_dir() {
            assert_no_circle(&child, &format!("{module}::{}", name_of(&child)));
        } else {
            imported.extend(children_named(&code(&child), "super"));
        }
        imported.remove(&name_of(&child));
        imports.insert(name_of(&child), imported);
    }
    // Take away modules that import none of the rest. Any that stay are in a circle, or depend on one.
    while let Some(leaf) =
        imports.keys().find(|name| imports[*name].iter().all(|other| !imports.contains_key(other))).cloned()
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "a circle of imports in {module}, among {:?}", imports.keys());
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for layer in LAYERS {
        assert_no_circle(&Path::new("src").join(layer), &format!("crate::{layer}"));
    }
}

#[test]
fn the_lower_layers_and_the_simulator_touch_no_clock_thread_socket_or_file() {
    for name in ["model", "game", "engine", "formats", "analysis", "run/sim", "run/embedded"] {
        let code = code(&Path::new("src").join(name));
        for forbidden in ["thread", "net", "fs"] {
            assert!(!children_named(&code, "std").contains(forbidden), "{name} uses std::{forbidden}");
        }
        let words: BTreeSet<_> = code.split(|c: char| !c.is_alphanumeric()).collect();
        for forbidden in ["Instant", "SystemTime", "tokio", "HashMap"] {
            assert!(!words.contains(forbidden), "{name} uses {forbidden}");
        }
    }
}

#[test]
fn only_the_protocols_folder_asks_which_protocol_runs() {
    for file in files(Path::new("src")).into_iter().filter(|file| !file.starts_with("src/engine/protocol")) {
        // Choosing a protocol, as a default does, is allowed. Comparing with one or matching on one is not.
        for line in code(&file).lines() {
            let names_one = children_named(line, "Protocol")
                .iter()
                .any(|name| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase));
            let is_a_test = ["==", "!=", "=>", "matches!", "if let"].iter().any(|sign| line.contains(sign));
            assert!(!(names_one && is_a_test), "{}: ask the protocol's description: {line}", file.display());
        }
    }
}
