//! Sources of a run's events that can be read more than once, as `replay` and `shrink` need.

use crate::formats::capture::Header;
use crate::model::event::{Events, EventsError};
use crate::run::sim::Sim;
use crate::tools::open;

use std::path::PathBuf;

/// Returns a source of the events of the capture at `path`, which can be read any number of times. It opens the file
/// again each time.
pub fn events_of_capture(path: PathBuf) -> Events {
    Box::new(move |each| {
        let (_, mut reader) = open::open_capture(&path).map_err(EventsError::new)?;
        while let Some(event) = reader.next_event().map_err(EventsError::new)? {
            if each(&event).is_break() {
                break;
            }
        }
        Ok(reader.end_reason())
    })
}

/// Returns a source of the events of the run that `header` describes, which can be read any number of times. It
/// simulates the run again each time.
pub fn events_of_simulation(header: Header) -> Events {
    Box::new(move |each| Ok(Sim::new(&header).run(each)))
}
