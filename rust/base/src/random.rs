use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg64;

/// Seeded draws that are the same on every machine and in every release.
pub struct Random(Pcg64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self::on_stream(seed, 0)
    }

    /// One seed produces different draws on each stream.
    pub fn on_stream(seed: u64, stream: u64) -> Self {
        Self(Pcg64::new(seed.into(), stream.into()))
    }

    /// The seed is scrambled first, and chooses the stream as well.
    pub fn scrambled(seed: u64) -> Self {
        Self(Pcg64::seed_from_u64(seed))
    }

    /// A whole number from 0 to `bound − 1`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        (self.0.next_u64() % bound as u64) as usize
    }

    /// One of the choices, of which there is at least one.
    pub fn among<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// A number that is at least 0 and below 1.
    pub fn fraction(&mut self) -> f64 {
        self.significand().abs() - 1.0
    }

    /// A number of either sign whose magnitude is at least 1 and below 2.
    pub fn significand(&mut self) -> f64 {
        f64::from_bits(self.0.next_u64() & !f64::INFINITY.to_bits() | 1f64.to_bits())
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }
}
