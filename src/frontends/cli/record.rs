//! Simulates a run while writing its capture.

use super::outcome::Result;
use crate::analysis::Analysis;
use crate::formats::capture::{FLUSH_EVERY, Header};
use crate::model::units::Time;
use crate::platform::Output;
use crate::run::sim::Sim;
use std::ops::ControlFlow;
use std::time::Instant;

/// After this many events, the simulation checks whether it is time to flush the capture and whether it should stop.
/// These checks are too slow to make for every event.
const EVENTS_PER_CHECKPOINT: u64 = 1_024;

/// Simulates a run and writes its capture to `out`, periodically calling `should_continue` with the simulated time. A
/// write error does not stop the run, and is returned beside the analysis.
pub fn record(
    header: Header,
    mut out: Option<Output>,
    mut should_continue: impl FnMut(Time) -> bool,
) -> (Analysis, Result<()>) {
    let begin = |out: &mut Output| {
        let mut writer = out.capture(&header)?;
        // Give the file its final name at once, so that a killed process still leaves a capture. An existing file
        // is only replaced at the end, so that a partial capture never overwrites a complete one.
        if !out.path().exists() {
            writer.flush().and_then(|()| out.commit())?;
        }
        Ok(writer)
    };
    let mut writer = out.as_mut().map(begin);
    let mut last_flush = Instant::now();
    let sim = Sim::new(&header);
    let mut analysis = Analysis::new(header);
    let reason = sim.run(|event| {
        let time = analysis.add(event);
        let is_checkpoint = event.seq.is_multiple_of(EVENTS_PER_CHECKPOINT);
        let flushes = is_checkpoint && last_flush.elapsed() >= FLUSH_EVERY;
        if flushes {
            last_flush = Instant::now();
        }
        if let Some(Ok(file)) = &mut writer
            && let Err(cause) = file.event(event).and_then(|()| if flushes { file.flush() } else { Ok(()) })
        {
            writer = Some(Err(cause));
        }
        let stops = is_checkpoint && !should_continue(time);
        if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    analysis.end(reason);
    let written = out.zip(writer).map_or(Ok(()), |(mut out, writer)| {
        let finished = writer.and_then(|writer| writer.finish(reason)).and_then(|()| out.commit());
        finished.map_err(|cause| out.error(&cause).into())
    });
    (analysis, written)
}
