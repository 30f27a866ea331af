//! Bounds by linear relaxation, with an error term for every rounding.
//!
//! Each value of the network is enclosed between two lines in its layer's exact sum. Substituting
//! those backwards gives bounds in which an error grows by the network's slope, and not by the
//! product of the weights' norms as it does in intervals. This is the method of Singh et al., "An
//! abstract domain for certifying neural networks", 2019. `docs/trained.md` has the argument.

mod backward;
mod curve;
mod line;
mod relaxation;
#[cfg(test)]
#[path = "../../tests/unit/linear.rs"]
mod tests;
mod weights;

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Operator, power_of_two};
use exactnet_graph::{Network, NetworkStep};
use exactnet_sum::{NeuronBounder, Roundings, Scope};

use self::backward::Stage;
use self::curve::Curve;
use self::line::{Enclosure, LARGEST};
pub use self::line::{FEW_ROUNDINGS, UNDERFLOWS};
pub use self::relaxation::{Plane, Relaxation};
use self::weights::{Sum, Weights};

/// The most entries in all the layers' full matrices.
const MOST_ENTRIES: usize = 1 << 25;
/// Past `FEW_ENTRIES`, at least one in this many must be a weight.
const MOST_WASTE: usize = 32;
const FEW_ENTRIES: usize = 1 << 16;

/// A network and a scope, made ready for relaxing on many boxes.
pub struct Relaxer<'a> {
    network: &'a Network,
    roundings: Roundings,
    weights: Vec<Weights>,
    curves: Vec<Curve<'a>>,
    /// A sum in `f64` with a term for every value of the network errs by less than half this share
    /// of its terms' sizes, in any order.
    share: f64,
    progress: &'a Progress,
}

/// A value of the network, over its base.
#[derive(Clone, Copy)]
struct Value {
    enclosure: Enclosure,
    /// Whether a narrower range of the base would give no better lines.
    is_straight: bool,
}

impl<'a> Relaxer<'a> {
    /// `None` if the network is too large or too sparse for full matrices.
    pub fn new(
        network: &'a Network,
        scope: &Scope,
        progress: &'a Progress,
    ) -> Result<Option<Self>> {
        let roundings = scope.roundings(network.format())?;
        let entries = usize::try_from(network.parameter_count()).unwrap_or(usize::MAX);
        if entries > (MOST_WASTE * network.weight_count()).clamp(FEW_ENTRIES, MOST_ENTRIES) {
            return Ok(None);
        }
        let weights = network.layers().iter().map(|layer| Weights::new(layer, &roundings));
        Ok(weights.collect::<Option<_>>().map(|weights| Self {
            network,
            roundings,
            weights,
            curves: network.activations().iter().map(Curve::new).collect(),
            share: (network.widths().sum::<usize>() + 16) as f64 * power_of_two(-52),
            progress,
        }))
    }

    /// The relaxation on a box, whose ends are values of the format. `None` if some value there may
    /// not be finite.
    ///
    /// With the relaxation of a box `around` this one, only the sums that matter are bounded anew.
    /// With a `budget`, each neuron is also bounded term by term, as [`NeuronBounder`] does.
    pub fn relax(
        &self,
        inputs: &[Bound],
        around: Option<&Relaxation>,
        budget: Option<usize>,
    ) -> Option<Relaxation> {
        let mut relaxation = self.start(inputs)?;
        let mut bounder = budget.map(|budget| NeuronBounder::new(self.roundings, budget));
        for index in 0..self.weights.len() {
            self.progress.check().ok()?;
            self.add_layer(index, &mut relaxation, around, bounder.as_mut())?;
        }
        Some(relaxation)
    }

    fn start(&self, inputs: &[Bound]) -> Option<Relaxation> {
        let enclose = |(column, &input): (usize, &Bound)| {
            let own = Enclosure::along(1.0, 0.0, input);
            Some(self.after_steps(0, column, own, input)?.enclosure)
        };
        let all: Vec<Enclosure> = inputs.iter().enumerate().map(enclose).collect::<Option<_>>()?;
        let columns = varying(&all);
        let with_room =
            |&column: &usize| all[column].with_room(self.share, inputs[column].magnitude());
        let enclosures = columns.iter().map(with_room).collect();
        let stage = Stage { columns, enclosures, weights: Default::default() };
        Some(Relaxation::new(inputs, stage, all.iter().map(|it| it.range).collect(), self.share))
    }

    fn add_layer(
        &self,
        index: usize,
        relaxation: &mut Relaxation,
        around: Option<&Relaxation>,
        mut bounder: Option<&mut NeuronBounder>,
    ) -> Option<()> {
        let (weights, layer) = (&self.weights[index], &self.network.layers()[index]);
        let inputs = relaxation.outputs().to_vec();
        let mut sums = weights.sums(&inputs, &self.roundings, self.share);
        let mut enclose = |neuron: usize, sum: &Sum| {
            (sum.magnitude <= LARGEST).then_some(())?;
            let bias = layer.bias()[neuron];
            let (mut range, error) = self.roundings.bound_neuron(sum.totals(), bias)?;
            if let Some(bounder) = &mut bounder {
                let terms = layer.row(neuron).map(|(column, w)| (w, inputs[column as usize]));
                range = range.refined(bounder.bound(terms, bias));
            }
            let own = Enclosure::along(1.0, bias, range).widened(error + sum.drift);
            self.after_steps(index + 1, neuron, own.or_flat(sum.range), sum.range)
        };

        let mut values: Vec<Option<Value>> = vec![None; sums.len()];
        if let Some(around) = around {
            for (neuron, (sum, value)) in sums.iter_mut().zip(&mut values).enumerate() {
                let (known_sum, known_value) = around.neuron(index, neuron);
                sum.range = sum.range.refined(known_sum);
                *value = match known_value.point() {
                    Some(_) => {
                        Some(Value { enclosure: Enclosure::flat(known_value), is_straight: true })
                    }
                    None => enclose(neuron, sum).filter(|value| value.is_straight),
                };
            }
        }
        let open: Vec<usize> = (0..sums.len()).filter(|&neuron| values[neuron].is_none()).collect();
        let pulls = relaxation.tighten(&weights.by_input, &open, &mut sums);
        for &neuron in &open {
            values[neuron] = Some(enclose(neuron, &sums[neuron])?);
        }

        let all: Vec<Enclosure> = values.iter().flatten().map(|value| value.enclosure).collect();
        let columns = varying(&all);
        // The stage's bases leave out what the constant inputs add to each sum.
        let on_base = |&neuron: &usize| {
            let (Sum { fixed, magnitude, .. }, mut lines) = (sums[neuron], all[neuron]);
            lines.below.offset += lines.below.slope * fixed;
            lines.above.offset += lines.above.slope * fixed;
            lines.with_room(self.share, 3.0 * magnitude)
        };
        let enclosures = columns.iter().map(on_base).collect();
        let stage =
            Stage { weights: relaxation.select(&weights.by_input, &columns), columns, enclosures };
        let is_bent = |neuron: usize| values[neuron].is_some_and(|value| !value.is_straight);
        let bends = open.iter().zip(pulls).filter(|&(&neuron, _)| is_bent(neuron));
        let bends =
            bends.map(|(&neuron, pull)| (neuron, all[neuron].gap(sums[neuron].range), pull));
        let ranges =
            [sums.iter().map(|it| it.range).collect(), all.iter().map(|it| it.range).collect()];
        relaxation.push(stage, ranges, bends);
        Some(())
    }

    /// A value after the steps that follow so many layers, as the next layer's products share it.
    #[inline]
    fn after_steps(
        &self,
        layers: usize,
        column: usize,
        own: Enclosure,
        base: Bound,
    ) -> Option<Value> {
        let is_in_reach = |it: &Enclosure| it.range.is_finite() && it.range.magnitude() <= LARGEST;
        let (mut enclosure, mut is_straight) = (Some(own).filter(is_in_reach)?, true);
        for step in self.network.steps_after(layers) {
            let x = enclosure.range;
            let next = match step {
                NetworkStep::Activate(index) => {
                    is_straight &= self.curves[*index].is_straight(x);
                    self.curves[*index].enclose(x)?
                }
                NetworkStep::Elementwise(operator, constants) => {
                    self.elementwise(*operator, x, constants[column])
                }
            };
            enclosure = Some(enclosure.then(next, base)).filter(is_in_reach)?;
        }
        if layers < self.weights.len() && self.roundings.operand_format().is_some() {
            let x = enclosure.range;
            let converted = Enclosure::along(1.0, 0.0, self.roundings.converted(x));
            Some(converted).filter(is_in_reach)?;
            if self.roundings.converts_alike() {
                enclosure =
                    enclosure.then(converted.widened(self.roundings.conversion_distance(x)), base);
            }
        }
        Some(Value { enclosure, is_straight })
    }

    fn elementwise(&self, operator: Operator, x: Bound, constant: f64) -> Enclosure {
        let (slope, offset) = match operator {
            Operator::Add => (1.0, constant),
            Operator::Subtract => (1.0, -constant),
            Operator::Multiply => (constant, 0.0),
            Operator::Divide => (1.0 / constant, 0.0),
            Operator::Minimum | Operator::Maximum => (1.0, 0.0),
        };
        let clamped = match operator {
            Operator::Minimum => (x.greatest - constant).max(0.0),
            Operator::Maximum => (constant - x.least).max(0.0),
            _ => 0.0,
        };
        let roundings = &self.roundings;
        let of_constant = roundings.flushing_distance(Bound::of(constant));
        let flushed =
            slope.abs() * roundings.flushing_distance(x) + of_constant * (1.0 + x.magnitude());
        let size = f64::max((slope * x.least + offset).abs(), (slope * x.greatest + offset).abs());
        // This covers the roundings of `slope` and `size`, which are computed in `f64`.
        let strays = flushed + FEW_ROUNDINGS * (slope.abs() * x.magnitude() + offset.abs());
        Enclosure::along(slope, offset, roundings.elementwise(operator, x, constant))
            .widened(clamped + strays + roundings.narrowing_distance(size + strays))
    }
}

/// The places of the values that are not constant.
fn varying(enclosures: &[Enclosure]) -> Vec<usize> {
    (0..enclosures.len()).filter(|&place| enclosures[place].range.point().is_none()).collect()
}
