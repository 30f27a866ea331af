//! A network relaxed on one box, and the bounds that follow from that.

use std::collections::BTreeMap;

use exactnet_base::Progress;
use exactnet_float::Bound;
use ndarray::Array2;

use super::ascent::{Ascent, Objective, Task};
use super::backward::{Forms, Link, LinkWeights, Slopes, SparseRows, Stage};
use super::bends::Choice;
use super::line::{FEW_ROUNDINGS, UNDERFLOWS};
use crate::operations::affine::weights::{Sum, row};

/// So many sums share one pass backwards, which bounds the memory of their forms.
const SUMS_AT_ONCE: usize = 128;

pub struct Relaxation {
    pub(super) inputs: Vec<Bound>,
    /// The ranges of the first stage's bases.
    pub varying: Vec<Bound>,
    pub(super) stages: Vec<Stage>,
    /// For each stage, the ranges of all its bases and values, the constant ones included.
    ranges: Vec<[Vec<Bound>; 2]>,
    /// For each stage, the values whose lines lie apart because an operation is not straight.
    gaps: Vec<Vec<Gap>>,
    /// Present if the outputs are one softmax.
    pub(crate) logits: Option<Logits>,
    share: f64,
}

pub struct Logits {
    pub stage: usize,
    /// For each output, by how much its logit can exceed that of an output that is at least as great.
    pub leads: Vec<f64>,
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
    pub(crate) fn new(inputs: &[Bound], share: f64) -> Self {
        let (varying, stages, ranges, gaps) = Default::default();
        Self { inputs: inputs.to_vec(), varying, stages, ranges, gaps, logits: None, share }
    }

    /// Returns the stage's number. Each gap is a column, the distance between its lines, and its shares.
    pub(crate) fn push(
        &mut self,
        stage: Stage,
        ranges: [Vec<Bound>; 2],
        gaps: impl IntoIterator<Item = (usize, f64, Vec<f64>)>,
    ) -> usize {
        let placed = |(column, gap, shares)| {
            Some(Gap { place: stage.columns.binary_search(&column).ok()?, gap, shares })
        };
        if self.stages.is_empty() {
            self.varying = stage.columns.iter().map(|&column| self.inputs[column]).collect();
        }
        self.gaps.push(gaps.into_iter().filter_map(placed).collect());
        self.stages.push(stage);
        self.ranges.push(ranges);
        self.stages.len() - 1
    }

    /// Keeps only the ranges, which are all that the relaxation of a smaller box needs.
    pub(crate) fn into_ranges(self) -> Self {
        Self { ranges: self.ranges, ..Self::new(&[], self.share) }
    }

    pub(crate) fn stage_count(&self) -> usize {
        self.ranges.len()
    }

    /// The ranges of a value's base, and of the value itself.
    pub(crate) fn ranges_at(&self, stage: usize, column: usize) -> (Bound, Bound) {
        (self.ranges[stage][0][column], self.ranges[stage][1][column])
    }

    /// None is infinite or NaN.
    pub(crate) fn values(&self, stage: usize) -> &[Bound] {
        &self.ranges[stage][1]
    }

    pub(crate) fn outputs(&self) -> &[Bound] {
        self.values(self.ranges.len() - 1)
    }

    /// From a stage's values to these neurons of a layer that reads them.
    pub(crate) fn dense_link(
        &self,
        stage: usize,
        by_input: &Array2<f64>,
        neurons: &[usize],
    ) -> Link {
        let columns = &self.stages[stage].columns;
        let mut selected = Vec::with_capacity(columns.len() * neurons.len());
        for &column in columns {
            let weights = row(by_input, column);
            selected.extend(neurons.iter().map(|&neuron| weights[neuron]));
        }
        let weights = Array2::from_shape_vec((columns.len(), neurons.len()), selected);
        Link { stage, weights: LinkWeights::Dense(weights.expect("the shape fits")) }
    }

    /// The same for sums that are given as columns of the stage with their weights.
    pub(crate) fn sparse_link(
        &self,
        stage: usize,
        sums: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
    ) -> Link {
        let (mut places, mut rows) = (vec![None; self.values(stage).len()], SparseRows::default());
        (0..).zip(&self.stages[stage].columns).for_each(|(place, &it)| places[it] = Some(place));
        sums.for_each(|terms| {
            rows.push(terms.filter_map(|(it, weight)| Some((places[it]?, weight))))
        });
        Link { stage, weights: LinkWeights::Sparse(rows) }
    }

    /// Bounds on some sums, from the forms of each and of its negative.
    fn bound_sums(
        &self,
        links: &[Link],
        sums: impl ExactSizeIterator<Item = Sum>,
        substitute: impl FnMut(usize, &mut Forms),
    ) -> (Vec<Bound>, Forms) {
        let count = sums.len();
        let start =
            |it: &Link| (it.stage, it.both_signs(self.stages[it.stage].columns.len(), count));
        let forms =
            Forms::back_through(&self.stages, 2 * count, links.iter().map(start), substitute);
        let least = forms.least(&self.varying, self.share);
        let narrowed = |(Sum { range, fixed, magnitude, .. }, least): (Sum, &[f64])| {
            let room = 2.0 * self.share * magnitude;
            let (low, high) = (fixed - room + least[0], fixed + room - least[1]);
            range.refined(Bound::between(low.next_down(), high.next_up()))
        };
        (sums.zip(least.chunks(2)).map(narrowed).collect(), forms)
    }

    /// Narrows the sums in these columns of the next stage, and returns each input's share of each.
    /// `None` if the job has ended.
    pub(crate) fn tighten(
        &self,
        links: impl Fn(&Self, &[usize]) -> Vec<Link>,
        columns: &[usize],
        sums: &mut [Sum],
        progress: &Progress,
    ) -> Option<Vec<Vec<f64>>> {
        let mut shares = Vec::with_capacity(columns.len());
        for columns in columns.chunks(SUMS_AT_ONCE) {
            progress.check().ok()?;
            let (ranges, forms) = self.bound_sums(
                &links(self, columns),
                columns.iter().map(|&it| sums[it]),
                |stage, forms| forms.substitute(&self.stages[stage].enclosures),
            );
            for (place, (&column, range)) in columns.iter().zip(ranges).enumerate() {
                sums[column].range = range;
                let width = |(input, x): (usize, &Bound)| {
                    let slopes = forms.slopes.row(input);
                    (slopes[2 * place] - slopes[2 * place + 1]).abs() * x.width()
                };
                let widths: Vec<f64> = self.varying.iter().enumerate().map(width).collect();
                let total = widths.iter().sum::<f64>() + UNDERFLOWS;
                shares.push(widths.into_iter().map(|width| width / total).collect());
            }
        }
        Some(shares)
    }

    /// Narrows them further, with slopes that a search has chosen for each end of each.
    pub(crate) fn tune(
        &self,
        links: impl Fn(&Self, &[usize]) -> Vec<Link>,
        columns: &[usize],
        sums: &mut [Sum],
        ascent: &dyn Ascent,
    ) -> Option<()> {
        for columns in columns.chunks(SUMS_AT_ONCE) {
            let links = links(self, columns);
            let objective = |(sum, sign): (usize, f64)| {
                let terms = self.terms(&links, sum).map(|(unit, weight)| (unit, sign * weight));
                [Objective { terms: terms.collect(), offset: 0.0 }]
            };
            let ends = (0..columns.len()).flat_map(|sum| [(sum, 1.0), (sum, -1.0)]);
            let objectives = Vec::from_iter(ends.map(objective));
            let tasks =
                objectives.iter().map(|it| Task { objectives: it, splits: &[], start: &[] });
            let mut guesses = ascent.tighten(&Vec::from_iter(tasks)).ok()?;
            guesses.resize_with(objectives.len(), Default::default);
            let choices = guesses.iter().map(|it| Choice { splits: &[], slopes: &it.slopes });
            let choices = Vec::from_iter(choices);
            let own = columns.iter().map(|&it| sums[it]);
            let (ranges, _) = self.bound_sums(&links, own, self.with_choices(&choices));
            columns.iter().zip(ranges).for_each(|(&column, range)| sums[column].range = range);
        }
        Some(())
    }

    fn with_choices(&self, choices: &[Choice]) -> impl Fn(usize, &mut Forms) {
        move |stage, forms| {
            let first = self.stages[..stage].iter().map(|it| it.bends.len()).sum();
            forms.substitute_chosen(&self.stages[stage], first, choices);
        }
    }

    /// The stage and the column of a variable, unless it is an input. The inputs are numbered first,
    /// then the outputs, and then any logits.
    pub(super) fn locate(&self, variable: usize) -> Option<(usize, usize)> {
        let (later, outputs) = (variable.checked_sub(self.inputs.len())?, self.outputs().len());
        Some(match &self.logits {
            Some(logits) if later >= outputs => (logits.stage, later - outputs),
            _ => (self.stages.len() - 1, later),
        })
    }

    pub(crate) fn range_of(&self, variable: usize) -> Bound {
        let of_value = |(stage, column): (usize, usize)| self.values(stage)[column];
        self.locate(variable).map_or_else(|| self.inputs[variable], of_value)
    }

    /// For each sum of variables times coefficients, a plane that is nowhere above it in the box. A
    /// variable is in a sum once.
    ///
    /// Each plane comes with a guess at how much of its looseness each input accounts for.
    pub(crate) fn planes_below(&self, sums: &[&[(usize, f64)]]) -> Vec<(Plane, Vec<f64>)> {
        let mut blames = vec![vec![0.0; self.inputs.len()]; sums.len()];
        let planes = self.planes(sums, |stage, forms| {
            for Gap { place, gap, shares } in &self.gaps[stage] {
                for (slope, blame) in forms.slopes.row(*place).iter().zip(&mut blames) {
                    let (weight, inputs) = (slope.abs() * gap, self.stages[0].columns.iter());
                    inputs.zip(shares).for_each(|(&input, share)| blame[input] += weight * share);
                }
            }
            forms.substitute(&self.stages[stage].enclosures);
        });
        planes.into_iter().zip(blames).collect()
    }

    /// At or below each such sum, wherever in the box the splits of its choice hold.
    pub(crate) fn least_with(&self, sums: &[&[(usize, f64)]], choices: &[Choice]) -> Vec<f64> {
        let planes = self.planes(sums, self.with_choices(choices));
        planes.iter().map(|plane| plane.least(&self.inputs)).collect()
    }

    fn planes(
        &self,
        sums: &[&[(usize, f64)]],
        substitute: impl FnMut(usize, &mut Forms),
    ) -> Vec<Plane> {
        let named = [Some(self.stages.len() - 1), self.logits.as_ref().map(|it| it.stage)];
        let zeros =
            |stage: usize| (stage, Slopes::zeros(self.stages[stage].columns.len(), sums.len()));
        let mut given: BTreeMap<_, _> = named.into_iter().flatten().map(zeros).collect();
        let zero = Plane { slopes: vec![0.0; self.inputs.len()], offset: 0.0 };
        let mut planes = vec![zero; sums.len()];
        for (index, (terms, plane)) in sums.iter().zip(&mut planes).enumerate() {
            for &(variable, coefficient) in *terms {
                let Some((stage, column)) = self.locate(variable) else {
                    plane.slopes[variable] = coefficient;
                    continue;
                };
                let slopes = given.get_mut(&stage).expect("a variable is in a named stage");
                match self.stages[stage].columns.binary_search(&column) {
                    Ok(place) => slopes.row_mut(place)[index] = coefficient,
                    Err(_) => {
                        let term = coefficient * self.values(stage)[column].least;
                        plane.offset += term - self.share * term.abs();
                    }
                }
            }
        }
        let forms = Forms::back_through(&self.stages, sums.len(), given, substitute);
        for (index, plane) in planes.iter_mut().enumerate() {
            let mut size = plane.offset.abs() + forms.offsets[index].abs();
            for (place, &input) in self.stages[0].columns.iter().enumerate() {
                plane.slopes[input] += forms.slopes.row(place)[index];
                size += plane.slopes[input].abs() * self.inputs[input].magnitude();
            }
            plane.offset += forms.offsets[index] - FEW_ROUNDINGS * size - UNDERFLOWS;
        }
        planes
    }
}
