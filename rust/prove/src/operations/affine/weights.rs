//! A layer's weights, and the totals of its sums over a box.

use std::ops::Range;

use exactnet_float::Bound;
use exactnet_graph::{Layer, Node};
use exactnet_sum::{Roundings, Totals};
use ndarray::Array2;

use crate::allowance::Allowance;
use crate::domains::lines::backward::SparseRows;
use crate::domains::lines::line::{LARGEST, UNDERFLOWS};

/// The most entries in the full matrix of one layer.
const MOST_ENTRIES: usize = 1 << 27;
/// A layer has a full matrix if at least one entry in this many is a weight, or if it has few.
const MOST_WASTE: usize = 16;
const FEW_ENTRIES: usize = 1 << 8;

/// A number for each weight, in a row for each input.
pub enum ByInput {
    Full(Array2<f64>),
    Sparse(SparseRows),
}

impl ByInput {
    /// `None` if it would be too large.
    fn new(layer: &Layer, is_full: bool, of_weight: impl Fn(f64) -> f64) -> Option<Self> {
        let all = (0..layer.outputs()).flat_map(|neuron| {
            layer.row(neuron).map(move |(input, weight)| (input as usize, neuron, weight))
        });
        if is_full {
            (layer.inputs().saturating_mul(layer.outputs()) <= MOST_ENTRIES).then_some(())?;
            let mut matrix = Array2::zeros((layer.inputs(), layer.outputs()));
            all.for_each(|(input, neuron, weight)| matrix[[input, neuron]] = of_weight(weight));
            return Some(Self::Full(matrix));
        }
        let (mut lists, mut rows) = (vec![Vec::new(); layer.inputs()], SparseRows::default());
        all.for_each(|(input, neuron, weight)| lists[input].push((neuron, of_weight(weight))));
        lists.into_iter().for_each(|list| rows.push(list));
        Some(Self::Sparse(rows))
    }

    /// Adds a term for each of one input's numbers to the sums of these neurons.
    #[inline]
    fn add(&self, sums: &mut [f64], input: usize, first: usize, term: impl Fn(f64) -> f64) {
        match self {
            Self::Full(matrix) => {
                let all = sums.iter_mut().zip(&row(matrix, input)[first..]);
                all.for_each(|(sum, &weight)| *sum += term(weight));
            }
            Self::Sparse(rows) => {
                for &(neuron, weight) in rows.row(input) {
                    if let Some(sum) = neuron.checked_sub(first).and_then(|it| sums.get_mut(it)) {
                        *sum += term(weight);
                    }
                }
            }
        }
    }
}

pub struct Weights {
    /// Each weight as [`Self::shared`] returns it.
    pub by_input: ByInput,
    /// How far from that a product may find each weight, unless that is always zero.
    drift: Option<ByInput>,
    /// For each neuron, the number of weights that are not zero.
    counts: Vec<f64>,
    largest: f64,
}

/// An exact sum of weights times inputs, without a bias.
#[derive(Clone, Copy)]
pub struct Sum {
    pub range: Bound,
    /// The part that constant inputs contribute, to within a relaxation's share of the `magnitude`.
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
    /// The sum of these products, none of whose factors drifts. Their sizes are within reach.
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

    /// The totals of the products as an execution sees them.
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
        let seen = |weight: f64| roundings.operand(Bound::of(weight));
        let (mut largest, mut drifts) = (0.0, false);
        for seen in layer.data().iter().map(|&weight| seen(weight)) {
            (seen.is_finite() && seen.magnitude() <= LARGEST).then_some(())?;
            (largest, drifts) = (seen.magnitude().max(largest), drifts || seen.width() != 0.0);
        }
        let entries = layer.inputs().saturating_mul(layer.outputs());
        let is_full = entries <= (MOST_WASTE * layer.data().len()).max(FEW_ENTRIES);
        let by_input = ByInput::new(layer, is_full, |weight| Self::shared(weight, roundings))?;
        let drift = match drifts {
            true => Some(ByInput::new(layer, is_full, |weight| seen(weight).width())?),
            false => None,
        };
        let counts = (0..layer.outputs()).map(|neuron| layer.row(neuron).count() as f64).collect();
        Some(Self { by_input, drift, counts, largest })
    }

    /// The weight that the exact sums have. If every product rounds it alike, this is the rounded one.
    #[inline]
    pub fn shared(weight: f64, roundings: &Roundings) -> f64 {
        roundings.operand(Bound::of(weight)).least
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
            let (weights, first, size) = (&self.by_input, neurons.start, input.magnitude());
            weights.add(&mut magnitude, index, first, |weight| weight.abs() * size);
            if input.least == input.greatest {
                weights.add(&mut fixed, index, first, |weight| weight * input.least);
            } else {
                let middle = input.least.midpoint(input.greatest);
                let half = f64::max(middle - input.least, input.greatest - middle);
                weights.add(&mut centre, index, first, |weight| weight * middle);
                weights.add(&mut radius, index, first, |weight| weight.abs() * half);
            }
            let moves = own_drift(input, roundings);
            if moves > 0.0 {
                weights.add(&mut drift, index, first, |weight| weight.abs() * moves);
            }
            if let Some(of_weights) = &self.drift {
                of_weights.add(&mut drift, index, first, |distance| distance * (size + moves));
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
