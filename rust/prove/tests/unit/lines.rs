//! Each piece of the linear bounds, against exact arithmetic and against runs.

use std::sync::Arc;

use exactnet_activation::{Activation, Kernel};
use exactnet_base::Progress;
use exactnet_float::{
    Arithmetic, Bound, Encoding, Engine, Format, Operator, Overflow, Rounding, power_of_two,
};
use exactnet_graph::{Elementwise, Layer, LayerBuilder, Network, Operation, Plan};
use exactnet_sum::{Execution, Scope};

use super::backward::{Forms, Slopes, Stage};
use super::line::{Enclosure, Line};
use super::{Detail, Plane, Relaxation, Relaxer, Source, Unsettled};
use crate::operations::activation::curve::Curve;
use crate::operations::affine::weights::Weights;
use crate::operations::elementwise;
use crate::tests::allowance;
use crate::tests::draws::*;
use crate::tests::exact::{Exact, exact, least_product};

/// A product of two numbers of this size underflows.
const TINY: f64 = power_of_two(-535);
/// Near the largest size that a relaxation takes.
const HUGE: f64 = power_of_two(495);
const SHARE: f64 = power_of_two(-48);

/// More than rounding and underflow in `f64` should cost, where terms have this size.
fn slack(size: f64) -> f64 {
    1e-12 * size + 1e-145
}

fn at(line: Line, x: impl Into<Exact>) -> Exact {
    exact(line.slope) * x + line.offset
}

fn encloses(enclosure: &Enclosure, x: f64, y: f64) -> bool {
    enclosure.range.includes(y) && at(enclosure.below, x) <= y && at(enclosure.above, x) >= y
}

fn dot(slopes: &[f64], point: &[f64]) -> Exact {
    slopes.iter().zip(point).map(|(&slope, &x)| exact(slope) * x).sum()
}

fn least_dot(slopes: &[f64], inputs: &[Bound]) -> Exact {
    slopes.iter().zip(inputs).map(|(&slope, &x)| least_product(slope, x)).sum()
}

fn form(given: &[f64], offset: f64) -> Forms {
    let mut slopes = Slopes::zeros(given.len(), 1);
    given.iter().enumerate().for_each(|(place, &slope)| slopes.row_mut(place)[0] = slope);
    Forms { slopes, offsets: vec![offset] }
}

fn negated(numbers: &[f64]) -> Vec<f64> {
    numbers.iter().map(|x| -x).collect()
}

#[test]
fn lines_move_outwards_by_all_that_is_asked() {
    let mut draws = Draws::new();
    for scale in [1e-9, 1.0, 1e9].repeat(50) {
        let [slope, offset, by, reach] = [(); 4].map(|()| draws.up_to(scale));
        let (line, by, reach) =
            (Enclosure::along(slope, offset, Bound::ZERO), by.abs(), reach.abs());
        let terms = slope.abs() * reach + offset.abs();
        // The room is twice the error, so its own rounding does not matter.
        for (moved, least, most) in [
            (line.widened(by), by, slack(scale)),
            (line.with_room(1e-9, reach), 0.999e-9 * terms, slack(terms * 10.0)),
        ] {
            assert!((exact(offset) - moved.below.offset).is_just_above(least, most));
            assert!((exact(moved.above.offset) - offset).is_just_above(least, most));
            assert!(moved.below.offset < offset && offset < moved.above.offset);
        }
    }
}

#[test]
fn composed_lines_hold_the_exact_composition() {
    let mut draws = Draws::new();
    let scales = [(1.0, 1.0, 1.0), (1.0, 1e9, 1e9), (1e3, 1e-6, 1e-3), (TINY, HUGE, 0.0)];
    for (slopes, reach, offsets) in scales.repeat(80) {
        let [inner, outer] = [(); 2].map(|()| {
            let line = Enclosure::along(draws.up_to(slopes), draws.up_to(offsets), Bound::NUMBERS);
            let offset = line.above.offset + draws.up_to(offsets).abs();
            Enclosure { above: Line { offset, ..line.above }, ..line }
        });
        let base = draws.range(reach);
        let both = inner.then(outer, base);
        let slack = slack(slopes * slopes * reach + (1.0 + slopes) * offsets);
        for x in [base.least, base.greatest] {
            let mut ends = [at(inner.below, x), at(inner.above, x)];
            ends.rotate_left(usize::from(outer.below.slope < 0.0));
            let [low, high] = ends;
            assert!(at(outer.below, low).is_just_above(at(both.below, x), slack));
            assert!(at(both.above, x).is_just_above(at(outer.above, high), slack));
        }
    }
}

#[test]
fn lines_that_say_less_than_the_range_are_dropped() {
    let (below, above) = (Line { slope: 2.0, offset: 1.0 }, Line { slope: 5.0, offset: 3.0 });
    let base = Bound::between(3.0, 5.0);
    let kept = |below, width| {
        let range = Bound::between(0.0, width);
        Enclosure { range, below, above }.or_flat(base).above == above
    };
    // In the middle of the base they are 9 and 23.
    assert!(kept(below, 14.5) && !kept(below, 14.0));
    assert!(!kept(Line { offset: INF, ..below }, 99.0));
}

#[test]
fn the_least_of_a_plane_is_rounded_down() {
    let mut draws = Draws::new();
    for scale in [1.0, 1e-6, 1e6, TINY].repeat(60) {
        let count = draws.among(&[0, 1, 2, 5]);
        let inputs: Vec<Bound> = (0..count).map(|_| draws.range(scale)).collect();
        let slopes: Vec<f64> = (0..count).map(|_| draws.up_to(scale)).collect();
        let offset = draws.up_to(scale * scale);
        let forms = form(&slopes, offset);
        let truth = least_dot(&slopes, &inputs) + offset;
        for least in [forms.least(&inputs, SHARE)[0], Plane { slopes, offset }.least(&inputs)] {
            assert!(truth.is_just_above(least, slack(scale * scale)));
        }
    }
    // Every addition rounds up by almost half a place.
    let mut slopes = vec![1.001 * power_of_two(-53); 65];
    slopes[0] = 1.0;
    let ones = [Bound::of(1.0); 65];
    assert!(least_dot(&slopes, &ones) >= Plane { slopes, offset: 0.0 }.least(&ones));

    let large = [Bound::of(1e200)];
    assert_eq!(Plane { slopes: vec![1e200], offset: 0.0 }.least(&large), -INF);
    assert_eq!(form(&[1e200], 0.0).least(&large, SHARE), [-INF]);
}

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

/// Asserts that the lines hold every result that is tried. Returns how far apart they are, and how
/// far apart lines of their slope need to be.
fn gaps(activation: &Activation, x: Bound) -> [f64; 2] {
    let format = activation.format();
    let inputs = match format.count_between(x.least, x.greatest) {
        ..=40 => values(x, format),
        _ => (0..40)
            .map(|step| format.round(x.least + x.width() * (f64::from(step) / 40.0)))
            .chain([x.greatest])
            .collect(),
    };
    let enclosure = Curve::new(activation).enclose(x).unwrap();
    let mut offsets = Bound::EMPTY;
    for (&input, results) in inputs.iter().zip(activation.hulls(&inputs).unwrap()) {
        for y in [results.least, results.greatest] {
            assert!(encloses(&enclosure, input, y), "{activation} at {input} in {x:?}");
            offsets = offsets.hull(Bound::of(y - enclosure.above.slope * input));
        }
    }
    [enclosure.gap(x), offsets.width()]
}

#[test]
fn lines_hold_each_kind_of_activation_closely() {
    let (mut draws, tiny, short) = (Draws::new(), ieee(4, 3), ieee(3, 6));
    let band = [activation("relu", short), activation("identity", short)];
    let cube: Kernel = Arc::new(move |x| Ok(x.iter().map(|x| tiny.round(x * x * x)).collect()));
    let kinds = [
        (activation("relu", Format::FLOAT64), 0.72),
        (tabulated(tiny, |x| x.max(0.0)), 0.75),
        (tabulated(tiny, f64::abs), 1.02),
        (activation("sin", tiny), 1.001),
        (Activation::any_of(&band).unwrap(), 1.02),
        (Activation::from_pairs(vec![(0.0, 0.0)], tiny, Some(cube)).unwrap(), 1.001),
        (activation("tanh", Format::FLOAT32), 1.25),
        (activation("one_plus_square", Format::FLOAT64), 1.07),
        (activation("elu", Format::FLOAT32), 1.45),
    ];
    for (activation, most) in kinds {
        let (format, mut allowed, mut needed) = (activation.format(), 0.0, 0.0);
        for case in 0..18 {
            let Bound { least, greatest, .. } = match case % 3 {
                0 => draws.span(format, 1.0, 16),
                _ => Bound::of(draws.near(1.5)).hull(Bound::of(draws.near(1.5))),
            };
            let x = Bound::between(format.round(least), format.round(greatest));
            let own = gaps(&activation, x);
            (allowed, needed) = (allowed + own[0], needed + own[1]);
        }
        assert!(allowed < most * needed, "{activation}: {}", allowed / needed);
    }
}

#[test]
fn a_chord_is_the_slope_and_relu_gets_the_better_lower_line() {
    let lines = |activation: &Activation, least, greatest| {
        let Enclosure { below, above, .. } =
            Curve::new(activation).enclose(Bound::between(least, greatest)).unwrap();
        [below.slope, above.slope].map(|slope| (slope * 1e4).round() / 1e4)
    };
    let tiny = ieee(4, 3);
    for relu in [activation("relu", tiny), tabulated(tiny, |x| x.max(0.0))] {
        assert_eq!([lines(&relu, -1.0, 3.0), lines(&relu, -3.0, 1.0)], [[1.0, 0.75], [0.0, 0.25]]);
        let is_straight = |x| Curve::new(&relu).is_straight(x);
        assert!(is_straight(Bound::between(0.0, 1.0)) && is_straight(Bound::between(-1.0, 0.0)));
        assert!(!is_straight(Bound::within(1.0)));
    }
    for format in [tiny, Format::FLOAT32] {
        let identity = activation("identity", format);
        assert_eq!(gaps(&identity, Bound::between(-1.0, 3.0)), [0.0; 2]);
        assert!(Curve::new(&identity).is_straight(Bound::within(1.0)));
        let square = activation("one_plus_square", format);
        assert_eq!(lines(&square, 0.5, 3.0), [3.5; 2]);
        assert!(!Curve::new(&square).is_straight(Bound::between(1.0, 2.0)));
    }
}

#[test]
fn a_convex_or_concave_activation_gets_its_tangent_and_its_chord() {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    let kinds = [("sigmoid", sigmoid as fn(f64) -> f64), ("tanh", f64::tanh)];
    for ((name, function), x) in
        kinds.into_iter().flat_map(|it| [(it, [-3.0, -1.0]), (it, [0.5, 2.5])])
    {
        let (activation, middle) = (activation(name, Format::FLOAT32), f64::midpoint(x[0], x[1]));
        let lines = Curve::new(&activation).enclose(Bound::between(x[0], x[1])).unwrap();
        let [tangent, chord] =
            if middle < 0.0 { [lines.below, lines.above] } else { [lines.above, lines.below] };
        let sag = (function(middle) - function(x[0]).midpoint(function(x[1]))).abs();
        assert!((tangent.at(middle) - function(middle)).abs() < 0.1 * sag, "{name} on {x:?}");
        assert!(x.iter().all(|&end| (chord.at(end) - function(end)).abs() < 0.1 * sag));
    }
    // Across the turn, the lines are closer than parallel ones can be.
    let tanh = activation("tanh", Format::FLOAT32);
    let [allowed, parallel] = gaps(&tanh, Bound::between(-1.0, 8.0));
    assert!(allowed < 0.7 * parallel);
}

#[test]
fn lines_through_a_few_results_are_rounded_outwards() {
    let (mut draws, format) = (Draws::new(), ieee(6, 3));
    let nearly_straight = tabulated(format, |x| format.round(0.7 * x));
    for scale in [1e-6, 1e6].repeat(40) {
        gaps(&nearly_straight, draws.span(&format, scale, 5));
    }
}

#[test]
fn lines_hold_at_the_edges_of_a_format() {
    let saturating = Format::new(5, 12, Encoding::Ieee, Overflow::Saturate).unwrap();
    gaps(&activation("one_plus_square", saturating), Bound::between(200.0, 400.0));
    gaps(&activation("tanh", Format::FLOAT64), Bound::between(0.0, 1e-300));
    // One rounding is all that separates these results from a line.
    for start in [0.3f32, 0.7, 1.9] {
        let x = Bound::between(start.into(), (start + 2e-5).into());
        let [allowed, needed] = gaps(&activation("tanh", Format::FLOAT32), x);
        assert!(allowed < 1.5 * needed);
    }
    let tiny = ieee(4, 3);
    assert!(Curve::new(&activation("cosh", tiny)).enclose(Bound::within(8.0)).is_none());

    let sign: Kernel = Arc::new(|x| Ok(x.iter().map(|x| x.signum()).collect()));
    let sign = Activation::from_pairs(vec![(1.0, 1.0)], tiny, Some(sign)).unwrap();
    assert!(encloses(&Curve::new(&sign).enclose(Bound::between(0.0, 1.0)).unwrap(), 0.0, -1.0));
}

#[test]
fn lines_hold_each_operator_from_zero_to_large_values() {
    let mut draws = Draws::new();
    for format in [ieee(5, 3), Format::FLOAT64] {
        let net = network(&activation("identity", format), &[(&[1.0], &[0.0])]);
        let operators = ["add", "subtract", "multiply", "divide", "minimum", "maximum"]
            .map(|it| it.parse::<Operator>().unwrap());
        for operator in operators.repeat(30) {
            let flush_subnormals = draws.below(2) == 0;
            let scope: Scope = Execution { flush_subnormals, ..Execution::default() }.into();
            let allowance = allowance(&net, &scope);
            let small =
                if operator == Operator::Divide { 0.02 } else { 0.2 * format.least_normal() };
            let size = draws.among(&[8.0, small]);
            let (constant, end) = (format.round(draws.near(size)), format.round(draws.near(64.0)));
            let enclosure = elementwise::enclosure(
                operator,
                Bound::ZERO.hull(Bound::of(end)),
                constant,
                &allowance.roundings,
            );
            let flush = |x| if flush_subnormals { format.flush(x) } else { x };
            for x in [0.0, 0.01, 0.7, 0.8, 0.9, 1.0].map(|share| format.round(share * end)) {
                let y = operator.apply(flush(x), flush(constant), &format, Rounding::NearestEven);
                assert!(encloses(&enclosure, x, flush(y)), "{x} {operator} {constant}");
            }
        }
    }
}

#[test]
fn lines_hold_each_elementwise_step_and_the_operand_that_follows() {
    let (mut draws, progress) = (Draws::new(), Progress::default());
    let identities = [ieee(4, 3), Format::FLOAT64].map(|it| activation("identity", it));
    let (mut seen, mut allowed) = (0.0, 0.0);
    for case in 0..400 {
        let identity = &identities[usize::from(case % 8 == 0)];
        let format = identity.format();
        let mut step = draws.elementwise(format, 1);
        if let Operation::Elementwise(Elementwise { operator, constants, .. }) = &mut step
            && *operator != Operator::Divide
            && case % 3 == 0
        {
            constants[0] = format.round(draws.near(0.5 * format.least_normal()));
        }
        let (layers, steps) = (vec![Layer::dense(1, &[1.0], &[0.0]).unwrap()], vec![step.clone()]);
        let Operation::Elementwise(step) = step else { unreachable!() };
        let net = Network::with_steps(layers, vec![identity.clone()], vec![steps, vec![]]).unwrap();
        let execution = draws.execution(format);
        let precision = execution.precision(format).unwrap();
        let allowance = allowance(&net, &execution);
        let relaxer = Relaxer::new(&allowance, &progress).unwrap();
        let scale = draws.among(&[0.02, 1.0, 4.0]);
        let base = draws.span(format, scale, 16);
        let own = Enclosure::along(1.0, 0.0, base);
        let enclosure = relaxer
            .after_steps(
                &Unsettled {
                    source: Source::Input,
                    steps: vec![(&step, &net.graph().nodes()[0])],
                    feeds_a_layer: true,
                },
                0,
                own,
                base,
            )
            .unwrap()
            .enclosure;
        let (inputs, mut offsets) = (values(base, format), Bound::EMPTY);
        for x in inputs {
            let flush = |x| if precision.flush_subnormals { format.flush(x) } else { x };
            let y = flush(step.operator.apply(
                flush(x),
                flush(step.constants[0]),
                format,
                precision.rounding,
            ));
            let y = precision.operands.map_or(y, |it| it.round_by(y, precision.operand_rounding));
            assert!(encloses(&enclosure, x, y), "{step:?} at {x}");
            offsets = offsets.hull(Bound::of(y - enclosure.above.slope * x));
        }
        (seen, allowed) = (seen + offsets.width(), allowed + enclosure.gap(base));
    }
    assert!(allowed < 1.9 * seen, "{}", allowed / seen);
}

/// Asserts that the ranges and some planes hold each run at these points. Returns the total width
/// of the ranges, the planes' least distances from a run, and the width that the runs span.
fn compare(
    relaxation: &Relaxation,
    net: &Network,
    points: &[Vec<f64>],
    executions: &[Plan],
) -> [f64; 3] {
    let (first, second) = (net.inputs(), net.inputs() + 1);
    let sums: [&[(usize, f64)]; 3] =
        [&[(first, 1.0)], &[(first, -1.0)], &[(0, 0.5), (first, -0.75), (second, 1.0)]];
    let planes = relaxation.planes_below(&sums);
    let (mut seen, mut nearest) = ([Bound::EMPTY; 2], [INF; 3]);
    for execution in executions {
        for (x, y) in points.iter().zip(run(net, points, execution)) {
            seen = [0, 1].map(|output| seen[output].hull(Bound::of(y[output])));
            let values = [y[0], -y[0], 0.5 * x[0] - 0.75 * y[0] + y[1]];
            for (index, (Plane { slopes, offset }, _)) in planes.iter().enumerate() {
                let distance = values[index] - (slopes[0] * x[0] + slopes[1] * x[1] + offset);
                assert!(distance > -1e-12, "{execution:?}: plane {index} at {x:?}");
                nearest[index] = nearest[index].min(distance);
            }
        }
    }
    let ranges = relaxation.outputs();
    assert!(ranges[0].encloses(seen[0]) && ranges[1].encloses(seen[1]), "{ranges:?} {seen:?}");
    [ranges[0].width() + ranges[1].width(), nearest.iter().sum(), seen[0].width() + seen[1].width()]
}

#[test]
fn a_relaxation_holds_every_run_on_its_box() {
    let (mut draws, progress, tiny) = (Draws::new(), Progress::default(), ieee(4, 4));
    let kinds = [
        (activation("relu", tiny), 50, [3.05, 2.1]),
        (activation("tanh", tiny), 20, [1.9, 1.05]),
        (activation("relu", Format::FLOAT32), 30, [1.06, 1e-5]),
    ];
    for (activation, cases, most) in kinds {
        let (format, mut totals) = (activation.format(), [0.0; 3]);
        for _ in 0..cases {
            let widths = draws.among(&[&[2, 2][..], &[2, 3, 2], &[2, 4, 3, 2]]);
            let net = draws.network(&activation, widths);
            let (scope, executions) = draws.scope(format, widths.len() - 1);
            let allowance = allowance(&net, &scope);
            let relaxer = Relaxer::new(&allowance, &progress).unwrap();
            let mut axes = [(); 2].map(|()| {
                let (start, step) = (draws.up_to(1.0), draws.up_to(0.25).abs());
                Vec::from_iter((0..5).map(|count| format.round(start + step * f64::from(count))))
            });
            // The second box lies within the first, and builds on its relaxation.
            let (budget, mut around) = (draws.among(&[None, None, Some(100)]), None);
            for _ in 0..2 {
                let inputs = axes.each_ref().map(|it| Bound::between(it[0], it[it.len() - 1]));
                let relaxation =
                    relaxer.relax(&inputs, around.as_ref(), Detail::Lines(budget)).unwrap();
                let own = compare(&relaxation, &net, &grid(axes.clone()), &executions);
                totals = [0, 1, 2].map(|index| totals[index] + own[index]);
                around = Some(relaxation);
                axes[draws.below(2)].truncate(1 + draws.below(3));
            }
        }
        let found = [totals[0] / totals[2], totals[1] / totals[2]];
        assert!(found[0] < most[0] && found[1] < most[1], "{activation}: {found:?}");
    }
}

#[test]
fn blame_goes_to_the_inputs_that_bend_a_line() {
    let relu = activation("relu", Format::FLOAT64);
    // The first neuron spans −4 to 12, so in the middle its lines are 4 and 6.
    let first = [6.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let net = network(&relu, &[(&first, &[4.0, 9.0]), (&[-4.0, 1.0], &[0.0])]);
    let (inputs, progress) = ([1.0, 2.0, 3.0].map(Bound::within), Progress::default());
    let allowance = allowance(&net, &Scope::ANY_ORDER);
    let relaxer = Relaxer::new(&allowance, &progress).unwrap();
    let (_, blame) =
        &relaxer.relax(&inputs, None, Detail::Lines(None)).unwrap().planes_below(&[&[(3, 1.0)]])[0];
    assert_eq!(Vec::from_iter(blame.iter().map(|&it| it as f32)), [6.0, 2.0, 0.0]);
}

#[test]
fn there_is_no_relaxation_where_a_value_may_be_too_large() {
    let progress = Progress::default();
    let relaxes = |format, weight: f64, bias: f64, x: f64, scope: &Scope| {
        let net = network(&activation("identity", format), &[(&[weight], &[bias])]);
        let allowance = allowance(&net, scope);
        let relaxer = Relaxer::new(&allowance, &progress);
        relaxer.is_some_and(|it| {
            it.relax(&[Bound::between(0.0, x)], None, Detail::Lines(None)).is_some()
        })
    };
    let in_float64 = |weight, bias, x| relaxes(Format::FLOAT64, weight, bias, x, &Scope::ANY_ORDER);
    assert!(in_float64(HUGE, HUGE, 1.0) && in_float64(1.0, 0.0, HUGE));
    for (weight, bias, x) in [(1e160, 0.0, 1e-99), (1e-99, 0.0, 1e160), (1.0, 1e160, 1.0)] {
        assert!(!in_float64(weight, bias, x));
    }
    let tiny = ieee(4, 3);
    assert!(!relaxes(tiny, 16.0, 0.0, 16.0, &Scope::ANY_ORDER));
    let narrow = Scope::ANY_ORDER.with_operands(Some(ieee(3, 2)));
    assert!(relaxes(tiny, 1.0, 0.0, 14.0, &narrow));
    assert!(!relaxes(tiny, 0.25, 0.0, 16.0, &narrow) && !relaxes(tiny, 16.0, 0.0, 0.25, &narrow));
}

#[test]
fn a_very_large_network_is_relaxed_only_if_it_is_dense_enough() {
    let is_relaxed = |width: u32, per_neuron: u32| {
        let mut layer = LayerBuilder::default();
        for _ in 0..2 {
            layer.push((0..per_neuron).map(|column| (column, 1.0)), 0.0);
        }
        let identity = activation("identity", Format::FLOAT32);
        let net = Network::new(vec![layer.finish(width as usize)], identity).unwrap();
        Relaxer::new(&allowance(&net, Scope::ANY_ORDER), &Progress::default()).is_some()
    };
    assert!(is_relaxed(33_000, 1) && is_relaxed(66_000, 2200) && !is_relaxed(66_000, 2000));
}
