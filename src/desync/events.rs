//! A run's events, from wherever they can be had again.

use crate::capture::Header;
use crate::event::Events;
use crate::platform;
use crate::sim::Sim;

use std::path::PathBuf;

/// Of a capture.
pub fn events_in(path: PathBuf) -> Events {
    Box::new(move |each| {
        let (_, mut reader) = platform::open_capture(&path).map_err(|error| error.to_string())?;
        while reader
            .next_event()
            .map_err(|error| error.to_string())?
            .is_some_and(|event| each(&event).is_continue())
        {}
        Ok(reader.end_reason())
    })
}

/// Of a simulated run.
pub fn events_of(header: Header) -> Events {
    Box::new(move |each| Ok(Sim::new(&header).run(each)))
}
