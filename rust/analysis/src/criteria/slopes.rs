//! Lemma 11: bounds on the slope of the real function make its rounding distinguishable.

use exactnet_activation::Function;
use exactnet_float::{Format, power_of_two};

use super::{Guarantee, theorem_5_range, widest};

pub fn lemma_11(function: Function, format: &Format) -> Option<Guarantee> {
    let (lower, upper) = function.slopes()?;
    // The least power of two at which `ω` is sure not to round to zero.
    let weight = if lower > 0.5 { 1.0 } else { 2.0 };
    let tiny = format.least_positive();
    if !format.is_ieee_style() || power_of_two(-(format.fraction_bits() as i32) - 3) < weight * tiny
    {
        return None;
    }
    let is_in_range = |radius| {
        let reach = format.add(format.mul(weight, radius), 0.5);
        Format::FLOAT64.mul(upper, reach) <= theorem_5_range(format).greatest
    };
    let radius = widest(format, (0.5 / tiny).next_down(), is_in_range)?;
    Some(Guarantee { radius, witnesses: vec![("lower_slope", lower), ("upper_slope", upper)] })
}
