//! A file that replaces an older one only when it is told to.

use crate::capture::{Header, Writer};
use crate::units::text::printable;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{}: cannot write it: {cause}; check the folder, its permissions and its free space",
    printable(path)
)]
pub struct OutputError {
    path: String,
    cause: String,
}

pub struct Output {
    path: PathBuf,
    file: File,
    /// Where it is being written, and where it will go. Dropping this removes the draft.
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self, OutputError> {
        Self::open(path).map_err(|cause| error(path, &cause))
    }

    fn open(path: &Path) -> io::Result<Self> {
        // A pipe or a device is written to, never replaced.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Ok(Self {
                path: path.into(),
                file: File::options().write(true).open(path)?,
                draft: None,
            });
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::metadata(folder)?;
        // `create_new` gives it the permissions of any other new file.
        let draft =
            tempfile::Builder::new().prefix(".stepgauge-").make_in(folder, |path| File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        Ok(Self { path: path.into(), file, draft: Some((draft, target)) })
    }

    pub fn error(&self, cause: &io::Error) -> OutputError {
        error(&self.path, cause)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// Begins a capture, gzipped if the name ends in `.gz`.
    pub fn capture(&self, header: &Header) -> io::Result<Writer<File>> {
        Writer::new(
            self.file()?,
            self.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")),
            header,
        )
    }

    /// Writes the whole file, and gives it its name.
    pub fn write(mut self, text: &str) -> Result<(), OutputError> {
        self.file.write_all(text.as_bytes()).and_then(|()| self.commit()).map_err(|cause| self.error(&cause))
    }

    /// Gives the file its name. Writing may go on afterwards.
    pub fn commit(&mut self) -> io::Result<()> {
        let Some((draft, target)) = self.draft.take() else { return Ok(()) };
        self.file.sync_data()?;
        draft.persist(target).map_err(|failed| failed.error)
    }
}

fn error(path: &Path, cause: &io::Error) -> OutputError {
    OutputError { path: path.display().to_string(), cause: cause.to_string() }
}

/// The time in UTC, for a file's name.
pub fn time_stamp() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}

/// A name in `folder` that no file has, of the letters and digits in `name`. The folder is made if it has to be.
pub fn new_path(folder: &Path, name: &str, extension: &str) -> PathBuf {
    // If that fails, making the file says so.
    let _ = fs::create_dir_all(folder);
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem: String =
        if words.is_empty() { "run".into() } else { words.join("-").chars().take(64).collect() };
    let path = |copy: u32| {
        folder
            .join(format!("{stem}{}.{extension}", if copy > 1 { format!("-{copy}") } else { String::new() }))
    };
    (1..).map(path).find(|path| !path.exists()).unwrap_or_else(|| path(1))
}
