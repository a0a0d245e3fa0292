//! What the classic protocol says about itself.

use super::rerun::Rerun;
use crate::engine::protocol::description::{Adjustments, Description, Margin, Scheduling, Stalls};
use crate::game::demo::Randomness;
use crate::model::settings::DriftControl;
use crate::model::units::Span;

/// The properties of the classic protocol that the rest of stepgauge depends on.
pub const DESCRIPTION: Description = Description {
    most_peers: 2,
    transports: &[],
    sequence_number: |_| None,
    margin: Margin::CommandDelay,
    default_delay_ticks: 10,
    rolls_back: false,
    allows_dedicated_host: false,
    allows_rejoining: false,
    default_timeout: Span::secs(15),
    can_ship: false,
    drift_controls: &[DriftControl::Off, DriftControl::SlowOnly, DriftControl::SlowAndFast],
    default_drift_control: DriftControl::SlowOnly,
    has_auto_delay: false,
    has_sends_per_tick: false,
    checks_tick_zero: false,
    stalls: Stalls::AfterMissedChecks,
    scheduling: Scheduling::ByReceiver,
    adjustments: Adjustments::OnChecks,
    cure_for_transit_as_drift: "Use the strict protocol with smooth drift control, or take half the round trip and \
                                the wait for a frame off the gap.",
    check_cadences_to_tune: Some(&[1, 2, 4, 7, 12, 20]),
    untunable_flaws: Some(
        "Under classic, commands that cross on the link can jam or desync at any setting, and a broken connection is \
         a deadlock. Only the strict protocol mends that.",
    ),
    replay_timing: Some(|settings| Box::new(Rerun::new(settings))),
    demo_randomness: Randomness::ShortCycle,
};
