//! A small checker that proves a saved network's claim again. It shares no code with exactnet.
//!
//! The claim is that at each input of a table, the network gives that row's targets in every
//! execution of a scope. `docs/scopes.md` defines those words, and `docs/reference/file-format.md`
//! the file. The activation is whatever the file's tables say, so no real function is computed
//! here.
//!
//! The checker takes one input at a time, and gives each neuron in turn an [`Interval`] that
//! contains its value in every execution. The claim holds there if each output's interval contains
//! its target alone. Read the files in this order:
//!
//! | file | what it does |
//! |---|---|
//! | `lib.rs` | goes through the inputs and the layers |
//! | `format.rs` | rounds |
//! | `neuron.rs` | bounds one neuron's sum; nearly all of the argument is there |
//! | `activation.rs` | finds the least and greatest entry in a range of the tables |
//! | `file.rs` | reads the file, and refuses whatever it does not know |
//!
//! It relies on `f64` arithmetic as IEEE 754 defines it, rounding to nearest.

mod activation;
mod file;
mod format;
mod neuron;
#[cfg(test)]
mod tests;

use std::fmt;

use rayon::prelude::*;

use activation::Activation;
use neuron::Scope;

/// The values from `least` to `greatest`. Zero has no sign. Only `ANYTHING` contains NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub least: f64,
    pub greatest: f64,
}

impl Interval {
    const ANYTHING: Self = Self { least: f64::NEG_INFINITY, greatest: f64::INFINITY };
    const EMPTY: Self = Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY };
    const ZERO: Self = Self::point(0.0);

    const fn point(x: f64) -> Self {
        Self { least: x, greatest: x }
    }

    fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    fn is_finite(self) -> bool {
        self.least.is_finite() && self.greatest.is_finite()
    }
}

/// A network, a scope and a table, as [`Claim::read`] finds them in a file.
pub struct Claim {
    layers: Vec<Layer>,
    activation: Activation,
    scope: Scope,
    points: Vec<Point>,
}

struct Layer {
    /// For each input of the layer, the neurons that read it, with their weights.
    readers: Vec<Vec<(usize, f64)>>,
    biases: Vec<f64>,
}

/// One input of the table, and the row that gives its targets.
#[derive(Clone, Debug)]
pub struct Point {
    pub row: usize,
    pub input: Vec<f64>,
    pub targets: Vec<f64>,
}

/// Why a claim was not proved.
#[derive(Debug)]
pub enum Failure {
    /// This output's bounds exclude its target, so every execution misses it.
    Refuted {
        point: Point,
        output: usize,
        bounds: Interval,
    },
    /// This output's bounds contain more than its target. The claim may still be true.
    Open {
        point: Point,
        output: usize,
        bounds: Interval,
    },
    /// A neuron of this hidden layer may be infinite or NaN. The claim may still be true.
    NotFinite {
        point: Point,
        layer: usize,
    },
    Stopped,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refuted { point, output, bounds } | Self::Open { point, output, bounds } => {
                let (input, target) = (&point.input, point.targets[*output]);
                write!(f, "at the input {input:?}, output {output} should be {target:?}, ")?;
                let Interval { least, greatest } = bounds;
                match self {
                    _ if least == greatest => write!(f, "but is always {least:?}"),
                    Self::Refuted { .. } => write!(f, "but is always in [{least:?}, {greatest:?}]"),
                    _ if *bounds == Interval::ANYTHING => {
                        write!(f, "but the checker cannot rule out NaN")
                    }
                    _ => write!(f, "but is bounded only by [{least:?}, {greatest:?}]"),
                }
            }
            Self::NotFinite { point: Point { input, .. }, layer } => {
                write!(
                    f,
                    "at the input {input:?}, the checker finds no finite bounds for layer {layer}"
                )
            }
            Self::Stopped => write!(f, "the check was stopped"),
        }
    }
}

impl Claim {
    /// The number of inputs that the claim covers.
    pub fn points(&self) -> usize {
        self.points.len()
    }

    /// Proves the claim, or returns the failure at the least input that has one. `proceed` is
    /// called before each point, and stops the check by returning false.
    pub fn check(&self, proceed: impl Fn() -> bool + Sync) -> Result<(), Failure> {
        let failure = self.points.par_chunks(256).find_map_first(|points| {
            let mut states: Vec<_> = self.layers.iter().map(State::new).collect();
            let check = |point| match proceed() {
                true => self.check_point(point, &mut states),
                false => Err(Failure::Stopped),
            };
            points.iter().try_for_each(check).err()
        });
        failure.map_or(Ok(()), Err)
    }

    fn check_point(&self, point: &Point, states: &mut [State]) -> Result<(), Failure> {
        let input: Vec<_> = point.input.iter().map(|&x| Interval::point(x)).collect();
        let mut values = &input;
        for (index, (layer, state)) in self.layers.iter().zip(states).enumerate() {
            let is_hidden = index + 1 < self.layers.len();
            state.update(layer, values, |products, bias| {
                let sum = self.scope.bound(products, bias);
                if is_hidden { self.activation.bound(sum) } else { sum }
            });
            values = &state.results;
            // Only this test lets the next layer ignore its weights that are zero: zero times a
            // finite value is zero, but zero times an infinity is NaN.
            if is_hidden && !values.iter().all(|value| value.is_finite()) {
                return Err(Failure::NotFinite { point: point.clone(), layer: index });
            }
        }
        let outputs = values.iter().zip(&point.targets);
        for (output, (&bounds, &target)) in outputs.enumerate() {
            if target < bounds.least || target > bounds.greatest {
                return Err(Failure::Refuted { point: point.clone(), output, bounds });
            } else if bounds != Interval::point(target) {
                return Err(Failure::Open { point: point.clone(), output, bounds });
            }
        }
        Ok(())
    }
}

/// A layer's bounds at the latest point. A neuron's bound depends only on its inputs' bounds, and
/// most of those are the same at the next point, so keeping them saves most of the time.
struct State {
    inputs: Vec<Interval>,
    results: Vec<Interval>,
    /// Whether each neuron must be bounded again, and the products that it then adds.
    is_stale: Vec<bool>,
    products: Vec<Vec<(f64, Interval)>>,
}

impl State {
    fn new(layer: &Layer) -> Self {
        let width = layer.biases.len();
        Self {
            inputs: vec![Interval::EMPTY; layer.readers.len()],
            results: vec![Interval::EMPTY; width],
            is_stale: vec![true; width],
            products: vec![Vec::new(); width],
        }
    }

    /// `bound` encloses a neuron's result, from its bias and its products that may not be zero.
    fn update(
        &mut self,
        layer: &Layer,
        inputs: &[Interval],
        bound: impl Fn(&[(f64, Interval)], f64) -> Interval,
    ) {
        for ((old, &new), readers) in self.inputs.iter_mut().zip(inputs).zip(&layer.readers) {
            if std::mem::replace(old, new) != new {
                readers.iter().for_each(|&(neuron, _)| self.is_stale[neuron] = true);
            }
        }
        for (&x, readers) in inputs.iter().zip(&layer.readers).filter(|it| *it.0 != Interval::ZERO)
        {
            for &(neuron, weight) in readers.iter().filter(|it| self.is_stale[it.0]) {
                self.products[neuron].push((weight, x));
            }
        }
        for (neuron, &bias) in layer.biases.iter().enumerate() {
            if std::mem::take(&mut self.is_stale[neuron]) {
                self.results[neuron] = bound(&self.products[neuron], bias);
                self.products[neuron].clear();
            }
        }
    }
}
