//! The two `f64` around a sum, a product and a ratio.

use exactnet_float::{bracket_product, bracket_ratio, bracket_sum};
use num_bigint::{BigInt, BigUint};

#[test]
fn brackets_are_the_neighbours_of_the_exact_result() {
    let tiny = f64::EPSILON / 8.0;
    assert_eq!(bracket_sum(1.0, 2.0), (3.0, 3.0));
    assert_eq!(bracket_sum(tiny, 1.0), (1.0, 1.0f64.next_up()));
    assert_eq!(bracket_sum(1.0, -tiny), (1.0f64.next_down(), 1.0));
    assert_eq!(bracket_sum(f64::MAX, f64::MAX), (f64::MAX, f64::INFINITY));
    assert_eq!(bracket_sum(1.0, f64::INFINITY), (f64::INFINITY, f64::INFINITY));
    assert_eq!(bracket_product(2.0, f64::INFINITY), (f64::INFINITY, f64::INFINITY));
    assert_eq!(bracket_product(f64::MAX, 2.0), (f64::MAX, f64::INFINITY));
    assert_eq!(bracket_product(-5e-324, 0.25).1, 0.0);
    assert_eq!(bracket_product(-1.0 / 3.0, 3.0), (-1.0, (-1.0f64).next_up()));
    assert_eq!(bracket_product(3.0, -0.5), (-1.5, -1.5));
    assert_eq!(bracket_product(5e-324, -0.25), (-5e-324, 0.0));
    assert_eq!(bracket_product(f64::MAX, -2.0), (f64::NEG_INFINITY, f64::MIN));
    assert_eq!(bracket_product(1.0 / 3.0, 3.0), (1.0f64.next_down(), 1.0));
}

#[test]
fn a_ratio_lies_between_its_brackets() {
    let of = |numerator: i64, denominator: u64, power: i32| {
        let numerator = BigInt::from(numerator) << power.max(0);
        bracket_ratio(&numerator, &(BigUint::from(denominator) << (-power).max(0)))
    };
    // The nearest `f64` is below a third and above a tenth.
    let (third, large) = (1f64 / 3.0, 2f64.powi(60));
    assert_eq!(of(1, 3, 0), (third, third.next_up()));
    assert_eq!(of(-1, 3, 0), (-third.next_up(), -third));
    assert_eq!(of(1, 10, 0), (0.1f64.next_down(), 0.1));
    assert_eq!(of(6, 4, 0), (1.5, 1.5));
    assert_eq!(of(0, 7, 0), (0.0, 0.0));
    assert_eq!(of(1, 1, 60), (large, large));
    assert_eq!(of((1 << 60) + 1, 1, 0), (large, large.next_up()));
    assert_eq!(of((1 << 60) - 1, 1, 0), (large.next_down(), large));
    assert_eq!(of(1, 1, -1080), (0.0, 5e-324));
    assert_eq!(of(-1, 1, -1080), (-5e-324, 0.0));
    assert_eq!(of(1, 1, 1024), (f64::MAX, f64::INFINITY));
    assert_eq!(of(-1, 1, 1024), (f64::NEG_INFINITY, f64::MIN));
}
