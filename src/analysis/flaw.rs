//! The flaws that a run can show, and the form in which one is reported.

use crate::model::settings::named;
use crate::model::units::Tick;
use serde::Serialize;

named!(
/// A flaw in the protocol, its settings or the link that a run has shown. The most serious come first.
Flaw {
    /// Under the classic protocol, two peers' announcements of commands crossed on the link. The peers then disagree on
    /// which command comes first, so no later command can run.
    Jam = "jam",
    /// A connection broke, and the pause that follows can never end.
    Deadlock = "deadlock",
    /// Two peers ran the same command on different ticks.
    DifferentTicks = "different-ticks",
    /// Two peers ran the commands of one tick in a different order.
    DifferentOrder = "different-order",
    /// A peer slowed down because it mistook a packet's transit time for its own lead.
    TransitAsDrift = "transit-as-drift",
    /// With drift control off, a peer ran so far ahead that it stalled.
    UncorrectedDrift = "uncorrected-drift",
    /// All of a peer's commands ran later than the command delay promises.
    LateCommands = "late-commands",
    /// A peer's pacer cannot space ticks at the interval.
    UnreachableInterval = "unreachable-interval",
    /// Datagrams above some size never arrive.
    LargeDatagrams = "large-datagrams",
    /// More is sent than the link carries, so a queue on it fills.
    FillingQueue = "filling-queue",
    /// The link's delay spikes at regular times.
    PeriodicSpikes = "periodic-spikes",
    /// The link loses several packets in a row far more often than chance would.
    BurstyLoss = "bursty-loss",
    /// One direction of the link is much worse than the other.
    OneDirectionWorse = "one-direction-worse",
});

named!(
    /// The directions of a link that have a flaw. Up is from the peer that the diagnosis names.
    Direction { Up = "up", Down = "down", Both = "both" }
);

impl Flaw {
    /// The flaws of a link, as opposed to those of a protocol or its settings.
    pub const OF_LINKS: [Self; 5] = [
        Self::LargeDatagrams,
        Self::FillingQueue,
        Self::PeriodicSpikes,
        Self::BurstyLoss,
        Self::OneDirectionWorse,
    ];

    /// Whether this flaw is a jam, a deadlock or the cause of a desync. Those break a run, and the summary lists them
    /// as findings. The other flaws only make it play badly.
    pub fn is_a_finding(self) -> bool {
        self < Self::TransitAsDrift
    }
}

/// One occurrence of a flaw, explained for the user.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnosis {
    pub kind: Flaw,
    /// The name of the peer that showed the flaw.
    pub peer: String,
    /// The tick on which the flaw showed, or the first tick of the segment in which it did.
    pub tick: Tick,
    /// What happened, in whole sentences.
    pub text: String,
    /// What to change so that the flaw goes away.
    pub cure: String,
    /// For a flaw of a link, the directions that have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// For spikes of delay, the time from one to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period_ms: Option<f64>,
}
