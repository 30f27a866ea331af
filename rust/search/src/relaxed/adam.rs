//! The moves of a gradient ascent, by Kingma and Ba's Adam.

use super::lanes::Lanes;

/// The shares of the way by which the running means move toward the newest gradient, its square, and
/// the newest value of anything else.
const OF_GRADIENT: f32 = 0.25;
const OF_SQUARE: f32 = 0.05;
const OF_VALUE: f32 = 0.15;
/// The last move is about this much shorter than the first.
const DECAY: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Step {
    of_gradient: f32,
    of_square: f32,
    pub of_value: f32,
    length: f32,
}

impl Step {
    /// The step with the number `index`, of `count` in all.
    pub fn new(index: i32, count: i32) -> Self {
        // The means start from nothing, so the first values count for more.
        let unbiased = |share: f32| share / (1.0 - (1.0 - share).powi(index + 1));
        let [of_gradient, of_square, of_value] = [OF_GRADIENT, OF_SQUARE, OF_VALUE].map(unbiased);
        Self { of_gradient, of_square, of_value, length: DECAY.powf(index as f32 / count as f32) }
    }
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub value: Lanes,
    mean: Lanes,
    square: Lanes,
}

impl Parameter {
    pub fn new(value: Lanes) -> Self {
        Self { value, mean: Lanes::ZERO, square: Lanes::ZERO }
    }

    /// Its value after a move, which in the first step has about this `size`.
    #[inline(always)]
    pub fn moved(&mut self, gradient: Lanes, size: Lanes, step: Step) -> Lanes {
        self.mean.approach(gradient, step.of_gradient);
        self.square.approach(gradient * gradient, step.of_square);
        self.value + self.mean / (self.square + 1e-30).sqrt() * size * step.length
    }
}
