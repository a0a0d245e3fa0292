//! Simulates a run on one thread, while another analyses it and writes its capture.

use super::outcome;
use crate::analysis::Analysis;
use crate::formats::capture::{FLUSH_EVERY, Header};
use crate::model::event::{EndReason, Event};
use crate::model::units::Time;
use crate::platform::{Output, OutputError};
use crate::run::sim::Sim;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Instant;
use std::{mem, panic, thread};

/// Events pass between the threads in batches of this many. After each batch, the simulation checks whether it should
/// stop, and the other thread whether it is time to flush the capture. All that is too slow to do for every event.
const EVENTS_PER_BATCH: usize = 1_024;
/// The simulation waits when it is this many batches ahead of the analysis, which keeps memory flat.
const MAX_BATCHES_QUEUED: usize = 8;

/// The next events of the run. The last batch also says why the run ended.
struct Batch {
    events: Vec<Event>,
    end: Option<EndReason>,
}

/// Simulates a run and writes its capture to `out`, periodically calling `should_continue` with the simulated time. A
/// write error does not stop the run, and is returned beside the analysis.
///
/// The game runs on the calling thread, since a plug-in may depend on that thread or on the size of its stack.
pub fn record(
    header: Header,
    out: Option<Output>,
    should_continue: impl FnMut(Time) -> bool,
) -> (Analysis, outcome::Result<()>) {
    let sim = Sim::new(&header);
    let (sender, batches) = mpsc::sync_channel(MAX_BATCHES_QUEUED);
    let (analysis, written) = thread::scope(|scope| {
        let analyser = scope.spawn(move || analyse_and_write(header, out, batches));
        simulate(sim, sender, should_continue);
        analyser.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    });
    (analysis, written.map_err(Into::into))
}

/// Runs `sim` and sends its events in batches. Sending fails only if the receiving thread has panicked.
fn simulate(sim: Sim, sender: SyncSender<Batch>, mut should_continue: impl FnMut(Time) -> bool) {
    let mut events = Vec::with_capacity(EVENTS_PER_BATCH);
    let reason = sim.run(|event| {
        events.push(event.clone());
        if events.len() < EVENTS_PER_BATCH {
            return ControlFlow::Continue(());
        }
        let events = mem::replace(&mut events, Vec::with_capacity(EVENTS_PER_BATCH));
        let goes_on = sender.send(Batch { events, end: None }).is_ok() && should_continue(event.time);
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let _ = sender.send(Batch { events, end: Some(reason) });
}

/// Analyses the events in `batches` and writes them to `out`, until the run has ended.
fn analyse_and_write(
    header: Header,
    mut out: Option<Output>,
    batches: Receiver<Batch>,
) -> (Analysis, Result<(), OutputError>) {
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
    let mut analysis = Analysis::new(header);
    for Batch { events, end } in batches {
        for event in &events {
            analysis.add(event);
        }
        if let Some(Ok(file)) = &mut writer {
            let mut written = events.iter().try_for_each(|event| file.event(event));
            if last_flush.elapsed() >= FLUSH_EVERY {
                last_flush = Instant::now();
                written = written.and_then(|()| file.flush());
            }
            if let Err(cause) = written {
                writer = Some(Err(cause));
            }
        }
        if let Some(reason) = end {
            analysis.end(reason);
        }
    }
    // A run with no end is one whose thread has panicked. Its capture must not replace a complete one.
    let written = out.zip(writer).zip(analysis.end_reason()).map_or(Ok(()), |((mut out, writer), reason)| {
        let finished = writer.and_then(|writer| writer.finish(reason)).and_then(|()| out.commit());
        finished.map_err(|cause| out.error(&cause))
    });
    (analysis, written)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::sim::{self, tests::profile};

    #[test]
    fn the_analysis_on_the_other_thread_equals_that_of_one_thread() {
        let profile = profile("duration=30s \n link.delay=30ms \n link.jitter=20ms \n link.loss=2%");
        let (analysis, written) = record(sim::header(profile.clone()), None, |_| true);
        assert!(written.is_ok());
        let json = |summary| serde_json::to_string(&summary).unwrap();
        assert_eq!(json(analysis.summary()), json(sim::simulate(&profile)));
    }

    #[test]
    fn a_run_that_is_told_to_stop_ends_early_with_every_peer_finished() {
        let mut reached = Time::ZERO;
        let (analysis, _) = record(sim::header(profile("duration=1h")), None, |time| {
            reached = time;
            time.as_secs() < 20.0
        });
        assert!((20.0..30.0).contains(&reached.as_secs()));
        assert_eq!(analysis.end_reason(), Some(EndReason::Stopped));
        assert!(crate::model::units::PeerId::all(2).all(|peer| analysis.has_finished(peer)));
    }
}
