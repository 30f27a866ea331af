//! A layer's weights in a full matrix, and the totals of its sums over a box.

use std::ops::Range;

use exactnet_float::Bound;
use exactnet_graph::{Layer, Node};
use exactnet_sum::{Roundings, Totals};
use ndarray::Array2;

use crate::allowance::Allowance;
use crate::domains::lines::line::{LARGEST, UNDERFLOWS};

/// In the full matrix of one layer.
const MOST_ENTRIES: usize = 1 << 27;

pub struct Weights {
    /// A row for each input. If every product rounds a weight alike, this is the rounded one.
    pub by_input: Array2<f64>,
    /// How far from that a product may find each weight, unless that is always zero.
    drift: Option<Array2<f64>>,
    /// For each neuron, the number of weights that are not zero.
    counts: Vec<f64>,
    largest: f64,
}

/// An exact sum of weights times inputs, without a bias.
#[derive(Clone, Copy)]
pub struct Sum {
    pub range: Bound,
    /// The part that constant inputs give, to within a relaxation's share of the `magnitude`.
    pub fixed: f64,
    /// At or above the sum of the terms' sizes.
    pub magnitude: f64,
    /// How far rounding and flushing the operands can move the terms, in all.
    pub drift: f64,
    count: f64,
    nominal: f64,
    /// The size of the largest weight or input.
    largest: f64,
}

impl Sum {
    /// Of these products, none of whose factors drifts. Their sizes are within reach.
    pub fn of_products(
        products: impl Iterator<Item = (Bound, Bound)>,
        roundings: &Roundings,
        share: f64,
    ) -> Self {
        let [mut least, mut greatest, mut fixed, mut magnitude, mut count, mut largest] = [0.0; 6];
        for (a, b) in products {
            let corners = [a.least, a.greatest].map(|a| [a * b.least, a * b.greatest]);
            let own: Bound = corners.into_iter().flatten().map(Bound::of).collect();
            (least, greatest) = (least + own.least, greatest + own.greatest);
            fixed += if b.least == b.greatest { own.least } else { 0.0 };
            (magnitude, count) = (magnitude + own.magnitude(), count + 1.0);
            largest = a.magnitude().max(b.magnitude()).max(largest);
        }
        let error = share * magnitude + UNDERFLOWS;
        let range = Bound::between(least - 2.0 * error, greatest + 2.0 * error);
        let nominal = roundings.nominal_of_subnormals(largest);
        Self { range, fixed, magnitude: magnitude + error, drift: 0.0, count, nominal, largest }
    }

    /// What a neuron of the node makes of it, and how far that can be from its exact sum with the
    /// bias. `None` if something may overflow.
    #[inline]
    pub fn rounded(
        &self,
        allowance: &Allowance,
        node: &Node,
        neuron: usize,
    ) -> Option<(Bound, f64)> {
        (self.magnitude <= LARGEST).then_some(())?;
        let bias = node.operation.as_layer().map_or(0.0, |layer| layer.bias()[neuron]);
        let (range, error) = match allowance.fold(node) {
            None => allowance.sum_roundings.bound_neuron(self.totals(), bias)?,
            Some(fold) => {
                let totals = self.totals().with(Bound::of(bias));
                let error = fold.of_products(neuron, totals.magnitude, self.largest);
                (Some(allowance.around(totals.sum, error)).filter(|it| it.is_finite())?, error)
            }
        };
        Some((range, error + self.drift))
    }

    /// Those of the products as an execution sees them.
    pub fn totals(&self) -> Totals {
        let Self { range, magnitude, drift, count, nominal, .. } = *self;
        let sum =
            Bound::between((range.least - drift).next_down(), (range.greatest + drift).next_up());
        Totals { sum, magnitude: (magnitude + drift).next_up(), count, nominal }
    }
}

impl Weights {
    /// `None` if a weight may overflow as an operand or is too large for [`UNDERFLOWS`] to cover, or
    /// the matrix would be too large.
    pub fn new(layer: &Layer, roundings: &Roundings) -> Option<Self> {
        (layer.inputs().saturating_mul(layer.outputs()) <= MOST_ENTRIES).then_some(())?;
        let mut by_input = Array2::zeros((layer.inputs(), layer.outputs()));
        let (mut drift, mut largest) = (by_input.clone(), 0.0);
        for neuron in 0..layer.outputs() {
            for (column, weight) in layer.row(neuron) {
                let seen =
                    Some(roundings.operand(Bound::of(weight))).filter(|it| it.is_finite())?;
                by_input[[column as usize, neuron]] = seen.least;
                drift[[column as usize, neuron]] = seen.width();
                largest = seen.magnitude().max(largest);
            }
        }
        let counts = (0..layer.outputs()).map(|neuron| layer.row(neuron).count() as f64).collect();
        let drift = drift.iter().any(|&it| it != 0.0).then_some(drift);
        (largest <= LARGEST).then_some(Self { by_input, drift, counts, largest })
    }

    /// The sums of some neurons. A dot product in `f64` errs by less than `share` of its terms' sizes.
    pub fn sums(
        &self,
        neurons: Range<usize>,
        inputs: &[Bound],
        roundings: &Roundings,
        share: f64,
    ) -> Vec<Sum> {
        let zeros = || vec![0.0; neurons.len()];
        let [mut fixed, mut centre, mut radius, mut magnitude, mut drift] =
            [(); 5].map(|()| zeros());
        let (mut count, mut largest) = (0.0, self.largest);
        for (index, &input) in inputs.iter().enumerate().filter(|(_, it)| **it != Bound::ZERO) {
            let (weights, size) = (&row(&self.by_input, index)[neurons.clone()], input.magnitude());
            add(&mut magnitude, weights, |weight| weight.abs() * size);
            if input.least == input.greatest {
                add(&mut fixed, weights, |weight| weight * input.least);
            } else {
                let middle = input.least.midpoint(input.greatest);
                let half = f64::max(middle - input.least, input.greatest - middle);
                add(&mut centre, weights, |weight| weight * middle);
                add(&mut radius, weights, |weight| weight.abs() * half);
            }
            let moves = own_drift(input, roundings);
            if moves > 0.0 {
                add(&mut drift, weights, |weight| weight.abs() * moves);
            }
            if let Some(of_weights) = &self.drift {
                add(&mut drift, &row(of_weights, index)[neurons.clone()], |distance| {
                    distance * (size + moves)
                });
            }
            (count, largest) = (count + 1.0, largest.max(size + moves));
        }
        let nominal = roundings.nominal_of_subnormals(largest);
        let sum = |neuron: usize| {
            let error = share * magnitude[neuron] + UNDERFLOWS;
            let (middle, spread) = (fixed[neuron] + centre[neuron], radius[neuron] + 2.0 * error);
            Sum {
                range: Bound::between(middle - spread, middle + spread),
                fixed: fixed[neuron],
                magnitude: magnitude[neuron] + error,
                drift: drift[neuron] * (1.0 + share) + UNDERFLOWS,
                count: self.counts[neurons.start + neuron].min(count),
                nominal,
                largest,
            }
        };
        (0..neurons.len()).map(sum).collect()
    }
}

pub fn row(matrix: &Array2<f64>, index: usize) -> &[f64] {
    matrix.row(index).to_slice().expect("the rows are contiguous")
}

#[inline]
fn add(sums: &mut [f64], weights: &[f64], term: impl Fn(f64) -> f64) {
    sums.iter_mut().zip(weights).for_each(|(sum, &weight)| *sum += term(weight));
}

/// How far one product may find an input from the value that all of them share.
fn own_drift(input: Bound, roundings: &Roundings) -> f64 {
    match roundings.converts_alike() {
        true => roundings.flushing_distance(input),
        false => {
            roundings.conversion_distance(input)
                + roundings.flushing_distance(roundings.converted(input))
        }
    }
}
