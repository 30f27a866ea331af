//! The lines around activations and elementwise steps.

use super::*;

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
