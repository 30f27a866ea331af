//! Each piece of the linear bounds, against exact arithmetic and against runs.

mod curves;
mod networks;
mod sums;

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
