//! A dense layer in `f32` lanes: the cheapest operations that match its precision on these inputs.

use std::borrow::Cow;

use exactnet_float::simd::{Backend, DOWN, Directed, F32Subset, TOWARD_ZERO};
use exactnet_float::{Arithmetic, Format, Precision, Rounding, power_of_two};

use crate::operations::{Flushing, Native, Operations, Toward};
use crate::rare::Rare;
use crate::rounding::{Narrowed, NarrowedToward, Scaling};
use crate::tree::{Sums, TreeLayer};

/// If no product is smaller, all its bits are those of normal `f32`, and so are those of each sum.
const CLEAR_OF_UNDERFLOW: f64 = power_of_two(-78);

/// What the weights are multiplied by, or `None` if no kernel has this format. It is negative for
/// rounding up, which is rounding down with the weights negated.
pub fn factor(precision: &Precision) -> Option<f64> {
    let sign = if precision.rounding == Rounding::Up { -1.0 } else { 1.0 };
    if precision.accumulator == Format::FLOAT32 {
        return Some(sign);
    }
    Scaling::new(&precision.accumulator).map(|scaling| sign * f64::from(scaling.factor))
}

pub fn pre_activations(layer: &TreeLayer<f32>, x: &[f32], backend: Backend) -> Vec<f32> {
    let x = &operands(&layer.precision, x, backend)[..];
    let Some(mut sums) = sums(layer, x, backend) else {
        return vec![f32::NAN; x.len() / layer.inputs * layer.outputs];
    };
    backend.vectorise(
        #[inline(always)]
        || narrow(layer, &mut sums),
    );
    sums
}

fn operands<'a>(precision: &Precision, x: &'a [f32], backend: Backend) -> Cow<'a, [f32]> {
    if precision.operands.is_some() {
        return x.iter().map(|&x| precision.operand(x.into()) as f32).collect();
    }
    if !precision.flush_subnormals {
        return x.into();
    }
    let (mut flushed, least) = (x.to_vec(), least_kept(precision));
    backend.vectorise(
        #[inline(always)]
        || flushed.iter_mut().for_each(|x| *x = flush(*x, least)),
    );
    flushed.into()
}

/// `None` if no kernel suits these inputs.
fn sums(layer: &TreeLayer<f32>, x: &[f32], backend: Backend) -> Option<Vec<f32>> {
    let Precision { format, accumulator, rounding, flush_subnormals, .. } = layer.precision;
    let (is_nearest, scaling) = (rounding == Rounding::NearestEven, Scaling::new(&accumulator));
    if is_nearest && !flush_subnormals && accumulator == Format::FLOAT32 {
        return run(layer, Native::default(), x, backend);
    }
    let least_input = backend.vectorise(
        #[inline(always)]
        || least_magnitude(x),
    );
    // The bias is a weight too, and its input is 1.
    let least_product = f64::from(least_input.min(1.0)) * layer.least_weight;
    let is_clear = least_product >= CLEAR_OF_UNDERFLOW;
    let flushes = flush_subnormals && !(is_clear && accumulator.min_exponent() == -126);

    let needs_directed = !is_nearest || (layer.fuses && accumulator != Format::FLOAT32);
    // In a matrix product with split sums, the format is that of the result and not of the operands.
    let fuses_inexact = layer.fuses && (format.fraction_bits() > 11 || layer.narrows);
    let is_rare = matches!(rounding, Rounding::NearestAway | Rounding::Odd);
    let is_emulated = is_rare || needs_directed && Directed::is_emulated(backend);
    if is_emulated && (!is_clear || fuses_inexact) {
        return None;
    }
    let directed = Directed::detect();
    match (scaling.filter(|_| accumulator != Format::FLOAT32), rounding) {
        (None, Rounding::NearestEven) if flushes => {
            let (operations, least_normal) = (Native::default(), f32::MIN_POSITIVE);
            run(layer, Flushing { operations, least_normal }, x, backend)
        }
        (None, Rounding::NearestEven) => run(layer, Native::default(), x, backend),
        (Some(scaling @ Scaling { least_normal, .. }), Rounding::NearestEven) => {
            let operations = Narrowed::<true>(scaling, directed);
            if flushes {
                run(layer, Flushing { operations, least_normal }, x, backend)
            } else if least_product > least_normal.into() {
                run(layer, Narrowed::<false>(scaling, directed), x, backend)
            } else {
                run(layer, operations, x, backend)
            }
        }
        _ if flushes => None,
        (None, Rounding::Odd) => run(layer, Rare::<true, false>(scaling?), x, backend),
        (None, Rounding::NearestAway) => run(layer, Rare::<false, false>(scaling?), x, backend),
        (Some(scaling), Rounding::Odd) => run(layer, Rare::<true, true>(scaling), x, backend),
        (Some(scaling), Rounding::NearestAway) => {
            run(layer, Rare::<false, true>(scaling), x, backend)
        }
        (None, Rounding::TowardZero) => run(layer, Toward::<TOWARD_ZERO>(directed), x, backend),
        (None, _) => run(layer, Toward::<DOWN>(directed), x, backend),
        (Some(scaling), Rounding::TowardZero) => {
            run(layer, NarrowedToward::<TOWARD_ZERO>(scaling, directed), x, backend)
        }
        (Some(scaling), _) => run(layer, NarrowedToward::<DOWN>(scaling, directed), x, backend),
    }
}

fn run(
    layer: &TreeLayer<f32>,
    operations: impl Operations<Lane = f32>,
    x: &[f32],
    backend: Backend,
) -> Option<Vec<f32>> {
    Some(backend.run(Sums { layer, operations, x }))
}

/// Makes sums values of the format. A zero becomes +0, and a sum that is not finite becomes NaN.
#[inline(always)]
pub fn narrow(layer: &TreeLayer<f32>, sums: &mut [f32]) {
    let (precision, inverse) = (&layer.precision, (1.0 / layer.factor) as f32);
    // `x − x` is +0 for a finite `x`, and NaN for any other.
    #[allow(clippy::eq_op)]
    sums.iter_mut().for_each(|sum| *sum = *sum * inverse + (*sum - *sum));
    let least = least_kept(precision);
    if precision.accumulator == precision.format {
        return;
    }
    match F32Subset::new(&precision.format).filter(|_| precision.rounding == Rounding::NearestEven)
    {
        Some(format) => {
            sums.iter_mut().for_each(|sum| *sum = flush(format.round(*sum), least) + 0.0)
        }
        None => sums.iter_mut().for_each(|sum| *sum = precision.narrow((*sum).into()) as f32 + 0.0),
    }
}

/// The least magnitude that is not flushed.
fn least_kept(precision: &Precision) -> f32 {
    if precision.flush_subnormals { precision.format.least_normal() as f32 } else { 0.0 }
}

#[inline(always)]
fn flush(x: f32, least_kept: f32) -> f32 {
    if x.abs() < least_kept { 0.0 } else { x }
}

/// The least magnitude among the values that are not zero. It is infinite if there are none.
#[inline(always)]
fn least_magnitude(values: &[f32]) -> f32 {
    // Subtracting one wraps zero around to the greatest integer, so it is never the least.
    let below = values.iter().map(|x| x.abs().to_bits().wrapping_sub(1));
    f32::from_bits(below.fold(f32::INFINITY.to_bits() - 1, u32::min) + 1)
}
