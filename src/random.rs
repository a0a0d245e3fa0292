//! Seeded random streams that give the same numbers on every platform.

use crate::units::PeerId;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Each use has a stream of its own, so that changing one leaves the others as they were.
#[derive(Clone, Copy)]
pub enum Purpose {
    Commands(PeerId),
    Link { from: PeerId, to: PeerId },
}

pub struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        let mut stream = ChaCha8Rng::seed_from_u64(seed);
        stream.set_stream(match purpose {
            Purpose::Commands(peer) => peer as u64,
            Purpose::Link { from, to } => 1 << 16 | (from as u64) << 8 | to as u64,
        });
        Self(stream)
    }

    /// From 0 up to, but not including, 1.
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// With a mean of 1. The platform's own logarithm could differ in the last bit.
    pub fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.uniform())
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }
}
