//! Drawn graphs of every operation: their intervals, lines and planes against runs.

use exactnet_base::Progress;
use exactnet_float::{Bound, Format, Operator};
use exactnet_graph::{
    Combine, Convolution, Elementwise, Graph, Layer, Maximum, Network, NetworkScope, Normalise,
    Operation, Plan, Product, Select, Softmax, Windows,
};

use super::allowance;
use super::draws::*;
use crate::domains::intervals::Effort;
use crate::outputs::BoxBounder;

/// Every result has this many values: two rows of two, or one image of two by two.
const WIDTH: usize = 4;
const KINDS: usize = 14;

fn operation(draws: &mut Draws, kind: usize, format: &Format) -> (Operation, usize) {
    let mut parameters = |count| Vec::from_iter((0..count).map(|_| format.round(draws.up_to(1.0))));
    let mut layer = |inputs, outputs| {
        Layer::dense(inputs, &parameters(inputs * outputs), &parameters(outputs)).unwrap()
    };
    let image = |groups, input, kernel, padding| Windows {
        images: 1,
        groups,
        input,
        output: input,
        kernel,
        stride: [1, 1],
        dilation: [1, 1],
        padding,
    };
    let operation = match kind {
        0 => Operation::Affine(layer(WIDTH, WIDTH)),
        1 => Operation::Convolution(Convolution {
            layer: layer(4, 1),
            windows: image(1, [2, 2], [2, 2], [1, 0]),
        }),
        2 => Operation::Convolution(Convolution {
            layer: layer(2, 2),
            windows: image(2, [1, 2], [1, 2], [0, 1]),
        }),
        3 => Operation::activate(draws.below(2)),
        4 => draws.elementwise(format, WIDTH),
        5 => {
            let constants = vec![Format::FLOAT32.round(draws.near(1.0)); 2];
            let operator = draws.among(&[Operator::Add, Operator::Multiply, Operator::Divide]);
            Operation::Elementwise(Elementwise { operator, constants, run: 2, in_float32: true })
        }
        6 => {
            let sources = (0..WIDTH).map(|_| draws.below(2 * WIDTH + 1) as u32).collect();
            return (Operation::Select(Select { sources, constants: vec![0.5] }), 2);
        }
        7..=10 => {
            let operator =
                [Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Divide];
            return (Operation::Combine(Combine(operator[kind - 7])), 2);
        }
        11 => {
            return (Operation::Product(Product { matrices: 1, rows: 2, columns: 2, terms: 2 }), 2);
        }
        12 => Operation::Softmax(Softmax {
            length: draws.among(&[2, 4]),
            is_logarithm: draws.below(2) == 0,
        }),
        _ => Operation::Normalise(Normalise {
            length: draws.among(&[2, 4]),
            is_centred: draws.below(2) == 0,
            epsilon: 0.125,
        }),
    };
    (operation, 1)
}

/// After a first layer, each node reads the one before it, and perhaps any earlier result. One is of the given kind, or
/// for the kind after the last is a maximum.
fn network(draws: &mut Draws, kind: usize, format: Format) -> Network {
    let (count, mut nodes) = (1 + draws.below(4), vec![(operation(draws, 0, &format).0, vec![0])]);
    let special = draws.below(count);
    for place in 0..count {
        let last = nodes.len();
        let kind = if place == special { kind } else { draws.below(KINDS) };
        if kind == KINDS {
            let sources = (0..3 * WIDTH).map(|_| draws.below(WIDTH) as u32).collect();
            nodes.push((Operation::Select(Select { sources, constants: Vec::new() }), vec![last]));
            nodes.push((Operation::Maximum(Maximum { length: 3 }), vec![last + 1]));
            continue;
        }
        let (operation, operands) = operation(draws, kind, &format);
        let is_wide = |number: usize| matches!(nodes.get(number), Some((Operation::Maximum(_), _)));
        let other = Some(draws.below(last + usize::from(kind != 8)))
            .filter(|&it| !is_wide(it))
            .unwrap_or(0);
        // A divisor stays away from zero, or most quotients would have no bounds.
        let shift = (kind == 10).then(|| Operation::elementwise(Operator::Add, vec![4.0; WIDTH]));
        nodes.extend(shift.map(|shift| (shift, vec![other])));
        let other = if kind == 10 { last + 1 } else { other };
        nodes.push((operation, [last, other][..operands].to_vec()));
    }
    let activations = ["relu", "tanh"].map(|name| activation(name, format)).to_vec();
    Network::of_graph(Graph::new(WIDTH, nodes).unwrap(), activations).unwrap()
}

/// Asserts that the bounds contain each run. Returns the width of the narrower ones over that which
/// the runs span, if there are lines.
fn looseness(net: &Network, inputs: &[Bound], scope: &NetworkScope, plans: &[Plan]) -> Option<f64> {
    let (progress, allowance, format) = (Progress::default(), allowance(net, scope), net.format());
    let bounder = BoxBounder::new(&allowance, scope, &progress);
    let (intervals, relaxation) =
        (bounder.intervals(inputs, Effort::Brief).unwrap(), bounder.relax(inputs, None));
    let sums: [&[(usize, f64)]; 2] =
        [&[(WIDTH, 1.0), (WIDTH + 1, -1.0)], &[(0, 0.5), (WIDTH + 2, -1.0)]];
    let planes = relaxation.as_ref().map_or(Vec::new(), |it| it.planes_below(&sums));
    let ends = |x: &Bound| vec![x.least, format.round(x.least.midpoint(x.greatest)), x.greatest];
    let (points, mut seen) = (grid(inputs.iter().map(ends)), [Bound::EMPTY; WIDTH]);
    for plan in plans {
        for (x, y) in points.iter().zip(run(net, &points, plan)) {
            let context =
                || format!("{:#?} under {plan:?} of {scope} at {x:?}: {y:?}", net.graph().nodes());
            for bounds in [Some(&intervals[..]), relaxation.as_ref().map(|it| it.outputs())]
                .into_iter()
                .flatten()
            {
                assert!(
                    bounds.iter().zip(&y).all(|(bound, &y)| bound.includes(y)),
                    "{bounds:?} {}",
                    context()
                );
            }
            for ((plane, _), value) in planes.iter().zip([y[0] - y[1], 0.5 * x[0] - y[2]]) {
                let below =
                    plane.offset + plane.slopes.iter().zip(x).map(|(a, b)| a * b).sum::<f64>();
                assert!(below <= value + 1e-9 * (1.0 + value.abs()), "{plane:?} {}", context());
            }
            seen = std::array::from_fn(|output| seen[output].hull(Bound::of(y[output])));
        }
    }
    let narrower =
        relaxation.as_ref()?.outputs().iter().zip(intervals).map(|(a, b)| a.refined(b).width());
    Some(narrower.sum::<f64>() / seen.iter().map(|it| it.width()).sum::<f64>())
}

#[test]
fn the_bounds_of_every_operation_contain_its_runs_and_are_close() {
    let mut draws = Draws::new();
    for kind in 0..=KINDS {
        let mut ratios = Vec::new();
        for format in [ieee(5, 5), Format::BFLOAT16, Format::FLOAT32].repeat(12) {
            let net = network(&mut draws, kind, format);
            let (scope, plans) = match draws.below(3) {
                0 => {
                    let scope = NetworkScope::deployed(&format);
                    let arithmetic = draws.among(&scope.of_neurons().arithmetics(&format));
                    (scope, vec![arithmetic.into()])
                }
                _ => draws.scope(&format, net.depth().max(1)),
            };
            let side = draws.among(&[0.0, 0.01, 0.3]);
            let range =
                |start: f64| Bound::between(format.round(start), format.round(start + side));
            let inputs = [(); WIDTH].map(|()| range(draws.up_to(1.0)));
            let ratio = looseness(&net, &inputs, &scope, &plans);
            if format == Format::FLOAT32 && side > 0.0 {
                ratios.push(ratio.unwrap_or(INF));
            }
        }
        ratios.sort_by(f64::total_cmp);
        assert!(ratios[ratios.len() / 3] < 1.5, "kind {kind}: {ratios:?}");
    }
}

#[test]
fn a_comparison_of_probabilities_bounds_their_logits() {
    let (mut draws, progress, format) = (Draws::new(), Progress::default(), ieee(5, 8));
    let (mut ties, mut furthest) = (0, 0.0);
    for is_logarithm in [false, true].repeat(20) {
        let softmax = Operation::Softmax(Softmax { length: 3, is_logarithm });
        let net =
            Network::of_graph(Graph::chain(3, [softmax]), vec![activation("identity", format)])
                .unwrap();
        let (scope, plans) = draws.scope(&format, 1);
        let (allowance, near) = (allowance(&net, &scope), draws.span(&format, 0.25, 24));
        let inputs = [near, near, Bound::of(format.round(draws.up_to(1.0)))];
        let relaxation =
            BoxBounder::new(&allowance, &scope, &progress).relax(&inputs, None).unwrap();
        let (lead, points) = (relaxation.logits.unwrap().leads[0], every_point(&inputs, &format));
        for (x, y) in points.iter().zip(run(&net, &points, &plans[0])) {
            assert!(y[0] > y[1] || x[0] - x[1] <= lead, "{x:?} {y:?} {lead}");
            ties += usize::from(y[0] <= y[1] && x[0] > x[1]);
        }
        furthest = lead.max(furthest);
    }
    assert!(ties > 100 && furthest < 1.0, "{ties} {furthest}");
}
