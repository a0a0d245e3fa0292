//! `sim`.

use super::args::RunArgs;
use super::console::{self, Console};
use super::{Outcome, Result, soak};
use crate::analysis::Analysis;
use crate::capture::{FLUSH_EVERY, Header};
use crate::platform::Output;
use crate::plugin::Games;
use crate::sim::{self, Sim};
use crate::units::Time;
use std::ops::ControlFlow;
use std::time::Instant;

pub fn run(args: &RunArgs, games: &Games, console: &mut Console) -> Result<Outcome> {
    let (header, out) = (sim::header(args.load(games, console)?), args.output()?);
    if args.soak.is_asked_for() {
        return soak::simulated(&header.profile, &args.soak, console);
    }
    let duration = header.profile.duration.unwrap_or_default();
    console::catch_interrupts();
    let (analysis, written) = record(header, out, |time| {
        console.status(|| format!("simulated {:.0} s of {:.0} s", time.as_secs(), duration.as_secs()));
        console::interrupts() == 0
    });
    let outcome = console.summary(&analysis.summary());
    written.and(outcome)
}

/// Simulates a run and writes its capture. Now and then it asks whether to `go_on`. A file that
/// fails does not end the run.
pub fn record(
    header: Header,
    mut out: Option<Output>,
    mut go_on: impl FnMut(Time) -> bool,
) -> (Analysis, Result<()>) {
    let begin = |out: &mut Output| {
        let mut writer = out.capture(&header)?;
        // So that a process that is killed leaves a capture, and never in place of a whole one.
        if !out.path().exists() {
            writer.flush().and_then(|()| out.commit())?;
        }
        Ok(writer)
    };
    let (mut writer, mut flushed) = (out.as_mut().map(begin), Instant::now());
    let (sim, mut analysis) = (Sim::new(&header), Analysis::new(header));
    let reason = sim.run(|event| {
        let time = analysis.add(event);
        let looks_up = event.seq.is_multiple_of(1_024);
        let flushes = looks_up && flushed.elapsed() >= FLUSH_EVERY;
        flushed = if flushes { Instant::now() } else { flushed };
        if let Some(Ok(file)) = &mut writer
            && let Err(cause) = file.event(event).and_then(|()| if flushes { file.flush() } else { Ok(()) })
        {
            writer = Some(Err(cause));
        }
        let stops = looks_up && !go_on(time);
        if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    analysis.end(reason);
    let written = out.zip(writer).map_or(Ok(()), |(mut out, writer)| {
        let finished = writer.and_then(|writer| writer.finish(reason)).and_then(|()| out.commit());
        finished.map_err(|cause| out.error(&cause).into())
    });
    (analysis, written)
}
