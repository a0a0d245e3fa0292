//! Decides which hitches belong to the same incident.
//!
//! A hitch spreads: the others wait for a peer that has stopped, and it then waits for them. So a hitch joins an
//! incident that ended at most one command delay earlier, unless it has a different cause of its own.

use super::Incident;
use super::member::{self, Member};
use super::packets::{self, PacketTrouble};
use crate::analysis::hitch::Cause;
use crate::analysis::stream::Analysis;
use crate::analysis::timeline::Delivery;
use crate::analysis::tracks::Awaited;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Time};

/// How many of a group's latest hitches can still have an echo: a few for each peer.
const RECENT_HITCHES: usize = 4 * MAX_PEERS;

/// The hitches of one incident, in the order in which they began.
pub(super) struct Group {
    members: Vec<Member>,
    cause: Cause,
    /// The time that each peer has lost.
    losses: Vec<(PeerId, Span)>,
    /// The latest time at which a further hitch may begin.
    open_until: Time,
}

impl Group {
    fn has(&self, peer: PeerId) -> bool {
        self.losses.iter().any(|&(member, _)| member == peer)
    }

    /// The hitches that ended recently enough for `new` to be their echo.
    fn within_reach_of(&self, new: &Member) -> impl Iterator<Item = &Member> {
        let recent = self.members.iter().rev().take(RECENT_HITCHES);
        recent.filter(|member| member.hitch.time + member.reach() >= new.due())
    }

    fn accepts(&self, new: &Member) -> bool {
        let first = &self.members[0];
        let awaited = |member: &Member| member.wait().map(|wait| wait.from);
        match (awaited(new), new.hitch.cause) {
            // Each of a server's clients has a link and a device of its own. Their hitches are one incident only if
            // the server caused them, or if they began together.
            (_, cause) if new.is_server_paced() && cause != Cause::Peer && new.peer != HOST => {
                let began_together = new.due() <= first.due() + new.settings.interval.span() * 2;
                let is_shared =
                    began_together && first.hitch.gap.excess().min(new.hitch.gap.excess()) > new.reach();
                self.cause == cause && (self.has(new.peer) || is_shared)
            }
            (Some(_), Cause::Network) if self.cause == Cause::Network => true,
            (Some(other), _) => {
                // The joiners' commands pass through the host, so its hitch can hold up anyone's.
                let is_involved = [other, new.peer, HOST].iter().any(|&peer| self.has(peer));
                new.is_an_echo() && (is_involved || awaited(first) == Some(other))
            }
            // The others may begin to wait for a peer just before its own hitch, which shows the cause, is due.
            (None, _) if self.cause == Cause::Peer => {
                awaited(first) == Some(new.peer) && new.due() <= first.due() + first.reach()
            }
            // The peers that follow a slow one are told to slow down too.
            (None, Cause::Adjustment) if self.cause == Cause::Work => {
                self.within_reach_of(new).any(|member| member.hitch.cause == Cause::Work)
            }
            (None, cause) => self.cause == cause,
        }
    }

    fn add(&mut self, new: Member) {
        if self.cause == Cause::Peer && new.wait().is_none() {
            self.cause = new.hitch.cause;
        }
        match self.losses.iter_mut().find(|(peer, _)| *peer == new.peer) {
            Some((_, lost)) => *lost += new.hitch.gap.excess(),
            None => self.losses.push((new.peer, new.hitch.gap.excess())),
        }
        self.open_until = self.open_until.max(new.hitch.time + new.reach());
        self.members.push(new);
    }

    /// The waits that the network itself caused. The first counts even if it looks like an echo, since nothing else
    /// explains it.
    fn network_waits(&self) -> Vec<(Member, Delivery)> {
        let own =
            self.members.iter().enumerate().filter(|(index, member)| *index == 0 || !member.is_an_echo());
        own.filter_map(|(_, member)| Some((*member, member.wait()?))).collect()
    }

    /// The shortest command delay or buffer with which all that was awaited would have been in time. `ways` has the
    /// trouble on each way that it took.
    fn delay_ticks_needed(&self, waits: &[(Member, Delivery)], ways: &[Vec<PacketTrouble>]) -> Option<u32> {
        let (first, first_wait) = waits.first()?;
        let (longest, _) = waits.iter().max_by_key(|(member, _)| member.hitch.gap.length)?;
        if longest.is_unfinished {
            return None;
        }
        let delay_ticks = match first_wait.awaited {
            Awaited::Commands { delay_ticks } => delay_ticks,
            Awaited::ServersTick => return buffer_ticks_needed(waits, ways),
            Awaited::Checks { .. } => return None,
        };
        // The first stall includes how far this peer was ahead of the other. Later stalls are distorted by the earlier
        // ones, so of those only the time that the commands took is used.
        let for_the_first = delay_ticks.saturating_add(first.ticks_in(first_wait.arrived - first_wait.due));
        let for_the_rest = waits.iter().filter_map(|(member, wait)| Some(member.ticks_in(wait.took()?)));
        // A sender that was itself stalled sent its commands in the middle of a run of lost packets. With a longer
        // delay it would have sent them at the start.
        let for_the_packets =
            ways.iter().filter_map(|way| packets::slowest_way(way)).map(|took| first.ticks_in(took));
        let before_a_stall = for_the_rest.chain(for_the_packets).chain([for_the_first]).max()?;
        Some(before_a_stall.saturating_sub(first.settings.guessed_ticks()))
    }

    pub fn to_incident(&self, analysis: &Analysis) -> Incident {
        let first = &self.members[0];
        let of_the_cause = self.members.iter().filter(|member| member.hitch.cause == self.cause);
        let origin = of_the_cause.rev().max_by_key(|member| member.hitch.gap.length).unwrap_or(first);
        let end = self.members.iter().map(|member| member.hitch.time).max().unwrap_or(first.hitch.time);
        let first_awaited = self.members.iter().find_map(Member::wait).map(|wait| wait.from);
        let waits = if self.cause == Cause::Network { self.network_waits() } else { Vec::new() };
        let packets = if waits.is_empty() { Some(Vec::new()) } else { packets::behind(analysis, &waits) };
        let ways = packets::ways(analysis, &waits, packets.as_deref().unwrap_or_default());
        let waiting_for = match self.cause {
            Cause::Network => packets.as_deref().and_then(packets::most_troubled_sender).or(first_awaited),
            Cause::Peer => first_awaited,
            Cause::Work | Cause::Rollback | Cause::Pacer | Cause::Freeze | Cause::Adjustment => {
                first_awaited.map(|_| origin.peer)
            }
        };
        let warmup = analysis.header().profile.warmup;
        let began_in_warmup =
            |member: &Member| (member.hitch.time - member.hitch.gap.length).since_start() < warmup;
        Incident {
            during: first.due()..end,
            tick: first.hitch.tick,
            losses: self.losses.clone(),
            hitch_count: self.members.len(),
            cause: self.cause,
            origin: (origin.peer, origin.hitch),
            waiting_for,
            packets,
            margin: first.settings.margin_setting(),
            delay_ticks: Some(first.settings.margin_ticks())
                .filter(|_| !first.is_server_paced() || !first.settings.has_automatic_margin()),
            delay_ticks_needed: self.delay_ticks_needed(&waits, &ways),
            link_too_slow: (ways.iter().filter_map(|way| packets::quickest_way(way)).max())
                .filter(|&quickest| quickest > first.settings.slack() && !first.is_server_paced()),
            is_in_warmup: warmup > Span::ZERO
                && self.members.iter().all(|member| began_in_warmup(member) && !member.is_unfinished),
            is_unfinished: self.members.iter().any(|member| member.is_unfinished),
        }
    }
}

/// The smallest buffer with which each of the ticks that clients awaited would have been in time: the longest that one
/// took beyond the quickest packet on its way. `None` if the capture does not have those times.
fn buffer_ticks_needed(waits: &[(Member, Delivery)], ways: &[Vec<PacketTrouble>]) -> Option<u32> {
    let needs = waits.iter().map(|(member, wait)| {
        let hop = ways.iter().flatten().find(|hop| hop.to == member.peer)?;
        Some(member.ticks_in(wait.took()? - hop.quickest?))
    });
    let (first, _) = waits.first()?;
    // Under `drain` a client may stall although its buffer is large enough, because it has emptied it.
    needs
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()
        .filter(|&needed| needed > first.settings.margin_ticks())
}

/// Sorts the hitches that began at `from` or later into groups.
pub(super) fn groups(analysis: &Analysis, from: Time) -> Vec<Group> {
    let mut closed = Vec::new();
    let mut open: Vec<Group> = Vec::new();
    for member in member::since(analysis, from) {
        closed.extend(open.extract_if(.., |group| group.open_until < member.due()));
        // An echo may fit several groups. The one with the longest recent hitch is the likeliest to be its source.
        let fitting = open.iter_mut().filter(|group| group.accepts(&member));
        if let Some(group) =
            fitting.max_by_key(|group| group.within_reach_of(&member).map(|each| each.hitch.gap.length).max())
        {
            group.add(member);
        } else {
            let cause = member.hitch.cause;
            let mut group =
                Group { members: Vec::new(), cause, losses: Vec::new(), open_until: member.due() };
            group.add(member);
            open.push(group);
        }
    }
    closed.extend(open);
    closed
}
