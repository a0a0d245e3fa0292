//! `probe`.

use super::console::Console;
use super::{Outcome, Result};
use crate::units::Interval;
use crate::{platform, report};

pub fn run(intervals: &[Interval], console: &mut Console) -> Result<Outcome> {
    console.note("Timing this device for a few seconds...");
    let usual = platform::usual_intervals();
    let probe = platform::probe(if intervals.is_empty() { &usual } else { intervals }, &Default::default());
    console.print(&if console.json {
        serde_json::to_string_pretty(&probe)?
    } else {
        report::probe::text(&probe)
    })?;
    Ok(Outcome::Well)
}
