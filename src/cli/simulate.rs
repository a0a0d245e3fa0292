//! `sim`.

use super::args::RunArgs;
use super::console::{self, Console};
use super::{Outcome, Result};
use crate::analysis::Analysis;
use crate::sim::{self, Sim};
use std::ops::ControlFlow;

pub fn run(args: &RunArgs, console: &mut Console) -> Result<Outcome> {
    let (header, out) = (sim::header(args.load(console)?), args.output()?);
    let mut writer = out.as_ref().map(|out| out.capture(&header));
    let (sim, duration) = (Sim::new(&header), header.profile.duration.unwrap_or_default());
    let mut analysis = Analysis::new(header);
    console::catch_interrupts();
    let reason = sim.run(|event| {
        let time = analysis.add(event);
        if let Some(Ok(file)) = &mut writer
            && let Err(cause) = file.event(event)
        {
            writer = Some(Err(cause));
        }
        if event.seq.is_multiple_of(4_096) {
            console.status(|| format!("simulated {:.0} s of {:.0} s", time.as_secs(), duration.as_secs()));
        }
        if console::interrupts() > 0 || matches!(writer, Some(Err(_))) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    analysis.end(reason);
    if let Some((mut out, writer)) = out.zip(writer) {
        writer
            .and_then(|writer| writer.finish(reason))
            .and_then(|()| out.commit())
            .map_err(|cause| out.error(&cause))?;
    }
    console.summary(&analysis.summary())
}
