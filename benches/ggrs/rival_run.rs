//! Runs two GGRS peers through a trial, polling each every millisecond.
//!
//! Their clocks agree and their ticks begin together, which is GGRS's best case. As under strict, a stall moves the
//! schedule, which then runs 3% fast.

use crate::clock::{self, INTERVAL, MS, Nanos, SECOND};
use crate::link::{Fault, MEASURED, OUTAGE, Outcome, Socket, Traffic, Trial, WARM_UP, resume_ms};
use crate::rival::{Mode, Rival, Wait};

const HITCH: Nanos = INTERVAL * 3 / 2 + MS;
/// Far more than a smooth run has, so the rest of it is skipped.
const HOPELESS_HITCHES: u32 = 200;

struct Side {
    peer: Rival,
    /// On its own clock.
    grid: Nanos,
    due: Nanos,
    /// In true time.
    fell_due: Vec<Nanos>,
    ran: Vec<Nanos>,
    gaps: u32,
    hitches: u32,
    hitch_time: Nanos,
}

impl Side {
    fn poll(&mut self, now: Nanos, local: Nanos) {
        if local < self.due {
            self.peer.step(None);
        }
        while local >= self.due {
            let tick = self.ran.len();
            let stalled = self.fell_due.len() > tick;
            if !stalled {
                self.fell_due.push(now);
            }
            if !self.peer.step(Some(tick)) {
                return;
            }
            if let Some(gap) = self.ran.last().filter(|_| now >= WARM_UP).map(|previous| now - previous) {
                self.gaps += 1;
                self.hitches += u32::from(gap > HITCH);
                self.hitch_time += if gap > HITCH { gap - INTERVAL } else { 0 };
            }
            self.ran.push(now);
            let wait = self.peer.extra_wait();
            self.grid += INTERVAL + wait;
            self.due = self.grid.max(if stalled { local } else { self.due } + INTERVAL * 100 / 103 + wait);
        }
    }

    fn hitch_percent(&self) -> f64 {
        100.0 * f64::from(self.hitches) / f64::from(self.gaps.max(1))
    }

    fn is_smooth(&self) -> bool {
        let speed = (u64::from(self.gaps) * INTERVAL) as f64 / MEASURED as f64;
        self.hitch_percent() <= 0.5 && self.hitch_time * 200 <= MEASURED && speed >= 0.99
    }

    /// An input waits half an interval for its tick to fall due, on average, and then for the tick that runs it.
    fn latency_ms(&self, delay: usize) -> f64 {
        let pairs = self.fell_due.iter().zip(self.ran.iter().skip(delay)).filter(|(due, _)| **due >= WARM_UP);
        let (sum, count) = pairs.fold((0, 0), |(sum, count), (due, ran)| (sum + ran - due, count + 1));
        (sum / count.max(1) + INTERVAL / 2) as f64 / MS as f64
    }
}

/// Also says how many milliseconds after the end of `OUTAGE` both had ticked.
pub fn run(Trial { link, delay, fault, seed }: Trial, mode: Mode, wait: Wait) -> (Outcome, f64) {
    clock::set(Some(0));
    let traffic = Traffic::new(seed);
    let mut sides = [0, 1].map(|side| Side {
        peer: Rival::new(Socket { link, traffic: traffic.clone(), side }, delay, mode, wait),
        grid: 0,
        due: 0,
        fell_due: Vec::new(),
        ran: Vec::new(),
        gaps: 0,
        hitches: 0,
        hitch_time: 0,
    });
    let mut start = 0;
    while !sides.iter().all(|side| side.peer.is_connected()) {
        start += MS;
        assert!(start < 60 * SECOND, "the handshake never finished");
        traffic.borrow_mut().now = start;
        clock::set(Some(start));
        sides.iter_mut().for_each(|side| _ = side.peer.step(None));
    }
    let outage = start + OUTAGE.start..start + OUTAGE.end;
    traffic.borrow_mut().outages = match fault {
        Some(Fault::Outage) => [outage.clone(), outage],
        Some(Fault::OneWayOutage) => [0..0, outage],
        _ => [0..0, 0..0],
    };
    for now in (0..WARM_UP + MEASURED).step_by(MS as usize) {
        traffic.borrow_mut().now = start + now;
        if now == WARM_UP {
            let traffic = &mut *traffic.borrow_mut();
            (traffic.packets, traffic.bytes) = (0, 0);
            sides.iter_mut().for_each(|side| side.peer.depths.clear());
        }
        for (index, side) in sides.iter_mut().enumerate() {
            let local = if index == 1 && fault == Some(Fault::SlowClock) { now - now / 100 } else { now };
            clock::set(Some(start + local));
            side.poll(now, local);
        }
        if fault.is_none() && sides.iter().any(|side| side.hitches > HOPELESS_HITCHES) {
            break;
        }
    }
    clock::set(None);
    let (traffic, rate) = (traffic.borrow(), |total: u64| total as f64 / (2 * MEASURED / SECOND) as f64);
    let depths: Vec<_> = sides.iter().flat_map(|side| &side.peer.depths).copied().collect();
    let outcome = Outcome {
        smooth: sides.iter().all(|side| side.is_smooth() && !side.peer.disconnected),
        hitch_percent: sides.iter().map(Side::hitch_percent).fold(0.0, f64::max),
        latency_ms: sides.iter().map(|side| side.latency_ms(delay) / 2.0).sum(),
        packets_per_second: rate(traffic.packets),
        bytes_per_second: rate(traffic.bytes),
        rollbacks_per_second: rate(depths.len() as u64),
        rollback_depth: depths.iter().sum::<usize>() as f64 / depths.len().max(1) as f64,
    };
    (outcome, sides.iter().map(|side| resume_ms(side.ran.iter().copied())).fold(0.0, f64::max))
}
