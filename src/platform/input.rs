//! Opening the files that a user names.

use crate::capture::{CaptureError, Header, Reader};
use crate::profile::{ProfileError, Source};
use crate::units::text::printable;
use std::fs::File;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{}: cannot read it: {}; check the path", printable(.0), .1)]
    Open(String, std::io::Error),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
}

fn open(path: &Path) -> Result<(String, File), InputError> {
    let label = path.display().to_string();
    File::open(path).map_err(|cause| InputError::Open(label.clone(), cause)).map(|file| (label, file))
}

/// A file, or else a built-in profile of that name.
pub fn profile_source(path: &Path) -> Result<Source, InputError> {
    let name = path.to_string_lossy();
    let is_a_name = !name.contains(['/', '\\', '.']);
    if is_a_name && (!path.exists() || path.is_dir()) {
        return Ok(Source::built_in(&name)?);
    }
    let (label, file) = open(path)?;
    Ok(Source::read(&label, file)?)
}

pub fn open_capture(path: &Path) -> Result<(Header, Reader<'static>), InputError> {
    let (label, file) = open(path)?;
    Ok(Reader::open(&label, file)?)
}
