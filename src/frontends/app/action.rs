//! What the user can ask the app to do. Pages and panels return these actions, and `dispatch` carries them out.

use super::page::Page;
use crate::formats::profile::Profile;
use crate::model::settings::Change;
use crate::report::export::Export;
use std::path::PathBuf;

/// Something that the user has asked the app to do, by a button, a key or by dropping files on the window.
#[expect(clippy::large_enum_variant, reason = "few of these exist at a time")]
pub enum Action {
    GoTo(Page),
    /// Simulate this profile in virtual time, and plot the result.
    Simulate(Box<Profile>),
    /// Run this profile live, with all its peers in this process.
    RunOnLoopback(Box<Profile>),
    /// Host a run of this profile, on the address that the set-up form has.
    Host(Box<Profile>),
    /// Join the host that the Join page names.
    JoinHost,
    /// Listen for the user's own game, on the address that the Listen page has.
    StartListening,
    Stop,
    /// Start the run on screen again, in the same way.
    Restart,
    /// Ask all peers of the live run to change their settings.
    ChangeSettings(Change),
    /// Note the present moment of the live run, and ask for the words to mark it with.
    AskForMark,
    /// Select the run's worst incident, or its finding if it has one.
    ShowWhy,
    /// Open the Tune page, and start its search for the best settings.
    FindBestSettings,
    /// Start the search of the Protocols page.
    CompareProtocols,
    /// Find and save the smallest profile that still reproduces the run's desync, jam or deadlock.
    ShrinkFinding,
    /// Plot a capture or run a profile. Several files, or a file of another kind, go to the Compare page.
    OpenFiles(Vec<PathBuf>),
    /// Load these files or folders as runs of the Compare page.
    AddToComparison(Vec<PathBuf>),
    /// Show the system's file dialog. The chosen files are opened or, on the Compare page, added to the comparison.
    BrowseForFiles,
    /// Write the run on screen to a new file of this kind.
    Save(Product),
    /// Ask for a note, and then make a bug report of the run on screen.
    AskForBugReport,
    /// Save a picture of the window.
    TakePicture,
    /// Save the run on screen as a timing profile called `name`. If `segment` is set, only the segment with that
    /// number, counted from 1, is saved. A segment is a part of the run between two changes of settings or of the link.
    SaveTimingProfile {
        name: String,
        segment: Option<usize>,
    },
    /// Write this profile to a new TOML file.
    SaveProfile(Box<Profile>),
    /// Write this HTML report of a comparison to a new file.
    SaveComparisonHtml(String),
    ListShortcuts,
}

/// A kind of file that can be made from the run on screen.
pub enum Product {
    Capture,
    Html,
    /// The summary, as `report --json` prints it.
    Json,
    Export(Export),
    /// A bug report, with this note.
    BugReport(String),
}
