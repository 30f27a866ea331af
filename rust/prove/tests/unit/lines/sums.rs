//! The bounds on a layer's sums, and substituting them backwards.

use super::*;

#[test]
fn a_layers_exact_sums_are_bounded_closely() {
    let (mut draws, progress) = (Draws::new(), Progress::default());
    let identity = activation("identity", Format::FLOAT64);
    for scale in [1.0, 1e-6, 1e6, TINY].repeat(30) {
        let (count, fixed) = (draws.among(&[1, 2, 6]), draws.among(&[0, 0, 6]));
        let mut inputs: Vec<Bound> = (0..count).map(|_| draws.range(scale)).collect();
        inputs.iter_mut().take(fixed).for_each(|input| input.least = input.greatest);
        let weights: Vec<f64> = (0..count).map(|_| draws.up_to(scale)).collect();
        let net = network(&identity, &[(&weights, &[0.0])]);
        let allowance = allowance(&net, &Scope::ANY_ORDER);
        let relaxer = Relaxer::new(&allowance, &progress).unwrap();
        assert!((2.0..40.0).contains(&(relaxer.share / power_of_two(-53) / (count + 1) as f64)));

        let sum = allowance.weights(&net.graph().nodes()[0]).unwrap().sums(
            0..1,
            &inputs,
            &allowance.roundings,
            relaxer.share,
        )[0];
        let tightened =
            relaxer.relax(&inputs, None, Detail::Lines(None)).unwrap().ranges_at(1, 0).0;
        let slack = slack(10.0 * scale * scale);
        for range in [sum.range, sum.totals().sum, tightened] {
            assert!(least_dot(&weights, &inputs).is_just_above(range.least, slack));
            assert!(least_dot(&negated(&weights), &inputs).is_just_above(-range.greatest, slack));
        }
        let terms = weights.iter().zip(&inputs);
        let sizes: Exact = terms.clone().map(|(w, x)| exact(w.abs()) * x.magnitude()).sum();
        assert!(exact(sum.magnitude).is_just_above(sizes, slack));
        let fixed: Exact = terms.filter_map(|(&w, x)| Some(exact(w) * x.point()?)).sum();
        assert!((fixed - sum.fixed).abs() <= relaxer.share * sum.magnitude);
    }
}

#[test]
fn a_sum_of_constants_that_cancel_keeps_room_for_their_rounding() {
    let (mut draws, progress) = (Draws::new(), Progress::default());
    let weights = [0.1, -0.1];
    let net = network(&activation("identity", Format::FLOAT64), &[(&weights, &[0.0])]);
    let allowance = allowance(&net, &Scope::ANY_ORDER);
    let relaxer = Relaxer::new(&allowance, &progress).unwrap();
    for _ in 0..10 {
        let x = [draws.near(1.0), draws.near(1.0)].map(|x| 1e9 + x);
        let (sum, _) =
            relaxer.relax(&x.map(Bound::of), None, Detail::Lines(None)).unwrap().ranges_at(1, 0);
        assert!(dot(&weights, &x).is_within(sum));
    }
}

#[test]
fn drift_covers_how_executions_round_and_flush_the_operands() {
    let (mut draws, format) = (Draws::new(), ieee(4, 3));
    let (mut seen, mut allowed) = (0.0, 0.0);
    for scale in [0.01, 1.0, 4.0].repeat(200) {
        let layers = [draws.execution(&format), draws.execution(&format)];
        let layers = &layers[..1 + draws.below(2)];
        let scope = Scope::any_of(layers);
        let roundings = scope.roundings(&format).unwrap();
        let count = 1 + draws.below(2);
        let weights = Vec::from_iter((0..count).map(|_| format.round(draws.up_to(4.0))));
        let mut point = Vec::from_iter((0..count).map(|_| format.round(draws.near(scale))));
        if roundings.converts_alike() {
            point.iter_mut().for_each(|x| *x = roundings.converted(Bound::of(*x)).least);
        }
        let shared = Weights::new(&Layer::dense(count, &weights, &[0.0]).unwrap(), &roundings);
        let shared = shared.unwrap();
        let sum = shared.sums(0..1, &crate::boxes::of_point(&point), &roundings, SHARE)[0];
        let (totals, mut furthest) = (sum.totals(), 0.0);
        // This format is so narrow that these products and sums are exact.
        for execution in layers {
            let precision = execution.precision(&format).unwrap();
            let product = |(&w, &x)| precision.operand(w) * precision.operand(x);
            let products: Vec<f64> = weights.iter().zip(&point).map(product).collect();
            let moved =
                |i: usize| (products[i] - Weights::shared(weights[i], &roundings) * point[i]).abs();
            furthest = (0..count).map(moved).sum::<f64>().max(furthest);
            assert!(totals.sum.includes(products.iter().sum()));
            assert!(totals.magnitude >= products.iter().map(|it| it.abs()).sum());
            assert!(totals.count >= products.iter().filter(|&&it| it != 0.0).count() as f64);
        }
        assert!(furthest <= sum.drift, "{scope}: {weights:?} {point:?}");
        (seen, allowed) = (seen + furthest, allowed + sum.drift);
    }
    assert!(allowed < 3.7 * seen, "{}", allowed / seen);
}

#[test]
fn an_engine_counts_a_subnormal_operand_as_the_least_normal() {
    let format = Format::FLOAT16;
    let execution = Execution { engine: Some(Engine::V100), ..Execution::default() };
    let roundings = Scope::from(execution).roundings(&format).unwrap();
    for (weight, x) in [(1024.0, format.least_positive()), (format.least_positive(), 1024.0)] {
        let weights = Weights::new(&Layer::dense(1, &[weight], &[0.0]).unwrap(), &roundings);
        let totals = weights.unwrap().sums(0..1, &[Bound::of(x)], &roundings, SHARE)[0].totals();
        assert!((1024.0..=2048.0).contains(&(totals.nominal / format.least_normal())));
    }
}

/// The outputs here are exactly on lines in the inputs, so only `f64` can make a plane wrong.
#[test]
fn substituting_backwards_rounds_down() {
    let mut draws = Draws::new();
    for scale in [1.0, 1e-6, 1e6, TINY].repeat(50) {
        let inputs = [draws.range(scale), draws.range(scale)];
        let lines = [(); 2].map(|()| Line { slope: draws.up_to(1.0), offset: draws.up_to(scale) });
        let enclose = |i: usize| {
            Enclosure::along(lines[i].slope, lines[i].offset, Bound::NUMBERS)
                .with_room(SHARE, inputs[i].magnitude())
        };
        let enclosures = vec![enclose(0), enclose(1)];
        let stage = Stage { columns: vec![0, 1], enclosures, links: Vec::new(), bends: Vec::new() };
        // Two more outputs are constant, and nearly cancel.
        let constant = draws.up_to(100.0 * scale);
        let constants = [constant, draws.up_to(scale) - constant];
        let values = [[Bound::NUMBERS; 2], constants.map(Bound::of)].concat();
        let mut relaxation = Relaxation::new(&inputs, SHARE);
        relaxation.push(stage, [inputs.to_vec(), values], []);

        let mut slopes = [(); 6].map(|()| draws.up_to(1.0));
        slopes[5] = slopes[4];
        let terms: Vec<_> = slopes.into_iter().enumerate().collect();
        let (plane, _) = &relaxation.planes_below(&[&terms])[0];
        for x in grid(inputs.map(|it| vec![it.least, it.greatest])) {
            let outputs =
                [at(lines[0], x[0]), at(lines[1], x[1]), exact(constants[0]), exact(constants[1])];
            let of_outputs: Exact =
                outputs.into_iter().zip(&slopes[2..]).map(|(y, &c)| y * c).sum();
            let below = dot(&plane.slopes, &x) + plane.offset;
            assert!((dot(&slopes, &x) + of_outputs).is_just_above(below, slack(30.0 * scale)));
        }
    }
}
