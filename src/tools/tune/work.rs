//! The budgets that limit how much a search may simulate.
//!
//! Work is counted and not timed, so that a slow machine gives the same answer as a fast one. The unit is one tick on
//! one joiner's link, which takes about 5 microseconds to simulate.

use crate::formats::profile::Profile;
use crate::model::settings::{Settings, Transport};
use crate::model::units::Span;

/// The most simulation work, in ticks on one joiner's link, for the first estimates of the command delay that each
/// combination of settings needs, all together. A profile that would take more is shortened to fit.
pub const FOR_ROUGH_DELAYS: u64 = 1_500_000;
/// The approximate number of simulated runs in the first estimate of the command delay that one combination of settings
/// needs.
pub const RUNS_FOR_A_ROUGH_DELAY: usize = 12;
/// The most simulation work, in ticks on one joiner's link, for confirming the best settings so far on many seeds.
pub const FOR_A_LEADER: u64 = 900_000;
/// The most simulation work, in ticks on one joiner's link, for the final check of the winning settings on seeds that
/// the search did not use.
pub const FOR_A_CHECK: u64 = 1_100_000;
/// The most work that one simulated run may take, counted in ticks on one joiner's link. A longer profile is shortened
/// to fit, even when the recommended settings get their final check.
pub const FOR_ONE_RUN: u64 = 400_000;
/// The total simulation work, in ticks on one joiner's link, after which the search stops switching between
/// combinations of settings, and finishes with the best one that it has.
pub const FOR_THE_SEARCH: u64 = 3_500_000;

/// The cost of simulating each packet after a tick's first, as a fraction of the cost of a tick with one packet.
const EXTRA_SEND: f64 = 0.35;
const KCP_UPDATES_PER_SECOND: f64 = 100.0;

/// Returns the work of simulating one second of play, in ticks on one joiner's link.
pub fn per_second(profile: &Profile, settings: &Settings) -> f64 {
    let links = (profile.peers.len() - 1).max(1) as f64;
    let extra_sends = match settings.transport {
        Transport::Udp => f64::from(settings.sends_per_tick - 1),
        // KCP also wakes on a timer of its own, to acknowledge and to resend.
        Transport::Kcp => 1.0 + KCP_UPDATES_PER_SECOND / settings.interval.hz() / 2.0,
        Transport::Tcp => 1.0,
    };
    settings.interval.hz() * links * (1.0 + EXTRA_SEND * extra_sends)
}

/// Returns the work of simulating the whole profile once, in ticks on one joiner's link.
pub fn of_a_run(profile: &Profile, settings: &Settings) -> u64 {
    (profile.duration.unwrap_or_default().as_secs() * per_second(profile, settings)).ceil().max(1.0) as u64
}

/// Returns how much playing time can be simulated with the budget `work`, if each second of play costs `per_second` in
/// the same unit. The time is rounded down to whole seconds.
pub fn play_within(work: u64, per_second: f64) -> Span {
    Span::secs((work as f64 / per_second).min(Span::YEAR.as_secs()) as i64)
}
