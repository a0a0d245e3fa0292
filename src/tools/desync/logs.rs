//! Opens the inputs of `diff`, presenting each peer of a capture as a state log.

use super::confirmed::{ConfirmedEvents, may_roll_back};
use crate::analysis::Fields;
use crate::formats::capture::{CaptureError, Header, Reader, hash_of_fields};
use crate::model::event::{Event, Kind};
use crate::model::units::text::printable;
use crate::model::units::{PeerId, Tick};
use crate::tools::import::state_log::{LogFormat, ReadOptions, StateLog};
use crate::tools::open;
use crate::tools::open::InputError;
use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::Path;

/// The name of the extra field that carries a tick's state hash when captures are compared.
pub const HASH_FIELD: &str = "(hash)";

/// A reader that turns one peer's ticks in a capture into JSON Lines. A line has the fields that were recorded for its
/// tick, and the state hash unless that is merely the hash of those fields.
struct Rows {
    reader: Reader<'static>,
    peer: PeerId,
    /// What holds the peer's ticks back until they are final. `None` if no tick of the run can have run twice.
    confirmed: Option<ConfirmedEvents>,
    /// The latest snapshot of the game's fields and its tick, held until the event for that tick is read.
    snapshot: Option<(Tick, Fields)>,
    /// The JSON text that has been produced and not yet read.
    text: VecDeque<u8>,
}

impl Rows {
    fn next_event(&mut self) -> Result<Option<Event>, CaptureError> {
        let Some(confirmed) = &mut self.confirmed else { return self.reader.next_event() };
        loop {
            if let Some(event) = confirmed.pop() {
                return Ok(Some(event));
            }
            match self.reader.next_event()? {
                Some(event) if event.peer == self.peer => confirmed.add(&event),
                Some(_) => {}
                None => {
                    confirmed.end();
                    return Ok(confirmed.pop());
                }
            }
        }
    }
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.is_empty() {
            let Some(event) = self.next_event().map_err(io::Error::other)? else { break };
            match event.kind {
                _ if event.peer != self.peer => {}
                Kind::Snapshot { tick, fields } => self.snapshot = Some((tick, fields)),
                Kind::Tick { tick, hash, .. } => {
                    let mut fields = match self.snapshot.take() {
                        Some((snapshot_tick, fields)) if snapshot_tick == tick => fields,
                        _ => Vec::new(),
                    };
                    if hash.is_none() && fields.is_empty() {
                        continue;
                    }
                    if let Some(hash) = hash.filter(|&hash| hash != hash_of_fields(&fields)) {
                        // The brackets keep a hash such as 0000000000000e10 from being read as a number.
                        fields.push((HASH_FIELD.into(), format!("[{hash}]")));
                    }
                    let avoid_tick_key = |name: String| {
                        if name.eq_ignore_ascii_case("tick") { format!("{name} (field)") } else { name }
                    };
                    let fields = fields.into_iter().map(|(name, value)| (avoid_tick_key(name), value.into()));
                    let row: serde_json::Value = [("tick".to_owned(), serde_json::Value::from(tick.0))]
                        .into_iter()
                        .chain(fields)
                        .collect();
                    writeln!(self.text, "{row}")?;
                }
                _ => {}
            }
        }
        self.text.read(buffer)
    }
}

fn recorded_peers(header: &Header) -> Vec<PeerId> {
    PeerId::all(header.devices.len()).filter(|&peer| header.has_events_of(peer)).collect()
}

fn state_log_of_peer(path: &Path, peer: PeerId) -> Result<StateLog<'static>, InputError> {
    let (header, reader) = open::open_capture(path)?;
    let label = printable(&format!("{} ({})", path.display(), header.profile.peers[peer].name));
    let confirmed = may_roll_back(&header).then(|| ConfirmedEvents::new(&header, peer));
    let mut rows =
        io::BufReader::new(Rows { reader, peer, confirmed, snapshot: None, text: VecDeque::new() });
    if io::BufRead::fill_buf(&mut rows).is_ok_and(<[u8]>::is_empty) {
        return Err(InputError::unfit(
            path,
            "it has no state to compare; record a hash or fields with the ticks",
        ));
    }
    let options = ReadOptions { tick: Some("tick".into()), ..ReadOptions::default() };
    let mut log = StateLog::open(&label, rows, &options)?;
    log.format = LogFormat::Capture;
    Ok(log)
}

/// Returns the header if `path` is a capture in a regular file. A pipe is not tried, since that would consume it.
fn header_of(path: &Path) -> Option<Header> {
    if !path.is_file() {
        return None;
    }
    let (header, _) = open::open_capture(path).ok()?;
    Some(header)
}

/// Opens the state logs that `diff` is to compare. Each of several paths may be a log, or a capture that stands for its
/// first peer. A single path must be a capture, and stands for all of its peers.
pub fn open_logs(paths: &[&Path], options: &ReadOptions) -> Result<Vec<StateLog<'static>>, InputError> {
    if let &[path] = paths {
        open::must_exist(path)?;
        let peers = header_of(path).map(|header| recorded_peers(&header)).filter(|peers| peers.len() > 1);
        let peers = peers.ok_or_else(|| {
            InputError::unfit(path, "it is no capture of several peers; give a second file")
        })?;
        return peers.into_iter().map(|peer| state_log_of_peer(path, peer)).collect();
    }
    let open = |&path: &&Path| {
        let Some(peers) = header_of(path).map(|header| recorded_peers(&header)) else {
            return open::open_state_log(path, options);
        };
        let mut log = state_log_of_peer(path, peers[0])?;
        if peers.len() > 1 {
            log.warnings.push(format!(
                "only {} is compared; give that capture alone to compare its peers",
                log.label
            ));
        }
        Ok(log)
    };
    paths.iter().map(open).collect()
}

/// Opens one or two captures for a test, as a list that holds their logs.
#[cfg(test)]
pub fn pairs(a: &Path, b: Option<&Path>) -> Result<Vec<Vec<StateLog<'static>>>, InputError> {
    Ok(vec![open_logs(&Vec::from_iter([a].into_iter().chain(b)), &ReadOptions::default())?])
}
