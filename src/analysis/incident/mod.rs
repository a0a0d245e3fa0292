//! Incidents: the hitches that one cause gave to one or several peers, with the packets that were behind them.
//!
//! `grouping` decides which hitches belong together, and `packets` counts what was lost or late. docs/explain.md gives
//! the rules for users.

mod grouping;
mod member;
mod packets;

use super::hitch::Cause;
use super::stream::Analysis;
use super::timeline::Hitch;
use crate::engine::protocol::Margin;
use crate::model::units::{PeerId, Span, Tick, Time};
use std::ops::Range;

pub use packets::PacketTrouble;

/// How long after an incident the fate of its packets is known for sure.
const SETTLING: Span = Span::secs(5);

/// The hitches that one cause gave to one or several peers.
#[derive(Clone, Debug)]
pub struct Incident {
    /// From when the first tick that was held up was due, until the last one ran, on the common clock.
    pub during: Range<Time>,
    /// The first tick that was held up.
    pub tick: Tick,
    /// The time that each peer lost, in the order in which they were struck.
    pub losses: Vec<(PeerId, Span)>,
    pub hitch_count: usize,
    /// What started it. Where the others only waited for one peer, this is what held up that peer.
    pub cause: Cause,
    /// The longest hitch among those that had `cause`, and the peer that had it.
    pub origin: (PeerId, Hitch),
    /// The peer whose commands the others lacked. `None` if nobody waited.
    pub waiting_for: Option<PeerId>,
    /// The lost and late packets in each direction that carried the awaited commands. `None` if the capture cannot
    /// tell, and empty if the network was not the cause.
    pub packets: Option<Vec<PacketTrouble>>,
    /// Which setting the next two fields are about: the command delay or the buffer.
    pub margin: Margin,
    /// The value that the run had when the incident began. `None` for a buffer that each client sized for itself.
    pub delay_ticks: Option<u32>,
    /// The smallest value that would have prevented it. `None` if none would have, or if that is not known.
    pub delay_ticks_needed: Option<u32>,
    /// The least time in which the awaited commands could arrive, if even that is longer than the command delay.
    pub link_too_slow: Option<Span>,
    /// Whether it was over before the warm-up ended, so that the run's figures leave it out.
    pub is_in_warmup: bool,
    /// Whether a peer's record ended before the incident did.
    pub is_unfinished: bool,
}

impl Incident {
    /// The most time that any one peer lost.
    pub fn lost(&self) -> Span {
        self.losses.iter().map(|&(_, lost)| lost).max().unwrap_or_default()
    }

    pub fn packets_lost(&self) -> Option<u64> {
        self.packets.as_ref()?.iter().map(|trouble| trouble.lost).sum()
    }

    pub fn packets_late(&self) -> Option<u64> {
        self.packets.as_ref()?.iter().map(|trouble| trouble.late).sum()
    }

    /// Whether the count of lost packets is only an upper bound, because the capture lacks single packets.
    pub fn lost_is_a_bound(&self) -> bool {
        self.packets.iter().flatten().any(|trouble| trouble.lost_is_a_bound)
    }

    pub fn overlaps(&self, range: &Range<Time>) -> bool {
        self.during.start < range.end && range.start < self.during.end
    }
}

/// The incidents of a run that may still be going on. An update works out only the recent ones again.
#[derive(Default)]
pub struct IncidentList {
    pub worst_first: Vec<Incident>,
    /// The time up to which every peer's ticks were known at the last update. `None` before the first.
    known_until: Option<Time>,
}

impl IncidentList {
    /// Brings the list up to date. `analysis` must be the same one each time.
    pub fn update(&mut self, analysis: &Analysis) {
        let from = self.unsettled_from(analysis);
        self.worst_first.retain(|incident| incident.during.start < from);
        self.worst_first
            .extend(grouping::groups(analysis, from).iter().map(|group| group.to_incident(analysis)));
        self.worst_first.sort_by_key(|incident| (-incident.lost(), incident.during.start));
        let playing = PeerId::all(analysis.records.len()).filter(|&peer| !analysis.has_finished(peer));
        let last_tick =
            |peer: PeerId| analysis.unfinished_gap(peer).map_or(analysis.records[peer].reached, |gap| gap.0);
        self.known_until = Some(playing.map(last_tick).min().unwrap_or(analysis.reached()));
    }

    /// A time that lies in no incident, and before which later events can change none.
    fn unsettled_from(&self, analysis: &Analysis) -> Time {
        let Some(known_until) = self.known_until else { return Time(i64::MIN) };
        let settings = analysis.settings_at(known_until);
        let mut from = known_until - SETTLING - settings.margin() - settings.interval.span() * 2;
        while let Some(across) =
            self.worst_first.iter().find(|each| each.during.start < from && from <= each.during.end)
        {
            from = across.during.start;
        }
        from
    }
}

impl Analysis {
    /// Finds the run's incidents so far, worst first. There are none unless the analysis keeps plots.
    pub fn incidents(&self) -> Vec<Incident> {
        let mut list = IncidentList::default();
        list.update(self);
        list.worst_first
    }

    /// If so many hitches came that the oldest are no longer kept, returns the time from which all are.
    pub fn incidents_known_from(&self) -> Option<Time> {
        self.lanes().filter(|(_, lane)| lane.has_dropped_hitches).map(|(_, lane)| lane.hitches[0].time).max()
    }
}
