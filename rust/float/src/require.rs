//! Refusing a number that a format cannot represent.

use exactnet_base::{Result, reject};

use crate::{Format, print};

impl Format {
    /// Fails unless `x` is a value of the format. `place` says where it was found.
    #[inline]
    pub fn require(&self, x: f64, place: impl FnOnce() -> String) -> Result<()> {
        if self.holds(x) { Ok(()) } else { self.refuse(x, &place()) }
    }

    /// Fails unless `x` can be a weight or a bias.
    #[inline]
    pub fn require_parameter(&self, x: f64, place: impl FnOnce() -> String) -> Result<()> {
        if !x.is_finite() {
            reject!("{} is {}; weights and biases must be finite", place(), print(x));
        }
        self.require(x, place)
    }

    #[cold]
    fn refuse(&self, x: f64, place: &str) -> Result<()> {
        let value = print(x);
        if !x.is_finite() {
            let missing = if x.is_nan() { "NaN" } else { "infinity" };
            reject!("{place} is {value}, and {self} has no {missing}");
        }
        reject!(
            "{place} is {value}, which is not a {self} value; \
             round it first with Format.round, which returns {}",
            print(self.round(x))
        )
    }
}
