//! Links a game in, for phones, which load no libraries. docs/your-game.md says how.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(linked_game)");
    println!("cargo::rerun-if-env-changed=STEPGAUGE_GAME");
    println!("cargo::rerun-if-env-changed=STEPGAUGE_GAME_NEEDS");
    // Without the program there is nothing to link it into, as in the game's own build.
    let named = env::var_os("STEPGAUGE_GAME")
        .filter(|path| !path.is_empty() && env::var_os("CARGO_FEATURE_CLI").is_some());
    let Some(path) = named.map(PathBuf::from) else { return };
    let Some((folder, name)) =
        path.parent().zip(path.file_name()).filter(|_| path.is_absolute() && path.is_file())
    else {
        return println!(
            "cargo::error=STEPGAUGE_GAME is {}; give the whole path of a static library",
            path.display()
        );
    };
    println!("cargo::rerun-if-changed={}", path.display());
    println!("cargo::rustc-cfg=linked_game");
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static:+verbatim={}", name.display());
    for library in
        env::var("STEPGAUGE_GAME_NEEDS").unwrap_or_default().split([',', ' ']).filter(|name| !name.is_empty())
    {
        println!("cargo::rustc-link-lib={library}");
    }
}
