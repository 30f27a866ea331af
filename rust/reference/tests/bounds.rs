//! The bounds contain what the CPU's own arithmetic gives, at awkward values too.

use exactnet_base::Progress;
use exactnet_float::{Bound, Format, Operator};
use exactnet_reference::{Comparison, Traced, TracedArray};

const SIZES: [f32; 8] = [0.0, 1e-45, 1e-38, 0.1, 1.0, 3.0, 2e38, f32::INFINITY];

/// Every interval between two awkward values, with and without NaN, and its awkward members.
fn operands() -> Vec<(Traced, Vec<f32>)> {
    let values = Vec::from_iter(SIZES.iter().rev().map(|it| -it).chain(SIZES));
    let mut all = vec![(Traced::exact(f64::NAN), vec![f32::NAN])];
    for (low, high) in
        (0..values.len()).flat_map(|low| (low..values.len()).map(move |it| (low, it)))
    {
        let (mut members, real) = (values[low..=high].to_vec(), values[low].into());
        let nan_possible = (low + high) % 5 == 0;
        members.extend(nan_possible.then_some(f32::NAN));
        let bound = Bound { nan_possible, ..Bound::between(real, values[high].into()) };
        all.push((Traced { bound, ..Traced::exact(real) }, members));
    }
    all
}

fn for_each_pair(check: impl Fn([Traced; 2], f32, f32)) {
    let all = operands();
    for ((a, of_a), (b, of_b)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        of_a.iter().for_each(|&x| of_b.iter().for_each(|&y| check([*a, *b], x, y)));
    }
}

fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0.0 } else { x }
}

#[test]
fn arithmetic_in_float32_or_wider_stays_inside() {
    type Operation = fn(f64, f64) -> f64;
    let operations: [(Operator, Operation); 5] = [
        (Operator::Add, |x, y| x + y),
        (Operator::Subtract, |x, y| x - y),
        (Operator::Multiply, |x, y| x * y),
        (Operator::Divide, |x, y| x / y),
        (Operator::Maximum, |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.max(y) }),
    ];
    for_each_pair(|[a, b], x, y| {
        for (operator, operation) in operations {
            let (bound, wide) = (a.combined(operator, b).bound, operation(x.into(), y.into()));
            let flushes = operator != Operator::Maximum;
            let narrow = if flushes { flushed(wide as f32) } else { wide as f32 };
            for result in [wide, f64::from(wide as f32), narrow.into()] {
                assert!(bound.includes(result), "{operator} {x} {y} of {a:?} {b:?}: {bound:?}");
            }
        }
    });
}

#[test]
fn comparisons_and_choices_allow_each_outcome() {
    for_each_pair(|[a, b], x, y| {
        let tests = [
            (Comparison::Less, x < y),
            (Comparison::LessOrEqual, x <= y),
            (Comparison::Equal, x == y),
            (Comparison::Unordered, x.is_nan() || y.is_nan()),
        ];
        for (comparison, holds) in tests {
            let condition = a.compared(comparison, b);
            assert!(condition.bound.includes(holds.into()), "{comparison} {x} {y}");
            assert!(condition.choose(a, b).bound.includes(if holds { x } else { y }.into()));
        }
    });
}

#[test]
fn an_exponential_may_be_a_power_of_two_of_a_product() {
    use std::f32::consts::LOG2_E;
    for (x, shift) in (0..20_000).map(|it| (it as f32 * 0.013 - 130.0, (it % 7 * 300) as f32)) {
        let x = x + shift;
        let bound = Traced::exact(x.into()).exponential(Traced::exact(shift.into())).bound;
        let powers = [(x - shift) * LOG2_E, x * LOG2_E - shift * LOG2_E].map(f32::exp2);
        for result in powers.into_iter().chain([(x - shift).exp()]) {
            assert!(bound.includes(result.into()) && bound.includes(flushed(result).into()));
        }
        let is_normal = (x - shift).abs() < 80.0;
        assert!(!is_normal || bound.width() < 2e-3 * bound.least);
    }
}

#[test]
fn the_worst_orders_of_a_sum_stay_inside_and_come_near_the_ends() {
    let tie = f32::EPSILON / 2.0;
    for small in [tie, tie.next_up()] {
        let terms = Vec::from_iter([1.0].into_iter().chain([small; 4095]));
        let wide = Vec::from_iter(terms.iter().map(|&it| f64::from(it)));
        let row = TracedArray::exact(&[1, 1, 4096], &wide).unwrap();
        let ones = TracedArray::exact(&[1, 4096, 1], &[1.0; 4096]).unwrap();
        let product = row.products(&ones, &Format::FLOAT32, &Progress::default()).unwrap();
        for sum in [row.sums().unwrap().values()[0], product.values()[0]] {
            let running = f64::from(terms.iter().sum::<f32>());
            assert_eq!(f64::from(sum.ordinary), running);
            assert!(sum.bound.includes(running));
            assert!(sum.radius() < 1.1 * (running - sum.real).abs());
        }
    }
}
