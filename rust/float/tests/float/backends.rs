//! The softfloat against the machine, and every back end against the softfloat.

use exactnet_base::Progress;
use exactnet_float::simd::{
    Backend, F32Lanes, LaneOperation, Lanes, Simd, WithSimd, with_default_environment,
    with_flushing,
};
use exactnet_float::{Format, Overflow, Precision, Rounding, power_of_two};
use rand_core::RngCore;
use rand_pcg::Pcg64;

use crate::{named, same};

/// Random values. Every other pair is close in size, so that sums round and cancel.
fn operands(format: &Format, count: usize) -> (Vec<f64>, Vec<f64>) {
    let mut random = Pcg64::new(1, format.width().into());
    let low_bits = (4 << format.fraction_bits()) - 1;
    let pair = |index| {
        let (a, b) = (random.next_u64(), random.next_u64());
        let b = if index % 2 == 0 { b } else { a ^ (b & (low_bits | 1 << (format.width() - 1))) };
        (format.from_bits(a), format.from_bits(b))
    };
    (0..count).map(pair).unzip()
}

#[test]
fn a_few_random_operands() {
    float32_and_float64_match_the_machine(3000);
    every_back_end_matches_the_softfloat_in_every_small_format(201);
}

#[test]
#[ignore = "slow"]
fn many_random_operands() {
    float32_and_float64_match_the_machine(3_000_000);
    every_back_end_matches_the_softfloat_in_every_small_format(200_001);
}

fn float32_and_float64_match_the_machine(count: usize) {
    let (single, double) = (Format::FLOAT32, Format::FLOAT64);
    let (a, b) = operands(&double, count);
    for (&a, &b) in a.iter().zip(&b) {
        assert!(same(double.add(a, b), a + b) && same(double.mul(a, b), a * b), "{a:e} {b:e}");
        assert!(same(double.fma(a, b, -(a * b)), a.mul_add(b, -(a * b))), "{a:e} {b:e}");
        assert!(same(single.round(a), (a as f32).into()), "{a:e}");
    }
    let (a, b) = operands(&single, count);
    for (&a, &b) in a.iter().zip(&b) {
        let (x, y) = (a as f32, b as f32);
        assert!(same(single.add(a, b), (x + y).into()), "{a:e} {b:e}");
        assert!(same(single.mul(a, b), (x * y).into()), "{a:e} {b:e}");
        assert!(same(single.fma(a, b, a), x.mul_add(y, x).into()), "{a:e} {b:e}");
    }
}

fn every_back_end_matches_the_softfloat_in_every_small_format(count: usize) {
    let ieee = (2..=9).flat_map(|e| (1..=11).map(move |p| Format::ieee(e, p).unwrap()));
    let others = ["float32", "float8_e4m3fn", "float8_e5m2fnuz", "float6_e2m3fn"].map(named);
    let saturating = Format::new(4, 3, others[1].encoding(), Overflow::Saturate).unwrap();
    let singles =
        operands(&Format::FLOAT32, count).0.into_iter().filter(|x| !x.is_nan()).collect::<Vec<_>>();
    for format in ieee.chain(others).chain([saturating]) {
        let ((a, b), blocks) = (operands(&format, count), blocks_that_look_exact(&format));
        for backend in Backend::available() {
            let check = |operation, expected: &dyn Fn(usize) -> f64| {
                let results = format
                    .map(operation, Rounding::NearestEven, backend, &Progress::default())
                    .unwrap();
                for (i, &got) in results.iter().enumerate() {
                    assert!(
                        same(got, expected(i)),
                        "{format} on {backend}: element {i} is {got:e}"
                    );
                }
            };
            check(LaneOperation::Add(&a, &b), &|i| format.add(a[i], b[i]));
            check(LaneOperation::Mul(&a, &b), &|i| format.mul(a[i], b[i]));
            check(LaneOperation::Round(&singles), &|i| format.mul(singles[i], 1.0));
            check(LaneOperation::Round(&blocks), &|i| format.round(blocks[i]));
        }
    }
}

/// Values with few bits at the ends of the format's range, each filling a block of lanes. One
/// inexact lane has the whole block rounded, so random blocks never take the short cut.
fn blocks_that_look_exact(format: &Format) -> Vec<f64> {
    let last_place = power_of_two(-(format.fraction_bits() as i32));
    let significands = [1.0, 1.0 + last_place, 1.0 + 0.5 * last_place, 2.0 - last_place];
    let exponents = [format.least_exponent(), format.min_exponent(), format.max_exponent()];
    let sizes = exponents.into_iter().flat_map(|it| it - 1..=it + 1).map(power_of_two);
    let values = sizes.flat_map(|size| significands.map(|it| it * size)).chain([0.0]);
    let singles = values.flat_map(|x| [x, -x]).map(|x| f64::from(x as f32));
    singles.flat_map(|x| [x; <&F32Lanes>::WIDTH]).collect()
}

/// Rounded in every way that a neuron can ask for.
fn steps<A: Lanes>(arithmetic: A, [a, b, c]: [f64; 3]) -> [f64; 4] {
    let (a, b, c) = (arithmetic.load(|_| a, 1), arithmetic.operand(b), arithmetic.operand(c));
    let sum = arithmetic.add(arithmetic.mul(a, b), c);
    [sum, arithmetic.narrow(sum), arithmetic.fma(a, b, c), arithmetic.add_narrow(a, c)]
        .map(|x| A::get(&x, 0))
}

#[test]
fn accumulators_and_flushing() {
    let (format, tiny) = (named("e5m2"), 2f64.powi(-15));
    let cases = [
        (format, false, [1.25, 1.25, 0.125], [1.5, 1.5, 1.75, 1.5]),
        (Format::FLOAT32, false, [1.25, 1.25, 0.125], [1.6875, 1.75, 1.6875, 1.5]),
        (named("e5m3"), false, [1.25, 1.25, 0.125], [1.625, 1.5, 1.75, 1.5]),
        (format, false, [tiny, 4.0, 0.0], [4.0 * tiny, 4.0 * tiny, 4.0 * tiny, tiny]),
        (format, true, [tiny, 4.0, 0.0], [0.0; 4]),
        (Format::FLOAT32, true, [2.0 * tiny, 0.5, 0.0], [tiny, 0.0, tiny, 2.0 * tiny]),
    ];
    for (accumulator, flush_subnormals, operands, expected) in cases {
        for backend in Backend::available() {
            let precision = Precision {
                accumulator,
                flush_subnormals,
                ..Precision::plain(format, Rounding::NearestEven)
            };
            let got = match F32Lanes::new(precision, backend) {
                Some(lanes) => steps(&lanes, operands),
                None => steps(&precision, operands),
            };
            assert_eq!(got, expected, "{precision:?} on {backend}");
        }
    }
    let (x, progress) = ([1.125 + 1e-9], Progress::default());
    assert_eq!(
        format
            .map(LaneOperation::Round(&x), Rounding::NearestEven, Backend::fastest(), &progress)
            .unwrap(),
        [1.25]
    );
    let long: Vec<f64> = (0..40_000).map(f64::from).collect();
    assert_eq!(
        Format::FLOAT32
            .map(LaneOperation::Round(&long), Rounding::NearestEven, Backend::fastest(), &progress)
            .unwrap(),
        long
    );
}

/// How many `f32` a register of the back end holds.
struct Width;

impl WithSimd for Width {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

#[test]
fn vectors_and_the_choice_of_back_end() {
    let available = Backend::available();
    for &backend in &available {
        assert_eq!(backend.run(Width), [4, 4, 8, 16][backend as usize]);
        backend.make_current();
        assert_eq!(Backend::current(), backend);
        assert_eq!(Backend::select(&backend.to_string()).unwrap(), backend);
    }
    assert_eq!(
        (&available[..2], available.last()),
        (&[Backend::Soft, Backend::Portable][..], Some(&Backend::fastest()))
    );
    #[cfg(target_arch = "x86_64")]
    assert_eq!(available.contains(&Backend::Avx2), is_x86_feature_detected!("avx2"));
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn the_callers_flushing_is_set_aside_and_restored() {
    let flushes = || (std::hint::black_box(f64::MIN_POSITIVE) / 2.0).to_bits() == 0;
    let inside = with_flushing(true, || [flushes(), with_default_environment(flushes), flushes()]);
    assert_eq!((inside, flushes()), ([true, false, true], false));
    assert!(!with_flushing(true, || (exactnet_float::simd::reset_environment(), flushes()).1));
}
