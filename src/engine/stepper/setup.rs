//! What a peer is told before a run.

use super::bot::BotSettings;
use crate::engine::pacer::PacerSpec;
use crate::model::event::Absence;
use crate::model::settings::{Change, Settings};
use crate::model::units::{HOST, PeerId, Span, Time};

/// Everything that one peer needs to start a run. Times are on that peer's own clock.
pub struct Setup {
    /// The peer that is being set up.
    pub me: PeerId,
    /// The time of each peer's first frame, indexed by peer.
    pub starts: Vec<Time>,
    /// Each peer's pacer, indexed by peer.
    pub pacers: Vec<PacerSpec>,
    /// False for a dedicated host, which issues no commands.
    pub host_plays: bool,
    pub seed: u64,
    pub settings: Settings,
    /// The end of the warm-up, from which packet loss is counted.
    pub warm: Time,
    /// Simulated work that is added to the real cost of every tick.
    pub work: Span,
    /// Further simulated work that is added to each tick on which states are compared.
    pub check_work: Span,
    /// The commands that this peer's bot issues.
    pub habits: BotSettings,
    /// The actions that the profile plans for this peer, each with its time, in any order.
    pub script: Vec<(Time, PlannedAction)>,
}

impl Setup {
    /// Whether the peer that is being set up issues commands.
    pub fn plays(&self) -> bool {
        self.host_plays || self.me != HOST
    }
}

/// An action that the profile makes a peer take at a set time.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "few of these exist at a time")]
pub enum PlannedAction {
    /// The peer freezes or goes to the background until the given time.
    Away { why: Absence, until: Time },
    /// The peer requests a change of settings.
    Change(Change),
    /// The peer leaves the run.
    Leave,
    /// The peer's connection breaks. This has no effect on a protocol that uses datagrams.
    Break,
}
