//! Whether something is shown as good or bad news.

use crate::tools::tune::Verdict;

/// Whether a message, row or mark is neutral, good, a warning or bad. Each front end maps the tones to colours.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// Returns the tone in which a verdict of `tune` is shown.
    pub fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Meets => Self::Good,
            Verdict::Fails => Self::Bad,
            Verdict::Inconclusive => Self::Warning,
        }
    }
}
