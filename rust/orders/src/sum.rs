use exactnet_base::{Result, reject};
use exactnet_float::{Arithmetic, Bound, Format, Precision, Rounding};
use exactnet_sum::{BiasPosition, Execution, Neuron, NeuronBounder, Scope, Summation};

/// A sum of terms, or with weights and a bias, a neuron. Terms may be infinite or NaN.
///
/// A method that takes a scope ranges over [every tree](Scope::under_every_tree), and uses only the
/// scope's arithmetic.
///
/// ```
/// # use exactnet_float::{Bound, Format};
/// # use exactnet_base::Progress;
/// # use exactnet_sum::{Execution, Order, Scope};
/// # use exactnet_orders::Sum;
/// let (scope, progress) = (Scope::ANY_ORDER, Progress::default());
/// let sum = Sum::new(&[2048.0, 1.0, 1.0], None, None, Format::FLOAT16)?;
/// assert_eq!(sum.exact_decimal(), "2050.0");
/// assert_eq!(sum.evaluate(&Execution::default())?, 2048.0);
/// assert_eq!(sum.bounds(&scope, &progress)?, Bound::between(2048.0, 2050.0));
/// assert_eq!(sum.find_order(2050.0, &scope, &progress)?, Some(Order::RightToLeft));
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sum {
    pub(crate) format: Format,
    /// Each weight with its term.
    pub(crate) products: Vec<(f64, f64)>,
    pub(crate) has_weights: bool,
    pub(crate) bias: Option<f64>,
}

impl Sum {
    /// Fails unless all are values of the format, and the weights and the bias are finite.
    pub fn new(
        terms: &[f64],
        weights: Option<&[f64]>,
        bias: Option<f64>,
        format: Format,
    ) -> Result<Self> {
        if terms.is_empty() {
            reject!("a sum needs at least one term");
        }
        if let Some(weights) = weights.filter(|weights| weights.len() != terms.len()) {
            reject!("there are {} terms but {} weights", terms.len(), weights.len());
        }
        let products: Vec<_> =
            (0..).zip(terms).map(|(i, &x)| (weights.map_or(1.0, |w| w[i]), x)).collect();
        for (i, &(weight, term)) in products.iter().enumerate() {
            format.require(term, || format!("terms[{i}]"))?;
            if weights.is_some() {
                format.require_parameter(weight, || format!("weights[{i}]"))?;
            }
        }
        format.require_parameter(bias.unwrap_or(0.0), || "the bias".to_owned())?;
        Ok(Self { format, products, has_weights: weights.is_some(), bias })
    }

    /// The bias, or zero if there is none.
    pub(crate) fn bias(&self) -> f64 {
        self.bias.unwrap_or(0.0)
    }

    pub(crate) fn precision(&self, execution: &Execution) -> Result<Precision> {
        let precision = execution.precision(&self.format)?;
        // A term without a weight has the weight 1, which then must reach the product unchanged.
        let has_ones = self.products.iter().any(|&(weight, _)| weight == 1.0);
        if precision.operand(1.0) != 1.0
            && (has_ones || execution.bias_position == BiasPosition::Leaf)
        {
            reject!("a term's weight of 1 would be rounded or flushed under {execution}");
        }
        Ok(precision)
    }

    /// The result under one execution.
    pub fn evaluate(&self, execution: &Execution) -> Result<f64> {
        let arithmetic = &self.precision(execution)?;
        let program = Summation::new(execution, arithmetic, self.products.len())?.full_program();
        let term = |i: usize| (self.products[i].0, arithmetic.operand(self.products[i].1));
        // Adding this zero changes nothing, not even the sign of a zero.
        let nothing = if execution.rounding == Rounding::Down { 0.0 } else { -0.0 };
        let bias = arithmetic.bias(self.bias.unwrap_or(nothing));
        Ok(program.run(Neuron { arithmetic, bias, term }, &mut Vec::new()))
    }

    /// Bounds every result of a restated sum in the scope, in linear time.
    pub(crate) fn outer_bound(&self, scope: &Scope) -> Result<Bound> {
        let mut bounder = NeuronBounder::new(scope.roundings(&self.format)?, 0);
        let inputs = self.products.iter().map(|&(weight, x)| (weight, Bound::of(x)));
        Ok(bounder.bound(inputs, self.bias()))
    }
}
