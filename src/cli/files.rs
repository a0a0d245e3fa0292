//! Where results go, and the commands that print one file: `report` and `profiles`.

use super::console::Console;
use super::{Outcome, Result};
use crate::analysis::Analysis;
use crate::compare::Side;
use crate::link::PRESETS;
use crate::platform::{self, Document, Loaded, Output, Scope};
use crate::profile::{BUILT_IN, Source};
use crate::report::{html, terminal};
use std::fs;
use std::path::Path;

/// A file is replaced, but never one that is being read.
pub fn output<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Output> {
    if out.is_file()
        && inputs.into_iter().any(|input| fs::canonicalize(input).ok() == fs::canonicalize(out).ok())
    {
        return Err(
            format!("{}: writing this would replace the input; give another name", out.display()).into()
        );
    }
    Ok(Output::create(out)?)
}

pub fn report(capture: &Path, page: Option<&Path>, console: &mut Console) -> Result<Outcome> {
    let (header, mut reader) = platform::open_capture(capture)?;
    let Some(page) = page else {
        let mut analysis = Analysis::new(header);
        analysis.read(&mut reader)?;
        console.warn(&reader.warnings());
        return console.summary(&analysis.summary());
    };
    let (page, document) = (output(page, [capture])?, Document::Capture(Box::new(header), Box::new(reader)));
    let Some(Loaded { timing, analysis: Some(analysis), warnings }) =
        document.load(capture, Scope { plots: true, ..Scope::default() })?
    else {
        unreachable!("a capture has an analysis")
    };
    console.warn(&warnings);
    page.write(&html::report(&Side::of(platform::file_name(capture), timing), &analysis, &warnings))?;
    console.summary(&analysis.summary())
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

pub fn links(console: &mut Console) -> Result<Outcome> {
    if console.json {
        let each = PRESETS.map(|preset| {
            (preset.name, serde_json::json!({ "link": preset.link(), "source": preset.source }))
        });
        console.print_json(&serde_json::Value::from_iter(each))?;
    } else {
        let rows =
            PRESETS.map(|preset| vec![preset.name.into(), preset.link().to_string(), preset.source.into()]);
        let heads = ["--link", "each way", "an estimate from"].map(String::from).to_vec();
        console.print(&terminal::table(3, [heads].into_iter().chain(rows)))?;
    }
    Ok(Outcome::Well)
}
