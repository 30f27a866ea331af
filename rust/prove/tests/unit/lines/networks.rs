//! The relaxation of a whole network.

use super::*;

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
