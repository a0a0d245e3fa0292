//! The flags of the commands that read other programs' logs: `diff` and `import`.

use super::values::bounded_text;
use crate::model::settings::Named;
use crate::tools::import::state_log::Repeats;
use crate::tools::import::{Holds, TimeUnit};
use clap::Args;
use regex_lite::Regex;
use std::path::PathBuf;

/// Parses one of the names of `T`.
fn choice<T: Named>(text: &str) -> Result<T, String> {
    let names: Vec<_> = T::ALL.iter().map(|value| value.name()).collect();
    T::from_name(&text.trim().to_lowercase()).ok_or(format!("give one of {}", names.join(", ")))
}

/// Parses the pattern of a line, which needs a group for the tick.
fn pattern(text: &str) -> Result<Regex, String> {
    let example = r"'sync (?<tick>\d+) (?<hash>\w+)'";
    match Regex::new(text) {
        Ok(pattern) if pattern.captures_len() > 1 => Ok(pattern),
        Ok(_) => Err(format!("it has no group for the tick; write it like {example}")),
        Err(error) => Err(format!("{error}; write it like {example}")),
    }
}

#[derive(Args)]
pub struct DiffArgs {
    /// A game's log of its state: lines of text, a dump, CSV or JSON. Or a capture
    pub a: PathBuf,
    /// The logs to compare with A; leave them out to compare the peers of one capture
    #[arg(value_name = "B")]
    pub others: Vec<PathBuf>,
    /// The column, key or word that gives the tick [default: tick, frame, turn, step or a name like frameId]
    #[arg(long, value_name = "NAME", value_parser = bounded_text::<200>)]
    pub tick: Option<String>,
    /// What a line of state looks like. The group called tick, or else the first, is the tick, and the others are fields
    #[arg(long, value_name = "REGEX", value_parser = pattern, conflicts_with = "tick")]
    pub pattern: Option<Regex>,
    /// Read the ticks in text as hexadecimal, even if they have no letters
    #[arg(long)]
    pub hex_ticks: bool,
    /// Which rows count when a tick repeats one: the last, as after a rollback, or all, as for entities
    #[arg(long, value_name = "last|all", value_parser = choice::<Repeats>)]
    pub repeats: Option<Repeats>,
    /// Ignore this field and any nested in it, such as a time stamp; repeatable
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub ignore: Vec<String>,
}

#[derive(Args)]
pub struct ImportArgs {
    pub file: PathBuf,
    /// Also write it as a timing profile, for `compare` and `sim`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Which series to read: a process's name or id, ID:SWAPCHAIN, a CapFrameX run's number, an Android window or a
    /// pinged host [default: the longest]
    #[arg(long, alias = "process", value_name = "WHICH")]
    pub stream: Option<String>,
    /// Read this column of any table, by its name or its number from 1
    #[arg(long, value_name = "NAME", value_parser = bounded_text::<200>)]
    pub column: Option<String>,
    /// The column's unit: ns, us, ms, s or fps [default: from its name or values]
    #[arg(long, requires = "column", value_parser = choice::<TimeUnit>)]
    pub unit: Option<TimeUnit>,
    /// What the column holds: frames' intervals, frames' times, or round-trips [default: from its name or values]
    #[arg(long, value_name = "WHAT", requires = "column", value_parser = choice::<Holds>)]
    pub holds: Option<Holds>,
    /// The peer name to give the log's figures, since `compare` matches peers by name [default: a]
    #[arg(long = "as", value_name = "NAME", value_parser = bounded_text::<64>)]
    pub name: Option<String>,
}
