//! Seeded random streams that give the same numbers on every platform.

use crate::model::units::PeerId;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// What a random stream is used for. Each purpose has its own stream, so that drawing more numbers for one purpose does
/// not change the numbers of another.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// The commands that a peer issues at random.
    Commands(PeerId),
    /// The jitter, loss and duplication in one direction of a link.
    Link { from: PeerId, to: PeerId },
    /// The class of a population that a peer belongs to.
    Class(PeerId),
}

/// A stream of random numbers that depends only on a seed and a [`Purpose`].
pub struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        let mut stream = ChaCha8Rng::seed_from_u64(seed);
        stream.set_stream(match purpose {
            Purpose::Commands(peer) => peer.0 as u64,
            Purpose::Link { from, to } => 1 << 16 | (from.0 as u64) << 8 | to.0 as u64,
            Purpose::Class(peer) => 2 << 16 | peer.0 as u64,
        });
        Self(stream)
    }

    /// Draws a uniformly distributed number from 0 up to, but not including, 1.
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Draws an exponentially distributed number with a mean of 1.
    ///
    /// This uses `libm`, because the platform's own logarithm could differ in the last bit.
    pub fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.uniform())
    }

    /// Fills `bytes` with random bytes.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }
}
