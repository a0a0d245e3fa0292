//! What classic peers say to each other, in postcard's encoding, over a reliable and ordered stream.

use crate::event::Bytes;
use crate::lockstep::Mismatch;
use crate::units::{PeerId, Tick};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// What the live driver adds to each message: its length and a MAC.
pub const FRAMING_BYTES: usize = 4 + crate::lockstep::wire::MAC_BYTES;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub issuer: PeerId,
    pub number: u64,
    pub issued_tick: Tick,
    pub target: Tick,
    pub bytes: Bytes,
}

/// Those of one check or tick, which ordinarily take no allocation.
pub type Commands = SmallVec<[Command; 8]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a box would be an allocation on the timing thread")]
pub enum Say {
    New(Command),
    Back(Command),
    Check {
        tick: Tick,
        commands: Commands,
    },
    /// No part of the scheme: see `changes`.
    Beside(Beside),
}

/// Changes are in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Beside {
    Ask { change: Vec<u8> },
    Propose { change: Vec<u8>, not_before: Tick },
    Agree { from_tick: Tick },
}

/// A message, and what stepgauge sends along with it to measure the scheme without affecting it.
#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub say: Say,
    /// The receiver's messages by number, and the microseconds for which each was held.
    pub echoes: SmallVec<[(u64, u32); 16]>,
    /// With a check: the newest state hash, and its tick.
    pub hash: Option<(Tick, [u8; 8])>,
    pub mismatch: Option<Mismatch>,
}

impl Envelope {
    pub fn read(payload: &[u8]) -> Option<Self> {
        let envelope: Self = postcard::from_bytes(payload).ok()?;
        let fits = |tick: Tick| tick < 1 << 53;
        let command_fits = |command: &Command| command.issuer < 2 && fits(command.target);
        let well_formed = match &envelope.say {
            Say::New(command) | Say::Back(command) => command_fits(command),
            Say::Check { tick, commands } => fits(*tick) && commands.iter().all(command_fits),
            Say::Beside(_) => true,
        };
        well_formed.then_some(envelope)
    }
}
