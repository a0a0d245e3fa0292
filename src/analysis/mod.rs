//! Turns a run's events into figures. Plots, terminal output and JSON all take their numbers from here.
//!
//! [`Analysis`] reads the events as a stream. Each peer's events must be in order, but the result is the same however
//! the peers are interleaved, so every device in a run and every later `report` agree.
//!
//! An event first updates its own peer's `record`. Figures that need several peers, such as drift and desyncs, are
//! worked out in `tracks`, `states` and `link` once every peer has got far enough. `summary` then collects the results.

mod budget;
mod changeover;
mod clock;
mod commands;
mod conditions;
mod devices;
mod diagnosis;
mod distribution;
mod flaw;
mod guesses;
mod history;
mod hitch;
mod incident;
mod link;
pub mod metrics;
mod packet_log;
mod range;
mod record;
mod sample;
mod segment;
mod segmented;
mod series;
mod smoothness;
mod states;
mod status;
mod stored;
mod stream;
mod summary;
mod suspect;
mod tally;
mod timeline;
pub mod timing_profile;
mod tracks;

pub use budget::{Allowance, Costs, Limit, desync_detection, nominal_latency_ms, ticks_for_a_hash};
pub use clock::WANDER;
pub use commands::Milestone;
pub use conditions::Conditions;
pub use distribution::{Distribution, PER_UNIT, Stats};
pub use flaw::{Diagnosis, Flaw};
pub use guesses::Guesses;
pub use hitch::Cause;
pub use incident::{Incident, IncidentList, PacketTrouble};
pub use metrics::{Line, Quantity};
pub use packet_log::{Fate, QuickestTransit};
pub use range::{PeerInRange, RangeFigures, RangeSums};
pub use sample::{Fact, Sample};
pub use segment::Segment;
pub use segmented::SegmentedDistribution;
pub use series::Bucket;
pub use smoothness::{MAX_FAST_FORWARD_SHARE, MAX_HITCH_SHARE, Smoothness};
pub use states::Desync;
pub use stream::Analysis;
pub use summary::{
    Departure, DurationStats, Field, Finding, FindingKind, LinkIs, Note, PeerFigures, PeerSummary,
    SegmentSummary, Summary,
};
pub use suspect::{Evidence, Fields, differing, draws};
pub use timeline::Mark;
#[cfg(test)]
pub use timeline::PeerPlots;
