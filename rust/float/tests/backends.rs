//! The softfloat against the machine, and every back end against the softfloat.

use exactnet_float::simd::Backend;
use exactnet_float::{Format, Operation, Overflow, bracket_product, bracket_sum};
use exactnet_job::Progress;
use rand_core::RngCore;
use rand_pcg::Pcg64;

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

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
fn float32_and_float64_match_the_machine() {
    let (single, double) = (Format::FLOAT32, Format::FLOAT64);
    let (a, b) = operands(&double, 300_000);
    for (&a, &b) in a.iter().zip(&b) {
        assert!(same(double.add(a, b), a + b) && same(double.mul(a, b), a * b), "{a:e} {b:e}");
        assert!(same(double.fma(a, b, -(a * b)), a.mul_add(b, -(a * b))), "{a:e} {b:e}");
        assert!(same(single.round(a), (a as f32).into()), "{a:e}");
    }
    let (a, b) = operands(&single, 300_000);
    for (&a, &b) in a.iter().zip(&b) {
        let (x, y) = (a as f32, b as f32);
        assert!(same(single.add(a, b), (x + y).into()), "{a:e} {b:e}");
        assert!(same(single.mul(a, b), (x * y).into()), "{a:e} {b:e}");
        assert!(same(single.fma(a, b, a), x.mul_add(y, x).into()), "{a:e} {b:e}");
    }
}

#[test]
fn every_back_end_matches_the_softfloat_in_every_small_format() {
    let ieee = (2..=9).flat_map(|e| (1..=11).map(move |p| Format::ieee(e, p).unwrap()));
    let named = ["float32", "float8_e4m3fn", "float8_e5m2fnuz", "float6_e2m3fn"]
        .map(|name| name.parse::<Format>().unwrap());
    let saturating = Format::new(4, 3, named[1].encoding(), Overflow::Saturate).unwrap();
    let singles =
        operands(&Format::FLOAT32, 5001).0.into_iter().filter(|x| !x.is_nan()).collect::<Vec<_>>();
    for format in ieee.chain(named).chain([saturating]) {
        let (a, b) = operands(&format, 20_001);
        for backend in Backend::available() {
            let check = |operation, expected: &dyn Fn(usize) -> f64| {
                let results = format.map(operation, backend, &Progress::default()).unwrap();
                for (i, &got) in results.iter().enumerate() {
                    assert!(
                        same(got, expected(i)),
                        "{format} on {backend}: element {i} is {got:e}"
                    );
                }
            };
            check(Operation::Add(&a, &b), &|i| format.add(a[i], b[i]));
            check(Operation::Mul(&a, &b), &|i| format.mul(a[i], b[i]));
            check(Operation::Round(&singles), &|i| format.mul(singles[i], 1.0));
        }
    }
}

#[test]
fn brackets_are_the_neighbours_of_the_exact_result() {
    let tiny = f64::EPSILON / 8.0;
    assert_eq!(bracket_sum(1.0, 2.0), (3.0, 3.0));
    assert_eq!(bracket_sum(tiny, 1.0), (1.0, 1.0f64.next_up()));
    assert_eq!(bracket_sum(1.0, -tiny), (1.0f64.next_down(), 1.0));
    assert_eq!(bracket_sum(f64::MAX, f64::MAX), (f64::MAX, f64::INFINITY));
    assert_eq!(bracket_product(3.0, -0.5), (-1.5, -1.5));
    assert_eq!(bracket_product(5e-324, -0.25), (-5e-324, 0.0));
    assert_eq!(bracket_product(f64::MAX, -2.0), (f64::NEG_INFINITY, f64::MIN));
    assert_eq!(bracket_product(1.0 / 3.0, 3.0), (1.0f64.next_down(), 1.0));
}
