//! The peers' ticks side by side: drift, who was late, and which hashes to compare.
//!
//! A tick is looked at only when every other peer's record has passed it or has ended. The results
//! therefore do not depend on the order in which the peers' events came.

use super::Cause;
use crate::event::Hash;
use crate::units::{MAX_PEERS, PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// How far back a look at another peer can reach: three times the longest delay, and then a second.
const KEPT_TICKS: Tick = 4_200;

#[derive(Clone, Copy)]
pub struct Point {
    pub tick: Tick,
    pub time: Time,
    pub game_time: Span,
    pub interval: Span,
    pub hash: Option<Hash>,
    pub segment: usize,
    pub wait: Option<Wait>,
    pub hitch: Option<Struck>,
    /// The lead for which a check has just made it slow down.
    pub seeming_lead: Option<Span>,
}

/// The hitch before a tick, with its cause as that peer alone sees it.
#[derive(Clone, Copy)]
pub struct Struck {
    pub gap: Span,
    pub cause: Cause,
    pub segment: usize,
    pub counts: bool,
}

#[derive(Clone, Copy)]
pub enum Lack {
    /// Under strict: those that the other peer sends this many ticks ahead.
    Commands { delay_ticks: u32 },
    /// Under classic: none came for at least this many ticks.
    Checks { ticks: Tick },
}

/// The stall before a tick.
#[derive(Clone, Copy)]
pub struct Wait {
    pub other: PeerId,
    pub stall: Span,
    pub held: Span,
    pub for_what: Lack,
    /// The segment in which it counts as a hitch, if it does.
    pub hitch_in: Option<usize>,
}

impl Point {
    fn held(&self) -> Span {
        self.wait.map_or(Span::ZERO, |wait| wait.held)
    }

    /// When it was due, which is when its peer sealed and sent the commands for a later tick.
    fn due(&self) -> Time {
        self.time - self.held()
    }
}

#[derive(Default)]
struct Track {
    points: VecDeque<Point>,
    /// How many of `points` have been set against the others' by time, and by tick.
    placed: usize,
    compared: usize,
    ended: bool,
    /// Its record is whole, and it was waiting for nobody at the end.
    ended_unhindered: bool,
    /// The others played on without it from this tick.
    left_from: Option<Tick>,
}

impl Track {
    fn has_passed(&self, point: &Point) -> bool {
        self.ended || self.points.back().is_some_and(|last| last.time >= point.time)
    }

    /// Game time is linear between ticks. There is none before the first or after the last.
    fn game_time_at(&self, time: Time) -> Option<Span> {
        // What is asked for is nearly always at the end.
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

pub struct Placed {
    pub peer: PeerId,
    pub point: Point,
    pub drift: Option<Span>,
    /// The segment of a hitch that came from another peer's lateness.
    pub peer_was_late_in: Option<usize>,
}

pub struct Tracks(Vec<Track>);

impl Tracks {
    pub fn new(peers: usize) -> Self {
        Self((0..peers).map(|_| Track::default()).collect())
    }

    pub fn held(&self) -> usize {
        self.0.iter().map(|track| track.points.len()).sum()
    }

    pub fn push(&mut self, peer: PeerId, point: Point) {
        self.0[peer].points.push_back(point);
    }

    pub fn end(&mut self, peer: PeerId, unhindered: bool) {
        (self.0[peer].ended, self.0[peer].ended_unhindered) = (true, unhindered);
    }

    pub fn peer_left(&mut self, peer: PeerId, from_tick: Tick) {
        self.0[peer].left_from = Some(from_tick);
    }

    /// The next tick that all the other records have passed.
    pub fn next_placed(&mut self) -> Option<Placed> {
        let (peer, point) = self.0.iter().enumerate().find_map(|(peer, track)| {
            let point = track.points.get(track.placed)?;
            self.0.iter().all(|other| other.has_passed(point)).then_some((peer, *point))
        })?;
        self.0[peer].placed += 1;
        let others =
            self.0.iter().enumerate().filter(|(other, track)| {
                *other != peer && track.left_from.is_none_or(|from| point.tick < from)
            });
        let (count, sum) = others
            .filter_map(|(_, other)| other.game_time_at(point.time))
            .fold((0, Span::ZERO), |(count, sum), theirs| (count + 1, sum + (point.game_time - theirs)));
        let late = |wait: &Wait| {
            Some(true)
                == match wait.for_what {
                    Lack::Commands { delay_ticks } => self.was_late(peer, &point, wait, delay_ticks.into()),
                    Lack::Checks { ticks } => self.stood_still(&point, wait, ticks),
                }
        };
        let peer_was_late_in =
            point.wait.filter(|wait| wait.hitch_in.is_some()).filter(late).and_then(|wait| wait.hitch_in);
        Some(Placed { peer, point, drift: (count > 0).then(|| sum / count), peer_was_late_in })
    }

    /// A stall is the other peer's lag in sending, plus what the transit took beyond the command delay.
    /// It is the peer's doing if the lag is the larger part, and does not come from stalls of its own.
    fn was_late(&self, peer: PeerId, stalled: &Point, wait: &Wait, delay_ticks: Tick) -> Option<bool> {
        let (ours, theirs) = (&self.0[peer], &self.0[wait.other]);
        let sealed_on = stalled.tick.checked_sub(delay_ticks)?;
        // It had not even got there when the stall ended, as when it was frozen until it timed out.
        match theirs.points.get(theirs.points.partition_point(|point| point.time < stalled.time)) {
            Some(next) if next.tick <= sealed_on && next.due() > stalled.time => return Some(true),
            Some(next) if next.tick < sealed_on => return Some(false),
            None if theirs.points.back().is_none_or(|last| last.tick < sealed_on) => {
                return Some(theirs.ended_unhindered);
            }
            _ => {}
        }
        let index = theirs.index_of(sealed_on)?;
        let sent = theirs.points[index].due();
        let lag = sent - ours.points[ours.index_of(sealed_on)?].due();
        let second = (Span::secs(1).0 / stalled.interval.0).min(1_000) as Tick;
        let since = sealed_on.saturating_sub(2 * delay_ticks + second);
        let recent = theirs.points.range(..index).rev().take_while(|point| point.tick >= since);
        let held = recent.fold(Span::ZERO, |sum, point| sum + point.held());
        Some(lag > wait.stall / 2 && lag > held * 2)
    }

    /// Checks were missed through the other peer's doing if it ran under half as many ticks meanwhile,
    /// and not because it was paused itself.
    fn stood_still(&self, paused: &Point, wait: &Wait, ticks: Tick) -> Option<bool> {
        let (theirs, ticks) = (&self.0[wait.other].points, ticks.min(1_000) as usize);
        let before = |time: Time| theirs.partition_point(|point| point.time < time);
        let (from, to) = (before(paused.due() - paused.interval * ticks as i64), before(paused.due()));
        let next = theirs.get(to).filter(|next| next.time <= paused.time);
        Some((to - from) * 2 < ticks && next?.wait.is_none())
    }

    /// The next tick that every record has reached or ended before: when it first ran, and the hash
    /// of each peer that has it.
    pub fn next_hashes(&mut self) -> Option<(Tick, Time, [Option<Hash>; MAX_PEERS])> {
        if !self.0.iter().all(|track| track.ended || track.compared < track.points.len()) {
            return None;
        }
        let heads = self.0.iter().filter_map(|track| track.points.get(track.compared));
        let (tick, time) = heads.map(|point| (point.tick, point.time)).min()?;
        let mut hashes = [None; MAX_PEERS];
        for (track, hash) in self.0.iter_mut().zip(&mut hashes) {
            let point = track.points.get(track.compared).filter(|point| point.tick == tick);
            *hash = point.and_then(|point| point.hash);
            track.compared += usize::from(point.is_some());
        }
        Some((tick, time, hashes))
    }

    /// Forgets the ticks that nothing will ask for again.
    pub fn trim(&mut self) {
        let still_to_place = |track: &Track| match track.points.get(track.placed) {
            Some(point) => point.tick,
            None if track.ended => Tick::MAX,
            None => track.points.back().map_or(0, |last| last.tick),
        };
        let oldest = self.0.iter().map(still_to_place).min().unwrap_or(0).saturating_sub(KEPT_TICKS);
        for track in &mut self.0 {
            while track.placed.min(track.compared) > 1 && track.points[0].tick < oldest {
                track.points.pop_front();
                track.placed -= 1;
                track.compared -= 1;
            }
        }
    }
}
