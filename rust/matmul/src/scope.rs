//! The executions that count as right for a matrix product.

use std::fmt::{self, Display};

use exactnet_base::{Result, reject};
use exactnet_float::{Engine, Format};
use exactnet_sum::{DotProductRoundings, Execution, Freedom, Scope};

use crate::Product;

/// A scope of sums, and what only a matrix product may have besides.
#[derive(Clone, Debug, PartialEq)]
pub struct ProductScope {
    pub(crate) sums: Scope,
    /// Whether its engines include those that "hardware" lacks.
    pub(crate) has_every_engine: bool,
    /// Split-K: the terms may form up to this many runs. The sum of each run, and each sum of
    /// neighbouring runs, may be rounded to the result's format.
    pub(crate) splits: usize,
}

impl From<Scope> for ProductScope {
    fn from(sums: Scope) -> Self {
        Self { sums, has_every_engine: false, splits: 1 }
    }
}

impl Display for ProductScope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.sums.fmt(f)?;
        if self.splits > 1 {
            write!(f, ", in up to {} parts that are rounded to the result's format", self.splits)?;
        }
        Ok(())
    }
}

impl ProductScope {
    pub(crate) fn with(&self, freedom: Freedom) -> Self {
        Self { sums: self.sums.clone().with(freedom), ..*self }
    }

    pub(crate) fn without(&self, freedom: Freedom) -> Self {
        Self { sums: self.sums.clone().without(freedom), ..*self }
    }

    pub(crate) fn with_every_engine(&self) -> Self {
        Self { has_every_engine: true, ..self.with(Freedom::Engines) }
    }
}

impl Product {
    /// What ordinary kernels do: any order or engine, accumulating in float32 if that contains the
    /// operands. CPUs and GPUs may flush the subnormals of float32 and bfloat16 without being asked
    /// to, so that is allowed unless the operands or the result have a narrower range.
    pub fn usual_scope(&self) -> ProductScope {
        self.scope_with(self.wide())
    }

    /// The usual scope, with this accumulator.
    pub(crate) fn scope_with(&self, accumulator: Format) -> ProductScope {
        let single = Format::FLOAT32;
        let scope = ProductScope::from(Scope::with_accumulator(accumulator)).with_every_engine();
        let may_flush = self.format.min_exponent() == single.min_exponent()
            && self.result.min_exponent() <= single.min_exponent();
        if may_flush { scope.with(Freedom::Flushing) } else { scope }
    }

    /// The scope as it applies to this product. Fails if the two do not suit each other.
    pub fn scope(&self, sums: &Scope, splits: usize) -> Result<ProductScope> {
        let mut sums = sums.clone();
        if let Some(execution) = sums.only_execution() {
            return Ok(Scope::from(self.completed(&execution)).into());
        }
        if self.needs_an_accumulator() && sums.plainest().accumulator.is_none() {
            let kept =
                [Freedom::Engines, Freedom::Flushing].into_iter().filter(|&it| sums.allows(it));
            sums = kept.fold(Scope::with_accumulator(self.wide()), Scope::with);
        }
        if self.scales.is_some()
            && let Some(it) = sums.plainest().accumulator.filter(|it| !it.contains(&self.wide()))
        {
            reject!("a scope for a product with scales accumulates in float32, not in {it}");
        }
        Ok(ProductScope { splits, ..sums.into() })
    }

    /// With float32 as the accumulator, if it has none and the product needs one.
    pub(crate) fn completed(&self, execution: &Execution) -> Execution {
        let wide = self.needs_an_accumulator().then(|| self.wide());
        Execution { accumulator: execution.accumulator.or(wide), ..execution.clone() }
    }

    /// No kernel adds scaled products, or those of two formats, in the format of its operands.
    fn needs_an_accumulator(&self) -> bool {
        self.scales.is_some() || self.formats[0] != self.formats[1]
    }

    /// Each arithmetic of the scope in which all operations choose alike, the plainest first.
    pub(crate) fn arithmetics(&self, scope: &ProductScope) -> Vec<Execution> {
        let mut all = scope.sums.arithmetics(&self.format);
        let plain: Vec<Execution> =
            all.iter().filter(|it| it.engine.is_none() && !it.fma).cloned().collect();
        for engine in self.further_engines(scope) {
            let on_engine = plain.iter().map(|it| Execution { engine: Some(engine), ..it.clone() });
            all.extend(on_engine.filter(|it| !all.contains(it)).collect::<Vec<_>>());
        }
        all
    }

    /// The engines that the scope of sums does not describe for these operands.
    fn further_engines(&self, scope: &ProductScope) -> Vec<Engine> {
        let is_mixed = self.formats[0] != self.formats[1];
        let is_further = |engine: &Engine| match is_mixed && Engine::NAMED.contains(engine) {
            true => scope.sums.allows(Freedom::Engines),
            false => scope.has_every_engine && !engine.is_in_hardware(&self.format),
        };
        let takes = |engine: &Engine| {
            engine.datapath(&self.format).is_some()
                || self.formats.iter().all(|it| engine.datapath(it).is_some())
        };
        let may_flush = scope.sums.allows(Freedom::Flushing);
        let all = Engine::NAMED.into_iter().chain(Engine::AMD);
        all.filter(is_further)
            .filter(takes)
            .filter(|&it| may_flush || it != Engine::Mi200)
            .collect()
    }

    /// Roundings that include the scope's, apart from its splits and the product's scales.
    pub(crate) fn roundings(&self, scope: &ProductScope) -> Result<DotProductRoundings> {
        let mut roundings = scope.sums.dot_product_roundings(&self.format, &self.result)?;
        let own = if scope.sums.allows(Freedom::Accumulator) { self.wide() } else { self.format };
        let accumulator = scope.sums.plainest().accumulator.or(Some(own));
        for engine in self.further_engines(scope) {
            let execution = Execution { engine: Some(engine), accumulator, ..Execution::default() };
            // An engine need not have the scope's accumulator.
            if let Ok(precision) = execution.dot_product_precision(self.formats, &self.result) {
                roundings = roundings.with_engine(precision.stepper());
            }
        }
        Ok(roundings)
    }
}
