//! The neurons of a residual, compiled for one execution.

use std::collections::HashMap;

use exactnet_float::simd::{Arithmetic, Precision};
use exactnet_job::{Progress, Result};
use exactnet_reduction::{Execution, Operations, Program, Tree};

use crate::{Network, Residual, Term};

/// An execution, with its tree for each layer of a network.
pub struct Trees<'a> {
    execution: &'a Execution,
    pub precision: Precision,
    widths: Vec<usize>,
    by_width: HashMap<usize, Tree>,
}

impl<'a> Trees<'a> {
    pub fn new(network: &Network, execution: &'a Execution) -> Result<Self> {
        let precision = execution.precision(network.format())?;
        let widths: Vec<usize> = network.layers().iter().map(|layer| layer.inputs()).collect();
        let mut by_width = HashMap::new();
        for &width in &widths {
            by_width.entry(width).or_insert_with(|| execution.order.tree(width));
        }
        Ok(Self { execution, precision, widths, by_width })
    }

    pub fn plan(&self, residual: &Residual, progress: &Progress) -> Result<Plan> {
        let stages = residual.stages.iter().zip(&self.widths).map(|(stage, width)| {
            progress.check()?;
            let tree = &self.by_width[width];
            let columns = |row| stage.row(row).iter().map(|term| term.column);
            Ok((0..stage.rows())
                .map(|row| Program::new(tree, columns(row), self.execution))
                .collect())
        });
        stages.collect()
    }
}

/// A program for each row of each stage.
pub type Plan = Vec<Vec<Program>>;

/// One neuron on a back end. `input` gives the operand of a term.
pub struct Neuron<'a, A, I> {
    pub arithmetic: A,
    pub terms: &'a [Term],
    pub bias: f64,
    pub input: I,
}

impl<A: Arithmetic, I: Fn(&Term) -> A::Lanes> Operations for Neuron<'_, A, I> {
    type Value = A::Lanes;

    #[inline(always)]
    fn bias(&self) -> A::Lanes {
        self.arithmetic.splat(self.bias)
    }

    #[inline(always)]
    fn product(&self, term: usize) -> A::Lanes {
        let term = &self.terms[term];
        self.arithmetic.mul(self.arithmetic.splat(term.weight), (self.input)(term))
    }

    #[inline(always)]
    fn fuse(&self, sum: A::Lanes, term: usize) -> A::Lanes {
        let term = &self.terms[term];
        self.arithmetic.fma(self.arithmetic.splat(term.weight), (self.input)(term), sum)
    }

    #[inline(always)]
    fn add(&self, a: A::Lanes, b: A::Lanes) -> A::Lanes {
        self.arithmetic.add(a, b)
    }

    #[inline(always)]
    fn narrow(&self, sum: A::Lanes) -> A::Lanes {
        self.arithmetic.narrow(sum)
    }

    #[inline(always)]
    fn add_narrow(&self, a: A::Lanes, b: A::Lanes) -> A::Lanes {
        self.arithmetic.add_narrow(a, b)
    }
}
