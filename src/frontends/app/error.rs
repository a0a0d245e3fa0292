//! The error type of the app's actions and background jobs.

use crate::analysis::timing_profile::NoSuchSegment;
use crate::formats::capture::WrongGame;
use crate::formats::profile::ProfileError;
use crate::model::event::EventsError;
use crate::platform::OutputError;
use crate::report::bug_report::BugReportError;
use crate::run::live::LiveError;
use crate::run::proxy::ProxyError;
use crate::tools::desync::DesyncError;
use crate::tools::open::InputError;

/// Why an action or a background job of the app has failed. The window shows its `Display` text.
#[derive(Debug, thiserror::Error)]
pub enum AppError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Live(#[from] LiveError),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error(transparent)]
    Desync(#[from] DesyncError),
    #[error(transparent)]
    Segment(#[from] NoSuchSegment),
    #[error(transparent)]
    BugReport(#[from] BugReportError),
    /// The system's file dialog returned at once, so it cannot have been shown.
    #[error(
        "No file dialog opened. Install a desktop portal or zenity, or type the path or drop the file instead."
    )]
    NoFileDialog,
    #[error("the window gave no picture; use the system's own screenshot key")]
    NoPicture,
    /// The run's events could not be read back.
    #[error("{0}")]
    Events(EventsError),
    /// The run cannot be replayed with the game that is loaded, for example because it was recorded with another game.
    #[error("{0}")]
    Game(WrongGame),
    /// The threads for the Tune page's search could not be started.
    #[error("cannot start: {0}; close other programs and try again")]
    ThreadPool(#[from] rayon::ThreadPoolBuildError),
    /// A background job panicked. The panic hook has already reported where.
    #[error("stepgauge has failed inside; please report it")]
    Panicked,
}
