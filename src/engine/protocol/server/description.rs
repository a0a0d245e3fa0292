//! What the server protocol says about itself.

use super::wire;
use crate::engine::protocol::description::{Adjustments, Description, Margin, Scheduling, Stalls};
use crate::game::demo::Randomness;
use crate::model::settings::{DriftControl, Named, Transport};
use crate::model::units::{MAX_PEERS, Span};

/// The properties of the server protocol that the rest of stepgauge depends on.
pub const DESCRIPTION: Description = Description {
    most_peers: MAX_PEERS,
    transports: Transport::ALL,
    sequence_number: |payload| wire::read(payload).map(|(head, _items)| head.number),
    margin: Margin::Buffer,
    default_delay_ticks: 10,
    rolls_back: false,
    allows_dedicated_host: true,
    allows_rejoining: true,
    // An absent client holds nobody up, so its seat can be kept for long enough to start a game again.
    default_timeout: Span::secs(60),
    can_ship: true,
    // `catch_up` decides how a client follows the server, so there is nothing to choose here.
    drift_controls: &[DriftControl::Smooth],
    default_drift_control: DriftControl::Smooth,
    has_auto_delay: false,
    has_sends_per_tick: true,
    checks_tick_zero: true,
    stalls: Stalls::ForTheServer,
    scheduling: Scheduling::ByServer,
    adjustments: Adjustments::Continuous,
    cure_for_transit_as_drift: "Use catch_up = \"smooth\".",
    check_cadences_to_tune: None,
    untunable_flaws: None,
    replay_timing: None,
    demo_randomness: Randomness::Seeded,
};
