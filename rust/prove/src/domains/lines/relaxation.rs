//! A network relaxed on one box, and the bounds that follow from that.

use exactnet_float::Bound;
use ndarray::Array2;

use super::backward::{Forms, Stage};
use super::line::{FEW_ROUNDINGS, UNDERFLOWS};
use crate::operations::affine::weights::{Sum, row};

pub struct Relaxation {
    inputs: Vec<Bound>,
    /// The ranges of the first stage's bases.
    varying: Vec<Bound>,
    stages: Vec<Stage>,
    /// For each layer, the ranges of its exact sums.
    sums: Vec<Vec<Bound>>,
    /// For each stage, the ranges of all its values, the constant ones included.
    values: Vec<Vec<Bound>>,
    /// For each stage, the values whose lines lie apart because an activation is not straight.
    gaps: Vec<Vec<Gap>>,
    share: f64,
}

/// The distance between one value's lines. It guides the choice of an input to split, and no bound rests on it.
struct Gap {
    place: usize,
    gap: f64,
    /// The share of the sum's range that each varying input accounts for.
    shares: Vec<f64>,
}

/// An affine function of the inputs.
#[derive(Clone, Debug)]
pub struct Plane {
    pub slopes: Vec<f64>,
    pub offset: f64,
}

impl Plane {
    /// At or below it on a box.
    pub fn least(&self, inputs: &[Bound]) -> f64 {
        let term =
            |(&slope, x): (&f64, &Bound)| slope * if slope >= 0.0 { x.least } else { x.greatest };
        let terms = self.slopes.iter().zip(inputs).map(term).chain([self.offset]);
        let (sum, size) =
            terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        let least = sum - (inputs.len() + 1) as f64 * FEW_ROUNDINGS * size - UNDERFLOWS;
        if least.is_finite() { least } else { f64::NEG_INFINITY }
    }
}

impl Relaxation {
    pub fn new(inputs: &[Bound], first: Stage, values: Vec<Bound>, share: f64) -> Self {
        Self {
            inputs: inputs.to_vec(),
            varying: first.columns.iter().map(|&column| inputs[column]).collect(),
            stages: vec![first],
            sums: Vec::new(),
            values: vec![values],
            gaps: vec![Vec::new()],
            share,
        }
    }

    /// Each gap is given as a neuron, the distance between its lines, and its shares.
    pub fn push(
        &mut self,
        stage: Stage,
        [sums, values]: [Vec<Bound>; 2],
        gaps: impl Iterator<Item = (usize, f64, Vec<f64>)>,
    ) {
        let placed = |(neuron, gap, shares)| {
            Some(Gap { place: stage.columns.binary_search(&neuron).ok()?, gap, shares })
        };
        self.gaps.push(gaps.filter_map(placed).collect());
        self.stages.push(stage);
        self.sums.push(sums);
        self.values.push(values);
    }

    /// The ranges of a neuron's exact sum, and of its value after the steps.
    pub fn neuron(&self, layer: usize, neuron: usize) -> (Bound, Bound) {
        (self.sums[layer][neuron], self.values[layer + 1][neuron])
    }

    /// The ranges of the last layer's values. None is infinite or NaN.
    pub fn outputs(&self) -> &[Bound] {
        &self.values[self.values.len() - 1]
    }

    fn last(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }

    /// The weights from the last stage's values to these neurons of the next layer.
    pub fn select(&self, by_input: &Array2<f64>, neurons: &[usize]) -> Array2<f64> {
        let columns = &self.last().columns;
        let mut selected = Vec::with_capacity(columns.len() * neurons.len());
        for &column in columns {
            let weights = row(by_input, column);
            selected.extend(neurons.iter().map(|&neuron| weights[neuron]));
        }
        Array2::from_shape_vec((columns.len(), neurons.len()), selected).expect("the shape fits")
    }

    /// Narrows the sums of these neurons of the next layer, and returns each input's share of each sum.
    pub fn tighten(
        &self,
        by_input: &Array2<f64>,
        neurons: &[usize],
        sums: &mut [Sum],
    ) -> Vec<Vec<f64>> {
        if neurons.is_empty() {
            return Vec::new();
        }
        // Each sum has two forms side by side: itself, and its negative.
        let twice: Vec<usize> = neurons.iter().flat_map(|&neuron| [neuron; 2]).collect();
        let mut slopes = self.select(by_input, &twice);
        slopes.iter_mut().skip(1).step_by(2).for_each(|slope| *slope = -*slope);
        let forms = Forms::new(slopes).back_through(&self.stages, |_, _| ());
        let least = forms.least(&self.varying, self.share);
        let narrow = |(place, &neuron): (usize, &usize)| {
            let Sum { range, fixed, magnitude, .. } = &mut sums[neuron];
            let (room, [below, above]) =
                (2.0 * self.share * *magnitude, [2 * place, 2 * place + 1]);
            let (low, high) = (*fixed - room + least[below], *fixed + room - least[above]);
            *range = range.refined(Bound::between(low.next_down(), high.next_up()));
            let width = |(input, x): (usize, &Bound)| {
                (forms.slopes[[input, below]] - forms.slopes[[input, above]]).abs() * x.width()
            };
            let widths: Vec<f64> = self.varying.iter().enumerate().map(width).collect();
            let total = widths.iter().sum::<f64>() + UNDERFLOWS;
            widths.into_iter().map(|width| width / total).collect()
        };
        neurons.iter().enumerate().map(narrow).collect()
    }

    /// For each sum of variables times coefficients, a plane that is nowhere above it in the box.
    /// The inputs are numbered first, and then the outputs. A variable is in a sum once.
    ///
    /// Each plane comes with a guess at how much of its looseness each input accounts for.
    pub fn planes_below(&self, sums: &[&[(usize, f64)]]) -> Vec<(Plane, Vec<f64>)> {
        let (first, last, count) = (&self.stages[0], self.last(), self.inputs.len());
        let mut slopes = Array2::zeros((last.columns.len(), sums.len()));
        let zero = Plane { slopes: vec![0.0; count], offset: 0.0 };
        let mut planes = vec![(zero, vec![0.0; count]); sums.len()];
        for (index, (terms, (plane, _))) in sums.iter().zip(&mut planes).enumerate() {
            for &(variable, coefficient) in *terms {
                let Some(output) = variable.checked_sub(count) else {
                    plane.slopes[variable] = coefficient;
                    continue;
                };
                match last.columns.binary_search(&output) {
                    Ok(place) => slopes[[place, index]] = coefficient,
                    Err(_) => {
                        let term = coefficient * self.outputs()[output].least;
                        plane.offset += term - self.share * term.abs();
                    }
                }
            }
        }
        let forms = Forms::new(slopes).back_through(&self.stages, |stage, slopes| {
            for Gap { place, gap, shares } in &self.gaps[stage] {
                for (slope, (_, blame)) in slopes.row(*place).iter().zip(&mut planes) {
                    let weight = slope.abs() * gap;
                    first
                        .columns
                        .iter()
                        .zip(shares)
                        .for_each(|(&input, share)| blame[input] += weight * share);
                }
            }
        });
        for (index, (plane, _)) in planes.iter_mut().enumerate() {
            let mut size = plane.offset.abs() + forms.offsets[index].abs();
            for (&input, slope) in first.columns.iter().zip(forms.slopes.column(index)) {
                plane.slopes[input] += slope;
                size += plane.slopes[input].abs() * self.inputs[input].magnitude();
            }
            plane.offset += forms.offsets[index] - FEW_ROUNDINGS * size - UNDERFLOWS;
        }
        planes
    }
}
