//! Bounds hold what every kind of execution gives, and they often are just what it gives.

use exactnet_base::Random;
use exactnet_float::{Arithmetic, Bound, Encoding, Format, Overflow, Rounding};
use exactnet_sum::{Execution, Freedom, NeuronBounder, Order, Scope};

use crate::draws::{Draws, run, run_columns};

/// Narrow and usual formats, those without infinities, and those whose products `f64` cannot hold.
fn formats() -> Vec<Format> {
    let ieee = [(3, 2), (4, 3), (5, 10), (5, 10), (8, 7), (8, 23), (10, 3), (6, 30), (11, 52)];
    let finite = [Overflow::Nan, Overflow::Saturate]
        .map(|rule| Format::new(4, 3, Encoding::TopNan, rule).unwrap());
    let ieee =
        ieee.map(|(e, p)| if e < 11 { Format::ieee(e, p).unwrap() } else { Format::FLOAT64 });
    ieee.into_iter().chain(finite).collect()
}

/// A scope, and some of the executions in it.
fn scope(draws: &mut Draws, format: &Format) -> (Scope, Vec<Execution>) {
    let (first, second) = (draws.execution(format), draws.execution(format));
    let scope = match draws.below(6) {
        0..3 => return (first.clone().into(), vec![first]),
        3..5 => {
            let layers = vec![first, second];
            return (Scope::any_of(&layers), layers);
        }
        _ => draws.among(&[
            Scope::ANY_ORDER,
            Scope::PORTABLE,
            Scope::PORTABLE.with(Freedom::Engines),
            Scope::with_accumulator(Format::FLOAT64),
        ]),
    };
    let scope = if draws.below(3) == 0 { scope.with(Freedom::Flushing) } else { scope };
    let mut executions = scope.arithmetics(format);
    for execution in executions.iter_mut().filter(|it| it.engine.is_none()) {
        execution.order = draws.order();
    }
    (scope, executions)
}

fn nearby(format: &Format, x: f64, steps: i64) -> f64 {
    let top = format.greatest_rank();
    format.at_rank(format.rank(x).saturating_add(steps).clamp(-top, top))
}

/// Products and a bias that tie, cancel, underflow or overflow together.
fn neuron(draws: &mut Draws, format: &Format, terms: usize) -> (Vec<(f64, f64)>, f64) {
    let any = draws.value(format);
    let scale = draws.among(&[any, any, 1.0, format.least_normal(), format.greatest()]);
    let near = |draws: &mut Draws, x: f64| {
        let shift = draws.among(&[0, 0, 0, 1, 2, 1 + format.fraction_bits() as i32]);
        let x = format.round_by(x * 0.5f64.powi(shift), Rounding::TowardZero);
        let (far, sign) = (draws.below(1 << format.fraction_bits()), draws.among(&[1.0, -1.0]));
        sign * nearby(format, x, draws.among(&[0, 0, 1, -1, far]))
    };
    let product = |_| match (draws.below(8), draws.value(format)) {
        (0, weight) => (weight, draws.value(format)),
        (1, _) => (near(draws, scale), near(draws, 1.0)),
        _ => (near(draws, 1.0), near(draws, scale)),
    };
    let products: Vec<_> = (0..terms).map(product).collect();
    let biases = [0.0, near(draws, scale), draws.beside(format, products[0].0 * products[0].1)];
    (products, Some(draws.among(&biases)).filter(|bias| bias.is_finite()).unwrap_or(0.0))
}

/// A network refuses a weight that overflows when it is rounded to the operands' format.
fn keeps_weights(executions: &[Execution], format: &Format, products: &[(f64, f64)]) -> bool {
    let mut precisions = executions.iter().map(|it| it.precision(format).unwrap());
    precisions.all(|it| products.iter().all(|&(weight, _)| it.operand(weight).is_finite()))
}

/// Calls `check` with a format, a scope, executions in it, products and a bias.
fn for_drawn_neurons(
    cases: usize,
    terms: usize,
    mut check: impl FnMut(&mut Draws, &Format, &Scope, &[Execution], &[(f64, f64)], f64),
) {
    let mut draws = Draws(Random::new(terms as u64));
    for format in formats().iter().cycle().take(cases) {
        let (scope, executions) = scope(&mut draws, format);
        let (products, bias) = neuron(&mut draws, format, terms);
        if keeps_weights(&executions, format, &products) {
            check(&mut draws, format, &scope, &executions, &products, bias);
        }
    }
}

#[test]
fn bounds_at_a_point_hold_every_result_and_are_often_reached() {
    for (terms, budget, floor) in
        [(1, 0, 12_380), (2, 0, 7700), (3, 0, 4180), (3, 2000, 7950), (7, 0, 2830)]
    {
        let mut reached = 0;
        for_drawn_neurons(15_000, terms, |_, format, scope, executions, products, bias| {
            let inputs = products.iter().map(|&(weight, x)| (weight, Bound::of(x)));
            let bound =
                NeuronBounder::new(scope.roundings(format).unwrap(), budget).bound(inputs, bias);
            let mut seen = Bound::EMPTY;
            for execution in executions {
                let got = run(execution, format, products, bias);
                assert!(
                    bound.includes(got),
                    "{format}, {execution}: {products:?} + {bias:e} = {got:e}, not in {bound:?} \
                     over {scope}"
                );
                seen = seen.hull(Bound::of(got));
            }
            reached += usize::from(seen == bound);
        });
        assert!(reached > floor, "{terms} terms: only {reached} bounds are reached");
    }
}

#[test]
fn bounds_on_ranges_hold_every_result_within_them() {
    for (terms, floor) in [(1, 11_830), (2, 9350), (4, 5590)] {
        let mut reached = 0;
        for_drawn_neurons(15_000, terms, |draws, format, scope, executions, products, bias| {
            let range = |&(weight, x): &(f64, f64)| {
                let steps = draws.among(&[0, 1, 3, 4 << format.fraction_bits()]);
                let other = draws.among(&[nearby(format, x, steps), -x, x * format.top()]);
                let other = if other.is_nan() { x } else { format.round_by(other, Rounding::Odd) };
                (weight, Bound::of(x).hull(Bound::of(if other.is_nan() { x } else { other })))
            };
            let ranges: Vec<_> = products.iter().map(range).collect();
            let roundings = scope.roundings(format).unwrap();
            let bound = NeuronBounder::new(roundings, 100).bound(ranges.iter().copied(), bias);
            let mut seen = Bound::EMPTY;
            for turn in 0..8 {
                let point = |&(weight, Bound { least, greatest, .. }): &(f64, Bound)| {
                    let end = if (turn % 2 == 0) == (weight < 0.0) { greatest } else { least };
                    let inward = nearby(
                        format,
                        end.clamp(-format.greatest(), format.greatest()),
                        draws.among(&[1, -1]),
                    );
                    let within = draws.among(&[least, greatest, inward, inward, 0.0]);
                    (weight, if turn < 2 { end } else { within.clamp(least, greatest) })
                };
                let points: Vec<_> = ranges.iter().map(point).collect();
                let execution = &executions[turn / 2 % executions.len()];
                let got = run(execution, format, &points, bias);
                assert!(
                    bound.includes(got),
                    "{format}, {execution}: {points:?} + {bias:e} = {got:e}, not in {bound:?} \
                     from {ranges:?} over {scope}"
                );
                seen = seen.hull(Bound::of(got));
            }
            reached += usize::from(seen == bound);
        });
        assert!(reached > floor, "{terms} terms: only {reached} bounds are reached");
    }
}

#[test]
fn the_parts_of_a_neuron_with_one_input_hold_every_result() {
    let mut all_single = 0;
    for_drawn_neurons(30_000, 1, |_, format, scope, executions, products, bias| {
        let (mut parts, (weight, x)) = (Vec::new(), products[0]);
        scope.roundings(format).unwrap().affine_parts(weight, x, bias, |part| parts.push(part));
        for execution in executions {
            let got = run(execution, format, products, bias);
            assert!(
                parts.iter().any(|part| part.includes(got)),
                "{format}, {execution}: {products:?} + {bias:e} = {got:e}, not in {parts:?}"
            );
        }
        all_single += usize::from(parts.iter().all(|part| part.is_single()));
    });
    assert!(all_single > 23_250, "only {all_single} neurons have a single value in each part");
}

/// Each of the many terms is the least that moves the running sum up, so rounding does its worst.
#[test]
fn bounds_hold_a_sum_that_rounds_up_at_every_step() {
    let (mut draws, mut share) = (Draws(Random::new(0)), 0.0);
    for _ in 0..1500 {
        let format = &Format::ieee(6, draws.among(&[2, 3, 5])).unwrap();
        let execution = Execution { operands: None, ..draws.execution(format) };
        let execution = execution.with_order(Order::LeftToRight);
        let precision = &execution.precision(format).unwrap();
        let (mut sum, sign) =
            (draws.among(&[1.0, format.least_normal()]), draws.among(&[1.0, -1.0]));
        let mut products = vec![(sign, sum)];
        for _ in 0..draws.among(&[2, 6, 20, 60]) {
            let gap = nearby(&precision.accumulator, sum, 1) - sum;
            let half = nearby(format, format.round(gap / 2.0), 1);
            let moves = |&term: &f64| precision.add(sign * sum, sign * term).abs() > sum;
            let term = [format.least_positive(), half].into_iter().find(moves).unwrap_or(half);
            sum = precision.add(sign * sum, sign * term).abs();
            products.push((sign, term));
        }
        let roundings = Scope::from(execution.clone()).roundings(format).unwrap();
        let inputs = products.iter().map(|&(weight, x)| (weight, Bound::of(x)));
        let bound = NeuronBounder::new(roundings, 0).bound(inputs, 0.0);
        let got = run(&execution, format, &products, 0.0);
        assert!(bound.includes(got), "{format}, {execution}: {products:?} = {got}, {bound:?}");
        share += got.abs() / bound.magnitude() / 1500.0;
    }
    assert!(share > 0.705, "on average, a sum reaches only {share} of its bound");
}

#[test]
fn leaving_out_the_terms_that_are_zero_changes_no_result() {
    let mut draws = Draws(Random::new(0));
    for _ in 0..20_000 {
        let format = &draws.among(&[Format::FLOAT16, Format::BFLOAT16]);
        let executions = [draws.execution(format)];
        let terms = 1 + draws.0.below(12);
        let (mut products, bias) = neuron(&mut draws, format, terms);
        products.iter_mut().for_each(|(weight, _)| *weight *= draws.among(&[0.0, 0.0, 1.0]));
        let columns: Vec<u32> =
            (0..).zip(&products).filter(|it| it.1.0 != 0.0).map(|it| it.0).collect();
        let inputs: Vec<_> = products.iter().map(|&(weight, x)| (x, weight)).collect();
        if keeps_weights(&executions, format, &products)
            && keeps_weights(&executions, format, &inputs)
        {
            let [execution] = &executions;
            let sparse = run_columns(execution, format, &products, bias, &columns);
            let full = run(execution, format, &products, bias);
            assert!(Bound::of(full).includes(sparse), "{execution}: {products:?} + {bias:e}");
        }
    }
}

#[test]
fn a_neighbour_with_the_same_terms_and_another_bias_gets_its_own_bound() {
    let mut bounder = NeuronBounder::new(Scope::PORTABLE.roundings(&Format::FLOAT16).unwrap(), 100);
    for bias in [1.0, 2.0, 2.0, 1.0] {
        assert_eq!(bounder.bound([(1.0, Bound::of(4.0)); 3], bias), Bound::of(12.0 + bias));
    }
}

#[test]
fn negating_a_neuron_negates_its_result_just_where_the_roundings_are_symmetric() {
    let format = &Format::FLOAT16;
    for rounding in Rounding::ALL {
        let execution = Execution { rounding, ..Execution::default() };
        let at = |sign: f64| sign * run(&execution, format, &[(sign, 2048.0)], sign);
        let roundings = Scope::from(execution.clone()).roundings(format).unwrap();
        assert_eq!(roundings.is_symmetric(), at(1.0) == at(-1.0), "{rounding}");
    }
}

#[test]
fn a_few_terms_of_a_long_sum_keep_their_places_in_its_tree() {
    let (mut draws, format) = (Draws(Random::new(0)), &Format::ieee(5, 2).unwrap());
    for seed in 0..300 {
        let execution = Execution::paper(Order::Random { seed });
        let columns = Vec::from_iter((0..1500).filter(|_| draws.below(150) == 0));
        let mut products = vec![(0.0, 1.0); 1500];
        for &column in &columns {
            products[column as usize].0 = format.round(draws.0.significand());
        }
        let sparse = run_columns(&execution, format, &products, 0.0, &columns);
        assert_eq!(sparse, run(&execution, format, &products, 0.0), "{execution}");
    }
}

#[test]
fn a_scope_that_may_flush_has_executions_that_do_and_that_do_not() {
    let executions = Scope::ANY_ORDER.with(Freedom::Flushing).arithmetics(&Format::FLOAT16);
    assert_eq!(Vec::from_iter(executions.iter().map(|it| it.flush_subnormals)), [false, true]);
}
