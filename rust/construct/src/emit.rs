//! Stage 5: output weights that turn a leaf's level into its target.

use exactnet_float::Bound;

use crate::step::{Step, Workshop};

/// `copies` neurons at the level, each with this weight.
pub struct Emission {
    pub weight: f64,
    pub copies: usize,
}

impl Workshop<'_> {
    pub fn emit(&self, level: f64, target: f64) -> Option<Emission> {
        let weights = self.around(target / level);
        let step = |weight| Step { weight, bias: 0.0 };
        let single = |&weight: &f64| {
            self.roundings.affine(weight, Bound::of(level), 0.0).point() == Some(target)
        };
        // An infinity is an overflow, which at a level of 1 or less takes two terms.
        let double = || {
            target.is_infinite()
                && self.sum_of(step(weights[0]), Bound::of(level), 2).point() == Some(target)
        };
        match weights.into_iter().find(single) {
            Some(weight) => Some(Emission { weight, copies: 1 }),
            None => double().then_some(Emission { weight: weights[0], copies: 2 }),
        }
    }
}
