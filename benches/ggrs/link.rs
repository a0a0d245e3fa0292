//! The trials that both engines get, and an in-memory link for GGRS with the model of a profile's `[link]`.

use crate::clock::{MS, Nanos, SECOND};
use std::{cell::RefCell, cmp::Reverse, collections::BinaryHeap, ops::Range, rc::Rc};

pub const WARM_UP: Nanos = 2 * SECOND;
pub const MEASURED: Nanos = 120 * SECOND;
pub const OUTAGE: Range<Nanos> = 10 * SECOND..13 * SECOND;

#[derive(Clone, Copy)]
pub struct Link {
    pub delay_ms: u64,
    pub jitter_ms: u64,
    pub loss_percent: u32,
    /// The mean run of losses. Without it they are independent.
    pub burst: Option<u32>,
}

const fn link(delay_ms: u64, jitter_ms: u64, loss_percent: u32) -> Link {
    Link { delay_ms, jitter_ms, loss_percent, burst: None }
}

pub const LINKS: [Link; 5] =
    [link(1, 1, 0), link(15, 20, 1), link(40, 30, 2), link(100, 10, 1), link(100, 40, 10)];

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The second peer's clock runs 1% slow.
    SlowClock,
    Outage,
    /// Only what the second peer sends is lost.
    OneWayOutage,
}

#[derive(Clone, Copy)]
pub struct Trial {
    pub link: Link,
    pub delay: usize,
    pub fault: Option<Fault>,
    pub seed: u32,
}

/// Rates and latency are means of the two peers, and the rest is of the worse one.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub smooth: bool,
    pub hitch_percent: f64,
    pub latency_ms: f64,
    pub packets_per_second: f64,
    pub bytes_per_second: f64,
    pub rollbacks_per_second: f64,
    /// The mean number of ticks that a rollback ran again.
    pub rollback_depth: f64,
}

/// From the link's return to this peer's next tick.
pub fn resume_ms(mut tick_times: impl Iterator<Item = Nanos>) -> f64 {
    tick_times.find(|&time| time >= OUTAGE.end).map_or(f64::INFINITY, |time| (time - OUTAGE.end) as f64 / 1e6)
}

/// The SplitMix64 output for `index`.
pub fn mix(index: u64) -> u64 {
    let mut z = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

type Queue = BinaryHeap<Reverse<(Nanos, Vec<u8>)>>;

#[derive(Default)]
pub struct Traffic {
    draws: u64,
    inbound: [Queue; 2],
    lost_the_last: [bool; 2],
    pub now: Nanos,
    /// By sender.
    pub outages: [Range<Nanos>; 2],
    /// Sent by both peers together, lost ones included.
    pub packets: u64,
    pub bytes: u64,
}

impl Traffic {
    pub fn new(seed: u32) -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Self { draws: u64::from(seed) << 32, ..Self::default() }))
    }

    fn uniform(&mut self) -> f64 {
        self.draws += 1;
        (mix(self.draws) >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// One peer's end of the link. `side` is 0 or 1.
pub struct Socket {
    pub link: Link,
    pub traffic: Rc<RefCell<Traffic>>,
    pub side: usize,
}

impl Socket {
    pub fn send(&self, datagram: Vec<u8>) {
        let (traffic, Self { link, side, .. }) = (&mut *self.traffic.borrow_mut(), self);
        traffic.packets += 1;
        traffic.bytes += datagram.len() as u64;
        let loss = f64::from(link.loss_percent) / 100.0;
        let chance = match link.burst.map(f64::from) {
            None => loss,
            Some(burst) if traffic.lost_the_last[*side] => 1.0 - 1.0 / burst,
            Some(burst) => loss / (burst * (1.0 - loss)),
        };
        traffic.lost_the_last[*side] = traffic.uniform() < chance;
        if !traffic.lost_the_last[*side] && !traffic.outages[*side].contains(&traffic.now) {
            let jitter = (traffic.uniform() * (link.jitter_ms * MS) as f64) as Nanos;
            traffic.inbound[1 - side].push(Reverse((traffic.now + link.delay_ms * MS + jitter, datagram)));
        }
    }

    pub fn receive(&self) -> Option<Vec<u8>> {
        let traffic = &mut *self.traffic.borrow_mut();
        let queue = &mut traffic.inbound[self.side];
        if queue.peek()?.0.0 > traffic.now {
            return None;
        }
        queue.pop().map(|Reverse((_, datagram))| datagram)
    }
}
