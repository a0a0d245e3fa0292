//! Every peer's events so far, in compressed batches.
//!
//! Connections are fed from here, each at its own pace, so a watcher that comes late or a peer that
//! comes back gets the whole run. The app saves captures from here too.

use super::lock;
use crate::event::Event;
use crate::units::{MAX_PEERS, PeerId};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

/// More than this goes to a nameless temporary file, so that memory stays flat.
const IN_MEMORY: usize = 4 << 20;
const MAX_LINES_BYTES: u64 = 16 << 20;

/// For each peer, the number of its next event.
pub type Have = [u64; MAX_PEERS];

/// Consecutive events of one peer, as deflated capture lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub peer: PeerId,
    pub first_seq: u64,
    pub count: u64,
    deflated: Vec<u8>,
}

impl Batch {
    pub fn new(peer: PeerId, first_seq: u64, count: u64, lines: &[u8]) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
        let deflated =
            encoder.write_all(lines).and_then(|()| encoder.finish()).expect("writing to memory cannot fail");
        Self { peer, first_seq, count, deflated }
    }

    pub fn lines(&self) -> io::Result<Vec<u8>> {
        let mut lines = Vec::new();
        DeflateDecoder::new(self.deflated.as_slice()).take(MAX_LINES_BYTES).read_to_end(&mut lines)?;
        Ok(lines)
    }

    /// What its `lines` hold, if that is what it says, and can be of a run of so many `peers`.
    pub fn events(&self, lines: &[u8], peers: usize) -> Option<Vec<Event>> {
        let read = |(index, line): (usize, &[u8])| {
            let event: Event = serde_json::from_slice(line).ok()?;
            let is_in_place =
                event.peer == self.peer && event.seq.checked_sub(self.first_seq) == Some(index as u64);
            (line.ends_with(b"\n") && is_in_place && event.is_possible(peers)).then_some(event)
        };
        let events: Option<Vec<_>> =
            lines.split_inclusive(|&byte| byte == b'\n').enumerate().map(read).collect();
        events.filter(|events| events.len() as u64 == self.count)
    }
}

/// Batches, each after its length. The first `on_disk` bytes are in the file, and the rest in `tail`.
#[derive(Default)]
struct Store {
    file: Option<File>,
    on_disk: u64,
    tail: Vec<u8>,
    failed_spills: usize,
    have: Have,
}

#[derive(Default)]
pub struct Spool(Mutex<Store>);

impl Spool {
    pub fn have(&self) -> Have {
        lock(&self.0).have
    }

    pub fn append(&self, batch: &Batch) {
        let bytes = postcard::to_stdvec(batch).expect("a batch is plain data");
        let mut store = lock(&self.0);
        store.have[batch.peer] = batch.first_seq + batch.count;
        store.tail.extend((bytes.len() as u32).to_le_bytes());
        store.tail.extend(bytes);
        // Without room on disk it stays in memory, and nothing is lost.
        if store.tail.len() > IN_MEMORY * (store.failed_spills + 1) && store.spill().is_err() {
            store.failed_spills += 1;
        }
    }

    /// Gives the lines of every batch so far.
    pub fn for_each(&self, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut cursor = 0;
        while let Some(batch) = self.read(&mut cursor)? {
            each(&batch.lines()?)?;
        }
        Ok(())
    }

    /// The batch at `cursor`, which starts at 0 and is moved past it.
    pub fn read(&self, cursor: &mut u64) -> io::Result<Option<Batch>> {
        let mut store = lock(&self.0);
        if *cursor == store.on_disk + store.tail.len() as u64 {
            return Ok(None);
        }
        let mut length = [0; 4];
        store.read_at(cursor, &mut length)?;
        let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
        store.read_at(cursor, &mut bytes)?;
        postcard::from_bytes(&bytes).map(Some).map_err(io::Error::other)
    }
}

impl Store {
    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(self.on_disk))?;
        file.write_all(&self.tail)?;
        self.on_disk += self.tail.len() as u64;
        self.tail.clear();
        self.failed_spills = 0;
        Ok(())
    }

    fn read_at(&mut self, cursor: &mut u64, into: &mut [u8]) -> io::Result<()> {
        match &mut self.file {
            Some(file) if *cursor < self.on_disk => {
                file.seek(SeekFrom::Start(*cursor))?;
                file.read_exact(into)?;
            }
            _ => (&self.tail[(*cursor - self.on_disk) as usize..]).read_exact(into)?,
        }
        *cursor += into.len() as u64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_is_far_behind_misses_nothing_and_costs_no_memory() {
        let spool = Spool::default();
        for seq in 0..100 {
            spool.append(&Batch { peer: 1, first_seq: seq, count: 1, deflated: vec![seq as u8; 100_000] });
            assert!(lock(&spool.0).tail.len() <= IN_MEMORY);
        }
        let mut cursor = 0;
        let read = std::iter::from_fn(|| spool.read(&mut cursor).unwrap());
        assert!(
            read.map(|batch| (batch.first_seq, batch.deflated[99_999]))
                .eq((0..100).map(|seq| (seq, seq as u8)))
        );
        assert_eq!(spool.have()[1], 100);
    }
}
