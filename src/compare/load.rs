//! A side from a file, or from a folder of them.

use super::Side;
use crate::analysis::Analysis;
use crate::platform::{self, Document, InputError, Loaded, Scope};
use rayon::prelude::*;
use std::path::Path;

pub struct LoadedSide {
    pub side: Side,
    /// Of its first run, if that is a capture and plots were asked for.
    pub plots: Option<Analysis>,
    pub warnings: Vec<String>,
}

pub fn load(path: &Path, scope: Scope) -> Result<LoadedSide, InputError> {
    let scope_of = |index: usize| Scope { plots: scope.plots && index == 0, ..scope };
    let slim = |mut run: Loaded, index: usize| {
        run.analysis.take_if(|_| !scope_of(index).plots);
        run
    };
    let files = if path.is_dir() { platform::files_in(path)? } else { vec![path.to_owned()] };
    let read = |(index, file): (usize, &std::path::PathBuf)| {
        if !path.is_dir() {
            return platform::load_run(file, scope).map(|run| Some(slim(run, index)));
        }
        // Notes and reports may lie beside the runs. A run that is damaged is still an error.
        let run = Document::recognise(file, None)?
            .map(|document| document.load(file, scope_of(index)))
            .transpose()?;
        Ok(run.flatten().map(|run| slim(run, index)))
    };
    let loaded: Vec<_> = files.par_iter().enumerate().map(read).collect();
    let mut side = LoadedSide {
        side: Side { label: path.display().to_string(), runs: Vec::new() },
        plots: None,
        warnings: Vec::new(),
    };
    for (file, run) in files.iter().zip(loaded) {
        let Some(Loaded { timing, analysis, warnings }) = run? else {
            side.warnings.push(
                InputError::unfit(file, "passed over, since it is no capture, timing profile or log")
                    .to_string(),
            );
            continue;
        };
        side.side.runs.push((file.display().to_string(), timing));
        side.plots = side.plots.or(analysis);
        side.warnings.extend(warnings);
    }
    if side.side.runs.is_empty() {
        return Err(InputError::unfit(
            path,
            "this folder has no run; put captures, timing profiles or logs in it",
        ));
    }
    Ok(side)
}
