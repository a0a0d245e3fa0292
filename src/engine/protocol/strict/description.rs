//! What the strict protocol says about itself.

use super::wire;
use crate::engine::protocol::description::{Adjustments, Description, Margin, Scheduling, Stalls};
use crate::game::demo::Randomness;
use crate::model::settings::{DriftControl, Named, Transport};
use crate::model::units::{MAX_PEERS, Span};

/// The properties of the strict protocol that the rest of stepgauge depends on.
pub const DESCRIPTION: Description = Description {
    most_peers: MAX_PEERS,
    transports: Transport::ALL,
    sequence_number: |payload| wire::read(payload).map(|(head, _items)| head.number),
    margin: Margin::CommandDelay,
    default_delay_ticks: 10,
    rolls_back: false,
    allows_dedicated_host: true,
    allows_rejoining: false,
    default_timeout: Span::secs(15),
    can_ship: true,
    drift_controls: &[
        DriftControl::Smooth,
        DriftControl::Off,
        DriftControl::SlowOnly,
        DriftControl::SlowAndFast,
    ],
    default_drift_control: DriftControl::Smooth,
    has_auto_delay: true,
    has_sends_per_tick: true,
    checks_tick_zero: true,
    stalls: Stalls::ForCommands,
    scheduling: Scheduling::AfterExactDelay,
    adjustments: Adjustments::Continuous,
    cure_for_transit_as_drift: "Use drift_control = \"smooth\".",
    check_cadences_to_tune: None,
    untunable_flaws: None,
    replay_timing: None,
    demo_randomness: Randomness::Seeded,
};
