//! The metrics that are one number for a run.

use super::row::metric_table;
use super::{Better, Tolerance, Unit};
use crate::analysis::{Field, PeerSummary, Smoothness};

/// Describes a metric that is one number for each peer of a run: how it is labelled, where its value comes from, and
/// how `compare` judges it.
pub struct FigureRow {
    /// The metric's name as shown to the user.
    pub label: &'static str,
    pub unit: Unit,
    pub better: Better,
    pub source: FigureSource,
    /// How much worse the figure may get, by default, before `compare` reports a regression. With `None`, `compare`
    /// shows the figure and does not judge it.
    pub tolerance: Option<Tolerance>,
}

/// Where a figure's value comes from.
#[derive(Clone, Copy)]
pub enum FigureSource {
    /// The function reads the figure from a peer's summary, and the figure gets a row in the printed table of peers.
    /// The second argument is [`PeerSummary::measured`] when the figure is printed, and [`PeerSummary::judged`] when it
    /// goes into a timing profile.
    Summary(fn(&PeerSummary, &Smoothness) -> Option<f64>),
    /// It is a count in a peer's summary, divided by the length of the run in seconds.
    PerSecond(fn(&PeerSummary) -> Option<u64>),
    /// It is added up from single samples while a timing profile is made, and is not in the summary.
    Samples,
    /// Only an imported log has it.
    Import,
}

/// The default tolerance for shares, such as those of hitches and of lost packets: 10% of the baseline's value or 0.25
/// percentage points, whichever is larger. The latter is half the share of hitches that smooth play allows.
const SHARE_TOLERANCE: Tolerance = Tolerance::units(0.1, 0.0025);
/// The default tolerance for the game's speed: 0.5% of real time, which is half the error that smooth play allows.
const SPEED_TOLERANCE: Tolerance = Tolerance::units(0.0, 0.005);

metric_table! {
    /// A metric that is one number for each peer of a run.
    Figure: FigureRow {
        /// Game time divided by real time.
        Speed = "speed" => FigureRow {
            label: "speed",
            unit: Unit::Speed,
            better: Better::NearOne,
            source: FigureSource::Summary(|_, smoothness| smoothness.speed),
            tolerance: Some(SPEED_TOLERANCE),
        },
        /// The share of the gaps between ticks that were hitches.
        HitchShare = "hitch_share" => FigureRow {
            label: "hitches, of gaps",
            unit: Unit::Share,
            better: Better::Lower,
            source: FigureSource::Summary(|_, smoothness| smoothness.hitch_share),
            tolerance: Some(SHARE_TOLERANCE),
        },
        /// The share of the time that was lost to hitches.
        HitchTimeShare = "hitch_time_share" => FigureRow {
            label: "hitches, of time",
            unit: Unit::Share,
            better: Better::Lower,
            source: FigureSource::Summary(|_, smoothness| smoothness.hitch_time_share),
            tolerance: Some(SHARE_TOLERANCE),
        },
        /// The share of the time that was lost to hitches in which the peer's thread was not running.
        FreezeShare = "freeze_share" => FigureRow {
            label: "freezes, of time",
            unit: Unit::Share,
            better: Better::Lower,
            source: FigureSource::Samples,
            tolerance: Some(SHARE_TOLERANCE),
        },
        /// The share of the time that was spent waiting for another peer.
        StallShare = "stall_share" => FigureRow {
            label: "stalled, of time",
            unit: Unit::Share,
            better: Better::Lower,
            source: FigureSource::Summary(|peer, smoothness| peer.stall_share.and(smoothness.stall_share)),
            tolerance: Some(SHARE_TOLERANCE),
        },
        /// The share of a client's ticks that ran in a burst, to catch up with the server.
        FastForwardShare = "fast_forward_share" => FigureRow {
            label: "fast-forwards, of ticks",
            unit: Unit::Share,
            better: Better::Lower,
            source: FigureSource::Summary(|_, smoothness| smoothness.fast_forward_share),
            tolerance: Some(SHARE_TOLERANCE),
        },
        /// How often the peer went back to run ticks again.
        RollbacksPerSecond = "rollbacks_per_second" => FigureRow {
            label: "rollbacks a second",
            unit: Unit::Plain,
            better: Better::Lower,
            source: FigureSource::Summary(|peer, _| peer.rollbacks_per_second),
            // It follows how often the other players act, which says nothing of the build.
            tolerance: None,
        },
        /// The share of the datagrams sent to this peer that did not arrive.
        LossShare = "loss_share" => FigureRow {
            label: "loss, incoming",
            unit: Unit::Share,
            better: Better::Lower,
            source: FigureSource::Summary(|peer, _| peer.loss_share),
            tolerance: Some(SHARE_TOLERANCE),
        },
        /// The game's packets that this peer sent each second.
        PacketsPerSecond = "packets_per_second" => FigureRow {
            label: "packets a second",
            unit: Unit::Plain,
            better: Better::Lower,
            source: FigureSource::PerSecond(|peer| peer.has(Field::PacketsSent).then_some(peer.packets_sent)),
            tolerance: None,
        },
        /// The bytes that this peer sent each second in the game's packets.
        BytesPerSecond = "bytes_per_second" => FigureRow {
            label: "bytes a second",
            unit: Unit::Plain,
            better: Better::Lower,
            source: FigureSource::PerSecond(|peer| peer.has(Field::BytesSent).then_some(peer.bytes_sent)),
            tolerance: None,
        },
        /// How many megabits a second a link could carry, according to an imported trace of its capacity.
        Capacity = "capacity_mbit_per_second" => FigureRow {
            label: "capacity, Mbit/s",
            unit: Unit::Plain,
            better: Better::Higher,
            source: FigureSource::Import,
            tolerance: Some(Tolerance::units(0.1, 0.0)),
        },
    }
}
