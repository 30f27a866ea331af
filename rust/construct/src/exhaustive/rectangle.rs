//! Branch and bound over every weight and bias of a neuron with one input.

use exactnet_base::{Progress, Result, Verdict, reject};
use exactnet_float::{Arithmetic, Bound, Format, Precision};
use exactnet_sum::{Execution, Neuron, Order, Program, Summation};

/// The most rectangles that one search looks at. An 8-bit format has fewer, so it is always decided.
const MOST_RECTANGLES: usize = 1 << 20;

/// The affine map of a neuron with one input, which returns `σ(weight ⊗ x ⊕ bias)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    pub weight: f64,
    pub bias: f64,
}

/// Whether some neuron does what was asked. A refutation has ruled out every weight and bias.
pub type Existence = Verdict<Affine, (), ()>;

/// All finite weights and biases within these bounds, each of which has one sign.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub weights: Bound,
    pub biases: Bound,
}

impl Rectangle {
    pub fn only_neuron(&self) -> Option<Affine> {
        Some(Affine { weight: self.weights.point()?, bias: self.biases.point()? })
    }
}

/// A search's decision on one rectangle.
pub enum Judgement {
    RuledOut,
    /// The rectangle is a single neuron, and that neuron does what was asked.
    Accepted,
    /// The rectangle is a single neuron that can be neither accepted nor ruled out.
    Undecided,
    /// Split it so as to narrow the pre-activations of an input of this magnitude.
    Split(f64),
}

/// Computes an [`Affine`] under one execution. The result is monotone in the weight and the bias.
pub struct Evaluator {
    pub precision: Precision,
    /// Whether the product is rounded to the format before it meets the bias.
    pub rounds_products: bool,
    program: Program,
}

impl Evaluator {
    pub fn new(execution: &Execution, format: &Format) -> Result<Self> {
        if execution.engine.is_some() {
            reject!("the search of all neurons needs monotone sums, and an engine's are not");
        }
        let (precision, plain) =
            (execution.precision(format)?, execution.with_order(Order::LeftToRight));
        let program = Summation::new(&plain, &precision, 1)?.full_program();
        let rounds_products = precision.accumulator == *format && !execution.fma;
        Ok(Self { precision, rounds_products, program })
    }

    pub fn at(&self, weight: f64, x: f64, bias: f64) -> f64 {
        let arithmetic = &self.precision;
        let term = |_| (weight, arithmetic.operand(x));
        self.program.run(Neuron { arithmetic, bias: arithmetic.bias(bias), term }, &mut Vec::new())
    }

    /// The pre-activations of `x` over a rectangle.
    pub fn over(&self, Rectangle { weights, biases }: Rectangle, x: f64) -> Bound {
        let [least, greatest] = self.program.extremes(&self.precision, |_| (x, weights), biases);
        let top = self.precision.format.top();
        match (
            least.is_nan() || greatest.is_nan(),
            weights.point().is_some() && biases.point().is_some(),
        ) {
            (false, _) => Bound::between(least, greatest),
            (true, true) => Bound::NAN,
            // An overflow to NaN hides how far the numbers go.
            (true, false) => Bound::between(-top, top).hull(Bound::NAN),
        }
    }
}

/// Splits rectangles until `judge` accepts a neuron or has ruled all out. It goes depth first, and
/// tries the weights of greater magnitude and the biases of lesser magnitude first.
pub fn branch_and_bound(
    format: &Format,
    progress: &Progress,
    mut judge: impl FnMut(Rectangle) -> Judgement,
) -> Result<Existence> {
    let positive = Bound::between(0.0, format.greatest());
    let quadrants = [-positive, positive]
        .map(|weights| [-positive, positive].map(|biases| Rectangle { weights, biases }));
    let (mut pending, mut conclusion) = (quadrants.concat(), Verdict::Refuted(()));
    for _ in 0..MOST_RECTANGLES {
        progress.spend(10);
        progress.check()?;
        let Some(rectangle @ Rectangle { weights, biases }) = pending.pop() else {
            return Ok(conclusion);
        };
        match judge(rectangle) {
            Judgement::RuledOut => {}
            Judgement::Undecided => conclusion = Verdict::Unknown(()),
            Judgement::Accepted => {
                return Ok(Verdict::Proved(rectangle.only_neuron().expect("a single neuron")));
            }
            Judgement::Split(x)
                if biases.width() == 0.0 || x * weights.width() > biases.width() =>
            {
                pending
                    .extend(halves(format, weights).map(|weights| Rectangle { weights, biases }));
            }
            Judgement::Split(_) => {
                let [inner, outer] = halves(format, biases);
                pending.extend([outer, inner].map(|biases| Rectangle { weights, biases }));
            }
        }
    }
    Ok(Verdict::Unknown(()))
}

/// The half that is nearer to zero, and the other.
fn halves(format: &Format, values: Bound) -> [Bound; 2] {
    if values.least < 0.0 {
        return halves(format, -values).map(|half| -half);
    }
    let middle = format.rank(values.least).midpoint(format.rank(values.greatest));
    [
        Bound::between(values.least, format.at_rank(middle)),
        Bound::between(format.at_rank(middle + 1), values.greatest),
    ]
}
