//! What the app is showing: a live session, or a capture from a file.

use crate::analysis::Analysis;
use crate::live::{Plan, Session};
use crate::platform::{self, InputError, Output};
use crate::profile::Profile;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub enum Opening {
    Run(Box<Plan>, Option<Output>),
    Capture(Box<Analysis>, Vec<String>),
}

pub enum Feed {
    /// What was to be started could not be.
    Nothing,
    Live(Session),
    Capture(Box<Analysis>),
}

impl Feed {
    pub fn session(&self) -> Option<&Session> {
        if let Self::Live(session) = self { Some(session) } else { None }
    }

    pub fn with_analysis<T>(&self, read: impl FnOnce(&Analysis) -> T) -> Option<T> {
        match self {
            Self::Nothing => None,
            Self::Live(session) => session.with_analysis(read),
            Self::Capture(analysis) => Some(read(analysis)),
        }
    }
}

pub fn load_profile(path: &Path) -> Result<Profile, InputError> {
    Ok(platform::profile_source(path)?.parse(&[])?)
}

/// A capture is read whole, with its warnings. A profile is to be run on loopback.
pub fn load(path: &Path) -> Result<Opening, InputError> {
    let mut start = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    // Past any byte order mark, a capture begins with a brace or is gzipped. TOML does neither.
    let first = start.iter().find(|byte| (1..0x80).contains(*byte));
    if !matches!(first, Some(b'{' | 0x1f)) {
        return Ok(Opening::Run(Box::new(Plan::Loopback(load_profile(path)?)), None));
    }
    let (header, mut reader) = platform::open_capture(path)?;
    let mut analysis = Analysis::with_plots(header);
    analysis.read(&mut reader)?;
    Ok(Opening::Capture(Box::new(analysis), reader.warnings()))
}

pub fn captures_folder() -> PathBuf {
    let folders = directories::UserDirs::new();
    let base = folders.as_ref().map(|folders| folders.document_dir().unwrap_or(folders.home_dir()));
    base.unwrap_or(Path::new(".")).join("stepgauge")
}

/// A name in `folder` that no file has, from the time in UTC.
pub fn new_capture_path(folder: &Path) -> PathBuf {
    let stamp = humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace([':', '.'], "-");
    let name = |copy: u32| {
        folder.join(format!(
            "run-{stamp}{}.jsonl.gz",
            if copy > 0 { format!("-{copy}") } else { String::new() }
        ))
    };
    (0..).map(name).find(|path| !path.exists()).unwrap_or_else(|| name(0))
}
