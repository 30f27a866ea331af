//! Arithmetic against implementations that others wrote: LLVM's APFloat, and `half`.

use exactnet_base::Progress;
use exactnet_float::simd::{Backend, LaneOperation};
use exactnet_float::{Format, Rounding};
use half::f16;
use rayon::prelude::*;
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{named, same};

/// Exponents at and beside every boundary, crossed with sparse, full and nearly full significands.
fn boundary_patterns(format: &Format) -> Vec<u64> {
    let (p, top) = (u64::from(format.fraction_bits()), (1u64 << format.exponent_bits()) - 1);
    let (one, full) = (top / 2, (1u64 << p) - 1);
    let near = [0, 1, 2, p, p + 1, p + 2, one / 2, one / 2 + 1];
    let exponents =
        near.into_iter().flat_map(|k| [k, one.saturating_sub(k), one + k, top.saturating_sub(k)]);
    let bits = [0, 1, p / 2, p - 1].map(|k| 1u64 << k);
    let fractions =
        bits.into_iter().flat_map(|bit| [bit, bit + 1, bit - 1, full - bit, full - bit + 1]);
    let mut patterns: Vec<u64> = (exponents.filter(|&exponent| exponent <= top))
        .flat_map(|exponent| fractions.clone().map(move |fraction| exponent << p | fraction & full))
        .flat_map(|pattern| [pattern, pattern | 1 << (format.width() - 1)])
        .collect();
    patterns.sort_unstable();
    patterns.dedup();
    patterns
}

const MODES: [(Rounding, Round); 5] = [
    (Rounding::NearestEven, Round::NearestTiesToEven),
    (Rounding::NearestAway, Round::NearestTiesToAway),
    (Rounding::TowardZero, Round::TowardZero),
    (Rounding::Up, Round::TowardPositive),
    (Rounding::Down, Round::TowardNegative),
];

/// The result of an operation that changes its sign when both `x` and `y` do.
///
/// In a format without infinities, rustc_apfloat 0.2 swaps up and down where a negative result
/// overflows: it rounds −452.5 down to −448. So there the result comes from the mirrored operation.
fn reference<F: Float>(x: F, y: F, mode: Round, operation: impl Fn(F, F, Round) -> F) -> F {
    let result = operation(x, y, mode);
    let is_affected = F::INFINITY.is_nan() && result.is_negative() && !result.is_zero();
    if is_affected { -operation(-x, -y, -mode) } else { result }
}

/// Every `stride`-th pair, and as many triples as there are `addends` for each.
fn compare<F: Float + FloatConvert<Double> + Send + Sync>(
    format: Format,
    stride: usize,
    addends: usize,
) {
    let value = |x: F| f64::from_bits(x.convert(&mut false).value.to_bits() as u64);
    let patterns = boundary_patterns(&format);
    let operand = |index: usize| {
        let bits = patterns[index % patterns.len()];
        (format.from_bits(bits), F::from_bits(bits.into()))
    };
    (0..patterns.len().pow(2)).into_par_iter().step_by(stride).for_each(|pair| {
        let ((a, x), (b, y)) = (operand(pair), operand(pair / patterns.len()));
        assert!(same(a, value(x)), "{format}: {a:e} is decoded wrongly");
        for (ours, theirs) in MODES {
            let sum = reference(x, y, theirs, |x, y, mode| x.add_r(y, mode).value);
            let product = reference(x, x, theirs, |x, _, mode| x.mul_r(y, mode).value);
            assert!(same(format.add_by(a, b, ours), value(sum)), "{format} {ours}: {a:e} + {b:e}");
            assert!(
                same(format.mul_by(a, b, ours), value(product)),
                "{format} {ours}: {a:e} * {b:e}"
            );
            let quotient = reference(x, x, theirs, |x, _, mode| x.div_r(y, mode).value);
            assert!(
                same(format.div_by(a, b, ours), value(quotient)),
                "{format} {ours}: {a:e} / {b:e}"
            );
            let others =
                (0..addends).map(|index| operand(pair * 31 + index * patterns.len() / addends));
            for (c, z) in others.chain([(-value(product), -product)]) {
                let expected =
                    value(reference(x, z, theirs, |x, z, mode| x.mul_add_r(y, z, mode).value));
                assert!(
                    same(format.fma_by(a, b, c, ours), expected),
                    "{format} {ours}: {a:e} * {b:e} + {c:e}"
                );
            }
        }
    });
}

fn compare_all(stride: usize, addends: usize) {
    compare::<Half>(Format::FLOAT16, stride, addends);
    compare::<BFloat>(Format::BFLOAT16, stride, addends);
    compare::<Single>(Format::FLOAT32, stride, addends);
    compare::<Double>(Format::FLOAT64, stride, addends);
    compare::<Float8E5M2>(named("e5m2"), (stride / 20) | 1, addends);
    compare::<Float8E4M3FN>(named("e4m3fn"), (stride / 20) | 1, addends);
}

#[test]
fn some_boundary_cases() {
    compare_all(509, 1);
}

#[test]
#[ignore = "slow"]
fn every_boundary_pair() {
    compare_all(1, 40);
}

#[test]
#[ignore = "slow"]
fn every_float16_pair_on_every_back_end() {
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let b: Vec<f64> = halves.iter().map(|&x| x.into()).collect();
    halves.par_iter().for_each(|&x| {
        let a = vec![f64::from(x); b.len()];
        let (sums, products): (Vec<_>, Vec<_>) = halves
            .iter()
            .map(|&y| (b[usize::from((x + y).to_bits())], b[usize::from((x * y).to_bits())]))
            .unzip();
        for backend in Backend::available() {
            for (operation, expected) in
                [(LaneOperation::Add(&a, &b), &sums), (LaneOperation::Mul(&a, &b), &products)]
            {
                let results = Format::FLOAT16
                    .map(operation, Rounding::NearestEven, backend, &Progress::default())
                    .unwrap();
                assert!(
                    results.iter().zip(expected).all(|(&a, &b)| same(a, b)),
                    "{x} on {backend}"
                );
            }
        }
    });
}
