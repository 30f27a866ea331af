//! Tests that need the crate's private parts. `src/lib.rs` includes them.

mod enclosures;
mod intervals;
mod rounding;

use exactnet_job::Random;

fn among<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len())]
}
