//! The segments that changes of the settings or of the link divide a run into.

use crate::engine::pacer::Reach;
use crate::formats::capture::Header;
use crate::model::settings::{LinkSettings, Settings};
use crate::model::units::{MAX_PEERS, Tick, Time};

/// The part of a run between two changes of the settings or of the link.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub from_tick: Tick,
    /// When the segment began, on the common clock. It comes from whichever peer's event was read first, so only plots
    /// use it.
    pub from: Time,
    pub settings: Settings,
    /// Whether `settings.check_ticks` describes the game. With its own netcode, that takes a change that has set it.
    pub knows_check_ticks: bool,
    /// The delay, loss and other impairments that apply to every link: the profile's `[link]`, with the changes made so
    /// far.
    pub link: LinkSettings,
    /// For each peer, the tick rate and the spacing of ticks that its pacer can achieve at this segment's tick
    /// interval.
    pub(super) reach: [Reach; MAX_PEERS],
}

impl Segment {
    pub(super) fn new(
        header: &Header,
        from_tick: Tick,
        from: Time,
        settings: Settings,
        link: LinkSettings,
    ) -> Self {
        let pacers = header.pacers();
        let reach = std::array::from_fn(|peer| {
            pacers.get(peer).map(|pacer| pacer.reach(settings.interval)).unwrap_or_default()
        });
        let knows_check_ticks = !header.has_own_netcode();
        Self { from_tick, from, settings, knows_check_ticks, link, reach }
    }
}
