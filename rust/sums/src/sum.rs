use exactnet_float::{Arithmetic, Bound, Format};
use exactnet_job::{Result, reject};
use exactnet_reduction::{Execution, Neuron, NeuronBounder, Program, Scope};

/// A sum of terms, or with weights and a bias, a neuron. Terms may be infinite or NaN.
#[derive(Clone, Debug)]
pub struct Sum {
    pub(crate) format: Format,
    /// Each weight with its term.
    pub(crate) products: Vec<(f64, f64)>,
    /// −0 where there is none, since adding that changes nothing.
    pub(crate) bias: f64,
}

impl Sum {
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
            format.require_parameter(weight, || format!("weights[{i}]"))?;
        }
        let bias = bias.unwrap_or(-0.0);
        format.require_parameter(bias, || "the bias".to_owned())?;
        Ok(Self { format, products, bias })
    }

    pub fn evaluate(&self, execution: &Execution) -> Result<f64> {
        let arithmetic = &execution.precision(&self.format)?;
        let n = self.products.len();
        let program = Program::new(&*execution.order.tree(n)?, 0..n as u32, execution);
        let term = |i: usize| (self.products[i].0, arithmetic.operand(self.products[i].1));
        Ok(program
            .run(Neuron { arithmetic, bias: arithmetic.operand(self.bias), term }, &mut Vec::new()))
    }

    /// Holds every result in the scope, in linear time. Each job over all trees starts here.
    pub(crate) fn outer_bound(&self, scope: &Scope) -> Result<Bound> {
        if scope.order.is_some() {
            reject!("this ranges over every tree, but the scope is {scope}");
        }
        let mut bounder = NeuronBounder::new(scope.roundings(&self.format)?, 0);
        Ok(bounder
            .bound(self.products.iter().map(|&(weight, x)| (weight, Bound::of(x))), self.bias))
    }
}
