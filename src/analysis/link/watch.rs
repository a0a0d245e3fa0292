//! Watches the packets of one direction of a link, in the order in which they were sent, in bounded memory.

use super::loss::{Bursts, Losses, SizeLimit};
use super::queue::{Queue, QueueFinder};
use super::spikes::{SpikeFinder, Spikes};
use crate::model::units::{Span, Time};

/// How many delays are judged together. That is about two seconds of a game's packets.
const BLOCK: usize = 128;
/// The fewest delays from which a last, incomplete block is judged.
const SMALLEST_BLOCK: usize = 32;
/// The most blocks whose figures are kept. Beyond that, every other one is dropped.
const BLOCKS_KEPT: usize = 512;

/// What became of a packet.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Took(Span),
    ArrivedUntimed,
    Lost,
}

/// One packet, as a probe of the link.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub sent: Time,
    /// The packet's size without UDP and IP headers. It may be left out for a small packet.
    pub bytes: Option<u32>,
    pub fate: Fate,
}

/// The usual delays of one direction.
#[derive(Clone, Copy, Debug)]
pub struct Usual {
    pub median: Span,
    /// How far the 95th percentile is above the least delay.
    pub spread: Span,
}

/// What a direction showed while its settings stayed the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    /// The index of the segment in which that time began.
    pub segment: usize,
    pub spikes: Option<Spikes>,
    pub queue: Option<Queue>,
    pub bursts: Option<Bursts>,
    pub size_limit: Option<SizeLimit>,
    pub usual: Option<Usual>,
    /// The share of the packets that were lost, leaving out outages.
    pub loss_share: f64,
    /// How many times one or more packets in a row were lost, leaving out outages.
    pub loss_runs: u64,
    pub packets: u64,
}

/// The datagrams that an emulated link dropped for their size.
#[derive(Clone, Copy, Debug)]
pub struct TooLarge {
    /// The index of the segment in which the link was last changed before the first of them.
    pub segment: usize,
    pub count: u64,
    pub smallest_bytes: u32,
}

/// The evidence from a time in which the link's settings stayed the same.
#[derive(Default)]
struct Stretch {
    segment: usize,
    /// The send times and delays of the current block.
    block: Vec<(Time, Span)>,
    /// The usual delays of some of the blocks so far, evenly spread.
    blocks: Vec<Usual>,
    blocks_seen: u64,
    /// How many times `blocks` has been thinned out to half.
    thinnings: u32,
    spikes: SpikeFinder,
    queue: QueueFinder,
    losses: Losses,
}

impl Stretch {
    fn end_block(&mut self) {
        let mut delays: Vec<_> = self.block.iter().map(|&(_, delay)| delay).collect();
        let count = delays.len();
        let (below_p95, &mut p95, _) = delays.select_nth_unstable(count * 95 / 100);
        let (below_median, &mut median, _) = below_p95.select_nth_unstable(count / 2);
        let (below_quartile, &mut quartile, _) = below_median.select_nth_unstable(count / 4);
        let least = below_quartile.iter().copied().min().unwrap_or(quartile);
        self.spikes.add_block(&self.block, least, quartile);
        self.block.clear();
        if self.blocks_seen.is_multiple_of(1 << self.thinnings) {
            self.blocks.push(Usual { median, spread: p95 - least });
        }
        self.blocks_seen += 1;
        if self.blocks.len() == BLOCKS_KEPT {
            self.blocks = self.blocks.iter().copied().step_by(2).collect();
            self.thinnings += 1;
        }
    }

    fn finish(&mut self) {
        if self.block.len() >= SMALLEST_BLOCK {
            self.end_block();
        }
    }

    fn seen(&self) -> Seen {
        let middle = |value: fn(&Usual) -> Span| {
            let mut values: Vec<_> = self.blocks.iter().map(value).collect();
            values.sort_unstable();
            values.get(values.len().checked_sub(1)? / 2).copied()
        };
        let usual = middle(|block| block.median).zip(middle(|block| block.spread));
        Seen {
            segment: self.segment,
            spikes: self.spikes.found(),
            queue: self.queue.found(),
            bursts: self.losses.bursts(),
            size_limit: self.losses.size_limit(),
            usual: usual.map(|(median, spread)| Usual { median, spread }),
            loss_share: self.losses.share(),
            loss_runs: self.losses.runs(),
            packets: self.losses.packets(),
        }
    }
}

/// Watches one direction of a link. When the link is changed on purpose it starts afresh, so that the change itself is
/// not taken for a fault.
#[derive(Default)]
pub struct Watch {
    earlier: Vec<Seen>,
    current: Stretch,
    pub too_large: Option<TooLarge>,
}

impl Watch {
    /// Takes the next packet. `link_segment` is the index of the segment in which the link was last changed.
    pub fn add(&mut self, probe: Probe, link_segment: usize) {
        if link_segment != self.current.segment {
            self.finish();
            self.earlier.push(self.current.seen());
            self.current = Stretch { segment: link_segment, ..Stretch::default() };
        }
        let stretch = &mut self.current;
        if let Fate::Lost = probe.fate {
            stretch.queue.add_lost(1);
            return stretch.losses.add_lost(probe.bytes, 1);
        }
        stretch.losses.add_arrived(probe.sent, probe.bytes);
        if let Fate::Took(delay) = probe.fate {
            stretch.queue.add(delay);
            stretch.block.push((probe.sent, delay));
            if stretch.block.len() == BLOCK {
                stretch.end_block();
            }
        }
    }

    /// Takes `count` packets that an emulated link dropped.
    pub fn add_dropped(&mut self, count: u64) {
        self.current.queue.add_lost(count);
        self.current.losses.add_lost(None, count);
    }

    /// Notes that an emulated link dropped a datagram of `bytes` for its size.
    pub fn add_too_large(&mut self, bytes: u32, link_segment: usize) {
        let so_far =
            self.too_large.get_or_insert(TooLarge { segment: link_segment, count: 0, smallest_bytes: bytes });
        so_far.count += 1;
        so_far.smallest_bytes = so_far.smallest_bytes.min(bytes);
    }

    /// Judges the last packets, once no more will come.
    pub fn finish(&mut self) {
        self.current.finish();
    }

    /// What the direction showed in each time between two changes of the link, in order. Empty if it had no packets.
    pub fn seen(&self) -> Vec<Seen> {
        let current = (self.current.losses.packets() > 0).then(|| self.current.seen());
        self.earlier.iter().copied().chain(current).collect()
    }
}
