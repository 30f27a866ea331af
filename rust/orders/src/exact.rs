//! The sum without any rounding.

use exactnet_base::{Error, Result, exceed};
use exactnet_float::{
    Overflow, bracket_product, bracket_sum, decompose, lowest_bit, power_of_two, print,
};
use num_bigint::BigInt;
use num_traits::{Pow, Signed};

use crate::Sum;

/// Every product of two `f64` is a multiple of `2^-SCALE`.
const SCALE: u32 = 2 * 1074;

impl Sum {
    /// The real value, with all of its decimal digits.
    pub fn exact_decimal(&self) -> String {
        let products = self.products.iter().copied().chain([(1.0, self.bias())]);
        let infinite: f64 =
            products.clone().filter(|(_, x)| !x.is_finite()).map(|(w, x)| w * x).sum();
        if !infinite.is_finite() {
            return print(infinite);
        }
        let scaled = |(w, x): (f64, f64)| {
            let ((a, a_exponent), (b, b_exponent)) = (decompose(w), decompose(x));
            let magnitude = (BigInt::from(a) * b) << (a_exponent + b_exponent + SCALE as i32);
            if (w < 0.0) == (x < 0.0) { magnitude } else { -magnitude }
        };
        let total: BigInt = products.map(scaled).sum();
        let places = SCALE as usize;
        let digits =
            format!("{:0>width$}", total.abs() * BigInt::from(5).pow(SCALE), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if total.is_negative() { "-" } else { "" };
        format!("{sign}{whole}.{:0<1}", fraction.trim_end_matches('0'))
    }

    /// Fails unless `f64` represents each product, as it must where a product may stay unrounded.
    pub(crate) fn require_products_in_f64(&self) -> Result<()> {
        let is_held = |&(weight, input): &(f64, f64)| {
            let (low, high) = bracket_product(weight, input);
            low == high || low.is_nan()
        };
        if !self.products.iter().all(is_held) {
            exceed!(
                "an exact answer for that scope needs unrounded products that fit in float64; \
                 name an Execution, or call estimate_sum_bounds"
            );
        }
        Ok(())
    }

    /// Fails unless `f64` represents every partial sum. The portable scope lets sums stay
    /// unrounded, and the recursion keeps them in `f64`.
    pub(crate) fn require_exact_in_f64(&self) -> Result<()> {
        let format = &self.format;
        let (mut mass, mut grid, mut is_exact) = (0.0, i32::MAX, true);
        for (weight, input) in
            self.products.iter().copied().chain([(1.0, self.bias())]).filter(|(_, x)| x.is_finite())
        {
            let (low, high) = bracket_product(weight, input);
            is_exact &= low == high;
            mass = bracket_sum(mass, high.abs()).1;
            grid = if high == 0.0 || !is_exact { grid } else { grid.min(lowest_bit(high)) };
        }
        // Rounding keeps values on the grid, saturation aside, and raises each by under one last place.
        let growth = 1.0 + power_of_two(-(format.fraction_bits() as i32));
        let mass = (0..=self.products.len())
            .fold(mass, |mass, _| (mass + format.least_positive()) * growth);
        let grid = if format.overflow() == Overflow::Infinity {
            grid
        } else {
            grid.min(lowest_bit(format.greatest()))
        };
        if is_exact && mass < power_of_two(grid.saturating_add(53)) {
            return Ok(());
        }
        Err(Error::Limit(
        "an exact answer for the portable scope needs unrounded partial sums that fit in float64; \
         name an Execution, or call estimate_sum_bounds"
            .to_owned(),
    ))
    }
}
