//! Seeded numbers, scopes and small networks, and runs of them on the softfloat.

use exactnet_activation::{Activation, RealFunction};
use exactnet_base::{Progress, Random};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format, Operator, Rounding, power_of_two};
use exactnet_graph::{Layer, Matrix, Network, NetworkScope, Operation, Plan};
use exactnet_prove::{Inequality, evaluate};
use exactnet_sum::{BiasPosition, Execution, Freedom, Order, Scope};
use num_bigint::BigInt;

pub const INF: f64 = f64::INFINITY;

pub fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::ieee(exponent_bits, fraction_bits).unwrap()
}

pub fn activation(name: &str, format: Format) -> Activation {
    let function: RealFunction = name.parse().unwrap();
    Activation::correctly_rounded(function, format, &Progress::default()).unwrap()
}

pub fn tabulated(format: Format, rule: impl Fn(f64) -> f64) -> Activation {
    let bits: Vec<u64> = format.values_by_pattern().map(|x| format.to_bits(rule(x))).collect();
    Activation::from_table(&bits, format).unwrap()
}

/// Each layer is its weights, row after row, and its biases.
pub fn network(activation: &Activation, layers: &[(&[f64], &[f64])]) -> Network {
    let layer = |(w, b): &(&[f64], &[f64])| Layer::dense(w.len() / b.len(), w, b).unwrap();
    Network::new(layers.iter().map(layer).collect(), activation.clone()).unwrap()
}

pub fn values(range: Bound, format: &Format) -> Vec<f64> {
    (format.rank(range.least)..=format.rank(range.greatest)).map(|it| format.at_rank(it)).collect()
}

/// Every choice of one value from each list.
pub fn grid(axes: impl IntoIterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    axes.into_iter().fold(vec![Vec::new()], |points, axis| {
        points.iter().flat_map(|point| axis.iter().map(|&x| [point, &[x][..]].concat())).collect()
    })
}

pub fn every_point(inputs: &[Bound], format: &Format) -> Vec<Vec<f64>> {
    grid(inputs.iter().map(|&input| values(input, format)))
}

/// The outputs at each point.
pub fn run(network: &Network, points: &[Vec<f64>], plan: &Plan) -> Vec<Vec<f64>> {
    let points = Matrix::new(points.concat(), network.inputs()).unwrap();
    let outputs = evaluate(network, &points, plan, 0, Backend::Soft, &Progress::default());
    outputs.unwrap().values().chunks(network.outputs()).map(Vec::from).collect()
}

/// The terms add up to at most `limit`, or if `is_strict` to less. All are multiples of 2⁻⁴⁰.
pub fn inequality(terms: &[(usize, f64)], limit: f64, is_strict: bool) -> Inequality {
    let whole = |x: f64| BigInt::from((x * power_of_two(40)) as i128);
    Inequality::new(terms.iter().map(|&(it, x)| (it, whole(x))).collect(), whole(limit), is_strict)
}

pub fn at_least(variable: usize, limit: f64) -> Inequality {
    inequality(&[(variable, -1.0)], -limit, false)
}

pub struct Draws(Random);

impl Draws {
    pub fn new() -> Self {
        Self(Random::new(1))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.below(bound)
    }

    pub fn among<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0.among(choices)
    }

    /// Of either sign, and within a factor of four of `scale`.
    pub fn near(&mut self, scale: f64) -> f64 {
        self.0.significand() * power_of_two(self.below(4) as i32 - 2) * scale
    }

    /// The same, or far smaller, or zero.
    pub fn up_to(&mut self, scale: f64) -> f64 {
        self.near(scale) * self.among(&[1.0, 1.0, 1.0, 0.05, 1e-9, 0.0])
    }

    /// A range of `f64` that is wide, narrow or one point.
    pub fn range(&mut self, scale: f64) -> Bound {
        let start = self.up_to(scale);
        Bound::of(start).hull(Bound::of(start + self.up_to(scale)))
    }

    /// Up to `most` neighbouring values of a format.
    pub fn span(&mut self, format: &Format, scale: f64, most: usize) -> Bound {
        let middle = format.rank(format.round(self.up_to(scale)));
        let length = self.below(most) as i64;
        format.span_of_ranks(middle - length / 2, middle - length / 2 + length)
    }

    /// Often with a wide accumulator, with which the bounds on a sum are nearly reached.
    pub fn execution(&mut self, format: &Format) -> Execution {
        let narrower = Format::ieee(format.exponent_bits(), format.fraction_bits() - 1).ok();
        loop {
            let (mode, order) = (self.among(&Rounding::ALL), self.among(&Order::FAMILIAR));
            let execution = Execution {
                fma: self.below(2) == 0,
                accumulator: self.among(&[None, Some(Format::FLOAT32), Some(Format::FLOAT64)]),
                bias_position: self.among(&BiasPosition::BESIDE_THE_TREE),
                flush_subnormals: self.below(4) == 0,
                rounding: self.among(&[mode, Rounding::NearestEven]),
                operands: self.among(&[None, None, narrower]),
                ..Execution::paper(order)
            };
            if execution.precision(format).is_ok() {
                return execution;
            }
        }
    }

    /// A scope for a network, and some of its plans.
    pub fn scope(&mut self, format: &Format, depth: usize) -> (NetworkScope, Vec<Plan>) {
        let named = [Scope::ANY_ORDER, Scope::PORTABLE, Scope::PORTABLE.with(Freedom::Flushing)];
        let plan = match self.below(4) {
            0 => {
                let scope = self.among(&named);
                let all = scope.arithmetics(format);
                let mut with = |order| self.among(&all).with_order(order).into();
                return (scope.into(), vec![with(Order::LeftToRight), with(Order::RightToLeft)]);
            }
            1 => Plan::new((0..depth).map(|_| self.execution(format)).collect()),
            _ => self.execution(format).into(),
        };
        (plan.clone().into(), vec![plan])
    }

    pub fn elementwise(&mut self, format: &Format, width: usize) -> Operation {
        use Operator::{Add, Divide, Multiply, Subtract};
        let operator = self.among(&[Add, Subtract, Multiply, Divide]);
        let constant = |_| match operator {
            Divide => self.near(2.0),
            _ => self.up_to(2.0),
        };
        Operation::elementwise(
            operator,
            (0..width).map(constant).map(|x| format.round(x)).collect(),
        )
    }

    /// With these numbers of inputs, hidden values and outputs, and now and then an elementwise step.
    pub fn network(&mut self, activation: &Activation, widths: &[usize]) -> Network {
        let format = activation.format();
        let mut parameters =
            |count, scale| Vec::from_iter((0..count).map(|_| format.round(self.up_to(scale))));
        let layer = |pair: &[usize]| {
            let (weights, bias) = (parameters(pair[0] * pair[1], 1.0), parameters(pair[1], 0.5));
            Layer::dense(pair[0], &weights, &bias).unwrap()
        };
        let layers: Vec<Layer> = widths.windows(2).map(layer).collect();
        let after = |(place, &width)| {
            let activate = (1..layers.len()).contains(&place).then_some(Operation::activate(0));
            let elementwise = (self.below(5) == 0).then(|| self.elementwise(format, width));
            elementwise.into_iter().chain(activate).collect()
        };
        let steps = widths.iter().enumerate().map(after).collect();
        Network::with_steps(layers, vec![activation.clone()], steps).unwrap()
    }
}
