//! One direction of one modelled link, which loses packets, holds them back and queues them at its bottleneck.

use crate::model::random::Random;
use crate::model::settings::{Hold, Impairment, UDP_HEADER_BYTES};
use crate::model::units::{Rate, Span, Time};

/// The settings and the state of one direction of a modelled link.
pub struct Hop {
    pub link: Impairment,
    /// How far into the period of a `hold` the run begins, from 0 to 1.
    hold_phase: f64,
    /// Whether the previous packet was lost, which makes another loss likelier on a bursty link.
    lost_the_last: bool,
    /// When the bottleneck has sent every packet that it has taken so far.
    free_at: Time,
}

impl Hop {
    pub fn new(link: Impairment, hold_phase: f64) -> Self {
        Self { link, hold_phase, lost_the_last: false, free_at: Time(i64::MIN) }
    }

    /// Whether a datagram with a payload of `bytes` exceeds the link's MTU.
    pub fn is_too_large(&self, bytes: usize) -> bool {
        self.link.mtu.is_some_and(|mtu| bytes + UDP_HEADER_BYTES > mtu as usize)
    }

    /// Draws at random whether the next packet is lost.
    pub fn loses(&mut self, random: &mut Random) -> bool {
        self.lost_the_last = random.uniform() < self.chance_of_loss();
        self.lost_the_last
    }

    /// The probability that the next packet is lost. It follows Gilbert's two-state model, tuned to give the link's mean
    /// loss and mean burst length.
    fn chance_of_loss(&self) -> f64 {
        let loss = self.link.loss().fraction();
        let Some(burst) = self.link.burst.filter(|_| loss > 0.0 && loss < 1.0) else { return loss };
        // Heavy loss is impossible with short bursts, so keep the loss rate and lengthen the bursts.
        let burst = burst.max(loss / (1.0 - loss));
        if self.lost_the_last { 1.0 - 1.0 / burst } else { loss / (burst * (1.0 - loss)) }
    }

    /// Draws at random how long a packet travels once it has left the bottleneck.
    pub fn travel_time(&self, random: &mut Random) -> Span {
        self.link.delay() + self.link.jitter().scaled(random.uniform())
    }

    /// Returns `time`, or the end of the hold that it falls in. A hold takes up the end of each of its periods.
    fn after_any_hold(&self, time: Time) -> Time {
        let Some(Hold { every, length }) = self.link.hold else { return time };
        let into_period = Span((time + every.0.scaled(self.hold_phase)).0.rem_euclid(every.0.0));
        let left = every.0 - into_period;
        if left <= length.0 { time + left } else { time }
    }

    /// Queues a packet with a payload of `bytes` at `now`, however long the queue is. Returns when it has been sent.
    pub fn send(&mut self, now: Time, bytes: usize) -> Time {
        if self.link.rate() == Rate::Unlimited {
            return self.after_any_hold(now);
        }
        let start = self.after_any_hold(now.max(self.free_at));
        self.free_at = start + self.link.rate().time_to_send(bytes + UDP_HEADER_BYTES);
        self.free_at
    }

    /// Does as [`Self::send`], but drops the packet if it would wait too long for the packets ahead of it.
    pub fn send_unless_full(&mut self, now: Time, bytes: usize) -> Option<Time> {
        let is_full = self.link.rate() != Rate::Unlimited
            && self.free_at > self.after_any_hold(now) + self.link.queue();
        (!is_full).then(|| self.send(now, bytes))
    }
}
