//! How far rounding can take a value from the exact one. Linear bounds add these to their lines.

use exactnet_float::{Bound, Format, Rounding};

use crate::outer::MARGIN;
use crate::{Roundings, Totals};

/// The greatest rounding error of a number of at most this size. Infinite if it may overflow.
fn distance(format: &Format, modes: [Rounding; 2], size: f64) -> f64 {
    let gap = format.gap_at(size);
    if modes.iter().all(|mode| mode.is_nearest()) { 0.5 * gap } else { gap }
}

impl Roundings {
    /// A neuron's pre-activation, and how far that can lie from the bias plus the exact sum of its
    /// products. `None` if a sum may overflow.
    #[inline]
    pub fn bound_neuron(&self, products: Totals, bias: f64) -> Option<(Bound, f64)> {
        let bias = self.flushable(Bound::of(bias));
        let narrowed = |totals| {
            let (ends, error) = self.unrounded_sum(totals)?;
            Some((self.finish(self.round(ends)), error + self.narrowing_distance(ends.magnitude())))
        };
        if bias == Bound::ZERO {
            return narrowed(products)
                .filter(|(results, error)| results.is_finite() && error.is_finite());
        }
        let (mut results, mut error) = (Bound::EMPTY, 0.0);
        if self.bias_joins {
            (results, error) = narrowed(products.with(bias))?;
        }
        if self.bias_follows {
            let (sum, of_sum) = narrowed(products)?;
            let size = f64::max(sum.greatest + bias.greatest, -(sum.least + bias.least));
            results = results.hull(self.add_narrow(sum, bias));
            error = error.max(of_sum + self.narrowing_distance(size.next_up()));
        }
        (results.is_finite() && error.is_finite())
            .then_some((results, (error + bias.width()) * MARGIN))
    }

    /// How far a number of at most this size moves on its way into the format, perhaps through the
    /// wider one. Infinite if it may overflow.
    #[inline]
    pub fn narrowing_distance(&self, size: f64) -> f64 {
        // Neither rounding takes a number past the next power of two, where the gaps grow.
        let wide = self.wider.as_ref().map_or(0.0, |wider| distance(wider, self.modes, size));
        let flushed = if self.may_flush { self.format.least_normal() } else { 0.0 };
        (wide + distance(&self.format, self.modes, size) + flushed) * MARGIN
    }

    /// The relative error of one operation whose result is a normal number of this format.
    pub fn unit(&self, format: &Format) -> f64 {
        let wide = self.wider.filter(|wider| wider != format).unwrap_or(Format::FLOAT64);
        (distance(format, self.modes, 1.0) + distance(&wide, self.modes, 1.0)) * MARGIN
    }

    /// The absolute error of one operation whose result is subnormal in the format.
    pub fn underflow(&self) -> f64 {
        if self.may_flush { self.format.least_normal() } else { self.format.least_positive() }
    }

    /// Whether all products that read a value round it to the same operand.
    pub fn converts_alike(&self) -> bool {
        !self.may_keep_operands && self.operand_modes[0] == self.operand_modes[1]
    }

    /// How far a member of `x` moves when it is rounded to the operands' format.
    pub fn conversion_distance(&self, x: Bound) -> f64 {
        match &self.operands {
            Some(operands) if x != Bound::ZERO => {
                distance(operands, self.operand_modes, x.magnitude())
            }
            _ => 0.0,
        }
    }

    /// How far flushing can move a member of `x`, in the format or in that of the operands.
    #[inline]
    pub fn flushing_distance(&self, x: Bound) -> f64 {
        let of_operands = self.operands.map_or(0.0, |operands| operands.least_normal());
        let normal = self.format.least_normal().max(of_operands);
        let may_vanish = self.may_flush && x.least < normal && x.greatest > -normal;
        if may_vanish { normal.min(x.magnitude()) } else { 0.0 }
    }
}
