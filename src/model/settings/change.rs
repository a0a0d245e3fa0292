//! A change of settings, or of the link, during a run.

use super::buffering::{Buffer, CatchUp, Redundancy};
use super::choices::DriftControl;
use super::limits::{CHECK_TICKS, DATAGRAM_BYTES, DELAY_TICKS, INTERVAL, SENDS_PER_TICK, within};
use super::link::LinkSettings;
use crate::model::units::Interval;
use serde::{Deserialize, Serialize};

/// A change to the settings or the link during a run. It holds only the values that change, so that two people can move
/// different sliders at the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_ticks: Option<u32>,
    /// Turns the host's automatic adjustment of the command delay on or off. A change that sets only `delay_ticks`
    /// turns it off. A change that sets `delay_ticks` and has `Some(true)` here is one of those automatic adjustments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_delay: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_ticks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift_control: Option<DriftControl>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sends_per_tick: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer_ticks: Option<Buffer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redundancy: Option<Redundancy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catch_up: Option<CatchUp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub datagram_bytes: Option<u32>,
    /// New values for keys of the profile's `[link]`, which applies to all peers. A key that is not set stays as it
    /// was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<LinkSettings>,
    /// Whether the change comes from an `[[event]]` of the profile. If so, `link` is applied at the event's time,
    /// without waiting for the peers to agree on a tick for it, since a link that drops every packet could not deliver
    /// the change that repairs it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scripted: bool,
}

impl Change {
    /// Returns whether this change is the host's automatic adjustment of the command delay.
    pub fn is_automatic(&self) -> bool {
        self.delay_ticks.is_some() && self.auto_delay == Some(true)
    }

    /// Returns whether every value in this change is in its allowed range.
    pub fn is_within_limits(&self) -> bool {
        within(self.interval.map(Interval::span), INTERVAL)
            && within(self.delay_ticks, DELAY_TICKS)
            && within(self.check_ticks, CHECK_TICKS)
            && within(self.sends_per_tick, SENDS_PER_TICK)
            && within(self.datagram_bytes, DATAGRAM_BYTES)
            && self.link.is_none_or(|link| link.is_within_limits())
    }
}
