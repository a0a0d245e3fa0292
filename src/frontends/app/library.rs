//! The Library page: the saved and recent runs, each with its date, set-up and verdict.

use super::action::Action;
use super::job::Job;
use super::table::{Row, Table};
use super::{forms, theme};
use crate::analysis::timing_profile::TimingProfile;
use crate::analysis::{Analysis, Finding};
use crate::formats::profile::Profile;
use crate::model::units::text::printable;
use crate::platform;
use crate::tools::open::{self, Document, InputError};
use eframe::egui::Ui;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How many files from outside the captures folder, and how many unsaved simulations, are remembered.
const RECENT_KEPT: usize = 20;
const HEADS: [&str; 5] = ["run", "verdict", "figures", "date, UTC", "set-up"];

/// What the library says about a run.
#[derive(Clone)]
pub struct Description {
    verdict: String,
    /// Whether the run was measured or simulated.
    source: String,
    setup: String,
}

impl Description {
    fn new(
        profile: &Profile,
        source: String,
        findings: &[Finding],
        smooth: Option<bool>,
        is_complete: bool,
    ) -> Self {
        let verdict = match (findings.first(), smooth) {
            (Some(finding), _) => format!("{} at tick {}", finding.kind, finding.tick),
            (None, _) if !is_complete => "incomplete".into(),
            (None, Some(true)) => "smooth".into(),
            (None, Some(false)) => "not smooth".into(),
            (None, None) => "no verdict".into(),
        };
        Self { verdict, source, setup: setup(profile) }
    }

    pub fn of_analysis(analysis: &Analysis) -> Self {
        let summary = analysis.summary();
        let source = format!("{}, {:.0} s", summary.source, summary.duration_ms / 1e3);
        Self::new(&analysis.header().profile, source, &summary.findings, summary.smooth, summary.complete)
    }

    /// Reads the file at `path` to its end, and describes it.
    fn of_file(path: &Path) -> Result<Self, InputError> {
        match Document::open(path, None)? {
            Document::Capture(header, mut reader) => {
                let mut analysis = Analysis::new(*header);
                analysis.read(&mut reader)?;
                Ok(Self::of_analysis(&analysis))
            }
            Document::Profile(text) => Ok(match TimingProfile::parse(&text)? {
                Some(TimingProfile { profile, results }) => {
                    let source = format!("{}, {:.0} s", results.source, results.duration_ms / 1e3);
                    Self::new(&profile, source, &results.findings, results.smooth, results.is_complete())
                }
                None => Self { setup: setup(&text.parse(&[])?), ..Self::only("a set-up, not run") },
            }),
            Document::Log(_) => Ok(Self::only("another tool's log")),
        }
    }

    fn only(verdict: &str) -> Self {
        Self { verdict: verdict.into(), source: String::new(), setup: String::new() }
    }
}

/// Describes a set-up in a few words: its peers, its starting settings, and its link.
fn setup(profile: &Profile) -> String {
    let settings = &profile.settings;
    let mut parts = vec![format!("{} peers", profile.peers.len()), settings.interval.to_string()];
    parts.push(settings.margin_in_words());
    parts.extend(profile.preset.map(|preset| preset.name.to_owned()));
    parts.extend(profile.name.clone());
    parts.join(", ")
}

/// What a row of the library opens.
enum Entry {
    File(PathBuf),
    /// A simulation that was not saved. It gives the same run again.
    Simulation(Box<Profile>),
}

/// A file, as it was when it was last written.
type Version = (PathBuf, SystemTime);

/// The state of the Library page.
#[derive(Default)]
pub struct Library {
    /// The files that were opened from outside the captures folder, newest first.
    pub recent: Vec<PathBuf>,
    /// The simulations since the app started, newest first.
    simulations: Vec<(Profile, SystemTime, Description)>,
    /// The files to list, newest first. `None` until the folder has been read.
    files: Option<Vec<Version>>,
    descriptions: BTreeMap<Version, Description>,
    /// The job that is reading the next file that has no description.
    reading: Option<Job<(Version, Description)>>,
    table: Table<Entry>,
    /// The path typed for opening another file.
    file: String,
}

impl Library {
    /// Makes the page read the captures folder again when it is next drawn.
    pub fn rescan_folder(&mut self) {
        self.files = None;
    }

    pub fn remember_file(&mut self, path: &Path) {
        let path = std::path::absolute(path).unwrap_or(path.into());
        self.recent.retain(|other| *other != path);
        self.recent.insert(0, path);
        self.recent.truncate(RECENT_KEPT);
    }

    pub fn remember_simulation(&mut self, analysis: &Analysis) {
        let profile = &analysis.header().profile;
        self.simulations.retain(|(other, ..)| other != profile);
        self.simulations.insert(0, (profile.clone(), SystemTime::now(), Description::of_analysis(analysis)));
        self.simulations.truncate(RECENT_KEPT);
    }

    /// Lists the runs in `folder` and the recent files, newest first.
    fn list_files(&self, folder: &Path) -> Vec<Version> {
        let is_a_run = |path: &PathBuf| {
            let name = open::file_name(path);
            [".toml", ".jsonl", ".jsonl.gz", ".zip"].iter().any(|end| name.ends_with(end))
        };
        let saved = open::files_in(folder).unwrap_or_default().into_iter().filter(is_a_run);
        let elsewhere = self.recent.iter().filter(|path| path.parent() != Some(folder)).cloned();
        let version = |path: PathBuf| Some((path.clone(), path.metadata().ok()?.modified().ok()?));
        let mut files: Vec<_> = saved.chain(elsewhere).filter_map(version).collect();
        files.sort_by_key(|(_, modified)| std::cmp::Reverse(*modified));
        files
    }

    /// Takes in the description that has been read, starts reading the next file, and fills the table again.
    fn refresh(&mut self, folder: &Path) {
        let read = Job::take_result(&mut self.reading).and_then(Result::ok);
        if read.is_none() && self.files.is_some() {
            return;
        }
        self.descriptions.extend(read);
        let files = self.files.take().unwrap_or_else(|| self.list_files(folder));
        let unread = files.iter().find(|version| !self.descriptions.contains_key(version)).cloned();
        if let Some(version) = unread.filter(|_| self.reading.is_none()) {
            self.reading = Some(Job::spawn(move || {
                platform::lower_thread_priority();
                let description =
                    Description::of_file(&version.0).unwrap_or_else(|_| Description::only("cannot be read"));
                Ok((version, description))
            }));
        }
        let row = |item: Entry, name: String, date: SystemTime, description: &Description| {
            let Description { verdict, source, setup } = description.clone();
            let date = humantime::format_rfc3339_seconds(date.max(SystemTime::UNIX_EPOCH)).to_string();
            Row { item, cells: vec![name, verdict, source, date.replace('T', " ").replace('Z', ""), setup] }
        };
        let simulated = self.simulations.iter().map(|(profile, date, description)| {
            row(
                Entry::Simulation(Box::new(profile.clone())),
                "a simulation, not saved".into(),
                *date,
                description,
            )
        });
        let waiting = Description::only("reading...");
        let saved = files.iter().map(|version @ (path, date)| {
            row(
                Entry::File(path.clone()),
                open::file_name(path),
                *date,
                self.descriptions.get(version).unwrap_or(&waiting),
            )
        });
        self.table.set_rows(simulated.chain(saved).collect());
        self.files = Some(files);
    }

    /// Draws the page in the remaining space, and returns the action that the user asked for.
    pub fn show(&mut self, ui: &mut Ui, folder: &Path) -> Option<Action> {
        self.refresh(folder);
        if self.reading.is_some() {
            ui.ctx().request_repaint_after(std::time::Duration::from_millis(200));
        }
        let mut action = None;
        ui.scope(|ui| {
            ui.set_max_width(ui.available_width().min(560.0));
            let hint = "a capture, a bug report or a profile; or drop it on this window";
            let entered = forms::field(ui, "File", &mut self.file, hint);
            ui.horizontal_wrapped(|ui| {
                if ui.add(theme::button(ui, "Open the file")).clicked() || entered {
                    action = Some(Action::OpenFiles(vec![forms::path(&self.file).into()]));
                }
                if forms::CAN_BROWSE && ui.add(theme::button(ui, "Browse...")).clicked() {
                    action = Some(Action::BrowseForFiles);
                }
            });
        });
        theme::section(ui, "Saved and recent runs");
        ui.label(theme::faint(printable(&format!(
            "Runs are saved in {}. A click opens one.",
            folder.display()
        ))));
        if self.table.is_empty() {
            ui.label("None yet.");
            return action;
        }
        let clicked = self.table.show(ui, &HEADS, |_| false, false).map(|entry| match entry {
            Entry::File(path) => Action::OpenFiles(vec![path.clone()]),
            Entry::Simulation(profile) => Action::Simulate(profile.clone()),
        });
        action.or(clicked)
    }
}
