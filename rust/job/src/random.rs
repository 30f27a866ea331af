use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg64;

/// Seeded draws that are the same on every machine and in every release.
pub struct Random(Pcg64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self::on_stream(seed, 0)
    }

    /// One seed gives different draws on each stream.
    pub fn on_stream(seed: u64, stream: u64) -> Self {
        Self(Pcg64::new(seed.into(), stream.into()))
    }

    /// The seed is scrambled first, and chooses the stream as well.
    pub fn scrambled(seed: u64) -> Self {
        Self(Pcg64::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.0.next_u64() % bound as u64) as usize
    }

    /// From 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        self.significand().abs() - 1.0
    }

    /// From 1 up to 2, with either sign.
    pub fn significand(&mut self) -> f64 {
        f64::from_bits(self.0.next_u64() & !f64::INFINITY.to_bits() | 1f64.to_bits())
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }
}
