//! What a capture may hold. Its length has no limit, so these bound only what a reader has to keep, and how
//! much it reads to no purpose.

use crate::event::{Event, Kind};
use crate::settings::MAX_SEGMENTS;
use crate::units::MAX_PEERS;

pub const MAX_LINE_BYTES: u64 = 16 << 20;
pub const MAX_HEADER_VALUES: usize = 1_000_000;
pub const MAX_EVENT_VALUES: usize = 2_500_000;
const MAX_CHANGES: usize = 100_000;
const MAX_COMMAND_BYTES_A_TICK: usize = 128 << 20;
const FILLER_BYTES: usize = 16 << 20;
const FILLER_PER_EVENT_BYTE: u64 = 10;
/// No event is longer unless it holds a list.
const PLAIN_EVENT_BYTES: usize = 4 << 10;
/// What a line or a command costs beyond its bytes.
const OVERHEAD: usize = 64;

/// A problem and its remedy.
pub type Excess = (&'static str, &'static str);

#[derive(Default)]
struct OfPeer {
    later_segments: usize,
    changes: usize,
    command_bytes: usize,
}

#[derive(Default)]
pub struct Usage {
    filler: u64,
    useful: u64,
    peers: [OfPeer; MAX_PEERS],
    /// Such a game need not mark its ticks.
    pub is_own_loop: bool,
}

impl Usage {
    /// A line that is blank or of an unknown kind.
    pub fn add_filler(&mut self, bytes: usize) -> Result<(), Excess> {
        self.filler += (bytes + OVERHEAD) as u64;
        if self.filler > FILLER_BYTES as u64 + self.useful * FILLER_PER_EVENT_BYTE {
            return Err((
                "more than 16 MiB so far is blank or of unknown kinds, and little else",
                "update stepgauge, or get another copy of the file",
            ));
        }
        Ok(())
    }

    pub fn add_event(&mut self, event: &Event, bytes: usize) -> Result<(), Excess> {
        let peer = &mut self.peers[event.peer];
        let mut useful = bytes.min(PLAIN_EVENT_BYTES);
        match &event.kind {
            Kind::Snapshot { fields, .. } => {
                useful += fields.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
            }
            Kind::Settings { changes, .. } => {
                (peer.later_segments, peer.changes) = (peer.later_segments + 1, peer.changes + changes.len())
            }
            Kind::Command { data, .. } if !self.is_own_loop => peer.command_bytes += data.0.len() + OVERHEAD,
            Kind::Tick { .. } => peer.command_bytes = 0,
            _ => {}
        }
        let cut = "cut the file before this line to read the start";
        if peer.later_segments >= MAX_SEGMENTS || peer.changes > MAX_CHANGES {
            return Err(("a run has at most 10,000 segments and 100,000 changes of settings", cut));
        } else if peer.command_bytes > MAX_COMMAND_BYTES_A_TICK {
            return Err(("one tick has more than 128 MiB of commands", cut));
        }
        self.useful += useful.min(bytes) as u64;
        if bytes > useful { self.add_filler(bytes - useful) } else { Ok(()) }
    }
}
