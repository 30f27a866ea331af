//! The search for an execution that reproduces a whole result.

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Engine, same};
use exactnet_orders::{common_orders, split_sizes};
use exactnet_sum::{Execution, Freedom, Narrowed, Order};

use crate::evaluate::Plan;
use crate::product::finest_bit;
use crate::{Product, ProductScope};

/// Elements on which an execution is tried before it is run on all of them.
const WITNESSES: usize = 32;
/// Up to this many terms, a search through all common executions is quick.
const SHORT: usize = 256;
const MOST_FULL_RUNS: usize = 12;
/// The candidates of one search have at most this many terms together.
const MOST_TERMS: usize = 1 << 25;

impl Product {
    /// The first candidate that reproduces `c`. One that does not suit this product is passed over.
    /// Each is first tried on the `suspects`, since one wrong element would cost it a whole run.
    pub(crate) fn first_to_give(
        &self,
        c: &[f64],
        suspects: &[usize],
        candidates: impl IntoIterator<Item = Execution>,
        progress: &Progress,
    ) -> Result<Option<Execution>> {
        let (mut witnesses, mut runs) = ([suspects, &self.spread(WITNESSES)].concat(), 0);
        for execution in candidates.into_iter().take(MOST_TERMS / self.terms() + 1) {
            progress.check()?;
            let Ok(plan) = Plan::new(self, &execution) else { continue };
            if let Some(place) = witnesses.iter().position(|&it| !same(plan.element(it), c[it])) {
                // An element that rules out one execution usually rules out the next as well.
                witnesses[..=place].rotate_right(1);
                continue;
            }
            if self.require_bias(plan.accumulator()).is_err() {
                continue;
            }
            let results = self.evaluate(&execution, Backend::current(), progress)?;
            let misses = (0..c.len()).filter(|&element| !same(results[element], c[element]));
            let misses: Vec<usize> = misses.take(WITNESSES).collect();
            if misses.is_empty() {
                return Ok(Some(execution));
            }
            witnesses.splice(..0, misses);
            runs += 1;
            if runs == MOST_FULL_RUNS {
                break;
            }
        }
        Ok(None)
    }

    /// Each arithmetic of the scope in each order that kernels commonly use, the plainest first.
    pub(crate) fn common_executions(&self, scope: &ProductScope) -> Vec<Execution> {
        if !scope.sums.allows(Freedom::Tree) {
            return self.arithmetics(scope);
        }
        let mut scope = scope.clone();
        if self.bias.is_none() {
            // With FMA, a sum that starts from zero rounds its first product, as any other does.
            scope = scope.without(Freedom::Bias);
        }
        let mut arithmetics = self.arithmetics(&scope);
        if scope.sums.allows(Freedom::Flushing) && !self.may_have_subnormals() {
            arithmetics.retain(|it| !it.flush_subnormals);
        }
        if self.scales.is_some() {
            // FMA may apply the scales to an engine's sums.
            let on_engines = arithmetics.iter().filter(|it| it.engine.is_some());
            arithmetics.extend(
                on_engines.map(|it| Execution { fma: true, ..it.clone() }).collect::<Vec<_>>(),
            );
        } else {
            // FMA changes nothing if the accumulator represents each product exactly.
            let holds_products = |it: &Execution| {
                it.accumulator
                    .is_some_and(|wide| wide.fraction_bits() > 2 * self.format.fraction_bits())
            };
            arithmetics.retain(|it| !(it.fma && holds_products(it)));
        }
        let k = self.terms();
        let sizes = split_sizes(k)
            .into_iter()
            .filter(|&size| (2..=scope.splits).contains(&k.div_ceil(size)));
        let ways =
            sizes.flat_map(|size| Narrowed::ALL.map(|narrowed| (size.try_into().ok(), narrowed)));
        let split = ways.flat_map(|(narrow_every, narrowed)| {
            arithmetics.iter().map(move |it| Execution { narrow_every, narrowed, ..it.clone() })
        });
        let mut orders = common_orders(self.block_size())
            .into_iter()
            .flat_map(|order| arithmetics.iter().map(move |it| it.with_order(order.clone())));
        let plainest: Vec<Execution> = orders.by_ref().take(arithmetics.len()).collect();
        plainest.into_iter().chain(split).chain(orders).collect()
    }

    /// The same, but a long sum has blocks only in powers of two.
    pub(crate) fn likely_executions(&self, scope: &ProductScope) -> Vec<Execution> {
        let mut likely = self.common_executions(scope);
        likely.retain(|it| match it.order {
            Order::Blocks { size, .. } => size.is_power_of_two() || self.terms() <= SHORT,
            _ => true,
        });
        likely
    }

    /// The mi200 flushes subnormal operands. Bounds that allowed for that would let any kernel lose
    /// any of them, so the usual scope has this engine only for a result that it reproduces.
    /// A result in which no term is left is no sign of any engine.
    pub(crate) fn on_flushing_engine(
        &self,
        c: &[f64],
        suspects: &[usize],
        scope: &ProductScope,
        progress: &Progress,
    ) -> Result<Option<Execution>> {
        let has_terms = |it: usize| c[it] != self.result.round(self.bias_at(self.place(it)));
        if !(scope.has_every_engine && (0..c.len()).any(has_terms)) {
            return Ok(None);
        }
        let mut candidates = self.likely_executions(&scope.with(Freedom::Flushing));
        candidates.retain(|it| it.engine == Some(Engine::Mi200) && !it.flush_subnormals);
        self.first_to_give(c, suspects, candidates, progress)
    }

    /// Whether an operand, a product or a sum has a bit below the normal range of the operands or of
    /// the result. If none has, flushing changes nothing.
    pub(crate) fn may_have_subnormals(&self) -> bool {
        let of_terms = (finest_bit(&self.a) + finest_bit(&self.b))
            .min(self.bias.as_ref().map_or(0, finest_bit));
        of_terms < self.format.min_exponent().max(self.result.min_exponent())
    }
}
