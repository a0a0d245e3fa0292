//! Counts the packets that were lost or late while peers waited for commands.

use super::member::Member;
use crate::analysis::packet_log::{Direction, Fate, Packet};
use crate::analysis::stream::Analysis;
use crate::analysis::timeline::Delivery;
use crate::model::settings::Settings;
use crate::model::units::{HOST, PeerId, Span, Time};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// How far before a wait an unbroken run of lost packets is followed.
const LONGEST_LOOK_BACK: Span = Span::secs(10);

/// The packets in one direction that were behind an incident.
#[derive(Clone, Copy, Debug)]
pub struct PacketTrouble {
    pub from: PeerId,
    pub to: PeerId,
    /// `None` over TCP, which hides loss.
    pub lost: Option<u64>,
    /// Whether `lost` is only an upper bound, from a capture that has totals and no single packets.
    pub lost_is_a_bound: bool,
    /// The packets that took longer than the command delay or the buffer allows for. `None` if the packets' times are not known.
    pub late: Option<u64>,
    /// The longest time that one of the packets took.
    pub slowest: Option<Span>,
    /// The shortest time that a packet took, around the incident.
    pub(super) quickest: Option<Span>,
    /// The longest time from sending one of the packets until it, or any later one, arrived.
    longest_delivery: Option<Span>,
}

/// The times in which awaited commands were on their way in one direction.
struct Windows {
    each: Vec<Range<Time>>,
    settings: Settings,
    /// How far beyond the first and the last window an unbroken run of lost or late packets is followed.
    margin: Span,
}

impl Windows {
    /// From the start of the first window to the end of the last.
    fn span(&self) -> Range<Time> {
        let cover = |so_far: Range<Time>, window: &Range<Time>| {
            so_far.start.min(window.start)..so_far.end.max(window.end)
        };
        self.each.iter().fold(self.each[0].clone(), cover)
    }

    /// Picks out of `packets` those that were sent in a window, and those that continue an unbroken run of bad ones
    /// from there. A packet that left less than `quickest` before a window's end cannot have prolonged that wait.
    fn pick(&self, packets: &[Packet], quickest: Span, is_bad: impl Fn(&Packet) -> bool) -> Vec<Packet> {
        let mut is_picked = vec![false; packets.len()];
        for window in &self.each {
            let start = packets.partition_point(|packet| packet.sent < window.start);
            let end = packets.partition_point(|packet| packet.sent <= window.end - quickest).max(start);
            is_picked[start..end].fill(true);
        }
        let forwards = (1..packets.len()).map(|index| (index - 1, index));
        let backwards = (1..packets.len()).rev().map(|index| (index, index - 1));
        for (from, next) in forwards.chain(backwards) {
            is_picked[next] |= is_picked[from] && is_bad(&packets[from]) && is_bad(&packets[next]);
        }
        packets.iter().zip(is_picked).filter_map(|(&packet, is_picked)| is_picked.then_some(packet)).collect()
    }
}

/// Counts the trouble in each direction that carried the commands of `waits`. Returns `None` if the capture does not
/// say for one of them.
pub(super) fn behind(analysis: &Analysis, waits: &[(Member, Delivery)]) -> Option<Vec<PacketTrouble>> {
    let log = analysis.packet_log()?;
    let mut directions: BTreeMap<(PeerId, PeerId), Windows> = BTreeMap::new();
    for (member, wait) in waits {
        let delay = member.settings.margin();
        for ends in log.path(wait.from, member.peer) {
            let windows = directions.entry(ends).or_insert(Windows {
                each: Vec::new(),
                settings: member.settings,
                margin: member.reach(),
            });
            windows.each.push(wait.sent.unwrap_or(wait.due - delay)..wait.arrived);
        }
    }
    let counts = directions
        .iter()
        .map(|(&(from, to), windows)| count(analysis, from, to, log.direction(from, to)?, windows));
    counts.collect::<Option<Vec<_>>>().filter(|troubles| !troubles.is_empty())
}

fn count(
    analysis: &Analysis,
    from: PeerId,
    to: PeerId,
    direction: &Direction,
    windows: &Windows,
) -> Option<PacketTrouble> {
    let header = analysis.header();
    if !header.has_events_of(to) {
        return None;
    }
    let during = windows.span();
    // A missing event looks just like a lost packet.
    let has_holes = [from, to].iter().any(|&peer| analysis.records[peer].dropped > 0);
    if has_holes || !direction.has_packets_from(during.start) {
        let lost = Some(direction.lost_at_most(during)?);
        return Some(PacketTrouble {
            from,
            to,
            lost,
            lost_is_a_bound: true,
            late: None,
            slowest: None,
            quickest: None,
            longest_delivery: None,
        });
    }
    let around = packets_around(analysis, from, to, during, windows.margin);
    let hides_loss = !header.has_own_netcode() && header.profile.settings.uses_a_connection();
    let are_timed = header.has_events_of(from) && !analysis.is_by_wall_clocks();
    let quickest = around.iter().filter_map(Packet::transit).min().filter(|_| are_timed);
    let is_late =
        |packet: &Packet| are_timed && packet.is_late(&windows.settings, quickest.unwrap_or_default());
    let packets = windows
        .pick(&around, quickest.unwrap_or_default(), |packet| packet.fate == Fate::Lost || is_late(packet));
    Some(PacketTrouble {
        from,
        to,
        lost: (!hides_loss).then(|| packets.iter().filter(|packet| packet.fate == Fate::Lost).count() as u64),
        lost_is_a_bound: false,
        late: are_timed.then(|| packets.iter().filter(|packet| is_late(packet)).count() as u64),
        slowest: packets.iter().filter_map(Packet::transit).max().filter(|_| are_timed),
        quickest,
        longest_delivery: longest_delivery(&packets, &around).filter(|_| are_timed),
    })
}

/// Lists the packets that were sent `during` a time or within `margin` of it, and further back while they were lost.
fn packets_around(
    analysis: &Analysis,
    from: PeerId,
    to: PeerId,
    during: Range<Time>,
    margin: Span,
) -> Vec<Packet> {
    let mut start = during.start - margin;
    let begins_with_a_loss = |start: Time| {
        analysis
            .packets(from, to, start..start + margin)
            .next()
            .is_some_and(|packet| packet.fate == Fate::Lost)
    };
    while during.start - start < LONGEST_LOOK_BACK && begins_with_a_loss(start) {
        start = start - margin;
    }
    analysis.packets(from, to, start..during.end + margin).collect()
}

/// The longest time from sending one of the `picked` packets until it, or any later one of `all`, arrived.
fn longest_delivery(picked: &[Packet], all: &[Packet]) -> Option<Span> {
    let mut later = all.iter().rev().peekable();
    let mut first_arrival = Time::NEVER;
    let deliveries = picked.iter().rev().filter_map(|packet| {
        while let Some(other) = later.next_if(|other| other.sent >= packet.sent) {
            first_arrival =
                first_arrival.min(other.transit().map_or(Time::NEVER, |transit| other.sent + transit));
        }
        (first_arrival != Time::NEVER).then(|| first_arrival - packet.sent)
    });
    deliveries.max()
}

/// Lists each way that the commands of `waits` took, as the trouble on its one or two hops.
pub(super) fn ways(
    analysis: &Analysis,
    waits: &[(Member, Delivery)],
    troubles: &[PacketTrouble],
) -> Vec<Vec<PacketTrouble>> {
    let path =
        |(member, wait): &(Member, Delivery)| Some(analysis.packet_log()?.path(wait.from, member.peer));
    let paths: BTreeSet<_> = waits.iter().filter_map(path).collect();
    let hops =
        |path: &Vec<_>| troubles.iter().filter(|hop| path.contains(&(hop.from, hop.to))).copied().collect();
    paths.iter().map(hops).collect()
}

/// The least time in which a packet could travel all the hops of `way`.
pub(super) fn quickest_way(way: &[PacketTrouble]) -> Option<Span> {
    way.iter().try_fold(Span::ZERO, |sum, hop| Some(sum + hop.quickest?))
}

/// The time that commands took along `way` if they met the worst of one hop, and the best of any other.
pub(super) fn slowest_way(way: &[PacketTrouble]) -> Option<Span> {
    let most_added = way.iter().filter_map(|hop| Some(hop.longest_delivery? - hop.quickest?)).max()?;
    Some(quickest_way(way)? + most_added)
}

/// The sender of the most lost and late packets. If both directions of a link suffered about equally, it is the joiner,
/// whose link that is.
pub(super) fn most_troubled_sender(troubles: &[PacketTrouble]) -> Option<PeerId> {
    let weight = |trouble: &&PacketTrouble| {
        let count = trouble.lost.unwrap_or(0) + trouble.late.unwrap_or(0);
        count * if trouble.from == HOST { 3 } else { 4 }
    };
    troubles.iter().filter(|trouble| weight(trouble) > 0).max_by_key(weight).map(|trouble| trouble.from)
}
