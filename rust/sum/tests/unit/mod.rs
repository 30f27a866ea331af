//! The steps of the bounds' arguments, each against real roundings and cuts. A whole bound has so
//! much slack elsewhere that it would hide a mistake in one step. `src/lib.rs` includes these tests.

use exactnet_float::{Arithmetic, Bound, Datapath, Engine, Format, Rounding, power_of_two};

use crate::cut_affine::CutAffine;
use crate::outer::{Errors, Mass};
use crate::{BiasPosition, Execution, Neuron, Scope, Summation, Totals};

fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::ieee(exponent_bits, fraction_bits).unwrap()
}

fn on_engine(kept_bits: u32, accumulator: Format) -> Execution {
    Execution {
        engine: Some(Engine::Custom(Datapath { block_size: 4, kept_bits, result_bits: 23 })),
        accumulator: Some(accumulator),
        bias_position: BiasPosition::First,
        ..Execution::default()
    }
}

/// Each operation may run as the execution says, or in the paper's arithmetic.
fn or_plain(execution: Execution) -> Scope {
    Scope::any_of(&[execution, Execution::default()])
}

/// Every weight, input and bias of some small formats. The sums are exact in `f64`.
#[test]
fn a_step_with_one_product_loses_no_more_than_is_charged() {
    let (mut uncut, mut cut, mut most) = (0, 0, 0.0);
    let (single, half) = (Format::FLOAT32, Format::FLOAT16);
    for (format, kept_bits, accumulator) in [
        (ieee(4, 1), 4, single),
        (ieee(4, 1), 7, single),
        (ieee(3, 2), 6, single),
        (ieee(5, 1), 9, single),
        (ieee(5, 1), 9, half),
        (ieee(5, 1), 14, half),
    ] {
        let execution = on_engine(kept_bits, accumulator);
        let precision = execution.precision(&format).unwrap();
        let roundings = &or_plain(execution).roundings(&format).unwrap();
        let cutting = roundings.cutting.as_ref().unwrap();
        let values = Vec::from_iter(format.values_by_pattern().filter(|x| x.is_finite()));
        let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        for (weight, bias) in pairs.filter(|&(weight, _)| weight > 0.0) {
            let neuron = CutAffine { roundings, cutting, weight, bias };
            for &x in &values {
                let sum = precision.step(bias, [(weight, x)].into_iter());
                let (product, got) = (weight * x, sum - bias);
                let alone = precision.narrow(precision.step(0.0, [(weight, x)].into_iter()));
                let results = [precision.narrow(sum), precision.add_narrow(alone, bias)];
                let holds = |bound: Bound| results.iter().all(|&y| bound.includes(y));
                assert!(
                    neuron.by_shares(Bound::of(x)).is_none_or(holds),
                    "{format}: {weight} · {x} + {bias}"
                );
                if sum.is_infinite() {
                    continue;
                }
                if neuron.is_never_cut(Bound::of(x)) {
                    assert_eq!(got, product, "{format}: {weight} · {x} + {bias}");
                    uncut += 1;
                } else if let Some(loosened) = neuron.loosening() {
                    let allowed = loosened(Bound::of(product), bias);
                    assert!(allowed.includes(got), "{format}: {weight} · {x} + {bias}");
                    cut += usize::from(got != product);
                    most = f64::max(most, (got - product).abs() / (allowed.greatest - product));
                }
            }
        }
    }
    assert!(uncut > 100_000 && cut > 300_000 && most > 0.2, "{uncut} {cut} {most}");
}

/// The product is 2⁻⁹ but counts as 2, so a bias just below that grid is lost. A step is charged four
/// grids.
#[test]
fn a_subnormal_times_a_large_operand_is_charged_as_if_it_were_normal() {
    let (format, execution) = (Format::FLOAT16, on_engine(22, Format::FLOAT32));
    let precision = execution.precision(&format).unwrap();
    let roundings = &or_plain(execution).roundings(&format).unwrap();
    let cutting = roundings.cutting.as_ref().unwrap();
    let (subnormal, large) = (format.least_positive(), 32768.0);
    for (weight, x) in [(subnormal, large), (large, subnormal)] {
        for bias in [7.0 * subnormal, -7.0 * subnormal] {
            let product = weight * x;
            assert_eq!(precision.step(bias, [(weight, x)].into_iter()), product);
            let loosened = CutAffine { roundings, cutting, weight, bias }.loosening().unwrap();
            let share = bias.abs() / (loosened(Bound::of(product), bias).greatest - product);
            assert!(0.2 < share && share < 1.0, "{weight} · {x} + {bias}: {share}");
        }
    }
}

#[test]
fn rounding_a_term_moves_it_no_further_than_is_charged() {
    let format = ieee(3, 2);
    for (rounding, flush_subnormals) in
        Rounding::ALL.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let execution = Execution { rounding, flush_subnormals, ..Execution::default() };
        let precision = execution.precision(&format).unwrap();
        let errors = Errors::new(&Scope::from(execution).roundings(&format).unwrap());
        for term in (1..14 * 256).map(|step| f64::from(step) / 256.0) {
            let (mass, rounded) = (Mass { count: 1.0, total: term }, precision.add(term, 0.0));
            assert!((rounded - term).abs() <= errors.of_terms(mass), "{rounding}: {term}");
            assert!(rounded <= errors.rounded(mass).total, "{rounding}: {term}");
        }
    }
}

/// After a 1, each term is the least that still raises the sum by a whole last place.
#[test]
fn no_partial_sum_passes_the_peak() {
    let format = Format::FLOAT16;
    for (rounding, small) in
        [(Rounding::Up, power_of_two(-24)), (Rounding::NearestEven, 1025.0 * power_of_two(-21))]
    {
        let plain = Execution { rounding, ..Execution::default() };
        let arithmetic = &plain.precision(&format).unwrap();
        let engine = Execution { rounding, ..on_engine(24, Format::FLOAT32) };
        let scope = Scope::any_of(&[engine, plain.clone()]);
        let with_cuts = scope.roundings(&format).unwrap();
        let errors = Errors::new(&Scope::from(plain.clone()).roundings(&format).unwrap());
        for count in [2, 30, 200, 500, 900, 3000] {
            let term = |index| (1.0, if index == 0 { 1.0 } else { small });
            let program = Summation::new(&plain, arithmetic, count).unwrap().full_program();
            let sum = program.run(Neuron { arithmetic, bias: 0.0, term }, &mut Vec::new());
            let mass = Mass { count: count as f64, total: 1.0 + (count - 1) as f64 * small };
            let grid = with_cuts.grid_for(with_cuts.cutting.as_ref().unwrap(), mass, 0.0).unwrap();
            let peak = errors.peak(mass, rounding);
            assert!(sum <= peak && sum <= grid.peak, "{rounding}, {count} terms: {sum}");
            assert!(
                count > 200 || peak - mass.total < 2.5 * (sum - mass.total),
                "{rounding}, {count} terms: {peak}"
            );
        }
    }
}

#[test]
fn the_grid_of_two_engines_is_as_coarse_as_that_of_either() {
    let (format, mass) = (ieee(5, 2), Mass { count: 6.0, total: 1.0 });
    let engines = [on_engine(24, Format::FLOAT16), on_engine(4, Format::FLOAT32)];
    let grid = |layers: &[Execution]| {
        let scope = Scope::any_of(&[layers, &[Execution::default()]].concat());
        let roundings = scope.roundings(&format).unwrap();
        roundings.grid_for(roundings.cutting.as_ref().unwrap(), mass, 0.0).unwrap()
    };
    let both = grid(&engines);
    for one in engines.chunks(1).map(grid) {
        assert!(both.step >= one.step && both.peak >= one.peak);
    }
}

/// Every two products of a small format, so that some sums overflow only because both round up.
#[test]
fn totals_hold_every_sum_of_two_products() {
    let format = ieee(3, 3);
    let values = Vec::from_iter(format.values_by_pattern().filter(|x| x.is_finite() && *x > 0.0));
    let mut products =
        Vec::from_iter(values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))));
    products.sort_by(|a, b| (a.0 * a.1).total_cmp(&(b.0 * b.1)));
    products.dedup_by_key(|(a, b)| *a * *b);
    for rounding in Rounding::ALL {
        let plain = Execution { rounding, ..Execution::default() };
        let engine = Execution { rounding, ..on_engine(4, Format::FLOAT32) };
        let either = Scope::any_of(&[engine.clone(), plain.clone()]);
        for (scope, execution) in
            [(&plain.clone().into(), &plain), (&either, &plain), (&either, &engine)]
        {
            let roundings = scope.roundings(&format).unwrap();
            let arithmetic = &execution.precision(&format).unwrap();
            let program = Summation::new(execution, arithmetic, 2).unwrap().full_program();
            let (mut bounded, mut stack) = (0, Vec::new());
            for pair in products.iter().flat_map(|&a| products.iter().map(move |&b| [a, b])) {
                let exact = pair.iter().map(|(a, b)| a * b).sum();
                let nominal = roundings.nominal_of_subnormals(format.greatest());
                let totals =
                    Totals { sum: Bound::of(exact), magnitude: exact, count: 2.0, nominal };
                let Some((ends, _)) = roundings.unrounded_sum(totals) else { continue };
                let term = |index: usize| pair[index];
                let sum = program.run(Neuron { arithmetic, bias: 0.0, term }, &mut stack);
                assert!(sum.is_finite(), "{execution}: {pair:?}");
                assert!(roundings.round(ends).includes(sum), "{execution}: {pair:?}");
                bounded += 1;
            }
            assert!(bounded > 60_000, "{execution}: {bounded}");
        }
    }
}
