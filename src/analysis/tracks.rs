//! Lines up the peers' ticks, to measure drift, to find which peer was late, and to pair up hashes for comparison.
//!
//! A tick is looked at only when every other peer's record has passed it or has ended. The results therefore do not
//! depend on the order in which the peers' events came.

use super::hitch::Cause;
use crate::model::event::Hash;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Tick, Time, WithPeerIds};
use std::collections::VecDeque;

/// How many past ticks are kept for finding who caused a stall. The search reaches back at most three times the longest
/// command delay, plus a second's worth of ticks.
const KEPT_TICKS: u64 = 4_200;
/// How many old ticks are dropped at a time. Dropping each on its own would fetch it from memory once more.
const TRIMMED_TOGETHER: usize = 64;

/// One tick of one peer, with what is needed to compare it with the other peers' ticks.
#[derive(Clone, Copy)]
pub struct Point {
    pub tick: Tick,
    /// When the tick began, on the common clock.
    pub time: Time,
    /// The sum of the intervals of all earlier ticks.
    pub game_time: Span,
    pub interval: Span,
    pub segment: usize,
    /// The stall that held up this tick, if there was one.
    pub wait: Option<Wait>,
    /// The gap before this tick, if it was a hitch.
    pub hitch: Option<LocalHitch>,
    /// How far ahead of another peer this one believed it was, if a check from that peer made it slow down just before
    /// this tick.
    pub apparent_lead: Option<Span>,
}

/// A hitch as it appears from the events of the peer that had it. Its cause may still change, if another peer's events
/// show that the other peer was late.
#[derive(Clone, Copy)]
pub struct LocalHitch {
    pub gap: Span,
    /// The part of the gap that is beyond the interval.
    pub excess: Span,
    pub cause: Cause,
    pub segment: usize,
    /// Whether the hitch counts towards the figures. One that began in the warm-up does not.
    pub counts: bool,
}

/// What a stalled peer was waiting for.
#[derive(Clone, Copy, Debug)]
pub enum Awaited {
    /// The other peer's commands, which it sends `delay_ticks` before the tick that cannot run without them.
    Commands { delay_ticks: u32 },
    /// A check from the other peer, after none had come for at least `ticks` ticks.
    Checks { ticks: u64 },
    /// The tick itself, which the server sends just before it runs it.
    ServersTick,
}

/// A stall that held up a tick.
#[derive(Clone, Copy)]
pub struct Wait {
    /// The peer that was waited for.
    pub other: PeerId,
    /// When the stall began, on the common clock.
    pub began: Time,
    /// How long the awaited message was missing.
    pub stall: Span,
    /// How long the tick was held up. It differs from `stall` if the pacer cannot run a tick the moment that the
    /// message arrives.
    pub held: Span,
    pub awaited: Awaited,
    /// The segment in which the stall was counted as a hitch caused by the network. `None` if it was not.
    pub hitch_in: Option<usize>,
}

impl Point {
    fn held(&self) -> Span {
        self.wait.map_or(Span::ZERO, |wait| wait.held)
    }

    /// When the tick would have begun without a stall. That is also when its peer sent the commands for a later tick.
    fn due(&self) -> Time {
        self.time - self.held()
    }
}

/// The recent ticks of one peer.
#[derive(Default)]
struct Track {
    points: VecDeque<Point>,
    /// How many of `points`, from the front, have already been compared with the other peers' ticks to measure drift.
    placed: usize,
    /// The final hashes that have not been handed out for comparison, each with its tick and the time that it was known.
    hashes: VecDeque<(Tick, Time, Option<Hash>)>,
    /// Whether the peer's record has ended, so that no more points will come.
    ended: bool,
    /// Whether the peer's record ended properly, at a moment when the peer was not stalled.
    ended_unhindered: bool,
    /// The first tick that the others ran without this peer, if it has left.
    left_from: Option<Tick>,
}

impl Track {
    /// Whether this peer has a tick that began no earlier than the tick that `point` describes, or will have no more
    /// ticks.
    fn has_passed(&self, point: &Point) -> bool {
        self.ended || self.points.back().is_some_and(|last| last.time >= point.time)
    }

    /// The peer's game time at `time`, interpolated between its ticks. `None` before its first tick or after its last.
    fn game_time_at(&self, time: Time) -> Option<Span> {
        // The time is nearly always among the last few points, so those are tried before a binary search.
        let near = self.points.len().saturating_sub(8);
        let index = match self.points.get(near) {
            Some(point) if point.time < time => {
                near + self.points.range(near..).take_while(|point| point.time < time).count()
            }
            _ => self.points.partition_point(|point| point.time < time),
        };
        let after = self.points.get(index)?;
        if after.time == time {
            return Some(after.game_time);
        }
        let before = self.points.get(index.checked_sub(1)?)?;
        let part = (time - before.time).share_of(after.time - before.time)?;
        Some(before.game_time + (after.game_time - before.game_time).scaled(part))
    }

    fn index_of(&self, tick: Tick) -> Option<usize> {
        self.points.binary_search_by_key(&tick, |point| point.tick).ok()
    }
}

/// One tick of one peer, with the results of comparing it with the other peers: the drift, and whether another peer
/// caused a hitch.
pub struct Placed<'a> {
    pub peer: PeerId,
    pub point: &'a Point,
    /// The peer's game time minus the mean of the others' at the same instant. `None` if no other was running.
    pub drift: Option<Span>,
    /// If another peer's lateness caused a hitch just before this tick, the index of the segment in which that hitch
    /// was counted.
    pub peer_was_late_in: Option<usize>,
    /// If the tick was held up for another peer's commands, when those were first sent.
    pub commands_sent: Option<Time>,
}

/// The peers' hashes for one tick.
pub struct TickHashes {
    pub tick: Tick,
    /// When the first peer had the tick's final state, on the common clock.
    pub time: Time,
    /// Each peer's hash. `None` for a peer that did not record one for this tick.
    pub hashes: [Option<Hash>; MAX_PEERS],
}

/// The recent ticks of all peers.
pub struct Tracks {
    by_peer: Vec<Track>,
    /// Whether drift is measured against the host alone, and not against the mean of all the others.
    is_server_paced: bool,
}

impl Tracks {
    pub fn new(peers: usize, is_server_paced: bool) -> Self {
        Self { by_peer: (0..peers).map(|_| Track::default()).collect(), is_server_paced }
    }

    /// The number of ticks that are buffered, over all peers.
    pub fn held(&self) -> usize {
        self.by_peer.iter().map(|track| track.points.len().max(track.hashes.len())).sum()
    }

    pub fn push(&mut self, peer: PeerId, point: Point) {
        self.by_peer[peer].points.push_back(point);
    }

    /// Adds the hash of a peer's final state after `tick`, which was known at `time` on the common clock.
    pub fn push_hash(&mut self, peer: PeerId, tick: Tick, time: Time, hash: Option<Hash>) {
        self.by_peer[peer].hashes.push_back((tick, time, hash));
    }

    /// Notes that no more of a peer's ticks will come. `unhindered` says that its record ended properly, and not in a
    /// stall.
    pub fn end(&mut self, peer: PeerId, unhindered: bool) {
        let track = &mut self.by_peer[peer];
        track.ended = true;
        track.ended_unhindered = unhindered;
    }

    pub fn peer_left(&mut self, peer: PeerId, from_tick: Tick) {
        self.by_peer[peer].left_from = Some(from_tick);
    }

    /// Takes the next tick, of any peer, whose start time all the other peers have reached, and compares it with their
    /// ticks to find its drift and who caused any hitch. `None` if no tick is ready yet.
    pub fn next_placed(&mut self) -> Option<Placed<'_>> {
        let (peer, index) = self.by_peer.iter().with_peer_ids().find_map(|(peer, track)| {
            let point = track.points.get(track.placed)?;
            self.by_peer.iter().all(|other| other.has_passed(point)).then_some((peer, track.placed))
        })?;
        self.by_peer[peer].placed += 1;
        let point = &self.by_peer[peer].points[index];
        let drift = self.drift(peer, point);
        let peer_was_late_in = self.peer_was_late_in(peer, point);
        Some(Placed { peer, point, drift, peer_was_late_in, commands_sent: self.commands_sent(point) })
    }

    /// Returns when the commands that held up the tick `stalled` were first sent, if their sender's ticks show that.
    fn commands_sent(&self, stalled: &Point) -> Option<Time> {
        let wait = stalled.wait?;
        let delay_ticks = match wait.awaited {
            Awaited::Commands { delay_ticks } => delay_ticks,
            Awaited::ServersTick => 0,
            Awaited::Checks { .. } => return None,
        };
        let theirs = &self.by_peer[wait.other];
        Some(theirs.points[theirs.index_of(stalled.tick.checked_sub(delay_ticks.into())?)?].due())
    }

    /// Returns how far `peer`'s game time was ahead of the mean of the others' when the tick that `point` describes
    /// began. Only peers that were still playing count, and the result is `None` if there were none. A server's
    /// client is compared with the server alone, and the server with nobody.
    fn drift(&self, peer: PeerId, point: &Point) -> Option<Span> {
        if self.is_server_paced {
            return Some(
                point.game_time - self.by_peer[HOST].game_time_at(point.time).filter(|_| peer != HOST)?,
            );
        }
        let mut count = 0;
        let mut sum = Span::ZERO;
        for (other, track) in self.by_peer.iter().with_peer_ids() {
            if other == peer || track.left_from.is_some_and(|from| from <= point.tick) {
                continue;
            }
            if let Some(theirs) = track.game_time_at(point.time) {
                count += 1;
                sum += point.game_time - theirs;
            }
        }
        (count > 0).then(|| sum / count)
    }

    /// Checks whether a hitch of `peer`, which ended with the tick that `point` describes, was caused by the peer that
    /// it waited for and not by the network. If so, returns the index of the segment in which the hitch was counted.
    fn peer_was_late_in(&self, peer: PeerId, point: &Point) -> Option<usize> {
        let wait = point.wait?;
        let segment = wait.hitch_in?;
        let was_late = match wait.awaited {
            Awaited::Commands { delay_ticks }
                if peer != HOST
                    && wait.other != HOST
                    && self.host_stood_still(&wait, point.interval * delay_ticks.into()) =>
            {
                true
            }
            Awaited::Commands { delay_ticks } => self.was_late(peer, point, &wait, delay_ticks.into())?,
            Awaited::Checks { ticks } => self.stood_still(point, &wait, ticks)?,
            Awaited::ServersTick => self.server_was_late(point, &wait)?,
        };
        was_late.then_some(segment)
    }

    /// Whether `wait`, a client's stall before the tick `stalled`, came from the server sealing that tick late. A buffer
    /// hides a short lateness, so it did if the lateness is more than half of the stall. `None` if the server's events
    /// cannot tell.
    fn server_was_late(&self, stalled: &Point, wait: &Wait) -> Option<bool> {
        let server = &self.by_peer[HOST];
        let index = server.index_of(stalled.tick)?;
        let (before, sealed) = (server.points[index.checked_sub(1)?], server.points[index]);
        Some(sealed.time - before.time - before.interval > wait.stall / 2)
    }

    /// Whether the host, which relays the joiners' commands, was held up by its own device for most of `wait`. `relay_time`
    /// is the longest that a relayed command can have been on its way without being late.
    fn host_stood_still(&self, wait: &Wait, relay_time: Span) -> bool {
        let points = &self.by_peer[HOST].points;
        let (began, ended) = (wait.began, wait.began + wait.stall);
        // What the host relays takes time to arrive, so its hitch may have ended just before the wait began.
        let mut stood_still = Span::ZERO;
        for point in points.range(points.partition_point(|point| point.time <= began - relay_time)..) {
            if let Some(hitch) = point.hitch.filter(|hitch| {
                matches!(hitch.cause, Cause::Freeze | Cause::Work | Cause::Rollback | Cause::Pacer)
            }) {
                stood_still +=
                    (point.time.min(ended) - (point.time - hitch.gap)).min(hitch.excess).max(Span::ZERO);
            }
            if point.time >= ended {
                break;
            }
        }
        stood_still > wait.stall / 2
    }

    /// Whether `wait`, a stall for commands that held up `peer`'s tick `stalled`, was the fault of the peer that was
    /// waited for. `delay_ticks` is the command delay. `None` if the peers' events cannot tell.
    ///
    /// A stall's length is the other peer's lag in sending, plus whatever the transit took beyond the command delay.
    /// That peer is at fault if its lag is the larger part, and did not come from stalls of its own.
    fn was_late(&self, peer: PeerId, stalled: &Point, wait: &Wait, delay_ticks: u64) -> Option<bool> {
        let ours = &self.by_peer[peer];
        let theirs = &self.by_peer[wait.other];
        let sent_on = stalled.tick.checked_sub(delay_ticks)?;
        // The other peer may not have reached the sending tick by the end of the stall, as when it was frozen until
        // it timed out.
        match theirs.points.get(theirs.points.partition_point(|point| point.time < stalled.time)) {
            Some(next) if next.tick <= sent_on && next.due() > stalled.time => return Some(true),
            Some(next) if next.tick < sent_on => return Some(false),
            None if theirs.points.back().is_none_or(|last| last.tick < sent_on) => {
                return Some(theirs.ended_unhindered);
            }
            _ => {}
        }
        let index = theirs.index_of(sent_on)?;
        let sent = theirs.points[index].due();
        let lag = sent - ours.points[ours.index_of(sent_on)?].due();
        let ticks_in_a_second = (Span::secs(1).0 / stalled.interval.0).min(1_000) as u64;
        let since = sent_on.saturating_sub(2 * delay_ticks + ticks_in_a_second);
        let recent = theirs.points.range(..index).rev().take_while(|point| point.tick >= since);
        let held = recent.fold(Span::ZERO, |sum, point| sum + point.held());
        // A lag that the command delay would have hidden is not to blame if the transit alone made a hitch.
        let was_held_up_on_the_way =
            lag < stalled.interval * delay_ticks as i64 / 2 && wait.stall - lag > stalled.interval / 2;
        Some(lag > wait.stall / 2 && lag > held * 2 && !was_held_up_on_the_way)
    }

    /// Whether `wait`, a pause that held up the tick `paused` after `ticks` ticks without a check from another peer,
    /// was that peer's fault. It was if that peer ran fewer than half of `ticks` ticks in that time, and was not paused
    /// itself. `None` if the peers' events cannot tell.
    fn stood_still(&self, paused: &Point, wait: &Wait, ticks: u64) -> Option<bool> {
        let theirs = &self.by_peer[wait.other].points;
        let ticks = ticks.min(1_000) as usize;
        let before = |time: Time| theirs.partition_point(|point| point.time < time);
        let from = before(paused.due() - paused.interval * ticks as i64);
        let to = before(paused.due());
        let next = theirs.get(to).filter(|next| next.time <= paused.time);
        Some((to - from) * 2 < ticks && next?.wait.is_none())
    }

    /// Takes the hashes of the next tick, once every peer's record has reached that tick or has ended.
    pub fn next_hashes(&mut self) -> Option<TickHashes> {
        if !self.by_peer.iter().all(|track| track.ended || !track.hashes.is_empty()) {
            return None;
        }
        let heads = self.by_peer.iter().filter_map(|track| track.hashes.front());
        let (tick, time) = heads.map(|&(tick, time, _)| (tick, time)).min()?;
        let mut hashes = [None; MAX_PEERS];
        for (track, hash) in self.by_peer.iter_mut().zip(&mut hashes) {
            *hash = track.hashes.pop_front_if(|(of, ..)| *of == tick).and_then(|(.., hash)| hash);
        }
        Some(TickHashes { tick, time, hashes })
    }

    /// Drops the old ticks that no later comparison can need.
    pub fn trim(&mut self) {
        let still_to_place = |track: &Track| match track.points.get(track.placed) {
            Some(point) => point.tick,
            None if track.ended => Tick::MAX,
            None => track.points.back().map_or(Tick::ZERO, |last| last.tick),
        };
        let oldest =
            self.by_peer.iter().map(still_to_place).min().unwrap_or(Tick::ZERO).saturating_sub(KEPT_TICKS);
        for track in &mut self.by_peer {
            while track.placed > TRIMMED_TOGETHER && track.points[TRIMMED_TOGETHER].tick <= oldest {
                track.points.drain(..TRIMMED_TOGETHER);
                track.placed -= TRIMMED_TOGETHER;
            }
        }
    }
}
