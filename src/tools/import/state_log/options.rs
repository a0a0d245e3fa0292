//! What the user can say about how to read state logs.

use crate::model::settings::named;
use regex_lite::Regex;

named!(
    /// What it means when a log has the same row several times in a row for one tick.
    Repeats {
        /// The tick was logged again after a rollback, so the last row counts.
        Last = "last",
        /// Each row is of another entity or event, so all count.
        All = "all",
    }
);

/// How to read state logs. What is left out is found from the logs.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The name of the column, key or word that gives the tick.
    pub tick: Option<String>,
    /// The pattern of a line of state. Its group called `tick`, or else its first, is the tick.
    pub pattern: Option<Regex>,
    /// Whether the ticks of a text log are hexadecimal.
    pub has_hex_ticks: bool,
    pub repeats: Option<Repeats>,
}
