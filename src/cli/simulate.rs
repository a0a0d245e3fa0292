//! `sim`.

use super::args::RunArgs;
use super::console::{self, Console};
use super::{Outcome, Result, soak};
use crate::analysis::Analysis;
use crate::capture::Header;
use crate::platform::Output;
use crate::plugin::Games;
use crate::sim::{self, Sim};
use crate::units::Time;
use std::ops::ControlFlow;

pub fn run(args: &RunArgs, games: &Games, console: &mut Console) -> Result<Outcome> {
    let (header, out) = (sim::header(args.load(games, console)?), args.output()?);
    if args.soak.is_asked_for() {
        return soak::simulated(&header.profile, &args.soak, console);
    }
    let duration = header.profile.duration.unwrap_or_default();
    console::catch_interrupts();
    let analysis = record(header, out, |time| {
        console.status(|| format!("simulated {:.0} s of {:.0} s", time.as_secs(), duration.as_secs()));
        console::interrupts() == 0
    })?;
    console.summary(&analysis.summary())
}

/// Simulates a run and writes its capture. Now and then it asks whether to `go_on`.
pub fn record(header: Header, out: Option<Output>, mut go_on: impl FnMut(Time) -> bool) -> Result<Analysis> {
    let mut writer = out.as_ref().map(|out| out.capture(&header));
    let (sim, mut analysis) = (Sim::new(&header), Analysis::new(header));
    let reason = sim.run(|event| {
        let time = analysis.add(event);
        if let Some(Ok(file)) = &mut writer
            && let Err(cause) = file.event(event)
        {
            writer = Some(Err(cause));
        }
        let stops = matches!(writer, Some(Err(_))) || (event.seq.is_multiple_of(1_024) && !go_on(time));
        if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    analysis.end(reason);
    if let Some((mut out, writer)) = out.zip(writer) {
        writer
            .and_then(|writer| writer.finish(reason))
            .and_then(|()| out.commit())
            .map_err(|cause| out.error(&cause))?;
    }
    Ok(analysis)
}
