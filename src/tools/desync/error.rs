//! Why a desync tool could not give an answer.

use crate::analysis::FindingKind;
use crate::analysis::timing_profile::NoSuchSegment;
use crate::formats::capture::WrongGame;
use crate::model::event::EventsError;
use crate::model::units::Tick;
use crate::model::units::text::printable;
use crate::tools::import::ImportError;

/// An error of `diff`, `replay` or `shrink`. Its message says what to do. The caller adds the name of the capture.
#[derive(Debug, thiserror::Error)]
pub enum DesyncError {
    /// A state log could not be read.
    #[error(transparent)]
    Log(#[from] ImportError),
    /// The run was recorded with a different game, or version of the game, from the one that is loaded.
    #[error("{}", printable(&.0.to_string()))]
    WrongGame(WrongGame),
    /// The run's events could not be read.
    #[error("{}", printable(&.0.to_string()))]
    UnreadableEvents(EventsError),
    /// The run lacks the segment that was asked for. A segment is the part of a run between two changes of the settings
    /// or the link.
    #[error(transparent)]
    NoSuchSegment(#[from] NoSuchSegment),
    /// Two state logs share no field on the first tick that both have.
    #[error(
        "{} and {} have no field in common at tick {tick}; log the same fields in both",
        printable(&.labels[0]),
        printable(&.labels[1])
    )]
    NoCommonField { labels: [String; 2], tick: Tick },
    /// One state log has ticks, and another is one state without a tick.
    #[error("{} has ticks and {} has none; give logs of the same kind, or name the tick with --tick", printable(.with), printable(.without))]
    NoTick { with: String, without: String },
    /// Two values are the same number or not, depending on whether a point stands between thousands.
    #[error(
        "on tick {tick}, {} is {} in {} and {} in {}. That is ambiguous, since the point may stand between thousands; \
         save the table without thousands separators",
        printable(.name),
        printable(&.values[0]),
        printable(&.labels[0]),
        printable(&.values[1]),
        printable(&.labels[1])
    )]
    AmbiguousNumber { labels: Box<[String; 2]>, tick: Tick, name: String, values: [String; 2] },
    /// Two state logs share no tick. Each string says which ticks one of the logs has.
    #[error("the logs have no tick in common: {}, and {}; give logs of the same match", printable(.0), printable(.1))]
    NoCommonTick(String, String),
    /// The run has no failure to shrink, such as a desync or a deadlock: none of the given kind, or none at all if no
    /// kind was asked for.
    #[error("this run has no {}, so there is nothing to shrink; give one that failed", kind_name(.0))]
    NothingToShrink(Option<FindingKind>),
    /// No simulation of the run reproduced a failure of the given kind.
    #[error(
        "its {0} does not recur in `sim`, so it cannot be shrunk; `stepgauge replay` shows what was recorded. \
         If a peer had another build, add --game PEER=LIBRARY"
    )]
    DoesNotRecur(FindingKind),
}

fn kind_name(kind: &Option<FindingKind>) -> String {
    kind.map_or("finding".into(), |kind| kind.to_string())
}
