//! A capture as state logs, for `diff`.

use crate::capture::{Header, Reader, hash_of_fields};
use crate::event::Kind;
use crate::import::StateLog;
use crate::platform::{self, InputError};
use crate::units::{PeerId, Tick, text::printable};
use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::Path;

/// One peer's ticks as JSON Lines: the fields where they come with the tick, and the hash unless it is only of those.
struct Rows {
    reader: Reader<'static>,
    peer: PeerId,
    snapshot: Option<(Tick, Vec<(String, String)>)>,
    text: VecDeque<u8>,
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.is_empty() {
            let Some(event) = self.reader.next_event().map_err(io::Error::other)? else { break };
            match event.kind {
                _ if event.peer != self.peer => {}
                Kind::Snapshot { tick, fields } => self.snapshot = Some((tick, fields)),
                Kind::Tick { tick, hash: Some(hash), .. } => {
                    let mut fields =
                        self.snapshot.take().filter(|each| each.0 == tick).map_or(Vec::new(), |each| each.1);
                    if hash != hash_of_fields(&fields) {
                        // In brackets, so that 0000000000000e10 is not read as a number.
                        fields.push(("(hash)".into(), format!("[{hash}]")));
                    }
                    let own_name = |name: String| {
                        if name.eq_ignore_ascii_case("tick") { format!("{name} (field)") } else { name }
                    };
                    let fields = fields.into_iter().map(|(name, value)| (own_name(name), value.into()));
                    let row: serde_json::Value = [("tick".to_owned(), serde_json::Value::from(tick))]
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

fn recorded(header: &Header) -> Vec<PeerId> {
    (0..header.devices.len()).filter(|&peer| header.has_events_of(peer)).collect()
}

fn of_peer(path: &Path, peer: PeerId) -> Result<StateLog<'static>, InputError> {
    let (header, reader) = platform::open_capture(path)?;
    let label = printable(&format!("{} ({})", path.display(), header.profile.peers[peer].name));
    let mut rows = io::BufReader::new(Rows { reader, peer, snapshot: None, text: VecDeque::new() });
    if io::BufRead::fill_buf(&mut rows).is_ok_and(<[u8]>::is_empty) {
        return Err(InputError::unfit(
            path,
            "it has no state to compare; record a hash or fields with the ticks",
        ));
    }
    Ok(StateLog::open(&label, rows)?)
}

fn header_of(path: &Path) -> Option<Header> {
    path.is_file().then(|| platform::open_capture(path).ok())?.map(|opened| opened.0)
}

/// What is to be compared: two logs or captures, or else the first peer of one capture and each other.
pub fn pairs(a: &Path, b: Option<&Path>) -> Result<Vec<[StateLog<'static>; 2]>, InputError> {
    let Some(b) = b else {
        let peers = header_of(a).map(|header| recorded(&header)).filter(|peers| peers.len() > 1);
        platform::must_exist(a)?;
        let peers = peers
            .ok_or_else(|| InputError::unfit(a, "it is no capture of several peers; give a second file"))?;
        return peers[1..].iter().map(|&other| Ok([of_peer(a, peers[0])?, of_peer(a, other)?])).collect();
    };
    let open = |path: &Path| {
        let Some(peers) = header_of(path).map(|header| recorded(&header)) else {
            return platform::open_state_log(path);
        };
        let mut log = of_peer(path, peers[0])?;
        let only_first =
            format!("only {} is compared; give that capture alone to compare its peers", log.label);
        log.warnings.extend((peers.len() > 1).then_some(only_first));
        Ok(log)
    };
    Ok(vec![[open(a)?, open(b)?]])
}
