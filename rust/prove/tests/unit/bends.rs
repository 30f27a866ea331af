//! Knots and splits, against runs in many executions.

use exactnet_base::Progress;
use exactnet_float::{Bound, Format};

use super::allowance;
use super::draws::*;
use super::exact::{Exact, exact};
use crate::domains::lines::bends::{Choice, Split};
use crate::domains::lines::{Detail, Relaxer};
use crate::{Knot, Unit};

/// The slope of a piece's middle.
fn slope([start, end]: [Knot; 2]) -> f64 {
    (end.low.midpoint(end.high) - start.low.midpoint(start.high)) / (end.base - start.base)
}

/// In one hidden layer the bases are known exactly, and so are the pieces that a point is on. With the
/// slopes of those pieces, and multipliers that hold the bases there, a bound is close to the
/// least run on those pieces.
#[test]
fn a_bound_under_splits_holds_every_run_that_meets_them() {
    let (mut draws, progress) = (Draws::new(), Progress::default());
    // What counts as close is a share of the output's range, of which rounding takes much in 9 bits.
    let kinds = [
        ("relu", ieee(4, 4), 0.15),
        ("tanh", ieee(4, 4), 0.15),
        ("relu", Format::FLOAT64, 1e-6),
        ("gelu", Format::FLOAT32, 0.01),
    ];
    for (name, format, share) in kinds {
        let (activation, mut close, mut all) = (activation(name, format), 0, 0);
        for _ in 0..60 {
            let [first, bias, last] = [2, 2, 2]
                .map(|count| Vec::from_iter((0..count).map(|_| format.round(draws.near(1.0)))));
            let net = network(&activation, &[(&first, &bias), (&last, &[0.0])]);
            let (scope, plans) = draws.scope(&format, 2);
            let allowance = allowance(&net, &scope);
            if allowance.roundings.operand_format().is_some() {
                continue;
            }
            let relaxer = Relaxer::new(&allowance, &progress).unwrap();
            let relaxation =
                relaxer.relax(&[Bound::within(2.0)], None, Detail::Bends(None)).unwrap();
            let bends = Vec::from_iter(relaxation.units().filter(|it| !it.knots.is_empty()));
            let (mut points, mut sides) = (vec![vec![-2.0], vec![2.0]], Vec::new());
            for Unit { terms, knots, .. } in &bends {
                let near = knots.iter().map(|it| format.round(it.base / terms[0].1));
                let near = near.flat_map(|x| [format.next_down(x), x, format.next_up(x)]);
                points.extend(near.filter(|x| x.abs() <= 2.0).map(|x| vec![x]));
            }
            for x in &points {
                let on_piece = |(bend, unit): (usize, &Unit)| {
                    let base: Exact = exact(unit.terms[0].1) * x[0];
                    let inner = &unit.knots[1..unit.knots.len() - 1];
                    let first = inner.iter().filter(|it| base >= it.base).count();
                    Split { bend, first, last: first + 1 }
                };
                sides.push(Vec::from_iter(bends.iter().enumerate().map(on_piece)));
            }
            let runs = Vec::from_iter(plans.iter().map(|plan| run(&net, &points, plan)));
            let pieces = |row: usize| Vec::from_iter(sides[row].iter().map(|it| it.first));
            for (row, sign) in (0..points.len()).flat_map(|row| [(row, 1.0), (row, -1.0)]) {
                let alike = (0..points.len()).filter(|&it| pieces(it) == pieces(row));
                let seen = alike.flat_map(|it| runs.iter().map(move |run| sign * run[it][0]));
                let (seen, splits, mut best) = (seen.fold(INF, f64::min), &sides[row], -INF);
                for _ in 0..30 {
                    let own = |(unit, split): (&Unit, &Split)| {
                        let neuron = usize::from(unit.terms[0].1 != first[0]);
                        let along = slope([unit.knots[split.first], unit.knots[split.last]]);
                        (sign * last[neuron] * along + draws.up_to(1.0)) as f32
                    };
                    let slopes = &Vec::from_iter(bends.iter().zip(splits).map(own));
                    let least =
                        relaxation.least_with(&[&[(1, sign)]], &[Choice { splits, slopes }]);
                    assert!(least[0] <= seen, "{name} in {format} at {:?}", points[row]);
                    best = best.max(least[0]);
                }
                let is_close = seen - best < share * relaxation.outputs()[0].width();
                (close, all) = (close + usize::from(is_close), all + 1);
            }
        }
        assert!(4 * close > all && all > 200, "{name} in {format}: {close} of {all}");
    }
}
