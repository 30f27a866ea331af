//! A sum and a scope, restated without the choices that the recursion over subsets does not know.

use exactnet_base::{Result, exceed, reject};
use exactnet_float::{Arithmetic, Rounding, print};
use exactnet_sum::{BiasPosition, Execution, Freedom, Scope};

use crate::Sum;

impl Sum {
    /// The same results under each tree, with the operands rounded, a bias that is a leaf as the
    /// last term, and no choice left that cannot matter for these terms.
    pub(crate) fn restated(&self, scope: &Scope) -> Result<(Self, Scope)> {
        let plainest = scope.plainest();
        if plainest.narrow_every.is_some() {
            reject!("this ranges over every tree, and narrow_every fixes part of the tree");
        }
        if plainest.engine.is_some() {
            reject!(
                "this ranges over every tree, and an engine follows none; use the scope 'hardware'"
            );
        }
        let precision = self.precision(&plainest)?;
        let (mut sum, mut scope) = (self.clone(), scope.under_every_tree().with_operands(None));
        if let Some(operands) = plainest.operands {
            for (weight, term) in &mut sum.products {
                if !precision.operand(*weight).is_finite() {
                    reject!("the weight {} overflows {operands}", print(*weight));
                }
                (*weight, *term) = (precision.operand(*weight), precision.operand(*term));
            }
        }
        if plainest.bias_position == BiasPosition::Leaf {
            sum.products.push((1.0, sum.bias.take().unwrap_or(0.0)));
            scope = scope.with_bias_at(BiasPosition::Last);
        }
        if !scope.allows(Freedom::Accumulator) && !scope.has_engines(&self.format) {
            scope = scope.without(Freedom::Engines);
            let is_exact = |&(weight, term): &(f64, f64)| {
                let rounded = |mode| precision.accumulator.mul_by(weight, term, mode);
                let held = rounded(Rounding::Down);
                // A saturating accumulator changes even an infinite product.
                !(term.is_finite() || held.is_finite())
                    || (held == rounded(Rounding::Up) && weight.mul_add(term, -held) == 0.0)
            };
            if scope.allows(Freedom::Fma) && sum.products.iter().all(is_exact) {
                scope = scope.without(Freedom::Fma);
            }
            if sum.bias() == 0.0 {
                scope = scope.without(Freedom::Bias);
            }
        }
        Ok((sum, scope))
    }

    /// Restated sums whose results together are those of this one.
    pub(crate) fn cases(&self, scope: &Scope) -> Result<Vec<(Self, Scope)>> {
        let (sum, scope) = self.restated(scope)?;
        if scope.has_engines(&self.format) {
            exceed!("with tensor cores the results can only be bounded; use estimate_sum_bounds");
        }
        if !scope.allows(Freedom::Bias) || scope.allows(Freedom::Accumulator) {
            return Ok(vec![(sum, scope)]);
        }
        let case = |position| sum.restated(&scope.clone().with_bias_at(position));
        [BiasPosition::Leaf, BiasPosition::AfterNarrowing].into_iter().map(case).collect()
    }

    /// An execution that produces, in each order, the only result that the scope has there.
    pub fn only_arithmetic(&self, scope: &Scope) -> Result<Execution> {
        if !self.restated(scope)?.1.has_one_arithmetic() {
            reject!("an order alone does not fix the result in that scope; name an Execution");
        }
        Ok(scope.plainest())
    }
}
