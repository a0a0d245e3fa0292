//! One peer's hitch, as a part of an incident.

use crate::analysis::hitch::{Cause, Gap};
use crate::analysis::segment::Segment;
use crate::analysis::stream::Analysis;
use crate::analysis::timeline::{Delivery, Hitch};
use crate::model::settings::Settings;
use crate::model::units::{PeerId, Span, Tick, Time};

/// One peer's hitch, with the settings under which it happened.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub peer: PeerId,
    pub hitch: Hitch,
    pub settings: Settings,
    /// Whether the peer's record ended in the middle of the hitch.
    pub is_unfinished: bool,
}

impl Member {
    /// When the tick that was held up should have run.
    pub fn due(&self) -> Time {
        self.hitch.time - self.hitch.gap.excess()
    }

    /// The wait for another peer, if that is what caused the hitch.
    pub fn wait(&self) -> Option<Delivery> {
        self.hitch.wait.filter(|_| matches!(self.hitch.cause, Cause::Network | Cause::Peer))
    }

    /// Whether the hitch may only be the echo of an earlier one: the awaited commands were sent late, and then came
    /// within the command delay.
    pub fn is_an_echo(&self) -> bool {
        let came_in_time = |wait: Delivery| wait.took().is_some_and(|took| took <= self.settings.slack());
        self.hitch.cause == Cause::Peer || (!self.is_server_paced() && self.wait().is_some_and(came_in_time))
    }

    /// Whether a server sets the pace, so that only its own hitches spread to other peers.
    pub fn is_server_paced(&self) -> bool {
        self.settings.protocol.description().is_server_paced()
    }

    /// How long after this hitch has ended its echo may begin.
    pub fn reach(&self) -> Span {
        self.settings.slack() + self.settings.interval.span() * 2
    }

    pub fn ticks_in(&self, span: Span) -> u32 {
        // A thousandth of a tick is allowed for, so that the rounding of times cannot add a whole tick.
        (span.share_of(self.settings.interval.span()).unwrap_or(0.0) - 0.001).ceil() as u32
    }
}

/// The settings under which the gap before `tick` ran.
fn settings_before(segments: &[Segment], tick: Tick) -> Settings {
    segments[segments.partition_point(|segment| segment.from_tick < tick).saturating_sub(1)].settings
}

/// The hitch that `peer` was still in when its record ended, if there was one.
fn unfinished(analysis: &Analysis, peer: PeerId) -> Option<Member> {
    let record = &analysis.records[peer];
    let cause = analysis.unfinished_cause(peer)?;
    let (began, time) = analysis.unfinished_gap(peer)?;
    let tick = record.latest_tick()?.saturating_add(1);
    let settings = settings_before(analysis.segments(), tick);
    let gap = Gap { length: time - began, interval: settings.interval.span(), ..Gap::default() };
    let hitch = Hitch { time, tick, gap, cause, wait: record.open_wait().map(Delivery::of) };
    Some(Member { peer, hitch, settings, is_unfinished: true })
}

/// Lists all the hitches that `analysis` has kept and that began at `from` or later, in the order in which they began.
pub(super) fn since(analysis: &Analysis, from: Time) -> Vec<Member> {
    let mut members = Vec::new();
    for (peer, lane) in analysis.lanes() {
        let first = lane.hitches.partition_point(|hitch| hitch.time < from);
        members.extend(lane.hitches.range(first..).map(|&hitch| {
            let settings = settings_before(analysis.segments(), hitch.tick);
            Member { peer, hitch, settings, is_unfinished: false }
        }));
        members.extend(unfinished(analysis, peer));
    }
    members.retain(|member| member.due() >= from);
    members.sort_by_key(Member::due);
    members
}
