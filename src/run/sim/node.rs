//! One simulated device: a peer, its clock, and any timing noise that was observed on a real device.

use crate::engine::pacer::RecordedDisplay;
use crate::engine::peer::Peer;
use crate::formats::capture::Header;
use crate::formats::profile::Behaviour;
use crate::game::plugin::AnyGame;
use crate::model::playback::{Instants, Playback};
use crate::model::units::{MAX_PEERS, PeerId, Skew, Span, Time};
use std::cell::Cell;

/// A peer in a simulation, with the model of the device that it runs on.
pub struct Node {
    pub peer: Peer<AnyGame>,
    /// When the peer will next wake, in true time, including any lateness of its timer.
    pub deadline: Time,
    /// The sequence number of the peer's next event. Number 0 is the clock event that the simulator writes for it.
    pub next_seq: u64,
    /// How many packets this peer has sent to each other peer.
    pub packets_sent: [u64; MAX_PEERS],
    /// Whether the peers that this one talks to directly have been sent notice that its run has ended.
    pub said_goodbye: bool,
    /// When the peer asked to wake, in true time. It is `Time::NEVER` from a wake-up until the next one is scheduled.
    requested: Time,
    /// The peer's latest deadline, on its own clock and in true time. Most arrivals leave it as it is.
    last_deadline: (Time, Time),
    /// How much the device's clock runs fast or slow, compared with true time.
    skew: Skew,
    /// The timing that was observed on a real device, which the simulation plays back.
    observed: Behaviour,
    seed: u64,
}

impl Node {
    pub fn new(header: &Header, id: PeerId) -> Self {
        let (profile, pacers) = (&header.profile, header.pacers());
        let observed = profile.observed.devices.get(&id).cloned().unwrap_or_default();
        let frames = observed.frames.as_ref().filter(|_| pacers[id].kind.follows_a_display());
        let display = frames.map(|gaps| RecordedDisplay(Instants::new(gaps, profile.seed)));
        let mut node = Self {
            peer: profile.peer(id, pacers, display),
            deadline: Time::ZERO,
            next_seq: 1,
            packets_sent: [0; MAX_PEERS],
            said_goodbye: false,
            requested: Time::NEVER,
            last_deadline: (Time::NEVER, Time::NEVER),
            skew: profile.skew(id),
            observed,
            seed: profile.seed,
        };
        node.schedule_wake(Time::ZERO);
        node
    }

    /// Converts a true time to what the device's clock shows at that moment.
    pub fn local_time(&self, time: Time) -> Time {
        self.skew.shown_at(time)
    }

    /// Returns the duration that `trace`, a series of durations measured on a real device, has at `time`. Returns zero
    /// if there is no trace or no value.
    fn sample(&self, trace: &Option<Playback>, time: Time) -> Span {
        trace.as_ref().and_then(|trace| trace.at(self.seed, time)).unwrap_or_default()
    }

    /// Wakes the peer at the true time `now`, when its clock shows `local_now`.
    pub fn wake(&mut self, now: Time, local_now: Time) {
        let work = self.sample(&self.observed.work, now);
        // The peer reads the clock once as it wakes, and again after each tick. Each later reading includes one more tick's work.
        let spent = Cell::new(Span::ZERO);
        self.peer.handle_wake(|| local_now + spent.replace(spent.get() + work));
        self.requested = Time::NEVER;
    }

    /// Updates `deadline`. Call this after the peer has woken or has received a message.
    pub fn schedule_wake(&mut self, now: Time) {
        // If the peer is already late in waking, an arrival does not change when it wakes.
        if self.requested > now {
            let deadline = self.peer.poll_deadline();
            if deadline != self.last_deadline.0 {
                self.last_deadline = (deadline, self.skew.reaches(deadline));
            }
            self.requested = self.last_deadline.1;
            self.deadline =
                if self.requested > now { self.actual_wake_time(self.requested) } else { self.requested };
        }
    }

    /// Returns when the peer really wakes if it asks to wake at `requested`, given how late the real device's timer was
    /// observed to be.
    ///
    /// That lateness was measured on frames. So if the peer asks to wake before its next frame, as to send a packet,
    /// and the lateness would delay it until that frame is due, it wakes at the frame's time plus the frame's own
    /// lateness.
    fn actual_wake_time(&self, requested: Time) -> Time {
        let late = |time: Time| time + self.sample(&self.observed.late, time);
        let woken = late(requested);
        if woken == requested {
            return requested;
        }
        let frame = self.skew.reaches(self.peer.frame_deadline());
        if requested < frame && frame <= woken { late(frame) } else { woken }
    }
}
