//! `export`.

use super::args::{ExportArgs, Format};
use super::console::{Console, unless_closed};
use super::{Outcome, Result, files};
use crate::analysis::Quantity;
use crate::platform;
use crate::profile::suggest;
use crate::report::export::{Export, ExportError, Series, export};
use crate::units::text::printable;

fn choose(format: Format, name: Option<&str>) -> Result<Export> {
    let find = |name: &str| {
        let names: Vec<_> = Series::all().map(|series| series.0).collect();
        Series::named(name).ok_or_else(|| {
            printable(&format!("--series {name}: there is no such series; {}", suggest(name, &names)))
        })
    };
    Ok(match (format, name) {
        (Format::Csv, name) => Export::Csv(name.map_or(Ok(Series::Ticks), find)?),
        (Format::Trace, None | Some("all")) => Export::Trace,
        (Format::Trace, Some(_)) => return Err("a trace holds every series; leave out --series".into()),
        (Format::Hlog, Some("all")) => Export::Hlog(Quantity::OF_A_RUN.into()),
        (Format::Hlog, name) => Export::Hlog(vec![match name.map(find).transpose()? {
            None => Quantity::FrameInterval,
            Some(Series::Of(quantity)) => quantity,
            Some(Series::Ticks) => Quantity::TickInterval,
            Some(Series::Commands) => Quantity::CommandLatency,
            Some(_) => return Err("that series is a list, not a distribution; use --format csv".into()),
        }]),
    })
}

pub fn run(args: &ExportArgs, console: &mut Console) -> Result<Outcome> {
    if console.json {
        return Err(
            "export writes its own formats; leave out --json, or use `stepgauge report --json`".into()
        );
    }
    let what = choose(args.format, args.series.as_deref())?;
    let ending = args
        .out
        .as_ref()
        .and_then(|out| out.extension())
        .filter(|ending| *ending == "json" || *ending == "hlog");
    if ending.is_some() && matches!(args.format, Format::Csv) {
        console.warn(&["this writes CSV, whatever the file is called; --format chooses another".into()]);
    }
    let (header, mut reader) = platform::open_capture(&args.capture)?;
    let only =
        args.peer.as_deref().map(|name| super::find_peer(&header.profile, "--peer", name)).transpose()?;
    let mut out = args.out.as_deref().map(|out| files::output(out, [args.capture.as_path()])).transpose()?;
    let exported = match &mut out {
        None => export(header, &mut reader, what, only, std::io::stdout().lock()),
        Some(out) => (|| {
            export(header, &mut reader, what, only, out.file()?)?;
            Ok(out.commit()?)
        })(),
    };
    match (exported, out) {
        (Ok(()), _) => console.warn(&reader.warnings()),
        (Err(ExportError::Read(error)), _) => return Err(error.into()),
        (Err(ExportError::Write(cause)), Some(out)) => return Err(out.error(&cause).into()),
        (Err(ExportError::Write(cause)), None) => unless_closed(Err(cause))?,
    }
    Ok(Outcome::Well)
}
