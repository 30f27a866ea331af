//! The distances that linear bounds add for rounding hold for runs, and runs come near to them.
//! The formats are so narrow that `f64` holds the exact sums.

use exactnet_base::Random;
use exactnet_float::{Arithmetic, Bound, Datapath, Engine, Format, Rounding};
use exactnet_sum::{BiasPosition, Execution, Freedom, Order, Scope, Totals};

use crate::draws::run;

fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::ieee(exponent_bits, fraction_bits).unwrap()
}

/// Each rounding mode, with flushing and without.
fn modes(execution: Execution) -> impl Iterator<Item = Execution> {
    let both = |rounding| [(rounding, false), (rounding, true)];
    let all = Rounding::ALL.into_iter().flat_map(both);
    all.map(move |(rounding, flush_subnormals)| Execution {
        rounding,
        flush_subnormals,
        ..execution.clone()
    })
}

#[test]
fn narrowing_moves_a_number_almost_as_far_as_is_allowed() {
    let format = ieee(3, 2);
    for accumulator in [None, Some(ieee(3, 4))] {
        for execution in modes(Execution { accumulator, ..Execution::default() }) {
            let precision = execution.precision(&format).unwrap();
            let roundings = Scope::from(execution.clone()).roundings(&format).unwrap();
            let mut furthest = 0.0;
            for size in (1..=14 * 128).map(|step| f64::from(step) / 128.0) {
                for x in [size, -size] {
                    let moved = (precision.narrow(precision.add(x, 0.0)) - x).abs();
                    furthest = moved.max(furthest);
                }
                assert!(furthest <= roundings.narrowing_distance(size), "{execution}: {size}");
            }
            assert!(roundings.narrowing_distance(14.0) < 1.4 * furthest, "{execution}");
            assert_eq!(roundings.narrowing_distance(15.0), f64::INFINITY);
        }
    }
}

#[test]
fn an_operand_moves_by_conversion_and_by_flushing() {
    let (format, operands) = (ieee(4, 5), ieee(3, 2));
    for execution in modes(Execution { operands: Some(operands), ..Execution::default() }) {
        let precision = execution.precision(&format).unwrap();
        let roundings = Scope::from(execution.clone()).roundings(&format).unwrap();
        let mut furthest = 0.0;
        for x in format.values_at(format.ranks_between(-14.0, 14.0)) {
            let converted = operands.round_by(x, execution.rounding);
            assert!((converted - x).abs() <= roundings.conversion_distance(Bound::of(x)));
            furthest = (converted - x).abs().max(furthest);
            let flushed = (precision.operand(x) - converted).abs();
            assert_eq!(roundings.flushing_distance(Bound::of(converted)), flushed);
        }
        assert!(roundings.conversion_distance(Bound::within(14.0)) < 1.2 * furthest);
        assert_eq!(roundings.conversion_distance(Bound::ZERO), 0.0);
        let most = if execution.flush_subnormals { operands.least_normal() } else { 0.0 };
        assert_eq!(roundings.flushing_distance(Bound::within(1.0)), most);
    }
}

#[test]
fn products_convert_alike_unless_the_layers_differ() {
    let with = |operands, rounding| Execution { operands, rounding, ..Execution::default() };
    let first = with(Some(Format::TF32), Rounding::Up);
    let are_alike = |second| {
        let scope = Scope::any_of(&[first.clone(), second]);
        scope.roundings(&Format::FLOAT32).unwrap().converts_alike()
    };
    assert!(are_alike(Execution { fma: true, ..first.clone() }));
    assert!(!are_alike(with(None, Rounding::Up)));
    assert!(!are_alike(with(Some(Format::TF32), Rounding::Down)));
}

#[test]
fn one_more_term_rounds_the_totals_outwards() {
    let one = Totals { sum: Bound::of(1.0), magnitude: 1.0, count: 3.0, nominal: 5.0 };
    let Totals { sum, magnitude, count, nominal } = one.with(Bound::within(1e-30));
    assert!(sum.least < 1.0 && sum.greatest > 1.0 && magnitude > 1.0);
    assert_eq!((count, nominal), (4.0, 5.0));
}

/// Terms of which each rounding loses nearly as much as it can, or that cancel, or that underflow.
fn products(random: &mut Random, format: &Format, half_gap: f64) -> Vec<(f64, f64)> {
    let scale = random.among(&[1.0, -1.0, 64.0, format.least_normal(), format.greatest() / 4.0]);
    let (count, kind) = (random.among(&[1, 2, 3, 12, 40]), random.below(5));
    let small = half_gap * random.among(&[0.01, 0.9, 1.0, 1.2, 1.9]);
    let term = |index| match (kind, index) {
        (0 | 1, 0) => (1.0, 1.0),
        (0 | 1, _) => (small.sqrt(), small.sqrt()),
        (2, _) => (random.significand().abs(), 0.25 * random.significand().abs()),
        _ => (random.significand(), random.significand() * random.among(&[1.0, 0.1])),
    };
    (0..count).map(term).map(|(w, x)| (format.round(w), format.round(scale * x))).collect()
}

/// Asserts that the bounds hold a run. Returns its error and the bound on that, if there is one.
fn compare(
    (scope, execution): (&Scope, &Execution),
    format: &Format,
    products: &[(f64, f64)],
    bias: f64,
) -> Option<[f64; 2]> {
    let arithmetic = &execution.precision(format).unwrap();
    let roundings = scope.roundings(format).unwrap();
    let seen = |x| arithmetic.operand(x);
    let terms = products.iter().map(|&(w, x)| seen(w) * seen(x));
    let largest = products.iter().fold(0.0, |most, (w, x)| w.abs().max(x.abs()).max(most));
    let totals = Totals {
        sum: Bound::of(terms.clone().sum()),
        magnitude: terms.clone().map(f64::abs).sum(),
        count: terms.filter(|&term| term != 0.0).count() as f64,
        nominal: roundings.nominal_of_subnormals(largest),
    };
    let run = |bias| run(execution, format, products, bias);
    let (range, allowed) = roundings.bound_neuron(totals, bias)?;
    let error = (run(bias) - (totals.sum.least + bias)).abs();
    assert!(range.includes(run(bias)) && error <= allowed, "{execution}: {products:?} + {bias}");
    match roundings.bound_totals(totals) {
        Some(range) => assert!(range.includes(run(0.0))),
        None => assert!(roundings.bound_neuron(totals, 0.0).is_none()),
    }
    Some([error, allowed])
}

/// Over the draws, the mean share of the allowed error that runs reach. With no bound it is zero.
fn reached(format: Format, mut draw: impl FnMut(&mut Random) -> (Scope, Execution)) -> f64 {
    const CASES: u32 = 1500;
    let (mut random, mut total) = (Random::new(0), 0.0);
    for _ in 0..CASES {
        let (scope, execution) = draw(&mut random);
        let bits = match execution.engine {
            Some(engine) => engine.datapath(&format).unwrap().kept_bits,
            None => execution.accumulator.unwrap_or(format).fraction_bits() + 1,
        };
        let products = products(&mut random, &format, 0.5f64.powi(bits as i32));
        let size = random.among(&[0.0, 0.0, 0.02, 1.0, 3.0]) * products[0].1;
        let bias = format.round_by(size * random.significand(), Rounding::TowardZero);
        if let Some([error, allowed]) = compare((&scope, &execution), &format, &products, bias) {
            total += error / allowed.max(f64::MIN_POSITIVE);
        }
    }
    total / f64::from(CASES)
}

fn execution(random: &mut Random, accumulators: &[Option<Format>]) -> Execution {
    let mode = random.among(&Rounding::ALL);
    Execution {
        fma: random.below(2) == 0,
        accumulator: random.among(accumulators),
        bias_position: random.among(&BiasPosition::BESIDE_THE_TREE),
        flush_subnormals: random.below(4) == 0,
        rounding: random.among(&[mode, Rounding::NearestEven]),
        ..Execution::paper(random.among(&[Order::LeftToRight, Order::Pairwise]))
    }
}

#[test]
fn a_neuron_errs_by_no_more_than_its_totals_allow() {
    let format = ieee(4, 5);
    for (accumulator, floor) in
        [(None, 0.074), (Some(ieee(4, 8)), 0.128), (Some(Format::FLOAT32), 0.255)]
    {
        let share = reached(format, |random| {
            let execution = execution(random, &[accumulator]);
            (execution.clone().into(), execution)
        });
        assert!(share > floor, "{accumulator:?}: {share}");
    }
    let scope = Scope::PORTABLE.with(Freedom::Flushing);
    let executions = scope.arithmetics(&format);
    let share = reached(format, |random| (scope.clone(), random.among(&executions)));
    assert!(share > 0.03, "{share}");
}

#[test]
fn an_engine_errs_by_no_more_than_the_totals_allow() {
    for (is_mixed, floor) in [(false, 0.154), (true, 0.094)] {
        let share = reached(Format::FLOAT16, |random| {
            let kept_bits = random.among(&[3, 6, 12]);
            let datapath =
                Datapath { block_size: random.among(&[2, 16]), kept_bits, result_bits: 23 };
            let execution = Execution {
                engine: Some(Engine::Custom(datapath)),
                accumulator: Some(random.among(&[Format::FLOAT16, Format::FLOAT32])),
                bias_position: random.among(&BiasPosition::BESIDE_THE_TREE),
                ..Execution::default()
            };
            // Another arithmetic in a second layer lets each operation choose.
            let both = Scope::any_of(&[execution.clone(), Execution::default()]);
            (if is_mixed { both } else { execution.clone().into() }, execution)
        });
        assert!(share > floor, "{is_mixed}: {share}");
    }
}

#[test]
fn an_engine_cuts_a_product_with_a_subnormal_operand_as_if_that_were_normal() {
    let format = Format::FLOAT16;
    let datapath = Datapath { block_size: 4, kept_bits: 3, result_bits: 23 };
    let execution = Execution { engine: Some(Engine::Custom(datapath)), ..Execution::default() };
    let (scope, products) = (execution.clone().into(), [(1024.0, format.least_positive())]);
    let [error, _] = compare((&scope, &execution), &format, &products, 0.0).unwrap();
    assert_eq!(error, 1024.0 * format.least_positive(), "the whole product is lost");
}

#[test]
fn a_sum_that_stops_at_the_greatest_value_has_no_bound_on_its_error() {
    let (format, accumulator) = (ieee(4, 5), Some(Format::FLOAT32));
    let execution =
        Execution { accumulator, rounding: Rounding::TowardZero, ..Execution::default() };
    let scope = execution.clone().into();
    for bias in [0.0, 1.0] {
        assert_eq!(compare((&scope, &execution), &format, &[(2.0, format.greatest())], bias), None);
    }
}
