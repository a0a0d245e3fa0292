//! One simulated device: a peer, its clock, and the noise that was observed on the real one.

use crate::capture::Header;
use crate::pacer::RecordedDisplay;
use crate::peer::Peer;
use crate::plugin::AnyGame;
use crate::profile::Behaviour;
use crate::trace::{Beats, Trace};
use crate::units::{PeerId, Skew, Span, Time};
use std::cell::Cell;

pub struct Node {
    pub peer: Peer<AnyGame>,
    /// When it next wakes, in true time.
    pub deadline: Time,
    pub next_seq: u64,
    pub said_goodbye: bool,
    /// When it meant to wake.
    asked: Time,
    skew: Skew,
    observed: Behaviour,
    seed: u64,
}

impl Node {
    pub fn new(header: &Header, id: PeerId) -> Self {
        let (profile, pacers) = (&header.profile, header.pacers());
        let observed = profile.observed.devices.get(&id).cloned().unwrap_or_default();
        let frames = observed.frames.as_ref().filter(|_| pacers[id].kind.follows_a_display());
        let display = frames.map(|gaps| RecordedDisplay(Beats::new(gaps, profile.seed)));
        let mut node = Self {
            peer: profile.peer(id, pacers, display),
            deadline: Time::ZERO,
            next_seq: 1,
            said_goodbye: false,
            asked: Time::NEVER,
            skew: profile.skew(id),
            observed,
            seed: profile.seed,
        };
        node.plan(Time::ZERO);
        node
    }

    /// What its clock shows.
    pub fn own(&self, time: Time) -> Time {
        self.skew.shown_at(time)
    }

    fn noise(&self, trace: &Option<Trace>, time: Time) -> Span {
        trace.as_ref().and_then(|trace| trace.at(self.seed, time)).unwrap_or_default()
    }

    pub fn wake(&mut self, now: Time) {
        let (own, work) = (self.own(now), self.noise(&self.observed.work, now));
        // The peer reads the clock once as it wakes, and again after a tick.
        let spent = Cell::new(Span::ZERO);
        self.peer.handle_wake(|| own + spent.replace(work));
        self.asked = Time::NEVER;
    }

    /// Sets `deadline`, after the peer has woken or something has arrived.
    pub fn plan(&mut self, now: Time) {
        // An arrival does not wake a thread that is overdue already.
        if self.asked > now {
            self.asked = self.skew.reaches(self.peer.poll_deadline());
            self.deadline = if self.asked > now { self.wakes_for(self.asked) } else { self.asked };
        }
    }

    /// Lateness was observed on frames. A late wake for a send must not make the next frame more or less late than that.
    fn wakes_for(&self, asked: Time) -> Time {
        let late = |time: Time| time + self.noise(&self.observed.late, time);
        let woken = late(asked);
        if woken == asked {
            return asked;
        }
        let frame = self.skew.reaches(self.peer.frame_deadline());
        if asked < frame && frame <= woken { late(frame) } else { woken }
    }
}
