//! The commands that only read files: `report`, `export` and `profiles`.

use super::args::{ExportArgs, Format, Series};
use super::console::{Console, unless_closed};
use super::{Outcome, Result};
use crate::analysis::Analysis;
use crate::capture::Reader;
use crate::platform::{self, Output};
use crate::profile::{BUILT_IN, Source};
use crate::report::csv::{self, ExportError};
use std::fs;
use std::path::Path;

/// `--out` replaces a file, but never the one that is being read.
pub fn output(out: &Path, input: Option<&Path>) -> Result<Output> {
    if out.is_file() && input.and_then(|input| fs::canonicalize(input).ok()) == fs::canonicalize(out).ok() {
        return Err(format!("{}: --out would replace the input; give another name", out.display()).into());
    }
    Ok(Output::create(out)?)
}

fn warn(reader: &Reader<'_>, console: &mut Console) {
    reader.warnings().iter().for_each(|warning| console.note(&format!("warning: {warning}")));
}

pub fn report(capture: &Path, console: &mut Console) -> Result<Outcome> {
    let (header, mut reader) = platform::open_capture(capture)?;
    let mut analysis = Analysis::new(header);
    analysis.read(&mut reader)?;
    warn(&reader, console);
    console.summary(&analysis.summary())
}

pub fn export(args: &ExportArgs, console: &mut Console) -> Result<Outcome> {
    if console.json {
        return Err("export writes CSV, not JSON; leave out --json, or use `stepgauge report --json`".into());
    }
    let series = match (args.format, args.series) {
        (Format::Csv, Series::Ticks) => csv::Series::Ticks,
        (Format::Csv, Series::Commands) => csv::Series::Commands,
    };
    let (header, mut reader) = platform::open_capture(&args.capture)?;
    let mut out = args.out.as_deref().map(|out| output(out, Some(&args.capture))).transpose()?;
    let exported = match &mut out {
        None => csv::export(header, &mut reader, series, std::io::stdout().lock()),
        Some(out) => (|| {
            csv::export(header, &mut reader, series, out.file()?)?;
            Ok(out.commit()?)
        })(),
    };
    match (exported, out) {
        (Ok(()), _) => warn(&reader, console),
        (Err(ExportError::Read(error)), _) => return Err(error.into()),
        (Err(ExportError::Write(cause)), Some(out)) => return Err(out.error(&cause).into()),
        (Err(ExportError::Write(cause)), None) => unless_closed(Err(cause))?,
    }
    Ok(Outcome::Well)
}

pub fn profiles(name: Option<&str>, console: &mut Console) -> Result<Outcome> {
    let title = |name: &str| {
        Ok::<_, crate::ProfileError>(Source::built_in(name)?.parse(&[])?.name.unwrap_or_default())
    };
    let titles = BUILT_IN
        .iter()
        .map(|&(name, _)| Ok((name, title(name)?)))
        .collect::<std::result::Result<Vec<_>, crate::ProfileError>>()?;
    let text = match (name.map(Source::built_in).transpose()?, console.json) {
        (Some(source), true) => serde_json::to_string_pretty(&source.parse(&[])?)?,
        (Some(source), false) => source.text().trim_end().into(),
        (None, true) => serde_json::to_string_pretty(&serde_json::Value::from_iter(titles))?,
        (None, false) => {
            titles.iter().map(|(name, title)| format!("{name:20}{title}")).collect::<Vec<_>>().join("\n")
        }
    };
    console.print(&text)?;
    Ok(Outcome::Well)
}
