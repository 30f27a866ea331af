//! Bounds over all orders hold what single executions give, however little effort is spent.

use exactnet_float::{Bound, Encoding, Format, Overflow};
use exactnet_sum::{Execution, Freedom, NeuronBounder, Scope};
use rand_core::RngCore;
use rand_pcg::Pcg64;

use crate::draws::run;

/// The neuron under a random tree. If `mixed`, with random roundings and the bias anywhere.
fn random_run(
    format: &Format,
    inputs: &[(f64, f64)],
    bias: f64,
    mixed: bool,
    random: &mut Pcg64,
) -> f64 {
    let mut below = |n: usize| random.next_u64() as usize % n;
    let formats = [*format, Format::FLOAT32, Format::FLOAT64];
    let choices = if mixed { formats.len() } else { 1 };
    let mut terms: Vec<f64> =
        inputs.iter().map(|&(w, x)| formats[below(choices)].mul(w, x)).collect();
    terms.extend(mixed.then_some(bias));
    while terms.len() > 1 {
        let (a, b) = (terms.swap_remove(below(terms.len())), terms.swap_remove(below(terms.len())));
        terms.push(formats[below(choices)].add(a, b));
    }
    if mixed { format.round(terms[0]) } else { format.add(terms[0], bias) }
}

#[test]
fn random_executions_lie_within_the_bounds() {
    let ieee = [(3, 1), (4, 1), (4, 3), (5, 2), (5, 10), (8, 7), (8, 23)]
        .map(|(e, p)| Format::ieee(e, p).unwrap());
    let finite = [Overflow::Nan, Overflow::Saturate]
        .map(|rule| Format::new(4, 3, Encoding::TopNan, rule).unwrap());
    let mut random = Pcg64::new(2, 2);
    let mut closed = 0;
    for format in ieee.into_iter().chain(finite).cycle().take(9000) {
        // A few values, close in size and often repeated, make long sums round and cancel.
        let (top, spread) = (format.greatest_rank(), 6 << format.fraction_bits());
        let centre = random.next_u64() as i64 % top;
        let one_sign = random.next_u32().is_multiple_of(3);
        let pool = [(); 4].map(|()| {
            let value =
                format.at_rank((centre + random.next_u64() as i64 % spread).clamp(-top, top));
            if one_sign || random.next_u32().is_multiple_of(2) { value.abs() } else { -value.abs() }
        });
        let count = 1 + random.next_u32() % [4, 40][random.next_u32() as usize % 2];
        let mut draw = |values: [f64; 4]| values[random.next_u32() as usize % 4];
        let inputs: Vec<(f64, f64)> =
            (0..count).map(|_| (draw([1.0, 1.0, 0.5, 1.5]), draw(pool))).collect();
        let bias = draw([0.0, 0.0, pool[0], -pool[1]]);

        for (scope, mixed) in [(Scope::ANY_ORDER, false), (Scope::PORTABLE, true)] {
            for budget in [0, 2000] {
                let mut bounder = NeuronBounder::new(scope.roundings(&format).unwrap(), budget);
                let bound = bounder.bound(inputs.iter().map(|&(w, x)| (w, Bound::of(x))), bias);
                closed += usize::from(bound.point().is_some());
                for _ in 0..12 {
                    let result = random_run(&format, &inputs, bias, mixed, &mut random);
                    assert!(
                        bound.includes(result),
                        "{format} {inputs:?} + {bias}: {result} is outside {bound:?}"
                    );
                }
            }
        }
    }
    assert!(closed > 5000, "only {closed} bounds were single values");
}

/// Each sum lies just above a tie. Only a run that first rounds it to the accumulator goes down.
#[test]
fn bounds_hold_a_sum_that_is_rounded_twice() {
    let (half, short) = (Format::FLOAT16, Format::ieee(6, 15).unwrap());
    let wide = |accumulator| Execution { accumulator: Some(accumulator), ..Execution::default() };
    let split_k = Execution { narrow_every: std::num::NonZero::new(4), ..wide(short) };
    for (scope, execution, weight, x, bias) in [
        (Scope::PORTABLE, wide(Format::FLOAT32), 1.0 + 23.0 / 1024.0, 2004.0, -191.0 / 16384.0),
        (Scope::with_accumulator(short), wide(short), 1.0, 2048.0, 1.0 + 1.0 / 1024.0),
        (split_k.into(), wide(short), 1.0, 2048.0, 1.0 + 1.0 / 1024.0),
    ] {
        assert_eq!(half.fma(weight, x, bias), 2050.0);
        assert_eq!(run(&execution, &half, &[(weight, x)], bias), 2048.0);
        let bound = scope.roundings(&half).unwrap().affine(weight, Bound::of(x), bias);
        assert!(bound.includes(2048.0), "{scope}: {bound:?}");
    }
}

#[test]
fn a_bound_does_not_depend_on_what_the_thread_has_bounded_before() {
    let scopes = [Scope::ANY_ORDER, Scope::PORTABLE, Scope::PORTABLE.with(Freedom::Engines)];
    let terms = [(1.0, 2048.0), (1.0, 1.0), (0.5, 2.5), (3.0, 0.34375), (-1.0, 2048.0)];
    let mut questions = Vec::new();
    for format in [Format::FLOAT16, Format::BFLOAT16] {
        for (scope, budget) in scopes.iter().flat_map(|it| [(it, 0), (it, 1000)]) {
            for (count, bias) in [(1, 0.5), (1, 24.0), (4, 0.5), (5, 0.0), (5, 0.5)] {
                questions.push((scope.roundings(&format).unwrap(), budget, count, bias));
            }
        }
    }
    let answer = |&(roundings, budget, count, bias): &(_, _, usize, _)| {
        let mut bounder = NeuronBounder::new(roundings, budget);
        let inputs = terms[..count].iter().map(|&(weight, x)| (weight, Bound::of(x)));
        [bounder.bound(inputs, bias), bounder.affine(3.0, Bound::of(terms[count - 1].1), bias)]
    };
    let afresh = |question| std::thread::scope(|it| it.spawn(|| answer(question)).join().unwrap());
    let expected = Vec::from_iter(questions.iter().map(afresh));
    for (question, expected) in questions.iter().zip(&expected).flat_map(|it| [it; 2]) {
        assert_eq!(answer(question), *expected);
    }
}

#[test]
fn a_zero_weight_makes_nan_of_an_input_that_overflows_as_an_operand() {
    let scope = Scope::from(Execution { operands: Some(Format::FLOAT16), ..Execution::default() });
    let mut bounder = NeuronBounder::new(scope.roundings(&Format::FLOAT32).unwrap(), 100);
    let mut with = |x| bounder.bound([(0.0, Bound::of(x)), (1.0, Bound::of(2.0))], 0.0);
    assert!(with(1e10).nan_possible);
    assert_eq!(with(1e4), Bound::of(2.0));
}
