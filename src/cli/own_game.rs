//! `merge` and `self-test`.

use super::console::Console;
use super::{Outcome, Result, files};
use crate::plugin::Games;
use crate::units::{Tick, text::printable};
use serde_json::json;
use std::path::{Path, PathBuf};

/// Prints the summary of what it has written.
pub fn merge(captures: &[PathBuf], out: &Path, console: &mut Console) -> Result<Outcome> {
    let warnings = crate::merge::merge(captures, files::output(out, captures.iter().map(PathBuf::as_path))?)?;
    console.warn(&warnings);
    if out.is_file() { files::report(out, None, console) } else { Ok(Outcome::Well) }
}

pub fn self_test(games: &Games, seed: u64, ticks: Tick, console: &mut Console) -> Result<Outcome> {
    let plugin = games.usual.as_ref().filter(|_| games.own_builds.is_empty());
    let plugin = plugin.ok_or("it tests one build of your game; give one --game LIBRARY, or use `sim` to set two against each other")?;
    let difference = plugin.first_difference(seed, ticks).map_err(|problem| printable(&problem))?;
    let passed = || {
        printable(&format!(
            "The game {} gave the same states for {ticks} ticks: twice, and again from snapshots.",
            plugin.id()
        ))
    };
    if console.json {
        console.print_json(&json!({ "game": plugin.id(), "ticks": ticks, "deterministic": difference.is_none(), "difference": difference }))?;
    } else {
        console.print(&difference.as_ref().map_or_else(passed, ToString::to_string))?;
    }
    Ok(if difference.is_some() { Outcome::Finding } else { Outcome::Well })
}
